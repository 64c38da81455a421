//! The new text of a module, as runs of old and new bytes, with what crosses functions patched.

use std::io::{self, IoSlice, Write};

use rustc_hash::FxHashSet;

use super::numbering::renumbered;
use super::spell::write_number;
use super::writer::Declaration;
use crate::text::error::Parsed;
use crate::text::lexer::Lexer;
use crate::text::name::{Name, NameMap};
use crate::text::{Source, Span};

/// The new text of one part of a module, for [`Outline::assemble`](crate::text::Outline::assemble).
#[derive(Debug, Default)]
pub struct Piece {
    /// The part in the old text.
    pub(super) span: Span,
    pub(super) text: Vec<u8>,
    /// Runs of the old text, each with the offset in `text` at which it belongs.
    pub(super) borrowed: Vec<(usize, Span)>,
    pub(super) is_changed: bool,
    pub(super) has_block_address: bool,
    /// What new calls need.
    pub(super) declarations: Vec<Declaration>,
    /// For each function whose blocks have moved, where it ends in `names` and in `blocks`.
    renumbered: Vec<(usize, usize)>,
    names: Vec<u8>,
    blocks: Vec<(u32, u32)>,
}

/// The old and new numbers of the blocks of each function that has been renumbered.
type BlockNumbers<'p> = NameMap<'p, &'p [(u32, u32)]>;

impl Piece {
    pub(super) fn new(span: Span) -> Self {
        Self { span, ..Self::default() }
    }

    /// Moves the text to memory of just its size, and gives back the emptied buffer.
    pub(crate) fn give_back(&mut self) -> Vec<u8> {
        const WORTH_KEEPING: usize = 1 << 20;
        if self.text.len() > WORTH_KEEPING {
            return Vec::new();
        }
        let text = self.text.clone();
        self.text.clear();
        std::mem::replace(&mut self.text, text)
    }

    /// Remembers how a function's blocks have been renumbered.
    pub(super) fn note_blocks(&mut self, function: &[u8], blocks: &[(u32, u32)]) {
        if blocks.iter().any(|(old, new)| old != new) {
            self.names.extend_from_slice(function);
            self.blocks.extend_from_slice(blocks);
            self.renumbered.push((self.names.len(), self.blocks.len()));
        }
    }

    fn block_numbers(&self) -> impl Iterator<Item = (&[u8], &[(u32, u32)])> {
        let starts = std::iter::once(&(0, 0)).chain(&self.renumbered);
        starts
            .zip(&self.renumbered)
            .map(|(start, end)| (&self.names[start.0..end.0], &self.blocks[start.1..end.1]))
    }

    pub(super) fn chunks<'p>(&'p self, source: &'p Source) -> impl Iterator<Item = &'p [u8]> {
        let ends = self.borrowed.iter().copied().chain([(self.text.len(), Span::default())]);
        let mut start = 0;
        let pairs = ends.flat_map(move |(end, span)| {
            [&self.text[std::mem::replace(&mut start, end)..end], &source.bytes()[span.range()]]
        });
        pairs.filter(|chunk| !chunk.is_empty())
    }
}

/// The new text of a module. What has not changed is borrowed from the old one.
#[derive(Debug)]
pub struct Output {
    source: Source,
    pieces: Vec<Piece>,
    is_changed: bool,
}

impl Output {
    pub(crate) fn new(
        source: &Source,
        pieces: Vec<Piece>,
        is_declared: impl Fn(&[u8]) -> bool,
    ) -> Self {
        let is_changed = pieces.iter().any(|piece| piece.is_changed);
        let mut output = Self { source: source.clone(), pieces, is_changed };
        if is_changed {
            output.patch_block_addresses();
            output.declare(is_declared);
        } else {
            let borrowed = vec![(0, Span::new(0, source.bytes().len()))];
            output.pieces = vec![Piece { borrowed, ..Piece::default() }];
        }
        output
    }

