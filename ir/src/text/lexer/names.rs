//! Names and labels as they are written.

use super::Lexer;
use crate::text::Span;
use crate::text::error::{Mistake, Parsed, Problem, mistake};
use crate::text::name::{Form, Name};

/// The numbers from here on mark values that have none.
const NUMBER_LIMIT: u64 = u32::MAX as u64 - 1;

impl Lexer<'_> {
    /// The name that starts at an offset, if a valid one does.
    #[inline(always)]
    fn name_at(&self, start: usize) -> Option<Name> {
        let (end, form) = match self.digits(start) {
            (_, end) if end == start => match self.find(start, |w| !w.name()) {
                end if end > start => (end, Form::Bare),
                _ => self.quoted(start)?,
            },
            (number @ ..NUMBER_LIMIT, end) => (end, Form::Number(number as u32)),
            _ => return None,
        };
        Some(Name { span: Span::new(start, end), form })
    }

    /// The end and the form of the name in quotes at an offset, if one is there.
    #[inline(never)]
    fn quoted(&self, start: usize) -> Option<(usize, Form)> {
        if self.byte(start) != b'"' {
            return None;
        }
        match self.find(start + 1, |w| w.is(b'"') | w.is(b'\\')) {
            stop if self.byte(stop) != b'"' => Some((self.string_end(start)?, Form::Escaped)),
            stop => Some((stop + 1, if stop > start + 1 { Form::Quoted } else { Form::Absent })),
        }
    }

    /// The mistake that no valid name starts at an offset.
    #[cold]
    fn not_a_name(&self, start: usize) -> Box<Mistake> {
        match self.byte(start) {
            b'0'..=b'9' => {
                let span = Span::new(start, self.digits(start).1);
                mistake(span, Problem::Invalid("the number is too big"))
            }
            b'"' => super::unclosed(start, "string"),
            _ => self.expected("a name"),
        }
    }

    /// Passes a sigil and the name after it.
    #[inline(always)]
    pub fn name(&mut self) -> Parsed<Name> {
        let name = self.name_at(self.pos + 1).ok_or_else(|| self.not_a_name(self.pos + 1))?;
        self.jump(name.span.end as usize);
        Ok(name)
    }

    /// Passes a label with its colon, if one is next.
    #[inline(always)]
    pub fn label(&mut self) -> Parsed<Option<Name>> {
        let name = match self.name_at(self.pos) {
            Some(name) if self.byte(name.span.end as usize) == b':' => name,
            _ => match self.find(self.pos, |w| !w.name()) {
                _ if self.peek() == b'"' && self.string_end(self.pos).is_none() => {
                    return Err(self.not_a_name(self.pos));
                }
                end if end == self.pos || self.byte(end) != b':' => return Ok(None),
                end if end == self.digits(self.pos).1 => return Err(self.not_a_name(self.pos)),
                // Unlike other names, a label may start with a digit.
                end => Name { span: Span::new(self.pos, end), form: Form::Bare },
            },
        };
        self.jump(name.span.end as usize + 1);
        Ok(Some(name))
    }

    /// Whether a label is next, which may be spelt like a keyword.
    #[inline(never)]
    pub fn at_label(mut self) -> bool {
        matches!(self.label(), Ok(Some(_)))
    }
}
