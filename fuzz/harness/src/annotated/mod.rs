//! The `annotated` property: folds keep what attachments, sanitizers and debuggers need.

mod attachments;
mod slots;
mod variables;

use std::fmt;

use castopt_ir::{Function, Module, Value};
use castopt_passes::{Optimizer, Options, RuleSet};
use castopt_verify::Verdict;

use crate::copy::text_of;
use crate::finding::definitions;
use crate::judge::{describe, judge};
use crate::reduce::reduce;
use crate::{Finding, Kind, panics};

/// What the checks have had to look at.
#[derive(Clone, Copy, Debug, Default)]
pub struct Seen {
    /// Variables whose new expression was evaluated against their old value.
    pub salvaged: usize,
    /// Variables that became poison.
    pub lost: usize,
    /// Variables that stayed in their stack slots, and were read there.
    pub in_slots: usize,
    /// New loads and stores that have their alias information.
    pub carried: usize,
}

impl fmt::Display for Seen {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { salvaged, lost, in_slots, carried } = self;
        write!(f, "{salvaged} variables salvaged, {lost} lost, {in_slots} still in their slots; ")?;
        write!(f, "{carried} new accesses kept their alias information")
    }
}

/// A broken part of the property.
struct Failure {
    title: &'static str,
    details: String,
    /// The annotated text.
    input: String,
}

/// Folds annotated copies of functions.
#[derive(Clone, Debug)]
pub struct Checker {
    rules: RuleSet,
    inputs: u32,
    /// The sum over the functions so far.
    pub seen: Seen,
}

impl Checker {
    /// A checker that folds with `rules`, and runs each function on about this many inputs.
    pub fn new(rules: RuleSet, inputs: u32) -> Self {
        Self { rules, inputs, seen: Seen::default() }
    }

    /// Checks `function` with each kind of annotation. A failure is reduced.
    pub fn check(&mut self, function: &Function) -> Result<(), Finding> {
        let Err(Failure { title, .. }) = self.examine(function) else { return Ok(()) };
        let failure = |function: &Function| {
            self.clone().examine(function).err().filter(|failure| failure.title == title)
        };
        let reduced = reduce(function.clone(), |candidate| failure(candidate).is_some());
        let failure = failure(&reduced).expect("checks give the same answer each time");
        Err(Finding {
            kind: Kind::Failure,
            title: title.into(),
            details: format!(
                "{}\n\nThe annotated input:\n{}",
                failure.details,
                definitions(&failure.input)
            ),
            run: "castopt-fuzz annotated --from %s".into(),
            repeat: "castopt-fuzz annotated --from",
            input: text_of(&[&reduced]).into(),
        })
    }

    fn examine(&mut self, function: &Function) -> Result<(), Failure> {
        let text = text_of(&[function]);
        let outcome = panics::catch(|| {
            let plain = self.fold(text.clone())?;
            if plain.output != plain.input {
                self.check_variables(&plain)?;
                self.check_slots(&plain)?;
                self.check_attachments(&plain)?;
            }
            Ok(())
        });
        outcome.unwrap_or_else(|details| {
            Err(Failure { title: "castopt panics", details, input: text })
        })
    }

    fn fold(&self, input: String) -> Result<Folded, Failure> {
        let parse = |text: &str, title| {
            let fail = |details| Failure { title, details, input: input.clone() };
            Module::parse(text).map_err(|error| fail(error.report("text")))
        };
        let mut module = parse(&input, "the input does not parse")?;
        let before = module.functions()[0].clone();
        let options = Options { rules: self.rules, ..Options::default() };
        Optimizer::new(options).run(&mut module.functions_mut()[0]);
        let output = module.to_string();
        let after = parse(&output, "the result does not parse")?.functions()[0].clone();
        Ok(Folded { input, output, before, after })
    }

    /// Whether `after` has been found to refine `before`; false if it cannot be judged.
    fn refines(
        &self,
        folded: &Folded,
        [before, after]: [&Function; 2],
        title: &'static str,
    ) -> Result<bool, Failure> {
        match judge(before, after, self.inputs).0 {
            Verdict::Refuted(example) => Err(folded.fail(title, &describe(&example, "castopt"))),
            verdict => Ok(!matches!(verdict, Verdict::Skipped(_))),
        }
    }
}

/// A module of one function, before and after folding.
struct Folded {
    input: String,
    output: String,
    before: Function,
    after: Function,
}

impl Folded {
    fn fail(&self, title: &'static str, details: &str) -> Failure {
        let details = format!("{details}\n\ncastopt gives:\n{}", definitions(&self.output));
        Failure { title, details, input: self.input.clone() }
    }

    /// The input with some text after each instruction.
    fn annotated(&self, mut after: impl FnMut(Value) -> String) -> String {
        let (mut text, mut kept) = (String::new(), 0);
        for inst in self.before.all_insts() {
            let end = self.before.span(inst).expect("it was parsed").end as usize;
            text += &self.input[std::mem::replace(&mut kept, end)..end];
            text += &after(inst);
        }
        text + &self.input[kept..]
    }
}
