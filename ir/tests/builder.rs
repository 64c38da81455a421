//! The builder makes every modelled instruction, and refuses each misuse by name.

use castopt_ir::{BuildError, Builder, Compound, Constant, Fault, Flags, Format, Function, Int};
use castopt_ir::{Op, Predicate, Scalar, Type, Value};

type Built<T = Value> = Result<T, BuildError>;

const PAIR: Type = Type::I32.vector(2);

/// A function with each modelled opcode in it.
fn everything() -> Built<Function> {
    let mut b = Builder::new("everything", Type::I32);
    let [n, x, p, v] = [Type::I32, Type::FLOAT, Type::PTR, PAIR].map(|ty| b.param(ty));
    let [d, yes] = [b.param(Type::DOUBLE), b.bool(true)];
    let targets = [Type::I8, Type::I64, Type::FLOAT, Type::DOUBLE, Type::PTR, Type::ptr(1)];
    for &op in Op::CASTS {
        let mut tries = [n, x, d, p].into_iter().flat_map(|from| targets.map(|to| (from, to)));
        assert!(tries.any(|(from, to)| b.cast(op, from, to).is_ok()), "{op}");
    }
    let [byte, mask] = [b.int(Type::I8, 0)?, b.int(Type::I32, 3)?];
    let fields = [Type::I32, Type::I1].into_iter().collect();
    let checked = b.types().intern(Compound::Struct { fields, packed: false });
    let ints: [&[Value]; 6] = [&[n], &[n, n], &[n, n, n], &[n, yes], &[yes], &[v]];
    let eight = Type::FLOAT.vector(8);
    let floats: [&[Value]; 5] = [&[x], &[x, x], &[x, x, x], &[x, mask], &[b.zero(eight)?; 3]];
    let pointers: [&[Value]; 3] = [&[p], &[p, p, n, yes], &[p, byte, n, yes]];
    let operand_lists = [&ints[..], &floats, &pointers].concat();
    for &op in Op::ALL {
        match op.format() {
            Format::Binary => drop(b.binary(op, n, 3).or_else(|_| b.binary(op, x, 0.5))?),
            Format::Intrinsic => {
                let results = [Type::I32, Type::I1, Type::FLOAT, Type::VOID, checked, eight];
                let mut tries = operand_lists.iter().flat_map(|args| results.map(|ty| (args, ty)));
                assert!(tries.any(|(args, ty)| b.intrinsic(op, ty, args).is_ok()), "{op}");
            }
            _ => {}
        }
    }
    let negated = b.flags(Flags::NNAN).fneg(x)?;
    b.compare(Predicate::F_OLT, negated, 0.0)?;
    let small = b.compare(Predicate::ULT, n, 10)?;
    let frozen = b.freeze(n)?;
    let picked = b.select(small, frozen, -1)?;

    let lane = b.extractelement(v, 1)?;
    let swapped = b.insertelement(v, lane, 0)?;
    let mask = b.zero(Type::I32.vector(4))?;
    b.shufflevector(v, swapped, mask)?;

    let fields = [Type::I8, Type::I32].into_iter().collect();
    let record = b.types().intern(Compound::Struct { fields, packed: false });
    let slot = b.align(16).alloca(record, None)?;
    let path = [b.int(Type::I64, 0)?, b.int(Type::I32, 1)?];
    let field = b.flags(Flags::INBOUNDS).gep(record, slot, &path)?;
    b.volatile().store(picked, field)?;
    let whole = b.load(record, slot)?;
    let whole = b.insertvalue(whole, n, &[1])?;
    let member = b.extractvalue(whole, &[1])?;
    let called = b.call("other", Type::I32, &[member])?;

    let (entry, side, never, join) = (b.current_block(), b.block(), b.block(), b.block());
    b.switch(n, join, &[(1, side), (2, never)])?;
    b.switch_to(side);
    b.br(join)?;
    b.switch_to(never);
    b.unreachable()?;
    b.switch_to(join);
    let phi = b.phi(Type::I32)?;
    b.incoming(phi, entry, called)?.incoming(phi, side, 7)?;
    b.ret(phi)?;
    b.finish()
}

#[test]
fn builds_every_modelled_instruction() {
    let function = everything().unwrap();
    let is_carried = |op: Op| {
        op.format() == Format::Carried || matches!(op, Op::Invoke | Op::CallBr | Op::ByteCast)
    };
    for &op in Op::ALL.iter().filter(|op| op.is_inst() && !is_carried(**op)) {
        assert!(function.all_insts().any(|inst| function.op(inst) == op), "{op:?}");
    }
}

#[test]
fn functions_go_to_other_threads() {
    let function = everything().unwrap();
    assert!(std::thread::spawn(move || function.verify().is_ok()).join().unwrap());
}

