//! `castopt filecheck` and `castopt test` as commands: their arguments, reports and exit statuses.

use std::fs::File;

use pretty_assertions::assert_eq;

use crate::{Folder, Run};

#[test]
fn filecheck_tells_a_failed_check_from_a_wrong_call() {
    let folder = Folder::with(&[
        ("checks", "A: one\nB: [[X]]\nBAD: {{\n"),
        ("input", "ONE two\n"),
        ("empty", ""),
    ]);
    for (arguments, status, message) in [
        ("checks -check-prefix A -ignore-case", 0, ""),
        ("-DX=two --check-prefix=B checks", 0, ""),
        ("checks -check-prefix=A", 1, "checks:1:4"),
        ("checks -check-prefix=BAD", 2, "checks:3:6"),
        ("missing", 2, "cannot read missing"),
        ("checks -check-prefix=A,B -ignore-case -DX=two", 0, ""),
        ("checks -check-prefix=NONE", 2, "no check with the prefix"),
        ("checks -check-prefix=A -input-file=empty", 2, "is empty"),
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

#[test]
#[cfg(unix)]
fn blessing_replaces_a_file_as_in_place_does() {
    use std::os::unix::fs::{MetadataExt, chown};

    let test = format!("; RUN: castopt %s | FileCheck %s\n{}", crate::PAIR);
    let folder = Folder::with(&[("a.ll", &test), ("locked.ll", &test)]);
    folder.shell("chmod 640 a.ll; chmod 444 locked.ll; ln -s a.ll link.ll").output();
    // This takes root; anyone else's file stays their own.
    _ = chown(folder.path("a.ll"), Some(12), Some(34));
    let stamp =
        || folder.path("a.ll").metadata().map(|it| (it.mode(), it.uid(), it.gid())).unwrap();
    let before = stamp();
    folder.castopt("test --bless link.ll locked.ll").assert_fails(1, "it is read-only");
    assert!(folder.read("a.ll").contains("CHECK-LABEL") && folder.path("link.ll").is_symlink());
    assert_eq!((stamp(), folder.read("locked.ll")), (before, test));
}

#[test]
#[cfg(unix)]
fn tests_run_when_no_thread_can_start() {
    let test = "; RUN: castopt --version\n";
    let folder = Folder::with(&[("a.ll", test), ("b.ll", test), ("c.ll", test)]);
    let run = Run::of(folder.command("test .").env("RUST_MIN_STACK", (1_u64 << 60).to_string()));
    assert_eq!(run.output(), "3 passed, 0 failed\n");
}

#[test]
#[cfg(unix)]
fn features_folders_and_substitutions_come_from_the_call() {
    let test = "; REQUIRES: a && b\n; RUN: tool %word | grep hello\n";
    let folder = Folder::with(&[("a.ll", test), ("tool", "#!/bin/sh\necho $1")]);
    folder.shell("mkdir bin; chmod +x tool; mv tool bin").output();
    assert_eq!(folder.castopt("test a.ll").output(), "0 passed, 0 failed, 1 unsupported\n");
    folder.castopt("test a.ll --feature a,b").assert_fails(1, "unknown command `tool`");
    let run =
        folder.castopt("test a.ll --feature a --feature b --path bin --substitute %word=hello");
    assert_eq!(run.output(), "1 passed, 0 failed\n");
}

#[test]
#[cfg(unix)]
#[ignore = "needs opt-22 and z3"]
fn the_listed_faults_of_opt_repeat() {
    let faults = crate::workspace("fuzz/opt-faults");
    let run = Run::of(Folder::with(&[]).command("test").arg(&faults));
    let count = std::fs::read_dir(faults).unwrap().count();
    assert_eq!(run.output(), format!("{count} passed, 0 failed\n"));
}

#[test]
#[cfg(unix)]
#[ignore = "needs ../shared and LLVM 22 with its lit"]
fn llvms_tests_get_lits_verdicts_and_can_be_blessed() {
    const TOOLS: &str = "/usr/lib/llvm-22/bin";
    let config = format!(
        "import lit.formats\nconfig.name = 'tests'\nconfig.suffixes = ['.ll']\n\
         config.test_format = lit.formats.ShTest()\nconfig.environment['PATH'] = '{TOOLS}:/usr/bin'"
    );
    // lit cannot have a space in a path.
    let folder = Folder(tempfile::tempdir().unwrap());
    std::fs::write(folder.path("lit.cfg"), config).unwrap();
    let tests = crate::workspace("../shared/llvm-tests/InstCombine");
    for entry in std::fs::read_dir(tests).unwrap().map(Result::unwrap) {
        std::fs::write(
            folder.0.path().join(entry.file_name()),
            std::fs::read(entry.path()).unwrap(),
        )
        .unwrap();
    }
    let failures = |command: &str| {
        let out = folder.shell(command).out;
        let lines = out.lines().filter(|line| line.starts_with("FAIL: "));
        let names = lines.flat_map(|line| line.split([' ', '/'])).filter(|it| it.ends_with(".ll"));
        names.map(String::from).collect::<std::collections::BTreeSet<_>>()
    };
    let theirs = failures(&format!("{TOOLS}/lit ."));
    // The checks are those of LLVM 21.
    assert!((1..40).contains(&theirs.len()), "{theirs:?}");
    assert_eq!(failures(&format!("castopt test --path {TOOLS} .")), theirs);
    let stale = Vec::from_iter(theirs).join(" ");
    folder
        .shell(&format!("castopt test --bless --path {TOOLS} {stale} && {TOOLS}/lit {stale}"))
        .output();
}
