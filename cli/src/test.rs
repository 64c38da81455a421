//! `castopt test`: runs the RUN lines of test files.

use std::collections::HashSet;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context;
use castopt_filecheck::{Diagnostic, Outcome, Runner, find_tests};
use clap::builder::styling::AnsiColor;

use crate::terminal::shown;
use crate::{draft, threads};

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  castopt test testdata\n  castopt test --bless new-rule.ir")]
pub struct Args {
    /// Test files, or folders to search for them
    #[arg(required = true)]
    paths: Vec<PathBuf>,
    /// Write or update the CHECK lines from what the commands print now
    #[arg(long)]
    bless: bool,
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
    let runner = Runner::new(std::env::current_exe().context("cannot find castopt itself")?);
    let run_one =
        |test: &PathBuf| if args.bless { runner.bless(test, &save) } else { runner.run(test) };
    let outcomes = threads::map(&tests, None, run_one);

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
        Outcome::Passed | Outcome::FailedAsExpected => Ok(()),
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
    let mut summary = format!("{} passed, {failed} failed", outcomes.len() - failed - expected);
    for (count, what) in [(expected, "failed as expected"), (blessed, "blessed")] {
        if count > 0 {
            summary += &format!(", {count} {what}");
        }
    }
    summary
}
