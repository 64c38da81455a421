//! The use counts that a proposal would leave, and the instructions that would die.

use castopt_ir::{Type, Value};
use cranelift_entity::EntityRef;
use smallvec::SmallVec;

use super::Cx;
use super::cost::Measure;
use super::uses::is_counted;

impl Cx {
    /// Makes the use counts those of the rewritten function, and finds what dies.
    pub(super) fn count_uses(&mut self) {
        let proposal = &mut self.proposal;
        proposal.measure = Measure::default();
        proposal.adjustments.clear();
        proposal.dying.clear();
        for index in 0..self.proposal.replacements.len() {
            let (old, new) = self.proposal.replacements[index];
            // An instruction with no value is kept as if it had one use.
            let uses = self.uses(old) as i32;
            self.adjust(old, -uses);
            self.adjust(new, uses + i32::from(self.ty(new) == Type::VOID));
            self.kill(old);
        }
        for index in 0..self.proposal.placements.len() {
            let inst = self.proposal.placements[index].inst;
            self.info_mut(inst).set_live(true);
            self.weigh(inst, 1);
        }
        for index in 0..self.proposal.placements.len() {
            let inst = self.proposal.placements[index].inst;
            if self.uses(inst) == 0 {
                self.kill(inst);
            }
        }
        let released = self.release_operands(0);
        self.kill_cycles();
        self.release_operands(released);
    }

    fn adjust(&mut self, value: Value, change: i32) {
        let uses = &mut self.info_mut(value).uses;
        *uses = uses.wrapping_add_signed(change);
        self.proposal.adjustments.push((value, change));
        if self.op(value).is_cast() {
            self.proposal.measure.uses_of_casts += change;
        }
    }

    /// Counts an instruction and its uses in (`sign` is 1) or out (-1).
    fn weigh(&mut self, inst: Value, sign: i32) {
        self.proposal.measure.instructions += sign;
        self.proposal.measure.casts += sign * i32::from(self.op(inst).is_cast());
        for index in 0..self.operands(inst).len() {
            let operand = self.after_replacement(self.operands(inst)[index]);
            if !is_counted(self.op(operand)) {
                continue;
            }
            self.adjust(operand, sign);
            if self.uses(operand) == 0 && self.effects(operand).is_removable() {
                self.kill(operand);
            }
        }
    }

    fn kill(&mut self, inst: Value) {
        if self.info(inst).is_live() {
            self.info_mut(inst).set_live(false);
            self.proposal.dying.push(inst);
        }
    }

    /// Counts out the dying from index `next` on, and all that die with them.
    fn release_operands(&mut self, mut next: usize) -> usize {
        while let Some(&inst) = self.proposal.dying.get(next) {
            self.weigh(inst, -1);
            next += 1;
        }
        next
    }

    /// Kills the largest set of suspects that nothing outside the set uses.
    fn kill_cycles(&mut self) {
        let mut set: SmallVec<[Value; 64]> = SmallVec::new();
        for &suspect in &self.proposal.suspects {
            if self.info(suspect).is_live() && !self.is_new(suspect) && !set.contains(&suspect) {
                set.push(suspect);
            }
        }
        let uses_within = |set: &[Value], value| {
            let operands = set.iter().flat_map(|&user| self.operands(user));
            operands.filter(|&&operand| self.after_replacement(operand) == value).count()
        };
        while let Some(used) =
            set.iter().position(|&value| self.uses(value) as usize > uses_within(&set, value))
        {
            set.swap_remove(used);
        }
        set.into_iter().for_each(|inst| self.kill(inst));
    }

    pub(super) fn undo_counts(&mut self) {
        let Self { info, proposal, .. } = self;
        for &(value, change) in proposal.adjustments.iter().rev() {
            let uses = &mut info[value.index()].uses;
            *uses = uses.wrapping_add_signed(-change);
        }
        proposal.dying.iter().for_each(|inst| info[inst.index()].set_live(true));
    }

    #[inline]
    pub(super) fn after_replacement(&self, value: Value) -> Value {
        self.proposal.replacements.iter().find(|pair| pair.0 == value).map_or(value, |pair| pair.1)
    }
}
