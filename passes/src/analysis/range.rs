//! The set of integers that a compare with a constant accepts, and what it was before an operation.

use std::cmp::Ordering::{Equal, Greater, Less};

use castopt_ir::{Predicate, Value};

use super::Matcher;
use crate::guard::require;

/// `count` integers of `width` bits, from `start` up and round; none and all are possible.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ConstantRange {
    width: u32,
    start: i128,
    count: i128,
}

/// Up to this width, no arithmetic on bounds overflows.
const MAX_WIDTH: u32 = 120;

impl ConstantRange {
    /// The values of `x` for which `icmp predicate x, constant` is true.
    pub fn of(predicate: Predicate, constant: u128, width: u32) -> Option<Self> {
        require(width <= MAX_WIDTH)?;
        let all = Self { width, start: 0, count: 1 << width };
        let (least, at) = (all.least(predicate.is_signed()), constant as i128);
        let at = (at - least).rem_euclid(all.count) + least;
        let equal = i128::from(predicate.holds(Some(Equal)));
        Some(match (predicate.holds(Some(Less)), predicate.holds(Some(Greater))) {
            (true, true) => all.between(at, at + 1).complement(),
            (true, false) => all.between(least, at + equal),
            (false, true) => all.between(at + 1 - equal, least + all.count),
            (false, false) => all.between(at, at + 1),
        })
    }

    fn size(self) -> i128 {
        1 << self.width
    }

    fn least(self, signed: bool) -> i128 {
        if signed { -(self.size() / 2) } else { 0 }
    }

    /// From `start` up to but not including `end`.
    fn between(self, start: i128, end: i128) -> Self {
        Self { start: start.rem_euclid(self.size()), count: (end - start).max(0), ..self }
    }

    pub fn complement(self) -> Self {
        self.between(self.start + self.count, self.start + self.size())
    }

    /// The values in both sets, if they are one run.
    pub fn intersection(self, other: Self) -> Option<Self> {
        let start = (other.start - self.start).rem_euclid(self.size());
        let end = start + other.count;
        let (upper, lower) =
            ((end.min(self.count) - start).max(0), (end - self.size()).clamp(0, self.count));
        match (upper, lower) {
            _ if other.count == self.size() => Some(self),
            _ if self.count == self.size() => Some(other),
            (_, 0) => Some(self.between(other.start, other.start + upper)),
            (0, _) => Some(self.between(self.start, self.start + lower)),
            _ => None,
        }
    }

    /// Whether `other` has every value of this set.
    pub fn is_within(self, other: Self) -> bool {
        self.intersection(other).is_some_and(|both| both.count == self.count)
    }

    /// The high bits that tell the set's values from all others, and what they are, if any do.
    pub fn as_prefix(self) -> Option<(u128, u128)> {
        let (start, count) = (self.start as u128, self.count as u128);
        (count.is_power_of_two() && start & (count - 1) == 0)
            .then(|| (self.size() as u128 - count, start))
    }

    pub fn before_adding(self, constant: u128) -> Self {
        let start = self.start - (constant as i128).rem_euclid(self.size());
        self.between(start, start + self.count)
    }

    pub fn before_negating(self) -> Self {
        self.between(1 - self.start - self.count, 1 - self.start)
    }

    pub fn before_extension(self, width: u32, signed: bool) -> Self {
        self.before(width, signed, |bound| bound)
    }

    /// Before a multiplication that does not wrap.
    pub fn before_multiplying(self, factor: u128, signed: bool) -> Self {
        self.before(self.width, signed, |bound| -(-bound).div_euclid(factor as i128))
    }

    /// Before a division that rounds down.
    pub fn before_dividing(self, divisor: u128, signed: bool) -> Self {
        self.before(self.width, signed, |bound| bound.saturating_mul(divisor as i128))
    }

    /// Before a map that keeps order, where `first(y)` is the least value that gives `y` or more.
    fn before(self, width: u32, signed: bool, first: impl Fn(i128) -> i128) -> Self {
        let least = self.least(signed);
        let start = (self.start - least).rem_euclid(self.size()) + least;
        let source = Self { width, ..self };
        if self.count == self.size() {
            return source.between(0, source.size());
        }
        if start + self.count > least + self.size() {
            return self.complement().before(width, signed, first).complement();
        }
        let clamp =
            |bound| first(bound).clamp(source.least(signed), source.least(signed) + source.size());
        source.between(clamp(start), clamp(start + self.count))
    }

    /// Whether every value is in the set, or else none; `None` if some are.
    pub fn as_bool(self) -> Option<bool> {
        (self.count == 0 || self.count == self.size()).then_some(self.count != 0)
    }

    /// The first value, and how many there are.
    pub fn run(self) -> (u128, u128) {
        (self.start as u128, self.count as u128)
    }

    /// The one compare with a constant that tests for the set, if there is one.
    pub fn as_compare(self) -> Option<(Predicate, i128)> {
        let (end, half) = ((self.start + self.count) % self.size(), self.size() / 2);
        Some(match self {
            Self { count: 1, start, .. } => (Predicate::EQ, start),
            _ if self.count == self.size() - 1 => (Predicate::NE, end),
            Self { start: 0, .. } if end == half => (Predicate::SGT, -1),
            Self { start: 0, .. } => (Predicate::ULT, end),
            _ if self.start == half => (Predicate::SLT, end),
            _ if end == 0 => (Predicate::UGT, self.start - 1),
            _ if end == half => (Predicate::SGT, self.start - 1),
            _ => return None,
        })
    }
}

impl Matcher {
    /// Whether `icmp predicate x, constant` is true just for negative `x`, or just for the others.
    pub fn tests_sign(&self, predicate: Predicate, constant: Value) -> Option<bool> {
        let (bits, top) = (self.as_int(constant)?, self.width(constant) - 1);
        let (max, all) = (super::mask(top), super::mask(top + 1));
        let negative = [
            (Predicate::SLT, 0),
            (Predicate::SLE, all),
            (Predicate::UGT, max),
            (Predicate::UGE, max + 1),
        ];
        let is = |predicate| negative.contains(&(predicate, bits));
        (is(predicate) || is(predicate.inverse())).then(|| is(predicate))
    }
}
