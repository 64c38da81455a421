//! `--stats`: casts before and after, the rules that fired, and where the time went.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::fmt;
use std::time::Duration;

use castopt_ir::text::{Clock, Phase};
use castopt_ir::{Function, Op};
use castopt_passes::{Effort, Optimizer};

const PHASES: [(&str, Phase); 7] = [
    ("read", Phase::Read),
    ("scan", Phase::Scan),
    ("parse", Phase::Parse),
    ("verify", Phase::Verify),
    ("fold", Phase::Edit),
    ("print", Phase::Print),
    ("write", Phase::Write),
];

/// How many instructions there are of each cast, and in all.
#[derive(Clone, Copy, Default)]
pub struct Counts {
    casts: [u64; Op::CASTS.len()],
    instructions: u64,
}

impl Counts {
    pub fn of(function: &Function) -> Self {
        let mut counts = Self::default();
        for op in function.all_insts().map(|inst| function.op(inst)) {
            counts.instructions += 1;
            if op.is_cast() {
                counts.casts[op as usize] += 1;
            }
        }
        counts
    }

    fn add(&mut self, other: Self) {
        self.instructions += other.instructions;
        self.casts.iter_mut().zip(other.casts).for_each(|(sum, count)| *sum += count);
    }
}

/// The figures of all files so far.
#[derive(Default)]
pub struct Stats {
    before: Counts,
    after: Counts,
    fired: HashMap<&'static str, u64>,
    efforts: HashMap<&'static str, Effort>,
    pub clock: Clock,
}

impl Stats {
    /// Adds a function that has been folded.
    pub fn add(&mut self, before: Counts, after: Counts, optimizer: &mut Optimizer) {
        self.before.add(before);
        self.after.add(after);
        for (rule, count) in optimizer.report().fired() {
            *self.fired.entry(rule.name).or_default() += u64::from(count);
        }
        for (rule, effort) in optimizer.take_efforts() {
            let sum = self.efforts.entry(rule.name).or_default();
            (sum.attempts, sum.time) = (sum.attempts + effort.attempts, sum.time + effort.time);
        }
    }
}

impl fmt::Display for Stats {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { before, after, .. } = self;
        writeln!(f, "{:32}{:>10}{:>10}", "casts", "before", "after")?;
        let mut row = |name: &str, before, after| writeln!(f, "  {name:30}{before:10}{after:10}");
        for (op, (before, after)) in Op::CASTS.iter().zip(before.casts.into_iter().zip(after.casts))
        {
            if before + after > 0 {
                row(op.mnemonic(), before, after)?;
            }
        }
        row("all casts", before.casts.iter().sum(), after.casts.iter().sum())?;
        row("all instructions", before.instructions, after.instructions)?;

        writeln!(f, "\n{:32}{:>10}", "rules", "fired")?;
        let mut fired: Vec<_> = self.fired.iter().map(|(&name, &count)| (name, count)).collect();
        fired.sort_unstable_by_key(|&(name, count)| (Reverse(count), name));
        fired.push(("all rules", self.fired.values().sum()));
        fired.into_iter().try_for_each(|(name, count)| writeln!(f, "  {name:30}{count:10}"))?;

        if !self.efforts.is_empty() {
            writeln!(
                f,
                "\n{:32}{:>10}{:>10}{:>10}",
                "rules, dearest first", "tried", "fired", "ms"
            )?;
        }
        let mut efforts: Vec<_> = self.efforts.iter().collect();
        efforts.sort_unstable_by_key(|&(name, effort)| (Reverse(effort.time), name));
        for (name, Effort { attempts, time }) in efforts {
            let (fired, ms) = (self.fired.get(name).unwrap_or(&0), time.as_secs_f64() * 1e3);
            writeln!(f, "  {name:30}{attempts:10}{fired:10}{ms:10.2}")?;
        }

        writeln!(f, "\n{:32}{:>10}", "time, summed over threads", "ms")?;
        let times = PHASES.map(|(name, phase)| (name, self.clock.spent(phase)));
        let total: Duration = times.iter().map(|&(_, time)| time).sum();
        let mut times = times.into_iter().chain([("all phases", total)]);
        times.try_for_each(|(name, time)| {
            writeln!(f, "  {name:30}{:10.2}", time.as_secs_f64() * 1e3)
        })
    }
}
