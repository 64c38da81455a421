//! Where a new text goes. A file is replaced only once the text is whole.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result, ensure};
use castopt_ir::text::Output;

use crate::draft::{Draft, links, open_old};
use crate::files::is_standard;
use crate::terminal::shown;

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

    /// Whether it shows each write at once, as a pipe, a device or an open descriptor does.
    pub fn is_stream(&self) -> bool {
        is_standard(self.path)
            || fs::metadata(self.path).is_ok_and(|old| !old.is_file() && !old.is_dir())
            || descriptor(self.path).is_some()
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
            open_stream(self.path).and_then(|stream| Ok(text.write_to(stream)?))
        } else {
            self.extended(text).and_then(Draft::persist)
        };
        written.with_context(|| format!("cannot write `{}`", shown(self.path)))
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

/// The entry of `/dev/fd` that `path` leads to, as `/dev/stdout` does. A file behind one is the
/// caller's, who may be appending to it, so it is never replaced.
fn descriptor(path: &Path) -> Option<PathBuf> {
    let is_entry = |step: &PathBuf| {
        let is_number = step.file_name()?.to_str()?.parse::<u32>().is_ok();
        let folder = is_number.then(|| step.parent())??.canonicalize().ok()?;
        Some(
            folder == Path::new("/dev/fd") || folder.starts_with("/proc") && folder.ends_with("fd"),
        )
    };
    links(path).find(|step| is_entry(step) == Some(true))
}

fn open_stream(path: &Path) -> Result<Box<dyn Write>> {
    if let Some(entry) = descriptor(path) {
        // Opened afresh, these would not move the caller's position in a file.
        let own = entry.parent().map(Path::canonicalize).transpose()?;
        match entry.file_name().filter(|_| own == fs::canonicalize("/dev/fd").ok()) {
            Some(number) if number == "1" => return Ok(Box::new(io::stdout().lock())),
            Some(number) if number == "2" => return Ok(Box::new(io::stderr().lock())),
            _ => ensure!(!entry.symlink_metadata()?.permissions().readonly(), "it is read-only"),
        }
    }
    Ok(Box::new(open_old(path)?))
}
