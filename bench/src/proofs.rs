//! `proofs`: how many of the functions that castopt, or opt, changes in the corpus are proved.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::time::Instant;

use anyhow::{Context, Result};
use duct::cmd;

use crate::corpus::{Form, Module, Selection};
use crate::report::{Table, ratio};
use crate::{Bench, paths, tools};

/// The least share of castopt's changed functions that must be proved in each form, in percent.
const SHARE: f64 = 95.0;
/// The longest that any module may take with castopt's own changes, in seconds.
const SECONDS: f64 = 120.0;

/// The command line of `proofs`.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
    /// Check opt's instcombine in place of castopt
    #[arg(long)]
    instcombine: bool,
    /// The solver's time for each function [default: castopt's]
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<String>,
}

/// The verdicts on the changed functions of one module, or of several.
#[derive(Default)]
struct Verdicts {
    proved: usize,
    refuted: Vec<String>,
    /// The reason for each that is neither.
    open: Vec<String>,
}

impl Verdicts {
    /// Reads the verdict lines of `verify`, or the report of `--verify`, which only counts proofs.
    fn read(text: &str) -> Self {
        let mut verdicts = Self::default();
        for line in text.lines() {
            match line.split_once(": ").filter(|_| line.starts_with('@')) {
                Some((_, "proved (identical)")) => {}
                Some((_, verdict)) if verdict.starts_with("proved") => verdicts.proved += 1,
                Some((name, "refuted")) => verdicts.refuted.push(name.to_owned()),
                Some((_, verdict)) => verdicts.open.push(reason(verdict)),
                None if line.ends_with(" unchanged") => {
                    let count = |part: &str| part.strip_suffix(" proved")?.parse().ok();
                    verdicts.proved = line.split(", ").find_map(count).unwrap_or(0);
                }
                None => {}
            }
        }
        verdicts
    }

    fn changed(&self) -> usize {
        self.proved + self.refuted.len() + self.open.len()
    }

    fn share(&self) -> f64 {
        100.0 * ratio(self.proved, self.changed())
    }
}

/// The grounds of a verdict, without the number of inputs or the instruction.
fn reason(verdict: &str) -> String {
    let grounds =
        verdict.split_once('(').map_or(verdict, |(_, it)| it.strip_suffix(')').unwrap_or(it));
    let grounds = grounds.split_once(" inputs; ").map_or(grounds, |(_, why)| why);
    grounds.split(", at `").next().unwrap_or(grounds).to_owned()
}

/// The verdicts on a module, and the seconds that they took.
fn check(bench: &Bench, module: Module, args: &Args) -> Result<(Verdicts, f64)> {
    let instcombine = args.instcombine;
    let mut arguments: Vec<OsString> = if instcombine {
        let after = paths::corpus(&format!("{module}.instcombine"));
        paths::write(&after, tools::instcombine(&module.read()?)?)?;
        vec!["verify".into(), module.path().into(), after.into()]
    } else {
        vec!["--verify".into(), module.path().into(), "-o".into(), "/dev/null".into()]
    };
    arguments.extend(args.timeout.iter().map(|seconds| format!("--timeout={seconds}").into()));
    let command = cmd(&bench.castopt.path, arguments);
    let start = Instant::now();
    let output = tools::finish(&command)?;
    let text = String::from_utf8_lossy(if instcombine { &output.stdout } else { &output.stderr });
    let verdicts = Some(Verdicts::read(&text)).filter(|verdicts| verdicts.changed() > 0);
    let errors = String::from_utf8_lossy(&output.stderr);
    Ok((
        verdicts.with_context(|| format!("no verdict on {module}: {errors}"))?,
        start.elapsed().as_secs_f64(),
    ))
}

/// Runs `proofs`.
pub fn run(bench: &Bench, args: &Args) -> Result<()> {
    let mut table = Table::new(&["module", "changed", "proved", "%", "seconds"]);
    let (mut forms, mut slowest) = (Form::ALL.map(|form| (form.name(), Verdicts::default())), 0f64);
    for module in args.selection.build()? {
        let (verdicts, seconds) = check(bench, module, args)?;
        let (share, time) = (format!("{:.1}", verdicts.share()), format!("{seconds:.1}"));
        let (proved, changed) = (verdicts.proved, verdicts.changed());
        eprintln!(
            "{module}: {proved} of {changed} proved, {} refuted, in {time} s",
            verdicts.refuted.len()
        );
        table.row(&[&module, &changed, &proved, &share, &time]);
        slowest = slowest.max(seconds);
        for (_, all) in forms.iter_mut().filter(|(name, _)| *name == module.form.name()) {
            all.proved += verdicts.proved;
            all.refuted.extend(verdicts.refuted.iter().map(|name| format!("{module} {name}")));
            all.open.extend_from_slice(&verdicts.open);
        }
    }
    println!("{table}");
    let mut reasons = BTreeMap::<&str, usize>::new();
    for reason in forms.iter().flat_map(|(_, verdicts)| &verdicts.open) {
        *reasons.entry(reason).or_default() += 1;
    }
    let mut reasons = Vec::from_iter(reasons);
    reasons.sort_by_key(|&(_, count)| Reverse(count));
    reasons.iter().for_each(|(reason, count)| println!("{count:6}  {reason}"));
    for (form, verdicts) in forms.iter().filter(|(_, verdicts)| verdicts.changed() > 0) {
        bench.targets.none(format!("nothing is refuted in the {form} form"), &verdicts.refuted);
        if !args.instcombine {
            bench.targets.at_least(
                format!("percent proved in the {form} form"),
                verdicts.share(),
                SHARE,
            );
        }
    }
    if !args.instcombine {
        bench.targets.at_most("seconds for the slowest module", slowest, SECONDS);
    }
    Ok(())
}

#[test]
fn reads_both_kinds_of_report() {
    let open = "@b: tested (on 9 inputs; no proof for a phi, at `%x = phi (i8)`)\n";
    let own = Verdicts::read(&format!("{open}8 checked, 7 proved, 1 tested, 2 unchanged"));
    assert_eq!((own.proved, &own.open[..]), (7, &["no proof for a phi".to_owned()][..]));
    let lines = "@a: proved (identical)\n@c: proved (by SMT)\n@d: refuted\n  i8 %x = 1\n";
    let other = Verdicts::read(&format!("{lines}{open}"));
    assert_eq!((other.proved, other.changed(), other.refuted.len()), (1, 3, 1));
}
