//! Folds of floats. None touches `strictfp` code or flushed formats, or lets `ppc_fp128` round.

pub mod classes;
pub mod compares;
pub mod identities;
pub mod integers;
pub mod narrowing;
mod preimage;

use castopt_ir::{Constant, Float, Op, Scalar, Type, Value};
use smallvec::SmallVec;

use crate::analysis::Matcher;
use crate::engine::Builder;

/// How many operations deep an expression is moved to another type.
const DEPTH: u32 = 3;

/// The constant of type `ty` that has `convert` of each float in `constant`. Undef becomes zero.
fn map_lanes(
    cx: &mut Builder,
    constant: Value,
    ty: Type,
    convert: impl Fn(Float) -> Option<Scalar>,
) -> Option<Value> {
    let lanes = cx.constant(constant)?.scalars()?.iter().map(|lane| match lane {
        Scalar::Poison => Some(Scalar::Poison),
        Scalar::Undef => Some(Scalar::zero(ty)),
        _ => convert(lane.float().filter(|x| x.is_ordinary())?),
    });
    let lanes: SmallVec<[Scalar; 4]> = lanes.collect::<Option<_>>()?;
    Some(cx.new_constant(ty, Constant::from_lanes(&lanes)))
}

/// The float operands of an operation: all but the condition of a `select`.
fn float_operands(cx: &Matcher, inst: Value) -> impl Iterator<Item = Value> {
    cx.operands(inst)[usize::from(cx.op(inst) == Op::Select)..].iter().copied()
}

/// Whether `value` is a constant NaN, or is undef or poison, which may be one.
fn can_be_taken_as_nan(cx: &Matcher, value: Value) -> bool {
    match cx.as_scalar(value) {
        Some(Scalar::Float(x)) => x.is_nan(),
        _ => matches!(cx.constant(value), Some(Constant::Splat(Scalar::Undef | Scalar::Poison))),
    }
}
