//! What a run has covered: the rules that fired, and how the interpreter's runs ended.

use std::collections::BTreeMap;
use std::fmt;

use castopt_passes::RuleSet;
use castopt_verify::Coverage;

/// For each rule's name, the number of functions in which it fired.
#[derive(Clone, Debug)]
pub struct Fired(BTreeMap<&'static str, u64>);

impl Fired {
    /// A count of zero for each of `rules`.
    pub fn new(rules: RuleSet) -> Self {
        Self(rules.iter().map(|rule| (rule.name, 0)).collect())
    }

    /// Counts the rules that one function fired.
    pub fn add(&mut self, names: impl IntoIterator<Item = &'static str>) {
        names.into_iter().for_each(|name| *self.0.entry(name).or_default() += 1);
    }

    /// Each rule with its count, the commonest first.
    pub fn counts(&self) -> Vec<(&'static str, u64)> {
        let mut counts: Vec<_> = self.0.clone().into_iter().collect();
        counts.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        counts
    }

    /// The rules that no function fired.
    pub fn never(&self) -> Vec<&'static str> {
        self.0.iter().filter(|&(_, &count)| count == 0).map(|(&name, _)| name).collect()
    }
}

impl fmt::Display for Fired {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.never()[..] {
            [] => f.write_str("every rule fired"),
            names => write!(f, "never fired: {}", names.join(", ")),
        }
    }
}

/// Counts over the functions that passed.
#[derive(Clone, Debug)]
pub struct Tally {
    /// The functions checked.
    pub functions: u64,
    /// Those that a rule changed.
    pub folded: u64,
    /// Those of the folded that the interpreter could not judge.
    pub unjudged: u64,
    /// The rules that fired.
    pub fired: Fired,
    /// The runs of the folded functions as they were before, and those that ended in a value.
    runs: u64,
    values: u64,
}

impl Tally {
    pub(crate) fn new(rules: RuleSet) -> Self {
        Self { functions: 0, folded: 0, unjudged: 0, fired: Fired::new(rules), runs: 0, values: 0 }
    }

    pub(crate) fn add(&mut self, fired: &[&'static str], coverage: Coverage, is_unjudged: bool) {
        self.functions += 1;
        self.folded += u64::from(!fired.is_empty());
        self.unjudged += u64::from(is_unjudged);
        self.fired.add(fired.iter().copied());
        self.runs += coverage.values + coverage.poison + coverage.undefined;
        self.values += coverage.values;
    }

    /// The share of runs that ended in a value, and not in poison or undefined behaviour.
    pub fn value_share(&self) -> f64 {
        self.values as f64 / self.runs.max(1) as f64
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { functions, folded, unjudged, fired, runs, .. } = self;
        writeln!(
            f,
            "{functions} functions passed: {folded} folded, {unjudged} beyond the interpreter"
        )?;
        write!(f, "{:.0}% of {runs} runs ended in a value\n{fired}", 100.0 * self.value_share())
    }
}
