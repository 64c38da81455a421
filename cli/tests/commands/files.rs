//! Files as people save them, and what happens when they cannot be read or written.

use std::fs::{self, File};
use std::process::Stdio;

use pretty_assertions::assert_eq;

use super::{FOLDED, Folder, PAIR, Run, castopt};

/// The bytes that come out for these bytes.
fn fold(text: &[u8]) -> Vec<u8> {
    let folder = Folder::with(&[]);
    fs::write(folder.path("in put.ll"), text).unwrap();
    folder.castopt("'in put.ll' -o out.ll").output();
    fs::read(folder.path("out.ll")).unwrap()
}

#[test]
fn byte_order_marks_go_and_utf16_becomes_utf8() {
    let (text, folded) = (format!("\u{feff}; é\n{PAIR}"), format!("; é\n{FOLDED}").into_bytes());
    assert_eq!(fold(text.as_bytes()), folded);
    for to_bytes in [u16::to_le_bytes, u16::to_be_bytes] {
        assert_eq!(fold(&text.encode_utf16().flat_map(to_bytes).collect::<Vec<_>>()), folded);
    }
}

#[test]
fn all_other_bytes_pass_through() {
    let changes: [fn(&str) -> Vec<u8>; 5] = [
        |text| text.replace('\n', "\r\n").into(),
        |text| text.replace('\n', "\r").into(),
        |text| text.replace("  ", "\t").into(),
        |text| text.trim_end().into(),
        |text| [b"; caf\xe9\n", text.as_bytes()].concat(),
    ];
    for change in changes {
        assert_eq!(fold(&change(PAIR)), change(FOLDED));
    }
    assert_eq!(fold(b""), b"");
}

#[test]
fn standard_input_is_the_default() {
    let folder = Folder::with(&[("in.ll", PAIR)]);
    let input = File::open(folder.path("in.ll")).unwrap();
    assert_eq!(Run::of(folder.command("-S").stdin(input)).output(), FOLDED);
}

#[test]
fn what_is_not_llvm_text_is_named() {
    let folder = Folder::with(&[]);
    fs::write(folder.path("a.bc"), b"BC\xc0\xde\x35\x14").unwrap();
    folder.castopt("a.bc").assert_fails(1, "run `llvm-dis`");
    folder.castopt(".").assert_fails(1, "cannot read `.`: it is a folder");
    castopt("missing.ll").assert_fails(1, "cannot read `missing.ll`");
}

