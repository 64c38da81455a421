//! A peephole optimizer that removes casts from LLVM IR.
//!
//! Each subcommand is an `Args` struct and a `run` function in a file of its own. The exit status
//! is 0 for success, 1 for bad input or a failed check, 2 for a wrong call, and 3 when `verify`
//! could not decide.

mod completions;
mod destination;
mod diff;
mod draft;
mod driver;
mod explain;
mod extract;
mod failure;
mod filecheck;
mod files;
mod fold;
mod names;
mod remarks;
mod rules;
mod run;
mod stats;
mod table;
mod terminal;
mod test;
mod threads;
mod typos;
mod verify;

use std::io::{self, IsTerminal};
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

/// A peephole optimizer that removes casts from LLVM IR
#[derive(Parser)]
#[command(name = "castopt", version, args_conflicts_with_subcommands = true)]
#[command(after_help = "Examples:
  castopt in.ll -o out.ll
  clang -O2 -S -emit-llvm main.c -o - | castopt --stats > main.ll
  castopt --diff --remarks in.ll
  castopt --in-place build/*.ll
  castopt explain i32 sitofp float fptosi i32

Exit status: 0 success, 1 bad input or a failed check, 2 a wrong call,
3 verify could not decide")]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    fold: fold::Args,
}

// Most of a short run is start-up, so only the subcommand that is called gets its arguments.
#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Show what a chain of casts folds to, or why it does not
    Explain(explain::Args),
    /// Interpret a function and print its result
    Run(run::Args),
    /// Prove or refute that rewritten functions may replace the originals
    Verify(verify::Args),
    /// Cut each fold out of programs, as a proved pair of @src and @tgt
    Extract(extract::Args),
    /// List the rules and what each rewrites
    Rules(rules::Args),
    /// Print the table of cast pairs that one cast replaces
    Table(table::Args),
    /// Match standard input against CHECK lines, as FileCheck does
    Filecheck(Box<filecheck::Args>),
    /// Run the RUN lines of .ir and .ll files
    Test(test::Args),
    /// Print the script that completes castopt's arguments in a shell
    Completions(completions::Args),
}

fn main() -> ExitCode {
    run().unwrap_or_else(|error| failure::report(&error))
}

fn run() -> anyhow::Result<ExitCode> {
    let arguments = filecheck::arguments();
    if arguments.len() == 1 && io::stdin().is_terminal() {
        // Nobody means to type a module.
        Cli::command().print_help()?;
        return Ok(ExitCode::from(2));
    }
    typos::check_subcommand::<Command>(&arguments)?;
    let cli = Cli::try_parse_from(&arguments).or_else(|error| {
        typos::check_dashes(&error, &arguments, Cli::command())
            .map(|()| failure::exit_with(&error, &arguments))
    })?;
    match cli.command {
        Some(Command::Explain(args)) => explain::run(&args),
        Some(Command::Run(args)) => run::run(&args),
        Some(Command::Verify(args)) => verify::run(&args),
        Some(Command::Extract(args)) => extract::run(&args),
        Some(Command::Rules(args)) => rules::run(&args),
        Some(Command::Table(args)) => table::run(&args),
        Some(Command::Completions(args)) => completions::run(&args, Cli::command()),
        Some(Command::Filecheck(args)) => filecheck::run(&args),
        Some(Command::Test(args)) => test::run(args),
        None => fold::run(&cli.fold),
    }
}
