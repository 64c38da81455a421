//! Known bits and bounds of the values of a function, from its instructions and assumptions.
//!
//! Cached facts never rest on a cast's flags, since reusing a cast may drop them.

use castopt_ir::{Constant, Flags, Format, Int, Kind, Op, Predicate, Range, Scalar, Value};
use rustc_hash::FxHashMap;

use super::facts::{Facts, mask, sign_extend};
use crate::engine::{Cx, require};

#[derive(Default)]
pub struct Known {
    cache: Vec<Facts>,
    /// By a hash, the latest entries of the cache, plus one. Most values share their facts with many.
    recent: [u32; 32],
    pending: Vec<Value>,
    /// For each value, the first `llvm.assume` calls that speak of it.
    assumptions: FxHashMap<Value, [Option<Value>; 4]>,
}

impl Known {
    pub fn reset(&mut self) {
        self.cache.clear();
        self.assumptions.clear();
    }

    /// One more than the index of `facts` in the cache.
    #[inline]
    fn intern(&mut self, facts: Facts) -> u32 {
        let hash = (facts.max as u64 ^ u64::from(facts.width)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let recent = &mut self.recent[(hash >> 59) as usize];
        if self.cache.get((*recent as usize).wrapping_sub(1)) != Some(&facts) {
            self.cache.push(facts);
            *recent = self.cache.len() as u32;
        }
        *recent
    }
}

/// How deep to look at a value that comes round a loop, and so cannot be waited for.
const LOOP_DEPTH: u32 = 2;

impl Cx {
    /// What holds for an integer at the anchor; `None` for other types and over 128 bits.
    #[inline]
    pub fn facts(&mut self, value: Value) -> Option<Facts> {
        require(self.has_facts(value))?;
        if self.needs_analysis(value) {
            self.analyse(value);
        }
        Some(self.facts_at(value, self.anchor, None))
    }

    /// Whether truncating `value` to `width` bits and extending it again gives it back.
    pub fn fits(&mut self, value: Value, width: u32, signed: bool) -> bool {
        let source = self.extension(value).map(|(x, extends_sign)| (self.width(x), extends_sign));
        let by_cast = source.is_some_and(|(from, extends_sign)| match (extends_sign, signed) {
            (false, true) if !self.has(value, Flags::NNEG) => from < width,
            (true, false) => false,
            _ => from <= width,
        });
        by_cast
            || width >= self.width(value)
            || self.facts(value).is_some_and(|facts| facts.fits(width, signed))
    }

    pub fn is_non_negative(&mut self, value: Value) -> bool {
        self.op(value) == Op::ZExt
            || self.op(value) == Op::Trunc && self.has(value, Flags::NO_WRAP)
            || self.facts(value).is_some_and(Facts::is_non_negative)
    }

    /// Whether a `trunc` drops only zeros, or only copies of the sign.
    pub fn is_lossless_trunc(&mut self, trunc: Value, signed: bool) -> bool {
        self.has(trunc, no_wrap(signed)) || self.fits(self.arg(trunc, 0), self.width(trunc), signed)
    }

    /// Whether an `add`, `sub`, `mul` or `shl` cannot wrap, or is poison if it does.
    pub fn never_wraps(&mut self, inst: Value, signed: bool) -> bool {
        let [a, b] = self.args(inst);
        self.has(inst, no_wrap(signed))
            || self
                .facts(a)
                .zip(self.facts(b))
                .is_some_and(|(a, b)| Facts::never_wraps(self.op(inst), a, b, signed))
    }

    #[inline]
    fn has_facts(&self, value: Value) -> bool {
        matches!(self.ty(value).kind(), Kind::Int(..=128))
    }

    #[inline]
    fn needs_analysis(&self, value: Value) -> bool {
        self.info(value).facts == 0 && !self.is_constant(value)
    }

    fn comes_round_a_loop(&self, operand: Value, user: Value) -> bool {
        self.op(user) == Op::Phi && self.info(operand).position >= self.info(user).position
    }

