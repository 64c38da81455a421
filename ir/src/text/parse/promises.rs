//! Headers, calls and attachments, read a second time for all that they promise.

use super::Parser;
use super::attributes::Said;
use crate::text::promises::{Contract, Header, Promise};
use crate::{Data, Int, Range, Type};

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

/// Says whether the attribute group with a number has `noreturn`.
type Groups<'g> = &'g dyn Fn(u64) -> bool;

impl Parser<'_, '_> {
    /// Reads `attributes #N = { ... }`, and gives its number if it has `noreturn`.
    pub fn noreturn_group(&mut self) -> Option<u64> {
        let number =
            (self.lex.eat_word("attributes") && self.lex.eat(b'#')).then(|| self.lex.number())?;
        let is_open = self.lex.eat(b'=') && self.lex.eat(b'{');
        number
            .ok()
            .filter(|_| is_open && self.promise(&|_| false).is_some_and(|(_, noreturn)| noreturn))
    }

    /// Reads a `define` or a `declare` up to the end of its attributes, with its name.
    pub fn promising_header(&mut self, groups: Groups) -> Option<(Vec<u8>, Header)> {
        self.lex.skip_token().ok()?;
        while self.lex.peek() == b'!' {
            self.lex.metadata_name();
            self.lex.skip_metadata().ok()?;
        }
        let (result, _) = self.promise(groups)?;
        let mut types = vec![self.ty().ok()?];
        let name = self.outline.symbols.known_as(self.lex.name().ok()?);
        let contract = self.rest_of_contract(result, groups, |parser, ty| {
            types.push(ty);
            if parser.lex.peek() == b'%' { parser.lex.name().ok().map(drop) } else { Some(()) }
        })?;
        Some((name.symbol(self.lex.text).into_owned(), (contract, types)))
    }

    /// Reads a call up to the end of its attributes.
    pub fn call_contract(&mut self, data: Data) -> Option<Contract> {
        if self.lex.peek() == b'%' {
            self.lex.name().and_then(|_| self.lex.expect(b'=')).ok()?;
        }
        self.opcode().ok()?;
        let groups: Groups = &|number| data.is_noreturn_group(number);
        let start = self.lex;
        let space = self.attributes().ok()?.address_space;
        self.lex = start;
        let (result, _) = self.promise(groups)?;
        self.ty().ok()?;
        let space = space.or_else(|| self.outline.layout.named_address_space(b"P"));
        self.callee(space).ok()?;
        self.rest_of_contract(result, groups, |parser, ty| match ty {
            Type::METADATA => parser.metadata_operand().ok(),
            _ => parser.operand(ty).ok().map(drop),
        })
    }

    /// Reads parameters or arguments, each of which `finish` ends, and the attributes after them.
    fn rest_of_contract(
        &mut self,
        result: Promise,
        groups: Groups,
        mut finish: impl FnMut(&mut Self, Type) -> Option<()>,
    ) -> Option<Contract> {
        let mut params = Vec::new();
        self.lex.expect(b'(').ok()?;
        while !self.lex.eat(b')') {
            if !self.lex.eat_ellipsis() {
                let ty = self.ty().ok()?;
                params.push(self.promise(groups)?.0);
                finish(self, ty)?;
            }
            self.lex.eat(b',');
        }
        Some(Contract { result, params, noreturn: self.promise(groups)?.1 })
    }

    /// Reads a run of attributes, and also says whether `noreturn` is among them.
    fn promise(&mut self, groups: Groups) -> Option<(Promise, bool)> {
        let (mut promise, mut noreturn) = (Promise::default(), false);
        while self.may_be_attribute() {
            let (start, word) = (self.lex, self.lex.word());
            if start.peek() == b'#' {
                noreturn |= groups(start.digits(start.pos + 1).0);
            } else if !word.is_empty() {
                noreturn |= word == b"noreturn";
                self.lex.advance(word.len());
                let _ = self.lex.eat(b'(') || self.lex.eat(b'=');
                self.add_promise(word, &mut promise)?;
                self.lex = start;
            }
            if !self.attribute(&mut Said::default()).ok()? {
                break;
            }
        }
        Some((promise, noreturn))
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
