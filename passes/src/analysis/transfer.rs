//! What is known of an operation's result, given what is known of its operands.

use std::cmp::Ordering::{Equal, Greater, Less};

use castopt_ir::{Class, Flags, Op, Predicate};

use super::known_bits::{KnownBits, mask, sign_extend, smear};

impl KnownBits {
    /// The result of an operation on two integers of one width.
    pub fn binary(op: Op, flags: Flags, a: Self, b: Self) -> Self {
        let unknown = Self::unknown(a.width);
        let bits = |zeros, ones| Self::from_bits(a.width, zeros, ones);
        let at_most =
            |limit: u128| limit.try_into().map_or(unknown, |limit| unknown.within(0, limit, false));
        match op {
            Op::And => bits(a.zeros | b.zeros, a.ones & b.ones).with_sign_bits(a, b),
            Op::Or => bits(a.zeros & b.zeros, a.ones | b.ones).with_sign_bits(a, b),
            Op::Xor => {
                bits(a.zeros & b.zeros | a.ones & b.ones, a.zeros & b.ones | a.ones & b.zeros)
                    .with_sign_bits(a, b)
            }
            Op::Add | Op::Sub | Op::Mul | Op::Shl => Self::arithmetic(op, flags, a, b),
            Op::LShr | Op::AShr => Self::shift_right(a, b, op == Op::AShr),
            Op::UDiv => at_most(a.unsigned_max() / b.unsigned_min().max(1)),
            Op::URem => at_most(a.unsigned_max().min(b.unsigned_max().saturating_sub(1))),
            Op::USubSat => at_most(a.unsigned_max().saturating_sub(b.unsigned_min())),
            Op::SDiv if b.min >= 0 => {
                unknown.within(a.min.min(0) / b.min.max(1), a.max.max(0) / b.min.max(1), true)
            }
            Op::SDiv if b.max < -1 => {
                unknown.within(a.max.max(0) / b.max, a.min.min(0) / b.max, true)
            }
            Op::SRem => {
                let limit =
                    b.min.saturating_add(1).saturating_neg().max(b.max.saturating_sub(1)).max(0);
                unknown.within(a.min.clamp(-limit, 0), a.max.clamp(0, limit), true)
            }
            _ if op.is(Class::MIN_MAX) => {
                let pick = if matches!(op, Op::UMin | Op::SMin) { i128::min } else { i128::max };
                let signed = op.is(Class::SIGNED);
                let Some((x, y)) = a.bounds(signed).zip(b.bounds(signed)) else { return a.or(b) };
                a.or(b).within(pick(x.0, y.0), pick(x.1, y.1), signed)
            }
            _ => unknown,
        }
    }

    /// Logic on two values that each fit some signed width gives one that fits it too.
    fn with_sign_bits(self, a: Self, b: Self) -> Self {
        let magnitude = |x: i128| (x ^ x >> 127) as u128;
        let limit = smear(magnitude(a.min) | magnitude(a.max) | magnitude(b.min) | magnitude(b.max))
            as i128;
        self.within(!limit, limit, true)
    }

    fn arithmetic(op: Op, flags: Flags, a: Self, b: Self) -> Self {
        let (zeros, ones) = match (op, b.value()) {
            (Op::Add, _) => sum_bits(a.possible(), a.ones, b.possible(), b.ones, 0),
            (Op::Sub, _) => sum_bits(a.possible(), a.ones, !b.ones, b.zeros, 1),
            (Op::Shl, Some(by)) if by < 128 => (!(a.possible() << by), a.ones << by),
            (Op::Shl, _) => (mask(a.trailing_zeros() + b.shift_amounts().0), 0),
            _ => (mask(a.trailing_zeros() + b.trailing_zeros()), 0),
        };
        let mut facts = Self::from_bits(a.width, zeros, ones);
        for (signed, promise) in [(true, Flags::NSW), (false, Flags::NUW)] {
            let bounds = exact_bounds(op, a, b, signed);
            if let Some((low, high)) =
                bounds.filter(|&bounds| flags.contains(promise) || holds(bounds, a.width, signed))
            {
                facts = facts.within(low, high, signed);
            }
        }
        facts
    }

