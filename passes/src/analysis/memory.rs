//! Which write a load sees.

use castopt_ir::{Block, Class, Cost, Effects, Marks, Op, Value};
use cranelift_entity::EntityRef;
use cranelift_entity::packed_option::PackedOption;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Matcher;
use super::addresses::POINTER_DEPTH;

/// How many writes and edges the search passes for a load of a private stack slot.
const STEPS: u32 = 32;
/// And for any other load, which the next call or store is likely to stop anyway.
const SHARED_STEPS: u32 = 12;
/// How many instructions an access may be moved past.
const SINKING: usize = 96;

#[derive(Default)]
pub struct Cache {
    /// For an instruction, an earlier one of its block or else its label, with no write between.
    shortcuts: Vec<PackedOption<Value>>,
    slots: FxHashMap<Value, Option<Slot>>,
}

/// How a private `alloca` is used: only by plain loads, stores and lifetime markers.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Slot {
    pub is_loaded: bool,
    is_stored: bool,
    only_store: Option<Value>,
    /// The [`bit_of`] each block that writes it.
    written_in: u128,
}

fn bit_of(block: Block) -> u128 {
    1 << (block.index() % 128)
}

/// The memory that a load reads, or that a store writes.
struct Read {
    access: Value,
    object: Value,
    /// How the object is used, if it is private.
    slot: Option<Slot>,
    steps: u32,
}

impl Cache {
    pub fn reset(&mut self) {
        self.shortcuts.clear();
        self.slots.clear();
    }
}

impl Matcher {
    /// Whether an instruction is no access that must stay just as it is: a volatile or atomic one,
    /// or any in a function with an attribute that might mean the same.
    #[inline]
    pub fn is_plain_access(&self, inst: Value) -> bool {
        !(self.marks(inst).intersects(Marks::VOLATILE | Marks::ATOMIC | Marks::PINNED)
            || self.attributes().has_unknown_keyword && self.op(inst).cost() == Cost::Memory)
    }

    /// How `object` is used, if it is an `alloca` whose address nothing else has.
    pub fn private_slot(&self, object: Value) -> Option<Slot> {
        if self.op(object) != Op::Alloca {
            return None;
        }
        self.watch(object);
        let slots = &mut self.memory.borrow_mut().slots;
        *slots.entry(object).or_insert_with(|| self.reading_for(object, || self.study_slot(object)))
    }

    pub(super) fn refresh_slot(&mut self, alloca: Value) {
        if let Some(&old) = self.memory.get_mut().slots.get(&alloca) {
            let new = self.study_slot(alloca);
            self.memory.get_mut().slots.insert(alloca, new);
            if new != old {
                self.graph.wake_readers(alloca);
            }
        }
    }

    fn study_slot(&self, alloca: Value) -> Option<Slot> {
        let mut slot = Slot::default();
        let is_private = !self.marks(alloca).contains(Marks::PINNED)
            && self.note_accesses(alloca, POINTER_DEPTH, &mut slot);
        is_private.then_some(slot)
    }

    /// Notes the accesses through `pointer`, and says whether those are all its uses.
    fn note_accesses(&self, pointer: Value, depth: usize, slot: &mut Slot) -> bool {
        self.users_up_to(pointer, usize::MAX).into_iter().flatten().all(|user| {
            if self.effects(user).contains(Effects::WRITES) {
                slot.written_in |= self.block_of(user).map_or(0, bit_of);
            }
            match self.op(user) {
                Op::Load => {
                    slot.is_loaded = true;
                    self.is_plain_access(user)
                }
                Op::Store => {
                    slot.only_store =
                        (!std::mem::replace(&mut slot.is_stored, true)).then_some(user);
                    self.is_plain_access(user) && self.function().operands(user)[0] != pointer
                }
                op if op.is(Class::LIFETIME) => true,
                _ => {
                    depth > 0
                        && self.is_derived_pointer(user)
                        && self.note_accesses(user, depth - 1, slot)
                }
            }
        })
    }

    /// Whether two plain loads of one address, one of which precedes the other, see one value.
    pub fn read_the_same(&self, a: Value, b: Value) -> bool {
        let (first, second) = if self.precedes(a, b) { (a, b) } else { (b, a) };
        self.precedes(first, second) && {
            let write = self.last_write(second);
            match self.labelled_block(write).zip(self.block_of(first)) {
                Some((since, block)) => self.cfg().dominates(since, block),
                None => self.precedes(write, first),
            }
        }
    }

    /// The point since which what a plain load reads is unchanged: a write that may be to it, or
    /// the label of a block. It dominates the load.
    pub fn last_write(&self, load: Value) -> Value {
        let mut read = self.read_of(load);
        // Between a slot's only store and a load, a lifetime marker can only leave it undefined.
        let only_store = read.slot.and_then(|slot| slot.only_store);
        if let Some(store) = only_store.filter(|&store| self.precedes(store, load)) {
            return store;
        }

        let (mut block, mut from) = (self.block_of(load).expect("it is in a block"), Some(load));
        loop {
            if let Some(write) = self.last_write_in(block, from.take(), &mut read) {
                return write;
            }
            match self.cfg().immediate_dominator(block) {
                Some(dominator) if self.is_unchanged_between(dominator, block, &mut read) => {
                    block = dominator
                }
                _ => return self.label(block),
            }
        }
    }

