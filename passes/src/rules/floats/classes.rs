//! Tests of a float's class, made on what it was converted from.

use castopt_ir::{Class, Op, Predicate, Type, Value};

use crate::engine::Builder;
use crate::guard::require;

// The bits of `llvm.is.fpclass`.
const NAN: u128 = 0b11;
const NEGATIVE_NORMAL: u128 = 1 << 3;
const NEGATIVE_SUBNORMAL: u128 = 1 << 4;
const POSITIVE_ZERO: u128 = 1 << 6;
const POSITIVE_SUBNORMAL: u128 = 1 << 7;
const POSITIVE_NORMAL: u128 = 1 << 8;

/// `is.fpclass(fpext x) -> is.fpclass x`, whose subnormals may have become normal.
pub fn class_of_widened(cx: &mut Builder, test: Value) -> Option<Value> {
    let [wide, classes] = cx.args(test);
    let ([x], mut classes) = (cx.matches(wide, Op::FPExt)?, cx.as_int(classes)?);
    let (from, to) = (cx.ty(x).float_format()?, cx.ty(wide).float_format()?);
    require([x, wide].iter().all(|&value| cx.is_plain_float(cx.ty(value))))?;
    require([from, to].iter().all(|format| format.is_ieee()))?;
    // The extension may quiet a NaN.
    require(matches!(classes & NAN, 0 | NAN))?;
    // Of two formats, either has the same exponents, or one has room for all the other's subnormals.
    if to.max_exponent() > from.max_exponent() {
        classes &= !(NEGATIVE_SUBNORMAL | POSITIVE_SUBNORMAL);
        classes |= (classes & NEGATIVE_NORMAL) << 1 | (classes & POSITIVE_NORMAL) >> 1;
    }
    let classes = cx.new_int(Type::I32, classes);
    Some(cx.build(cx.inst(test), &[x, classes]))
}

/// `is.fpclass(sitofp x) -> icmp x, 0`: an integer that stays finite is normal or is positive zero.
pub fn class_of_integer(cx: &mut Builder, test: Value) -> Option<Value> {
    let [float, classes] = cx.args(test);
    let x = cx.op(float).is(Class::FROM_INT).then(|| cx.arg(float, 0))?;
    let (classes, signed) = (cx.as_int(classes)?, cx.op(float) == Op::SIToFP);
    require(cx.is_plain_float(cx.ty(float)))?;
    require(cx.width(x) - u32::from(signed) <= cx.ty(float).float_format()?.max_exponent())?;
    let below = if signed { NEGATIVE_NORMAL } else { POSITIVE_NORMAL };
    let predicate = match [below, POSITIVE_ZERO, POSITIVE_NORMAL].map(|it| classes & it != 0) {
        [false, false, true] => Predicate::SGT,
        [false, true, false] => Predicate::EQ,
        [false, true, true] => Predicate::SGE,
        [true, false, false] => Predicate::SLT,
        [true, false, true] => Predicate::NE,
        [true, true, false] => Predicate::SLE,
        [all, ..] => return Some(cx.new_bool(cx.ty(test), all)),
    };
    Some(cx.compare_int(predicate, x, 0))
}
