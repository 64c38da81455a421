//! What the targets share.

use std::path::Path;

use castopt_fuzz::generate::{self, Config};
use castopt_fuzz::refine::Checker;
use castopt_fuzz::{Finding, Kind};
use castopt_ir::Function;
use libfuzzer_sys::arbitrary::Unstructured;

/// How many inputs each function is run on. libFuzzer tries many functions that are much alike.
pub const INPUTS: u32 = 12;

/// Generates a function and checks the `refine` property, with a word on the run now and then.
pub fn refine(checker: &mut Checker, bytes: &[u8]) -> Function {
    let function = generate::function(&mut Unstructured::new(bytes), Config::default());
    checker.check(&function).unwrap_or_else(|failure| keep(&failure));
    if checker.tally.functions.is_multiple_of(20_000) {
        eprintln!("{}", checker.tally);
    }
    function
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
