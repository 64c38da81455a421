//! What the main job tells: `--remarks`, `--stats` and `--diff`; and `--max-rewrites`.

use std::fs;

use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use crate::{FOLDED, Folder, PAIR, Run};

fn remarks(text: &str, flags: &str) -> String {
    let run = Folder::with(&[("a.ll", text)]).castopt(&format!("a.ll -o out.ll --remarks{flags}"));
    assert_eq!((run.status, &*run.out), (0, ""), "{}", run.err);
    run.err
}

fn json_remarks(text: &str, flags: &str) -> Vec<Value> {
    let lines = remarks(text, &format!("=json {flags}"));
    lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// A module that is long enough to be shared among threads.
fn many_pairs() -> String {
    (0..3000).map(|index| PAIR.replace("@f", &format!("@f{index}"))).collect()
}

#[test]
fn a_remark_has_the_place_the_rule_and_both_forms() {
    let remark = "folded [cast-pair] %wide = sext i16 %half to i32 => %wide = zext i8 %x to i32\n";
    assert_eq!(remarks(PAIR, ""), format!("a.ll:3:3: {remark}"));
    let saved = format!("\u{feff}{}", PAIR.replace('\n', "\r\n"));
    assert_eq!(remarks(&saved, "=text"), format!("a.ll:3:3: {remark}"));
    assert_eq!(remarks(&PAIR.replace('\n', " "), ""), format!("a.ll:1:54: {remark}"));
    assert_eq!(remarks(FOLDED, ""), "");

    let expected = json!({
        "kind": "folded", "file": "a.ll", "line": 3, "column": 3, "function": "f",
        "rule": "cast-pair",
        "before": "%wide = sext i16 %half to i32", "after": "%wide = zext i8 %x to i32",
    });
    assert_eq!(json_remarks(PAIR, ""), [expected]);
}

#[test]
fn remarks_show_each_step_as_it_was() {
    let text = "
@g = global i32 trunc (i64 ptrtoint (ptr @g to i64) to i32)
define i8 @f(i8 %x, i8 %y) {
  %dead = sext i8 %x to i64
  %a = zext i8 %x to i32
  %b = zext i8 %y to i32
  %sum = add i32 %a, %b
  %product = mul i32 %sum, 3
  %low = trunc i32 %product to i8
  %same = bitcast i8 %low to i8
  switch i32 %a, label %end [
    i32 1, label %other
  ]
other:
  ret i8 0
end:
  ret i8 %same
}";
    let step =
        |remark: &Value| format!("{}: {} {}", remark["line"], remark["before"], remark["after"]);
    let steps: Vec<_> = json_remarks(text, "").iter().map(step).collect();
    let expected = [
        r#"2: "trunc (i64 ptrtoint (ptr @g to i64) to i32)" "ptrtoint (ptr @g to i32)""#,
        r#"4: "%dead = sext i8 %x to i64" null"#,
        r#"9: "%low = trunc i32 %product to i8" "%sum = add i8 %x, %y; %low = mul i8 %sum, 3""#,
        r#"10: "%same = bitcast i8 %low to i8" "%low""#,
        r#"11: "switch i32 %a, label %end [ i32 1, label %other ]" "switch i8 %x, label %end [ i8 1, label %other ]""#,
    ];
    assert_eq!(steps, expected);
}

#[test]
fn each_reason_to_decline_is_told() {
    let (layout, triple) = ("target datalayout = \"ni:1\"", "target triple = \"avr\"");
    let (far, user) = ("ptr addrspace(1)", "store volatile i8 %a, ptr %p");
    for (reason, header, [source, first, middle, second, result], other) in [
        ("provenance", "", ["ptr", "ptrtoint", "i64", "inttoptr", "ptr"], ""),
        ("double-rounding", "", ["double", "fptrunc", "float", "fptrunc", "half"], ""),
        ("double-rounding", "", ["i64", "sitofp", "double", "fptrunc", "float"], ""),
        ("unknown-layout", triple, ["i64", "inttoptr", "ptr", "ptrtoint", "i64"], ""),
        ("other-users", "", ["i32", "trunc", "i8", "sext", "i32"], user),
        ("other-users", "", ["i32", "trunc", "i8", "zext", "i64"], user),
        ("non-integral-pointer", layout, ["i64", "inttoptr", far, "ptrtoint", "i64"], ""),
        ("lossy-address-space", "", ["ptr", "addrspacecast", far, "addrspacecast", "ptr"], ""),
    ] {
        let inner = format!("%a = {first} {source} %x to {middle}");
        let outer = format!("%b = {second} {middle} %a to {result}");
        let body = format!("{inner}\n{outer}\n{other}\nret {result} %b");
        let text = format!("{header}\ndefine {result} @f({source} %x, ptr %p) {{\n{body}\n}}");
        let found = remarks(&text, "");
        let start = format!("a.ll:4:1: declined [{reason}] {inner}; {outer} (");
        assert!(found.starts_with(&start) && found.lines().count() == 1, "{text}\n{found}");
        assert_eq!(json_remarks(&text, "")[0]["reason"], reason);
    }
}

#[test]
fn odd_names_stay_text() {
    let text = PAIR.replace("%wide", "%\"a\n\x1b[2J\\\\\"").replace("@f", "@\"\\22\\FF\"");
    let line = remarks(&text, "");
    assert!(line.lines().count() == 1 && !line.contains('\x1b'), "{line}");
    let remark = &json_remarks(&text, "")[0];
    assert_eq!(remark["function"], "\"\u{fffd}");
    assert!(remark["before"].as_str().unwrap().starts_with("%\"a\n\x1b[2J\\\\\" = sext"));
}

#[test]
fn the_note_on_optnone_is_json_among_json() {
    let notes = json_remarks(&PAIR.replace(") {", ") noinline optnone {"), "");
    assert_eq!((notes.len(), &notes[0]["kind"]), (1, &json!("note")));
    assert!(notes[0]["message"].as_str().unwrap().contains("--ignore-optnone"));
}

#[test]
fn telling_changes_nothing_and_threads_change_no_remark() {
    let folder = Folder::with(&[("a.ll", &many_pairs())]);
    let [one, four] = [1, 4].map(|n| folder.castopt(&format!("a.ll --remarks --threads={n}")));
    assert!(one.err == four.err && one.err.lines().count() == 3000);
    let plain = folder.castopt("a.ll").output();
    assert!(four.out == plain && folder.castopt("a.ll --stats").out == plain);
}

#[test]
fn stats_add_up_over_threads_and_files() {
    let folder = Folder::with(&[("a.ll", &many_pairs()), ("b.ll", PAIR)]);
    let stats = folder.castopt("--in-place a.ll b.ll --stats --threads=3").err;
    let rows: Vec<_> =
        stats.lines().map(|row| row.split_whitespace().collect::<Vec<_>>()).collect();
    let rows: Vec<_> = rows.iter().map(|row| row.join(" ")).collect();
    let counts =
        ["zext 3001 3001", "sext 3001 0", "all casts 6002 3001", "all instructions 9003 6002"];
    assert_eq!(rows[1..5], counts);
    assert_eq!(rows[7..9], ["cast-pair 3001", "all rules 3001"]);
    let times: Vec<_> = rows[11..].iter().map(|row| row.rsplit_once(' ').unwrap()).collect();
    let phases: Vec<_> = times.iter().map(|&(phase, _)| phase).collect();
    assert_eq!(phases, ["read", "scan", "parse", "verify", "fold", "print", "write", "all phases"]);
    assert!(times.iter().all(|(_, time)| time.parse::<f64>().unwrap() > 0.0), "{stats}");
}

#[test]
fn a_limit_keeps_the_first_rewrites_of_the_module() {
    let dead = "define void @g(i8 %x) {\n%a = zext i8 %x to i9\n%b = add i9 %a, 1\nret void\n}\n";
    let text = format!("{dead}{}", many_pairs());
    let (all, folder) = (remarks(&text, ""), Folder::with(&[("a.ll", &text)]));
    for limit in [0, 1, 2, 3, 2000, 5000] {
        let run = folder.castopt(&format!("a.ll --remarks --threads=4 --max-rewrites {limit}"));
        assert!(run.err.lines().eq(all.lines().take(limit)), "{limit}");
        assert_eq!(run.out.matches("sext").count(), 3000 - limit.clamp(2, 3002).abs_diff(2));
        assert_eq!(run.out == text, limit == 0);
        castopt_ir::Module::parse(&run.out).unwrap();
    }
}

#[test]
fn a_diff_has_hunks_with_three_lines_around_them() {
    let text = format!("{PAIR}; 1\n; 2\n; 3\n; 4\n{}", PAIR.replace("@f", "@g").trim_end());
    let folder = Folder::with(&[("a.ll", &text), ("done.ll", FOLDED)]);
    let change = "\
-  %half = zext i8 %x to i16
-  %wide = sext i16 %half to i32
+  %wide = zext i8 %x to i32
   ret i32 %wide
 }";
    let expected = format!(
        "--- a.ll\n+++ a.ll\n\
         @@ -1,6 +1,5 @@\n define i32 @f(i8 %x) {{\n{change}\n ; 1\n\
         @@ -8,7 +7,6 @@\n ; 3\n ; 4\n define i32 @g(i8 %x) {{\n{change}\n\
         \\ No newline at end of file\n"
    );
    assert_eq!(folder.castopt("--diff done.ll a.ll").output(), expected);
    assert_eq!(folder.read("a.ll"), text);
    assert_eq!(folder.castopt("--diff a.ll -o out.ll").output(), expected);
    assert_eq!(folder.read("out.ll"), folder.castopt("a.ll").output());
}

