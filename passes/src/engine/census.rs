//! One backward walk that finds what is live, who uses it and in what order it runs.

use castopt_ir::{Cost, Effects, Op, Value};
use cranelift_entity::EntityRef;
use smallvec::SmallVec;

use super::{Cx, Info};
use crate::rules::DEAD_INSTRUCTION;

#[derive(Default)]
pub struct Census {
    /// The users of each value form a ring, so that two lists join in constant time.
    rings: Vec<(Value, u32)>,
    /// Instructions that were passed as dead and then found to be used around a loop.
    revived: Vec<Value>,
}

/// A place in the ring whose newest entry is `last`.
pub struct Cursor {
    entry: u32,
    last: u32,
}

/// The position of an instruction that never runs.
const UNREACHABLE: u32 = u32::MAX;

impl Cx<'_> {
    /// Starts all use counts and analyses afresh, and lists the dead instructions.
    pub fn take_census(&mut self) {
        let count = self.value_count();
        self.state.info.clear();
        self.state.info.resize(count, Info::default());
        self.state.census.rings.clear();
        self.state.dead.clear();
        self.state.analyses.reset(self.function);
        self.state.proposal.forget_function();

        if self.cfg.reverse_postorder().len() < self.blocks().len() {
            self.count_unreachable_code();
        }
        let keep_dead = !self.state.options.rules.contains(DEAD_INSTRUCTION);
        let mut position = UNREACHABLE;
        for index in (0..self.cfg.reverse_postorder().len()).rev() {
            let block = self.cfg.reverse_postorder()[index];
            let mut next = self.last_inst(block);
            while let Some(inst) = next {
                next = self.prev_inst(inst);
                position -= 1;
                self.info_mut(inst).position = position;
                let effects = self.effects(inst);
                if self.uses(inst) > 0 || !effects.is_removable() || keep_dead {
                    self.mark_live(inst);
                } else {
                    self.state.dead.push(inst);
                }
                if effects.contains(Effects::WRITES) {
                    self.state.analyses.memory.note_writer(block, inst);
                } else if self.op(inst) == Op::Assume {
                    self.note_assumption(inst);
                }
            }
        }
        while let Some(inst) = self.state.census.revived.pop() {
            self.mark_live(inst);
        }
        let info = &self.state.info;
        self.state.dead.retain(|inst| !info[inst.index()].live);
    }

    /// Unreachable code is never rewritten, and keeps alive what it uses.
    fn count_unreachable_code(&mut self) {
        for block in self.blocks() {
            let mut next = self.first_inst(block).filter(|_| !self.cfg.is_reachable(block));
            while let Some(inst) = next {
                next = self.next_inst(inst);
                self.info_mut(inst).position = UNREACHABLE;
                self.mark_live(inst);
            }
        }
    }

    #[inline(always)]
    fn mark_live(&mut self, inst: Value) {
        if self.is_changed() {
            self.function.resolve_operands(inst);
        }
        let op = self.op(inst);
        let (info, census) = (&mut self.state.info[..], &mut self.state.census);
        let feeds = info[inst.index()].near.passed_to_operands(op.is_cast());
        let (mut is_due, mut all_constant) = (op.is_cast(), true);
        for &operand in self.function.operands(inst) {
            if !is_counted(self.function.op(operand)) {
                continue;
            }
            all_constant = false;
            let used = &mut info[operand.index()];
            if used.position != 0 && used.uses == 0 && !used.live {
                census.revived.push(operand);
            }
            // A cast on a back edge is visited too late to call on its phi.
            is_due |= used.position != 0 && self.function.op(operand).is_cast();
            used.uses += 1;
            used.near.feed(feeds);
            census.add_user(used, inst);
        }
        let own = &mut info[inst.index()];
        own.live = true;
        own.near.is_due |= is_due || all_constant && op.cost() < Cost::Call && op != Op::Alloca;
    }

    /// Whether uses of `value` are counted and listed.
    #[inline]
    pub(super) fn is_counted(&self, value: Value) -> bool {
        is_counted(self.op(value))
    }

    /// The start of a walk over [`Cx::past_users`] that borrows nothing.
    #[inline]
    pub(super) fn cursor(&self, value: Value) -> Cursor {
        let last = self.info(value).users;
        Cursor { entry: last, last }
    }

    #[inline]
    pub(super) fn next_user(&self, cursor: &mut Cursor) -> Option<Value> {
        self.state.census.next_user(cursor)
    }

    /// How many operands of live instructions are `value`, which is an instruction or a parameter.
    #[inline]
    pub fn uses(&self, value: Value) -> u32 {
        self.info(value).uses
    }

    /// Each instruction that has used `value` since the census, once for each use. Some may have
    /// been removed since; they are left in so that `take` bounds the work.
    pub fn past_users(&self, value: Value) -> impl Iterator<Item = Value> {
        let mut cursor = self.cursor(value);
        std::iter::from_fn(move || self.next_user(&mut cursor))
    }

    /// The instructions that use `value`, if there are few enough to look at them all.
    pub fn users(&self, value: Value) -> Option<impl Iterator<Item = Value>> {
        const FEW: usize = 32;
        let all_few = self.past_users(value).nth(FEW).is_none();
        all_few.then(|| self.past_users(value).filter(|&user| self.block_of(user).is_some()))
    }

    /// Each of [`Cx::users`] once; none if there are too many.
    pub fn distinct_users(&self, value: Value) -> SmallVec<[Value; 32]> {
        let mut users: SmallVec<_> = self.users(value).into_iter().flatten().collect();
        users.sort_unstable();
        users.dedup();
        users
    }

    /// Whether `inst` has always run when `later` is reached. Both are in blocks.
    #[inline]
    pub fn precedes(&self, inst: Value, later: Value) -> bool {
        self.info(inst).position < self.info(later).position
            && self
                .block_of(inst)
                .zip(self.block_of(later))
                .is_some_and(|(a, b)| self.cfg.dominates(a, b))
    }

    /// Enters a new or edited instruction among the users of its operands.
    pub(super) fn enlist(&mut self, inst: Value) {
        for &operand in self
            .function
            .operands(inst)
            .iter()
            .filter(|&&operand| is_counted(self.function.op(operand)))
        {
            self.state.census.add_user(&mut self.state.info[operand.index()], inst);
        }
    }

    /// Hands the users of `old` to `new`.
    pub(super) fn merge_users(&mut self, old: Value, new: Value) {
        let (theirs, ours) = (std::mem::take(&mut self.info_mut(old).users), self.info(new).users);
        if ours == 0 {
            self.info_mut(new).users = theirs;
        } else if theirs != 0 {
            self.state.census.swap_links(ours, theirs);
        }
    }
}

/// Constants and labels never die, so nothing needs their uses.
#[inline]
fn is_counted(op: Op) -> bool {
    !matches!(op, Op::Const | Op::Label)
}

impl Census {
    #[inline]
    fn next_user(&self, cursor: &mut Cursor) -> Option<Value> {
        let next = self.rings.get((cursor.entry as usize).wrapping_sub(1))?.1;
        cursor.entry = if next == cursor.last { 0 } else { next };
        Some(self.rings[next as usize - 1].0)
    }

    #[inline]
    fn add_user(&mut self, used: &mut Info, user: Value) {
        let entry = self.rings.len() as u32 + 1;
        let next = match used.users {
            0 => entry,
            last => std::mem::replace(&mut self.rings[last as usize - 1].1, entry),
        };
        self.rings.push((user, next));
        used.users = entry;
    }

    /// Joins the rings that hold two entries.
    fn swap_links(&mut self, a: u32, b: u32) {
        let (a, b) = (a as usize - 1, b as usize - 1);
        (self.rings[a].1, self.rings[b].1) = (self.rings[b].1, self.rings[a].1);
    }
}
