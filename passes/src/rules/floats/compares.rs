//! Compares of conversions, with each other and with constants.

use std::cmp::Ordering::{Equal, Greater, Less};

use castopt_ir::{Class, Flags, Float, Inst, Int, Op, Predicate, Scalar, Type, Value};

use super::integers::{as_integer, integer_type, signedness};
use super::narrowing::{exactly, narrow_type};
use super::preimage::{Line, Question};
use super::{DEPTH, can_be_taken_as_nan};
use crate::analysis::Matcher;
use crate::engine::Builder;
use crate::guard::{require, worth};

/// `fcmp a, b -> true` or `false` when what the two may be decides it.
pub fn fcmp_of_known(cx: &mut Builder, fcmp: Value) -> Option<Value> {
    let (predicate, x, y) = cx.comparison(fcmp)?;
    cx.ieee_format(cx.ty(x))?;
    if can_be_taken_as_nan(cx, y) {
        return Some(cx.new_bool(cx.ty(fcmp), predicate.holds(None)));
    }
    let (a, b) = (cx.numbers(x), cx.numbers(y));
    let ordered = a.min <= a.max && b.min <= b.max;
    let outcomes = [
        (Some(Less), ordered && x != y && a.min < b.max),
        (Some(Equal), ordered && a.min <= b.max && b.min <= a.max),
        (Some(Greater), ordered && x != y && a.max > b.min),
        (None, (a.nan || b.nan) && !cx.has(fcmp, Flags::NNAN)),
    ];
    let mut answers = outcomes.iter().filter(|row| row.1).map(|row| predicate.holds(row.0));
    let first = answers.next()?;
    answers.all(|answer| answer == first).then(|| cx.new_bool(cx.ty(fcmp), first))
}

/// `fcmp(fpext a, fpext b) -> fcmp a, b`, also through operations that never round.
pub fn fcmp_of_widened(cx: &mut Builder, fcmp: Value) -> Option<Value> {
    let (predicate, a, b) = cx.comparison(fcmp)?;
    let ty = narrow_type(cx, &[a, b])?;
    let x = exactly(cx, a, ty, DEPTH)?;
    match if a == b { Some(x) } else { exactly(cx, b, ty, DEPTH) } {
        Some(y) => Some(cx.build(Inst::compare(predicate, ty).with_flags(cx.flags(fcmp)), &[x, y])),
        None => Test::new(cx, predicate, a, b)?.on(cx, x, Line::Floats(ty.float_format()?)),
    }
}

/// `fcmp(fptrunc x, C) -> fcmp x, C'`, where C' is the point at which the rounding tips over.
pub fn fcmp_of_fptrunc(cx: &mut Builder, fcmp: Value) -> Option<Value> {
    let (predicate, a, b) = cx.comparison(fcmp)?;
    let test = Test::new(cx, predicate, a, b)?.past_signs(cx);
    let [x] = cx.matches(test.float, Op::FPTrunc)?;
    let format = cx.ieee_format(cx.ty(a)).and(cx.ieee_format(cx.ty(x)))?;
    // A wider compare is dearer, and pays only if the cast goes.
    worth(!cx.is_shared(a))?;
    worth(!cx.is_shared(test.float))?;
    test.on(cx, x, Line::Floats(format))
}

/// `fcmp(sitofp x, C) -> icmp x, C'`, however it rounds; `fcmp(sitofp a, sitofp b) -> icmp a, b`
/// if neither does.
pub fn fcmp_of_integers(cx: &mut Builder, fcmp: Value) -> Option<Value> {
    let (predicate, a, b) = cx.comparison(fcmp)?;
    let ty = integer_type(cx, &[a, b])?;
    if let Some(test) = Test::new(cx, predicate, a, b).map(|test| test.past_signs(cx)) {
        let (x, signed) = cx.converted_integer(test.float).or_else(|| {
            let signed = signedness(cx.numbers(test.float), ty)?;
            Some((as_integer(cx, test.float, ty, DEPTH)?, signed))
        })?;
        return test.on(cx, x, Line::integers(ty, signed)?);
    }
    let predicate = predicate.to_int(signedness(cx.numbers(a).or(cx.numbers(b)), ty)?)?;
    let (x, y) = (as_integer(cx, a, ty, DEPTH)?, as_integer(cx, b, ty, DEPTH)?);
    Some(cx.compare(predicate, x, y))
}

