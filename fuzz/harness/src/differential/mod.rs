//! The `differential` property: castopt beside opt, each judged against the input.

mod native;
mod opt;
mod shape;
mod tool;

use std::collections::BTreeMap;
use std::fmt;

use anyhow::Result;
use castopt_ir::{Constant, Function, Op, Scalar, Value};

use crate::copy::text_of;
use crate::finding::definitions;
use crate::judge::{describe, refute};
use crate::reduce::{Size, reduce_together};
use crate::{Finding, Kind};
use native::Opinion;
use opt::{INSTCOMBINE, Outcome, Results, Trouble, Validate};
use tool::Tool;

/// Compares functions that have passed [`refine`](crate::refine) with what opt makes of them.
#[derive(Clone, Debug)]
pub struct Differential {
    opt: Tool,
    lli: Tool,
    inputs: u32,
    /// The most missed folds, and the most faults of opt, to reduce in one batch.
    pub reductions: usize,
    /// The functions compared, the casts in them after castopt, and after opt.
    totals: [usize; 3],
    /// How many functions have shown each thing, reduced or not.
    counts: BTreeMap<Sign, usize>,
}

/// What an outcome shows, if it is worth a look.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Sign {
    OursIsInvalid,
    TheirsIsUnreadable,
    OptAborts,
    OptIsWrong,
    Missed,
}

impl Differential {
    /// Uses the programs that `CASTOPT_OPT` and `CASTOPT_LLI` name, or else `opt-22` and `lli-22`.
    pub fn new(inputs: u32, reductions: usize) -> Self {
        let (opt, lli) = (Tool::new("CASTOPT_OPT", "opt-22"), Tool::new("CASTOPT_LLI", "lli-22"));
        Self { opt, lli, inputs, reductions, totals: [0; 3], counts: BTreeMap::new() }
    }

    /// Compares a batch of functions, and gives its findings, reduced.
    pub fn check(&mut self, functions: &[Function]) -> Result<Vec<Finding>> {
        let mut suspects = BTreeMap::<Sign, Vec<&Function>>::new();
        for (function, outcome) in
            functions.iter().zip(opt::outcomes(&self.opt, functions, Validate::Yes)?)
        {
            if let Ok(Results { ours, theirs, .. }) = &outcome {
                let [count, our_casts, their_casts] = self.totals;
                self.totals = [count + 1, our_casts + casts(ours), their_casts + casts(theirs)];
            }
            if let Some(sign) = Sign::ALL.into_iter().find(|sign| sign.shows(&outcome, self.inputs))
            {
                *self.counts.entry(sign).or_default() += 1;
                suspects.entry(sign).or_default().push(function);
            }
        }
        let mut findings = Vec::new();
        for (sign, mut suspects) in suspects {
            suspects.sort_by_cached_key(|function| Size::of(function));
            let suspects = suspects.into_iter().take(self.reductions.max(1)).cloned().collect();
            findings.extend(self.reduce(sign, suspects)?);
        }
        Ok(findings)
    }

    fn reduce(&self, sign: Sign, suspects: Vec<Function>) -> Result<Vec<Finding>> {
        let validate = if sign == Sign::OursIsInvalid { Validate::Yes } else { Validate::No };
        let outcomes = |functions: &[Function]| opt::outcomes(&self.opt, functions, validate);
        let reduced = reduce_together(suspects, |candidates| {
            let shows = |outcome: &Outcome| {
                // A fold that opt should not make is not one that castopt misses.
                sign.shows(outcome, self.inputs)
                    && !(sign == Sign::Missed && Sign::OptIsWrong.shows(outcome, self.inputs))
            };
            anyhow::Ok(outcomes(candidates)?.iter().map(shows).collect())
        })?;
        let findings = reduced.iter().zip(outcomes(&reduced)?);
        findings.map(|(function, outcome)| self.explain(function, outcome)).collect()
    }

