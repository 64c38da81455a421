//! One backward walk that finds what is live, who uses it and in what order it runs.

use castopt_ir::{Cost, Effects, Function, Op, Value};
use cranelift_entity::EntityRef;
use smallvec::SmallVec;

use super::{Cx, Info, State};
use crate::rules::DEAD_INSTRUCTION;

#[derive(Default)]
pub struct Census {
    /// The users of each value form a ring, so that two lists join in constant time.
    rings: Vec<(Value, u32)>,
    /// Instructions that were passed as dead and then found to be used around a loop.
    revived: Vec<Value>,
    assumptions: Vec<Value>,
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

        let State { info, census, analyses, dead, options, .. } = &mut *self.state;
        let (function, cfg, info) = (&*self.function, &*self.cfg, &mut info[..]);
        // Unreachable code is never rewritten, and keeps alive what it uses.
        if cfg.reverse_postorder().len() < function.blocks().len() {
            for inst in function
                .blocks()
                .filter(|&block| !cfg.is_reachable(block))
                .flat_map(|block| function.insts(block))
            {
                info[inst.index()].position = UNREACHABLE;
                census.mark_live(function, info, inst);
            }
        }
        let keep_dead = !options.rules.contains(DEAD_INSTRUCTION);
        let mut position = UNREACHABLE;
        for &block in cfg.reverse_postorder().iter().rev() {
            for inst in
                std::iter::successors(function.last_inst(block), |&inst| function.prev_inst(inst))
            {
                position -= 1;
                info[inst.index()].position = position;
                let effects = function.effects(inst);
                if effects.contains(Effects::WRITES) {
                    analyses.memory.note_writer(block, inst);
                } else if effects.is_removable() && info[inst.index()].uses == 0 && !keep_dead {
                    dead.push(inst);
                    continue;
                } else if function.op(inst) == Op::Assume {
                    census.assumptions.push(inst);
                }
                census.mark_live(function, info, inst);
            }
        }
        while let Some(inst) = census.revived.pop() {
            census.mark_live(function, info, inst);
        }
        dead.retain(|inst| !info[inst.index()].live);
        for index in 0..self.state.census.assumptions.len() {
            self.note_assumption(self.state.census.assumptions[index]);
        }
        self.state.census.assumptions.clear();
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
    #[inline(always)]
    fn mark_live(&mut self, function: &Function, info: &mut [Info], inst: Value) {
        let (op, operands) = (function.op(inst), function.operands(inst));
        let own = &mut info[inst.index()];
        own.live = true;
        let (feeds, entries) = (own.near.passed_to_operands(op), self.rings.len());
        let mut is_due = op.is_cast();
        for &operand in operands {
            if !is_counted(function.op(operand)) {
                continue;
            }
            let used = &mut info[operand.index()];
            if used.position != 0 {
                // The operand comes round a loop, too late to call on its phi if it is a cast.
                is_due |= function.op(operand).is_cast();
                self.revived.extend((used.uses == 0 && !used.live).then_some(operand));
            }
            if feeds > 0 {
                used.near.feed(feeds);
            }
            used.uses += 1;
            self.add_user(used, inst);
        }
        let is_constant = self.rings.len() == entries
            && !matches!(op.cost(), Cost::Memory | Cost::Call)
            && op != Op::Alloca;
        if is_due || is_constant {
            info[inst.index()].near.is_due = true;
        }
    }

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
