//! The new text of one part of a module, and its links to other parts.

use super::calls::Declaration;
use super::numbering::renumbered;
use super::spell::write_number;
use crate::text::error::Parsed;
use crate::text::lexer::Lexer;
use crate::text::symbols::Symbols;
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
    /// What new calls need.
    pub(super) declarations: Vec<Declaration>,
    pub(super) blocks: BlockNumbers,
    /// In text order. If there are any, nothing is borrowed.
    pub(super) addresses: Vec<BlockAddress>,
    /// How much of the old text it takes to know their new numbers.
    pub(super) awaits: u32,
}

/// A `blockaddress` that names its block by number. Until it is patched that is the old number,
/// wherever the constant has been copied to.
#[derive(Debug)]
pub(super) struct BlockAddress {
    /// An offset inside the block's function, in the old text.
    pub function: u32,
    pub number: u32,
    /// Where the number stands in the piece's text.
    digits: Span,
}

/// The old and new numbers of the blocks of each function in which some have moved.
#[derive(Debug, Default)]
pub(super) struct BlockNumbers {
    /// Each function's span, and where it ends in `numbers`.
    functions: Vec<(Span, usize)>,
    numbers: Vec<(u32, u32)>,
}

impl BlockNumbers {
    /// Adds the next function.
    pub fn note(&mut self, function: Span, numbers: &[(u32, u32)]) {
        if numbers.iter().any(|(old, new)| old != new) {
            self.numbers.extend_from_slice(numbers);
            self.functions.push((function, self.numbers.len()));
        }
    }

    /// The new number of a block, if its function is among these.
    pub fn of(&self, address: &BlockAddress) -> Option<u32> {
        let index = self.functions.partition_point(|(span, _)| span.end <= address.function);
        let (_, end) =
            self.functions.get(index).filter(|(span, _)| span.start < address.function)?;
        let start = index.checked_sub(1).map_or(0, |before| self.functions[before].1);
        renumbered(&self.numbers[start..*end], address.number)
    }
}

impl Piece {
    pub(super) fn new(span: Span) -> Self {
        Self { span, ..Self::default() }
    }

    pub(super) fn chunks<'p>(&'p self, source: &'p Source) -> impl Iterator<Item = &'p [u8]> {
        let ends = self.borrowed.iter().copied().chain([(self.text.len(), Span::default())]);
        let mut start = 0;
        let pairs = ends.flat_map(move |(end, span)| {
            [&self.text[std::mem::replace(&mut start, end)..end], &source.bytes()[span.range()]]
        });
        pairs.filter(|chunk| !chunk.is_empty())
    }

    /// Finds the block addresses. They may stand in metadata too, which is not parsed.
    pub(crate) fn linked(mut self, source: &Source, symbols: &Symbols) -> Self {
        if memchr::memmem::find(&source.bytes()[self.span.range()], b"blockaddress").is_some() {
            let text = self.chunks(source).collect::<Vec<_>>().concat();
            let function =
                |name: &[u8]| Some(symbols.table.get_symbol(source.bytes(), name)?.attributes);
            self.addresses = block_addresses(&text, function).unwrap_or_default();
            if let Some(last) = self.addresses.iter().map(|address| address.function).max() {
                self.awaits = last.saturating_add(1).min(source.bytes().len() as u32);
                (self.text, self.borrowed) = (text, Vec::new());
            }
        }
        self
    }

    /// Gives the block addresses their new numbers.
    pub(super) fn patch(&mut self, new_number: impl Fn(&BlockAddress) -> Option<u32>) {
        let (mut patched, mut kept) = (Vec::new(), 0);
        for address in std::mem::take(&mut self.addresses) {
            if let Some(number) = new_number(&address) {
                patched.extend_from_slice(&self.text[kept..address.digits.start as usize]);
                write_number(&mut patched, number);
                kept = address.digits.end as usize;
            }
        }
        if kept > 0 {
            patched.extend_from_slice(&self.text[kept..]);
            self.text = patched;
        }
    }
}

/// The numbered block addresses in a text of whole items.
fn block_addresses(
    text: &[u8],
    place_of: impl Fn(&[u8]) -> Option<u32>,
) -> Parsed<Vec<BlockAddress>> {
    let (mut lexer, mut addresses) = (Lexer::new(text, 0), Vec::new());
    let last = memchr::memmem::rfind(text, b"blockaddress").map_or(0, |last| last + 1);
    while lexer.pos < last {
        if !lexer.eat_word("blockaddress") {
            lexer.skip_token()?;
        } else if lexer.eat(b'(') {
            let function = place_of(&lexer.name()?.symbol(text));
            lexer.expect(b',')?;
            let block = lexer.name()?;
            if let (Some(function), Some(number)) = (function, block.number()) {
                addresses.push(BlockAddress { function, number, digits: block.span });
            }
        }
    }
    Ok(addresses)
}
