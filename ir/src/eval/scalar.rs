//! What each lane-wise instruction computes in one lane, poison included.

use std::cmp::Ordering;

use super::{Float, Int, Rounding, Scalar, Stop};
use crate::{CastOp, Class, DataLayout, Family, Flags, FloatOp, Inst, IntOp, Op, Type};
use crate::{OverflowOp, Predicate};

const BY_ZERO: Stop = Stop::Undefined("division by zero");
const OVERFLOW: Stop = Stop::Undefined("signed division overflows");

/// One lane of a cast, arithmetic, compare or intrinsic whose first operand has type `from`.
///
/// No operand may be undef: the caller picks a value for it. Where LangRef allows several results
/// (the payload of a NaN, the sign of a zero under `nsz`), this is one of them.
pub fn scalar(
    layout: &DataLayout,
    inst: Inst,
    from: Type,
    operands: &[&Scalar],
) -> Result<Scalar, Stop> {
    if operands.iter().any(|operand| matches!(operand, Scalar::Poison)) {
        return with_poison(inst.op, operands);
    }
    // An opcode with under three operands is given its last again.
    let [a, b, c] = [0, 1, 2].map(|index: usize| operands[index.min(operands.len() - 1)]);
    let result = match inst.op.family() {
        Family::Cast(op) => cast(layout, op, inst, from, a),
        Family::Int(op) => {
            let address = |space| layout.pointer(space).index_bits;
            let width = from.address_space().map_or(from.width(), address);
            let bits = |x: &Scalar| x.to_bits(width).map(|x| x.zext(width)).ok_or(Stop::Unknown);
            Some(int(op, inst, [&bits(a)?, &bits(b)?, &bits(c)?])?)
        }
        Family::Float(op) => float(op, inst, [a, b, c]),
        Family::Move(_) | Family::Overflow(_) | Family::Reduce(_) => None,
        Family::Memory(_) | Family::Control(_) | Family::Carried(_) | Family::Leaf(_) => None,
    };
    let result = result.ok_or(Stop::Unknown)?;
    let breaks = |lane: &Scalar| breaks_fast_math(inst.flags, lane);
    Ok(unless(operands.iter().copied().any(breaks) || breaks(&result), result))
}

/// Whether `op` computes with floats as numbers, and so may round, raise an exception, flush a
/// denormal or change a NaN. Operations on the sign bit alone do none of that.
pub fn is_float_math(op: Op) -> bool {
    op.is(Class::FLOAT_MATH)
}

/// Whether `nnan` or `ninf` makes poison of an instruction that takes or gives `lane`.
#[inline]
pub fn breaks_fast_math(flags: Flags, lane: &Scalar) -> bool {
    lane.float().is_some_and(|x| {
        flags.contains(Flags::NNAN) && x.is_nan() || flags.contains(Flags::NINF) && x.is_infinite()
    })
}

/// A float that `op` can work on: `ppc_fp128` rounds in a way of its own, and its bits depend on
/// the target.
fn computable(op: Op, x: &Scalar) -> Option<Float> {
    let converts = Class::TO_INT | Class::TO_INT_SAT | Class::FLOAT_RESIZE;
    x.float().filter(|x| match x.format().is_ieee() {
        true => x.is_ordinary() || !is_float_math(op) && op != Op::IsFPClass,
        false => x.is_ordinary() && (op.is(converts) || op == Op::FCmp),
    })
}

#[inline]
fn unless(poison: bool, value: impl Into<Scalar>) -> Scalar {
    if poison { Scalar::Poison } else { value.into() }
}

fn with_poison(op: Op, operands: &[&Scalar]) -> Result<Scalar, Stop> {
    if !op.is(Class::DIVISION) {
        return Ok(Scalar::Poison);
    }
    match operands[1].int() {
        None => Err(Stop::Undefined("division by poison")),
        Some(divisor) if divisor.is_zero() => Err(BY_ZERO),
        // The poison could be the smallest value.
        Some(divisor) if op.is(Class::SIGNED) && divisor.is_all_ones() => Err(OVERFLOW),
        Some(_) => Ok(Scalar::Poison),
    }
}

