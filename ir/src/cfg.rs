//! Predecessors, reverse postorder and dominators.

use cranelift_entity::EntityRef;

use crate::{Block, Function};

const NONE: u32 = u32::MAX;

/// The control-flow graph of a function. Its buffers are reused from one function to the next.
#[derive(Clone, Debug, Default)]
pub struct Cfg {
    successors: Edges,
    predecessors: Edges,
    /// Each block's place in `visits`; `NONE` if it is unreachable.
    visit_of: Vec<u32>,
    /// The reachable blocks in depth-first preorder.
    visits: Vec<Visit>,
    order: Vec<Block>,
    stack: Vec<(u32, u32)>,
}

/// For each block `b`, its neighbours are `blocks[starts[b]..starts[b + 1]]`.
#[derive(Clone, Debug, Default)]
struct Edges {
    starts: Vec<u32>,
    blocks: Vec<Block>,
}

impl Edges {
    #[inline]
    fn of(&self, block: Block) -> &[Block] {
        &self.blocks[self.starts[block.index()] as usize..self.starts[block.index() + 1] as usize]
    }
}

/// A reachable block. Its links are places in `Cfg::visits`.
#[derive(Clone, Copy, Debug)]
struct Visit {
    block: Block,
    /// The parent in the depth-first tree, then the immediate dominator.
    idom: u32,
    /// The semidominator.
    semi: u32,
    /// A compressed link towards the root, and the lowest semidominator on the way.
    ancestor: u32,
    lowest: u32,
    /// The blocks that this one dominates are those whose `enter` is in `enter..enter + size`.
    enter: u32,
    size: u32,
}

impl Cfg {
    /// The graph of `function`.
    pub fn new(function: &Function) -> Self {
        let mut cfg = Self::default();
        cfg.compute(function);
        cfg
    }

    /// Replaces the graph with that of `function`.
    pub fn compute(&mut self, function: &Function) {
        self.collect_edges(function);
        self.search(function.blocks().len());
        self.find_dominators();
        self.number_dominator_tree();
    }

    /// The reachable blocks in reverse postorder: each comes after all that dominate it.
    #[inline]
    pub fn reverse_postorder(&self) -> &[Block] {
        &self.order
    }

    /// The source of each edge into a block, in text order, repeats and unreachable ones included.
    #[inline]
    pub fn predecessors(&self, block: Block) -> &[Block] {
        self.predecessors.of(block)
    }

    /// Whether there is a path from the entry to `block`.
    #[inline]
    pub fn is_reachable(&self, block: Block) -> bool {
        self.visit_of[block.index()] != NONE
    }

    #[inline]
    fn visit(&self, block: Block) -> Option<&Visit> {
        self.visits.get(self.visit_of[block.index()] as usize)
    }

    /// The nearest other block that dominates a reachable block other than the entry.
    pub fn immediate_dominator(&self, block: Block) -> Option<Block> {
        Some(self.visits[self.visit(block)?.idom as usize].block).filter(|&idom| idom != block)
    }

    /// Whether every path from the entry to `b` meets `a`; so always, if `b` is unreachable.
    #[inline]
    pub fn dominates(&self, a: Block, b: Block) -> bool {
        let Some(b) = self.visit(b) else { return true };
        self.visit(a).is_some_and(|a| b.enter.wrapping_sub(a.enter) < a.size)
    }

    fn collect_edges(&mut self, function: &Function) {
        let (out, into) = (&mut self.successors, &mut self.predecessors);
        out.starts.clear();
        out.blocks.clear();
        out.starts.push(0);
        for block in function.blocks() {
            out.blocks.extend(function.successors(block));
            out.starts.push(out.blocks.len() as u32);
        }

        // A counting sort by target: `starts` first holds each run's end, and steps back.
        into.starts.clear();
        into.starts.resize(out.starts.len(), 0);
        for target in &out.blocks {
            into.starts[target.index()] += 1;
        }
        let mut end = 0;
        for start in &mut into.starts {
            end += *start;
            *start = end;
        }
        into.blocks.resize(out.blocks.len(), Block::new(0));
        for block in function.blocks().rev() {
            for target in out.of(block) {
                into.starts[target.index()] -= 1;
                into.blocks[into.starts[target.index()] as usize] = block;
            }
        }
    }

