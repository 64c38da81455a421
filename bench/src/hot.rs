//! `hot`: the costly casts that the workloads execute, after castopt and after InstCombine.
//!
//! Neither tool changes which blocks run, so each program is profiled once, unfolded, and its
//! counts serve for every version of it.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::fmt::Write;

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;

use crate::blocks::{blocks, local_name};
use crate::corpus::{Form, Module};
use crate::executed::Args;
use crate::native::Level;
use crate::report::{Table, geometric_mean, ratio};
use crate::{Bench, census, programs, tools};

/// The most that may be executed, as a share of what is executed after InstCombine.
const TARGET: f64 = 0.6;

/// `module` with a counter in each block. `workloads/counts.c` writes them out.
fn instrument(module: &str) -> String {
    let (mut text, mut rest, mut next) = (String::new(), module, 0);
    for function in census::functions(module.as_bytes()) {
        for block in blocks(&function.text) {
            let is_phi = |line: &&&str| line.contains(" = phi ") || line.starts_with('#');
            let first = block.lines.iter().find(|line| !is_phi(line)).expect("a block has an end");
            let offset = first.as_ptr().addr() - function.text.as_ptr().addr();
            let (before, after) =
                rest.split_at(function.start + offset - (module.len() - rest.len()));
            let counter = format!("ptr getelementptr (i64, ptr @block_counts, i64 {next})");
            _ = write!(
                text,
                "{before}%runs.{next} = load i64, {counter}\n  \
                 %more.{next} = add i64 %runs.{next}, 1\n  store i64 %more.{next}, {counter}\n  "
            );
            (rest, next) = (after, next + 1);
        }
    }
    format!(
        "{text}{rest}\n@block_counts = global [{next} x i64] zeroinitializer\n\
         @block_total = constant i64 {next}\n"
    )
}

/// How often each block of `module` runs, in the order of the text.
fn profile(module: Module, text: &[u8]) -> Result<Vec<usize>> {
    let harness = programs::harness(module.program, Level::default())?.context("no workload")?;
    let counts = harness.block_counts(instrument(str::from_utf8(text)?).as_bytes())?;
    str::from_utf8(&counts)?.lines().map(|line| Ok(line.parse()?)).collect()
}

/// How many costly casts an instruction makes: conversions of floats, extensions of anything but
/// `loads`, and narrow indices of a `getelementptr`.
fn costly_casts(line: &str, loads: &HashSet<&str>) -> usize {
    let Some((_, operation)) = line.split_once(" = ") else { return 0 };
    let is_computed =
        |text: &str| text.split_once(" %").is_some_and(|it| !loads.contains(local_name(it.1)));
    match operation.split(' ').next().unwrap_or_default() {
        "fptrunc" | "fpext" | "fptoui" | "fptosi" | "uitofp" | "sitofp" => 1,
        "zext" | "sext" => is_computed(operation).into(),
        "getelementptr" => {
            let is_narrow = |index: &&str| index.starts_with('i') && !index.starts_with("i64 ");
            operation.split(", ").skip(2).filter(is_narrow).filter(|it| is_computed(it)).count()
        }
        _ => 0,
    }
}

/// Each costly cast of `module`: how often it runs, and where it is.
fn executed(module: &[u8], profile: &[usize]) -> Result<Vec<(usize, String)>> {
    let (mut found, mut next) = (Vec::new(), 0);
    for function in census::functions(module) {
        let blocks = blocks(&function.text);
        let lines = blocks.iter().flat_map(|block| &block.lines);
        let loads = lines.filter_map(|line| line.strip_prefix('%')?.split_once(" = load "));
        let loads = loads.map(|(name, _)| name).collect();
        for (block, &runs) in blocks.iter().zip(profile.iter().skip(next)) {
            for line in block.lines.iter().filter(|_| runs > 0) {
                let casts = costly_casts(line, &loads);
                found.extend(
                    (casts > 0).then(|| (casts * runs, format!("@{} {line}", function.name))),
                );
            }
        }
        next += blocks.len();
    }
    ensure!(next == profile.len(), "an output has other blocks than the input");
    found.sort_by_key(|&(runs, _)| Reverse(runs));
    Ok(found)
}

/// The costly casts of the input, of InstCombine's output and of castopt's.
fn measure(bench: &Bench, module: Module) -> Result<[Vec<(usize, String)>; 3]> {
    let text = module.read()?;
    let profile = profile(module, &text)?;
    let [input, opt, ours] = [&text, &tools::instcombine(&text)?, &bench.castopt.fold(&text)?]
        .map(|version| executed(version, &profile));
    Ok([input?, opt?, ours?])
}

/// Runs `hot`.
pub fn run(bench: &Bench, args: &Args) -> Result<()> {
    let modules = programs::with_workloads(&args.selection, &[Form::Ssa])?;
    let measured = modules.par_iter().map(|&module| measure(bench, module).context(module));
    let mut table =
        Table::new(&["module", "costly casts run", "after opt", "after castopt", "ratio"]);
    let mut shares = Vec::new();
    for (module, versions) in modules.iter().zip(measured.collect::<Result<Vec<_>>>()?) {
        let [input, opt, ours] = versions.each_ref().map(|it| it.iter().map(|it| it.0).sum());
        for (runs, place) in versions[2].iter().take(args.worst.unwrap_or_default()) {
            println!("{module} {:5.1}% {place}", 100.0 * ratio(*runs, ours));
        }
        table.row(&[module, &input, &opt, &ours, &format!("{:.3}", ratio(ours, opt))]);
        shares.push(ratio(ours, opt));
    }
    println!("{table}");
    let mean = geometric_mean(shares.into_iter());
    bench.targets.at_most("costly casts executed, against opt", mean, TARGET);
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    const MODULE: &str = "define void @f(ptr %p, i32 %i) {
  %x = load i8, ptr %p
  %free = zext i8 %x to i32
  %wide = sext i32 %i to i64
  br label %loop
loop:
  %q = phi ptr [ %p, %0 ], [ %next, %loop ]
  %next = getelementptr [4 x i8], ptr %q, i32 %i, i32 1
  %low = trunc i32 %i to i8
  %float = sitofp i8 %x to float
  br label %loop
}
";

    #[test]
    fn costly_casts_count_as_often_as_their_blocks_run() {
        let found = executed(MODULE.as_bytes(), &[1, 10]).unwrap();
        assert_eq!(Vec::from_iter(found.iter().map(|it| it.0)), [10, 10, 1]);
        assert!(executed(MODULE.as_bytes(), &[1]).is_err());
    }

    #[test]
    fn counters_follow_the_phis() {
        let text = instrument(MODULE);
        assert!(text.contains("{\n  %runs.0 = load") && text.contains("%loop ]\n  %runs.1 = load"));
    }
}
