//! Iterated dominance frontiers, in time that follows the size of the answer.
//!
//! The frontiers of all blocks together can be quadratic, so none is stored. The edges that do not
//! come from their target's immediate dominator are listed in preorder of the dominator tree
//! instead. A block's frontier is then the targets of those edges of its subtree that rise at least
//! to its depth, which a tree of minima finds.

use cranelift_entity::{EntityRef, SecondaryMap};

use crate::{Block, Cfg, Function};

/// A reachable block in the dominator tree. It dominates those whose `enter` is in `enter..exit`.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Place {
    pub enter: u32,
    pub exit: u32,
    pub depth: u32,
    /// The `enter` of its parent, and of an ancestor by which a climb takes logarithmic time.
    parent: u32,
    skip: u32,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Frontiers {
    pub places: SecondaryMap<Block, Place>,
    preorder: Vec<Block>,
    /// Where the edges of each block in `preorder` start in `targets`, and where the last end.
    starts: Vec<usize>,
    targets: Vec<Block>,
    /// A binary heap's layout. A leaf has the least depth of a block whose frontier its edge adds
    /// to, and an inner node the least of its children.
    minima: Vec<u32>,
    /// In the same layout, the greatest depth of a target.
    maxima: Vec<u32>,
    /// The entries of `minima` that have been raised, with their old values.
    raised: Vec<(usize, u32)>,
    /// The path from the entry to the block at hand, by `enter`.
    path: Vec<u32>,
    /// For each block, the `enter` of the last edge's source.
    sources: SecondaryMap<Block, Option<u32>>,
    depths: Vec<u32>,
}

impl Frontiers {
    pub fn compute(&mut self, function: &Function, cfg: &Cfg) {
        self.number_blocks(cfg);
        self.list_edges(function, cfg);
        let leaves = self.depths.len().next_power_of_two();
        self.minima.clear();
        self.minima.resize(2 * leaves, u32::MAX);
        self.minima[leaves..][..self.depths.len()].copy_from_slice(&self.depths);
        self.maxima.clear();
        self.maxima.resize(leaves, 0);
        self.maxima.extend(self.targets.iter().map(|&target| self.places[target].depth));
        self.maxima.resize(2 * leaves, 0);
        for node in (1..leaves).rev() {
            self.minima[node] = self.minima[2 * node].min(self.minima[2 * node + 1]);
            self.maxima[node] = self.maxima[2 * node].max(self.maxima[2 * node + 1]);
        }
    }

    /// The depth of the nearest block that dominates the two with these `enter`s, in their order.
    pub fn common_depth(&self, first: u32, last: u32) -> u32 {
        let at = |enter: u32| self.places[self.preorder[enter as usize]];
        let mut place = at(first);
        while place.exit <= last {
            place = at(if at(place.skip).exit <= last { place.skip } else { place.parent });
        }
        place.depth
    }

    fn number_blocks(&mut self, cfg: &Cfg) {
        let (order, places) = (cfg.reverse_postorder(), &mut self.places);
        places.clear();
        // At first `exit` counts the blocks of the subtree, and `enter` is relative to the parent's.
        order.iter().for_each(|&block| places[block].exit = 1);
        for &block in order.iter().rev() {
            if let Some(parent) = cfg.immediate_dominator(block) {
                places[block].enter = places[parent].exit;
                places[parent].exit += places[block].exit;
            }
        }
        self.preorder.resize(order.len(), Block::new(0));
        for &block in order {
            if let Some(parent) = cfg.immediate_dominator(block).map(|parent| places[parent]) {
                let Place { enter, exit: size, .. } = places[block];
                let enter = parent.enter + enter;
                // Two skips of one length join, as the digits of a skew-binary number do.
                let once = places[self.preorder[parent.skip as usize]];
                let twice = places[self.preorder[once.skip as usize]];
                let joins = parent.depth - once.depth == once.depth - twice.depth;
                let (depth, skip) =
                    (parent.depth + 1, if joins { twice.enter } else { parent.enter });
                places[block] =
                    Place { enter, exit: enter + size, depth, parent: parent.enter, skip };
            }
            self.preorder[places[block].enter as usize] = block;
        }
    }

    fn list_edges(&mut self, function: &Function, cfg: &Cfg) {
        let Self { places, preorder, starts, targets, path, sources, depths, .. } = self;
        starts.clear();
        targets.clear();
        depths.clear();
        sources.clear();
        for &block in &*preorder {
            path.truncate(places[block].depth as usize);
            path.push(places[block].enter);
            starts.push(targets.len());
            for target in function.successors(block) {
                if cfg.immediate_dominator(target) != Some(block) {
                    // An earlier edge to the target speaks for the blocks that dominate both.
                    let earlier = sources[target].replace(places[block].enter);
                    let shared = earlier.map_or(0, |it| path.partition_point(|&above| above <= it));
                    targets.push(target);
                    depths.push(places[target].depth.max(shared as u32));
                }
            }
        }
        starts.push(targets.len());
    }

    /// Appends the iterated frontier of `blocks` to them, as far as it is deeper than `top`.
    /// A block may come more than once.
    pub fn close(&mut self, blocks: &mut Vec<Block>, top: u32) {
        let mut next = 0;
        while let Some(&block) = blocks.get(next) {
            let Place { enter, exit, depth, .. } = self.places[block];
            let edges = [enter, exit].map(|end| self.starts[end as usize]);
            if depth > top {
                self.take(1, [0, self.minima.len() / 2], edges, [top, depth], blocks);
            }
            next += 1;
        }
        while let Some((node, old)) = self.raised.pop() {
            self.minima[node] = old;
        }
    }

    /// Takes out each of the `edges` under `node`, which has the leaves `under`, that rises to
    /// `depth`. So no edge is found twice.
    fn take(
        &mut self,
        node: usize,
        under @ [low, high]: [usize; 2],
        edges: [usize; 2],
        depths @ [top, depth]: [u32; 2],
        found: &mut Vec<Block>,
    ) {
        let is_apart = edges[1] <= under[0] || under[1] <= edges[0];
        if is_apart || self.minima[node] > depth || self.maxima[node] <= top {
            return;
        }
        self.raised.push((node, self.minima[node]));
        self.minima[node] = if high - low == 1 {
            found.push(self.targets[low]);
            u32::MAX
        } else {
            let middle = low.midpoint(high);
            self.take(2 * node, [low, middle], edges, depths, found);
            self.take(2 * node + 1, [middle, high], edges, depths, found);
            self.minima[2 * node].min(self.minima[2 * node + 1])
        };
    }
}
