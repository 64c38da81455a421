//! `castopt extract`. The types are narrow, so that proofs need no solver.

use std::fs;

use pretty_assertions::assert_eq;
use serde_json::Value;

use crate::{Folder, PAIR, Run};

/// The files in the folder `out`, in the order of their names.
fn written(folder: &Folder) -> Vec<String> {
    let mut paths: Vec<_> =
        fs::read_dir(folder.path("out")).unwrap().map(|it| it.unwrap().path()).collect();
    paths.sort();
    paths.iter().map(|path| fs::read_to_string(path).unwrap()).collect()
}

/// The `@src` of each pair that is cut out of `text`.
fn sources(text: &str) -> Vec<String> {
    let folder = Folder::with(&[("in.ll", text)]);
    folder.castopt("extract in.ll -o out").assert_fails(0, "proved and written");
    let source = |file: String| {
        file[file.find("define").unwrap()..=file.find("\n}").unwrap() + 1].to_owned()
    };
    written(&folder).into_iter().map(source).collect()
}

#[test]
fn a_fold_is_cut_down_to_what_it_needs() {
    let text = "@g = global i8 0\ndeclare i8 @read(ptr)
define void @f(ptr %p, i8 %y) {
  %x = call i8 @read(ptr @g)
  %sum = add nsw i8 %x, %y
  %half = zext i8 %sum to i16
  br label %next
next:
  %wide = sext i16 %half to i32
  store volatile i32 %wide, ptr %p
  ret void
}\n";
    let folder = Folder::with(&[("in.ll", text)]);
    let run = folder.castopt("extract in.ll -o out");
    assert_eq!(run.err, "folds: 1 found, 1 cut out\npairs: 1 distinct, 1 proved and written\n");
    let expected = "; Rule: cast-pair\n; Count: 1\n; Place: in.ll:9:3 in @f\n
define i32 @src(i8 %0) {\n  %2 = zext i8 %0 to i16\n  %3 = sext i16 %2 to i32\n  ret i32 %3\n}\n
define i32 @tgt(i8 %0) {\n  %2 = zext i8 %0 to i32\n  ret i32 %2\n}\n";
    assert_eq!(written(&folder), [expected]);
}

#[test]
fn the_facts_that_a_fold_uses_come_with_it() {
    let round_trip = "%low = trunc i16 %x to i8\n%back = zext i8 %low to i16\n%r = mul i16 %back, %back\nret i16 %r";
    for (start, fact) in [
        (
            "%x = load i16, ptr %p, !range !{i16 0, i16 200}, !noundef !{}",
            "@src(i16 range(i16 0, 200) %0)",
        ),
        ("%x = lshr i16 %y, 9", "@src(i16 range(i16 0, 128) %0)"),
    ] {
        let sources =
            sources(&format!("define i16 @f(ptr %p, i16 %y) {{\n{start}\n{round_trip}\n}}"));
        assert!(matches!(&sources[..], [one] if one.contains(fact)), "{sources:#?}");
    }
    let assumed = "declare void @llvm.assume(i1)\ndefine i16 @f(i16 %x) {
        %small = icmp ult i16 %x, 100\ncall void @llvm.assume(i1 %small)\n";
    let sources = sources(&format!("{assumed}{round_trip}\n}}"));
    assert!(
        matches!(&sources[..], [one] if one.contains("assume") || one.contains("range")),
        "{sources:#?}"
    );
}

#[test]
fn a_phi_keeps_just_the_blocks_that_it_needs() {
    let text = "declare void @work(i16)
define i8 @f(i8 %k, i8 %a) {
start:
  %wa = zext i8 %a to i16
  switch i8 %k, label %other [i8 1, label %end  i8 2, label %end  i8 3, label %idle]
idle:
  call void @work(i16 0)
  br label %other
other:
  br label %end
end:
  %x = phi i16 [%wa, %start], [%wa, %start], [7, %other]
  %low = trunc i16 %x to i8
  ret i8 %low
}";
    let sources = sources(text);
    assert!(sources.iter().any(|source| source.contains("phi")), "{sources:#?}");
    assert!(
        sources.iter().all(|it| !it.contains("switch") && it.lines().count() < 16),
        "{sources:#?}"
    );
}

#[test]
fn names_make_no_new_file_and_widths_no_new_row() {
    let renamed = PAIR.replace("@f", "@g").replace("%half", "%h");
    let wider = PAIR.replace("i32", "i64");
    let other =
        "define i8 @f(i8 %x) {\n%w = sext i8 %x to i32\n%n = trunc i32 %w to i8\nret i8 %n\n}";
    let folder = Folder::with(&[
        ("a.ll", other),
        ("b.ll", &(PAIR.to_owned() + &renamed)),
        ("bad.ll", "junk"),
        ("c\nd.ll", &wider),
    ]);
    let run = folder.castopt("extract a.ll missing.ll b.ll bad.ll 'c\nd.ll' -o out --json");
    for message in ["`missing.ll`", "bad.ll:1:1", "2 of 5 files"] {
        run.assert_fails(1, message);
    }
    let rows: Vec<Value> = serde_json::from_str(&run.out).unwrap();
    let counts =
        |row: &Value| (row["count"].as_u64().unwrap(), row["pairs"].as_array().unwrap().len());
    assert_eq!(Vec::from_iter(rows.iter().map(counts)), [(3, 2), (1, 1)]);
    assert_eq!(written(&folder).len(), 3);
    for pair in rows[0]["pairs"].as_array().unwrap() {
        folder.castopt(&format!("verify {}", pair["file"])).output();
    }
    let table = folder.castopt("extract a.ll b.ll -o out").out;
    let row = table.lines().nth(1).unwrap();
    assert!(
        row.starts_with("    2      1  out/cast-pair-") && row.ends_with("zext sext => zext"),
        "{table}"
    );
}

