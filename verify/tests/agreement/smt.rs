//! The SMT encoding gives the results that the interpreter gives.

use std::time::Duration;

use castopt_fuzz::generate::{Config, seeded};
use castopt_ir::{Constant, Flags, FloatFormat, Function, Op, Scalar, Value};
use castopt_verify::{Interpreter, Options, Solver, Verdict, check};
use fastrand::Rng;

use crate::cases::{arguments, pinned, returning, singles};

/// Options under which only the solver can prove anything.
fn by_solver(solver: &Solver) -> Options<'_> {
    Options { samples: 0, exhaustive: 0, solver: Some(solver), derived: true, ..Options::default() }
}

fn has(function: &Function, ops: &[Op]) -> bool {
    function.all_insts().any(|inst| ops.contains(&function.op(inst)))
}

#[test]
#[ignore = "needs z3"]
fn every_instruction_is_encoded_as_it_is_interpreted() {
    let (solver, mut rng) = (Solver::new("z3", Duration::from_secs(60)), Rng::with_seed(1));
    // The remainder is an unknown function to the solver.
    for single in singles(&FloatFormat::ALL[..6]).into_iter().filter(|it| it.inst.op != Op::FRem) {
        let scalar = single.function(0).unwrap();
        let mut interpreter = Interpreter::new(&scalar);
        let inputs = Vec::from_iter((0..16).map(|_| arguments(&mut rng, &scalar)));
        // The interpreter's result is always one that is allowed, and at times the only one.
        for is_only in [false, true] {
            let run = |lanes| match is_only {
                true => Some((interpreter.run_determined(lanes)?.remove(0), lanes)),
                false => Some((interpreter.run(lanes).ok()?.remove(0), lanes)),
            };
            let (results, inputs): (Vec<_>, Vec<_>) =
                inputs.iter().map(Vec::as_slice).filter_map(run).unzip();
            assert!(!inputs.is_empty(), "{single:?} has no result");
            // Each input is a lane of one query, where the instruction allows.
            let batch = if single.function(2).is_none() { 1 } else { inputs.len() };
            for (inputs, results) in inputs.chunks(batch).zip(results.chunks(batch)).take(6) {
                let vector = single.function(if batch == 1 { 0 } else { batch as u32 }).unwrap();
                let column = |index: usize| inputs.iter().map(move |lanes| lanes[index].clone());
                let lanes: Vec<Scalar> = (0..inputs[0].len()).flat_map(column).collect();
                let (computed, known) = (pinned(&vector, &lanes), returning(&vector, results));
                let (before, after) =
                    if is_only { (&known, &computed) } else { (&computed, &known) };
                let verdict = check(before, after, &by_solver(&solver));
                assert!(verdict.is_proved(), "{single:?}: {verdict}\n{inputs:?}\n{results:?}");
            }
        }
    }
}

#[test]
#[ignore = "needs z3"]
fn generated_functions_are_encoded_as_they_are_interpreted() {
    let (solver, mut rng, mut compared) = (Solver::default(), Rng::with_seed(2), 0);
    for seed in 0..600 {
        let function = seeded(seed, Config::default());
        let lanes = arguments(&mut rng, &function);
        // A constant in the place of a parameter does not have its range, and a cast may be of a
        // global's address, which the solver does not know. Nor does it know scalable vectors.
        let is_ranged = function.params().iter().any(|&param| function.range(param).is_some());
        let is_scalable = function
            .all_insts()
            .flat_map(|inst| function.operands(inst))
            .any(|&operand| function.ty(operand).is_scalable());
        let is_symbol =
            |&operand: &Value| matches!(function.constant(operand), Some(Constant::Symbol(_)));
        let casts_a_symbol = function
            .all_insts()
            .any(|inst| function.op(inst).is_cast() && is_symbol(&function.operands(inst)[0]));
        if is_ranged || is_scalable || casts_a_symbol || !function.constant_casts().is_empty() {
            continue;
        }
        let unknowns = [Op::FRem, Op::AddrSpaceCast, Op::Alloca, Op::GetElementPtr];
        let Some(result) = Interpreter::new(&function).run_determined(&lanes) else { continue };
        if function.result_type().is_ptr()
            || has(&function, &unknowns)
            || result.contains(&Scalar::Undef)
        {
            continue;
        }
        let (computed, known) = (pinned(&function, &lanes), returning(&function, &result));
        for (before, after) in [(&computed, &known), (&known, &computed)] {
            match check(before, after, &by_solver(&solver)) {
                Verdict::Proved(_) => compared += 1,
                Verdict::Tested { reason, .. } if reason.starts_with("no proof for") => {}
                Verdict::Skipped(_) => {}
                verdict => panic!("seed {seed}, {lanes:?} gives {result:?}: {verdict}"),
            }
        }
    }
    assert!(compared > 400, "only {compared} were compared");
}

/// `function` with one flag more, or with two operands swapped.
fn mutant(rng: &mut Rng, function: &Function) -> Option<Function> {
    let (mut mutant, insts) = (function.clone(), Vec::from_iter(function.all_insts()));
    let inst = rng.choice(insts).filter(|&inst| function.op(inst) != Op::Call)?;
    let allowed = function.op(inst).allowed_flags() - (Flags::FAST - Flags::NNAN - Flags::NSZ);
    match *function.operands(inst) {
        [a, b] if rng.bool() => mutant.set_operands(inst, &[b, a]),
        _ => mutant.set_flags(inst, function.flags(inst) | rng.choice(Vec::from_iter(allowed))?),
    }
    (mutant.is_changed() && mutant.verify().is_ok()).then_some(mutant)
}

#[test]
#[ignore = "needs z3"]
fn the_solver_proves_no_mutant_that_the_interpreter_refutes() {
    let (solver, mut rng) = (Solver::new("z3", Duration::from_millis(300)), Rng::with_seed(3));
    let (mut proved, mut refuted) = (0, 0);
    for seed in 0..500 {
        let function = seeded(seed, Config { size: 6, ..Config::default() });
        let Some(mutant) = mutant(&mut rng, &function) else { continue };
        let solved = check(&function, &mutant, &by_solver(&solver));
        // Proofs say nothing of undef arguments.
        let tried = check(&function, &mutant, &Options { samples: 128, ..Options::quick(seed) });
        if let Verdict::Refuted(example) = &tried
            && !example.lanes.contains(&Scalar::Undef)
        {
            assert!(!solved.is_proved(), "seed {seed}: {solved}, yet {tried}");
        }
        assert!(!(solved.is_refuted() && tried.is_proved()), "seed {seed}: {solved}, yet {tried}");
        proved += usize::from(solved.is_proved());
        refuted += usize::from(solved.is_refuted());
    }
    assert!(proved > 30 && refuted > 30, "{proved} proved, {refuted} refuted");
}
