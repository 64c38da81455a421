//! Known bits and bounds of the values of a function, from its instructions, branches and
//! assumptions.
//!
//! What is cached never rests on a cast's flags, since reusing a cast may drop them.

use castopt_ir::{
    Class, Constant, Flags, Format, Int, Kind, Marks, Op, Predicate, Range, Scalar, Value,
};
use rustc_hash::FxHashMap;

use super::Matcher;
use super::branches::Place;
use super::known_bits::{KnownBits, mask, sign_extend, smear};

#[derive(Default)]
pub struct Cache {
    /// For each value, one more than the index of its entry; zero or absent if it has none.
    of_value: Vec<u32>,
    entries: Vec<KnownBits>,
    /// By a hash, the latest entries, plus one. Most values share theirs with many.
    recent: [u32; 32],
    pending: Vec<Value>,
    /// For each value, the first `llvm.assume` calls that speak of it.
    assumptions: FxHashMap<Value, [Option<Value>; 4]>,
}

impl Cache {
    pub fn reset(&mut self) {
        self.of_value.clear();
        self.entries.clear();
        self.assumptions.clear();
    }

    #[inline]
    pub fn forget_from(&mut self, first: usize) {
        self.of_value.truncate(first);
    }

    #[inline]
    fn get(&self, value: Value) -> Option<&KnownBits> {
        let entry = *self.of_value.get(value.as_u32() as usize)? as usize;
        self.entries.get(entry.wrapping_sub(1))
    }

    #[inline]
    fn set(&mut self, value: Value, known: KnownBits) {
        let hash = (known.max as u64 ^ u64::from(known.width)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let recent = &mut self.recent[(hash >> 59) as usize];
        if self.entries.get((*recent as usize).wrapping_sub(1)) != Some(&known) {
            self.entries.push(known);
            *recent = self.entries.len() as u32;
        }
        let index = value.as_u32() as usize;
        if index >= self.of_value.len() {
            self.of_value.resize(index + 64, 0);
        }
        self.of_value[index] = *recent;
    }
}

/// How to look at a value.
#[derive(Clone, Copy)]
pub(super) struct Look<'a> {
    /// How many steps deep; `None` to take what is cached.
    pub depth: Option<u32>,
    /// A phi, and what is supposed to hold for it.
    pub guess: Option<&'a (Value, KnownBits)>,
}

const CACHED: Look = Look { depth: None, guess: None };

impl Matcher {
    /// What holds for an integer at the anchor; `None` for other types and over 128 bits.
    #[inline]
    pub fn known_bits(&self, value: Value) -> Option<KnownBits> {
        if !self.has_known_bits(value) {
            return None;
        }
        if self.needs_analysis(value) {
            self.analyse(value);
        }
        Some(self.known_at(value, self.anchor().into(), CACHED))
    }

    /// Whether truncating `value` to `width` bits and extending it again gives it back.
    pub fn fits(&self, value: Value, width: u32, signed: bool) -> bool {
        let source = self.extension(value).map(|(x, extends_sign)| (self.width(x), extends_sign));
        let by_cast = source.is_some_and(|(from, extends_sign)| match (extends_sign, signed) {
            (false, true) if !self.has(value, Flags::NNEG) => from < width,
            (true, false) => false,
            _ => from <= width,
        });
        by_cast
            || width >= self.width(value)
            || self.known_bits(value).is_some_and(|known| known.fits(width, signed))
    }

    pub fn is_non_negative(&self, value: Value) -> bool {
        self.op(value) == Op::ZExt
            || self.op(value) == Op::Trunc && self.has(value, Flags::NO_WRAP)
            || self.known_bits(value).is_some_and(KnownBits::is_non_negative)
    }

    /// Whether a `trunc` drops only zeros, or only copies of the sign.
    pub fn is_lossless_trunc(&self, trunc: Value, signed: bool) -> bool {
        self.has(trunc, no_wrap(signed)) || self.fits(self.arg(trunc, 0), self.width(trunc), signed)
    }

    /// Whether an `add`, `sub`, `mul` or `shl` cannot wrap, or is poison if it does.
    pub fn never_wraps(&self, inst: Value, signed: bool) -> bool {
        let [a, b] = self.args(inst);
        self.has(inst, no_wrap(signed))
            || self
                .known_bits(a)
                .zip(self.known_bits(b))
                .is_some_and(|(a, b)| KnownBits::never_wraps(self.op(inst), a, b, signed))
            || !signed && self.is_guarded(inst)
    }

    #[inline]
    fn has_known_bits(&self, value: Value) -> bool {
        matches!(self.ty(value).kind(), Kind::Int(..=128))
    }

