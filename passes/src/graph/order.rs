//! Positions, which say in constant time which of two instructions comes first.

use castopt_ir::Value;

use super::Graph;

/// The gap that the census leaves between two instructions.
pub(super) const GAP: u64 = 1 << 32;
/// The position of an instruction that never runs.
pub(super) const UNREACHABLE: u64 = u64::MAX;
/// The gap after which a new instruction goes, so that a long run of them needs no renumbering.
const STEP: u64 = 1 << 12;

impl Graph {
    /// Grows along reverse postorder. A tentative instruction has the position of its anchor.
    #[inline]
    pub fn position(&self, inst: Value) -> u64 {
        self.node(inst).position
    }

    #[inline]
    pub fn is_reachable(&self, inst: Value) -> bool {
        self.position(inst) != UNREACHABLE
    }

    /// Whether `inst` is in a block, and has always run when `later` is reached.
    #[inline]
    pub fn precedes(&self, inst: Value, later: Value) -> bool {
        let blocks = || self.block_of(inst).zip(self.block_of(later));
        self.position(inst) < self.position(later)
            && blocks().is_some_and(|(a, b)| a == b || self.cfg.dominates(a, b))
    }

    /// Gives a position to an instruction that has just been put before `next`.
    pub(super) fn number(&mut self, inst: Value, next: Value) {
        let block = self.block_of(next).expect("the instruction is in a block");
        let label = self.label(block);
        let before = |function: &castopt_ir::Function, at| function.prev_inst(at).unwrap_or(label);
        let (mut low, mut high) = (before(&self.function, inst), next);
        let room = |graph: &Self, low, high| graph.position(high) - graph.position(low);
        if !self.is_reachable(next) {
            return self.node_mut(inst).position = UNREACHABLE;
        }
        if room(self, low, high) > 1 {
            let step = STEP.min(room(self, low, high) / 2);
            return self.node_mut(inst).position = self.position(low) + step;
        }
        // Spreading out the least stretch that is this sparse takes logarithmic time on average.
        let mut gaps = 2;
        while room(self, low, high) <= gaps * gaps {
            let wider = [
                if low == label { low } else { before(&self.function, low) },
                self.function.next_inst(high).unwrap_or(high),
            ];
            if wider == [low, high] {
                break;
            }
            gaps += u64::from(wider[0] != low) + u64::from(wider[1] != high);
            [low, high] = wider;
        }
        let (step, mut at) = (room(self, low, high) / gaps, high);
        for count in (1..gaps).rev() {
            at = before(&self.function, at);
            self.node_mut(at).position = self.position(low) + count * step;
        }
    }
}
