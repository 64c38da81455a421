//! Reads a function's header or a call again, for each of its attributes.

use super::Parser;
use super::attributes::Said;
use crate::text::error::Parsed;
use crate::text::keyword::Keyword;
use crate::text::lexer::Lexer;
use crate::text::prototype::{Attribute, Heads, Position, Prototype};
use crate::{Compound, Type};

impl<'a> Parser<'_, 'a> {
    /// Reads from `define` or `declare` on.
    pub fn declared_prototype(&mut self, heads: &Heads) -> Parsed<Prototype<'a>> {
        let mut prototype = Prototype::default();
        self.lex.skip_token()?;
        while self.lex.peek() == b'!' {
            self.lex.skip_token()?;
            self.lex.skip_metadata()?;
        }
        self.prototype(heads, &mut prototype)?;
        if self.lex.keyword().0 == Keyword::Data {
            prototype.attributes.push(self.keyword_here(Position::Function));
        }
        Ok(prototype)
    }

    /// Reads from the start of a call on.
    pub fn call_prototype(&mut self, heads: &Heads) -> Parsed<Prototype<'a>> {
        let mut prototype = Prototype::default();
        if self.lex.peek() == b'%' {
            self.lex.name().and_then(|_| self.lex.expect(b'='))?;
        }
        if self.lex.keyword().0 == Keyword::MustTail {
            prototype.attributes.push(self.keyword_here(Position::Function));
        }
        self.opcode()?;
        self.prototype(heads, &mut prototype)?;
        prototype.has_bundles = self.lex.peek() == b'[';
        Ok(prototype)
    }

    /// Reads what the two have in common.
    fn prototype(&mut self, heads: &Heads, prototype: &mut Prototype<'a>) -> Parsed {
        let Prototype { attributes, fixed, types, name, .. } = prototype;
        let space = self.keywords(heads, Position::Result, attributes)?.address_space;
        let space = space.or_else(|| self.outline.layout.named_address_space(b"P"));
        let ty = self.ty()?;
        types.push(ty);
        if let Some(Compound::Function { params, variadic: true, .. }) = self.function.types.get(ty)
        {
            *fixed = Some(params.len());
        }
        match self.lex.peek() {
            b'@' => *name = Some(self.lex.name()?),
            b'%' => self.lex.skip_token()?,
            _ => self.skip_constant(Type::ptr(space.unwrap_or(0)))?,
        }
        self.lex.expect(b'(')?;
        self.list(b')', |parser| {
            let index = types.len() - 1;
            if parser.lex.eat_ellipsis() {
                fixed.get_or_insert(index);
                return Ok(());
            }
            types.push(parser.ty()?);
            if types[index + 1] != Type::METADATA {
                parser.keywords(heads, Position::Param(index), attributes)?;
            }
            while !matches!(parser.lex.peek(), b',' | b')') {
                parser.lex.skip_tree()?;
            }
            Ok(())
        })?;
        self.keywords(heads, Position::Function, attributes).map(drop)
    }

    /// Passes a run of attributes as the grammar does, then goes over it again for its keywords.
    fn keywords(
        &mut self,
        heads: &Heads,
        on: Position,
        found: &mut Vec<Attribute<'a>>,
    ) -> Parsed<Said> {
        let start = self.lex;
        let said = self.attributes()?;
        let end = std::mem::replace(&mut self.lex, start);
        while self.lex.pos < end.pos {
            if self.lex.eat(b'#') {
                let (number, after) = (self.lex.number()?, self.lex);
                // A group cannot name another.
                for &inside in heads.groups.get(&number).into_iter().flatten() {
                    self.lex = Lexer::new(after.text, inside);
                    self.keywords(&Heads::default(), on, found)?;
                }
                self.lex = after;
            } else if self.lex.peek().is_ascii_lowercase() {
                found.push(self.keyword_with_argument(on)?);
            } else {
                self.lex.skip_tree()?;
            }
        }
        self.lex = end;
        Ok(said)
    }

    fn keyword_here(&self, on: Position) -> Attribute<'a> {
        let word = self.lex.word();
        let is_known = self.lex.keyword().0 != Keyword::Unknown || word.starts_with(b"sanitize_");
        Attribute {
            on,
            word,
            is_known,
            number: None,
            pointee: None,
            end: self.lex.pos + word.len(),
        }
    }

    fn keyword_with_argument(&mut self, on: Position) -> Parsed<Attribute<'a>> {
        let mut attribute = self.keyword_here(on);
        self.lex.skip_token()?;
        let after = self.lex;
        let has_group = self.lex.eat(b'(');
        if has_group && attribute.word == b"byval" {
            let (ty, layout) = (self.ty()?, &self.outline.layout);
            let types = &self.function.types;
            attribute.pointee = layout.size(ty, types).zip(layout.align(ty, types));
        } else if self.lex.peek().is_ascii_digit() {
            attribute.number = self.lex.number().ok();
        }
        self.lex = after;
        Ok(attribute)
    }
}
