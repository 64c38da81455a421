//! Conditions that test some bits of a value.

use castopt_ir::Value;

use super::Matcher;
use super::{ConstantRange, Step, Wiring};
use crate::guard::require;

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
    pub fn of(cx: &Matcher, condition: Value) -> Option<Self> {
        let own = Self { x: condition, mask: 1, bits: 1, equal: true };
        let steps = cx.rewiring_steps(condition);
        let test = own.before(cx, &steps)?;
        match Self::of_compare(cx, test.x).filter(|_| test.mask == 1) {
            Some(inner) => Self { equal: inner.equal == (test.bits == 1), ..inner }
                .before(cx, &cx.rewiring_steps(inner.x)),
            None => Some(test),
        }
    }

    /// What a compare with a constant tests of its own operand.
    pub fn of_compare(cx: &Matcher, icmp: Value) -> Option<Self> {
        let (predicate, x, constant) = cx.comparison(icmp)?;
        let bounds = ConstantRange::of(predicate, cx.as_int(constant)?, cx.width(x))?;
        [(bounds, true), (bounds.complement(), false)].into_iter().find_map(|(bounds, equal)| {
            bounds.as_prefix().map(|(mask, bits)| Self { x, mask, bits, equal })
        })
    }

    /// The same test of the source of `steps`; `None` if no value of it gives those bits.
    pub fn before(self, cx: &Matcher, steps: &[Step]) -> Option<Self> {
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
}
