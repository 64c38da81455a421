//! Recipes for float arithmetic.

use castopt_ir::Op::*;
use castopt_ir::{Op, Type, Value};

use super::{Generator, constants};

pub(super) fn arithmetic(g: &mut Generator, ty: Type) -> Option<Value> {
    let op = g.dice.pick(&[FAdd, FAdd, FSub, FMul, FMul, FDiv, FDiv, FRem, FNeg]);
    g.over(op, ty, if op == FNeg { 1 } else { 2 })
}

pub(super) fn intrinsic(g: &mut Generator, ty: Type) -> Option<Value> {
    let op = match g.dice.below(3) {
        0 if !g.config.native && g.dice.one_in(3) => g.dice.pick(&[Fma, FMulAdd]),
        0 => g.dice.pick(&[FAbs, CopySign, Sqrt]),
        1 => g.dice.pick(Op::ROUNDINGS),
        _ => g.dice.pick(Op::FLOAT_MIN_MAX),
    };
    g.over(op, ty, op.intrinsic_arity()?)
}

/// `llvm.is.fpclass`, mostly with a mask that C has a name for.
pub(super) fn class(g: &mut Generator, ty: Type) -> Option<Value> {
    let from = g.style.float(&mut g.dice, ty);
    let mask = if g.dice.one_in(3) {
        g.dice.below(1 << 10)
    } else {
        g.dice.pick(&[0x003, 0x204, 0x1f8, 0x108, 0x060, 0x090, 0x001])
    };
    let operands = [g.value(from), constants::number(g, Type::I32, mask)];
    g.op(IsFPClass, ty, &operands)
}
