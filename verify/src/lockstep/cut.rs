//! Cuts the neighbourhood of a change out of the graph.

use std::collections::BTreeMap;

use castopt_ir::{Class, Cost};
use rustc_hash::{FxHashMap, FxHashSet};

use super::graph::{Graph, Kind, Node};

/// At most this many nodes are spelt out for the solver.
const MAX_NODES: usize = 160;

const OURS: u8 = 1;
const THEIRS: u8 = 2;

/// The claim that one node refines another, with what the solver is told of them.
#[derive(Default)]
pub(crate) struct Cut {
    /// The nodes that are spelt out. Any other that they reach is an unknown.
    pub open: FxHashSet<Node>,
    /// Those unknowns.
    pub leaves: Vec<Node>,
    /// The open nodes of the first function that are free to choose as suits the proof.
    pub free: FxHashSet<Node>,
    /// The unknowns that may be undef, and that the second node may read more than once.
    pub reread: FxHashSet<Node>,
    /// Nodes that are known to have these values.
    pub facts: Vec<(Node, u32)>,
    pub guards: Vec<Guard>,
}

/// That a node has a value if the edge with this index has led to a phi.
#[derive(Clone, Copy)]
pub(crate) struct Guard {
    pub phi: Node,
    pub edge: usize,
    pub fact: (Node, u32),
}

impl Cut {
    /// Opens all that only one of the two nodes reaches, and `depth` levels of what they share.
    pub(super) fn new(
        graph: &Graph,
        [first, second]: [Node; 2],
        facts: Vec<(Node, u32)>,
        guards: Vec<Guard>,
        depth: u32,
        is_pinned: impl Fn(Node) -> bool,
    ) -> Self {
        let known = facts.iter().chain(guards.iter().map(|guard| &guard.fact));
        let mut pending = BTreeMap::from_iter(known.map(|fact| (fact.0, (OURS | THEIRS, depth))));
        let mut cut = Self { facts, guards, ..Self::default() };
        let reach = |pending: &mut BTreeMap<Node, (u8, u32)>, node, sides, depth: u32| {
            let known = pending.entry(node).or_insert((0, 0));
            *known = (known.0 | sides, known.1.max(depth));
        };
        reach(&mut pending, first, OURS, depth);
        reach(&mut pending, second, THEIRS, depth);
        let mut reads = FxHashMap::from_iter([(second, 1u32)]);
        // An instruction that may trap is no unknown to the question whether it does.
        let asked = Some(&graph[second].key).filter(|key| key.kind == Kind::Survives);
        let asked = asked.and_then(|key| key.operands.first().copied());
        while let Some((node, (sides, left))) = pending.pop_last() {
            let (data, is_shared) = (&graph[node], sides == OURS | THEIRS);
            let is_dear = data.key.op().is_some_and(|op| {
                op.is(Class::FLOAT_MATH) && !op.is_cast() || op.cost() == Cost::Divide && depth < 4
            });
            let is_open = match &data.key.kind {
                _ if Some(node) == asked => true,
                Kind::Unknown(_) | Kind::Named(_) | Kind::Byte(..) => false,
                Kind::Literal(lanes) => !(is_shared && data.may_be_undef && lanes.len() == 1),
                _ if cut.open.len() >= MAX_NODES || !crate::smt::can_spell(graph, node) => false,
                _ if !is_shared => true,
                Kind::Promised(_) => depth > 0,
                Kind::Address(_) => left > 0 && depth > 2,
                Kind::Bytes(_) => {
                    left > 0
                        && (depth > 2
                            || data.support.count_ones() > 1
                            || data.key.operands.len() == 1)
                }
                _ => left > 0 && !is_dear,
            };
            let count = reads.get(&node).copied().filter(|_| data.may_be_undef).unwrap_or(0);
            if !is_open {
                cut.leaves.push(node);
                cut.reread.extend((count > 1).then_some(node));
                continue;
            }
            cut.open.insert(node);
            if sides == OURS && data.key.chooses() && data.partner.is_none() && !is_pinned(node) {
                cut.free.insert(node);
            }
            let is_level =
                is_shared && !matches!(data.key.kind, Kind::Promised(_) | Kind::Route(_));
            for &operand in &data.key.operands {
                reach(&mut pending, operand, sides, left.saturating_sub(is_level.into()));
                let reads = reads.entry(operand).or_insert(0);
                *reads = reads.saturating_add(count);
            }
        }
        cut
    }
}
