//! Generated functions go through castopt at once, and through opt in batches.

#![no_main]

use std::cell::RefCell;

use castopt_fuzz::differential::Differential;
use castopt_fuzz_targets::{INPUTS, Refine, keep, mutate};
use castopt_ir::Function;
use libfuzzer_sys::{Corpus, fuzz_mutator, fuzz_target};

/// Batches grow up to this size. The first is one function, so that a missing opt shows at once
/// and a single input can be run again.
const MAX_BATCH: usize = 4096;
/// The missed folds, and the faults of opt, that are reduced and saved from each batch.
const REDUCTIONS: usize = 2;

struct Session {
    refine: Refine,
    differential: Differential,
    batch: Vec<Function>,
    batch_size: usize,
}

thread_local!(static SESSION: RefCell<Session> = RefCell::new(Session {
    refine: Refine::default(),
    differential: Differential::new(INPUTS, REDUCTIONS),
    batch: Vec::new(),
    batch_size: 1,
}));

impl Session {
    fn add(&mut self, bytes: &[u8]) -> Corpus {
        let (function, corpus) = self.refine.check(bytes);
        self.batch.push(function);
        if self.batch.len() == self.batch_size {
            self.compare();
        }
        corpus
    }

    fn compare(&mut self) {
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

fuzz_target!(|bytes: &[u8]| -> Corpus { SESSION.with_borrow_mut(|session| session.add(bytes)) });

fuzz_mutator!(|buffer: &mut [u8], size: usize, limit: usize, seed: u32| {
    mutate(buffer, size, limit, seed)
});
