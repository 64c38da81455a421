//! Values that have been computed or stored already.

use castopt_ir::{FloatFormat, Marks, Op, Type, Value};

use crate::engine::{Cx, require};

/// A cast becomes an equal one that dominates it, which keeps only the flags that both have.
pub fn repeated_cast(cx: &mut Cx, cast: Value) -> Option<Value> {
    let twin = cx.earlier_twin(cast)?;
    cx.approve(cast, twin)?;
    cx.function.set_flags(twin, cx.flags(twin) & cx.flags(cast));
    Some(twin)
}

/// `store x, p; load p -> x`, when nothing between can write there.
pub fn load_of_store(cx: &mut Cx, load: Value) -> Option<Value> {
    if cx.holds_a_cast(cx.arg(load, 0)) {
        return stored_value(cx, load);
    }
    let near = cx.info(load).near;
    require(near.is_cast_by_a_user() || near.feeds_a_cast() && !cx.ty(load).is_ptr())?;
    // From another block, a value that no cast touches would only hold a register for longer.
    stored_value(cx, load).filter(|&stored| {
        let near = cx.info(stored).near;
        let is_touched =
            cx.op(stored).is_cast() || near.follows_a_cast() || near.is_cast_by_a_user();
        is_touched || cx.is_constant(stored) || cx.block_of(stored) == cx.block_of(load)
    })
}

/// `store x, p; cast(load p) -> cast(bitcast x)`: a pun, whose `bitcast` may merge with the cast.
pub fn cast_of_punned_load(cx: &mut Cx, cast: Value) -> Option<Value> {
    let load = Some(cx.arg(cast, 0)).filter(|&load| cx.op(load) == Op::Load)?;
    let stored = stored_value(cx, load)?;
    Some(cx.build(cx.inst(cast), &[stored]))
}

/// What a load reads, if one store wrote it all. Pointers and integers are never punned.
fn stored_value(cx: &mut Cx, load: Value) -> Option<Value> {
    require(cx.is_plain_access(load))?;
    let store = cx.last_write(load);
    let [stored, pointer] = cx.matches(store, Op::Store)?;
    require(
        cx.block_of(store).is_some()
            && cx.is_plain_access(store)
            && cx.is_same_address(pointer, cx.arg(load, 0)),
    )?;
    // A `swifterror` slot may be stored, to itself, but have hardly any other use.
    require(!cx.marks(stored).contains(Marks::PINNED))?;
    let (from, to) = (cx.ty(stored), cx.ty(load));
    if from == to {
        return Some(stored);
    }
    // A `bitcast` need not order the halves of a `ppc_fp128` as memory does.
    let is_whole_bytes = |ty: Type| {
        ty.width().is_multiple_of(8) && ty.float_format().is_none_or(FloatFormat::is_ieee)
    };
    require(is_whole_bytes(from) && is_whole_bytes(to) && Op::BitCast.can_cast(from, to))?;
    Some(cx.cast(Op::BitCast, stored, to))
}

/// Removes the store of a cast to a stack slot that nothing reads.
pub fn unread_store(cx: &mut Cx, store: Value) -> Option<Value> {
    let [value, pointer] = cx.args(store);
    require(cx.info(value).near.follows_a_cast() || cx.op(pointer).is_cast())?;
    let object = Some(cx.object(pointer)).filter(|&object| cx.op(object) == Op::Alloca)?;
    // Its loads may yet be forwarded.
    cx.defer()?;
    cx.slot(object).filter(|slot| !slot.escapes && !slot.is_loaded)?;
    Some(cx.nothing())
}
