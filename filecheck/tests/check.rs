//! Verdicts and messages of `check`.

use anstream::adapter::strip_str;
use castopt_filecheck::{Failure, Invocation, Source, check};
use pretty_assertions::assert_eq;

fn run(flags: &str, checks: &[u8], input: &[u8]) -> Result<(), Failure> {
    let arguments = flags.split_whitespace().chain(["checks"]).map(Into::into);
    let options = Invocation::from_arguments(arguments).unwrap().options;
    check(
        &Source::read("checks", checks).unwrap(),
        &Source::read("input", input).unwrap(),
        &options,
    )
}

fn message(flags: &str, checks: &str, input: &str) -> String {
    let failure = run(flags, checks.as_bytes(), input.as_bytes()).expect_err(checks);
    strip_str(&failure.to_string()).to_string()
}

/// The checks accept `good`, and find a mismatch in `bad`.
#[track_caller]
fn tells_apart(flags: &str, checks: &str, good: &str, bad: &str) {
    let verdict = |input: &str| run(flags, checks.as_bytes(), input.as_bytes());
    verdict(good).unwrap_or_else(|failure| panic!("{failure}"));
    assert!(matches!(verdict(bad), Err(Failure::Mismatch(_))), "{checks} accepts {bad}");
}

#[test]
fn directives() {
    tells_apart("", "CHECK: a b\nCHECK: c", "a \t b c", "c a b");
    tells_apart("", "CHECK: a\nCHECK-NEXT: b", "a\nb", "a b\nb");
    tells_apart("", "CHECK: a\nCHECK-SAME: b", "a b", "a\nb");
    tells_apart("", "CHECK: a\nCHECK-EMPTY:\nCHECK-NEXT: b", "a\n\nb", "a\n \nb");
    tells_apart("", "CHECK: a\nCHECK-NOT: x\nCHECK: b", "x a b x", "a x b");
    tells_apart("", "CHECK-DAG: ab\nCHECK-DAG: b", "b ab", "ab");
    let turns = "CHECK-DAG: a\nCHECK-DAG: b\n".repeat(3);
    tells_apart("", &turns, "b b a a b a", "b b a a b b");
    // The last check finds the first `c` only because the `a` has since been taken.
    let turns = "CHECK-DAG: z\nCHECK-DAG: {{a..z|c}}\nCHECK-DAG: a\nCHECK-DAG: {{a..z|c}}";
    tells_apart("", turns, "a.cz c", "a..z c");
    tells_apart("", "CHECK-DAG: a\nCHECK-NOT: x\nCHECK-DAG: b", "a b x", "b a");
    tells_apart("", "CHECK-LABEL: f:\nCHECK: a\nCHECK-LABEL: g:", "f: a g:", "f: g: a g:");
    tells_apart("", "CHECK-COUNT-3: a", "aaa", "aa");
    tells_apart("", "CHECK{LITERAL}: [[a]]{{b}}", "[[a]]{{b}}", "ab");
    tells_apart("", "COM: CHECK: x\nRUN: CHECK: x\nMY-CHECK: x\nCHECK: a COM: b", "a COM: b", "a");
}

#[test]
fn regexes_are_posix() {
    tells_apart("", "CHECK: [[X:a|ab]]\nCHECK-NEXT: <[[X]]>", "ab\n<ab>", "ab\n<a>");
    tells_apart("", "CHECK: [[X:a|ab]]{{c|bcd|cd}}\nCHECK: <[[X]]>", "abcd <ab>", "abcd <a>");
    tells_apart("", "CHECK: a{{[^x]*}}b", "a b", "a\nb");
    tells_apart("", "CHECK: a{{[[:space:]]+}}b", "a\n\nb", "ab");
    tells_apart("", "CHECK: {{^[]\\-]{2,3}$}}", "x\n]\\-\n", "]]]]");
    tells_apart("", "CHECK: {{\\d([ab])\\1}}", "dbb", "1bb dab");
    tells_apart("", "CHECK: {{(a*)*(a*)*b}}", "aab", &"a".repeat(10_000));
}

