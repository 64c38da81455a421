//! Integers of any width.

mod arithmetic;

use std::cmp::Ordering;
use std::fmt;
use std::sync::Arc;

use num_bigint::{BigInt, BigUint};

/// An integer of a given width, with no sign of its own. Small values need no allocation.
///
/// The operators `+ - * & | ^ !` and unary `-` wrap, and take values or references. Both operands
/// of a binary operation have one width.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Int {
    width: u32,
    bits: Bits,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Bits {
    /// Every value under 2^64, whatever the width.
    Small(u64),
    Big(Arc<BigUint>),
}

impl Int {
    /// `value`, wrapped to `width` bits.
    #[inline]
    pub fn new(width: u32, value: u128) -> Self {
        let value = if width < 128 { value & ((1 << width) - 1) } else { value };
        Self {
            width,
            bits: u64::try_from(value)
                .map_or_else(|_| Bits::Big(Arc::new(value.into())), Bits::Small),
        }
    }

    /// `value` in two's complement, wrapped or sign-extended to `width` bits.
    #[inline]
    pub fn signed(width: u32, value: i128) -> Self {
        if width <= 128 || value >= 0 {
            Self::new(width, value as u128)
        } else {
            Self::from_big(width, value.into())
        }
    }

    /// `value` in two's complement, wrapped to `width` bits.
    pub fn from_big(width: u32, value: BigInt) -> Self {
        let (_, low) = (value & ((BigInt::from(1) << width) - 1u8)).into_parts();
        Self {
            width,
            bits: u64::try_from(&low).map_or_else(|_| Bits::Big(Arc::new(low)), Bits::Small),
        }
    }

    /// `value`, wrapped to a width of at most 64 bits.
    #[inline]
    pub(crate) fn word(width: u32, value: u64) -> Self {
        Self { width, bits: Bits::Small(value & u64::MAX.unbounded_shr(64 - width)) }
    }

    /// Zero.
    #[inline]
    pub fn zero(width: u32) -> Self {
        Self { width, bits: Bits::Small(0) }
    }

    /// Every bit set: -1, and the largest unsigned value.
    #[inline]
    pub fn all_ones(width: u32) -> Self {
        Self::signed(width, -1)
    }

    /// The low `count` bits set; all of them if `count` is over `width`.
    pub fn low_mask(width: u32, count: u32) -> Self {
        Self::all_ones(width).lshr(width.saturating_sub(count))
    }

    /// Just bit `index` set.
    pub fn one_bit(width: u32, index: u32) -> Self {
        Self::new(width, 1).shl(index)
    }

    /// The smallest signed value: just the sign bit.
    pub fn signed_min(width: u32) -> Self {
        Self::one_bit(width, width - 1)
    }

    /// The largest signed value.
    pub fn signed_max(width: u32) -> Self {
        Self::low_mask(width, width - 1)
    }

    /// The smallest and the largest value, read as signed or as unsigned.
    pub fn limits(width: u32, signed: bool) -> (Self, Self) {
        if signed {
            (Self::signed_min(width), Self::signed_max(width))
        } else {
            (Self::zero(width), Self::all_ones(width))
        }
    }

    /// The width in bits.
    #[inline]
    pub fn width(&self) -> u32 {
        self.width
    }

    /// The bits, if the type fits a machine word.
    #[inline]
    fn as_word(&self) -> Option<u64> {
        self.to_u64().filter(|_| self.width <= 64)
    }

    /// The bits read as signed, if the type fits a machine word.
    #[inline]
    fn as_signed_word(&self) -> Option<i64> {
        self.as_word().map(|word| (word << (64 - self.width)) as i64 >> (64 - self.width))
    }

    /// The value read as unsigned, if it fits.
    #[inline]
    pub fn to_u32(&self) -> Option<u32> {
        self.to_u64()?.try_into().ok()
    }

    /// The value read as unsigned, if it fits.
    #[inline]
    pub fn to_u64(&self) -> Option<u64> {
        if let Bits::Small(value) = self.bits { Some(value) } else { None }
    }

    /// The value read as unsigned, if it fits.
    #[inline]
    pub fn to_u128(&self) -> Option<u128> {
        match &self.bits {
            Bits::Small(value) => Some((*value).into()),
            Bits::Big(value) => u128::try_from(&**value).ok(),
        }
    }

    /// The value read as signed, if it fits.
    #[inline]
    pub fn to_i64(&self) -> Option<i64> {
        self.as_signed_word().or_else(|| self.to_big(true).try_into().ok())
    }

    /// The value read as signed, if it fits.
    #[inline]
    pub fn to_i128(&self) -> Option<i128> {
        self.as_signed_word().map(i128::from).or_else(|| self.to_big(true).try_into().ok())
    }

    /// The value, read as signed or as unsigned.
    pub fn to_big(&self, signed: bool) -> BigInt {
        let value = match &self.bits {
            Bits::Small(value) => BigInt::from(*value),
            Bits::Big(value) => BigUint::clone(value).into(),
        };
        if signed && self.is_negative() { value - (BigInt::from(1) << self.width) } else { value }
    }

