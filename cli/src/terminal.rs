//! Messages, and colour where a stream is a terminal and `NO_COLOR` is not set.

use std::io::{self, Write};
use std::path::Path;

use anstream::stream::RawStream;
use anstream::{AutoStream, ColorChoice};
pub use castopt_filecheck::{printable, printable_lines};
use clap::builder::styling::Style;

/// Decides whether styles are written at all. Stripping them later would harm the user's own
/// bytes, which need not be UTF-8.
#[derive(Clone, Copy)]
pub struct Palette {
    is_on: bool,
}

impl Palette {
    /// What suits a stream.
    pub fn for_stream(stream: &impl RawStream) -> Self {
        Self { is_on: AutoStream::choice(stream) != ColorChoice::Never }
    }

    /// The style, or none.
    pub fn of(self, style: Style) -> Style {
        if self.is_on { style } else { Style::new() }
    }
}

/// Writes to standard error. If nobody reads that, the work goes on.
pub fn tell(text: &str) {
    _ = io::stderr().write_all(text.as_bytes());
}

/// A path as messages name it.
pub fn shown(path: &Path) -> String {
    printable(&path.to_string_lossy()).into()
}