/// A cast that keeps the lanes; `None` if it depends on the target.
fn cast(layout: &DataLayout, op: CastOp, inst: Inst, from: Type, x: &Scalar) -> Option<Scalar> {
    let (to, signed) = (inst.ty, inst.op.is(Class::SIGNED));
    let integral = |ty: Type| Some(layout.pointer(ty.address_space()?)).filter(|it| it.integral);
    let is_known = |(float, exact): &(Float, bool)| *exact || float.format().is_ieee();
    Some(match op {
        CastOp::Trunc | CastOp::ZExt | CastOp::SExt => int_cast(inst, x.int()?),
        CastOp::FPToUI | CastOp::FPToSI => {
            let int = computable(inst.op, x)?.to_int(to.width(), signed);
            int.map_or(Scalar::Poison, |(int, _)| int.into())
        }
        CastOp::UIToFP | CastOp::SIToFP => {
            let x = x.int()?;
            let (float, _) =
                Some(Float::from_int(to.float_format()?, x, signed)).filter(is_known)?;
            unless(inst.flags.contains(Flags::NNEG) && x.is_negative(), float)
        }
        CastOp::FPTrunc | CastOp::FPExt => {
            Some(computable(inst.op, x)?.convert(to.float_format()?)).filter(is_known)?.0.into()
        }
        CastOp::PtrToInt => x.to_bits(integral(from)?.bits)?.zext(to.width()).into(),
        CastOp::PtrToAddr => {
            let pointer = integral(from)?;
            x.to_bits(pointer.bits)?.trunc(pointer.index_bits).zext(to.width()).into()
        }
        CastOp::IntToPtr => Scalar::from_bits(to, x.int()?.zext(integral(to)?.bits)),
        CastOp::BitCast if from.is_ptr() => x.clone(),
        CastOp::BitCast if has_plain_bits(from) && has_plain_bits(to) => {
            Scalar::from_bits(to, x.to_bits(from.width())?)
        }
        CastOp::BitCast | CastOp::AddrSpaceCast => return None,
    })
}

/// Whether the lanes of a type are numbers whose bits are the same on every target.
pub(super) fn has_plain_bits(ty: Type) -> bool {
    ty.is_int() || ty.float_format().is_some_and(|format| format.is_ieee())
}

/// `trunc`, `zext` or `sext`; poison when a flag promises that nothing is lost and something is.
#[inline]
pub fn int_cast(inst: Inst, x: &Int) -> Scalar {
    let width = inst.ty.width();
    let poison = inst.flags.contains(Flags::NUW) && !x.fits(width, false)
        || inst.flags.contains(Flags::NSW) && !x.fits(width, true)
        || inst.flags.contains(Flags::NNEG) && x.is_negative();
    unless(poison, x.resize(width, inst.op == Op::SExt))
}

/// `icmp`.
#[inline]
pub fn int_compare(predicate: Predicate, flags: Flags, a: &Int, b: &Int) -> Scalar {
    let poison = flags.contains(Flags::SAMESIGN) && a.is_negative() != b.is_negative();
    unless(poison, predicate.holds(Some(a.compare(b, predicate.is_signed()))))
}

/// A binary operator on integers, or an intrinsic that takes two.
#[inline]
pub fn int_binary(inst: Inst, a: &Int, b: &Int) -> Result<Scalar, Stop> {
    let Family::Int(op) = inst.op.family() else { return Err(Stop::Unknown) };
    int(op, inst, [a, b, b])
}

/// The second member of the result.
pub(super) fn overflows(op: OverflowOp, a: &Int, b: &Int) -> bool {
    let signed = op.op().is(Class::SIGNED);
    match op {
        OverflowOp::UAddOverflow | OverflowOp::SAddOverflow => a.add_overflows(b, signed),
        OverflowOp::USubOverflow | OverflowOp::SSubOverflow => a.sub_overflows(b, signed),
        OverflowOp::UMulOverflow | OverflowOp::SMulOverflow => a.mul_overflows(b, signed),
    }
}

#[inline]
fn int(op: IntOp, inst: Inst, [a, b, c]: [&Int; 3]) -> Result<Scalar, Stop> {
    use IntOp::*;
    let (flags, width, signed) = (inst.flags, a.width(), op.op().is(Class::SIGNED));
    let wraps = |overflows: fn(&Int, &Int, bool) -> bool| {
        flags.contains(Flags::NUW) && overflows(a, b, false)
            || flags.contains(Flags::NSW) && overflows(a, b, true)
    };
    let number = |count: u32| Int::new(width, count.into());
    Ok(match op {
        Add => unless(wraps(Int::add_overflows), a + b),
        Sub => unless(wraps(Int::sub_overflows), a - b),
        Mul => unless(wraps(Int::mul_overflows), a * b),
        UDiv | SDiv => {
            let (quotient, remainder) = divide(a, b, signed)?;
            unless(flags.contains(Flags::EXACT) && !remainder.is_zero(), quotient)
        }
        URem | SRem => divide(a, b, signed)?.1.into(),
        Shl => shift(Int::shl, flags, a, b),
        LShr => shift(Int::lshr, flags, a, b),
        AShr => shift(Int::ashr, flags, a, b),
        And => (a & b).into(),
        Or => unless(flags.contains(Flags::DISJOINT) && !(a & b).is_zero(), a | b),
        Xor => (a ^ b).into(),
        ICmp => int_compare(inst.predicate().ok_or(Stop::Unknown)?, flags, a, b),
        UMin | SMin => if a.compare(b, signed).is_le() { a } else { b }.clone().into(),
        UMax | SMax => if a.compare(b, signed).is_ge() { a } else { b }.clone().into(),
        Abs => unless(b.is_one() && a.is_signed_min(), a.abs()),
        Ctpop => number(a.count_ones()).into(),
        Ctlz => unless(b.is_one() && a.is_zero(), number(a.leading_zeros())),
        Cttz => unless(b.is_one() && a.is_zero(), number(a.trailing_zeros())),
        BSwap => a.reverse(8).into(),
        BitReverse => a.reverse(1).into(),
        FShl => funnel(a, b, modulo_width(c)).into(),
        FShr => funnel(a, b, width - modulo_width(c)).into(),
        UAddSat | SAddSat if !a.add_overflows(b, signed) => (a + b).into(),
        UAddSat | SAddSat => limit(width, signed, signed && a.is_negative()).into(),
        USubSat | SSubSat if !a.sub_overflows(b, signed) => (a - b).into(),
        USubSat | SSubSat => limit(width, signed, !signed || a.is_negative()).into(),
        UCmp | SCmp => Int::signed(inst.ty.width(), a.compare(b, signed) as i128).into(),
    })
}

