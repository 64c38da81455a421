//! Cast pairs that the table merges, in instructions and in constant expressions.

use castopt_ir::{Constant, Flags, Inst, Op, Type, Value};

use crate::engine::{Cx, require};
use crate::{PairCase, Reason, is_eliminable_cast_pair};

/// `bitcast x -> x` at x's own type.
pub fn no_op_cast(cx: &mut Cx, cast: Value) -> Option<Value> {
    Some(cx.arg(cast, 0)).filter(|&x| cx.ty(x) == cx.ty(cast))
}

/// `second(first x) -> one cast of x`, or none, wherever the table's answer is safe.
pub fn cast_pair(cx: &mut Cx, cast: Value) -> Option<Value> {
    match merge(cx, cx.inst(cast), cx.arg(cast, 0)) {
        Ok((merged, x)) => Some(cx.build(merged, &[x])),
        Err(reason) => cx.decline(cast, reason?),
    }
}

/// `inttoptr(ptrtoint p) -> p`, as opt does, though the result may then reach fewer objects.
pub fn inttoptr_of_ptrtoint(cx: &mut Cx, cast: Value) -> Option<Value> {
    merge_despite(cx, cx.inst(cast), cx.arg(cast, 0), Reason::Provenance)
}

/// `addrspacecast(addrspacecast p) -> p` or one cast, as opt does, though the middle may lose bits.
pub fn addrspacecast_of_addrspacecast(cx: &mut Cx, cast: Value) -> Option<Value> {
    merge_despite(cx, cx.inst(cast), cx.arg(cast, 0), Reason::LossyAddressSpace)
}

/// The table's answer for `outer(inner)`, if `objection` is all that stands against it.
pub fn merge_despite(cx: &mut Cx, outer: Inst, inner: Value, objection: Reason) -> Option<Value> {
    require(merge(cx, outer, inner) == Err(Some(objection)))?;
    let (pair, x) = Pair::of(cx, outer, inner)?;
    Some(cx.cast(pair.merged(cx)?, x, outer.ty))
}

/// The one cast that does `outer(inner)` and its operand; or why not, if that is worth telling.
#[inline]
pub fn merge(cx: &Cx, outer: Inst, inner: Value) -> Result<(Inst, Value), Option<Reason>> {
    let (pair, x) = Pair::of(cx, outer, inner).ok_or(None)?;
    let op = pair.merged_safely(cx)?;
    Ok((Inst::new(op, outer.ty).with_flags(kept_flags(cx.inst(inner), outer, op)), x))
}

/// The flags that hold for the cast `op` that replaces two. Each flag speaks of its own operand.
fn kept_flags(inner: Inst, outer: Inst, op: Op) -> Flags {
    match (inner.op, op) {
        (Op::ZExt, Op::ZExt | Op::UIToFP) => inner.flags,
        (Op::ZExt | Op::SExt, Op::Trunc) => outer.flags,
        _ => inner.flags & outer.flags,
    }
}

/// Merges cast pairs, and drops casts that do nothing, inside constant expressions.
pub fn constant_cast_pair(cx: &mut Cx) {
    let before = cx.report.rewrites();
    // Inner casts are listed first, and each new one is added to the list.
    for index in 0.. {
        let Some(&cast) = cx.constant_casts().get(index).filter(|_| cx.may_rewrite()) else {
            break;
        };
        if let Some(simpler) =
            (cx.resolve(cast) == cast).then(|| simplify_constant(cx, cast)).flatten()
        {
            cx.function.replace(cast, simpler);
            cx.record(cast, Some(simpler));
        }
    }
    if cx.report.rewrites() > before {
        cx.function.resolve_all_operands();
    }
}

fn simplify_constant(cx: &mut Cx, cast: Value) -> Option<Value> {
    let parts = |cx: &Cx, value| match cx.constant(value)? {
        &Constant::Cast(op, x) => Some((op, cx.resolve(x))),
        _ => None,
    };
    let ((second, middle), result) = (parts(cx, cast)?, cx.ty(cast));
    if cx.ty(middle) == result {
        return Some(middle);
    }
    let Some((first, x)) = parts(cx, middle) else {
        return cx.evaluate(Inst::new(second, result), &[middle]);
    };
    let op = Pair { first, second, source: cx.ty(x), middle: cx.ty(middle), result }
        .merged_safely(cx)
        .ok()?;
    if cx.ty(x) == result {
        return Some(x);
    }
    // Newer LLVM has no `zext` expression, so a merge may use only an opcode that is there.
    let is_writable = op == first || op == second || op == Op::Trunc;
    cx.evaluate(Inst::new(op, result), &[x])
        .or_else(|| is_writable.then(|| cx.new_constant(result, Constant::Cast(op, x))))
}

#[derive(Clone, Copy)]
struct Pair {
    first: Op,
    second: Op,
    source: Type,
    middle: Type,
    result: Type,
}

impl Pair {
    /// The pair `outer(inner)` and its source, if `inner` is a cast.
    #[inline]
    fn of(cx: &Cx, outer: Inst, inner: Value) -> Option<(Self, Value)> {
        let first = Some(cx.op(inner)).filter(|op| op.is_cast() && !cx.shares_a_sign(inner))?;
        let x = cx.arg(inner, 0);
        Some((
            Self {
                first,
                second: outer.op,
                source: cx.ty(x),
                middle: cx.ty(inner),
                result: outer.ty,
            },
            x,
        ))
    }

    fn merged(self, cx: &Cx) -> Option<Op> {
        let Self { first, second, source, middle, result } = self;
        is_eliminable_cast_pair(first, second, source, middle, result, cx.data_layout())
            .filter(|op| op.can_cast(source, result))
    }

    fn merged_safely(self, cx: &Cx) -> Result<Op, Option<Reason>> {
        let (case, types) =
            (PairCase::of(self.first, self.second), [self.source, self.middle, self.result]);
        let is_round_trip = matches!(case, PairCase::ViaInt | PairCase::ViaPointer);
        let Some(op) = self.merged(cx) else {
            let rounds_twice = self.second == Op::FPTrunc
                && matches!(self.first, Op::FPTrunc | Op::UIToFP | Op::SIToFP);
            let lacks_layout = is_round_trip && cx.data_layout().is_none();
            return Err(rounds_twice
                .then_some(Reason::DoubleRounding)
                .or(lacks_layout.then_some(Reason::UnknownLayout)));
        };
        let converts_floats = self.first == Op::FPExt && self.second != Op::BitCast;
        let holds = |wide: Type, narrow: Type| {
            wide.float_format().zip(narrow.float_format()).is_some_and(|(a, b)| a.contains(b))
        };
        Err(Some(match case {
            _ if is_round_trip
                && types.iter().any(|&ty| ty.is_ptr() && cx.integral_pointer(ty).is_none()) =>
            {
                Reason::NonIntegralPointer
            }
            PairCase::ViaInt => Reason::Provenance,
            PairCase::ViaSpace => Reason::LossyAddressSpace,
            _ if converts_floats
                && types.iter().any(|&ty| ty.is_float() && !cx.is_plain_float(ty)) =>
            {
                Reason::FloatEnvironment
            }
            _ if converts_floats && !holds(self.middle, self.source) => Reason::DoubleRounding,
            _ => return Ok(op),
        }))
    }
}
