//! The natural loops of a function, and how they nest.
//!
//! A loop is a header with the blocks that it dominates and that lead back to it. A cycle with
//! several entries is no loop: its blocks belong to whichever loop is around it.

use castopt_ir::{Block, Cfg, Function, Value};
use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, PrimaryMap, entity_impl};

/// A loop of one function. Inner loops have lower numbers than the loops around them.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Loop(u32);
entity_impl!(Loop, "loop");

#[derive(Clone, Copy)]
struct LoopData {
    header: Block,
    parent: PackedOption<Loop>,
    /// While loops are being found: a compressed link towards the outermost one so far.
    outer: Loop,
    preheader: PackedOption<Block>,
    depth: u32,
    blocks: u32,
    /// It holds the loops whose `enter` is in `enter..enter + size`.
    enter: u32,
    size: u32,
}

/// The loops of a function. Its buffers are reused from one function to the next.
#[derive(Default)]
pub struct Loops {
    loops: PrimaryMap<Loop, LoopData>,
    /// The innermost loop of each block; empty if there are no loops.
    innermost: Vec<PackedOption<Loop>>,
    pending: Vec<Block>,
}

impl Loops {
    /// Replaces the loops with those of `function`, whose graph is `cfg`.
    pub fn compute(&mut self, function: &Function, cfg: &Cfg) {
        self.loops.clear();
        self.innermost.clear();
        for &header in cfg.reverse_postorder().iter().rev() {
            let is_latch = |&&from: &&Block| cfg.dominates(header, from) && cfg.is_reachable(from);
            self.pending.extend(cfg.predecessors(header).iter().filter(is_latch));
            if !self.pending.is_empty() {
                self.innermost.resize(function.blocks().len(), None.into());
                self.collect(cfg, header);
            }
        }
        let mut numbered = 0;
        for it in self.loops.keys().rev() {
            let LoopData { parent, enter, size, .. } = self.loops[it];
            let (depth, enter) = match parent.expand() {
                Some(parent) => (self.loops[parent].depth + 1, self.loops[parent].enter + enter),
                None => {
                    numbered += size;
                    (1, numbered - size)
                }
            };
            (self.loops[it].depth, self.loops[it].enter) = (depth, enter);
        }
        for it in self.loops.keys() {
            self.loops[it].preheader = self.find_preheader(cfg, it).into();
        }
    }

    /// Makes a loop of `header` and all that leads to the latches in `pending`.
    fn collect(&mut self, cfg: &Cfg, header: Block) {
        let (new, parent, preheader) = (self.loops.next_key(), None.into(), None.into());
        let data = LoopData {
            header,
            parent,
            outer: new,
            preheader,
            depth: 0,
            blocks: 1,
            enter: 0,
            size: 1,
        };
        self.loops.push(data);
        self.innermost[header.index()] = new.into();
        while let Some(mut block) = self.pending.pop() {
            match self.of(block).map(|inner| self.outermost(inner)) {
                None => {
                    self.innermost[block.index()] = new.into();
                    self.loops[new].blocks += 1;
                }
                Some(inner) if inner == new => continue,
                Some(inner) => {
                    // For now, `enter` is relative to the parent's.
                    let enter = self.loops[new].size;
                    self.loops[new].size += self.loops[inner].size;
                    self.loops[new].blocks += self.loops[inner].blocks;
                    let inner = &mut self.loops[inner];
                    (inner.parent, inner.outer, inner.enter) = (new.into(), new, enter);
                    block = inner.header;
                }
            }
            self.pending.extend(cfg.predecessors(block).iter().filter(|&&it| cfg.is_reachable(it)));
        }
    }

    fn outermost(&mut self, mut it: Loop) -> Loop {
        while self.loops[it].outer != it {
            let above = self.loops[self.loops[it].outer].outer;
            (self.loops[it].outer, it) = (above, above);
        }
        it
    }

    fn find_preheader(&self, cfg: &Cfg, it: Loop) -> Option<Block> {
        cfg.immediate_dominator(self.header(it)).filter(|&block| self.of(block) == self.parent(it))
    }

    /// The innermost loop that holds `block`.
    #[inline]
    pub fn of(&self, block: Block) -> Option<Loop> {
        self.innermost.get(block.index())?.expand()
    }

    /// How many loops hold `block`.
    #[inline]
    pub fn depth(&self, block: Block) -> u32 {
        self.of(block).map_or(0, |it| self.loops[it].depth)
    }

