//! `castopt filecheck`: matches standard input against the CHECK lines of a file.

use std::env;
use std::ffi::OsString;
use std::io;
use std::process::ExitCode;

pub use castopt_filecheck::Invocation as Args;

/// The program's arguments. After `filecheck`, they gain those in `FILECHECK_OPTS`, and their flags
/// may have one dash.
pub fn arguments() -> Vec<OsString> {
    let mut arguments: Vec<_> = env::args_os().collect();
    if arguments.get(1).is_some_and(|subcommand| subcommand == "filecheck") {
        let given = arguments.split_off(2);
        let inherited = env::var("FILECHECK_OPTS").unwrap_or_default();
        let inherited = inherited.split_whitespace().map(OsString::from);
        arguments.extend(Args::respell(inherited.chain(given)));
    }
    arguments
}

/// Runs the subcommand.
pub fn run(args: &Args) -> anyhow::Result<ExitCode> {
    Ok(args.run(io::stdin().lock(), anstream::stderr().lock()).into())
}
