//! Questions about a function that change nothing: why a rule does not fire, and what is known.

use std::fmt;

use castopt_ir::{Cfg, Function, Int, Range, Value};

use crate::analysis::{KnownBits, pairs};
use crate::guard::take_last_failed;
use crate::optimizer::has_casts;
use crate::rules::rule::Action;
use crate::{Declined, Guard, Optimizer, Reason, Refusal, Rule, RuleSet, Sums};

/// A rule that replaces instructions of some opcode, and does not replace this one.
#[derive(Clone, Copy, Debug)]
pub struct Miss {
    /// The rule.
    pub rule: &'static Rule,
    /// The instruction.
    pub inst: Value,
    /// What stops it.
    pub obstacle: Obstacle,
}

/// What stops a rule, in the order in which they are met.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Obstacle {
    /// It is not among the optimizer's rules.
    Disabled,
    /// No cast is near, so the instruction is offered to no rule.
    FarFromCasts,
    /// No operand has one of the opcodes that its row names.
    OperandKey,
    /// The hint in its row, which has this name, does not hold.
    HintKey(&'static str),
    /// It gave up, and this is the last condition that failed.
    Guard(Guard),
    /// It gave up, though no condition failed: the code does not have the shape that it looks for.
    Pattern,
    /// The ledger refused its proposal, which has these sums.
    Ledger(Refusal, Sums),
    /// Nothing does. The function has not been folded to the end.
    Nothing,
}

impl Obstacle {
    /// A short name for tools: `disabled`, `key`, `guard`, `pattern`, `ledger` or `nothing`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Disabled => "disabled",
            Self::FarFromCasts | Self::OperandKey | Self::HintKey(_) => "key",
            Self::Guard(_) => "guard",
            Self::Pattern => "pattern",
            Self::Ledger(..) => "ledger",
            Self::Nothing => "nothing",
        }
    }
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Disabled => f.write_str("the rule is turned off"),
            Self::FarFromCasts => f.write_str("key: no cast is near"),
            Self::OperandKey => f.write_str("key: no operand has an opcode that its row names"),
            Self::HintKey(hint) => write!(f, "key: its row asks for `{hint}`"),
            Self::Guard(Guard { place, is_for_soundness }) => {
                let kind = if *is_for_soundness { "soundness condition" } else { "filter" };
                // A package's files have the whole path of wherever it was unpacked.
                let file = place.file().rsplit("src/").next().unwrap_or_default();
                write!(f, "guard: the {kind} at passes/src/{file}:{} fails", place.line())
            }
            Self::Pattern => f.write_str("its pattern does not match"),
            Self::Ledger(Refusal::NoGain, sums) => write!(f, "ledger: it is no gain: {sums}"),
            Self::Ledger(refusal, _) => write!(f, "ledger: {refusal}"),
            Self::Nothing => f.write_str("nothing stops it; the run did not get here"),
        }
    }
}

impl Optimizer {
    /// What stops each of the rules that `asked` gives for an instruction, of those that replace
    /// its opcode. Fold the function first.
    pub fn misses(
        &mut self,
        function: &mut Function,
        mut asked: impl FnMut(&Function, Value) -> RuleSet,
    ) -> Vec<Miss> {
        self.with_function(function, Cfg::compute, |this| {
            let mut misses = Vec::new();
            for (inst, is_near) in this.analyse() {
                let function = this.engine.matcher().function();
                let (op, rules) = (function.op(inst), asked(function, inst));
                for rule in rules.iter().filter(|rule| rule.roots().any(|root| root == op)) {
                    let obstacle = match this.options.rules.contains(rule) {
                        false => Obstacle::Disabled,
                        true if is_near => this.obstacle(rule, inst),
                        true => Obstacle::FarFromCasts,
                    };
                    misses.push(Miss { rule, inst, obstacle });
                }
            }
            misses
        })
    }