    /// Fills the cache for `root` and all that it is computed from, operands first.
    fn analyse(&mut self, root: Value) {
        let mut next = Some(root);
        while let Some(value) = next {
            let waiting = self.analyses.known.pending.len();
            self.queue_operands(value);
            if self.analyses.known.pending.len() == waiting && self.needs_analysis(value) {
                let facts = self.derive(value, None);
                self.info_mut(value).facts = self.analyses.known.intern(facts);
            }
            next = self.analyses.known.pending.pop();
        }
    }

    /// Queues the operands that `value` must wait for, and then itself after them.
    #[inline]
    fn queue_operands(&mut self, value: Value) {
        let is_opaque = matches!(
            self.op(value).format(),
            Format::Call | Format::Compare | Format::Carried | Format::Load
        );
        if is_opaque || !self.needs_analysis(value) {
            return;
        }
        let mut own = Some(value);
        for index in 0..self.operands(value).len() {
            let operand = self.arg(value, index);
            if self.needs_analysis(operand)
                && self.has_facts(operand)
                && !self.comes_round_a_loop(operand, value)
            {
                let pending = &mut self.analyses.known.pending;
                pending.extend(own.take());
                pending.push(operand);
            }
        }
    }

    /// What holds for `value` at `place`: from the cache, or else by looking `depth` steps deep.
    #[inline]
    fn facts_at(&self, value: Value, place: Value, depth: Option<u32>) -> Facts {
        let known = &self.analyses.known;
        let facts = match (depth, self.info(value).facts) {
            _ if self.is_constant(value) => return self.constant_facts(value),
            (None, 0) | (Some(0), _) => Facts::unknown(self.width(value)),
            (None, cached) => known.cache[cached as usize - 1],
            (Some(depth), _) => self.derive(value, Some(depth - 1)),
        };
        if known.assumptions.is_empty() {
            facts
        } else {
            self.apply_assumptions(facts, value, place)
        }
    }

    #[inline]
    fn constant_facts(&self, constant: Value) -> Facts {
        let known = |int: &Int| Some(Facts::constant(int.width(), int.to_u128()?));
        self.int(constant).and_then(known).unwrap_or_else(|| self.facts_of_lanes(constant))
    }

    #[cold]
    fn facts_of_lanes(&self, constant: Value) -> Facts {
        let width = self.width(constant);
        let lanes = self.constant(constant).and_then(Constant::scalars).unwrap_or_default();
        let lanes = lanes.iter().filter(|lane| !matches!(lane, Scalar::Poison)).map(|lane| {
            lane.int()
                .and_then(|int| int.to_u128())
                .map_or(Facts::unknown(width), |bits| Facts::constant(width, bits))
        });
        lanes.reduce(Facts::or).unwrap_or(Facts::unknown(width))
    }

    /// What holds for a value wherever it exists, given what holds for its operands where it runs.
    fn derive(&self, value: Value, depth: Option<u32>) -> Facts {
        let (op, width) = (self.op(value), self.width(value));
        let operand = |index| {
            let operand = self.arg(value, index);
            self.has_facts(operand).then(|| self.facts_at(operand, value, depth))
        };
        let either = |a, b| operand(a).zip(operand(b)).map(|(a, b)| a.or(b));
        let binary =
            || operand(0).zip(operand(1)).map(|(a, b)| Facts::binary(op, self.flags(value), a, b));
        let is_poison = |index| self.constant(self.arg(value, index)) == Some(&Constant::POISON);
        let facts = match op {
            Op::Trunc | Op::ZExt | Op::SExt => operand(0).map(|x| x.resize(width, op == Op::SExt)),
            Op::BitCast if self.is_bits_of_a_size(value) => {
                Some(Facts::from_bits(width, 1 << (width - 1), 0))
            }
            Op::BitCast | Op::ExtractElement => operand(0).and_then(|x| x.regroup(width)),
            Op::FPToUI | Op::FPToSI => self.converted_facts(value),
            Op::Select => either(1, 2),
            Op::InsertElement | Op::ShuffleVector if is_poison(0) => operand(1),
            Op::InsertElement | Op::ShuffleVector if is_poison(1) => operand(0),
            Op::InsertElement | Op::ShuffleVector => either(0, 1),
            Op::Phi if depth.is_none() => self.derive_phi(value),
            Op::UCmp | Op::SCmp => Some(Facts::unknown(width).within(-1, 1, true)),
            Op::Abs | Op::Ctlz | Op::Cttz | Op::Ctpop | Op::BSwap | Op::BitReverse => {
                let edge_is_poison =
                    self.operands(value).len() == 2 && self.as_int(self.arg(value, 1)) == Some(1);
                operand(0).map(|x| Facts::unary(op, x, edge_is_poison))
            }
            Op::UMin | Op::UMax | Op::SMin | Op::SMax | Op::USubSat => binary(),
            _ if op.format() == Format::Binary => binary(),
            _ => None,
        };
        let facts = facts.unwrap_or_else(|| Facts::unknown(width));
        self.range(value).map_or(facts, |range| in_range(facts, range))
    }

