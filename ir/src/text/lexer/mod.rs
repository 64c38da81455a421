//! A cursor over LLVM text. There are no token values: the parser asks for what it expects.

mod classes;
mod mistakes;
mod names;
mod skip;
mod tokens;

pub(crate) use classes::is_name_byte;
use classes::{CLASSES, PREFIXES, WORD, Window, is_token};
use mistakes::unclosed;
use wide::i8x16;

use super::Span;
use super::error::Parsed;

/// A place in a text: always the start of a token, or the end of the text.
#[derive(Clone, Copy)]
pub(crate) struct Lexer<'a> {
    pub text: &'a [u8],
    pub pos: usize,
    /// The end of the last token.
    pub end: usize,
    /// The byte at `pos`.
    next: u8,
}

impl<'a> Lexer<'a> {
    /// A lexer at the first token from `pos` on.
    #[inline]
    pub fn new(text: &'a [u8], pos: usize) -> Self {
        let mut lexer = Self { text, pos, end: pos, next: 0 };
        lexer.jump(pos);
        lexer
    }

    /// The byte at an offset; zero past the end.
    #[inline(always)]
    pub fn byte(&self, at: usize) -> u8 {
        self.text.get(at).copied().unwrap_or(0)
    }

    /// The first byte of the next token; zero at the end.
    #[inline(always)]
    pub fn peek(&self) -> u8 {
        self.next
    }

    /// The second byte from here.
    #[inline(always)]
    pub fn second(&self) -> u8 {
        self.byte(self.pos + 1)
    }

    /// The bytes from an offset on, with zeros past the end.
    #[inline(always)]
    fn bytes_at<const N: usize>(&self, at: usize) -> [u8; N] {
        bytes_at(self.text, at)
    }

    /// The offset of the first byte from `at` on that is in a class, or else the end of the text.
    #[inline(always)]
    fn find(&self, mut at: usize, mut class: impl FnMut(Window) -> i8x16) -> usize {
        loop {
            let found = class(Window::new(self.bytes_at(at))).to_bitmask();
            if found != 0 {
                return at + found.trailing_zeros() as usize;
            }
            at += 16;
            if at >= self.text.len() {
                return self.text.len();
            }
        }
    }

    /// Ends the present token at `end`, and moves to the next.
    #[inline(always)]
    pub fn jump(&mut self, end: usize) {
        self.end = end;
        // These must stay branches: computing `pos` would make each token wait for the last.
        let at = end as u32 as usize;
        (self.pos, self.next) = match self.text.get(at..at + 2) {
            Some(&[b' ', next]) if is_token(next) => (end + 1, next),
            Some(&[next, _]) if is_token(next) => (end, next),
            _ => Self::next_line(self.text, end),
        };
    }

    /// Passes a token of `len` bytes.
    #[inline(always)]
    pub fn advance(&mut self, len: usize) {
        self.jump(self.pos + len);
    }

    /// The offset and the first byte of the token after white space and comments, which mostly are
    /// the break between two instructions.
    #[cold]
    #[inline(never)]
    fn next_line(text: &[u8], end: usize) -> (usize, u8) {
        Self::after_line_break(text, end).unwrap_or_else(|| Self::after_trivia(text, end))
    }

    /// The next token, if just a line break as LLVM writes them is before it.
    #[inline(always)]
    fn after_line_break(text: &[u8], at: usize) -> Option<(usize, u8)> {
        match *text.get(at..)?.first_chunk()? {
            [b'\n', b' ', b' ', next] if is_token(next) => Some((at + 3, next)),
            [b'\n', b'\n', next, _] if is_token(next) => Some((at + 2, next)),
            [b'\n', next, _, _] if is_token(next) => Some((at + 1, next)),
            _ => None,
        }
    }

