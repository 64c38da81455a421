//! Refinement: whether one function may replace another, and how that was found out.

mod compare;
mod excuses;
mod inputs;
mod judge;
mod survey;
mod twins;
mod verdict;

use std::ops::ControlFlow;

use castopt_ir::{Function, Marks, Type, Value};
use fastrand::Rng;
use rustc_hash::FxHashSet;

pub(crate) use survey::REWRITES;
pub use twins::read_alike;
pub use verdict::{Counterexample, Coverage, Outcome, Proof, Verdict};

use crate::Solver;
use crate::lane::Lane;
use crate::smt::{self, Answer};
use crate::{fine_print, lockstep, shape, undef};
use inputs::Inputs;
use judge::{Finding, Judge};
use survey::Survey;

/// The steps allowed for each sampled input, on average, over all its runs.
const STEPS_PER_SAMPLE: u64 = 4096;
/// The steps allowed for each input when all are tried, on average.
const STEPS_PER_INPUT: u64 = 256;
/// Trying this many inputs is quicker than asking a solver about integers.
const QUICKER_THAN_SOLVING: u64 = 5000;
/// How many inputs are tried before a proof is looked for.
const FIRST_SAMPLES: u32 = 4;
/// The solver is given whole functions of at most this many instructions.
const MAX_SOLVED: usize = 400;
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
/// Both must be valid. A proof covers poison and undef. What is not modelled is compared by content,
/// and a difference that is not known to be harmless withholds the proof.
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
    let alike = |a: Type, b: Type| shape::alike((before, a), (after, b));
    let mut params = before.params().iter().zip(after.params());
    let same_signature = before.params().len() == after.params().len()
        && params.all(|(&a, &b)| alike(before.ty(a), after.ty(b)))
        && alike(before.result_type(), after.result_type());
    let skipped = |construct: &str| (Verdict::Skipped(construct.to_owned()), Coverage::default());
    if shape::parameter_lanes(before).is_none() {
        return skipped("a parameter whose type is opaque or too big");
    } else if !same_signature {
        return skipped("functions of different types");
    } else if before.layout != after.layout {
        return skipped("modules with different data layouts");
    }
    let in_lockstep =
        || lockstep::prove([before, after], options).map(|()| Verdict::Proved(Proof::Lockstep));
    let mut check = match Check::new(before, after, options) {
        Ok(check) => check,
        Err(construct) => {
            return in_lockstep()
                .map_or_else(|_| skipped(construct), |it| (it, Coverage::default()));
        }
    };
    let verdict = match check.decide(in_lockstep) {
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
    doubt: Option<String>,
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
    /// Why the two would not be proved even if they agreed on all values, once that has been asked.
    reservation: Option<String>,
}

