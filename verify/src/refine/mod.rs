//! Refinement: whether one function may replace another, and how that was found out.

mod compare;
mod inputs;
mod judge;
mod survey;
mod twins;
mod verdict;

use std::ops::ControlFlow;

use castopt_ir::{Function, Type};
use fastrand::Rng;
use rustc_hash::FxHashSet;

pub use twins::read_alike;
pub use verdict::{Counterexample, Coverage, Outcome, Proof, Verdict};

use crate::Solver;
use crate::lane::Lane;
use crate::shape;
use crate::smt::{self, Answer};
use inputs::Inputs;
use judge::{Finding, Judge};
use survey::Survey;

/// The steps allowed for each sampled input, on average, over all its runs.
const STEPS_PER_SAMPLE: u64 = 4096;
/// The steps allowed for each input when all are tried, on average.
const STEPS_PER_INPUT: u64 = 256;
/// Trying this many inputs is quicker than asking a solver about integers.
const QUICKER_THAN_SOLVING: u64 = 5000;
/// In how many made-up worlds a solver's counterexample is replayed.
const REPLAYS: u64 = 16;

/// How hard [`check`] tries, and what it may take for granted.
#[derive(Clone, Copy, Debug)]
pub struct Options<'a> {
    /// How many edge-case and random inputs to try. A quarter as many again have undef in them.
    pub samples: u32,
    /// Every input is tried if there are at most this many. The default covers 18 bits.
    pub exhaustive: u64,
    /// Decides the random inputs.
    pub seed: u64,
    /// The solver to ask, if any.
    pub solver: Option<&'a Solver>,
    /// Whether the second function was made from the first by a pass that knows only what the IR
    /// models. It then cannot have relied on anything else, so more differences count as faults.
    pub derived: bool,
    /// Whether a NaN made by the first function may have the payload of any NaN that its arithmetic
    /// has read so far, and not only of an operand. LangRef does not allow that, but LLVM's pair table
    /// assumes it when it folds `fptrunc(fpext x)` to `x` and the `fpext` has other users.
    pub independent_nans: bool,
    /// The functions whose bodies run when the first, and when the second, function calls them.
    pub callees: [&'a [Function]; 2],
}

impl Default for Options<'_> {
    fn default() -> Self {
        Self {
            samples: 512,
            exhaustive: 300_000,
            seed: 0,
            solver: None,
            derived: false,
            independent_nans: false,
            callees: [&[], &[]],
        }
    }
}

impl Options<'_> {
    /// For a fuzzer that checks a pass: 32 samples, or all inputs if there are at most 32.
    pub fn quick(seed: u64) -> Self {
        Self { samples: 32, exhaustive: 32, seed, derived: true, ..Self::default() }
    }
}

/// Whether `after` refines `before`: wherever `before` is defined and not poison, `after` gives
/// the same result, makes the same calls and leaves the same memory.
///
/// Both must be valid. Attributes that the IR does not model are taken to be the same in both.
/// A proof covers arguments that are values or poison; undef arguments are only tried.
///
/// ```
/// use castopt_ir::{Builder, Type};
/// use castopt_verify::{Options, check};
///
/// let mut before = Builder::new("f", Type::I16);
/// let x = before.param(Type::I16);
/// let low = before.trunc(x, Type::I8)?;
/// let wide = before.zext(low, Type::I16)?;
/// before.ret(wide)?;
///
/// let mut after = Builder::new("f", Type::I16);
/// let x = after.param(Type::I16);
/// let masked = after.and(x, 255)?;
/// after.ret(masked)?;
///
/// assert!(check(&before.finish()?, &after.finish()?, &Options::default()).is_proved());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn check(before: &Function, after: &Function, options: &Options<'_>) -> Verdict {
    check_with_coverage(before, after, options).0
}

