//! The programs that castopt starts end when it does, and their last words are shown.

use std::time::Duration;
use std::{fs, thread};

use crate::Folder;

/// A pair that only a solver can prove.
const WIDE: &str = "define i64 @src(i64 %x) {\n  %y = add i64 %x, %x\n  ret i64 %y\n}
define i64 @tgt(i64 %x) {\n  %y = shl i64 %x, 1\n  ret i64 %y\n}\n";

/// Waits until the process whose number is in the file `name` has ended.
fn assert_ends(folder: &Folder, name: &str) {
    let stat = format!("/proc/{}/stat", folder.read(name).trim().parse::<u32>().unwrap());
    let has_ended = |_| {
        thread::sleep(Duration::from_millis(10));
        fs::read_to_string(&stat).map_or(true, |stat| stat.contains(") Z"))
    };
    assert!((0..1000).any(has_ended), "{name}");
}

#[test]
fn a_test_has_a_time_limit_and_leaves_no_process() {
    let folder = Folder::with(&[
        ("slow.ll", "; XFAIL: *\n; RUN: not sh -c 'sleep 99 & echo $! > slow; wait' | cat"),
        ("quick.ll", "; RUN: sh -c 'sleep 99 & echo $! > quick' | count 0"),
        ("daemon.ll", "; RUN: setsid -w sh -c 'sleep 99 & echo $! > daemon'"),
        ("killed.ll", "; RUN: sh -c 'sleep 99 & echo $! > killed; kill -KILL $PPID; wait'"),
    ]);
    folder.shell("castopt test quick.ll daemon.ll").output();
    folder.shell("castopt test slow.ll --timeout 1.5").assert_fails(1, "time limit of 1.5s");
    assert_eq!(folder.shell("castopt test killed.ll; echo $?").out, "137\n");
    ["slow", "quick", "daemon", "killed"].iter().for_each(|name| assert_ends(&folder, name));
}

#[test]
fn a_solver_behind_a_wrapper_ends_too() {
    let folder = Folder::with(&[
        ("pair.ll", WIDE),
        ("slow.sh", "sleep 99 & echo $! > slow; wait"),
        ("killed.sh", "sleep 99 & echo $! > killed; kill -KILL $PPID; wait"),
    ]);
    let run = folder.shell("castopt verify pair.ll --solver 'sh slow.sh' --timeout 1.5");
    assert!(run.out.contains("ran out of time"), "{run:?}");
    assert_eq!(
        folder.shell("castopt verify pair.ll --solver 'sh killed.sh'; echo $?").out,
        "137\n"
    );
    ["slow", "killed"].iter().for_each(|name| assert_ends(&folder, name));
}

#[test]
fn a_dying_solver_is_quoted() {
    let folder = Folder::with(&[("pair.ll", WIDE), ("dies.sh", "echo out of memory >&2; exit 7")]);
    let run = folder.shell("castopt verify pair.ll --solver 'sh dies.sh'");
    assert!(run.out.contains("ended with exit status: 7: out of memory"), "{run:?}");
}