    /// Whether an `add`, `sub`, `mul` or `shl` is sure not to wrap.
    pub fn never_wraps(op: Op, a: Self, b: Self, signed: bool) -> bool {
        exact_bounds(op, a, b, signed).is_some_and(|bounds| holds(bounds, a.width, signed))
    }

    /// The least and greatest amount of a shift by this value that is not poison.
    pub fn shift_amounts(self) -> (u32, u32) {
        let clamp = |by: u128| by.min(u128::from(self.width - 1)) as u32;
        (clamp(self.unsigned_min()), clamp(self.unsigned_max()))
    }

    fn shift_right(a: Self, b: Self, signed: bool) -> Self {
        let (least, most) = b.shift_amounts();
        let shift = |bits: u128| {
            if signed { (sign_extend(bits, a.width) >> least) as u128 } else { bits >> least }
        };
        let bits = match least == most {
            true => Self::from_bits(a.width, !shift(a.possible()), shift(a.ones)),
            false => Self::from_bits(a.width, !smear(shift(a.possible())), 0),
        };
        let Some((low, high)) = a.bounds(signed) else { return bits };
        bits.within((low >> least).min(low >> most), (high >> least).max(high >> most), signed)
    }

    /// The result of an intrinsic on one integer; `edge_is_poison` is its `i1` argument.
    pub fn unary(op: Op, a: Self, edge_is_poison: bool) -> Self {
        let unknown = Self::unknown(a.width);
        let count = |low: u32, high: u32| unknown.within(low.into(), high.into(), false);
        let leading = |bits: u128| {
            (bits.leading_zeros() - (128 - a.width)).min(a.width - u32::from(edge_is_poison))
        };
        let trailing = |bits: u128| bits.trailing_zeros().min(a.width - u32::from(edge_is_poison));
        let moved = |turn: fn(u128) -> u128| {
            Self::from_bits(
                a.width,
                turn(a.zeros) >> (128 - a.width),
                turn(a.ones) >> (128 - a.width),
            )
        };
        match op {
            Op::Abs if a.min > unknown.min || edge_is_poison => {
                unknown.within(0, a.max.max(a.min.saturating_neg()), true)
            }
            Op::Ctpop => count(a.ones.count_ones(), a.possible().count_ones()),
            Op::Ctlz => count(leading(a.unsigned_max()), leading(a.unsigned_min())),
            Op::Cttz => count(trailing(a.possible()), trailing(a.ones)),
            Op::BSwap => moved(u128::swap_bytes),
            Op::BitReverse => moved(u128::reverse_bits),
            _ => unknown,
        }
    }

    /// The answer of an `icmp`, if it is always the same.
    pub fn compare(predicate: Predicate, a: Self, b: Self) -> Option<bool> {
        let (less, greater) = match predicate.is_signed() {
            true => (a.min < b.max, a.max > b.min),
            false => (a.unsigned_min() < b.unsigned_max(), a.unsigned_max() > b.unsigned_min()),
        };
        let equal =
            a.zeros & b.ones == 0 && a.ones & b.zeros == 0 && a.min <= b.max && b.min <= a.max;
        let outcomes = [(less, Less), (equal, Equal), (greater, Greater)];
        let mut answers = outcomes
            .iter()
            .filter(|outcome| outcome.0)
            .map(|outcome| predicate.holds(Some(outcome.1)));
        let first = answers.next()?;
        answers.all(|answer| answer == first).then_some(first)
    }
}

/// The known zeros and ones of a sum, from its greatest and least operands.
fn sum_bits(a_most: u128, a_least: u128, b_most: u128, b_least: u128, carry: u128) -> (u128, u128) {
    let most = a_most.wrapping_add(b_most).wrapping_add(carry);
    let least = a_least.wrapping_add(b_least).wrapping_add(carry);
    // A bit is known if both of its operand bits are, and its carry is the same at both extremes.
    let known = !((a_most ^ a_least) | (b_most ^ b_least) | (most ^ least));
    (!least & known, least & known)
}

