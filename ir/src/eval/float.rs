//! Floats of every format.

use std::cmp::Ordering;
use std::{fmt, ops};

use num_bigint::BigUint;
use rustc_apfloat::ieee::{self, Quad};
use rustc_apfloat::{Float as _, FloatConvert, Round, Status};

use crate::{FloatFormat, Int};

/// Evaluates `$body` with `$soft` naming the software float type of `$format`.
macro_rules! with_format {
    ($format:expr, $soft:ident => $body:expr) => {
        with_format!($format, $soft, $body, [Half => Half, BFloat => BFloat, Float => Single,
            Double => Double, X86Fp80 => X87DoubleExtended, Fp128 => Quad, PpcFp128 => Double])
    };
    ($format:expr, $soft:ident, $body:expr, [$($name:ident => $ty:ident),*]) => {
        match $format {
            $(FloatFormat::$name => {
                type $soft = ieee::$ty;
                $body
            })*
        }
    };
}

/// How to round to a whole number.
pub type Rounding = Round;

/// A float, held as the bits that a `bitcast` to an integer gives.
///
/// Arithmetic rounds to nearest, ties to even. A `ppc_fp128` counts as its leading double, which
/// is its low 64 bits; a conversion that ignores a nonzero second double says it is not exact.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Float {
    format: FloatFormat,
    bits: [u64; 2],
}

impl Float {
    /// The float with these bits.
    pub fn from_bits(format: FloatFormat, bits: u128) -> Self {
        Self { format, bits: [bits as u64, (bits >> 64) as u64] }
    }

    /// The format.
    pub fn format(self) -> FloatFormat {
        self.format
    }

    /// The bits.
    pub fn bits(self) -> u128 {
        u128::from(self.bits[1]) << 64 | u128::from(self.bits[0])
    }

    /// The bits, as an integer of the same width.
    pub fn to_bit_pattern(self) -> Int {
        Int::new(self.format.bits(), self.bits())
    }

    /// Positive zero.
    pub fn zero(format: FloatFormat) -> Self {
        Self::from_bits(format, 0)
    }

    /// Positive infinity.
    pub fn infinity(format: FloatFormat) -> Self {
        Self::from_bits(format, with_format!(format, Soft => Soft::INFINITY.to_bits()))
    }

    /// The positive quiet NaN with no payload.
    pub fn nan(format: FloatFormat) -> Self {
        Self::from_bits(format, with_format!(format, Soft => Soft::NAN.to_bits()))
    }

    /// The largest finite value.
    pub fn largest(format: FloatFormat) -> Self {
        Self::infinity(format).next_down()
    }

    /// The `double` that is `value`.
    pub fn from_f64(value: f64) -> Self {
        Self::from_bits(FloatFormat::Double, value.to_bits().into())
    }

    /// The nearest `f64`.
    pub fn to_f64(self) -> f64 {
        f64::from_bits(self.convert(FloatFormat::Double).0.bits[0])
    }

    /// The float nearest to a decimal or C hexadecimal number, `inf` or `nan`.
    pub fn parse(format: FloatFormat, text: &str) -> Option<Self> {
        let bits = with_format!(format, Soft => text.parse::<Soft>().ok()?.to_bits());
        Some(Self::from_bits(format, bits))
    }

    /// The `half`, `bfloat`, `float` or `double` that LLVM text writes as the double with these
    /// bits; `None` if there is none. A NaN's payload is shifted, so a signalling one stays so.
    pub fn from_literal(format: FloatFormat, double_bits: u64) -> Option<Self> {
        let double = Self::from_bits(FloatFormat::Double, double_bits.into());
        let float = (format.bits() <= 64).then(|| double.convert_unquieted(format))?;
        (float.to_literal() == double_bits).then_some(float)
    }

    /// The bits of the double by which LLVM text writes a `half`, `bfloat`, `float` or `double`.
    pub fn to_literal(self) -> u64 {
        self.convert_unquieted(FloatFormat::Double).bits[0]
    }

