//! Edits that keep the uses, the positions and the worklist up to date.

use std::cmp::Reverse;

use castopt_ir::{Checkpoint, Flags, Function, Op, Value};
use cranelift_entity::EntityRef;

use super::census::is_removable;
use super::uses::is_counted;
use super::{Graph, Node, State, UserKind};

impl Graph {
    /// Makes a value that is in no block and uses nothing yet.
    #[inline]
    pub fn add_value(&mut self, position: u64, make: impl FnOnce(&mut Function) -> Value) -> Value {
        self.nodes.push(Node { position, ..Node::default() });
        make(&mut self.function)
    }

    /// The function, for edits that change no use: to tentative values, types and debug information.
    #[inline]
    pub fn function_mut(&mut self) -> &mut Function {
        &mut self.function
    }

    /// Forgets the values made since `checkpoint`, none of which has been placed.
    #[inline]
    pub fn roll_back(&mut self, checkpoint: Checkpoint) {
        self.function.roll_back(checkpoint);
        self.nodes.truncate(checkpoint.first_new());
    }

    /// Puts a new instruction just before `next`.
    pub fn place(&mut self, inst: Value, next: Value) {
        self.function.insert_before(next, inst);
        self.number(inst, next);
        let state = if self.is_reachable(inst) { State::LIVE } else { State::LIVE | State::DUE };
        self.node_mut(inst).state |= state;
        self.census.suspects.extend((self.op(inst) == Op::Phi).then_some(inst));
        self.link(inst);
    }

    /// Gives an instruction the operands of `model`, which is in no block.
    pub fn edit_to_match(&mut self, inst: Value, model: Value) {
        self.unlink(inst);
        self.function.edit_to_match(inst, model);
        self.link(inst);
        self.wake_readers(inst);
        self.note_decision(inst);
    }

    /// Keeps only these flags of an instruction.
    pub fn keep_flags(&mut self, inst: Value, flags: Flags) {
        if !flags.contains(self.flags(inst)) {
            self.function.set_flags(inst, self.flags(inst) & flags);
            self.wake_readers(inst);
        }
    }

    /// Makes the users of `old` use `new`.
    pub fn replace(&mut self, old: Value, new: Value) {
        self.function.replace(old, new);
        let node = self.node_mut(old);
        let (mut link, feeds) = (std::mem::take(&mut node.first_use), node.feeds);
        node.uses = 0;
        while let Some((user, slot)) = self.follow(&mut link) {
            self.function.resolve_slot(slot);
            if is_counted(self.op(new)) {
                self.wake_user_readers(new, UserKind::of(self.op(user)));
                self.nodes[new.index()].add_use(&mut self.links, user, slot);
                self.note_compare(user, new);
            } else if self.op(user).is_terminator() {
                self.note_decision(user);
            }
            self.wake(user);
            self.wake_readers(user);
        }
        self.feed(new, feeds);
    }

    /// Says that an instruction is about to be removed, so that nothing makes it due.
    pub fn doom(&mut self, inst: Value) {
        self.node_mut(inst).state.remove(State::LIVE);
    }

    /// Removes a doomed instruction.
    pub fn remove(&mut self, inst: Value) {
        self.unlink(inst);
        self.function.remove(inst);
        self.wake_readers(inst);
    }

    fn link(&mut self, inst: Value) {
        self.make_links();
        let reach = self.reach_through(inst);
        for slot in self.function.operand_slots(inst) {
            let operand = self.function.resolve_slot(slot);
            if is_counted(self.op(operand)) {
                self.wake_user_readers(operand, UserKind::of(self.op(inst)));
                self.nodes[operand.index()].add_use(&mut self.links, inst, slot);
                self.note_compare(inst, operand);
                self.feed(operand, reach);
            }
        }
    }

    fn unlink(&mut self, inst: Value) {
        for (index, slot) in self.function.operand_slots(inst).enumerate() {
            let operand = self.function.operands(inst)[index];
            if is_counted(self.op(operand)) {
                self.nodes[operand.index()].remove_use(&mut self.links, slot);
                self.wake_user_readers(operand, UserKind::empty());
                if self.census.contents.cycles && self.is(operand, State::LIVE) {
                    self.census.suspects.push(operand);
                }
            }
        }
    }

    /// Lists as dead the instructions that edits have left using only one another, and says
    /// whether there are any. They are no longer users, and must be removed from the function.
    pub fn find_dead_cycles(&mut self) -> bool {
        let mut met = std::mem::take(&mut self.census.dead);
        met.clear();
        while let Some(suspect) = self.census.suspects.pop() {
            let start = met.len();
            if self.is(suspect, State::LIVE) && self.is_unneeded(suspect, &mut met) {
                met[start..].iter().for_each(|&inst| self.doom(inst));
                for &inst in &met[start..] {
                    self.unlink(inst);
                    self.wake_readers(inst);
                }
            }
        }
        met.iter().for_each(|&inst| self.node_mut(inst).state.remove(State::NEEDED));
        met.retain(|&inst| !self.is(inst, State::LIVE));
        met.sort_unstable_by_key(|&inst| Reverse(self.position(inst)));
        self.census.dead = met;
        !self.census.dead.is_empty()
    }

    /// Searches the users of `start`, and theirs, for one with an effect. If there is none, all
    /// that it met is added to `met`. If there is, just the way there is, and stays marked.
    fn is_unneeded(&mut self, start: Value, met: &mut Vec<Value>) -> bool {
        let (first, mut next) = (met.len(), Some(start));
        let is_needed = loop {
            match next {
                Some(inst) if self.is(inst, State::MET) => {}
                Some(inst) => {
                    let is_kept = !is_removable(&self.function, inst) || !self.is_reachable(inst);
                    if is_kept || self.is(inst, State::NEEDED) {
                        break true;
                    }
                    self.node_mut(inst).state.insert(State::MET);
                    self.census.path.push((inst, self.node(inst).first_use));
                    met.push(inst);
                }
                None => {}
            }
            let Some((inst, mut link)) = self.census.path.pop() else { break false };
            next = self.follow(&mut link).map(|(user, _)| user);
            self.census.path.extend(next.map(|_| (inst, link)));
        };
        met[first..].iter().for_each(|&inst| self.node_mut(inst).state.remove(State::MET));
        if is_needed {
            met.truncate(first);
            while let Some((inst, _)) = self.census.path.pop() {
                self.node_mut(inst).state.insert(State::NEEDED);
                met.push(inst);
            }
        }
        !is_needed
    }
}