#[inline]
fn shift(shifted: impl Fn(&Int, u32) -> Int, flags: Flags, x: &Int, amount: &Int) -> Scalar {
    let Some(amount) = amount.to_u32().filter(|&amount| amount < x.width()) else {
        return Scalar::Poison;
    };
    let kept = x.width() - amount;
    let poison = flags.contains(Flags::NUW) && !x.fits(kept, false)
        || flags.contains(Flags::NSW) && !x.fits(kept, true)
        || flags.contains(Flags::EXACT) && x.trailing_zeros() < amount;
    unless(poison, shifted(x, amount))
}

/// The quotient and the remainder.
fn divide(a: &Int, b: &Int, signed: bool) -> Result<(Int, Int), Stop> {
    if signed && a.is_signed_min() && b.is_all_ones() {
        return Err(OVERFLOW);
    }
    a.div_rem(b, signed).ok_or(BY_ZERO)
}

/// The lowest or the highest integer.
fn limit(width: u32, signed: bool, lowest: bool) -> Int {
    let (min, max) = Int::limits(width, signed);
    if lowest { min } else { max }
}

fn modulo_width(amount: &Int) -> u32 {
    let parts = amount.div_rem(&Int::new(amount.width(), amount.width().into()), false);
    parts.and_then(|(_, rest)| rest.to_u32()).expect("a width is not zero, and fits in itself")
}

/// The high half of two integers that are joined and shifted left.
fn funnel(high: &Int, low: &Int, left: u32) -> Int {
    high.shl(left) | low.lshr(high.width() - left)
}

/// An operation on floats; `None` if it depends on the target.
fn float(op: FloatOp, inst: Inst, operands: [&Scalar; 3]) -> Option<Scalar> {
    use FloatOp::*;
    let operand = |index: usize| computable(inst.op, operands[index]);
    let a = operand(0)?;
    Some(match op {
        FNeg => (-a).into(),
        FAdd => (a + operand(1)?).into(),
        FSub => (a - operand(1)?).into(),
        FMul => (a * operand(1)?).into(),
        FDiv => (a / operand(1)?).into(),
        FRem => (a % operand(1)?).into(),
        FCmp => inst.predicate()?.holds(a.compare(operand(1)?)).into(),
        FAbs => a.abs().into(),
        CopySign => a.with_sign(operand(1)?.is_negative()).into(),
        Sqrt => a.sqrt().into(),
        Fma => a.mul_add(operand(1)?, operand(2)?).into(),
        FMulAdd => (a * operand(1)? + operand(2)?).into(),
        Floor => a.round(Rounding::TowardNegative).into(),
        Ceil => a.round(Rounding::TowardPositive).into(),
        FTrunc => a.round(Rounding::TowardZero).into(),
        Round => a.round(Rounding::NearestTiesToAway).into(),
        RoundEven | Rint | NearbyInt => a.round(Rounding::NearestTiesToEven).into(),
        MinNum | MaxNum if a.is_nan() != operand(1)?.is_nan() => {
            operands[usize::from(a.is_nan())].clone()
        }
        MinNum | Minimum => extreme(a, operand(1)?, Ordering::Less).into(),
        MaxNum | Maximum => extreme(a, operand(1)?, Ordering::Greater).into(),
        FPToUISat | FPToSISat if a.is_nan() => Scalar::zero(inst.ty),
        FPToUISat | FPToSISat => {
            let (width, signed) = (inst.ty.width(), inst.op.is(Class::SIGNED));
            let int = a.to_int(width, signed).map(|(int, _)| int);
            int.unwrap_or_else(|| limit(width, signed, a.is_negative())).into()
        }
        IsFPClass => operands[1].int()?.bit(a.class()).into(),
    })
}

/// The operand that lies further in the `wanted` direction, where `-0.0` is below `0.0`; or a NaN.
fn extreme(a: Float, b: Float, wanted: Ordering) -> Float {
    match a.compare(b).map(|order| order.then(b.is_negative().cmp(&a.is_negative()))) {
        None => if a.is_nan() { a } else { b }.quieted(),
        Some(order) if order == wanted => a,
        Some(_) => b,
    }
}
