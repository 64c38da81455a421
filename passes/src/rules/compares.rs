//! Integer compares that look through what feeds them, and tests of one bit.

use castopt_ir::{Class, Flags, Inst, Op, Predicate, Value};

use crate::analysis::Matcher;
use crate::analysis::implication::{bounds_of_source, negated};
use crate::analysis::{ConstantRange, KnownBits, MaskTest, mask, sign_extend};
use crate::engine::Builder;
use crate::guard::{require, worth};

/// How many instructions a test of bounds is moved through at once.
const STEPS: usize = 6;

/// `icmp(f x, C) -> icmp(x, C')`, where f adds, scales or extends; with an `add` if need be.
pub fn icmp_of_bounds(cx: &mut Builder, icmp: Value) -> Option<Value> {
    let (predicate, mut x, constant) = cx.comparison(icmp)?;
    let mut bounds = ConstantRange::of(predicate, cx.as_int(constant)?, cx.width(x))?;
    let mut best = None;
    for _ in 0..STEPS {
        let Some((source, earlier)) = bounds_of_source(cx, x, bounds) else { break };
        if cx.op(x).is_cast() || best.is_none() || earlier.as_compare().is_some() {
            best = Some((source, earlier));
        }
        (x, bounds) = (source, earlier);
    }
    best.map(|(x, bounds)| cx.test_range(x, bounds))
}

/// `icmp eq (sub a, b), 0 -> icmp eq a, b`; `icmp (add x, a), (add x, b) -> icmp a, b` if neither wraps.
pub fn icmp_of_difference(cx: &mut Builder, icmp: Value) -> Option<Value> {
    let (predicate, left, right) = cx.comparison(icmp)?;
    let is_exact = |cx: &Matcher, inst| match cx.op(inst) {
        Op::Xor => predicate.is_equality(),
        Op::Add | Op::Sub => predicate.is_equality() || cx.never_wraps(inst, predicate.is_signed()),
        _ => false,
    };
    if cx.is_constant(right) {
        require(matches!(cx.op(left), Op::Sub | Op::Xor))?;
        let predicate = match (predicate, sign_extend(cx.as_int(right)?, cx.width(left))) {
            (_, 0) => predicate,
            (Predicate::SLT, 1) => Predicate::SLE,
            (Predicate::SGT, -1) => Predicate::SGE,
            _ => return None,
        };
        let [a, b] = cx.args(left);
        require(is_exact(cx, left))?;
        return Some(cx.compare(predicate, a, b));
    }
    cx.readings(icmp).find_map(|(predicate, sum, other)| {
        require(is_exact(cx, sum))?;
        // Subtracting more gives less.
        let predicate = if cx.op(sum) == Op::Sub { predicate.swapped() } else { predicate };
        cx.orders(sum).find_map(|[x, a]| {
            if x == other {
                return Some(cx.compare_int(predicate, a, 0));
            }
            require(cx.op(other) == cx.op(sum))?;
            require(is_exact(cx, other))?;
            let [_, b] = cx.orders(other).find(|&[y, _]| cx.same(x, y))?;
            Some(cx.compare(predicate, a, b))
        })
    })
}

/// `icmp eq (add (zext a), (zext b)), 0 -> icmp eq (or a, b), 0`; likewise `udiv` and `shl`.
pub fn icmp_with_zero(cx: &mut Builder, icmp: Value) -> Option<Value> {
    test_for_zero(cx, cx.inst(icmp), &cx.args::<2>(icmp))
}

/// The same, for a compare that is about to be built, and that may have lost its last cast.
pub fn test_for_zero(cx: &mut Builder, icmp: Inst, operands: &[Value]) -> Option<Value> {
    use Op::*;
    let predicate = icmp.predicate().filter(|predicate| predicate.is_equality())?;
    let (x, op) = (operands[0], cx.op(operands[0]));
    let [a, b] = matches!(op, Add | Sub | Xor | Shl | UDiv | SDiv).then(|| cx.args(x))?;
    require(cx.as_int(operands[1])? == 0)?;
    worth(!cx.is_shared(x))?;
    let is_zero = predicate == Predicate::EQ;
    Some(match op {
        Sub | Xor => cx.compare(predicate, a, b),
        Shl if cx.as_int(a).is_some_and(|bits| bits & 1 == 1) => cx.new_bool(icmp.ty, !is_zero),
        Shl => {
            require(cx.never_wraps(x, false) || cx.never_wraps(x, true))?;
            cx.compare_int(predicate, a, 0)
        }
        Add => return sum_is_zero(cx, predicate, x),
        _ => {
            require(op == UDiv || cx.is_non_negative(a) && cx.is_non_negative(b))?;
            cx.compare(if is_zero { Predicate::ULT } else { Predicate::UGE }, a, b)
        }
    })
}

