//! The version, completions, and the nearest name for a slip.

use crate::{FOLDED, Folder, PAIR, castopt};

#[test]
fn the_version_is_the_packages() {
    assert_eq!(castopt("--version").output(), format!("castopt {}\n", env!("CARGO_PKG_VERSION")));
}

#[test]
fn completions_know_subcommands_flags_and_rules() {
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        let script = castopt(&format!("completions {shell}")).output();
        assert!(script.contains("explain") && script.contains("max-rewrites"), "{shell}");
    }
    assert!(castopt("completions bash").output().contains("inttoptr-of-ptrtoint"));
}

#[test]
fn a_slip_in_a_call_gets_the_nearest_name() {
    for (call, name) in [
        ("--remark", "'--remarks'"),
        ("--inplace a.ll", "'--in-place'"),
        ("--remarks=jsno", "'json'"),
        ("-passes=none", "`--passes`"),
        ("-S a.ll -stats", "`--stats`"),
        ("-in-place a.ll", "`--in-place`"),
        ("table -datalayout e", "`--datalayout`"),
        ("--disable cast_pair", "`cast-pair`"),
        ("--enable inttoptr-of-ptr2int", "`inttoptr-of-ptrtoint`"),
        ("--passes=dead,pair", "`pairs`"),
        ("explian i8 zext i16", "`explain`"),
        ("tabel --datalayout e", "`table`"),
        ("rule", "`rules`"),
        ("version", "`--version`"),
        ("--remarks json a.ll", "`--remarks=json`"),
        ("--threads 2 verify a.ll", "`verify` goes before"),
        ("completions bsh", "'bash'"),
    ] {
        castopt(call).assert_fails(2, name);
    }
}

#[test]
fn a_slip_in_a_file_gets_the_nearest_name() {
    let text = PAIR.replace("zext", "zext nneg");
    for (right, wrong) in [
        ("nneg", "nnge"),
        ("i32", "int"),
        ("zext", "zxet"),
        ("i16", "il6"),
        ("i8", "u8"),
        ("define", "defnie"),
    ] {
        let run = Folder::with(&[("a.ll", &text.replacen(right, wrong, 1))]).castopt("a.ll");
        run.assert_fails(1, &format!("did you mean `{right}`?"));
    }
}

#[test]
fn a_file_may_have_a_name_like_a_subcommand() {
    assert_eq!(Folder::with(&[("tests", PAIR)]).castopt("tests").output(), FOLDED);
    castopt("absent").assert_fails(1, "cannot read `absent`");
}
