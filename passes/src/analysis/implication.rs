//! What one condition says of another, and of the values that it tests.

use std::cmp::Ordering::{Equal, Greater, Less};

use castopt_ir::{Class, Flags, Op, Predicate, Value};

use super::Matcher;
use super::{ConstantRange, mask};
use crate::guard::{require, worth};

/// How many levels of logic are looked through.
const DEPTH: u32 = 2;

/// What `asked` is, unless it is poison, in each lane where `known` is `truth`.
pub fn implied(cx: &Matcher, known: Value, truth: bool, asked: Value) -> Option<bool> {
    require(cx.ty(known) == cx.ty(asked))?;
    implied_within(cx, known, truth, asked, DEPTH)
}

fn implied_within(
    cx: &Matcher,
    known: Value,
    truth: bool,
    asked: Value,
    depth: u32,
) -> Option<bool> {
    if known == asked {
        return Some(truth);
    }
    let deeper = |cx: &Matcher, known, truth, asked| {
        implied_within(cx, known, truth, asked, depth.checked_sub(1)?)
    };
    if let Some(inner) = negated(cx, asked) {
        return deeper(cx, known, truth, inner).map(|answer| !answer);
    }
    if let Some(inner) = negated(cx, known) {
        return deeper(cx, inner, !truth, asked);
    }
    if let Some((is_and, parts)) = junction(cx, asked) {
        let answers = parts.map(|part| deeper(cx, known, truth, part));
        let all_agree = (answers == [Some(is_and); 2]).then_some(is_and);
        return answers.contains(&Some(!is_and)).then_some(!is_and).or(all_agree);
    }
    if let Some((_, parts)) = junction(cx, known).filter(|&(is_and, _)| is_and == truth) {
        return parts.into_iter().find_map(|part| deeper(cx, part, truth, asked));
    }
    implied_by_order(cx, known, truth, asked).or_else(|| {
        let ((x, holds), (y, accepted)) =
            (tested_bounds(cx, known, truth)?, tested_bounds(cx, asked, true)?);
        require(x == y)?;
        [true, false]
            .into_iter()
            .find(|&answer| holds.is_within(if answer { accepted } else { accepted.complement() }))
    })
}

/// For two compares of the same operands.
fn implied_by_order(cx: &Matcher, known: Value, truth: bool, asked: Value) -> Option<bool> {
    let (holds, a, b) = cx.comparison(known)?;
    decides(if truth { holds } else { holds.inverse() }, predicate_on(cx, asked, a, b)?)
}

/// The answer to `asks` for two values of which `holds` is true.
pub fn decides(holds: Predicate, asks: Predicate) -> Option<bool> {
    require(holds.is_signed() == asks.is_signed() || holds.is_equality() || asks.is_equality())?;
    let outcomes = [Some(Less), Some(Equal), Some(Greater), None].into_iter();
    let mut answers =
        outcomes.filter(|&outcome| holds.holds(outcome)).map(|outcome| asks.holds(outcome));
    let first = answers.next()?;
    answers.all(|answer| answer == first).then_some(first)
}

/// What `value` tests of `a` and `b`, if it compares them.
pub fn predicate_on(cx: &Matcher, value: Value, a: Value, b: Value) -> Option<Predicate> {
    let (predicate, x, y) = cx.comparison(value)?;
    if cx.same(x, a) && cx.same(y, b) {
        Some(predicate)
    } else {
        (cx.same(x, b) && cx.same(y, a)).then(|| predicate.swapped())
    }
}

/// A value, and the bounds that it is within just when `condition` is `truth`, poison aside.
pub fn tested_bounds(
    cx: &Matcher,
    condition: Value,
    truth: bool,
) -> Option<(Value, ConstantRange)> {
    let (predicate, mut x, constant) = match cx.matches(condition, Op::Trunc) {
        Some([x]) => {
            cx.flags(condition).intersects(Flags::NO_WRAP).then_some((Predicate::NE, x, 0))?
        }
        None => {
            cx.comparison(condition).and_then(|(p, x, bound)| Some((p, x, cx.as_int(bound)?)))?
        }
    };
    let mut bounds = ConstantRange::of(
        if truth { predicate } else { predicate.inverse() },
        constant,
        cx.width(x),
    )?;
    for _ in 0..=DEPTH {
        let Some(earlier) = bounds_of_source(cx, x, bounds) else { break };
        (x, bounds) = earlier;
    }
    Some((x, bounds))
}

