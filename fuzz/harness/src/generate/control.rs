//! Recipes that choose: selects, branches that meet in a phi, and loops.

use castopt_ir::{Block, Inst, Int, Op, Predicate, Type, Value};

use super::constants::{self, number};
use super::{Generator, casts, integers};

pub(super) fn select(g: &mut Generator, ty: Type) -> Option<Value> {
    let [a, b] =
        if g.dice.one_in(6) { [(); 2].map(|()| constants::constant(g, ty)) } else { g.pair(ty) };
    let condition = match g.dice.below(4) {
        0 => g.value(Type::I1),
        1 | 2 => g.value(ty.with_element(Type::I1)),
        // A minimum or maximum, compared before or after the casts.
        _ => {
            let function = g.b.function();
            let source = |x| if function.op(x).is_cast() { function.operands(x)[0] } else { x };
            let [x, y] = [a, b].map(source);
            let is_early = g.ty(x) == g.ty(y) && g.ty(x).same_shape(ty) && g.dice.one_in(2);
            integers::compare_of(g, if is_early { [x, y] } else { [a, b] })?
        }
    };
    g.op(Op::Select, ty, &[condition, a, b])
}

/// An `llvm.assume` that most inputs satisfy, about a value that later code may use.
pub(super) fn assume(g: &mut Generator) -> Option<Value> {
    use Predicate as P;
    let ty = g.int_type(Type::I1);
    let x = if g.dice.one_in(2) { g.value(ty) } else { g.param(ty) };
    let bit = (constants::position(g, ty.width()) % ty.width()).max(ty.width() / 4);
    let limit = Int::one_bit(ty.width(), bit);
    let (predicate, x, limit) = match g.dice.below(6) {
        0 => (P::SGT, x, Int::all_ones(ty.width())),
        1 => (P::SGE, x, -limit),
        2 => {
            let mask = if g.dice.one_in(2) { -limit } else { limit };
            let mask = g.b.constant(ty, mask).ok()?;
            (P::EQ, g.op(Op::And, ty, &[x, mask])?, Int::zero(ty.width()))
        }
        _ => (g.dice.pick(&[P::ULT, P::ULE, P::SLT, P::NE]), x, limit),
    };
    let limit = g.b.constant(ty, limit).ok()?;
    let holds = g.emit(Inst::compare(predicate, ty), &[x, limit])?;
    g.b.intrinsic(Op::Assume, Type::VOID, &[holds]).ok()
}

/// A two-way branch, now and then on a constant, whose arms meet in a phi.
pub(super) fn diamond(g: &mut Generator, ty: Type) -> Option<Value> {
    let condition =
        if g.dice.one_in(8) { constants::constant(g, Type::I1) } else { g.value(Type::I1) };
    Some(fork(g, ty, 2, |g, targets| {
        g.b.br_if(condition, targets[0], targets[1]).expect("the condition is a boolean");
    }))
}

/// A `switch` whose arms meet in a phi.
pub(super) fn switch(g: &mut Generator, ty: Type) -> Option<Value> {
    let on = g.int_type(Type::I1);
    let x = if g.dice.one_in(10) { constants::constant(g, on) } else { g.value(on) };
    let mut cases = Vec::new();
    for _ in 0..=g.dice.below(3) {
        let case = constants::int(g, on.width());
        if !cases.contains(&case) {
            cases.push(case);
        }
    }
    let cases: Vec<_> = cases.into_iter().flat_map(|case| g.b.constant(on, case)).collect();
    Some(fork(g, ty, cases.len() + 1, |g, targets| {
        let cases: Vec<_> = cases.iter().copied().zip(targets[1..].iter().copied()).collect();
        g.b.switch(x, targets[0], &cases).expect("the cases differ");
    }))
}

