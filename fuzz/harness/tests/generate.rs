//! What the generator covers.

use std::collections::BTreeSet;

use castopt_fuzz::generate::{Config, seeded};
use castopt_ir::{Class, Function, Kind, Op, Type};

fn functions(config: Config) -> impl Iterator<Item = Function> {
    (0..4000).map(move |seed| seeded(seed, config))
}

#[test]
fn every_opcode_that_rules_compute_with_is_generated() {
    let mut seen = BTreeSet::new();
    for function in functions(Config::default()) {
        seen.extend(function.all_insts().map(|inst| function.op(inst)));
    }
    let is_wanted = |op: &&Op| op.is(Class::PURE) || op.signature().is_some();
    let missing: Vec<_> =
        Op::ALL.iter().filter(is_wanted).filter(|op| !seen.contains(op)).collect();
    assert_eq!(missing, [&Op::InsertValue, &Op::LifetimeStart, &Op::LifetimeEnd]);
}

#[test]
fn native_functions_have_only_native_scalars() {
    for function in functions(Config { native: true, ..Config::default() }) {
        for inst in function.all_insts() {
            let ty = function.ty(inst);
            let is_native = matches!(ty.kind(), Kind::Int(1 | 8 | 16 | 32 | 64))
                || [Type::FLOAT, Type::DOUBLE, Type::PTR, Type::VOID].contains(&ty);
            assert!(is_native && !ty.is_vector(), "{ty}");
            assert_ne!(function.op(inst), Op::Call);
        }
    }
}

#[test]
fn every_function_can_be_copied() {
    for function in functions(Config::default()) {
        assert!(castopt_fuzz::renamed(&function, "g").is_some(), "{function}");
    }
}
