//! `interpret`: the speed of `castopt run` beside LLVM's interpreter, on integer loops.

use std::time::Duration;

use anyhow::{Result, ensure};
use duct::{Expression, cmd};

use crate::measure::median_times;
use crate::report::Table;
use crate::{Bench, paths, tools};

/// How many times lli's speed is wanted.
const SPEEDUP: f64 = 2.0;

/// The number that a command prints; or its exit status, if it prints nothing.
fn result(command: &Expression) -> Result<Option<i32>> {
    let output = tools::finish(command)?;
    ensure!(output.stderr.is_empty(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8_lossy(&output.stdout).trim().parse().ok().or(output.status.code()))
}

/// Runs `interpret`.
pub fn run(bench: &Bench) -> Result<()> {
    let mut table = Table::new(&["loop", "castopt ms", "lli ms", "ratio"]);
    for name in ["hash.ll", "collatz.ll"] {
        let file = paths::workload(name);
        let commands =
            [cmd!(&bench.castopt.path, "run", &file), cmd!("lli-22", "-force-interpreter", &file)];
        let (found, expected) = (result(&commands[0])?, result(&commands[1])?);
        ensure!(found == expected, "{name}: castopt gives {found:?}, lli {expected:?}");
        let runs = commands.map(|command| move || result(&command).map(drop));
        let [ours, theirs] = median_times(runs, 3, Duration::ZERO)?;
        bench.targets.at_least(format!("{name}: times lli's speed"), theirs / ours, SPEEDUP);
        table.figures(name, &[ours, theirs, theirs / ours], 1);
    }
    println!("\n{table}");
    Ok(())
}