#[test]
fn variables() {
    tells_apart("", "CHECK: <[[X:a*]]>\nCHECK: [[X]]", "<a> a", "<> a");
    tells_apart("", "CHECK: [[R:r.]]\nCHECK: use [[R]]", "r. use r.", "r. use r1");
    tells_apart("", "CHECK: [[R:r[0-9]+]], [[R]];", "r1, r2; r12, r12;", "r1, r12;");
    tells_apart("", "CHECK: [[#%#.4x,A:]]\nCHECK: [[#A+0x10]]", "0x00ff 0x010f", "0x00ff 0x10f");
    tells_apart("", "CHECK: [[#%d,N:]]\nCHECK: <[[#div(N,2)-(1-3)]]>", "-7 <-1>", "-7 <-2>");
    tells_apart("", "CHECK: [[#%X,mul(0xffffffffffffffff,16)]]", "FFFFFFFFFFFFFFFF0", "0");
    tells_apart("", "\nCHECK: [[@LINE]] [[@LINE+1]] [[#@LINE - 2]]", "2 3 0", "1 2 0");
    tells_apart("--DT=i8 -D#%x,N=15 -D#M=N+1", "CHECK: [[T]] [[#M]]", "i8 10", "i8 16");
}

#[test]
fn flags() {
    tells_apart("-check-prefix A --check-prefixes=B,C", "A: a\nB: b\nC: c\nCHECK: x", "abc", "ab");
    tells_apart("-comment-prefixes=NOTE", "NOTE: CHECK: x\nCOM: CHECK: a", "a", "x");
    tells_apart("-implicit-check-not -x", "CHECK: a-x", "a-x", "a-x -x");
    tells_apart("-match-full-lines", "CHECK: a", " a \n", "ab");
    tells_apart("-match-full-lines -strict-whitespace", "CHECK: a", " a\n", "a\n");
    tells_apart("-ignore-case", "CHECK: a{{[^b]}}", "AC", "AB");
    tells_apart("-ignore-case -ignore-case=false", "CHECK: a", "a", "A");
    tells_apart("-allow-empty", "CHECK-NOT: a", "", "a");
    tells_apart("-allow-unused-prefixes -check-prefixes=A,B", "A: a", "a", "b");
    let scoped = "CHECK-LABEL: f\nCHECK: [[$G:g]] [[L:l]]\nCHECK-LABEL: h\nCHECK: [[$G]] [[L]]";
    assert!(run("", scoped.as_bytes(), b"f g l h g l").is_ok());
    assert!(message("-enable-var-scope", scoped, "f g l h g l").contains("variable `L`"));
}

#[test]
fn files_are_taken_as_people_save_them() {
    let checks = "\u{feff}CHECK:\tcafé{{$}}\r\nCHECK-EMPTY:";
    let utf16: Vec<u8> = checks.encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert!(run("", checks.as_bytes(), "café\r\n\r\n".as_bytes()).is_ok());
    assert!(run("", &utf16, "café\n\n".as_bytes()).is_ok());
    assert!(run("", b"CHECK: caf\xe9", b"caf\xe9").is_ok());
    let latin1 = run("", b"\xe9\xe9\t CHECK: \xe9 x", b"\xe9 y").unwrap_err().to_string();
    assert!(latin1.contains("checks:1:12"), "{latin1}");
}