    fn explain(&self, function: &Function, outcome: Outcome) -> Result<Finding> {
        let opt = format!("{} -S '{INSTCOMBINE}' %s", self.opt.program.display());
        let (kind, title, details, run) = match outcome {
            Err(Trouble::OursIsInvalid(message)) => {
                let run = format!("castopt %s | {} -disable-output", self.opt.program.display());
                (Kind::Failure, "LLVM refuses castopt's output", message, run)
            }
            Err(Trouble::TheirsIsUnreadable(message)) => {
                (Kind::Failure, "castopt refuses opt's output", message, opt + " | castopt")
            }
            Err(Trouble::OptAborts(message)) => (Kind::OptFault, "opt aborts", message, opt),
            Ok(Results { input, ours, theirs }) => {
                let name = format!("@{}", String::from_utf8_lossy(input.name()));
                let gives = |who, result: &Function| {
                    format!(
                        "{who} gives:\n{}",
                        definitions(&result.to_string().replacen(&name, "@f", 1))
                    )
                };
                if let Some(example) = refute(&input, &theirs, self.inputs) {
                    let (kind, title, remark) = self.ask_lli(function, &example.lanes)?;
                    let details = format!(
                        "{}\n{remark}\n\n{}",
                        describe(&example, "opt"),
                        gives("opt", &theirs)
                    );
                    (kind, title, details, opt + " -o %t && castopt verify %s %t")
                } else {
                    let details = gives("castopt", &ours) + &gives("opt", &theirs);
                    (Kind::Missed, "missed", details, format!("castopt %s && {opt}"))
                }
            }
        };
        let title = format!("{title}: {}", shape::shape(function));
        let repeat = match kind {
            Kind::OptFault => "castopt test",
            Kind::Failure | Kind::Missed => "castopt-fuzz differential --inputs 512 --from",
        };
        Ok(Finding { kind, title, details, run, repeat, input: text_of(&[function]).into() })
    }

    fn ask_lli(
        &self,
        function: &Function,
        arguments: &[Scalar],
    ) -> Result<(Kind, &'static str, String)> {
        let opinion = match opt::run(&self.opt, &[function], Validate::No)? {
            Ok(_) if regroups_uneven_lanes(function) => {
                Opinion::Abstains("lli shares opt's folding of bitcasts between uneven lanes")
            }
            Ok([input, _, theirs]) => native::opinion(&self.lli, [&input, &theirs], arguments)?,
            Err(_) => Opinion::Abstains("opt failed on a second try"),
        };
        Ok(match opinion {
            Opinion::Confirms => (Kind::OptFault, "opt is wrong", "lli confirms it.".into()),
            Opinion::Abstains(why) => {
                (Kind::OptFault, "opt is wrong", format!("Not replayed: {why}."))
            }
            Opinion::SidesWithOpt => {
                (Kind::Failure, "the interpreter is wrong", "lli gives one result for both.".into())
            }
        })
    }
}

impl Sign {
    /// Gravest first.
    const ALL: [Self; 5] = [
        Self::OursIsInvalid,
        Self::TheirsIsUnreadable,
        Self::OptAborts,
        Self::OptIsWrong,
        Self::Missed,
    ];

    fn shows(self, outcome: &Outcome, inputs: u32) -> bool {
        match (self, outcome) {
            (Self::OursIsInvalid, Err(Trouble::OursIsInvalid(_)))
            | (Self::TheirsIsUnreadable, Err(Trouble::TheirsIsUnreadable(_)))
            | (Self::OptAborts, Err(Trouble::OptAborts(_))) => true,
            (Self::OptIsWrong, Ok(Results { input, theirs, .. })) => {
                refute(input, theirs, inputs).is_some()
            }
            (Self::Missed, Ok(Results { input, ours, theirs })) => {
                casts(theirs) < casts(ours)
                    && theirs.all_insts().count() <= input.all_insts().count()
            }
            _ => false,
        }
    }
}

/// Whether a `bitcast` has lanes on each side that do not divide those on the other.
fn regroups_uneven_lanes(function: &Function) -> bool {
    function.all_insts().filter(|&inst| function.op(inst) == Op::BitCast).any(|cast| {
        let (from, to) =
            (function.ty(function.operands(cast)[0]).width(), function.ty(cast).width());
        !from.is_multiple_of(to) && !to.is_multiple_of(from)
    })
}

/// A cast that has only moved into a constant expression still counts.
fn casts(function: &Function) -> usize {
    let count = |inst| {
        let hidden = function.operands(inst).iter().map(|&x| constant_casts(function, x));
        usize::from(function.op(inst).is_cast()) + hidden.sum::<usize>()
    };
    function.all_insts().map(count).sum()
}

fn constant_casts(function: &Function, value: Value) -> usize {
    match function.constant(value) {
        Some(&Constant::Cast(_, inner)) => 1 + constant_casts(function, inner),
        _ => 0,
    }
}

impl fmt::Display for Differential {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [functions, ours, theirs] = self.totals;
        let [aborts, wrong, missed] = [Sign::OptAborts, Sign::OptIsWrong, Sign::Missed]
            .map(|sign| self.counts.get(&sign).copied().unwrap_or(0));
        write!(
            f,
            "of {functions} functions opt got {wrong} wrong, aborted on {aborts} and left fewer \
             casts in {missed}; casts left: castopt {ours}, opt {theirs}"
        )
    }
}
