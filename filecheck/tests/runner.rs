//! `Runner::run` carries out RUN lines, and lets no test pass by checking nothing.
//!
//! `cat` stands in for castopt, so that these do not depend on any rule.

#![cfg(unix)]

use std::fs;

use anstream::adapter::strip_str;
use castopt_filecheck::{Outcome, Runner, find_tests};
use pretty_assertions::assert_eq;

const RUN: &str = "; RUN: castopt %s | FileCheck %s\n";

fn run(test: &str) -> Outcome {
    let folder = tempfile::TempDir::with_prefix("it's a \"folder\" | ").unwrap();
    let path = folder.path().join("a test.ir");
    fs::write(&path, test).unwrap();
    fs::write(folder.path().join("other"), "other text\n").unwrap();
    Runner::new("cat").run(&path)
}

#[track_caller]
fn assert_fails(test: &str, expected: &[&str]) {
    let Outcome::Failed(report) = run(test) else { panic!("does not fail:\n{test}") };
    let report = strip_str(&report).to_string();
    assert!(expected.iter().all(|text| report.contains(text)), "{expected:?} in:\n{report}");
}

#[test]
fn commands_combine_as_in_a_shell() {
    for line in [
        "castopt %s | FileCheck %s",
        "castopt <%s|castopt|filecheck \"%s\"",
        "castopt %s | castopt filecheck -match-full-lines '%s' # a comment",
        "castopt %s \\\n; RUN: | FileCheck \\\n; RUN: %s",
        "castopt %s > %t.out\n; RUN: FileCheck %s < %t.out",
        "castopt %s > %t && castopt %S/other >> %t; FileCheck %s --input-file %t",
        "castopt missing || castopt %s | not not FileCheck %s",
        "not castopt code 2>&1 | FileCheck %s",
        "not castopt code 2> %t >/dev/null\n; RUN: FileCheck %s < %t",
        "castopt other | not FileCheck %s",
        "castopt %s | FileCheck %s --implicit-check-not='a  \"b\"' -DX=a\\ b",
    ] {
        assert_eq!(
            run(&format!("; RUN: {line}\n; CHECK: code\ncode\n")),
            Outcome::Passed,
            "{line}"
        );
    }
}

#[test]
fn a_failure_names_its_run_line() {
    let test = format!("{RUN}; RUN: castopt other | FileCheck %s\n; CHECK: code\ncode\n");
    assert_fails(&test, &["RUN line failed: FileCheck", "a test.ir:2:8", "a test.ir:3:10"]);
    assert_fails(
        "; RUN: castopt missing | castopt\n",
        &["castopt exited with status 1", "missing"],
    );
    assert_fails("; RUN: not castopt %s\n", &["castopt succeeded after `not`"]);
    assert_fails("; RUN: castopt < missing\n", &["cannot open missing"]);
}

#[test]
fn a_malformed_test_fails_even_if_expected_to() {
    for (line, problem) in [
        ("", "has no RUN line"),
        ("; RUN: not opt %s", "unknown command `opt`"),
        ("; RUN: castopt %s |", "a command is missing"),
        ("; RUN:", "a command is missing"),
        ("; RUN: castopt %s \\", "no RUN line follows"),
        ("; RUN: castopt '%s", "never closed"),
        ("; RUN: castopt %s >", "`>` needs a file"),
        ("; RUN: not FileCheck %s -check-perfix=A", "'--check-prefix'"),
    ] {
        assert_fails(&format!("; XFAIL: *\n{line}\n"), &[problem]);
    }
}

#[test]
fn an_expected_failure_must_fail() {
    assert_eq!(run(&format!("{RUN}; XFAIL: *\n; CHECK: absent\ncode")), Outcome::FailedAsExpected);
    assert_fails(&format!("{RUN}; XFAIL: *\n; CHECK: code\ncode"), &["is expected to fail"]);
}

#[test]
fn a_check_cannot_match_its_own_echo() {
    assert_fails(&format!("{RUN}; CHECK: absent\ncode\n"), &["not found"]);
    let test =
        format!("{RUN}one ; CHECK: one\n; CHECK-NEXT: \"two;\"\n; CHECK-NOT: x\n\"two;\" ; x\n");
    assert_eq!(run(&test), Outcome::Passed);
}

#[test]
fn a_misspelled_directive_fails() {
    for (written, meant) in [
        ("CHECK-NXET:", "CHECK-NEXT:"),
        ("CHECK-LABLE:", "CHECK-LABEL:"),
        ("CHECK-next:", "CHECK-NEXT:"),
        ("CHECKNOT:", "CHECK-NOT:"),
        ("CHEKC:", "CHECK:"),
        ("CHEK-SAME:", "CHECK-SAME:"),
        ("CHECK-NEXT", "CHECK-NEXT:"),
        ("CHECK :", "CHECK:"),
    ] {
        let test = format!("{RUN}; CHECK: code\n  ; {written} absent\ncode\n");
        assert_fails(&test, &["a test.ir:3:5", &format!("did you mean `{meant}`")]);
    }
}

#[test]
fn prose_and_other_prefixes_are_not_misspellings() {
    let test = "; RUN: castopt %s | FileCheck %s --check-prefixes=CHECK,CHECK-BE
; CHECK: code
; CHECK-BE-NOT: absent
; CHECK2: absent
; OTHER-NEXT: absent
; COM: CHECK-NXET: absent
; Check: that this is prose.
code";
    assert_eq!(run(test), Outcome::Passed);
}

#[test]
fn tests_are_found_by_their_extension() {
    let root = tempfile::tempdir().unwrap();
    let root = root.path();
    for name in ["b.ll", "a/c.ir", "a/notes.txt", "Inputs/d.ll", "empty/e.txt"] {
        fs::create_dir_all(root.join(name).parent().unwrap()).unwrap();
        fs::write(root.join(name), "").unwrap();
    }
    for (link, target) in
        [(".#b.ll", "user@host"), ("gone.ll", "nowhere"), ("a/up", ".."), ("o", "o")]
    {
        std::os::unix::fs::symlink(target, root.join(link)).unwrap();
    }
    assert_eq!(find_tests(root).unwrap(), [root.join("a/c.ir"), root.join("b.ll")]);
    assert_eq!(find_tests(&root.join("a/notes.txt")).unwrap(), [root.join("a/notes.txt")]);
    assert!(find_tests(&root.join("empty")).is_err());
    assert!(find_tests(&root.join("missing")).is_err());
}
