//! Pairs the blocks of two functions, and finds the edges that both can take.

use castopt_ir::{Block, Function, Op};
use cranelift_entity::SecondaryMap;

/// The control flow that the two have in common, in the blocks of the first.
pub(super) struct Flow {
    /// In reverse postorder.
    pub order: Vec<Block>,
    /// Each once.
    pub predecessors: SecondaryMap<Block, Vec<Block>>,
    /// The second function's block for each of the first's, and the other way round.
    partners: [SecondaryMap<Block, Option<Block>>; 2],
    /// The place of each block in `order`, from one.
    rank: SecondaryMap<Block, usize>,
}

/// The targets of a block, or the one that its constant condition leads to.
fn targets(function: &Function, block: Block) -> Vec<Block> {
    let all = Vec::from_iter(function.successors(block));
    let taken = function.last_inst(block).and_then(|last| {
        let operands = function.operands(last);
        let x = function.int(*operands.first()?)?;
        match function.op(last) {
            Op::Br => Some(usize::from(x.is_zero())),
            Op::Switch => {
                let mut cases = operands[2..].iter().step_by(2);
                Some(cases.position(|&case| function.int(case) == Some(x)).map_or(0, |at| at + 1))
            }
            _ => None,
        }
    });
    taken.map_or_else(|| all.clone(), |index| vec![all[index]])
}

impl Flow {
    /// Pairs blocks by their place in the text if `by_place`, or else among their predecessor's
    /// targets. It is only a guess: the branches of each pair are still to be proved alike.
    pub fn new([first, second]: [&Function; 2], by_place: bool) -> Option<Self> {
        let (order, predecessors, partners, rank) = Default::default();
        let mut flow = Self { order, predecessors, partners, rank };
        let count = if by_place { usize::MAX } else { 1 };
        first.blocks().zip(second.blocks()).take(count).try_for_each(|(a, b)| flow.pair(a, b))?;
        let entry = first.blocks().next()?;
        let mut stack = vec![(entry, flow.successors([first, second], entry)?)];
        while let Some((block, rest)) = stack.last_mut() {
            let (block, next) = (*block, rest.pop());
            let Some(next) = next else {
                flow.order.extend(stack.pop().map(|(block, _)| block));
                continue;
            };
            flow.predecessors[next].push(block);
            if flow.predecessors[next].len() == 1 {
                stack.push((next, flow.successors([first, second], next)?));
            }
        }
        flow.order.reverse();
        for (&block, rank) in flow.order.iter().zip(1..) {
            flow.rank[block] = rank;
        }
        Some(flow)
    }

    fn pair(&mut self, ours: Block, theirs: Block) -> Option<()> {
        let is_kept = *self.partners[0][ours].get_or_insert(theirs) == theirs;
        (is_kept && *self.partners[1][theirs].get_or_insert(ours) == ours).then_some(())
    }

    fn successors(&mut self, [first, second]: [&Function; 2], block: Block) -> Option<Vec<Block>> {
        let (mut ours, theirs) = (targets(first, block), targets(second, self.second(block)));
        if ours.len() == theirs.len() {
            for (&ours, &theirs) in ours.iter().zip(&theirs) {
                if self.partners[0][ours].is_none() && self.first(theirs).is_none() {
                    self.pair(ours, theirs)?;
                }
            }
        }
        let mut theirs = Vec::from_iter(theirs.into_iter().filter_map(|block| self.first(block)));
        theirs.sort_unstable();
        ours.sort_unstable();
        ours.dedup();
        ours.retain(|block| theirs.binary_search(block).is_ok());
        Some(ours)
    }

    /// The second function's block for one in `order`.
    pub fn second(&self, block: Block) -> Block {
        self.partners[0][block].expect("each block in the order has a partner")
    }

    /// The first function's block for one of the second's.
    pub fn first(&self, block: Block) -> Option<Block> {
        self.partners[1][block]
    }

    /// The block that stands on `side` for one in `order`.
    pub fn on(&self, side: usize, block: Block) -> Block {
        if side == 0 { block } else { self.second(block) }
    }

    /// Whether an edge comes back to a block, so that its phis need induction.
    pub fn is_head(&self, block: Block) -> bool {
        self.predecessors[block].iter().any(|&from| self.rank[from] >= self.rank[block])
    }
}