    /// The block where each trip starts. Its predecessors inside the loop are the latches.
    #[inline]
    pub fn header(&self, it: Loop) -> Block {
        self.loops[it].header
    }

    /// The next loop out.
    #[inline]
    pub fn parent(&self, it: Loop) -> Option<Loop> {
        self.loops[it].parent.expand()
    }

    /// The last block that always runs before the loop, unless that is in another loop beside it.
    /// It may branch elsewhere too.
    #[inline]
    pub fn preheader(&self, it: Loop) -> Option<Block> {
        self.loops[it].preheader.expand()
    }

    /// Whether `block` is in the loop, or in one inside it.
    #[inline]
    pub fn contains(&self, it: Loop, block: Block) -> bool {
        let LoopData { enter, size, .. } = self.loops[it];
        self.of(block).is_some_and(|inner| self.loops[inner].enter.wrapping_sub(enter) < size)
    }

    /// How many blocks it contains.
    #[inline]
    pub fn size(&self, it: Loop) -> u32 {
        self.loops[it].blocks
    }

    /// Whether `block` is known to run on each trip that leads to another.
    pub fn is_on_every_trip(&self, cfg: &Cfg, it: Loop, block: Block) -> bool {
        const EDGES: usize = 16;
        let sources = cfg.predecessors(self.header(it));
        let passes = |&from: &Block| !self.contains(it, from) || cfg.dominates(block, from);
        sources.len() <= EDGES && sources.iter().all(passes)
    }

    /// Whether `value` is defined outside the loop.
    #[inline]
    pub fn is_invariant(&self, function: &Function, it: Loop, value: Value) -> bool {
        function.block_of(value).is_none_or(|block| !self.contains(it, block))
    }
}

#[cfg(test)]
mod tests {
    use castopt_ir::{Inst, Op, Type};

    use super::*;

    /// The blocks that reach a latch of `header` without passing through it, and itself.
    fn natural_loop(cfg: &Cfg, header: Block) -> Vec<Block> {
        let sources = |to| cfg.predecessors(to).iter().copied().filter(|&it| cfg.is_reachable(it));
        let mut work: Vec<_> = sources(header).filter(|&it| cfg.dominates(header, it)).collect();
        let mut blocks = if work.is_empty() { vec![] } else { vec![header] };
        while let Some(block) = work.pop() {
            if !blocks.contains(&block) {
                blocks.push(block);
                work.extend(sources(block));
            }
        }
        blocks
    }

    #[test]
    fn loops_agree_with_their_definition_on_random_graphs() {
        let mut dice = fastrand::Rng::with_seed(1);
        let (mut loops, mut deepest) = (Loops::default(), 0);
        for _ in 0..2000 {
            let mut function = Function::new("f", Type::VOID);
            let blocks: Vec<_> = (0..dice.usize(2..14)).map(|_| function.add_block()).collect();
            for (index, &block) in blocks.iter().enumerate() {
                let targets = [index + 1, dice.usize(1..blocks.len())];
                let targets = targets[usize::from(dice.u8(..8) == 0)..dice.usize(1..3)].iter();
                let labels: Vec<_> =
                    targets.filter_map(|&it| Some(function.label(*blocks.get(it)?))).collect();
                let branch = function.add_inst(Inst::new(Op::IndirectBr, Type::VOID), &labels);
                function.append(block, branch);
            }
            let cfg = Cfg::new(&function);
            loops.compute(&function, &cfg);
            let expected: Vec<_> = blocks.iter().map(|&it| natural_loop(&cfg, it)).collect();
            for (&block, members) in blocks.iter().zip(&expected) {
                let depth = expected.iter().filter(|it| it.contains(&block)).count();
                assert_eq!(loops.depth(block) as usize, depth);
                let headed = loops.of(block).filter(|&it| loops.header(it) == block);
                assert_eq!(headed.is_some(), !members.is_empty());
                deepest = deepest.max(depth);
                let Some(it) = headed else { continue };
                assert!(blocks.iter().all(|b| loops.contains(it, *b) == members.contains(b)));
                assert_eq!(loops.size(it) as usize, members.len());
                let before = loops.preheader(it);
                assert!(before.is_none_or(|before| loops.depth(before) as usize == depth - 1));
            }
        }
        assert!(deepest > 3);
    }
}
