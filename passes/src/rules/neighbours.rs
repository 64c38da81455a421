//! Loads that are joined, and stores of the parts of one value, done as one access.

use castopt_ir::{Inst, Op, Type, Value};
use smallvec::SmallVec;

use super::fields::build_wiring;
use crate::analysis::{Matcher, Wiring};
use crate::engine::Builder;
use crate::guard::{require, worth};
use crate::mechanisms::accesses::{ACCESSES, Accesses};

/// An operand of a tree of `or`s, `xor`s or `add`s, and how far left the tree shifts it.
#[derive(Clone, Copy)]
struct Term {
    value: Value,
    shift: u32,
}

type Terms = SmallVec<[Term; ACCESSES]>;

/// A term that is the extension of a load, perhaps with a `bswap` between.
#[derive(Clone, Copy)]
struct Loaded {
    term: Term,
    load: Value,
    is_signed: bool,
    is_swapped: bool,
}

/// `or(zext(load p), shl(zext(load (p + 1)), 8)) -> zext(load p)`, with a `bswap` if need be.
pub fn or_of_loads(cx: &mut Builder, root: Value) -> Option<Value> {
    let mut terms = Terms::new();
    for value in cx.args::<2>(root) {
        collect_terms(cx, cx.op(root), Term { value, shift: 0 }, 2 * ACCESSES, &mut terms)?;
    }
    worth(terms.iter().any(|term| term.shift > 0))?;
    let parts: SmallVec<[_; ACCESSES]> = terms.iter().filter_map(|&it| loaded(cx, it)).collect();
    let loads: Accesses = parts.iter().map(|part| part.load).collect();
    // Addresses are dear to compare, so look only round a part that another starts just above.
    let is_below_another = |cx: &Matcher, low: &Loaded| {
        parts.iter().any(|high| high.term.shift == low.term.shift + cx.width(low.load))
    };
    parts.iter().find_map(|member| {
        worth(is_below_another(cx, member))?;
        cx.runs(&loads, member.load).into_iter().find_map(|run| {
            let part = |load: &Value| parts.iter().find(|part| part.load == *load).copied();
            let mut run: SmallVec<[_; ACCESSES]> = run.iter().filter_map(part).collect();
            let is_swapped = run[0].term.shift > run[1].term.shift;
            if is_swapped {
                run.reverse();
            }
            cx.if_gain(root, |cx| join(cx, cx.op(root), &terms, &run, is_swapped))
        })
    })
}

/// Lists the terms of a tree of `op`s. A left shift distributes over each of the three.
fn collect_terms(cx: &Matcher, op: Op, term: Term, depth: usize, terms: &mut Terms) -> Option<()> {
    let (Term { value, shift }, depth) = (term, depth.checked_sub(1)?);
    let scaled = || cx.with_constant(value, Op::Mul).filter(|(_, by)| by.is_power_of_two());
    let shifted = cx
        .with_constant(value, Op::Shl)
        .or_else(|| scaled().map(|(x, factor)| (x, factor.ilog2().into())))
        .filter(|&(_, by)| by < (cx.width(value) - shift).into());
    if (shifted.is_none() && cx.op(value) != op) || cx.is_shared(value) {
        return worth(terms.len() < ACCESSES).map(|()| terms.push(term));
    }
    let mut collect = |value, shift| collect_terms(cx, op, Term { value, shift }, depth, terms);
    match shifted {
        Some((x, by)) => collect(x, shift + by as u32),
        None => cx.args::<2>(value).into_iter().try_for_each(|x| collect(x, shift)),
    }
}

fn loaded(cx: &Matcher, term: Term) -> Option<Loaded> {
    let (narrow, is_signed) = cx.extension(term.value)?;
    let load = Some(cx.past(narrow, Op::BSwap)).filter(|&load| cx.op(load) == Op::Load)?;
    worth([term.value, narrow, load].iter().all(|&value| !cx.is_shared(value)))?;
    Some(Loaded { term, load, is_signed, is_swapped: load != narrow })
}

/// The tree of `terms`, with one load for those in `run`, which has the lowest first.
fn join(cx: &mut Builder, op: Op, terms: &[Term], run: &[Loaded], swaps: bool) -> Option<Value> {
    for (low, high) in run.iter().zip(&run[1..]) {
        require(low.term.shift + cx.width(low.load) == high.term.shift)?;
        require(!low.is_signed)?;
    }
    require(run.iter().all(|part| part.is_swapped == swaps || cx.ty(part.load) == Type::I8))?;
    let whole = cx.joined_load(&run.iter().map(|part| part.load).collect::<Accesses>())?;
    let whole = if swaps { cx.build(Inst::new(Op::BSwap, cx.ty(whole)), &[whole]) } else { whole };
    let Term { value, shift } = run[0].term;
    let wide = cx.resize(whole, cx.width(value), run.last()?.is_signed);
    let joined = cx.binary_int(Op::Shl, wide, shift.into());
    let others = terms.iter().filter(|term| run.iter().all(|part| part.term.value != term.value));
    Some(others.fold(joined, |tree, term| {
        let other = cx.binary_int(Op::Shl, term.value, term.shift.into());
        cx.binary(op, other, tree)
    }))
}

/// `store (trunc x), p; store (trunc(lshr x, 8)), (p + 1) -> store x, p`, or `bswap x`.
pub fn stores_of_parts(cx: &mut Builder, last: Value) -> Option<Value> {
    let is_part = |store| {
        let [part] = cx.matches(store, Op::Store)?;
        matches!(cx.op(part), Op::Trunc | Op::BSwap).then_some(part)
    };
    let earlier = cx.writes_before(last).take(ACCESSES - 1);
    let earlier = earlier.take_while(|&write| cx.op(write) == Op::Store);
    let mut stores: Accesses = earlier.filter(|&store| is_part(store).is_some()).collect();
    worth(!stores.is_empty())?;
    let x = cx.furthest_source(is_part(last)?);
    stores.retain(|store| cx.are_equal(cx.furthest_source(cx.arg(*store, 0)), x));
    worth(!stores.is_empty())?;
    stores.push(last);
    cx.runs(&stores, last).into_iter().find_map(|run| {
        let parts = run.iter().map(|&store| cx.arg(store, 0));
        let wirings = parts.map(|part| Wiring::through(cx, part, &cx.rewiring_steps(part)));
        let wiring = wirings.reduce(Wiring::below)?;
        cx.if_gain(last, |cx| {
            let whole = build_wiring(cx, x, &wiring)?;
            cx.joined_store(&run, last, whole)
        })
    })
}
