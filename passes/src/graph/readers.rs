//! Who has read what, so that an edit makes due just the instructions that it may matter to.

use std::cell::{Cell, RefCell};

use castopt_ir::Value;

use super::{Graph, State, UserKind};

/// A list of instructions, by one more than their indices. Most lists have one, which takes no entry.
#[derive(Clone, Default)]
pub struct Readers {
    latest: Cell<u32>,
    /// One more than the index of the next entry.
    earlier: Cell<u32>,
}

#[derive(Default)]
pub struct Reading {
    /// One more than the index of the instruction on whose behalf the graph is being read.
    reader: Cell<u32>,
    entries: RefCell<Vec<Readers>>,
}

impl Reading {
    pub fn clear(&mut self) {
        self.entries.get_mut().clear();
    }

    pub fn start(&self, reader: Value) {
        self.reader.set(reader.as_u32() + 1);
    }
}

impl Graph {
    #[inline(always)]
    fn note_reader(&self, readers: &Readers) {
        if readers.latest.get() != self.reading.reader.get() {
            self.add_reader(readers);
        }
    }

    #[inline(never)]
    fn add_reader(&self, readers: &Readers) {
        let latest = readers.latest.replace(self.reading.reader.get());
        // One that has gone, or is due anyway, needs no entry.
        let state = self.nodes.get((latest as usize).wrapping_sub(1)).map(|node| node.state);
        if state.is_some_and(|state| state.contains(State::LIVE) && !state.contains(State::DUE)) {
            let mut entries = self.reading.entries.borrow_mut();
            entries.push(Readers { latest: latest.into(), earlier: readers.earlier.clone() });
            readers.earlier.set(entries.len() as u32);
        }
    }

    /// Has the reader visited again if the operands of `value` change, or what is known of it.
    #[inline(always)]
    pub fn watch(&self, value: Value) {
        self.note_reader(&self.node(value).readers);
    }

    /// Has the reader visited again if the users of `value` change while it has at most `uses`.
    /// The bound keeps a value with very many users from waking them all at each change.
    #[inline]
    pub fn watch_users(&self, value: Value, uses: usize) {
        let node = self.node(value);
        let uses = u8::try_from(uses).unwrap_or(u8::MAX);
        node.uses_that_matter.set(node.uses_that_matter.get().max(uses));
        self.note_reader(&node.user_readers);
    }

    /// Runs `work` on behalf of another value, for an analysis that caches its answer there.
    #[inline]
    pub fn reading_for<T>(&self, reader: Value, work: impl FnOnce() -> T) -> T {
        let outer = self.reading.reader.replace(reader.as_u32() + 1);
        let result = work();
        self.reading.reader.set(outer);
        result
    }

    /// Makes due all else that has read the operands of `value`, or what is known of it.
    #[inline]
    pub fn wake_readers(&mut self, value: Value) {
        let readers = std::mem::take(&mut self.node_mut(value).readers);
        self.wake_all(self.reached(), readers, Some(value));
    }

    /// To be called before a value gains a user of some kind, and with none after it loses one.
    #[inline]
    pub(super) fn wake_user_readers(&mut self, value: Value, gained: UserKind) {
        let node = self.node_mut(value);
        let limit = node.uses_that_matter.get();
        let is_awaited = node.kinds_that_matter.get().intersects(gained);
        if is_awaited || node.uses <= limit.into() || limit == u8::MAX {
            node.uses_that_matter.set(0);
            node.kinds_that_matter.set(UserKind::empty());
            let readers = std::mem::take(&mut node.user_readers);
            // Freeing a value may free the one before, and so on. If the round went on meanwhile,
            // each step could send changes down all that follows. The others can wait.
            self.wake_all(
                if is_awaited || limit == u8::MAX { self.reached() } else { 0 },
                readers,
                None,
            );
        }
    }

    #[inline]
    fn wake_all(&mut self, limit: u64, mut readers: Readers, except: Option<Value>) {
        while let Some(reader) = readers.latest.get().checked_sub(1) {
            if Some(Value::from_u32(reader)) != except {
                self.wake_from(limit, Value::from_u32(reader));
            }
            let earlier = (readers.earlier.get() as usize).wrapping_sub(1);
            readers = self.reading.entries.get_mut().get(earlier).cloned().unwrap_or_default();
        }
    }
}
