//! Shapes that front ends write and that chance would seldom put together, and near misses of them.

use castopt_ir::Op::{self, *};
use castopt_ir::{Float, Inst, Int, Predicate, Type, Value};

use super::constants::{self, number};
use super::integers::{compare_of, variable_amount};
use super::style::Theme;
use super::{Generator, casts};

pub(super) fn integer(g: &mut Generator, ty: Type) -> Option<Value> {
    if g.style.theme == Theme::Floats {
        return g.dice.pick(&[through_float, float_bits])(g, ty);
    }
    let idioms = [field, field, rotation, clamp, halves, reversed, saturation, carry, sign_fill];
    g.dice.pick(&idioms)(g, ty)
}

/// Two shifts, or a shift and a mask.
fn field(g: &mut Generator, ty: Type) -> Option<Value> {
    let (x, amount) = (g.value(ty), constants::amount(g, ty));
    let (first, second) = g.dice.pick(&[(Shl, AShr), (Shl, LShr), (LShr, Shl), (LShr, And)]);
    let shifted = g.op(first, ty, &[x, amount])?;
    let operand = match second {
        And => constants::constant(g, ty),
        _ if g.dice.one_in(3) => constants::amount(g, ty),
        _ => amount,
    };
    g.op(second, ty, &[shifted, operand])
}

/// `x << n | y >> (width - n)`, for any of the function's widths.
fn rotation(g: &mut Generator, ty: Type) -> Option<Value> {
    let x = g.value(ty);
    let y = if g.dice.one_in(4) { g.beside(x) } else { x };
    let width = g.dice.pick(&g.style.widths).min(ty.width());
    let (left, right) = if g.dice.one_in(2) {
        let (left, width) = (variable_amount(g, ty)?, number(g, ty, width));
        (left, g.op(Sub, ty, &[width, left])?)
    } else {
        let left = 1 + g.dice.below(width - 1);
        (number(g, ty, left), number(g, ty, width - left))
    };
    let parts = [g.op(Shl, ty, &[x, left])?, g.op(LShr, ty, &[y, right])?];
    g.op(Or, ty, &parts)
}

/// A value held to the limits of another width.
fn clamp(g: &mut Generator, ty: Type) -> Option<Value> {
    let (x, width, signed) =
        (g.value(ty), constants::position(g, ty.width()).max(1), g.dice.one_in(2));
    clamped(g, x, width, signed)
}

fn clamped(g: &mut Generator, mut x: Value, width: u32, signed: bool) -> Option<Value> {
    let (ty, (low, high)) = (g.ty(x), Int::limits(width, signed));
    for (op, limit) in [(SMax, low), (SMin, high)] {
        let limit = nearly(g, ty, limit.resize(ty.width(), signed))?;
        x = g.op(op, ty, &[x, limit])?;
    }
    Some(x)
}

/// Two casts packed side by side.
fn halves(g: &mut Generator, ty: Type) -> Option<Value> {
    let low = casts::cast(g, ty)?;
    let operands = [casts::sibling(g, low)?, constants::amount(g, ty)];
    let high = g.op(Shl, ty, &operands)?;
    g.op(Or, ty, &[high, low])
}

/// A cast whose bits or bytes are reversed and shifted back down.
fn reversed(g: &mut Generator, ty: Type) -> Option<Value> {
    let by_bytes = ty.width().is_multiple_of(16) && g.dice.one_in(2);
    let x = casts::cast(g, ty)?;
    let reversed = g.op(if by_bytes { BSwap } else { BitReverse }, ty, &[x])?;
    let amount = constants::amount(g, ty);
    g.op(LShr, ty, &[reversed, amount])
}

/// A sum or difference that is clamped in a wider type.
fn saturation(g: &mut Generator, ty: Type) -> Option<Value> {
    let (wide, signed, op) = (g.int_type(ty), g.dice.one_in(2), g.dice.pick(&[Add, Sub]));
    let sum = widened(g, op, [ty, wide], signed)?;
    let clamped = clamped(g, sum, ty.width(), signed)?;
    g.op(Trunc, ty, &[clamped])
}