/// Has `branch` end the block with `edges` edges, each to an arm or straight to where they meet.
fn fork(
    g: &mut Generator,
    ty: Type,
    edges: usize,
    branch: impl Fn(&mut Generator, &[Block]),
) -> Value {
    let direct = g.dice.one_in(3).then(|| input(g, ty, None));
    let is_direct: Vec<_> = (0..edges).map(|_| direct.is_some() && g.dice.one_in(2)).collect();
    let arms: Vec<_> = is_direct.iter().map(|&direct| (!direct).then(|| g.b.block())).collect();
    let (start, join, scope) = (g.b.current_block(), g.b.block(), g.scope.len());
    branch(g, &arms.iter().map(|arm| arm.unwrap_or(join)).collect::<Vec<_>>());

    let mut inputs: Vec<(Block, Value)> = Vec::new();
    for arm in arms {
        let Some(arm) = arm else {
            inputs.extend(direct.map(|value| (start, value)));
            continue;
        };
        g.b.switch_to(arm);
        g.statements();
        let value = input(g, ty, inputs.last().map(|&(_, value)| value).or(direct));
        inputs.push((g.b.current_block(), value));
        g.b.br(join).expect("the arm is open");
        g.scope.truncate(scope);
    }
    g.b.switch_to(join);
    let phi = phi(g, ty);
    for (from, value) in inputs {
        g.b.incoming(phi, from, value).expect("the input has the phi's type");
    }
    phi
}

/// An input of a phi, often like the one before.
fn input(g: &mut Generator, ty: Type, before: Option<Value>) -> Value {
    match before {
        Some(before) => g.beside(before),
        None if g.dice.one_in(4) => constants::constant(g, ty),
        None => g.value(ty),
    }
}

fn phi(g: &mut Generator, ty: Type) -> Value {
    g.op(Op::Phi, ty, &[]).expect("the block has only phis")
}

/// A loop of a few turns that carries a value, and whose counter the body may use.
pub(super) fn counted_loop(g: &mut Generator, ty: Type) -> Option<Value> {
    let counter_type = Type::int(g.dice.pick(&g.style.widths));
    let (first, step) =
        (i128::from(g.dice.pick(&[0, 0, 1, -2, 126, 254])), g.dice.pick(&[1, 1, -1, 2]));
    let last = first + step * i128::from(1 + g.dice.below(4));
    let [first, step, last] = [first, step, last].map(|value| number(g, counter_type, value));
    let start = input(g, ty, None);
    let (before, head) = (g.b.current_block(), g.b.block());
    g.b.br(head).expect("the block is open");

    g.b.switch_to(head);
    let (counter, carried) = (phi(g, counter_type), phi(g, ty));
    g.statements();
    let next = turn(g, carried, counter).unwrap_or(carried);
    let count = g.op(Op::Add, counter_type, &[counter, step]).expect("the types agree");
    let more = g.b.compare(Predicate::NE, count, last).expect("the types agree");
    let (latch, exit) = (g.b.current_block(), g.b.block());
    g.b.br_if(more, head, exit).expect("the block is open");
    for (phi, entering, returning) in [(counter, first, count), (carried, start, next)] {
        let added =
            g.b.incoming(phi, before, entering).and_then(|b| b.incoming(phi, latch, returning));
        added.expect("the inputs have the phi's type");
    }
    g.b.switch_to(exit);
    Some(if g.dice.one_in(3) { carried } else { next })
}

/// What a loop makes of `carried` in one turn: mostly a cast, some work, and a cast back.
fn turn(g: &mut Generator, carried: Value, counter: Value) -> Option<Value> {
    use Op::*;
    let ty = g.ty(carried);
    if g.dice.one_in(4) {
        return Some(g.value(ty));
    }
    let is_pun = g.dice.one_in(5);
    let inner = if is_pun { casts::pun(g, ty) } else { g.any_type(ty) };
    let change = |g: &mut Generator, x, to| {
        if is_pun { g.op(BitCast, to, &[x]) } else { casts::convert(g, x, to) }
    };
    let mut x = change(g, carried, inner)?;
    if !inner.is_ptr() && !g.dice.one_in(5) {
        let ops: &[Op] =
            if inner.is_int() { &[Add, Xor, And, Mul, Or, UMax] } else { &[FAdd, FMul] };
        let counted = g.dice.one_in(3).then(|| casts::convert(g, counter, inner)).flatten();
        let (op, y) = (g.dice.pick(ops), counted.unwrap_or_else(|| g.beside(x)));
        x = g.op(op, inner, &[x, y])?;
    }
    change(g, x, ty)
}