    /// The bits that hold the leading number's sign, exponent and significand.
    fn leading_bits(self) -> u128 {
        if self.format.is_ieee() { self.bits() } else { self.bits[0].into() }
    }

    /// Whether there is a second double, and it is not zero.
    fn has_tail(self) -> bool {
        !self.format.is_ieee() && self.bits[1] << 1 != 0
    }

    fn sign_mask(self) -> u128 {
        1 << if self.format.is_ieee() { self.format.bits() - 1 } else { 63 }
    }

    /// The bit that makes a NaN quiet. The payload lies below it.
    fn quiet_mask(self) -> u128 {
        1 << (self.format.precision() - 2)
    }

    /// Whether the sign bit is set, as it is in `-0.0` and in some NaNs.
    pub fn is_negative(self) -> bool {
        self.bits() & self.sign_mask() != 0
    }

    /// Whether this is a zero of either sign.
    pub fn is_zero(self) -> bool {
        self.leading_bits() & !self.sign_mask() == 0
    }

    /// Whether this is a NaN.
    pub fn is_nan(self) -> bool {
        with_format!(self.format, Soft => Soft::from_bits(self.leading_bits()).is_nan())
    }

    /// Whether this is a signalling NaN.
    pub fn is_signalling(self) -> bool {
        self.is_nan() && self.bits() & self.quiet_mask() == 0
    }

    /// Whether this is an infinity of either sign.
    pub fn is_infinite(self) -> bool {
        self.leading_bits() & !self.sign_mask() == Self::infinity(self.format).bits()
    }

    /// Whether this is neither an infinity nor a NaN.
    pub fn is_finite(self) -> bool {
        !self.is_nan() && !self.is_infinite()
    }

    /// Whether this is not zero and is below the smallest normal value.
    pub fn is_denormal(self) -> bool {
        with_format!(self.format, Soft => Soft::from_bits(self.leading_bits()).is_denormal())
    }

    /// Whether this is a finite whole number.
    pub fn is_integer(self) -> bool {
        self.is_finite() && !self.has_tail() && self.round(Round::TowardZero) == self
    }

    /// False for the `x86_fp80` encodings whose integer bit contradicts their exponent, and for a
    /// `ppc_fp128` with a second double. The arithmetic here is not theirs.
    pub fn is_ordinary(self) -> bool {
        match self.format {
            FloatFormat::X86Fp80 => (self.bits[1] & 0x7fff != 0) == (self.bits[0] >> 63 == 1),
            _ => !self.has_tail(),
        }
    }

    /// The value with its sign bit set or clear.
    pub fn with_sign(self, negative: bool) -> Self {
        if self.is_negative() == negative { self } else { -self }
    }

    /// The value with its sign bit clear.
    pub fn abs(self) -> Self {
        self.with_sign(false)
    }

    /// A NaN made quiet; any other value as it is.
    pub fn quieted(self) -> Self {
        let quiet = if self.is_nan() { self.quiet_mask() } else { 0 };
        Self::from_bits(self.format, self.bits() | quiet)
    }

    /// The order of two floats of one format; `None` if either is a NaN. The zeros are equal.
    pub fn compare(self, other: Self) -> Option<Ordering> {
        let (a, b) = (self.leading_bits(), other.leading_bits());
        with_format!(self.format, Soft => Soft::from_bits(a).partial_cmp(&Soft::from_bits(b)))
    }

    /// The least value that is greater.
    pub fn next_up(self) -> Self {
        let bits = self.leading_bits();
        let up = with_format!(self.format, Soft => Soft::from_bits(bits).next_up().value.to_bits());
        Self::from_bits(self.format, up)
    }

    /// The greatest value that is less.
    pub fn next_down(self) -> Self {
        -(-self).next_up()
    }

