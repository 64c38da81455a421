//! Generated functions, run natively before and after folding, agree with the interpreter.

use std::ops::Range;

use castopt_fuzz::generate::{Config, seeded};
use castopt_ir::{Function, Int, Scalar, Type};
use fastrand::Rng;

use crate::agreement::{Judge, edges};

const INPUTS: usize = 24;

/// Half edge values, half random bits.
fn input(function: &Function, rng: &mut Rng) -> Vec<Scalar> {
    let argument = |&param| {
        let ty = Some(function.ty(param)).filter(|ty| !ty.is_ptr()).unwrap_or(Type::I64);
        let random =
            Scalar::from_bits(ty, Int::new(ty.width(), (rng.u64(..) >> rng.u32(..64)).into()));
        if rng.bool() { random } else { rng.choice(edges(ty)).unwrap() }
    };
    function.params().iter().map(argument).collect()
}

fn check(seeds: Range<u64>) {
    let mut judge = Judge::new(|interpreter, input| interpreter.run_determined(input));
    for seed in seeds.clone() {
        let function = seeded(seed, Config { native: true, ..Config::default() });
        let mut rng = Rng::with_seed(seed);
        let inputs: Vec<_> = (0..INPUTS).map(|_| input(&function, &mut rng)).collect();
        judge.check(&function, &inputs).unwrap_or_else(|error| panic!("seed {seed}: {error}"));
    }
    let functions = seeds.count();
    println!("{functions} functions, {} native results compared", judge.compared);
    assert!(judge.compared > functions * INPUTS, "too many runs are undefined or poison");
}

#[test]
fn a_few() {
    check(0..100);
}

/// `SEEDS=FIRST..END` picks other functions.
#[test]
#[ignore = "takes half a minute"]
fn many() {
    let seeds = std::env::var("SEEDS").unwrap_or("1000..3000".into());
    let (first, end) = seeds.split_once("..").expect("SEEDS is FIRST..END");
    check(first.parse().unwrap()..end.parse().unwrap());
}
