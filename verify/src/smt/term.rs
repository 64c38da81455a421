//! SMT terms, shared by hash-consing, so that code common to two functions is one term.

use std::cell::RefCell;
use std::fmt;
use std::rc::Rc;

use castopt_ir::{FloatFormat, Int};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Sort {
    Bool,
    Bits(u32),
    Float(FloatFormat),
}

/// The bits in a format's exponent and in its significand, as SMT-LIB counts them.
pub(super) fn float_shape(format: FloatFormat) -> (u32, u32) {
    ((format.max_exponent() + 1).ilog2() + 1, format.precision())
}

impl fmt::Display for Sort {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Bool => f.write_str("Bool"),
            Self::Bits(width) => write!(f, "(_ BitVec {width})"),
            Self::Float(format) => {
                let (exponent, significand) = float_shape(format);
                write!(f, "(_ FloatingPoint {exponent} {significand})")
            }
        }
    }
}

/// Whose choice a variable is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Side {
    Before,
    After,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Head {
    /// A literal or an operator of SMT-LIB.
    Builtin(Rc<str>),
    /// An unknown constant or function that both sides share, by a name of ours.
    Unknown(Rc<str>),
    /// A value that one side is free to choose; if `per_use`, afresh at each use.
    Choice { side: Side, per_use: bool, serial: u32 },
    /// The bits of the float that is its argument; anything for a NaN.
    BitsOf,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Node {
    pub head: Head,
    pub arguments: SmallVec<[u32; 3]>,
    pub sort: Sort,
    /// Whether it depends on a choice that is made afresh at each use.
    pub has_undef: bool,
    /// Whether it depends on a choice of the first function.
    pub is_chosen_before: bool,
}

/// All terms of one problem. A term's arguments have lower ids than it.
#[derive(Default)]
pub(super) struct Terms {
    nodes: RefCell<Vec<Node>>,
    ids: RefCell<FxHashMap<Node, u32>>,
}

#[derive(Clone, Copy)]
pub(super) struct Term<'t> {
    pub terms: &'t Terms,
    pub id: u32,
}

impl PartialEq for Term<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl Terms {
    pub fn len(&self) -> usize {
        self.nodes.borrow().len()
    }

    pub fn node(&self, id: u32) -> Node {
        self.nodes.borrow()[id as usize].clone()
    }

