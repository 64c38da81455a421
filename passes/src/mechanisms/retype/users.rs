//! The edge of a graph: how each kind of user reads it in the new width.

use castopt_ir::{Class, Flags, Inst, Op, Predicate, Value};

use super::survey::Shared;
use super::{Built, Cost, Demanded, Retyper};
use crate::analysis::{mask, sign_extend};
use crate::guard::{require, worth};

/// Whether a user of this kind can read a graph in another width as it is.
pub(super) fn is_edge(op: Op) -> bool {
    op == Op::ICmp || op.is(Class::RESIZE | Class::FROM_INT)
}

/// Whether a root of this kind only reads a graph, and so needs no cast back.
pub(super) fn is_reader(op: Op) -> bool {
    matches!(op, Op::ICmp | Op::Switch) || op.is(Class::FROM_INT)
}

impl Retyper<'_> {
    /// A replacement for `user`, of its own type, that works in the new width.
    pub(super) fn rebuild_user(&mut self, user: Value) -> Option<Built> {
        match self.cx.op(user) {
            Op::ICmp => self.compare(user),
            Op::Switch => self.switch(user),
            op if op.is(Class::FROM_INT) => self.convert(user),
            _ => self.cast_back(user),
        }
    }

    /// Moves the casts and compares of rebuilt instructions over too, where that adds no cast.
    pub(super) fn take_other_users(&mut self) {
        let mut taken = Shared::from_slice(&[self.root]);
        let rebuilt: Shared =
            self.done.iter().filter(|done| done.cast_at.is_none()).map(|done| done.old).collect();
        for &old in &rebuilt {
            if old != self.root && !self.cx.op(old).is_cast() {
                self.cx
                    .distinct_users(old)
                    .into_iter()
                    .for_each(|user| self.take_user(user, &mut taken));
            }
        }
        if rebuilt.iter().any(|&old| self.cx.op(old) == Op::Phi) {
            rebuilt.into_iter().for_each(|old| self.cx.suspect_dead(old));
        }
    }

    fn take_user(&mut self, user: Value, taken: &mut Shared) {
        if is_edge(self.cx.op(user)) && self.cx.is_reachable(user) && !taken.contains(&user) {
            taken.push(user);
            let rebuild = |graph: &mut Self| graph.at(user, |graph| graph.rebuild_user(user));
            if let Some(new) = self.attempt(Cost::CAST, rebuild) {
                self.cx.also_replace(user, new.value);
            }
        }
    }

    /// The whole of an integer, cast back to its own width.
    fn cast_back(&mut self, old: Value) -> Option<Built> {
        let width = self.cx.width(old);
        let signed =
            [false, true].into_iter().find(|&signed| self.cx.fits(old, self.width, signed))?;
        let moved =
            self.rebuild(old, Demanded { bits: mask(width.min(self.width)), signed }, true)?;
        let value = self.cx.resize(moved.value, width, signed);
        Some(self.made_of(value, &[moved]))
    }

    /// The whole of `old` in the new width, read as signed or not.
    fn whole(&mut self, old: Value, signed: bool) -> Option<Built> {
        self.cx.fits(old, self.width, signed).then(|| self.evaluate(old, self.all(signed), true))
    }

    fn compare(&mut self, icmp: Value) -> Option<Built> {
        let (predicate, a, b) = self.cx.comparison(icmp)?;
        let width = self.cx.width(a);
        if self.width > width {
            if let Some(test) = self.sign_test(predicate, a, b) {
                return Some(test);
            }
            // Sign extension keeps both orders, so it serves when it is the one that is free.
            let is_signed_trunc = |graph: &mut Self, x| {
                graph.cx.op(x) == Op::Trunc
                    && !graph.cx.is_lossless_trunc(x, false)
                    && graph.cx.is_lossless_trunc(x, true)
            };
            let signed =
                predicate.is_signed() || is_signed_trunc(self, a) || is_signed_trunc(self, b);
            return Some(self.compare_whole(predicate, a, b, signed));
        }
        // Values whose high bits are known and equal are ordered as their low bits are.
        let high = mask(width) & !mask(self.width);
        let same_high = match (self.cx.known_bits(a), self.cx.known_bits(b)) {
            (Some(x), Some(y)) => (x.zeros & y.zeros | x.ones & y.ones) & high == high,
            _ => self.cx.fits(a, self.width, false) && self.cx.fits(b, self.width, false),
        };
        if same_high && self.width < width {
            return Some(self.compare_whole(predicate.to_int(false)?, a, b, false));
        }
        require(self.cx.fits(a, self.width, true))?;
        require(self.cx.fits(b, self.width, true))?;
        Some(self.compare_whole(predicate, a, b, true))
    }

    fn compare_whole(&mut self, predicate: Predicate, a: Value, b: Value, signed: bool) -> Built {
        let parts = [a, b].map(|x| self.evaluate(x, self.all(signed), true));
        let value = self.cx.compare(predicate, parts[0].value, parts[1].value);
        self.made_of(value, &parts).plus(Cost { casts: 0, instructions: -1 })
    }

    /// In a wider type, a test of the sign is a test of one bit.
    fn sign_test(&mut self, predicate: Predicate, x: Value, constant: Value) -> Option<Built> {
        let negative = self.cx.tests_sign(predicate, constant)?;
        // A mask hides the trip count of a loop, so the whole value is better if it comes free.
        let whole = |graph: &mut Self| Some(graph.compare_whole(predicate, x, constant, true));
        if predicate.is_signed()
            && let Some(test) = self.attempt(Cost { casts: 1, instructions: 0 }, whole)
        {
            return Some(test);
        }
        worth(self.cx.op(x) != Op::Trunc || !self.cx.is_lossless_trunc(x, true))?;
        let sign = 1 << (self.cx.width(x) - 1);
        let bits = self.evaluate(x, Demanded { bits: sign, signed: false }, true);
        let bit = self.with_constant(Op::And, bits, sign);
        let value =
            self.cx.compare_int(if negative { Predicate::NE } else { Predicate::EQ }, bit.value, 0);
        Some(Built { value, ..bit })
    }

    fn switch(&mut self, switch: Value) -> Option<Built> {
        let (x, count) = (self.cx.arg(switch, 0), self.cx.operands(switch).len());
        let width = self.cx.width(x);
        let signed = [false, true].into_iter().find(|&signed| {
            self.cx.fits(x, self.width, signed)
                && (2..count)
                    .step_by(2)
                    .all(|case| self.cx.fits(self.cx.arg(switch, case), self.width, signed))
        })?;
        let moved = self.whole(x, signed).filter(|moved| moved.cost.casts <= 0)?;
        let mut operands = self.cx.take_scratch();
        operands.extend([moved.value, self.cx.arg(switch, 1)]);
        for case in (2..count).step_by(2) {
            let bits = self.cx.as_int(self.cx.arg(switch, case))?;
            let constant = self
                .cx
                .new_int(self.ty(x), if signed { sign_extend(bits, width) as u128 } else { bits });
            operands.extend([constant, self.cx.arg(switch, case + 1)]);
        }
        let value = self.cx.build_exactly(self.cx.inst(switch), &operands);
        self.cx.return_scratch(operands);
        Some(Built { value, ..moved })
    }

    fn convert(&mut self, cast: Value) -> Option<Built> {
        let (x, signed) = (self.cx.arg(cast, 0), self.cx.op(cast) == Op::SIToFP);
        // Either reading will do for a value that is not negative; the signed one costs less.
        let either = self.cx.has(cast, Flags::NNEG) || self.cx.is_non_negative(x);
        let wider = self.width > self.cx.width(x);
        let readings = [
            (!wider && (either || !signed), false),
            (either || signed, true),
            (wider && !signed, false),
        ];
        let (moved, signed) = readings.into_iter().find_map(|(may, signed)| {
            may.then(|| self.whole(x, signed)).flatten().zip(Some(signed))
        })?;
        let op = if signed || wider { Op::SIToFP } else { Op::UIToFP };
        let value = self.cx.build(Inst::new(op, self.cx.ty(cast)), &[moved.value]);
        Some(Built { value, ..moved })
    }
}
