//! One call of FileCheck: its command line, its files and its exit status.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use clap::{CommandFactory, Parser, ValueEnum};

use crate::bytes::printable;
use crate::diagnostic::Diagnostic;
use crate::options::{self, Options};
use crate::source::Source;
use crate::{Failure, check};

/// Match standard input against the CHECK lines of a file, as LLVM's FileCheck does
#[derive(Clone, Debug, Parser)]
#[command(
    name = "filecheck",
    version,
    args_override_self = true,
    mut_args = options::with_optional_value,
    after_help = "Flags take one dash or two, and are also read from FILECHECK_OPTS.\n\n\
        Examples:\n  castopt filecheck test.ll --check-prefixes=CHECK,WIDE --input-file out.ll\n  \
        opt -S -passes=instcombine test.ll | castopt filecheck test.ll"
)]
pub struct Invocation {
    /// The file that holds the CHECK lines
    pub check_file: PathBuf,
    /// Check this file instead of standard input
    #[arg(long, value_name = "FILE")]
    pub input_file: Option<PathBuf>,
    /// How checks are read and matched.
    #[command(flatten)]
    pub options: Options,
    /// When to list the whole input on standard error [default: never]
    #[arg(long, value_name = "WHEN")]
    dump_input: Vec<Dump>,
    #[command(flatten)]
    _ignored: Ignored,
}

/// When the input is listed. Of several, the latest in this order wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
enum Dump {
    Never,
    Fail,
    Always,
}

// Flags that shape only FileCheck's own messages.
#[derive(Clone, Debug, clap::Args)]
struct Ignored {
    #[arg(long = "dump-input-context", hide = true)]
    _context: Option<u32>,
    #[arg(long = "dump-input-filter", hide = true)]
    #[arg(value_parser = ["all", "annotation-full", "annotation", "error"])]
    _filter: Option<String>,
    #[arg(long = "v", alias = "vv", hide = true)]
    _verbose: bool,
    #[arg(long = "color", hide = true)]
    _color: bool,
}

impl Invocation {
    /// Turns FileCheck's arguments, whose flags may have one dash, into those that clap parses.
    pub fn respell(arguments: impl IntoIterator<Item = OsString>) -> Vec<OsString> {
        options::respell(&Self::command(), arguments)
    }

    /// Parses FileCheck's arguments, without the name of the program.
    pub fn from_arguments(
        arguments: impl IntoIterator<Item = OsString>,
    ) -> Result<Self, clap::Error> {
        Self::try_parse_from(std::iter::once("FileCheck".into()).chain(Self::respell(arguments)))
    }

    /// Checks the input, writes what failed to `stderr` and returns the exit status.
    pub fn run(&self, stdin: impl Read, stderr: impl Write) -> u8 {
        self.judge(self.read_files(Path::new(""), stdin), stderr)
    }

    /// Reads the check file and the input, with relative paths starting at `folder`.
    pub(crate) fn read_files(
        &self,
        folder: &Path,
        mut stdin: impl Read,
    ) -> Result<(Source, Source), Diagnostic> {
        let mut read = |path: &Path| {
            let source = if path == "-" {
                Source::read("<stdin>", &mut stdin)
            } else {
                File::open(folder.join(path))
                    .and_then(|file| Source::read(path.to_string_lossy(), file))
            };
            source.map_err(|error| Diagnostic::io("read", path, &error))
        };
        Ok((read(&self.check_file)?, read(self.input_file.as_deref().unwrap_or("-".as_ref()))?))
    }

    /// Returns the exit status, which stands whether or not `stderr` takes the report.
    pub(crate) fn judge(
        &self,
        files: Result<(Source, Source), Diagnostic>,
        stderr: impl Write,
    ) -> u8 {
        let (verdict, input) = match files {
            Ok((checks, input)) => (check(&checks, &input, &self.options), input.bytes),
            Err(error) => (Err(Failure::BadFile(error)), Vec::new()),
        };
        _ = self.report(&verdict, &input, stderr);
        match verdict {
            Ok(()) => 0,
            Err(Failure::Mismatch(_)) => 1,
            Err(Failure::WrongCall(_) | Failure::BadFile(_)) => 2,
        }
    }

    fn report(
        &self,
        verdict: &Result<(), Failure>,
        input: &[u8],
        stderr: impl Write,
    ) -> io::Result<()> {
        let mut stderr = io::BufWriter::new(stderr);
        if let Err(failure) = verdict {
            write!(stderr, "{failure}")?;
        }
        let threshold = if verdict.is_ok() { Dump::Always } else { Dump::Fail };
        if self.dump_input.iter().any(|&when| when >= threshold) {
            for (index, line) in input.lines().enumerate() {
                writeln!(stderr, "{:>6} | {}", index + 1, printable(&line.to_str_lossy()))?;
            }
        }
        stderr.flush()
    }
}
