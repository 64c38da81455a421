//! Float operations on converted integers, done on the integers where nothing rounds.

use castopt_ir::{Class, Flags, Float, Inst, Int, Op, Type, Value};

use super::{DEPTH, float_operands, map_lanes};
use crate::analysis::Matcher;
use crate::analysis::{Numbers, no_wrap};
use crate::engine::Builder;
use crate::guard::{require, worth};

/// `fadd(sitofp a, sitofp b) -> sitofp(add a, b)`, if the result fits and cannot be `-0.0`.
pub fn operation_of_integers(cx: &mut Builder, inst: Value) -> Option<Value> {
    let ty = integer_type(cx, &[inst])?;
    let result = cx.unrounded(inst);
    require(!result.negative_zero || cx.has(inst, Flags::NSZ))?;
    let signed = signedness(result, ty)?;
    let integer = operation(cx, inst, ty, DEPTH)?;
    Some(cx.cast(if signed { Op::SIToFP } else { Op::UIToFP }, integer, cx.ty(inst)))
}

/// `fptosi(fadd(sitofp a, sitofp b)) -> add a, b`, resized, if nothing rounds.
pub fn fptoi_of_integers(cx: &mut Builder, conversion: Value) -> Option<Value> {
    let (x, ty) = (cx.arg(conversion, 0), cx.ty(conversion));
    worth(!cx.op(x).is_cast())?;
    let source = integer_type(cx, &[x])?;
    // Working in the type that is there already saves a cast for each operand.
    let signed =
        signedness(cx.numbers(x), source).or((source.width() >= ty.width()).then_some(true));
    let integer = as_integer(cx, x, if signed.is_some() { source } else { ty }, DEPTH)?;
    Some(cx.resize(integer, ty.width(), signed == Some(true)))
}

/// `fptosi.sat(sitofp x) -> x`, clamped and resized, if what rounds would be clamped anyway.
pub fn saturation_of_integer(cx: &mut Builder, saturation: Value) -> Option<Value> {
    let (float, width) = (cx.arg(saturation, 0), cx.width(saturation));
    let (ty, format) = (integer_type(cx, &[float])?, cx.ty(float).float_format()?);
    let signed = cx.op(saturation).is(Class::SIGNED);
    let range = Numbers::of_width(width, signed);
    let numbers = cx.unrounded(float);
    require(numbers.and(range).is_exact_in(format))?;
    require(ty.width() < 126)?;
    let reads = signedness(numbers, ty)?;
    let mut x = operation(cx, float, ty, DEPTH)?;
    let [at_least, at_most] = if reads { [Op::SMax, Op::SMin] } else { [Op::UMax, Op::UMin] };
    for (op, limit, passed) in [
        (at_least, range.min, numbers.min < range.min),
        (at_most, range.max, numbers.max > range.max),
    ] {
        if passed {
            let limit = cx.new_signed(ty, limit);
            x = cx.binary(op, x, limit);
        }
    }
    Some(cx.resize(x, width, reads))
}

/// `fptoui(fadd(uitofp x, 0.25)) -> x`, if even the largest sum does not round to the next integer.
pub fn fptoi_of_added_fraction(cx: &mut Builder, conversion: Value) -> Option<Value> {
    let sum = cx.arg(conversion, 0);
    require(matches!(cx.op(sum), Op::FAdd | Op::FSub))?;
    let (float, added) = cx.orders(sum).find_map(|[x, added]| Some((x, cx.as_float(added)?)))?;
    let ty = integer_type(cx, &[float])?;
    let (numbers, format) = (cx.numbers(float), added.format());
    // Dropping the fraction undoes the sum only if that moved away from zero.
    let sizes = if added.is_negative() == (cx.op(sum) == Op::FSub) { numbers } else { -numbers };
    // Below that size every integer is even in its last bit, so ties all go the same way.
    require(sizes.min >= 0)?;
    require(sizes.max < 1 << (format.precision() - 1))?;
    let [largest, next] = [sizes.max, sizes.max + 1]
        .map(|size| Float::from_int(format, &Int::signed(128, size), true).0);
    require((largest + added.abs()).compare(next)?.is_lt())?;
    let (signed, x) = (signedness(numbers, ty)?, as_integer(cx, float, ty, DEPTH)?);
    Some(cx.resize(x, cx.width(conversion), signed))
}

