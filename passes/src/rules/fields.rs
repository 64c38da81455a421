//! Bit fields: chains of casts, shifts and masks, rebuilt or tested straight from their source.

use castopt_ir::{Inst, Op, Predicate, Value};
use smallvec::SmallVec;

use crate::analysis::Matcher;
use crate::analysis::{ConstantRange, MaskTest, Step, Wiring, mask};
use crate::engine::Builder;
use crate::guard::{require, worth};

/// How many fields an `or` may put together.
const PARTS: usize = 8;

/// `trunc(lshr(sext x, C)) -> ashr x, C'`: any field of x takes two shifts, a mask and one cast.
pub fn field_of_casts(cx: &mut Builder, root: Value) -> Option<Value> {
    let fed = if cx.op(root).is_cast() { cx.arg(root, 0) } else { root };
    worth(cx.sources(fed).casts > 0)?;
    let steps = cx.rewiring_steps(root);
    (3..=steps.len()).rev().find_map(|length| {
        let (steps, x) = (&steps[..length], steps[length - 1].source);
        let casts = steps.iter().filter(|step| step.op.is_cast()).count();
        worth(casts > usize::from(cx.ty(x) != cx.ty(root)))?;
        let wiring = Wiring::through(cx, root, steps);
        // A reversal is not made wider.
        let build = if matches!(cx.op(root), Op::Trunc | Op::BSwap | Op::BitReverse) {
            build_wiring
        } else {
            build_field
        };
        cx.if_gain(root, |cx| build(cx, x, &wiring))
    })
}

/// `or(shl(zext(trunc x), 8), zext(trunc(lshr x, 8))) -> bswap x`: parts of x, put together again.
pub fn or_of_fields(cx: &mut Builder, or: Value) -> Option<Value> {
    let mut parts = SmallVec::<[_; PARTS]>::new();
    collect_parts(cx, or, PARTS as u32, &mut parts)?;
    let (x, mut wirings) = (
        parts[0].1,
        parts.iter().map(|&(part, _)| Wiring::through(cx, part, &cx.rewiring_steps(part))),
    );
    let first = wirings.next()?;
    let wiring = wirings.try_fold(first, |all, part| all.or(&part))?;
    build_wiring(cx, x, &wiring)
}

/// Lists the operands of a tree of `or`s, each with its source, if that is the same for all.
fn collect_parts(
    cx: &Matcher,
    value: Value,
    depth: u32,
    parts: &mut SmallVec<[(Value, Value); PARTS]>,
) -> Option<()> {
    if let Some(operands) = cx.matches::<2>(value, Op::Or) {
        let depth = depth.checked_sub(1)?;
        return operands
            .into_iter()
            .rev()
            .try_for_each(|operand| collect_parts(cx, operand, depth, parts));
    }
    let source = cx.furthest_source(value);
    worth(parts.len() < PARTS)?;
    require(cx.width(value) <= 128)?;
    require(parts.iter().all(|part| part.1 == source))?;
    parts.push((value, source));
    Some(())
}

/// Builds a field of `x`, with its bytes or bits reversed if need be.
pub fn build_wiring(cx: &mut Builder, x: Value, wiring: &Wiring) -> Option<Value> {
    build_field(cx, x, wiring).or_else(|| {
        let has_bytes = wiring.wires().len().is_multiple_of(16);
        [Op::BSwap, Op::BitReverse].into_iter().skip(usize::from(!has_bytes)).find_map(|op| {
            let field = build_field(cx, x, &wiring.reversed(op))?;
            Some(cx.build(Inst::new(op, cx.ty(field)), &[field]))
        })
    })
}

/// Builds a run of the bits of `x`, perhaps with its top bit repeated, then masked and flipped.
fn build_field(cx: &mut Builder, x: Value, wiring: &Wiring) -> Option<Value> {
    let (width, flips) = (wiring.wires().len() as u32, wiring.inverted());
    let Some((first, lowest)) = wiring.moves().next() else {
        return Some(cx.new_int(cx.ty(x).with_width(width), flips));
    };
    let (last, top) = wiring.moves().last()?;
    require(wiring.moves().all(|(to, from)| from == (lowest + to - first).min(top)))?;
    let kept = wiring.moves().fold(0, |bits, (to, _)| bits | 1 << to);

    let spreads = lowest + last - first > top;
    let lift = if spreads { cx.width(x) - 1 - top } else { 0 };
    let (down, up) = ((lowest + lift).saturating_sub(first), first.saturating_sub(lowest + lift));
    let possible = if spreads { u128::MAX } else { cx.known_bits(x)?.possible() >> down };
    let lifted = cx.binary_int(Op::Shl, x, lift.into());
    let lowered = cx.binary_int(if spreads { Op::AShr } else { Op::LShr }, lifted, down.into());
    let resized = cx.resize(lowered, width, spreads);
    let mut field = cx.binary_int(Op::Shl, resized, up.into());
    let is_only_set = flips & kept == 0;
    if possible << up & mask(width) & !kept & !(if is_only_set { flips } else { 0 }) != 0 {
        field = cx.binary_int(Op::And, field, kept);
    }
    Some(cx.binary_int(if is_only_set { Op::Or } else { Op::Xor }, field, flips))
}

