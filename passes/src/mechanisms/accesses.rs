//! Builds loads and stores in another type or in place of several, with the pointers that they need.

use castopt_ir::{Detail, Flags, FloatFormat, Inst, Marks, Op, Type, Value};
use smallvec::SmallVec;

use crate::analysis::Matcher;
use crate::engine::Builder;
use crate::guard::{require, worth};

/// How many accesses are looked at for one that does the work of several.
pub const ACCESSES: usize = 12;

/// Some loads, or some stores.
pub type Accesses = SmallVec<[Value; ACCESSES]>;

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

    /// The sets of integer `accesses`, with `member` among them, that one native access could do,
    /// largest first. Each is in the order of the bits of that access, lowest first.
    pub fn runs(&self, accesses: &[Value], member: Value) -> SmallVec<[Accesses; 4]> {
        let (origin, _) = self.access(member);
        let located = accesses.iter().filter_map(|&access| {
            let (pointer, ty) = self.access(access);
            require(!ty.is_vector())?;
            require(self.can_retype_access(access, ty))?;
            Some((self.distance(origin, pointer)?, access))
        });
        let mut located: SmallVec<[_; ACCESSES]> = located.collect();
        located.sort_unstable();
        let as_run = |window: &[(i128, Value)]| {
            let mut run: Accesses = window.iter().map(|&(_, access)| access).collect();
            let width = self.total_width(&run);
            worth(run.contains(&member) && width <= 128 && self.is_native(width))?;
            for (&(start, access), &(next, _)) in window.iter().zip(&window[1..]) {
                require(
                    start.checked_add((self.access(access).1.width() / 8).into()) == Some(next),
                )?;
            }
            let is_aligned = 8 << self.alignment(run[0])? >= u64::from(width);
            worth(is_aligned || self.attributes().target.has_cheap_unaligned_access())?;
            if self.data_layout()?.is_big_endian() {
                run.reverse();
            }
            Some(run)
        };
        let windows = (2..=located.len()).rev().flat_map(|length| located.windows(length));
        windows.filter_map(as_run).take(4).collect()
    }

    fn total_width(&self, run: &[Value]) -> u32 {
        run.iter().map(|&access| self.access(access).1.width()).sum()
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

    /// One load of all that a run of loads reads, made where the last of them is.
    pub fn joined_load(&mut self, run: &[Value]) -> Option<Value> {
        let last = *run.iter().max_by_key(|&&load| self.position(load))?;
        self.at(last, |cx| cx.joined_access(run, None))
    }

    /// One store of `value` in place of the `last` of a run of stores. The others go.
    pub fn joined_store(&mut self, run: &[Value], last: Value, value: Value) -> Option<Value> {
        for &store in run.iter().filter(|&&store| store != last) {
            let nothing = self.nothing();
            self.also_replace(store, nothing);
        }
        self.joined_access(run, Some(value))
    }

    /// A load, or else a store of `stored`, that does the work of a run at the anchor.
    fn joined_access(&mut self, run: &[Value], stored: Option<Value>) -> Option<Value> {
        require(run.iter().all(|&access| self.can_sink(access, self.anchor(), run)))?;
        let ends = [*run.first()?, *run.last()?];
        let [a, b] = ends.map(|access| self.access(access).0);
        let first = ends[usize::from(self.distance(a, b)? < 0)];
        let (ty, detail) =
            (Type::int(self.total_width(run)), Detail::Align(self.alignment(first)?));
        let pointer = self.pointer_to(ty, self.access(first).0);
        let inst = |op, ty| Inst { detail, ..Inst::new(op, ty) };
        let new = match stored {
            Some(value) => self.build_exactly(inst(Op::Store, Type::VOID), &[value, pointer]),
            None => self.build_exactly(inst(Op::Load, ty), &[pointer]),
        };
        self.carry_attachments(new, run)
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
