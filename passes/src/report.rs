//! What a run of the optimizer did, and what it declined to do.

use std::time::{Duration, Instant};

use castopt_ir::Value;

use crate::{RULES, Reason, Rule};

/// What the optimizer did to one function.
#[derive(Clone, Debug)]
pub struct Report {
    counts: [u32; RULES.len()],
    total: u32,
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

/// What trying one rule has cost.
#[derive(Clone, Copy, Debug, Default)]
pub struct Effort {
    /// How often it was tried.
    pub attempts: u64,
    /// The time that those took, weighing and committing included.
    pub time: Duration,
}

impl Effort {
    #[cold]
    pub(crate) fn add<T>(&mut self, attempt: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let result = attempt();
        (self.attempts, self.time) = (self.attempts + 1, self.time + start.elapsed());
        result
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
        if std::mem::take(&mut self.total) > 0 {
            self.counts = [0; _];
        }
        self.skipped_optnone = false;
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
