//! Which LLVM syntax a function may be written in.

use crate::{Flags, Op};

/// The oldest LLVM that could have written a text. Output never needs a newer one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Dialect(pub u8);

impl Dialect {
    /// The oldest LLVM whose text is read.
    pub const OLDEST: Self = Self(14);
    /// The LLVM whose LangRef gives the IR its meaning.
    pub const LATEST: Self = Self(22);
    /// The first LLVM that reads `splat (...)`.
    pub const SPLAT: Self = Self(18);

    /// The oldest LLVM that has `op`, with any of its flags unless `flagged` is false.
    pub fn needed_for(op: Op, flagged: bool) -> Self {
        Self(match op {
            Op::PtrToAddr => 22,
            Op::UCmp | Op::SCmp => 19,
            Op::ZExt | Op::Or if flagged => 18,
            Op::Trunc | Op::UIToFP if flagged => 19,
            Op::ICmp | Op::FPTrunc | Op::FPExt if flagged => 20,
            _ => 14,
        })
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
