//! The [`Numbers`] that a value of a function may be.

use castopt_ir::{Class, Constant, Flags, Float, FloatFormat, Op, Scalar, Type, Value};

use super::Matcher;
use super::{KnownBits, Numbers};
use crate::guard::{require, worth};

/// How many instructions deep to look. Nothing is cached, so flags may be trusted.
const DEPTH: u32 = 4;

impl Matcher {
    /// The format of a float type that behaves just as IEEE 754 says here.
    #[inline]
    pub fn ieee_format(&self, ty: Type) -> Option<FloatFormat> {
        ty.float_format().filter(|format| format.is_ieee() && self.is_plain_float(ty))
    }

    /// The float in every lane of a constant, as [`Matcher::as_scalar`].
    pub fn as_float(&self, value: Value) -> Option<Float> {
        self.as_scalar(value)?.float().filter(|x| x.is_ordinary())
    }

    /// The source of a `uitofp` or `sitofp`, and whether it is read as signed.
    #[inline]
    pub fn converted_integer(&self, value: Value) -> Option<(Value, bool)> {
        let op = self.op(value);
        op.is(Class::FROM_INT).then(|| (self.arg(value, 0), op == Op::SIToFP))
    }

    /// What an integer may be at the anchor, read as signed or not.
    pub fn integers(&self, value: Value, signed: bool) -> Numbers {
        let all = Numbers::of_width(self.width(value), signed);
        let Some(facts) = self.known_bits(value) else { return all };
        let (min, max) = facts.bounds(signed).unwrap_or((all.min, all.max));
        let quantum = facts.trailing_zeros() as i32;
        all.and(Numbers { min, max, quantum, zero: facts.allows(0), ..all })
    }

    /// What a float may be at the anchor.
    pub fn numbers(&self, value: Value) -> Numbers {
        self.numbers_within(value, DEPTH)
    }

    /// The sign bit of a float, if it is always the same.
    pub fn sign_bit(&self, value: Value) -> Option<bool> {
        let bits =
            self.matches(value, Op::BitCast).filter(|&[x]| self.width(x) == self.width(value));
        if let Some(facts) = bits.and_then(|[x]| self.known_bits(x)) {
            return (facts.min >= 0 || facts.max < 0).then_some(facts.max < 0);
        }
        require(!self.has(value, Flags::NSZ))?;
        let (x, negated) = self.matches(value, Op::FNeg).map_or((value, false), |[x]| (x, true));
        (!self.numbers(x).may_have_sign()).then_some(negated)
    }

    /// What a conversion, `fadd`, `fsub` or `fmul` may give before it rounds.
    pub fn unrounded(&self, value: Value) -> Numbers {
        self.derive_numbers(value, DEPTH).unwrap_or(Numbers::ANY)
    }

    /// Whether a conversion, `fadd`, `fsub` or `fmul` never has to round.
    pub fn is_exact(&self, value: Value) -> bool {
        let format = self.ieee_format(self.ty(value));
        format.is_some_and(|format| self.unrounded(value).is_exact_in(format))
    }

    /// The bounds that the format of its operand puts on an `fptoui` or `fptosi`.
    pub(super) fn converted_bits(&self, conversion: Value) -> Option<KnownBits> {
        let (width, signed) = (self.width(conversion), self.op(conversion).is(Class::SIGNED));
        let format = self.ieee_format(self.ty(self.arg(conversion, 0)))?;
        let Numbers { min, max, .. } = Numbers::of_format(format).chopped();
        worth(format.max_exponent() < width.min(64))?;
        Some(KnownBits::unknown(width).within(min, max, signed))
    }

    fn numbers_within(&self, value: Value, depth: u32) -> Numbers {
        let Some(format) = self.ieee_format(self.ty(value)) else { return Numbers::ANY };
        let derived = self.derive_numbers(value, depth);
        let mut numbers = derived.map_or(Numbers::of_format(format), |exact| exact.rounded(format));
        numbers.negative_zero |= numbers.zero && self.has(value, Flags::NSZ);
        numbers.nan &= !self.has(value, Flags::NNAN);
        if self.has(value, Flags::NINF) {
            numbers = numbers.and(Numbers { infinite: false, ..Numbers::ANY });
        }
        numbers
    }

    fn derive_numbers(&self, value: Value, depth: u32) -> Option<Numbers> {
        if let Some(constant) = self.constant(value) {
            return constant_numbers(constant);
        }
        if let Some((x, signed)) = self.converted_integer(value) {
            return Some(self.integers(x, signed));
        }
        let (op, depth) = (self.op(value), depth.checked_sub(1)?);
        let operand = |index| self.numbers_within(self.arg(value, index), depth);
        Some(match op {
            Op::FPExt | Op::FPTrunc => operand(0),
            Op::FNeg => -operand(0),
            Op::FAbs => operand(0).abs(),
            Op::FAdd => operand(0) + operand(1),
            Op::FSub => operand(0) + -operand(1),
            Op::FMul => operand(0) * operand(1),
            Op::FDiv => {
                let (a, b) = (operand(0), operand(1));
                require(a.min >= 0)?;
                require(b.min >= 0)?;
                require(!b.negative_zero)?;
                Numbers { min: 0, negative_zero: a.negative_zero, ..Numbers::ANY }
            }
            Op::Select => operand(1).or(operand(2)),
            Op::CopySign => Some(operand(0)).map(|size| size.or(-size))?,
            Op::Sqrt => {
                let x = operand(0);
                let (max, nan) = (x.max.max(0), x.nan || x.min < 0);
                Numbers { min: 0, max, nan, negative_zero: x.negative_zero, ..Numbers::ANY }
            }
            Op::BitCast => self.reinterpreted(value)?,
            _ if op.is(Class::ROUNDING) => operand(0).made_whole(),
            _ if op.is(Class::FLOAT_MIN_MAX) => extreme(op, operand(0), operand(1)),
            _ => return None,
        })
    }

    /// The floats with the bits of a non-negative integer, which are in the same order.
    fn reinterpreted(&self, bitcast: Value) -> Option<Numbers> {
        let (x, format) = (self.arg(bitcast, 0), self.ty(bitcast).float_format()?);
        require(self.width(x) == format.bits())?;
        require(format != FloatFormat::X86Fp80)?;
        let greatest = self.known_bits(x).filter(|facts| facts.is_non_negative())?.unsigned_max();
        let top = Some(Float::from_bits(format, greatest)).filter(|top| top.is_finite())?;
        let Numbers { max, magnitude, .. } = Numbers::of_float(top);
        let sizes = Numbers { min: 0, max, magnitude, ..Numbers::FINITE.abs() };
        Some(sizes.and(Numbers::of_format(format)))
    }
}

fn constant_numbers(constant: &Constant) -> Option<Numbers> {
    let lanes = constant.scalars()?.iter().filter(|lane| !matches!(lane, Scalar::Poison));
    let lanes = lanes.map(|lane| lane.float().filter(|x| x.is_ordinary()).map(Numbers::of_float));
    lanes.reduce(|a, b| Some(a?.or(b?)))?
}

fn extreme(op: Op, a: Numbers, b: Numbers) -> Numbers {
    let pick = if matches!(op, Op::MinNum | Op::Minimum) { i128::min } else { i128::max };
    if a.nan || b.nan { a.or(b) } else { a.or(b).within(pick(a.min, b.min), pick(a.max, b.max)) }
}
