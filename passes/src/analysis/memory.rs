//! Which write a load sees.

use castopt_ir::{Block, Effects, Function, Marks, Op, Value};
use cranelift_entity::EntityRef;
use cranelift_entity::packed_option::PackedOption;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::addresses::POINTER_DEPTH;
use crate::engine::{Cx, require};

/// How many writes and edges the search passes for a load of a private stack slot.
const STEPS: u32 = 32;
/// And for any other load, which the next call or store is likely to stop anyway.
const SHARED_STEPS: u32 = 12;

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

impl Cx {
    /// Whether a load or store is neither volatile nor atomic.
    #[inline]
    pub fn is_plain_access(&self, inst: Value) -> bool {
        !self.marks(inst).intersects(Marks::VOLATILE | Marks::ATOMIC | Marks::PINNED)
    }

    /// How `object` is used, if it is an `alloca`.
    pub fn slot(&mut self, object: Value) -> Option<Slot> {
        require(self.op(object) == Op::Alloca)?;
        if let Some(&slot) = self.analyses.memory.slots.get(&object) {
            return Some(slot);
        }
        let mut slot =
            Slot { escapes: self.marks(object).contains(Marks::PINNED), ..Slot::default() };
        self.survey(object, POINTER_DEPTH, &mut slot);
        self.analyses.memory.slots.insert(object, slot);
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
        let memory = &self.analyses.memory;
        let (start, end) = memory.runs[block.index()];
        let run = &memory.writers[start as usize..end as usize];
        let later = run.partition_point(|&writer| self.info(writer).position >= before);
        for index in start as usize + later..end as usize {
            let writer = self.analyses.memory.writers[index];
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
}
