//! Reads LLVM text as people save it.

use std::fs::{File, Metadata};
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use castopt_ir::text::{Bodies, Problem, Source, Span};
use castopt_ir::{Module, ParseError};
use encoding_rs_io::DecodeReaderBytesBuilder;
use indicatif::{ProgressBar, ProgressStyle};

use crate::failure;
use crate::terminal::shown;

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

/// The path, or `<stdin>` for `-`.
pub fn name_of(path: &Path) -> &Path {
    if is_standard(path) { Path::new("<stdin>") } else { path }
}

/// Has `work` take one file after another, under a progress bar. Reports and counts its failures.
pub fn each(paths: &[PathBuf], mut work: impl FnMut(&Path, &ProgressBar) -> Result<()>) -> usize {
    let style = ProgressStyle::with_template("{bar:30} {pos}/{len} {wide_msg}");
    let progress = ProgressBar::new(paths.len() as u64).with_style(style.expect("it is valid"));
    let mut failures = 0;
    for path in paths {
        progress.set_message(shown(path));
        match work(path, &progress) {
            Ok(()) => {}
            Err(error) if failure::is_closed_pipe(&error) => break,
            Err(error) => {
                progress.suspend(|| failure::report(&error));
                failures += 1;
            }
        }
        progress.inc(1);
    }
    progress.finish_and_clear();
    failures
}

impl Input {
    /// Reads a file, or standard input for `-`. UTF-16 becomes UTF-8, and a byte-order mark goes.
    pub fn read(path: &Path) -> Result<Self> {
        let name = shown(name_of(path));
        let read = || match is_standard(path).then(standard_input) {
            None => read_file(File::open(path)?),
            Some(Some(file)) => read_file(file),
            Some(None) => decode(io::stdin().lock(), 0),
        };
        let source = read().with_context(|| format!("cannot read `{name}`"))?;
        Ok(Self { name, source })
    }

    /// The whole module, verified.
    pub fn parse(&self) -> Result<Module> {
        Module::from_source(self.source.clone()).map_err(|error| self.bad(&error))
    }

    /// The functions of the module, which is verified.
    pub fn bodies(&self) -> Result<Bodies<'_>> {
        Bodies::new(&self.source).map_err(|error| self.bad(&error))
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

/// Standard input as a file, which can tell its length if it has one.
fn standard_input() -> Option<File> {
    #[cfg(unix)]
    return std::os::fd::AsFd::as_fd(&io::stdin()).try_clone_to_owned().ok().map(File::from);
    #[cfg(not(unix))]
    None
}

/// Reads what is left of a file.
fn read_file(mut file: File) -> Result<Source> {
    let metadata = file.metadata()?;
    ensure!(!metadata.is_dir(), "it is a folder");
    let start = file.stream_position().unwrap_or(0);
    let len = metadata.len().saturating_sub(start);
    ensure!(len <= Source::MAX_LEN, Problem::TooLong);
    let source = decode(&file, len)?;
    let stamp = |metadata: &Metadata| (metadata.len(), metadata.modified().ok());
    let is_steady = !metadata.is_file() || stamp(&file.metadata()?) == stamp(&metadata);
    ensure!(is_steady, "another program is writing it");
    Ok(source)
}

/// Reads a text that is likely to have `len` bytes.
fn decode(reader: impl Read, len: u64) -> Result<Source> {
    let decoder = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(reader);
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(len as usize)?;
    decoder.take(Source::MAX_LEN + 1).read_to_end(&mut bytes)?;
    // The length of a pipe is known only now.
    ensure!(bytes.len() as u64 <= Source::MAX_LEN, Problem::TooLong);
    bytes.shrink_to_fit();
    Ok(Source::new(bytes))
}
