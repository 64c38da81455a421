//! `counts`: the casts that castopt and opt leave in real programs.

use std::cmp::Reverse;

use anyhow::{Context, Result};
use rayon::prelude::*;

use crate::census::Versions;
use crate::corpus::Form;
use crate::inputs::{Group, Input, Inputs};
use crate::report::{Table, ratio};
use crate::{Bench, paths, tools};

/// The command line of `counts`.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    inputs: Inputs,
    /// List the N functions where castopt leaves most casts over opt
    #[arg(long, value_name = "N")]
    worst: Option<usize>,
    /// Print this function as it came in, as opt leaves it and as castopt does
    #[arg(long, value_name = "FUNCTION")]
    show: Option<String>,
}

/// The casts in some functions.
#[derive(Clone, Copy, Default)]
pub struct Casts {
    pub input: usize,
    pub opt: usize,
    pub ours: usize,
}

impl Casts {
    /// The sum over `functions`.
    pub fn of<'a>(functions: impl IntoIterator<Item = &'a Versions>) -> Self {
        functions.into_iter().fold(Self::default(), |sum, it| Self {
            input: sum.input + it.input.casts,
            opt: sum.opt + it.opt.casts,
            ours: sum.ours + it.ours.casts,
        })
    }

    fn share(self) -> f64 {
        ratio(self.ours, self.opt)
    }

    fn add_row(self, name: &str, table: &mut Table) {
        table.row(&[&name, &self.input, &self.opt, &self.ours, &format!("{:.3}", self.share())]);
    }
}

/// An input and what became of its functions.
pub struct Counted<'a> {
    pub input: &'a Input,
    pub functions: Vec<Versions>,
}

/// The most casts that castopt may leave, as a share of those that opt leaves.
fn target(group: Group) -> Option<f64> {
    match group {
        Group::Corpus(Form::Ssa) => Some(0.85),
        Group::Corpus(Form::O2) => Some(0.995),
        Group::Corpus(Form::Raw) | Group::Numba => Some(1.0),
        Group::TenLines | Group::Given => None,
    }
}

fn casts_table(subject: &str) -> Table {
    Table::new(&[subject, "casts in", "opt leaves", "castopt leaves", "ratio"])
}

/// Folds every input with both tools.
pub fn count<'a>(bench: &Bench, inputs: &'a [Input]) -> Result<Vec<Counted<'a>>> {
    let versions = |input: &Input| {
        let text = paths::read(&input.path)?;
        Versions::of(&text, &tools::instcombine(&text)?, &bench.castopt.fold(&text)?)
    };
    let counted = |input| {
        Ok(Counted { input, functions: versions(input).with_context(|| input.name.clone())? })
    };
    inputs.par_iter().map(counted).collect()
}

/// Prints the counts of each input and group, and checks the targets of the whole groups.
pub fn report(bench: &Bench, chosen: &Inputs, counted: &[Counted]) {
    let mut table = casts_table("input");
    let mut totals = Vec::new();
    for members in counted.chunk_by(|a, b| a.input.group == b.input.group) {
        for member in members {
            Casts::of(&member.functions).add_row(&member.input.name, &mut table);
        }
        let group = members[0].input.group;
        let distinct = members.iter().filter(|it| !it.input.repeats);
        let total = Casts::of(distinct.flat_map(|it| &it.functions));
        if members.len() > 1 {
            total.add_row(&format!("**{}, total**", group.name()), &mut table);
        }
        totals.push((group, total));
    }
    println!("{table}");

    for (group, total) in totals {
        if let Some(limit) = target(group).filter(|_| chosen.covers(group)) {
            let what = format!("{}: casts left, against opt", group.name());
            bench.targets.at_most(what, total.share(), limit);
        }
    }
    let grown: Vec<_> = named(counted).filter(|(_, it)| it.grew()).map(|(name, _)| name).collect();
    bench.targets.none("no function without loops gains instructions", &grown);
}

/// Every function, with a name that says which input it is in.
fn named<'a>(counted: &'a [Counted]) -> impl Iterator<Item = (String, &'a Versions)> {
    counted.iter().flat_map(|Counted { input, functions }| {
        functions.iter().map(|it| (format!("{} @{}", input.name, it.input.name), it))
    })
}

fn list_worst(counted: &[Counted], most: usize) {
    let mut behind: Vec<_> = named(counted).filter(|(_, it)| it.excess() > 0).collect();
    behind.sort_by_key(|(_, it)| (Reverse(it.excess()), it.input.instructions));
    let mut table = casts_table("function");
    for (name, function) in behind.iter().take(most) {
        Casts::of([*function]).add_row(name, &mut table);
    }
    let excess: usize = behind.iter().map(|(_, it)| it.excess()).sum();
    println!("{table}\n{} functions keep {excess} more casts than with opt\n", behind.len());
}

/// Runs `counts`.
pub fn run(bench: &Bench, args: &Args) -> Result<()> {
    let inputs = args.inputs.list()?;
    let counted = count(bench, &inputs)?;
    if let Some(wanted) = &args.show {
        let is_wanted = |(_, it): &(_, &Versions)| it.input.name == wanted.trim_start_matches('@');
        named(&counted).find(is_wanted).with_context(|| format!("no function {wanted}"))?.1.show();
        return Ok(());
    }
    if let Some(most) = args.worst {
        list_worst(&counted, most);
    }
    report(bench, &args.inputs, &counted);
    Ok(())
}
