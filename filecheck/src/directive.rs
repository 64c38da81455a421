//! Finds the directives of a check file.

use bstr::ByteSlice;
use memchr::memmem::Finder;

use crate::bytes::{Cursor, is_word, trim_blanks};
use crate::diagnostic::{Parsed, malformed};
use crate::options::Options;

/// What a directive asks of its pattern.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Matches this many times in a row: once for a plain `CHECK`.
    Count(u32),
    Next,
    Same,
    Empty,
    Not,
    Dag,
    Label,
}

impl Kind {
    /// Whether its place is reckoned from the line of the match before it.
    pub fn follows(self) -> bool {
        matches!(self, Self::Next | Self::Same | Self::Empty)
    }
}

/// The suffixes, apart from `COUNT-n`.
pub const SUFFIXES: [(&str, Kind); 6] = [
    ("NEXT", Kind::Next),
    ("SAME", Kind::Same),
    ("EMPTY", Kind::Empty),
    ("NOT", Kind::Not),
    ("DAG", Kind::Dag),
    ("LABEL", Kind::Label),
];

/// A directive, as slices of its file.
#[derive(Clone, Copy, Debug)]
pub struct Directive<'a> {
    pub prefix: &'a [u8],
    /// All before the colon, such as `CHECK-NEXT`.
    pub name: &'a [u8],
    pub kind: Kind,
    pub literal: bool,
    pub pattern: &'a [u8],
    /// Counted from one; `None` on the command line.
    pub line: Option<usize>,
}

/// Whether `byte` may be part of a prefix.
pub fn is_prefix_byte(byte: u8) -> bool {
    is_word(byte) || byte == b'-'
}

struct Prefix<'a> {
    finder: Finder<'a>,
    is_comment: bool,
    /// Where it next occurs, so that no stretch of the text is searched twice.
    next: Option<usize>,
}

/// The directives of a text, in order.
pub(crate) struct Directives<'a> {
    text: &'a [u8],
    prefixes: Vec<Prefix<'a>>,
    keep_margins: bool,
    position: usize,
    line: usize,
}

impl<'a> Directives<'a> {
    pub fn new(text: &'a [u8], options: &'a Options) -> Self {
        let prefix = |name: &'a str, is_comment| {
            let finder = Finder::new(name);
            Prefix { next: finder.find(text), finder, is_comment }
        };
        let checks = options.prefixes().into_iter().map(|name| prefix(name, false));
        let comments = options.comments().into_iter().map(|name| prefix(name, true));
        let prefixes = checks.chain(comments).collect();
        Self { text, prefixes, keep_margins: options.keeps_margins(), position: 0, line: 1 }
    }

    /// Moves to the first prefix, the longest of those that start together. Returns its length,
    /// and whether it starts a comment.
    fn seek_prefix(&mut self) -> Option<(usize, bool)> {
        let (text, from) = (self.text, self.position);
        for prefix in &mut self.prefixes {
            if prefix.next.is_some_and(|next| next < from) {
                prefix.next = prefix.finder.find(&text[from..]).map(|offset| from + offset);
            }
        }
        let found = self.prefixes.iter().filter_map(|prefix| {
            Some((prefix.next?, prefix.finder.needle().len(), prefix.is_comment))
        });
        let (start, length, is_comment) =
            found.min_by_key(|&(start, length, _)| (start, std::cmp::Reverse(length)))?;
        self.line += memchr::memchr_iter(b'\n', &text[from..start]).count();
        self.position = start;
        Some((length, is_comment))
    }

    fn next_directive(&mut self) -> Parsed<'a, Option<Directive<'a>>> {
        while let Some((length, is_comment)) = self.seek_prefix() {
            let start = self.position;
            let mut word = &self.text[start..];
            self.position += word.eat_while(is_prefix_byte).len();
            if start > 0 && is_prefix_byte(self.text[start - 1]) {
                continue;
            }
            let rest = &self.text[start..];
            let line = &rest[..memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len())];
            if is_comment {
                if line[length..].starts_with(b":") {
                    self.position = start + line.len();
                }
            } else if let Some(mut directive) = parse(line, length)? {
                self.position = start + line.len();
                directive.line = Some(self.line);
                if !self.keep_margins {
                    directive.pattern = trim_blanks(directive.pattern);
                }
                return Ok(Some(directive));
            }
        }
        Ok(None)
    }
}

impl<'a> Iterator for Directives<'a> {
    type Item = Parsed<'a, Directive<'a>>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_directive().transpose()
    }
}

/// Reads `line`, which starts with a prefix of `prefix_length` bytes, if it is a directive.
pub fn parse(line: &[u8], prefix_length: usize) -> Parsed<'_, Option<Directive<'_>>> {
    let mut rest = line;
    let prefix = rest.advance(prefix_length);
    let underscore = rest.starts_with(b"_");
    let kind = if rest.eat("-") || rest.eat("_") {
        parse_suffix(&mut rest)?
    } else {
        Some(Kind::Count(1))
    };
    let (Some(kind), Some(literal)) = (kind, parse_modifiers(&mut rest)) else { return Ok(None) };
    let name = &line[..line.len() - rest.len() - 1];
    if underscore {
        return malformed(name, "a hyphen, not an underscore, goes after the prefix");
    }
    Ok(Some(Directive { prefix, name, kind, literal, pattern: rest, line: None }))
}

fn parse_suffix<'a>(rest: &mut &'a [u8]) -> Parsed<'a, Option<Kind>> {
    let word = { *rest }.eat_while(is_prefix_byte);
    if rest.eat("COUNT-") {
        return match (rest.eat_number(), rest.first()) {
            (Some(count @ 1..=0x7fff_ffff), Some(b':' | b'{')) => Ok(Some(Kind::Count(count))),
            _ => malformed(word, "COUNT needs a number from 1 to 2147483647, then a colon"),
        };
    }
    let other = word.strip_prefix(b"NOT-").or(word.strip_suffix(b"-NOT"));
    if matches!(other, Some(b"DAG" | b"NEXT" | b"SAME" | b"EMPTY"))
        && rest[word.len()..].starts_with(b":")
    {
        return malformed(
            word,
            format!("NOT does not combine with another suffix in `{}`", word.as_bstr()),
        );
    }
    Ok(SUFFIXES.iter().find(|(suffix, _)| rest.eat(suffix)).map(|&(_, kind)| kind))
}

/// Reads up to and with the colon, and tells whether `{LITERAL}` came before it.
fn parse_modifiers(rest: &mut &[u8]) -> Option<bool> {
    if !rest.eat("{") {
        return rest.eat(":").then_some(false);
    }
    loop {
        *rest = rest.trim_ascii_start().strip_prefix(b"LITERAL")?.trim_ascii_start();
        if !rest.eat(",") {
            return rest.eat("}:").then_some(true);
        }
    }
}
