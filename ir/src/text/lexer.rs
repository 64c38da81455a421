//! A cursor over LLVM text. There are no token values: the parser asks for what it expects.

use wide::bytemuck::cast;
use wide::i8x16;

use super::Span;
use super::error::{Mistake, Parsed, Problem, excerpt, mistake};
use super::keyword::Keyword;
use super::name::Name;

/// Sixteen bytes of text, to be classified at once. A class is a mask with a bit for each.
#[derive(Clone, Copy)]
struct Window(i8x16);

impl Window {
    #[inline(always)]
    fn new(bytes: [u8; 16]) -> Self {
        Self(cast(bytes))
    }

    #[inline(always)]
    fn is(self, byte: u8) -> i8x16 {
        self.0.simd_eq(i8x16::splat(byte.cast_signed()))
    }

    #[inline(always)]
    fn within(self, low: u8, high: u8) -> i8x16 {
        let shifted = self.0 + i8x16::splat(0x80u8.wrapping_sub(low).cast_signed());
        shifted.simd_lt(i8x16::splat((0x81 + (high - low)).cast_signed()))
    }

    /// The bytes of keywords.
    #[inline(always)]
    fn word(self) -> i8x16 {
        let letters = Self(self.0 | i8x16::splat(0x20)).within(b'a', b'z');
        letters | self.within(b'0', b'9') | self.is(b'_')
    }

    /// The bytes of names without quotes.
    #[inline(always)]
    fn name(self) -> i8x16 {
        self.word() | self.within(b'-', b'.') | self.is(b'$')
    }
}

/// For each length, a mask that keeps that many bytes.
static PREFIXES: [u128; 17] = {
    let (mut masks, mut len) = ([0; 17], 1);
    while len <= 16 {
        masks[len] = u128::MAX >> (128 - 8 * len);
        len += 1;
    }
    masks
};

/// The numbers from here on mark values that have none.
const NUMBER_LIMIT: u64 = u32::MAX as u64 - 1;

const WORD: u8 = 1;
const NAME: u8 = 2;
const TRIVIA: u8 = 4;

static CLASSES: [u8; 256] = {
    let (mut classes, mut byte) = ([0; 256], 0);
    while byte < 128u8 {
        classes[byte as usize] = match byte {
            b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' => WORD | NAME,
            b'-' | b'.' | b'$' => NAME,
            b' ' | b'\t' | b'\n' | b'\r' | 0 | b';' | b'/' => TRIVIA,
            _ => 0,
        };
        byte += 1;
    }
    classes
};

