//! A generated function folds to one that is valid, right, no larger, and final.

#![no_main]

use std::cell::RefCell;

use castopt_fuzz_targets::{Refine, mutate};
use libfuzzer_sys::{Corpus, fuzz_mutator, fuzz_target};

thread_local!(static REFINE: RefCell<Refine> = RefCell::default());

fuzz_target!(|bytes: &[u8]| -> Corpus { REFINE.with_borrow_mut(|refine| refine.check(bytes).1) });

fuzz_mutator!(|buffer: &mut [u8], size: usize, limit: usize, seed: u32| {
    mutate(buffer, size, limit, seed)
});
