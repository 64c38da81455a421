//! Integer work done in another width. [`crate::mechanisms::retype`] is the mechanism; these say where to try.

use castopt_ir::{Class, Flags, Int, Op, Value, eval};

use crate::analysis::{Sources, mask};
use crate::engine::Builder;
use crate::graph::UserKind;
use crate::guard::{require, worth};
use crate::mechanisms::retype;

/// `zext(trunc nuw x) -> x`, resized; without the promise the dropped bits need a mask.
pub fn ext_of_trunc(cx: &mut Builder, ext: Value) -> Option<Value> {
    let (trunc, signed) = cx.extension(ext)?;
    let ([x], width) = (cx.matches(trunc, Op::Trunc)?, cx.width(ext));
    let either = cx.has(ext, Flags::NNEG);
    if let Some(signed) =
        [signed, signed || either].into_iter().find(|&signed| cx.is_lossless_trunc(trunc, signed))
    {
        return Some(cx.resize(x, width, signed));
    }
    require(cx.ty(x) == cx.ty(ext))?;
    worth(width <= eval::MAX_BITS)?;
    // The users may yet narrow, and then need no mask or shifts.
    cx.defer()?;
    if signed {
        let by = u128::from(width - cx.width(trunc));
        let high = cx.binary_int(Op::Shl, x, by);
        return Some(cx.binary_int(Op::AShr, high, by));
    }
    let low = cx.new_constant(cx.ty(x), Int::low_mask(width, cx.width(trunc)));
    Some(cx.binary(Op::And, x, low))
}

/// `trunc(add(zext a, zext b)) -> add a, b`: in the cast's own width, or that of the casts before.
pub fn cast_of_graph(cx: &mut Builder, cast: Value) -> Option<Value> {
    let x = cx.arg(cast, 0);
    // Otherwise it can gain only by another cast of the same value.
    let is_other_cast = |user| user != cast && cx.op(user).is(Class::RESIZE);
    worth(retype::can_rebuild(cx.op(x)) || cx.users_of_kind(x, UserKind::CAST).any(is_other_cast))?;
    // A test of whether a wide result fits goes first.
    let is_checked = || {
        matches!(cx.op(x), Op::Add | Op::Sub | Op::Mul)
            && cx.is_shared(x)
            && cx.args::<2>(x).iter().all(|&operand| cx.op(operand).is(Class::EXTENSION))
    };
    // So do the users, as in `ext_of_trunc`, and a `trunc` that would cancel this extension.
    let is_trunc = |value| cx.op(value) == Op::Trunc;
    let is_paired = || is_trunc(x) || cx.users_of_kind(cast, UserKind::CAST).any(is_trunc);
    if cx.op(cast).is(Class::EXTENSION) && is_paired() || is_trunc(cast) && is_checked() {
        cx.defer()?;
    }
    let own = cx.ty(cast).is_int().then(|| retype::in_width(cx, cast, cx.width(cast))).flatten();
    own.or_else(|| in_a_source_width(cx, cast, cx.sources(x)))
}

/// `icmp(zext a, zext b) -> icmp a, b`, and likewise `switch`, when both sides fit.
pub fn test_of_graph(cx: &mut Builder, test: Value) -> Option<Value> {
    let [a, b] = cx.args(test);
    in_a_source_width(cx, test, cx.sources(a).with(cx.sources(b)))
}

/// `or(zext a, zext b) -> zext(or a, b)`, when the result fits; likewise with `trunc`.
pub fn graph_of_casts(cx: &mut Builder, inst: Value) -> Option<Value> {
    let sources = cx.sources(inst);
    worth(sources.has_several_casts())?;
    worth(cx.ty(inst).is_int())?;
    in_a_source_width(cx, inst, sources)
}

/// `and(or(x, shl(zext y, 8)), 255) -> and x, 255`: a mask or shift that hides what a cast feeds.
pub fn undemanded_cast(cx: &mut Builder, inst: Value) -> Option<Value> {
    let [x, _] = cx.orders(inst).find(|&[_, constant]| cx.is_constant(constant))?;
    if let Some([narrow]) = cx.matches(x, Op::SExt)
        && cx.with_constant(inst, Op::And).is_some_and(|(_, kept)| kept == mask(cx.width(narrow)))
    {
        // It hides just the copies of the sign.
        return Some(cx.resize(narrow, cx.width(inst), false));
    }
    worth(
        cx.sources(x).casts > 0 && !cx.op(x).is_cast()
            || cx.extension(x).is_some_and(|(y, _)| cx.sources(y).truncated_width().is_some()),
    )?;
    // The high bits of a sum or product depend on all below.
    worth(!matches!(cx.op(inst), Op::LShr | Op::AShr) || !cx.op(x).is(Class::ARITHMETIC))?;
    retype::in_width(cx, inst, cx.width(inst))
}

/// Tries the width that extensions in the graph come from, then the one that truncations do.
fn in_a_source_width(cx: &mut Builder, root: Value, sources: Sources) -> Option<Value> {
    let (ty, is_test) = (cx.ty(root), matches!(cx.op(root), Op::ICmp | Op::Switch));
    let may_widen = |&wide: &u32| match ty.is_vector() {
        true => is_test,
        // Arithmetic would lose the flags by which the index of a loop can be widened exactly.
        false
            if !is_test
                && cx.flags(root).intersects(Flags::NO_WRAP)
                && !cx.op(root).is_cast()
                && cx.loop_of(root).is_some() =>
        {
            false
        }
        false => cx.is_native(wide) || is_test && wide < 64,
    };
    let widths = [sources.extended_width(), sources.truncated_width().filter(may_widen)];
    let is_other = |&width: &u32| width != ty.width() || is_test || !ty.is_int();
    widths
        .into_iter()
        .flatten()
        .filter(is_other)
        .find_map(|width| retype::in_width(cx, root, width))
}
