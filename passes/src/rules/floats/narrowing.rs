//! Float operations done in a narrower format, where the result is provably the same.

use castopt_ir::{Class, Cost, Flags, FloatFormat, Inst, Op, Type, Value};
use smallvec::SmallVec;

use super::{DEPTH, float_operands, map_lanes};
use crate::analysis::Matcher;
use crate::analysis::Numbers;
use crate::engine::Builder;
use crate::guard::{require, worth};

/// `fptrunc(op(fpext a, fpext b)) -> op a, b`, if rounding twice is the same as rounding once.
pub fn fptrunc_of_operation(cx: &mut Builder, fptrunc: Value) -> Option<Value> {
    let (x, ty) = (cx.arg(fptrunc, 0), cx.ty(fptrunc));
    worth(cx.sources(x).follows_a_cast())?;
    cx.ieee_format(cx.ty(x)).and(cx.ieee_format(ty))?;
    // Doing it in both formats saves nothing, and hinders the vectorizer.
    let is_narrowed = |user| cx.op(user) == Op::FPTrunc;
    worth(cx.op(x).is_cast() || cx.all_users(x, is_narrowed))?;
    // The narrow result may be zero or infinite where the wide one was not.
    let allowed = cx.flags(fptrunc) | (Flags::FAST - Flags::NINF - Flags::NSZ);
    rounded(cx, x, ty, allowed, DEPTH)
}

/// `convert(op(fpext a, ...)) -> convert(op a, ...)` for operations that never round.
pub fn conversion_of_widened(cx: &mut Builder, conversion: Value) -> Option<Value> {
    let (x, ty) = (cx.arg(conversion, 0), cx.ty(conversion));
    let narrow = narrow_type(cx, &[x])?;
    require(ty.is_int() || cx.ieee_format(ty).is_some())?;
    let x = exactly(cx, x, narrow, DEPTH)?;
    if ty.is_int() {
        Some(cx.build(Inst::new(cx.op(conversion), ty), &[x]))
    } else {
        convert(cx, x, ty)
    }
}

/// `op(fpext a, fpext b) -> fpext(op a, b)` for operations that never round. `copysign` needs
/// `nnan`, since `fpext` may change the sign of a NaN.
pub fn operation_of_fpexts(cx: &mut Builder, inst: Value) -> Option<Value> {
    let may_sink = |x| cx.op(x) == Op::FPExt || cx.op(x).is(Class::FROM_INT);
    worth(float_operands(cx, inst).all(may_sink))?;
    require(cx.op(inst) != Op::CopySign || cx.has(inst, Flags::NNAN))?;
    let narrow = narrow_type(cx, &[inst])?;
    let result = rebuild(cx, inst, narrow, Flags::FAST, |cx, x| exactly(cx, x, narrow, 0))?;
    convert(cx, result, cx.ty(inst))
}

/// Whether the result is a value of every format that holds the operands.
fn never_rounds(op: Op) -> bool {
    matches!(op, Op::FNeg | Op::FAbs | Op::CopySign | Op::Select | Op::FRem)
        || op.is(Class::ROUNDING | Class::FLOAT_MIN_MAX)
}

/// The widest type that `values` are extended from, by way of operations that never round.
pub(super) fn narrow_type(cx: &Matcher, values: &[Value]) -> Option<Type> {
    fn widest(cx: &Matcher, values: &mut dyn Iterator<Item = Value>, depth: u32) -> Option<Type> {
        let sources = values.filter_map(|value| match cx.op(value) {
            Op::FPExt => Some(cx.ty(cx.arg(value, 0))),
            op if never_rounds(op) => {
                widest(cx, &mut float_operands(cx, value), depth.checked_sub(1)?)
            }
            _ => None,
        });
        sources.max_by_key(|ty| ty.width())
    }
    let narrow = widest(cx, &mut values.iter().copied(), DEPTH)?;
    let wide = Some(cx.ty(values[0])).filter(|&wide| cx.is_plain_float(wide))?.float_format()?;
    wide.contains(cx.ieee_format(narrow)?).then_some(narrow)
}

