//! Expressions over extended booleans, evaluated case by case.

use std::cmp::Ordering;

use castopt_ir::{Effects, Format, Inst, Op, Predicate, Value};
use smallvec::SmallVec;

use crate::analysis::mask;
use crate::engine::{Cx, require};

/// How deep below the root a boolean is looked for.
const DEPTH: u32 = 4;

/// `f(zext b) -> select b, f(1), f(0)`, when both fold. A boolean result may split again.
pub fn cases_of_boolean(cx: &mut Cx, inst: Value) -> Option<Value> {
    require(
        cx.info(inst).near.boolean > 0
            && !(cx.op(inst).is_cast() && cx.ty(cx.arg(inst, 0)).is_bool()),
    )?;
    split(cx, inst, if cx.ty(inst).is_bool() { 3 } else { 1 })
}

fn split(cx: &mut Cx, value: Value, splits: u32) -> Option<Value> {
    let condition = strict_condition(cx, value, DEPTH)?;
    let mut arm = |truth| {
        let arm = assuming(cx, value, DEPTH, &|_, found| (found == condition).then_some(truth))?;
        match cx.is_new(arm) && !cx.is_constant(arm) {
            true if cx.ty(value).is_bool() => {
                Some((splits > 1).then(|| split(cx, arm, splits - 1)).flatten().unwrap_or(arm))
            }
            is_made => (!is_made).then_some(arm),
        }
    };
    let (if_true, if_false) = (arm(true)?, arm(false)?);
    let chosen = choose(cx, condition, if_true, if_false);
    // Lanes that came from one read of a value, which may be undef, would come from two.
    let arms = [if_true, if_false];
    let rereads =
        arms.iter().all(|&arm| !cx.is_constant(arm)) && arms.iter().any(|&arm| cx.is_new(arm));
    require(!(rereads && cx.ty(condition).is_vector() && cx.op(chosen) == Op::Select))?;
    Some(chosen)
}

/// A `select`, or the extension that it would be hiding.
fn choose(cx: &mut Cx, condition: Value, if_true: Value, if_false: Value) -> Value {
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

/// Whether an instruction computes each lane from the same lanes of its operands.
fn is_lanewise(cx: &Cx, value: Value) -> bool {
    match cx.op(value) {
        Op::BitCast | Op::Freeze => false,
        Op::Select => true,
        op => {
            let computes = matches!(
                op.format(),
                Format::Cast | Format::Unary | Format::Binary | Format::Compare | Format::Intrinsic
            );
            computes && op.effects().is_removable()
        }
    }
}

/// A boolean that is cast, or selects between constants, and whose poison makes `value` poison.
fn strict_condition(cx: &Cx, value: Value, depth: u32) -> Option<Value> {
    require(depth > 0 && is_lanewise(cx, value))?;
    let first = cx.arg(value, 0);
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

/// `value` where the booleans that `truth` knows are constants; `None` if that may trap.
fn assuming(
    cx: &mut Cx,
    value: Value,
    depth: u32,
    truth: &impl Fn(&Cx, Value) -> Option<bool>,
) -> Option<Value> {
    if let Some(truth) = truth(cx, value) {
        return Some(cx.new_bool(cx.ty(value), truth));
    }
    if depth == 0 || !is_lanewise(cx, value) {
        return Some(value);
    }
    let mut operands: SmallVec<[Value; 3]> =
        (0..cx.operands(value).len()).map(|index| cx.arg(value, index)).collect();
    let mut changed = false;
    for operand in &mut operands {
        let new = assuming(cx, *operand, depth - 1, truth)?;
        changed |= std::mem::replace(operand, new) != new;
    }
    if !changed {
        return Some(value);
    }
    let Inst { op, ty, flags, detail, .. } = cx.inst(value);
    let new = cx.build(Inst { flags, detail, ..Inst::new(op, ty) }, &operands);
    require(!cx.is_new(new) || !cx.op(new).effects().contains(Effects::TRAPS)).map(|()| new)
}

/// `sub(zext(a > b), zext(a < b)) -> scmp a, b`: whatever depends only on how a and b are ordered.
pub fn cases_of_ordering(cx: &mut Cx, inst: Value) -> Option<Value> {
    require(cx.info(inst).near.boolean > 0)?;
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
            let truth =
                |cx: &Cx, value| Some(predicate_on(cx, value, a, b, signed)?.holds(Some(ordering)));
            assuming(cx, inst, DEPTH, &truth).and_then(|result| cx.as_int(result))
        });
        of_ordering(cx, inst, [results[0]?, results[1]?, results[2]?], [a, b], signed)
    })
}

/// What `value` tests of `a` and `b`, if it compares them in the given order.
fn predicate_on(cx: &Cx, value: Value, a: Value, b: Value, signed: bool) -> Option<Predicate> {
    let (predicate, x, y) = cx.comparison(value)?;
    require(!predicate.is_float() && (predicate.is_equality() || predicate.is_signed() == signed))?;
    if cx.same(x, a) && cx.same(y, b) {
        Some(predicate)
    } else {
        (cx.same(x, b) && cx.same(y, a)).then(|| predicate.swapped())
    }
}

/// Builds what gives `results` when `a` is less than, equal to and greater than `b`.
fn of_ordering(
    cx: &mut Cx,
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

/// `select b, f(b), g(b) -> select b, f(true), g(false)`.
pub fn select_of_its_condition(cx: &mut Cx, select: Value) -> Option<Value> {
    let [condition, if_true, if_false] = cx.args(select);
    require(cx.info(select).near.boolean > 0)?;
    let mut arm =
        |arm, truth| assuming(cx, arm, DEPTH, &|_, found| (found == condition).then_some(truth));
    let arms = [arm(if_true, true)?, arm(if_false, false)?];
    (arms != [if_true, if_false]).then(|| cx.select(condition, arms[0], arms[1]))
}
