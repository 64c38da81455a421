//! Expressions over extended booleans, evaluated case by case.

use std::cmp::Ordering;

use castopt_ir::{Class, Constant, Effects, Flags, Inst, Op, Predicate, Value};
use smallvec::SmallVec;

use crate::analysis::Matcher;
use crate::analysis::implication::{
    bounds_of_source, forced_value, implied, negated, predicate_on,
};
use crate::analysis::{ConstantRange, mask};
use crate::engine::Builder;
use crate::guard::{require, worth};

/// How deep below the root a boolean is looked for.
const DEPTH: u32 = 4;

/// `f(zext b) -> select b, f(1), f(0)`, when both fold. A boolean result may split again.
pub fn cases_of_boolean(cx: &mut Builder, inst: Value) -> Option<Value> {
    if cx.op(inst).is_cast() && cx.ty(cx.arg(inst, 0)).is_bool() {
        // True is negative, so only false is left.
        return (cx.op(inst) == Op::ZExt && cx.has(inst, Flags::NNEG))
            .then(|| cx.new_int(cx.ty(inst), 0));
    }
    if cx.ty(inst).is_bool() {
        return split_condition(cx, inst, 3);
    }
    let (condition, arms) = cases(cx, inst)?;
    let choice = choose(cx, condition, arms[0], arms[1]);
    // `add x, (zext b)` is better than a choice between x and x + 1.
    let is_mask =
        matches!(cx.op(inst), Op::And | Op::Mul) && arms.iter().any(|&arm| cx.is_constant(arm));
    let folds = !arms.iter().any(|&arm| is_made(cx, arm));
    cx.if_enough_gain(inst, |sums| folds || is_mask || sums.instructions() < 0, |_| Some(choice))
}

fn is_made(cx: &Matcher, value: Value) -> bool {
    cx.is_new(value) && !cx.is_constant(value)
}

/// A boolean that `value` is computed from, and what `value` is when that is true and when false.
fn cases(cx: &mut Builder, value: Value) -> Option<(Value, [Value; 2])> {
    let condition = strict_condition(cx, value, DEPTH)?;
    let condition = negated(cx, condition).unwrap_or(condition);
    Some((condition, [given(cx, value, condition, true)?, given(cx, value, condition, false)?]))
}

fn split_condition(cx: &mut Builder, value: Value, splits: u32) -> Option<Value> {
    let (condition, arms) = cases(cx, value)?;
    let arms = arms.map(|arm| {
        let splits_again = splits > 1 && is_made(cx, arm);
        splits_again.then(|| split_condition(cx, arm, splits - 1)).flatten().unwrap_or(arm)
    });
    if are_opposite(cx, arms[0], arms[1]) {
        return Some(cx.binary(Op::Xor, condition, arms[1]));
    }
    Some(choose(cx, condition, arms[0], arms[1]))
}

/// Whether two compares of one value with constants never agree, and are poison only together.
fn are_opposite(cx: &Matcher, a: Value, b: Value) -> bool {
    let subject = |test| {
        cx.with_constant(test, Op::ICmp).filter(|_| cx.flags(test).is_empty()).map(|(x, _)| x)
    };
    subject(a).is_some()
        && subject(a) == subject(b)
        && [true, false].into_iter().all(|truth| implied(cx, a, truth, b) == Some(!truth))
}

/// `and(sext(ashr x, width - 1), y) -> select (icmp slt x, 0), y, 0`: a cast of one of two values.
pub fn cases_of_bit(cx: &mut Builder, inst: Value) -> Option<Value> {
    worth(cx.sources(inst).casts > 0)?;
    cx.orders(inst).find_map(|[factor, other]| {
        worth(cx.is_constant(other) == (cx.op(inst) == Op::Xor))?;
        let cast = match cx.op(factor) {
            Op::Add | Op::Sub | Op::Xor => {
                cx.args::<2>(factor).into_iter().find(|&x| !cx.is_constant(x))?
            }
            _ => factor,
        };
        let x = cx.op(cast).is(Class::RESIZE).then(|| cx.arg(cast, 0))?;
        let facts = cx.known_bits(x).filter(|facts| facts.min.checked_add(1) == Some(facts.max))?;
        let [low, high] = [facts.min, facts.max].map(|value| {
            let constant = cx.new_signed(cx.ty(x), value);
            substituted(cx, inst, DEPTH, x, constant).filter(|&arm| !is_made(cx, arm))
        });
        let (low, high) = low.zip(high)?;
        let is_high =
            ConstantRange::of(Predicate::SGE, facts.max as u128 & mask(facts.width), facts.width)?;
        let (x, is_high) = bounds_of_source(cx, x, is_high).unwrap_or((x, is_high));
        let condition = cx.test_range(x, is_high);
        Some(choose(cx, condition, high, low))
    })
}

