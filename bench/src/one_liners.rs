//! `one-liners`: C functions of one operator, over all integer types, beside InstCombine.

use std::path::Path;

use anyhow::Result;

use crate::census::Versions;
use crate::corpus::{self, Form};
use crate::report::Table;
use crate::{Bench, tools};

const TYPES: [&str; 9] = [
    "_Bool",
    "signed char",
    "unsigned char",
    "short",
    "unsigned short",
    "int",
    "unsigned",
    "long",
    "unsigned long",
];

const OPERATORS: [&str; 14] =
    ["+", "-", "*", "/", "%", "&", "|", "^", "<<", ">>", "<", ">=", "==", "!="];

/// The command line of `one-liners`.
#[derive(clap::Args)]
pub struct Args {
    /// Print the first N that castopt leaves longer, with their three versions
    #[arg(long, value_name = "N", default_value_t = 0)]
    show: usize,
}

/// Each function with `operator`: on two types for a third, and with a cast of one operand.
fn sources(operator: &str) -> Vec<String> {
    let triples = TYPES.map(|a| TYPES.map(|b| TYPES.map(|c| [a, b, c])));
    let shapes = |&[a, b, c]: &[&str; 3]| {
        [
            format!("{c} f({a} a, {b} b) {{ return a {operator} b; }}"),
            format!("{a} f({a} a, {b} b) {{ return a {operator} ({c})b; }}"),
        ]
    };
    triples.as_flattened().as_flattened().iter().flat_map(shapes).collect()
}

fn versions(bench: &Bench, sources: &[String]) -> Result<Vec<Versions>> {
    let named = sources.iter().zip(0..).map(|(it, n)| it.replace(" f(", &format!(" f{n}(")));
    let unit = Vec::from_iter(named).join("\n");
    let compile = || Form::Ssa.of(&corpus::compile_c(unit.as_bytes(), Path::new("."), &[])?);
    let text = tools::cached(("one-liners", &unit), compile)?;
    Versions::of(&text, &tools::instcombine(&text)?, &bench.castopt.fold(&text)?)
}

/// Runs `one-liners`.
pub fn run(bench: &Bench, args: &Args) -> Result<()> {
    let mut table = Table::new(&[
        "operator",
        "functions",
        "shorter than opt's",
        "longer",
        "longer, with no cast",
    ]);
    let mut longer = Vec::new();
    for operator in OPERATORS {
        let sources = sources(operator);
        let (versions, before) = (versions(bench, &sources)?, longer.len());
        // castopt leaves a function without casts alone, so those are counted apart.
        let is_longer = |it: &Versions| it.ours.instructions > it.opt.instructions;
        let apart = versions.iter().filter(|it| is_longer(it) && it.input.casts == 0).count();
        for (source, it) in sources.into_iter().zip(&versions) {
            if is_longer(it) && it.input.casts > 0 {
                if longer.len() < args.show {
                    println!("// {source}");
                    it.show();
                }
                longer.push(source);
            }
        }
        let shorter = versions.iter().filter(|it| it.ours.instructions < it.opt.instructions);
        let name = format!("`{}`", operator.replace('|', "\\|"));
        table.row(&[&name, &versions.len(), &shorter.count(), &(longer.len() - before), &apart]);
    }
    println!("{table}");
    bench.targets.none("no one-liner with a cast is longer than opt's", &longer);
    Ok(())
}
