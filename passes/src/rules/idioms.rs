//! Wide arithmetic that spells out what one narrow operation does.

use std::cmp::Ordering;

use castopt_ir::{Class, Inst, Op, Predicate, Value};

use crate::analysis::Matcher;
use crate::analysis::{ConstantRange, mask, sign_extend};
use crate::engine::Builder;
use crate::guard::{require, worth};

/// `trunc(or(shl(zext x, n), lshr(zext x, width - n))) -> fshl x, x, n`; also with no `trunc`.
pub fn funnel_shift(cx: &mut Builder, root: Value) -> Option<Value> {
    let (or, width) = (cx.past(root, Op::Trunc), cx.width(root));
    require(cx.op(or) == Op::Or)?;
    require(width.is_power_of_two())?;
    let ([high, left], [low, right]) =
        cx.orders(or).find_map(|[a, b]| cx.matches(a, Op::Shl).zip(cx.matches(b, Op::LShr)))?;
    require(cx.fits(low, width, false))?;
    let (op, amount) = [(Op::FShl, left, right), (Op::FShr, right, left)].into_iter().find_map(
        |(op, by, rest)| Some((op, complementary_amount(cx, by, rest, width, high == low)?)),
    )?;
    let operands = [high, low, amount].map(|operand| cx.resize(operand, width, false));
    Some(cx.build(Inst::new(op, cx.ty(root)), &operands))
}

/// `n`, if shifts by `by` and by `rest` in opposite directions are a funnel shift by `n`.
fn complementary_amount(
    cx: &mut Builder,
    by: Value,
    rest: Value,
    width: u32,
    rotates: bool,
) -> Option<Value> {
    let bare = |cx: &Matcher, value| cx.past(value, Op::ZExt);
    let subtracted = |cx: &Matcher, value| {
        cx.matches(bare(cx, value), Op::Sub)
            .and_then(|[from, n]| Some((cx.as_int(from)?, bare(cx, n))))
    };
    if subtracted(cx, rest) == Some((width.into(), bare(cx, by))) {
        // Past the width, the difference wraps to an amount that is poison.
        let overshoot_is_poison = mask(cx.width(bare(cx, rest))) >= 2 * u128::from(cx.width(rest));
        return (rotates && overshoot_is_poison
            || cx.known_bits(by)?.unsigned_max() < width.into())
        .then_some(by);
    }
    let unmasked = |value| {
        cx.with_constant(bare(cx, value), Op::And).filter(|&(_, bits)| bits == (width - 1).into())
    };
    let (n, (from, negated)) = (unmasked(by)?.0, subtracted(cx, unmasked(rest)?.0)?);
    let keeps_low_bits = cx.width(bare(cx, unmasked(rest)?.0)) >= width.ilog2();
    require(rotates)?;
    require(keeps_low_bits)?;
    require(from % u128::from(width) == 0)?;
    require(negated == bare(cx, n))?;
    Some(n)
}

/// `smin(smax(add(sext a, sext b), MIN), MAX) -> sext(sadd.sat a, b)`; likewise `sub` and unsigned.
pub fn saturation(cx: &mut Builder, clamp: Value) -> Option<Value> {
    let (width, wide) = (cx.sources(clamp).extended_width()?, cx.width(clamp));
    worth(width > 1)?;
    require(width + 1 < wide)?;
    let (mut sum, mut low, mut high) = (clamp, i128::MIN, i128::MAX);
    for _ in 0..2 {
        let Some((op, x, limit)) = min_max(cx, sum) else { break };
        let is_signed = op.is(Class::SIGNED);
        require(is_signed || limit >= 0 && cx.is_non_negative(x))?;
        let limit = limit.clamp(low, high);
        (sum, low, high) =
            if matches!(op, Op::SMin | Op::UMin) { (x, low, limit) } else { (x, limit, high) };
    }
    let (adds, facts) = (cx.op(sum) == Op::Add, cx.known_bits(sum)?);
    let [a, b] = cx.matches(sum, if adds { Op::Add } else { Op::Sub }).filter(|_| sum != clamp)?;
    [false, true].into_iter().find_map(|signed| {
        let (least, most) = if signed {
            (!(mask(width - 1) as i128), mask(width - 1) as i128)
        } else {
            (0, mask(width) as i128)
        };
        let clamps_alike = [facts.min, facts.max]
            .iter()
            .all(|end| end.clamp(&low, &high) == end.clamp(&least, &most));
        require(clamps_alike)?;
        require(cx.fits(a, width, signed))?;
        require(cx.fits(b, width, signed))?;
        let op = [[Op::USubSat, Op::UAddSat], [Op::SSubSat, Op::SAddSat]][usize::from(signed)]
            [usize::from(adds)];
        let [a, b] = [a, b].map(|operand| cx.resize(operand, width, signed));
        let narrow = cx.binary(op, a, b);
        Some(cx.resize(narrow, wide, signed))
    })
}

