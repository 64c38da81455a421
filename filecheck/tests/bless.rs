//! `Runner::bless` writes checks that pass, and keeps what the author wrote.
//!
//! `cat` stands in for castopt, so that these do not depend on any rule.

#![cfg(unix)]

use std::fs;

use castopt_filecheck::{Outcome, Runner, Save};
use pretty_assertions::assert_eq;

const RUN: &str = "; RUN: castopt %s | FileCheck %s\n";
const BLESSED: Outcome = Outcome::Blessed { dropped: 0 };

/// Blesses `test` beside the files `others`. A second time must change nothing.
fn bless_bytes(test: &[u8], others: &[(&str, &str)]) -> (Outcome, Vec<u8>) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a test.ir");
    fs::write(&path, test).unwrap();
    others.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
    let runner = Runner::new("cat");
    let save: &Save = &|path, text| fs::write(path, text);
    let (outcome, blessed) = (runner.bless(&path, save), fs::read(&path).unwrap());
    if matches!(outcome, Outcome::Blessed { .. }) {
        assert_eq!(runner.bless(&path, save), Outcome::Passed);
        assert_eq!(fs::read(&path).unwrap(), blessed);
    }
    (outcome, blessed)
}

fn bless(test: &str, others: &[(&str, &str)]) -> (Outcome, String) {
    let (outcome, blessed) = bless_bytes(test.as_bytes(), others);
    if let Outcome::Failed(report) = &outcome {
        println!("{report}");
    }
    (outcome, String::from_utf8(blessed).unwrap())
}

/// Blessing `expected` without its checks brings them back.
#[track_caller]
fn assert_writes(expected: &str, others: &[(&str, &str)]) {
    let is_check = |line: &str| line.starts_with("; CHECK") || line.starts_with("; WIDE");
    let bare: String = expected.split_inclusive('\n').filter(|line| !is_check(line)).collect();
    assert_eq!(bless(&bare, others), (BLESSED, expected.to_owned()));
}

