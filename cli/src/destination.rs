//! Where a new text goes. A file is replaced only once the text is whole.

use std::path::Path;
use std::{fs, io};

use anyhow::{Context, Result};
use castopt_ir::text::Output;

use crate::draft::{Draft, open_old};
use crate::files::is_standard;

/// A file, or standard output for `-`. Nothing shows there before [`Destination::finish`].
pub struct Destination<'p> {
    path: &'p Path,
    /// Whether the old text is lost with it, so that the new one cannot be made again.
    replaces_input: bool,
    /// A failure is kept for the end, as a mistake in the input is told first.
    draft: Option<Result<Draft>>,
}

impl<'p> Destination<'p> {
    /// The place for the text that is made from the file `input`.
    pub fn new(path: &'p Path, input: &Path) -> Self {
        Self { path, replaces_input: path == input, draft: None }
    }

    /// Whether it shows each write at once, as a pipe or a device does.
    pub fn is_stream(&self) -> bool {
        is_standard(self.path)
            || fs::metadata(self.path).is_ok_and(|old| !old.is_file() && !old.is_dir())
    }

    /// Takes a stretch of the text ahead of the rest. It must not be a stream.
    pub fn start_with(&mut self, text: &Output) {
        self.draft = Some(self.extended(text));
    }

    /// Takes the rest of the text. A failure leaves an old file as it was.
    pub fn finish(mut self, text: &Output) -> Result<()> {
        if is_standard(self.path) {
            return text.write_to(io::stdout().lock()).context("cannot write to standard output");
        }
        let written = if self.draft.is_none() && self.is_stream() {
            open_old(self.path).and_then(|stream| Ok(text.write_to(stream)?))
        } else {
            self.extended(text).and_then(Draft::persist)
        };
        written.with_context(|| format!("cannot write `{}`", self.path.display()))
    }

    fn extended(&mut self, text: &Output) -> Result<Draft> {
        let mut draft = self.draft.take().unwrap_or_else(|| Draft::new(self.path))?;
        // Blocks that are allotted at once fill faster, and spare ext4 a flush at the rename. That
        // flush is what saves a text from a power cut, so the only copy of one gets it.
        if !self.replaces_input {
            draft.allot(text.chunks().map(<[u8]>::len).sum());
        }
        text.write_to(&draft.file)?;
        Ok(draft)
    }
}
