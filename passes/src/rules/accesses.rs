//! Loads and stores that change type to absorb a cast.

use castopt_ir::{Class, Compound, Detail, Inst, Op, Type, Value};
use smallvec::SmallVec;

use crate::engine::Builder;
use crate::guard::{require, worth};
use crate::mechanisms::web;

/// `bitcast(load p) -> load p` in the new type. Stores of the loaded value change type with it.
pub fn bitcast_of_load(cx: &mut Builder, cast: Value) -> Option<Value> {
    web::push_cast(cx, cast)
}

/// `store (bitcast x), p -> store x, p`, along with the other stores of that cast.
pub fn store_of_bitcast(cx: &mut Builder, store: Value) -> Option<Value> {
    let bits = cx.arg(store, 0);
    let [x] = cx.matches(bits, Op::BitCast)?;
    cx.retype_stores(bits, x, store);
    cx.retyped_store(store, x)
}

/// `trunc(lshr(load p), 8 * n) -> load (p + n)`, of a native width, if nothing else uses the load.
pub fn trunc_of_load(cx: &mut Builder, trunc: Value) -> Option<Value> {
    let (x, width) = (cx.arg(trunc, 0), cx.width(trunc));
    let shifted = cx.with_constant(x, Op::LShr).or_else(|| cx.with_constant(x, Op::AShr));
    let (load, low) = shifted.unwrap_or((x, 0));
    require(cx.op(load) == Op::Load)?;
    // A variable that is read in two widths is split in pieces when it is promoted to a register.
    worth(cx.op(cx.object(cx.arg(load, 0))) != Op::Alloca)?;
    // So are fields, very wide integers and what a loop reads, and a `trunc` alone costs nothing.
    let may_be_promoted = cx.op(cx.arg(load, 0)) == Op::GetElementPtr
        || !cx.is_native(cx.width(load))
        || cx.loop_of(load).is_some();
    worth(!may_be_promoted || shifted.is_some() || cx.feeds_a_cast(trunc))?;
    worth(!cx.is_shared(load))?;
    worth(!cx.is_shared(x))?;
    require(!cx.ty(trunc).is_vector())?;
    worth(cx.is_native(width))?;
    require(low.is_multiple_of(8))?;
    require(cx.can_retype_access(load, cx.ty(trunc)))?;
    let high = u128::from(cx.width(load) - width).checked_sub(low)?;
    let skipped = if cx.data_layout()?.is_big_endian() { high } else { low };
    if cx.feeds_a_cast(trunc) {
        // The two casts may yet cancel, or become a mask.
        let goes_back = |user| cx.op(user).is(Class::EXTENSION) && cx.ty(user) == cx.ty(x);
        worth(!cx.all_users(trunc, goes_back))?;
        cx.defer()?;
    }
    cx.at(load, |cx| cx.retyped_load(load, cx.ty(trunc), skipped as u64 / 8))
}

/// A private byte that holds only extended booleans becomes an `alloca i1`, with its accesses.
pub fn alloca_of_booleans(cx: &mut Builder, alloca: Value) -> Option<Value> {
    const ACCESSES: usize = 96;
    let is_byte = |ty| {
        ty == Type::I8 || cx.types().get(ty) == Some(&Compound::Array { len: 1, element: Type::I8 })
    };
    require(is_byte(cx.element_type(alloca)?))?;
    worth(cx.operands(alloca).is_empty())?;
    cx.private_slot(alloca)?;
    let mut users: SmallVec<[Value; ACCESSES]> = cx.users_up_to(alloca, ACCESSES)?.collect();
    users.retain(|user| !cx.op(*user).is(Class::LIFETIME));
    users.sort_unstable_by_key(|&user| (cx.position(user), user));
    users.dedup();
    for &user in &users {
        require(matches!(cx.op(user), Op::Load | Op::Store))?;
        require(cx.access(user) == (alloca, Type::I8))?;
        require(cx.can_retype_access(user, Type::I8))?;
        let stored = cx.matches(user, Op::Store);
        require(stored.is_none_or(|[byte]| cx.at(user, |cx| cx.fits(byte, 1, false))))?;
    }
    let ty = cx.pointer_type(Type::I1, cx.ty(alloca));
    let slot = cx.build_over(
        Type::I1,
        Inst { detail: cx.inst(alloca).detail, ..Inst::new(Op::Alloca, ty) },
        &[],
    );
    cx.carry_attachments(slot, &[alloca])?;
    for user in users {
        cx.at(user, |cx| access_boolean(cx, user, slot))?;
    }
    Some(cx.cast(Op::BitCast, slot, cx.ty(alloca)))
}

/// Replaces a load or store of a byte by one of the `i1` in `slot`.
fn access_boolean(cx: &mut Builder, access: Value, slot: Value) -> Option<()> {
    let detail = Detail::Align(cx.alignment(access)?);
    let new = match cx.matches(access, Op::Store) {
        Some([byte]) => {
            let bit = cx.resize(byte, 1, false);
            let store = Inst { detail, ..Inst::new(Op::Store, Type::VOID) };
            let store = cx.build_exactly(store, &[bit, slot]);
            cx.carry_attachments(store, &[access])?
        }
        None => {
            let bit = cx.build_exactly(Inst { detail, ..Inst::new(Op::Load, Type::I1) }, &[slot]);
            cx.carry_attachments(bit, &[access])?;
            let is_trunc = |&user: &Value| {
                cx.matches(user, Op::Trunc) == Some([access]) && cx.ty(user) == Type::I1
            };
            let trunc = cx.distinct_users(access).into_iter().find(is_trunc);
            trunc.into_iter().for_each(|trunc| cx.also_replace(trunc, bit));
            cx.cast(Op::ZExt, bit, Type::I8)
        }
    };
    cx.also_replace(access, new);
    Some(())
}
