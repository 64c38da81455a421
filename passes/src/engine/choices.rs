//! Float operations that may give either of two results. All users of one must see the same.

use castopt_ir::{Flags, Inst, Op, Value};
use rustc_hash::FxHashSet;

use super::Cx;
use super::census::computes;

/// How many instructions are looked through from each value.
const STEPS: u32 = 24;

/// Whether an instruction picks the sign of a zero, or between a signalling NaN and a number.
#[inline]
pub(super) fn makes_a_choice(inst: Inst) -> bool {
    inst.flags.contains(Flags::NSZ) || matches!(inst.op, Op::MinNum | Op::MaxNum)
}

impl Cx {
    /// Whether `value` has `nsz` and several users, so that looking past it for one is wrong. The
    /// ledger cannot tell if one proposal both reads it and looks past it.
    pub fn shares_a_sign(&self, value: Value) -> bool {
        self.has(value, Flags::NSZ) && self.uses(value) > 1
    }

    /// Whether the proposal, whose uses have been counted, leaves such an operation to its other
    /// users and goes round it.
    pub(super) fn splits_a_choice(&mut self) -> bool {
        if !self.census.has_choices {
            return false;
        }
        let mut read = std::mem::take(&mut self.proposal.read);
        let new = self.proposal.placements.iter().map(|placement| placement.inst);
        let kept = new.filter(|&inst| self.info(inst).is_live());
        read.extend(kept.flat_map(|inst| self.operands(inst)));
        for &(_, new) in self.proposal.replacements.iter().filter(|pair| !self.is_new(pair.1)) {
            // An old value that stands in for an equal one reads what that did, but past a phi
            // there may be another run of the same instruction.
            let mut note =
                |value| (!read.insert(value) || self.op(value) == Op::Phi).then_some(false);
            self.search(new, &mut { STEPS }, &mut note);
        }
        let splits = self.proposal.adjustments.iter().any(|&(value, change)| {
            change < 0 && self.info(value).is_live() && self.shows_a_choice(value, &read)
        });
        // Clearing takes time for all its room, which one huge phi may have made large.
        read.clear();
        read.shrink_to(1024);
        self.proposal.read = read;
        splits
    }

    /// Whether `value` shows some choice other than through what is `read`.
    fn shows_a_choice(&self, value: Value, read: &FxHashSet<Value>) -> bool {
        self.search(value, &mut { STEPS }, &mut |value| match read.contains(&value) {
            true => Some(false),
            false => makes_a_choice(self.inst(value)).then_some(true),
        })
    }

    /// Asks of `value` and of each value whose choice it may show, until one path ends in `true`.
    fn search(
        &self,
        value: Value,
        steps: &mut u32,
        ask: &mut impl FnMut(Value) -> Option<bool>,
    ) -> bool {
        let op = self.op(value);
        ask(value).unwrap_or_else(|| {
            *steps = steps.saturating_sub(1);
            let is_opaque = matches!(op, Op::FPToUI | Op::FPToSI | Op::FCmp) || !computes(op);
            let mut operands =
                self.operands(value).iter().take(if is_opaque { 0 } else { *steps as usize });
            operands.any(|&operand| self.search(operand, steps, ask))
        })
    }
}