/// A sum is zero if its narrow terms both are, or if one is the other extension of a boolean.
fn sum_is_zero(cx: &mut Builder, predicate: Predicate, sum: Value) -> Option<Value> {
    let (terms, wide) = (cx.args::<2>(sum), cx.width(sum));
    let width = cx.sources(sum).extended_width()?;
    if width < wide && terms.iter().all(|&term| cx.fits(term, width, false)) {
        let [a, b] = terms.map(|term| cx.resize(term, width, false));
        let either = cx.binary(Op::Or, a, b);
        return Some(cx.compare_int(predicate, either, 0));
    }
    cx.orders(sum).find_map(|[other, term]| {
        let (bit, signed) = cx.extension(term)?;
        require(cx.ty(bit).is_bool())?;
        let negated = cx.resize(bit, wide, !signed);
        Some(cx.compare(predicate, other, negated))
    })
}

/// `icmp (shl a, n), (shl b, n) -> icmp a, b`, or `mul`; `icmp sgt (add a, 1), b -> icmp sge a, b`.
pub fn icmp_of_scaled(cx: &mut Builder, icmp: Value) -> Option<Value> {
    let ([left, right], predicate) = (cx.args(icmp), cx.inst(icmp).predicate()?);
    worth(cx.sources(left).casts > 0)?;
    worth(cx.sources(right).casts > 0)?;
    let signed = predicate.is_signed();
    if let op @ (Op::Shl | Op::Mul) = cx.op(left) {
        let ([a, factor], [b, other]) = (cx.args(left), cx.matches(right, op)?);
        require(cx.same(factor, other))?;
        require(op == Op::Shl || cx.known_bits(factor)?.min > 0)?;
        let mut readings = [signed, signed || predicate.is_equality()].into_iter();
        require(
            readings.any(|signed| cx.never_wraps(left, signed) && cx.never_wraps(right, signed)),
        )?;
        return Some(cx.compare(predicate, a, b));
    }
    cx.readings(icmp).find_map(|(predicate, sum, b)| {
        let (a, step) = cx.with_constant(sum, Op::Add)?;
        require(step == 1 || step == mask(cx.width(a)) && signed)?;
        // One more is greater just where the value itself is not less; and so on.
        let toward = if step == 1 { Predicate::UGT } else { Predicate::ULT }.to_int(signed)?;
        let holds =
            [toward, toward.inverse()].contains(&predicate).then_some(predicate == toward)?;
        worth(cx.op(a).is_cast())?;
        require(cx.width(a) > 1)?;
        require(cx.never_wraps(sum, signed))?;
        Some(cx.compare(if holds { toward.swapped().inverse() } else { toward.swapped() }, a, b))
    })
}

/// `icmp ult (select c, (zext a), x), 256 -> select c, true, (icmp ult x, 256)`.
pub fn icmp_of_select(cx: &mut Builder, icmp: Value) -> Option<Value> {
    let (predicate, select, other) = cx.comparison(icmp)?;
    let [condition, arms @ ..] = cx.matches::<3>(select, Op::Select)?;
    // A choice of constants is what becomes of an extended boolean.
    worth(cx.sources(select).casts > 0 || arms.iter().all(|&arm| cx.is_constant(arm)))?;
    let answers =
        arms.map(|arm| KnownBits::compare(predicate, cx.known_bits(arm)?, cx.known_bits(other)?));
    worth(answers != [None; 2])?;
    let [if_true, if_false] = [0, 1].map(|arm| match answers[arm] {
        Some(answer) => cx.new_bool(cx.ty(icmp), answer),
        None => cx.compare(predicate, arms[arm], other),
    });
    Some(cx.select(condition, if_true, if_false))
}

