//! What each lane-wise instruction computes in one lane, poison included.

use std::cmp::Ordering;

use super::{Float, Int, Rounding, Scalar, Stop};
use crate::{Cost, DataLayout, Flags, Inst, Op, PointerSpec, Predicate, Type};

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
    if from.is_ptr() || inst.ty.is_ptr() {
        return with_pointers(layout, inst, from, operands);
    }
    let result = match *operands {
        [Scalar::Int(x)] => int_unary(inst, x)?,
        [Scalar::Int(a), Scalar::Int(b)] => match inst.predicate() {
            Some(predicate) => int_compare(predicate, inst.flags, a, b),
            None => int_binary(inst, a, b)?,
        },
        [Scalar::Int(a), Scalar::Int(b), Scalar::Int(amount)] => funnel(inst.op, a, b, amount)?,
        [&Scalar::Float(x)] if is_computable(inst.op, x) => float_unary(inst, x)?,
        [&Scalar::Float(a), &Scalar::Float(b)]
            if is_computable(inst.op, a) && is_computable(inst.op, b) =>
        {
            float_binary(inst, a, b)?
        }
        _ => return Err(Stop::Unknown),
    };
    let breaks = |lane: &Scalar| breaks_fast_math(inst.flags, lane);
    Ok(unless(operands.iter().copied().any(breaks) || breaks(&result), result))
}

/// Whether `op` computes with floats as numbers, and so may round, raise an exception, flush a
/// denormal or change a NaN. Operations on the sign bit alone do none of that.
pub fn is_float_math(op: Op) -> bool {
    matches!(op.cost(), Cost::Convert | Cost::Float) || matches!(op, Op::FDiv | Op::FRem | Op::Sqrt)
}

/// Whether `nnan` or `ninf` makes poison of an instruction that takes or gives `lane`.
#[inline]
pub fn breaks_fast_math(flags: Flags, lane: &Scalar) -> bool {
    lane.float().is_some_and(|x| {
        flags.contains(Flags::NNAN) && x.is_nan() || flags.contains(Flags::NINF) && x.is_infinite()
    })
}

/// `ppc_fp128` rounds in a way of its own, and its bits depend on the target.
fn is_computable(op: Op, x: Float) -> bool {
    if x.format().is_ieee() {
        x.is_ordinary() || !is_float_math(op)
    } else {
        x.is_ordinary() && (op.cost() == Cost::Convert || op == Op::FCmp)
    }
}

#[inline]
fn unless(poison: bool, value: impl Into<Scalar>) -> Scalar {
    if poison { Scalar::Poison } else { value.into() }
}

fn with_poison(op: Op, operands: &[&Scalar]) -> Result<Scalar, Stop> {
    match (op, operands) {
        (Op::UDiv | Op::SDiv | Op::URem | Op::SRem, [_, divisor]) => match divisor.int() {
            None => Err(Stop::Undefined("division by poison")),
            Some(divisor) if divisor.is_zero() => Err(BY_ZERO),
            // The poison could be the smallest value.
            Some(divisor) if matches!(op, Op::SDiv | Op::SRem) && divisor.is_all_ones() => {
                Err(OVERFLOW)
            }
            Some(_) => Ok(Scalar::Poison),
        },
        _ => Ok(Scalar::Poison),
    }
}

