//! The `parse`, `refine`, `differential` and `prove` properties, from a fixed seed.

use std::time::Duration;

use castopt_fuzz::differential::Differential;
use castopt_fuzz::generate::{Config, mutants, seeded};
use castopt_fuzz::prove::Saboteur;
use castopt_fuzz::refine::{Checker, has_loop};
use castopt_fuzz::{Kind, parse};
use castopt_ir::{Function, Op};
use castopt_passes::RuleSet;
use castopt_verify::Solver;

#[test]
fn damaged_modules_give_an_error_or_print_back_unchanged() {
    let check = |seed| parse::check(&parse::seeded(seed)).unwrap_or_else(|found| panic!("{found}"));
    let modules = (0..3000).filter(|&seed| check(seed)).count();
    assert!((150..2700).contains(&modules), "{modules} inputs were modules");
}

#[test]
fn the_samples_are_modules() {
    let mut rng = fastrand::Rng::with_seed(0);
    for sample in (0..40).map(|_| parse::sample(&mut rng)) {
        assert!(matches!(parse::check(&sample), Ok(true)), "{}", String::from_utf8_lossy(&sample));
    }
}

#[test]
fn generated_functions_fold_to_refinements() {
    let mut checker = Checker::new(RuleSet::default(), 12);
    for seed in 0..1000 {
        checker.check(&seeded(seed, Config::default())).unwrap_or_else(|found| panic!("{found}"));
    }
    let tally = checker.tally;
    assert!(tally.folded > 500 && tally.unjudged < 50, "{tally}");
    assert!(tally.value_share() > 0.55, "{tally}");
}

#[test]
fn promoted_slots_hold_what_was_stored() {
    let promote = RuleSet::group("slots").unwrap();
    let mut checker = Checker::new(RuleSet::default() | promote, 12);
    let has_slots = |f: &Function| f.all_insts().any(|inst| f.op(inst) == Op::Alloca);
    let native = Config { native: true, ..Config::default() };
    for function in (0..600).map(|seed| seeded(seed, native)).filter(has_slots) {
        checker.check(&function).unwrap_or_else(|found| panic!("{found}"));
    }
    assert!(!checker.tally.fired.never().contains(&"promote-slots"), "{}", checker.tally);
}

#[test]
fn a_mutant_of_each_test_folds_to_a_refinement() {
    let mut checker = Checker::new(RuleSet::default(), 12);
    for mutant in mutants::seeded(0) {
        checker.check(&mutant).unwrap_or_else(|found| panic!("{found}"));
    }
    assert!(checker.tally.folded > 200, "{}", checker.tally);
}

#[test]
#[ignore = "needs z3"]
fn no_planted_change_is_proved() {
    let solver = Solver::new("z3", Duration::from_millis(200));
    let mut saboteur = Saboteur::new(&solver, 16);
    let functions =
        (0..6000).map(|seed| (seed, seeded(seed, Config { size: 8, ..Config::default() })));
    for (_, function) in
        functions.filter(|(seed, function)| *seed < 80 || has_loop(function)).take(140)
    {
        saboteur.check(&function).unwrap_or_else(|found| panic!("{found}"));
    }
    assert!(saboteur.wrong > 100 && saboteur.in_loops > 40 && saboteur.refuted > 10, "{saboteur}");
}

/// libFuzzer's runs differ from one another, so they may meet a test that LLVM refuses only rarely.
#[test]
#[ignore = "needs opt-22 and lli-22"]
fn llvm_accepts_each_test_that_mutants_are_made_of() {
    let functions = Vec::from_iter(mutants::originals().cloned().chain(mutants::seeded(0)));
    for finding in Differential::new(4, 1).check(&functions).unwrap() {
        assert!(finding.kind != Kind::Failure, "{finding}");
    }
}