/// As [`check`], and also how telling the inputs were.
pub fn check_with_coverage(
    before: &Function,
    after: &Function,
    options: &Options<'_>,
) -> (Verdict, Coverage) {
    let mut check = match Check::new(before, after, options) {
        Ok(check) => check,
        Err(construct) => return (Verdict::Skipped(construct.to_owned()), Coverage::default()),
    };
    let verdict = match check.decide() {
        ControlFlow::Break(verdict) => verdict,
        ControlFlow::Continue(reason) => check.tally.verdict(reason),
    };
    (verdict, check.judge.coverage)
}

/// What the inputs tried so far have shown.
#[derive(Default)]
struct Tally {
    agreed: u64,
    /// What kept the first open input from being judged.
    obstacle: Option<String>,
    /// What kept a difference from counting as a fault.
    doubt: Option<&'static str>,
}

impl Tally {
    fn verdict(self, reason: String) -> Verdict {
        match (self.doubt, self.obstacle) {
            (Some(construct), _) => {
                Verdict::Skipped(format!("a difference that may be due to {construct}"))
            }
            (None, Some(obstacle)) if self.agreed == 0 => Verdict::Skipped(obstacle),
            _ => Verdict::Tested { inputs: self.agreed, reason },
        }
    }
}

struct Check<'a> {
    before: &'a Function,
    after: &'a Function,
    options: &'a Options<'a>,
    survey: Survey,
    judge: Judge<'a>,
    inputs: Inputs<'a>,
    tally: Tally,
}

