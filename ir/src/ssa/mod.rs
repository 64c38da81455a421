//! SSA construction, for the builder's variables and for stack slots.
//!
//! Phis may stand on the iterated dominance frontier of a slot's stores, as Cytron and others
//! showed, and are made only where a load needs them. No step walks over the blocks between two
//! accesses, so many slots that live across many blocks cost no more than their accesses and phis.

mod frontiers;
#[cfg(test)]
mod tests;

use cranelift_entity::EntityRef;

use self::frontiers::Frontiers;
use crate::{Block, Cfg, Constant, Function, Inst, Op, Type, Value};

/// Turns the loads and stores of slots into SSA values. Its buffers serve many functions.
///
/// It trusts its caller that a slot is accessed in one type, and only by what was noted.
#[derive(Clone, Debug, Default)]
pub struct Promoter {
    accesses: Vec<Access>,
    frontiers: Frontiers,
    /// The blocks that set the slot at hand, then those that may need a phi for it.
    blocks: Vec<Block>,
    points: Vec<Point>,
    /// From which `enter` on which of the `points` is the nearest that dominates.
    stretches: Vec<(u32, Option<usize>)>,
    open: Vec<usize>,
    /// The depth in the dominator tree at and above which joins have been left out.
    top: u32,
    /// The loads that come before any store in their block.
    exposed: Vec<(Value, Block)>,
    /// The phis that have no entries yet.
    unfilled: Vec<(Value, Block)>,
    entries: Vec<Value>,
}

/// They sort by slot, then by dominance, then by their order in a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Access {
    slot: Value,
    enter: u32,
    order: u32,
    inst: Value,
}

/// A block in which the slot at hand may change.
#[derive(Clone, Copy, Debug)]
struct Point {
    block: Block,
    /// What the block leaves in the slot, if it sets it.
    last: Option<Value>,
    is_join: bool,
    phi: Option<Value>,
}

/// The slot at hand.
struct Slot<'a> {
    function: &'a mut Function,
    cfg: &'a Cfg,
    address: Value,
    /// What it holds until it is set.
    unset: Value,
}

impl Promoter {
    /// Notes an instruction that goes with `slot`; those of one block must come in their order.
    ///
    /// A `load` reads the slot and a `store` sets it. It is unset again by an `alloca` and by
    /// `llvm.lifetime.start`. Anything else is just removed.
    pub fn note(&mut self, slot: Value, inst: Value) {
        self.accesses.push(Access { slot, enter: 0, order: self.accesses.len() as u32, inst });
    }

    /// Removes all that was noted from a valid function, adds the phis, and resolves the operands.
    /// A load of a slot that was not set gives `unset` of its type.
    pub fn promote(&mut self, function: &mut Function, cfg: &Cfg, unset: fn(Type) -> Constant) {
        if self.accesses.is_empty() {
            return;
        }
        self.frontiers.compute(function, cfg);
        let mut accesses = std::mem::take(&mut self.accesses);
        for access in &mut accesses {
            let block = function.block_of(access.inst).filter(|&block| cfg.is_reachable(block));
            access.enter = block.map_or(u32::MAX, |block| self.frontiers.places[block].enter);
        }
        accesses.sort_unstable();
        for accesses in accesses.chunk_by(|a, b| a.slot == b.slot) {
            if let Some(load) = accesses.iter().find(|it| function.op(it.inst) == Op::Load) {
                let ty = function.ty(load.inst);
                let unset = function.add_constant(ty, unset(ty));
                self.promote_slot(&mut Slot { function, cfg, address: load.slot, unset }, accesses);
            }
            accesses.iter().for_each(|access| function.remove(access.inst));
            function.debug.has_promoted = true;
        }
        function.resolve_all_operands();
        accesses.clear();
        self.accesses = accesses;
    }