    /// The least range that the analyses know each of `values` to be in; `None` if that is all.
    pub fn ranges(&mut self, function: &mut Function, values: &[Value]) -> Vec<Option<Range>> {
        self.with_function(function, Cfg::compute, |this| {
            this.analyse();
            let cx = &*this.engine.matcher();
            let range = |&value: &Value| {
                cx.move_anchor(value);
                let KnownBits { width, min, max, .. } = cx.known_bits(value)?;
                let [low, high] = [min, max.wrapping_add(1)].map(|end| Int::signed(width, end));
                (low != high).then_some(Range { low, high })
            };
            values.iter().map(range).collect()
        })
    }

    /// Each cast of a cast in the engine's function that stays for a reason worth telling.
    pub(crate) fn declined_pairs(&mut self) -> Vec<Declined> {
        let function = self.engine.matcher().function();
        let is_cast = |value| function.op(value).is_cast();
        if !function.all_insts().any(|inst| is_cast(inst) && is_cast(function.operands(inst)[0])) {
            return Vec::new();
        }
        let insts = self.analyse().into_iter();
        insts.filter_map(|(inst, _)| Some(Declined { inst, reason: self.reason(inst)? })).collect()
    }

    fn reason(&mut self, outer: Value) -> Option<Reason> {
        let cx = &*self.engine.matcher();
        let inner = cx.op(outer).is_cast().then(|| cx.arg(outer, 0))?;
        let rules = Some(self.dispatch.by_root(cx.op(outer))).filter(|_| cx.op(inner).is_cast())?;
        let by_table = pairs::merge(cx, cx.inst(outer), inner).err().flatten();
        let is_shared = cx.is_shared(inner);
        let meets = |this: &mut Self, wanted| {
            rules.iter().any(|rule| match this.obstacle(rule, outer) {
                Obstacle::Nothing => wanted == Ok(()),
                Obstacle::Ledger(refusal, _) => wanted == Err(refusal),
                _ => false,
            })
        };
        if meets(self, Ok(())) || rules == RuleSet::NONE {
            return None;
        }
        let dearer = |this| meets(this, Err(Refusal::Dearer)).then_some(Reason::Dearer);
        by_table.or_else(|| dearer(self)).or_else(|| {
            let uses = self.engine.matcher().graph_mut().pretend_use_count(inner, 1);
            let folds_alone = is_shared && meets(self, Ok(()));
            self.engine.matcher().graph_mut().pretend_use_count(inner, uses);
            (folds_alone || meets(self, Err(Refusal::SplitsAChoice))).then_some(Reason::OtherUsers)
        })
    }

    /// Visits the function and tries no rule. Lists the instructions, each with whether it was due.
    fn analyse(&mut self) -> Vec<(Value, bool)> {
        self.engine.start(true);
        self.engine.end_deferring();
        let cx = self.engine.matcher();
        let (insts, mut due) = (cx.all_reachable(), vec![false; cx.first_new()]);
        while let Some(inst) = cx.graph_mut().next_due() {
            cx.refresh(inst);
            due[inst.as_u32() as usize] = cx.is_root(inst);
        }
        let has_casts = has_casts(cx.function());
        insts.into_iter().map(|inst| (inst, has_casts && due[inst.as_u32() as usize])).collect()
    }

    fn obstacle(&mut self, rule: &Rule, root: Value) -> Obstacle {
        let Action::Rewrite { rewrite, hint, .. } = rule.action else { return Obstacle::Pattern };
        let cx = &*self.engine.matcher();
        let [by_operands, by_hints] = self.dispatch.by_other_keys(cx, root);
        if !by_operands.contains(rule) {
            return Obstacle::OperandKey;
        }
        if !by_hints.contains(rule) {
            return Obstacle::HintKey(hint.name());
        }
        cx.move_anchor(root);
        take_last_failed();
        match self.engine.rehearse(rewrite, root) {
            Ok(()) => Obstacle::Nothing,
            Err(Some(refusal)) => Obstacle::Ledger(refusal, self.engine.sums()),
            Err(None) => take_last_failed().map_or(Obstacle::Pattern, Obstacle::Guard),
        }
    }
}
