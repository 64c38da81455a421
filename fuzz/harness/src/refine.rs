//! The `refine` property: what castopt makes of a function is valid, right, no larger, and final.

use castopt_ir::{Cfg, Function, Module};
use castopt_passes::{Optimizer, Options, RuleSet};
use castopt_verify::{Coverage, Verdict};
use rustc_hash::FxHashSet;

use crate::copy::text_of;
use crate::finding::definitions;
use crate::judge::{describe, judge};
use crate::reduce::reduce;
use crate::{Finding, Kind, Tally, panics};

/// More rewrites than a small function can need.
const MAX_REWRITES: u64 = 10_000;

/// How many times as many inputs the reducer tries, since a smaller function gets other ones.
const REDUCER_EFFORT: u32 = 16;

/// Checks functions, and keeps a tally of those that pass.
#[derive(Clone, Debug)]
pub struct Checker {
    rules: RuleSet,
    inputs: u32,
    /// What the functions so far have covered.
    pub tally: Tally,
}

/// A broken part of the property.
struct Failure {
    title: &'static str,
    details: String,
}

/// What is known of an input, as far as its check has come.
#[derive(Default)]
struct Record {
    fired: Vec<&'static str>,
    output: String,
    coverage: Coverage,
    is_unjudged: bool,
}

impl Checker {
    /// A checker that folds with `rules`, and runs each function on about this many inputs.
    pub fn new(rules: RuleSet, inputs: u32) -> Self {
        Self { rules, inputs, tally: Tally::new(rules) }
    }

    /// Checks the text of `function`, as the `castopt` command would read it, and names the rules
    /// that fired. A failure is reduced.
    pub fn check(&mut self, function: &Function) -> Result<Vec<&'static str>, Finding> {
        let (record, outcome) = self.examine(function, self.inputs);
        outcome.map_err(|failure| self.explain(function, failure.title))?;
        self.tally.add(&record.fired, record.coverage, record.is_unjudged);
        Ok(record.fired)
    }

    fn explain(&self, function: &Function, title: &'static str) -> Finding {
        let failure = |function: &Function| {
            [self.inputs, self.inputs * REDUCER_EFFORT].into_iter().find_map(|inputs| {
                let (record, outcome) = self.examine(function, inputs);
                Some((record, outcome.err().filter(|failure| failure.title == title)?))
            })
        };
        let reduced = reduce(function.clone(), |candidate| failure(candidate).is_some());
        let (record, failure) = failure(&reduced).expect("checks give the same answer each time");
        let extra = self.rules.iter().filter(|rule| !rule.is_default());
        let flags: String = extra.map(|rule| format!(" --enable {}", rule.name)).collect();
        Finding {
            kind: Kind::Failure,
            title: format!("{title} [{}]", record.fired.join(", ")),
            details: format!(
                "{}\n\ncastopt gives:\n{}",
                failure.details.trim_end(),
                definitions(&record.output)
            ),
            run: format!(
                "castopt{flags} %s -o %t && castopt verify %s %t && \
                 castopt{flags} --diff %t | FileCheck %s --allow-empty --implicit-check-not=@@"
            ),
            repeat: "castopt test",
            input: text_of(&[&reduced]).into(),
        }
    }

    fn examine(&self, function: &Function, inputs: u32) -> (Record, Result<(), Failure>) {
        let mut record = Record::default();
        let outcome = panics::catch(|| self.property(function, inputs, &mut record));
        (record, outcome.unwrap_or_else(|message| Err(fail("castopt panics", message))))
    }

    fn property(
        &self,
        function: &Function,
        inputs: u32,
        record: &mut Record,
    ) -> Result<(), Failure> {
        let mut module = parse(&text_of(&[function]), "the input does not parse")?;
        let options =
            Options { rules: self.rules, max_rewrites: Some(MAX_REWRITES), ..Options::default() };
        let mut optimizer = Optimizer::new(options);

        let (before, after) = (module.functions()[0].clone(), &mut module.functions_mut()[0]);
        let report = optimizer.run(after);
        record.fired = report.fired().map(|(rule, _)| rule.name).collect();
        if u64::from(report.rewrites()) >= MAX_REWRITES {
            return Err(fail(
                "folding does not end",
                format!("stopped after {MAX_REWRITES} rewrites"),
            ));
        }
        if !after.is_changed() {
            return Ok(());
        }
        after.verify().map_err(|error| fail("the result does not verify", error))?;
        let (had, has) = (before.all_insts().count(), after.all_insts().count());
        record.output = module.to_string();
        if has > had && !has_loop(&before) {
            return Err(fail("the result has more instructions", format!("{had} became {has}")));
        }

        let mut reparsed = parse(&record.output, "the result does not parse")?;
        let (verdict, coverage) = judge(&before, &reparsed.functions()[0], inputs);
        (record.coverage, record.is_unjudged) = (coverage, matches!(verdict, Verdict::Skipped(_)));
        if let Verdict::Refuted(example) = verdict {
            return Err(fail("castopt is wrong", describe(&example, "castopt")));
        }
        for module in [&mut module, &mut reparsed] {
            let report = optimizer.run(&mut module.functions_mut()[0]);
            if let Some((rule, _)) = report.fired().next() {
                let details =
                    format!("{} then gives:\n{}", rule.name, definitions(&module.to_string()));
                return Err(fail("a second run changes the result", details));
            }
        }
        Ok(())
    }
}

/// Whether some block can run twice. Only there may a fold add instructions, outside the loop.
pub fn has_loop(function: &Function) -> bool {
    let mut seen = FxHashSet::default();
    Cfg::new(function).reverse_postorder().iter().any(|&block| {
        seen.insert(block);
        function.successors(block).any(|next| seen.contains(&next))
    })
}

fn parse(text: &str, title: &'static str) -> Result<Module, Failure> {
    Module::parse(text).map_err(|error| fail(title, error.report("text")))
}

fn fail(title: &'static str, details: impl ToString) -> Failure {
    Failure { title, details: details.to_string() }
}
