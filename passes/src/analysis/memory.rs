//! Which write a load sees.

use castopt_ir::{Block, Compound, Effects, Function, Marks, Op, Value};
use cranelift_entity::EntityRef;
use cranelift_entity::packed_option::PackedOption;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::sign_extend;
use crate::engine::{Cx, require};

/// How many writes and edges the search passes for a load of a private stack slot.
const STEPS: u32 = 32;
/// And for any other load, which the next call or store is likely to stop anyway.
const SHARED_STEPS: u32 = 12;
/// How many `getelementptr`s and casts a pointer is followed through.
const POINTER_DEPTH: usize = 6;

#[derive(Default)]
pub struct Memory {
    /// Every instruction that may write, block by block, last first.
    writers: Vec<Value>,
    /// Where each block's run of `writers` starts and ends.
    runs: Vec<(u32, u32)>,
    slots: FxHashMap<Value, Slot>,
}

/// How an `alloca` is used.
#[derive(Clone, Copy, Default)]
pub struct Slot {
    /// Whether anything but plain loads, stores and lifetime markers has its address.
    pub escapes: bool,
    pub is_loaded: bool,
    stores: u32,
    last_store: PackedOption<Value>,
}

/// The memory that a load reads.
struct Read {
    load: Value,
    object: Value,
    is_private: bool,
    steps: u32,
}

impl Memory {
    pub fn reset(&mut self, function: &Function) {
        self.writers.clear();
        self.runs.clear();
        self.runs.resize(function.blocks().len(), (0, 0));
        self.slots.clear();
    }

    /// Has each slot surveyed again, since some of its loads may have gone.
    pub fn forget_slots(&mut self) {
        self.slots.clear();
    }

    /// Lists a write; the census calls this as it walks each block backwards.
    #[inline]
    pub fn note_writer(&mut self, block: Block, inst: Value) {
        let (run, next) = (&mut self.runs[block.index()], self.writers.len() as u32);
        *run = (if run.1 == 0 { next } else { run.0 }, next + 1);
        self.writers.push(inst);
    }
}

