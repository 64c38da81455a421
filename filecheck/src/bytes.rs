//! Small operations on byte strings.

use std::borrow::Cow;
use std::ops::Range;

/// A space or a tab.
pub fn is_blank(byte: u8) -> bool {
    byte == b' ' || byte == b'\t'
}

/// A letter, a digit or an underscore.
pub fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

/// Where `part`, a slice of `whole`, lies in it.
pub fn range_in(whole: &[u8], part: &[u8]) -> Range<usize> {
    let start = part.as_ptr().addr() - whole.as_ptr().addr();
    start..start + part.len()
}

/// The line that holds `offset`, without its newline.
pub fn line_around(text: &[u8], offset: usize) -> Range<usize> {
    let start = memchr::memrchr(b'\n', &text[..offset]).map_or(0, |newline| newline + 1);
    let end = memchr::memchr(b'\n', &text[offset..]).map_or(text.len(), |length| offset + length);
    start..end
}

/// Reading from the front of a slice.
pub trait Cursor<'a> {
    /// Takes the first `count` bytes.
    fn advance(&mut self, count: usize) -> &'a [u8];
    /// Takes `prefix` if it is next.
    fn eat(&mut self, prefix: impl AsRef<[u8]>) -> bool;
    /// Takes bytes while they pass `test`.
    fn eat_while(&mut self, test: impl Fn(u8) -> bool) -> &'a [u8];
    /// Takes a decimal number, if one is next and it fits.
    fn eat_number(&mut self) -> Option<u32> {
        str::from_utf8(self.eat_while(|byte| byte.is_ascii_digit())).ok()?.parse().ok()
    }
}

impl<'a> Cursor<'a> for &'a [u8] {
    fn advance(&mut self, count: usize) -> &'a [u8] {
        let (taken, rest) = self.split_at(count);
        *self = rest;
        taken
    }

    fn eat(&mut self, prefix: impl AsRef<[u8]>) -> bool {
        self.strip_prefix(prefix.as_ref()).map(|rest| *self = rest).is_some()
    }

    fn eat_while(&mut self, test: impl Fn(u8) -> bool) -> &'a [u8] {
        self.advance(self.iter().position(|&byte| !test(byte)).unwrap_or(self.len()))
    }
}

/// `text` without spaces and tabs at either end.
pub fn trim_blanks(mut text: &[u8]) -> &[u8] {
    text.eat_while(is_blank);
    &text[..text.iter().rposition(|&byte| !is_blank(byte)).map_or(0, |last| last + 1)]
}

/// Cuts a line of LLVM text at its `;`, and trims the end of each part.
pub fn split_comment(line: &[u8]) -> (&[u8], &[u8]) {
    let mut quoted = false;
    let start = memchr::memchr2_iter(b';', b'"', line).find(|&index| {
        quoted ^= line[index] == b'"';
        !quoted && line[index] == b';'
    });
    let (code, comment) = line.split_at(start.unwrap_or(line.len()));
    (code.trim_ascii_end(), comment.trim_ascii_end())
}

/// `text` with an escape in place of each character that a terminal would act on, but for tabs.
pub fn printable(text: &str) -> Cow<'_, str> {
    let is_control = |c: char| c.is_control() && c != '\t';
    if !text.contains(is_control) {
        return text.into();
    }
    let spell = |c: char| if is_control(c) { format!("\\{:02X}", u32::from(c)) } else { c.into() };
    text.chars().map(spell).collect()
}

/// As [`printable`], line by line.
pub fn printable_lines(text: &str) -> String {
    text.lines().map(|line| printable(line) + "\n").collect()
}
