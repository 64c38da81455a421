//! The promises that the second function may add to a call, since the first is held to them anyway.

use castopt_ir::{Class, Format, Op, Promise, Value};

use super::Walk;
use super::graph::{FIRST, Node};
use crate::fine_print::{Clause, Place, excess};

impl Walk<'_, '_> {
    /// What keeps an instruction with these clauses from standing for the step with this index,
    /// given that its operands refine the step's.
    pub(super) fn excess(
        &mut self,
        step: usize,
        inst: Value,
        clauses: &[Clause],
    ) -> Option<String> {
        let mut clauses = clauses.to_vec();
        clauses.retain(|clause| {
            self.trace.steps[step].clauses.contains(clause) || !self.is_implied(step, inst, clause)
        });
        excess(&self.trace.steps[step].clauses, &clauses)
    }

    fn is_implied(&mut self, step: usize, inst: Value, clause: &Clause) -> bool {
        let (first, twin) = (self.graph.functions[FIRST], self.trace.steps[step].inst);
        let index = match clause.place {
            Place::Argument(index) => index,
            // What unwinds out of a call unwinds out of its function. An `invoke` may catch it.
            Place::Whole if &*clause.name == "nounwind" && first.op(twin) == Op::Call => {
                let header = self.readers[FIRST].header(first.name());
                return header.contains(clause);
            }
            Place::Whole | Place::Result => return false,
        };
        let touched = self.touched(twin).into_iter().find(|it| it.0 == index).map(|it| it.1);
        match &*clause.name {
            "noundef" => touched.is_some(),
            "dereferenceable" => {
                let digits = clause.content.trim_matches(|it: char| !it.is_ascii_digit());
                touched
                    .zip(digits.parse().ok())
                    .is_some_and(|(length, promised)| length >= promised)
            }
            "nonnull" => self.passes_nonnull(step, inst, index).unwrap_or(false),
            _ => false,
        }
    }

    /// The arguments through which a copy or fill in the first function is sure to touch bytes, and
    /// how many.
    pub(super) fn touched(&self, inst: Value) -> Vec<(usize, u64)> {
        let function = self.graph.functions[FIRST];
        let &[_, _, length, is_volatile] = function.operands(inst) else { return Vec::new() };
        let is_plain = function.op(inst).is(Class::BULK)
            && function.int(is_volatile).is_some_and(|it| it.is_zero());
        let length = function.int(length).and_then(|it| it.to_u64());
        let pointers = (0..2).filter(|&index| function.ty(function.operands(inst)[index]).is_ptr());
        pointers
            .filter_map(|index| Some((index, length.filter(|&it| is_plain && it > 0)?)))
            .collect()
    }

    /// Whether `nonnull` on the argument with this index makes no poison that the step does not have.
    fn passes_nonnull(&mut self, step: usize, call: Value, index: usize) -> Option<bool> {
        let function = self.graph.function();
        let argument = *function.call_args(call).get(index)?;
        let theirs = self.operand(argument).ok()?;
        if self.is_nonnull(theirs, step) {
            return Some(true);
        }
        let (step, callee) = (&self.trace.steps[step], function.op(call).format() == Format::Call);
        let (ours, facts) =
            (*step.signature.operands.get(index + usize::from(callee))?, step.before.facts);
        let promise = Promise { nonnull: true, ..Promise::default() };
        let theirs = self.graph.promised(theirs, promise, argument);
        Some(self.shows(ours, theirs, facts))
    }

    /// Whether a pointer is plainly poison or else not null when the step with this index runs.
    fn is_nonnull(&self, pointer: Node, step: usize) -> bool {
        let has_run =
            |&at: &usize| at <= step && self.cfg.dominates(self.trace.steps[at].block, self.block);
        let mut accesses = self.trace.dereferences.get(&pointer).into_iter().flatten();
        self.graph.is_nonnull(pointer) || accesses.any(has_run)
    }
}