    #[inline]
    fn needs_analysis(&self, value: Value) -> bool {
        // Of most values that are not computed nothing is known, which needs no entry.
        (self.op(value).is(Class::PURE) || self.marks(value).contains(Marks::RANGED))
            && self.known.borrow().get(value).is_none()
    }

    pub(super) fn comes_round_a_loop(&self, operand: Value, user: Value) -> bool {
        self.op(user) == Op::Phi && self.position(operand) >= self.position(user)
    }

    /// Analyses `inst` again if it has been, since something that was read for it has changed.
    #[inline]
    pub(super) fn refresh_known_bits(&mut self, inst: Value) {
        if let Some(&old) = self.known.get_mut().get(inst) {
            self.known.get_mut().of_value[inst.as_u32() as usize] = 0;
            self.analyse(inst);
            if self.known.get_mut().get(inst) != Some(&old) {
                self.graph.wake_readers(inst);
            }
        }
    }

    /// Fills the cache for `root` and all that it is computed from, operands first.
    fn analyse(&self, root: Value) {
        let mut next = Some(root);
        while let Some(value) = next {
            if self.needs_analysis(value) && !self.queue_operands(value) {
                let derive = || self.derive(value, CACHED);
                let known =
                    if self.is_new(value) { derive() } else { self.reading_for(value, derive) };
                self.known.borrow_mut().set(value, known);
            }
            next = self.known.borrow_mut().pending.pop();
        }
    }

    /// Queues the operands that `value` must wait for, if any, and then itself after them.
    #[inline]
    fn queue_operands(&self, value: Value) -> bool {
        let op = self.op(value);
        if !op.is(Class::PURE) || op.format() == Format::Compare {
            return false;
        }
        let mut own = Some(value);
        for &operand in self.function().operands(value) {
            if self.has_known_bits(operand)
                && self.needs_analysis(operand)
                && !self.comes_round_a_loop(operand, value)
            {
                let pending = &mut self.known.borrow_mut().pending;
                pending.extend(own.take());
                pending.push(operand);
            }
        }
        own.is_none()
    }

    /// What holds for `value` at `place`.
    #[inline]
    pub(super) fn known_at(&self, value: Value, place: Place, look: Look) -> KnownBits {
        if self.is_constant(value) {
            return self.bits_of_constant(value);
        }
        let (is_compared, cache) = (self.is_compared(value), self.known.borrow());
        let mut known = match (look.depth, look.guess) {
            (None, _) => match cache.get(value) {
                Some(&known) => known,
                None => KnownBits::unknown(self.width(value)),
            },
            (_, Some(&(phi, guess))) if phi == value => guess,
            (Some(0), _) => return KnownBits::unknown(self.width(value)),
            (Some(depth), _) => self.derive(value, Look { depth: Some(depth - 1), ..look }),
        };
        if is_compared {
            self.apply_branches(&mut known, value, place);
        }
        match cache.assumptions.is_empty() {
            true => known,
            false => self.apply_assumptions(known, value, place.inst),
        }
    }

    /// What is known of a constant, an extension or a value with a range, without analysis.
    pub(super) fn known_at_a_glance(&self, value: Value) -> KnownBits {
        match self.extension(value) {
            _ if self.is_constant(value) => self.bits_of_constant(value),
            Some((x, signed)) => {
                KnownBits::unknown(self.width(x)).resize(self.width(value), signed)
            }
            None => {
                let unknown = KnownBits::unknown(self.width(value));
                self.function().range(value).map_or(unknown, |range| in_range(unknown, range))
            }
        }
    }

    #[inline]
    fn bits_of_constant(&self, constant: Value) -> KnownBits {
        let known = |int: &Int| Some(KnownBits::constant(int.width(), int.to_u128()?));
        self.int(constant).and_then(known).unwrap_or_else(|| self.bits_of_lanes(constant))
    }

    #[cold]
    fn bits_of_lanes(&self, constant: Value) -> KnownBits {
        let width = self.width(constant);
        let lanes = self.constant(constant).and_then(Constant::scalars).unwrap_or_default();
        let lanes = lanes.iter().filter(|lane| !matches!(lane, Scalar::Poison)).map(|lane| {
            lane.int()
                .and_then(|int| int.to_u128())
                .map_or(KnownBits::unknown(width), |bits| KnownBits::constant(width, bits))
        });
        lanes.reduce(KnownBits::or).unwrap_or(KnownBits::unknown(width))
    }