/// An `fcmp` of a float, or of its absolute value, with a constant number.
#[derive(Clone, Copy)]
struct Test {
    predicate: Predicate,
    float: Value,
    absolute: bool,
    constant: Float,
}

impl Test {
    fn new(cx: &Matcher, predicate: Predicate, float: Value, constant: Value) -> Option<Self> {
        let constant = cx.as_scalar(constant)?.float()?;
        require(constant.is_ordinary())?;
        require(!constant.is_nan())?;
        Some(Self { predicate, float, absolute: false, constant })
    }

    /// The same test, of the operand of an `fneg` and then of an `fabs`.
    fn past_signs(mut self, cx: &Matcher) -> Self {
        if let Some([float]) = cx.matches(self.float, Op::FNeg) {
            (self.predicate, self.float, self.constant) =
                (self.predicate.swapped(), float, -self.constant);
        }
        // The floats of one size are two runs, unless the size is at an end.
        let is_run =
            !self.predicate.is_equality() || self.constant.is_zero() || self.constant.is_infinite();
        match cx.matches(self.float, Op::FAbs) {
            Some([float]) if is_run => Self { float, absolute: true, ..self },
            _ => self,
        }
    }

    /// The same test of x, from which the float is converted.
    fn on(self, cx: &mut Builder, x: Value, line: Line) -> Option<Value> {
        let Self { predicate, constant, .. } = self;
        let (convert, if_nan) = (|x| converted(&x, line, constant), Some(predicate.holds(None)));
        if !self.absolute {
            let question = Question { x, line, predicate, if_nan };
            return question.solve(cx, |x| convert(x).compare(constant).unwrap_or(Equal));
        }
        let answer = |float: Float| predicate.holds(float.abs().compare(constant));
        let near_zero = answer(Float::zero(constant.format()));
        let predicate = if near_zero { Predicate::EQ } else { Predicate::NE };
        Question { x, line, predicate, if_nan }.solve(cx, |x| match convert(x) {
            float if answer(float) == near_zero => Equal,
            float if float.is_negative() => Less,
            _ => Greater,
        })
    }
}

/// A value of `line` in the format of `like`.
fn converted(x: &Scalar, line: Line, like: Float) -> Float {
    match (x, line) {
        (Scalar::Int(x), Line::Integers { signed, .. }) => {
            Float::from_int(like.format(), x, signed).0
        }
        _ => x.float().map_or(like, |x| x.convert(like.format()).0),
    }
}

/// `fcmp uno (fptrunc a), (fpext b) -> fcmp uno a, b`: these casts neither make nor remove a NaN.
pub fn nan_test_of_cast(cx: &mut Builder, fcmp: Value) -> Option<Value> {
    let (predicate, a, b) = cx.comparison(fcmp)?;
    let if_number = predicate.holds(Some(Equal));
    let is_alike =
        [Less, Greater].iter().all(|&outcome| predicate.holds(Some(outcome)) == if_number);
    require(is_alike || a == b)?;
    require(predicate.holds(None) != if_number)?;
    let [a, b] = [a, b].map(|mut x| {
        for _ in 0..DEPTH {
            if (cx.op(x).is(Class::FLOAT_RESIZE) || matches!(cx.op(x), Op::FNeg | Op::FAbs))
                && cx.ieee_format(cx.ty(x)).is_some()
            {
                x = cx.arg(x, 0);
            }
        }
        cx.numbers(x).nan.then_some(x)
    });
    let (x, ty) = a.or(b).map(|x| (x, cx.ty(x)))?;
    let y = a.and(b).filter(|&y| y != x).unwrap_or_else(|| cx.new_constant(ty, Scalar::zero(ty)));
    require(cx.ty(y) == ty)?;
    require(cx.ieee_format(ty).is_some())?;
    Some(cx.compare(if if_number { Predicate::F_ORD } else { Predicate::F_UNO }, x, y))
}

