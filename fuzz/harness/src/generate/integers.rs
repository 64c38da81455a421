//! Recipes for integer arithmetic and for compares.

use castopt_ir::{Class, Compound, Inst, Int, Op, Predicate, Type, Value};

use super::constants::{self, number};
use super::{Generator, casts};

pub(super) fn arithmetic(g: &mut Generator, ty: Type) -> Option<Value> {
    let op = g.dice.pick(&[Op::Add, Op::Add, Op::Sub, Op::Sub, Op::Mul]);
    g.over(op, ty, 2)
}

pub(super) fn logic(g: &mut Generator, ty: Type) -> Option<Value> {
    let op = g.dice.pick(&[Op::And, Op::And, Op::Or, Op::Xor]);
    g.over(op, ty, 2)
}

pub(super) fn shift(g: &mut Generator, ty: Type) -> Option<Value> {
    let op = g.dice.pick(&[Op::LShr, Op::Shl, Op::AShr]);
    let operands = match g.dice.below(8) {
        0..6 => [g.value(ty), constants::amount(g, ty)],
        6 => [g.value(ty), variable_amount(g, ty)?],
        _ => [constants::constant(g, ty), variable_amount(g, ty)?],
    };
    g.op(op, ty, &operands)
}

/// A shift amount that is mostly masked, so that it is seldom too large.
pub(super) fn variable_amount(g: &mut Generator, ty: Type) -> Option<Value> {
    let from = if g.dice.one_in(2) { g.int_type(ty) } else { ty };
    let mut amount = g.value(from);
    if !g.dice.one_in(5) {
        let bits = g.dice.pick(&g.style.widths).min(ty.width()).ilog2();
        let mask = number(g, from, (1 << bits) - 1);
        amount = g.op(Op::And, from, &[amount, mask])?;
    }
    casts::convert(g, amount, ty)
}

pub(super) fn division(g: &mut Generator, ty: Type) -> Option<Value> {
    let op = g.dice.pick(Op::DIVISIONS);
    let dividend = g.value(ty);
    let divisor = if g.dice.one_in(2) {
        casts::sibling(g, dividend).unwrap_or_else(|| g.value(ty))
    } else {
        constants::lanes(g, ty, |g| {
            let divisor = constants::int(g, ty.width());
            if divisor.is_zero() { Int::new(ty.width(), 3) } else { divisor }.into()
        })
    };
    g.op(op, ty, &[dividend, divisor])
}

pub(super) fn intrinsic(g: &mut Generator, ty: Type) -> Option<Value> {
    use Op::*;
    let op = match g.dice.below(3) {
        _ if !ty.is_vector() && g.dice.one_in(12) => Expect,
        0 => g.dice.pick(Op::MIN_MAX),
        1 => g.dice.pick(&[Abs, Abs, Ctpop, Ctlz, Cttz, BSwap, BitReverse]),
        _ => g.dice.pick(&[FShl, FShr, UAddSat, SAddSat, USubSat, SSubSat, UCmp, SCmp]),
    };
    match op {
        BSwap if !ty.width().is_multiple_of(16) => None,
        Abs | Ctlz | Cttz => {
            let may_be_poison = g.dice.one_in(3);
            let operands = [g.value(ty), g.b.bool(may_be_poison)];
            g.op(op, ty, &operands)
        }
        FShl | FShr => {
            let [high, low] = g.pair(ty);
            let amount = if g.dice.one_in(2) { g.value(ty) } else { constants::amount(g, ty) };
            g.op(op, ty, &[high, low, amount])
        }
        UCmp | SCmp => {
            let from = g.int_type(ty);
            let operands = g.pair(from);
            g.op(op, ty, &operands)
        }
        _ => g.over(op, ty, op.intrinsic_arity()?),
    }
}

/// One member of arithmetic that says whether it overflowed, often of one that has a user already.
pub(super) fn checked(g: &mut Generator, ty: Type) -> Option<Value> {
    let member = u32::from(ty.is_bool());
    let earlier = g.in_scope(|function, value| {
        function.op(value).is(Class::OVERFLOW)
            && function.types.member(function.ty(value), member.into()) == Some(ty)
    });
    let both = earlier.or_else(|| {
        let from = if ty.is_bool() { g.int_type(ty) } else { ty };
        let fields = [from, from.with_element(Type::I1)].into_iter().collect();
        let result = g.b.types().intern(Compound::Struct { fields, packed: false });
        let (op, operands) = (g.dice.pick(Op::OVERFLOWS), g.pair(from));
        g.op(op, result, &operands)
    })?;
    let value = g.b.extractvalue(both, &[member]).ok()?;
    g.scope.push(value);
    Some(value)
}

/// An `icmp` or `fcmp` of any type.
pub(super) fn compare(g: &mut Generator, ty: Type) -> Option<Value> {
    let from = g.any_type(ty);
    let operands = g.pair(from);
    compare_of(g, operands)
}

pub(super) fn compare_of(g: &mut Generator, operands: [Value; 2]) -> Option<Value> {
    let ty = g.ty(operands[0]);
    let (on_ints, on_floats) = Predicate::ALL.split_at(10);
    let predicates = match ty.is_float() {
        true => on_floats,
        false if g.dice.one_in(4) => &[Predicate::EQ, Predicate::NE],
        false => on_ints,
    };
    let predicate = g.dice.pick(predicates);
    g.emit(Inst::compare(predicate, ty), &operands)
}
