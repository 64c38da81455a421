//! Where each bit of a value comes from, through casts, shifts and logic with constants.

use castopt_ir::{Class, Op, Value};
use smallvec::SmallVec;

use super::Matcher;
use super::known_bits::mask;

/// How many instructions are looked through.
const STEPS: usize = 6;

/// The opcodes that may only move, set, clear or flip bits.
pub const REWIRING: &[Op] = {
    use Op::*;
    &[Trunc, ZExt, SExt, BSwap, BitReverse, Shl, LShr, AShr, And, Or, Xor, Mul, UDiv, URem]
};

/// One bit: a bit of the source or else zero, and perhaps inverted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Wire {
    pub from: Option<u8>,
    pub inverted: bool,
}

/// An instruction that only moves, sets, clears or flips the bits of `source`.
#[derive(Clone, Copy)]
pub struct Step {
    pub source: Value,
    pub op: Op,
    constant: u128,
}

/// The bits of a value, lowest first, as wires from one source.
#[derive(Clone, PartialEq, Eq)]
pub struct Wiring(SmallVec<[Wire; 128]>);

impl Wiring {
    /// A value as its own source.
    pub fn straight(width: u32) -> Self {
        Self((0..width).map(|bit| Wire { from: Some(bit as u8), inverted: false }).collect())
    }

    pub fn constant(width: u32, bits: u128) -> Self {
        Self((0..width).map(|bit| Wire { from: None, inverted: bits >> bit & 1 == 1 }).collect())
    }

    /// The wiring of `value` from the source of the last of `steps`.
    pub fn through(cx: &Matcher, value: Value, steps: &[Step]) -> Self {
        let mut wiring = Self::straight(cx.width(value));
        steps.iter().for_each(|&step| wiring.extend(step, cx.width(step.source)));
        wiring
    }

    /// Moves the source back by one step, to a value of `width` bits.
    fn extend(&mut self, step: Step, width: u32) {
        let (by, top) = (step.constant as u32, width - 1);
        for wire in &mut self.0 {
            let Some(bit) = wire.from.map(u32::from) else { continue };
            let is_set = step.constant >> bit & 1 == 1;
            let from = match step.op {
                Op::ZExt | Op::LShr => Some(bit + by).filter(|&from| from <= top),
                Op::SExt | Op::AShr => Some((bit + by).min(top)),
                Op::Shl => bit.checked_sub(by),
                Op::BSwap | Op::BitReverse => Some(mirrored(step.op, bit, width)),
                Op::And => is_set.then_some(bit),
                Op::Or => (!is_set).then_some(bit),
                _ => Some(bit),
            };
            wire.from = from.map(|from| from as u8);
            wire.inverted ^= is_set && matches!(step.op, Op::Or | Op::Xor);
        }
    }

    /// The wiring of a `bswap` or `bitreverse` of the value.
    pub fn reversed(&self, op: Op) -> Self {
        let width = self.0.len() as u32;
        Self((0..width).map(|bit| self.0[mirrored(op, bit, width) as usize]).collect())
    }

    /// The wiring of an `or` of two values with one source, if no two bits are mixed.
    pub fn or(&self, other: &Self) -> Option<Self> {
        let zero = Wire { from: None, inverted: false };
        let either =
            |(&a, &b)| if a == zero { Some(b) } else { (b == zero || a == b).then_some(a) };
        self.0.iter().zip(&other.0).map(either).collect::<Option<_>>().map(Self)
    }

    /// The wiring of a value whose low bits are these, and whose high bits are `high`.
    pub fn below(mut self, high: Self) -> Self {
        self.0.extend_from_slice(&high.0);
        self
    }

    /// The wiring where the source's bits in `mask` are those of `bits`.
    pub fn given(&self, mask: u128, bits: u128) -> Self {
        let settled = |&wire: &Wire| match wire.from.filter(|&from| mask >> from & 1 == 1) {
            Some(from) => Wire { from: None, inverted: wire.inverted != (bits >> from & 1 == 1) },
            None => wire,
        };
        Self(self.0.iter().map(settled).collect())
    }

    pub fn wires(&self) -> &[Wire] {
        &self.0
    }

    /// The position of each bit that is not constant, and the bit of the source that it is.
    pub fn moves(&self) -> impl Iterator<Item = (u32, u32)> {
        (0..).zip(&self.0).filter_map(|(to, wire)| Some((to, wire.from?.into())))
    }

    /// The value when the source is zero.
    pub fn inverted(&self) -> u128 {
        self.0.iter().rev().fold(0, |bits, wire| bits << 1 | u128::from(wire.inverted))
    }
}

/// Where a `bswap` or `bitreverse` takes a bit.
fn mirrored(op: Op, bit: u32, width: u32) -> u32 {
    if op == Op::BSwap { (width - 1 - bit) ^ 7 } else { width - 1 - bit }
}

impl Matcher {
    /// The instructions that only rewire bits, from `value` back.
    pub fn rewiring_steps(&self, value: Value) -> SmallVec<[Step; STEPS]> {
        let first = self.rewiring_step(value);
        std::iter::successors(first, |step| self.rewiring_step(step.source)).take(STEPS).collect()
    }

    /// The source of the last of those instructions, or `value` if there is none.
    pub fn furthest_source(&self, value: Value) -> Value {
        self.rewiring_steps(value).last().map_or(value, |step| step.source)
    }

    #[inline]
    fn rewiring_step(&self, value: Value) -> Option<Step> {
        use Op::*;
        let (op, width) = (self.op(value), self.width(value));
        if op.is(Class::RESIZE) || matches!(op, BSwap | BitReverse) {
            let source = self.arg(value, 0);
            return (width.max(self.width(source)) <= 128).then_some(Step {
                source,
                op,
                constant: 0,
            });
        }
        let (source, constant) =
            REWIRING.contains(&op).then(|| self.with_constant(value, op))??;
        let (op, constant) = match op {
            _ if op.is(Class::SHIFT) => (constant < width.into()).then_some((op, constant))?,
            _ if op.is(Class::LOGIC) => (op, constant),
            _ if !constant.is_power_of_two() => return None,
            URem => (And, mask(constant.ilog2())),
            _ => (if op == Mul { Shl } else { LShr }, constant.ilog2().into()),
        };
        Some(Step { source, op, constant })
    }
}
