//! `castopt filecheck` and `castopt test` as commands: their arguments, reports and exit statuses.

use std::fs::{self, File};
use std::process::Command;

use pretty_assertions::assert_eq;
use tempfile::TempDir;

fn folder(files: &[(&str, &str)]) -> TempDir {
    let folder = TempDir::with_prefix("with space").unwrap();
    files.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
    folder
}

fn castopt(folder: &TempDir, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_castopt"));
    command.current_dir(folder).env_clear().args(arguments.split(' '));
    command
}

/// The exit status, standard output and standard error.
fn finish(command: &mut Command) -> (i32, String, String) {
    let output = command.output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
}

#[test]
fn filecheck_tells_a_failed_check_from_a_wrong_call() {
    let folder = folder(&[("checks", "A: one\nB: [[X]]\nBAD: {{\n"), ("input", "ONE two\n")]);
    for (arguments, status, message) in [
        ("checks -check-prefix A -ignore-case", 0, ""),
        ("-DX=two --check-prefix=B checks", 0, ""),
        ("checks -check-prefix=A", 1, "checks:1:4"),
        ("checks -check-prefix=BAD", 1, "checks:3:6"),
        ("missing", 1, "cannot read missing"),
        ("checks -DX", 2, "expected `-DNAME=VALUE`"),
        ("checks -ignore-cas", 2, "'--ignore-case'"),
    ] {
        let input = File::open(folder.path().join("input")).unwrap();
        let found = finish(castopt(&folder, &format!("filecheck {arguments}")).stdin(input));
        assert_eq!(found.0, status, "{arguments}");
        assert!(found.2.contains(message) && !found.2.contains('\x1b'), "{}", found.2);
    }
    let mut command = castopt(&folder, "filecheck checks -input-file input -check-prefix=A");
    assert_eq!(finish(command.env("FILECHECK_OPTS", "-v -ignore-case")).0, 0);
}

#[test]
fn test_names_each_failure_and_counts() {
    let run = "; RUN: castopt --version | FileCheck %s\n";
    let folder = folder(&[
        ("good.ir", &format!("{run}; CHECK: castopt\n")),
        ("known.ll", &format!("{run}; XFAIL: *\n; CHECK: absent\n")),
        ("stale.ir", &format!("{run}; CHECK: absent\n")),
    ]);
    let (status, report, errors) =
        finish(&mut castopt(&folder, "test good.ir known.ll stale.ir ."));
    assert_eq!(
        (status, &*report),
        (1, "FAIL: stale.ir\n1 passed, 1 failed, 1 failed as expected\n")
    );
    assert!(errors.contains("stale.ir:1:8") && !errors.contains('\x1b'), "{errors}");

    let (status, report, _) = finish(&mut castopt(&folder, "test --bless stale.ir good.ir"));
    assert_eq!((status, &*report), (0, "blessed stale.ir\n2 passed, 0 failed, 1 blessed\n"));
    assert_eq!(finish(&mut castopt(&folder, "test .")).0, 0);
    assert_eq!(finish(&mut castopt(&folder, "test missing")).0, 1);
}