/// The bounds of a result before it wraps.
fn exact_bounds(op: Op, a: KnownBits, b: KnownBits, signed: bool) -> Option<(i128, i128)> {
    let (a_low, a_high) = a.bounds(signed)?;
    let (b_low, b_high) = match op {
        Op::Shl => Some(b.shift_amounts())
            .filter(|by| by.1 < 127)
            .map(|(least, most)| (1 << least, 1 << most))?,
        _ => b.bounds(signed)?,
    };
    match op {
        Op::Add => a_low.checked_add(b_low).zip(a_high.checked_add(b_high)),
        Op::Sub => a_low.checked_sub(b_high).zip(a_high.checked_sub(b_low)),
        _ => [(a_low, b_low), (a_low, b_high), (a_high, b_low), (a_high, b_high)]
            .into_iter()
            .try_fold((i128::MAX, i128::MIN), |(low, high), (x, y)| {
                x.checked_mul(y).map(|product| (low.min(product), high.max(product)))
            }),
    }
}

/// Whether `width` bits hold every value between the bounds.
fn holds((low, high): (i128, i128), width: u32, signed: bool) -> bool {
    let all = KnownBits::unknown(width);
    if signed { all.min <= low && high <= all.max } else { 0 <= low && high as u128 <= mask(width) }
}

#[cfg(test)]
mod tests {
    use castopt_ir::{Inst, Int, Scalar, Type, eval};

    use super::*;

    /// Sets of values of one width, each with the facts that cover it.
    fn samples(width: u32) -> Vec<(Vec<u128>, KnownBits)> {
        let (all, half) = (mask(width), mask(width - 1));
        let points = [0, 1, 2, 3, 4, half - 2, half - 1, half, half + 1, half + 2, all - 2, all];
        let pairs =
            points.iter().enumerate().flat_map(|(i, &a)| points[i..].iter().map(move |&b| (a, b)));
        let sample = |(a, b): (u128, u128)| {
            let facts = KnownBits::constant(width, a).or(KnownBits::constant(width, b));
            let others = [a & b, a | b, a.midpoint(b), a.wrapping_add(1) & all];
            (
                [a, b].into_iter().chain(others.into_iter().filter(|&x| facts.allows(x))).collect(),
                facts,
            )
        };
        pairs.map(sample).collect()
    }

    #[test]
    fn facts_of_operations_cover_every_result() {
        use Op::*;
        let plain = [
            And, Or, Xor, Add, Sub, Mul, Shl, LShr, AShr, UDiv, URem, SDiv, SRem, UMin, UMax, SMin,
            SMax, USubSat,
        ];
        let flagged =
            [Add, Sub, Mul, Shl].into_iter().flat_map(|op| [(op, Flags::NUW), (op, Flags::NSW)]);
        let operations: Vec<_> =
            plain.into_iter().map(|op| (op, Flags::NONE)).chain(flagged).collect();
        for width in [4, 128] {
            let samples = samples(width);
            let pairs = samples.iter().flat_map(|a| samples.iter().map(move |b| (a, b)));
            for ((xs, a), (ys, b)) in pairs.step_by(if width == 4 { 5 } else { 23 }) {
                for &(op, flags) in &operations {
                    let (facts, inst) = (
                        KnownBits::binary(op, flags, *a, *b),
                        Inst::new(op, Type::int(width)).with_flags(flags),
                    );
                    for (&x, &y) in xs.iter().flat_map(|x| ys.iter().map(move |y| (x, y))) {
                        if let Ok(Scalar::Int(result)) =
                            eval::int_binary(inst, &Int::new(width, x), &Int::new(width, y))
                        {
                            assert!(
                                facts.allows(result.to_u128().unwrap()),
                                "{op} {flags:?} {x}, {y}: {facts:?}"
                            );
                        }
                    }
                }
            }
        }
    }

    #[test]
    fn facts_of_compares_agree_with_every_pair() {
        let samples = samples(4);
        for ((xs, a), (ys, b)) in samples.iter().flat_map(|a| samples.iter().map(move |b| (a, b))) {
            for &predicate in &Predicate::ALL[..10] {
                for (&x, &y) in xs.iter().flat_map(|x| ys.iter().map(move |y| (x, y))) {
                    let answer = predicate.holds(Some(
                        Int::new(4, x).compare(&Int::new(4, y), predicate.is_signed()),
                    ));
                    assert_ne!(
                        KnownBits::compare(predicate, *a, *b),
                        Some(!answer),
                        "{predicate:?} {x}, {y}"
                    );
                    assert!(
                        !answer || a.compared(predicate, *b).allows(x),
                        "{predicate:?} {x}, {y}"
                    );
                }
            }
        }
    }
}
