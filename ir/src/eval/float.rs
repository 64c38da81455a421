//! Floats of every format.

use crate::FloatFormat;

/// A float, held as the bits that a `bitcast` to an integer gives.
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
}
