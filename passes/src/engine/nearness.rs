//! How near a value is to a cast. Rules are tried only where a cast is within reach.

use castopt_ir::{Cost, Format, Op, Value};

use super::Cx;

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
    /// The number of paths by which casts feed the value.
    pub casts: u8,
    /// The widest source of an extension that feeds the value in its own width; or zero.
    pub narrow: u8,
    /// The widest source of a `trunc` that feeds the value in its own width; or zero.
    pub wide: u8,
    /// How much reach is left of the nearest cast of an `i1` that the value is computed from.
    pub boolean: u8,
}

impl Nearness {
    #[inline]
    pub(super) fn passed_to_operands(self, is_cast: bool) -> u8 {
        if is_cast { REACH_BEFORE } else { self.before.saturating_sub(1) }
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

    #[inline]
    pub fn merge(&mut self, other: Self) {
        self.casts = self.casts.saturating_add(other.casts);
        self.narrow = self.narrow.max(other.narrow);
        self.wide = self.wide.max(other.wide);
    }
}

impl Cx<'_> {
    /// Brings an instruction's operands and nearness up to date, and says if it is worth a rule.
    #[inline]
    pub fn is_near_a_cast(&mut self, inst: Value) -> bool {
        self.function.resolve_operands(inst);
        let op = self.op(inst);
        if op.is_cast() {
            self.info_mut(inst).near = self.nearness_of_cast(inst);
            return true;
        }
        if op == Op::Store {
            self.note_stored_cast(inst);
        }
        let (mut reach, mut all_constant) = (0, true);
        for &operand in self.operands(inst) {
            let op = self.op(operand);
            reach =
                reach.max(if op.is_cast() { REACH_AFTER } else { self.info(operand).near.after });
            all_constant &= !op.is_inst() && op != Op::Param;
        }
        if reach > 1 {
            self.info_mut(inst).near = self.nearness_after(inst, reach - 1);
        }
        // An address is too far from a cast in its index for any user but a compare.
        let compares_addresses =
            op == Op::ICmp && self.operands(inst).iter().any(|&x| self.op(x) == Op::GetElementPtr);
        reach > 0 || all_constant || compares_addresses || self.info(inst).near.feeds_a_cast()
    }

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
        Nearness { after: REACH_AFTER, casts: 1, narrow, wide, boolean, ..self.info(cast).near }
    }

    fn nearness_after(&self, inst: Value, after: u8) -> Nearness {
        let (op, element) = (self.op(inst), self.ty(inst).element());
        let mut near = Nearness { before: self.info(inst).near.before, ..Nearness::default() };
        let indexed =
            op == Op::GetElementPtr && !self.info(self.arg(inst, 0)).near.follows_a_cast();
        if indexed
            || matches!(op.cost(), Cost::Memory | Cost::Call)
            || op.format() == Format::Alloca
        {
            return near;
        }
        near.after = after;
        let booleans = self.operands(inst).iter().map(|&operand| self.info(operand).near.boolean);
        near.boolean = booleans.max().unwrap_or(0).saturating_sub(1);
        for &operand in
            self.operands(inst).iter().filter(|&&operand| self.ty(operand).element() == element)
        {
            // An operand on a back edge has not been visited yet.
            near.merge(if self.op(operand).is_cast() {
                self.nearness_of_cast(operand)
            } else {
                self.info(operand).near
            });
        }
        near
    }

    /// Marks a stack slot that holds a cast, so that its loads are looked at.
    fn note_stored_cast(&mut self, store: Value) {
        let [value, pointer] = self.args(store);
        if self.op(value).is_cast() {
            let object = self.object(pointer);
            if self.op(object) == Op::Alloca {
                self.info_mut(object).near.after = REACH_BEFORE;
            }
        }
    }
}
