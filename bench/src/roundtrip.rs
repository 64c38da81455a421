//! `roundtrip`: real files come back unchanged without folds, and valid and settled with them.

use anyhow::{Result, ensure};
use duct::cmd;
use rayon::prelude::*;

use crate::inputs::{Input, Inputs};
use crate::{Bench, paths, tools};

fn check(bench: &Bench, input: &Input) -> Result<()> {
    let (castopt, text) = (&bench.castopt, paths::read(&input.path)?);
    ensure!(castopt.run(&["--passes=none"], &text)? == text, "--passes=none changes it");

    let folded = castopt.run(&["--threads=3"], &text)?;
    let assembler = tools::finish(&cmd!("llvm-as-22", "-disable-output").stdin_bytes(&*folded))?;
    // Broken debug info is only a warning.
    let complaints = String::from_utf8_lossy(&assembler.stderr);
    ensure!(assembler.status.success() && complaints.is_empty(), "llvm-as-22: {complaints}");

    ensure!(castopt.run(&["--threads=1"], &text)? == folded, "one thread gives other output");
    ensure!(castopt.fold(&folded)? == folded, "a second run changes the output");
    Ok(())
}

/// Runs `roundtrip`.
pub fn run(bench: &Bench, inputs: &Inputs) -> Result<()> {
    inputs.list()?.par_iter().for_each(|it| bench.targets.succeeds(check(bench, it), &it.name));
    Ok(())
}