    /// Whether each lane of a `bitcast` is a float whose sign bit is clear.
    fn is_bits_of_a_size(&self, cast: Value) -> bool {
        let x = self.arg(cast, 0);
        matches!(self.op(x), Op::FAbs | Op::UIToFP)
            && !self.has(x, Flags::NSZ)
            && self.width(x) == self.width(cast)
            && self.ty(x).float_format().is_some_and(|format| format.is_ieee())
    }

    /// Any of the inputs; or anything above, if one counts up from the phi without wrapping.
    fn derive_phi(&self, phi: Value) -> Option<Facts> {
        let width = self.width(phi);
        let counts_up = |input| {
            self.has(input, Flags::NSW)
                && self
                    .with_constant(input, Op::Add)
                    .is_some_and(|(x, step)| x == phi && sign_extend(step, width) >= 0)
        };
        let inputs = || self.incoming(phi).map(|(input, _)| input).filter(|&input| input != phi);
        let depth = |input| self.comes_round_a_loop(input, phi).then_some(LOOP_DEPTH);
        let starts = inputs()
            .filter(|&input| !counts_up(input))
            .map(|input| self.facts_at(input, phi, depth(input)));
        let facts = starts.reduce(Facts::or)?;
        Some(if inputs().any(counts_up) {
            Facts::unknown(width).within(facts.min, i128::MAX, true)
        } else {
            facts
        })
    }

    /// The `x`, mask, predicate and constant of an assumed `icmp predicate (and x, mask), constant`.
    fn assumption(&self, assume: Value) -> Option<(Value, u128, Predicate, u128)> {
        let (predicate, x, constant) = self.comparison(self.arg(assume, 0))?;
        let (constant, all) = (self.as_int(constant)?, mask(self.width(x)));
        let (x, bits) = self
            .with_constant(x, Op::And)
            .filter(|_| predicate == Predicate::EQ)
            .unwrap_or((x, all));
        Some((x, bits, predicate, constant))
    }

    /// Files an `llvm.assume` under the value that it speaks of. Later calls come first.
    pub fn note_assumption(&mut self, assume: Value) {
        if let Some((x, ..)) = self.assumption(assume) {
            let calls = self.analyses.known.assumptions.entry(x).or_default();
            calls.rotate_right(1);
            calls[0] = Some(assume);
        }
    }

    #[cold]
    fn apply_assumptions(&self, facts: Facts, value: Value, place: Value) -> Facts {
        let calls = self.analyses.known.assumptions.get(&value).into_iter().flatten().flatten();
        let assumed = calls
            .filter(|&&call| self.precedes(call, place))
            .filter_map(|&call| self.assumption(call));
        assumed.filter(|&(x, ..)| x == value).fold(
            facts,
            |facts, (_, bits, predicate, constant)| match predicate {
                Predicate::EQ => {
                    facts.and(Facts::from_bits(facts.width, !constant & bits, constant & bits))
                }
                _ => facts.implied(predicate, constant),
            },
        )
    }
}

/// `nsw` or `nuw`.
pub fn no_wrap(signed: bool) -> Flags {
    if signed { Flags::NSW } else { Flags::NUW }
}

fn in_range(facts: Facts, range: &Range) -> Facts {
    let Some((low, high)) = range.low.to_u128().zip(range.high.to_u128()) else { return facts };
    let (low, last) =
        (sign_extend(low, facts.width), sign_extend(high.wrapping_sub(1), facts.width));
    if low <= last { facts.within(low, last, true) } else { facts }
}
