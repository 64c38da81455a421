//! What a rule is, and sets of rules.

use castopt_ir::Op;

use super::RULES;
use crate::engine::{Editor, Rewrite, Simplify};

/// A named rewrite.
#[derive(Debug)]
pub struct Rule {
    /// The name that `--enable`, `--disable` and remarks use.
    pub name: &'static str,
    /// The group that `--passes` selects it by.
    pub group: &'static str,
    /// What it does, in a line.
    pub rewrite: &'static str,
    pub(crate) action: Action,
}

#[derive(Debug)]
pub(crate) enum Action {
    /// Proposes a replacement for an instruction that has one of the opcodes in `roots`. It is
    /// tried only where `hint` holds, and where one of the first three operands has an opcode in
    /// `operands`, unless that is empty. `simplify` does the same for what other rules build.
    Rewrite { roots: Ops, operands: Ops, hint: Hint, rewrite: Rewrite, simplify: Option<Simplify> },
    /// Works on the whole function, before the census and again when nothing is left to fold.
    Prepare(fn(&mut Editor)),
    /// Takes away what has been found dead.
    Clear(fn(&mut Editor)),
}

/// What a row of the table may ask of what comes before an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Hint {
    /// Nothing.
    Anywhere = 0,
    /// It is a cast, or is computed from one.
    AfterCast = 1,
    /// Casts feed it in its own width, by several paths.
    AfterCasts = 2,
    /// It is a cast of an `i1`, or is computed from one.
    AfterBoolean = 4,
    /// Its first three operands are constants.
    OnConstants = 8,
    /// It gives a vector, or its first operand is one or is taken out of one.
    OnLanes = 16,
}

impl Hint {
    pub fn name(self) -> &'static str {
        match self {
            Self::Anywhere => "Anywhere",
            Self::AfterCast => "AfterCast",
            Self::AfterCasts => "AfterCasts",
            Self::AfterBoolean => "AfterBoolean",
            Self::OnConstants => "OnConstants",
            Self::OnLanes => "OnLanes",
        }
    }
}

/// Lists of opcodes, so that a row of the table can name a whole class of them.
type Ops = &'static [&'static [Op]];

impl Rule {
    /// The group of the rules that are wrong on some programs, and are off unless asked for.
    pub const UNSAFE_GROUP: &str = "unsafe";

    /// The group of `promote-slots`, which is off unless asked for: `llc -O0` runs phis slower
    /// than slots.
    pub const SLOTS_GROUP: &str = "slots";

    /// The rule with this name.
    pub fn named(name: &str) -> Option<&'static Self> {
        RULES.iter().find(|rule| rule.name == name)
    }

    /// The names of the groups, in the order of the table.
    pub fn groups() -> impl Iterator<Item = &'static str> {
        RULES.chunk_by(|a, b| a.group == b.group).map(|rules| rules[0].group)
    }

    /// Whether the rule runs unless it is disabled.
    pub fn is_default(&self) -> bool {
        self.group != Self::UNSAFE_GROUP && self.group != Self::SLOTS_GROUP
    }

    /// The opcodes of the instructions that the rule replaces; none if it works on a whole function.
    pub fn roots(&self) -> impl Iterator<Item = Op> + use<> {
        let roots = if let Action::Rewrite { roots, .. } = self.action { roots } else { &[] };
        roots.iter().copied().flatten().copied()
    }

    pub(crate) fn index(&self) -> usize {
        RULES.element_offset(self).expect("every rule is in the table")
    }
}

/// A set of rules. The default is every rule that is always right, but for `promote-slots`.
///
/// ```
/// use castopt_passes::{Rule, RuleSet};
///
/// let mut pairs: RuleSet = RuleSet::group("pairs").unwrap();
/// pairs.insert(Rule::named("dead-instruction").unwrap());
/// assert!(pairs.iter().any(|rule| rule.name == "cast-pair"));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RuleSet([u64; RULES.len().div_ceil(64)]);

impl RuleSet {
    /// No rules.
    pub const NONE: Self = Self([0; _]);

    /// The rules of a group, if there is one of that name.
    pub fn group(name: &str) -> Option<Self> {
        Some(RULES.iter().filter(|rule| rule.group == name).collect())
            .filter(|&set| set != Self::NONE)
    }

    /// Adds a rule.
    pub fn insert(&mut self, rule: &Rule) {
        self.0[rule.index() / 64] |= 1 << (rule.index() % 64);
    }

    /// Takes a rule out.
    pub fn remove(&mut self, rule: &Rule) {
        self.0[rule.index() / 64] &= !(1 << (rule.index() % 64));
    }

    /// Whether the set has a rule.
    pub fn contains(self, rule: &Rule) -> bool {
        self.0[rule.index() / 64] >> (rule.index() % 64) & 1 != 0
    }

    /// The rules, in the order of the table.
    #[inline]
    pub fn iter(self) -> impl Iterator<Item = &'static Rule> {
        let (mut words, mut first) = (self.0, 0);
        std::iter::from_fn(move || {
            while *words.get(first / 64)? == 0 {
                first += 64;
            }
            let word = &mut words[first / 64];
            let index = first + word.trailing_zeros() as usize;
            *word &= *word - 1;
            RULES.get(index)
        })
    }
}

impl Default for RuleSet {
    fn default() -> Self {
        RULES.iter().filter(|rule| rule.is_default()).collect()
    }
}

impl<'a> FromIterator<&'a Rule> for RuleSet {
    fn from_iter<I: IntoIterator<Item = &'a Rule>>(rules: I) -> Self {
        let mut set = Self::NONE;
        rules.into_iter().for_each(|rule| set.insert(rule));
        set
    }
}

impl std::ops::BitOr for RuleSet {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self(std::array::from_fn(|word| self.0[word] | other.0[word]))
    }
}

impl std::ops::BitAnd for RuleSet {
    type Output = Self;

    #[inline]
    fn bitand(self, other: Self) -> Self {
        Self(std::array::from_fn(|word| self.0[word] & other.0[word]))
    }
}
