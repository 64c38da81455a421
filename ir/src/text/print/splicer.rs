//! Builds the new text of a stretch of a module from its old text and the changes.

use super::body::Body;
use super::numbering::Numbering;
use super::piece::Piece;
use crate::Function;
use crate::text::source_map::Role;
use crate::text::{Source, Span};

/// Unchanged text of at least this many bytes is borrowed and not copied.
const WORTH_BORROWING: usize = 1024;

/// Short runs are copied with this fixed size, which needs no call and no branch.
const SHORT_RUN: usize = 64;

/// A new text is seldom longer than the old by more than this many bytes.
const SPARE: usize = 1024;

/// A cursor in the old text, and the new text up to it.
pub(crate) struct Splicer<'s> {
    pub(super) source: &'s Source,
    pub(super) text: &'s [u8],
    /// What is before this offset has been kept or dropped.
    cursor: usize,
    pub(super) piece: Piece,
}

impl<'s> Splicer<'s> {
    /// Starts on a stretch of a text.
    pub fn new(source: &'s Source, span: Span) -> Self {
        Self { source, text: source.bytes(), cursor: span.start as usize, piece: Piece::new(span) }
    }

    /// Prints the changes of the next function or initializer.
    pub fn function(&mut self, function: &Function, numbering: &mut Numbering) {
        let Some(map) = &function.source_map else { return };
        if function.is_changed() {
            if !std::mem::replace(&mut self.piece.is_changed, true) {
                self.piece.text.reserve(self.piece.span.end as usize - self.cursor + SPARE);
            }
            numbering.compute(function);
            Body::new(self, function, map, numbering).print();
            self.piece.blocks.note(map.span, &numbering.blocks);
        } else if let Some(last) = map.mentions.iter().rposition(|last| last.role == Role::Inst) {
            let directives =
                map.mentions[last..].iter().filter(|after| after.role == Role::Directive);
            directives.for_each(|directive| self.directive(directive.span));
        }
    }

    /// Drops a `uselistorder` directive. If nothing in the module changes, no piece is used.
    pub fn directive(&mut self, span: Span) {
        self.delete(span);
    }

    /// The new text.
    pub fn finish(mut self) -> Piece {
        self.keep_up_to(self.piece.span.end as usize);
        self.piece.text.shrink_to_fit();
        self.piece
    }

    /// Keeps the old text up to an offset.
    #[inline(always)]
    pub(super) fn keep_up_to(&mut self, offset: usize) {
        let start = std::mem::replace(&mut self.cursor, offset) as u32 as usize;
        match self.text.get(start..start + SHORT_RUN) {
            Some(run) if offset - start <= SHORT_RUN => {
                let end = self.piece.text.len() + offset - start;
                self.piece.text.extend_from_slice(run);
                self.piece.text.truncate(end);
            }
            _ => self.keep_long_run(Span::new(start, offset)),
        }
    }

    #[inline(never)]
    fn keep_long_run(&mut self, run: Span) {
        match &self.text[run.range()] {
            text if text.len() < WORTH_BORROWING => self.piece.text.extend_from_slice(text),
            _ => self.piece.borrowed.push((self.piece.text.len(), run)),
        }
    }

    /// Drops a span of the old text, and gives the new text to write in its place.
    #[inline(always)]
    pub(super) fn cut(&mut self, span: Span) -> &mut Vec<u8> {
        self.keep_up_to(span.start as usize);
        self.cursor = span.end as usize;
        &mut self.piece.text
    }

    /// The blanks before an offset, if nothing else is before it on its line.
    pub(super) fn indent(&self, offset: u32) -> Option<&'s [u8]> {
        let before = &self.text[..offset as usize];
        let last = before.iter().rposition(|byte| !matches!(byte, b' ' | b'\t'));
        last.is_none_or(|last| matches!(before[last], b'\n' | b'\r'))
            .then(|| &before[last.map_or(0, |last| last + 1)..])
    }

    /// Whether the last line of the new text is just these blanks.
    fn is_indented(&self, indent: &[u8]) -> bool {
        matches!(self.piece.text.strip_suffix(indent), Some([.., b'\n' | b'\r']))
    }

    /// Drops a statement, with its line if it is alone there.
    pub(super) fn delete(&mut self, span: Span) {
        let after = &self.text[span.end as usize..self.piece.span.end as usize];
        let blanks = after.iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count();
        let line_break = match after[blanks..] {
            [b'\r', b'\n', ..] => 2,
            [b'\r' | b'\n', ..] => 1,
            _ => 0,
        };
        let (start, end) = (span.start as usize, span.end as usize + blanks);
        match self.indent(span.start) {
            // A statement has been put before it, which has taken the indent and given another.
            Some(indent) if line_break > 0 && self.cursor == start && self.is_indented(indent) => {
                let text = self.cut(Span::new(start, end + line_break));
                text.truncate(text.len() - indent.len());
            }
            Some(indent) if line_break > 0 => {
                self.cut(Span::new((start - indent.len()).max(self.cursor), end + line_break));
            }
            _ if start > 0 && self.text[start - 1].is_ascii_whitespace() => {
                self.cut(Span::new(start, end));
            }
            _ => self.cut(Span::new(start, end)).push(b' '),
        }
    }
}
