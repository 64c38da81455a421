//! The users of each value.

use castopt_ir::{Op, Value};
use cranelift_entity::EntityRef;
use smallvec::SmallVec;

use super::Cx;

/// How many users are few enough to look at them all.
const FEW: usize = 32;

/// A use of a value, and the way to the next. There is one for each operand slot.
#[derive(Clone, Copy)]
pub struct Link {
    user: Value,
    rest: Uses,
}

/// A list of uses, by one more than the slot of the first. The census lists them in the order in
/// which they run, and later ones go in front.
#[derive(Clone, Copy, Default)]
pub struct Uses(u32);

impl Uses {
    /// Puts the use in `slot` first.
    #[inline]
    pub fn push(&mut self, links: &mut [Link], user: Value, slot: usize) {
        links[slot] = Link { user, rest: std::mem::replace(self, Self(slot as u32 + 1)) };
    }

    /// Takes the first user, with its slot.
    #[inline]
    fn pop(&mut self, links: &[Link]) -> Option<(Value, usize)> {
        let slot = (self.0 as usize).wrapping_sub(1);
        let link = links.get(slot)?;
        *self = link.rest;
        Some((link.user, slot))
    }
}

/// Whether the uses of such a value are counted and listed. Constants and labels never die.
#[inline]
pub(super) fn is_counted(op: Op) -> bool {
    !matches!(op, Op::Const | Op::Label)
}

impl Cx {
    /// How many operands of live instructions are `value`, which is an instruction or a parameter.
    #[inline]
    pub fn uses(&self, value: Value) -> u32 {
        self.info(value).uses
    }

    /// Each instruction that has used `value` since the census, once for each use. Some may have
    /// been removed since; they are left in so that `take` bounds the work.
    #[inline]
    pub fn past_users(&self, value: Value) -> impl Iterator<Item = Value> {
        let mut uses = self.info(value).users;
        std::iter::from_fn(move || Some(uses.pop(&self.links)?.0))
    }

    /// The instructions that use `value`, if there are few enough to look at them all.
    pub fn users(&self, value: Value) -> Option<impl Iterator<Item = Value>> {
        let all_few = self.uses(value) as usize <= FEW && self.past_users(value).nth(FEW).is_none();
        all_few.then(|| self.past_users(value).filter(|&user| self.block_of(user).is_some()))
    }

    /// Whether `value` has few enough users to look at, and `holds` is true of each.
    pub fn all_users(&self, value: Value, holds: impl FnMut(Value) -> bool) -> bool {
        self.users(value).is_some_and(|mut users| users.all(holds))
    }

    /// Each of [`Cx::users`] once; none if there are too many.
    pub fn distinct_users(&self, value: Value) -> SmallVec<[Value; FEW]> {
        let mut users: SmallVec<_> = self.users(value).into_iter().flatten().collect();
        users.sort_unstable();
        users.dedup();
        users
    }

    /// Makes each user of `value` due for a visit.
    #[inline]
    pub(super) fn call_on_users(&mut self, value: Value) {
        let mut uses = self.info(value).users;
        while let Some((user, _)) = uses.pop(&self.links) {
            self.info_mut(user).make_due();
        }
    }

    /// Makes sure of a link for each slot. Old links need no clearing, as no list leads to them.
    #[inline]
    pub(super) fn make_links(&mut self) {
        let unused = Link { user: Value::new(0), rest: Uses::default() };
        self.links.resize(self.links.len().max(self.slot_count()), unused);
    }

    /// Enters a new or edited instruction among the users of its operands, or of their replacements.
    pub(super) fn enlist(&mut self, inst: Value) {
        let Self { function, info, links, .. } = self;
        for slot in function.operand_slots(inst) {
            let operand = function.resolve_slot(slot);
            if is_counted(function.op(operand)) {
                info[operand.index()].users.push(links, inst, slot);
            }
        }
    }

    /// Makes the users of `old`, which has been replaced, those of `new`, and due for a visit.
    pub(super) fn hand_over_uses(&mut self, old: Value, new: Value) {
        let mut uses = std::mem::take(&mut self.info_mut(old).users);
        while let Some((user, slot)) = uses.pop(&self.links) {
            self.function.resolve_slot(slot);
            self.info_mut(user).make_due();
            self.info[new.index()].users.push(&mut self.links, user, slot);
        }
    }
}
