//! `gain` and `harm`: the machine instructions that the workloads execute, with and without castopt.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use anyhow::{Context, Result};
use rayon::prelude::*;

use crate::corpus::{Form, Module, Selection};
use crate::native::{Level, same_output};
use crate::report::{Table, geometric_mean, ratio};
use crate::size::{growth, sizes};
use crate::{Bench, programs, tools};

/// The command line of `gain`, `harm` and `hot`.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    pub selection: Selection,
    /// List the N worst places of each module: the hottest casts, or the functions that slow most
    #[arg(long, value_name = "N")]
    pub worst: Option<usize>,
}

/// A run of a workload.
struct Run {
    /// How many instructions each function executed, the C library's included.
    functions: BTreeMap<String, usize>,
    bytes: usize,
    printed: Vec<u8>,
}

impl Run {
    /// Compiles `text`, a version of `module`, through `opt -O2` if `optimize`, and runs it.
    fn of(module: Module, mut text: Vec<u8>, optimize: bool) -> Result<Self> {
        if optimize {
            text = tools::cached(("-O2", &text), || tools::opt("-O2", &text))?;
        }
        let object = tools::llc(2, &text)?;
        let harness =
            programs::harness(module.program, Level::default())?.context("no workload")?;
        let (counts, printed) = harness.instruction_counts(&object)?;
        Ok(Self { functions: by_function(&counts), bytes: sizes(&object)?.values().sum(), printed })
    }

    fn instructions(&self) -> usize {
        self.functions.values().sum()
    }
}

/// Reads Cachegrind's file: a line `fn=NAME`, then lines `NUMBER COUNT`.
fn by_function(counts: &str) -> BTreeMap<String, usize> {
    let (mut functions, mut name) = (BTreeMap::new(), "");
    for line in counts.lines() {
        name = line.strip_prefix("fn=").unwrap_or(name);
        if let [Ok(_), Ok(count)] = Vec::from_iter(line.split(' ').map(str::parse::<usize>))[..] {
            *functions.entry(name.to_owned()).or_default() += count;
        }
    }
    functions
}

fn list_worst(module: Module, [before, after]: &[Run; 2], most: usize) {
    let gained = after.functions.iter().map(|(name, count)| {
        (count.saturating_sub(before.functions.get(name).copied().unwrap_or_default()), name)
    });
    let mut gained = Vec::from_iter(gained);
    gained.sort_by_key(|&(count, _)| Reverse(count));
    for (count, name) in gained.into_iter().take(most) {
        println!("{module} {:+.3}% @{name}", 100.0 * ratio(count, before.instructions()));
    }
}

/// Prints a table of `modules`, and returns for each the ratios of instructions and of bytes.
fn compare(
    bench: &Bench,
    args: &Args,
    modules: &[Module],
    optimize: impl Fn(Form) -> bool + Sync,
) -> Result<Vec<[f64; 2]>> {
    let measure = |module: Module| -> Result<_> {
        let run = |text| Run::of(module, text, optimize(module.form));
        let (before, after) = (run(module.read()?)?, run(bench.castopt.fold(&module.read()?)?)?);
        same_output(&before.printed, &after.printed)?;
        Ok([before, after])
    };
    let runs = modules.par_iter().map(|&module| measure(module).context(module));
    let mut table = Table::new(&["module", "instructions run", "change", "bytes", "change"]);
    let mut ratios = Vec::new();
    for (&module, runs) in modules.iter().zip(runs.collect::<Result<Vec<_>>>()?) {
        list_worst(module, &runs, args.worst.unwrap_or_default());
        let figures = [runs.each_ref().map(Run::instructions), runs.each_ref().map(|it| it.bytes)];
        let [slower, larger] = figures.map(|pair| format!("{:+.2}%", growth(pair)));
        table.row(&[&module, &figures[0][0], &slower, &figures[1][0], &larger]);
        ratios.push(figures.map(|[before, after]| ratio(after, before)));
    }
    println!("{table}");
    Ok(ratios)
}

/// Holds the worst of the `ratios` of `what` to the first of the `limits`, and their mean to the other.
fn check(bench: &Bench, what: &str, ratios: impl Iterator<Item = f64> + Clone, limits: [f64; 2]) {
    let [each, mean] = limits;
    bench.targets.at_most(format!("{what}, worst"), ratios.clone().fold(0.0, f64::max), each);
    bench.targets.at_most(format!("{what}, mean"), geometric_mean(ratios), mean);
}

/// Runs `gain`: castopt is the only optimizer before llc.
pub fn gain(bench: &Bench, args: &Args) -> Result<()> {
    let modules = programs::with_workloads(&args.selection, &[Form::Ssa])?;
    let ratios = compare(bench, args, &modules, |_| false)?;
    check(bench, "instructions against unfolded", ratios.iter().map(|it| it[0]), [1.005, 0.96]);
    Ok(())
}

/// Runs `harm`: castopt goes before `opt -O2` on the raw and ssa forms, and after it on the o2 form.
pub fn harm(bench: &Bench, args: &Args) -> Result<()> {
    let modules = programs::with_workloads(&args.selection, &Form::ALL)?;
    let ratios = compare(bench, args, &modules, |form| form != Form::O2)?;
    check(bench, "instructions against unfolded", ratios.iter().map(|it| it[0]), [1.01, 1.002]);
    check(bench, "bytes against unfolded", ratios.iter().map(|it| it[1]), [1.015, 1.002]);
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_are_summed_by_function() {
        let counts =
            "events: Ir\nfl=a.c\nfn=f\n1 5\n2 6\nfn=g\n0 1\nfl=b.h\nfn=f\n9 1\nsummary: 13\n";
        assert_eq!(Vec::from_iter(by_function(counts)), [("f".into(), 12), ("g".into(), 1)]);
    }
}
