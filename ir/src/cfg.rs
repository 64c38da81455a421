//! Predecessors, reverse postorder and dominators.
//!
//! Most blocks have one or two edges, so the loops here run over all edges at once where they can:
//! a processor cannot foresee the end of a loop over those of one block.

use cranelift_entity::EntityRef;
use cranelift_entity::packed_option::PackedOption;

use crate::{Block, Function};

const NONE: u32 = u32::MAX;

/// The control-flow graph of a function. Its buffers are reused from one function to the next.
#[derive(Clone, Debug, Default)]
pub struct Cfg {
    /// For each block, and for one more that ends the last one's edges.
    places: Vec<Place>,
    predecessors: Vec<Block>,
    order: Vec<Block>,
    /// The source and the target of each edge, in text order.
    edges: Vec<(Block, Block)>,
    /// The reachable blocks in depth-first preorder.
    visits: Vec<Visit>,
    /// Each edge from a later visit to an earlier one: its source, and the next with its target.
    late_edges: Vec<(u32, u32)>,
    stack: Vec<(u32, u32)>,
}

/// What is known of a block.
#[derive(Clone, Copy, Debug)]
struct Place {
    /// Where its edges start in `Cfg::edges`, and in `Cfg::predecessors`.
    first_out: u32,
    first_in: u32,
    /// Its index in `Cfg::visits`; `NONE` if it is unreachable.
    visit: u32,
    /// Its immediate dominator; for the entry, itself.
    parent: PackedOption<Block>,
    /// The blocks that it dominates; none if it is unreachable.
    dominated: Subtree,
}

/// The nodes of a tree whose `enter` is in `enter..enter + size`.
#[derive(Clone, Copy, Debug)]
struct Subtree {
    enter: u32,
    size: u32,
}

const LEAF: Subtree = Subtree { enter: 0, size: 1 };

/// A reachable block. Its links are indices in `Cfg::visits`.
#[derive(Clone, Copy, Debug)]
struct Visit {
    block: Block,
    /// The parent in the depth-first tree, then the immediate dominator.
    parent: u32,
    subtree: Subtree,
    /// The semidominator.
    semi: u32,
    /// A compressed link towards the root, and the lowest semidominator on the way.
    ancestor: u32,
    lowest: u32,
    /// The first of `Cfg::late_edges` that leads here.
    late_edge: u32,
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
        self.search();
        // A preorder that takes the last child first is the reverse of the search's postorder.
        self.order.resize(self.visits.len(), Block::new(0));
        let order = &mut self.order[..];
        number_tree(&mut self.visits, |visit, _| order[visit.subtree.enter as usize] = visit.block);
        self.find_dominators();
        let places = &mut self.places[..];
        number_tree(&mut self.visits, |visit, parent| {
            let place = &mut places[visit.block.index()];
            (place.dominated, place.parent) = (visit.subtree, parent.into());
        });
    }

    /// Frees the buffers that only `compute` needs.
    pub(crate) fn without_scratch(self) -> Self {
        let Self { places, predecessors, order, .. } = self;
        Self { places, predecessors, order, ..Self::default() }
    }

    /// The reachable blocks in reverse postorder: each comes after all that dominate it.
    #[inline]
    pub fn reverse_postorder(&self) -> &[Block] {
        &self.order
    }

    /// The source of each edge into a block, in text order, repeats and unreachable ones included.
    #[inline]
    pub fn predecessors(&self, block: Block) -> &[Block] {
        let (next, this) = (self.places[block.index() + 1], self.places[block.index()]);
        &self.predecessors[this.first_in as usize..next.first_in as usize]
    }

    /// Whether there is a path from the entry to `block`.
    #[inline]
    pub fn is_reachable(&self, block: Block) -> bool {
        self.places[block.index()].visit != NONE
    }

    /// The nearest other block that dominates a reachable block other than the entry.
    pub fn immediate_dominator(&self, block: Block) -> Option<Block> {
        self.places[block.index()].parent.expand().filter(|&parent| parent != block)
    }

    /// Whether every path from the entry to `b` meets `a`; so always, if `b` is unreachable.
    #[inline]
    pub fn dominates(&self, a: Block, b: Block) -> bool {
        let (a, b) = (self.places[a.index()].dominated, self.places[b.index()].dominated);
        b.enter.wrapping_sub(a.enter) < a.size || b.size == 0
    }

    fn collect_edges(&mut self, function: &Function) {
        self.edges.clear();
        self.places.clear();
        let dominated = Subtree { enter: NONE, size: 0 };
        let blank =
            Place { first_out: 0, first_in: 0, visit: NONE, parent: None.into(), dominated };
        self.places.resize(function.blocks().len() + 1, blank);
        let places = &mut self.places[..];
        for block in function.blocks() {
            for target in function.successors(block) {
                self.edges.push((block, target));
                places[target.index()].first_in += 1;
            }
            places[block.index() + 1].first_out = self.edges.len() as u32;
        }

        // A counting sort by target: `first_in` becomes each run's end, and steps back.
        let mut end = 0;
        for place in &mut *places {
            end += place.first_in;
            place.first_in = end;
        }
        self.predecessors.resize(self.edges.len(), Block::new(0));
        let predecessors = &mut self.predecessors[..];
        for &(source, target) in self.edges.iter().rev() {
            let first = &mut places[target.index()].first_in;
            *first -= 1;
            predecessors[*first as usize] = source;
        }
    }

    /// Searches depth first, last successor first, so that the order tends to follow the text.
    fn search(&mut self) {
        let Self { places, edges, visits, late_edges, stack, .. } = self;
        visits.clear();
        late_edges.clear();
        let mut next = (places.len() > 1).then_some((0, 0));
        while let Some((from, target)) = next {
            let (block, new) = (Block::from_u32(target), visits.len() as u32);
            let place = &mut places[block.index()];
            match visits.get_mut(place.visit as usize) {
                Some(visit) if from <= place.visit => visit.semi = visit.semi.min(from),
                Some(visit) => {
                    late_edges.push((from, visit.late_edge));
                    visit.late_edge = late_edges.len() as u32 - 1;
                }
                None => {
                    place.visit = new;
                    visits.push(Visit {
                        block,
                        parent: from,
                        subtree: LEAF,
                        semi: from,
                        ancestor: from,
                        lowest: new,
                        late_edge: NONE,
                    });
                    let out =
                        place.first_out as usize..places[block.index() + 1].first_out as usize;
                    if let [others @ .., (_, last)] = &edges[out] {
                        others.iter().for_each(|(_, other)| stack.push((new, other.as_u32())));
                        next = Some((new, last.as_u32()));
                        continue;
                    }
                }
            }
            next = stack.pop();
        }
    }

    /// The Semi-NCA algorithm of Georgiadis and Tarjan. The search has seen to all but late edges.
    fn find_dominators(&mut self) {
        let visits = &mut self.visits[..];
        for index in (1..visits.len()).rev() {
            let Visit { mut semi, mut late_edge, .. } = visits[index];
            while let Some(&(from, next)) = self.late_edges.get(late_edge as usize) {
                semi = semi.min(lowest_semi(visits, &mut self.stack, from, index as u32));
                late_edge = next;
            }
            (visits[index].semi, visits[index].lowest) = (semi, semi);
        }
        for index in 0..visits.len() {
            let Visit { mut parent, semi, .. } = visits[index];
            while parent > semi {
                parent = visits[parent as usize].parent;
            }
            (visits[index].parent, visits[index].subtree) = (parent, LEAF);
        }
    }
}

