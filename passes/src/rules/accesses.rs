//! Loads and stores that change type to absorb a cast.

use castopt_ir::{Compound, Detail, Flags, FloatFormat, Inst, Marks, Op, Type, Value};
use smallvec::SmallVec;

use crate::engine::{Cx, require};
use crate::web;

/// `bitcast(load p) -> load p` in the new type. Stores of the loaded value change type with it.
pub fn bitcast_of_load(cx: &mut Cx, cast: Value) -> Option<Value> {
    require(cx.op(cx.arg(cast, 0)) == Op::Load)?;
    web::push_cast(cx, cast)
}

/// `store (bitcast x), p -> store x, p`, along with the other stores of that cast.
pub fn store_of_bitcast(cx: &mut Cx, store: Value) -> Option<Value> {
    let bits = cx.arg(store, 0);
    let [x] = cx.matches(bits, Op::BitCast)?;
    cx.retype_stores(bits, x, store);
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

/// A private byte that holds only extended booleans becomes an `alloca i1`, with its accesses.
pub fn alloca_of_booleans(cx: &mut Cx, alloca: Value) -> Option<Value> {
    const ACCESSES: usize = 96;
    let is_byte = |ty| {
        ty == Type::I8 || cx.types.get(ty) == Some(&Compound::Array { len: 1, element: Type::I8 })
    };
    require(is_byte(cx.element_type(alloca)?) && cx.operands(alloca).is_empty())?;
    require(cx.past_users(alloca).nth(ACCESSES).is_none() && !cx.slot(alloca)?.escapes)?;
    let mut users: SmallVec<[Value; ACCESSES]> =
        cx.past_users(alloca).filter(|&user| cx.block_of(user).is_some()).collect();
    users.retain(|user| !matches!(cx.op(*user), Op::LifetimeStart | Op::LifetimeEnd));
    users.sort_unstable();
    users.dedup();
    for &user in &users {
        let is_access = matches!(cx.op(user), Op::Load | Op::Store);
        require(
            is_access
                && cx.access(user) == (alloca, Type::I8)
                && cx.can_retype_access(user, Type::I8),
        )?;
        let stored = cx.matches(user, Op::Store);
        require(stored.is_none_or(|[byte]| cx.at(user, |cx| cx.fits(byte, 1, false))))?;
    }
    let ty = cx.pointer_type(Type::I1, cx.ty(alloca));
    let slot = cx.build_over(
        Type::I1,
        Inst { detail: cx.inst(alloca).detail, ..Inst::new(Op::Alloca, ty) },
        &[],
    );
    for user in users {
        cx.at(user, |cx| access_boolean(cx, user, slot))?;
    }
    Some(cx.cast(Op::BitCast, slot, cx.ty(alloca)))
}

/// Replaces a load or store of a byte by one of the `i1` in `slot`.
fn access_boolean(cx: &mut Cx, access: Value, slot: Value) -> Option<()> {
    let detail = Detail::Align(cx.alignment(access)?);
    let new = match cx.matches(access, Op::Store) {
        Some([byte]) => {
            let bit = cx.resize(byte, 1, false);
            cx.build_exactly(Inst { detail, ..Inst::new(Op::Store, Type::VOID) }, &[bit, slot])
        }
        None => {
            let bit = cx.build_exactly(Inst { detail, ..Inst::new(Op::Load, Type::I1) }, &[slot]);
            let is_trunc = |&user: &Value| {
                cx.matches(user, Op::Trunc) == Some([access]) && cx.ty(user) == Type::I1
            };
            let trunc = cx.users(access)?.find(is_trunc);
            trunc.into_iter().for_each(|trunc| cx.also_replace(trunc, bit));
            cx.cast(Op::ZExt, bit, Type::I8)
        }
    };
    cx.also_replace(access, new);
    Some(())
}

impl Cx {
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
            pointer = self.offset_pointer(pointer, offset, Flags::INBOUNDS);
        }
        let pointer = self.pointer_to(ty, pointer);
        Some(self.build_exactly(Inst { detail, ..Inst::new(Op::Load, ty) }, &[pointer]))
    }

    /// Proposes that the stores of `old`, other than `root`, store the same bits as `new`.
    pub fn retype_stores(&mut self, old: Value, new: Value, root: Value) {
        for user in self.distinct_users(old) {
            if user != root
                && self.matches(user, Op::Store) == Some([old])
                && let Some(store) = self.at(user, |cx| cx.retyped_store(user, new))
            {
                self.also_replace(user, store);
            }
        }
    }

    /// A store of `value` in place of `store`, whose own value has the same bits.
    fn retyped_store(&mut self, store: Value, value: Value) -> Option<Value> {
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
    pub fn offset_pointer(&mut self, pointer: Value, bytes: Value, flags: Flags) -> Value {
        let base = self.pointer_to(Type::I8, pointer);
        self.build_over(
            Type::I8,
            Inst::new(Op::GetElementPtr, self.ty(base)).with_flags(flags),
            &[base, bytes],
        )
    }

    /// `pointer` as LLVM 14 needs it to reach a `pointee`.
    fn pointer_to(&mut self, pointee: Type, pointer: Value) -> Value {
        let ty = self.pointer_type(pointee, self.ty(pointer));
        self.cast(Op::BitCast, pointer, ty)
    }

    /// The pointer type `ty` with another pointee; an opaque one is fit as it is.
    fn pointer_type(&mut self, pointee: Type, ty: Type) -> Type {
        let space = ty.pointee().and(ty.address_space());
        space.map_or(ty, |space| ty.with_element(self.function.types.typed_ptr(pointee, space)))
    }
}
