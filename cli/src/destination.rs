//! Where a new text goes. A file is replaced only once the text is whole.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use castopt_ir::text::Output;
use tempfile::NamedTempFile;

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
        text.write_to(draft.file.as_file())?;
        Ok(draft)
    }
}

/// Opens what is there already, for writing.
fn open_old(path: &Path) -> Result<File> {
    let old = fs::metadata(path)?;
    ensure!(!old.is_dir(), "it is a folder");
    ensure!(!old.permissions().readonly(), "it is read-only");
    Ok(File::options().write(true).open(path)?)
}

/// A temporary file beside its target, which goes when it is dropped.
struct Draft {
    file: NamedTempFile,
    target: PathBuf,
    allotted: u64,
}

impl Draft {
    fn new(path: &Path) -> Result<Self> {
        // Renaming would take no notice of the file's own permissions.
        let old = if path.exists() { Some(open_old(path)?.metadata()?) } else { None };
        // A symbolic link stays one.
        let target = if old.is_some() { fs::canonicalize(path)? } else { path.to_owned() };
        let folder = target.parent().unwrap_or(Path::new(""));
        let file = tempfile::Builder::new()
            .prefix(".castopt")
            .make_in(folder, |path| File::create_new(path))?;
        if let Some(old) = old {
            // Only root may give a file away; for anyone else the new one is their own.
            #[cfg(unix)]
            {
                use std::os::unix::fs::{MetadataExt, fchown};
                _ = fchown(file.as_file(), Some(old.uid()), Some(old.gid()));
            }
            file.as_file().set_permissions(old.permissions())?;
        }
        Ok(Self { file, target, allotted: 0 })
    }

    /// Asks for room for `len` more bytes. If there is none, writing will say so.
    fn allot(&mut self, len: usize) {
        #[cfg(target_os = "linux")]
        {
            use rustix::fs::{FallocateFlags, fallocate};
            _ = fallocate(self.file.as_file(), FallocateFlags::empty(), self.allotted, len as u64);
        }
        self.allotted += len as u64;
    }

    fn persist(self) -> Result<()> {
        self.file.persist(&self.target).map_err(|failure| failure.error)?;
        Ok(())
    }
}
