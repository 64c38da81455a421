//! The instructions that are known only by their operands.

use super::Parser;
use crate::Op;
use crate::Type;
use crate::text::error::Parsed;

impl Parser<'_, '_> {
    /// Parses an instruction that is known only by its operands and its result's type.
    #[inline(never)]
    pub(super) fn carried(&mut self, op: Op) -> Parsed<Type> {
        match op {
            Op::IndirectBr => {
                self.typed_operand()?;
                self.lex.expect(b',')?;
                self.label_list()?;
            }
            Op::Resume => drop(self.typed_operand()?),
            Op::Fence => self.orderings(1)?,
            Op::VAArg => {
                self.typed_operand()?;
                self.lex.expect(b',')?;
                return self.ty();
            }
            Op::CmpXchg | Op::AtomicRmw => return self.atomic_update(op),
            Op::LandingPad => {
                let ty = self.ty()?;
                self.lex.eat_word("cleanup");
                while self.lex.eat_word("catch") || self.lex.eat_word("filter") {
                    self.typed_operand()?;
                }
                return Ok(ty);
            }
            _ => return self.funclet(op),
        }
        Ok(Type::VOID)
    }

    /// Parses an instruction of Windows exception handling.
    fn funclet(&mut self, op: Op) -> Parsed<Type> {
        let leaves = matches!(op, Op::CatchRet | Op::CleanupRet);
        self.lex.expect_word(if leaves { "from" } else { "within" })?;
        self.operand(Type::TOKEN)?;
        match op {
            Op::CatchRet => {
                self.lex.expect_word("to")?;
                self.label_operand()?;
            }
            Op::CatchSwitch | Op::CleanupRet => {
                if op == Op::CatchSwitch {
                    self.label_list()?;
                }
                self.lex.expect_word("unwind")?;
                if self.lex.eat_word("to") {
                    self.lex.expect_word("caller")?
                } else {
                    self.label_operand()?
                }
            }
            _ => {
                self.lex.expect(b'[')?;
                self.list(b']', Self::any_operand)?;
            }
        }
        Ok(if leaves { Type::VOID } else { Type::TOKEN })
    }
}
