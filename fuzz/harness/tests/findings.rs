//! Faults are found, reduced and written down.

use std::fs;

use castopt_fuzz::generate::{Config, seeded};
use castopt_fuzz::reduce::{reduce, reduce_bytes};
use castopt_fuzz::refine::Checker;
use castopt_ir::{Function, Module, Op};
use castopt_passes::{Rule, RuleSet};

#[test]
fn an_unsafe_rule_is_caught_and_saved_as_a_small_test() {
    let mut rules = RuleSet::default();
    rules.insert(Rule::named("addrspacecast-of-addrspacecast").unwrap());
    let mut checker = Checker::new(rules, 12);
    let functions = (0..20_000).map(|seed| seeded(seed, Config::default()));
    let casts_spaces = |f: &Function| f.all_insts().any(|inst| f.op(inst) == Op::AddrSpaceCast);
    let finding = functions.filter(casts_spaces).find_map(|f| checker.check(&f).err()).unwrap();
    assert!(finding.title.starts_with("castopt is wrong ["), "{finding}");
    assert!(finding.title.contains("addrspacecast-of-addrspacecast"), "{finding}");

    let folder = tempfile::tempdir().unwrap();
    let path = finding.save(folder.path()).unwrap();
    let saved = fs::read_to_string(&path).unwrap();
    assert!(saved.contains("; RUN: castopt --enable addrspacecast-of-addrspacecast %s"), "{saved}");
    assert!(saved.contains("; After castopt it "), "{saved}");
    assert!(Module::parse(&saved).unwrap().functions()[0].all_insts().count() <= 5, "{saved}");

    // `true` stands for a castopt that has been mended.
    #[cfg(unix)]
    assert_eq!(
        castopt_filecheck::Runner::new("true").run(&path),
        castopt_filecheck::Outcome::Passed
    );
}

#[test]
fn functions_reduce_to_the_instruction_that_matters() {
    let divides = |f: &Function| f.all_insts().any(|inst| f.op(inst) == Op::SDiv);
    let functions = (0..).map(|seed| seeded(seed, Config::default()));
    for function in functions.filter(|f| divides(f) && f.blocks().len() > 2).take(10) {
        let reduced = reduce(function, divides);
        let ops: Vec<_> = reduced.all_insts().map(|inst| reduced.op(inst)).collect();
        assert_eq!(ops, [Op::SDiv, Op::Ret], "{reduced}");
    }
}

#[test]
fn bytes_reduce_to_the_words_that_matter() {
    let has_both = |bytes: &[u8]| bytes.contains(&b'x') && bytes.contains(&b'y');
    assert_eq!(reduce_bytes(b"a b\nc x d\ne\nf\ng y h\ni\n", has_both), b"x y ");
}
