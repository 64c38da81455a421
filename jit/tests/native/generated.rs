//! Generated functions, run natively before and after folding, agree with the interpreter.

use std::ops::Range;

use castopt_fuzz::generate::{Config, seeded};
use castopt_ir::{Function, Int, Scalar, Type};
use castopt_jit::{Jit, JitError, Level, Unsupported};
use fastrand::Rng;

use crate::agreement::{Judge, edges, lanes};

const INPUTS: usize = 24;

/// Half edge values, half random bits.
fn input(function: &Function, rng: &mut Rng) -> Vec<Scalar> {
    let lane = |ty: Type| {
        let ty = if ty.is_ptr() { Type::I64 } else { ty };
        let bits = rng.u128(..) >> (127 - rng.u32(..ty.width()));
        let random = Scalar::from_bits(ty, Int::new(ty.width(), bits));
        if rng.bool() { random } else { rng.choice(edges(ty)).unwrap() }
    };
    let types = function.params().iter().flat_map(|&it| lanes(&function.types, function.ty(it)));
    types.map(lane).collect()
}

/// Every other function may have odd widths, vectors, undef and more, and may also be refused.
fn check(seeds: Range<u64>) {
    let mut judge = Judge::new(|interpreter, input| interpreter.run_determined(input));
    let mut compiled = [0; 2];
    for seed in seeds.clone() {
        let native = seed % 2 == 0;
        let function = seeded(seed, Config { native, ..Config::default() });
        if !native && Jit::new(Level::None).unwrap().lower(&function).is_err() {
            continue;
        }
        let mut rng = Rng::with_seed(seed);
        let inputs: Vec<_> = (0..INPUTS).map(|_| input(&function, &mut rng)).collect();
        match judge.check(&function, &inputs) {
            Ok(()) => compiled[usize::from(native)] += 1,
            // Folding may regroup lanes.
            Err(JitError::Instruction { cause: Unsupported::Lanes, .. }) if !native => {}
            Err(error) => panic!("seed {seed}: {error}\n{function}"),
        }
    }
    println!("{compiled:?} functions, {} native results compared", judge.compared);
    assert!(compiled[0] > compiled[1] / 8, "too many functions are refused");
    assert!(judge.compared > seeds.count() * INPUTS, "too many runs are undefined or poison");
}

#[test]
fn a_few() {
    check(0..120);
}

/// `SEEDS=FIRST..END` picks other functions.
#[test]
#[ignore = "takes half a minute"]
fn many() {
    let seeds = std::env::var("SEEDS").unwrap_or("1000..3000".into());
    let (first, end) = seeds.split_once("..").expect("SEEDS is FIRST..END");
    check(first.parse().unwrap()..end.parse().unwrap());
}
