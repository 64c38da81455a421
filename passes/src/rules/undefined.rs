//! What integer operations give for poison, undef and operands that are out of range.

use std::cmp::Ordering;

use castopt_ir::{Class, Constant, Inst, Op, Scalar, Value};

use crate::engine::Builder;
use crate::guard::require;

/// `add x, poison -> poison`, `shl x, 99 -> poison`, `or x, undef -> -1`: undef is what suits best.
pub fn simplify(cx: &mut Builder, inst: Inst, a: Value, b: Value) -> Option<Value> {
    use Op::*;
    let [left, right] =
        [a, b].map(|x| cx.constant(x).and_then(Constant::scalars).unwrap_or_default());
    let width = u128::from(cx.width(a));
    let number = |lane: &Scalar| lane.int().map(|int| int.to_u128().unwrap_or(u128::MAX));
    let is_out_of_range = match inst.op {
        op if op.is(Class::SHIFT) => {
            !right.is_empty() && right.iter().all(|by| number(by).is_none_or(|by| by >= width))
        }
        op if op.is(Class::DIVISION) => right.iter().any(|by| number(by).is_none_or(|by| by == 0)),
        _ => false,
    };
    if is_out_of_range || matches!(left, [Scalar::Poison]) || matches!(right, [Scalar::Poison]) {
        return Some(cx.new_constant(inst.ty, Constant::POISON));
    }
    let is_left = matches!(left, [Scalar::Undef]);
    require(is_left || matches!(right, [Scalar::Undef]))?;
    Some(match inst.op {
        Add | Sub | Xor => cx.new_constant(inst.ty, Scalar::Undef),
        ICmp => cx.new_bool(inst.ty, inst.predicate()?.holds(Some(Ordering::Equal))),
        Or | UMax | UAddSat | SAddSat => cx.new_signed(inst.ty, -1),
        SMin | SMax => {
            if is_left {
                b
            } else {
                a
            }
        }
        And | Mul | UMin | USubSat | SSubSat => cx.new_int(inst.ty, 0),
        op if op.is(Class::SHIFT | Class::DIVISION) => cx.new_int(inst.ty, 0),
        _ => return None,
    })
}
