//! `castopt verify` and `--verify`: whether each function refines its earlier self.

mod pair;
mod small_print;

use std::fmt;
use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use castopt_ir::text::{Output, Source};
use castopt_ir::{Function, Module};
use castopt_verify::{Options, Solver, Verdict};
use rustc_hash::FxHashMap;

use crate::files::Input;
use crate::terminal::tell;
use crate::{names, threads};
use pair::Pair;

/// The exit status when nothing is refuted and not all is proved.
pub const UNDECIDED: u8 = 3;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  castopt verify before.ll after.ll
  castopt verify --solver none src-and-tgt.ll

Exits with 0 if all are proved, 1 if any is refuted, and 3 otherwise.")]
pub struct Args {
    /// The original functions; or, alone, a file with `@src` and `@tgt`
    before: PathBuf,
    /// The rewritten functions, with the same names
    after: Option<PathBuf>,
    /// How many threads to use [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
    #[command(flatten)]
    effort: Effort,
}

/// How hard to try.
#[derive(clap::Args)]
#[command(next_help_heading = "Verifying")]
pub struct Effort {
    /// A command that answers SMT-LIB on standard input, or `none`
    #[arg(long, value_name = "COMMAND", default_value = "z3")]
    solver: String,
    /// The solver's time for each function
    #[arg(long, value_name = "SECONDS", default_value = "5", value_parser = names::seconds)]
    timeout: Duration,
    /// How many edge-case and random inputs to try on each function
    #[arg(long, value_name = "N", default_value_t = Options::default().samples)]
    samples: u32,
    /// Decides the random inputs
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
}

/// Runs `castopt verify`.
pub fn run(args: &Args) -> Result<ExitCode> {
    let first = Input::read(&args.before)?;
    let before = first.parse()?;
    let after = args.after.as_deref().map(|path| Input::read(path)?.parse()).transpose()?;
    let pairs = match &after {
        Some(after) => namesakes(&before, after),
        None => sources_and_targets(&before),
    };
    if pairs.iter().all(|pair| pair.after.is_none()) {
        ensure!(after.is_some(), "`{}` does not define both `@src` and `@tgt`", first.name);
        bail!("the two files define no function of the same name");
    }
    let verdicts = args.effort.check(&pairs, false, args.threads);
    let (mut out, mut tally) = (io::stdout().lock(), Tally::default());
    for (pair, verdict) in pairs.iter().zip(&verdicts) {
        write!(out, "{}", pair.report(verdict))?;
        tally.add(verdict);
    }
    if pairs.len() > 1 {
        tell(&format!("{tally}\n"));
    }
    Ok(tally.status())
}

/// `--verify`: checks the functions that folding has changed, and reports those not proved.
/// Says whether all are proved, and fails if any is refuted.
pub fn check_output(
    input: &Input,
    output: &Output,
    effort: &Effort,
    threads: Option<NonZeroUsize>,
) -> Result<bool> {
    let name = format!("{} (folded)", input.name);
    let folded = Input { name, source: Source::new(output.to_vec()) };
    let (before, after) = (input.parse()?, folded.parse()?);
    let mut pairs = namesakes(&before, &after);
    let total = pairs.len();
    pairs.retain(|pair| !pair.is_identical());
    let (mut errors, mut tally) = (String::new(), Tally::default());
    for (pair, verdict) in pairs.iter().zip(&effort.check(&pairs, true, threads)) {
        errors.extend((!verdict.is_proved()).then(|| pair.report(verdict)));
        tally.add(verdict);
    }
    tell(&format!("{errors}{tally}, {} unchanged\n", total - pairs.len()));
    ensure!(tally.refuted == 0, "a fold in `{}` is wrong, so nothing is written", input.name);
    Ok(tally.is_all_proved())
}

fn by_name(module: &Module) -> FxHashMap<&[u8], &Function> {
    module.functions().iter().map(|function| (function.name(), function)).collect()
}

/// Each function of `first`, with the one of its name in `second`.
fn namesakes<'a>(first: &'a Module, second: &'a Module) -> Vec<Pair<'a>> {
    let others = by_name(second);
    let pair = |before: &'a Function| Pair {
        modules: [first, second],
        before,
        after: others.get(before.name()).copied(),
    };
    first.functions().iter().map(pair).collect()
}

/// `@src` with `@tgt`, `@src_wide` with `@tgt_wide`, and so on.
fn sources_and_targets(module: &Module) -> Vec<Pair<'_>> {
    let all = by_name(module);
    let pair = |before| {
        let target = [b"tgt", Function::name(before).strip_prefix(b"src")?].concat();
        Some(Pair { modules: [module, module], before, after: all.get(&target[..]).copied() })
    };
    module.functions().iter().filter_map(pair).collect()
}

impl Effort {
    /// The verdict on `@src` and `@tgt` of each module, which has just these.
    pub fn check_files(&self, modules: &[Module], threads: Option<NonZeroUsize>) -> Vec<Verdict> {
        self.check(&Vec::from_iter(modules.iter().flat_map(sources_and_targets)), false, threads)
    }

    /// The verdict on each pair, worked out on all cores.
    fn check(&self, pairs: &[Pair], derived: bool, threads: Option<NonZeroUsize>) -> Vec<Verdict> {
        let solver = (self.solver != "none").then(|| Solver::new(&self.solver, self.timeout));
        let (samples, seed) = (self.samples, self.seed);
        let options =
            Options { samples, seed, derived, solver: solver.as_ref(), ..Options::default() };
        let verdicts = threads::map(pairs, threads, |pair| pair.check(&options));
        let is_open = |verdict: &Verdict| !verdict.is_proved() && !verdict.is_refuted();
        if solver.is_some_and(|solver| solver.is_missing()) && verdicts.iter().any(is_open) {
            tell("note: proofs need an SMT solver: `apt install z3`, or name one with --solver\n");
        }
        verdicts
    }
}

/// How many functions got each verdict.
#[derive(Default)]
struct Tally {
    proved: usize,
    refuted: usize,
    tested: usize,
    skipped: usize,
}

impl Tally {
    fn add(&mut self, verdict: &Verdict) {
        *match verdict {
            Verdict::Proved(_) => &mut self.proved,
            Verdict::Refuted(_) => &mut self.refuted,
            Verdict::Tested { .. } => &mut self.tested,
            Verdict::Skipped(_) => &mut self.skipped,
        } += 1;
    }

    /// Whether every function is known to be right.
    fn is_all_proved(&self) -> bool {
        self.refuted + self.tested + self.skipped == 0
    }

    /// 0 if all are proved, 1 if any is refuted, else 3.
    fn status(&self) -> ExitCode {
        match (self.is_all_proved(), self.refuted > 0) {
            (true, _) => ExitCode::SUCCESS,
            (_, true) => ExitCode::FAILURE,
            _ => ExitCode::from(UNDECIDED),
        }
    }
}

/// Only the verdicts that were given, so that searching for a word finds what it says.
impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let counts = [
            (self.proved, "proved"),
            (self.refuted, "refuted"),
            (self.tested, "tested"),
            (self.skipped, "skipped"),
        ];
        write!(f, "{} checked", counts.iter().map(|(count, _)| count).sum::<usize>())?;
        counts
            .iter()
            .filter(|(count, _)| *count > 0)
            .try_for_each(|(count, word)| write!(f, ", {count} {word}"))
    }
}
