//! Loops as front ends write them, with counters that do and do not wrap, and guarded code.

use castopt_ir::{Flags, Inst, Op, Predicate, Type, Value};

use super::constants::{self, number};
use super::{Generator, casts};

/// The most trips. A counter of its own ends each loop, whatever the one under test does.
const TRIPS: u32 = 5;

/// A loop that sums casts of its counter, of what is computed from that, and of invariants.
pub(super) fn indexed_loop(g: &mut Generator, ty: Type) -> Option<Value> {
    let scalar = Some(ty).filter(|ty| !ty.is_vector() && !ty.is_ptr())?;
    let counter_type = Type::int(g.dice.pick(&g.style.widths));
    let (start, bound, other) =
        (edge(g, counter_type), edge(g, counter_type), edge(g, counter_type));
    let step = match g.dice.pick(&[1, 1, 1, -1, -1, 2, -3, 0]) {
        0 => other,
        step => number(g, counter_type, step),
    };
    let trips = i128::from(1 + g.dice.below(TRIPS));
    let (trips, minus_one) = (number(g, Type::I8, trips), number(g, Type::I8, -1));
    let (first_sum, zero) = (constants::constant(g, scalar), number(g, Type::I8, 0));
    let (before, [head, body]) = (g.b.current_block(), [(); 2].map(|()| g.b.block()));
    let exit = g.b.block();
    g.b.br(head).expect("the block is open");

    g.b.switch_to(head);
    let phis = [counter_type, scalar, Type::I8].map(|ty| g.op(Op::Phi, ty, &[]).expect("it leads"));
    let [counter, sum, fuel] = phis;
    let (tests_first, scope) = (!g.dice.one_in(3), g.scope.len());
    let has_fuel = g.b.compare(Predicate::NE, fuel, zero).expect("the types agree");
    let enters = if tests_first { and_test(g, has_fuel, counter, bound) } else { has_fuel };
    g.b.br_if(enters, body, exit).expect("the block is open");

    g.b.switch_to(body);
    let op =
        g.dice.pick(&[Op::Add, Op::Add, Op::Add, Op::Add, Op::Sub, Op::LShr, Op::AShr, Op::Mul]);
    let next = arithmetic(g, op, counter, step);
    let mut total = sum;
    for _ in 0..=g.dice.below(2) {
        let mut x = g.dice.pick(&[counter, counter, next, other]);
        for _ in 0..g.dice.below(3) {
            use Op::*;
            let op =
                g.dice.pick(&[Add, Add, Sub, Mul, Shl, And, Xor, LShr, AShr, SMax, UMin, SDiv]);
            let small = i128::from(g.dice.pick(&[1, 2, 3, -1]));
            let operands = [number(g, counter_type, small), other, bound, counter];
            let y = g.dice.pick(&operands);
            x = arithmetic(g, op, x, y);
        }
        if let Some(term) = casts::convert(g, x, scalar) {
            let op = if scalar.is_int() { g.dice.pick(&[Op::Add, Op::Xor]) } else { Op::FAdd };
            total = g.b.inst(Inst::new(op, scalar), &[total, term]).expect("the types agree");
        }
    }
    let less_fuel = g.b.inst(Inst::new(Op::Add, Type::I8), &[fuel, minus_one]).expect("it is i8");
    let latch = g.b.current_block();
    match tests_first {
        true => g.b.br(head),
        false => {
            let again = and_test(g, has_fuel, next, bound);
            g.b.br_if(again, head, exit)
        }
    }
    .expect("the block is open");
    let inputs = [(start, next), (first_sum, total), (trips, less_fuel)];
    for (phi, (entering, returning)) in phis.into_iter().zip(inputs) {
        let added =
            g.b.incoming(phi, before, entering).and_then(|b| b.incoming(phi, latch, returning));
        added.expect("the inputs have the phi's type");
    }
    g.scope.truncate(scope);
    g.b.switch_to(exit);
    Some(if g.dice.one_in(4) { casts::convert(g, counter, ty).unwrap_or(sum) } else { sum })
}

/// A start or a bound: a parameter, perhaps cast, or a constant within a few steps of a wrap.
fn edge(g: &mut Generator, ty: Type) -> Value {
    let half = 1i128 << (ty.width().min(127) - 1);
    let near = g.dice.pick(&[0, 0, 0, half, half >> (ty.width().min(127) / 2)]);
    match g.dice.pick(&[0, 0, 1, 3, -1, -3, 9, 9, 9, 9]) {
        9 => g.leaf(ty),
        offset => number(g, ty, near + offset),
    }
}

/// `a op b`, with a promise not to wrap more often than elsewhere.
fn arithmetic(g: &mut Generator, op: Op, a: Value, b: Value) -> Value {
    let flags = g.dice.pick(&[Flags::NONE, Flags::NSW, Flags::NSW, Flags::NUW, Flags::NONE]);
    let may_wrap = matches!(op, Op::Add | Op::Sub | Op::Mul | Op::Shl);
    let inst = Inst::new(op, g.ty(a)).with_flags(if may_wrap { flags } else { Flags::NONE });
    let value = g.b.inst(inst, &[a, b]).expect("the types agree");
    g.scope.push(value);
    value
}

/// `condition`, and some order between `x` and `bound`.
fn and_test(g: &mut Generator, condition: Value, x: Value, bound: Value) -> Value {
    let predicate = g.dice.pick(&Predicate::ALL[..10]);
    let test = g.b.compare(predicate, x, bound).expect("the types agree");
    g.b.inst(Inst::new(Op::And, Type::I1), &[condition, test]).expect("both are booleans")
}

/// A cast of an integer in one arm, or in both, of a branch on its range.
pub(super) fn guarded(g: &mut Generator, ty: Type) -> Option<Value> {
    let tested = Type::int(g.dice.pick(&g.style.widths));
    let (x, bound) = (g.value(tested), edge(g, tested));
    let also = g.param(Type::I1);
    let condition = and_test(g, also, x, bound);
    let [then, otherwise, join] = [(); 3].map(|()| g.b.block());
    g.b.br_if(condition, then, otherwise).expect("the block is open");
    let (scope, via) = (g.scope.len(), g.int_type(Type::I1));
    let inputs = [then, otherwise].map(|arm| {
        g.b.switch_to(arm);
        let op = g.dice.pick(&[Op::Add, Op::Sub]);
        let moved = if g.dice.one_in(3) { arithmetic(g, op, x, bound) } else { x };
        let cast = casts::convert(g, moved, via).and_then(|it| casts::convert(g, it, ty));
        let value = cast.unwrap_or_else(|| g.value(ty));
        let from = g.b.current_block();
        g.b.br(join).expect("the arm is open");
        g.scope.truncate(scope);
        (from, value)
    });
    g.b.switch_to(join);
    let phi = g.op(Op::Phi, ty, &[])?;
    for (from, value) in inputs {
        g.b.incoming(phi, from, value).expect("the input has the phi's type");
    }
    Some(phi)
}
