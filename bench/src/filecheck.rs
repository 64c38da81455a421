//! `filecheck`: the speed of `castopt filecheck` beside FileCheck, and its growth with the input.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use crate::measure::{LINEAR, median_times};
use crate::report::{Table, geometric_mean};
use crate::{Bench, paths, tools};

/// How many times FileCheck's speed is wanted.
const SPEEDUP: f64 = 2.0;

/// Makes the check for the line of this number, which reads `%v8 = add i32 %v7, 7`.
type Shape = fn(usize) -> String;

const SHAPES: [(&str, Shape); 6] = [
    ("CHECK", |n| format!("CHECK: add i32 %v{n}, {n}")),
    ("CHECK-NEXT, variables", |n| match n {
        0 => "CHECK: [[V0:%.*]] = add i32 %v0, 0".to_owned(),
        _ => format!("CHECK-NEXT: [[V{n}:%.*]] = add i32 [[V{}]], {n}", n - 1),
    }),
    ("numbers", |n| format!("CHECK: , [[#N:{}]]", if n == 0 { "" } else { "N+1" })),
    ("CHECK-LABEL", |n| format!("CHECK-LABEL: i32 %v{n},")),
    ("CHECK-DAG", |n| format!("CHECK-DAG: add i32 %v{n}, {{{{[0-9]+}}}}")),
    ("CHECK-NOT", |n| format!("CHECK-NOT: sub i32 %v{n},")),
];

/// A check file and an input on disk.
struct Case {
    folder: TempDir,
    flags: Vec<String>,
}

impl Case {
    /// Takes its prefixes from the first RUN line of `checks` that calls FileCheck.
    fn new(checks: &str, input: &str) -> Result<Self> {
        let folder = TempDir::new()?;
        fs::write(folder.path().join("checks"), checks)?;
        fs::write(folder.path().join("input"), input)?;
        let run = checks.lines().find(|line| line.contains("RUN:") && line.contains("FileCheck"));
        let words = run.into_iter().flat_map(str::split_whitespace);
        let flags = words.filter(|word| word.contains("-check-prefix")).map(String::from).collect();
        Ok(Self { folder, flags })
    }

    /// Whether `program` accepts the input. The runs are too short to pay for the threads that
    /// capturing their output would take.
    fn is_accepted(&self, program: &[&OsStr]) -> Result<bool> {
        let mut command = Command::new(program[0]);
        command.args(&program[1..]).arg(self.folder.path().join("checks")).args(&self.flags);
        command.stdin(File::open(self.folder.path().join("input"))?).stderr(Stdio::null());
        Ok(command.status().with_context(|| format!("cannot run {command:?}"))?.success())
    }

    /// The median time of each program, in milliseconds.
    fn times<const N: usize>(&self, programs: [&[&OsStr]; N], rounds: usize) -> Result<[f64; N]> {
        let runs = programs.map(|program| || self.is_accepted(program).map(drop));
        median_times(runs, rounds, Duration::ZERO)
    }
}

/// Times both programs on LLVM's InstCombine tests, against opt's output.
fn beside_filecheck(bench: &Bench, ours: &[&OsStr]) -> Result<()> {
    let theirs = &["FileCheck-22".as_ref()];
    let mut times = [("whole", Vec::new()), ("one line removed", Vec::new())];
    for path in paths::ir_files(&paths::shared("llvm-tests/InstCombine"))? {
        let checks = String::from_utf8(paths::read(&path)?)?;
        let output = String::from_utf8(tools::instcombine(checks.as_bytes())?)?;
        let mut lines: Vec<_> = output.split_inclusive('\n').collect();
        lines.remove(lines.len() / 2);
        for ((_, times), input) in times.iter_mut().zip([&output, &lines.concat()]) {
            let case = Case::new(&checks, input)?;
            let agree = case.is_accepted(ours)? == case.is_accepted(theirs)?;
            ensure!(agree, "the verdicts on {} differ", path.display());
            times.push(case.times([ours, theirs], 11)?);
        }
    }
    let mut table = Table::new(&["input", "castopt ms", "FileCheck ms", "ratio", "mean ratio"]);
    for (input, times) in times {
        let [our_total, their_total] =
            [0, 1].map(|who| times.iter().map(|it| it[who]).sum::<f64>());
        let mean = geometric_mean(times.iter().map(|[ours, theirs]| theirs / ours));
        let ratio = their_total / our_total;
        bench.targets.at_least(format!("{input}: times FileCheck's speed"), ratio, SPEEDUP);
        table.figures(input, &[our_total, their_total, ratio, mean], 2);
    }
    println!("\n{table}");
    Ok(())
}

/// Times each shape of check file at two sizes.
fn growth(bench: &Bench, ours: &[&OsStr]) -> Result<()> {
    let mut table = Table::new(&["checks", "10,000 lines ms", "100,000 lines ms", "ratio"]);
    for (name, shape) in SHAPES {
        let time = |lines: usize| {
            let checks: String = (0..lines).map(|n| shape(n) + "\n").collect();
            let input: String =
                (0..lines).map(|n| format!("  %v{} = add i32 %v{n}, {n}\n", n + 1)).collect();
            let case = Case::new(&checks, &input)?;
            ensure!(case.is_accepted(ours)?, "{name}: the input is rejected");
            case.times([ours], 5)
        };
        let ([small], [large]) = (time(10_000)?, time(100_000)?);
        let what = format!("{name}: time for ten times the lines");
        bench.targets.at_most(what, large / small, LINEAR);
        table.figures(name, &[small, large, large / small], 1);
    }
    println!("\n{table}");
    Ok(())
}

/// Runs `filecheck`.
pub fn run(bench: &Bench) -> Result<()> {
    let ours = [bench.castopt.path.as_os_str(), "filecheck".as_ref()];
    beside_filecheck(bench, &ours)?;
    growth(bench, &ours)
}
