//! Mistakes get a place and a cause, and no text causes a panic.

use castopt_ir::Module;
use pretty_assertions::assert_eq;

use super::GRAMMAR;

/// Checks that a text fails at its `»` with a message that has `cause` in it.
#[track_caller]
pub(super) fn assert_fails(marked: &str, cause: &str) {
    let error = Module::parse(marked.replace('»', "")).expect_err(marked);
    assert!(error.to_string().contains(cause), "{marked:.200}: {error}");
    assert_eq!(Some(error.span.start as usize), marked.find('»'), "{marked:.200}: {error}");
}

#[test]
fn mistakes_in_instructions() {
    let cases = [
        ("%a = »zetx i8 %x to i32", "did you mean `zext`?"),
        ("%a = sext »nneg i8 %x to i32", "`sext` cannot have the flag `nneg`"),
        ("%a = add nuw »exact i8 %x, 1", "`add` cannot have the flag `exact`"),
        ("%a = zext i8 %x», i32", "expected `to`, found `,`"),
        ("%a = sitofp i8 %x to »f32", "expected a type, found `f32`"),
        ("%a = icmp »olt i8 %x, 1", "a predicate of `icmp`"),
        ("%a = zext i16 »%x to i32", "`%x` has type `i8`, but is used as `i16`"),
        ("%a = add i16 »%b, 1 %b = add i8 1, 1", "`%b` has type `i8`, but is used as `i16`"),
        ("%a = add i8 »%y, 1", "`%y` is used but never defined"),
        ("»%x = add i8 1, 1", "`%x` is defined twice"),
        ("»%0 = add i8 1, 1", "the next is 1"),
        ("»%a = store i8 1, ptr null", "cannot have a name"),
        ("%a = fneg float »0x3FB999999999999A", "no exact `float` value"),
        ("%a = fneg float »1", "not a constant of type `float`"),
        ("%a = freeze <2 x i8> »<i8 1>", "not a constant of type `<2 x i8>`"),
        ("%a = load i8, ptr null, align »3", "a power of two"),
        ("%a = extractvalue { i8 } undef, »1", "no such member"),
        ("%a = alloca »%missing", "the type `%missing`"),
        ("%a = alloca »i8388609", "1 to 8388608 bits"),
        ("call void »@missing()", "`@missing` is used but never declared"),
        ("»%a = trunc i8 %x to i8", "narrower"),
        ("%a = freeze ptr »bitcast (i8 1 to ptr)", "cannot `bitcast`"),
        ("»%a = add i8 %a, 1", "only a phi"),
        ("»%a = add i8 %b, 1 %b = add i8 1, 1", "used before it is defined"),
        (
            "br label %b a: %c = add i8 1, 1 br label %b b: »add i8 %c, 1 trunc i8 1 to i8",
            "every path",
        ),
        ("»trunc i8 1 to i8 add i8 %b, 1 %b = add i8 1, 1", "narrower"),
        ("»%a = freeze label %a", "used for a block"),
        ("add i8 1, 1 »next:", "terminator"),
        ("switch i8 %x, label %a [ i8 255, label %a i8 »-1, label %a ] a:", "twice"),
        ("%a = add i8 1, 1, »2", "expected metadata"),
        ("»\u{a0}add i8 1, 1", "found the character U+00A0"),
        ("»/* open", "comment is never closed"),
    ];
    for (instructions, cause) in cases {
        assert_fails(&format!("define void @f(i8 %x) {{\n {instructions}\n ret void\n}}"), cause);
    }
}

#[test]
fn mistakes_at_the_top_level() {
    let cases = [
        ("define void @f() »{ ret void, !a !A({) }", "bracket is never closed"),
        ("»int main() {}", "expected a function, global"),
        ("@s = constant [1 x i8] c»\"a", "string is never closed"),
        ("declare void @f() declare void »@\"\\66\"()", "defined twice"),
        ("%t = type {} »%t = type i8", "defined twice"),
        ("target datalayout = »\"e-q\"", "`q` is not a valid part"),
        ("!0 = »7", "expected metadata"),
        ("@g = global i8»", "found the end of the file"),
        // The open brace hides `@g`, which is not the mistake.
        (
            "define void @e() { call void @g() ret void } define void @f() { ret void »define void @g() { ret void }",
            "expected `}`",
        ),
    ];
    cases.into_iter().for_each(|(text, cause)| assert_fails(text, cause));
}

#[test]
fn nesting_has_a_limit() {
    let array =
        |depth| format!("@g = external global {}i8{}", "[1 x ".repeat(depth), "]".repeat(depth));
    assert!(Module::parse(array(256)).is_ok());
    let casts = format!("@g = global i8 {}0", "bitcast (i8 ".repeat(100_000));
    let pointers = format!("@g = external global i8{}", "*".repeat(100_000));
    for text in [array(257), array(100_000), casts, pointers] {
        assert!(Module::parse(text).unwrap_err().to_string().contains("more than 256 deep"));
    }
}

#[test]
fn a_report_shows_part_of_a_long_line_and_no_control_characters() {
    let report = Module::parse(b"\t/* \x1b\xff */ oops").unwrap_err().report("a.ll");
    let lines: Vec<_> = report.lines().skip(1).collect();
    assert_eq!(lines, ["\t/* \u{fffd}\u{fffd} */ oops", "\t         ^~~~"]);
    let long = format!("{0}oops{0}", " ".repeat(100_000));
    assert!(Module::parse(long).unwrap_err().report("a.ll").len() < 1000);
}

/// Reads a damaged text, and says whether it is still valid. If so, it must print as such.
pub(super) fn survives(text: &[u8]) -> bool {
    let Ok(mut module) = Module::parse(text).map_err(|error| error.report("a.ll")) else {
        return false;
    };
    assert_eq!(module.to_bytes(), text);
    module.forget_spelling();
    if let Err(error) = Module::parse(module.to_bytes()) {
        panic!("{}", error.report("printed"));
    }
    true
}

#[test]
fn no_prefix_causes_a_panic() {
    let valid = (0..GRAMMAR.len()).filter(|&len| survives(&GRAMMAR.as_bytes()[..len])).count();
    assert!((1..GRAMMAR.len() / 4).contains(&valid));
}

#[test]
fn no_damage_causes_a_panic() {
    let mut dice = fastrand::Rng::with_seed(1);
    let mut below = |limit: usize| dice.usize(..limit);
    let rounds = std::env::var("DAMAGE_ROUNDS").map_or(500, |rounds| rounds.parse().unwrap());
    let damaged = (0..rounds).map(|_| {
        let (mut text, source) = (GRAMMAR.as_bytes().to_vec(), GRAMMAR.as_bytes());
        let (at, from) = (below(source.len() - 12), below(source.len() - 12));
        text.splice(at..at + below(12), source[from..from + below(12)].iter().copied());
        text
    });
    let valid = damaged.filter(|text| survives(text)).count();
    assert!((1..rounds / 2).contains(&valid));
}