#[test]
fn a_malformed_directive_is_an_error_with_its_place() {
    let deep = format!("CHECK: {{{{{}}}}}", "(".repeat(100_000));
    for (checks, place, cause) in [
        ("CHECK:", "1:1", "needs a pattern"),
        ("CHECK-NEXT: a", "1:1", "needs a check before it"),
        ("CHECK_NEXT: a", "1:1", "underscore"),
        ("CHECK-COUNT-0: a", "1:7", "COUNT needs a number"),
        ("CHECK-DAG-NOT: a", "1:7", "does not combine"),
        ("CHECK: a\nCHECK-EMPTY:   b", "2:16", "takes no pattern"),
        ("CHECK-LABEL: [[X:a]]", "1:14", "a label cannot"),
        ("CHECK: {{a", "1:8", "has no `}}`"),
        ("CHECK: {{a**}}", "1:12", "nothing here to repeat"),
        ("CHECK: {{[z-a]}}", "1:11", "runs backwards"),
        ("CHECK: {{(((a{255}){255}){255})}}", "1:8", "too large"),
        (&deep, "1:266", "more than 256 deep"),
        ("CHECK: [[X Y]]", "1:11", "expected `:` or `]]`"),
        ("CHECK: [[#N:]] [[#N]]", "1:19", "on the line that defines it"),
        ("CHECK: [[#N:]]\nCHECK: [[N:a]]", "2:10", "already a numeric variable"),
        ("CHECK: [[#%x,N:]]\nCHECK: [[#N+@LINE]]", "2:11", "formats %x and %u"),
        ("CHECK: [[#2*3]]", "1:12", "expected `+`, `-`"),
        ("CHECK: [[#div(1,0)]]", "1:11", "division by zero"),
        ("CHECK-NOT: [[#1-2]]", "1:15", "%u cannot show -1"),
    ] {
        let message = message("", checks, "a");
        assert!(
            message.contains(&format!("checks:{place}\n")) && message.contains(cause),
            "{message}"
        );
    }
}

#[test]
fn checking_nothing_is_an_error() {
    assert!(message("", "no checks", "a").contains("no check with the prefix `CHECK`"));
    assert!(message("-check-prefixes=A,B", "A: a", "a").contains("the prefix `B`"));
    assert!(message("", "CHECK-NOT: a", "").contains("input is empty"));
    assert!(message("-check-prefix=RUN", "RUN: a", "a").contains("given twice"));
}

#[test]
fn a_mismatch_shows_the_search_and_the_nearest_line() {
    let checks = "; CHECK: [[X:%.*]] = load\n; CHECK: [[Y:%.*]] = sext i8 [[X]] to i32\n";
    let input = "  %a = load i8\n  store i8 0\n  %b = zext i8 %a to i64\n";
    let expected = "\
error: CHECK: not found in the input
 --> checks:2:10
  |
2 | ; CHECK: [[Y:%.*]] = sext i8 [[X]] to i32
  |          ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
  |
note: `X` is `%a`
note: the search started here
 --> input:1:12
  |
1 |   %a = load i8
  |            ^
note: the nearest line is
 --> input:3:8
  |
3 |   %b = zext i8 %a to i64
  |        ^^^^          ^^^ expected `i32`
  |        |
  |        expected `sext`
";
    assert_eq!(message("", checks, input), expected);
}

#[test]
fn large_groups_of_unordered_checks() {
    let lines = |line: fn(usize) -> String| (0..1000).map(line).collect::<String>();
    let input = lines(|n| format!("%v{n} = add {n};\nuse %v{n};\n"));
    let pair =
        |n| format!("CHECK-DAG: {{{{^}}}}[[V:%.*]] = ADD {};\nCHECK-DAG: use [[V]];\n", 999 - n);
    let dags = lines(pair) + "CHECK-DAG: first{{[[:space:]]}}second\nCHECK-DAG: z\n";
    let good = format!("z first\nsecond\n{input}");
    tells_apart("-ignore-case", &dags, &good, &good.replace("use %v3;", "use %v4;"));
    let nots = lines(|n| format!("CHECK-NOT: sub {n};\n")) + "CHECK: end";
    tells_apart("", &nots, &format!("{input} end sub 999;"), &format!("{input} sub 999; end"));
}

#[test]
fn a_line_of_many_greedy_captures_takes_the_longest_first() {
    let captures: String = (0..3000).map(|i| format!(" [[V{i}:%.*]],")).collect();
    let checks = format!("CHECK: call{captures} end\nCHECK-NEXT: <[[V0]]> <[[V2999]]>");
    let call =
        |count| format!("call{} end\n", (0..count).map(|i| format!(" %{i},")).collect::<String>());
    tells_apart(
        "",
        &checks,
        &(call(9) + &call(3001) + "<%0, %1> <%3000>"),
        &(call(2999) + "<%0> <%2998>"),
    );
}
