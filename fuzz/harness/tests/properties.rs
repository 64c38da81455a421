//! The `parse` and `refine` properties, from a fixed seed.

use castopt_fuzz::generate::{Config, mutants, seeded};
use castopt_fuzz::parse;
use castopt_fuzz::refine::Checker;
use castopt_passes::RuleSet;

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
fn a_mutant_of_each_test_folds_to_a_refinement() {
    let mut checker = Checker::new(RuleSet::default(), 12);
    for mutant in mutants::seeded(0) {
        checker.check(&mutant).unwrap_or_else(|found| panic!("{found}"));
    }
    assert!(checker.tally.folded > 200, "{}", checker.tally);
}
