//! A peephole optimizer that removes casts from LLVM IR.
//!
//! Each subcommand is an `Args` struct and a `run` function in a file of its own. The exit status
//! is 0 for success, 1 for bad input or a failed check, 2 for a wrong call, and 3 when `verify`
//! could not decide.

mod completions;
mod filecheck;
mod files;
mod fold;
mod names;
mod rules;
mod table;
mod test;

use std::io;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

/// A peephole optimizer that removes casts from LLVM IR
#[derive(Parser)]
#[command(name = "castopt", version, args_conflicts_with_subcommands = true)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    fold: fold::Args,
}

#[derive(Subcommand)]
enum Command {
    Rules(rules::Args),
    Table(table::Args),
    Filecheck(Box<filecheck::Args>),
    Test(test::Args),
    Completions(completions::Args),
}

fn main() -> ExitCode {
    let cli = Cli::parse_from(filecheck::arguments());
    let outcome = match cli.command {
        Some(Command::Rules(args)) => rules::run(&args),
        Some(Command::Table(args)) => table::run(&args),
        Some(Command::Completions(args)) => completions::run(&args, Cli::command()),
        Some(Command::Filecheck(args)) => filecheck::run(&args),
        Some(Command::Test(args)) => test::run(args),
        None => fold::run(&cli.fold),
    };
    outcome.unwrap_or_else(|error| {
        if is_closed_pipe(&error) {
            return ExitCode::SUCCESS;
        }
        match error.downcast_ref::<files::BadInput>() {
            Some(report) => eprintln!("{report}"),
            None => eprintln!("error: {error:#}"),
        }
        ExitCode::FAILURE
    })
}

/// Whether the reader of our output has gone, as `head` does once it has seen enough.
fn is_closed_pipe(error: &anyhow::Error) -> bool {
    let mut causes = error.chain().filter_map(|cause| cause.downcast_ref::<io::Error>());
    causes.any(|cause| cause.kind() == io::ErrorKind::BrokenPipe)
}