/// `icmp(fptosi x, C) -> fcmp x, C'`, and likewise `fptoui`.
pub fn icmp_of_fptoi(cx: &mut Builder, icmp: Value) -> Option<Value> {
    let (predicate, int, constant) = cx.comparison(icmp)?;
    require(cx.op(int).is(Class::TO_INT))?;
    let (x, signed, width) = (cx.arg(int, 0), cx.op(int).is(Class::SIGNED), cx.width(int));
    // A float compare is dearer, and pays only if the conversion goes.
    worth(!cx.is_shared(int))?;
    require(predicate.is_equality() || predicate.is_signed() == signed)?;
    let line = Line::Floats(cx.ieee_format(cx.ty(x))?);
    let constant = cx.as_scalar(constant)?.int()?.clone();
    let (min, max) = Int::limits(width, signed);
    // Out of range is poison, so it may as well saturate.
    Question { x, line, predicate, if_nan: None }.solve(cx, |x| {
        let limit = || if x.float().is_some_and(Float::is_negative) { &min } else { &max };
        let int = x.float().and_then(|x| x.to_int(width, signed));
        int.as_ref().map_or_else(limit, |(int, _)| int).compare(&constant, signed)
    })
}

/// The parts of `icmp predicate (bitcast float), C`, lane for lane.
fn compare_of_bits(cx: &Matcher, icmp: Value) -> Option<(Predicate, Value, Int)> {
    let (predicate, bits, constant) = cx.comparison(icmp)?;
    let [float] = cx.matches(bits, Op::BitCast)?;
    cx.ieee_format(cx.ty(float)).filter(|_| cx.ty(float).same_shape(cx.ty(bits)))?;
    Some((predicate, float, cx.as_scalar(constant)?.int()?.clone()))
}

/// `icmp(bitcast(sitofp x), C) -> icmp x, C'`: the bits of floats from zero up are in order, and
/// those of negative ones are all below -1.
pub fn icmp_of_itofp_bits(cx: &mut Builder, icmp: Value) -> Option<Value> {
    let (predicate, float, constant) = compare_of_bits(cx, icmp)?;
    let (x, signed) = cx.converted_integer(float)?;
    let by_sign = predicate.is_signed() || predicate.is_equality();
    require(!signed || by_sign && (!constant.is_negative() || constant.is_all_ones()))?;
    let (line, like) =
        (Line::integers(cx.ty(x), signed)?, Float::zero(cx.ty(float).float_format()?));
    let question = Question { x, line, predicate, if_nan: None };
    question.solve(cx, |x| converted(&x, line, like).to_bit_pattern().compare(&constant, by_sign))
}

/// `icmp slt (bitcast(fpext x)), 0 -> icmp slt (bitcast x), 0`, and likewise `fptrunc`: both keep
/// the sign of a number, and may keep that of a NaN.
pub fn sign_test_of_fpcast(cx: &mut Builder, icmp: Value) -> Option<Value> {
    let (predicate, float, constant) = compare_of_bits(cx, icmp)?;
    require(cx.op(float).is(Class::FLOAT_RESIZE))?;
    worth(!cx.is_shared(float))?;
    let limit = if matches!(predicate, Predicate::SLT | Predicate::SGE) { 0 } else { -1 };
    require(predicate.is_signed())?;
    require(constant.to_i128() == Some(limit))?;
    let x = cx.arg(float, 0);
    let ty = cx.ty(x).with_element(Type::int(cx.ieee_format(cx.ty(x))?.bits()));
    let (bits, limit) = (cx.cast(Op::BitCast, x, ty), cx.new_signed(ty, limit));
    Some(cx.compare(predicate, bits, limit))
}