fn with_pointers(
    layout: &DataLayout,
    inst: Inst,
    from: Type,
    operands: &[&Scalar],
) -> Result<Scalar, Stop> {
    let space = from.address_space().or(inst.ty.address_space()).ok_or(Stop::Unknown)?;
    let PointerSpec { bits, index_bits, integral, .. } = layout.pointer(space);
    let operand = |index: usize| operands[index].to_bits(bits).ok_or(Stop::Unknown);
    Ok(match (inst.op, inst.predicate()) {
        (Op::BitCast, _) => operands[0].clone(),
        (Op::PtrToInt, _) if integral => operand(0)?.zext(inst.ty.width()).into(),
        (Op::PtrToAddr, _) if integral => {
            operand(0)?.trunc(index_bits).zext(inst.ty.width()).into()
        }
        (Op::IntToPtr, _) if integral => Scalar::from_bits(inst.ty, operand(0)?.zext(bits)),
        (Op::ICmp, Some(predicate)) => {
            let (a, b) = (operand(0)?.trunc(index_bits), operand(1)?.trunc(index_bits));
            int_compare(predicate, inst.flags, &a, &b)
        }
        _ => return Err(Stop::Unknown),
    })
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

fn int_unary(inst: Inst, x: &Int) -> Result<Scalar, Stop> {
    Ok(match (inst.op, inst.ty.float_format()) {
        (Op::Trunc | Op::ZExt | Op::SExt, _) => int_cast(inst, x),
        (Op::UIToFP | Op::SIToFP, Some(format)) => {
            let (float, exact) = Float::from_int(format, x, inst.op == Op::SIToFP);
            if !exact && !format.is_ieee() {
                return Err(Stop::Unknown);
            }
            unless(inst.flags.contains(Flags::NNEG) && x.is_negative(), float)
        }
        (Op::BitCast, format) if format.is_none_or(|format| format.is_ieee()) => {
            Scalar::from_bits(inst.ty, x.clone())
        }
        (Op::Ctpop, _) => Int::new(x.width(), x.count_ones().into()).into(),
        (Op::BSwap, _) => x.reverse(8).into(),
        (Op::BitReverse, _) => x.reverse(1).into(),
        _ => return Err(Stop::Unknown),
    })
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
    let flags = inst.flags;
    let wraps = |overflows: fn(&Int, &Int, bool) -> bool| {
        flags.contains(Flags::NUW) && overflows(a, b, false)
            || flags.contains(Flags::NSW) && overflows(a, b, true)
    };
    Ok(match inst.op {
        Op::Add => unless(wraps(Int::add_overflows), a + b),
        Op::Sub => unless(wraps(Int::sub_overflows), a - b),
        Op::Mul => unless(wraps(Int::mul_overflows), a * b),
        Op::And => (a & b).into(),
        Op::Or => unless(flags.contains(Flags::DISJOINT) && !(a & b).is_zero(), a | b),
        Op::Xor => (a ^ b).into(),
        Op::Shl | Op::LShr | Op::AShr => shift(inst.op, flags, a, b),
        Op::UDiv | Op::SDiv | Op::URem | Op::SRem => divide(inst.op, flags, a, b)?,
        _ => int_intrinsic(inst, a, b)?,
    })
}

#[inline]
fn shift(op: Op, flags: Flags, x: &Int, amount: &Int) -> Scalar {
    let Some(amount) = amount.to_u32().filter(|&amount| amount < x.width()) else {
        return Scalar::Poison;
    };
    let kept = x.width() - amount;
    let poison = flags.contains(Flags::NUW) && !x.fits(kept, false)
        || flags.contains(Flags::NSW) && !x.fits(kept, true)
        || flags.contains(Flags::EXACT) && x.trailing_zeros() < amount;
    let shifted = match op {
        Op::Shl => x.shl(amount),
        Op::LShr => x.lshr(amount),
        _ => x.ashr(amount),
    };
    unless(poison, shifted)
}

fn divide(op: Op, flags: Flags, a: &Int, b: &Int) -> Result<Scalar, Stop> {
    let signed = matches!(op, Op::SDiv | Op::SRem);
    if signed && a.is_signed_min() && b.is_all_ones() {
        return Err(OVERFLOW);
    }
    let (quotient, remainder) = a.div_rem(b, signed).ok_or(BY_ZERO)?;
    Ok(match op {
        Op::URem | Op::SRem => remainder.into(),
        _ => unless(flags.contains(Flags::EXACT) && !remainder.is_zero(), quotient),
    })
}

fn int_intrinsic(inst: Inst, a: &Int, b: &Int) -> Result<Scalar, Stop> {
    let signed = matches!(inst.op, Op::SMin | Op::SMax | Op::SAddSat | Op::SSubSat | Op::SCmp);
    let count = |bits: u32| unless(b.is_one() && a.is_zero(), Int::new(a.width(), bits.into()));
    let saturated = |low: bool| {
        let (min, max) = Int::limits(a.width(), signed);
        if low { min } else { max }
    };
    let int = match inst.op {
        Op::Abs => return Ok(unless(b.is_one() && a.is_signed_min(), a.abs())),
        Op::Ctlz => return Ok(count(a.leading_zeros())),
        Op::Cttz => return Ok(count(a.trailing_zeros())),
        Op::UMin | Op::SMin => if a.compare(b, signed).is_le() { a } else { b }.clone(),
        Op::UMax | Op::SMax => if a.compare(b, signed).is_ge() { a } else { b }.clone(),
        Op::UAddSat | Op::SAddSat if !a.add_overflows(b, signed) => a + b,
        Op::UAddSat | Op::SAddSat => saturated(signed && a.is_negative()),
        Op::USubSat | Op::SSubSat if !a.sub_overflows(b, signed) => a - b,
        Op::USubSat | Op::SSubSat => saturated(!signed || a.is_negative()),
        Op::UCmp | Op::SCmp => Int::signed(inst.ty.width(), a.compare(b, signed) as i128),
        _ => return Err(Stop::Unknown),
    };
    Ok(int.into())
}

/// `fshl` or `fshr`: a shift of the two operands joined, by an amount modulo their width.
fn funnel(op: Op, high: &Int, low: &Int, amount: &Int) -> Result<Scalar, Stop> {
    let width = high.width();
    let (_, amount) = amount.div_rem(&Int::new(width, width.into()), false).ok_or(Stop::Unknown)?;
    let left = match (op, amount.to_u32()) {
        (Op::FShl, Some(amount)) => amount,
        (Op::FShr, Some(amount)) => width - amount,
        _ => return Err(Stop::Unknown),
    };
    Ok((high.shl(left) | low.lshr(width - left)).into())
}

fn float_unary(inst: Inst, x: Float) -> Result<Scalar, Stop> {
    let signed = matches!(inst.op, Op::FPToSI | Op::FPToSISat);
    let to_int = || x.to_int(inst.ty.width(), signed).map(|(int, _)| int);
    Ok(match (inst.op, inst.ty.float_format()) {
        (Op::FPToUI | Op::FPToSI, _) => to_int().map_or(Scalar::Poison, Scalar::Int),
        (Op::FPToUISat | Op::FPToSISat, _) if x.is_nan() => Scalar::zero(inst.ty),
        (Op::FPToUISat | Op::FPToSISat, _) => {
            let (min, max) = Int::limits(inst.ty.width(), signed);
            to_int().unwrap_or(if x.is_negative() { min } else { max }).into()
        }
        (Op::FPTrunc | Op::FPExt, Some(format)) => match x.convert(format) {
            (_, false) if !format.is_ieee() => return Err(Stop::Unknown),
            (float, _) => float.into(),
        },
        (Op::BitCast, _) => Scalar::from_bits(inst.ty, x.to_bit_pattern()),
        (Op::FNeg, _) => (-x).into(),
        (Op::FAbs, _) => x.abs().into(),
        (Op::Sqrt, _) => x.sqrt().into(),
        (Op::Floor, _) => x.round(Rounding::TowardNegative).into(),
        (Op::Ceil, _) => x.round(Rounding::TowardPositive).into(),
        (Op::FTrunc, _) => x.round(Rounding::TowardZero).into(),
        (Op::Round, _) => x.round(Rounding::NearestTiesToAway).into(),
        (Op::RoundEven | Op::Rint | Op::NearbyInt, _) => {
            x.round(Rounding::NearestTiesToEven).into()
        }
        _ => return Err(Stop::Unknown),
    })
}

fn float_binary(inst: Inst, a: Float, b: Float) -> Result<Scalar, Stop> {
    if let Some(predicate) = inst.predicate() {
        return Ok(predicate.holds(a.compare(b)).into());
    }
    let float = match inst.op {
        Op::FAdd => a + b,
        Op::FSub => a - b,
        Op::FMul => a * b,
        Op::FDiv => a / b,
        Op::FRem => a % b,
        Op::CopySign => a.with_sign(b.is_negative()),
        Op::MinNum | Op::MaxNum if a.is_nan() != b.is_nan() => {
            if a.is_nan() {
                b
            } else {
                a
            }
        }
        Op::MinNum | Op::Minimum => extreme(a, b, Ordering::Less),
        Op::MaxNum | Op::Maximum => extreme(a, b, Ordering::Greater),
        _ => return Err(Stop::Unknown),
    };
    Ok(float.into())
}

/// The operand that lies further in the `wanted` direction, where `-0.0` is below `0.0`; or a NaN.
fn extreme(a: Float, b: Float, wanted: Ordering) -> Float {
    match a.compare(b).map(|order| order.then(b.is_negative().cmp(&a.is_negative()))) {
        None => if a.is_nan() { a } else { b }.quieted(),
        Some(order) if order == wanted => a,
        Some(_) => b,
    }
}
