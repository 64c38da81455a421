//! Values that are extended on every trip, and could be computed in the wide type.

use std::cmp::Ordering;

use castopt_ir::{Flags, Inst, Op, Type, Value};
use smallvec::SmallVec;

use super::widening::{Member, Widening, may_widen};
use crate::analysis::no_wrap;
use crate::engine::{Builder, Sums};
use crate::guard::{require, worth};

/// The most casts that may be added, outside the loop or for nothing, to take one out of it.
const ADDED_CASTS: i32 = 2;

/// `loop { i = phi(a, i + 1); sext i } -> loop { i = phi(sext a, i + 1) }`, if `i` cannot wrap;
/// likewise what is computed from it. Other users take a `trunc`.
pub fn ext_of_counter(cx: &mut Builder, ext: Value) -> Option<Value> {
    let (x, signed) = cx.extension(ext)?;
    worth(may_widen(cx.op(x)))?;
    widen(cx, ext, x, cx.ty(ext), signed)
}

/// The same for the extension that a `getelementptr` makes of a narrow index.
pub fn index_of_counter(cx: &mut Builder, gep: Value) -> Option<Value> {
    let (index, width) = cx.narrow_indices(gep).next()?;
    widen(cx, gep, index, Type::int(width), true)
}

/// Replaces `root`, which extends `x` to `ty`.
fn widen(cx: &mut Builder, root: Value, x: Value, ty: Type, signed: bool) -> Option<Value> {
    let (own, block) = (cx.loop_of(root)?, cx.block_of(root)?);
    worth(!ty.is_vector() && !cx.ty(x).is_bool() && ty.width() <= 128 && cx.is_native(ty.width()))?;
    let within = cx.loop_of(x).filter(|&it| cx.loops().contains(it, block)).unwrap_or(own);
    cx.defer()?;
    let is_index = cx.op(root) == Op::GetElementPtr;
    let either = !is_index && cx.has(root, Flags::NNEG) || cx.is_non_negative(x);
    [true, false].into_iter().filter(|&it| either || it == signed).find_map(|signed| {
        let mut wide = Widening::new(cx, within, ty)?;
        wide.gather(cx, x, signed)?;
        worth(is_index || !wide.members.is_empty())?;
        // Machines extend by zeros for nothing, so only a counter is worth extending by sign instead.
        worth(wide.has_counter || !(either && signed))?;
        // Anything else would be computed in two widths, which hides idioms from LLVM.
        let may_grow = wide.has_counter || is_index;
        let adds_few =
            |sums: &Sums| sums.casts() <= ADDED_CASTS && (may_grow || sums.instructions() <= 0);
        cx.if_enough_gain(root, adds_few, |cx| {
            wide.rebuild(cx)?;
            hand_over(cx, &mut wide, root)
        })
    })
}

/// Gives each user of a member the wide value if it can take that, and else its `trunc`. Returns
/// what stands for the root.
fn hand_over(cx: &mut Builder, wide: &mut Widening, root: Value) -> Option<Value> {
    let users = wide.members.iter().flat_map(|member| cx.users(member.old));
    let mut users: SmallVec<[_; 32]> =
        users.filter(|&it| it != root && cx.is_reachable(it)).collect();
    users.sort_unstable_by_key(|&user| (cx.position(user), user));
    users.dedup();
    let new_root = wide_user(cx, wide, root)?;
    for user in users {
        if let Some(new) = wide_user(cx, wide, user) {
            cx.also_replace(user, new);
        }
    }
    for &Member { old, signed, new, .. } in &wide.members {
        let trunc = cx.at(old, |cx| {
            let flags = if cx.is_non_negative(old) { Flags::NO_WRAP } else { no_wrap(signed) };
            cx.build_exactly(Inst::new(Op::Trunc, cx.ty(old)).with_flags(flags), &[new])
        });
        cx.also_replace(old, trunc);
    }
    Some(new_root)
}

fn wide_user(cx: &mut Builder, wide: &mut Widening, user: Value) -> Option<Value> {
    cx.at(user, |cx| match cx.op(user) {
        Op::ZExt | Op::SExt => wide_extension(cx, wide, user),
        Op::ICmp => wide_test(cx, wide, user),
        Op::GetElementPtr => wide_address(cx, wide, user),
        _ => None,
    })
}

fn wide_extension(cx: &mut Builder, wide: &Widening, ext: Value) -> Option<Value> {
    let (x, signed) = cx.extension(ext)?;
    let member = wide.member(x)?;
    require(member.extends_as(cx, signed, ext))?;
    let op = match cx.width(ext).cmp(&wide.ty.width()) {
        Ordering::Equal => return Some(member.new),
        Ordering::Less => Op::Trunc,
        Ordering::Greater => cx.op(ext),
    };
    Some(cx.build_exactly(Inst::new(op, cx.ty(ext)), &[member.new]))
}

/// Extension by sign keeps both orders, and extension by zeros the unsigned one.
fn wide_test(cx: &mut Builder, wide: &mut Widening, test: Value) -> Option<Value> {
    let (predicate, [a, b]) = (cx.inst(test).predicate()?, cx.args(test));
    worth(cx.loops().contains(wide.within, cx.block_of(test)?))?;
    worth(wide.has_at_hand(cx, a) && wide.has_at_hand(cx, b))?;
    // A narrow test costs nothing, so it is not worth a second register for its bound.
    let is_test_or_ext = |user| cx.op(user) == Op::ICmp || cx.extension(user).is_some();
    let is_spare =
        |x| cx.is_constant(x) || wide.member(x).is_some() || cx.all_users(x, is_test_or_ext);
    worth(is_spare(a) && is_spare(b))?;
    let members = [a, b].map(|x| wide.member(x));
    let signed = [predicate.is_signed(), true].into_iter().find(|&signed| {
        members
            .iter()
            .flatten()
            .all(|member| require(member.extends_as(cx, signed, test)).is_some())
    })?;
    let operands = [wide.extended(cx, a, signed, None)?, wide.extended(cx, b, signed, None)?];
    Some(cx.build_exactly(Inst::compare(predicate, wide.ty), &operands))
}

/// A narrow index is extended by its sign.
fn wide_address(cx: &mut Builder, wide: &mut Widening, gep: Value) -> Option<Value> {
    let is_inside = cx.loops().contains(wide.within, cx.block_of(gep)?);
    let is_at_hand = |x| wide.member(x).is_some() || is_inside && wide.has_at_hand(cx, x);
    let narrow =
        cx.narrow_indices(gep).filter(|&(x, width)| width == wide.ty.width() && is_at_hand(x));
    let narrow: SmallVec<[_; 2]> = narrow.map(|(index, _)| index).collect();
    worth(!narrow.is_empty())?;
    let mut operands = SmallVec::<[Value; 4]>::from_slice(cx.operands(gep));
    for index in operands.iter_mut().filter(|index| narrow.contains(index)) {
        require(wide.member(*index).is_none_or(|member| member.extends_as(cx, true, gep)))?;
        *index = wide.extended(cx, *index, true, None)?;
    }
    Some(cx.build_over(cx.element_type(gep)?, cx.inst(gep), &operands))
}
