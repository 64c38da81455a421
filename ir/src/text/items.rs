//! Finds the items at the top level of a text by their brackets alone.

use super::error::Parsed;
use super::keyword::Keyword;
use super::lexer::Lexer;
use super::name::Name;
use super::{Source, Span};

/// A part starts with the first item in each stretch of this many bytes.
const PART_SIZE: u32 = 48 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ItemKind {
    Define,
    Declare,
    /// A variable, an alias or an ifunc.
    Global,
    Type,
    Attributes,
    Target,
    UseListOrder,
    /// A comdat, a summary entry, module assembly, a malformed metadata node, or junk.
    Other,
}

/// Something at the top level. Its span runs up to the next one.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Item {
    pub span: Span,
    pub kind: ItemKind,
    /// Whether the scan has met a mistake in it, and so has taken all the rest for it.
    is_broken: bool,
}

/// What a scan has found in a stretch of a text, for [`Outline::scan_with`](super::Outline::scan_with).
#[derive(Debug, Default)]
pub struct Stretch {
    start: usize,
    /// The start of the next item, or the end of the text.
    end: usize,
    /// In text order, without the metadata.
    pub(super) items: Vec<Item>,
    /// Where each part starts.
    pub(super) parts: Vec<u32>,
    /// Each name that is defined, and for a function the place of its attributes.
    pub(super) symbols: Vec<(Name, u32)>,
    /// The number and the start of each metadata node that could be a `!range`.
    pub(super) range_nodes: Vec<(u64, u32)>,
}

impl Stretch {
    /// Scans one of `count` equal stretches of a text, from the first line in it that looks like
    /// the start of an item.
    pub fn scan(source: &Source, index: usize, count: usize) -> Self {
        let text = source.bytes();
        let [from, to] =
            [index, index + 1].map(|end| text.len().min(text.len().div_ceil(count) * end));
        let start = if index == 0 { Some(first_token(text)) } else { likely_start(text, from, to) };
        start.map_or_else(Self::default, |start| Self::at(start).scanned_to(text, to))
    }

    /// Scans a whole text. One of the `stretches` counts only if the scan from the top arrives just
    /// where it starts, so they save time but make no difference.
    pub(super) fn whole(text: &[u8], mut stretches: Vec<Self>) -> Self {
        stretches.sort_by_key(|stretch| stretch.start);
        let top = Self { parts: vec![0], ..Self::at(first_token(text)) };
        let join = |all: Self, next: Self| all.scanned_to(text, next.start).followed_by(next);
        stretches.into_iter().fold(top, join).scanned_to(text, text.len())
    }

    fn at(start: usize) -> Self {
        Self { start, end: start, ..Self::default() }
    }

    /// Takes in what `next` has found, if it starts where this ends.
    fn followed_by(mut self, next: Self) -> Self {
        if self.end == next.start {
            self.end = next.end;
            self.items.extend(next.items);
            next.parts.into_iter().for_each(|start| self.note_start(start));
            self.symbols.extend(next.symbols);
            self.range_nodes.extend(next.range_nodes);
        }
        self
    }

    #[inline]
    fn note_start(&mut self, start: u32) {
        if self.parts.last().is_none_or(|last| last / PART_SIZE < start / PART_SIZE) {
            self.parts.push(start);
        }
    }

    /// Goes on over the items that start before `limit`.
    fn scanned_to(mut self, text: &[u8], limit: usize) -> Self {
        let (mut lexer, mut next_kind) = (Lexer::new(text, self.end), None);
        while lexer.pos < limit {
            let start = lexer.pos;
            self.note_start(start as u32);
            let known_kind = next_kind.take();
            if lexer.peek() == b'!' {
                if self.skip_metadata(&mut lexer).is_ok() {
                    continue;
                }
                lexer.jump(start);
            }
            let kind = known_kind.or_else(|| item_kind(lexer)).unwrap_or(ItemKind::Other);
            // The parser finds the same mistake, or an earlier one, and can say more about it.
            let skipped = skip_item(&mut lexer, kind, &mut self.symbols);
            match skipped {
                Ok(kind) => next_kind = kind,
                Err(_) => lexer.jump(text.len()),
            }
            self.items.push(Item {
                span: Span::new(start, lexer.pos),
                kind,
                is_broken: skipped.is_err(),
            });
        }
        self.end = lexer.pos;
        self
    }