    #[inline(never)]
    fn after_trivia(text: &[u8], mut at: usize) -> (usize, u8) {
        let lexer = Lexer { text, pos: at, end: at, next: 0 };
        loop {
            at = lexer.find(at, |w| !(w.is(b' ') | w.is(b'\n') | w.is(b'\r') | w.is(b'\t')));
            match text.get(at) {
                Some(0) => at += 1,
                Some(b';' | b'/') if let Some(end) = lexer.comment_end(at) => at = end,
                next => return (at, next.copied().unwrap_or(0)),
            }
            if let Some(token) = Self::after_line_break(text, at) {
                return token;
            }
        }
    }

    /// The end of the comment that starts at an offset, if one does.
    #[inline(always)]
    pub fn comment_end(&self, at: usize) -> Option<usize> {
        if self.byte(at) == b';' {
            return Some(self.find(at, |w| w.is(b'\n') | w.is(b'\r')));
        }
        let rest = self.text.get(at..)?.strip_prefix(b"/*")?;
        Some(at + memchr::memmem::find(rest, b"*/")? + 4)
    }

    /// The offset of the first byte from `at` on that is not a space.
    #[inline]
    pub fn after_spaces(&self, at: usize) -> usize {
        self.find(at, |w| !w.is(b' '))
    }

    /// The span from `start` to the end of the last token.
    #[inline(always)]
    pub fn since(&self, start: usize) -> Span {
        Span::new(start, self.end.max(start))
    }

    /// Passes a one-byte token, if it is next.
    #[inline(always)]
    pub fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == byte;
        if found {
            self.advance(1);
        }
        found
    }

    /// Passes a one-byte token.
    #[inline(always)]
    pub fn expect(&mut self, byte: u8) -> Parsed {
        if self.eat(byte) { Ok(()) } else { Err(self.expected_token(&[byte])) }
    }

    /// Whether a keyword is next.
    #[inline(always)]
    pub fn at(&self, word: &str) -> bool {
        let (word, start) = (word.as_bytes(), self.pos as u32 as usize);
        let ends = |byte: u8| CLASSES[usize::from(byte)] & WORD == 0;
        self.next == word[0]
            && match self.text.get(start..start + word.len() + 1) {
                Some([text @ .., after]) => text == word && ends(*after),
                _ => self.text[start..] == *word,
            }
    }

    /// Passes a keyword, if it is next.
    #[inline(always)]
    pub fn eat_word(&mut self, word: &str) -> bool {
        let found = self.at(word);
        if found {
            self.advance(word.len());
        }
        found
    }

    /// Passes a keyword.
    #[inline(always)]
    pub fn expect_word(&mut self, word: &str) -> Parsed {
        if self.eat_word(word) { Ok(()) } else { Err(self.expected_token(word.as_bytes())) }
    }

    /// Passes `...`, if it is next.
    #[inline]
    pub fn eat_ellipsis(&mut self) -> bool {
        let found = self.text[self.pos..].starts_with(b"...");
        if found {
            self.advance(3);
        }
        found
    }
}

/// The bytes from an offset on, with zeros past the end.
#[inline(always)]
pub(crate) fn bytes_at<const N: usize>(text: &[u8], at: usize) -> [u8; N] {
    #[cold]
    #[inline(never)]
    fn padded<const N: usize>(text: &[u8], at: usize) -> [u8; N] {
        std::array::from_fn(|index| text.get(at + index).copied().unwrap_or(0))
    }
    // An offset has 32 bits, and saying so leaves one bounds check.
    let at = at as u32 as usize;
    let tail;
    *match text.get(at..at + N).and_then(|bytes| bytes.first_chunk()) {
        Some(bytes) => bytes,
        None => {
            tail = padded(text, at);
            &tail
        }
    }
}

/// Up to 16 bytes from an offset on, as one little-endian number.
#[inline(always)]
pub(crate) fn first_bytes(text: &[u8], at: u32, len: usize) -> u128 {
    u128::from_le_bytes(bytes_at(text, at as usize)) & PREFIXES[len]
}
