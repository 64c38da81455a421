//! The tokens that have a value: words, numbers, strings and metadata names.

use crate::text::error::Parsed;
use crate::text::keyword::Keyword;

use super::classes::{PREFIXES, Window};
use super::{Lexer, unclosed};

impl<'a> Lexer<'a> {
    /// The letters, digits and underscores that are next.
    #[inline]
    pub fn word(&self) -> &'a [u8] {
        &self.text[self.pos..self.find(self.pos, |w| !w.word())]
    }

    /// The meaning and the length of the next word. A literal is no word.
    #[inline(always)]
    pub fn keyword(&self) -> (Keyword, usize) {
        let bytes = self.bytes_at(self.pos);
        let len = (!Window::new(bytes).word().to_bitmask() | 1 << 16).trailing_zeros() as usize;
        let keyword = match Keyword::of(u128::from_le_bytes(bytes) & PREFIXES[len]) {
            Keyword::Unknown => match self.text[self.pos..] {
                [b'i', b'0'..=b'9', ..] => Keyword::Int,
                [b'b', b'0'..=b'9', ..] => Keyword::Byte,
                [b'f', b'0', b'x', ..] => Keyword::None,
                [b'0'..=b'9', ..] | [b'u' | b's', b'0', b'x', ..] => Keyword::None,
                _ => Keyword::Unknown,
            },
            keyword => keyword,
        };
        (keyword, if len < 16 { len } else { self.word().len() })
    }

    /// As `keyword`, where one of a few words is likely. A processor can guess which and run on,
    /// while it has to wait for a look-up in the table.
    #[inline(always)]
    pub fn keyword_likely<const N: usize>(
        &self,
        likely: &[(&str, Keyword); N],
    ) -> (Keyword, usize) {
        for &(word, keyword) in likely {
            if self.at(word) {
                return (keyword, word.len());
            }
        }
        self.keyword()
    }

    /// The end of the digits from `at` on. Unlike `digits`, it takes no branch for each.
    #[inline(always)]
    pub fn after_digits(&self, at: usize) -> usize {
        const ONES: u64 = u64::MAX / 255;
        let digits = u64::from_le_bytes(self.bytes_at(at)) ^ (ONES * 0x30);
        match (digits.wrapping_add(ONES * 0x76) | digits) & (ONES * 0x80) {
            0 => self.many_digits(at).1,
            others => at + others.trailing_zeros() as usize / 8,
        }
    }

    /// The value, held at `u64::MAX`, and the end of the digits from `at` on.
    #[inline(always)]
    pub fn digits(&self, at: usize) -> (u64, usize) {
        let (mut value, start) = (0, at as u32 as usize);
        let Some(bytes) = self.text.get(start..start + 6) else { return self.many_digits(at) };
        for (len, &byte) in bytes.iter().enumerate() {
            match u64::from(byte).wrapping_sub(b'0'.into()) {
                digit @ 0..=9 => value = value * 10 + digit,
                _ => return (value, at + len),
            }
        }
        self.many_digits(at)
    }

    #[cold]
    #[inline(never)]
    fn many_digits(&self, mut at: usize) -> (u64, usize) {
        let mut value = 0u64;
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

    /// The offset after the string that starts at `at`, if it is closed.
    #[inline]
    pub fn string_end(&self, at: usize) -> Option<usize> {
        Some(self.find(at + 1, |w| w.is(b'"')) + 1).filter(|&end| end <= self.text.len())
    }

    /// Passes a string, and gives what is between its quotes.
    #[inline]
    pub fn string(&mut self) -> Parsed<&'a [u8]> {
        if self.peek() != b'"' {
            return Err(self.expected("a string"));
        }
        let start = self.pos;
        let end = self.string_end(start).ok_or_else(|| unclosed(start, "string"))?;
        self.jump(end);
        Ok(&self.text[start + 1..end - 1])
    }

    /// Passes `!` and the name or number after it, if any, and gives that.
    #[inline(always)]
    pub fn metadata_name(&mut self) -> &'a [u8] {
        let start = self.pos + 1;
        let end = match self.byte(start) {
            b'0'..=b'9' => self.after_digits(start),
            b'd' if self.bytes_at(start) == *b"dbg " => start + "dbg".len(),
            b't' if self.bytes_at(start) == *b"tbaa " => start + "tbaa".len(),
            b' ' | b'\t' | b'\n' | b'\r' | b';' | b'/' => return self.detached_metadata_number(),
            _ => self.metadata_name_end(start),
        };
        self.jump(end);
        &self.text[start..end]
    }

    #[inline(never)]
    fn metadata_name_end(&self, start: usize) -> usize {
        self.find(start, |w| !(w.name() | w.is(b'\\')))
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
}
