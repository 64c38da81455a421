//! One backward walk that finds what is live, who uses it and in what order it runs.

use castopt_ir::{Cfg, Cost, Effects, Function, Marks, Op, Value};
use cranelift_entity::EntityRef;

use super::choices::makes_a_choice;
use super::uses::{Link, is_counted};
use super::{Cx, Info};
use crate::analysis::Memory;

/// What the census sets aside.
#[derive(Default)]
pub struct Census {
    /// Those that are unused and free of effects, users first but for phis.
    pub dead: Vec<Value>,
    /// Those that were passed as dead and then found to be used around a loop.
    revived: Vec<Value>,
    assumptions: Vec<Value>,
    /// Whether LLVM restricts the operands of some instruction, as it does for `inalloca`.
    pub(super) has_pinned: bool,
    /// Whether some float operation may give either of two results.
    pub(super) has_choices: bool,
}

/// The position of an instruction that never runs.
const UNREACHABLE: u32 = u32::MAX;

impl Cx {
    /// Starts all use counts and analyses afresh, and lists the dead instructions unless they stay.
    pub fn take_census(&mut self, keep_dead: bool) {
        self.make_links();
        let Self { function, cfg, info, links, census, analyses, proposal, .. } = self;
        info.clear();
        info.resize(function.value_count(), Info::default());
        analyses.reset(function);
        proposal.forget_function();

        census.walk(function, cfg, info, links, &mut analyses.memory, keep_dead);
        for index in 0..self.census.assumptions.len() {
            self.note_assumption(self.census.assumptions[index]);
        }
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
}

impl Census {
    // Kept apart from the context, so that the compiler sees that its writes leave `function` alone.
    #[inline(never)]
    fn walk(
        &mut self,
        function: &Function,
        cfg: &Cfg,
        info: &mut [Info],
        links: &mut [Link],
        memory: &mut Memory,
        keep_dead: bool,
    ) {
        let info = &mut info[..function.value_count()];
        self.dead.clear();
        self.assumptions.clear();
        (self.has_pinned, self.has_choices) = (false, false);
        // Unreachable code is never rewritten, and keeps alive what it uses.
        if cfg.reverse_postorder().len() < function.blocks().len() {
            let blocks = function.blocks().filter(|&block| !cfg.is_reachable(block));
            for inst in blocks.flat_map(|block| function.insts(block)) {
                info[inst.index()].position = UNREACHABLE;
                self.mark_live(function, info, links, inst);
            }
        }
        let mut position = UNREACHABLE;
        for &block in cfg.reverse_postorder().iter().rev() {
            let mut next = function.last_inst(block);
            while let Some(inst) = next {
                (next, position) = (function.prev_inst(inst), position - 1);
                info[inst.index()].position = position;
                let effects = function.effects(inst);
                if effects.is_removable() {
                    if info[inst.index()].uses == 0 && !keep_dead {
                        self.dead.push(inst);
                        continue;
                    }
                } else if effects.contains(Effects::WRITES) {
                    memory.note_writer(block, inst);
                    self.has_pinned |= function.marks(inst).contains(Marks::PINNED);
                } else if function.op(inst) == Op::Assume {
                    self.assumptions.push(inst);
                }
                self.mark_live(function, info, links, inst);
            }
        }
        while let Some(inst) = self.revived.pop() {
            self.mark_live(function, info, links, inst);
        }
        self.dead.retain(|inst| !info[inst.index()].is_live());
    }

    /// Counts the uses that `inst` makes, and makes it due if it is a cast or has only constants.
    #[inline(always)]
    fn mark_live(
        &mut self,
        function: &Function,
        info: &mut [Info],
        links: &mut [Link],
        inst: Value,
    ) {
        let (op, own) = (function.op(inst), &mut info[inst.index()]);
        own.set_live(true);
        self.has_choices |= makes_a_choice(function.inst(inst));
        let feeds = own.near.passed_to_operands(op);
        let (mut slot, mut has_variables) = (function.operand_slots(inst).start, false);
        for &operand in function.operands(inst) {
            if is_counted(function.op(operand)) {
                let used = &mut info[operand.index()];
                if used.position != 0 {
                    self.use_round_a_loop(function, info, inst, operand);
                }
                let used = &mut info[operand.index()];
                used.near.feed(feeds);
                used.uses += 1;
                used.users.push(links, inst, slot);
                has_variables = true;
            }
            slot += 1;
        }
        let own = &mut info[inst.index()];
        if op.is_cast() || own.near.feeds_a_cast() || !has_variables && computes(op) {
            own.make_due();
        }
    }

    /// Notes a use of an instruction that the walk has passed.
    #[cold]
    fn use_round_a_loop(
        &mut self,
        function: &Function,
        info: &mut [Info],
        user: Value,
        operand: Value,
    ) {
        let feeds = info[user.index()].near.passed_to_operands(function.op(user)) > 0;
        let used = &mut info[operand.index()];
        self.revived.extend((used.uses == 0 && !used.is_live()).then_some(operand));
        if feeds {
            used.make_due();
        }
        // A cast would call on its phi too late.
        if function.op(operand).is_cast() {
            info[user.index()].make_due();
        }
    }
}

/// Whether an opcode computes a value from its operands alone.
#[inline]
pub(super) fn computes(op: Op) -> bool {
    !matches!(op.cost(), Cost::Memory | Cost::Call) && op != Op::Alloca
}
