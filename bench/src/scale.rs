//! `scale`: time and memory grow in line with the input.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use duct::cmd;
use tempfile::NamedTempFile;

use crate::corpus::{Form, Module, Program};
use crate::measure::{Job, LINEAR, median_times, time_jobs};
use crate::report::Table;
use crate::tools::PATIENCE;
use crate::{Bench, census, corpus, paths, tools};

/// The most MiB that a shape of a million items may take.
const MEMORY: f64 = 1024.0;

/// The kind that is a real program rather than a shape.
const SQLITE: &str = "sqlite";

/// The command line of `scale`.
#[derive(clap::Args)]
pub struct Args {
    /// Kinds from `shapes.py --list`, or `sqlite` [default: all]
    kinds: Vec<String>,
    /// Leave out the runs on a million items
    #[arg(long)]
    quick: bool,
}

fn shapes(args: &[&str]) -> Result<Vec<u8>> {
    let script = paths::shared("hard-inputs/shapes.py");
    tools::stdout(&cmd("python3", [script.as_path()].into_iter().chain(args.iter().map(Path::new))))
}

/// `module` with each function defined ten times, under other names.
fn tenfold(module: &[u8]) -> Vec<u8> {
    let mut text = module.to_vec();
    let functions = census::functions(module);
    for copy in 1..10 {
        for function in &functions {
            text.extend(function.text.replacen('@', &format!("@copy{copy}."), 1).bytes());
        }
    }
    text
}

/// castopt on a scratch file.
struct Run {
    job: Job,
    /// In MiB.
    memory: f64,
    _input: NamedTempFile,
}

impl Run {
    fn on(bench: &Bench, text: &[u8]) -> Result<Self> {
        let input = NamedTempFile::new()?;
        std::fs::write(&input, text)?;
        let job = Job::new(&bench.castopt.path, &[], input.path())?;
        Ok(Self { memory: job.peak_memory(PATIENCE)?, job, _input: input })
    }
}

/// Measures one kind, adds its row and checks its targets.
fn measure(bench: &Bench, args: &Args, kind: &str, table: &mut Table) -> Result<()> {
    let (small, large) = if kind == SQLITE {
        let module = Module { program: Program::Sqlite, form: Form::Ssa };
        corpus::build(&[module])?;
        let text = module.read()?;
        (Run::on(bench, &text)?, Run::on(bench, &tenfold(&text))?)
    } else {
        (Run::on(bench, &shapes(&[kind, "20000"])?)?, Run::on(bench, &shapes(&[kind, "200000"])?)?)
    };
    let [small_time, large_time] = time_jobs([&small.job, &large.job], 3)?;
    let slowdown = large_time / small_time;
    bench.targets.at_most(format!("{kind}: time for ten times the input"), slowdown, LINEAR);

    let mut figures = vec![small_time, large_time, slowdown, large.memory];
    if kind != SQLITE && !args.quick {
        let run = Run::on(bench, &shapes(&[kind, "1000000"])?)?;
        bench.targets.at_most(format!("{kind}: MiB for a million"), run.memory, MEMORY);
        let [time] = median_times([|| run.job.run()], 1, Duration::ZERO)?;
        figures.extend([time, run.memory]);
    }
    table.figures(kind, &figures, 1);
    Ok(())
}

/// Runs `scale`.
pub fn run(bench: &Bench, args: &Args) -> Result<()> {
    let mut kinds = args.kinds.clone();
    if kinds.is_empty() {
        kinds.extend(String::from_utf8(shapes(&["--list"])?)?.lines().map(String::from));
        kinds.push(SQLITE.to_owned());
    }
    let mut table =
        Table::new(&["kind", "ms", "tenfold ms", "ratio", "MiB", "million ms", "million MiB"]);
    for kind in &kinds {
        if let failure @ Err(_) = measure(bench, args, kind, &mut table) {
            bench.targets.succeeds(failure, kind);
        }
    }
    println!("\n{table}");
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn copies_have_their_own_names_and_call_the_original() {
        let copies = tenfold(b"define void @f() {\n  call void @f()\n  ret void\n}\n");
        let functions = census::functions(&copies);
        assert_eq!((functions.len(), functions[9].name.as_str()), (10, "copy9.f"));
        assert!(functions[9].text.contains("call void @f()"));
    }
}
