//! `interpret`: the speed of `castopt run` beside LLVM's interpreter, on integer loops.

use std::path::Path;
use std::time::Instant;

use anyhow::{Result, ensure};
use duct::{Expression, cmd};

use crate::report::Table;
use crate::{Bench, tools};

/// How many times lli's speed is wanted.
const SPEEDUP: f64 = 2.0;
const ROUNDS: usize = 3;

/// The seconds that a run takes, and what it prints; or its exit status, if it prints nothing.
fn timed(command: &Expression) -> Result<(f64, Option<i32>)> {
    let start = Instant::now();
    let output = tools::finish(command)?;
    let printed = String::from_utf8_lossy(&output.stdout).trim().parse().ok();
    ensure!(output.stderr.is_empty(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok((start.elapsed().as_secs_f64(), printed.or(output.status.code())))
}

/// Runs `interpret`.
pub fn run(bench: &Bench) -> Result<()> {
    let mut table = Table::new(&["loop", "castopt s", "lli s", "ratio"]);
    for name in ["hash.ll", "collatz.ll"] {
        let file = Path::new(env!("CARGO_MANIFEST_DIR")).join("workloads").join(name);
        let (mut ours, mut theirs) = (f64::INFINITY, f64::INFINITY);
        for _ in 0..ROUNDS {
            let (our_time, result) = timed(&cmd!(&bench.castopt.path, "run", &file))?;
            let (their_time, expected) = timed(&cmd!("lli-22", "-force-interpreter", &file))?;
            ensure!(result == expected, "{name}: castopt gives {result:?}, lli {expected:?}");
            (ours, theirs) = (ours.min(our_time), theirs.min(their_time));
        }
        bench.targets.at_least(format!("{name}: times lli's speed"), theirs / ours, SPEEDUP);
        let [a, b, c] = [ours, theirs, theirs / ours].map(|it| format!("{it:.2}"));
        table.row(&[&name, &a, &b, &c]);
    }
    println!("\n{table}");
    Ok(())
}