    fn intern(&self, head: Head, arguments: &[Term<'_>], sort: Sort) -> Term<'_> {
        let mut nodes = self.nodes.borrow_mut();
        let inherits =
            |flag: fn(&Node) -> bool| arguments.iter().any(|term| flag(&nodes[term.id as usize]));
        let node = Node {
            has_undef: matches!(head, Head::Choice { per_use: true, .. })
                || inherits(|node| node.has_undef),
            is_chosen_before: matches!(head, Head::Choice { side: Side::Before, .. })
                || inherits(|node| node.is_chosen_before),
            arguments: arguments.iter().map(|term| term.id).collect(),
            head,
            sort,
        };
        let id = *self.ids.borrow_mut().entry(node).or_insert_with_key(|node| {
            nodes.push(node.clone());
            nodes.len() as u32 - 1
        });
        Term { terms: self, id }
    }

    /// A term, simplified where truth values and equal arguments allow.
    pub fn make<'t>(&'t self, head: Head, arguments: &[Term<'t>], sort: Sort) -> Term<'t> {
        let Head::Builtin(name) = &head else { return self.intern(head, arguments, sort) };
        match (&**name, arguments) {
            ("not", [x]) if let Some(truth) = x.truth() => self.bool(!truth),
            ("not", [x]) if let Some(inner) = x.negated() => inner,
            ("and" | "or", &[a, b]) => {
                let decisive = &**name == "or";
                let is = |term: Term<'_>, truth| term.truth() == Some(truth);
                let are_opposite = a.negated() == Some(b) || b.negated() == Some(a);
                if is(a, decisive) || is(b, decisive) || are_opposite {
                    self.bool(decisive)
                } else if is(a, !decisive) {
                    b
                } else if is(b, !decisive) || a == b {
                    a
                } else {
                    self.intern(head, arguments, sort)
                }
            }
            ("=", [a, b]) if a == b => self.bool(true),
            ("ite", &[condition, yes, no]) if yes == no || condition.truth() == Some(true) => yes,
            ("ite", &[condition, _, no]) if condition.truth() == Some(false) => no,
            _ => self.intern(head, arguments, sort),
        }
    }

    pub fn apply<'t>(&'t self, operator: &str, arguments: &[Term<'t>], sort: Sort) -> Term<'t> {
        self.make(Head::Builtin(operator.into()), arguments, sort)
    }

    /// The shared unknown with this name and these sorts, applied to `arguments`.
    pub fn unknown<'t>(&'t self, name: &str, arguments: &[Term<'t>], sort: Sort) -> Term<'t> {
        self.intern(Head::Unknown(name.into()), arguments, sort)
    }

    pub fn choice(&self, side: Side, per_use: bool, sort: Sort) -> Term<'_> {
        self.intern(Head::Choice { side, per_use, serial: self.len() as u32 }, &[], sort)
    }

    pub fn bool(&self, truth: bool) -> Term<'_> {
        self.apply(if truth { "true" } else { "false" }, &[], Sort::Bool)
    }

    pub fn int(&self, int: &Int) -> Term<'_> {
        self.apply(
            &format!("(_ bv{} {})", int.to_big(false), int.width()),
            &[],
            Sort::Bits(int.width()),
        )
    }

    pub fn number(&self, width: u32, value: u64) -> Term<'_> {
        self.int(&Int::new(width, value.into()))
    }

    pub fn any<'t>(&'t self, terms: impl IntoIterator<Item = Term<'t>>) -> Term<'t> {
        terms.into_iter().fold(self.bool(false), |any, term| any | term)
    }

    pub fn all<'t>(&'t self, terms: impl IntoIterator<Item = Term<'t>>) -> Term<'t> {
        terms.into_iter().fold(self.bool(true), |all, term| all & term)
    }

    /// The ids of `roots` and all under them, as far as `follow` lets the walk go, in order.
    pub fn cone(&self, roots: &[Term<'_>], follow: fn(&Node) -> bool) -> Vec<u32> {
        let nodes = self.nodes.borrow();
        let (mut pending, mut seen) =
            (Vec::from_iter(roots.iter().map(|term| term.id)), FxHashSet::default());
        while let Some(id) = pending.pop() {
            if follow(&nodes[id as usize]) && seen.insert(id) {
                pending.extend(&nodes[id as usize].arguments);
            }
        }
        let mut ids = Vec::from_iter(seen);
        ids.sort_unstable();
        ids
    }

    /// Rewrites `roots` with `replace`'s term for each choice that `follow` leads to.
    pub fn substitute<'t>(
        &'t self,
        roots: &mut [Term<'t>],
        follow: fn(&Node) -> bool,
        mut replace: impl FnMut(Term<'t>) -> Term<'t>,
    ) {
        let mut new: FxHashMap<u32, Term<'t>> = FxHashMap::default();
        for id in self.cone(roots, follow) {
            let Node { head, arguments, sort, .. } = self.node(id);
            let updated = |old: Term<'t>| new.get(&old.id).copied().unwrap_or(old);
            let arguments: Vec<_> =
                arguments.iter().map(|&id| updated(Term { terms: self, id })).collect();
            let term = match head {
                Head::Choice { .. } => replace(Term { terms: self, id }),
                _ => self.make(head, &arguments, sort),
            };
            new.insert(id, term);
        }
        roots.iter_mut().for_each(|root| *root = new.get(&root.id).copied().unwrap_or(*root));
    }
}

impl<'t> Term<'t> {
    fn read<T>(self, read: impl FnOnce(&Node) -> T) -> T {
        read(&self.terms.nodes.borrow()[self.id as usize])
    }

    pub fn sort(self) -> Sort {
        self.read(|node| node.sort)
    }

    pub fn is_chosen_before(self) -> bool {
        self.read(|node| node.is_chosen_before)
    }

    /// The width of a bit-vector.
    pub fn width(self) -> u32 {
        if let Sort::Bits(width) = self.sort() { width } else { 0 }
    }

    fn is(self, name: &str) -> bool {
        self.read(|node| matches!(&node.head, Head::Builtin(own) if &**own == name))
    }

    /// The truth value that this is, if it is a literal.
    pub fn truth(self) -> Option<bool> {
        (self.is("true") || self.is("false")).then(|| self.is("true"))
    }

    /// How many bits are set, if this is a literal bit-vector or an extension of one.
    pub fn literal_ones(self) -> Option<u64> {
        let Node { head: Head::Builtin(text), arguments, .. } = self.terms.node(self.id) else {
            return None;
        };
        if text.contains("_extend ") {
            return Self { id: arguments[0], ..self }.literal_ones();
        }
        let digits = text.strip_prefix("(_ bv")?.split(' ').next()?;
        Some(digits.parse::<num_bigint::BigUint>().ok()?.count_ones())
    }

    fn negated(self) -> Option<Self> {
        self.is("not").then(|| Self { id: self.read(|node| node.arguments[0]), ..self })
    }
}
