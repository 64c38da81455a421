//! The sign that an `nsz` operation picks for a zero, which all its users must see alike.

use castopt_ir::{Flags, Op, Value};
use rustc_hash::FxHashSet;

use super::Cx;
use super::census::computes;

/// How many instructions are looked through from each value.
const STEPS: u32 = 24;

impl Cx {
    /// Whether `value` has `nsz` and several users, so that looking past it for one is wrong.
    pub fn shares_a_sign(&self, value: Value) -> bool {
        self.has(value, Flags::NSZ) && self.uses(value) > 1
    }

    /// Whether the proposal, whose uses have been counted, leaves an `nsz` operation to its other
    /// users and goes round it.
    pub(super) fn splits_a_sign(&mut self) -> bool {
        if !self.census.flags.contains(Flags::NSZ) {
            return false;
        }
        let mut read = std::mem::take(&mut self.proposal.read);
        let new = self.proposal.placements.iter().map(|placement| placement.inst);
        let kept = new.filter(|&inst| self.info(inst).live).flat_map(|inst| self.operands(inst));
        for &value in kept.chain(self.proposal.replacements.iter().map(|(_, new)| new)) {
            self.search(value, &mut { STEPS }, &mut |value| (!read.insert(value)).then_some(false));
        }
        let splits = self.proposal.adjustments.iter().any(|&(value, change)| {
            change < 0 && self.info(value).live && self.is_left_with_a_sign(value, &read)
        });
        read.clear();
        self.proposal.read = read;
        splits
    }

    /// Whether `value` shows the sign of an `nsz` operation other than through what is `read`.
    fn is_left_with_a_sign(&self, value: Value, read: &FxHashSet<Value>) -> bool {
        self.search(value, &mut { STEPS }, &mut |value| match read.contains(&value) {
            true => Some(false),
            false => self.has(value, Flags::NSZ).then_some(true),
        })
    }

    /// Asks of `value` and of each value whose sign it may show, until one path ends in `true`.
    fn search(
        &self,
        value: Value,
        steps: &mut u32,
        ask: &mut impl FnMut(Value) -> Option<bool>,
    ) -> bool {
        let op = self.op(value);
        ask(value).unwrap_or_else(|| {
            *steps = steps.saturating_sub(1);
            let hides_signs = matches!(op, Op::FPToUI | Op::FPToSI | Op::FCmp) || !computes(op);
            let mut operands =
                self.operands(value).iter().take(if hides_signs { 0 } else { *steps as usize });
            operands.any(|&operand| self.search(operand, steps, ask))
        })
    }
}
