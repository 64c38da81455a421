//! Integers of any width.

use std::sync::Arc;

use num_bigint::{BigInt, BigUint};

/// An integer of a given width, with no sign of its own. Small values need no allocation.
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

    /// The width in bits.
    #[inline]
    pub fn width(&self) -> u32 {
        self.width
    }

    /// The value read as unsigned, if it fits.
    #[inline]
    pub fn to_u128(&self) -> Option<u128> {
        match &self.bits {
            Bits::Small(value) => Some((*value).into()),
            Bits::Big(value) => u128::try_from(&**value).ok(),
        }
    }
}
