//! Recipes for float arithmetic.

use castopt_ir::Op::*;
use castopt_ir::{Type, Value};

use super::Generator;

pub(super) fn arithmetic(g: &mut Generator, ty: Type) -> Option<Value> {
    let op = g.dice.pick(&[FAdd, FAdd, FSub, FMul, FMul, FDiv, FDiv, FRem, FNeg]);
    g.over(op, ty, if op == FNeg { 1 } else { 2 })
}

pub(super) fn intrinsic(g: &mut Generator, ty: Type) -> Option<Value> {
    let op = match g.dice.below(3) {
        0 => g.dice.pick(&[FAbs, CopySign, Sqrt]),
        1 => g.dice.pick(&[Floor, Ceil, FTrunc, Round, RoundEven, Rint, NearbyInt]),
        _ => g.dice.pick(&[MinNum, MaxNum, Minimum, Maximum]),
    };
    g.over(op, ty, op.intrinsic_arity()?)
}