/// A `select`, or the extension that it would be hiding.
fn choose(cx: &mut Builder, condition: Value, if_true: Value, if_false: Value) -> Value {
    let width = cx.width(if_true);
    let is_unit =
        |bits| cx.ty(if_true).same_shape(cx.ty(condition)) && (bits == 1 || bits == mask(width));
    let (condition, bits) = match (cx.as_int(if_true), cx.as_int(if_false)) {
        (Some(bits), Some(0)) if is_unit(bits) => (condition, bits),
        (Some(0), Some(bits)) if is_unit(bits) => (cx.not(condition), bits),
        _ => return cx.select(condition, if_true, if_false),
    };
    cx.resize(condition, width, bits != 1)
}

/// A boolean that is cast, or selects between constants, and whose poison makes `value` poison.
fn strict_condition(cx: &Matcher, value: Value, depth: u32) -> Option<Value> {
    let first = (depth > 0 && cx.op(value).is(Class::LANEWISE)).then(|| cx.arg(value, 0))?;
    if cx.op(value) == Op::Select {
        let of_constants = cx.args::<3>(value)[1..].iter().all(|&arm| cx.is_constant(arm));
        return if of_constants && depth < DEPTH {
            Some(first)
        } else {
            strict_condition(cx, first, depth - 1)
        };
    }
    if cx.op(value).is_cast() && cx.ty(first).is_bool() {
        return Some(first).filter(|&condition| !cx.is_constant(condition));
    }
    (0..cx.operands(value).len())
        .find_map(|index| strict_condition(cx, cx.arg(value, index), depth - 1))
}

/// `value` in the lanes where `condition` is `truth`.
fn given(cx: &mut Builder, value: Value, condition: Value, truth: bool) -> Option<Value> {
    let forced = forced_value(cx, condition, truth);
    assuming(cx, value, DEPTH, &|cx, found| match forced {
        Some((x, bits)) if found == x => Some(cx.new_int(cx.ty(x), bits)),
        _ => implied(cx, condition, truth, found).map(|truth| cx.new_bool(cx.ty(found), truth)),
    })
}

/// `value` with `new` for `old`, down to `depth` instructions below it.
pub fn substituted(
    cx: &mut Builder,
    value: Value,
    depth: u32,
    old: Value,
    new: Value,
) -> Option<Value> {
    assuming(cx, value, depth, &|_, found| (found == old).then_some(new))
}

/// `value` with what `known` gives for the values that it knows; `None` if that may trap.
fn assuming(
    cx: &mut Builder,
    value: Value,
    depth: u32,
    known: &impl Fn(&mut Builder, Value) -> Option<Value>,
) -> Option<Value> {
    if let Some(constant) = known(cx, value) {
        return Some(constant);
    }
    if depth == 0 || !cx.op(value).is(Class::LANEWISE) {
        return Some(value);
    }
    let mut operands: SmallVec<[Value; 3]> =
        (0..cx.operands(value).len()).map(|index| cx.arg(value, index)).collect();
    let mut changed = false;
    for operand in &mut operands {
        let new = assuming(cx, *operand, depth - 1, known)?;
        changed |= std::mem::replace(operand, new) != new;
    }
    if !changed {
        return Some(value);
    }
    let Inst { op, ty, flags, detail, .. } = cx.inst(value);
    // A division may trap in just the lanes where what is known does not hold.
    let is_uneven =
        |&operand: &Value| cx.constant(operand).is_some_and(|it| !matches!(it, Constant::Splat(_)));
    require(!op.effects().contains(Effects::TRAPS) || !operands.iter().any(is_uneven))?;
    let new = cx.build(Inst { flags, detail, ..Inst::new(op, ty) }, &operands);
    require(!cx.is_new(new) || !cx.op(new).effects().contains(Effects::TRAPS))?;
    Some(known(cx, new).unwrap_or(new))
}

