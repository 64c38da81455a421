//! `filecheck`: the speed of `castopt filecheck` beside FileCheck, and its growth with the input.

use std::fs::{self, File};
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use crate::report::{Table, geometric_mean};
use crate::{Bench, paths, tools};

/// How many times FileCheck's speed is wanted.
const SPEEDUP: f64 = 2.0;

/// The most that ten times the lines may multiply the time by.
const SLOWDOWN: f64 = 15.0;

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

    /// The verdict of `program`, and its median time in milliseconds. The runs are too short to
    /// pay for the threads that capturing their output would take.
    fn time(&self, program: impl Fn() -> Command, rounds: usize) -> Result<(bool, f64)> {
        let mut samples = Vec::new();
        for _ in 0..rounds {
            let mut command = program();
            command.arg(self.folder.path().join("checks")).args(&self.flags);
            command.stdin(File::open(self.folder.path().join("input"))?).stderr(Stdio::null());
            let start = Instant::now();
            let status = command.status().with_context(|| format!("cannot run {command:?}"))?;
            samples.push((start.elapsed(), status.success()));
        }
        samples.sort();
        let (time, accepted) = samples[rounds / 2];
        Ok((accepted, time.as_secs_f64() * 1e3))
    }
}

fn ours(bench: &Bench) -> Command {
    let mut command = Command::new(&bench.castopt.path);
    command.arg("filecheck");
    command
}

/// Times both programs on LLVM's InstCombine tests, against opt's output.
fn beside_filecheck(bench: &Bench) -> Result<()> {
    let mut times = [("whole", Vec::new()), ("one line removed", Vec::new())];
    for path in paths::ir_files(&paths::shared("llvm-tests/InstCombine"))? {
        let checks = String::from_utf8(paths::read(&path)?)?;
        let output = String::from_utf8(tools::instcombine(checks.as_bytes())?)?;
        let mut lines: Vec<_> = output.split_inclusive('\n').collect();
        lines.remove(lines.len() / 2);
        for ((_, times), input) in times.iter_mut().zip([&output, &lines.concat()]) {
            let case = Case::new(&checks, input)?;
            let (accepted, our_time) = case.time(|| ours(bench), 11)?;
            let (expected, their_time) = case.time(|| Command::new("FileCheck-22"), 11)?;
            ensure!(accepted == expected, "the verdicts on {} differ", path.display());
            times.push((our_time, their_time));
        }
    }
    let mut table = Table::new(&["input", "castopt ms", "FileCheck ms", "ratio", "mean ratio"]);
    for (input, times) in times {
        let (our_total, their_total) =
            times.iter().fold((0.0, 0.0), |sum, it| (sum.0 + it.0, sum.1 + it.1));
        let mean = geometric_mean(times.iter().map(|(ours, theirs)| theirs / ours));
        let ratio = their_total / our_total;
        bench.targets.at_least(format!("{input}: times FileCheck's speed"), ratio, SPEEDUP);
        let [a, b, c, d] = [our_total, their_total, ratio, mean].map(|it| format!("{it:.2}"));
        table.row(&[&input, &a, &b, &c, &d]);
    }
    println!("\n{table}");
    Ok(())
}

/// Times each shape of check file at two sizes.
fn growth(bench: &Bench) -> Result<()> {
    let mut table = Table::new(&["checks", "10,000 lines ms", "100,000 lines ms", "ratio"]);
    for (name, shape) in SHAPES {
        let time = |lines: usize| {
            let checks: String = (0..lines).map(|n| shape(n) + "\n").collect();
            let input: String =
                (0..lines).map(|n| format!("  %v{} = add i32 %v{n}, {n}\n", n + 1)).collect();
            let (accepted, time) = Case::new(&checks, &input)?.time(|| ours(bench), 5)?;
            ensure!(accepted, "{name}: the input is rejected");
            Ok(time)
        };
        let (small, large) = (time(10_000)?, time(100_000)?);
        bench.targets.at_most(
            format!("{name}: time for ten times the lines"),
            large / small,
            SLOWDOWN,
        );
        let [a, b, c] = [small, large, large / small].map(|it| format!("{it:.1}"));
        table.row(&[&name, &a, &b, &c]);
    }
    println!("\n{table}");
    Ok(())
}

/// Runs `filecheck`.
pub fn run(bench: &Bench) -> Result<()> {
    beside_filecheck(bench)?;
    growth(bench)
}