/// `zext(icmp slt x, 0) -> lshr x, width - 1`: the tested bit, moved to the bottom or spread.
pub fn ext_of_bit_test(cx: &mut Builder, ext: Value) -> Option<Value> {
    let (condition, signed) = cx.extension(ext)?;
    let BitTest { x, bit, alone, when_set } =
        BitTest::of(cx, condition).or_else(|| BitTest::of_field(cx, condition, cx.width(ext)))?;
    // Users that only test the result go first, and then need no shift.
    cx.defer()?;
    let top = cx.width(x) - 1;
    let result = match (signed, when_set) {
        (true, true) => {
            let high = cx.binary_int(Op::Shl, x, (top - bit).into());
            cx.binary_int(Op::AShr, high, top.into())
        }
        _ => {
            let low = cx.binary_int(Op::LShr, x, bit.into());
            let low = if alone || bit == top { low } else { cx.binary_int(Op::And, low, 1) };
            if signed {
                cx.binary_int(Op::Add, low, u128::MAX)
            } else {
                cx.binary_int(Op::Xor, low, (!when_set).into())
            }
        }
    };
    Some(cx.resize(result, cx.width(ext), signed))
}

/// `trunc(lshr x, C) to i1 -> icmp ne (and x, 1 << C), 0`; `trunc nuw (xor a, b) -> icmp ne a, b`.
pub fn trunc_to_bit_test(cx: &mut Builder, trunc: Value) -> Option<Value> {
    let source =
        Some(cx.arg(trunc, 0)).filter(|&x| cx.ty(trunc).is_bool() && cx.width(x) <= 128)?;
    match cx.op(source) {
        Op::Xor | Op::Sub if cx.flags(trunc).intersects(Flags::NO_WRAP) => {
            let [a, b] = cx.args(source);
            Some(cx.compare(Predicate::NE, a, b))
        }
        Op::LShr | Op::AShr => {
            let [x, by] = cx.args(source);
            if cx.as_int(by) == Some((cx.width(x) - 1).into()) {
                return Some(cx.compare_int(Predicate::SLT, x, 0));
            }
            let one = cx.is_constant(by).then(|| cx.new_int(cx.ty(x), 1))?;
            let bit = cx.binary(Op::Shl, one, by);
            let masked = cx.binary(Op::And, x, bit);
            Some(cx.compare_int(Predicate::NE, masked, 0))
        }
        _ => None,
    }
}

/// A condition that is true just when one bit of `x` is set, or just when it is clear.
struct BitTest {
    x: Value,
    bit: u32,
    /// Whether every other bit of `x` is zero.
    alone: bool,
    when_set: bool,
}

impl BitTest {
    /// For a compare of a field, if its source has the width that is wanted.
    fn of_field(cx: &Matcher, condition: Value, width: u32) -> Option<Self> {
        let (predicate, field, _) = cx.comparison(condition)?;
        let is_shifted = cx.op(field).is(Class::SHIFT);
        worth(is_shifted || cx.op(field) == Op::And && !predicate.is_equality())?;
        worth(cx.width(cx.furthest_source(field)) == width)?;
        let test = MaskTest::of(cx, condition).filter(|test| test.mask.is_power_of_two())?;
        let when_set = test.equal == (test.bits != 0);
        Some(Self { x: test.x, bit: test.mask.ilog2(), alone: false, when_set })
    }

    fn of(cx: &mut Builder, condition: Value) -> Option<Self> {
        let (condition, inverted) =
            negated(cx, condition).map_or((condition, false), |b| (b, true));
        let (predicate, x, other) =
            cx.comparison(condition).filter(|&(_, x, _)| cx.ty(x).is_int())?;
        let predicate = if inverted { predicate.inverse() } else { predicate };
        if let Some(when_set) = cx.tests_sign(predicate, other) {
            return Some(Self { x, bit: cx.width(x) - 1, alone: false, when_set });
        }
        require(predicate.is_equality())?;
        let possible = cx.known_bits(x)?.possible() | cx.known_bits(other)?.possible();
        require(possible.is_power_of_two())?;
        let bit = possible.ilog2();
        let (x, differs) = match cx.as_int(other) {
            Some(constant) => (x, constant == 0),
            None => (cx.binary(Op::Xor, x, other), true),
        };
        Some(Self { x, bit, alone: true, when_set: (predicate == Predicate::NE) == differs })
    }
}
