//! Picks the few rules that are worth trying on an instruction, by the keys in their rows.

use castopt_ir::{Op, Value};

use crate::RuleSet;
use crate::analysis::Matcher;
use crate::rules::rule::{Action, Hint};

/// How many sets of hints there are.
const HINT_SETS: usize = 32;

/// The rules of a set, indexed by each of their keys.
pub struct Dispatch {
    by_root: [RuleSet; Op::ALL.len()],
    by_operand: [RuleSet; Op::ALL.len()],
    /// The rules that ask nothing of the operands' opcodes.
    any_operand: RuleSet,
    /// For each set of hints, the rules that ask for no other.
    by_hints: [RuleSet; HINT_SETS],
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
            for hints in (0..HINT_SETS).filter(|hints| hints & hint as usize == hint as usize) {
                dispatch.by_hints[hints].insert(rule);
            }
        }
        dispatch
    }

    /// The rules that replace this opcode.
    #[inline]
    pub fn by_root(&self, op: Op) -> RuleSet {
        self.by_root[op as usize]
    }

    /// The rules that the operands of `inst` allow, and those that its hints allow.
    #[inline]
    pub fn by_other_keys(&self, cx: &Matcher, inst: Value) -> [RuleSet; 2] {
        let (operands, sources) = (cx.function().operands(inst), cx.cached_sources(inst));
        let (mut by_operands, mut are_constants) = (self.any_operand, true);
        for &operand in operands.iter().take(3) {
            by_operands = by_operands | self.by_operand[cx.op(operand) as usize];
            are_constants &= cx.is_constant(operand);
        }
        let has_lanes = |&x: &Value| cx.ty(x).is_vector() || cx.op(x) == Op::ExtractElement;
        let hint = |holds, hint: Hint| if holds { hint as usize } else { 0 };
        let hints = hint(sources.follows_a_cast(), Hint::AfterCast)
            | hint(sources.casts > 1, Hint::AfterCasts)
            | hint(sources.follows_a_boolean(), Hint::AfterBoolean)
            | hint(are_constants, Hint::OnConstants)
            | hint(
                cx.ty(inst).is_vector() || operands.first().is_some_and(has_lanes),
                Hint::OnLanes,
            );
        [by_operands, self.by_hints[hints]]
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_root_in_the_table_is_visited() {
        for rule in &crate::RULES {
            assert_eq!(
                rule.roots().find(|&op| !crate::graph::has_rules(op)),
                None,
                "{}",
                rule.name
            );
        }
    }
}
