//! Any bytes give an error, or a module that prints back unchanged.

#![no_main]

use castopt_fuzz::parse;
use castopt_fuzz_targets::keep;
use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};

fuzz_target!(|bytes: &[u8]| {
    if let Err(failure) = parse::check(bytes) {
        keep(&failure);
    }
});

// Starts from valid modules, and changes words as well as bytes.
fuzz_mutator!(|buffer: &mut [u8], size: usize, limit: usize, seed: u32| {
    let mut rng = fastrand::Rng::with_seed(seed.into());
    let mutant = match rng.u8(..16) {
        0..4 => parse::seeded(rng.u64(..)),
        4..10 => parse::mutate(&mut rng, &buffer[..size]),
        _ => return fuzzer_mutate(buffer, size, limit),
    };
    let size = mutant.len().min(limit);
    buffer[..size].copy_from_slice(&mutant[..size]);
    size
});
