//! Joins the pieces of a new text in any order, and patches what crosses functions.

use std::collections::VecDeque;

use rustc_hash::FxHashSet;

use super::calls::Declaration;
use super::piece::BlockNumbers;
use super::{Output, Piece};
use crate::text::symbols::Symbols;
use crate::text::{Outline, ParseError, Source, Span};

/// A new text in the making. Its start can be taken away while the rest is still to come.
#[derive(Debug)]
pub struct Assembly<'o> {
    source: &'o Source,
    symbols: &'o Symbols,
    /// Where each part starts, and then the end of the text.
    parts: &'o [u32],
    /// For each part, what has come before its turn, or is an error.
    early: Vec<Option<Result<Piece, ParseError>>>,
    /// For each part that has had its turn.
    blocks: Vec<BlockNumbers>,
    /// The pieces that have had their turn, but may name blocks of later ones.
    waiting: VecDeque<Piece>,
    /// The pieces that are final, and have not been taken.
    ready: Vec<Piece>,
    /// The declarations that new calls need, each once.
    declarations: Vec<Declaration>,
    declared: FxHashSet<Vec<u8>>,
    is_changed: bool,
}

impl<'o> Assembly<'o> {
    /// An assembly that has no piece yet.
    pub fn new(outline: &'o Outline) -> Self {
        Self::of(outline.source, &outline.symbols, &outline.parts)
    }

    pub(crate) fn of(source: &'o Source, symbols: &'o Symbols, parts: &'o [u32]) -> Self {
        let early = parts[1..].iter().map(|_| None).collect();
        let (blocks, waiting, ready, declarations, declared, is_changed) = Default::default();
        Self {
            source,
            symbols,
            parts,
            early,
            blocks,
            waiting,
            ready,
            declarations,
            declared,
            is_changed,
        }
    }

    /// Adds what [`Reader::rewrite`](crate::text::Reader::rewrite) has made of a part.
    ///
    /// # Panics
    /// If there is no such part.
    pub fn add(&mut self, part: usize, piece: Result<Piece, ParseError>) {
        self.early[part] = Some(piece);
        while let Some(next) = self.early.get_mut(self.blocks.len())
            && let Some(Ok(mut piece)) = next.take_if(|next| next.is_ok())
        {
            self.is_changed |= piece.is_changed;
            self.blocks.push(std::mem::take(&mut piece.blocks));
            let declarations = piece.declarations.drain(..);
            self.declarations
                .extend(declarations.filter(|(name, _)| self.declared.insert(name.clone())));
            self.waiting.push_back(piece);
        }
        let known = self.parts[self.blocks.len()];
        while let Some(mut piece) = self.waiting.pop_front_if(|piece| piece.awaits <= known) {
            piece.patch(|address| {
                let part = self.parts[1..].partition_point(|&end| end <= address.function);
                self.blocks.get(part)?.of(address)
            });
            self.ready.push(piece);
        }
    }

    /// Takes away the next stretch of the new text, if one that stands for at least `len` bytes of
    /// the old is final. A later part may still turn out to have a mistake.
    pub fn take(&mut self, len: usize) -> Option<Output> {
        let ready = self.ready.last()?.span.end - self.ready[0].span.start;
        // A module in which nothing changes keeps its `uselistorder` directives.
        (self.is_changed && ready as usize >= len).then(|| self.output())
    }

    /// The text that has not been taken. Of several errors it gives the one to fix first.
    ///
    /// # Panics
    /// If a part is missing.
    pub fn finish(mut self) -> Result<Output, ParseError> {
        let errors = self.early.drain(..).filter_map(|piece| piece?.err());
        errors.reduce(ParseError::or).map_or_else(|| Ok(self.rest()), Err)
    }

    pub(crate) fn rest(mut self) -> Output {
        assert_eq!(self.blocks.len(), self.parts.len() - 1, "each part has a piece");
        if self.is_changed {
            self.declare();
        } else {
            let borrowed = vec![(0, Span::new(0, self.source.bytes().len()))];
            self.ready = vec![Piece { borrowed, ..Piece::default() }];
        }
        self.output()
    }

    fn output(&mut self) -> Output {
        let (source, pieces) = (self.source.clone(), std::mem::take(&mut self.ready));
        Output { source, pieces, is_changed: self.is_changed }
    }

    /// Appends the declarations that the module lacks.
    fn declare(&mut self) {
        let (old, newline) = (self.source.bytes(), self.source.newline());
        let lacking = self.declarations.iter().filter(|(name, _)| !self.symbols.knows(old, name));
        let lines: Vec<_> =
            lacking.map(|(_, declaration)| [newline, declaration].concat()).collect();
        if !lines.is_empty() {
            let gap = if old.ends_with(newline) { &[][..] } else { newline };
            let text = [gap, &lines.concat(), newline].concat();
            self.ready.push(Piece { text, ..Piece::default() });
        }
    }
}
