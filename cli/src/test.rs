//! `castopt test`: runs the RUN lines of test files.

use std::collections::HashSet;
use std::env;
use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Context;
use castopt_filecheck::{Diagnostic, Outcome, Runner, find_tests};
use castopt_process::without_orphans;
use clap::builder::styling::AnsiColor;

use crate::terminal::shown;
use crate::{draft, names, threads};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  castopt test testdata
  castopt test --bless new-rule.ir
  castopt test --path build/bin --feature asserts,x86-registered-target llvm/test/Transforms")]
pub struct Args {
    /// Test files, or folders to search for them
    #[arg(required = true)]
    paths: Vec<PathBuf>,
    /// Write or update the CHECK lines from what the commands print now
    #[arg(long)]
    bless: bool,
    /// Make a feature true in REQUIRES, UNSUPPORTED, XFAIL and %if
    #[arg(long, alias = "features", value_name = "NAME,...", value_delimiter = ',')]
    feature: Vec<String>,
    /// Look for programs in this folder before those on PATH
    #[arg(long, value_name = "FOLDER")]
    path: Vec<PathBuf>,
    /// Give RUN lines a substitution, such as %python=python3
    #[arg(long, value_name = "NAME=TEXT", value_parser = substitution)]
    substitute: Vec<(String, String)>,
    /// The time limit of each test
    #[arg(long, value_name = "SECONDS", default_value = "60", value_parser = names::seconds)]
    timeout: Duration,
    /// How many tests to run at once [default: one for each core]
    #[arg(short = 'j', long, value_name = "N")]
    threads: Option<NonZeroUsize>,
}

fn substitution(text: &str) -> Result<(String, String), &'static str> {
    let (name, text) =
        text.split_once('=').filter(|(name, _)| !name.is_empty()).ok_or("expected NAME=TEXT")?;
    Ok((name.to_owned(), text.to_owned()))
}

impl Args {
    fn runner(&self) -> anyhow::Result<Runner> {
        let mut runner = Runner::new(env::current_exe().context("cannot find castopt itself")?);
        // Commands run in the folders of their tests, so relative entries would miss.
        let inherited = env::var_os("PATH").unwrap_or_else(|| "/usr/bin:/bin".into());
        let folders = self.path.iter().cloned().chain(env::split_paths(&inherited));
        runner.search_path = Some(env::join_paths(folders.flat_map(std::path::absolute))?);
        runner.features.clone_from(&self.feature);
        runner.substitutions.clone_from(&self.substitute);
        runner.time_limit = self.timeout;
        Ok(runner)
    }
}

/// Runs the subcommand.
pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let tests = match find_all(&args.paths) {
        Ok(tests) => tests,
        Err(error) => {
            write!(anstream::stderr(), "{error}")?;
            return Ok(ExitCode::FAILURE);
        }
    };
    let runner = args.runner()?;
    let run_one =
        |test: &PathBuf| if args.bless { runner.bless(test, &save) } else { runner.run(test) };
    let outcomes = without_orphans(|| threads::map(&tests, args.threads, run_one));

    let reported =
        tests.iter().zip(&outcomes).try_for_each(|(test, outcome)| report(test, outcome));
    let reported = reported.and_then(|()| writeln!(io::stdout(), "{}", summary(&outcomes)));
    if outcomes.iter().any(|outcome| matches!(outcome, Outcome::Failed(_))) {
        // Even if the reader of the report has gone.
        return Ok(ExitCode::FAILURE);
    }
    reported?;
    Ok(ExitCode::SUCCESS)
}

fn save(test: &Path, text: &[u8]) -> io::Result<()> {
    draft::replace(test, text).map_err(io::Error::other)
}

/// The tests under `paths`, each once.
fn find_all(paths: &[PathBuf]) -> Result<Vec<PathBuf>, Diagnostic> {
    let mut tests =
        paths.iter().map(|path| find_tests(path)).collect::<Result<Vec<_>, _>>()?.concat();
    let mut seen = HashSet::new();
    tests.retain(|test| seen.insert(test.canonicalize().unwrap_or_else(|_| test.clone())));
    Ok(tests)
}

fn report(test: &Path, outcome: &Outcome) -> io::Result<()> {
    let (test, red) = (shown(test), AnsiColor::Red.on_default().bold());
    match outcome {
        Outcome::Passed | Outcome::FailedAsExpected | Outcome::Unsupported => Ok(()),
        Outcome::Blessed { dropped: 0 } => writeln!(io::stdout(), "blessed {test}"),
        Outcome::Blessed { dropped } => {
            writeln!(
                io::stdout(),
                "blessed {test} (stale checks removed outside functions: {dropped})"
            )
        }
        Outcome::Failed(report) => {
            let named = writeln!(anstream::stdout(), "{red}FAIL{red:#}: {test}");
            writeln!(anstream::stderr(), "{report}").and(named)
        }
    }
}

fn summary(outcomes: &[Outcome]) -> String {
    let count =
        |test: fn(&Outcome) -> bool| outcomes.iter().filter(|outcome| test(outcome)).count();
    let failed = count(|outcome| matches!(outcome, Outcome::Failed(_)));
    let expected = count(|outcome| *outcome == Outcome::FailedAsExpected);
    let blessed = count(|outcome| matches!(outcome, Outcome::Blessed { .. }));
    let unsupported = count(|outcome| *outcome == Outcome::Unsupported);
    let passed = blessed + count(|outcome| *outcome == Outcome::Passed);
    let mut summary = format!("{passed} passed, {failed} failed");
    for (count, what) in
        [(expected, "failed as expected"), (unsupported, "unsupported"), (blessed, "blessed")]
    {
        if count > 0 {
            summary += &format!(", {count} {what}");
        }
    }
    summary
}
