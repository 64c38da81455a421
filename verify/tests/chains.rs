//! Random chains of numeric casts, of any length, widths and flags, before and after folding.

use castopt_ir::{Builder, Flags, FloatFormat, Function, Op, Type};
use castopt_passes::Optimizer;
use castopt_verify::{Options, Verdict, check};
use fastrand::Rng;

const WIDTHS: [u32; 18] = [1, 2, 7, 8, 9, 11, 12, 13, 16, 17, 24, 25, 32, 48, 54, 64, 128, 130];

fn any_type(rng: &mut Rng) -> Type {
    let formats = FloatFormat::ALL.into_iter().filter(|format| format.is_ieee());
    let ty = match rng.bool() {
        true => rng.choice(WIDTHS).map(Type::int),
        false => rng.choice(formats.collect::<Vec<_>>()).map(Type::float),
    };
    ty.expect("there are types to choose from")
}

fn chain(rng: &mut Rng) -> Function {
    let mut types = vec![any_type(rng)];
    let mut ops = Vec::new();
    for _ in 0..rng.usize(2..9) {
        let (from, to) = (types[ops.len()], any_type(rng));
        let casts: Vec<_> = Op::CASTS.iter().filter(|op| op.can_cast(from, to)).collect();
        if let Some(&op) = rng.choice(casts) {
            ops.push(op);
            types.push(to);
        }
    }
    let mut builder = Builder::new("chain", types[ops.len()]);
    let mut value = builder.param(types[0]);
    for (&op, &ty) in ops.iter().zip(&types[1..]) {
        let flags = Flags::from_bits_truncate(rng.u16(..) & rng.u16(..)) & op.allowed_flags();
        value = builder.flags(flags).cast(op, value, ty).expect("the cast is valid");
    }
    builder.ret(value).expect("the type is the result's");
    builder.finish().expect("the function is valid")
}

#[test]
fn folded_chains_are_right_and_shorter() {
    let mut optimizer = Optimizer::default();
    let (mut total_before, mut total_after) = (0, 0);
    for seed in 0..3000 {
        let before = chain(&mut Rng::with_seed(seed));
        let mut after = before.clone();
        optimizer.run(&mut after);
        if let Verdict::Refuted(counterexample) = check(&before, &after, &Options::quick(seed)) {
            panic!("seed {seed}: {counterexample}");
        }
        let [old, new] = [&before, &after].map(|function| function.all_insts().count() - 1);
        assert!(new <= old, "seed {seed} grows");
        (total_before, total_after) = (total_before + old, total_after + new);
    }
    assert!(total_after * 10 < total_before * 7, "{total_after} of {total_before} are left");
}
