//! `folds`: in how many of LLVM's own test functions castopt removes the casts that opt removes.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use rayon::prelude::*;

use crate::census::Versions;
use crate::report::{Table, ratio};
use crate::{Bench, paths, tools};

const FOLDERS: [&str; 3] = ["InstCombine", "InstSimplify", "AggressiveInstCombine"];

/// The command line of `folds`.
#[derive(clap::Args)]
pub struct Args {
    /// Files or folders of LLVM tests [default: the three combiners' folders in ../shared]
    paths: Vec<PathBuf>,
    /// Print each miss as it came in, as opt leaves it and as castopt does
    #[arg(long)]
    show: bool,
    /// Only the files with these names, such as `zext` or `InstSimplify/cast`
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    only: Vec<PathBuf>,
    /// The percentage to reach; LLVM's other tests are held to 80
    #[arg(long, value_name = "PERCENT", default_value_t = 90.0)]
    target: f64,
}

/// The functions of one test file.
struct Outcome {
    name: String,
    functions: Vec<Versions>,
    /// Why castopt gave no valid output. Its functions then count as unchanged.
    failure: Option<anyhow::Error>,
}

impl Outcome {
    /// `None` if opt does not take the file.
    fn of(bench: &Bench, path: &Path) -> Result<Option<Self>> {
        let folder = path.parent().map(paths::stem).unwrap_or_default();
        let name = format!("{folder}/{}", paths::stem(path));
        let text = paths::read(path)?;
        let (input, opt) = match (tools::reprinted(&text), tools::instcombine(&text)) {
            (Ok(input), Ok(opt)) => (input, opt),
            (Err(error), _) | (_, Err(error)) => {
                eprintln!("leaving out {name}: {error:#}");
                return Ok(None);
            }
        };
        let ours = bench.castopt.fold(&text).and_then(|folded| tools::reprinted(&folded));
        let functions = Versions::of(&input, &opt, ours.as_ref().unwrap_or(&input))?;
        Ok(Some(Self { name, functions, failure: ours.err() }))
    }

    /// The functions where opt removes casts without adding instructions.
    fn cases(&self) -> impl Iterator<Item = &Versions> {
        self.functions.iter().filter(|Versions { input, opt, .. }| {
            opt.casts < input.casts && opt.instructions <= input.instructions
        })
    }

    fn misses(&self) -> impl Iterator<Item = &Versions> {
        self.cases().filter(|it| it.excess() > 0)
    }

    fn list_misses(&self, in_full: bool) {
        if in_full {
            for miss in self.misses() {
                println!("; ---- {} @{}", self.name, miss.input.name);
                miss.show();
            }
        } else if self.misses().next().is_some() {
            let names: Vec<_> = self.misses().map(|it| it.input.name.as_str()).collect();
            println!("{} misses: {}", self.name, names.join(" "));
        }
    }
}

fn files(args: &Args) -> Result<Vec<PathBuf>> {
    let defaults = FOLDERS.map(|name| paths::shared("llvm-tests").join(name));
    let mut files = Vec::new();
    for path in if args.paths.is_empty() { &defaults[..] } else { &args.paths } {
        files.extend(paths::ir_files(path)?);
    }
    let is_named = |file: &Path| args.only.iter().any(|it| file.with_extension("").ends_with(it));
    files.retain(|file| args.only.is_empty() || is_named(file));
    Ok(files)
}

/// Runs `folds`.
pub fn run(bench: &Bench, args: &Args) -> Result<()> {
    let files = files(args)?;
    let outcomes = files.par_iter().filter_map(|path| Outcome::of(bench, path).transpose());
    let outcomes: Vec<_> = outcomes.collect::<Result<_>>()?;

    let mut table = Table::new(&["file", "functions", "misses", "matched"]);
    let mut add_row = |name: &str, cases: usize, misses: usize| {
        let percent = 100.0 * ratio(cases - misses, cases);
        table.row(&[&name, &cases, &misses, &format!("{percent:.1}%")]);
        percent
    };
    let (mut all_cases, mut all_misses) = (0, 0);
    let (mut failures, mut grown) = (Vec::new(), Vec::new());
    for outcome @ Outcome { name, functions, failure } in &outcomes {
        outcome.list_misses(args.show);
        let (cases, misses) = (outcome.cases().count(), outcome.misses().count());
        if cases > 0 {
            add_row(name, cases, misses);
        }
        all_cases += cases;
        all_misses += misses;
        failures.extend(failure.as_ref().map(|error| format!("{name}: {error:#}")));
        let longer = functions.iter().filter(|it| it.grew());
        grown.extend(longer.map(|it| format!("{name} @{}", it.input.name)));
    }
    ensure!(all_cases > 0, "opt removes no cast from these {} files", files.len());
    let percent = add_row("**total**", all_cases, all_misses);
    println!("\n{table}");

    bench.targets.none("every output is valid", &failures);
    bench.targets.none("no function without loops gains instructions", &grown);
    bench.targets.at_least("percent with no more casts than opt leaves", percent, args.target);
    Ok(())
}
