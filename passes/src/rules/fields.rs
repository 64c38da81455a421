//! Bit fields: chains of casts, shifts and masks, rebuilt or tested straight from their source.

use castopt_ir::{Op, Predicate, Value};

use crate::analysis::{Bounds, Step, Wiring, mask};
use crate::engine::{Cx, require};

/// `trunc(lshr(sext x, C)) -> ashr x, C'`: any field of x takes two shifts, a mask and one cast.
pub fn field_of_casts(cx: &mut Cx, root: Value) -> Option<Value> {
    let near = |operand| cx.info(operand).near;
    let fed = if cx.op(root).is_cast() { cx.arg(root, 0) } else { root };
    require(near(fed).casts > 0)?;
    let steps = cx.rewiring_steps(root);
    (3..=steps.len()).rev().find_map(|length| {
        let (steps, x) = (&steps[..length], steps[length - 1].source);
        let casts = steps.iter().filter(|step| step.op.is_cast()).count();
        require(casts > usize::from(cx.ty(x) != cx.ty(root)))?;
        let wiring = Wiring::through(cx, root, steps);
        cx.if_gain(root, |cx| build_field(cx, x, &wiring))
    })
}

/// Builds a run of the bits of `x`, perhaps with its top bit repeated, then masked and flipped.
fn build_field(cx: &mut Cx, x: Value, wiring: &Wiring) -> Option<Value> {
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
    let possible = if spreads { u128::MAX } else { cx.facts(x)?.possible() >> down };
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

/// `icmp eq (and (sext x), C), K -> icmp eq (and x, C'), K'`; likewise two fields that are compared.
pub fn icmp_of_field(cx: &mut Cx, icmp: Value) -> Option<Value> {
    let (predicate, a, b) = cx.comparison(icmp)?;
    require(cx.info(a).near.casts > 0 || cx.info(b).near.casts > 0)?;
    if !cx.is_constant(b) {
        return predicate.is_equality().then(|| equal_fields(cx, predicate, a, b))?;
    }
    let steps = cx.rewiring_steps(a);
    let first_cast = steps.iter().position(|step| step.op.is_cast())?;
    require(first_cast > 0 || cx.uses(a) == 1)?;
    let test = MaskTest::of_compare(cx, icmp)?;
    (first_cast..steps.len()).rev().find_map(|last| {
        cx.if_gain(icmp, |cx| {
            Some(match test.before(cx, &steps[..=last]) {
                Some(test) => test.build(cx),
                None => cx.new_bool(cx.ty(icmp), !test.equal),
            })
        })
    })
}

/// The same field of two values, or the sign of the low part of one value and its high part.
fn equal_fields(cx: &mut Cx, predicate: Predicate, a: Value, b: Value) -> Option<Value> {
    let is_cut = |steps: &[Step]| steps.iter().any(|step| step.op == Op::Trunc);
    let left = Some(cx.rewiring_steps(a)).filter(|steps| is_cut(steps))?;
    let right = Some(cx.rewiring_steps(b)).filter(|steps| is_cut(steps))?;
    let (x, y) = (left.last()?.source, right.last()?.source);
    require(cx.ty(x) == cx.ty(y))?;
    let (left, right) = (Wiring::through(cx, a, &left), Wiring::through(cx, b, &right));
    let read = |wiring: &Wiring| wiring.moves().fold(0, |bits, (_, from)| bits | 1 << from);
    let equal = predicate == Predicate::EQ;
    if left == right {
        let x = cx.binary(Op::Xor, x, y);
        return Some(MaskTest { x, mask: read(&left), bits: 0, equal }.build(cx));
    }
    let is_plain = |side: &Wiring| side.wires().iter().all(|w| w.from.is_some() && !w.inverted);
    require(x == y && is_plain(&left) && is_plain(&right))?;
    let (all, width): (u128, _) = (read(&left) | read(&right), cx.width(x));
    let sign = all.trailing_zeros();
    require(
        all == mask(width) & !mask(sign) && [read(&left), read(&right)].contains(&(1 << sign)),
    )?;
    let fitting = Bounds::of(Predicate::ULE, mask(sign + 1), width)?.before_adding(1 << sign);
    Some(cx.test_bounds(x, if equal { fitting } else { fitting.complement() }))
}

/// A condition that says whether `x & mask` is `bits`, or whether it is not.
#[derive(Clone, Copy)]
pub struct MaskTest {
    pub x: Value,
    pub mask: u128,
    pub bits: u128,
    pub equal: bool,
}

impl MaskTest {
    /// What a compare with a constant or a `trunc` to `i1` tests of its furthest source.
    pub fn of(cx: &Cx, condition: Value) -> Option<Self> {
        let own = Self { x: condition, mask: 1, bits: 1, equal: true };
        let steps = cx.rewiring_steps(condition);
        let test = own.before(cx, &steps)?;
        match Self::of_compare(cx, test.x).filter(|_| test.mask == 1) {
            Some(inner) => Self { equal: inner.equal == (test.bits == 1), ..inner }
                .before(cx, &cx.rewiring_steps(inner.x)),
            None => Some(test),
        }
    }

    fn of_compare(cx: &Cx, icmp: Value) -> Option<Self> {
        let (predicate, x, constant) = cx.comparison(icmp)?;
        let bounds = Bounds::of(predicate, cx.as_int(constant)?, cx.width(x))?;
        [(bounds, true), (bounds.complement(), false)].into_iter().find_map(|(bounds, equal)| {
            bounds.as_prefix().map(|(mask, bits)| Self { x, mask, bits, equal })
        })
    }

    /// The same test of the source of `steps`; `None` if no value of it gives those bits.
    fn before(self, cx: &Cx, steps: &[Step]) -> Option<Self> {
        let Some(last) = steps.last() else { return Some(self) };
        let (wiring, mut wanted) = (Wiring::through(cx, self.x, steps), [0u128; 2]);
        for (bit, wire) in
            (0..).zip(wiring.wires()).filter(|(bit, _)| self.mask >> bit & 1u128 == 1)
        {
            let is_one = (self.bits >> bit & 1u128 == 1) != wire.inverted;
            match wire.from {
                Some(from) => wanted[usize::from(is_one)] |= 1 << from,
                None => require(!is_one)?,
            }
        }
        let [zeros, ones] = wanted;
        (zeros & ones == 0).then_some(Self {
            x: last.source,
            mask: zeros | ones,
            bits: ones,
            ..self
        })
    }

    /// The test in the form that is true for equal bits just if `equal`; one bit has both forms.
    pub fn in_form(self, equal: bool) -> Option<Self> {
        let flipped = Self { bits: self.bits ^ self.mask, equal, ..self };
        if self.equal == equal {
            Some(self)
        } else {
            self.mask.is_power_of_two().then_some(flipped)
        }
    }

    pub fn build(self, cx: &mut Cx) -> Value {
        let test = self.in_form(!self.equal).filter(|other| other.bits == 0).unwrap_or(self);
        if test.mask == 1 << (cx.width(test.x) - 1) {
            let predicate = if test.equal { Predicate::SGE } else { Predicate::SLT };
            return cx.compare_int(predicate, test.x, 0);
        }
        let masked = cx.binary_int(Op::And, test.x, test.mask);
        cx.compare_int(if test.equal { Predicate::EQ } else { Predicate::NE }, masked, test.bits)
    }
}