/// The error that `misuse` gets, given an `i32`, a `float`, a `ptr` and a `<2 x i32>`.
fn error(misuse: impl FnOnce(&mut Builder, [Value; 4]) -> Built) -> String {
    let mut b = Builder::new("f", Type::I32);
    let params = [Type::I32, Type::FLOAT, Type::PTR, PAIR].map(|ty| b.param(ty));
    misuse(&mut b, params).unwrap_err().to_string()
}

#[test]
fn a_wrong_cast_names_the_right_one() {
    let advice = |op, param: usize, to| {
        let message = error(|b, params| b.cast(op, params[param], to));
        message.split_once(": ").unwrap().1.to_owned()
    };
    assert_eq!(advice(Op::ZExt, 0, Type::I8), "it takes an integer to a wider one; use `trunc`");
    assert_eq!(
        advice(Op::BitCast, 0, Type::DOUBLE),
        "it must keep the size; use `uitofp` or `sitofp`"
    );
    assert_eq!(
        advice(Op::BitCast, 2, Type::I64),
        "it takes a pointer only to a pointer; use `ptrtoint`"
    );
    assert_eq!(
        advice(Op::BitCast, 2, Type::ptr(1)),
        "it must keep the address space; use `addrspacecast`"
    );
    assert_eq!(advice(Op::SExt, 3, Type::I64.vector(4)), "it must keep the number of lanes");
    assert!(advice(Op::Trunc, 0, Type::I32).ends_with("so no cast is needed"));
}

#[test]
fn each_misuse_says_what_is_wrong() {
    type Misuse = fn(&mut Builder, [Value; 4]) -> Built;
    let cases: &[(Misuse, &str)] = &[
        (|b, [n, x, ..]| b.add(n, x), "operand 2 of `add` must be `i32`, but it is `float`"),
        (|b, [n, ..]| b.fadd(n, n), "operand 1 of `fadd` must be a float"),
        (|b, [n, ..]| b.add(n, 1 << 32), "not a value of type `i32`"),
        (|b, [n, ..]| b.add(n, 0.5), "not a value of type `i32`"),
        (|b, [n, ..]| b.flags(Flags::NNEG).sext(n, Type::I64), "`sext` does not take `nneg`"),
        (|b, _| b.flags(Flags::FAST).phi(Type::I8), "fast-math flags need a float type"),
        (|b, [_, _, p, _]| b.ptrtoaddr(p, Type::I32), "64 address bits, not 32"),
        (|b, [n, ..]| b.compare(Predicate::F_OEQ, n, n), "operand 1 of `fcmp` must be a float"),
        (|b, [n, ..]| b.select(n, n, n), "operand 1 of `select` must be `i1`"),
        (|b, [n, ..]| b.load(Type::I8, n), "operand 1 of `load` must be a pointer"),
        (|b, [_, _, p, _]| b.load(Type::VOID, p), "`void` has none"),
        (|b, [_, _, p, _]| b.align(3).load(Type::I8, p), "3 is not a power of two"),
        (|b, [n, ..]| b.volatile().add(n, n), "`add` is not a memory access"),
        (|b, [n, _, p, _]| b.gep(Type::I8, p, &[n, n]), "an index that `i8` does not have"),
        (|b, [.., v]| b.shufflevector(v, v, v), "must be a constant vector of `i32`"),
        (|b, [.., v]| b.int(PAIR, 4).and_then(|m| b.shufflevector(v, v, m)), "does not have"),
        (
            |b, _| b.int(Type::I32.scalable_vector(2), 1).and_then(|m| b.shufflevector(m, m, m)),
            "does not have",
        ),
        (|b, [n, ..]| b.extractvalue(n, &[0]), "an index that `i32` does not have"),
        (|b, [n, ..]| b.unary(Op::UMin, n), "`umin` cannot take 1 operand"),
        (|b, [n, ..]| b.intrinsic(Op::Ctpop, Type::I8, &[n]), "must be `i32`, not `i8`"),
        (|b, [n, ..]| b.cast(Op::Add, n, Type::I32), "does not take `add`"),
        (|b, [_, x, ..]| b.ret(x), "returns `i32`, but this `ret` gives `float`"),
        (|b, _| b.ret(0).and_then(|_| b.ret(1)), "nothing can follow a terminator"),
        (|b, [n, ..]| b.add(n, n).and_then(|_| b.phi(Type::I8)), "phis must come first"),
        (|b, _| b.fneg(Value::from_u32(99)), "belongs to another function"),
        (|b, _| b.call("g", Type::LABEL, &[]), "no value can have the type `label`"),
        (|b, _| b.constant(Type::I8, Int::zero(16)), "not a value of type `i8`"),
        (|b, _| b.constant(PAIR, Constant::Lanes([Scalar::Undef].into())), "not a value of"),
    ];
    for (misuse, expected) in cases {
        let message = error(misuse);
        assert!(message.contains(expected), "{message:?} lacks {expected:?}");
    }
}

