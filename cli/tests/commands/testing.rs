//! `castopt filecheck` and `castopt test` as commands: their arguments, reports and exit statuses.

use std::fs::File;

use pretty_assertions::assert_eq;

use crate::{Folder, Run};

#[test]
fn filecheck_tells_a_failed_check_from_a_wrong_call() {
    let folder = Folder::with(&[("checks", "A: one\nB: [[X]]\nBAD: {{\n"), ("input", "ONE two\n")]);
    for (arguments, status, message) in [
        ("checks -check-prefix A -ignore-case", 0, ""),
        ("-DX=two --check-prefix=B checks", 0, ""),
        ("checks -check-prefix=A", 1, "checks:1:4"),
        ("checks -check-prefix=BAD", 1, "checks:3:6"),
        ("missing", 1, "cannot read missing"),
        ("checks -DX", 2, "expected `-DNAME=VALUE`"),
        ("checks -ignore-cas", 2, "'--ignore-case'"),
    ] {
        let input = File::open(folder.path("input")).unwrap();
        let run = Run::of(folder.command(&format!("filecheck {arguments}")).stdin(input));
        run.assert_fails(status, message);
        assert!(!run.err.contains('\x1b'), "{}", run.err);
    }
    let mut command = folder.command("filecheck checks -input-file input -check-prefix=A");
    Run::of(command.env("FILECHECK_OPTS", "-v -ignore-case")).output();
}

#[test]
fn test_names_each_failure_and_counts() {
    let run = "; RUN: castopt --version | FileCheck %s\n";
    let folder = Folder::with(&[
        ("good.ir", &format!("{run}; CHECK: castopt\n")),
        ("known.ll", &format!("{run}; XFAIL: *\n; CHECK: absent\n")),
        ("stale.ir", &format!("{run}; CHECK: absent\n")),
    ]);
    let Run { status, out, err } = folder.castopt("test good.ir known.ll stale.ir .");
    assert_eq!((status, &*out), (1, "FAIL: stale.ir\n1 passed, 1 failed, 1 failed as expected\n"));
    assert!(err.contains("stale.ir:1:8") && !err.contains('\x1b'), "{err}");

    let report = folder.castopt("test --bless stale.ir good.ir").output();
    assert_eq!(report, "blessed stale.ir\n2 passed, 0 failed, 1 blessed\n");
    folder.castopt("test .").output();
    folder.castopt("test missing").assert_fails(1, "cannot read missing");
}