/// A value that can be only one constant when `condition` is `truth`, and that constant.
pub fn forced_value(cx: &Matcher, condition: Value, truth: bool) -> Option<(Value, u128)> {
    if let Some([x]) = cx.matches(condition, Op::Trunc) {
        require(cx.flags(condition).intersects(Flags::NO_WRAP))?;
        require(cx.width(x) <= 128)?;
        let when_true = if cx.has(condition, Flags::NUW) { 1 } else { u128::MAX };
        return Some((x, if truth { when_true } else { 0 }));
    }
    let (predicate, x, constant) = cx.comparison(condition)?;
    require(predicate == if truth { Predicate::EQ } else { Predicate::NE })?;
    Some((x, cx.as_int(constant)?))
}

/// The `b` of `xor b, true`.
pub fn negated(cx: &Matcher, condition: Value) -> Option<Value> {
    cx.with_constant(condition, Op::Xor)
        .filter(|&(b, bits)| bits == 1 && cx.ty(b).is_bool())
        .map(|(b, _)| b)
}

/// Whether a condition is an `and` or else an `or`, perhaps written as a `select`, and of what.
pub fn junction(cx: &Matcher, condition: Value) -> Option<(bool, [Value; 2])> {
    match cx.op(condition) {
        _ if !cx.ty(condition).is_bool() => None,
        op @ (Op::And | Op::Or) => Some((op == Op::And, cx.args(condition))),
        _ => {
            let [first, if_true, if_false] = cx.matches(condition, Op::Select)?;
            worth(cx.ty(first) == cx.ty(condition))?;
            let and = (cx.as_int(if_false) == Some(0)).then_some((true, [first, if_true]));
            and.or_else(|| (cx.as_int(if_true) == Some(1)).then_some((false, [first, if_false])))
        }
    }
}

/// The operand of `value`, and the bounds on it that put `value` within `bounds`.
pub fn bounds_of_source(
    cx: &Matcher,
    value: Value,
    bounds: ConstantRange,
) -> Option<(Value, ConstantRange)> {
    let op = cx.op(value);
    if let Some((x, signed)) = cx.extension(value) {
        return Some((x, bounds.before_extension(cx.width(x), signed)));
    }
    if keeps_zero(cx, value)
        && matches!(bounds.as_compare(), Some((Predicate::EQ | Predicate::NE, 0)))
    {
        return Some((cx.arg(value, 0), bounds));
    }
    if let Some([from, x]) = cx.matches(value, Op::Sub).filter(|&[from, _]| cx.is_constant(from)) {
        return Some((x, bounds.before_adding(cx.as_int(from)?).before_negating()));
    }
    let is_binary = op.is(Class::ARITHMETIC | Class::SHIFT | Class::LOGIC);
    let ((x, constant), width) =
        (is_binary.then(|| cx.with_constant(value, op))??, cx.width(value));
    let factor = match op {
        _ if op.is(Class::SHIFT) => 1 << Some(constant).filter(|&by| by < width.into())?,
        _ => constant,
    };
    let bounds = match op {
        Op::Add => bounds.before_adding(constant),
        Op::Or if cx.has(value, Flags::DISJOINT) => bounds.before_adding(constant),
        Op::Sub => bounds.before_adding(constant.wrapping_neg()),
        Op::Xor if constant == mask(width) => bounds.before_adding(constant).before_negating(),
        Op::Xor if constant == 1 << (width - 1) => bounds.before_adding(constant),
        Op::Mul if factor > 1 << (width - 1) && cx.never_wraps(value, true) => {
            bounds.before_multiplying(factor.wrapping_neg() & mask(width), true).before_negating()
        }
        Op::Shl | Op::Mul if factor > 0 => {
            let is_positive = op == Op::Shl || factor < 1 << (width - 1);
            let signed = [false, true]
                .into_iter()
                .find(|&signed| (!signed || is_positive) && cx.never_wraps(value, signed))?;
            bounds.before_multiplying(factor, signed)
        }
        Op::LShr | Op::AShr | Op::UDiv if factor > 0 => {
            bounds.before_dividing(factor, op == Op::AShr)
        }
        _ => return None,
    };
    Some((x, bounds))
}

/// Whether an instruction gives zero just when its first operand is zero.
fn keeps_zero(cx: &Matcher, value: Value) -> bool {
    match cx.op(value) {
        Op::Abs | Op::Ctpop | Op::BSwap | Op::BitReverse => true,
        Op::FShl | Op::FShr => cx.arg(value, 0) == cx.arg(value, 1),
        op => op.is(Class::SHIFT | Class::DIVISION) && !cx.flags(value).is_empty(),
    }
}
