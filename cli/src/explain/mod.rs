//! `castopt explain`: what a chain of casts folds to, or why it does not.

mod chain;

use std::io::{self, Write};
use std::process::ExitCode;

use castopt_ir::{DataLayout, Function, Int, ParseError};
use castopt_passes::{Optimizer, Options, Report};
use castopt_verify::Verdict;

use self::chain::Chain;
use crate::failure::WrongCall;

/// Enough edge cases and random inputs to meet a double rounding, in a few milliseconds.
const SAMPLES: u32 = 20_000;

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
    let chain: Chain = args.chain.join(" ").parse().map_err(|problem| {
        WrongCall(format!("{problem}\n\n  tip: a chain reads like `i32 trunc nuw i8 zext i64`"))
    })?;
    let layout = args.datalayout.clone().unwrap_or_default();
    let mut function =
        chain.function(None, &layout).map_err(|error| WrongCall(error.problem.to_string()))?;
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
    let text = function.to_string();
    text.lines().filter(|line| line.starts_with(' ')).try_for_each(|line| writeln!(out, "{line}"))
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
        writeln!(out, "{outer} of {inner} stays: {}", declined.reason)?;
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
    let shortcuts = chain.shortcuts();
    if shortcuts.is_empty() && limit > 1 {
        writeln!(out, "\nNo one cast goes from {} to {}.", chain.source, chain.result())?;
    }
    for shortcut in shortcuts.iter().filter(|shortcut| shortcut.casts.len() < limit) {
        let fold =
            shortcut.casts.first().map_or("%x".to_owned(), |cast| format!("one {}", cast.op));
        write!(out, "\nFolding `{chain}` to {fold} ")?;
        match compare([chain, shortcut], layout)? {
            Verdict::Refuted(example) => {
                writeln!(out, "is wrong for %x = {}:", example.arguments[0])?;
                writeln!(out, "  the chain {}", example.before.text)?;
                writeln!(out, "  the fold  {}", example.after.text)?;
            }
            Verdict::Tested { inputs, .. } => {
                writeln!(out, "keeps the bits of all {inputs} inputs tried, which is no proof.")?
            }
            Verdict::Skipped(construct) => writeln!(out, "cannot be tried: {construct}.")?,
            proved @ Verdict::Proved(_) => writeln!(out, "is right: {proved}.")?,
        }
    }
    Ok(())
}

/// Whether the second chain may replace the first. A counterexample is a small one, if possible.
fn compare(chains: [&Chain; 2], layout: &DataLayout) -> Result<Verdict, ParseError> {
    let check = |constant| {
        let options = castopt_verify::Options { samples: SAMPLES, ..Default::default() };
        let [before, after] = chains.map(|chain| chain.function(constant, layout));
        Ok(castopt_verify::check(&before?, &after?, &options))
    };
    let source = chains[0].source;
    let width = if source.is_int() && !source.is_vector() { source.width() } else { 0 };
    let bits = (0..width.min(i128::BITS - 1)).map(|bit| 1 << bit);
    let small: Vec<_> = bits
        .flat_map(|power| [power, power + 1, -power])
        .map(|x| Int::signed(width, x).to_string())
        .collect();
    for x in &small {
        if let Verdict::Refuted(mut example) = check(Some(x))? {
            example.arguments = vec![x.clone()];
            return Ok(Verdict::Refuted(example));
        }
    }
    check(None)
}
