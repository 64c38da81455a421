//! Names and labels as they are written.

use super::Lexer;
use crate::text::Span;
use crate::text::error::{Mistake, Parsed, Problem, mistake};
use crate::text::name::Name;

/// Where a name is written, without its sigil or colon.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Spelling {
    pub span: Span,
    /// The number, `QUOTED` or `BARE`.
    form: u32,
}

const QUOTED: u32 = u32::MAX - 1;
const BARE: u32 = u32::MAX;

impl Spelling {
    /// The place of a name that is left out.
    pub const NONE: Self = Self { span: Span { start: 0, end: 0 }, form: BARE };

    /// The number that it is.
    #[inline(always)]
    pub fn number(self) -> Option<u32> {
        (self.form < QUOTED).then_some(self.form)
    }

    /// Whether it is left out, or is `""`, which is no name.
    #[inline(always)]
    pub fn is_none(self) -> bool {
        let len = self.span.end - self.span.start;
        len == 0 || len == 2 && self.form == QUOTED
    }

    /// The name that it is in `text`.
    #[inline(always)]
    pub fn name(self, text: &[u8]) -> Name<'_> {
        match self.form {
            BARE => Name::Plain(&text[self.span.range()]),
            QUOTED => match &text[self.span.start as usize + 1..self.span.end as usize - 1] {
                inside if memchr::memchr(b'\\', inside).is_some() => Name::Escaped(inside),
                inside => Name::Plain(inside),
            },
            number => Name::Number(number),
        }
    }
}

impl<'a> Lexer<'a> {
    /// The name that starts at an offset, if a valid one does.
    #[inline(always)]
    pub fn spelling_at(&self, start: usize) -> Option<Spelling> {
        let (end, form) = match self.byte(start) {
            b'0'..=b'9' => {
                let (number, end) = self.digits(start);
                (end, (number < QUOTED.into()).then_some(number as u32)?)
            }
            b'"' => (self.string_end(start)?, QUOTED),
            _ => (Some(self.find(start, |w| !w.name())).filter(|&end| end > start)?, BARE),
        };
        Some(Spelling { span: Span::new(start, end), form })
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
    pub fn spelling(&mut self) -> Parsed<Spelling> {
        let name = self.spelling_at(self.pos + 1).ok_or_else(|| self.not_a_name(self.pos + 1))?;
        self.jump(name.span.end as usize);
        Ok(name)
    }

    /// Passes a sigil and the name after it, and gives what that means.
    #[inline]
    pub fn name(&mut self) -> Parsed<Name<'a>> {
        Ok(self.spelling()?.name(self.text))
    }

    /// Passes a label with its colon, if one is next.
    #[inline(always)]
    pub fn label(&mut self) -> Parsed<Option<Spelling>> {
        let name = match self.spelling_at(self.pos) {
            Some(name) if self.byte(name.span.end as usize) == b':' => name,
            _ => match self.find(self.pos, |w| !w.name()) {
                _ if self.peek() == b'"' && self.string_end(self.pos).is_none() => {
                    return Err(self.not_a_name(self.pos));
                }
                end if end == self.pos || self.byte(end) != b':' => return Ok(None),
                end if end == self.digits(self.pos).1 => return Err(self.not_a_name(self.pos)),
                // Unlike other names, a label may start with a digit.
                end => Spelling { span: Span::new(self.pos, end), form: BARE },
            },
        };
        self.jump(name.span.end as usize + 1);
        Ok(Some(name))
    }

    /// Whether a label is next, which may be spelt like a keyword.
    #[inline(never)]
    pub fn at_label(&self) -> bool {
        match self.find(self.pos, |w| !w.name()) {
            _ if self.peek() == b'"' => {
                self.string_end(self.pos).is_some_and(|end| self.byte(end) == b':')
            }
            end => end > self.pos && self.byte(end) == b':',
        }
    }
}
