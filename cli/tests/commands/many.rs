//! `verify` on files with many functions.

use crate::Folder;

#[test]
fn a_target_with_no_source_is_an_error() {
    let function = |name| format!("define i8 @{name}(i8 %x) {{\n  ret i8 %x\n}}\n");
    let folder =
        Folder::with(&[("a.ll", &["src_a", "tgt_a", "scr_b", "tgt_b"].map(function).concat())]);
    folder.castopt("verify a.ll").assert_fails(1, "`@tgt_b` has no `@src_b`");
}

#[test]
fn the_callees_of_callees_are_found_in_a_large_module() {
    let module = |body: &str| {
        let others = (0..40).map(|n| format!("define i4 @other{n}(i4 %x) {{\n  ret i4 %x\n}}\n"));
        let calls = "define i4 @near(i4 %x) {\n  %y = call i4 @other7(i4 %x)\n  ret i4 %y\n}\n";
        format!("{}{calls}define i4 @f(i4 %x) {{\n{body}\n}}\n", others.collect::<String>())
    };
    let before = module("%y = call i4 @near(i4 %x)\nret i4 %y");
    for (body, verdict) in [("ret i4 %x", "@f: proved"), ("ret i4 1", "@f: refuted")] {
        let folder = Folder::with(&[("a.ll", &before), ("b.ll", &module(body))]);
        let run = folder.castopt("verify a.ll b.ll");
        assert!(run.out.contains(verdict), "{run:?}");
    }
}
