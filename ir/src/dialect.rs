//! Which LLVM syntax a function may be written in.

use crate::{Flags, Op};

/// The oldest LLVM that could have written a text. Output never needs a newer one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Dialect(pub u8);

impl Dialect {
    /// The oldest LLVM whose text is read.
    pub const OLDEST: Self = Self(14);
    /// The LLVM whose LangRef gives the IR its meaning, and for which built functions are written.
    pub const LATEST: Self = Self(22);
    /// The newest LLVM whose text is read.
    pub const NEWEST: Self = Self(23);
    /// The first LLVM that reads `f0x3C00` and `+inf`, and rounds decimals.
    pub const NEW_FLOATS: Self = Self(23);
    /// The first LLVM that allows gaps between the numbers of values.
    pub const GAPS: Self = Self(18);
    /// The first LLVM that reads `splat (...)`.
    pub const SPLAT: Self = Self(18);

    /// The oldest LLVM that has `op` with these flags.
    #[inline]
    pub fn needed_with(op: Op, flags: Flags) -> Self {
        let flagged = !flags.is_empty();
        Self(match op {
            _ if !op.allowed_flags().contains(flags) => 23,
            Op::ByteCast => 23,
            Op::PtrToAddr => 22,
            Op::UCmp | Op::SCmp => 19,
            Op::IsFPClass => 15,
            Op::ZExt | Op::Or if flagged => 18,
            Op::Trunc | Op::UIToFP if flagged => 19,
            Op::ICmp | Op::FPTrunc | Op::FPExt if flagged => 20,
            _ => 14,
        })
    }

    /// The oldest LLVM that has `op`, with any of its allowed flags unless `flagged` is false.
    pub fn needed_for(op: Op, flagged: bool) -> Self {
        Self::needed_with(op, if flagged { op.allowed_flags() } else { Flags::NONE })
    }

    /// The flags that this dialect can write on `op`.
    pub fn flags(self, op: Op) -> Flags {
        match op {
            Op::GetElementPtr if self < Self(19) => Flags::INBOUNDS,
            _ if self < Self::needed_for(op, true) => Flags::NONE,
            _ => op.allowed_flags(),
        }
    }
}

impl Default for Dialect {
    fn default() -> Self {
        Self::LATEST
    }
}
