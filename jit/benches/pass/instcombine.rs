//! The time that LLVM's instcombine takes, by its own timer.

use std::io::Write;
use std::process::{Command, Output, Stdio};

use anyhow::{Context, Result, ensure};

use crate::samples::Sample;
use crate::timing::median;

fn run(program: &str, args: impl IntoIterator<Item = String>, input: &[u8]) -> Result<Output> {
    let mut command = Command::new(program);
    command.args(args).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().with_context(|| format!("cannot run {program}"))?;
    // LLVM's tools read all their input before they write.
    child.stdin.take().context("no pipe")?.write_all(input)?;
    let output = child.wait_with_output()?;
    ensure!(output.status.success(), "{program}: {}", String::from_utf8_lossy(&output.stderr));
    Ok(output)
}

/// The wall time of the pass alone, without the analyses that it asks for.
fn time_once(bitcode: &[u8]) -> Result<f64> {
    let args = ["-passes=instcombine<no-verify-fixpoint>", "-time-passes", "-disable-output"];
    let report = String::from_utf8(run("opt-22", args.map(String::from), bitcode)?.stderr)?;
    // A row ends in `WALL (PERCENT%) NAME`.
    let row = report.lines().find(|row| row.ends_with("InstCombinePass"));
    let wall = row.and_then(|row| row.rsplit_once('(')?.0.split_whitespace().next_back());
    Ok(wall.context("opt-22 reported no time for instcombine")?.parse()?)
}

/// The seconds that instcombine takes on a sample: the median of five runs.
pub fn seconds(sample: &Sample) -> Result<f64> {
    let mut total = 0.0;
    for (module, names) in &sample.modules {
        let picks = names.iter().map(|name| format!("--func={name}"));
        let bitcode = run("llvm-extract-22", picks.chain(["-o=-".into()]), module)?.stdout;
        total += median((0..5).map(|_| time_once(&bitcode)).collect::<Result<_>>()?);
    }
    Ok(total)
}
