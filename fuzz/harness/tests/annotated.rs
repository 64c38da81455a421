//! The `annotated` property, from a fixed seed.

use castopt_fuzz::annotated::Checker;
use castopt_fuzz::generate::{Config, mutants, seeded};
use castopt_passes::RuleSet;

#[test]
fn folds_keep_attachments_and_variables() {
    let mut checker = Checker::new(RuleSet::default(), 8);
    let generated = (0..300).map(|seed| seeded(seed, Config::default()));
    for function in generated.chain(mutants::seeded(0).step_by(3)) {
        checker.check(&function).unwrap_or_else(|found| panic!("{found}"));
    }
    let seen = checker.seen;
    assert!(seen.salvaged > 100 && seen.lost < seen.salvaged, "{seen}");
    assert!(seen.in_slots > 0 && seen.carried > 0, "{seen}");
}
