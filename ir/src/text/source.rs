//! A text that is shared by the functions read from it, and places in that text.

use std::fmt;
use std::panic::RefUnwindSafe;
use std::sync::{Arc, OnceLock};

use super::data::Tables;
use super::definitions::Definitions;

/// The bytes from `start` up to but not including `end`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span {
    /// The offset of the first byte.
    pub start: u32,
    /// The offset after the last byte.
    pub end: u32,
}

impl Span {
    #[inline]
    pub(crate) fn new(start: usize, end: usize) -> Self {
        Self { start: start as u32, end: end as u32 }
    }

    /// The span as an index into the text.
    #[inline]
    pub fn range(self) -> std::ops::Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// A line and a column, both counted from one. As in LLVM's messages, a column counts bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Location {
    /// The line.
    pub line: u32,
    /// The column.
    pub column: u32,
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.line, self.column)
    }
}

/// The bytes of a module. Clones share them.
#[derive(Clone)]
pub struct Source(Arc<Shared>);

struct Shared {
    bytes: Box<dyn AsRef<[u8]> + Send + Sync + RefUnwindSafe>,
    line_starts: OnceLock<Vec<u32>>,
    newline: OnceLock<&'static [u8]>,
    has_new_floats: OnceLock<bool>,
    tables: OnceLock<Tables>,
    definitions: OnceLock<Definitions>,
}

impl Source {
    /// The longest text that can be read, in bytes: offsets have 32 bits.
    pub const MAX_LEN: u64 = u32::MAX as u64;

    /// Takes over a text, which need not be UTF-8.
    pub fn new(bytes: impl AsRef<[u8]> + Send + Sync + RefUnwindSafe + 'static) -> Self {
        let (line_starts, newline, has_new_floats, tables, definitions) = Default::default();
        Self(Arc::new(Shared {
            bytes: Box::new(bytes),
            line_starts,
            newline,
            has_new_floats,
            tables,
            definitions,
        }))
    }

    /// The text.
    #[inline]
    pub fn bytes(&self) -> &[u8] {
        (*self.0.bytes).as_ref()
    }

    /// The line and column of an offset. Only the first call reads the text.
    pub fn locate(&self, offset: u32) -> Location {
        let starts = self.0.line_starts.get_or_init(|| {
            let text = self.bytes();
            let ends = memchr::memchr2_iter(b'\n', b'\r', text);
            let ends = ends.filter(|&end| !text[end..].starts_with(b"\r\n"));
            std::iter::once(0).chain(ends.map(|end| end as u32 + 1)).collect()
        });
        let line = starts.partition_point(|&start| start <= offset);
        Location { line: line as u32, column: offset - starts[line - 1] + 1 }
    }

    /// How the first line ends, and so how new lines do.
    pub(crate) fn newline(&self) -> &'static [u8] {
        self.0.newline.get_or_init(|| {
            let text = self.bytes();
            match memchr::memchr2(b'\n', b'\r', text).map(|end| &text[end..]) {
                Some([b'\r', b'\n', ..]) => b"\r\n",
                Some([b'\r', ..]) => b"\r",
                _ => b"\n",
            }
        })
    }

    /// Whether the text spells its floats as only LLVM 23 does. Only the first call reads it.
    pub(crate) fn has_new_floats(&self) -> bool {
        *self.0.has_new_floats.get_or_init(|| super::float_literal::occurs_in(self.bytes()))
    }

    /// Where [`Data`](super::Data) keeps what it has read.
    pub(crate) fn tables(&self) -> &OnceLock<Tables> {
        &self.0.tables
    }

    pub(crate) fn definitions(&self) -> &OnceLock<Definitions> {
        &self.0.definitions
    }

    /// Whether the two are one text, and not just equal ones.
    pub(crate) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Source({} bytes)", self.bytes().len())
    }
}