    /// Searches depth first, last successor first, so that the order tends to follow the text.
    fn search(&mut self, block_count: usize) {
        self.visit_of.clear();
        self.visit_of.resize(block_count, NONE);
        self.visits.clear();
        self.order.clear();
        if block_count > 0 {
            self.discover(Block::new(0), 0);
        }
        while let Some((visit, left)) = self.stack.last_mut() {
            let (parent, block) = (*visit, self.visits[*visit as usize].block);
            if *left == 0 {
                self.order.push(block);
                self.stack.pop();
                continue;
            }
            *left -= 1;
            let target = self.successors.of(block)[*left as usize];
            if !self.is_reachable(target) {
                self.discover(target, parent);
            }
        }
        self.order.reverse();
    }

    fn discover(&mut self, block: Block, parent: u32) {
        let place = self.visits.len() as u32;
        self.visit_of[block.index()] = place;
        self.visits.push(Visit {
            block,
            idom: parent,
            semi: place,
            ancestor: parent,
            lowest: place,
            enter: 0,
            size: 1,
        });
        self.stack.push((place, self.successors.of(block).len() as u32));
    }

    /// The Semi-NCA algorithm of Georgiadis and Tarjan.
    fn find_dominators(&mut self) {
        for place in (1..self.visits.len()).rev() {
            let Visit { block, idom: mut semi, .. } = self.visits[place];
            for edge in 0..self.predecessors(block).len() {
                let from = self.visit_of[self.predecessors(block)[edge].index()];
                if from != NONE {
                    semi = semi.min(self.lowest_semi(from, place as u32));
                }
            }
            (self.visits[place].semi, self.visits[place].lowest) = (semi, semi);
        }
        for place in 1..self.visits.len() {
            let Visit { mut idom, semi, .. } = self.visits[place];
            while idom > semi {
                idom = self.visits[idom as usize].idom;
            }
            self.visits[place].idom = idom;
        }
    }

    /// The lowest semidominator on the tree path up from `from`, among the places after `done`.
    fn lowest_semi(&mut self, from: u32, done: u32) -> u32 {
        if from <= done {
            return from;
        }
        let mut top = from;
        while self.visits[top as usize].ancestor > done {
            let above = self.visits[top as usize].ancestor;
            self.stack.push((top, above));
            top = above;
        }
        while let Some((below, above)) = self.stack.pop() {
            let Visit { ancestor, lowest, .. } = self.visits[above as usize];
            let below = &mut self.visits[below as usize];
            (below.ancestor, below.lowest) = (ancestor, below.lowest.min(lowest));
        }
        self.visits[from as usize].lowest
    }

    /// Gives each subtree an interval. A dominator precedes all it dominates in `visits`.
    fn number_dominator_tree(&mut self) {
        for place in (1..self.visits.len()).rev() {
            let Visit { idom, size, .. } = self.visits[place];
            // For now, `enter` is relative to the dominator's.
            self.visits[place].enter = self.visits[idom as usize].size;
            self.visits[idom as usize].size += size;
        }
        for place in 1..self.visits.len() {
            self.visits[place].enter += self.visits[self.visits[place].idom as usize].enter;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Inst, Op, Type};

    /// Whether `to` can be reached from the entry without passing through `avoid`.
    fn reaches(function: &Function, to: Block, avoid: Option<Block>) -> bool {
        let (mut seen, mut work) = (Vec::new(), vec![Block::new(0)]);
        while let Some(block) = work.pop() {
            if Some(block) != avoid && !seen.contains(&block) {
                seen.push(block);
                work.extend(function.successors(block));
            }
        }
        seen.contains(&to)
    }

    #[test]
    fn dominance_agrees_with_its_definition_on_random_graphs() {
        let mut seed = 1u64;
        let mut below = |limit: usize| {
            seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            (seed >> 33) as usize % limit
        };
        let mut cfg = Cfg::default();
        for _ in 0..500 {
            let mut function = Function::new("f", Type::VOID);
            let blocks: Vec<_> = (0..2 + below(12)).map(|_| function.add_block()).collect();
            for &block in &blocks {
                let targets: Vec<_> = (0..1 + below(3))
                    .map(|_| function.label(blocks[1 + below(blocks.len() - 1)]))
                    .collect();
                let branch = function.add_inst(Inst::new(Op::IndirectBr, Type::VOID), &targets);
                function.append(block, branch);
            }
            cfg.compute(&function);
            for &b in &blocks {
                assert_eq!(cfg.is_reachable(b), reaches(&function, b, None));
                for &a in &blocks {
                    assert_eq!(cfg.dominates(a, b), !reaches(&function, b, Some(a)));
                }
            }
        }
    }
}
