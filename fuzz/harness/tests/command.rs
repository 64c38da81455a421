//! The `castopt-fuzz` command, and through it the comparison with opt.

use std::fs;
use std::path::Path;
use std::process::Command;

const FAULTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../opt-faults");

/// Whether the command passed, and all that it printed.
fn fuzz(args: &[&str], variables: &[(&str, &str)]) -> (bool, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_castopt-fuzz"));
    let output = command.args(args).envs(variables.iter().copied()).output().unwrap();
    (output.status.success(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

fn compare(file: &Path, variables: &[(&str, &str)]) -> (bool, String) {
    fuzz(&["differential", "--inputs=512", "--from", file.to_str().unwrap()], variables)
}

#[test]
fn a_missing_opt_is_explained() {
    let (passed, text) = fuzz(&["differential", "1"], &[("CASTOPT_OPT", "no-such-opt")]);
    assert!(!passed && text.contains("cannot run `no-such-opt`: install LLVM 22"), "{text}");
}

#[test]
fn rules_that_never_fire_are_named() {
    let (passed, text) = fuzz(&["rules", "--from", &format!("{FAULTS}/fpext-of-undef.ir")], &[]);
    assert!(!passed && text.contains("never fired: "), "{text}");
}

#[test]
#[ignore = "needs opt-22 and lli-22"]
fn opt_shows_each_listed_fault_and_castopt_does_not() {
    for file in fs::read_dir(FAULTS).unwrap() {
        let (passed, text) = compare(&file.unwrap().path(), &[]);
        assert!(
            passed && (text.contains("; opt is wrong") || text.contains("; opt aborts")),
            "{text}"
        );
    }
}

#[test]
#[ignore = "needs opt-22 and lli-22"]
fn lli_has_the_last_word() {
    let file = Path::new(FAULTS).join("fpext-of-overflowing-uitofp.ir");
    let (passed, text) = compare(&file, &[]);
    assert!(passed && text.contains("lli confirms it"), "{text}");
    // A program that prints the same for both functions sides with opt.
    let (passed, text) = compare(&file, &[("CASTOPT_LLI", "true")]);
    assert!(!passed && text.contains("the interpreter is wrong"), "{text}");
}

#[test]
#[ignore = "needs opt-22"]
fn missed_folds_are_reduced_and_saved_by_shape() {
    let folder = tempfile::tempdir().unwrap();
    let (passed, text) = fuzz(
        &["differential", "300", "--reduce=3", "--save", folder.path().to_str().unwrap()],
        &[],
    );
    assert!(passed && text.contains("; missed: "), "{text}");
    assert_ne!(fs::read_dir(folder.path().join("missed")).unwrap().count(), 0);
}
