//! Arithmetic that is checked for overflow, by an intrinsic or in a wider type.

use castopt_ir::{Class, Flags, Inst, Op, Predicate, Type, Value};

use crate::analysis::implication::bounds_of_source;
use crate::analysis::{ConstantRange, KnownBits, mask, no_wrap};
use crate::engine::Builder;
use crate::guard::{require, worth};

/// Each operation, with its intrinsics for unsigned and for signed overflow.
const CHECKED: [(Op, [Op; 2]); 3] = [
    (Op::Add, [Op::UAddOverflow, Op::SAddOverflow]),
    (Op::Sub, [Op::USubOverflow, Op::SSubOverflow]),
    (Op::Mul, [Op::UMulOverflow, Op::SMulOverflow]),
];

/// `umul.with.overflow(zext a, zext b) -> {mul nuw, false}`, one member at a time. The result
/// alone is the plain operation, which can then be narrowed.
pub fn member_of_checked(cx: &mut Builder, member: Value) -> Option<Value> {
    let [checked, index] = cx.args(member);
    let (op, _) = CHECKED.into_iter().find(|(_, ops)| ops.contains(&cx.op(checked)))?;
    let ([a, b], signed) = (cx.args(checked), cx.op(checked).is(Class::SIGNED));
    let known = cx.known_bits(a).zip(cx.known_bits(b));
    let never_wraps = known.is_some_and(|(a, b)| KnownBits::never_wraps(op, a, b, signed));
    if cx.as_int(index)? == 0 {
        let flags = if never_wraps { no_wrap(signed) } else { Flags::NONE };
        return Some(cx.binary_with(op, flags, a, b));
    }
    if cx.op(checked) == Op::USubOverflow && !never_wraps {
        return Some(cx.compare(Predicate::ULT, a, b));
    }
    require(never_wraps)?;
    Some(cx.new_bool(cx.ty(member), false))
}

/// `icmp ugt (mul (zext a), (zext b)), MAX -> umul.with.overflow a, b`; likewise signed sums and
/// products. Truncations of the wide result take the narrow one.
pub fn overflow_of_widened(cx: &mut Builder, icmp: Value) -> Option<Value> {
    let (predicate, tested, limit) = cx.comparison(icmp)?;
    let (width, wide) = (cx.sources(tested).extended_width()?, cx.width(tested));
    let bounds = ConstantRange::of(predicate, cx.as_int(limit)?, wide)?;
    let (result, bounds) = bounds_of_source(cx, tested, bounds).unwrap_or((tested, bounds));
    let (op, intrinsics) = CHECKED.into_iter().find(|&(op, _)| op == cx.op(result))?;
    let [a, b] = cx.args(result);
    worth(cx.op(a).is_cast() && cx.op(b).is_cast())?;
    worth(width >= 8 && cx.is_native(width) && !cx.ty(a).is_vector())?;
    require(cx.width(result) >= if op == Op::Mul { 2 * width } else { width + 1 })?;
    // An unsigned sum or difference needs just a compare, which `carry` makes.
    let mut readings = [false, true].into_iter().filter(|&signed| signed || op == Op::Mul);
    let (signed, overflows) = readings.find_map(|signed| {
        require([a, b].iter().all(|&x| cx.fits(x, width, signed)))?;
        let fitting = ConstantRange::of(Predicate::ULE, mask(width), cx.width(result))?;
        let fitting = fitting.before_adding(u128::from(signed) << (width - 1));
        // A signed compare serves for a result that is not negative.
        let least = if cx.is_non_negative(result) { Predicate::SGE } else { Predicate::UGE };
        let possible = ConstantRange::of(least, 0, cx.width(result))?;
        let is_fitting = |bounds: ConstantRange| bounds.intersection(possible) == Some(fitting);
        require(is_fitting(bounds) || is_fitting(bounds.complement()))?;
        Some((signed, !is_fitting(bounds)))
    })?;
    let flag = cx.at(result, |cx| {
        let operands = [a, b].map(|x| cx.resize(x, width, signed));
        let ty = cx.checked_type(Type::int(width));
        let checked = cx.build(Inst::new(intrinsics[usize::from(signed)], ty), &operands);
        let [narrow, flag] = [(Type::int(width), 0), (Type::I1, 1)].map(|(ty, index)| {
            let index = cx.new_int(Type::I32, index);
            cx.build(Inst::new(Op::ExtractValue, ty), &[checked, index])
        });
        for user in cx.distinct_users(result) {
            if cx.op(user) == Op::Trunc && cx.width(user) == width {
                cx.also_replace(user, narrow);
            }
        }
        flag
    });
    let answer = if overflows { flag } else { cx.not(flag) };
    // The wide operation must not stay beside the narrow one.
    cx.if_enough_gain(icmp, |sums| sums.casts() < -1, |_| Some(answer))
}
