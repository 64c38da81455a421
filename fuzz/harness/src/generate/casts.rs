//! Recipes for casts.

use castopt_ir::{Constant, FloatFormat, Op, Type, Value};

use super::{Generator, constants};

/// Any cast that keeps the lanes apart.
pub(super) fn cast(g: &mut Generator, ty: Type) -> Option<Value> {
    cast_of(g, ty, Generator::value)
}

/// A cast of what `source` makes, often from the type that a cast above returns to.
pub(super) fn cast_of<'data>(
    g: &mut Generator<'data>,
    ty: Type,
    source: fn(&mut Generator<'data>, Type) -> Value,
) -> Option<Value> {
    let (op, from) = (0..4).find_map(|_| {
        let from =
            if g.dice.one_in(2) { ty.with_element(g.home.element()) } else { g.any_type(ty) };
        Some((conversion(g, from, ty)?, from))
    })?;
    let home = std::mem::replace(&mut g.home, ty);
    let x = source(g, from);
    g.home = home;
    g.op(op, ty, &[x])
}

/// An opcode that converts between the types, if there is one.
fn conversion(g: &mut Generator, from: Type, to: Type) -> Option<Op> {
    if from.is_float() && to.is_int() && from.same_shape(to) && g.dice.one_in(8) {
        return Some(g.dice.pick(&[Op::FPToSISat, Op::FPToUISat]));
    }
    let index_bits = from.address_space().map(|space| g.style.layout.pointer(space).index_bits);
    let suits = |op: &Op| match op {
        Op::BitCast => from != to && from.is_float() == to.is_float(),
        Op::PtrToAddr => to.is_int() && index_bits == Some(to.width()),
        _ => true,
    };
    g.dice.any(Op::CASTS.iter().copied().filter(|op| op.can_cast(from, to)).filter(suits))
}

/// `x` converted to `ty`.
pub(super) fn convert(g: &mut Generator, x: Value, ty: Type) -> Option<Value> {
    if g.ty(x) == ty {
        return Some(x);
    }
    let op = conversion(g, g.ty(x), ty)?;
    g.op(op, ty, &[x])
}

/// A cast like `model`, of another value.
pub(super) fn sibling(g: &mut Generator, model: Value) -> Option<Value> {
    let function = g.b.function();
    let (op, ty) = (function.op(model), function.ty(model));
    let from = op.is_cast().then(|| function.ty(function.operands(model)[0]))?;
    let x = g.value(from);
    g.op(op, ty, &[x])
}

/// A second cast of a value that has one already; the same cast, flags aside, if the type allows.
pub(super) fn repeated(g: &mut Generator, ty: Type) -> Option<Value> {
    let model = g.in_scope(|function, value| function.op(value).is_cast())?;
    let function = g.b.function();
    let (op, x) = (function.op(model), function.operands(model)[0]);
    if g.ty(model) == ty && !g.dice.one_in(4) { g.op(op, ty, &[x]) } else { convert(g, x, ty) }
}

/// A `bitcast`, which may regroup the lanes.
pub(super) fn bitcast(g: &mut Generator, ty: Type) -> Option<Value> {
    let from =
        if g.dice.one_in(2) && Op::BitCast.can_cast(g.home, ty) { g.home } else { pun(g, ty) };
    g.home = ty;
    let x = g.value(from);
    g.op(Op::BitCast, ty, &[x])
}

/// A type with as many bits as `ty`.
pub(super) fn pun(g: &mut Generator, ty: Type) -> Type {
    if ty.is_ptr() || ty.is_scalable() {
        return ty;
    }
    let bits = ty.total_bits() as u32;
    let counts: &[u32] = if g.style.shape.is_vector() { &[1, 1, 2, 2, 3, 4, 8] } else { &[1] };
    let count = g.dice.any(counts.iter().copied().filter(|&count| bits.is_multiple_of(count)));
    let count = count.unwrap_or(1);
    let is_allowed = |format: &FloatFormat| !g.config.native || g.style.formats.contains(format);
    let formats = FloatFormat::ALL.into_iter().filter(is_allowed);
    let element = match g.dice.any(formats.filter(|format| format.bits() == bits / count)) {
        Some(format) if ty.is_int() != g.dice.one_in(4) => Type::float(format),
        _ => Type::int(bits / count),
    };
    if count == 1 && !(ty.is_vector() && g.dice.one_in(8)) {
        element
    } else {
        element.vector(count)
    }
}

/// A cast of a constant: of a number, or of constant expressions over a global's address.
pub(super) fn of_constant(g: &mut Generator, ty: Type) -> Option<Value> {
    if g.style.address_spaces > 1 && !ty.is_vector() && g.dice.one_in(2) {
        let mut x = g.b.symbol("g");
        for _ in 0..=g.dice.below(3) {
            let (from, to) = (
                g.ty(x),
                if g.dice.one_in(2) { g.int_type(ty) } else { g.style.pointer(&mut g.dice, ty) },
            );
            let ops = [Op::Trunc, Op::PtrToInt, Op::IntToPtr, Op::AddrSpaceCast];
            if let Some(op) = ops.into_iter().find(|op| op.can_cast(from, to)) {
                x = g.b.constant(to, Constant::Cast(op, x)).ok()?;
            }
        }
        return convert(g, x, ty);
    }
    if g.dice.one_in(2) {
        let from = pun(g, ty);
        let x = constants::constant(g, from);
        return g.op(Op::BitCast, ty, &[x]);
    }
    cast_of(g, ty, constants::constant)
}