    fn read_of(&self, access: Value) -> Read {
        let object = self.object(self.access(access).0);
        let slot = self.private_slot(object);
        Read { access, object, slot, steps: if slot.is_some() { STEPS } else { SHARED_STEPS } }
    }

    /// Whether a plain load or store would do the same at `place`, a little later in its block.
    /// The accesses in `apart`, itself among them, are known to have no byte in common.
    pub fn can_sink(&self, access: Value, place: Value, apart: &[Value]) -> bool {
        // A store must also be seen by what reads, and by what may not return.
        let conflicts = match self.op(access) {
            Op::Load => Effects::WRITES,
            _ => Effects::WRITES | Effects::READS | Effects::OTHER,
        };
        let read = self.read_of(access);
        let later = std::iter::successors(Some(access), |&inst| self.function().next_inst(inst));
        let stop = later.take(SINKING).find(|&inst| {
            self.watch(inst);
            inst == place
                || self.effects(inst).intersects(conflicts)
                    && !apart.contains(&inst)
                    && self.may_touch(inst, &read)
        });
        stop == Some(place)
    }

    /// The writes before `inst` in its block, nearest first.
    pub fn writes_before(&self, inst: Value) -> impl Iterator<Item = Value> {
        let before = move |inst| self.previous_write(self.block_of(inst)?, inst);
        std::iter::successors(before(inst), move |&write| before(write))
            .inspect(|&write| self.watch(write))
    }

    /// The last write in `block`, at or before `from`, that may change what is read.
    fn last_write_in(&self, block: Block, from: Option<Value>, read: &mut Read) -> Option<Value> {
        if read.slot.is_some_and(|slot| slot.written_in & bit_of(block) == 0) {
            return None;
        }
        let last = from.or(self.last_inst(block))?;
        let first = if self.is_write(last) { Some(last) } else { self.previous_write(block, last) };
        std::iter::successors(first, |&write| self.previous_write(block, write)).find(|&write| {
            self.watch(write);
            read.steps = read.steps.saturating_sub(1);
            read.steps == 0 || self.may_touch(write, read)
        })
    }

    #[inline]
    fn is_write(&self, inst: Value) -> bool {
        self.effects(inst).contains(Effects::WRITES) && self.block_of(inst).is_some()
    }

    /// The write before `inst`. Rules remove writes and edit them, but never add one.
    fn previous_write(&self, block: Block, inst: Value) -> Option<Value> {
        let (label, function) = (self.label(block), self.function());
        let shortcuts = &mut self.memory.borrow_mut().shortcuts;
        shortcuts.resize(shortcuts.len().max(self.first_new), None.into());
        let step = |shortcut: PackedOption<Value>, at| {
            shortcut.expand().or_else(|| function.prev_inst(at)).unwrap_or(label)
        };
        let mut write = step(shortcuts[inst.index()], inst);
        while write != label && !self.is_write(write) {
            write = step(shortcuts[write.index()], write);
        }
        let mut at = inst;
        while at != write {
            at = step(std::mem::replace(&mut shortcuts[at.index()], write.into()), at);
        }
        (write != label).then_some(write)
    }

    /// Whether no path from the end of `dominator` to the start of `block` changes what is read.
    fn is_unchanged_between(&self, dominator: Block, block: Block, read: &mut Read) -> bool {
        let mut between: SmallVec<[Block; STEPS as usize]> = SmallVec::new();
        let (mut current, mut done) = (block, 0);
        loop {
            for &from in self.cfg().predecessors(current) {
                read.steps = read.steps.saturating_sub(1);
                if read.steps == 0 {
                    return false;
                }
                if from != dominator && self.cfg().is_reachable(from) && !between.contains(&from) {
                    between.push(from);
                }
            }
            let Some(&next) = between.get(done) else { return true };
            if self.last_write_in(next, None, read).is_some() {
                return false;
            }
            (current, done) = (next, done + 1);
        }
    }

    /// Whether an instruction with effects may touch the memory of `read`.
    fn may_touch(&self, inst: Value, read: &Read) -> bool {
        let (op, is_private) = (self.op(inst), read.slot.is_some());
        let is_access = matches!(op, Op::Load | Op::Store);
        if !is_access && !op.is(Class::LIFETIME) || self.effects(inst).contains(Effects::OTHER) {
            return !is_private;
        }
        let object = self.object(self.arg(inst, self.operands(inst).len() - 1));
        if self.same(object, read.object) {
            return !is_access || self.may_overlap(inst, read.access).unwrap_or(true);
        }
        // A stack slot is apart from other slots, and from what existed before the call.
        let is_apart = |a, b| {
            self.op(a) == Op::Alloca && matches!(self.op(b), Op::Alloca | Op::Param | Op::Const)
        };
        let apart = is_private || is_apart(object, read.object) || is_apart(read.object, object);
        !apart && self.private_slot(object).is_none()
    }
}
