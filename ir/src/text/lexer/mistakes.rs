//! Words for a token that is not what the parser expects.

use super::{Lexer, is_name_byte};
use crate::text::Span;
use crate::text::error::{Mistake, Problem, excerpt, mistake};

impl Lexer<'_> {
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
    pub(super) fn expected_token(&self, token: &[u8]) -> Box<Mistake> {
        self.expected(&format!("`{}`", token.escape_ascii()))
    }
}

#[cold]
pub(super) fn unclosed(at: usize, what: &'static str) -> Box<Mistake> {
    mistake(Span::new(at, at + 1), Problem::Unclosed(what))
}
