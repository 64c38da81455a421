//! The blocks of a function.

use cranelift_entity::packed_option::PackedOption;

use super::Parser;
use crate::function::{BlockData, Node};
use crate::text::error::Parsed;
use crate::text::name::Name;
use crate::text::source_map::Role;
use crate::{Block, Inst, Op, Type};

impl Parser<'_, '_> {
    /// Parses the blocks of a function.
    #[inline(never)]
    pub(super) fn blocks(&mut self) -> Parsed {
        while let Some(block) = self.label()? {
            let mut last = PackedOption::default();
            loop {
                if self.lex.peek() == b'#' {
                    self.debug_record()?;
                } else if self.instruction(block, &mut last)? {
                    break;
                }
            }
            self.function.blocks[block].last = last;
        }
        Ok(())
    }

    /// Starts a block, unless the body ends here.
    #[inline(always)]
    fn label(&mut self) -> Parsed<Option<Block>> {
        let (start, name) = (self.lex.pos, self.lex.label()?);
        let count = self.function.blocks.len() as u32;
        if name.is_none() && count > 0 && (self.lex.peek() == b'}' || self.lex.at("uselistorder")) {
            return Ok(None);
        }
        let mention = self.open_mention(start, Role::Label);
        let node = Node::new(Inst::new(Op::Label, Type::LABEL), 0, 0, count);
        let label = self.define(name.unwrap_or(Name::NONE), mention, node)?;
        let block = BlockData { label, first: None.into(), last: None.into() };
        Ok(Some(self.function.blocks.push(block)))
    }
}
