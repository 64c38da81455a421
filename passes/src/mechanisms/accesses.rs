//! Builds loads and stores in another type, with the pointers that they need.

use castopt_ir::{Detail, Flags, FloatFormat, Inst, Marks, Op, Type, Value};

use crate::analysis::Matcher;
use crate::engine::Builder;
use crate::guard::require;

impl Matcher {
    /// The base-two logarithm of the alignment that a load or store has, written or not.
    pub fn alignment(&self, access: Value) -> Option<u8> {
        match self.inst(access).detail {
            Detail::Align(log) => Some(log),
            _ => {
                Some(self.data_layout()?.align(self.access(access).1, self.types())?.ilog2() as u8)
            }
        }
    }

    /// Whether a load or store may be done in `ty`, which is a pointer only if its own type is.
    pub fn can_retype_access(&self, access: Value, ty: Type) -> bool {
        let (pointer, old) = self.access(access);
        let is_bytes = |space| self.attributes().target.is_plain_memory(space);
        let is_just_bytes = |ty: Type| {
            ty.is_ptr()
                || ty.width() > 0
                    && ty.total_bits().is_multiple_of(8)
                    && ty.float_format().is_none_or(FloatFormat::is_ieee)
        };
        self.is_plain_access(access)
            && !self.marks(pointer).contains(Marks::PINNED)
            && self.block_of(access).is_some_and(|block| self.cfg().is_reachable(block))
            && self.ty(pointer).address_space().is_some_and(is_bytes)
            && is_just_bytes(old)
            && is_just_bytes(ty)
            && self.alignment(access).is_some()
    }
}

impl Builder {
    /// A load of `ty` from `offset` bytes into what `load` reads.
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
        let new = self.build_exactly(Inst { detail, ..Inst::new(Op::Load, ty) }, &[pointer]);
        self.carry_attachments(new, &[load])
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
    pub fn retyped_store(&mut self, store: Value, value: Value) -> Option<Value> {
        require(self.can_retype_access(store, self.ty(value)))?;
        let detail = Detail::Align(self.alignment(store)?);
        let pointer = self.pointer_to(self.ty(value), self.arg(store, 1));
        let inst = Inst { detail, ..Inst::new(Op::Store, Type::VOID) };
        let new = self.build_exactly(inst, &[value, pointer]);
        self.carry_attachments(new, &[store])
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
}
