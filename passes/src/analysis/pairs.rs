//! Which answers of the pair table are safe where the pair stands.

use castopt_ir::{Class, Flags, Function, Inst, Op, Type, Value};

use super::Matcher;
use crate::graph::is_plain_float;
use crate::pair_table::{PairCase, is_eliminable_cast_pair};
use crate::reason::Reason;

/// The one cast that does `outer(inner)` and its operand; or why not, if that is worth telling.
#[inline]
pub fn merge(cx: &Matcher, outer: Inst, inner: Value) -> Result<(Inst, Value), Option<Reason>> {
    let (pair, x) = Pair::of(cx, outer, inner).ok_or(None)?;
    let op = pair.merged_safely(cx.function())?;
    Ok((Inst::new(op, outer.ty).with_flags(kept_flags(cx.inst(inner), outer, op)), x))
}

/// The flags that hold for the cast `op` that replaces two. Each flag speaks of its own operand.
fn kept_flags(inner: Inst, outer: Inst, op: Op) -> Flags {
    match (inner.op, op) {
        (Op::ZExt, Op::ZExt | Op::UIToFP) => inner.flags & Flags::NNEG,
        (Op::ZExt | Op::SExt, Op::Trunc) => outer.flags,
        _ => inner.flags & outer.flags,
    }
}

/// Two casts, with their three types.
#[derive(Clone, Copy)]
pub struct Pair {
    pub first: Op,
    pub second: Op,
    pub types: [Type; 3],
}

impl Pair {
    /// The pair `outer(inner)` and its source, if `inner` is a cast.
    #[inline]
    pub fn of(cx: &Matcher, outer: Inst, inner: Value) -> Option<(Self, Value)> {
        let first = Some(cx.op(inner)).filter(|op| op.is_cast())?;
        let x = cx.arg(inner, 0);
        Some((Self { first, second: outer.op, types: [cx.ty(x), cx.ty(inner), outer.ty] }, x))
    }

    /// The table's answer.
    pub fn merged(self, function: &Function) -> Option<Op> {
        let ([source, middle, result], layout) = (self.types, function.layout.as_deref());
        is_eliminable_cast_pair(self.first, self.second, source, middle, result, layout)
            .filter(|op| op.can_cast(source, result))
    }

    /// The table's answer, unless something in the function or its target speaks against it.
    pub fn merged_safely(self, function: &Function) -> Result<Op, Option<Reason>> {
        let (Self { first, second, types }, layout) = (self, function.layout.as_deref());
        let case = PairCase::of(first, second);
        let is_round_trip = matches!(case, PairCase::ViaInt | PairCase::ViaPointer);
        let Some(op) = self.merged(function) else {
            let rounds_twice =
                second == Op::FPTrunc && (first == Op::FPTrunc || first.is(Class::FROM_INT));
            let lacks_layout = (is_round_trip && layout.is_none()).then_some(Reason::UnknownLayout);
            return Err(rounds_twice.then_some(Reason::DoubleRounding).or(lacks_layout));
        };
        let converts_floats = first == Op::FPExt && second != Op::BitCast;
        let [source, middle, _] = types.map(Type::float_format);
        let is_integral = |space| layout.is_some_and(|layout| layout.pointer(space).integral);
        let mut spaces = types.iter().filter_map(|ty| ty.address_space());
        let mut floats = types.iter().filter(|ty| ty.is_float());
        Err(Some(match case {
            _ if is_round_trip && !spaces.all(is_integral) => Reason::NonIntegralPointer,
            PairCase::ViaInt => Reason::Provenance,
            PairCase::ViaSpace => Reason::LossyAddressSpace,
            _ if !converts_floats => return Ok(op),
            _ if !floats.all(|&ty| is_plain_float(function, ty)) => Reason::FloatEnvironment,
            _ if middle.zip(source).is_some_and(|(wide, narrow)| wide.contains(narrow)) => {
                return Ok(op);
            }
            _ => Reason::DoubleRounding,
        }))
    }
}