#[test]
fn a_pair_that_is_not_proved_is_not_written() {
    let wide = PAIR.replace("i32", "i128").replace("i16", "i96").replace("i8 ", "i64 ");
    let folder = Folder::with(&[("in.ll", &wide)]);
    let run = folder.castopt("extract in.ll -o out --solver none");
    run.assert_fails(0, "1 distinct, 0 proved");
    run.assert_fails(0, "1 not proved, the first from in.ll:3:3 in @f");
    assert_eq!(written(&folder), [""; 0]);
}

#[test]
#[cfg(unix)]
fn against_keeps_what_the_other_optimizer_leaves() {
    let twice = "define i16 @g(i8 %x) {\n%a = sext i8 %x to i16\n%b = sext i8 %x to i16\nstore i16 %a, ptr null\nret i16 %b\n}";
    let folder = Folder::with(&[
        ("in.ll", &(PAIR.to_owned() + twice)),
        ("idle", "#!/bin/sh\necho >> calls; cat"),
        ("pairs", "#!/bin/sh\ncastopt --passes=cast-pair"),
        ("crashes", "#!/bin/sh\ncat > seen; grep -q zext seen && kill -ABRT $$; cat seen"),
    ]);
    folder.shell("chmod +x idle pairs crashes").output();
    let kept = |opt: &str| {
        let run =
            folder.shell(&format!("rm -rf out; castopt extract in.ll -o out --against {opt}"));
        assert_eq!(run.status, 0, "{run:?}");
        (written(&folder).len(), run.err.contains("fails on this fold"))
    };
    assert_eq!(["./idle", "./pairs", "./crashes"].map(kept), [(2, false), (1, false), (1, true)]);
    // One call tries the program out.
    assert_eq!(folder.read("calls"), "\n\n");
    folder
        .shell("castopt extract in.ll -o out --against absent")
        .assert_fails(1, "cannot run `absent`");
    folder
        .shell("castopt extract in.ll -o out --against false")
        .assert_fails(1, "does not run instcombine");
}

#[test]
#[cfg(unix)]
#[ignore = "needs ../shared, z3, opt-22 and llvm-as-22"]
fn the_pairs_of_real_programs_are_valid_and_missed() {
    let folder = Folder::with(&[]);
    let files =
        ["numba/blend_u8.ll", "numba/hash_u32.ll", "front-ends/ghc.ll", "front-ends/cuda.ll"];
    let mut command = folder.command("extract -o out --against opt-22 --timeout 2");
    command
        .env("PATH", "/usr/bin")
        .args(files.map(|file| crate::workspace("../shared").join(file)));
    Run::of(&mut command).assert_fails(0, "proved and written");
    assert!(written(&folder).len() >= 3);
    folder.shell("for pair in out/*; do llvm-as-22 -disable-output $pair || exit; done").output();
}

#[test]
fn a_loop_that_a_fold_does_not_need_leaves_no_trace() {
    let text = "target datalayout = \"e-n8:16:32:64\"
declare void @work(i8)
define i8 @f(i8 %a, i32 %n) {
start:
  %w = zext i8 %a to i32
  br label %loop
loop:
  %i = phi i32 [0, %start], [%j, %latch]
  %x = phi i32 [%w, %start], [%y, %latch]
  %y = add i32 %x, 3
  call void @work(i8 0)
  br label %latch
latch:
  %j = add i32 %i, 1
  %c = icmp ult i32 %j, %n
  br i1 %c, label %loop, label %end
end:
  %r = trunc i32 %y to i8
  ret i8 %r
}";
    let sources = sources(text);
    assert!(matches!(&sources[..], [one] if one.lines().count() == 6), "{sources:#?}");
}

#[test]
fn a_cast_that_is_hoisted_keeps_a_loop_with_a_way_out() {
    let text = "declare i1 @work(i16)
define void @f(i8 %x) {
start:
  br label %loop
loop:
  %wide = sext i8 %x to i16
  %again = call i1 @work(i16 %wide)
  br i1 %again, label %loop, label %end
end:
  ret void
}";
    let folder = Folder::with(&[("in.ll", text)]);
    let run = folder.castopt("extract in.ll -o out --passes invariant-cast --samples 4");
    run.assert_fails(0, "1 found, 1 cut out\npairs: 1 distinct");
}
