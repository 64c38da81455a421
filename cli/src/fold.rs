//! The main job: folds files, and tells what it did.

use std::io::{self, BufWriter, Write};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result, bail};
use castopt_ir::text::{Clock, Output, Phase};
use castopt_ir::{Cfg, Function};
use castopt_passes::{Optimizer, Options, RULES, Rule};
use indicatif::ProgressBar;

use crate::destination::Destination;
use crate::failure::WrongCall;
use crate::files::{self, Input};
use crate::names::{PASS, RULE_OR_GROUP};
use crate::remarks::{self, Remarks};
use crate::stats::{Counts, Stats};
use crate::terminal::{Palette, tell};
use crate::{diff, driver, verify};

#[derive(clap::Args)]
pub struct Args {
    /// LLVM text to fold; `-` is standard input. Several need --in-place or --diff
    #[arg(value_name = "FILE", default_value = "-")]
    files: Vec<PathBuf>,
    /// Write to this file, which is replaced only on success
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// Replace each file by its folded text, going on past a bad one
    #[arg(short, long, conflicts_with_all = ["output", "diff"])]
    in_place: bool,
    /// Accepted as in opt; the output is always text
    #[arg(short = 'S')]
    _text: bool,
    /// How many threads to use [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
    #[command(flatten, next_help_heading = "What to fold")]
    choice: Choice,
    /// Stop after the first N rewrites in a file, to bisect a wrong fold
    #[arg(long, value_name = "N", help_heading = "What to fold")]
    max_rewrites: Option<u64>,

    /// List each fold, and each cast pair that stays and why, on standard error
    #[arg(long, value_name = "FORMAT", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "text", help_heading = "What to tell")]
    #[arg(default_value_if("why", clap::builder::ArgPredicate::IsPresent, "text"))]
    remarks: Option<remarks::Format>,
    /// Add remarks on what stopped these rules, or the rules on these lines
    #[arg(
        long,
        value_name = "RULE|LINE,...",
        value_delimiter = ',',
        help_heading = "What to tell"
    )]
    #[arg(value_parser = remarks::Question::parse)]
    why: Vec<remarks::Question>,
    /// Count casts, rules and time, on standard error
    #[arg(long, default_value_if("rule_stats", "true", "true"), help_heading = "What to tell")]
    stats: bool,
    /// As --stats, with the attempts and the time of each rule
    #[arg(long, help_heading = "What to tell")]
    rule_stats: bool,
    /// Print a unified diff in place of the folded text
    #[arg(long, help_heading = "What to tell")]
    diff: bool,

    /// Prove or refute each changed function, and sum up on standard error
    #[arg(long, help_heading = "Verifying")]
    verify: bool,
    #[command(flatten)]
    effort: verify::Effort,
}

// Which rules run.
#[derive(clap::Args)]
pub struct Choice {
    /// Run just these groups of rules; `none` verifies and prints
    #[arg(long, value_name = "GROUP,...", value_delimiter = ',', value_parser = PASS, hide_possible_values = true)]
    passes: Option<Vec<&'static str>>,
    /// Turn on a rule or a group of rules
    #[arg(long, value_name = "RULE", value_delimiter = ',', value_parser = RULE_OR_GROUP, hide_possible_values = true)]
    enable: Vec<&'static str>,
    /// Turn off a rule or a group of rules
    #[arg(long, value_name = "RULE", value_delimiter = ',', value_parser = RULE_OR_GROUP, hide_possible_values = true)]
    disable: Vec<&'static str>,
    /// Fold `optnone` functions too, such as those of `clang -O0`
    #[arg(long)]
    ignore_optnone: bool,
}

impl Choice {
    pub fn options(&self, remarks: bool) -> Options {
        // A group does not bring in the rules that are off by default.
        let turns_on = |names: &[&str], rule: &Rule| {
            names.contains(&rule.name) || rule.is_default() && names.contains(&rule.group)
        };
        let is_on = |rule: &&Rule| {
            let is_chosen =
                self.passes.as_ref().map_or(rule.is_default(), |passes| turns_on(passes, rule));
            let is_disabled =
                self.disable.contains(&rule.name) || self.disable.contains(&rule.group);
            (is_chosen || turns_on(&self.enable, rule)) && !is_disabled
        };
        let rules = RULES.iter().filter(is_on).collect();
        Options { rules, ignore_optnone: self.ignore_optnone, remarks, ..Options::default() }
    }
}

/// Runs the main job.
pub fn run(args: &Args) -> Result<ExitCode> {
    args.check()?;
    let mut job = Job::new(args);
    let failures = match &args.files[..] {
        [path] => job.fold_file(path).map(|()| 0)?,
        paths => files::each(paths, |path, progress| {
            job.progress = Some(progress.clone());
            job.fold_file(path)
        }),
    };
    let status = if job.is_undecided { verify::UNDECIDED.into() } else { ExitCode::SUCCESS };
    job.finish();
    if failures > 0 {
        bail!("{failures} of {} files could not be folded", args.files.len());
    }
    Ok(status)
}

impl Args {
    /// What clap cannot say about a call.
    fn check(&self) -> Result<(), WrongCall> {
        crate::typos::check_files::<crate::Command>(&self.files)?;
        let problem = if self.files.len() > 1 && self.output.is_some() {
            "-o takes the text of one file; for several, use --in-place"
        } else if self.files.len() > 1 && !self.in_place && !self.diff {
            "several files need --in-place or --diff; to name the output, use -o"
        } else if self.in_place && self.files.iter().any(|path| files::is_standard(path)) {
            "--in-place needs files, not standard input"
        } else {
            return Ok(());
        };
        Err(WrongCall(problem.to_owned()))
    }
}

