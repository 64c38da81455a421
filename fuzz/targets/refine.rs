//! A generated function folds to one that is valid, right, no larger, and final.

#![no_main]

use std::cell::RefCell;

use castopt_fuzz::refine::Checker;
use castopt_fuzz_targets::{INPUTS, mutate, refine};

thread_local!(static CHECKER: RefCell<Checker> = Checker::new(Default::default(), INPUTS).into());

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    CHECKER.with_borrow_mut(|checker| refine(checker, bytes));
});

libfuzzer_sys::fuzz_mutator!(|buffer: &mut [u8], size: usize, limit: usize, seed: u32| {
    mutate(buffer, size, limit, seed)
});