    #[inline]
    fn skip_metadata(&mut self, lexer: &mut Lexer) -> Parsed {
        let len = lexer.metadata_name().len();
        let name = lexer.end - len;
        lexer.expect(b'=')?;
        lexer.eat_word("distinct");
        if lexer.second() == b'{' && Lexer::new(lexer.text, lexer.pos + 2).peek() == b'i' {
            self.range_nodes.push((lexer.digits(name).0, lexer.pos as u32));
        }
        lexer.skip_metadata()
    }
}

/// The offset of the first token, after any byte-order mark.
fn first_token(text: &[u8]) -> usize {
    Lexer::new(text, if text.starts_with(b"\xEF\xBB\xBF") { 3 } else { 0 }).pos
}

/// The first line in a stretch that starts as a function, a global or a metadata node does.
fn likely_start(text: &[u8], from: usize, to: usize) -> Option<usize> {
    let mut lines = memchr::memchr_iter(b'\n', &text[from..to]).map(|end| from + end + 1);
    lines.find(|&line| matches!(text[line..], [b'd', b'e', b'c' | b'f', ..] | [b'@' | b'!', ..]))
}

impl Item {
    /// Checks that parsing the item has used it up.
    pub fn check_end(self, lexer: &Lexer) -> Parsed {
        if lexer.pos != self.span.end as usize {
            return Err(lexer.mistyped(TOP_LEVEL, &nearest_item));
        } else if self.is_broken {
            // The mistake is in something that the parser passes over.
            let mut lexer = Lexer::new(lexer.text, self.span.start as usize);
            skip_item(&mut lexer, self.kind, &mut Vec::new())?;
        }
        Ok(())
    }
}

/// What may start an item, for messages.
pub(crate) const TOP_LEVEL: &str = "a function, global, type, attribute group or metadata node";

/// The word that starts an item, for a typo of one.
pub(crate) fn nearest_item(word: &str) -> Option<&'static str> {
    super::nearest(word, ["define", "declare", "attributes", "target", "source_filename"])
}

/// Passes an item by its brackets alone, and gives the kind of the next. Notes the symbol that it
/// defines, with the place of its attributes.
fn skip_item(
    lexer: &mut Lexer,
    kind: ItemKind,
    symbols: &mut Vec<(Name, u32)>,
) -> Parsed<Option<ItemKind>> {
    let is_function = matches!(kind, ItemKind::Define | ItemKind::Declare);
    while is_function && lexer.peek() != b'@' {
        lexer.skip_tree()?;
    }
    if lexer.peek() == b'@' && kind != ItemKind::Other {
        let name = lexer.name()?;
        lexer.skip_tree()?;
        symbols.push((name, if is_function { lexer.pos as u32 } else { 0 }));
    } else {
        lexer.skip_tree()?;
    }
    loop {
        match lexer.keyword() {
            (
                Keyword::Plain
                | Keyword::Unknown
                | Keyword::Counted(_)
                | Keyword::Ptr
                | Keyword::Int,
                len,
            ) => lexer.advance(len),
            _ if lexer.peek() == 0 => return Ok(None),
            _ if let Some(next) = item_kind(*lexer) => return Ok(Some(next)),
            _ => lexer.skip_tree()?,
        }
    }
}

/// The kind of item that starts here, if one does.
#[inline]
fn item_kind(mut lexer: Lexer) -> Option<ItemKind> {
    let kind = match lexer.peek() {
        b'@' => ItemKind::Global,
        b'%' => ItemKind::Type,
        b'!' | b'$' | b'^' => ItemKind::Other,
        b'a'..=b'z' => {
            let (keyword, len) = lexer.keyword();
            let kind = match keyword {
                Keyword::Define => ItemKind::Define,
                Keyword::Declare => ItemKind::Declare,
                Keyword::Attributes => ItemKind::Attributes,
                Keyword::UseListOrder => ItemKind::UseListOrder,
                Keyword::Target => ItemKind::Target,
                Keyword::Preamble => ItemKind::Other,
                _ => return None,
            };
            lexer.advance(len);
            let is_type =
                kind == ItemKind::Target && !lexer.at("triple") && !lexer.at("datalayout");
            return (!is_type && lexer.peek() != b':').then_some(kind);
        }
        _ => return None,
    };
    (lexer.skip_token().is_ok() && lexer.peek() == b'=').then_some(kind)
}
