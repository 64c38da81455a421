//! What the branches on the way to a place say of an integer there.
//!
//! A branch on undef or poison is undefined behaviour, so what one has tested holds for every read.

use std::cmp::Ordering::{Equal, Greater, Less};

use castopt_ir::{Block, Op, Predicate, Value};
use smallvec::SmallVec;

use super::implication::{junction, negated};
use super::{KnownBits, Matcher};
use crate::graph::UserKind;

/// How many steps of logic may lie between a compare and its branch.
const LOGIC_DEPTH: u32 = 3;
/// The most edges into a block for which one is told from the others.
const EDGES: usize = 4;

/// An instruction, and if it is a branch, perhaps the block that it is taken to.
#[derive(Clone, Copy)]
pub struct Place {
    pub inst: Value,
    pub towards: Option<Block>,
}

impl From<Value> for Place {
    fn from(inst: Value) -> Self {
        Self { inst, towards: None }
    }
}

impl Matcher {
    /// Tells each `predicate` and `other` for which `icmp predicate value, other` holds at `place`.
    /// They come in the order in which they run, since what one adds depends on those before.
    #[inline]
    fn tests_passed(&self, value: Value, place: Place, mut tell: impl FnMut(Predicate, Value)) {
        if !self.is_compared(value) || self.block_of(place.inst).is_none() {
            return;
        }
        let mut passed = SmallVec::<[_; 4]>::new();
        for test in self.users_of_kind(value, UserKind::COMPARE) {
            if self.position(test) < self.position(place.inst)
                && let ([a, b], Some(predicate)) = (self.args(test), self.inst(test).predicate())
                && let (predicate, other) =
                    if a == value { (predicate, b) } else { (predicate.swapped(), a) }
                && (!predicate.is_equality() || self.is_constant(other))
                && let Some(holds) = self.truth_at(test, place)
            {
                passed.push((test, if holds { predicate } else { predicate.inverse() }, other));
            }
        }
        passed.sort_unstable_by_key(|&(test, ..)| self.position(test));
        passed.iter().for_each(|&(_, predicate, other)| tell(predicate, other));
    }

    /// What `condition` must have been for control to reach `place`.
    pub fn truth_at(&self, condition: Value, place: impl Into<Place>) -> Option<bool> {
        self.outcome(condition, place.into(), LOGIC_DEPTH)
    }

    fn outcome(&self, condition: Value, place: Place, depth: u32) -> Option<bool> {
        let of = |user| self.outcome(user, place, depth.checked_sub(1)?);
        self.users(condition).find_map(|user| match self.op(user) {
            Op::Br => [(1, true), (2, false)]
                .into_iter()
                .find_map(|(edge, truth)| self.has_taken(user, edge, place).then_some(truth)),
            Op::Assume => {
                (self.arg(user, 0) == condition && self.precedes(user, place.inst)).then_some(true)
            }
            Op::Expect if self.arg(user, 0) == condition => of(user),
            Op::Xor if negated(self, user).is_some() => of(user).map(|truth| !truth),
            Op::And | Op::Or | Op::Select => {
                let (is_and, _) = junction(self, user).filter(|it| it.1.contains(&condition))?;
                of(user).filter(|&truth| truth == is_and)
            }
            _ => None,
        })
    }

    /// Whether every path to `place` last left the two-way `branch` by the operand `edge`.
    fn has_taken(&self, branch: Value, edge: usize, place: Place) -> bool {
        let (cfg, target) = (self.cfg(), |edge| self.labelled_block(self.arg(branch, edge)));
        let Some((to, block)) = target(edge).zip(self.block_of(place.inst)) else { return false };
        if place.inst == branch && place.towards.is_some() {
            return place.towards == Some(to) && target(1) != target(2);
        }
        let sources = cfg.predecessors(to);
        cfg.dominates(to, block)
            && self.precedes(branch, self.last_inst(to).unwrap_or(branch))
            && sources.len() <= EDGES
            && sources.iter().filter(|&&from| !cfg.dominates(to, from)).count() == 1
    }

    /// Adds to what is `known` of `value` what the branches on the way to `place` say.
    #[inline(never)]
    pub(super) fn apply_branches(&self, known: &mut KnownBits, value: Value, place: Place) {
        self.tests_passed(value, place, |predicate, other| {
            *known = known.compared(predicate, self.known_at_a_glance(other));
        });
    }

    /// The least and greatest unsigned value at the anchor. Unlike [`KnownBits`], this can tell of
    /// a value that it is below another of which nothing is known.
    fn unsigned_bounds(&self, value: Value) -> Option<(i128, i128)> {
        let mut bounds = self.known_bits(value)?.bounds(false)?;
        self.tests_passed(value, self.anchor().into(), |predicate, other| {
            let other =
                self.known_at_a_glance(other).bounds(false).filter(|_| !predicate.is_signed());
            bounds = other.map_or(bounds, |other| tightened(bounds, predicate, other));
        });
        Some(bounds)
    }

    /// Whether the unsigned `a` plus `step` is sure not to wrap at the anchor.
    pub fn steps_without_wrapping(&self, a: Value, step: i128) -> bool {
        let bounds = self.unsigned_bounds(a).filter(|_| self.width(a) < 127);
        bounds.is_some_and(|(low, high)| low + step >= 0 && high + step < 1 << self.width(a))
    }

    /// Whether the branches on the way to the anchor keep an unsigned `add` or `sub` from wrapping.
    pub(super) fn is_guarded(&self, inst: Value) -> bool {
        let [a, b] = self.args(inst);
        let step = self.as_int(b).and_then(|step| i128::try_from(step).ok());
        match (self.op(inst), step) {
            (Op::Add, Some(step)) => self.steps_without_wrapping(a, step),
            (Op::Sub, Some(step)) => self.steps_without_wrapping(a, -step),
            (Op::Sub, None) => {
                let mut is_at_least = false;
                self.tests_passed(a, self.anchor().into(), |predicate, other| {
                    is_at_least |=
                        other == b && !predicate.is_signed() && !predicate.holds(Some(Less));
                });
                is_at_least
            }
            _ => false,
        }
    }
}

impl KnownBits {
    /// What is known of a value, given also that `icmp predicate value, other` holds.
    pub fn compared(self, predicate: Predicate, other: Self) -> Self {
        if predicate == Predicate::EQ {
            return self.and(other);
        }
        let signed = predicate.is_signed() || predicate.is_equality();
        let Some((own, theirs)) = self.bounds(signed).zip(other.bounds(signed)) else {
            return self;
        };
        let (low, high) = tightened(own, predicate, theirs);
        self.within(low, high, signed)
    }
}

/// The part of an interval that stands in the relation `predicate` to something in `other`.
fn tightened((low, high): (i128, i128), predicate: Predicate, other: (i128, i128)) -> (i128, i128) {
    let gap = i128::from(!predicate.holds(Some(Equal)));
    let least = !predicate.holds(Some(Less)) || other.1 <= low;
    let greatest = !predicate.holds(Some(Greater)) || other.0 >= high;
    (
        if least { low.max(other.0.saturating_add(gap)) } else { low },
        if greatest { high.min(other.1.saturating_sub(gap)) } else { high },
    )
}
