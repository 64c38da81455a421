//! `castopt explain`: what a chain of casts folds to, or why it does not.

mod chain;

use std::io::{self, Write};
use std::process::ExitCode;

use castopt_ir::{DataLayout, Function};
use castopt_passes::{Optimizer, Options, Report};
use castopt_verify::Verdict;

use self::chain::Chain;
use crate::failure::WrongCall;

/// Enough edge cases and random inputs to meet a double rounding, in a few milliseconds.
const SAMPLES: u32 = 20_000;

/// Show what a chain of casts folds to, or an input for which the tempting fold is wrong
#[derive(clap::Args)]
#[command(after_help = "Examples:
  castopt explain i8 zext i16 sext i32
  castopt explain i32 sitofp float fptosi i32
  castopt explain i32 trunc nuw i8 zext i32
  castopt explain --datalayout p:32:32 i64 inttoptr ptr ptrtoint i64
  castopt explain '<4 x i8> bitcast i32 bitcast <2 x i16>'")]
pub struct Args {
    /// A type, then each cast with its flags and the type that it gives
    #[arg(required = true)]
    chain: Vec<String>,
    /// The data layout [default: little-endian, with 64-bit pointers]
    #[arg(long, value_name = "STR")]
    datalayout: Option<DataLayout>,
}

/// Runs the subcommand.
pub fn run(args: &Args) -> anyhow::Result<ExitCode> {
    let chain: Chain = args.chain.join(" ").parse().map_err(WrongCall)?;
    let layout = args.datalayout.clone().unwrap_or_default();
    let mut function = chain.function(&layout).map_err(|error| WrongCall(error.to_string()))?;
    let out = &mut io::stdout().lock();
    write_body(out, &function)?;
    let mut optimizer = Optimizer::new(Options { remarks: true, ..Options::default() });
    let report = optimizer.run(&mut function);
    write_outcome(out, &function, report)?;

    // Whatever is shorter than the result is a fold that the optimizer did not make.
    let left = function.all_insts().count() - 1;
    write_shortcuts(out, &chain, left, &layout)?;
    if chain.casts.len() > 2 && report.rewrites() == 0 {
        chain.pairs().try_for_each(|pair| write_shortcuts(out, &pair, 2, &layout))?;
    }
    Ok(ExitCode::SUCCESS)
}

fn write_body(out: &mut impl Write, function: &Function) -> io::Result<()> {
    let namer = function.namer();
    function.all_insts().try_for_each(|inst| writeln!(out, "  {}", namer.inst(inst)))
}

fn write_outcome(out: &mut impl Write, function: &Function, report: &Report) -> io::Result<()> {
    if report.rewrites() == 0 {
        writeln!(out, "does not fold")?;
    } else {
        writeln!(out, "folds to")?;
        write_body(out, function)?;
    }
    for (rule, _) in report.fired() {
        writeln!(out, "by {}: {}", rule.name, rule.rewrite)?;
    }
    for declined in &report.declined {
        let (inner, outer) = (function.operands(declined.inst)[0], declined.inst);
        let (inner, outer) = (function.op(inner), function.op(outer));
        writeln!(out, "{outer}({inner} x) stays: {}", declined.reason)?;
    }
    Ok(())
}

/// Puts each shortcut of fewer than `limit` casts to the test.
fn write_shortcuts(
    out: &mut impl Write,
    chain: &Chain,
    limit: usize,
    layout: &DataLayout,
) -> anyhow::Result<()> {
    let (function, shortcuts) = (chain.function(layout)?, chain.shortcuts());
    if shortcuts.is_empty() && limit > 1 {
        writeln!(out, "\nNo one cast goes from {} to {}.", chain.source, chain.result())?;
    }
    for shortcut in shortcuts.iter().filter(|shortcut| shortcut.casts.len() < limit) {
        let name = if shortcut.casts.is_empty() { "x".into() } else { format!("`{shortcut}`") };
        let options = castopt_verify::Options { samples: SAMPLES, ..Default::default() };
        let question = format!("\nWhy not {name} in place of `{chain}`?");
        match castopt_verify::check(&function, &shortcut.function(layout)?, &options) {
            Verdict::Refuted(example) => {
                let (before, after) = (example.before.text, example.after.text);
                let x = &example.arguments[0];
                writeln!(out, "{question} It is wrong for x = {x}:")?;
                writeln!(out, "  the chain {before}\n  the fold  {after}")?;
            }
            verdict => writeln!(out, "{question} No input was found against it:\n  {verdict}")?,
        }
    }
    Ok(())
}