#[test]
fn new_checks_go_above_each_function() {
    assert_writes(
        r#"; RUN: castopt %s | FileCheck %s

; A comment stays with its function.
; CHECK-LABEL: {{^}}define i32 @caller(
; CHECK-NEXT:  entry:
; CHECK-NEXT:    [[TMP0:%.*]] = call i32 @callee(i32 %x, i32 7)
; CHECK-NEXT:    [[LOW_BITS:%.*]] = and i32 [[TMP0]], 255{{$}}
; CHECK-NEXT:    br label %exit
; CHECK:       exit:
; CHECK-NEXT:    ret i32 [[LOW_BITS]]
define i32 @caller(i32 %x) {
entry:
  %0 = call i32 @callee(i32 %x, i32 7) ; and so does this
  ; and this
  %low.bits = and i32 %0, 255
  br label %exit

exit:
  ret i32 %low.bits
}

; CHECK-LABEL: {{^}}define i32 @callee(
; CHECK-EMPTY:
; CHECK-NEXT:    ret i32 %x{{$}}
define i32 @callee(i32 %x, i32 %x2) {

  ret i32 %x
}
"#,
        &[],
    );
}

#[test]
fn text_that_looks_like_a_pattern_is_escaped() {
    assert_writes(
        r#"; RUN: castopt %s | FileCheck %s
; CHECK-LABEL: {{^}}define {{\{\{}}i8}} @"a;b"(
; CHECK-NEXT:    [[A_B:%.*]] = phi i8 [[[A:%.*]], %entry]
; CHECK-NEXT:    [[A]] = alloca {{\[\{\{}}i8}}]
; CHECK-NEXT:    [[A_:%.*]] = add i8 [[A]], [[A_B]]
define {{i8}} @"a;b"() {
  %"a b" = phi i8 [%a, %entry]
  %a = alloca [{{i8}}]
  %A = add i8 %a, %"a b"
}
; CHECK-LABEL: {{^}}define i8 @one_line(
; CHECK-SAME: ) { ret i8 0 }
define i8 @one_line() { ret i8 0 }
"#,
        &[],
    );
}

#[test]
fn runs_share_a_prefix_where_they_agree() {
    assert_writes(
        "; RUN: castopt %s | FileCheck %s --check-prefixes=CHECK,CHECK-NARROW
; RUN: castopt wide | FileCheck %s --check-prefixes=CHECK,WIDE
; CHECK-LABEL: {{^}}define void @same(
; CHECK-NEXT:    ret void
define void @same() {
  ret void
}
; CHECK-NARROW-LABEL: {{^}}define i1 @differs(
; CHECK-NARROW-NEXT:    ret i1 false
; WIDE-LABEL: {{^}}define i1 @differs(
; WIDE-NEXT:    ret i1 true
define i1 @differs() {
  ret i1 false
}
",
        &[(
            "wide",
            "define void @same() {\n  ret void\n}\ndefine i1 @differs() {\n  ret i1 true\n}\n",
        )],
    );
}

#[test]
fn flags_that_change_matching_are_respected() {
    assert_writes(
        "; RUN: castopt %s | FileCheck %s --match-full-lines --strict-whitespace
; CHECK-LABEL:{{^}}define void @f({{.*}}
; CHECK-NEXT:\tret  void
define void @f() {
\tret  void
}
",
        &[],
    );
}

#[test]
fn output_with_no_function_is_checked_whole() {
    assert_writes(
        "; RUN: castopt table | FileCheck %s\n; CHECK:       one\n; CHECK-EMPTY:\n; CHECK-NEXT:  two\n",
        &[("table", "one\n\ntwo\n")],
    );
    let partial = "; RUN: castopt table | FileCheck %s\n; CHECK: two\n";
    assert_eq!(bless(partial, &[("table", "one\ntwo\n")]), (Outcome::Passed, partial.to_owned()));
}

#[test]
fn checks_from_update_test_checks_keep_their_place_and_variables() {
    let test = |checks: &str| {
        format!(
            "; RUN: castopt folded | FileCheck %s
define i32 @f(i32 %x) {{
; CHECK-LABEL: define i32 @f(
; CHECK-SAME: i32 [[ARG:%.*]]) {{
; CHECK-NEXT:  start:
; CHECK-NEXT:    br label %[[DONE:.*]]
; CHECK:       [[DONE]]:
; CHECK-NEXT:    [[P:%.*]] = phi i8 [ 0, [[FIRST:%.*]] ]
{checks}; CHECK-NEXT:    call void @use(i32 [[MINE]]) #[[ATTR:[0-9]+]]
;
  ret i32 %x
}}
; CHECK: attributes #[[ATTR]] = {{ cold }}
"
        )
    };
    let folded = "define i32 @f(i32 %x) {\nstart:\n  br label %exit\n\nexit:
  %0 = phi i8 [ 0, %start ]\n  %1 = and i32 %x, 255
  call void @use(i32 %1) #0\n}\nattributes #0 = { cold }\n";
    let before = test(
        "; CHECK-NEXT:    [[LOW:%.*]] = trunc i32 [[ARG]] to i8
; CHECK-NEXT:    [[MINE:%.*]] = zext i8 [[LOW]] to i32\n",
    );
    let after = test("; CHECK-NEXT:    [[MINE:%.*]] = and i32 [[ARG]], 255{{$}}\n");
    assert_eq!(bless(&before, &[("folded", folded)]), (BLESSED, after));
}

#[test]
fn a_parameter_does_not_take_the_variable_of_a_result() {
    let test = |checks| {
        format!("{RUN}; CHECK-LABEL: @f(\n{checks}define i8 @f(i8 %x) {{\n  ret i8 %x\n}}\n")
    };
    let before = test("; CHECK-NEXT:    [[R:%.*]] = add i8 %x, 0\n; CHECK-NEXT:    ret i8 [[R]]\n");
    assert_eq!(bless(&before, &[]), (BLESSED, test("; CHECK-NEXT:    ret i8 %x\n")));
}

#[test]
fn checks_outside_functions_stay_while_they_hold() {
    let function = "define i8 @f(i8 %x) {\n  %y = freeze i8 %x\n  ret i8 %y\n}\n";
    let kept = format!("{RUN}; CHECK: @g = global\n@g = global i8 0\n");
    let checks =
        "; CHECK-LABEL: @f(\n; CHECK-NEXT:    %y = freeze i8 %x\n; CHECK-NEXT:    ret i8 %y\n";
    let stale = checks.replace("ret i8 %y", "ret i8 0");
    let before = format!("{kept}{stale}{function}; CHECK-LABEL: @gone(\n; CHECK-NEXT: ret\n");
    let after = format!("{kept}{checks}{function}");
    assert_eq!(bless(&before, &[]), (Outcome::Blessed { dropped: 2 }, after));
}

#[test]
fn the_file_keeps_its_encoding_and_line_endings() {
    let function = "define void @f() {\n  ret void\n}";
    let checks = "; CHECK-LABEL: {{^}}define void @f(\n; CHECK-NEXT:    ret void\n";
    let encodings: [fn(&str) -> Vec<u8>; 4] = [
        |text| text.replace('\n', "\r\n").into(),
        |text| format!("\u{feff}{text}").into(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |text| text.chars().map(|c| c as u8).collect(),
    ];
    for encode in encodings {
        let test = |checks| {
            encode(&format!("; RUN: castopt out | FileCheck %s\n; café\n{checks}{function}"))
        };
        assert_eq!(bless_bytes(&test(""), &[("out", function)]), (BLESSED, test(checks)));
    }
}

#[test]
fn a_test_that_cannot_be_blessed_is_left_alone() {
    let function = "; CHECK: stale\ndefine void @f() {\n  ret void\n}\n";
    for (start, problem) in [
        ("; RUN: castopt missing | FileCheck %s\n", "castopt exited with status 1"),
        (&format!("{RUN}; RUN: castopt other | FileCheck %s\n"), "share a prefix but differ"),
        ("; RUN: castopt %s | FileCheck %s --check-prefixes=CHECK,IDLE\n", "would not pass"),
        (&format!("{RUN}; CHECK-NXET: ret\n"), "did you mean"),
    ] {
        let test = format!("{start}{function}");
        let (outcome, text) = bless(&test, &[("other", "define void @f() {\n  unreachable\n}\n")]);
        assert!(
            matches!(&outcome, Outcome::Failed(report) if report.contains(problem)),
            "{problem}"
        );
        assert_eq!(text, test);
    }
    let test = format!("{RUN}; XFAIL: *\n{function}");
    assert_eq!(bless(&test, &[]), (Outcome::FailedAsExpected, test));
}

#[test]
fn code_that_looks_like_a_check_is_never_removed() {
    for code in [
        "  call void asm \"# CHECK: marker\", \"\"()\n",
        "  call void asm \"CHECK: marker\", \"\"() ; a comment\n",
        "  call void asm \"\n; CHECK: marker\n\", \"\"()\n",
        "  /* CHECK: marker */ call void @f()\n",
        "  br label %CHECK\nCHECK: call void @f()\n",
        "  ; CHECK: marker\r  call void @f()\n",
    ] {
        let test = format!(
            "; RUN: castopt out | FileCheck %s\ndefine void @f() {{\n{code}  ret void\n}}\n"
        );
        let (outcome, text) = bless(&test, &[("out", "define void @f() {\n  ret void\n}\n")]);
        assert!(matches!(outcome, Outcome::Failed(report) if report.contains("reads this code")));
        assert_eq!(text, test);
    }
}

#[test]
fn no_check_is_put_inside_a_string() {
    let test = format!("{RUN}!0 = !{{!\"\ndefine void @f() {{\n  ret void\n}}\n\"}}\n");
    let (outcome, text) = bless(&test, &[]);
    assert!(matches!(outcome, Outcome::Failed(report) if report.contains("would change the code")));
    assert_eq!(text, test);
}

#[test]
fn stale_checks_go_from_among_many_that_hold() {
    let function =
        "; CHECK-LABEL: @f(\n; CHECK-NEXT:    ret void\ndefine void @f() {\n  ret void\n}\n";
    let test = |with_stale: bool| {
        let global = |i| match (i % 3, with_stale) {
            (0, true) => format!("; CHECK: @g{i} = constant\n@g{i} = global i8 0\n"),
            (0, false) => format!("@g{i} = global i8 0\n"),
            _ => format!("; CHECK: @g{i} = global\n@g{i} = global i8 0\n"),
        };
        let not = if with_stale { "; CHECK-NOT: i8\n" } else { "" };
        format!("{RUN}{}{not}{function}", (0..3000).map(global).collect::<String>())
    };
    assert!(bless(&test(true), &[]) == (Outcome::Blessed { dropped: 1001 }, test(false)));
}
