//! Benchmarks and runs over outside test suites; docs/benchmarks.md describes each command.

// Unlike the standard one, it lets a closed pipe pass quietly.
#[macro_use(println)]
extern crate anstream;

mod blocks;
mod census;
mod chains;
mod chart;
mod compare;
mod corpus;
mod counts;
mod csmith;
mod executed;
mod filecheck;
mod folds;
mod hot;
mod inputs;
mod interpret;
mod limits;
mod measure;
mod missed;
mod native;
mod one_liners;
mod paths;
mod programs;
mod proofs;
mod report;
mod roundtrip;
mod scale;
mod size;
mod tools;
mod variables;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::{Parser, Subcommand};

/// Compares castopt with LLVM's tools. Without a command: time, memory and casts left beside opt.
///
/// Exits with 1 if a figure misses its target.
#[derive(Parser)]
struct Cli {
    /// The binary to test [default: build the workspace's, for release]
    #[arg(long, value_name = "PATH", global = true)]
    castopt: Option<PathBuf>,
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    compare: compare::Args,
}

#[derive(Subcommand)]
enum Command {
    /// Build the corpus; other commands build what they need of it
    Corpus(corpus::Selection),
    /// Casts left beside opt, without the timing
    Counts(counts::Args),
    /// How many of opt's cast folds in LLVM's tests castopt matches
    Folds(folds::Args),
    /// Instructions left of every chain of two or three casts
    Chains(chains::Args),
    /// Folds that users asked LLVM for
    Missed(missed::Args),
    /// Instructions left of C one-liners over all integer types and operators
    OneLiners(one_liners::Args),
    /// Check that real files are copied exactly and folded to valid IR
    Roundtrip(inputs::Inputs),
    /// Check that the corpus's programs print the same after folding
    Programs(programs::Args),
    /// The share of changed functions that `--verify` proves, and the reasons for the rest
    Proofs(proofs::Args),
    /// Check that random C programs print the same after folding
    Csmith(csmith::Args),
    /// Bytes of machine code from llc, with and without castopt
    Size(size::Args),
    /// Costly casts that the workloads execute, beside opt
    Hot(executed::Args),
    /// Machine instructions that the workloads execute after llc alone
    Gain(executed::Args),
    /// Machine instructions and code size with castopt before and after `opt -O2`
    Harm(executed::Args),
    /// Locations of variables that are lost, beside opt
    Variables(variables::Args),
    /// Time and memory as inputs grow
    Scale(scale::Args),
    /// Check that input past a limit is refused quickly
    Limits,
    /// The speed of `castopt filecheck` beside FileCheck
    Filecheck,
    /// The speed of `castopt run` beside lli's interpreter
    Interpret,
}

/// What every command works with.
struct Bench {
    castopt: tools::Castopt,
    targets: report::Targets,
}

fn main() -> ExitCode {
    match run(&Cli::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run(cli: &Cli) -> Result<()> {
    if let Some(Command::Corpus(selection)) = &cli.command {
        return corpus::run(selection);
    }
    let castopt = tools::Castopt::find(cli.castopt.as_deref())?;
    let bench = &Bench { castopt, targets: report::Targets::default() };
    match &cli.command {
        None => compare::run(bench, &cli.compare),
        Some(Command::Corpus(_)) => unreachable!("it needs no castopt, and has run"),
        Some(Command::Counts(args)) => counts::run(bench, args),
        Some(Command::Folds(args)) => folds::run(bench, args),
        Some(Command::Chains(args)) => chains::run(bench, args),
        Some(Command::Missed(args)) => missed::run(bench, args),
        Some(Command::Roundtrip(args)) => roundtrip::run(bench, args),
        Some(Command::Programs(args)) => programs::run(bench, args),
        Some(Command::Proofs(args)) => proofs::run(bench, args),
        Some(Command::Csmith(args)) => csmith::run(bench, args),
        Some(Command::Size(args)) => size::run(bench, args),
        Some(Command::OneLiners(args)) => one_liners::run(bench, args),
        Some(Command::Hot(args)) => hot::run(bench, args),
        Some(Command::Gain(args)) => executed::gain(bench, args),
        Some(Command::Harm(args)) => executed::harm(bench, args),
        Some(Command::Variables(args)) => variables::run(bench, args),
        Some(Command::Scale(args)) => scale::run(bench, args),
        Some(Command::Limits) => limits::run(bench),
        Some(Command::Interpret) => interpret::run(bench),
        Some(Command::Filecheck) => filecheck::run(bench),
    }?;
    let missed = bench.targets.missed();
    ensure!(missed == 0, "targets missed: {missed}");
    Ok(())
}

#[test]
fn the_command_line_is_consistent() {
    <Cli as clap::CommandFactory>::command().debug_assert();
}
