//! Integer work done in another width. [`crate::retype`] is the mechanism; these say where to try.

use castopt_ir::{Flags, Int, Op, Value, eval};

use crate::engine::{Cx, Nearness, require};
use crate::retype;

/// `zext(trunc nuw x) -> x`, resized; without the promise the dropped bits need a mask.
pub fn ext_of_trunc(cx: &mut Cx, ext: Value) -> Option<Value> {
    let (trunc, signed) = cx.extension(ext)?;
    let ([x], width) = (cx.matches(trunc, Op::Trunc)?, cx.width(ext));
    let either = cx.has(ext, Flags::NNEG);
    if let Some(signed) =
        [signed, signed || either].into_iter().find(|&signed| cx.is_lossless_trunc(trunc, signed))
    {
        return Some(cx.resize(x, width, signed));
    }
    require(cx.ty(x) == cx.ty(ext) && width <= eval::MAX_BITS)?;
    if signed {
        require(!is_about_to_merge(cx, ext))?;
        let by = u128::from(width - cx.width(trunc));
        let high = cx.binary_int(Op::Shl, x, by);
        return Some(cx.binary_int(Op::AShr, high, by));
    }
    let low = cx.new_constant(cx.ty(x), Int::low_mask(width, cx.width(trunc)));
    Some(cx.binary(Op::And, x, low))
}

/// Whether `cast` is an extension that all its users can merge with, if it stays one.
fn is_about_to_merge(cx: &Cx, cast: Value) -> bool {
    let merges = |user| match cx.op(user) {
        Op::Trunc | Op::SExt | Op::SIToFP => true,
        Op::ZExt | Op::UIToFP => cx.op(cast) == Op::ZExt,
        _ => false,
    };
    cx.extension(cast).is_some() && cx.all_users(cast, merges)
}

/// `trunc(add(zext a, zext b)) -> add a, b`: in the cast's own width, or that of the casts before.
pub fn cast_of_graph(cx: &mut Cx, cast: Value) -> Option<Value> {
    let x = cx.arg(cast, 0);
    require(retype::can_rebuild(cx.op(x)) || cx.uses(x) > 1)?;
    require(cx.op(x) != Op::Trunc || !is_about_to_merge(cx, cast))?;
    let own = cx.ty(cast).is_int().then(|| retype::in_width(cx, cast, cx.width(cast))).flatten();
    own.or_else(|| in_a_source_width(cx, cast, cx.info(x).near))
}

/// `icmp(zext a, zext b) -> icmp a, b`, and likewise `switch`, when both sides fit.
pub fn test_of_graph(cx: &mut Cx, test: Value) -> Option<Value> {
    let [a, b] = cx.args(test);
    let mut near = cx.info(a).near;
    near.merge(cx.info(b).near);
    in_a_source_width(cx, test, near)
}

/// `or(zext a, zext b) -> zext(or a, b)`, when the result fits; likewise with `trunc`.
pub fn graph_of_casts(cx: &mut Cx, inst: Value) -> Option<Value> {
    let near = cx.info(inst).near;
    require(near.follows_several_casts() && cx.ty(inst).is_int())?;
    in_a_source_width(cx, inst, near)
}

/// `and(or(x, shl(zext y, 8)), 255) -> and x, 255`: a mask or shift that hides what a cast feeds.
pub fn undemanded_cast(cx: &mut Cx, inst: Value) -> Option<Value> {
    let [x, _] = cx.orders(inst).find(|&[_, constant]| cx.is_constant(constant))?;
    require(
        cx.info(x).near.casts > 0 && !cx.op(x).is_cast()
            || cx.extension(x).is_some_and(|(y, _)| cx.info(y).near.wide > 0),
    )?;
    retype::in_width(cx, inst, cx.width(inst))
}

/// Tries the width that extensions in the graph come from, then the one that truncations do.
fn in_a_source_width(cx: &mut Cx, root: Value, near: Nearness) -> Option<Value> {
    let (narrow, wide, own) = (u32::from(near.narrow), u32::from(near.wide), cx.width(root));
    let is_test = matches!(cx.op(root), Op::ICmp | Op::Switch);
    let may_widen =
        if cx.ty(root).is_vector() { is_test } else { cx.is_native(wide) || is_test && wide < 64 };
    let mut widths = [(narrow, true), (wide, may_widen)].into_iter();
    widths.find_map(|(width, may)| {
        (may && (width != own || is_test || !cx.ty(root).is_int()))
            .then(|| retype::in_width(cx, root, width))?
    })
}
