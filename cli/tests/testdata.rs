//! Runs each file under `testdata/` as a named test.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anstream::adapter::strip_str;
use castopt_filecheck::{Outcome, Runner, find_tests};
use libtest_mimic::{Arguments, Trial};

fn main() -> ExitCode {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("testdata");
    let trial = |path: PathBuf| {
        let name = path.strip_prefix(&root).unwrap_or(&path).display().to_string();
        Trial::test(name, move || match Runner::new(env!("CARGO_BIN_EXE_castopt")).run(&path) {
            Outcome::Failed(report) => Err(strip_str(&report).into()),
            _ => Ok(()),
        })
    };
    let tests = find_tests(&root).unwrap_or_else(|error| panic!("{error}"));
    libtest_mimic::run(&Arguments::from_args(), tests.into_iter().map(trial).collect()).exit_code()
}
