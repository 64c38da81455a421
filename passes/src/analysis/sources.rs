//! The casts that a value is computed from, at any distance.

use castopt_ir::{Class, Op, Value};

use super::Matcher;

/// Case analysis looks this many steps back for a cast of an `i1`.
const BOOLEAN_REACH: u8 = 5;

/// The casts that a value is computed from. Of what comes round a loop, only a cast itself counts.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Sources {
    /// The one cast that feeds the value in its own width, plus one; zero if none or several do.
    only: u32,
    /// By how many paths casts feed the value in its own width, up to two.
    pub casts: u8,
    /// The widest source of an extension among those; or zero.
    narrow: u8,
    /// The widest source of a `trunc` among those; or zero.
    wide: u8,
    /// How many more steps a cast of an `i1` reaches.
    boolean: u8,
    follows: Follows,
    /// Whether it points into a stack slot that a cast has been stored to.
    pub holds_a_cast: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Follows {
    #[default]
    Nothing,
    /// An address with a cast in an index, which its users do not inherit.
    Index,
    Cast,
}

impl Sources {
    /// Whether the value is a cast, or is computed from one in any type.
    #[inline]
    pub fn follows_a_cast(self) -> bool {
        self.follows != Follows::Nothing
    }

    /// Whether the value is a cast of an `i1`, or is computed from one in a few steps.
    #[inline]
    pub fn follows_a_boolean(self) -> bool {
        self.boolean > 0
    }

    /// Whether different casts feed the value in its own width.
    #[inline]
    pub fn has_several_casts(self) -> bool {
        self.casts > 1 && self.only == 0
    }

    /// The widest type that those casts extend.
    #[inline]
    pub fn extended_width(self) -> Option<u32> {
        (self.narrow > 0).then_some(self.narrow.into())
    }

    /// The widest type that those casts truncate.
    #[inline]
    pub fn truncated_width(self) -> Option<u32> {
        (self.wide > 0).then_some(self.wide.into())
    }

    /// These and the casts that feed another value of the same width.
    #[inline]
    pub fn with(self, other: Self) -> Self {
        let only = match (self.casts, other.casts) {
            (0, _) => other.only,
            (_, 0) => self.only,
            _ if self.only == other.only => self.only,
            _ => 0,
        };
        let (narrow, wide) = (self.narrow.max(other.narrow), self.wide.max(other.wide));
        Self { only, casts: (self.casts + other.casts).min(2), narrow, wide, ..self }
    }
}

impl Matcher {
    /// The casts that `value` is computed from; none for a tentative one.
    #[inline]
    pub fn sources(&self, value: Value) -> Sources {
        self.watch(value);
        self.cached_sources(value)
    }

    /// The same as `root` sees it, whether or not the first walk has come to what is round a loop.
    #[inline]
    pub fn sources_from(&self, root: Value, value: Value) -> Sources {
        match self.position(value) > self.position(root) {
            true => self.sources_round_a_loop(value),
            false => self.sources(value),
        }
    }

    #[inline(always)]
    fn sources_round_a_loop(&self, value: Value) -> Sources {
        if self.op(value).is_cast() { self.sources_of_cast(value) } else { Sources::default() }
    }

    /// The same for the instruction that is being visited, which needs no watching.
    #[inline(always)]
    pub fn cached_sources(&self, value: Value) -> Sources {
        self.sources.get(value.as_u32() as usize).copied().unwrap_or_default()
    }

    #[inline]
    pub(super) fn refresh_sources(&mut self, inst: Value) {
        match self.op(inst) {
            op if op.is_cast() => {
                let (own, x) = (self.sources_of_cast(inst), self.function().operands(inst)[0]);
                let Sources { boolean, holds_a_cast, .. } = self.cached_sources(x);
                let boolean = own.boolean.max(boolean.saturating_sub(1));
                self.set_sources(inst, Sources { boolean, holds_a_cast, ..own });
            }
            op if op.is(Class::PURE) || matches!(op, Op::GetElementPtr | Op::Expect) => {
                self.set_sources(inst, self.inherited_sources(inst))
            }
            Op::Store if self.op(self.function().operands(inst)[0]).is_cast() => {
                let slot = self.object(self.arg(inst, 1));
                if self.op(slot) == Op::Alloca {
                    self.set_sources(slot, Sources { holds_a_cast: true, ..Sources::default() });
                }
            }
            _ => {}
        }
    }

    #[inline(always)]
    fn set_sources(&mut self, value: Value, sources: Sources) {
        if std::mem::replace(&mut self.sources[value.as_u32() as usize], sources) != sources {
            let position = self.position(value);
            self.graph.wake_users(value, |graph, user| graph.position(user) > position);
            self.graph.wake_readers(value);
        }
    }

    #[inline(always)]
    fn sources_of_cast(&self, cast: Value) -> Sources {
        let (op, from) = (self.op(cast), self.ty(self.function().operands(cast)[0]));
        let width = if from.width() <= 128 { from.width() as u8 } else { 0 };
        Sources {
            only: cast.as_u32() + 1,
            casts: 1,
            narrow: if op.is(Class::EXTENSION) { width } else { 0 },
            wide: if op == Op::Trunc { width } else { 0 },
            boolean: if from.is_bool() { BOOLEAN_REACH } else { 0 },
            follows: Follows::Cast,
            holds_a_cast: false,
        }
    }

    #[inline(always)]
    fn inherited_sources(&self, inst: Value) -> Sources {
        let (op, operands) = (self.op(inst), self.function().operands(inst));
        let mut all = Sources::default();
        for &operand in operands {
            let theirs = match op == Op::Phi && self.position(operand) >= self.position(inst) {
                true => self.sources_round_a_loop(operand),
                false => self.cached_sources(operand),
            };
            if theirs.follows == Follows::Cast {
                all.follows = Follows::Cast;
                all.boolean = all.boolean.max(theirs.boolean.saturating_sub(1));
                if self.ty(operand).element() == self.ty(inst).element() {
                    all = all.with(theirs);
                }
            }
        }
        if op == Op::GetElementPtr {
            let base = self.cached_sources(operands[0]);
            all.holds_a_cast = base.holds_a_cast;
            if base.follows != Follows::Cast {
                all.follows = all.follows.min(Follows::Index);
            }
        }
        all
    }
}
