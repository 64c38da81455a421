//! Shifts by amounts that vary, and are often extended to the width of what they shift.

use castopt_ir::{Class, Constant, Op, Predicate, Value};

use super::booleans::substituted;
use super::sums::Sum;
use crate::analysis::Matcher;
use crate::analysis::{ConstantRange, mask};
use crate::engine::Builder;
use crate::guard::{require, worth};

/// `shl(trunc(shl x, (zext(C - n))), n) -> trunc(shl x, C)`: two amounts that add up to a constant.
pub fn shift_of_shift(cx: &mut Builder, outer: Value) -> Option<Value> {
    let ([shifted, second], op) = (cx.args(outer), cx.op(outer));
    let inner = cx.past(shifted, Op::Trunc);
    let [x, _] = cx.matches(inner, op).filter(|_| !cx.is_constant(second))?;
    let (total, top) = (total_amount(cx, inner, outer)?, u128::from(cx.width(x) - 1));
    // A truncation loses bits that a right shift would bring down, unless only the sign is left.
    require(total == top || total < top && (op == Op::Shl || inner == shifted))?;
    let whole = cx.binary_int(op, x, total);
    Some(cx.resize(whole, cx.width(outer), false))
}

/// `icmp eq (and (shl x, (C - n)), (lshr y, (zext n))), 0 -> icmp eq (and x, (lshr y, C)), 0`.
pub fn test_of_opposite_shifts(cx: &mut Builder, icmp: Value) -> Option<Value> {
    let (predicate, and, zero) = cx.comparison(icmp)?;
    cx.matches::<2>(and, Op::And)?;
    require(predicate.is_equality())?;
    require(cx.as_int(zero) == Some(0))?;
    let [left, right] = cx
        .orders(and)
        .map(|sides| sides.map(|side| cx.past(side, Op::Trunc)))
        .find(|&[left, right]| cx.op(left) == Op::Shl && cx.op(right) == Op::LShr)?;
    let (x, y, width) = (cx.arg(left, 0), cx.arg(right, 0), cx.width(and));
    let total = total_amount(cx, left, right).filter(|&total| total < cx.width(y).into())? as u32;
    // No bit that x shifts out of the narrow type may meet one of y.
    let most = total.min(cx.width(x) - 1);
    require(
        cx.fits(y, width + total - most, false) || most < width && cx.fits(x, width - most, false),
    )?;
    let (x, y) = if cx.is_constant(x) {
        let x = cx.resize(x, cx.width(y), false);
        (cx.binary_int(Op::Shl, x, total.into()), y)
    } else {
        let common = cx.width(x).min(cx.width(y));
        let y = cx.binary_int(Op::LShr, y, total.into());
        (cx.resize(x, common, false), cx.resize(y, common, false))
    };
    let met = cx.binary(Op::And, x, y);
    Some(cx.compare_int(predicate, met, 0))
}

/// The sum of the amounts of two shifts, if it is constant and is too small to have wrapped.
fn total_amount(cx: &Matcher, first: Value, second: Value) -> Option<u128> {
    let amounts = [first, second].map(|shift| cx.arg(shift, 1));
    let [a, b] = amounts.map(|by| cx.past(by, Op::ZExt));
    worth([a, b] != amounts)?;
    require(mask(cx.width(a)) >= (cx.width(first) + cx.width(second) - 2).into())?;
    Sum::of(cx, [(a, 1), (b, 1)])?.value()
}

/// `icmp eq (trunc(shl 1, n)), 0 -> icmp ugt n, 7`: tries every amount by which a constant shifts.
pub fn test_of_shifted_constant(cx: &mut Builder, test: Value) -> Option<Value> {
    require(cx.ty(test).is_bool())?;
    let tested = match cx.comparison(test) {
        Some((_, tested, bound)) => cx.is_constant(bound).then_some(tested)?,
        None => test,
    };
    let steps = cx.rewiring_steps(tested);
    let shift = steps.last().map_or(tested, |step| step.source);
    require(cx.op(shift).is(Class::SHIFT))?;
    worth(cx.is_constant(cx.arg(shift, 0)))?;
    let (amount, width) = (cx.arg(shift, 1), cx.width(shift));
    let mut accepted = ConstantRange::of(Predicate::UGE, 0, width)?;
    // Amounts that give poison go with their neighbours.
    let (mut first, mut last, mut changes) = (None, None, 0);
    for by in 0..u128::from(width) {
        let start = cx.savepoint();
        let constant = cx.new_int(cx.ty(amount), by);
        let result = substituted(cx, test, steps.len() as u32 + 2, amount, constant)?;
        let answer = cx.as_int(result);
        require(answer.is_some() || cx.constant(result) == Some(&Constant::POISON))?;
        cx.roll_back(start);
        if answer.is_some() && last.is_some() && answer != last {
            changes += 1;
            let side = [Predicate::UGE, Predicate::ULT].get(changes - 1)?;
            accepted = accepted.intersection(ConstantRange::of(*side, by, width)?)?;
        }
        (first, last) = (first.or(answer), answer.or(last));
    }
    let is_accepted = (first? == 1) == (changes == 0);
    Some(cx.test_range(amount, if is_accepted { accepted } else { accepted.complement() }))
}

/// `zext(icmp ne (and x, (shl 1, n)), 0) -> and (lshr x, n), 1`.
pub fn ext_of_variable_bit(cx: &mut Builder, zext: Value) -> Option<Value> {
    let (predicate, and, zero) = cx.comparison(cx.arg(zext, 0))?;
    require(cx.op(and) == Op::And)?;
    require(predicate.is_equality())?;
    require(cx.as_int(zero) == Some(0))?;
    let (x, by) = cx.orders(and).find_map(|[x, bit]| {
        cx.matches(bit, Op::Shl)
            .filter(|&[one, _]| cx.as_int(one) == Some(1))
            .map(|[_, by]| (x, by))
    })?;
    let x = if predicate == Predicate::EQ { cx.not(x) } else { x };
    let shifted = cx.binary(Op::LShr, x, by);
    let bit = cx.binary_int(Op::And, shifted, 1);
    Some(cx.resize(bit, cx.width(zext), false))
}

/// `fshl x, (zext y), C -> shl x, C`, if the bits that come from y are zeros; likewise those of x.
pub fn unneeded_half(cx: &mut Builder, funnel: Value) -> Option<Value> {
    let [high, low, amount] = cx.args(funnel);
    let (width, is_left) = (cx.width(funnel), cx.op(funnel) == Op::FShl);
    let by = (cx.as_int(amount)? % u128::from(width)) as u32;
    if by == 0 {
        return Some(if is_left { high } else { low });
    }
    let (up, down) = if is_left { (by, width - by) } else { (width - by, by) };
    if cx.fits(low, down, false) {
        return Some(cx.binary_int(Op::Shl, high, up.into()));
    }
    require(cx.known_bits(high)?.trailing_zeros() >= down)?;
    Some(cx.binary_int(Op::LShr, low, down.into()))
}