#[test]
fn a_refused_instruction_leaves_no_trace() {
    let mut b = Builder::new("f", Type::I8);
    let x = b.param(Type::I8);
    assert!(b.flags(Flags::NSW).add(x, 256).is_err());
    let sum = b.add(x, 255).unwrap();
    b.ret(sum).unwrap();
    let function = b.finish().unwrap();
    assert_eq!((function.all_insts().count(), function.flags(sum)), (2, Flags::NONE));
}

#[test]
fn finish_verifies() {
    let Err(BuildError::Verify(error)) = Builder::new("f", Type::VOID).finish() else { panic!() };
    assert_eq!(error.cause, Fault::NoTerminator);
    assert!(error.to_string().starts_with("at block0: the block does not end"), "{error}");
}

#[test]
fn finish_names_the_block_and_the_value() -> Built<()> {
    let mut b = Builder::new("f", Type::I8);
    let (x, condition, side, end) = (b.param(Type::I8), b.param(Type::I1), b.block(), b.block());
    b.br_if(condition, side, end)?;
    b.switch_to(side);
    let sum = b.add(x, 1)?;
    b.br(end)?;
    b.switch_to(end);
    let ret = b.ret(sum)?;
    let late = b.ret(x).unwrap_err().to_string();
    assert_eq!(
        late,
        format!("cannot add `ret` to {end}: nothing can follow a terminator in its block")
    );
    let expected =
        format!("at {ret} (`ret`) in {end}, about {sum} (`add`) in {side}: an operand is not");
    let error = b.finish().unwrap_err().to_string();
    assert!(error.starts_with(&expected), "{error}");
    Ok(())
}

#[test]
fn what_is_from_another_builder_is_refused() -> Built<()> {
    let mut other = Builder::new("other", Type::VOID);
    let (block, variable) =
        (other.block(), [other.variable(Type::I8)?, other.variable(Type::I8)?][1]);
    let array = other.types().intern(Compound::Array { len: 2, element: Type::I8 });

    let mut b = Builder::new("f", Type::VOID);
    let pointer = b.param(Type::PTR);
    b.variable(Type::I8)?;
    let store = b.store(pointer, pointer)?;
    // A label, a variable's own address, an instruction without a result, and nothing.
    for value in [0, pointer.as_u32() + 1, store.as_u32(), 99].map(Value::from_u32) {
        let foreign = Err(BuildError::Foreign { value, block: b.current_block() });
        assert_eq!([b.freeze(value), b.call("g", Type::VOID, &[value])], [foreign; 2]);
    }
    assert_eq!(b.br(block), Err(BuildError::ForeignBlock(block)));
    assert_eq!(b.get(variable), Err(BuildError::ForeignVariable(variable)));
    assert_eq!([b.alloca(array, None), b.zero(array)], [Err(BuildError::ForeignType); 2]);
    let circular = b.types().intern(Compound::Array { len: 2, element: array });
    assert_eq!(b.load(circular, pointer), Err(BuildError::ForeignType));
    Ok(())
}

#[test]
fn variables_are_used_in_any_order() -> Built<()> {
    let mut b = Builder::new("count", Type::I8);
    let (entry, body, exit) = (b.current_block(), b.block(), b.block());
    b.br(body)?;
    b.switch_to(body);
    let count = b.variable(Type::I8)?;
    let old = b.get(count)?;
    let step = b.phi(Type::I8)?;
    b.incoming(step, entry, 1)?.incoming(step, body, 2)?;
    let (new, done) = b.overflowing(Op::UAddOverflow, old, step)?;
    b.br_if(done, exit, body)?;
    b.set(count, new)?;
    assert!(b.set(count, done).unwrap_err().to_string().contains("must be `i8`, but it is `i1`"));
    b.switch_to(exit);
    let result = b.get(count)?;
    b.ret(result)?;
    b.switch_to(entry);
    b.set(count, 40)?;

    let function = b.finish()?;
    function.verify().unwrap();
    assert!(!function.is_changed());
    assert_eq!(function.resolve(result), new);
    let entries: Vec<_> = function.incoming(function.resolve(old)).collect();
    assert_eq!((function.int(entries[0].0), entries[1]), (Some(&Int::new(8, 40)), (new, body)));
    assert_eq!(function.all_insts().count(), 8);
    Ok(())
}

#[test]
fn a_variable_cannot_be_set_to_what_is_read_from_it_later() -> Built<()> {
    let mut b = Builder::new("f", Type::I8);
    let (entry, next, x) = (b.current_block(), b.block(), b.variable(Type::I8)?);
    b.br(next)?;
    b.switch_to(next);
    let read = b.get(x)?;
    b.ret(read)?;
    b.switch_to(entry);
    b.set(x, read)?;
    assert!(matches!(b.finish(), Err(BuildError::Verify(error)) if error.block == Some(entry)));
    Ok(())
}
