//! What the targets share.

use std::path::Path;

use castopt_fuzz::generate::{self, Config};
use castopt_fuzz::refine::Checker;
use castopt_fuzz::{Finding, Kind};
use castopt_ir::Function;
use libfuzzer_sys::arbitrary::Unstructured;

/// How many inputs each function is run on. libFuzzer tries many functions that are much alike.
pub const INPUTS: u32 = 12;

/// Enough for the largest functions.
const INPUT_BYTES: usize = 512;

/// Generates a function and checks the `refine` property, with a word on the run now and then.
pub fn refine(checker: &mut Checker, bytes: &[u8]) -> Function {
    let function = generate::function(&mut Unstructured::new(bytes), Config::default());
    checker.check(&function).unwrap_or_else(|failure| keep(&failure));
    if checker.tally.functions.is_multiple_of(20_000) {
        eprintln!("{}", checker.tally);
    }
    function
}

/// libFuzzer's own mutation, or now and then fresh bytes. By itself it would spend minutes on
/// inputs of a few bytes, which make functions of one instruction.
pub fn mutate(buffer: &mut [u8], size: usize, limit: usize, seed: u32) -> usize {
    let (mut rng, limit) = (fastrand::Rng::with_seed(seed.into()), limit.min(INPUT_BYTES));
    if size <= limit && rng.u8(..8) > 0 {
        return libfuzzer_sys::fuzzer_mutate(buffer, size, limit);
    }
    rng.fill(&mut buffer[..limit]);
    limit
}

/// Saves a finding under `fuzz/findings`.
///
/// # Panics
/// If it is a failure, so that libFuzzer stops and keeps the input.
pub fn keep(finding: &Finding) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("findings");
    let path = finding.save(&folder).expect("fuzz/findings can be written");
    match finding.kind {
        Kind::Failure => panic!("\n{finding}\nSaved as {}", path.display()),
        Kind::OptFault => eprintln!("{}: {}", finding.title, path.display()),
        Kind::Missed => {}
    }
}
