//! The grammar: a recursive-descent parser that writes straight into a [`Function`].

mod attributes;
mod block;
mod call;
mod carried;
mod constant;
mod data;
mod instruction;
mod item;
mod locals;
mod memory;
mod metadata;
mod names;
mod promises;
mod prototype;
mod types;

pub(crate) use call::Callee;
pub(crate) use data::Defined;
pub(crate) use locals::Locals;
pub(crate) use types::NamedType;

use super::error::{MAX_DEPTH, Mistake, Parsed, Problem, mistake};
use super::lexer::Lexer;
use super::{Outline, Span};
use crate::{Function, Type};

/// The state of parsing one item.
pub(crate) struct Parser<'r, 'a> {
    pub lex: Lexer<'a>,
    outline: &'r Outline<'a>,
    function: &'r mut Function,
    locals: &'r mut Locals,
    /// How many types and constants are open.
    depth: u32,
    /// The first use of an unknown global. It is reported last, as any other mistake may be why.
    undefined_global: Option<Span>,
    /// Whether the function has a `!dbg`.
    has_debug_info: bool,
    /// The sum of the lengths of the types that aliases have stood for.
    expansion: u32,
}

impl<'r, 'a> Parser<'r, 'a> {
    /// A parser at `start`.
    pub fn new(
        outline: &'r Outline<'a>,
        start: usize,
        function: &'r mut Function,
        locals: &'r mut Locals,
    ) -> Self {
        let lex = Lexer::new(outline.text, start);
        Self {
            lex,
            outline,
            function,
            locals,
            depth: 0,
            undefined_global: None,
            has_debug_info: false,
            expansion: 0,
        }
    }

    /// Parses one level deeper.
    #[inline]
    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.deepen()?;
        let result = parse(self);
        self.depth -= 1;
        result
    }

    #[inline]
    fn deepen(&mut self) -> Parsed {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(mistake(self.lex.token_span(), Problem::TooDeep));
        }
        Ok(())
    }

    /// Parses elements that are separated by commas, and the bracket that closes them.
    #[inline(always)]
    fn list(&mut self, close: u8, mut element: impl FnMut(&mut Self) -> Parsed) -> Parsed {
        if self.lex.eat(close) {
            return Ok(());
        }
        loop {
            element(self)?;
            if !self.lex.eat(b',') {
                return self.lex.expect(close);
            }
        }
    }

    /// Passes a comma, and says whether an operand follows it rather than an attachment.
    #[inline(always)]
    fn eat_operand_comma(&mut self) -> bool {
        self.lex.eat(b',') && self.lex.peek() != b'!'
    }

    /// The mistake that what has been read since `start` breaks a rule.
    #[cold]
    fn invalid(&self, start: usize, rule: &'static str) -> Box<Mistake> {
        mistake(self.lex.since(start), Problem::Invalid(rule))
    }

    /// A type for a message.
    fn spell(&self, ty: Type) -> String {
        super::error::excerpt(self.function.types.spell(ty).as_bytes())
    }
}
