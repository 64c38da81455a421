//! `castopt filecheck`: matches standard input against the CHECK lines of a file.

use std::path::PathBuf;
use std::process::ExitCode;

/// Match standard input against the CHECK lines of a file, as LLVM's FileCheck does
#[derive(clap::Args)]
pub struct Args {
    /// The file that holds the CHECK lines
    check_file: PathBuf,
}

/// Runs the subcommand.
pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    anyhow::bail!("{}: this build cannot match CHECK lines", args.check_file.display())
}
