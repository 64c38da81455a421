//! Where a parsed function's values stand in its text.

use std::sync::Arc;

use super::intrinsics::OddIntrinsics;
use super::lexer::Lexer;
use super::name::Name;
use super::{Source, Span};
use crate::{Block, Function, Value};

/// The number of a value that has a name, or no result.
pub(crate) const NO_NUMBER: u32 = u32::MAX;

/// What a stretch of text is to the value that it mentions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// `%x` as a parameter, which is empty if it has no name, or as a [`Use`].
    Name,
    /// The `x:` that starts a block; empty if the block has none.
    Label,
    /// A whole instruction, from its name to its last attachment.
    Inst,
    /// Where an instruction stood that has been moved.
    Moved,
    /// A debug record or a call to `llvm.dbg.*`; its value means nothing.
    Debug,
    /// A constant that has parts, or a switch case.
    Constant,
    /// An aliasee that is written without its type.
    BareConstant,
    /// A `uselistorder` directive; its value means nothing.
    Directive,
}

/// A stretch of text that printing may have to change. Each instruction has one, so it is packed.
#[derive(Clone, Copy, Debug)]
#[repr(Rust, packed)]
pub(crate) struct Mention {
    pub span: Span,
    pub value: Value,
    /// The value's number in the text.
    pub number: u32,
    pub role: Role,
}

/// A `%x` that is an operand or a debug use. They are most of all mentions, so they are kept small.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Use {
    /// The offset of the `%`.
    pub start: u32,
    pub value: Value,
}

impl Use {
    /// The whole mention, as it stands in `text`.
    pub fn mention(self, text: &[u8]) -> Mention {
        let name = Lexer::new(text, self.start as usize).name().unwrap_or(Name::NONE);
        let (span, number) = (Span { start: self.start, ..name.span }, name.number());
        Mention { span, value: self.value, number: number.unwrap_or(NO_NUMBER), role: Role::Name }
    }
}

/// The text that a function was read from.
#[derive(Clone, Debug)]
pub(crate) struct SourceMap {
    pub source: Source,
    /// From `define` to the closing brace.
    pub span: Span,
    /// All but the uses, in text order; those inside another follow it.
    pub mentions: Vec<Mention>,
    /// In text order.
    pub uses: Vec<Use>,
    pub odd_intrinsics: Arc<OddIntrinsics>,
}

impl SourceMap {
    /// The uses inside a span.
    pub fn uses_in(&self, span: Span) -> impl Iterator<Item = &Use> {
        let first = self.uses.partition_point(|before| before.start < span.start);
        self.uses[first..].iter().take_while(move |inner| inner.start < span.end)
    }

    /// The mentions and uses inside the mention at `index`, in text order.
    pub fn inside(&self, index: usize) -> Vec<Mention> {
        let (span, after) = (self.mentions[index].span, self.mentions[index + 1..].iter().copied());
        let mut inside: Vec<_> = after.take_while(|inner| inner.span.start < span.end).collect();
        inside.extend(self.uses_in(span).map(|inner| inner.mention(self.source.bytes())));
        inside.sort_by_key(|inner| inner.span.start);
        inside
    }
}

impl Function {
    /// The text that the function was read from, if it was.
    pub fn source(&self) -> Option<&Source> {
        Some(&self.source_map.as_ref()?.source)
    }

    /// Where the whole function, or the global that it stands for, is written.
    pub fn whole_span(&self) -> Option<Span> {
        Some(self.source_map.as_ref()?.span)
    }

    /// Where an instruction, parameter, label or constant expression is written. A new instruction
    /// has the span of the one that it stands for.
    pub fn span(&self, value: Value) -> Option<Span> {
        Some(self.source_map.as_ref()?.mentions[self.nodes[value].mention()?].span)
    }

    /// The mention that defined a value when the text was read.
    #[inline]
    pub(crate) fn written_at(&self, value: Value) -> Option<&Mention> {
        let mention = self.source_map.as_ref()?.mentions.get(self.nodes[value].mention as usize)?;
        ({ mention.value } == value).then_some(mention)
    }

    /// The mention that defines a value that is in the text, and has not been moved from there.
    #[inline]
    pub(crate) fn definition(&self, value: Value) -> Option<&Mention> {
        self.written_at(value).filter(|mention| mention.role != Role::Moved)
    }

    /// The indices of the mentions from a block's label up to the next block's, or to the end.
    #[inline]
    pub(crate) fn mentions_of(&self, block: Block) -> std::ops::Range<usize> {
        let end = self.source_map.as_ref().map_or(0, |map| map.mentions.len());
        let start = |block| self.nodes[self.blocks.get(block)?.label].mention();
        start(block).unwrap_or(end)..start(Block::from_u32(block.as_u32() + 1)).unwrap_or(end)
    }
}
