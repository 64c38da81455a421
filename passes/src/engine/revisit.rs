//! Which instructions a later sweep offers to the rules again: those near what has changed.

use castopt_ir::{Op, Value};

use super::{Cx, require};

/// How many steps a change is felt downstream.
const REACH: u8 = 6;
/// A function with this few values is swept whole each time.
const SMALL: usize = 0;

pub struct Revisits {
    /// Values whose operands or users have changed since the last census.
    changed: Vec<Value>,
    /// Whether this sweep offers every instruction near a cast.
    pub(super) everything: bool,
    is_first_sweep: bool,
}

impl Default for Revisits {
    fn default() -> Self {
        Self { changed: Vec::new(), everything: true, is_first_sweep: true }
    }
}

impl Revisits {
    pub(super) fn start_function(&mut self) {
        self.changed.clear();
        (self.everything, self.is_first_sweep) = (true, true);
    }

    #[inline]
    pub(super) fn note_change(&mut self, value: Value) {
        self.changed.push(value);
    }
}

impl Cx<'_> {
    /// Puts off, until the second sweep, a rewrite that could keep a better one from firing.
    pub fn defer(&mut self) -> Option<()> {
        let revisits = &mut self.state.revisits;
        revisits.changed.extend(revisits.is_first_sweep.then_some(self.anchor));
        require(!revisits.is_first_sweep)
    }

    /// Marks what the changes since the last sweep may have affected.
    pub fn start_sweep(&mut self) {
        self.state.revisits.everything |= self.value_count() <= SMALL;
        if self.state.revisits.everything {
            self.state.revisits.changed.clear();
        }
        while let Some(value) = self.state.revisits.changed.pop() {
            self.stir(value, REACH);
            // A few rules ask what becomes of their root.
            for index in 0..self.operands(value).len().min(3) {
                self.stir(self.arg(value, index), 1);
            }
        }
    }

    /// Ends a sweep, and says whether there is cause for another.
    pub fn end_sweep(&mut self) -> bool {
        for index in 0..self.state.revisits.changed.len() {
            self.refresh_operands(self.state.revisits.changed[index]);
        }
        let revisits = &mut self.state.revisits;
        (revisits.everything, revisits.is_first_sweep) = (false, false);
        !revisits.changed.is_empty()
    }

    #[inline]
    pub fn is_stirred(&self, inst: Value) -> bool {
        self.state.revisits.everything || self.info(inst).stirred > 0
    }

    fn stir(&mut self, value: Value, reach: u8) {
        if self.info(value).stirred >= reach {
            return;
        }
        self.info_mut(value).stirred = reach;
        // No rule asks about the users of a value that has many, unless it is a stack slot.
        if reach > 1 && (self.uses(value) <= 32 || self.op(value) == Op::Alloca) {
            let mut users = self.cursor(value);
            while let Some(user) = self.next_user(&mut users) {
                self.stir(user, reach - 1);
            }
        }
    }
}
