//! `limits`: input past a stated limit is refused by name, quickly and in little memory.

use std::fs;
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, ensure};
use tempfile::NamedTempFile;

use crate::{Bench, tools};

const TIME: Duration = Duration::from_secs(1);

/// The cap on the process's writable memory, as a flag of `prlimit`: 512 MiB.
const MEMORY: &str = "--data=536870912";

/// `inner` inside `depth` pairs of `open` and `close`.
fn nested(open: &str, inner: &str, close: &str, depth: usize) -> String {
    [&open.repeat(depth), inner, &close.repeat(depth)].concat()
}

/// Modules past a limit: what each has, its text, and the limit that the error must name.
fn cases() -> Vec<(String, String, &'static str)> {
    let body =
        |instruction| format!("define void @f(ptr %p) {{\n  {instruction}\n  ret void\n}}\n");
    let mut cases = Vec::new();
    for depth in [300, 1_000_000] {
        let array = nested("[1 x ", "i8", "]", depth);
        let fields = nested("{ ", "i8", " }", depth);
        let sum = nested("add (i64 ", "ptrtoint (ptr @f to i64)", ", i64 1)", depth);
        let texts = [
            ("a global's type", format!("@g = external global {array}\n")),
            ("a named type", format!("%t = type {fields}\n")),
            ("an instruction's type", body(format!("%a = alloca {array}"))),
            ("an initializer", format!("@g = global i64 {sum}\ndeclare void @f()\n")),
            ("an operand", body(format!("store i64 {sum}, ptr %p"))),
        ];
        cases.extend(texts.map(|(what, text)| (format!("{what} {depth} deep"), text, "256")));
    }
    for width in ["i8388609", "i99999999999999999999"] {
        cases.push((width.to_owned(), body(format!("store {width} -1, ptr %p")), "8388608"));
    }
    cases
}

fn check_refusal(bench: &Bench, input: &Path, limit: &str) -> Result<()> {
    let words = ["prlimit".as_ref(), MEMORY.as_ref(), &*bench.castopt.path, input];
    let output = tools::finish(&tools::within(TIME, words))?;
    let errors = String::from_utf8_lossy(&output.stderr);
    let message = errors.lines().next().unwrap_or_default();
    ensure!(output.status.code() == Some(1), "{}, not 1: {message}", output.status);
    ensure!(errors.contains(limit), "the error does not name {limit}: {message}");
    Ok(())
}

/// Runs `limits`.
pub fn run(bench: &Bench) -> Result<()> {
    let file = NamedTempFile::new()?;
    let check = |what: &str, limit| {
        bench.targets.succeeds(check_refusal(bench, file.path(), limit), format!("refuses {what}"));
    };
    for (what, text, limit) in cases() {
        fs::write(&file, text)?;
        check(&what, limit);
    }
    // Sparse, so it takes no room on the disk.
    file.as_file().set_len((4 << 30) + 1)?;
    check("a file over 4 GiB", "4 GiB");
    Ok(())
}
