//! The main job: folds one file, on all cores.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use anyhow::Result;
use castopt_ir::text::{Outline, Output, Reader};
use castopt_ir::{Cfg, Function};
use castopt_passes::{Optimizer, Options, RULES, Rule};

use crate::files::{self, Input};
use crate::names::{PASS, RULE_OR_GROUP};

#[derive(clap::Args)]
pub struct Args {
    /// LLVM text to fold; `-` is standard input
    #[arg(default_value = "-")]
    file: PathBuf,
    /// Where to write; the file is replaced only on success
    #[arg(short, long, value_name = "OUT", default_value = "-")]
    output: PathBuf,
    /// Accepted as in opt; the output is always text
    #[arg(short = 'S')]
    _text: bool,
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
    /// How many threads to use [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
}

impl Args {
    fn options(&self) -> Options {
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
        Options { rules, ignore_optnone: self.ignore_optnone, ..Options::default() }
    }
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let input = Input::read(&args.file)?;
    let (output, skipped) =
        rewrite(&input, &args.options(), args.threads, |optimizer, function, cfg| {
            optimizer.run_with_cfg(function, cfg).skipped_optnone.then_some(())
        })?;
    files::write(&args.output, &output)?;
    match skipped.len() {
        0 => {}
        1 => eprintln!("note: 1 `optnone` function was left alone; --ignore-optnone folds it"),
        count => eprintln!(
            "note: {count} `optnone` functions were left alone; --ignore-optnone folds them"
        ),
    }
    Ok(ExitCode::SUCCESS)
}

/// Has `fold` change each function of a text. Gives the new text, and whatever `fold` has returned
/// in text order; neither depends on the number of threads.
pub fn rewrite<T: Send>(
    input: &Input,
    options: &Options,
    threads: Option<NonZeroUsize>,
    fold: impl Fn(&mut Optimizer, &mut Function, &mut Cfg) -> Option<T> + Sync,
) -> Result<(Output, Vec<T>)> {
    let outline = Outline::scan(&input.source).map_err(|error| input.bad(&error))?;
    let next = AtomicUsize::new(0);
    let work = || {
        let (mut reader, mut optimizer) = (Reader::new(&outline), Optimizer::new(options.clone()));
        let parts = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        let done = parts.take_while(|&part| part < outline.part_count()).map(|part| {
            let mut results = Vec::new();
            let piece = reader
                .rewrite(part, |function, cfg| results.extend(fold(&mut optimizer, function, cfg)));
            (part, piece, results)
        });
        done.collect::<Vec<_>>()
    };
    let threads = match threads {
        _ if outline.part_count() == 1 || options.max_rewrites.is_some() => 1,
        Some(threads) => threads.get(),
        None => thread::available_parallelism().map_or(1, NonZeroUsize::get),
    };
    let mut done = thread::scope(|scope| {
        // If a thread cannot start, the others do its share.
        let spawn = |_| thread::Builder::new().spawn_scoped(scope, work).ok();
        let helpers: Vec<_> = (1..threads.min(outline.part_count())).map_while(spawn).collect();
        let mut done = work();
        for helper in helpers {
            done.extend(helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        done
    });
    done.sort_unstable_by_key(|&(part, ..)| part);
    let (pieces, results): (_, Vec<_>) =
        done.into_iter().map(|(_, piece, results)| (piece, results)).unzip();
    let output = outline.assemble(pieces).map_err(|error| input.bad(&error))?;
    Ok((output, results.into_iter().flatten().collect()))
}