    /// Whether no bit is set.
    #[inline]
    pub fn is_zero(&self) -> bool {
        self.to_u64() == Some(0)
    }

    /// Whether just the lowest bit is set.
    #[inline]
    pub fn is_one(&self) -> bool {
        self.to_u64() == Some(1)
    }

    /// Whether every bit is set.
    #[inline]
    pub fn is_all_ones(&self) -> bool {
        self.count_ones() == self.width
    }

    /// Whether the sign bit is set.
    #[inline]
    pub fn is_negative(&self) -> bool {
        self.bit(self.width - 1)
    }

    /// Whether just the sign bit is set.
    pub fn is_signed_min(&self) -> bool {
        self.trailing_zeros() == self.width - 1
    }

    /// Whether exactly one bit is set.
    pub fn is_power_of_two(&self) -> bool {
        self.count_ones() == 1
    }

    /// Whether bit `index` is set, counting from the lowest.
    #[inline]
    pub fn bit(&self, index: u32) -> bool {
        match &self.bits {
            Bits::Small(value) => value.unbounded_shr(index) & 1 == 1,
            Bits::Big(value) => value.bit(index.into()),
        }
    }

    /// The number of set bits.
    #[inline]
    pub fn count_ones(&self) -> u32 {
        match &self.bits {
            Bits::Small(value) => value.count_ones(),
            Bits::Big(value) => value.count_ones() as u32,
        }
    }

    /// The fewest bits that hold the value read as unsigned; none for zero.
    #[inline]
    pub fn unsigned_bits(&self) -> u32 {
        match &self.bits {
            Bits::Small(value) => 64 - value.leading_zeros(),
            Bits::Big(value) => value.bits() as u32,
        }
    }

    /// The fewest bits that hold the value read as signed; at least one.
    #[inline]
    pub fn signed_bits(&self) -> u32 {
        1 + if self.is_negative() { (!self).unsigned_bits() } else { self.unsigned_bits() }
    }

    /// Whether truncating to `width` and extending again gives the value back.
    #[inline]
    pub fn fits(&self, width: u32, signed: bool) -> bool {
        width >= if signed { self.signed_bits() } else { self.unsigned_bits() }
    }

    /// The number of clear bits above the highest set one.
    pub fn leading_zeros(&self) -> u32 {
        self.width - self.unsigned_bits()
    }

    /// The number of set bits above the highest clear one.
    pub fn leading_ones(&self) -> u32 {
        (!self).leading_zeros()
    }

    /// The number of clear bits below the lowest set one; the width for zero.
    #[inline]
    pub fn trailing_zeros(&self) -> u32 {
        match &self.bits {
            Bits::Small(0) => self.width,
            Bits::Small(value) => value.trailing_zeros(),
            Bits::Big(value) => value.trailing_zeros().map_or(self.width, |zeros| zeros as u32),
        }
    }

    /// The number of set bits below the lowest clear one.
    pub fn trailing_ones(&self) -> u32 {
        (!self).trailing_zeros()
    }

    /// The order of two values, read as signed or as unsigned.
    #[inline]
    pub fn compare(&self, other: &Self, signed: bool) -> Ordering {
        if signed && self.is_negative() != other.is_negative() {
            return other.is_negative().cmp(&self.is_negative());
        }
        match (&self.bits, &other.bits) {
            (Bits::Small(a), Bits::Small(b)) => a.cmp(b),
            (Bits::Big(a), Bits::Big(b)) => a.cmp(b),
            (Bits::Small(_), Bits::Big(_)) => Ordering::Less,
            (Bits::Big(_), Bits::Small(_)) => Ordering::Greater,
        }
    }

    /// The value at any other width: truncated, or extended with its sign or with zeros.
    #[inline]
    pub fn resize(&self, width: u32, signed: bool) -> Self {
        match (self.as_signed_word(), self.to_u64()) {
            (Some(value), _) if signed => Self::signed(width, value.into()),
            (_, Some(value)) => Self::new(width, value.into()),
            _ => Self::from_big(width, self.to_big(signed)),
        }
    }

    /// The low `width` bits.
    #[inline]
    pub fn trunc(&self, width: u32) -> Self {
        self.resize(width, false)
    }

    /// The value extended with zeros to `width` bits, or truncated to them.
    #[inline]
    pub fn zext(&self, width: u32) -> Self {
        self.resize(width, false)
    }

    /// The value extended with its sign to `width` bits, or truncated to them.
    #[inline]
    pub fn sext(&self, width: u32) -> Self {
        self.resize(width, true)
    }
}

impl From<bool> for Int {
    #[inline]
    fn from(value: bool) -> Self {
        Self { width: 1, bits: Bits::Small(value.into()) }
    }
}

/// LLVM's spelling: signed decimal, or `true` and `false` for `i1`.
impl fmt::Display for Int {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.as_signed_word() {
            _ if self.width == 1 => self.is_one().fmt(f),
            Some(value) => value.fmt(f),
            None => self.to_big(true).fmt(f),
        }
    }
}
