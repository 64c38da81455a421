//! Compiling a module to a program and running it.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use duct::cmd;
use tempfile::TempDir;

use crate::{Bench, paths, tools};

/// How modules are compiled.
#[derive(clap::Args, Clone, Copy, Hash)]
pub struct Level {
    /// clang's optimization level; above 0 it acts on flags, so a wrong `nsw` can show
    #[arg(short = 'O', value_name = "LEVEL", default_value_t = 0)]
    level: u8,
}

/// All that a run needs besides the module.
pub struct Harness {
    pub level: Level,
    /// The C file with `main`, unless the module has it, and the folder of its headers.
    pub driver: Option<(PathBuf, PathBuf)>,
    /// Standard input.
    pub input: Vec<u8>,
    /// How long the original may run. A folded program gets ten times that.
    pub limit: Duration,
}

impl Harness {
    /// What the program prints, or `None` if it takes over `limit`. It must exit with 0.
    fn run(&self, module: &[u8], limit: Duration) -> Result<Option<Vec<u8>>> {
        let folder = TempDir::new()?;
        let flags = format!("-O{} -w -lm -o program -x ir -", self.level.level);
        let mut flags: Vec<OsString> = flags.split(' ').map(Into::into).collect();
        if let Some((source, headers)) = &self.driver {
            flags.extend(["-xc".into(), source.into(), "-I".into(), headers.into()]);
        }
        let clang = cmd("clang-22", flags).dir(folder.path()).stdin_bytes(module);
        tools::stdout(&clang).context("clang-22 failed")?;

        let program = tools::within(limit, ["./program"]).dir(folder.path());
        match tools::stdout(&program.stdin_bytes(&*self.input)) {
            Err(error) if error.is::<tools::TimedOut>() => Ok(None),
            outcome => outcome.map(Some).context("the program failed"),
        }
    }

    /// What the original `module` prints, or `None` if it takes too long.
    pub fn reference(&self, module: &[u8]) -> Result<Option<Vec<u8>>> {
        let driver = self.driver.as_ref().map(|(source, _)| paths::read(source)).transpose()?;
        let printed = tools::cached((self.level, driver, &self.input, module, self.limit), || {
            let printed = self.run(module, self.limit)?;
            ensure!(printed.as_ref().is_none_or(|it| !it.is_empty()), "the program prints nothing");
            Ok(printed.unwrap_or_default())
        })?;
        Ok(Some(printed).filter(|it| !it.is_empty()))
    }

    /// Fails unless `module`, once castopt has folded it, prints `expected`.
    pub fn check(&self, bench: &Bench, module: &[u8], expected: &[u8]) -> Result<()> {
        let printed = self.run(&bench.castopt.fold(module)?, 10 * self.limit)?;
        same_output(expected, &printed.context("the program timed out")?)
    }
}

fn same_output(expected: &[u8], printed: &[u8]) -> Result<()> {
    let [before, after] = [expected, printed].map(String::from_utf8_lossy);
    if let Some((before, after)) = before.lines().zip(after.lines()).find(|(a, b)| a != b) {
        bail!("it prints `{after}` in place of `{before}`");
    }
    ensure!(expected == printed, "it prints {} bytes, not {}", printed.len(), expected.len());
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_difference_in_output_is_an_error() {
        assert!(same_output(b"a\nb\n", b"a\nb\n").is_ok());
        assert!(same_output(b"a\nb\n", b"a\n").is_err());
        let error = same_output(b"a\nb\n", b"a\nc\n").unwrap_err();
        assert_eq!(error.to_string(), "it prints `c` in place of `b`");
    }
}
