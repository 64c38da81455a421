//! Compiling a module to a program and running it.

use std::ffi::OsString;
use std::hash::Hash;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use duct::cmd;
use tempfile::TempDir;

use crate::{Bench, paths, tools};

/// How modules are compiled.
#[derive(clap::Args, Clone, Copy, Default, Hash)]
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
    /// A folder that holds `program`, made of the driver, the file `name` and any `more` files.
    fn link(&self, name: &str, contents: &[u8], more: &[PathBuf]) -> Result<TempDir> {
        let folder = TempDir::new()?;
        paths::write(&folder.path().join(name), contents)?;
        let flags = format!("-O{} -w -lm -o program {name}", self.level.level);
        let mut flags: Vec<OsString> = flags.split(' ').map(Into::into).collect();
        flags.extend(more.iter().map(Into::into));
        if let Some((source, headers)) = &self.driver {
            flags.extend([source.into(), "-I".into(), headers.into()]);
        }
        tools::stdout(&cmd("clang-22", flags).dir(folder.path())).context("clang-22 failed")?;
        Ok(folder)
    }

    /// What the command `words` prints in `folder`, given the input.
    fn start(&self, folder: &TempDir, words: &str, limit: Duration) -> Result<Vec<u8>> {
        let program = tools::within(limit, words.split(' ')).dir(folder.path());
        tools::stdout(&program.stdin_bytes(&*self.input)).context("the program failed")
    }

    /// What the program prints, or `None` if it takes over `limit`. It must exit with 0.
    fn run(&self, module: &[u8], limit: Duration) -> Result<Option<Vec<u8>>> {
        match self.start(&self.link("module.ll", module, &[])?, "./program", limit) {
            Err(error) if error.is::<tools::TimedOut>() => Ok(None),
            outcome => outcome.map(Some),
        }
    }

    /// What `compute` returns, from the disk if it has run with this harness and `key` before.
    fn cached(&self, key: impl Hash, compute: impl FnOnce() -> Result<Vec<u8>>) -> Result<Vec<u8>> {
        let driver = self.driver.as_ref().map(|(source, _)| paths::read(source)).transpose()?;
        tools::cached((self.level, driver, &self.input, key, self.limit), compute)
    }

    /// The counters of an instrumented `module` after a run, one to a line.
    pub fn block_counts(&self, module: &[u8]) -> Result<Vec<u8>> {
        self.cached(("blocks", module), || {
            let folder = self.link("module.ll", module, &[paths::workload("counts.c")])?;
            self.start(&folder, "./program", 10 * self.limit)?;
            paths::read(&folder.path().join("counts"))
        })
    }

    /// Cachegrind's count of the instructions that the machine code `object` executes, and what
    /// the program prints.
    pub fn instruction_counts(&self, object: &[u8]) -> Result<(String, Vec<u8>)> {
        let both = self.cached(("instructions", object), || {
            let folder = self.link("module.o", object, &[])?;
            let words = "valgrind --tool=cachegrind --cache-sim=no --cachegrind-out-file=counts \
                         ./program";
            let printed = self.start(&folder, words, 30 * self.limit)?;
            Ok([paths::read(&folder.path().join("counts"))?, printed].join(&0))
        })?;
        let end = both.iter().position(|&byte| byte == 0).context("the cache is damaged")?;
        Ok((String::from_utf8_lossy(&both[..end]).into_owned(), both[end + 1..].to_vec()))
    }

    /// What the original `module` prints, or `None` if it takes too long.
    pub fn reference(&self, module: &[u8]) -> Result<Option<Vec<u8>>> {
        let printed = self.cached(module, || {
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

/// Fails unless two runs printed the same.
pub fn same_output(expected: &[u8], printed: &[u8]) -> Result<()> {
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
