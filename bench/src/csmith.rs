//! `csmith`: random C programs print the same after folding as before.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use duct::cmd;
use rayon::prelude::*;
use tempfile::TempDir;

use crate::corpus::{self, Form};
use crate::native::{Harness, Level};
use crate::{Bench, paths, tools};

/// Csmith's programs need not end. One that runs longer than this gives way to the next seed.
const LIMIT: Duration = Duration::from_secs(1);

/// The command line of `csmith`.
#[derive(clap::Args)]
pub struct Args {
    /// How many programs to check, each in three forms
    #[arg(default_value_t = 100)]
    count: u64,
    /// The seed of the first
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Where Csmith's headers are
    #[arg(long, value_name = "FOLDER", default_value = "/usr/include/csmith")]
    headers: PathBuf,
    #[command(flatten)]
    level: Level,
}

fn generate(seed: u64, headers: &Path) -> Result<Vec<u8>> {
    tools::cached(("csmith", seed, headers), || {
        // Csmith leaves a file in the folder where it runs.
        let folder = TempDir::new()?;
        let source = tools::stdout(&cmd!("csmith", "--seed", seed.to_string()).dir(folder.path()))?;
        corpus::compile_c(&source, headers, &["-I."])
    })
}

/// How the folded forms of one program misbehave; `None` if the original does not end.
fn check(bench: &Bench, args: &Args, seed: u64) -> Result<Option<Vec<String>>> {
    let raw = generate(seed, &args.headers)?;
    let harness = Harness { level: args.level, driver: None, input: Vec::new(), limit: LIMIT };
    let Some(expected) = harness.reference(&raw)? else { return Ok(None) };
    let mut failures = Vec::new();
    for form in Form::ALL {
        let module = tools::cached((form.name(), &raw), || form.of(&raw))?;
        if let Err(error) = harness.check(bench, &module, &expected) {
            let kept = paths::corpus(&format!("failures/csmith-{seed}.{}.ll", form.name()));
            paths::write(&kept, module)?;
            failures.push(format!("{}: {error:#}", kept.display()));
        }
    }
    Ok(Some(failures))
}

/// Runs `csmith`.
pub fn run(bench: &Bench, args: &Args) -> Result<()> {
    let mut seeds = args.seed..args.seed;
    let mut checked: Vec<Vec<String>> = Vec::new();
    while let wanted @ 1.. = args.count - checked.len() as u64 {
        seeds = seeds.end..seeds.end + wanted;
        let check = |seed| check(bench, args, seed).context(format!("seed {seed}")).transpose();
        checked
            .extend(seeds.clone().into_par_iter().filter_map(check).collect::<Result<Vec<_>>>()?);
    }
    let replaced = seeds.end - args.seed - args.count;
    println!("seeds {}..{}, of which {replaced} do not end in time", args.seed, seeds.end);
    let claim = format!("{} programs print the same in each form", args.count);
    bench.targets.none(claim, &checked.concat());
    Ok(())
}
