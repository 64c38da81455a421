//! One backward walk that finds what is live, who uses it and in what order it runs.

use castopt_ir::{Cost, Effects, Function, Op, Value};
use cranelift_entity::EntityRef;

use super::uses::{Rings, is_counted};
use super::{Cx, Info};

/// The census's work lists, which are empty between censuses.
#[derive(Default)]
pub struct Census {
    /// Instructions that were passed as dead and then found to be used around a loop.
    revived: Vec<Value>,
    assumptions: Vec<Value>,
}

/// The position of an instruction that never runs.
const UNREACHABLE: u32 = u32::MAX;

impl Cx {
    /// Starts all use counts and analyses afresh, and lists the dead instructions unless they stay.
    pub fn take_census(&mut self, keep_dead: bool) {
        let Self { function, cfg, info, rings, census, analyses, dead, proposal, .. } = self;
        info.clear();
        info.resize(function.value_count(), Info::default());
        dead.clear();
        rings.make_room(function);
        analyses.reset(function);
        proposal.forget_function();

        let mut walk = Walk { function, info, rings, revived: &mut census.revived };
        // Unreachable code is never rewritten, and keeps alive what it uses.
        if cfg.reverse_postorder().len() < function.blocks().len() {
            let blocks = function.blocks().filter(|&block| !cfg.is_reachable(block));
            for inst in blocks.flat_map(|block| function.insts(block)) {
                walk.info[inst.index()].position = UNREACHABLE;
                walk.mark_live(inst);
            }
        }
        let mut position = UNREACHABLE;
        for &block in cfg.reverse_postorder().iter().rev() {
            let mut next = function.last_inst(block);
            while let Some(inst) = next {
                (next, position) = (function.prev_inst(inst), position - 1);
                walk.info[inst.index()].position = position;
                let effects = function.effects(inst);
                if effects.is_removable() {
                    if walk.info[inst.index()].uses == 0 && !keep_dead {
                        dead.push(inst);
                        continue;
                    }
                } else if effects.contains(Effects::WRITES) {
                    analyses.memory.note_writer(block, inst);
                } else if function.op(inst) == Op::Assume {
                    census.assumptions.push(inst);
                }
                walk.mark_live(inst);
            }
        }
        while let Some(inst) = walk.revived.pop() {
            walk.mark_live(inst);
        }
        dead.retain(|inst| !info[inst.index()].live);
        for index in 0..self.census.assumptions.len() {
            self.note_assumption(self.census.assumptions[index]);
        }
        self.census.assumptions.clear();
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

struct Walk<'a> {
    function: &'a Function,
    info: &'a mut [Info],
    rings: &'a mut Rings,
    revived: &'a mut Vec<Value>,
}

impl Walk<'_> {
    /// Counts the uses that `inst` makes, and makes it due if it is a cast or has only constants.
    #[inline(always)]
    fn mark_live(&mut self, inst: Value) {
        let function = self.function;
        let (op, own) = (function.op(inst), &mut self.info[inst.index()]);
        own.live = true;
        let feeds = own.near.passed_to_operands(op);
        let (mut has_variables, mut is_due) = (false, op.is_cast());
        for (slot, &operand) in function.operand_slots(inst).zip(function.operands(inst)) {
            if !is_counted(function.op(operand)) {
                continue;
            }
            let used = &mut self.info[operand.index()];
            if used.position != 0 {
                // The operand comes round a loop, too late to call on its phi if it is a cast.
                is_due |= function.op(operand).is_cast();
                self.revived.extend((used.uses == 0 && !used.live).then_some(operand));
            }
            if feeds > 0 {
                used.near.feed(feeds);
            }
            (used.uses, has_variables) = (used.uses + 1, true);
            self.rings.add(&mut used.users, inst, slot);
        }
        let is_constant = || {
            !has_variables && !matches!(op.cost(), Cost::Memory | Cost::Call) && op != Op::Alloca
        };
        if is_due || is_constant() {
            self.info[inst.index()].near.is_due = true;
        }
    }
}
