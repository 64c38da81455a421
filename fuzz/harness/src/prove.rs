//! The `prove` property: the prover proves no pair of functions that the interpreter tells apart.

use std::fmt;
use std::hash::BuildHasher;

use castopt_ir::{Function, Module};
use castopt_passes::Optimizer;
use castopt_verify::{Options, Solver, check};
use rustc_hash::FxBuildHasher;

use crate::copy::text_of;
use crate::finding::definitions;
use crate::generate::mutants::plant;
use crate::judge::{describe, refute};
use crate::reduce::reduce;
use crate::refine::has_loop;
use crate::{Finding, Kind, panics};

/// How many changes are planted in each function, one at a time.
const CHANGES: u64 = 4;
/// How many times as many the reducer plants, since a smaller function gets other ones.
const REDUCER_EFFORT: u64 = 6;

/// Plants changes in functions, and counts those that the interpreter could see.
#[derive(Debug)]
pub struct Saboteur<'a> {
    solver: &'a Solver,
    inputs: u32,
    /// The changes that were planted.
    pub planted: u64,
    /// Those that the interpreter showed to be wrong, on which the prover was therefore tried.
    pub wrong: u64,
    /// Those of the wrong ones that are in a function with a loop.
    pub in_loops: u64,
    /// Those of the wrong ones that the prover refuted too. The rest it left open.
    pub refuted: u64,
}

/// The title and the details of a finding.
type Failure = (&'static str, String);

impl<'a> Saboteur<'a> {
    /// Runs each pair on about this many inputs before it asks the prover.
    pub fn new(solver: &'a Solver, inputs: u32) -> Self {
        Self { solver, inputs, planted: 0, wrong: 0, in_loops: 0, refuted: 0 }
    }

    /// Compares `function` with changed copies, of itself and of what it folds to. A failure is
    /// reduced, if the builder can copy the function.
    pub fn check(&mut self, function: &Function) -> Result<(), Finding> {
        let Err((title, details)) = self.attack(function, CHANGES) else { return Ok(()) };
        let mut spare = Self::new(self.solver, self.inputs);
        let mut failure = |function: &Function| {
            spare.attack(function, CHANGES * REDUCER_EFFORT).err().filter(|it| it.0 == title)
        };
        let reduced = reduce(function.clone(), |candidate| failure(candidate).is_some());
        // A solver that runs out of time need not give the same answer twice.
        let (function, details) =
            failure(&reduced).map_or((function, details), |it| (&reduced, it.1));
        Err(Finding {
            kind: Kind::Failure,
            title: title.to_owned(),
            details,
            run: "castopt-fuzz prove --from %s".to_owned(),
            repeat: "castopt-fuzz prove --from",
            input: text_of(&[function]).into(),
        })
    }

    fn attack(&mut self, function: &Function, changes: u64) -> Result<(), Failure> {
        let text = text_of(&[function]);
        // A function from a file is changed in place, so that it keeps all that the file says of it.
        let is_written = function.source().is_some();
        let original = if is_written { Some(function.clone()) } else { first_function(&text) };
        let Some(original) = &original else { return Ok(()) };
        for seed in 0..changes {
            let change = |function: &mut Function| {
                // The second fold also turns stack slots into phis.
                let folds =
                    [castopt_passes::Options::default(), castopt_passes::Options::for_jit()];
                if seed.is_multiple_of(2) {
                    Optimizer::new(folds[seed as usize / 2 % 2].clone()).run(function);
                }
                plant(FxBuildHasher.hash_one((&text, seed)), function)
            };
            let mut copy = original.clone();
            let changed = if is_written {
                change(&mut copy).map(|()| copy)
            } else {
                rewritten(&text, change)
            };
            let Some(changed) = &changed else { continue };
            self.planted += 1;
            let pairs = [(original, changed), (changed, original)];
            let refuted = |(a, b)| Some((a, b, refute(a, b, self.inputs)?));
            let Some((before, after, example)) = pairs.into_iter().find_map(refuted) else {
                continue;
            };
            self.wrong += 1;
            self.in_loops += u64::from(has_loop(before));
            // With no inputs to try, only the prover can object.
            let solver = Some(self.solver);
            let options = Options { samples: 0, exhaustive: 0, solver, ..Options::quick(seed) };
            let (title, story) = match panics::catch(|| check(before, after, &options)) {
                Ok(verdict) if !verdict.is_proved() => {
                    self.refuted += u64::from(verdict.is_refuted());
                    continue;
                }
                Ok(_) => ("a wrong change is proved", describe(&example, "the change")),
                Err(message) => ("the prover panics", message),
            };
            let [before, after] = [before, after].map(|it| definitions(&it.to_string()));
            return Err((title, format!("{story}\n\nFrom:\n{before}To:\n{after}")));
        }
        Ok(())
    }
}

fn first_function(text: impl AsRef<[u8]>) -> Option<Function> {
    Module::parse(text.as_ref()).ok()?.functions().first().cloned()
}

/// The function of `text` after a change, as the `castopt` command would read it.
fn rewritten(text: &str, change: impl Fn(&mut Function) -> Option<()>) -> Option<Function> {
    let mut module = Module::parse(text).ok()?;
    change(&mut module.functions_mut()[0])?;
    first_function(module.to_bytes())
}

impl fmt::Display for Saboteur<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { planted, wrong, in_loops, refuted, .. } = self;
        write!(f, "{planted} changes planted: {wrong} wrong, {in_loops} of those with a loop; ")?;
        write!(f, "the prover refuted {refuted} and left the rest open")
    }
}
