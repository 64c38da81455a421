//! The new text of a module, as runs of old and new bytes.

use std::io::{self, IoSlice, Write};

use super::Piece;
use crate::text::Source;

/// The new text of a module, or a stretch of it. What has not changed is borrowed from the old one.
#[derive(Debug)]
pub struct Output {
    pub(super) source: Source,
    pub(super) pieces: Vec<Piece>,
    pub(super) is_changed: bool,
}

impl Output {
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
}