#[test]
fn a_diff_keeps_bytes_that_are_not_utf8() {
    let folder = Folder::with(&[]);
    fs::write(folder.path("a.ll"), [b"; caf\xe9\r\n", PAIR.as_bytes()].concat()).unwrap();
    let diff = folder.command("--diff a.ll").output().unwrap().stdout;
    assert!(diff.starts_with(b"--- a.ll\n+++ a.ll\n@@ -1,6 +1,5 @@\n ; caf\xe9\r\n"));
}

#[test]
fn colour_can_be_forced_and_refused() {
    let folder = Folder::with(&[("a.ll", PAIR), ("bad.ll", "bad")]);
    for call in ["a.ll --diff", "a.ll --remarks", "bad.ll", "missing.ll", "rules", "--help"] {
        let is_coloured = |variables: &[&str]| {
            let run = Run::of(folder.command(call).envs(variables.iter().map(|name| (name, "1"))));
            (run.out + &run.err).contains('\x1b')
        };
        assert!(is_coloured(&["CLICOLOR_FORCE"]), "{call}");
        assert!(!is_coloured(&[]) && !is_coloured(&["CLICOLOR_FORCE", "NO_COLOR"]), "{call}");
    }
}

#[test]
fn why_names_the_key_the_guard_or_the_sums() {
    let text = "define i32 @f(i32 %x, i32 %y, ptr %p) {
        %low = trunc i32 %x to i8
        store i8 %low, ptr %p
        %wide = sext i8 %low to i32
        %far = and i32 %y, 7
        store i32 %far, ptr %p
        %masked = and i32 %y, 63
        %part = trunc i32 %masked to i8
        store i8 %part, ptr %p
        ret i32 %wide
    }";
    let why = |flags: &str| {
        let remarks = json_remarks(text, flags).into_iter().filter(|it| it["kind"] == "missed");
        let words = |it: Value| format!("{} {}: {}", it["line"], it["obstacle"], it["message"]);
        remarks.map(words).collect::<Vec<_>>().join("\n").replace('"', "")
    };
    let sums = "casts -1, instructions +1, uses of casts -2";
    assert_eq!(why("--why ext-of-trunc"), format!("4 ledger: ledger: it is no gain: {sums}"));
    assert_eq!(why("--why 5,identity"), "5 key: key: no cast is near");
    assert_eq!(why("--why 7,identity"), "7 pattern: its pattern does not match");
    assert_eq!(why("--why 7,identity --disable identity"), "7 disabled: the rule is turned off");
    let guard = "8 guard: guard: the soundness condition at passes/src/rules/chains.rs:";
    assert!(why("--why 8,trunc-of-mask").starts_with(guard));
    assert!(
        why("--why 4").lines().count() > 5 && why("--why 4").lines().all(|it| it.starts_with('4'))
    );

    let typo = Folder::with(&[("a.ll", text)]).castopt("a.ll --why cast-par");
    assert!(typo.status == 2 && typo.err.contains("did you mean `cast-pair`?"), "{}", typo.err);
}

#[test]
fn rule_stats_count_the_attempts_of_each_rule() {
    let run = Folder::with(&[("a.ll", PAIR)]).castopt("a.ll -o out.ll --rule-stats");
    let (_, efforts) = run.err.split_once("dearest first").unwrap();
    let row = efforts.lines().find(|line| line.contains("cast-pair")).unwrap();
    assert_eq!(row.split_whitespace().take(3).collect::<Vec<_>>(), ["cast-pair", "1", "1"]);
}