    /// Whether any function or initializer has changed. If not, the text is the old one.
    pub fn is_changed(&self) -> bool {
        self.is_changed
    }

    /// The text, as runs of bytes.
    pub fn chunks(&self) -> impl Iterator<Item = &[u8]> {
        self.pieces.iter().flat_map(|piece| piece.chunks(&self.source))
    }

    /// The text in one piece.
    pub fn to_vec(&self) -> Vec<u8> {
        self.chunks().collect::<Vec<_>>().concat()
    }

    /// Writes the text, many runs to a call.
    pub fn write_to(&self, mut out: impl Write) -> io::Result<()> {
        let mut slices: Vec<_> = self.chunks().map(IoSlice::new).collect();
        let mut rest = &mut slices[..];
        while !rest.is_empty() {
            match out.write_vectored(rest) {
                Ok(0) => return Err(io::ErrorKind::WriteZero.into()),
                Ok(written) => IoSlice::advance_slices(&mut rest, written),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        out.flush()
    }

    /// Until now each `blockaddress` has the block's old number, wherever it has been copied to.
    fn patch_block_addresses(&mut self) {
        if !self.pieces.iter().any(|piece| piece.has_block_address) {
            return;
        }
        let mut numbers = BlockNumbers::default();
        numbers.reserve(self.pieces.iter().map(|piece| piece.renumbered.len()).sum());
        let renumbered = self.pieces.iter().flat_map(Piece::block_numbers);
        numbers.extend(renumbered.map(|(name, blocks)| (Name::Plain(name), blocks)));
        let patch = |piece: &Piece| {
            let text = (piece.has_block_address && !numbers.is_empty())
                .then(|| piece.chunks(&self.source).collect::<Vec<_>>().concat())?;
            with_new_block_numbers(&text, &numbers).ok()
        };
        let patched: Vec<_> = self.pieces.iter().map(patch).collect();
        for (piece, text) in self.pieces.iter_mut().zip(patched) {
            if let Some(text) = text {
                (piece.text, piece.borrowed) = (text, Vec::new());
            }
        }
    }

    /// Appends the declarations that the module lacks, each once.
    fn declare(&mut self, is_declared: impl Fn(&[u8]) -> bool) {
        let (newline, mut seen, mut text) =
            (self.source.newline(), FxHashSet::default(), Vec::new());
        for (name, declaration) in self.pieces.iter().flat_map(|piece| &piece.declarations) {
            if seen.insert(name) && !is_declared(name) {
                text.extend([newline, declaration].concat());
            }
        }
        if !text.is_empty() {
            let ends_line = self.source.bytes().ends_with(newline);
            let text = [if ends_line { &[][..] } else { newline }, &text, newline].concat();
            self.pieces.push(Piece { text, ..Piece::default() });
        }
    }
}

/// A text of whole items, with the blocks in its `blockaddress` constants renumbered.
fn with_new_block_numbers(text: &[u8], numbers: &BlockNumbers) -> Parsed<Vec<u8>> {
    let (mut lexer, mut out, mut kept) = (Lexer::new(text, 0), Vec::with_capacity(text.len()), 0);
    let last = memchr::memmem::rfind(text, b"blockaddress").map_or(0, |last| last + 1);
    while lexer.pos < last {
        if !lexer.eat_word("blockaddress") {
            lexer.skip_token()?;
        } else if lexer.eat(b'(') {
            let function = lexer.name()?.symbol();
            let blocks = numbers.get(&Name::Plain(&function)).copied().unwrap_or_default();
            lexer.expect(b',')?;
            let start = lexer.pos;
            if let Name::Number(old) = lexer.name()?
                && let Some(new) = renumbered(blocks, old)
            {
                out.extend_from_slice(&text[kept..=start]);
                write_number(&mut out, new);
                kept = lexer.end;
            }
        }
    }
    out.extend_from_slice(&text[kept..]);
    Ok(out)
}
