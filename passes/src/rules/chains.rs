//! Chains of casts, taken as a whole.

use castopt_ir::{Class, Inst, Op, Value};
use smallvec::SmallVec;

use crate::analysis::Matcher;
use crate::analysis::{Chain, WINDOW};
use crate::engine::Builder;
use crate::guard::{require, worth};

/// How many steps before a `trunc` a mask is looked for.
const MASK_DEPTH: u32 = 4;

/// `cast(cast(... x)) -> fewer casts`, over the types of a chain that passes through a float.
pub fn cast_chain(cx: &mut Builder, root: Value) -> Option<Value> {
    let casts = std::iter::successors(Some(root), |&cast| {
        Some(cx.arg(cast, 0)).filter(|&x| cx.op(x).is_cast())
    });
    let mut casts: SmallVec<[Value; WINDOW]> =
        casts.take_while(|&cast| is_numeric(cx, cast)).take(WINDOW).collect();
    worth(casts.len() > 1)?;
    worth(casts.iter().any(|&cast| !cx.op(cast).is(Class::RESIZE)))?;
    // Shortening the start of a chain would forget where the rest of it is poison.
    worth(casts.len() == WINDOW || !goes_on(cx, root))?;
    casts.reverse();
    let chain = Chain::study(cx, &casts);
    let routes = shortest_routes(cx, &chain);
    Some(follow(cx, &chain, &routes, casts.len()))
}

/// Whether `value` casts a number to a number, in formats that keep to IEEE 754.
fn is_numeric(cx: &Matcher, value: Value) -> bool {
    let is_number = |value| cx.ty(value).is_int() || cx.ieee_format(cx.ty(value)).is_some();
    let op = cx.op(value);
    op.is_cast() && op != Op::BitCast && is_number(value) && is_number(cx.arg(value, 0))
}

/// Whether the only user of `cast` is a further link.
fn goes_on(cx: &Matcher, cast: Value) -> bool {
    !cx.is_shared(cast) && cx.users(cast).any(|user| is_numeric(cx, user))
}

/// The best way to reach a stage of a chain. Stage 0 is the source; stage n follows n links.
#[derive(Clone, Copy)]
struct Route {
    casts: usize,
    /// The stage before and the cast from it; `None` if the value is there anyway.
    step: Option<(usize, Inst)>,
}

fn shortest_routes(cx: &Matcher, chain: &Chain) -> [Route; WINDOW + 1] {
    let links = &chain.links;
    let price = |inst: Inst, first: usize| match inst.op {
        op if op.is(Class::TO_INT) => cx.conversion_price(inst.op, inst.ty),
        op if op.is(Class::FROM_INT) => cx.conversion_price(inst.op, links[first].from),
        _ => 0,
    };
    let shared = links[..links.len() - 1].iter().rposition(|link| cx.is_shared(link.cast));
    let dying = shared.map_or(0, |index| index + 1)..links.len();
    let dearest =
        dying.clone().map(|index| price(links[index].inst, index)).max().filter(|&price| price > 0);
    let mut routes = [Route { casts: 0, step: None }; _];
    for last in dying {
        let ways = (0..=last).filter_map(|first| {
            let inst = chain.shortcut(first, last)?;
            worth(dearest.is_none_or(|dearest| price(inst, first) <= dearest))?;
            let casts = routes[first].casts + usize::from(inst.op != Op::BitCast);
            Some(Route { casts, step: Some((first, inst)) })
        });
        routes[last + 1] =
            ways.min_by_key(|route| route.casts).expect("a link is its own shortcut");
    }
    routes
}

/// Builds the value at `stage`, keeping the old casts for as long as the route is theirs.
fn follow(cx: &mut Builder, chain: &Chain, routes: &[Route], stage: usize) -> Value {
    let Some(old) = stage.checked_sub(1).map(|index| chain.links[index].cast) else {
        return cx.arg(chain.links[0].cast, 0);
    };
    let Some((before, inst)) = routes[stage].step else { return old };
    let x = follow(cx, chain, routes, before);
    if x == cx.arg(old, 0) { old } else { cx.build(inst, &[x]) }
}

/// `trunc(add(and x, C), y) -> trunc(add x, y)` if C keeps the low bits; likewise a pair of shifts.
/// Those are what is left of an extension that was folded before its users.
pub fn trunc_of_mask(cx: &mut Builder, trunc: Value) -> Option<Value> {
    let x = unmasked(cx, cx.arg(trunc, 0), cx.width(trunc), MASK_DEPTH)?;
    Some(cx.cast(Op::Trunc, x, cx.ty(trunc)))
}

/// A value with the low `width` bits of `value`, if that takes fewer masks or shifts.
fn unmasked(cx: &mut Builder, value: Value, width: u32, depth: u32) -> Option<Value> {
    let (op, depth) = (cx.op(value), depth.checked_sub(1)?);
    if let Some((x, kept)) = cx.with_constant(value, Op::And)
        && require(kept.trailing_ones() >= width).is_some()
    {
        return Some(unmasked(cx, x, width, depth).unwrap_or(x));
    }
    let parts = match op {
        Op::LShr | Op::AShr => {
            let (high, down) = cx.with_constant(value, op)?;
            let (x, up) = cx.with_constant(high, Op::Shl)?;
            require(down <= (cx.width(value) - width).into())?;
            let op = if up < down { Op::LShr } else { Op::Shl };
            return Some(cx.at(value, |cx| cx.binary_int(op, x, up.abs_diff(down))));
        }
        Op::Add | Op::Sub | Op::Mul | Op::And | Op::Or | Op::Xor => 0..2,
        Op::Shl => 0..1,
        Op::Select => 1..3,
        _ => return None,
    };
    worth(!cx.is_shared(value))?;
    let old = SmallVec::<[Value; 3]>::from_slice(cx.operands(value));
    let mut new = old.clone();
    new[parts].iter_mut().for_each(|x| *x = unmasked(cx, *x, width, depth).unwrap_or(*x));
    (new != old).then(|| cx.at(value, |cx| cx.build(Inst::new(op, cx.ty(value)), &new)))
}
