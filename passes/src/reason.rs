//! Why a cast pair stays.

use std::fmt;

/// Why a cast pair stays.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reason {
    /// A pointer rebuilt from an integer may reach objects that the original cannot.
    Provenance,
    /// The middle address space may not hold every pointer.
    LossyAddressSpace,
    /// The layout says that the pointer's bits are unstable or incomplete.
    NonIntegralPointer,
    /// The fold depends on a data layout, and the module has a target but no layout.
    UnknownLayout,
    /// Rounding twice differs from rounding once.
    DoubleRounding,
    /// The function is `strictfp` or flushes denormals.
    FloatEnvironment,
    /// The inner cast has other users, so the fold would add instructions.
    OtherUsers,
    /// The replacement would cost more to run.
    Dearer,
}

impl Reason {
    /// A short name for tools, such as `double-rounding`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Provenance => "provenance",
            Self::LossyAddressSpace => "lossy-address-space",
            Self::NonIntegralPointer => "non-integral-pointer",
            Self::UnknownLayout => "unknown-layout",
            Self::DoubleRounding => "double-rounding",
            Self::FloatEnvironment => "float-environment",
            Self::OtherUsers => "other-users",
            Self::Dearer => "dearer",
        }
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Provenance => {
                "the round trip through an integer changes the pointer's provenance"
            }
            Self::LossyAddressSpace => "the middle address space may lose bits of the pointer",
            Self::NonIntegralPointer => {
                "the pointer is non-integral, so its bits may be unstable or incomplete"
            }
            Self::UnknownLayout => {
                "unknown layout: the module has a target triple but no data layout"
            }
            Self::DoubleRounding => "double rounding may differ from rounding once",
            Self::FloatEnvironment => "the function is strictfp or flushes denormals",
            Self::OtherUsers => "the inner cast has other users, so the fold would gain nothing",
            Self::Dearer => "the replacement would cost more to run",
        })
    }
}