impl Cx<'_> {
    /// Whether a load or store is neither volatile nor atomic.
    #[inline]
    pub fn is_plain_access(&self, inst: Value) -> bool {
        !self.marks(inst).intersects(Marks::VOLATILE | Marks::ATOMIC | Marks::PINNED)
    }

    fn is_derived_pointer(&self, value: Value) -> bool {
        matches!(self.op(value), Op::GetElementPtr | Op::BitCast)
            && !self.ty(value).is_vector()
            && !self.ty(self.arg(value, 0)).is_vector()
    }

    /// The pointer that `pointer` is an offset from.
    #[inline]
    pub fn object(&self, mut pointer: Value) -> Value {
        for _ in 0..POINTER_DEPTH {
            if !self.is_derived_pointer(pointer) {
                break;
            }
            pointer = self.arg(pointer, 0);
        }
        pointer
    }

    /// How `object` is used, if it is an `alloca`.
    pub fn slot(&mut self, object: Value) -> Option<Slot> {
        require(self.op(object) == Op::Alloca)?;
        if let Some(&slot) = self.state.analyses.memory.slots.get(&object) {
            return Some(slot);
        }
        let mut slot =
            Slot { escapes: self.marks(object).contains(Marks::PINNED), ..Slot::default() };
        self.survey(object, POINTER_DEPTH, &mut slot);
        self.state.analyses.memory.slots.insert(object, slot);
        Some(slot)
    }

    fn survey(&self, pointer: Value, depth: usize, slot: &mut Slot) {
        for user in self.past_users(pointer).filter(|&user| self.block_of(user).is_some()) {
            match self.op(user) {
                _ if slot.escapes => break,
                Op::Load if self.is_plain_access(user) => slot.is_loaded = true,
                Op::Store if self.is_plain_access(user) && self.arg(user, 0) != pointer => {
                    (slot.stores, slot.last_store) = (slot.stores + 1, user.into());
                }
                Op::LifetimeStart | Op::LifetimeEnd => {}
                _ if depth > 0 && self.is_derived_pointer(user) => {
                    self.survey(user, depth - 1, slot)
                }
                _ => slot.escapes = true,
            }
        }
    }

    /// Whether two plain loads of one address, one of which precedes the other, see one value.
    pub fn read_the_same(&mut self, a: Value, b: Value) -> bool {
        let (first, second) = if self.precedes(a, b) { (a, b) } else { (b, a) };
        self.precedes(first, second) && {
            let write = self.last_write(second);
            match self.labelled_block(write).zip(self.block_of(first)) {
                Some((since, block)) => self.cfg.dominates(since, block),
                None => self.precedes(write, first),
            }
        }
    }

    /// The point since which what a plain load reads is unchanged: a write that may be to it, or
    /// the label of a block. It dominates the load.
    pub fn last_write(&mut self, load: Value) -> Value {
        let object = self.object(self.arg(load, 0));
        let slot = self.slot(object).filter(|slot| !slot.escapes);
        // Between a slot's only store and a load, a lifetime marker can only leave it undefined.
        let only_store =
            slot.filter(|slot| slot.stores == 1).and_then(|slot| slot.last_store.expand());
        if let Some(store) = only_store.filter(|&store| self.precedes(store, load)) {
            return store;
        }

        let steps = if slot.is_some() { STEPS } else { SHARED_STEPS };
        let mut read = Read { load, object, is_private: slot.is_some(), steps };
        let mut block = self.block_of(load).expect("the load is in a block");
        let mut before = self.info(load).position;
        loop {
            if let Some(write) = self.last_write_in(block, before, &mut read) {
                return write;
            }
            match self.cfg.immediate_dominator(block) {
                Some(dominator) if self.is_unchanged_between(dominator, block, &mut read) => {
                    block = dominator
                }
                _ => return self.label(block),
            }
            before = u32::MAX;
        }
    }

    /// The last write in `block` ahead of the position `before` that may change what is read.
    fn last_write_in(&mut self, block: Block, before: u32, read: &mut Read) -> Option<Value> {
        let memory = &self.state.analyses.memory;
        let (start, end) = memory.runs[block.index()];
        let run = &memory.writers[start as usize..end as usize];
        let later = run.partition_point(|&writer| self.info(writer).position >= before);
        for index in start as usize + later..end as usize {
            let writer = self.state.analyses.memory.writers[index];
            read.steps = read.steps.saturating_sub(1);
            if read.steps == 0 || self.block_of(writer).is_some() && self.may_change(writer, read) {
                return Some(writer);
            }
        }
        None
    }

    /// Whether no path from the end of `dominator` to the start of `block` changes what is read.
    fn is_unchanged_between(&mut self, dominator: Block, block: Block, read: &mut Read) -> bool {
        let mut between: SmallVec<[Block; STEPS as usize]> = SmallVec::new();
        let (mut current, mut done) = (block, 0);
        loop {
            for &from in self.cfg.predecessors(current) {
                read.steps = read.steps.saturating_sub(1);
                if read.steps == 0 {
                    return false;
                }
                if from != dominator && self.cfg.is_reachable(from) && !between.contains(&from) {
                    between.push(from);
                }
            }
            let Some(&next) = between.get(done) else { return true };
            if self.last_write_in(next, u32::MAX, read).is_some() {
                return false;
            }
            (current, done) = (next, done + 1);
        }
    }

    fn may_change(&mut self, writer: Value, read: &Read) -> bool {
        let op = self.op(writer);
        let has_target = matches!(op, Op::Store | Op::LifetimeStart | Op::LifetimeEnd);
        if !has_target || self.effects(writer).contains(Effects::OTHER) {
            return !read.is_private;
        }
        let object = self.object(self.arg(writer, self.operands(writer).len() - 1));
        if self.same(object, read.object) {
            return op != Op::Store || self.may_overlap(writer, read.load).unwrap_or(true);
        }
        // A stack slot is apart from other slots, and from what existed before the call.
        let is_apart = |a, b| {
            self.op(a) == Op::Alloca && matches!(self.op(b), Op::Alloca | Op::Param | Op::Const)
        };
        let apart =
            read.is_private || is_apart(object, read.object) || is_apart(read.object, object);
        !apart && self.slot(object).is_none_or(|slot| slot.escapes)
    }

    /// Whether a store and a load in one object touch a byte in common; `None` if that is unknown.
    fn may_overlap(&self, store: Value, load: Value) -> Option<bool> {
        let ([stored, to], from) = (self.args(store), self.arg(load, 0));
        require(to != from)?;
        let (to, from) = (self.offset(to)?, self.offset(from)?);
        let size = |value| {
            self.data_layout()?
                .size(self.ty(value), &self.types)
                .and_then(|size| u8::try_from(size).ok())
        };
        Some(to < from + i128::from(size(load)?) && from < to + i128::from(size(stored)?))
    }

    /// Whether two pointers are sure to be equal, provenance and all.
    pub fn is_same_address(&mut self, a: Value, b: Value) -> bool {
        self.are_equal(a, b)
            || self.same(self.object(a), self.object(b))
                && self.offset(a).is_some_and(|offset| Some(offset) == self.offset(b))
    }

    /// The bytes from its [`Cx::object`] to a pointer, if they are constant and too few to wrap.
    fn offset(&self, mut pointer: Value) -> Option<i128> {
        let (object, mut total) = (self.object(pointer), 0i128);
        while pointer != object {
            if self.op(pointer) == Op::GetElementPtr {
                total = total.checked_add(self.constant_offset(pointer)?)?;
                let index_bits =
                    self.data_layout()?.pointer(self.ty(pointer).address_space()?).index_bits;
                require(total.unsigned_abs() < 1 << index_bits.min(64) >> 2)?;
            }
            pointer = self.arg(pointer, 0);
        }
        Some(total)
    }

    /// The bytes that a `getelementptr` adds before any wrapping, if its indices are constants.
    pub fn constant_offset(&self, gep: Value) -> Option<i128> {
        self.offset_with(gep, |_, _| None)
    }

    /// The bytes that a `getelementptr`'s constant indices add. Each other index is passed to
    /// `variable`, with the size that it steps by.
    pub fn offset_with(
        &self,
        gep: Value,
        mut variable: impl FnMut(Value, u64) -> Option<()>,
    ) -> Option<i128> {
        let (layout, mut ty, mut total) = (self.data_layout()?, self.element_type(gep)?, 0i128);
        for position in 1..self.operands(gep).len() {
            let operand = self.arg(gep, position);
            let index = self.as_int(operand).map(|bits| sign_extend(bits, self.width(operand)));
            let bytes = match self.types.get(ty).filter(|_| position > 1) {
                Some(Compound::Struct { fields, .. }) => {
                    let (outer, field) = (ty, usize::try_from(index?).ok()?);
                    ty = *fields.get(field)?;
                    layout.field_offset(outer, field, &self.types)?.into()
                }
                inner => {
                    match inner {
                        Some(&Compound::Array { element, .. }) => ty = element,
                        _ => require(position == 1)?,
                    }
                    match index {
                        Some(0) => 0,
                        Some(index) => index.checked_mul(layout.size(ty, &self.types)?.into())?,
                        None => variable(operand, layout.size(ty, &self.types)?).map(|()| 0)?,
                    }
                }
            };
            total = total.checked_add(bytes)?;
        }
        Some(total)
    }
}
