//! Loads and stores that change type to absorb a cast.

use castopt_ir::{Detail, FloatFormat, Inst, Marks, Op, Type, Value};

use crate::engine::{Cx, require};
use crate::web;

/// `bitcast(load p) -> load p` in the new type. Stores of the loaded value change type with it.
pub fn bitcast_of_load(cx: &mut Cx, cast: Value) -> Option<Value> {
    require(cx.op(cx.arg(cast, 0)) == Op::Load)?;
    web::push_cast(cx, cast)
}

/// `store (bitcast x), p -> store x, p`.
pub fn store_of_bitcast(cx: &mut Cx, store: Value) -> Option<Value> {
    let [x] = cx.matches(cx.arg(store, 0), Op::BitCast)?;
    cx.retyped_store(store, x)
}

/// `trunc(lshr(load p), 8 * n) -> load (p + n)`, of a native width, if nothing else uses the load.
pub fn trunc_of_load(cx: &mut Cx, trunc: Value) -> Option<Value> {
    let (x, width) = (cx.arg(trunc, 0), cx.width(trunc));
    let shifted = cx.with_constant(x, Op::LShr).or_else(|| cx.with_constant(x, Op::AShr));
    let (load, low) = shifted.unwrap_or((x, 0));
    require(cx.op(load) == Op::Load && cx.uses(load) == 1 && cx.uses(x) == 1)?;
    require(!cx.ty(trunc).is_vector() && cx.is_native(width) && low.is_multiple_of(8))?;
    require(cx.can_retype_access(load, cx.ty(trunc)))?;
    let high = u128::from(cx.width(load) - width).checked_sub(low)?;
    let skipped = if cx.data_layout()?.is_big_endian() { high } else { low };
    if cx.info(trunc).near.feeds_a_cast() {
        // The two casts may yet cancel.
        cx.defer()?;
    }
    cx.at(load, |cx| cx.retyped_load(load, cx.ty(trunc), skipped as u64 / 8))
}

impl Cx<'_> {
    /// The pointer of a load or store, and the type that is read or written there.
    fn access(&self, access: Value) -> (Value, Type) {
        match self.op(access) {
            Op::Load => (self.arg(access, 0), self.ty(access)),
            _ => (self.arg(access, 1), self.ty(self.arg(access, 0))),
        }
    }

    /// The base-two logarithm of the alignment that a load or store has, written or not.
    fn alignment(&self, access: Value) -> Option<u8> {
        match self.inst(access).detail {
            Detail::Align(log) => Some(log),
            _ => Some(self.data_layout()?.align(self.access(access).1, &self.types)?.ilog2() as u8),
        }
    }

    /// Whether a load or store may be done in `ty`, which is a pointer only if its own type is.
    pub fn can_retype_access(&self, access: Value, ty: Type) -> bool {
        let (pointer, old) = self.access(access);
        let is_just_bytes = |ty: Type| {
            ty.is_ptr()
                || ty.width() > 0
                    && ty.total_bits().is_multiple_of(8)
                    && ty.float_format().is_none_or(FloatFormat::is_ieee)
        };
        self.is_plain_access(access)
            && !self.marks(pointer).contains(Marks::PINNED)
            && self.block_of(access).is_some_and(|block| self.cfg.is_reachable(block))
            && is_just_bytes(old)
            && is_just_bytes(ty)
            && self.alignment(access).is_some()
    }

    /// A load of `ty` from `offset` bytes into what `load` reads. It has none of its metadata.
    pub fn retyped_load(&mut self, load: Value, ty: Type, offset: u64) -> Option<Value> {
        let detail = Detail::Align(self.alignment(load)?.min(offset.trailing_zeros() as u8));
        let mut pointer = self.arg(load, 0);
        if offset > 0 {
            let index_bits =
                self.data_layout()?.pointer(self.ty(pointer).address_space()?).index_bits;
            let offset = self.new_int(Type::int(index_bits), offset.into());
            pointer = self.offset_pointer(pointer, offset);
        }
        let pointer = self.pointer_to(ty, pointer);
        Some(self.build_exactly(Inst { detail, ..Inst::new(Op::Load, ty) }, &[pointer]))
    }

    /// A store of `value` in place of `store`, whose own value has the same bits.
    pub fn retyped_store(&mut self, store: Value, value: Value) -> Option<Value> {
        require(self.can_retype_access(store, self.ty(value)))?;
        let detail = Detail::Align(self.alignment(store)?);
        let pointer = self.pointer_to(self.ty(value), self.arg(store, 1));
        Some(
            self.build_exactly(
                Inst { detail, ..Inst::new(Op::Store, Type::VOID) },
                &[value, pointer],
            ),
        )
    }

    /// `getelementptr i8, pointer, bytes`.
    pub fn offset_pointer(&mut self, pointer: Value, bytes: Value) -> Value {
        let base = self.pointer_to(Type::I8, pointer);
        self.build_over(Type::I8, Inst::new(Op::GetElementPtr, self.ty(base)), &[base, bytes])
    }

    /// `pointer` as LLVM 14 needs it to reach a `pointee`; an opaque pointer is fit as it is.
    fn pointer_to(&mut self, pointee: Type, pointer: Value) -> Value {
        let ty = self.ty(pointer);
        let Some(space) = ty.pointee().and(ty.address_space()) else { return pointer };
        let typed = self.function.types.typed_ptr(pointee, space);
        self.cast(Op::BitCast, pointer, ty.with_element(typed))
    }
}
