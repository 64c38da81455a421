//! The edges that folded conditions have ruled out, and that the control-flow graph still has.
//!
//! Pruning them outdates every analysis, so it waits until nothing else is left to fold. Phis may
//! ignore them at once, or else a chain of branches that decide one another would take a census each.

use castopt_ir::{Block, Function, Op, Value};
use cranelift_entity::EntityRef;

use super::Graph;

#[derive(Default)]
pub struct Edges {
    /// For each block, how many of the edges into it are ruled out; empty if none is.
    lost: Vec<u32>,
    pending: Vec<Block>,
}

impl Edges {
    pub fn clear(&mut self) {
        self.lost.clear();
    }
}

/// The label that a branch or `switch` on a constant takes.
#[inline]
pub fn sole_target(function: &Function, last: Value) -> Option<Value> {
    match (function.op(last), function.operands(last)) {
        (Op::Br, &[condition, if_true, if_false]) => {
            Some(if function.int(condition)?.is_one() { if_true } else { if_false })
        }
        (Op::Switch, &[value, default, ref cases @ ..]) => {
            let value = function.int(value)?;
            let taken = cases.chunks_exact(2).find(|case| function.int(case[0]) == Some(value));
            Some(taken.map_or(default, |case| case[1]))
        }
        _ => None,
    }
}

impl Graph {
    /// Whether a fold has decided a branch since the census.
    pub fn has_lost_edges(&self) -> bool {
        !self.edges.lost.is_empty()
    }

    /// Whether control is known never to pass from one block straight to another.
    pub fn is_ruled_out(&self, from: Block, to: Block) -> bool {
        let is_branch = |&last: &Value| self.op(last) == Op::Br;
        let target = || sole_target(&self.function, self.last_inst(from).filter(is_branch)?);
        self.has_lost_edges()
            && (self.is_cut_off(from) || target().is_some_and(|label| label != self.label(to)))
    }

    fn is_cut_off(&self, block: Block) -> bool {
        let lost = self.edges.lost[block.index()] as usize;
        lost > 0 && lost == self.cfg.predecessors(block).len()
    }

    /// Notes that an operand of `last` has just become a constant.
    pub(super) fn note_decision(&mut self, last: Value) {
        let Some((target, from)) = sole_target(&self.function, last).zip(self.block_of(last))
        else {
            return;
        };
        self.edges.lost.resize(self.function.blocks().len(), 0);
        if !self.is_cut_off(from) {
            self.lose_edges(from, |label| label != target);
        }
        while let Some(block) = self.edges.pending.pop() {
            // The edges that its own constant ruled out may have been counted already.
            let last = self.last_inst(block).expect("a block has a terminator");
            let taken = sole_target(&self.function, last);
            self.lose_edges(block, |label| taken.is_none_or(|taken| label == taken));
        }
    }

    fn lose_edges(&mut self, from: Block, is_lost: impl Fn(Value) -> bool) {
        let last = self.last_inst(from).expect("a block has a terminator");
        for index in 0..self.function.operands(last).len() {
            let label = self.function.operands(last)[index];
            let Some(to) = self.labelled_block(label).filter(|_| is_lost(label)) else { continue };
            self.edges.lost[to.index()] += 1;
            if self.is_cut_off(to) {
                self.edges.pending.push(to);
            }
            let mut next = self.function.first_inst(to);
            while let Some(phi) = next.filter(|&inst| self.op(inst) == Op::Phi) {
                self.wake(phi);
                next = self.function.next_inst(phi);
            }
        }
    }
}
