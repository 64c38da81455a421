//! What a run of the optimizer did, and what it declined to do.

use std::fmt;

use castopt_ir::Value;

use crate::{RULES, Rule};

/// What the optimizer did to one function.
#[derive(Clone, Debug)]
pub struct Report {
    counts: [u32; RULES.len()],
    pub(crate) total: u32,
    /// Whether the function was left alone because it is `optnone`.
    pub skipped_optnone: bool,
    /// Each rewrite, in order; only if [`Options::remarks`](crate::Options) is set.
    pub folds: Vec<Fold>,
    /// Each cast pair that stays, and why; only if [`Options::remarks`](crate::Options) is set.
    pub declined: Vec<Declined>,
}

/// One rewrite. Removed values can still be looked at in their function.
#[derive(Clone, Copy, Debug)]
pub struct Fold {
    /// The rule that fired.
    pub rule: &'static Rule,
    /// The instruction or constant that it rewrote.
    pub before: Value,
    /// What took its place: itself if it was edited, `None` if it was only removed.
    pub after: Option<Value>,
}

/// A cast of a cast that looks as if it could fold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Declined {
    /// The outer cast.
    pub inst: Value,
    /// Why it stays.
    pub reason: Reason,
}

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

impl Report {
    /// How many rewrites were made.
    pub fn rewrites(&self) -> u32 {
        self.total
    }

    /// Each rule that fired and how often, in the order of the table.
    pub fn fired(&self) -> impl Iterator<Item = (&'static Rule, u32)> {
        RULES.iter().zip(self.counts).filter(|&(_, count)| count > 0)
    }

    pub(crate) fn count(&mut self, rule: &Rule) {
        self.counts[rule.index()] += 1;
        self.total += 1;
    }

    pub(crate) fn clear(&mut self) {
        (self.counts, self.total, self.skipped_optnone) = ([0; _], 0, false);
        self.folds.clear();
        self.declined.clear();
    }
}

impl Default for Report {
    fn default() -> Self {
        Self {
            counts: [0; _],
            total: 0,
            skipped_optnone: false,
            folds: Vec::new(),
            declined: Vec::new(),
        }
    }
}
