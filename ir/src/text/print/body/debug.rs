//! Puts debug records, and the new instructions around them, in their places.

use super::Body;
use crate::text::print::debug::Statement;
use crate::text::source_map::{Mention, Role};
use crate::{Effects, Op};

/// How many new instructions in a row are searched for those that a record names.
const LOOKS: usize = 64;

impl Body<'_, '_> {
    /// Prints a record that is in the text. New instructions go after it, except among the phis or
    /// just after them, or if it names them.
    pub(super) fn debug(&mut self, mention: &Mention) {
        self.insert_before(mention, |function, new| {
            function.op(new) == Op::Phi
                || function.span(new).is_some_and(|span| span < { mention.span })
                    && !function.op(new).is_terminator()
        });
        let index = self.index - 1;
        let Some((_, statement)) = self.plan.rewritten.pop_if(|next| next.0 == index) else {
            return;
        };
        if let Some(statement) = statement {
            self.define_for(&statement, mention);
            self.splicer.cut(mention.span).extend(statement.text);
        } else {
            self.splicer.delete(mention.span);
        }
        self.skip_inside(mention);
    }

    /// Prints the pending new instructions up to the last that a record names.
    fn define_for(&mut self, statement: &Statement, before: &Mention) {
        let function = self.function;
        let pending = std::iter::successors(self.pending, |&inst| function.next_inst(inst));
        let new = pending.take_while(|&inst| function.definition(inst).is_none()).take(LOOKS);
        let is_read = |&new: &_| statement.reads.iter().any(|&read| function.resolve(read) == new);
        if let Some(last) = new.filter(is_read).last() {
            self.insert_before(before, |_, new| Some(new) != function.next_inst(last));
        }
    }

    /// Prints a statement, after the records that are owed to an earlier store or label. They
    /// wait for the last phi or pad.
    #[inline(never)]
    pub(super) fn statement_with_records(&mut self, mention: &Mention) {
        let leads = |op: Op| op == Op::Phi || op.effects().contains(Effects::PAD);
        match mention.role {
            Role::Inst | Role::Moved if leads(self.function.op(mention.value)) => {}
            Role::Inst | Role::Moved | Role::Debug if !self.owed.is_empty() => self.pay(mention),
            Role::Label => self.owed.clear(),
            _ => {}
        }
        self.owed.extend(self.plan.added.remove(&(self.index - 1)).into_iter().flatten());
        self.statement(mention);
    }

    fn pay(&mut self, before: &Mention) {
        self.insert_before(before, |function, new| function.op(new) == Op::Phi);
        for statement in std::mem::take(&mut self.owed) {
            self.define_for(&statement, before);
            self.insert_line(before, |body, _| body.splicer.piece.text.extend(statement.text));
        }
    }
}
