//! Judges one input: for each way the second function can run, looks for a way the first can.

use castopt_ir::{Function, Scalar};

use super::compare::{self, Comparison};
use super::excuses::liberty;
use super::{Counterexample, Coverage, Options};
use crate::interpret::{Behaviour, Cause, Choices, Interpreter};
use crate::lane::{self, Lane};
use crate::shape;

/// The steps allowed for one run of the first function. The second is allowed four times as many.
const STEP_LIMIT: u64 = 20_000;
/// What starting a run costs, in steps.
const RUN_COST: u64 = 8;
/// All ways to run the second function are tried if there are at most this many, and the budget allows.
const ALL_WAYS: u64 = 256;
/// How many ways to run a function are tried when there are too many to try all.
const SOME_WAYS: u64 = 8;

pub(super) enum Finding {
    /// Each run of the second function that was tried is one that the first allows.
    Agrees { completely: bool },
    /// With the rewrite of LLVM's that may be all there is to it.
    Differs(Box<Counterexample>, Option<&'static str>),
    /// Undecided, because of this.
    Open(String),
}

pub(super) struct Judge<'a> {
    functions: [&'a Function; 2],
    before: Interpreter<'a>,
    after: Interpreter<'a>,
    comparison: Comparison,
    /// The steps that are left for the present phase of the check.
    pub budget: u64,
    pub coverage: Coverage,
}

/// Runs once, and pays for it. Fails unless the run has a result or undefined behaviour.
fn run(
    interpreter: &mut Interpreter,
    budget: &mut u64,
    arguments: &[Lane],
    seed: u64,
) -> Result<Behaviour, String> {
    let behaviour = interpreter.behave(arguments, Some(seed));
    *budget = budget.saturating_sub(interpreter.steps() + RUN_COST);
    match behaviour.end.as_ref().map_err(|halt| &halt.cause) {
        Err(Cause::Unsupported(construct)) => Err(construct.clone()),
        Err(Cause::Limit(what)) => Err(format!("runs that reach the limit on {what}")),
        _ => Ok(behaviour),
    }
}

impl<'a> Judge<'a> {
    pub fn new(first: &'a Function, second: &'a Function, options: &Options<'a>) -> Self {
        let mut before =
            Interpreter::with_callees(first, options.callees[0]).with_step_limit(STEP_LIMIT);
        let mut after =
            Interpreter::with_callees(second, options.callees[1]).with_step_limit(4 * STEP_LIMIT);
        before.state.calls_have_effects = options.derived;
        after.state.calls_have_effects = options.derived;
        after.state.settles_undef = true;
        let comparison = Comparison { exact_nans: false, provenance: options.derived };
        Self {
            functions: [first, second],
            before,
            after,
            comparison,
            budget: 0,
            coverage: Coverage::default(),
        }
    }

    /// Each function, followed by the callees that it can reach.
    pub fn functions(&self) -> [Vec<&'a Function>; 2] {
        [&self.before, &self.after].map(|interpreter| interpreter.functions().collect())
    }

    pub fn set_exact_nans(&mut self, exact: bool) {
        self.comparison.exact_nans = exact;
        self.before.state.exact_nans = exact;
        self.after.state.exact_nans = exact;
    }

    pub fn judge(&mut self, arguments: &[Lane], seed: u64) -> Finding {
        self.try_judge(arguments, seed).unwrap_or_else(Finding::Open)
    }

    fn try_judge(&mut self, arguments: &[Lane], seed: u64) -> Result<Finding, String> {
        self.before.state.choices.reset(None);
        let usual = run(&mut self.before, &mut self.budget, arguments, seed)?;
        match &usual.end {
            Err(_) => self.coverage.undefined += 1,
            Ok(lanes)
                if !lanes.is_empty() && lanes.iter().all(|lane| lane.scalar == Scalar::Poison) =>
            {
                self.coverage.poison += 1;
            }
            Ok(_) => self.coverage.values += 1,
        }
        // What the interpreter had to guess may be more than the first function is free to do.
        let is_exact = !self.before.state.choices.incomplete;
        if usual.end.is_err() && usual.calls.is_empty() {
            return Ok(Finding::Agrees { completely: is_exact });
        }
        let (mut unmatched, completely) = self.ways_after(&usual, arguments, seed)?;
        if !unmatched.is_empty() {
            self.search_before(&mut unmatched, arguments, seed)?;
        }
        Ok(match unmatched.first() {
            None => Finding::Agrees { completely: completely && is_exact },
            Some((after, _)) => Finding::Differs(
                self.counterexample(arguments, &usual, after),
                liberty(usual.poison, after.poison),
            ),
        })
    }

