//! `castopt explain`.

use crate::castopt;

#[track_caller]
fn assert_explains(chain: &str, phrases: &[&str]) -> String {
    let text = castopt(&format!("explain {chain}")).output();
    for phrase in phrases {
        assert!(text.contains(phrase), "no `{phrase}` in\n{text}");
    }
    text
}

#[test]
fn a_fold_comes_with_its_rule() {
    let fold = "folds to\n  %2 = zext i8 %x to i32\n  ret i32 %2\nby cast-pair: ";
    assert!(!assert_explains("i8 zext i16 sext i32", &[fold]).contains("wrong"));
    assert_explains("i8 zext to i16 sext to i32", &[fold]);
    assert_explains("i16 sitofp float fptosi i16", &["folds to\n  ret i16 %x\n"]);
}

#[test]
fn a_tempting_fold_is_refuted_by_a_small_input() {
    let example = "%x = 16777217:\n  the chain returns 16777216\n  the fold  returns 16777217\n";
    assert_explains("i32 sitofp float fptosi i32", &["does not fold", example]);
    assert_explains(
        "i8 sext i16 zext i32",
        &["one zext is wrong for %x = -1:", "one sext is wrong"],
    );
    assert_explains("i128 uitofp fp128 fptoui i128", &[&(1u128 << 113 | 1).to_string()]);
}

#[test]
fn flags_and_the_layout_count() {
    assert_explains("i32 trunc i8 zext i32", &["and i32 %x, 255", "is wrong for %x = -1:"]);
    assert_explains("i32 trunc nuw i8 zext i32", &["folds to\n  ret i32 %x\n"]);
    assert_explains("i64 inttoptr ptr ptrtoint i64", &["folds to\n  ret i64 %x\n"]);
    assert_explains("i64 inttoptr ptr ptrtoint i64 --datalayout p:32:32", &["is wrong"]);
}

#[test]
fn a_declined_pair_has_its_reason() {
    for chain in ["double fptrunc float fptrunc half", "i64 sitofp double fptrunc float"] {
        assert_explains(chain, &["stays: double rounding", "is wrong for %x = "]);
    }
    assert_explains("ptr ptrtoint i64 inttoptr ptr", &["provenance", "which is no proof"]);
    assert_explains("float fptosi i32 inttoptr ptr", &["No one cast goes from float to ptr."]);
}

#[test]
fn a_type_may_be_one_argument_or_several() {
    let text = assert_explains("'<4 x i8> bitcast i32 bitcast <2 x i16>'", &["folds to"]);
    assert_eq!(text, assert_explains("'<4' x 'i8>' bitcast i32 bitcast '<2 x i16>'", &[]));
    assert_explains("ptr 'addrspace(1)' ptrtoint i64 trunc i8", &["ptr addrspace(1) %x to i8"]);
}

#[test]
fn a_bad_chain_is_a_wrong_call() {
    for (chain, message) in [
        ("i32 sitofpp float", "did you mean `sitofp`?"),
        ("i32 sitofp flaot", "did you mean `float`?"),
        ("i32 trunc nws i8", "did you mean `nsw`?"),
        ("trunc i32 to i8", "a chain reads like"),
        ("'i8*' ptrtoint i64", "type `i8*`"),
        ("i32 trunc", "ends with a type"),
        ("i32", "expected a cast after `i32`"),
        ("i32 zext i8", "use `trunc`"),
        ("i8 sext nneg i32", "`nneg`"),
    ] {
        castopt(&format!("explain {chain}")).assert_fails(2, message);
    }
}
