//! `castopt test`: runs the RUN lines of test files.

use std::path::PathBuf;
use std::process::ExitCode;

/// Run the RUN lines of .ir and .ll files
#[derive(clap::Args)]
pub struct Args {
    /// Test files, or folders to search for them
    #[arg(required = true)]
    paths: Vec<PathBuf>,
}

/// Runs the subcommand.
pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    anyhow::bail!("{}: this build cannot run tests", args.paths[0].display())
}
