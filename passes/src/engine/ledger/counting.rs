//! The use counts that a proposal would leave, and the instructions that would die.

use castopt_ir::{Op, Type, Value};
use smallvec::SmallVec;

use super::{Ledger, Refusal, Tally, Weighing};
use crate::analysis::Matcher;
use crate::graph::FEW;

impl Weighing<'_> {
    pub(super) fn count_uses(&mut self) {
        let (cx, proposal) = (self.cx, self.proposal);
        for &(old, new) in &proposal.replacements {
            // An instruction with no value is kept as if it had one use.
            let uses = cx.use_count(old) as i32;
            self.tally(old).change -= uses;
            self.tally(new).change += uses + i32::from(cx.ty(new) == Type::VOID);
            self.kill(old);
        }
        proposal.placements.iter().for_each(|placement| self.count_operands(placement.inst, 1));
        for placement in &proposal.placements {
            if self.uses_left(placement.inst) == 0 {
                self.kill(placement.inst);
            }
        }
        let released = self.release_operands(0);
        self.kill_cycles();
        self.release_operands(released);

        let Ledger { added, removed, dying, tallies, .. } = &mut *self.ledger;
        added.clear();
        let placed = proposal.placements.iter().map(|placement| placement.inst);
        added.extend(placed.filter(|inst| !tallies[inst.as_u32() as usize].dies));
        removed.clear();
        removed.extend(dying.iter().filter(|&&inst| !cx.is_new(inst)));
    }

    #[inline]
    fn tally(&mut self, value: Value) -> &mut Tally {
        let tally = &mut self.ledger.tallies[value.as_u32() as usize];
        if !std::mem::replace(&mut tally.is_touched, true) {
            self.ledger.touched.push(value);
        }
        tally
    }

    #[inline]
    fn uses_left(&self, value: Value) -> i32 {
        self.cx.use_count(value) as i32 + self.ledger.change(value)
    }

    /// Counts the uses that an instruction makes in (`sign` is 1) or out (-1).
    fn count_operands(&mut self, inst: Value, sign: i32) {
        let cx = self.cx;
        for &operand in cx.function().operands(inst) {
            let operand = self.proposal.after_replacement(operand);
            if cx.op(operand).is_inst() {
                self.tally(operand).change += sign;
                if self.uses_left(operand) == 0 && cx.effects(operand).is_removable() {
                    self.kill(operand);
                }
            }
        }
    }

    fn kill(&mut self, inst: Value) {
        if !std::mem::replace(&mut self.tally(inst).dies, true) {
            self.ledger.dying.push(inst);
        }
    }

    /// Counts out the dying from index `next` on, and all that die with them.
    fn release_operands(&mut self, mut next: usize) -> usize {
        while let Some(&inst) = self.ledger.dying.get(next) {
            self.count_operands(inst, -1);
            next += 1;
        }
        next
    }

    /// Kills the largest set of suspects that nothing outside the set uses.
    fn kill_cycles(&mut self) {
        if self.proposal.suspects.is_empty() {
            return;
        }
        let mut set: SmallVec<[Value; 64]> = SmallVec::new();
        for &suspect in &self.proposal.suspects {
            if !self.ledger.dies(suspect) && !self.cx.is_new(suspect) && !set.contains(&suspect) {
                self.cx.watch_users(suspect, FEW);
                set.push(suspect);
            }
        }
        let uses_within = |set: &[Value], value| {
            let operands = set.iter().flat_map(|&user| self.cx.operands(user));
            operands.filter(|&&operand| self.proposal.after_replacement(operand) == value).count()
        };
        while let Some(used) =
            set.iter().position(|&value| self.uses_left(value) as usize > uses_within(&set, value))
        {
            set.swap_remove(used);
        }
        set.into_iter().for_each(|inst| self.kill(inst));
    }
}

impl Ledger {
    /// Has the root visited again if what was counted changes so that the refusal might not stand.
    pub fn watch_counts(&self, cx: &Matcher, refusal: Refusal) {
        let sums = &self.sums;
        let is_close = refusal != Refusal::NoGain || sums.casts() == 0 && sums.instructions() == 0;
        for &value in self.touched.iter().filter(|&&value| !cx.is_new(value)) {
            let lost = -self.change(value);
            if self.dies(value) {
                cx.watch(value);
                if is_close {
                    cx.watch_users(value, FEW);
                }
            } else if lost > 0 && !matches!(cx.op(value), Op::Param | Op::Const) {
                cx.watch_users(value, lost as usize);
            }
        }
    }
}
