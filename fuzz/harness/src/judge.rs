//! The interpreter as the judge of a result, with the fuzzer's settings.

use std::hash::BuildHasher;

use castopt_ir::{Constant, Function, Op, Value};
use castopt_verify::{Counterexample, Coverage, Options, Verdict, check_with_coverage};
use rustc_hash::FxBuildHasher;

/// Every input is tried if there are at most this many times as many as would be sampled.
const EXHAUSTIVE: u64 = 16;

/// Runs both functions on `inputs` edge-case and random inputs, which `before` decides.
pub(crate) fn judge(before: &Function, after: &Function, inputs: u32) -> (Verdict, Coverage) {
    let exhaustive = EXHAUSTIVE * u64::from(inputs);
    let insts = before.all_insts().map(|inst| (inst, before.inst(inst)));
    let seed = insts.fold(0, |seed, inst| FxBuildHasher.hash_one((seed, inst)));
    // opt brings in intrinsics whose results the interpreter can only make up.
    let derived = !after.all_insts().any(|inst| calls_unknown_intrinsic(after, inst));
    check_with_coverage(
        before,
        after,
        &Options { samples: inputs, exhaustive, derived, ..Options::quick(seed) },
    )
}

fn calls_unknown_intrinsic(function: &Function, inst: Value) -> bool {
    function.op(inst) == Op::Call
        && matches!(function.constant(function.operands(inst)[0]),
            Some(&Constant::Symbol(name)) if function.text(name).starts_with(b"llvm."))
}

/// An input on which `after` does what `before` cannot.
pub(crate) fn refute(
    before: &Function,
    after: &Function,
    inputs: u32,
) -> Option<Box<Counterexample>> {
    match judge(before, after, inputs).0 {
        Verdict::Refuted(example) => Some(example),
        _ => None,
    }
}

/// A counterexample in words, for a result that `optimizer` gave.
pub(crate) fn describe(example: &Counterexample, optimizer: &str) -> String {
    let Counterexample { arguments, before, after, .. } = example;
    let (arguments, before, after) = (arguments.join(", "), &before.text, &after.text);
    format!("@f({arguments}) {before}.\nAfter {optimizer} it {after}.")
}
