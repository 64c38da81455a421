//! Running castopt and the LLVM tools, and remembering what the slow ones printed.

use std::ffi::OsString;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use duct::{Expression, cmd};

use crate::paths;

/// The peer: the flag that has opt run InstCombine once.
pub const INSTCOMBINE: &str = "-passes=instcombine<no-verify-fixpoint>";

/// Past this, a tool is taken to hang.
pub const PATIENCE: Duration = Duration::from_secs(120);

/// The error for a command that [`within`] stopped.
#[derive(Debug, thiserror::Error)]
#[error("timed out")]
pub struct TimedOut;

/// The command `words`, stopped with its children if it takes over `limit`.
pub fn within(limit: Duration, words: impl IntoIterator<Item: Into<OsString>>) -> Expression {
    let seconds = OsString::from(limit.as_secs_f64().to_string());
    cmd("timeout", [seconds].into_iter().chain(words.into_iter().map(Into::into)))
}

/// The standard output of a command that must succeed.
pub fn stdout(command: &Expression) -> Result<Vec<u8>> {
    let output = finish(command)?;
    let errors = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.code() != Some(124), TimedOut);
    ensure!(output.status.success(), "{}: {}", output.status, errors.trim_end());
    Ok(output.stdout)
}

/// Runs a command to its end, whatever its exit status.
pub fn finish(command: &Expression) -> Result<std::process::Output> {
    let captured = command.stdout_capture().stderr_capture().unchecked();
    captured.run().with_context(|| format!("cannot run {command:?}"))
}

/// What `compute` returns, from the disk if it has run for this `key` before. The key must hold
/// everything that the result depends on.
pub fn cached(key: impl Hash, compute: impl FnOnce() -> Result<Vec<u8>>) -> Result<Vec<u8>> {
    let mut hasher = DefaultHasher::new();
    key.hash(&mut hasher);
    let path = paths::corpus(&format!("cache/{:016x}", hasher.finish()));
    if let Ok(known) = fs::read(&path) {
        return Ok(known);
    }
    let result = compute()?;
    paths::write(&path, &result)?;
    Ok(result)
}

/// The module `ir` after opt has run the pipeline that `flag` names.
pub fn opt(flag: &str, ir: &[u8]) -> Result<Vec<u8>> {
    stdout(&cmd!("opt-22", "-S", flag).stdin_bytes(ir)).context("opt-22 failed")
}

/// The module `ir` after InstCombine.
pub fn instcombine(ir: &[u8]) -> Result<Vec<u8>> {
    cached((INSTCOMBINE, ir), || opt(INSTCOMBINE, ir))
}

/// The module `ir` as LLVM prints it, one instruction to a line. Fails if it is not valid.
pub fn reprinted(ir: &[u8]) -> Result<Vec<u8>> {
    let flag = "-passes=verify";
    cached((flag, ir), || opt(flag, ir))
}

/// The object file that llc makes of the module `ir`.
pub fn llc(level: u8, ir: &[u8]) -> Result<Vec<u8>> {
    cached(("object", level, ir), || {
        let llc = cmd!("llc-22", format!("-O{level}"), "-filetype=obj", "-relocation-model=pic");
        stdout(&llc.stdin_bytes(ir)).context("llc-22 failed")
    })
}

/// The cargo that started us, or else the one on the path.
pub fn cargo() -> OsString {
    env::var_os("CARGO").unwrap_or_else(|| "cargo".into())
}

/// The binary under test.
pub struct Castopt {
    /// Where it is.
    pub path: PathBuf,
}

impl Castopt {
    /// The binary at `path`, or else the workspace's own, built for release.
    pub fn find(path: Option<&Path>) -> Result<Self> {
        if let Some(path) = path {
            let path = path.canonicalize().with_context(|| format!("no {}", path.display()))?;
            return Ok(Self { path });
        }
        let root = paths::workspace();
        cmd!(cargo(), "build", "--release", "--package", "castopt").dir(root).run()?;
        let target = env::var_os("CARGO_TARGET_DIR").unwrap_or_else(|| "target".into());
        Ok(Self { path: root.join(target).join("release/castopt") })
    }

    /// What castopt prints for the module `ir` under `flags`. A hang is an error.
    pub fn run(&self, flags: &[&str], ir: &[u8]) -> Result<Vec<u8>> {
        let words = [self.path.as_os_str()].into_iter().chain(flags.iter().map(AsRef::as_ref));
        stdout(&within(PATIENCE, words).stdin_bytes(ir)).context("castopt failed")
    }

    /// The module `ir` after castopt's default folds.
    pub fn fold(&self, ir: &[u8]) -> Result<Vec<u8>> {
        self.run(&[], ir)
    }
}