    fn promote_slot(&mut self, slot: &mut Slot, accesses: &[Access]) {
        self.forward_in_blocks(slot, accesses);
        if self.exposed.is_empty() {
            return;
        }
        // Joins that are not under the accesses' common dominator matter only if a value from
        // before that block is read, and in deep nests they are many.
        let reads = self.exposed.iter().map(|&(_, block)| block);
        let blocks = reads.chain(self.points.iter().map(|point| point.block));
        let enters = blocks.map(|block| self.frontiers.places[block].enter);
        let (first, last) = enters.fold((u32::MAX, 0), |(a, b), it| (a.min(it), b.max(it)));
        let top = self.frontiers.common_depth(first, last);
        let reads_at_top = self.frontiers.places[self.exposed[0].1].depth == top;
        self.add_joins(if reads_at_top { 0 } else { top });
        while let Some((load, block)) = self.exposed.pop() {
            let value = match self.point_over(block) {
                Some(at) if self.points[at].block == block && self.points[at].is_join => {
                    self.phi(slot, at)
                }
                _ => self.value_after(slot, slot.cfg.immediate_dominator(block)),
            };
            slot.function.replace(load, value);
        }
        while let Some((phi, block)) = self.unfilled.pop() {
            self.entries.clear();
            for &from in slot.cfg.predecessors(block) {
                let value = self.value_after(slot, slot.cfg.is_reachable(from).then_some(from));
                self.entries.extend([value, slot.function.label(from)]);
            }
            slot.function.set_operands(phi, &self.entries);
            let first = slot.function.first_inst(block).expect("a valid block has a terminator");
            slot.function.insert_before(first, phi);
            slot.function.describe_slot(slot.address, block, phi);
        }
    }

    /// Replaces the loads that follow a store in their block, and lists the others and the blocks
    /// that set the slot, in preorder.
    fn forward_in_blocks(&mut self, slot: &mut Slot, accesses: &[Access]) {
        self.points.clear();
        for accesses in accesses.chunk_by(|a, b| a.enter == b.enter) {
            let block = slot.function.block_of(accesses[0].inst).expect("an access is placed");
            let is_reachable = slot.cfg.is_reachable(block);
            let mut last = (!is_reachable).then_some(slot.unset);
            for &Access { inst, .. } in accesses {
                match (slot.function.op(inst), last) {
                    (Op::Load, Some(value)) => slot.function.replace(inst, value),
                    (Op::Load, None) => self.exposed.push((inst, block)),
                    // In code that never runs, a store may come before the load of its value.
                    _ if !is_reachable => {}
                    (Op::Store, _) => last = Some(slot.function.operands(inst)[0]),
                    (Op::LifetimeStart, _) => last = Some(slot.unset),
                    (Op::Alloca, _) if block.index() > 0 => last = Some(slot.unset),
                    _ => {}
                }
            }
            if last.is_some() && is_reachable {
                self.points.push(Point { block, last, is_join: false, phi: None });
            }
        }
    }

    /// Adds the points deeper than `top` where paths with different values may meet.
    fn add_joins(&mut self, top: u32) {
        let Self { frontiers, blocks, points, .. } = self;
        blocks.clear();
        blocks.extend(points.iter().map(|point| point.block));
        frontiers.close(blocks, top);
        let joins = blocks.drain(points.len()..);
        points.extend(joins.map(|block| Point { block, last: None, is_join: true, phi: None }));
        points.sort_by_key(|point| frontiers.places[point.block].enter);
        points.dedup_by(|later, first| {
            first.is_join |= later.block == first.block;
            later.block == first.block
        });
        self.top = top;
        self.find_stretches();
    }

    fn find_stretches(&mut self) {
        let Self { frontiers, points, stretches, open, .. } = self;
        stretches.clear();
        stretches.push((0, None));
        let place = |at: usize| points.get(at).map(|point| frontiers.places[point.block]);
        for next in 0..=points.len() {
            let enter = place(next).map_or(u32::MAX, |next| next.enter);
            while let Some(last) = open.last().and_then(|&at| place(at))
                && last.exit <= enter
            {
                open.pop();
                stretches.push((last.exit, open.last().copied()));
            }
            if next < points.len() {
                open.push(next);
                stretches.push((enter, Some(next)));
            }
        }
    }

    /// The nearest point that dominates a reachable block, which may be the block's own.
    fn point_over(&mut self, block: Block) -> Option<usize> {
        let enter = self.frontiers.places[block].enter;
        let (_, point) = self.stretches[self.stretches.partition_point(|it| it.0 <= enter) - 1];
        if point.is_none() && self.top > 0 {
            self.add_joins(0);
            return self.point_over(block);
        }
        point
    }

    /// What the slot holds at the end of a block, or with no block before it.
    fn value_after(&mut self, slot: &mut Slot, block: Option<Block>) -> Value {
        match block.and_then(|block| self.point_over(block)) {
            Some(at) => self.points[at].last.unwrap_or_else(|| self.phi(slot, at)),
            None => slot.unset,
        }
    }

    fn phi(&mut self, slot: &mut Slot, at: usize) -> Value {
        let Point { block, phi, .. } = &mut self.points[at];
        *phi.get_or_insert_with(|| {
            let inst = Inst::new(Op::Phi, slot.function.ty(slot.unset));
            let phi = slot.function.add_inst(inst, &[]);
            self.unfilled.push((phi, *block));
            phi
        })
    }
}
