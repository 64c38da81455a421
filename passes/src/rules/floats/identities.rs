//! Float operations that do nothing, or whose result is known, given where their operands are from.

use castopt_ir::{Class, Flags, Float, Inst, Int, Op, Scalar, Value};

use super::can_be_taken_as_nan;
use crate::analysis::Numbers;
use crate::engine::Builder;
use crate::guard::{require, worth};

/// `fptosi x -> 0` if x is always a fraction; any float that can be just one integer `-> C`.
pub fn known_number(cx: &mut Builder, inst: Value) -> Option<Value> {
    let ty = cx.ty(inst);
    if let Some(format) = ty.float_format() {
        worth(cx.sources(inst).follows_a_cast())?;
        let mut numbers = cx.numbers(inst);
        numbers.negative_zero &= !cx.has(inst, Flags::NSZ);
        let value = Int::signed(128, numbers.integer()?);
        return Some(cx.new_constant(ty, Float::from_int(format, &value, true).0));
    }
    let range = Numbers::of_width(ty.width(), cx.op(inst).is(Class::SIGNED));
    let value = cx.numbers(cx.arg(inst, 0)).chopped().and(range).integer()?;
    Some(cx.new_signed(ty, value))
}

/// `fadd x, -0.0 -> x`, `fmul x, 1.0 -> x`, `floor(sitofp x) -> sitofp x`, `fabs(uitofp x) ->
/// uitofp x`, `fneg(fneg x) -> x`, `copysign(x, uitofp y) -> fabs x`.
pub fn float_identity(cx: &mut Builder, inst: Value) -> Option<Value> {
    let (op, ty, x) = (cx.op(inst), cx.ty(inst), cx.arg(inst, 0));
    cx.ieee_format(ty)?;
    match op {
        Op::FNeg => cx.matches(x, Op::FNeg).map(|[y]| y),
        Op::FAbs => (cx.sign_bit(x) == Some(false)).then_some(x),
        Op::CopySign => {
            let negative = cx.sign_bit(cx.arg(inst, 1))?;
            if cx.sign_bit(x) == Some(negative) {
                return Some(x);
            }
            let size = cx.build(Inst::new(Op::FAbs, ty), &[x]);
            Some(if negative { cx.build(Inst::new(Op::FNeg, ty), &[size]) } else { size })
        }
        _ if op.is(Class::ROUNDING) => cx.numbers(x).is_whole().then_some(x),
        _ => cx.orders(inst).find_map(|[x, constant]| {
            let constant = cx.as_float(constant)?;
            let is_neutral = match op {
                Op::FMul | Op::FDiv => Numbers::of_float(constant).integer() == Some(1),
                _ if !constant.is_zero() => false,
                _ if constant.is_negative() == (op == Op::FAdd) => true,
                _ => cx.has(inst, Flags::NSZ) || !cx.numbers(x).negative_zero,
            };
            is_neutral.then_some(x)
        }),
    }
}

/// `fadd x, NaN -> NaN`, `fsub x, x -> 0.0` and `fdiv x, x -> 1.0` if x allows, `fdiv nnan nsz 0.0,
/// x -> 0.0`, `maxnum x, inf -> inf`: results that do not depend on a converted x.
pub fn absorbed_float(cx: &mut Builder, inst: Value) -> Option<Value> {
    let (op, ty, [a, b]) = (cx.op(inst), cx.ty(inst), cx.args(inst));
    let format = cx.ieee_format(ty)?;
    let is_extreme = op.is(Class::FLOAT_MIN_MAX);
    let result = match op {
        _ if is_extreme => {
            let [x, limit] = cx.orders(inst).find(|&[_, limit]| cx.is_constant(limit))?;
            let limit = cx.as_float(limit).filter(|limit| limit.is_infinite())?;
            require(limit.is_negative() == matches!(op, Op::MinNum | Op::Minimum))?;
            require(cx.has(inst, Flags::NNAN) || !cx.numbers(x).nan).map(|()| limit)?
        }
        _ if can_be_taken_as_nan(cx, a) || can_be_taken_as_nan(cx, b) => Float::nan(format),
        Op::FSub if a == b && (cx.has(inst, Flags::NNAN) || !cx.numbers(inst).nan) => {
            Float::zero(format)
        }
        Op::FDiv if a == b && cx.has(inst, Flags::NNAN) => Float::from_f64(1.0).convert(format).0,
        Op::FDiv | Op::FRem if cx.has(inst, Flags::NNAN | Flags::NSZ) => {
            cx.as_float(a).filter(|dividend| dividend.is_zero())?
        }
        _ => return None,
    };
    Some(cx.new_constant(ty, result))
}

/// `fptosi(trunc x) -> fptosi x`: the conversion drops the fraction anyway.
pub fn fptoi_of_trunc(cx: &mut Builder, conversion: Value) -> Option<Value> {
    let [x] = cx.matches(cx.arg(conversion, 0), Op::FTrunc)?;
    cx.ieee_format(cx.ty(x))?;
    Some(cx.build(Inst::new(cx.op(conversion), cx.ty(conversion)), &[x]))
}

/// `fmul nnan nsz x, (uitofp b) -> select b, x, 0.0` for an `i1`; else x times 0 could be NaN or -0.
pub fn fmul_of_boolean(cx: &mut Builder, fmul: Value) -> Option<Value> {
    require(cx.has(fmul, Flags::NNAN))?;
    require(cx.has(fmul, Flags::NSZ))?;
    let ty = cx.ty(fmul);
    let (b, x) = cx.orders(fmul).find_map(|[factor, x]| {
        let [b] = cx.matches(factor, Op::UIToFP)?;
        cx.ieee_format(ty).filter(|_| cx.ty(b).is_bool()).map(|_| (b, x))
    })?;
    let zero = cx.new_constant(ty, Scalar::zero(ty));
    Some(cx.select(b, x, zero))
}
