//! Instructions whose value is a constant.

use castopt_ir::Value;
use smallvec::SmallVec;

use crate::analysis::Facts;
use crate::engine::{Cx, require};

/// `op C1, C2 -> C`, by the evaluation that the interpreter uses.
pub fn constant_operands(cx: &mut Cx, inst: Value) -> Option<Value> {
    require(cx.operands(inst).iter().all(|&operand| cx.is_constant(operand)))?;
    let operands = SmallVec::<[Value; 4]>::from_slice(cx.operands(inst));
    cx.evaluate(cx.inst(inst), &operands)
}

/// `x -> C` when every bit of x is known.
pub fn known_value(cx: &mut Cx, inst: Value) -> Option<Value> {
    require(cx.info(inst).near.follows_a_cast())?;
    let value = cx.facts(inst)?.value()?;
    Some(cx.new_int(cx.ty(inst), value))
}

/// `icmp a, b -> true` or `false` when the bounds or bits of the two decide it.
pub fn icmp_of_known(cx: &mut Cx, icmp: Value) -> Option<Value> {
    let (predicate, a, b) = cx.comparison(icmp)?;
    let answer = Facts::compare(predicate, cx.facts(a)?, cx.facts(b)?)?;
    Some(cx.new_bool(cx.ty(icmp), answer))
}
