//! Definitions and uses of locals, in either order, and the record of where each is written.

use cranelift_entity::packed_option::ReservedValue;

use super::Parser;
use super::names::Names;
use crate::function::Node;
use crate::text::Span;
use crate::text::error::{Mistake, Parsed, Problem, mistake};
use crate::text::name::{Form, Name};
use crate::text::source_map::{Mention, NO_NUMBER, Role, Use};
use crate::{Dialect, Inst, Op, Type, Value, Verifier};

/// What is known of the function at hand besides its values.
#[derive(Debug, Default)]
pub(crate) struct Locals {
    pub(super) names: Names,
    next_number: u32,
    /// How many values have been used but not defined.
    undefined: usize,
    pub(super) mentions: Vec<Mention>,
    pub(super) uses: Vec<Use>,
    /// It has visited each instruction so far.
    pub(crate) verifier: Verifier,
}

impl Locals {
    /// Starts on an item of `len` bytes.
    pub(super) fn clear(&mut self, len: u32) {
        self.names.clear(len);
        self.mentions.clear();
        self.uses.clear();
        self.verifier.start();
        (self.next_number, self.undefined) = (0, 0);
    }
}

impl Parser<'_, '_> {
    /// Parses `%name` as a use of type `ty`. Until it is defined, it is a node without a mention: a
    /// label, or an instruction that is in no block.
    #[inline(always)]
    pub(super) fn local(&mut self, ty: Type) -> Parsed<Value> {
        let name = self.lex.name()?;
        let (start, fresh) = (name.with_sigil().start, self.function.nodes.next_key());
        let value = self.locals.names.get_or(self.lex.text, name, fresh);
        match self.function.nodes.get(value).map(|node| node.inst.ty) {
            Some(defined) if defined == ty => {}
            Some(defined) => self.check_loosely(name.with_sigil(), defined, ty)?,
            None => {
                let op = if ty == Type::LABEL { Op::Label } else { Op::Freeze };
                self.function.nodes.push(Node::new(Inst::new(op, ty), 0, 0, 0));
                self.locals.undefined += 1;
            }
        }
        self.locals.uses.push(Use { start, value });
        Ok(value)
    }

    /// Checks a use whose type is not just that of the definition.
    #[cold]
    fn check_loosely(&self, span: Span, defined: Type, used: Type) -> Parsed {
        if self.function.types.matches(defined, used) {
            return Ok(());
        }
        let (name, defined, used) = (self.lex.excerpt(span), self.spell(defined), self.spell(used));
        Err(mistake(span, Problem::TypeMismatch { name, defined, used }))
    }

    /// Starts a mention that holds others, and gives its index.
    #[inline(always)]
    pub(super) fn open_mention(&mut self, start: usize, role: Role) -> usize {
        let (span, value) = (Span::new(start, start), Value::reserved_value());
        self.locals.mentions.push(Mention { span, value, number: NO_NUMBER, role });
        self.locals.mentions.len() - 1
    }

    /// Ends a mention with the last token.
    #[inline(always)]
    pub(super) fn close_mention(&mut self, index: usize) -> &mut Mention {
        let mention = &mut self.locals.mentions[index];
        mention.span = self.lex.since(mention.span.start as usize);
        mention
    }

    /// Adds the value that an open mention defines. If it has a result but no name, it takes the
    /// next number.
    #[inline(always)]
    pub(super) fn define(&mut self, name: Name, mention: usize, node: Node) -> Parsed<Value> {
        let (fresh, next) = (self.function.nodes.next_key(), self.locals.next_number);
        let (value, number) = match name.form {
            Form::Absent if node.inst.ty == Type::VOID => (fresh, NO_NUMBER),
            _ if node.inst.ty == Type::VOID => {
                return Err(self.at_name(mention, Problem::NamedVoid));
            }
            Form::Number(number) if number < next => {
                return Err(self.at_name(mention, Problem::NumberTaken(next)));
            }
            Form::Number(_) | Form::Absent => {
                let number = name.number().unwrap_or(next);
                if number != next {
                    self.note_dialect(Dialect::GAPS);
                }
                self.locals.next_number = number.saturating_add(1);
                let name = Name { form: Form::Number(number), ..name };
                (self.locals.names.get_or(self.lex.text, name, fresh), number)
            }
            _ => (self.locals.names.get_or(self.lex.text, name, fresh), NO_NUMBER),
        };
        let node = Node { mention: mention as u32, ..node };
        if value == fresh {
            self.function.nodes.push(node);
        } else {
            self.settle_uses(value, mention, node.inst)?;
            self.function.nodes[value] = node;
        }
        let mention = self.close_mention(mention);
        (mention.value, mention.number) = (value, number);
        Ok(value)
    }

    /// Checks the definition of a value whose name has been seen before.
    #[inline(never)]
    fn settle_uses(&mut self, value: Value, mention: usize, inst: Inst) -> Parsed {
        let (defined, used) = (inst.ty, self.function.ty(value));
        if self.function.nodes[value].mention().is_some() {
            let name = self.lex.excerpt(self.name_span(mention));
            return Err(self.at_name(mention, Problem::Redefined(name)));
        } else if defined != used && !self.function.types.matches(defined, used) {
            let first = self.locals.uses.iter().find(|earlier| earlier.value == value);
            let span = first.map_or_else(Span::default, |first| first.mention(self.lex.text).span);
            self.check_loosely(span, defined, used)?;
        } else if used == Type::LABEL && inst.op != Op::Label {
            return Err(self.at_name(mention, Problem::Invalid("this name is used for a block")));
        }
        self.locals.undefined -= 1;
        Ok(())
    }

    fn name_span(&self, mention: usize) -> Span {
        let start = self.locals.mentions[mention].span.start;
        crate::text::lexer::Lexer::new(self.lex.text, start as usize).token_span()
    }

    #[cold]
    fn at_name(&self, mention: usize, problem: Problem) -> Box<Mistake> {
        mistake(self.name_span(mention), problem)
    }

    /// Checks that every local that is used is defined.
    pub(super) fn check_defined(&self) -> Parsed {
        let mut uses = self.locals.uses.iter().take_while(|_| self.locals.undefined > 0);
        match uses.find(|used| self.function.nodes[used.value].mention().is_none()) {
            Some(used) => {
                let span = used.mention(self.lex.text).span;
                Err(mistake(span, Problem::UndefinedLocal(self.lex.excerpt(span))))
            }
            None => Ok(()),
        }
    }
}
