//! Picks the few rules that are worth trying on an instruction, by the keys in their rows.

use castopt_ir::{Op, Value};

use crate::RuleSet;
use crate::engine::{Cx, Hint};
use crate::rule::Action;

/// The rules of a set, indexed by each of their keys.
pub struct Dispatch {
    by_root: [RuleSet; Op::ALL.len()],
    by_operand: [RuleSet; Op::ALL.len()],
    /// The rules that ask nothing of the operands' opcodes.
    any_operand: RuleSet,
    /// For each set of hints, the rules that ask for no other.
    by_hints: [RuleSet; Hint::SETS],
}

impl Dispatch {
    pub fn new(rules: RuleSet) -> Self {
        let mut dispatch = Self {
            by_root: [RuleSet::NONE; _],
            by_operand: [RuleSet::NONE; _],
            any_operand: RuleSet::NONE,
            by_hints: [RuleSet::NONE; _],
        };
        for rule in rules.iter() {
            let Action::Rewrite { operands, hint, .. } = rule.action else { continue };
            rule.roots().for_each(|op| dispatch.by_root[op as usize].insert(rule));
            for &op in operands.iter().copied().flatten() {
                dispatch.by_operand[op as usize].insert(rule);
            }
            if operands.is_empty() {
                dispatch.any_operand.insert(rule);
            }
            for hints in (0..Hint::SETS).filter(|hints| hints & hint as usize == hint as usize) {
                dispatch.by_hints[hints].insert(rule);
            }
        }
        dispatch
    }

    /// The rules whose keys `inst` has, if there are any.
    #[inline]
    pub fn rules_for(&self, cx: &Cx, inst: Value) -> Option<RuleSet> {
        let some = |rules| Some(rules).filter(|&rules| rules != RuleSet::NONE);
        let rules = some(self.by_root[cx.op(inst) as usize])?;
        let (mut by_operands, mut hints) = (self.any_operand, cx.info(inst).near.hints());
        let mut are_constants = true;
        for &operand in cx.operands(inst).iter().take(3) {
            by_operands = by_operands | self.by_operand[cx.op(operand) as usize];
            are_constants &= cx.is_constant(operand);
        }
        hints |= if are_constants { Hint::OnConstants as usize } else { 0 };
        some(rules & by_operands & self.by_hints[hints])
    }
}
