//! `castopt extract`: cuts the folds out of programs, as proved pairs of `@src` and `@tgt`.
//!
//! Each fold is cut out with what is near it, and reduced while the same rule still fires. The
//! reduced function is `@src`, and what castopt makes of it is `@tgt`. Equal texts are merged after
//! each step, so the dear ones run once for each distinct fold.

mod against;
mod fold;
mod near;
mod pair;
mod table;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use castopt_ir::text::{Clock, Source};
use castopt_passes::Options;
use castopt_verify::Verdict;
use castopt_verify::reduce::Uses;

use crate::files::{self, Input};
use crate::fold::Choice;
use crate::terminal::{shown, tell};
use crate::{draft, driver, threads, verify};
use against::Opt;
use fold::{Cut, Merged};
use pair::Pair;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  castopt extract program.ll -o folds
  castopt extract build/*.ll -o missed --against opt --json")]
pub struct Args {
    /// LLVM text to find folds in; `-` is standard input
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// The folder for the pairs, which is made if need be
    #[arg(short, long, value_name = "FOLDER")]
    output: PathBuf,
    /// Keep just the pairs in which this opt's instcombine leaves more casts than @tgt has
    #[arg(long, value_name = "OPT")]
    against: Option<OsString>,
    /// Print the table as JSON
    #[arg(long)]
    json: bool,
    /// How many threads to use [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
    #[command(flatten, next_help_heading = "What to fold")]
    choice: Choice,
    #[command(flatten)]
    effort: verify::Effort,
}

/// Runs the subcommand.
pub fn run(args: &Args) -> Result<ExitCode> {
    let opt = args.against.as_deref().map(Opt::new).transpose()?;
    let folder = &args.output;
    fs::create_dir_all(folder).with_context(|| format!("cannot make `{}`", shown(folder)))?;

    let options = args.choice.options(true);
    let (mut cuts, mut folds) = (Merged::default(), 0);
    let failures = files::each(&args.files, |path, _| {
        let found = cut_file(path, &options, args.threads)?;
        folds += found.len();
        found.into_iter().flatten().for_each(|cut| cuts.add(cut, true));
        Ok(())
    });
    let cuts = cuts.into_vec();
    let mut summary = format!("folds: {folds} found, {} cut out", occurrences(&cuts));

    let reduce =
        |cuts: &[Cut], uses| threads::map(cuts, args.threads, |it| it.reduce(&options, uses));
    let mut reduced = reduce(&cuts, Uses::Drop);
    if let Some(opt) = &opt {
        // What stops opt is often that a value has other users, which the least form has lost.
        let verdicts = opt.misses(&reduced, &options)?;
        let (missed, made): (Vec<_>, Vec<_>) =
            cuts.into_iter().zip(reduced).zip(verdicts).partition(|&(_, is_missed)| is_missed);
        let shared = reduce(&Vec::from_iter(made.into_iter().map(|((cut, _), _)| cut)), Uses::Keep);
        let verdicts = opt.misses(&shared, &options)?;
        let shared = shared.into_iter().zip(verdicts).filter_map(|(cut, is)| is.then_some(cut));
        reduced = missed.into_iter().map(|((_, least), _)| least).chain(shared).collect();
        summary += &format!(", {} missed by {}", occurrences(&reduced), opt.name());
    }
    let mut distinct = Merged::default();
    reduced.into_iter().for_each(|cut| distinct.add(cut, false));
    let pairs: Vec<_> =
        distinct.into_vec().into_iter().filter_map(|it| Pair::new(it, &options)).collect();

    let count = pairs.len();
    let (pairs, refuted) = prove(pairs, args)?;
    for pair in &pairs {
        let path = folder.join(pair.file_name());
        let written = draft::replace(&path, pair.file(opt.as_ref().map(Opt::name)).as_bytes());
        written.with_context(|| format!("cannot write `{}`", shown(&path)))?;
    }
    tell(&format!("{summary}\npairs: {count} distinct, {} proved and written\n", pairs.len()));
    let printed = table::print(&pairs, folder, args.json);
    ensure!(failures == 0, "{failures} of {} files could not be read", args.files.len());
    ensure!(refuted == 0, "{refuted} of the folds are wrong");
    printed.context("cannot write to standard output")?;
    Ok(ExitCode::SUCCESS)
}

fn occurrences(cuts: &[Cut]) -> usize {
    cuts.iter().map(|cut| cut.count).sum()
}

/// For each fold in a file, its cut if it has one.
fn cut_file(
    path: &Path,
    options: &Options,
    threads: Option<NonZeroUsize>,
) -> Result<Vec<Option<Cut>>> {
    let (input, mut clock) = (Input::read(path)?, Clock::new(false));
    let (_, cuts) =
        driver::rewrite(&input, options, threads, None, &mut clock, |optimizer, function, cfg| {
            Some(near::cut_folds(optimizer, function, cfg, &input.name))
        })?;
    Ok(cuts.into_iter().flatten().collect())
}

/// The pairs whose text is proved, and how many are refuted. Those are shown, and so are the
/// reasons why the rest have no proof.
fn prove(pairs: Vec<Pair>, args: &Args) -> Result<(Vec<Pair>, usize)> {
    let input =
        |pair: &Pair| Input { name: pair.file_name(), source: Source::new(pair.text.clone()) };
    let verdicts =
        args.effort.check_files(&Vec::from_iter(pairs.iter().map(input)), args.threads)?;
    let (mut proved, mut refuted, mut open) = (Vec::new(), 0, BTreeMap::new());
    for (pair, verdict) in pairs.into_iter().zip(verdicts) {
        match verdict {
            Verdict::Proved(_) => proved.push(pair),
            Verdict::Refuted(example) => {
                tell(&format!("{}; refuted: {example}\n", pair.file(None)));
                refuted += 1;
            }
            Verdict::Tested { reason, .. } | Verdict::Skipped(reason) => {
                let kind = reason.split(", at `").next().unwrap_or_default();
                open.entry(kind.to_owned()).or_insert((0, pair.cut.places[0].clone())).0 += 1;
            }
        }
    }
    for (reason, (count, place)) in open {
        tell(&format!("note: {count} not proved, the first from {place}: {reason}\n"));
    }
    Ok((proved, refuted))
}
