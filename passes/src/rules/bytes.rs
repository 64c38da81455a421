//! Bitcasts through byte types, which hold poison bit by bit and keep a pointer's provenance.

use castopt_ir::{Op, Type, Value};

use crate::engine::Builder;
use crate::guard::require;

/// `bitcast(bitcast x to bytes) -> x` at x's own type; bytes that are regrouped twice, once.
pub fn bitcast_of_bytes(cx: &mut Builder, cast: Value) -> Option<Value> {
    let middle = cx.arg(cast, 0);
    let [x] = cx.matches(middle, Op::ByteCast)?;
    let [from, bytes, to] = [x, middle, cast].map(|value| cx.ty(value));
    require(bytes.is_byte())?;
    if from != to {
        require([from, to].into_iter().all(Type::is_byte))?;
        return Some(cx.cast(Op::ByteCast, x, to));
    }
    if from.is_ptr() {
        // LLVM lets a pointer be cast to bytes of any size.
        let lanes = |ty: Type| u64::from(ty.lanes().unwrap_or(1));
        let bits = u64::from(cx.integral_pointer(from)?.bits) * lanes(from);
        require(bits == u64::from(bytes.byte_width()) * lanes(bytes))?;
        require(from.is_scalable() == bytes.is_scalable())?;
    }
    Some(x)
}
