//! `castopt verify` and `--verify`: whether each function refines its earlier self.

mod pair;

use std::fmt;
use std::io::{self, BufWriter, Write};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use castopt_ir::text::{Bodies, Output, Source};
use castopt_verify::{Options, Solver, Verdict};

use crate::files::Input;
use crate::terminal::{printable, tell};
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
    let before = first.bodies()?;
    let second = args.after.as_deref().map(Input::read).transpose()?;
    let after = second.as_ref().map(Input::bodies).transpose()?;
    let tasks = match &after {
        Some(after) => namesakes(&before, after),
        None => sources_and_targets(&before).with_context(|| format!("in `{}`", first.name))?,
    };
    if tasks.iter().all(|task| task.after.is_none()) {
        ensure!(after.is_some(), "`{}` does not define both `@src` and `@tgt`", first.name);
        bail!("the two files define no function of the same name");
    }
    let (mut out, mut tally) = (BufWriter::new(io::stdout().lock()), Tally::default());
    for (verdict, report) in args.effort.check(&tasks, false, args.threads) {
        write!(out, "{report}")?;
        tally.add(&verdict);
    }
    out.flush()?;
    if tasks.len() > 1 {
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
    let (before, after) = (input.bodies()?, folded.bodies()?);
    let mut tasks = namesakes(&before, &after);
    let total = tasks.len();
    tasks.retain(|task| task.with_pair(|pair| !pair.is_identical()));
    let (mut errors, mut tally) = (String::new(), Tally::default());
    for (verdict, report) in effort.check(&tasks, true, threads) {
        errors.extend((!verdict.is_proved()).then_some(report));
        tally.add(&verdict);
    }
    tell(&format!("{errors}{tally}, {} unchanged\n", total - tasks.len()));
    ensure!(tally.refuted == 0, "a fold in `{}` is wrong, so nothing is written", input.name);
    Ok(tally.is_all_proved())
}

/// A [`Pair`] by the numbers of its functions. They are parsed only while they are checked.
struct Task<'a> {
    modules: [&'a Bodies<'a>; 2],
    before: usize,
    after: Option<usize>,
}

impl Task<'_> {
    fn with_pair<T>(&self, work: impl FnOnce(Pair) -> T) -> T {
        let Self { modules, before, after } = *self;
        let (before, after) = (modules[0].get(before), after.map(|after| modules[1].get(after)));
        work(Pair { modules, before: &before, after: after.as_ref() })
    }
}

/// Each function of `first`, with the one of its name in `second`.
fn namesakes<'a>(first: &'a Bodies, second: &'a Bodies) -> Vec<Task<'a>> {
    let task = |(name, before)| Task { modules: [first, second], before, after: second.find(name) };
    first.names().zip(0..).map(task).collect()
}

/// `@src` with `@tgt`, `@src_wide` with `@tgt_wide`, and so on.
fn sources_and_targets<'a>(module: &'a Bodies) -> Result<Vec<Task<'a>>> {
    let mut tasks = Vec::new();
    for (name, before) in module.names().zip(0..) {
        let find = |start: &str, rest| module.find(&[start.as_bytes(), rest].concat());
        if let Some(rest) = name.strip_prefix(b"src") {
            tasks.push(Task { modules: [module; 2], before, after: find("tgt", rest) });
        } else if let Some(rest) = name.strip_prefix(b"tgt").filter(|it| find("src", it).is_none())
        {
            let rest = String::from_utf8_lossy(rest);
            bail!("`@tgt{0}` has no `@src{0}`", printable(&rest));
        }
    }
    Ok(tasks)
}

impl Effort {
    /// The verdict on each text, which has one `@src` and its `@tgt`.
    pub fn check_files(
        &self,
        texts: &[Input],
        threads: Option<NonZeroUsize>,
    ) -> Result<Vec<Verdict>> {
        let modules: Vec<_> = texts.iter().map(Input::bodies).collect::<Result<_>>()?;
        let tasks: Vec<_> = modules.iter().map(sources_and_targets).collect::<Result<_>>()?;
        let verdicts = self.check(&Vec::from_iter(tasks.into_iter().flatten()), false, threads);
        Ok(verdicts.into_iter().map(|(verdict, _)| verdict).collect())
    }

    /// The verdict on each pair and its report, worked out on all cores.
    fn check(
        &self,
        tasks: &[Task],
        derived: bool,
        threads: Option<NonZeroUsize>,
    ) -> Vec<(Verdict, String)> {
        let solver = (self.solver != "none").then(|| Solver::new(&self.solver, self.timeout));
        let (samples, seed) = (self.samples, self.seed);
        let options =
            Options { samples, seed, derived, solver: solver.as_ref(), ..Options::default() };
        let judge = |pair: Pair| {
            let verdict = pair.check(&options);
            let report = pair.report(&verdict);
            (verdict, report)
        };
        let verdicts = threads::map(tasks, threads, |task| task.with_pair(judge));
        let is_open = |(verdict, _): &(Verdict, _)| !verdict.is_proved() && !verdict.is_refuted();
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
