//! Generated functions go through castopt at once, and through opt in batches.

#![no_main]

use std::cell::RefCell;

use castopt_fuzz::differential::Differential;
use castopt_fuzz::refine::Checker;
use castopt_fuzz_targets::{INPUTS, keep, mutate, refine};
use castopt_ir::Function;

/// Batches grow up to this size. The first is one function, so that a missing opt shows at once
/// and a single input can be run again.
const MAX_BATCH: usize = 2048;
/// The missed folds, and the faults of opt, that are reduced and saved from each batch.
const REDUCTIONS: usize = 4;

struct Session {
    checker: Checker,
    differential: Differential,
    batch: Vec<Function>,
    batch_size: usize,
}

thread_local!(static SESSION: RefCell<Session> = RefCell::new(Session {
    checker: Checker::new(Default::default(), INPUTS),
    differential: Differential::new(INPUTS, REDUCTIONS),
    batch: Vec::new(),
    batch_size: 1,
}));

impl Session {
    fn add(&mut self, bytes: &[u8]) {
        self.batch.push(refine(&mut self.checker, bytes));
        if self.batch.len() < self.batch_size {
            return;
        }
        match self.differential.check(&std::mem::take(&mut self.batch)) {
            Ok(findings) => findings.iter().for_each(keep),
            Err(error) => {
                eprintln!("error: {error:#}");
                std::process::exit(1);
            }
        }
        eprintln!("{}", self.differential);
        self.batch_size = MAX_BATCH.min(4 * self.batch_size);
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| SESSION.with_borrow_mut(|session| session.add(bytes)));

libfuzzer_sys::fuzz_mutator!(|buffer: &mut [u8], size: usize, limit: usize, seed: u32| {
    mutate(buffer, size, limit, seed)
});
