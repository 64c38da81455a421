//! The text of real and of hard files is read, kept and printed as LLVM understands it.

use std::fs;
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use castopt_filecheck::find_tests;
use castopt_ir::{Function, Module};
use rayon::prelude::*;

const CASTOPT: &str = env!("CARGO_BIN_EXE_castopt");

/// The `.ll` files under some folders of `../shared`.
fn files(folders: &[&str]) -> Vec<PathBuf> {
    let shared = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared");
    folders.iter().flat_map(|folder| find_tests(&shared.join(folder)).unwrap()).collect()
}

const HARD: [&str; 2] = ["hard-inputs/valid", "hard-inputs/valid14"];
const VALID: [&str; 5] = [HARD[0], HARD[1], "numba", "llvm-tests", "front-ends"];

/// The valid files, with those that no LLVM which the tests may count on can read.
fn all_valid_files() -> Vec<PathBuf> {
    [files(&VALID), files(&["llvm-23"])].concat()
}

/// Applies a check to each file, and lists all that fail.
fn check_all(files: &[PathBuf], check: impl Fn(&Path, &[u8]) -> Result<(), String> + Sync) {
    let failure = |path: &PathBuf| {
        let why = check(path, &fs::read(path).unwrap()).err()?;
        Some(format!("{}: {why:.600}", path.display()))
    };
    let failures: Vec<_> = files.par_iter().filter_map(failure).collect();
    assert!(
        failures.is_empty(),
        "{} of {} fail:\n{}",
        failures.len(),
        files.len(),
        failures.join("\n")
    );
    println!("{} files pass", files.len());
}

fn run(program: &str, arguments: &[&str], input: &[u8]) -> Output {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(input).and_then(|()| file.rewind()).unwrap();
    let output = Command::new(program).args(arguments).stdin(file).output();
    output.unwrap_or_else(|error| panic!("{program}: {error}"))
}

/// The output of a program that must succeed.
fn output(program: &str, arguments: &[&str], input: &[u8]) -> Result<Output, String> {
    let output = run(program, arguments, input);
    let why = format!("{program}: {}: {}", output.status, String::from_utf8_lossy(&output.stderr));
    if output.status.success() { Ok(output) } else { Err(why) }
}

fn require(condition: bool, otherwise: impl ToString) -> Result<(), String> {
    if condition { Ok(()) } else { Err(otherwise.to_string()) }
}

/// An LLVM tool of the version that a file is written for.
fn tool(name: &str, file: &Path) -> String {
    let has_typed_pointers = file.parent().unwrap().ends_with("valid14")
        || ["ghc.ll", "ispc-O0.ll"].iter().any(|name| file.ends_with(name));
    format!("{name}-{}", if has_typed_pointers { 14 } else { 22 })
}

#[test]
#[ignore = "needs ../shared"]
fn valid_files_come_back_byte_for_byte() {
    check_all(&all_valid_files(), |_, text| {
        require(output(CASTOPT, &["--passes=none"], text)?.stdout == text, "the text has changed")
    });
}

#[test]
#[ignore = "needs ../shared"]
fn every_keyword_of_a_valid_file_is_known() {
    check_all(&all_valid_files(), |_, text| {
        let module = Module::parse(text).map_err(|error| error.to_string())?;
        let unknown = module.functions().iter().find(|f| f.attributes.has_unknown_keyword);
        unknown.map_or(Ok(()), |f| Err(f.name().escape_ascii().to_string()))
    });
}

#[test]
#[ignore = "needs ../shared and LLVM"]
fn llvm_accepts_the_folded_files_without_a_new_warning() {
    check_all(&files(&VALID), |path, text| {
        let assemble = |text| output(&tool("llvm-as", path), &["-disable-output"], text);
        let folded = output(CASTOPT, &[], text)?.stdout;
        let warnings = assemble(&folded)?.stderr;
        require(warnings.is_empty() || warnings == assemble(text)?.stderr, warnings.escape_ascii())
    });
}

#[test]
#[ignore = "needs ../shared and LLVM"]
fn hard_inputs_are_folded_and_still_return_zero() {
    // A cast of a cast counts twice, as the inner one may have other users.
    let weight = |f: &Function, cast| 1 + usize::from(f.op(f.operands(cast)[0]).is_cast());
    let casts = |text: &[u8]| -> usize {
        let module = Module::parse(text).unwrap();
        let weigh = |f: &Function| -> usize {
            f.all_insts().filter(|&inst| f.op(inst).is_cast()).map(|cast| weight(f, cast)).sum()
        };
        module.functions().iter().map(weigh).sum()
    };
    check_all(&files(&HARD), |path, text| {
        let folded = output(CASTOPT, &[], text)?.stdout;
        require(casts(&folded) < casts(text), "nothing is folded")?;
        if Module::parse(text).unwrap().function("main").is_some() {
            output(&tool("lli", path), &[], &folded)?;
        }
        Ok(())
    });
}

/// Set `CASTOPT_MORE_INPUTS` to a folder, such as the corpus, to check its files as well.
#[test]
#[ignore = "needs ../shared and LLVM"]
fn printing_from_structure_gives_the_same_module() {
    let more = std::env::var("CASTOPT_MORE_INPUTS").ok();
    let folders: Vec<_> = VALID.into_iter().chain(more.as_deref()).collect();
    check_all(&files(&folders), |path, text| {
        let mut module = Module::parse(text).map_err(|error| error.to_string())?;
        module.forget_spelling();
        let printed = module.to_bytes();
        if printed == text {
            return Ok(());
        }
        // The order of predecessors in a comment follows the use lists, which edits do not keep.
        let lines = |text: &[u8]| -> Result<Vec<_>, String> {
            let printed = output(&tool("opt", path), &["-S"], text)?.stdout;
            let code = |line: &str| line.split("; preds = ").next().unwrap_or(line).to_owned();
            Ok(String::from_utf8_lossy(&printed).lines().map(code).collect())
        };
        let (before, after) = (lines(text)?, lines(&printed)?);
        let difference = before.iter().zip(&after).find(|(old, new)| old != new);
        require(before == after, format!("{difference:?}"))
    });
}

#[test]
#[ignore = "needs ../shared"]
fn invalid_files_fail_at_the_marked_line() {
    check_all(&files(&["hard-inputs/invalid"]), |_, text| {
        let marked =
            String::from_utf8_lossy(text).lines().position(|line| line.contains("; <- here"));
        let Output { status, stdout, stderr } = run(CASTOPT, &[], text);
        let place = format!("<stdin>:{}:", marked.ok_or("no line is marked")? + 1);
        let is_right =
            status.code() == Some(1) && stdout.is_empty() && stderr.starts_with(place.as_bytes());
        require(is_right, stderr.escape_ascii())
    });
}

#[test]
#[ignore = "needs ../shared"]
fn no_prefix_of_a_valid_file_causes_a_panic() {
    check_all(&all_valid_files(), |_, text| {
        // Every prefix of a short file, and fewer the longer it is.
        for len in (0..text.len()).step_by((text.len().pow(2) >> 20).max(1)) {
            match Module::parse(&text[..len]) {
                Ok(module) => {
                    require(module.to_bytes() == text[..len], format!("{len} bytes change"))?
                }
                Err(error) => require(error.report("f").starts_with("f:"), error)?,
            }
        }
        Ok(())
    });
}
