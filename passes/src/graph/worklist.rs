//! The order of visits: one walk in reverse postorder, then rounds over what edits have made due.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use castopt_ir::Value;

use super::{Graph, State};

#[derive(Default)]
pub struct Worklist {
    /// What the first walk has yet to come to, last first.
    pub walk: Vec<Value>,
    /// New and edited instructions, last first. They go before all else.
    urgent: Vec<Value>,
    /// The rest of a later round, by position.
    round: BinaryHeap<Reverse<(u64, Value)>>,
    /// The position that the round has reached.
    reached: u64,
    /// What became due behind that. Waiting lets one visit serve for many changes.
    next_round: Vec<Value>,
}

impl Worklist {
    pub fn clear(&mut self) {
        self.walk.clear();
        self.urgent.clear();
        self.round.clear();
        self.next_round.clear();
        self.reached = u64::MAX;
    }
}

impl Graph {
    /// Has rules tried on an instruction: in this round if that has yet to pass it.
    #[inline]
    pub fn wake(&mut self, inst: Value) {
        self.node_mut(inst).state.insert(State::ROOT);
        self.wake_from(self.worklist.reached, inst);
    }

    /// Makes an instruction due, and takes the round back for it unless it is at or before `limit`.
    #[inline]
    pub(super) fn wake_from(&mut self, limit: u64, inst: Value) {
        let node = &mut self.nodes[inst.as_u32() as usize];
        if node.state.contains(State::LIVE) && !node.state.contains(State::DUE) {
            node.state.insert(State::DUE);
            match node.position {
                _ if node.state.contains(State::AHEAD) => {}
                position if position > limit => self.worklist.round.push(Reverse((position, inst))),
                _ => self.worklist.next_round.push(inst),
            }
        }
    }

    /// The position that the round has reached.
    pub(super) fn reached(&self) -> u64 {
        self.worklist.reached
    }

    /// Makes an instruction the next to be visited.
    pub fn wake_first(&mut self, inst: Value) {
        if self.is_reachable(inst) {
            self.node_mut(inst).state.insert(State::DUE | State::ROOT);
            self.worklist.urgent.push(inst);
        }
    }

    /// Whether rules are tried on an instruction when it is visited.
    #[inline]
    pub fn is_root(&self, inst: Value) -> bool {
        self.is(inst, State::ROOT)
    }

    /// Whether a new or edited instruction is waiting for its visit.
    #[inline]
    pub fn has_urgent(&self) -> bool {
        !self.worklist.urgent.is_empty()
    }

    /// Starts the visit of the next instruction that is due: it becomes the reader.
    #[inline]
    pub fn next_due(&mut self) -> Option<Value> {
        loop {
            let inst = match self.worklist.urgent.pop() {
                Some(inst) => inst,
                None => self.next_in_walk().or_else(|| self.next_in_round())?,
            };
            if self.is(inst, State::LIVE | State::DUE) {
                self.node_mut(inst).state.remove(State::DUE);
                self.reading.start(inst);
                return Some(inst);
            }
        }
    }

    #[inline]
    fn next_in_walk(&mut self) -> Option<Value> {
        loop {
            let inst = self.worklist.walk.pop()?;
            let state = &mut self.node_mut(inst).state;
            state.remove(State::AHEAD);
            if state.contains(State::DUE) {
                return Some(inst);
            }
        }
    }

    fn next_in_round(&mut self) -> Option<Value> {
        let Self { worklist, nodes, .. } = self;
        if worklist.round.is_empty() || worklist.reached == u64::MAX {
            let placed = |inst: Value| Reverse((nodes[inst.as_u32() as usize].position, inst));
            worklist.round.extend(worklist.next_round.drain(..).map(placed));
        }
        let Reverse((position, inst)) = worklist.round.pop()?;
        worklist.reached = position;
        Some(inst)
    }

    /// The instructions that can run, in order. The first walk must not have started.
    pub fn all_reachable(&self) -> Vec<Value> {
        self.worklist.walk.iter().rev().copied().collect()
    }

    /// Makes `root` the reader again, in a walk like the first, unless it has gone or is due anyway.
    pub fn resume(&mut self, root: Value) -> bool {
        self.reading.start(root);
        self.worklist.reached = u64::MAX;
        self.is(root, State::LIVE) && !self.is(root, State::DUE)
    }
}
