//! Casts through instructions that only move values. [`crate::mechanisms::web`] is the mechanism.

use castopt_ir::{Class, Flags, Inst, Op, Value};
use smallvec::SmallVec;

use crate::engine::Builder;
use crate::guard::{require, worth};
use crate::mechanisms::web;

/// `cast(select c, (inverse x), C) -> select c, x, C'`; likewise phis, loops and lane operations.
pub fn cast_of_movers(cx: &mut Builder, cast: Value) -> Option<Value> {
    let op = cx.op(cx.arg(cast, 0));
    worth(web::selects(op) || op.is(Class::LOGIC) && cx.op(cast) == Op::BitCast)?;
    web::push_cast(cx, cast)
}

/// `select c, (cast x), (cast y) -> cast(select c, x, y)`; likewise phis and lane operations.
pub fn movers_of_casts(cx: &mut Builder, inst: Value) -> Option<Value> {
    let is_bitcast = |x| cx.op(x) == Op::BitCast;
    worth(!cx.op(inst).is(Class::LOGIC) || cx.args::<2>(inst).into_iter().any(is_bitcast))?;
    web::sink_casts(cx, inst)
}

/// `cast(freeze(inner x)) -> cast(inner(freeze x))`, unless `inner` makes poison of its own.
pub fn cast_of_freeze(cx: &mut Builder, cast: Value) -> Option<Value> {
    let freeze = cx.arg(cast, 0);
    let [inner] = cx.matches(freeze, Op::Freeze)?;
    let op = cx.op(inner);
    require(op.is_cast())?;
    require(!op.is(Class::TO_INT))?;
    require(op != Op::AddrSpaceCast)?;
    let x = cx.arg(inner, 0);
    require(cx.ty(x).width() > 0 || cx.integral_pointer(cx.ty(x)).is_some())?;
    let thawed = cx.at(freeze, |cx| {
        let frozen = cx.build(Inst::new(Op::Freeze, cx.ty(x)), &[x]);
        cx.cast(op, frozen, cx.ty(inner))
    });
    // Every user must see the one choice that the `freeze` makes.
    cx.also_replace(freeze, thawed);
    Some(cx.build(cx.inst(cast).with_flags(Flags::NONE), &[thawed]))
}

/// `extractvalue(insertvalue a, x, i), i -> x`, past the insertions of other members.
pub fn extractvalue_of_insertvalue(cx: &mut Builder, extract: Value) -> Option<Value> {
    const INSERTIONS: usize = 32;
    let mut aggregate = cx.arg(extract, 0);
    for _ in 0..INSERTIONS {
        let Some([rest, member]) = cx.matches(aggregate, Op::InsertValue) else { break };
        let (wanted, written) = (&cx.operands(extract)[1..], &cx.operands(aggregate)[2..]);
        if wanted.iter().zip(written).any(|(&a, &b)| !cx.same(a, b)) {
            aggregate = rest;
            continue;
        }
        let inside = wanted.get(written.len()..)?;
        worth(cx.feeds_a_cast(extract) || cx.sources(extract).follows_a_cast())?;
        if inside.is_empty() {
            return Some(member).filter(|&member| cx.ty(member) == cx.ty(extract));
        }
        let mut operands = SmallVec::<[Value; 4]>::from_slice(inside);
        operands.insert(0, member);
        return Some(cx.build(cx.inst(extract), &operands));
    }
    cx.evaluate(cx.inst(extract), &[aggregate])
}