    /// The value rounded to a whole number.
    pub fn round(self, rounding: Rounding) -> Self {
        let whole = with_format!(self.format, Soft => {
            Soft::from_bits(self.leading_bits()).round_to_integral(rounding).value.to_bits()
        });
        Self::from_bits(self.format, whole)
    }

    /// The same number in the format that holds every other.
    fn to_quad(self) -> Quad {
        let bits = self.leading_bits();
        with_format!(self.format, Soft => Soft::from_bits(bits).convert(&mut false).value)
    }

    fn from_quad(format: FloatFormat, quad: Quad) -> (Self, bool) {
        let mut loses = false;
        let bits = with_format!(format, Soft => {
            FloatConvert::<Soft>::convert(quad, &mut loses).value.to_bits()
        });
        (Self::from_bits(format, bits), !loses)
    }

    /// The nearest value of another format, and whether it is exactly the same. A NaN comes out
    /// quiet with the top of its payload, and is the same if that has changed no bit.
    pub fn convert(self, format: FloatFormat) -> (Self, bool) {
        let (float, exact) = Self::from_quad(format, self.to_quad());
        (float, exact && self.is_ordinary() && !self.is_signalling())
    }

    /// The same value in another format, if that has it.
    pub fn convert_exactly(self, format: FloatFormat) -> Option<Self> {
        let (float, exact) = self.convert(format);
        exact.then_some(float)
    }

    /// As [`Float::convert`], but a signalling NaN stays so if any of its payload is left.
    pub fn convert_unquieted(self, format: FloatFormat) -> Self {
        let float = self.convert(format).0;
        let signalling = Self::from_bits(format, float.bits() & !float.quiet_mask());
        if self.is_signalling() && signalling.is_nan() { signalling } else { float }
    }

    /// The float nearest to an integer, and whether it is exactly the same.
    pub fn from_int(format: FloatFormat, int: &Int, signed: bool) -> (Self, bool) {
        let negative = signed && int.is_negative();
        let magnitude = if negative { -int } else { int.clone() };
        // The bits that do not fit count only as being zero or not.
        let dropped = magnitude.unsigned_bits().saturating_sub(128);
        let top = magnitude.lshr(dropped).to_u128().expect("at most 128 bits are left");
        let top = top | u128::from(magnitude.trailing_zeros() < dropped);
        let (bits, exact) = with_format!(format, Soft => {
            let rounded = Soft::from_u128(top);
            let scaled = rounded.value.scalbn(dropped as i32);
            (scaled.to_bits(), rounded.status == Status::OK && scaled.is_finite())
        });
        (Self::from_bits(format, bits).with_sign(negative), exact)
    }

    /// The magnitude of a finite value, as an odd or zero number times a power of two.
    pub fn decompose(self) -> (u128, i32) {
        if self.is_zero() {
            return (0, 0);
        }
        let quad = self.to_quad().abs();
        let exponent = quad.ilogb() - (Quad::PRECISION as i32 - 1);
        let significand = quad.scalbn(-exponent).to_u128(128).value;
        let zeros = significand.trailing_zeros();
        (significand >> zeros, exponent + zeros as i32)
    }

    /// The value rounded toward zero, and whether that changed nothing (true for `-0.0` too);
    /// `None` if it is a NaN or does not fit in `width` bits.
    pub fn to_int(self, width: u32, signed: bool) -> Option<(Int, bool)> {
        let (odd, exponent) = self.is_finite().then(|| self.decompose())?;
        let (whole, shift) = match u32::try_from(exponent) {
            Ok(shift) => (odd, shift),
            Err(_) => (odd.unbounded_shr(exponent.unsigned_abs()), 0),
        };
        if 128 - whole.leading_zeros() + shift > width {
            return None;
        }
        let negative = self.is_negative() && whole != 0;
        let magnitude = Int::new(width, whole).shl(shift);
        let int = if negative { -magnitude } else { magnitude };
        (negative == (signed && int.is_negative()))
            .then(|| (int, exponent >= 0 && !self.has_tail()))
    }

