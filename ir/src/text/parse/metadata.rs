//! Metadata as operands and attachments, and debug records.

use super::Parser;
use super::attributes::Said;
use crate::attachments::Kind;
use crate::text::error::Parsed;
use crate::text::keyword::Facts;
use crate::text::lexer::Lexer;
use crate::text::name::unescape;
use crate::text::source_map::Role;
use crate::{Constant, Type};

impl Lexer<'_> {
    /// Passes `!7`, `!"text"`, `!{...}` or `!Name(...)`.
    #[inline(always)]
    pub fn skip_metadata(&mut self) -> Parsed {
        let end = self.after_digits(self.pos + 1);
        if self.peek() != b'!' || end == self.pos + 1 {
            return self.skip_metadata_node();
        }
        self.jump(end);
        Ok(())
    }

    #[inline(never)]
    fn skip_metadata_node(&mut self) -> Parsed {
        if self.peek() != b'!' {
            return Err(self.expected("metadata"));
        }
        match (self.metadata_name(), self.peek()) {
            ([], b'"') => self.string().map(drop),
            ([b'0'..=b'9', ..], _) => Ok(()),
            ([], b'{') | ([_, ..], b'(') => self.skip_group(),
            _ => Err(self.expected("a metadata node")),
        }
    }
}

impl Parser<'_, '_> {
    /// Parses `!name !node`.
    #[inline(always)]
    pub(super) fn attachment(&mut self, said: &mut Said) -> Parsed {
        if self.lex.peek() != b'!' {
            return Err(self.lex.expected("metadata"));
        }
        let (start, name) = (self.lex.pos + 1, self.lex.metadata_name());
        let kind = match Kind::named(name) {
            Kind::Unknown => Kind::named(&unescape(name)),
            kind => kind,
        };
        match kind {
            Kind::Dbg => said.facts |= Facts::LOCATED,
            Kind::NoUndef => said.facts |= Facts::NOUNDEF,
            Kind::Range => {
                said.facts |= Facts::ANNOTATED;
                said.range = self.range_bounds().unwrap_or(0);
            }
            Kind::NonNull | Kind::Align | Kind::FpMath | Kind::NoFpClass => {
                said.facts |= Facts::ANNOTATED
            }
            _ => {}
        }
        let (name, node) = (self.lex.since(start), self.lex.pos);
        self.lex.skip_metadata()?;
        self.function.attached.push(kind, name, self.lex.since(node));
        Ok(())
    }

    /// Where the bounds start in the `!range` node that is next.
    fn range_bounds(&self) -> Option<u32> {
        match self.lex.second() {
            b'{' => Some(self.lex.pos as u32 + 2),
            b'0'..=b'9' => {
                Some(self.outline.range_nodes.get(&self.lex.digits(self.lex.pos + 1).0)? + 2)
            }
            _ => None,
        }
    }

    /// Parses any `, !name !node`.
    #[inline(always)]
    pub(super) fn attachments(&mut self, said: &mut Said) -> Parsed {
        // Looking for another operand may have passed the first comma.
        while self.lex.eat(b',')
            || self.lex.peek() == b'!' && self.lex.byte(self.lex.end - 1) == b','
        {
            self.attachment(said)?;
        }
        Ok(())
    }

    /// Parses what follows the type `metadata`. The locals that it wraps are no operands: they
    /// need not dominate it, and it does not keep them alive.
    #[inline]
    fn metadata(&mut self) -> Parsed {
        if self.lex.peek() != b'!' {
            return self.wrapped_value();
        }
        if !self.lex.eat_word("!DIArgList") {
            return self.lex.skip_metadata();
        }
        self.lex.expect(b'(')?;
        self.list(b')', Self::wrapped_value)
    }

    #[inline]
    fn wrapped_value(&mut self) -> Parsed {
        self.function.debug.is_wanted = true;
        let ty = self.ty()?;
        if self.lex.peek() == b'%' { self.local(ty).map(drop) } else { self.skip_constant(ty) }
    }

    /// Parses an argument of type `metadata`, which is a carried constant.
    pub(super) fn metadata_operand(&mut self) -> Parsed {
        let start = self.lex.pos;
        self.metadata()?;
        let text = self.function.add_text(&self.lex.text[start..self.lex.end]);
        let value = self.function.add_constant(Type::METADATA, Constant::Carried(text));
        self.function.operands.push(value);
        Ok(())
    }

    /// Parses `#dbg_value(...)` or another debug record.
    pub(super) fn debug_record(&mut self) -> Parsed {
        if !self.lex.text[self.lex.pos..].starts_with(b"#dbg_") {
            return Err(self.lex.expected("an instruction"));
        }
        let mention = self.open_mention(self.lex.pos, Role::Debug);
        self.lex.name()?;
        self.lex.expect(b'(')?;
        self.list(b')', Self::metadata)?;
        self.close_mention(mention);
        Ok(())
    }
}
