//! Reads LLVM text as people save it, and replaces files only once the new text is whole.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use castopt_ir::text::{Output, Problem, Source, Span};
use castopt_ir::{Module, ParseError};
use encoding_rs_io::DecodeReaderBytesBuilder;

/// A mistake in an input, already worded as `file:line:column: error: ...` with line and caret.
#[derive(Debug)]
pub struct BadInput(String);

impl std::fmt::Display for BadInput {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for BadInput {}

/// A text, and the name that messages give it.
pub struct Input {
    pub name: String,
    pub source: Source,
}

/// Whether a path stands for standard input or output.
pub fn is_standard(path: &Path) -> bool {
    path == Path::new("-")
}

impl Input {
    /// Reads a file, or standard input for `-`. UTF-16 becomes UTF-8, and a byte-order mark goes.
    pub fn read(path: &Path) -> Result<Self> {
        let name = if is_standard(path) { "<stdin>".into() } else { path.display().to_string() };
        let read = || {
            if is_standard(path) {
                return decode(io::stdin().lock(), 0);
            }
            let file = File::open(path)?;
            let metadata = file.metadata()?;
            ensure!(!metadata.is_dir(), "it is a folder");
            decode(file, metadata.len())
        };
        let source = read().with_context(|| format!("cannot read `{name}`"))?;
        Ok(Self { name, source })
    }

    /// The whole module, verified.
    pub fn parse(&self) -> Result<Module> {
        Module::from_source(self.source.clone()).map_err(|error| self.bad(&error))
    }

    /// The error to report for something that has gone wrong at a place in this text.
    pub fn bad_at(&self, span: Span, cause: String) -> anyhow::Error {
        BadInput(self.source.report(&self.name, span, cause)).into()
    }

    /// The error to report for a mistake in this text.
    pub fn bad(&self, error: &ParseError) -> anyhow::Error {
        BadInput(error.report(&self.name)).into()
    }
}

/// Reads a text that is likely to have `len` bytes.
fn decode(reader: impl Read, len: u64) -> Result<Source> {
    ensure!(len <= Source::MAX_LEN, Problem::TooLong);
    crate::memory::expect_text_of(len as usize);
    let decoder = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(reader);
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(len as usize)?;

    decoder.take(Source::MAX_LEN + 1).read_to_end(&mut bytes)?;
    // The length of a pipe is known only now.
    crate::memory::expect_text_of(bytes.len());
    Ok(Source::new(bytes))
}

/// Writes to a file, or to standard output for `-`. A failure leaves an old file as it was.
///
/// The output can be made again, unless it `replaces_input`.
pub fn write(path: &Path, output: &Output, replaces_input: bool) -> Result<()> {
    if is_standard(path) {
        return output.write_to(io::stdout().lock()).context("cannot write to standard output");
    }
    replace(path, output, replaces_input)
        .with_context(|| format!("cannot write `{}`", path.display()))
}

/// Asks for room for `len` bytes. If there is none, writing will say so.
#[cfg(target_os = "linux")]
fn allot(file: &File, len: usize) {
    _ = rustix::fs::fallocate(file, rustix::fs::FallocateFlags::empty(), 0, len as u64);
}

#[cfg(not(target_os = "linux"))]
fn allot(_: &File, _: usize) {}

fn replace(path: &Path, output: &Output, replaces_input: bool) -> Result<()> {
    let old = fs::metadata(path).ok();
    if let Some(old) = &old {
        ensure!(!old.is_dir(), "it is a folder");
        // Renaming would take no notice of the file's own permissions.
        ensure!(!old.permissions().readonly(), "it is read-only");
        let file = File::options().write(true).open(path)?;
        if !old.is_file() {
            // A device or a pipe, such as /dev/null.
            return Ok(output.write_to(file)?);
        }
    }
    // A symbolic link stays one.
    let target = if old.is_some() { fs::canonicalize(path)? } else { path.to_owned() };
    let folder = target.parent().unwrap_or(Path::new(""));
    let new = tempfile::Builder::new()
        .prefix(".castopt")
        .make_in(folder, |path| File::create_new(path))?;
    if let Some(old) = old {
        // Only root may give a file away; for anyone else the new one is their own.
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, fchown};
            _ = fchown(new.as_file(), Some(old.uid()), Some(old.gid()));
        }
        new.as_file().set_permissions(old.permissions())?;
    }
    // Blocks that are allotted at once fill faster, and spare ext4 a flush at the rename. That
    // flush is what saves a text from a power cut, so the only copy of one gets it.
    if !replaces_input {
        allot(new.as_file(), output.chunks().map(<[u8]>::len).sum());
    }
    output.write_to(new.as_file())?;
    new.persist(&target).map_err(|failure| failure.error)?;
    Ok(())
}
