//! Runs the RUN lines of a test, with no shell.

mod command;
mod echo;
mod execute;
mod features;
mod lint;
mod macros;
mod script;
mod shell;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use walkdir::WalkDir;

pub(crate) use execute::Recording;
pub(crate) use script::KEYWORDS;

use crate::bless;
use crate::diagnostic::Diagnostic;
use crate::source::Source;
use execute::Execution;
use script::Script;
use shell::Places;

/// How a test ended.
#[derive(Debug, PartialEq, Eq)]
pub enum Outcome {
    /// Every RUN line succeeded.
    Passed,
    /// The checks were rewritten, and the test now passes.
    Blessed {
        /// How many checks outside of functions no longer held, and were removed.
        dropped: usize,
    },
    /// A RUN line failed, as the test's `XFAIL` said it would.
    FailedAsExpected,
    /// The test was not run, by its `REQUIRES` or `UNSUPPORTED`.
    Unsupported,
    /// The test failed or is malformed. The report has ANSI colours, like a [`Diagnostic`].
    Failed(String),
}

impl From<Diagnostic> for Outcome {
    fn from(error: Diagnostic) -> Self {
        Self::Failed(error.to_string())
    }
}

/// The tests at `path`, sorted: the file itself, or the `.ir` and `.ll` files under a folder. As
/// in lit, folders named `Inputs` hold no tests; nor do hidden ones.
pub fn find_tests(path: &Path) -> Result<Vec<PathBuf>, Diagnostic> {
    let is_test = |path: &Path| path.extension().is_some_and(|end| end == "ir" || end == "ll");
    let is_skipped = |path: &Path| {
        let name = path.file_name().unwrap_or_default().as_encoded_bytes();
        name == b"Inputs" || name.starts_with(b".")
    };
    let walk = WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter();
    let mut tests = Vec::new();
    for entry in walk.filter_entry(|entry| entry.depth() == 0 || !is_skipped(entry.path())) {
        match entry {
            Ok(entry) if entry.file_type().is_dir() => {}
            Ok(entry) if entry.depth() == 0 => tests.push(entry.into_path()),
            Ok(entry) if entry.file_type().is_file() && is_test(entry.path()) => {
                tests.push(entry.into_path());
            }
            Ok(_) => {}
            // A link to a folder above it holds nothing new.
            Err(error) if error.loop_ancestor().is_some() => {}
            Err(error) => {
                let entry = error.path().unwrap_or(path);
                if error.depth() == 0 {
                    let cause =
                        error.into_io_error().unwrap_or_else(|| io::ErrorKind::Other.into());
                    return Err(Diagnostic::io("read", path, &cause));
                }
                // A test or a folder that cannot be read fails by itself. A dangling link is neither.
                if !is_skipped(entry) && (entry.exists() || !entry.is_symlink()) {
                    tests.push(entry.to_owned());
                }
            }
        }
    }
    if tests.is_empty() {
        return Err(Diagnostic::new(format!("{} holds no .ir or .ll file", path.display()), None));
    }
    Ok(tests)
}

/// A way to replace a file with new bytes.
pub type Save = dyn Fn(&Path, &[u8]) -> io::Result<()>;

/// Runs tests.
#[derive(Clone, Debug)]
pub struct Runner {
    castopt: PathBuf,
    /// What the conditions of `REQUIRES`, `UNSUPPORTED`, `XFAIL` and `%if` are about.
    pub features: Vec<String>,
    /// More names that RUN lines may use, each with its text.
    pub substitutions: Vec<(String, String)>,
    /// Where to look for programs, if not on this process's `PATH`.
    pub search_path: Option<OsString>,
    /// How long the programs of one test may take together.
    pub time_limit: Duration,
}

impl Runner {
    /// A runner for which the command `castopt` is the program at this absolute path.
    pub fn new(castopt: impl Into<PathBuf>) -> Self {
        let (features, substitutions, search_path) = Default::default();
        let time_limit = Duration::from_secs(60);
        Self { castopt: castopt.into(), features, substitutions, search_path, time_limit }
    }

    /// Runs the test at `path`.
    pub fn run(&self, path: &Path) -> Outcome {
        self.with_test(path, |test| test.run()).unwrap_or_else(Outcome::from)
    }

    /// Rewrites the checks of the test at `path` from what its commands print, then runs it. A
    /// test that is expected to fail is only run. `save` replaces a file with new bytes.
    pub fn bless(&self, path: &Path, save: &Save) -> Outcome {
        // New checks move the lines that an expected message names, so one round may not settle.
        const ROUNDS: usize = 3;
        let mut dropped_so_far = None;
        for _ in 0..ROUNDS {
            match self.with_test(path, |test| test.bless(save)).unwrap_or_else(Outcome::from) {
                Outcome::Blessed { dropped } => *dropped_so_far.get_or_insert(0) += dropped,
                Outcome::Passed => break,
                outcome => return outcome,
            }
        }
        match (self.run(path), dropped_so_far) {
            (Outcome::Passed, Some(dropped)) => Outcome::Blessed { dropped },
            (outcome, _) => outcome,
        }
    }

    fn with_test(
        &self,
        path: &Path,
        action: impl FnOnce(Test) -> Result<Outcome, Diagnostic>,
    ) -> Result<Outcome, Diagnostic> {
        let unreadable = |error| Diagnostic::io("read", path, &error);
        let saved = fs::read(path).map_err(unreadable)?;
        let source = Source::read(path.to_string_lossy(), &saved[..]).map_err(unreadable)?;
        let places = Places::new(path)?;
        let script = Script::parse(&source, &places, self)?;
        if script.is_unsupported {
            return Ok(Outcome::Unsupported);
        }
        lint::find_misspelling(&source.bytes, &script).map_err(|error| source.locate(error))?;
        action(Test { runner: self, saved: &saved, source: &source, places: &places, script })
    }
}

/// A test that is ready to run.
struct Test<'a> {
    runner: &'a Runner,
    /// The file before decoding.
    saved: &'a [u8],
    source: &'a Source,
    places: &'a Places,
    script: Script<'a>,
}

impl Test<'_> {
    fn run(&self) -> Result<Outcome, Diagnostic> {
        let failure = Execution::new(self, None).run()?;
        Ok(match (failure, self.script.expected_failure) {
            (None, None) => Outcome::Passed,
            (Some(report), None) => Outcome::Failed(report),
            (Some(_), Some(_)) => Outcome::FailedAsExpected,
            (None, Some(place)) => {
                let message = "the test passes, but is expected to fail";
                Diagnostic::new(message, self.source.excerpt(place)).into()
            }
        })
    }

    /// Rewrites the checks once; `Passed` means that they were up to date.
    fn bless(&self, save: &Save) -> Result<Outcome, Diagnostic> {
        if self.script.expected_failure.is_some() {
            return self.run();
        }
        let mut recordings = Vec::new();
        if let Some(report) = Execution::new(self, Some(&mut recordings)).run()? {
            return Ok(Outcome::Failed(report));
        }
        let (text, dropped) = bless::rewrite(self.source, &recordings, &self.places.folders())?;
        if text == self.source.bytes {
            return Ok(Outcome::Passed);
        }
        let saving = save(&self.places.test, &bless::encode_like(self.saved, &text));
        saving.map_err(|error| Diagnostic::io("write", self.source.name.as_ref(), &error))?;
        Ok(Outcome::Blessed { dropped })
    }
}