    /// The bit that stands for this value in the masks of `llvm.is.fpclass` and `nofpclass`.
    pub fn class(self) -> u32 {
        if self.is_nan() {
            return u32::from(!self.is_signalling());
        }
        // The classes of numbers go from negative infinity up, with the two zeros at 5 and 6.
        let size = match self {
            _ if self.is_zero() => 0,
            _ if self.is_denormal() => 1,
            _ => 2 + u32::from(self.is_infinite()),
        };
        if self.is_negative() { 5 - size } else { 6 + size }
    }

    /// `self * factor + addend`, rounded once.
    pub fn mul_add(self, factor: Self, addend: Self) -> Self {
        let bits = with_format!(self.format, Soft => {
            let [a, b, c] = [self, factor, addend].map(|x| Soft::from_bits(x.leading_bits()));
            a.mul_add(b, c).value.to_bits()
        });
        Self::from_bits(self.format, bits)
    }

    /// The square root.
    pub fn sqrt(self) -> Self {
        if self.is_nan() || self.is_zero() || self == Self::infinity(self.format) {
            return self.quieted();
        }
        if self.is_negative() {
            return Self::nan(self.format);
        }
        // A root with a few bits to spare, the last set if more would follow, rounds correctly.
        let (odd, exponent) = self.decompose();
        let shift = 2 * (self.format.precision() as i32 + 3) - odd.ilog2() as i32;
        let shift = shift + (exponent - shift).rem_euclid(2);
        let square = BigUint::from(odd) << shift;
        let root = square.sqrt();
        let inexact = &root * &root != square;
        let root = u128::try_from(root).expect("the root has under 120 bits");
        let quad = Quad::from_u128(root | u128::from(inexact)).value;
        Self::from_quad(self.format, quad.scalbn((exponent - shift) / 2)).0
    }
}

macro_rules! binary_operators {
    ($($operator:ident $method:ident),*) => {$(
        impl ops::$operator for Float {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                let (a, b) = (self.leading_bits(), other.leading_bits());
                let bits = with_format!(self.format, Soft => {
                    ops::$operator::$method(Soft::from_bits(a), Soft::from_bits(b)).value.to_bits()
                });
                Self::from_bits(self.format, bits)
            }
        }
    )*};
}

binary_operators!(Add add, Sub sub, Mul mul, Div div, Rem rem);

impl ops::Neg for Float {
    type Output = Self;

    fn neg(self) -> Self {
        let second_sign = if self.format.is_ieee() { 0 } else { 1 << 127 };
        Self::from_bits(self.format, self.bits() ^ self.sign_mask() ^ second_sign)
    }
}

/// LLVM's spelling: six decimals where they are exact, else hexadecimal.
impl fmt::Display for Float {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [low, high] = self.bits;
        match self.format {
            FloatFormat::Half => write!(f, "0xH{low:04X}"),
            FloatFormat::BFloat => write!(f, "0xR{low:04X}"),
            FloatFormat::X86Fp80 => write!(f, "0xK{high:04X}{low:016X}"),
            FloatFormat::Fp128 => write!(f, "0xL{low:016X}{high:016X}"),
            FloatFormat::PpcFp128 => write!(f, "0xM{low:016X}{high:016X}"),
            FloatFormat::Float | FloatFormat::Double => write_double(f, self.to_literal()),
        }
    }
}

fn write_double(f: &mut fmt::Formatter<'_>, bits: u64) -> fmt::Result {
    let value = f64::from_bits(bits);
    // LLVM rounds to six digits and pads with a seventh.
    let decimal = format!("{value:.5e}");
    match decimal.split_once('e').map(|(digits, exponent)| (digits, exponent.parse::<i32>())) {
        Some((digits, Ok(exponent))) if decimal.parse() == Ok(value) => {
            write!(f, "{digits}0e{exponent:+03}")
        }
        _ => write!(f, "0x{bits:X}"),
    }
}
