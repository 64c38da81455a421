//! Each instruction at each native type agrees with the interpreter on edge values.

use castopt_ir::{BuildError, Builder, Class, Format, Function, Inst, Op, Predicate, Type, Value};

use crate::agreement::{Judge, edge_inputs};

/// Each size of register, full and not.
const NUMBERS: [Type; 12] = [
    Type::I1,
    Type::int(5),
    Type::I8,
    Type::I16,
    Type::int(24),
    Type::I32,
    Type::int(48),
    Type::I64,
    Type::int(112),
    Type::I128,
    Type::FLOAT,
    Type::DOUBLE,
];

/// The function that returns `body` of its parameters, if that is well-typed.
fn function(
    params: &[Type],
    result: Type,
    body: impl FnOnce(&mut Builder, &[Value]) -> Result<Value, BuildError>,
) -> Option<Function> {
    let mut b = Builder::new("f", result);
    let params: Vec<_> = params.iter().map(|&ty| b.param(ty)).collect();
    let result = body(&mut b, &params).ok()?;
    b.ret(result).ok()?;
    b.finish().ok()
}

/// A lone instruction has no choice to make but the bits of a NaN.
fn judge() -> Judge {
    Judge::new(|interpreter, input| interpreter.run(input).ok())
}

/// Checks each function, of which there must be some.
fn check_all(judge: &mut Judge, functions: impl Iterator<Item = Function>) {
    let before = judge.compared;
    for function in functions {
        judge.check(&function, &edge_inputs(&function)).unwrap();
    }
    assert!(judge.compared > before);
}

fn pairs() -> impl Iterator<Item = (Type, Type)> {
    NUMBERS.into_iter().flat_map(|from| NUMBERS.map(|to| (from, to)))
}

#[test]
fn arithmetic() {
    let mut judge = judge();
    for &op in Op::ALL {
        let count = match (op, op.format()) {
            // These have tests of their own.
            (Op::IsFPClass | Op::Blend, _) => continue,
            _ if op.is(Class::OVERFLOW | Class::REDUCTION) => continue,
            _ if !op.is(Class::PURE) => continue,
            // It may round once or twice.
            (Op::FMulAdd, _) => continue,
            (_, Format::Unary) => 1,
            (_, Format::Binary) => 2,
            (_, Format::Intrinsic) => op.intrinsic_arity().unwrap(),
            _ => continue,
        };
        let takes_flag = matches!(op, Op::Abs | Op::Ctlz | Op::Cttz);
        let functions = pairs().filter_map(|(from, to)| {
            function(&vec![from; count - usize::from(takes_flag)], to, |b, params| {
                let flag = takes_flag.then(|| b.bool(false));
                b.inst(Inst::new(op, to), &[params, flag.as_slice()].concat())
            })
        });
        check_all(&mut judge, functions);
    }
}

#[test]
fn checked_arithmetic() {
    let mut judge = judge();
    for &op in Op::OVERFLOWS {
        let functions = NUMBERS.into_iter().flat_map(|ty| {
            let wrapped = function(&[ty, ty], ty, |b, x| Ok(b.overflowing(op, x[0], x[1])?.0));
            let flag = function(&[ty, ty], Type::I1, |b, x| Ok(b.overflowing(op, x[0], x[1])?.1));
            wrapped.into_iter().chain(flag)
        });
        check_all(&mut judge, functions);
    }
}

#[test]
fn float_classes() {
    let test = |(ty, class): (Type, u32)| {
        function(&[ty], Type::I1, |b, x| {
            let mask = b.int(Type::I32, 1 << class)?;
            b.intrinsic(Op::IsFPClass, Type::I1, &[x[0], mask])
        })
    };
    let classes = (0..10).flat_map(|class| [(Type::FLOAT, class), (Type::DOUBLE, class)]);
    check_all(&mut judge(), classes.filter_map(test));
}

#[test]
fn reductions() {
    let mut judge = judge();
    for &op in Op::REDUCTIONS {
        let reduce = |ty: Type| {
            function(&[ty; 3], ty, |b, x| {
                let empty = b.poison(ty.vector(3))?;
                let vector =
                    (0..3).try_fold(empty, |it, at| b.insertelement(it, x[at], at as i64))?;
                b.intrinsic(op, ty, &[vector])
            })
        };
        check_all(&mut judge, [Type::I1, Type::int(5)].into_iter().filter_map(reduce));
    }
}

#[test]
fn blends() {
    let blend = function(&[Type::FLOAT; 3], Type::FLOAT, |b, x| {
        let eight = Type::FLOAT.vector(8);
        let zeros = b.zero(eight)?;
        let operands: Result<Vec<_>, _> = x.iter().map(|&x| b.insertelement(zeros, x, 5)).collect();
        let blend = b.intrinsic(Op::Blend, eight, &operands?)?;
        b.extractelement(blend, 5)
    });
    check_all(&mut judge(), blend.into_iter());
}

#[test]
fn compares() {
    let mut judge = judge();
    for predicate in Predicate::ALL {
        let compare = |ty| function(&[ty, ty], Type::I1, |b, x| b.compare(predicate, x[0], x[1]));
        check_all(&mut judge, NUMBERS.into_iter().filter_map(compare));
    }
}

#[test]
fn casts() {
    let casts = pairs().flat_map(|(from, to)| {
        let direct = move |&op| function(&[from], to, |b, x| b.cast(op, x[0], to));
        let through_pointer = function(&[from], to, |b, x| {
            let pointer = b.inttoptr(x[0], Type::PTR)?;
            b.ptrtoint(pointer, to)
        });
        Op::CASTS.iter().filter_map(direct).chain(through_pointer)
    });
    check_all(&mut judge(), casts);
}

#[test]
fn selects_switches_and_memory() {
    let functions = NUMBERS.into_iter().flat_map(|ty| {
        let select = function(&[Type::I1, ty, ty], ty, |b, x| b.select(x[0], x[1], x[2]));
        let stored = function(&[ty], ty, |b, x| {
            let slot = b.alloca(ty, None)?;
            b.volatile().store(x[0], slot)?;
            let loaded = b.load(ty, slot)?;
            b.store(loaded, slot)?;
            b.volatile().load(ty, slot)
        });
        let switch = function(&[ty], Type::I8, |b, x| {
            let (entry, other, join) = (b.current_block(), b.block(), b.block());
            let cases = [(-1, join), (0, join), (1, other), (2, join), (-3, join), (100, join)];
            let cases = &cases[..match ty.width() {
                1 => 1,
                5 => 5,
                // So few are compared with, one by one.
                16 | 128 => 4,
                _ => cases.len(),
            }];
            b.switch(x[0], other, cases)?;
            b.switch_to(other);
            b.br(join)?;
            b.switch_to(join);
            let phi = b.phi(Type::I8)?;
            b.incoming(phi, other, 9)?;
            for _ in cases.iter().filter(|case| case.1 == join) {
                b.incoming(phi, entry, 4)?;
            }
            Ok(phi)
        });
        [select, stored, switch].into_iter().flatten()
    });
    check_all(&mut judge(), functions);
}