/// The opcode, operand and limit of a minimum or maximum with a constant, or of a `select` that is one.
fn min_max(cx: &Matcher, value: Value) -> Option<(Op, Value, i128)> {
    let signed_limit = |bits| sign_extend(bits, cx.width(value));
    let Some([condition, if_true, if_false]) = cx.matches(value, Op::Select) else {
        let op = Some(cx.op(value)).filter(|op| op.is(Class::MIN_MAX))?;
        return cx.with_constant(value, op).map(|(x, limit)| (op, x, signed_limit(limit)));
    };
    let (predicate, x, bound) =
        cx.comparison(condition).filter(|(predicate, ..)| !predicate.is_equality())?;
    let (keeps_x, limit) =
        if if_true == x { (predicate, if_false) } else { (predicate.inverse(), if_true) };
    require(if_true == x || if_false == x)?;
    require(cx.as_int(limit)? == cx.as_int(bound)?)?;
    let op = [[Op::UMax, Op::UMin], [Op::SMax, Op::SMin]][usize::from(predicate.is_signed())];
    Some((op[usize::from(keeps_x.holds(Some(Ordering::Less)))], x, signed_limit(cx.as_int(limit)?)))
}

/// `icmp ugt (add (zext a), (zext b)), MAX -> icmp ugt a, ~b`, and likewise the carry shifted down.
pub fn carry(cx: &mut Builder, root: Value) -> Option<Value> {
    let (sum, limit) = match cx.comparison(root) {
        Some((_, sum, limit)) => (sum, limit),
        None => cx.args(root).into(),
    };
    let ([a, b], width) = (cx.matches(sum, Op::Add)?, cx.sources(sum).extended_width()?);
    let (limit, wide) = (cx.as_int(limit)?, cx.width(sum));
    require(cx.fits(a, width, false))?;
    require(cx.fits(b, width, false))?;
    let predicate = match cx.comparison(root) {
        Some((predicate, ..)) => {
            let sums = ConstantRange::of(Predicate::ULE, mask(width + 1), wide)?;
            let [tested, carries] =
                [(predicate, limit), (Predicate::UGT, mask(width))].map(|(predicate, limit)| {
                    sums.intersection(ConstantRange::of(predicate, limit, wide)?)
                });
            let fitting = ConstantRange::of(Predicate::ULE, mask(width), wide);
            if tested? == carries? {
                Predicate::UGT
            } else {
                require(tested == fitting).map(|()| Predicate::ULE)?
            }
        }
        None => require(limit == width.into()).map(|()| Predicate::UGT)?,
    };
    let [a, b] = [a, b].map(|operand| cx.resize(operand, width, false));
    let room = cx.not(b);
    let carries = cx.compare(predicate, a, room);
    Some(cx.resize(carries, cx.width(root), false))
}

/// `lshr(sub(zext a, zext b), width - 1) -> zext(icmp ult a, b)`; likewise `sext` and `ashr`.
pub fn borrow(cx: &mut Builder, shift: Value) -> Option<Value> {
    let [difference, by] = cx.args(shift);
    let ([a, b], wide) = (cx.matches(difference, Op::Sub)?, cx.width(shift));
    let width = cx.sources(difference).extended_width()?;
    require(cx.as_int(by)? == (wide - 1).into())?;
    let signed = [false, true]
        .into_iter()
        .find(|&signed| cx.fits(a, width, signed) && cx.fits(b, width, signed))?;
    let [a, b] = [a, b].map(|operand| cx.resize(operand, width, signed));
    let borrows = cx.compare(Predicate::ULT.to_int(signed)?, a, b);
    Some(cx.resize(borrows, wide, cx.op(shift) == Op::AShr))
}

/// `udiv x, (zext b) -> x`, `sdiv x, (sext b) -> -x`, and so on: dividing by false is undefined.
pub fn division_by_boolean(cx: &mut Builder, division: Value) -> Option<Value> {
    let [x, divisor] = cx.args(division);
    worth(cx.sources(divisor).casts > 0)?;
    let facts = cx.known_bits(divisor)?;
    let is_minus_one = [false, true].into_iter().find(|&signed| facts.fits(1, signed))?;
    let zero = cx.new_int(cx.ty(x), 0);
    match (cx.op(division), is_minus_one) {
        (Op::UDiv | Op::SDiv, false) => Some(x),
        (Op::SDiv, true) => Some(cx.binary(Op::Sub, zero, x)),
        (Op::SRem, _) | (Op::URem, false) => Some(zero),
        _ => None,
    }
}
