//! What the targets share.

use std::collections::BTreeSet;
use std::path::Path;

use castopt_fuzz::generate;
use castopt_fuzz::refine::Checker;
use castopt_fuzz::{Finding, Kind};
use castopt_ir::Function;
use libfuzzer_sys::Corpus;

/// How many inputs each function is run on. libFuzzer tries many functions that are much alike.
pub const INPUTS: u32 = 7;

/// Enough for the largest functions.
const INPUT_BYTES: usize = 256;

/// libFuzzer looks at the coverage of one in this many of the inputs that fire nothing new.
const REVIEWED: u64 = 256;

/// Checks the `refine` property on the functions that libFuzzer's inputs stand for.
pub struct Refine {
    checker: Checker,
    /// The rules that have fired together.
    pairs: BTreeSet<[&'static str; 2]>,
}

impl Default for Refine {
    fn default() -> Self {
        Self { checker: Checker::new(Default::default(), INPUTS), pairs: BTreeSet::new() }
    }
}

impl Refine {
    /// Checks an input's function, and says whether libFuzzer should look at its coverage. Most of
    /// that is the interpreter's, and going through it takes longer than the check.
    pub fn check(&mut self, bytes: &[u8]) -> (Function, Corpus) {
        let function = generate::guided(bytes);
        let fired = self.checker.check(&function).inspect_err(keep).unwrap_or_default();
        let (tally, known) = (&self.checker.tally, self.pairs.len());
        if tally.functions.is_multiple_of(20_000) {
            eprintln!("{tally}");
        }
        self.pairs.extend(fired.iter().flat_map(|&a| fired.iter().map(move |&b| [a, b])));
        let is_notable = self.pairs.len() > known || tally.functions % REVIEWED == 1;
        (function, if is_notable { Corpus::Keep } else { Corpus::Reject })
    }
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
