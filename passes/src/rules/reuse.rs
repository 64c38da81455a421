//! Values that have been computed or stored already.

use castopt_ir::{FloatFormat, Inst, Marks, Op, Type, Value};

use crate::engine::Builder;
use crate::graph::UserKind;
use crate::guard::{require, worth};

/// A cast becomes an equal one that dominates it, which keeps only the flags that both have.
pub fn repeated_cast(cx: &mut Builder, cast: Value) -> Option<Value> {
    let twin = cx.earlier_twin(cast)?;
    cx.keep_flags(twin, cx.flags(cast));
    Some(twin)
}

/// The first cast of the operand that has run by the anchor, and promises no more than `cast` does.
pub fn available_cast(cx: &mut Builder, cast: Inst, operands: &[Value]) -> Option<Value> {
    let x = Some(operands[0]).filter(|&x| cx.is_cast_by_a_user(x))?;
    let serves = |&user: &Value| {
        // It may yet lose the flags that rule it out.
        cx.watch(user);
        (cx.op(user), cx.ty(user)) == (cast.op, cast.ty)
            && cast.flags.contains(cx.flags(user))
            && cx.precedes(user, cx.anchor())
            && cx.function().may_stand_in(user)
    };
    cx.users_of_kind(x, UserKind::CAST).filter(serves).min_by_key(|&user| cx.position(user))
}

/// `store x, p; load p -> x`, when nothing between can write there.
pub fn load_of_store(cx: &mut Builder, load: Value) -> Option<Value> {
    if cx.sources(cx.arg(load, 0)).holds_a_cast {
        return stored_value(cx, load);
    }
    worth(cx.is_cast_by_a_user(load) || cx.feeds_a_cast(load) && !cx.ty(load).is_ptr())?;
    let stored = stored_value(cx, load)?;
    // From another block, a value that no cast touches would only hold a register for longer.
    let is_touched = cx.sources(stored).follows_a_cast() || cx.is_cast_by_a_user(stored);
    let home = cx.block_of(stored).or(cx.function().blocks().next());
    worth(is_touched || cx.is_constant(stored) || home == cx.block_of(load))?;
    Some(stored)
}

/// `store x, p; cast(load p) -> cast(bitcast x)`: a pun, whose `bitcast` may merge with the cast.
pub fn cast_of_punned_load(cx: &mut Builder, cast: Value) -> Option<Value> {
    let load = Some(cx.arg(cast, 0)).filter(|&load| cx.op(load) == Op::Load)?;
    let stored = stored_value(cx, load)?;
    Some(cx.build(cx.inst(cast), &[stored]))
}

/// What a load reads, if one store wrote it all. Pointers and integers are never punned.
fn stored_value(cx: &mut Builder, load: Value) -> Option<Value> {
    // A volatile or ordered load counts as a write, and so would find itself.
    worth(cx.is_plain_access(load))?;
    let store = cx.last_write(load);
    let [stored, pointer] = cx.matches(store, Op::Store)?;
    cx.block_of(store)?;
    require(cx.is_plain_access(store))?;
    require(cx.is_same_address(pointer, cx.arg(load, 0)))?;
    // A `swifterror` slot may be stored, to itself, but the ledger allows it no other use.
    worth(!cx.marks(stored).contains(Marks::PINNED))?;
    let (from, to) = (cx.ty(stored), cx.ty(load));
    if from == to {
        return Some(stored);
    }
    // A `bitcast` need not order the halves of a `ppc_fp128` as memory does.
    let is_whole_bytes = |ty: Type| {
        ty.width().is_multiple_of(8) && ty.float_format().is_none_or(FloatFormat::is_ieee)
    };
    require(is_whole_bytes(from))?;
    require(is_whole_bytes(to))?;
    require(Op::BitCast.can_cast(from, to))?;
    Some(cx.cast(Op::BitCast, stored, to))
}

/// Removes the store of a cast to a stack slot that nothing reads.
pub fn unread_store(cx: &mut Builder, store: Value) -> Option<Value> {
    let [value, pointer] = cx.args(store);
    worth(cx.sources(value).follows_a_cast() || cx.op(pointer).is_cast())?;
    require(!cx.private_slot(cx.object(pointer))?.is_loaded)?;
    Some(cx.nothing())
}
