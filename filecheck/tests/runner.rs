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
    let mut runner = Runner::new("cat");
    runner.features = ["asserts", "target=x86_64-linux"].map(String::from).into();
    runner.substitutions =
        vec![("%say".into(), "false".into()), ("%say_it".into(), "echo it".into())];
    runner.run(&path)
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
        ("; RUN: not absent %s", "unknown command `absent`"),
        ("; RUN: castopt %s |", "a command is missing"),
        ("; RUN:", "has no RUN line"),
        ("; RUN: castopt %s \\", "no RUN line follows"),
        ("; RUN: castopt %s\n; REQUIRES: a b", "expected `&&`"),
        ("; RUN: castopt %s\n; UNSUPPORTED: (a", "never closed"),
        ("; RUN: %if a %{ true", "has no `%}`"),
        ("; RUN: true\n; REDEFINE: %{a} = b", "needs a `DEFINE:`"),
        ("; RUN: count two", "takes one number"),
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
    let unread = "; RUN: echo code | FileCheck %s\n; CHECK: code\n; CHECK-BE: absent\n";
    assert_eq!(run(unread), Outcome::Passed);
    assert_fails(&unread.replace("-BE", "-NXET"), &["did you mean"]);
    assert_fails(&unread.replace("echo", "castopt"), &["no RUN line reads"]);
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

#[test]
fn other_programs_run_with_lits_forms() {
    for (lines, printed) in [
        ("RUN: echo a b | tr a c | sed -e 's/b/d/'", "c d"),
        ("RUN: seq 100000 | grep 7 | tail -n 2 | count 2 && echo yes", "yes"),
        ("RUN: echo | not count 2 2>&1", "expected 2 lines, found 1"),
        ("RUN: not --crash sh -c 'echo boom; kill -ABRT $$'", "boom"),
        ("RUN: ! false && : ignored && echo yes", "yes"),
        ("RUN: export A=1 B=2\nRUN: env -u B C=3 sh -c 'echo $A$B$C'", "13"),
        ("RUN: mkdir %t && cd %t\nRUN: echo 1 > a.x; echo 2 >& b.x\nRUN: cat *.x | xargs", "1 2"),
        ("RUN: cat %S/oth?r", "other text"),
        ("RUN: echo none.* 'o*'", "none.* o*"),
        (
            "RUN: basename %t | xargs echo %basename_t %{s:stem} %%s %x",
            "a test.ir a test %s %x a test.ir.tmp",
        ),
        ("RUN:\nRUN: echo %(line) %(line+2) %(line - 1)", "2 4 1"),
        ("RUN: %say_it", "it"),
        (
            "DEFINE: %{a} = x\nDEFINE: %{b} = echo \\\nDEFINE: %{a}\nREDEFINE: %{a} = y z\nRUN: %{b} %%{a}",
            "y z %{a}",
        ),
        (
            "RUN: %if a %{ false %}\nRUN: echo %if asserts %{%if a %{1%} %else %{2%}%} %else %{3%}",
            "2",
        ),
    ] {
        let test = format!("{lines} | FileCheck %s --match-full-lines\nCHECK: {printed}\n");
        assert_eq!(run(&test), Outcome::Passed, "{lines}");
    }
    assert_fails("; RUN: not sh -c 'kill -ABRT $$'", &["sh crashed"]);
    assert_fails("; RUN: true\r; RUN: false\r", &["end in CR"]);
    assert_fails("; RUN: not --crash false", &["did not crash"]);
    assert_fails("; RUN: true | false | true", &["false exited with status 1"]);
    assert_fails("; RUN: yes | head -n 1", &["yes crashed"]);
    assert_eq!(run("; RUN: true\n; END.\n; RUN: false"), Outcome::Passed);
}

#[test]
fn conditions_read_the_features() {
    for (condition, holds) in [
        ("asserts", true),
        ("assert", false),
        ("true && !other", true),
        ("other && other || asserts", true),
        ("other && (other || asserts)", false),
        ("target=x86{{.*}}", true),
        ("target={{arm|x86_64}}-{{.*}}", true),
        ("target={{x86}}", false),
    ] {
        let verdicts = ["REQUIRES: asserts,", "UNSUPPORTED: other,", "XFAIL: other,"]
            .map(|start| run(&format!("; RUN: false\n; {start} {condition}\n")))
            .map(|outcome| matches!(outcome, Outcome::Failed(_)));
        assert_eq!(verdicts, [holds, !holds, !holds], "{condition}");
    }
    assert_eq!(run("; RUN: absent '\n; REQUIRES: other"), Outcome::Unsupported);
}
