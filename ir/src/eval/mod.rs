//! What each instruction computes, written once for constant folding and the interpreter.

mod float;
mod fold;
mod int;
mod scalar;
#[cfg(test)]
mod tests;
mod vector;

use std::fmt;

pub use float::{Float, Rounding};
pub use fold::{Environment, MAX_BITS, MAX_LANES, fold, fold_constants};
pub use int::Int;
pub use scalar::{breaks_fast_math, int_binary, int_cast, int_compare, is_float_math, scalar};
pub use vector::{Lane, evaluate, only_moves};

use crate::{Kind, Type};

/// Why an instruction has no value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    /// It is undefined behaviour, for this reason.
    Undefined(&'static str),
    /// The operands do not determine it: it depends on memory, or on facts about the target.
    Unknown,
}

/// The value of a scalar, or of one lane of a vector.
///
/// While code runs, a pointer that is not null is the `Int` of its bits. No constant holds one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Scalar {
    /// `poison`.
    Poison,
    /// `undef`.
    Undef,
    /// An integer.
    Int(Int),
    /// A float, compared by its bits.
    Float(Float),
    /// The null pointer.
    Null,
}

impl Scalar {
    /// The zero of an integer, float or pointer type, or of a vector's lanes.
    pub fn zero(ty: Type) -> Self {
        match ty.kind() {
            Kind::Int(width) => Int::zero(width).into(),
            Kind::Float(format) => Float::zero(format).into(),
            _ => Self::Null,
        }
    }

    /// The lane of type `ty` that has these bits.
    pub fn from_bits(ty: Type, bits: Int) -> Self {
        match (ty.kind(), bits.to_u128()) {
            (Kind::Float(format), Some(bits)) => Float::from_bits(format, bits).into(),
            (Kind::Ptr(_), Some(0)) => Self::Null,
            _ => bits.into(),
        }
    }

    /// The bits of a lane that is `width` bits wide; `None` for poison and undef.
    pub fn to_bits(&self, width: u32) -> Option<Int> {
        match self {
            Self::Int(int) => Some(int.clone()),
            Self::Float(float) => Some(float.to_bit_pattern()),
            Self::Null => Some(Int::zero(width)),
            Self::Poison | Self::Undef => None,
        }
    }

    /// The integer that this is.
    #[inline]
    pub fn int(&self) -> Option<&Int> {
        if let Self::Int(int) = self { Some(int) } else { None }
    }

    /// The float that this is.
    #[inline]
    pub fn float(&self) -> Option<Float> {
        if let Self::Float(float) = self { Some(*float) } else { None }
    }
}

/// LLVM's spelling.
impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Poison => f.write_str("poison"),
            Self::Undef => f.write_str("undef"),
            Self::Int(int) => int.fmt(f),
            Self::Float(float) => float.fmt(f),
            Self::Null => f.write_str("null"),
        }
    }
}

impl From<bool> for Scalar {
    #[inline]
    fn from(value: bool) -> Self {
        Self::Int(value.into())
    }
}

impl From<Int> for Scalar {
    #[inline]
    fn from(int: Int) -> Self {
        Self::Int(int)
    }
}

impl From<Float> for Scalar {
    fn from(float: Float) -> Self {
        Self::Float(float)
    }
}