/// Whether a name without quotes can hold this byte.
#[inline(always)]
pub(crate) fn is_name_byte(byte: u8) -> bool {
    CLASSES[usize::from(byte)] & NAME != 0
}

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
        #[cold]
        #[inline(never)]
        fn padded<const N: usize>(text: &[u8], at: usize) -> [u8; N] {
            std::array::from_fn(|index| text.get(at + index).copied().unwrap_or(0))
        }
        // An offset has 32 bits, and saying so leaves one bounds check.
        let at = at as u32 as usize;
        let tail;
        *match self.text.get(at..at + N).and_then(|bytes| bytes.first_chunk()) {
            Some(bytes) => bytes,
            None => {
                tail = padded(self.text, at);
                &tail
            }
        }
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
        let is_token = |byte: u8| CLASSES[usize::from(byte)] & TRIVIA == 0;
        self.end = end;
        // These must stay branches: computing `pos` would make each token wait for the last.
        let at = end as u32 as usize;
        match self.text.get(at..at + 2) {
            Some(&[b' ', next]) if is_token(next) => (self.pos, self.next) = (end + 1, next),
            Some(&[next, _]) if is_token(next) => (self.pos, self.next) = (end, next),
            _ => self.next_line(),
        }
    }

    /// Passes a token of `len` bytes.
    #[inline(always)]
    pub fn advance(&mut self, len: usize) {
        self.jump(self.pos + len);
    }

    /// Passes white space and comments, which mostly are the break between two instructions.
    #[inline(never)]
    fn next_line(&mut self) {
        match self.bytes_at(self.end) {
            [b'\n', b' ', b' ', next] if CLASSES[usize::from(next)] & TRIVIA == 0 => {
                (self.pos, self.next) = (self.end + 3, next);
            }
            _ => self.skip_trivia(),
        }
    }

    #[inline(never)]
    fn skip_trivia(&mut self) {
        let mut at = self.end;
        loop {
            at = self.find(at, |w| !(w.is(b' ') | w.is(b'\n') | w.is(b'\r') | w.is(b'\t')));
            match self.text.get(at) {
                Some(0) => at += 1,
                Some(b';' | b'/') if let Some(end) = self.comment_end(at) => at = end,
                next => {
                    (self.pos, self.next) = (at, next.copied().unwrap_or(0));
                    return;
                }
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
    fn string_end(&self, at: usize) -> Parsed<usize> {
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
            _ => self.find(start, |w| !(w.name() | w.is(b'\\'))),
        };
        self.jump(end);
        &self.text[start..end]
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

    /// Passes the bracket that is next and everything up to its partner.
    #[inline]
    pub fn skip_group(&mut self) -> Parsed {
        let (open, mut at, mut depth) = (self.peek(), self.pos + 1, 1usize);
        let close = if open == b'(' { b')' } else { open + 2 };
        while depth > 0 {
            at = self.find_outside_line_comments(at, |w| {
                w.is(open) | w.is(close) | w.is(b'"') | w.is(b'/')
            });
            at = match self.byte(at) {
                b'"' => self.string_end(at)?,
                b'/' if self.byte(at + 1) != b'*' => at + 1,
                b'/' => self.comment_end(at).ok_or_else(|| unclosed(at, "comment"))?,
                0 => return Err(unclosed(self.pos, "bracket")),
                bracket => {
                    depth = if bracket == open { depth + 1 } else { depth - 1 };
                    at + 1
                }
            };
        }
        self.jump(at);
        Ok(())
    }

    /// As `find`, for a class that has `"` and `/`. Every block has a comment, so it is quicker to
    /// look back from a find than to stop at each `;`.
    #[inline(always)]
    fn find_outside_line_comments(
        &self,
        mut from: usize,
        class: impl Fn(Window) -> i8x16,
    ) -> usize {
        loop {
            let (mut semicolons, mut at) = (i8x16::splat(0), from);
            let mut note = |w: Window| {
                semicolons |= w.is(b';');
                class(w)
            };
            while let Some(&[a, b, c, d]) = self.text[at..].as_chunks().0.first_chunk()
                && (note(Window::new(a))
                    | note(Window::new(b))
                    | note(Window::new(c))
                    | note(Window::new(d)))
                .to_bitmask()
                    == 0
            {
                at += 64;
            }
            let found = self.find(at, note);
            if semicolons.to_bitmask() == 0 {
                return found;
            }
            let last = memchr::memrchr3(b';', b'\n', b'\r', &self.text[from..found])
                .map(|last| from + last);
            match last.and_then(|last| self.comment_end(last)) {
                Some(end) => from = end,
                None => return found,
            }
        }
    }

    /// Passes one token of any kind.
    pub fn skip_token(&mut self) -> Parsed {
        match self.peek() {
            0 => return Err(self.expected("more")),
            b'"' => drop(self.string()?),
            b'%' | b'@' | b'$' | b'^' | b'#' => drop(self.name()?),
            b'!' => drop(self.metadata_name()),
            b'/' if self.second() == b'*' => return Err(unclosed(self.pos, "comment")),
            _ => self.advance(self.word().len().max(1)),
        }
        Ok(())
    }

    /// Passes one token, or a whole group if it opens one.
    #[inline]
    pub fn skip_tree(&mut self) -> Parsed {
        match self.peek() {
            b'(' | b'[' | b'{' | b'<' => self.skip_group(),
            _ => self.skip_token(),
        }
    }

    /// The span of the next token; at the end of the text, an empty one after the last token.
    pub fn token_span(&self) -> Span {
        let mut after = *self;
        match after.skip_token() {
            Ok(()) => after.since(self.pos),
            Err(_) if self.pos == self.text.len() => Span::new(self.end, self.end),
            Err(_) => Span::new(self.pos, self.pos + 1),
        }
    }

    /// The text of a span, for a message.
    pub fn excerpt(&self, span: Span) -> String {
        excerpt(&self.text[span.range()])
    }

    /// The mistake that the next token is not `what`.
    #[cold]
    pub fn expected(&self, what: &str) -> Box<Mistake> {
        self.mistyped(what, &|_| None)
    }

    /// As [`Lexer::expected`], with the word that `meant` makes of the token.
    #[cold]
    pub fn mistyped(
        &self,
        what: &str,
        meant: &dyn Fn(&str) -> Option<&'static str>,
    ) -> Box<Mistake> {
        let is_sigil = |byte| matches!(byte, b'%' | b'@' | b'$' | b'^' | b'#');
        let span = match self.text[self.pos..] {
            [b'/', b'*', ..] => return unclosed(self.pos, "comment"),
            [] => Span::new(self.end, self.end),
            [byte @ (..b' ' | 0x7f..), ..] => {
                // It may well be invisible, as a no-break space or a colour code is.
                let first = self.text[self.pos..]
                    .first_chunk::<4>()
                    .map_or(&self.text[self.pos..], |four| four);
                let found =
                    match first.utf8_chunks().next().and_then(|chunk| chunk.valid().chars().next())
                    {
                        Some(character) => format!("the character U+{:04X}", u32::from(character)),
                        None => format!("the byte 0x{byte:02X}"),
                    };
                let problem = Problem::Expected { expected: what.to_owned(), found, nearest: None };
                return mistake(Span::new(self.pos, self.pos + 1), problem);
            }
            [sigil, ..] if is_sigil(sigil) && !is_name_byte(self.second()) => {
                Span::new(self.pos, self.pos + 1)
            }
            _ => self.token_span(),
        };
        let token = self.excerpt(span);
        let is_word = token.starts_with(|c: char| c.is_ascii_alphabetic());
        let nearest = meant(&token).filter(|&word| is_word && word != token);
        let found = match token {
            token if token.is_empty() => "the end of the file".to_owned(),
            token => format!("`{token}`"),
        };
        mistake(span, Problem::Expected { expected: what.to_owned(), found, nearest })
    }

    #[cold]
    fn expected_token(&self, token: &[u8]) -> Box<Mistake> {
        self.expected(&format!("`{}`", token.escape_ascii()))
    }
}

#[cold]
fn unclosed(at: usize, what: &'static str) -> Box<Mistake> {
    mistake(Span::new(at, at + 1), Problem::Unclosed(what))
}