/// The lowest semidominator on the tree path up from `from`, among the visits after `done`.
#[inline]
fn lowest_semi(visits: &mut [Visit], path: &mut Vec<(u32, u32)>, from: u32, done: u32) -> u32 {
    let mut top = from;
    while visits[top as usize].ancestor > done {
        let above = visits[top as usize].ancestor;
        path.push((top, above));
        top = above;
    }
    while let Some((below, above)) = path.pop() {
        let Visit { ancestor, lowest, .. } = visits[above as usize];
        let below = &mut visits[below as usize];
        (below.ancestor, below.lowest) = (ancestor, below.lowest.min(lowest));
    }
    visits[from as usize].lowest
}

/// Numbers a tree of leaves in preorder, last child first, and tells each visit with its parent's
/// block. A parent precedes its children in `visits`.
#[inline]
fn number_tree(visits: &mut [Visit], mut tell: impl FnMut(&Visit, Block)) {
    for index in (1..visits.len()).rev() {
        let Visit { parent, subtree, .. } = visits[index];
        // For now, `enter` is relative to the parent's.
        visits[index].subtree.enter = visits[parent as usize].subtree.size;
        visits[parent as usize].subtree.size += subtree.size;
    }
    for index in 0..visits.len() {
        let Visit { block: parent, subtree, .. } = visits[visits[index].parent as usize];
        visits[index].subtree.enter += subtree.enter;
        tell(&visits[index], parent);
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

    fn search(function: &Function, block: Block, seen: &mut Vec<Block>, done: &mut Vec<Block>) {
        if !seen.contains(&block) {
            seen.push(block);
            function.successors(block).rev().for_each(|next| search(function, next, seen, done));
            done.push(block);
        }
    }

    #[test]
    fn dominance_agrees_with_its_definition_on_random_graphs() {
        let mut dice = fastrand::Rng::with_seed(1);
        let mut below = |limit: usize| dice.usize(..limit);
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
            let mut postorder = Vec::new();
            search(&function, blocks[0], &mut Vec::new(), &mut postorder);
            assert!(cfg.reverse_postorder().iter().rev().eq(&postorder));
            for &b in &blocks {
                assert_eq!(cfg.is_reachable(b), reaches(&function, b, None));
                for &a in &blocks {
                    assert_eq!(cfg.dominates(a, b), !reaches(&function, b, Some(a)));
                }
            }
        }
    }
}