#[test]
#[cfg(unix)]
fn a_file_of_four_gibibytes_is_refused_unread() {
    let folder = Folder::with(&[]);
    File::create(folder.path("sparse.ll")).unwrap().set_len(1 << 32).unwrap();
    folder.castopt("sparse.ll").assert_fails(1, "4 GiB");
    // Too little memory to read it.
    let mut limited = std::process::Command::new("sh");
    limited.args(["-c", r#"ulimit -v 500000; "$0" < sparse.ll"#, env!("CARGO_BIN_EXE_castopt")]);
    Run::of(limited.current_dir(&folder.0)).assert_fails(1, "4 GiB");
}

#[test]
fn a_mistake_is_shown_in_its_line_and_leaves_the_old_output() {
    let folder =
        Folder::with(&[("bad.ll", &PAIR.replace("i16 %half", "i16 %hlaf")), ("out.ll", "old")]);
    let run = folder.castopt("bad.ll -o out.ll");
    let expected = "\
bad.ll:3:20: error: `%hlaf` is used but never defined
  %wide = sext i16 %hlaf to i32
                   ^~~~~
";
    assert_eq!((run.status, &*run.err, &*folder.read("out.ll")), (1, expected, "old"));
}

#[test]
fn a_read_only_output_stays_whole() {
    let folder = Folder::with(&[("in.ll", PAIR), ("out.ll", "old")]);
    let mut permissions = fs::metadata(folder.path("out.ll")).unwrap().permissions();
    permissions.set_readonly(true);
    fs::set_permissions(folder.path("out.ll"), permissions).unwrap();
    folder.castopt("in.ll -o out.ll").assert_fails(1, "cannot write `out.ll`: it is read-only");
    assert_eq!(folder.read("out.ll"), "old");
}

#[test]
#[cfg(target_os = "linux")]
fn a_write_that_fails_midway_is_an_error_and_leaves_nothing_behind() {
    let folder = Folder::with(&[("in.ll", &(";\n".repeat(9000) + PAIR)), ("out.ll", "old")]);
    folder.castopt("in.ll -o /dev/full").assert_fails(1, "No space left");

    let mut limited = std::process::Command::new("sh");
    limited.args(["-c", r#"trap "" XFSZ; ulimit -f 4; "$0" in.ll -o out.ll"#]);
    Run::of(limited.arg(env!("CARGO_BIN_EXE_castopt")).current_dir(&folder.0))
        .assert_fails(1, "cannot write `out.ll`");
    assert_eq!((&*folder.read("out.ll"), fs::read_dir(&folder.0).unwrap().count()), ("old", 2));
}

/// A module that is long enough to be scanned on several threads and written in several steps.
/// Lines in its strings and comments look like the starts of items.
fn long_module(function: &str) -> String {
    let decoys = "define void @decoy() {\n@decoy = global i8 0\n!0 = !{\n".repeat(20);
    let copy = |n| {
        let function = function.replace("@f(", &format!("@f{n}("));
        format!("/*\n{decoys}*/\n{function}!{n} = !{{!\"\n{decoys}\"}}\n")
    };
    (0..1200).map(copy).collect()
}

#[test]
fn a_long_text_is_the_same_in_a_file_and_on_any_number_of_threads() {
    let folder = Folder::with(&[("in.ll", &long_module(PAIR))]);
    for threads in [1, 2, 5] {
        folder.castopt(&format!("in.ll -o out.ll --threads={threads}")).output();
        assert!(folder.read("out.ll") == long_module(FOLDED));
    }
}

#[test]
fn a_long_text_is_decoded_as_a_short_one_is() {
    let latin = |text| [b"; caf\xe9\n", long_module(text).as_bytes()].concat();
    assert!(fold(&latin(PAIR)) == latin(FOLDED));
    let marked = format!("\u{feff}{}", long_module(PAIR));
    let wide: Vec<_> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for text in [marked.as_bytes(), &wide] {
        assert!(fold(text) == long_module(FOLDED).as_bytes());
    }
}

#[test]
fn a_long_text_can_replace_itself() {
    for call in ["in.ll --in-place", "in.ll -o ./in.ll"] {
        let folder = Folder::with(&[("in.ll", &long_module(PAIR))]);
        folder.castopt(call).output();
        assert!(folder.read("in.ll") == long_module(FOLDED));
    }
}

#[test]
fn a_mistake_at_the_end_of_a_long_text_leaves_no_output() {
    let folder = Folder::with(&[("in.ll", &(long_module(PAIR) + "junk")), ("out.ll", "old")]);
    for call in ["in.ll -o out.ll", "in.ll -o missing/out.ll", "in.ll -i", "in.ll"] {
        let run = folder.castopt(call);
        run.assert_fails(1, "found `junk`");
        assert_eq!(run.out, "");
    }
    assert_eq!((&*folder.read("out.ll"), fs::read_dir(&folder.0).unwrap().count()), ("old", 2));
}

/// A module of many parts, each function of which is renumbered and named by a `blockaddress`.
fn many_functions() -> String {
    let function = |n| {
        format!(
            "@exit{n} = constant ptr blockaddress(@f{}, %4)\ndefine i32 @f{n}(i8 %0) {{\n  \
             %2 = zext i8 %0 to i16\n  %3 = zext i16 %2 to i32\n  br label %4\n4:\n  ret i32 %3\n}}\n",
            7999 - n
        )
    };
    (0..8000).map(function).collect()
}

#[test]
fn any_number_of_threads_gives_the_same_text() {
    let folder = Folder::with(&[("in.ll", &many_functions())]);
    let folded = folder.castopt("in.ll --threads=1").output();
    assert_eq!(folded.matches(", %3)\n").count(), 8000);
    assert!(folder.castopt("in.ll --threads=5").output() == folded);
    folder.castopt("in.ll -o out.ll").output();
    assert!(folder.read("out.ll") == folded);
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let folder = Folder::with(&[("in.ll", &many_functions())]);
    let mut command = folder.command("in.ll");
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), &output.stderr[..]), (Some(0), &b""[..]));
}

#[test]
#[cfg(target_os = "linux")]
fn a_file_behind_a_descriptor_is_written_and_not_replaced() {
    let folder = Folder::with(&[("in.ll", PAIR)]);
    std::os::unix::fs::symlink("/dev/stdout", folder.path("link")).unwrap();
    for script in [
        "echo a > log; castopt in.ll -o /dev/stdout >> log; echo b >> log",
        "(echo a; castopt in.ll -o link; echo b) > log",
        "(echo a >&2; castopt in.ll -o /dev/stderr; echo b >&2) 2> log",
        "echo a > log; castopt in.ll -o /dev/fd/5 5>> log; echo b >> log",
    ] {
        folder.shell(script).output();
        assert_eq!(folder.read("log"), format!("a\n{FOLDED}b\n"), "{script}");
    }
    folder.shell("castopt --in-place /dev/stdin < in.ll").assert_fails(1, "read-only");
    assert_eq!(folder.read("in.ll"), PAIR);
}

#[test]
#[cfg(unix)]
fn the_output_goes_through_links_to_a_new_file() {
    let folder = Folder::with(&[("in.ll", PAIR)]);
    folder.shell("mkdir d; ln -s d/b a; ln -s new.ll d/b; ln -s loop loop").output();
    folder.castopt("in.ll -o a").output();
    assert!(folder.path("a").is_symlink() && folder.path("d/b").is_symlink());
    assert_eq!(folder.read("d/new.ll"), FOLDED);
    folder.castopt("in.ll -o loop").assert_fails(1, "circle");
}

#[test]
#[cfg(unix)]
fn an_input_that_is_overwritten_once_read_does_no_harm() {
    let folder = Folder::with(&[("in.ll", &long_module(PAIR))]);
    // The pipe holds castopt up after its first bytes.
    let run = folder.shell("castopt in.ll | (dd bs=1 count=1 2> /dev/null; : > in.ll; cat)");
    assert!(run.output() == long_module(FOLDED));
}

#[test]
#[cfg(unix)]
fn control_bytes_in_names_are_escaped() {
    let name = "a\x1b]0;b\x07\u{9b}.ll";
    let test = format!("; RUN: castopt %s | FileCheck %s\n; CHECK: \x07\n{PAIR}");
    let folder = Folder::with(&[(name, &test.replace("%wide", "%\"\x07\""))]);
    fs::write(folder.path(&format!("bad{name}")), "; RUN: castopt %s\n@\"\x07\" = \x07").unwrap();
    for call in [
        "--remarks NAME -o out.ll",
        "badNAME",
        "missingNAME",
        "NAME -o missing/NAME",
        "--NAME",
        "--disable NAME",
        "run NAME @NAME",
        "test badNAME missingNAME",
        "test badNAME",
        "filecheck NAME --input-file badNAME --dump-input=always -DX=NAME",
        "filecheck NAME --input-file badNAME --check-prefix NAME",
    ] {
        let Run { out, err, .. } = folder.castopt(&call.replace("NAME", &format!("'{name}'")));
        let told = out + &err;
        assert!(told.contains("\\07") || told.contains(".ll"), "{call}: {told:?}");
        assert!(!told.contains(|c: char| c.is_control() && c != '\n'), "{call}: {told:?}");
    }
    let diff = folder.castopt(&format!("--diff '{name}'")).output();
    assert!(diff.starts_with(r#"--- "a\033]0;b\007\302\233.ll""#), "{diff}");
}
