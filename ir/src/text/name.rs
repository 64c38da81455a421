//! Names of values, blocks, globals and types, and what their spellings mean.

use std::borrow::Cow;

use super::Span;

/// A name in a text.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Name {
    /// With any quotes, but without the sigil or colon.
    pub span: Span,
    pub form: Form,
}

/// How a name is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Form {
    /// `%7`, or `%07`.
    Number(u32),
    /// `%x`.
    Bare,
    /// `%"x"`.
    Quoted,
    /// `%"\78"`.
    Escaped,
    /// `%""`, or nothing at all.
    Absent,
}

impl Name {
    /// The name of an anonymous value.
    pub const NONE: Self = Self { span: Span { start: 0, end: 0 }, form: Form::Absent };

    /// The number that it is.
    #[inline(always)]
    pub fn number(self) -> Option<u32> {
        if let Form::Number(number) = self.form { Some(number) } else { None }
    }

    /// The span of a name that is no label, from its sigil on.
    #[inline(always)]
    pub fn with_sigil(self) -> Span {
        Span { start: self.span.start - 1, ..self.span }
    }

    /// The span without any quotes.
    #[inline(always)]
    pub fn inside(self) -> Span {
        let Span { start, end } = self.span;
        match self.form {
            Form::Number(_) | Form::Bare => self.span,
            Form::Quoted | Form::Escaped => Span { start: start + 1, end: end - 1 },
            Form::Absent => Span { start, end: start },
        }
    }

    /// The name as a function holds it, without quotes or escapes. `@"7"` gets a leading NUL, which
    /// no name can have, so that it differs from `@7`.
    #[inline(always)]
    pub fn symbol(self, text: &[u8]) -> Cow<'_, [u8]> {
        match (self.form, &text[self.inside().range()]) {
            (Form::Bare, bytes) | (Form::Quoted, bytes @ [b':'..=u8::MAX, ..]) => bytes.into(),
            (_, bytes) => self.odd_symbol(bytes).into(),
        }
    }

    #[cold]
    fn odd_symbol(self, inside: &[u8]) -> Vec<u8> {
        match (self.form, unescape(inside)) {
            (Form::Number(number), _) => number.to_string().into_bytes(),
            (_, digits) if is_number(&digits) => [b"\0", &digits[..]].concat(),
            (_, bytes) => bytes,
        }
    }
}

/// Whether `bytes` are one or more digits.
#[inline]
pub(crate) fn is_number(bytes: &[u8]) -> bool {
    !bytes.is_empty() && bytes.iter().all(u8::is_ascii_digit)
}

/// The bytes that a string stands for: `\\` is a backslash and `\41` is `A`.
pub(crate) fn unescape(mut text: &[u8]) -> Vec<u8> {
    let hex = |digit: u8| char::from(digit).to_digit(16);
    let mut bytes = Vec::with_capacity(text.len());
    loop {
        let (byte, len) = match *text {
            [] => return bytes,
            [b'\\', b'\\', ..] => (b'\\', 2),
            [b'\\', a, b, ..] => {
                hex(a).zip(hex(b)).map_or((b'\\', 1), |(a, b)| ((a * 16 + b) as u8, 3))
            }
            [byte, ..] => (byte, 1),
        };
        bytes.push(byte);
        text = &text[len..];
    }
}