    /// What holds for a value wherever it exists, given what holds for its operands where it runs.
    fn derive(&self, value: Value, look: Look) -> KnownBits {
        let (op, width) = (self.op(value), self.width(value));
        let operands = self.operands(value);
        let operand = |index: usize| {
            let operand = operands[index];
            self.has_known_bits(operand).then(|| self.known_at(operand, value.into(), look))
        };
        let either = |a, b| operand(a).zip(operand(b)).map(|(a, b)| a.or(b));
        let binary = || {
            operand(0).zip(operand(1)).map(|(a, b)| KnownBits::binary(op, self.flags(value), a, b))
        };
        let is_poison = |index: usize| self.constant(operands[index]) == Some(&Constant::POISON);
        let known = match op {
            _ if op.is(Class::RESIZE) => operand(0).map(|x| x.resize(width, op == Op::SExt)),
            Op::BitCast if self.is_bits_of_a_size(value) => {
                Some(KnownBits::from_bits(width, 1 << (width - 1), 0))
            }
            Op::BitCast | Op::ExtractElement => operand(0).and_then(|x| x.regroup(width)),
            _ if op.is(Class::TO_INT) => self.converted_bits(value),
            Op::Select => either(1, 2),
            Op::InsertElement | Op::ShuffleVector if is_poison(0) => operand(1),
            Op::InsertElement | Op::ShuffleVector if is_poison(1) => operand(0),
            Op::InsertElement | Op::ShuffleVector => either(0, 1),
            Op::Phi => self.derive_phi(value, look),
            Op::ReduceUMin | Op::ReduceUMax | Op::ReduceSMin | Op::ReduceSMax => operand(0),
            Op::ReduceAnd | Op::ReduceOr | Op::ReduceXor => operand(0).map(|lanes| {
                let size = smear(lanes.max.max(!lanes.min) as u128) as i128;
                KnownBits::from_bits(width, lanes.zeros, 0).within(!size, size, true)
            }),
            _ if op.is(Class::THREE_WAY) => Some(KnownBits::unknown(width).within(-1, 1, true)),
            Op::Abs | Op::Ctlz | Op::Cttz | Op::Ctpop | Op::BSwap | Op::BitReverse => {
                let edge_is_poison = operands.len() == 2 && self.as_int(operands[1]) == Some(1);
                operand(0).map(|x| KnownBits::unary(op, x, edge_is_poison))
            }
            _ if op.format() == Format::Binary || op.is(Class::MIN_MAX | Class::SATURATING) => {
                binary()
            }
            _ => None,
        };
        let known = known.unwrap_or_else(|| KnownBits::unknown(width));
        self.function().range(value).map_or(known, |range| in_range(known, range))
    }

    /// Whether each lane of a `bitcast` is a float whose sign bit is clear.
    fn is_bits_of_a_size(&self, cast: Value) -> bool {
        let x = self.arg(cast, 0);
        matches!(self.op(x), Op::FAbs | Op::UIToFP)
            && !self.has(x, Flags::NSZ)
            && self.width(x) == self.width(cast)
            && self.ty(x).float_format().is_some_and(|format| format.is_ieee())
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

    /// Files an `llvm.assume` under the value that it speaks of, if that has room.
    pub(super) fn file_assumption(&mut self, assume: Value) {
        let Some((x, ..)) = self.assumption(assume) else { return };
        let mut calls = self.known.get_mut().assumptions.get(&x).copied().unwrap_or_default();
        let is_stale = |call| self.assumption(call).is_none_or(|(of, ..)| of != x);
        let room = calls.iter().position(|call| call.is_none_or(is_stale));
        if let Some(index) = room.filter(|_| !calls.contains(&Some(assume))) {
            calls[index] = Some(assume);
            self.known.get_mut().assumptions.insert(x, calls);
            self.graph.wake(x);
            self.graph.wake_readers(x);
        }
    }

    #[cold]
    fn apply_assumptions(&self, known: KnownBits, value: Value, place: Value) -> KnownBits {
        let cache = self.known.borrow();
        let calls = cache.assumptions.get(&value).into_iter().flatten().flatten();
        let assumed = calls
            .filter(|&&call| self.precedes(call, place))
            .filter_map(|&call| self.assumption(call));
        assumed.filter(|&(x, ..)| x == value).fold(
            known,
            |known, (_, bits, predicate, constant)| match predicate {
                Predicate::EQ => {
                    known.and(KnownBits::from_bits(known.width, !constant & bits, constant & bits))
                }
                _ => known.compared(predicate, KnownBits::constant(known.width, constant)),
            },
        )
    }
}

/// `nsw` or `nuw`.
pub fn no_wrap(signed: bool) -> Flags {
    if signed { Flags::NSW } else { Flags::NUW }
}

fn in_range(known: KnownBits, range: &Range) -> KnownBits {
    let Some((low, high)) = range.low.to_u128().zip(range.high.to_u128()) else { return known };
    let (low, last) =
        (sign_extend(low, known.width), sign_extend(high.wrapping_sub(1), known.width));
    if low <= last { known.within(low, last, true) } else { known }
}
