//! Whole programs in the JIT: the time from text to output beside `lli`'s, and what the pass saves.
//!
//! `cargo bench -p castopt-jit --bench programs`; it needs clang, opt, lli, valgrind and the
//! corpus's sources. It fails if a target is missed.

#[path = "../tests/c_programs/support.rs"]
mod support;

use std::ffi::OsStr;
use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use duct::{Expression, cmd};

use support::{Program, example, output, package};

/// Prints a figure beside its target, and says whether it meets it.
fn meets(what: &str, [ours, theirs]: [f64; 2], unit: &str, target: f64) -> bool {
    let (ratio, verdict) = (ours / theirs, if ours <= theirs * target { "" } else { "  MISSED" });
    println!(
        "{what:<44} {ours:>9.3} / {theirs:>9.3} {unit:<8} = {ratio:.3}, at most {target:.3}{verdict}"
    );
    verdict.is_empty()
}

/// The least time of a few runs, in seconds.
fn time(command: &Expression, expected: &str) -> Result<f64> {
    (0..3).try_fold(f64::INFINITY, |best, _| {
        let start = Instant::now();
        ensure!(output(command)? == expected, "{command:?} prints something else");
        Ok(best.min(start.elapsed().as_secs_f64()))
    })
}

/// The millions of instructions that an example's generated code executes, with the pass and
/// without. That is the code for which valgrind has no name.
fn executed(example: &Path, args: &[&OsStr], input: &Path) -> Result<[f64; 2]> {
    let count = |flags: &[&str]| -> Result<f64> {
        let file = tempfile::NamedTempFile::new()?;
        let out = format!("--cachegrind-out-file={}", file.path().display());
        let options = ["-q", "--tool=cachegrind", "--cache-sim=no", &out].map(OsStr::new);
        let all =
            options.into_iter().chain([example.as_os_str()]).chain(flags.iter().map(OsStr::new));
        output(&cmd("valgrind", all.chain(args.iter().copied())).stdin_path(input).stderr_null())?;
        let counts = std::fs::read_to_string(file)?;
        let unnamed = counts.split_once("fn=???\n0 ").and_then(|(_, rest)| rest.lines().next());
        Ok(unnamed.context("valgrind saw no generated code")?.parse::<f64>()? / 1e6)
    };
    Ok([count(&[])?, count(&["--no-fold"])?])
}

fn main() -> Result<()> {
    let [run, tally, arrays] = ["run", "tally", "arrays"].map(|name| example(name, "release"));
    let (run, tally, zstd) = (run?, tally?, Program::zstd()?);
    let mut all_met = true;
    let expected = output(&cmd!(&zstd.native, "short").stdin_path(&zstd.input))?;
    for ((form, file), target) in zstd.forms.iter().zip([0.6, 0.95]) {
        let [ours, lli] = [run.as_os_str(), OsStr::new("lli-22")]
            .map(|tool| time(&cmd!(tool, file, "short").stdin_path(&zstd.input), &expected));
        all_met &= meets(
            &format!("zstd, {form}: text to output, against lli"),
            [ours?, lli?],
            "s",
            1.0 / 3.0,
        );
        let counts = executed(&run, &[file.as_os_str()], &zstd.input)?;
        all_met &=
            meets(&format!("zstd, {form}: executed, against no pass"), counts, "million", target);
    }
    for name in ["primes", "collatz"] {
        let file = package().join(format!("examples/tally/{name}.tally"));
        let counts = executed(&tally, &[file.as_os_str()], &file)?;
        all_met &=
            meets(&format!("tally, {name}: executed, against no pass"), counts, "million", 1.0);
    }
    // Its rows come in pairs, without the pass and with it. Times differ by a little from run to run.
    let table = output(&cmd!(arrays?))?;
    let rows =
        Vec::from_iter(table.lines().skip(1).map(|row| Vec::from_iter(row.split_whitespace())));
    for pair in rows.chunks_exact(2) {
        let [plain, folded] = [0, 1].map(|row| pair[row][pair[row].len() - 1].parse());
        let what = format!("arrays, {} at {}: time, against no pass", pair[0][0], pair[0][1]);
        all_met &= meets(&what, [folded?, plain?], "ns", 1.05);
    }
    ensure!(all_met, "a target is missed");
    Ok(())
}
