//! Constants, as a function's pool holds them.

use crate::{Op, Scalar, Value};

/// A run of bytes that a function owns; see [`Function::text`](crate::Function::text).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Text {
    pub(crate) start: u32,
    pub(crate) end: u32,
}

/// A constant. Its type is that of its value.
#[derive(Clone, Debug, PartialEq)]
pub enum Constant {
    /// A scalar, or a vector with this in every lane (`zeroinitializer` too); or `poison` or
    /// `undef` of any type.
    Splat(Scalar),
    /// A fixed vector whose lanes are not all the same.
    Lanes(Box<[Scalar]>),
    /// The `zeroinitializer` of a compound type.
    Zero,
    /// The address of a function or global, by its name without the `@`, quotes or escapes.
    Symbol(Text),
    /// A constant expression that casts another constant.
    Cast(Op, Value),
    /// Anything else, by its source text: aggregates, other expressions, inline assembly.
    Carried(Text),
}

impl Constant {
    /// `poison`.
    pub const POISON: Self = Self::Splat(Scalar::Poison);

    /// A vector with these lanes, as a splat if it is one. A scalar is one lane.
    pub fn from_lanes(lanes: &[Scalar]) -> Self {
        match lanes {
            [first, rest @ ..] if rest.iter().all(|lane| lane == first) => {
                Self::Splat(first.clone())
            }
            _ => Self::Lanes(lanes.into()),
        }
    }

    /// The scalars of a plain constant: one for a splat, else one for each lane.
    #[inline]
    pub fn scalars(&self) -> Option<&[Scalar]> {
        match self {
            Self::Splat(scalar) => Some(std::slice::from_ref(scalar)),
            Self::Lanes(lanes) => Some(lanes),
            _ => None,
        }
    }
}

impl<T: Into<Scalar>> From<T> for Constant {
    #[inline]
    fn from(scalar: T) -> Self {
        Self::Splat(scalar.into())
    }
}
