//! What the attributes of headers and calls, and attachments, promise.

use super::Parser;
use crate::text::promises::{Contract, Header, Promise};
use crate::text::prototype::{Heads, Position, Prototype};
use crate::{Int, Range, Type};

/// The words of `nofpclass`, each with its classes.
const CLASSES: [(&str, u32); 16] = [
    ("all", 0x3ff),
    ("nan", 0x003),
    ("snan", 0x001),
    ("qnan", 0x002),
    ("inf", 0x204),
    ("ninf", 0x004),
    ("pinf", 0x200),
    ("norm", 0x108),
    ("nnorm", 0x008),
    ("pnorm", 0x100),
    ("sub", 0x090),
    ("nsub", 0x010),
    ("psub", 0x080),
    ("zero", 0x060),
    ("nzero", 0x020),
    ("pzero", 0x040),
];

impl Parser<'_, '_> {
    /// Reads a `define` or a `declare` up to the end of its attributes, with its name.
    pub fn promising_header(&mut self, heads: &Heads) -> Option<(Vec<u8>, Header)> {
        let prototype = self.declared_prototype(heads).ok()?;
        let name = self.outline.symbols.known_as(prototype.name?).symbol(self.lex.text);
        Some((name.into_owned(), (self.contract(&prototype)?, prototype.types)))
    }

    /// Reads a call up to the end of its attributes.
    pub fn call_contract(&mut self, heads: &Heads) -> Option<Contract> {
        let prototype = self.call_prototype(heads).ok()?;
        self.contract(&prototype)
    }

    fn contract(&mut self, prototype: &Prototype) -> Option<Contract> {
        let params = vec![Promise::default(); prototype.types.len() - 1];
        let mut contract = Contract { params, ..Contract::default() };
        for attribute in &prototype.attributes {
            self.lex.jump(attribute.end);
            let _ = self.lex.eat(b'(') || self.lex.eat(b'=');
            match attribute.on {
                Position::Result => self.add_promise(attribute.word, &mut contract.result)?,
                Position::Param(at) => {
                    self.add_promise(attribute.word, &mut contract.params[at])?
                }
                Position::Function => contract.noreturn |= attribute.word == b"noreturn",
            }
        }
        Some(contract)
    }

    /// Adds what the attribute or attachment `name` says, reading its arguments from the first.
    pub fn add_promise(&mut self, name: &[u8], promise: &mut Promise) -> Option<()> {
        match name {
            b"noundef" => promise.noundef = true,
            b"nonnull" => promise.nonnull = true,
            b"align" => promise.align = self.count()?,
            b"dereferenceable" => {
                (promise.dereferenceable, promise.noundef) = (self.count()?, true)
            }
            b"dereferenceable_or_null" => {
                (promise.dereferenceable_or_null, promise.noundef) = (self.count()?, true);
            }
            b"range" => promise.ranges.push(self.ranges()?),
            b"nofpclass" => {
                while !matches!(self.lex.peek(), b')' | b'}') {
                    let named = CLASSES.into_iter().find(|(word, _)| self.lex.eat_word(word));
                    promise.nofpclass |=
                        named.map(|it| it.1).or_else(|| Some(self.count()? as u32))?;
                }
            }
            _ => {}
        }
        Some(())
    }

    /// Reads a number, which has a type in an attachment.
    fn count(&mut self) -> Option<u64> {
        if self.lex.peek() == b'i' {
            self.ty().ok()?;
        }
        self.lex.number().ok()
    }

    /// Reads `iN low, high` or `iN low, iN high, ...`.
    fn ranges(&mut self) -> Option<Vec<Range>> {
        let (mut ty, mut bounds) = (Type::VOID, Vec::<Int>::new());
        while bounds.is_empty() || self.lex.eat(b',') {
            if self.lex.peek() == b'i' {
                ty = self.ty().ok()?;
            }
            let bound = self.constant(ty).ok()?;
            bounds.push(self.function.int(bound)?.clone());
        }
        let range = |pair: &[Int]| Range { low: pair[0].clone(), high: pair[1].clone() };
        Some(bounds.chunks_exact(2).map(range).collect())
    }
}
