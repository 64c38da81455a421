//! Weighs what a rule proposes. It changes nothing, and says why if it refuses.

mod choices;
mod cost;
mod counting;
mod validity;

use std::fmt;

use castopt_ir::Value;

use super::proposal::Proposal;
use crate::analysis::Matcher;

pub use cost::Sums;

/// Why the ledger does not take a proposal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Refusal {
    /// The function would get no better.
    NoGain,
    /// It would do dearer work: in an odd width, by more phis, by a wider division or conversion.
    Dearer,
    /// It would read twice what may be undef, where the old code read it once.
    ReadsTwice,
    /// It would go round a float operation whose choice of NaN or zero something else sees.
    SplitsAChoice,
    /// It would lose an attachment that is no mere hint.
    LosesAnAttachment,
    /// It would remove or resize an access that a sanitizer is to check.
    HidesAnAccess,
    /// It would move an integer's bits as a float, on a target where that can change them.
    MovesBitsAsFloat,
    /// LLVM, or the version of it that the input is for, would not take the result.
    Invalid,
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NoGain => "it is no gain",
            Self::Dearer => "the replacement would cost more to run",
            Self::ReadsTwice => "it would read twice a value that may be undef",
            Self::SplitsAChoice => {
                "something else sees the NaN or zero that a float operation picks"
            }
            Self::LosesAnAttachment => "it would lose an attachment that is no mere hint",
            Self::HidesAnAccess => "it would hide an access from a sanitizer",
            Self::MovesBitsAsFloat => "moving an integer as a float can change it on this target",
            Self::Invalid => "the result would not be valid for the input's version of LLVM",
        })
    }
}

/// The working of the last proposal that was weighed.
#[derive(Default)]
pub struct Ledger {
    /// By the index of each value; all but those of `touched` are blank.
    tallies: Vec<Tally>,
    touched: Vec<Value>,
    /// The instructions that die, old and new, users first.
    pub dying: Vec<Value>,
    /// The new instructions that stay, and the old ones that go.
    added: Vec<Value>,
    removed: Vec<Value>,
    pub sums: Sums,
    pub refusal: Option<Refusal>,
    met: choices::Met,
}

#[derive(Clone, Copy, Default)]
struct Tally {
    /// The uses that it gains, less those that it loses.
    change: i32,
    is_touched: bool,
    dies: bool,
}

/// One proposal on the scales.
struct Weighing<'a> {
    cx: &'a Matcher,
    proposal: &'a Proposal,
    ledger: &'a mut Ledger,
}

impl Ledger {
    /// Whether the proposal is to be committed.
    pub fn weigh(&mut self, cx: &Matcher, proposal: &Proposal) -> bool {
        self.touched.drain(..).for_each(|it| self.tallies[it.as_u32() as usize] = Tally::default());
        self.tallies.resize(self.tallies.len().max(cx.function().value_count()), Tally::default());
        self.dying.clear();
        self.refusal = Weighing { cx, proposal, ledger: self }.judge().err();
        self.refusal.inspect(|&refusal| self.watch_counts(cx, refusal)).is_none()
    }

    /// The uses that `value` gains, less those that it loses.
    #[inline]
    fn change(&self, value: Value) -> i32 {
        self.tallies[value.as_u32() as usize].change
    }

    #[inline]
    pub fn dies(&self, value: Value) -> bool {
        self.tallies[value.as_u32() as usize].dies
    }
}

impl Weighing<'_> {
    fn judge(&mut self) -> Result<(), Refusal> {
        let unless = |holds: bool, refusal| if holds { Ok(()) } else { Err(refusal) };
        unless(self.can_replace_all(), Refusal::Invalid)?;
        self.count_uses();
        self.ledger.sums = self.sum_up();
        unless(self.ledger.sums.is_gain(), Refusal::NoGain)?;
        unless(!self.is_dearer(), Refusal::Dearer)?;
        unless(self.can_place_all(), Refusal::Invalid)?;
        unless(self.keeps_attachments(), Refusal::LosesAnAttachment)?;
        unless(self.keeps_sanitized_accesses(), Refusal::HidesAnAccess)?;
        unless(!self.moves_bits_as_float(), Refusal::MovesBitsAsFloat)?;
        unless(!self.reads_twice(), Refusal::ReadsTwice)?;
        unless(!self.splits_a_choice(), Refusal::SplitsAChoice)
    }

    fn added(&self) -> impl Iterator<Item = Value> + Clone {
        self.ledger.added.iter().copied()
    }

    fn removed(&self) -> impl Iterator<Item = Value> + Clone {
        self.ledger.removed.iter().copied()
    }
}