    /// The runs of the second function that `usual` does not allow, and whether all were tried.
    fn ways_after(
        &mut self,
        usual: &Behaviour,
        arguments: &[Lane],
        seed: u64,
    ) -> Result<(Vec<(Behaviour, Choices)>, bool), String> {
        let (mut unmatched, mut is_sampling) = (Vec::new(), false);
        self.after.state.choices.reset(None);
        let affordable = (self.budget / RUN_COST).clamp(SOME_WAYS, ALL_WAYS);
        for tried in 1..=ALL_WAYS {
            let behaviour = run(&mut self.after, &mut self.budget, arguments, seed)?;
            let choices = &mut self.after.state.choices;
            if self.comparison.difference(usual, &behaviour).is_some() {
                unmatched.push((behaviour, choices.clone()));
            }
            is_sampling |= choices.combinations() > affordable;
            if !is_sampling && !choices.advance() {
                return Ok((unmatched, !choices.incomplete));
            }
            if is_sampling && tried >= SOME_WAYS {
                break;
            } else if is_sampling {
                choices.reset(Some(seed.wrapping_add(tried)));
            }
        }
        Ok((unmatched, false))
    }

    /// Drops each run that some way to run the first function allows. Fails if any are left and
    /// not every way could be tried.
    fn search_before(
        &mut self,
        unmatched: &mut Vec<(Behaviour, Choices)>,
        arguments: &[Lane],
        seed: u64,
    ) -> Result<(), String> {
        // Mostly the two make the same choices in the same order.
        for guess in Vec::from_iter(unmatched.iter().rev().map(|(_, choices)| choices.clone())) {
            self.before.state.choices.follow(&guess);
            if self.matches_all(unmatched, arguments, seed)? {
                return Ok(());
            }
        }
        self.before.state.choices.reset(None);
        let (mut tried, mut is_hopeless) = (0, false);
        while !self.matches_all(unmatched, arguments, seed)? {
            let choices = &mut self.before.state.choices;
            tried += 1;
            is_hopeless |=
                choices.incomplete || choices.combinations() > self.budget / RUN_COST + tried;
            let is_done = !choices.advance();
            if is_done && !choices.incomplete {
                break;
            } else if is_done || is_hopeless && tried >= SOME_WAYS {
                return Err("more choices for undef, `freeze` or NaNs than can be tried".into());
            }
        }
        Ok(())
    }

    /// Runs the first function once, drops the runs that this allows, and says if none is left.
    fn matches_all(
        &mut self,
        unmatched: &mut Vec<(Behaviour, Choices)>,
        arguments: &[Lane],
        seed: u64,
    ) -> Result<bool, String> {
        let before = run(&mut self.before, &mut self.budget, arguments, seed)?;
        unmatched.retain(|(after, _)| self.comparison.difference(&before, after).is_some());
        Ok(unmatched.is_empty())
    }

    fn counterexample(
        &self,
        mut lanes: &[Lane],
        before: &Behaviour,
        after: &Behaviour,
    ) -> Box<Counterexample> {
        let [first, second] = self.functions;
        let difference = self.comparison.difference(before, after).expect("the runs differ");
        let scalars = lanes.iter().map(|lane| lane.scalar.clone()).collect();
        let arguments = first.params().iter().map(|&param| {
            let types = shape::lane_types(first, first.ty(param)).unwrap_or_default();
            lane::show(&types, lanes.split_off(..types.len()).unwrap_or_default())
        });
        Box::new(Counterexample {
            arguments: arguments.collect(),
            lanes: scalars,
            before: compare::describe(first, before, difference),
            after: compare::describe(second, after, difference),
        })
    }
}
