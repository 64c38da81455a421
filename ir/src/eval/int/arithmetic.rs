//! Wrapping arithmetic, logic and shifts on integers of any width.

use std::borrow::Borrow;
use std::ops;

use num_bigint::BigInt;

use super::{Bits, Int};

impl Int {
    /// Applies one operation, given for machine words and for wide values.
    #[inline]
    fn combine(
        &self,
        other: &Self,
        words: impl FnOnce(u64, u64) -> u64,
        wide: fn(BigInt, BigInt) -> BigInt,
    ) -> Self {
        debug_assert_eq!(self.width, other.width, "both operands have one width");
        match (self.as_word(), other.to_u64()) {
            (Some(a), Some(b)) => Self::word(self.width, words(a, b)),
            _ => self.combine_wide(other, wide),
        }
    }

    #[cold]
    fn combine_wide(&self, other: &Self, wide: fn(BigInt, BigInt) -> BigInt) -> Self {
        Self::from_big(self.width, wide(self.to_big(false), other.to_big(false)))
    }

    /// Shifts left; zero if `amount` is the width or more.
    #[inline]
    pub fn shl(&self, amount: u32) -> Self {
        match self.as_word() {
            Some(word) => Self::word(self.width, word.unbounded_shl(amount)),
            None => Self::from_big(self.width, self.to_big(false) << amount.min(self.width)),
        }
    }

    /// Shifts right, filling with zeros; zero if `amount` is the width or more.
    #[inline]
    pub fn lshr(&self, amount: u32) -> Self {
        match self.to_u64() {
            Some(word) => Self { width: self.width, bits: Bits::Small(word.unbounded_shr(amount)) },
            None => Self::from_big(self.width, self.to_big(false) >> amount),
        }
    }

    /// Shifts right, filling with the sign.
    #[inline]
    pub fn ashr(&self, amount: u32) -> Self {
        if self.is_negative() { !(!self).lshr(amount) } else { self.lshr(amount) }
    }

    /// The magnitude of the value read as signed, itself to be read as unsigned.
    pub fn abs(&self) -> Self {
        if self.is_negative() { -self } else { self.clone() }
    }

    /// The quotient, rounded toward zero and wrapped, and the remainder; `None` for zero `divisor`.
    #[inline]
    pub fn div_rem(&self, divisor: &Self, signed: bool) -> Option<(Self, Self)> {
        if divisor.is_zero() {
            return None;
        }
        let divide = |a: &Self, b: &Self| a.combine(b, |a, b| a / b, |a, b| a / b);
        let quotient = match signed {
            true if self.is_negative() != divisor.is_negative() => {
                -divide(&self.abs(), &divisor.abs())
            }
            true => divide(&self.abs(), &divisor.abs()),
            false => divide(self, divisor),
        };
        let remainder = self - &quotient * divisor;
        Some((quotient, remainder))
    }

    /// Whether `self + other` wraps.
    #[inline]
    pub fn add_overflows(&self, other: &Self, signed: bool) -> bool {
        (self + other).compare(self, signed).is_lt() != (signed && other.is_negative())
    }

    /// Whether `self - other` wraps.
    #[inline]
    pub fn sub_overflows(&self, other: &Self, signed: bool) -> bool {
        (self - other).compare(self, signed).is_gt() != (signed && other.is_negative())
    }

    /// Whether `self * other` wraps.
    pub fn mul_overflows(&self, other: &Self, signed: bool) -> bool {
        let undone = (self * other).div_rem(other, signed);
        undone.is_some_and(|(quotient, _)| quotient != *self)
            || signed && self.is_signed_min() && other.is_all_ones()
    }

    /// The value with its groups of `group` bits in the opposite order: 8 swaps bytes.
    pub fn reverse(&self, group: u32) -> Self {
        let mask = Self::low_mask(self.width, group);
        (0..self.width / group).fold(Self::zero(self.width), |reversed, index| {
            reversed.shl(group) | self.lshr(index * group) & &mask
        })
    }
}

macro_rules! binary_operators {
    ($($operator:ident $method:ident $on_words:expr;)*) => {$(
        impl<T: Borrow<Int>> ops::$operator<T> for &Int {
            type Output = Int;

            #[inline]
            fn $method(self, other: T) -> Int {
                self.combine(other.borrow(), $on_words, ops::$operator::$method)
            }
        }

        impl<T: Borrow<Int>> ops::$operator<T> for Int {
            type Output = Int;

            #[inline]
            fn $method(self, other: T) -> Int {
                ops::$operator::$method(&self, other)
            }
        }
    )*};
}

binary_operators! {
    Add add u64::wrapping_add;
    Sub sub u64::wrapping_sub;
    Mul mul u64::wrapping_mul;
    BitAnd bitand ops::BitAnd::bitand;
    BitOr bitor ops::BitOr::bitor;
    BitXor bitxor ops::BitXor::bitxor;
}

macro_rules! unary_operators {
    ($($ty:ty),*) => {$(
        impl ops::Not for $ty {
            type Output = Int;

            #[inline]
            fn not(self) -> Int {
                Int::all_ones(self.width) ^ self
            }
        }

        impl ops::Neg for $ty {
            type Output = Int;

            #[inline]
            fn neg(self) -> Int {
                Int::zero(self.width) - self
            }
        }
    )*};
}

unary_operators!(Int, &Int);