impl<'a> Check<'a> {
    /// Fails with the construct that keeps the two from being compared.
    fn new(
        before: &'a Function,
        after: &'a Function,
        options: &'a Options<'a>,
    ) -> Result<Self, &'static str> {
        let types =
            shape::parameter_lanes(before).ok_or("a parameter whose type is opaque or too big")?;
        let alike = |a: Type, b: Type| shape::alike((before, a), (after, b));
        let mut params = before.params().iter().zip(after.params());
        let same_signature = before.params().len() == after.params().len()
            && params.all(|(&a, &b)| alike(before.ty(a), after.ty(b)))
            && alike(before.result_type(), after.result_type());
        if !same_signature {
            return Err("functions of different types");
        }
        let mut judge = Judge::new(before, after, options);
        let survey = Survey::new(judge.functions(), options.derived);
        survey.unsupported.map_or(Ok(()), Err)?;
        judge.set_exact_nans(survey.observes_nans);
        let inputs = Inputs::new(shape::layout(before), types, [before, after]);
        Ok(Self { before, after, options, survey, judge, inputs, tally: Tally::default() })
    }

    /// Breaks with a proof or a refutation, or goes on with the reason why there is neither.
    fn decide(&mut self) -> ControlFlow<Verdict, String> {
        let on_values = self.decide_on_values();
        if !matches!(on_values, ControlFlow::Break(Verdict::Refuted(_))) {
            self.sample(self.options.samples / 4, true)?;
        }
        on_values
    }

    /// As [`Check::decide`], for arguments that are not undef.
    fn decide_on_values(&mut self) -> ControlFlow<Verdict, String> {
        let count = self.inputs.count().filter(|&count| count <= self.options.exhaustive);
        let count = count.filter(|_| self.survey.beyond_enumeration.is_none());
        if count.is_none_or(|count| count > self.options.samples.into()) {
            self.sample(self.options.samples, false)?;
        }
        // Solvers are slow on floats, and quick on the rest.
        let is_first = |&count: &u64| count <= QUICKER_THAN_SOLVING || self.survey.has_float_math;
        let (first, last) = (count.filter(is_first), count.filter(|count| !is_first(count)));
        self.enumerate(first)?;
        let unsolved = self.solve()?;
        self.enumerate(last)?;
        ControlFlow::Continue(match (self.survey.unprovable, unsolved) {
            (Some(reason), _) => reason.to_owned(),
            (None, Some(reason)) => reason,
            (None, None) => {
                let obstacle = self.tally.obstacle.as_deref().filter(|_| count.is_some());
                let why = obstacle.or(self.survey.beyond_enumeration);
                let why = why.unwrap_or("there are too many inputs or choices to try them all");
                format!("{why}, and there is no solver")
            }
        })
    }

    /// Judges one input, and goes on with whether every way to run it was seen to agree.
    fn attempt(&mut self, arguments: &[Lane], seed: u64) -> ControlFlow<Verdict, bool> {
        let is_settled = match self.judge.judge(arguments, seed) {
            Finding::Agrees { completely } => {
                self.tally.agreed += 1;
                completely
            }
            Finding::Open(obstacle) => {
                self.tally.obstacle.get_or_insert(obstacle);
                false
            }
            Finding::Differs(example) => {
                let Some(doubt) = self.survey.doubt(arguments) else {
                    return ControlFlow::Break(Verdict::Refuted(example));
                };
                self.tally.doubt = Some(doubt);
                false
            }
        };
        ControlFlow::Continue(is_settled)
    }

    fn sample(&mut self, count: u32, with_undef: bool) -> ControlFlow<Verdict> {
        let mut rng = Rng::with_seed(self.options.seed);
        let steps = if with_undef { STEPS_PER_SAMPLE / 8 } else { STEPS_PER_SAMPLE };
        self.judge.budget = u64::from(count) * steps;
        // An input with undef takes many runs, and a narrow function has few such inputs.
        let skips_repeats = with_undef && self.survey.beyond_enumeration.is_none();
        let mut settled = FxHashSet::default();
        for round in 0..count {
            let mut arguments = self.inputs.sample(&mut rng, round);
            if self.judge.budget == 0
                || with_undef && !self.inputs.add_undef(&mut rng, &mut arguments)
            {
                break;
            }
            let seed = rng.u64(..);
            if !settled.contains(&arguments) && self.attempt(&arguments, seed)? && skips_repeats {
                settled.insert(arguments);
            }
        }
        ControlFlow::Continue(())
    }

    fn enumerate(&mut self, count: Option<u64>) -> ControlFlow<Verdict> {
        let Some(count) = count else { return ControlFlow::Continue(()) };
        let least = u64::from(self.options.samples) * STEPS_PER_SAMPLE;
        self.judge.budget = least.max(count * STEPS_PER_INPUT);
        let (mut arguments, mut all_are_settled) = (Vec::new(), true);
        for index in 0..count {
            if self.judge.budget == 0 {
                return ControlFlow::Continue(());
            }
            self.inputs.nth(index, &mut arguments);
            all_are_settled &= self.attempt(&arguments, 0)?;
        }
        if all_are_settled {
            self.prove(Proof::Exhaustive(count))
        } else {
            ControlFlow::Continue(())
        }
    }

    fn prove(&self, proof: Proof) -> ControlFlow<Verdict> {
        if self.survey.unprovable.is_some() {
            return ControlFlow::Continue(());
        }
        ControlFlow::Break(Verdict::Proved(proof))
    }

    /// Goes on with the reason why the solver has not decided, if there is a solver.
    fn solve(&mut self) -> ControlFlow<Verdict, Option<String>> {
        let Some(solver) = self.options.solver else { return ControlFlow::Continue(None) };
        let queries = match smt::queries(self.before, self.after) {
            Ok(queries) => queries,
            Err(construct) => {
                return ControlFlow::Continue(Some(format!("no proof for {construct}")));
            }
        };
        let deadline = solver.deadline();
        for query in queries {
            match query.ask(solver, deadline) {
                Answer::Unsat => {
                    self.prove(Proof::Solver)?;
                    break;
                }
                Answer::Unknown(reason) => return ControlFlow::Continue(Some(reason)),
                Answer::Sat(values) => {
                    let arguments = self.inputs.decode(&values);
                    self.judge.budget = self.options.exhaustive * STEPS_PER_INPUT;
                    for seed in 0..REPLAYS {
                        self.attempt(&arguments, seed)?;
                    }
                }
            }
        }
        let reason = "the solver's counterexample does not replay: it rests on memory, calls, \
                      provenance or a free choice";
        ControlFlow::Continue(Some(reason.to_owned()))
    }
}
