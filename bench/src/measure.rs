//! The wall time and peak memory of whole processes.

use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use tempfile::{NamedTempFile, TempDir};

use crate::tools;

/// A command that reads one file and writes another.
pub struct Job {
    words: Vec<OsString>,
    /// Holds the output, and deletes it.
    _folder: TempDir,
}

impl Job {
    /// `program FLAGS input -o OUTPUT`, with a scratch file for the output.
    pub fn new(program: impl AsRef<Path>, flags: &[&str], input: &Path) -> Result<Self> {
        let folder = TempDir::new()?;
        let mut words = vec![program.as_ref().into()];
        words.extend(flags.iter().map(OsString::from));
        words.extend([input.into(), "-o".into(), folder.path().join("out.ll").into()]);
        Ok(Self { words, _folder: folder })
    }

    /// Runs it once. Capturing its output would take threads, and a good part of a short run.
    pub fn run(&self) -> Result<()> {
        let mut command = Command::new(&self.words[0]);
        let status = command.args(&self.words[1..]).stderr(Stdio::null()).status()?;
        ensure!(status.success(), "{command:?}: {status}");
        Ok(())
    }

    /// The peak resident memory of one run, in MiB. Fails if that takes over `limit`, so it is
    /// also the safe first run of a job that may hang.
    pub fn peak_memory(&self, limit: Duration) -> Result<f64> {
        // Linux counts the parent's memory into a child's peak, so a small parent goes between.
        let report = NamedTempFile::new()?;
        let mut words = vec!["time".into(), "--format=%M".into(), "--output".into()];
        words.push(report.path().into());
        words.extend(self.words.iter().cloned());
        tools::stdout(&tools::within(limit, words))?;
        Ok(std::fs::read_to_string(report)?.trim().parse::<f64>()? / 1024.0)
    }
}

/// The most that ten times the input may multiply the time by.
pub const LINEAR: f64 = 15.0;

/// The median wall time of each job, in milliseconds, over at least `rounds` rounds and a second.
pub fn time_jobs<const N: usize>(jobs: [&Job; N], rounds: usize) -> Result<[f64; N]> {
    median_times(jobs.map(|job| || job.run()), rounds, Duration::from_secs(1))
}

/// The median wall time of each of `runs`, in milliseconds. They take turns, so that all meet the
/// same noise, for at least `rounds` rounds and at least `time`.
pub fn median_times<const N: usize>(
    runs: [impl Fn() -> Result<()>; N],
    rounds: usize,
    time: Duration,
) -> Result<[f64; N]> {
    let mut samples = [const { Vec::new() }; N];
    let first_start = Instant::now();
    while samples[0].len() < rounds || first_start.elapsed() < time {
        for (run, times) in runs.iter().zip(&mut samples) {
            let start = Instant::now();
            run()?;
            times.push(start.elapsed());
        }
    }
    Ok(samples.map(|mut times| {
        times.sort();
        times[times.len() / 2].as_secs_f64() * 1e3
    }))
}