/// `fptoui(fdiv(uitofp x, C)) -> udiv x, C` for a whole C, and likewise `frem`. With x below two to
/// the precision, a quotient never rounds up to an integer. A variable divisor could be zero.
pub fn fptoi_of_division(cx: &mut Builder, conversion: Value) -> Option<Value> {
    let division = cx.arg(conversion, 0);
    let ops = match cx.op(division) {
        Op::FDiv => [Op::UDiv, Op::SDiv],
        Op::FRem => [Op::URem, Op::SRem],
        _ => return None,
    };
    let [dividend, divisor] = cx.args(division);
    let (divisor, ty) = (cx.as_float(divisor)?, integer_type(cx, &[dividend])?);
    let (a, b) = (cx.numbers(dividend), Numbers::of_float(divisor));
    worth(!cx.is_shared(division))?;
    require(a.magnitude <= divisor.format().precision() as i32)?;
    require(b.is_whole())?;
    require(!b.zero)?;
    require(b.min != -1)?;
    let signed = [false, true].into_iter().find(|&signed| a.or(b).fits(ty.width(), signed))?;
    let x = as_integer(cx, dividend, ty, DEPTH)?;
    let divisor = cx.new_constant(ty, divisor.to_int(ty.width(), signed)?.0);
    let result = cx.binary(ops[usize::from(signed)], x, divisor);
    Some(cx.resize(result, cx.width(conversion), signed))
}

/// How `ty` must be read to hold `numbers`: as signed if it can be, which converts more cheaply.
pub(super) fn signedness(numbers: Numbers, ty: Type) -> Option<bool> {
    [true, false].into_iter().find(|&signed| numbers.fits(ty.width(), signed))
}

/// The widest type of the integers from which `values` are computed, if they have no other source.
pub(super) fn integer_type(cx: &Matcher, values: &[Value]) -> Option<Type> {
    fn widest(cx: &Matcher, values: &mut dyn Iterator<Item = Value>, depth: u32) -> Option<u32> {
        let mut width = 0;
        for value in values {
            width = width.max(match cx.op(value) {
                Op::Const => 0,
                op if op.is(Class::FROM_INT) => cx.width(cx.arg(value, 0)),
                op if has_integer_form(op) => {
                    widest(cx, &mut float_operands(cx, value), depth.checked_sub(1)?)?
                }
                _ => return None,
            });
        }
        Some(width)
    }
    let ty = cx.ty(values[0]);
    cx.ieee_format(ty)?;
    let width = widest(cx, &mut values.iter().copied(), DEPTH).filter(|&width| width > 0)?;
    Some(ty.with_element(Type::int(width)))
}

fn has_integer_form(op: Op) -> bool {
    use Op::*;
    matches!(op, FAdd | FSub | FMul | FNeg | FAbs | Select | FPExt | FPTrunc)
        || op.is(Class::FLOAT_MIN_MAX)
}

/// The low bits of `value`, which must be a whole number that was never rounded.
pub(super) fn as_integer(cx: &mut Builder, value: Value, ty: Type, depth: u32) -> Option<Value> {
    require(cx.is_exact(value))?;
    operation(cx, value, ty, depth)
}

/// The low bits of what `value` is before it rounds.
fn operation(cx: &mut Builder, value: Value, ty: Type, depth: u32) -> Option<Value> {
    let (op, width) = (cx.op(value), ty.width());
    if let Some((x, signed)) = cx.converted_integer(value) {
        return Some(cx.resize(x, width, signed));
    }
    if op == Op::Const {
        return map_lanes(cx, value, ty, |x| {
            // Most fit a word, which needs no allocation.
            [64, 128]
                .into_iter()
                .find_map(|bits| x.to_int(bits, true))
                .filter(|&(_, exact)| exact)
                .map(|(int, _)| int.resize(width, true).into())
        });
    }
    let (depth, first) = (depth.checked_sub(1)?, usize::from(op == Op::Select));
    let floats = [first, cx.operands(value).len() - 1].map(|index| cx.arg(value, index));
    let a = as_integer(cx, floats[0], ty, depth)?;
    let b = if floats[0] == floats[1] { a } else { as_integer(cx, floats[1], ty, depth)? };
    let operands = cx.numbers(floats[0]).or(cx.numbers(floats[1]));
    let all = operands.or(cx.unrounded(value));
    let fitting = [true, false].into_iter().filter(|&signed| all.fits(width, signed));
    let flags = fitting.map(no_wrap).collect();
    Some(match op {
        Op::FPExt | Op::FPTrunc => a,
        Op::FAdd => cx.binary_with(Op::Add, flags, a, b),
        Op::FSub => cx.binary_with(Op::Sub, flags, a, b),
        Op::FMul => cx.binary_with(Op::Mul, flags, a, b),
        Op::Select => cx.select(cx.arg(value, 0), a, b),
        Op::FNeg => {
            let zero = cx.new_int(ty, 0);
            cx.binary_with(Op::Sub, flags, zero, a)
        }
        _ => match (op, signedness(operands, ty)?) {
            (Op::FAbs, false) => a,
            (Op::FAbs, true) => {
                let min_is_poison = cx.new_bool(Type::I1, false);
                cx.build(Inst::new(Op::Abs, ty), &[a, min_is_poison])
            }
            (Op::MinNum | Op::Minimum, signed) => {
                cx.binary(if signed { Op::SMin } else { Op::UMin }, a, b)
            }
            (_, signed) => cx.binary(if signed { Op::SMax } else { Op::UMax }, a, b),
        },
    })
}
