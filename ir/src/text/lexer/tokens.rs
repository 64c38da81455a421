//! The tokens that have a value: words, numbers, strings, names and labels.

use wide::bytemuck::cast;

use crate::text::Span;
use crate::text::error::{Parsed, Problem, mistake};
use crate::text::keyword::Keyword;
use crate::text::name::Name;

use super::Lexer;
use super::classes::{PREFIXES, Window};

/// The numbers from here on mark values that have none.
const NUMBER_LIMIT: u64 = u32::MAX as u64 - 1;

impl<'a> Lexer<'a> {
    /// The letters, digits and underscores that are next.
    #[inline]
    pub fn word(&self) -> &'a [u8] {
        &self.text[self.pos..self.find(self.pos, |w| !w.word())]
    }

    /// The meaning and the length of the next word. An integer literal is no word.
    #[inline(always)]
    pub fn keyword(&self) -> (Keyword, usize) {
        let window = Window::new(self.bytes_at(self.pos));
        let len = (!window.word().to_bitmask() | 1 << 16).trailing_zeros() as usize;
        let keyword = match Keyword::of(cast::<_, u128>(window.0).to_le() & PREFIXES[len]) {
            Keyword::Unknown => match self.text[self.pos..] {
                [b'i', b'0'..=b'9', ..] => Keyword::Int,
                [b'0'..=b'9', ..] | [b'u' | b's', b'0', b'x', ..] => Keyword::None,
                _ => Keyword::Unknown,
            },
            keyword => keyword,
        };
        (keyword, if len < 16 { len } else { self.word().len() })
    }

    /// The value, held at `u64::MAX`, and the end of the digits from `at` on.
    #[inline(always)]
    pub fn digits(&self, at: usize) -> (u64, usize) {
        let mut value = 0;
        for (len, byte) in self.bytes_at::<5>(at).into_iter().enumerate() {
            match byte.wrapping_sub(b'0') {
                digit @ 0..=9 => value = value * 10 + u64::from(digit),
                _ => return (value, at + len),
            }
        }
        self.more_digits(value, at + 5)
    }

    #[inline(never)]
    fn more_digits(&self, mut value: u64, mut at: usize) -> (u64, usize) {
        while let digit @ 0..=9 = self.byte(at).wrapping_sub(b'0') {
            value = value.saturating_mul(10).saturating_add(digit.into());
            at += 1;
        }
        (value, at)
    }

    /// Passes a number that is not negative.
    #[inline(always)]
    pub fn number(&mut self) -> Parsed<u64> {
        let (value, end) = self.digits(self.pos);
        if end == self.pos {
            return self.hex_number();
        }
        self.jump(end);
        Ok(value)
    }

    #[cold]
    fn hex_number(&mut self) -> Parsed<u64> {
        let digits = self.word().strip_prefix(b"u0x").and_then(|hex| str::from_utf8(hex).ok());
        let value = digits.and_then(|digits| u64::from_str_radix(digits, 16).ok());
        let value = value.ok_or_else(|| self.expected("a number"))?;
        self.advance(self.word().len());
        Ok(value)
    }

    /// The integer or float literal that is next; empty if there is none.
    #[inline]
    pub fn literal(&self) -> &'a [u8] {
        let signed = |at| at + usize::from(matches!(self.byte(at), b'-' | b'+'));
        let start = signed(self.pos);
        let mut end = self.digits(start).1;
        match self.text[self.pos..] {
            [b'0', b'x', ..] | [b'u' | b's', b'0', b'x', ..] => return self.word(),
            _ if end == start => return &[],
            _ if self.byte(end) == b'.' => {
                end = self.digits(end + 1).1;
                if self.byte(end) | 0x20 == b'e' && self.byte(signed(end + 1)).is_ascii_digit() {
                    end = self.digits(signed(end + 1)).1;
                }
            }
            _ => {}
        }
        &self.text[self.pos..end]
    }

    /// The offset after the string that starts at `at`.
    #[inline]
    pub(super) fn string_end(&self, at: usize) -> Parsed<usize> {
        match self.find(at + 1, |w| w.is(b'"')) {
            close if close < self.text.len() => Ok(close + 1),
            _ => Err(mistake(Span::new(at, at + 1), Problem::Unclosed("string"))),
        }
    }

    /// Passes a string, and gives what is between its quotes.
    #[inline]
    pub fn string(&mut self) -> Parsed<&'a [u8]> {
        if self.peek() != b'"' {
            return Err(self.expected("a string"));
        }
        let (start, end) = (self.pos, self.string_end(self.pos)?);
        self.jump(end);
        Ok(&self.text[start + 1..end - 1])
    }

    /// Passes a sigil and the name after it.
    #[inline(always)]
    pub fn name(&mut self) -> Parsed<Name<'a>> {
        match self.digits(self.pos + 1) {
            (number, end) if end > self.pos + 1 && number < NUMBER_LIMIT => {
                self.jump(end);
                Ok(Name::Number(number as u32))
            }
            _ => self.text_name(),
        }
    }

    #[inline(never)]
    fn text_name(&mut self) -> Parsed<Name<'a>> {
        let start = self.pos + 1;
        let (name, end) = match self.byte(start) {
            b'0'..=b'9' => self.numbered(start)?,
            b'"' => self.quoted(start)?,
            _ => match self.find(start, |w| !w.name()) {
                end if end > start => (Name::Plain(&self.text[start..end]), end),
                _ => return Err(self.expected("a name")),
            },
        };
        self.jump(end);
        Ok(name)
    }

    #[inline(always)]
    fn numbered(&self, start: usize) -> Parsed<(Name<'a>, usize)> {
        match self.digits(start) {
            (number, end) if number < NUMBER_LIMIT => Ok((Name::Number(number as u32), end)),
            (_, end) => {
                Err(mistake(Span::new(start, end), Problem::Invalid("the number is too big")))
            }
        }
    }

    fn quoted(&self, start: usize) -> Parsed<(Name<'a>, usize)> {
        let stop = self.find(start + 1, |w| w.is(b'"') | w.is(b'\\'));
        if self.byte(stop) == b'"' {
            return Ok((Name::Plain(&self.text[start + 1..stop]), stop + 1));
        }
        let end = self.string_end(start)?;
        Ok((Name::Escaped(&self.text[start + 1..end - 1]), end))
    }

    /// Passes `!` and the name or number after it, if any, and gives that.
    #[inline(always)]
    pub fn metadata_name(&mut self) -> &'a [u8] {
        let start = self.pos + 1;
        let end = match self.byte(start) {
            b'0'..=b'9' => self.find(start, |w| !w.within(b'0', b'9')),
            b' ' | b'\t' | b'\n' | b'\r' | b';' | b'/' => return self.detached_metadata_number(),
            _ => self.find(start, |w| !(w.name() | w.is(b'\\'))),
        };
        self.jump(end);
        &self.text[start..end]
    }

    /// `! 7` is `!7`.
    #[cold]
    fn detached_metadata_number(&mut self) -> &'a [u8] {
        self.advance(1);
        let digits = &self.text[self.pos..self.digits(self.pos).1];
        if !digits.is_empty() {
            self.advance(digits.len());
        }
        digits
    }

    /// Passes a label with its colon, if one is next.
    #[inline]
    pub fn label(&mut self) -> Parsed<Option<Name<'a>>> {
        let (name, end) = match self.find(self.pos, |w| !w.name()) {
            _ if self.peek() == b'"' => self.quoted(self.pos)?,
            end if end == self.pos || self.byte(end) != b':' => return Ok(None),
            end if end == self.digits(self.pos).1 => self.numbered(self.pos)?,
            end => (Name::Plain(&self.text[self.pos..end]), end),
        };
        if self.byte(end) != b':' {
            return Ok(None);
        }
        self.jump(end + 1);
        Ok(Some(name))
    }

    /// Whether a label is next, which may be spelt like a keyword.
    #[inline(never)]
    pub fn at_label(mut self) -> bool {
        matches!(self.label(), Ok(Some(_)))
    }
}
