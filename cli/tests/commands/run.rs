//! `castopt run`.

use crate::{Folder, Run};

const PROGRAM: &str = "target datalayout = \"E\"
define i32 @factorial(i32 %n) {
  %done = icmp eq i32 %n, 0
  br i1 %done, label %one, label %more
one:
  ret i32 1
more:
  %less = sub i32 %n, 1
  %rest = call i32 @factorial(i32 %less)
  %all = mul nsw i32 %n, %rest
  ret i32 %all
}
define i8 @byte(i32 %word, i64 %index) {
  %slot = alloca i32
  store i32 %word, ptr %slot
  %at = getelementptr i8, ptr %slot, i64 %index
  %byte = load i8, ptr %at
  ret i8 %byte
}
define { float, i8 } @pair(float %x) {
  %whole = fptosi float %x to i8
  %half = insertvalue { float, i8 } poison, float %x, 0
  %both = insertvalue { float, i8 } %half, i8 %whole, 1
  ret { float, i8 } %both
}
define i64 @lane(i64 %index) {
  %at = getelementptr <4 x i24>, ptr null, i64 0, i64 %index
  %offset = ptrtoint ptr %at to i64
  ret i64 %offset
}
define ptr @bit() {
  %at = getelementptr <8 x i1>, ptr null, i64 0, i64 1
  ret ptr %at
}
define void @forever() {
  br label %again
again:
  br label %again
}
define void @outside() {
  call void @elsewhere()
  ret void
}
declare void @elsewhere()
";

fn run(arguments: &str) -> Run {
    Folder::with(&[("in.ll", PROGRAM)]).castopt(&format!("run in.ll {arguments}"))
}

#[test]
fn prints_the_result() {
    assert_eq!(run("@factorial 10").output(), "3628800\n");
    assert_eq!(run("@factorial 20").output(), "poison\n");
    assert_eq!(run("@byte 0x01020304 0").output(), "1\n");
    assert_eq!(run("@pair -2.5").output(), "<-2.5, -2>\n");
    assert_eq!(run("@pair -inf").output(), "<-inf, poison>\n");
}

#[test]
fn lanes_lie_side_by_side() {
    assert_eq!(run("@lane 1").output(), "3\n");
    run("@bit").assert_fails(1, "not supported: a `getelementptr` over what has no size in bytes");
}

#[test]
fn names_the_instruction_that_is_undefined() {
    run("@byte 1 4")
        .assert_fails(1, "in.ll:17:3: error: undefined behaviour: the access is outside");
    run("@factorial poison").assert_fails(1, "branch on poison or undef\n  br i1 %done");
    run("@factorial undef").assert_fails(1, "branch on poison or undef");
}

#[test]
fn stops_at_its_limits() {
    run("--max-steps 1000 @forever").assert_fails(1, "--max-steps");
    run("@factorial -1").assert_fails(1, "nested calls");
    run("@outside").assert_fails(1, "a call to @elsewhere, which has no body");
}

#[test]
fn explains_a_wrong_call() {
    run("@factorail 1").assert_fails(2, "did you mean `factorial`?");
    run("factorial 1").assert_fails(2, "did you mean `@factorial`?");
    run("@factorial").assert_fails(2, "takes 1 argument (i32), not 0");
    run("@byte 1").assert_fails(2, "takes 2 arguments (i32, i64), not 1");
    run("@factorial 2.5").assert_fails(2, "`2.5` is not a value of type `i32`");
}
