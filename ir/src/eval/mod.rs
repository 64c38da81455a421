//! What each instruction computes, written once for constant folding and the interpreter.

mod float;
mod int;

pub use float::Float;
pub use int::Int;

/// The value of a scalar, or of one lane of a vector.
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

impl From<Int> for Scalar {
    fn from(int: Int) -> Self {
        Self::Int(int)
    }
}

impl From<Float> for Scalar {
    fn from(float: Float) -> Self {
        Self::Float(float)
    }
}
