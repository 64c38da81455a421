//! A scalar while code runs, with what its bits do not say.

use std::fmt;

use castopt_ir::{Float, FloatFormat, Scalar, Type, eval};

/// What is known about a lane besides its bits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) enum Tag {
    /// Nothing. Such a pointer was made from an integer, and reaches whatever is at its address.
    #[default]
    None,
    /// A NaN made by arithmetic, whose sign and payload are not determined. It can be signalling
    /// only if the lane's own bits are.
    AnyNan,
    /// Such a NaN after its sign has been set.
    AnyPayload,
    /// A zero whose sign `nsz` has made insignificant.
    AnyZero,
    /// This lane of a computation that rests on undef, and so is repeated at each use.
    Deferred { thunk: u32, lane: u16 },
    /// A pointer into the object that is provided for the pointer argument with this number.
    Argument(u32),
    /// A pointer into the `alloca` with this number.
    Local(u32),
    /// A pointer into the global whose name has this hash.
    Global(u32),
    /// A pointer that lost bits in an `addrspacecast`, and reaches nothing.
    Lost,
}

/// A scalar, or one lane of a vector or aggregate.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Lane {
    pub scalar: Scalar,
    pub tag: Tag,
}

impl Lane {
    pub const POISON: Self = Self { scalar: Scalar::Poison, tag: Tag::None };

    #[inline]
    pub fn new(scalar: impl Into<Scalar>) -> Self {
        Self { scalar: scalar.into(), tag: Tag::None }
    }

    /// Whether two uses of the lane may see different values.
    #[inline]
    pub fn is_undef(&self) -> bool {
        matches!(self.scalar, Scalar::Undef)
    }

    pub fn is_deferred(&self) -> bool {
        matches!(self.tag, Tag::Deferred { .. })
    }

    /// Whether this is a NaN whose payload LangRef leaves open.
    pub fn is_loose_nan(&self) -> bool {
        matches!(self.tag, Tag::AnyNan | Tag::AnyPayload)
    }

    /// The low 64 bits of a pointer; `None` for poison and undef.
    pub fn address(&self) -> Option<u64> {
        self.scalar.to_bits(64)?.trunc(64).to_u64()
    }
}

impl From<Scalar> for Lane {
    #[inline]
    fn from(scalar: Scalar) -> Self {
        Self::new(scalar)
    }
}

impl eval::Lane for Lane {
    #[inline]
    fn scalar(&self) -> &Scalar {
        &self.scalar
    }
}

/// Lanes of these types as people read them: one by itself, several between angle brackets.
pub(crate) fn show(types: &[Type], lanes: &[Lane]) -> String {
    let each = types.iter().zip(lanes).map(|(&ty, lane)| Shown(ty, lane).to_string());
    let list = each.collect::<Vec<_>>().join(", ");
    if lanes.len() == 1 { list } else { format!("<{list}>") }
}

struct Shown<'a>(Type, &'a Lane);

impl fmt::Display for Shown<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(ty, Lane { scalar, tag }) = *self;
        match (scalar, tag) {
            (_, Tag::AnyNan) => f.write_str("any NaN"),
            (Scalar::Float(x), Tag::AnyPayload) => {
                write!(f, "any {} NaN", if x.is_negative() { "negative" } else { "positive" })
            }
            (Scalar::Float(x), _) => write_float(f, *x),
            (Scalar::Int(bits), _) if ty.is_ptr() => {
                write!(f, "{:#x}", bits.to_big(false))?;
                match tag {
                    Tag::Argument(index) => write!(f, " (in object {index})"),
                    Tag::Local(_) => f.write_str(" (in an alloca)"),
                    _ => Ok(()),
                }
            }
            _ => scalar.fmt(f),
        }
    }
}

/// The shortest decimal that reads back as `x`; LLVM's spelling where a double cannot hold it.
fn write_float(f: &mut fmt::Formatter<'_>, x: Float) -> fmt::Result {
    match x.convert_exactly(FloatFormat::Double) {
        _ if x.is_nan() => write!(f, "nan ({x})"),
        Some(_) if x.format() == FloatFormat::Float => write!(f, "{:?}", x.to_f64() as f32),
        Some(_) => write!(f, "{:?}", x.to_f64()),
        None => write!(f, "{x}"),
    }
}
