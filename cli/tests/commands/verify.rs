//! `castopt verify` and `--verify`.

use std::fs;

use crate::{Folder, Run, workspace};

/// `@name` zero-extends the low four bits of its argument.
fn low_bits(name: &str, ty: &str) -> String {
    let body =
        format!("%low = trunc {ty} %x to i4\n %wide = zext i4 %low to {ty}\n ret {ty} %wide");
    format!("define {ty} @{name}({ty} %x) {{\n {body}\n}}\n")
}

fn masked(name: &str, ty: &str, mask: u32) -> String {
    format!("define {ty} @{name}({ty} %x) {{\n %r = and {ty} %x, {mask}\n ret {ty} %r\n}}\n")
}

fn verify(text: &str, options: &str) -> Run {
    Folder::with(&[("in.ll", text)]).castopt(&format!("verify in.ll {options}"))
}

#[test]
fn each_verdict_has_its_exit_status() {
    let pair = |ty, mask| low_bits("src", ty) + &masked("tgt", ty, mask);
    assert_eq!(verify(&pair("i8", 15), "").output(), "@src: proved (on all 257 inputs)\n");
    let refuted = verify(&pair("i8", 31), "");
    let expected = "@src: refuted\n  i8 %x = 16\n  before: returns 0\n  after:  returns 16\n";
    assert_eq!((refuted.status, &*refuted.out), (1, expected));
    let tested = verify(&pair("i64", 15), "--solver no-such-solver");
    assert!(tested.out.starts_with("@src: tested (on 512 inputs; the solver `no-such-solver`"));
    tested.assert_fails(3, "apt install z3");
    verify(&masked("f", "i8", 1), "").assert_fails(1, "does not define both `@src` and `@tgt`");
}

#[test]
fn compares_functions_of_the_same_name() {
    let before = low_bits("a", "i8") + &masked("b", "i64", 1) + &masked("c", "i8", 1);
    let after = masked("b", "i64", 1) + &masked("a", "i8", 15);
    let run = Folder::with(&[("1.ll", &before), ("2.ll", &after)]).castopt("verify 1.ll 2.ll");
    let lines = "@a: proved (on all 257 inputs)\n@b: proved (identical)\n@c: skipped (it has no counterpart)\n";
    assert_eq!(run.out, lines);
    run.assert_fails(3, "3 checked, 2 proved, 1 skipped");
}

#[test]
fn a_new_promise_is_not_proved() {
    let text = "declare void @use(i8)
        define void @src(i8 %x) { call void @use(i8 %x) ret void }
        define void @tgt(i8 %x) { call void @use(i8 noundef %x) ret void }";
    assert!(verify(text, "").out.starts_with("@src: refuted\n  i8 %x = poison\n"));
}

#[test]
fn a_callee_with_a_body_is_run() {
    let caller = "define i8 @src(i8 %x) { %r = call i8 @low(i8 %x) ret i8 %r }\n";
    let text = low_bits("low", "i8") + caller + &masked("tgt", "i8", 15);
    assert_eq!(verify(&text, "").status, 0);
}

#[cfg(unix)]
#[test]
fn a_solver_that_hangs_or_babbles_proves_nothing() {
    let text = low_bits("src", "i64") + &masked("tgt", "i64", 15);
    assert!(
        verify(&text, "--solver '/bin/sleep 60' --timeout 0.1").out.contains("ran out of time")
    );
    assert!(verify(&text, "--solver '/bin/echo hello'").out.contains("answered hello"));
}

#[test]
fn checks_its_own_output() {
    let twice =
        "define i32 @f(i8 %x) { %a = zext i8 %x to i16 %b = zext i16 %a to i32 ret i32 %b }\n";
    let folder = Folder::with(&[("in.ll", &(twice.to_owned() + &masked("g", "i8", 1)))]);
    let run = folder.castopt("--verify in.ll");
    assert_eq!((run.status, &*run.err), (0, "1 checked, 1 proved, 1 unchanged\n"));
    assert_eq!(run.out, folder.castopt("in.ll").output());
}

#[test]
fn a_refuted_fold_is_not_written() {
    let text = "define ptr @f(ptr %p) { %i = ptrtoint ptr %p to i64 %q = inttoptr i64 %i to ptr ret ptr %q }";
    let folder = Folder::with(&[("in.ll", text)]);
    folder
        .castopt("--verify --enable inttoptr-of-ptrtoint in.ll -o out.ll")
        .assert_fails(1, "@f: refuted");
    assert!(!folder.path("out.ll").exists());
}

#[test]
#[ignore = "needs z3 and ../shared"]
fn judges_the_reported_rewrites() {
    let (folder, mut right, mut total) = (Folder::with(&[]), 0, 0);
    for (kind, wanted, wrong) in [("missed", 0, 1), ("traps", 1, 0), ("traps-unproved", 1, 0)] {
        for entry in fs::read_dir(workspace("../shared/reports").join(kind)).unwrap() {
            let path = entry.unwrap().path();

            let run = Run::of(folder.command("verify").arg(&path).envs(std::env::vars_os()));
            assert!(run.status != wrong && run.err.is_empty(), "{}: {run:#?}", path.display());
            right += usize::from(run.status == wanted);
            total += 1;
        }
    }
    assert!(total > 30 && right * 10 >= total * 9, "{right} of {total} got the right verdict");
}

#[test]
#[ignore = "needs z3 and ../shared"]
fn proves_no_wrong_rewrite_and_faults_no_right_one() {
    let folder = Folder::with(&[]);
    let right = ["refuted", "skipped"];
    for (kind, banned) in
        [("wrong-proofs", &["proved"][..]), ("right-rewrites", &right), ("missed", &right)]
    {
        let paths = fs::read_dir(workspace("../shared/cases").join(kind))
            .unwrap()
            .map(|it| it.unwrap().path());
        for path in paths.filter(|path| path.extension().is_some_and(|it| it == "ll")) {
            let run = Run::of(folder.command("verify").arg(&path).envs(std::env::vars_os()));
            assert!(run.out.starts_with("@src") || run.err.contains("has no `@src"), "{run:#?}");
            assert!(
                banned.iter().all(|word| !run.out.contains(&format!(": {word}"))),
                "{}: {run:#?}",
                path.display()
            );
        }
    }
}