impl<'a> Check<'a> {
    /// Fails with the construct that keeps the two from being compared.
    fn new(
        before: &'a Function,
        after: &'a Function,
        options: &'a Options<'a>,
    ) -> Result<Self, &'static str> {
        let types = shape::parameter_lanes(before).unwrap_or_default();
        let mut judge = Judge::new(before, after, options);
        let survey = Survey::new(judge.functions(), options.derived);
        survey.unsupported.map_or(Ok(()), Err)?;
        judge.set_exact_nans(survey.observes_nans);
        let inputs = Inputs::new(shape::layout(before), types, [before, after]);
        Ok(Self {
            before,
            after,
            options,
            survey,
            judge,
            inputs,
            tally: Tally::default(),
            reservation: None,
        })
    }

    /// Breaks with a proof or a refutation, or goes on with the reason why there is neither.
    fn decide(
        &mut self,
        in_lockstep: impl Fn() -> Result<Verdict, String>,
    ) -> ControlFlow<Verdict, String> {
        let count = self.inputs.count().filter(|&count| count <= self.options.exhaustive);
        let count = count.filter(|_| self.survey.beyond_enumeration.is_none());
        // Solvers are slow on floats, and quick on the rest.
        let is_first = |&count: &u64| count <= QUICKER_THAN_SOLVING || self.survey.has_float_math;
        let (first, last) = (count.filter(is_first), count.filter(|count| !is_first(count)));
        let samples = match count.is_none_or(|count| count > self.options.samples.into()) {
            true => self.options.samples,
            false => 0,
        };
        // A proof is quicker than all the samples, but a few are quicker than a failed proof.
        let is_hopeful =
            first.is_none() && self.options.solver.is_some() && samples > FIRST_SAMPLES;
        self.sample(if is_hopeful { FIRST_SAMPLES } else { samples }, false)?;
        self.enumerate(first)?;
        let unpaired = in_lockstep().map_or_else(ControlFlow::Continue, ControlFlow::Break)?;
        if is_hopeful {
            self.tally.agreed = 0;
            self.sample(samples, false)?;
        }
        let unsolved = if self.reservation.is_none() { self.solve(&unpaired)? } else { None };
        self.enumerate(last.filter(|_| self.reservation.is_none()))?;
        self.sample(self.options.samples / 4, true)?;
        ControlFlow::Continue(self.reservation.take().or(unsolved).unwrap_or_else(|| {
            let obstacle = self.tally.obstacle.as_deref().filter(|_| count.is_some());
            let why = obstacle.or(self.survey.beyond_enumeration);
            let why = why.unwrap_or("there are too many inputs or choices to try them all");
            format!("{why}, and there is no solver")
        }))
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
            Finding::Differs(example, liberty) => {
                let liberty = liberty.filter(|_| !self.options.derived);
                match self.survey.doubt.as_deref().or(liberty) {
                    _ if self.survey.rules_out(arguments) => {}
                    Some(doubt) => self.tally.doubt = Some(doubt.to_owned()),
                    None => return ControlFlow::Break(Verdict::Refuted(example)),
                }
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

    /// Breaks with a proof, given that the two agree on all values, unless something else stands
    /// in its way.
    fn prove(&mut self, proof: Proof) -> ControlFlow<Verdict> {
        let functions = self.judge.functions();
        // A body that has been run is held to what its own text says.
        let unmatched = fine_print::unmatched_anywhere(
            functions.each_ref().map(|it| &it[..]),
            self.options.derived,
        );
        let reservation = self.survey.unprovable.map(str::to_owned);
        let reservation = reservation.or(unmatched.map(|what| format!("{what} is not modelled")));
        self.reservation = reservation.or_else(|| self.undef_reservation(&functions[1][1..]));
        match self.reservation {
            None => ControlFlow::Break(Verdict::Proved(proof)),
            Some(_) => ControlFlow::Continue(()),
        }
    }

    /// Why a proof over values does not carry over to undef, if it does not.
    fn undef_reservation(&self, callees: &[&Function]) -> Option<String> {
        let (before, after) = (self.before, self.after);
        if callees.iter().any(|callee| {
            !undef::read_twice(callee, callee)
                .iter()
                .all(|&it| callee.marks(it).contains(Marks::NOUNDEF))
        }) {
            return Some("it holds unless a callee is given undef".to_owned());
        }
        let (mut indices, mut names, mut is_in_params) = (Vec::new(), Vec::new(), true);
        let steady = undef::steady_params(before);
        for value in undef::read_twice(before, after) {
            let index = after.params().iter().position(|&param| param == value);
            if index.is_none_or(|index| !steady[index]) {
                is_in_params &= index.is_some();
                indices.extend(index);
                names.push(value);
            }
        }
        let is_proved = |solver: &Solver| {
            let (queries, deadline) = (smt::queries(before, after, &indices), solver.deadline());
            queries
                .unwrap_or_default()
                .iter()
                .any(|query| query.ask(solver, deadline) == Answer::Unsat)
        };
        if names.is_empty() || is_in_params && self.options.solver.is_some_and(is_proved) {
            return None;
        }
        let namer = after.namer();
        let name = |(at, &value): (usize, &Value)| match indices.get(at).filter(|_| is_in_params) {
            Some(&index) => format!("`{}`", before.namer().value(before.params()[index])),
            None => format!("`{}`", namer.value(value)),
        };
        let names = Vec::from_iter(names.iter().take(4).enumerate().map(name)).join(", ");
        Some(format!("it holds for all but undef: mark {} `noundef`", names.escape_debug()))
    }

    /// Goes on with the reason why the solver has not decided, if there is a solver.
    fn solve(&mut self, unpaired: &str) -> ControlFlow<Verdict, Option<String>> {
        let Some(solver) = self.options.solver else { return ControlFlow::Continue(None) };
        let is_small = self.before.all_insts().count() <= MAX_SOLVED;
        let Some(Ok(queries)) = is_small.then(|| smt::queries(self.before, self.after, &[])) else {
            return ControlFlow::Continue(Some(unpaired.to_owned()));
        };
        let deadline = solver.deadline();
        for query in queries {
            match query.ask(solver, deadline) {
                Answer::Unsat => {
                    self.prove(Proof::Solver)?;
                    break;
                }
                Answer::Unknown(reason) if unpaired == reason => {
                    return ControlFlow::Continue(Some(reason));
                }
                Answer::Unknown(reason) => {
                    return ControlFlow::Continue(Some(format!("{reason}; {unpaired}")));
                }
                Answer::Sat(values) => {
                    let arguments = self.inputs.decode(&values);
                    self.judge.budget = self.options.exhaustive * STEPS_PER_INPUT;
                    for seed in 0..REPLAYS {
                        self.attempt(&arguments, seed)?;
                    }
                }
            }
        }
        ControlFlow::Continue(Some(format!(
            "{unpaired}, and the solver's counterexample does not replay"
        )))
    }
}