/// `sub(zext(a > b), zext(a < b)) -> scmp a, b`: whatever depends only on how a and b are ordered.
pub fn cases_of_ordering(cx: &mut Builder, inst: Value) -> Option<Value> {
    let first = if cx.op(inst) == Op::Select {
        cx.arg(inst, 0)
    } else {
        strict_condition(cx, inst, DEPTH)?
    };
    let (_, a, b) = cx
        .comparison(first)
        .filter(|&(_, a, _)| cx.ty(a).is_int() && cx.ty(a).same_shape(cx.ty(inst)))?;
    [true, false].into_iter().find_map(|signed| {
        let results = [Ordering::Less, Ordering::Equal, Ordering::Greater].map(|ordering| {
            let truth = |cx: &mut Builder, value| {
                let tests = predicate_on(cx, value, a, b)?;
                require(tests.is_equality() || tests.is_signed() == signed)?;
                Some(cx.new_bool(cx.ty(value), tests.holds(Some(ordering))))
            };
            assuming(cx, inst, DEPTH, &truth).and_then(|result| cx.as_int(result))
        });
        of_ordering(cx, inst, [results[0]?, results[1]?, results[2]?], [a, b], signed)
    })
}

/// Builds what gives `results` when `a` is less than, equal to and greater than `b`.
fn of_ordering(
    cx: &mut Builder,
    inst: Value,
    results: [u128; 3],
    [a, b]: [Value; 2],
    signed: bool,
) -> Option<Value> {
    let (ty, [less, equal, greater]) = (cx.ty(inst), results);
    let three_way = Inst::new(if signed { Op::SCmp } else { Op::UCmp }, ty);
    let (predicate, if_true, if_false) = match results {
        _ if less == greater => (Predicate::EQ, equal, less),
        _ if equal == greater => (Predicate::ULT, less, equal),
        _ if equal == less => (Predicate::UGT, greater, equal),
        [_, 0, 1] if less == mask(ty.width()) => return Some(cx.build(three_way, &[a, b])),
        [1, 0, _] if greater == mask(ty.width()) => return Some(cx.build(three_way, &[b, a])),
        _ => return None,
    };
    let is_inverted = if_true == 0;
    let (predicate, arms) = if is_inverted {
        (predicate.inverse(), [if_false, if_true])
    } else {
        (predicate, [if_true, if_false])
    };
    let condition = cx.compare(predicate.to_int(signed)?, a, b);
    let [if_true, if_false] = arms.map(|bits| cx.new_int(ty, bits));
    Some(choose(cx, condition, if_true, if_false))
}

/// `select b, f(b), g(b) -> select b, f(true), g(false)`; likewise what b implies, and `x == C`.
pub fn select_of_its_condition(cx: &mut Builder, select: Value) -> Option<Value> {
    let [condition, if_true, if_false] = cx.args(select);
    worth(cx.sources(select).follows_a_cast() || cx.ty(select).is_bool())?;
    let arms = [given(cx, if_true, condition, true)?, given(cx, if_false, condition, false)?];
    (arms != [if_true, if_false]).then(|| cx.select(condition, arms[0], arms[1]))
}

/// `select (trunc x), (or y, 2), y -> or y, (and (shl x, 1), 2)`: the low bit is moved, not tested.
pub fn select_of_low_bit(cx: &mut Builder, select: Value) -> Option<Value> {
    let [condition, if_true, if_false] = cx.args(select);
    let [x] = cx.matches(condition, Op::Trunc).filter(|&[x]| cx.ty(x) == cx.ty(select))?;
    let all = mask(cx.width(x));
    let constant = |arm, truth| {
        cx.as_int(arm).or_else(|| {
            forced_value(cx, condition, truth).filter(|_| arm == x).map(|(_, bits)| bits)
        })
    };
    let (op, base, change, when_set) = match constant(if_true, true).zip(constant(if_false, false))
    {
        Some((a, b)) => {
            let (base, step) = (cx.new_int(cx.ty(x), b), a.wrapping_sub(b) & all);
            let adds = step.is_power_of_two();
            (
                if adds { Op::Add } else { Op::Sub },
                base,
                if adds { step } else { step.wrapping_neg() & all },
                true,
            )
        }
        None => [(if_true, if_false, true), (if_false, if_true, false)].into_iter().find_map(
            |(changed, base, when_set)| {
                let op = Some(cx.op(changed))
                    .filter(|op| matches!(op, Op::Or | Op::Xor | Op::Add | Op::Sub))?;
                let (_, change) = cx.with_constant(changed, op).filter(|&(y, _)| y == base)?;
                Some((op, base, change, when_set))
            },
        )?,
    };
    require(change.is_power_of_two())?;
    let is_bit = cx.is_lossless_trunc(condition, false);
    let low = if is_bit { x } else { cx.binary_int(Op::And, x, 1) };
    let low = cx.binary_int(Op::Xor, low, (!when_set).into());
    let moved = cx.binary_int(Op::Shl, low, change.ilog2().into());
    Some(cx.binary(op, base, moved))
}