/// The carry out of a narrower sum.
fn carry(g: &mut Generator, ty: Type) -> Option<Value> {
    let narrow = g.int_type(ty);
    let sum = widened(g, Add, [narrow, ty], false)?;
    if g.dice.one_in(2) {
        let amount = nearly(g, ty, Int::new(ty.width(), narrow.width().into()))?;
        return g.op(LShr, ty, &[sum, amount]);
    }
    let limit = nearly(g, ty, Int::low_mask(ty.width(), narrow.width()))?;
    let predicate = g.dice.pick(&[Predicate::UGT, Predicate::ULE, Predicate::SGT, Predicate::ULT]);
    let carries = g.emit(Inst::compare(predicate, ty), &[sum, limit])?;
    casts::convert(g, carries, ty)
}

/// A sign extension that is put together from a value and its sign bits.
fn sign_fill(g: &mut Generator, ty: Type) -> Option<Value> {
    let half = Some(g.int_type(ty)).filter(|half| half.width() < ty.width())?;
    let operands =
        [g.value(half), nearly(g, half, Int::new(half.width(), (half.width() - 1).into()))?];
    let signs = g.op(AShr, half, &operands)?;
    let high =
        [casts::convert(g, signs, ty)?, nearly(g, ty, Int::new(ty.width(), half.width().into()))?];
    let parts = [g.op(ZExt, ty, &operands[..1])?, g.op(Shl, ty, &high)?];
    g.op(Or, ty, &parts)
}

/// An integer that is converted to a float, worked on, and converted back.
fn through_float(g: &mut Generator, ty: Type) -> Option<Value> {
    let (from, float) = (g.int_type(ty), g.style.float(&mut g.dice, ty));
    let x = g.value(from);
    let x = casts::convert(g, x, float)?;
    let (op, y) = (g.dice.pick(&[FAdd, FAdd, FSub, FMul, FDiv, FRem]), g.beside(x));
    let result = g.op(op, float, &[x, y])?;
    casts::convert(g, result, ty)
}

/// A test or a change of a float's sign, exponent or fraction, by way of its bits.
fn float_bits(g: &mut Generator, ty: Type) -> Option<Value> {
    let float = g.style.float(&mut g.dice, ty);
    let x = if g.dice.one_in(2) { casts::cast(g, float)? } else { g.value(float) };
    let width = float.width();
    let int = ty.with_width(width);
    let bits = g.op(BitCast, int, &[x])?;
    let infinity = Float::infinity(float.float_format()?).to_bit_pattern();
    let (min, max) = Int::limits(width, true);
    let fields = [Int::zero(width), Int::all_ones(width), min, max, infinity];
    let field = fields[g.dice.below(5) as usize].clone();
    let operands = [bits, nearly(g, int, field)?];
    let result = if g.dice.one_in(2) {
        compare_of(g, operands)?
    } else {
        let op = g.dice.pick(&[And, Or, Xor]);
        let changed = g.op(op, int, &operands)?;
        if g.dice.one_in(2) { g.op(BitCast, float, &[changed])? } else { changed }
    };
    casts::convert(g, result, ty)
}

/// `op` on two values that are extended from one type to the other.
fn widened(g: &mut Generator, op: Op, [narrow, wide]: [Type; 2], signed: bool) -> Option<Value> {
    if narrow.width() >= wide.width() {
        return None;
    }
    let [a, b] = g.pair(narrow).map(|x| {
        let extension = if signed != g.dice.one_in(12) { SExt } else { ZExt };
        g.op(extension, wide, &[x])
    });
    g.op(op, wide, &[a?, b?])
}

/// `value`, or now and then one beside it.
fn nearly(g: &mut Generator, ty: Type, value: Int) -> Option<Value> {
    let nudge = if g.dice.one_in(6) { g.dice.pick(&[1, -1]) } else { 0 };
    g.b.constant(ty, value + Int::signed(ty.width(), nudge)).ok()
}
