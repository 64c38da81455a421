//! Passing over tokens and bracketed groups without parsing them.

use crate::text::error::Parsed;

use super::classes::Window;
use super::{Lexer, unclosed};

impl Lexer<'_> {
    /// Passes the bracket that is next and everything up to its partner.
    #[inline]
    pub fn skip_group(&mut self) -> Parsed {
        let (open, mut at, mut depth) = (self.peek(), self.pos + 1, 1usize);
        let close = if open == b'(' { b')' } else { open + 2 };
        let is_body = open == b'{' && matches!(self.second(), b'\n' | b'\r');
        let stops = |w: Window| w.is(open) | w.is(close) | w.is(b'"') | w.is(b'/') | w.is(b';');
        while depth > 0 {
            at = if is_body { self.find_in_body(at) } else { self.find(at, stops) };
            at = match self.byte(at) {
                b'"' => self.string_end(at).ok_or_else(|| unclosed(at, "string"))?,
                b'/' if self.byte(at + 1) != b'*' => at + 1,
                b'/' | b';' => self.comment_end(at).ok_or_else(|| unclosed(at, "comment"))?,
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

    /// The first brace, `"` or `/` from an offset on that is in no line comment. Every block has a
    /// comment, so it is quicker to look back from a find than to stop at each `;`.
    #[inline(never)]
    fn find_in_body(&self, mut from: usize) -> usize {
        let class = |w: Window| w.is(b'{') | w.is(b'}') | w.is(b'"') | w.is(b'/');
        loop {
            let (blocks, _) = self.text[from..].as_chunks::<64>();
            let is_plain = |block: &&[u8; 64]| {
                let [a, b, c, d] =
                    std::array::from_fn(|n| class(Window::new(block.as_chunks().0[n])));
                (a | b | c | d).to_bitmask() == 0
            };
            let found = self.find(from + 64 * blocks.iter().take_while(is_plain).count(), class);
            let last = memchr::memrchr3(b';', b'\n', b'\r', &self.text[from..found]);
            match last.and_then(|last| self.comment_end(from + last)) {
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
}