/// The same number as `value`, computed in the narrower `ty`.
pub(super) fn exactly(cx: &mut Builder, value: Value, ty: Type, depth: u32) -> Option<Value> {
    let format = ty.float_format()?;
    match cx.op(value) {
        Op::Const => map_lanes(cx, value, ty, |x| {
            x.convert_exactly(format).filter(|x| !x.is_nan()).map(Into::into)
        }),
        Op::FPExt => {
            let x = cx.arg(value, 0);
            require(format.contains(cx.ieee_format(cx.ty(x))?))?;
            convert(cx, x, ty)
        }
        op if op.is(Class::FROM_INT) => {
            require(cx.unrounded(value).is_exact_in(format))?;
            Some(cx.cast(op, cx.arg(value, 0), ty))
        }
        op if never_rounds(op) => {
            let depth = depth.checked_sub(1)?;
            rebuild(cx, value, ty, Flags::FAST, |cx, x| exactly(cx, x, ty, depth))
        }
        _ => None,
    }
}

/// `value` rounded to `ty`, by doing its operation there with at most the `allowed` flags.
fn rounded(cx: &mut Builder, value: Value, ty: Type, allowed: Flags, depth: u32) -> Option<Value> {
    let depth = depth.checked_sub(1)?;
    match cx.op(value) {
        Op::FNeg | Op::FAbs | Op::Select => rebuild(cx, value, ty, allowed, |cx, x| {
            let start = cx.savepoint();
            rounded(cx, x, ty, allowed, depth).or_else(|| {
                cx.roll_back(start);
                convert(cx, x, ty)
            })
        }),
        op if op.is(Class::FROM_INT) => {
            require(cx.is_exact(value)).map(|()| cx.cast(op, cx.arg(value, 0), ty))
        }
        op => {
            require(never_rounds(op) || rounds_as_once(cx, value, ty.float_format()?)?)?;
            rebuild(cx, value, ty, allowed, |cx, x| exactly(cx, x, ty, depth))
        }
    }
}

/// Whether `inst`, on values of `narrow`, can be rounded again to `narrow` with no harm: an inexact
/// result lies too far from any tie for about twice the precision to round it onto one.
fn rounds_as_once(cx: &mut Builder, inst: Value, narrow: FloatFormat) -> Option<bool> {
    let (wide, narrow) =
        (Numbers::of_format(cx.ty(inst).float_format()?), Numbers::of_format(narrow));
    let (op, twice) = (cx.op(inst), 2 * narrow.precision);
    let needed = match op {
        Op::FMul | Op::FDiv => twice,
        Op::FAdd | Op::FSub => twice + 1,
        Op::Sqrt => twice + 2,
        _ => return None,
    };
    let has_room = wide.precision >= needed && wide.quantum <= narrow.quantum - twice;
    Some(has_room || op.cost() != Cost::Divide && cx.is_exact(inst))
}

/// The operation of `inst` in `ty`, on what `operand` makes of each float operand.
fn rebuild(
    cx: &mut Builder,
    inst: Value,
    ty: Type,
    allowed: Flags,
    mut operand: impl FnMut(&mut Builder, Value) -> Option<Value>,
) -> Option<Value> {
    // A second division would cost more than the casts that it saves.
    let is_dear = cx.op(inst).cost() == Cost::Divide && cx.is_shared(inst);
    worth(inst == cx.anchor() || !is_dear)?;
    let mut operands = SmallVec::<[Value; 3]>::new();
    for index in 0..cx.operands(inst).len() {
        let x = cx.arg(inst, index);
        let earlier = (0..index).find(|&earlier| cx.arg(inst, earlier) == x);
        operands.push(match earlier {
            Some(earlier) => operands[earlier],
            None if cx.ty(x).is_float() => operand(cx, x)?,
            None => x,
        });
    }
    Some(cx.build(Inst::new(cx.op(inst), ty).with_flags(cx.flags(inst) & allowed), &operands))
}

/// The float `x` as a `ty`, if one cast or none does that.
fn convert(cx: &mut Builder, x: Value, ty: Type) -> Option<Value> {
    let op = [Op::FPTrunc, Op::FPExt].into_iter().find(|op| op.can_cast(cx.ty(x), ty));
    op.map(|op| cx.cast(op, x, ty)).or((cx.ty(x) == ty).then_some(x))
}
