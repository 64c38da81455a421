//! Recipes that move lanes.

use castopt_ir::{Constant, Int, Op, Scalar, Type, Value};

use super::{Generator, constants};

pub(super) fn operation(g: &mut Generator, ty: Type) -> Option<Value> {
    match ty.lanes() {
        None => extract(g, ty),
        Some(count) if ty.is_scalable() || g.dice.one_in(2) => insert(g, ty, count),
        Some(count) => shuffle(g, ty, count),
    }
}

fn extract(g: &mut Generator, ty: Type) -> Option<Value> {
    let from = g.style.shape.with_element(ty);
    let operands = [g.value(from), index(g, from.lanes()?)];
    g.op(Op::ExtractElement, ty, &operands)
}

/// One lane of a blend.
pub(super) fn blend(g: &mut Generator, ty: Type) -> Option<Value> {
    let eight = ty.vector(8);
    let first = g.value(eight);
    let second = if g.dice.one_in(4) { first } else { g.beside(first) };
    let operands = [first, second, g.beside(first)];
    let operands = [g.op(Op::Blend, eight, &operands)?, index(g, 8)];
    g.op(Op::ExtractElement, ty, &operands)
}

pub(super) fn reduction(g: &mut Generator, ty: Type) -> Option<Value> {
    let (op, from) = (g.dice.pick(Op::REDUCTIONS), g.style.shape.with_element(ty));
    let vector = g.value(from);
    g.op(op, ty, &[vector])
}

fn insert(g: &mut Generator, ty: Type, count: u32) -> Option<Value> {
    let vector = if g.dice.one_in(3) { filler(g, ty)? } else { g.value(ty) };
    let operands = [vector, g.value(ty.element()), index(g, count)];
    g.op(Op::InsertElement, ty, &operands)
}

fn shuffle(g: &mut Generator, ty: Type, count: u32) -> Option<Value> {
    let lanes = if g.dice.one_in(3) { g.dice.pick(&[2, 4]) } else { count };
    let first = g.value(ty.vector(lanes));
    let (second, reach) = match g.dice.one_in(2) {
        true => (filler(g, ty.vector(lanes))?, lanes),
        false => (g.beside(first), 2 * lanes),
    };
    let (start, step) = (g.dice.below(reach), g.dice.below(4));
    let lane = |lane| {
        let source = if step == 3 { g.dice.below(reach) } else { (start + lane * step) % reach };
        let is_hole = g.dice.one_in(g.style.undef_odds);
        if is_hole { Scalar::Poison } else { Int::new(32, source.into()).into() }
    };
    let mask = Constant::from_lanes(&(0..count).map(lane).collect::<Vec<_>>());
    let mask = g.b.constant(Type::I32.vector(count), mask).ok()?;
    g.op(Op::ShuffleVector, ty, &[first, second, mask])
}

/// The constant vector that front ends start from.
fn filler(g: &mut Generator, ty: Type) -> Option<Value> {
    if g.dice.one_in(2) { g.b.poison(ty).ok() } else { Some(constants::constant(g, ty)) }
}

fn index(g: &mut Generator, count: u32) -> Value {
    if g.dice.one_in(10) {
        let ty = g.int_type(Type::I1);
        return g.value(ty);
    }
    let (ty, lane) = (g.dice.pick(&[Type::I64, Type::I32]), g.dice.below(count));
    constants::number(g, ty, lane)
}
