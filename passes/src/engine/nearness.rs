//! How near a value is to a cast. Rules are tried only where a cast is within reach.

use castopt_ir::{Cost, Op, Value};

use super::Cx;
use super::census::computes;

/// A cast is within reach of the values this many steps after it.
const REACH_AFTER: u8 = 8;
/// And of those this many steps before it.
const REACH_BEFORE: u8 = 4;
/// And, if it is a cast of an `i1`, cases are told apart in the values this many steps after it.
const REACH_BOOLEAN: u8 = 5;

/// The casts around a value. These are hints for where to look, never facts.
#[derive(Clone, Copy, Default)]
pub struct Nearness {
    /// How much reach is left of the nearest cast that the value is computed from.
    after: u8,
    /// How much reach is left of the nearest cast that the value feeds.
    before: u8,
    /// The number of paths by which casts feed the value in its own width.
    pub casts: u8,
    /// A tag of the cast that all those paths start from; zero if there are several.
    origin: u8,
    /// The widest source of an extension that feeds the value in its own width; or zero.
    pub narrow: u8,
    /// The widest source of a `trunc` that feeds the value in its own width; or zero.
    pub wide: u8,
    /// How much reach is left of the nearest cast of an `i1` that the value is computed from.
    pub boolean: u8,
}

/// What a row of the rule table may ask of what comes before an instruction.
#[derive(Clone, Copy, Debug)]
pub enum Hint {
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
}

impl Hint {
    /// How many sets of hints there are.
    pub const SETS: usize = 16;
}

impl Nearness {
    #[inline]
    pub(super) fn passed_to_operands(self, op: Op) -> u8 {
        match op {
            _ if op.is_cast() => REACH_BEFORE,
            // A slot of booleans that a cast reads may itself change type.
            Op::Load => u8::from(self.is_cast_by_a_user()),
            Op::Call => 0,
            _ => self.before.saturating_sub(1),
        }
    }

    #[inline]
    pub(super) fn feed(&mut self, reach: u8) {
        self.before = self.before.max(reach);
    }

    /// Whether the value is computed from a cast, or is memory that holds one.
    #[inline]
    pub fn follows_a_cast(self) -> bool {
        self.after > 0
    }

    /// Whether a cast is computed from the value.
    #[inline]
    pub fn feeds_a_cast(self) -> bool {
        self.before > 0
    }

    /// The hints that hold for the value's instruction, as a set of bits.
    #[inline]
    pub fn hints(self) -> usize {
        let hint = |holds, hint: Hint| if holds { hint as usize } else { 0 };
        hint(self.after > 0, Hint::AfterCast)
            | hint(self.casts > 1, Hint::AfterCasts)
            | hint(self.boolean > 0, Hint::AfterBoolean)
    }

    /// Whether different casts feed the value.
    pub fn follows_several_casts(self) -> bool {
        self.casts > 1 && self.origin == 0
    }

    /// Whether one of the value's own users is a cast.
    #[inline]
    pub fn is_cast_by_a_user(self) -> bool {
        self.before == REACH_BEFORE
    }

    #[inline]
    pub fn merge(&mut self, other: Self) {
        self.origin = match (self.casts, other.casts) {
            (0, _) => other.origin,
            (_, 0) => self.origin,
            _ => {
                if self.origin == other.origin {
                    self.origin
                } else {
                    0
                }
            }
        };
        self.casts = self.casts.saturating_add(other.casts);
        self.narrow = self.narrow.max(other.narrow);
        self.wide = self.wide.max(other.wide);
    }
}

impl Cx {
    /// Brings an instruction's nearness up to date, and passes the word to its users.
    #[inline]
    pub fn update_nearness(&mut self, inst: Value) {
        let near = match self.op(inst) {
            op if op.is_cast() => self.nearness_of_cast(inst),
            Op::Store => return self.note_stored_cast(inst),
            op if !computes(op) => return,
            op => {
                let near = self.nearness_after(inst);
                // A cast in an index reaches the address's own users, and no further.
                let is_index =
                    op == Op::GetElementPtr && self.info(self.arg(inst, 0)).near.after <= 1;
                Nearness { after: if is_index { near.after.min(1) } else { near.after }, ..near }
            }
        };
        self.set_nearness(inst, near);
    }

    /// Tells `new` of the casts that `old` fed, and queues the loads that feed one now.
    pub(super) fn pass_on_feeding(&mut self, old: Value, new: Value) {
        self.feed_upstream(new, self.info(old).near.before);
    }

    fn feed_upstream(&mut self, value: Value, reach: u8) {
        let near = self.info(value).near;
        if reach <= near.before
            || self.block_of(value).is_none()
            || self.op(value).cost() == Cost::Call
        {
            return;
        }
        self.info_mut(value).near.feed(reach);
        self.info_mut(value).make_due();
        if self.op(value) == Op::Load {
            self.unvisited.push(value);
        } else if self.op(value) != Op::Phi {
            (0..self.operands(value).len())
                .for_each(|index| self.feed_upstream(self.arg(value, index), reach - 1));
        }
    }

    #[inline(always)]
    fn set_nearness(&mut self, value: Value, near: Nearness) {
        let old = std::mem::replace(&mut self.info_mut(value).near, near);
        if near.follows_a_cast() && !old.follows_a_cast() {
            self.call_on_users(value);
        }
    }

    #[inline(always)]
    fn nearness_of_cast(&self, cast: Value) -> Nearness {
        let source = u8::try_from(self.width(self.arg(cast, 0)))
            .ok()
            .filter(|&width| width <= 128)
            .unwrap_or(0);
        let (narrow, wide) = match self.op(cast) {
            Op::ZExt | Op::SExt => (source, 0),
            Op::Trunc => (0, source),
            _ => (0, 0),
        };
        let x = self.arg(cast, 0);
        let boolean = if self.ty(x).is_bool() {
            REACH_BOOLEAN
        } else {
            self.info(x).near.boolean.saturating_sub(1)
        };
        Nearness {
            after: REACH_AFTER,
            casts: 1,
            origin: (self.info(cast).position % 255 + 1) as u8,
            narrow,
            wide,
            boolean,
            ..self.info(cast).near
        }
    }

    #[inline(always)]
    fn nearness_after(&self, inst: Value) -> Nearness {
        let mut near = Nearness { before: self.info(inst).near.before, ..Nearness::default() };
        for &operand in self.operands(inst) {
            let theirs = match self.info(operand).near {
                // A cast on a back edge has not been visited yet.
                theirs if !theirs.follows_a_cast() && self.op(operand).is_cast() => {
                    self.nearness_of_cast(operand)
                }
                theirs if theirs.after > 1 => theirs,
                _ => continue,
            };
            near.after = near.after.max(theirs.after - 1);
            near.boolean = near.boolean.max(theirs.boolean.saturating_sub(1));
            if self.ty(operand).element() == self.ty(inst).element() {
                near.merge(theirs);
            }
        }
        near
    }

    /// Whether a cast has been stored to the stack slot that `pointer` points into.
    pub fn holds_a_cast(&self, pointer: Value) -> bool {
        let object = self.object(pointer);
        self.op(object) == Op::Alloca && self.info(object).near.follows_a_cast()
    }

    /// Marks a stack slot that holds a cast, so that its loads are looked at.
    fn note_stored_cast(&mut self, store: Value) {
        let [value, pointer] = self.args(store);
        if self.op(value).is_cast() {
            let object = self.object(pointer);
            if self.op(object) == Op::Alloca {
                self.set_nearness(
                    object,
                    Nearness { after: REACH_BEFORE, ..self.info(object).near },
                );
            }
        }
    }
}
