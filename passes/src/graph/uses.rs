//! The users of each value.

use castopt_ir::{Op, Value};
use cranelift_entity::EntityRef;
use smallvec::SmallVec;

use super::{Graph, Node};

/// How many uses are few enough to look at them all.
pub const FEW: usize = 32;

bitflags::bitflags! {
    /// The users that are often looked for.
    #[derive(Clone, Copy, Default)]
    pub struct UserKind: u8 {
        const CAST = 1;
        const COMPARE = 2;
    }
}

impl UserKind {
    #[inline]
    pub(super) fn of(op: Op) -> Self {
        match op {
            Op::ICmp => Self::COMPARE,
            _ if op.is_cast() => Self::CAST,
            _ => Self::empty(),
        }
    }
}

/// One more than the slot of a use; zero for none.
pub type LinkId = u32;

/// A use of a value, in the list of them all. There is one for each operand slot.
#[derive(Clone, Copy)]
pub struct Link {
    user: Value,
    previous: LinkId,
    next: LinkId,
}

/// Whether the uses of such a value are counted and listed. Constants and labels never die.
#[inline]
pub(super) fn is_counted(op: Op) -> bool {
    !matches!(op, Op::Const | Op::Label)
}

impl Node {
    #[inline(always)]
    pub(super) fn add_use(&mut self, links: &mut [Link], user: Value, slot: usize) {
        let next = std::mem::replace(&mut self.first_use, slot as u32 + 1);
        links[slot] = Link { user, previous: 0, next };
        if let Some(second) = links.get_mut((next as usize).wrapping_sub(1)) {
            second.previous = slot as u32 + 1;
        }
        self.uses += 1;
    }

    #[inline]
    pub(super) fn remove_use(&mut self, links: &mut [Link], slot: usize) {
        let Link { previous, next, .. } = links[slot];
        match links.get_mut((previous as usize).wrapping_sub(1)) {
            Some(link) => link.next = next,
            None => self.first_use = next,
        }
        if let Some(link) = links.get_mut((next as usize).wrapping_sub(1)) {
            link.previous = previous;
        }
        self.uses -= 1;
    }
}

impl Graph {
    /// How many operands are `value`. This is not watched: see [`Graph::watch_users`].
    #[inline]
    pub fn use_count(&self, value: Value) -> u32 {
        self.node(value).uses
    }

    /// Whether `value` is used more than once.
    #[inline]
    pub fn is_shared(&self, value: Value) -> bool {
        self.watch_users(value, 1);
        self.use_count(value) > 1
    }

    /// The user in each use of `value`, in no fixed order, if there are at most `limit`.
    #[inline]
    pub fn users_up_to(&self, value: Value, limit: usize) -> Option<impl Iterator<Item = Value>> {
        self.watch_users(value, limit);
        let mut link = self.node(value).first_use;
        let next = move || self.follow(&mut link).map(|(user, _)| user);
        (self.use_count(value) as usize <= limit).then(|| std::iter::from_fn(next))
    }

    /// The user in each use of `value`; none if there are too many to look at.
    #[inline]
    pub fn users(&self, value: Value) -> impl Iterator<Item = Value> {
        self.users_up_to(value, FEW).into_iter().flatten()
    }

    /// Those of [`Graph::users`] that are casts, or compares. The reader is woken only for one more
    /// of them, so it must have no use for fewer.
    #[inline]
    pub fn users_of_kind(&self, value: Value, kind: UserKind) -> impl Iterator<Item = Value> {
        let node = self.node(value);
        let are_few = node.uses as usize <= FEW;
        node.kinds_that_matter.set(node.kinds_that_matter.get() | kind);
        self.watch_users(value, if are_few { 0 } else { FEW });
        let mut link = if are_few { node.first_use } else { 0 };
        let users = std::iter::from_fn(move || self.follow(&mut link).map(|(user, _)| user));
        users.filter(move |&user| kind.intersects(UserKind::of(self.op(user))))
    }

    /// Whether `value` has few enough users to look at, and `holds` is true of each.
    pub fn all_users(&self, value: Value, holds: impl FnMut(Value) -> bool) -> bool {
        self.users_up_to(value, FEW).is_some_and(|mut users| users.all(holds))
    }

    /// Each of [`Graph::users`] once, in the order in which they run.
    pub fn distinct_users(&self, value: Value) -> SmallVec<[Value; FEW]> {
        let mut users: SmallVec<_> = self.users(value).collect();
        users.sort_unstable_by_key(|&user| (self.position(user), user));
        users.dedup();
        users
    }

    /// Changes the count of uses alone, to see what rules would make of it. Returns the true one.
    pub fn pretend_use_count(&mut self, value: Value, uses: u32) -> u32 {
        std::mem::replace(&mut self.node_mut(value).uses, uses)
    }

    /// Makes due each user of `value` for which `is_concerned` holds.
    #[inline]
    pub fn wake_users(&mut self, value: Value, is_concerned: impl Fn(&Self, Value) -> bool) {
        let mut link = self.node(value).first_use;
        while let Some((user, _)) = self.follow(&mut link) {
            if is_concerned(self, user) {
                self.wake(user);
            }
        }
    }

    /// The user and the slot of a link, which moves on to the next.
    #[inline(always)]
    pub(super) fn follow(&self, link: &mut LinkId) -> Option<(Value, usize)> {
        let slot = (*link as usize).wrapping_sub(1);
        let &Link { user, next, .. } = self.links.get(slot)?;
        *link = next;
        Some((user, slot))
    }

    /// Makes sure of a link for each slot. Old links need no clearing, as no list leads to them.
    #[inline]
    pub(super) fn make_links(&mut self) {
        if self.links.len() < self.function.slot_count() {
            let unused = Link { user: Value::new(0), previous: 0, next: 0 };
            self.links.resize(self.function.slot_count(), unused);
        }
    }
}
