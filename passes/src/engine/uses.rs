//! The users of each value.

use castopt_ir::{Function, Op, Value};
use cranelift_entity::EntityRef;
use smallvec::SmallVec;

use super::Cx;

/// How many users are few enough to look at them all.
const FEW: usize = 32;

/// The uses of each value form a ring, so that two lists join in constant time.
#[derive(Default)]
pub struct Rings {
    /// For each operand slot, its instruction and the next slot in its ring.
    links: Vec<(Value, u32)>,
}

/// A ring, by the slot of its latest use.
#[derive(Clone, Copy)]
pub struct Ring(u32);

impl Default for Ring {
    #[inline]
    fn default() -> Self {
        Self(u32::MAX)
    }
}

impl Rings {
    /// Makes sure of a link for each slot. Old links need no clearing, as no ring leads to them.
    #[inline]
    pub fn make_room(&mut self, function: &Function) {
        if self.links.len() < function.slot_count() {
            self.links.resize(function.slot_count(), (Value::new(0), 0));
        }
    }

    #[inline]
    pub fn add(&mut self, ring: &mut Ring, user: Value, slot: usize) {
        let latest = self.links.get_mut(ring.0 as usize);
        let first = latest.map_or(slot as u32, |link| std::mem::replace(&mut link.1, slot as u32));
        self.links[slot] = (user, first);
        *ring = Ring(slot as u32);
    }

    /// Each user in a ring with its slot, oldest first.
    #[inline]
    fn walk(&self, ring: Ring) -> impl Iterator<Item = (Value, usize)> {
        let mut at = ring;
        std::iter::from_fn(move || {
            let slot = self.links.get(at.0 as usize)?.1;
            at = if slot == ring.0 { Ring::default() } else { Ring(slot) };
            Some((self.links[slot as usize].0, slot as usize))
        })
    }

    fn join(&mut self, ours: Ring, theirs: Ring) -> Ring {
        match self.links.get_disjoint_mut([ours.0 as usize, theirs.0 as usize]) {
            Ok([a, b]) => {
                std::mem::swap(&mut a.1, &mut b.1);
                ours
            }
            // One of the two is empty.
            Err(_) => Ring(ours.0.min(theirs.0)),
        }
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
        self.rings.walk(self.info(value).users).map(|(user, _)| user)
    }

    /// The instructions that use `value`, if there are few enough to look at them all.
    pub fn users(&self, value: Value) -> Option<impl Iterator<Item = Value>> {
        let all_few = self.uses(value) as usize <= FEW && self.past_users(value).nth(FEW).is_none();
        all_few.then(|| self.past_users(value).filter(|&user| self.block_of(user).is_some()))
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
        let Self { info, rings, .. } = self;
        for (user, _) in rings.walk(info[value.index()].users) {
            info[user.index()].near.is_due = true;
        }
    }

    /// Enters a new or edited instruction among the users of its operands.
    pub(super) fn enlist(&mut self, inst: Value) {
        let Self { function, info, rings, .. } = self;
        rings.make_room(function);
        for (slot, &operand) in function.operand_slots(inst).zip(function.operands(inst)) {
            if is_counted(function.op(operand)) {
                rings.add(&mut info[operand.index()].users, inst, slot);
            }
        }
    }

    /// Makes the users of `old`, which has been replaced, those of `new`, and due for a visit.
    pub(super) fn hand_over_uses(&mut self, old: Value, new: Value) {
        let Self { function, info, rings, .. } = self;
        let theirs = std::mem::take(&mut info[old.index()].users);
        for (user, slot) in rings.walk(theirs) {
            function.resolve_slot(slot);
            info[user.index()].near.is_due = true;
        }
        info[new.index()].users = rings.join(info[new.index()].users, theirs);
    }
}