/// A run over all the files of a call.
struct Job<'a> {
    args: &'a Args,
    options: Options,
    stats: Option<Mutex<Stats>>,
    progress: Option<ProgressBar>,
    /// How many `optnone` functions have been left alone.
    skipped: usize,
    /// Whether `--verify` has left some function unproved.
    is_undecided: bool,
}

/// What there is to tell about one function.
enum Note {
    Skipped,
    Remarks(String),
}

impl<'a> Job<'a> {
    fn new(args: &'a Args) -> Self {
        let options = Options {
            max_rewrites: args.max_rewrites,
            ..args.choice.options(args.remarks.is_some())
        };
        Self {
            args,
            options,
            stats: args.stats.then(Mutex::default),
            progress: None,
            skipped: 0,
            is_undecided: false,
        }
    }

    fn fold_file(&mut self, path: &Path) -> Result<()> {
        let mut clock = Clock::new(self.args.stats);
        let input = Input::read(path)?;
        clock.lap(Phase::Read);
        // JSON has escapes of its own.
        let is_json = self.args.remarks == Some(remarks::Format::Json);
        let name =
            if is_json { files::name_of(path).to_string_lossy() } else { (&input.name).into() };
        let remarks = self.args.remarks.map(|format| Remarks::new(&name, format, &self.args.why));
        let mut destination = self.destination(path);
        let needs_whole_text = self.args.verify || self.args.diff;
        let (output, notes) = driver::rewrite(
            &input,
            &self.options,
            self.args.threads,
            destination.as_mut().filter(|place| !needs_whole_text && !place.is_stream()),
            &mut clock,
            |optimizer, function, cfg| {
                self.fold_function(optimizer, function, cfg, remarks.as_ref())
            },
        )?;
        if self.args.verify {
            let check =
                || verify::check_output(&input, &output, &self.args.effort, self.args.threads);
            self.is_undecided |= !self.above_progress(check)?;
        }
        let written = self.write(destination, path, &input, &output);
        for note in notes {
            match note {
                Note::Skipped => self.skipped += 1,
                Note::Remarks(lines) => self.above_progress(|| tell(&lines)),
            }
        }
        clock.lap(Phase::Write);
        self.update_stats(|stats| stats.clock.join(&clock));
        written
    }

    fn fold_function(
        &self,
        optimizer: &mut Optimizer,
        function: &mut Function,
        cfg: &mut Cfg,
        remarks: Option<&Remarks>,
    ) -> Option<Note> {
        let before = self.args.stats.then(|| Counts::of(function));
        let old_values = function.value_count();
        if self.args.rule_stats {
            optimizer.measure_efforts();
        }
        optimizer.run_with_cfg(function, cfg);
        if let Some(before) = before {
            let after = Counts::of(function);
            self.update_stats(|stats| stats.add(before, after, optimizer));
        }
        if optimizer.report().skipped_optnone {
            return Some(Note::Skipped);
        }
        let misses = remarks?.misses(optimizer, function);
        remarks?.on(function, old_values, optimizer.report(), &misses).map(Note::Remarks)
    }

    /// Where the text that is made from a file goes, if anywhere.
    fn destination<'p>(&self, path: &'p Path) -> Option<Destination<'p>>
    where
        'a: 'p,
    {
        let destination = match &self.args.output {
            _ if self.args.in_place => path,
            Some(named) => named,
            None => (!self.args.diff).then_some(Path::new("-"))?,
        };
        Some(Destination::new(destination, path))
    }

    fn write(
        &self,
        destination: Option<Destination>,
        path: &Path,
        input: &Input,
        output: &Output,
    ) -> Result<()> {
        // A file with nothing to fold keeps its bytes and its time.
        if let Some(destination) =
            destination.filter(|_| output.is_changed() || !self.args.in_place)
        {
            destination.finish(output)?;
        }
        if self.args.diff && output.is_changed() {
            let printed = self.above_progress(|| print_diff(path, input, output));
            printed.context("cannot write to standard output")?;
        }
        Ok(())
    }

    fn above_progress<T>(&self, print: impl FnOnce() -> T) -> T {
        match &self.progress {
            Some(progress) => progress.suspend(print),
            None => print(),
        }
    }

    fn update_stats(&self, update: impl FnOnce(&mut Stats)) {
        if let Some(stats) = &self.stats {
            update(&mut stats.lock().unwrap_or_else(PoisonError::into_inner));
        }
    }

    fn finish(self) {
        if self.skipped > 0 {
            let (count, is_one) = (self.skipped, self.skipped == 1);
            let (what, them) =
                if is_one { ("function was", "it") } else { ("functions were", "them") };
            let text =
                format!("{count} `optnone` {what} left alone; --ignore-optnone folds {them}");
            tell(&remarks::note(self.args.remarks, &text));
        }
        self.update_stats(|stats| tell(&stats.to_string()));
    }
}

fn print_diff(path: &Path, input: &Input, output: &Output) -> io::Result<()> {
    let palette = Palette::for_stream(&io::stdout());
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    diff::write(&mut out, files::name_of(path), [input.source.bytes(), &output.to_vec()], palette)?;
    out.flush()
}
