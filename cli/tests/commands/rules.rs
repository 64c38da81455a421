//! `castopt rules`, and the page of the manual that it writes.

use std::fs;

use castopt_passes::RULES;

use crate::{castopt, workspace};

#[test]
fn every_rule_is_listed_with_its_rewrite() {
    let list = castopt("rules").output();
    for rule in &RULES {
        let is_its_line =
            |line: &str| line.trim_start().starts_with(rule.name) && line.ends_with(rule.rewrite);
        assert!(list.lines().any(is_its_line), "{}", rule.name);
    }
}

#[test]
fn names_select_rules_and_groups() {
    let list = castopt("rules cast-pair unsafe").output();
    assert!(list.starts_with("pairs\n  cast-pair ") && !list.contains("no-op-cast"), "{list}");
    assert!(list.contains("\nunsafe (off unless") && list.contains("inttoptr-of-ptrtoint"));
    castopt("rules cast-piar").assert_fails(2, "did you mean `cast-pair`?");
}

#[test]
fn the_rule_reference_is_up_to_date() {
    let page = fs::read_to_string(workspace("docs/rules.md")).unwrap();
    assert!(
        page.lines().eq(castopt("rules --markdown").output().lines()),
        "docs/rules.md is stale: run `cargo run -- rules --markdown > docs/rules.md`"
    );
}
