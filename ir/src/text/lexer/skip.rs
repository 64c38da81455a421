//! Passing over tokens and bracketed groups without parsing them.

use wide::i8x16;

use crate::text::error::Parsed;

use super::classes::Window;
use super::{Lexer, unclosed};

impl Lexer<'_> {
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
                b'"' => self.string_end(at).ok_or_else(|| unclosed(at, "string"))?,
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
            let found = loop {
                let block: [u8; 64] = self.bytes_at(at);
                let windows: [_; 4] = std::array::from_fn(|n| Window::new(block.as_chunks().0[n]));
                let [a, b, c, d] = windows.map(&class);
                semicolons = windows.iter().fold(semicolons, |seen, w| seen | w.is(b';'));
                if (a | b | c | d).to_bitmask() != 0 {
                    let [a, b, c, d] = [a, b, c, d].map(|finds| u64::from(finds.to_bitmask()));
                    break at + (a | b << 16 | c << 32 | d << 48).trailing_zeros() as usize;
                }
                at += 64;
                if at >= self.text.len() {
                    break self.text.len();
                }
            };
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
}