/// `icmp eq (and (sext x), C), K -> icmp eq (and x, C'), K'`; likewise two fields of one value.
pub fn icmp_of_field(cx: &mut Builder, icmp: Value) -> Option<Value> {
    let (predicate, a, b) = cx.comparison(icmp)?;
    worth(cx.sources(a).casts > 0 || cx.sources(b).casts > 0)?;
    if !cx.is_constant(b) {
        return predicate.is_equality().then(|| test_of_fitting(cx, predicate, a, b))?;
    }
    let steps = cx.rewiring_steps(a);
    let first_cast = steps.iter().position(|step| step.op.is_cast())?;
    worth(first_cast > 0 || !cx.is_shared(a))?;
    let test = MaskTest::of_compare(cx, icmp)?;
    (first_cast..steps.len()).rev().find_map(|last| {
        cx.if_gain(icmp, |cx| {
            Some(match test.before(cx, &steps[..=last]) {
                Some(test) => cx.test_mask(test),
                None => cx.new_bool(cx.ty(icmp), !test.equal),
            })
        })
    })
}

/// Two fields of one value that are equal just when its high bits are zeros, or copies of one bit.
fn test_of_fitting(cx: &mut Builder, predicate: Predicate, a: Value, b: Value) -> Option<Value> {
    let steps = [a, b].map(|side| cx.rewiring_steps(side));
    let sources = |side, steps: &[Step]| -> SmallVec<[Value; 8]> {
        std::iter::once(side).chain(steps.iter().map(|step| step.source)).collect()
    };
    let (lefts, rights) = (sources(a, &steps[0]), sources(b, &steps[1]));
    let (i, j) = lefts
        .iter()
        .enumerate()
        .find_map(|(i, x)| Some((i, rights.iter().position(|y| y == x)?)))?;
    let (x, width) =
        (lefts[i], Some(cx.width(a)).filter(|&width| width <= 128).map(|_| cx.width(lefts[i]))?);
    let (left, right) =
        (Wiring::through(cx, a, &steps[0][..i]), Wiring::through(cx, b, &steps[1][..j]));
    require(left.inverted() == right.inverted())?;
    let pairs = left.wires().iter().zip(right.wires()).filter(|(a, b)| a != b);
    let mut pairs = pairs.map(|(a, b)| (a.from.min(b.from), a.from.max(b.from))).peekable();
    let fill = pairs.peek()?.0;
    let high = pairs.try_fold(0u128, |bits, (low, high)| {
        require(low == fill).and(high).map(|high| bits | 1 << high)
    })?;
    let kept = fill.map_or(high.trailing_zeros(), |sign| u32::from(sign) + 1);
    require(high == mask(width) & !mask(kept))?;
    let fitting = ConstantRange::of(Predicate::ULE, mask(kept), width)?
        .before_adding(fill.map_or(0, |sign| 1 << sign));
    Some(cx.test_range(x, if predicate == Predicate::EQ { fitting } else { fitting.complement() }))
}

/// `select (trunc x), x, (or x, 1) -> or x, 1`: one arm serves for both, given the tested bits.
pub fn select_of_fields(cx: &mut Builder, select: Value) -> Option<Value> {
    let [condition, if_true, if_false] = cx.args(select);
    worth(cx.ty(select).is_int())?;
    worth(cx.width(select) <= 128)?;
    let x = cx.furthest_source(if cx.is_constant(if_true) { if_false } else { if_true });
    worth(!cx.is_constant(x))?;
    require(cx.is_constant(if_false) || cx.furthest_source(if_false) == x)?;
    let test = MaskTest::of(cx, condition).filter(|test| test.x == x)?;
    let [if_true, if_false] = [if_true, if_false].map(|arm| match cx.is_constant(arm) {
        true => Some(Wiring::constant(cx.width(arm), cx.as_int(arm)?)),
        false => Some(Wiring::through(cx, arm, &cx.rewiring_steps(arm))),
    });
    let (if_true, if_false) = (if_true?, if_false?);
    [true, false].into_iter().find_map(|equal| {
        let MaskTest { mask, bits, .. } = test.in_form(equal)?;
        require(if_true.given(mask, bits) == if_false.given(mask, bits))?;
        build_wiring(cx, x, if equal { &if_false } else { &if_true })
    })
}
