//! The LLVM programs that are run.

use std::ffi::OsString;
use std::time::Duration;

use anyhow::{Context, Result};

/// Past this, a program is taken to hang.
const PATIENCE: Duration = Duration::from_secs(20);

/// A program, which an environment variable may name.
#[derive(Clone, Debug)]
pub(super) struct Tool {
    variable: &'static str,
    pub program: OsString,
}

/// How a program that could be started came to an end.
pub(super) enum Exit {
    /// With this on its standard output.
    Success(Vec<u8>),
    /// With a complaint about its input.
    Refusal(String),
    /// By a signal, or not at all.
    Crash(String),
}

impl Tool {
    pub fn new(variable: &'static str, default: &str) -> Self {
        Self { variable, program: std::env::var_os(variable).unwrap_or_else(|| default.into()) }
    }

    pub fn run(&self, args: &[&str], input: impl Into<Vec<u8>>) -> Result<Exit> {
        let Self { variable, program } = self;
        let command = duct::cmd(program, args).stdin_bytes(input).stdout_capture().stderr_capture();
        let command = command.env("LLVM_DISABLE_SYMBOLIZATION", "1").unchecked();
        let advice = format!("install LLVM 22, or set {variable} to the program's path");
        let child = command
            .start()
            .with_context(|| format!("cannot run `{}`: {advice}", program.display()))?;
        if child.wait_timeout(PATIENCE)?.is_none() {
            child.kill()?;
            return Ok(Exit::Crash(format!("no answer in {PATIENCE:?}")));
        }
        let output = child.into_output()?;
        let errors = String::from_utf8_lossy(&output.stderr);
        let errors = errors.lines().take(3).collect::<Vec<_>>().join("\n");
        Ok(match output.status.code() {
            Some(0) => Exit::Success(output.stdout),
            Some(_) => Exit::Refusal(errors),
            None => Exit::Crash(format!("{}\n{errors}", output.status)),
        })
    }
}
