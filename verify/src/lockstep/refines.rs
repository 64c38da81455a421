//! Whether one node refines another: by their shape if that shows it, or else by the solver.

use castopt_ir::{Flags, Int, Promise, Range, Scalar};

use super::cut::Guard;
use super::first::Facts;
use super::graph::{Kind, Node};
use super::probe::tells_apart;
use super::{Cut, Shown, Walk};
use crate::shape::Stride;
use crate::smt;

/// Operands are compared to this depth, below which the solver takes over.
const MAX_DEPTH: usize = 100;
/// Of the conditions that hold, this many are looked at, and this many are used.
const FACTS_SEEN: usize = 64;
const FACTS_USED: usize = 6;
/// A glance opens at most this many levels of shared nodes.
const GLANCE_DEPTH: u32 = 2;
/// The conditions are used when this many levels of shared nodes are open.
const GUARDED_DEPTH: u32 = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Effort {
    /// Looks at little but the nodes that differ. What it shows holds anywhere.
    Glance,
    /// Looks deep into what the two share, where these facts hold.
    Search(Facts),
}

impl Walk<'_, '_> {
    /// Whether `second` refines `first` where `facts` hold and the first function has `first`.
    pub(super) fn shows(&mut self, first: Node, second: Node, facts: Facts) -> bool {
        self.refines(first, second, Effort::Glance)
            || self.refines(first, second, Effort::Search(facts))
    }

    pub(super) fn refines(&mut self, first: Node, second: Node, effort: Effort) -> bool {
        if first == second || !self.graph.same_type(first, second) {
            return first == second;
        }
        let known = |effort| self.prover.known.get(&(first, second, effort)).copied();
        if let Some(known) = known(Effort::Glance).filter(|&it| it).or(known(effort)) {
            return known;
        }
        self.prover.depth += 1;
        let holds = self.prover.depth < MAX_DEPTH && self.by_shape(first, second, effort)
            || self.by_solver(first, second, effort);
        self.prover.depth -= 1;
        self.prover.known.insert((first, second, effort), holds);
        holds
    }

    /// Each operation gives a more defined result on more defined operands.
    fn by_shape(&mut self, first: Node, second: Node, effort: Effort) -> bool {
        let (mut ours, theirs) = (self.graph[first].key.clone(), self.graph[second].key.clone());
        ours.flags |= self.graph[first].known.flags;
        if theirs.flags - ours.flags == Flags::NUW && self.steps_forward(first, effort) {
            ours.flags |= Flags::NUW;
        }
        let is_alike = theirs.may_replace(&ours);
        let mut operands = ours.operands.iter().zip(&theirs.operands).map(|(&a, &b)| (a, b));
        let holds = match &ours.kind {
            Kind::Literal(lanes) => return **lanes == [Scalar::Poison],
            Kind::Promised(_) if !is_alike => {
                return self.refines(ours.operands[0], second, effort);
            }
            Kind::Unknown(_) | Kind::Named(_) | Kind::Byte(..) | Kind::Survives => return false,
            _ if !is_alike
                || self.graph[first].partner.is_some_and(|it| it != self.partner(second)) =>
            {
                return false;
            }
            &Kind::Merge(block) => {
                operands.zip(&self.flow.predecessors[block]).all(|((a, b), &from)| {
                    self.refines(a, b, Effort::Glance)
                        || effort != Effort::Glance && {
                            let facts = self.trace.edge(from, block).facts;
                            self.refines(a, b, Effort::Search(facts))
                        }
                })
            }
            _ => {
                let swaps = ours.op().is_some_and(|op| op.is_commutative())
                    && matches!(ours.kind, Kind::Op(_, castopt_ir::Detail::None))
                    && (ours.operands[0] == theirs.operands[1]
                        || ours.operands[1] == theirs.operands[0]);
                let mut swapped = theirs.operands.clone();
                if swaps {
                    swapped.swap(0, 1);
                }
                operands.all(|(a, b)| self.graph.same_type(a, b))
                    && ours.operands.iter().zip(swapped).all(|(&a, b)| self.refines(a, b, effort))
            }
        };
        if holds && ours.chooses() {
            self.graph.nodes[first].partner = Some(self.partner(second));
        }
        holds
    }

    /// Whether a node is one step from a pointer that does not wrap as signed and is not negative,
    /// and so does not wrap as unsigned either.
    fn steps_forward(&mut self, node: Node, effort: Effort) -> bool {
        let key = self.graph[node].key.clone();
        let (Kind::Address(steps), &[_, index]) = (&key.kind, &key.operands[..]) else {
            return false;
        };
        let is_small =
            matches!(steps[..], [Stride::Scaled(scale)] if scale < self.graph.reach(key.ty));
        let (width, origin) = (self.graph[index].ty.width(), self.graph[index].origin);
        let range = Range { low: Int::zero(width), high: Int::signed_min(width) };
        let kind = self.graph.promise(Promise { ranges: vec![vec![range]], ..Promise::default() });
        let bounded = self.graph.derive(kind, self.graph[index].ty, &[index], origin);
        is_small && key.flags.contains(Flags::NUSW) && self.refines(index, bounded, effort)
    }

    /// The instruction of the second function that makes the choice of `node`.
    fn partner(&self, node: Node) -> Node {
        self.graph[node].partner.unwrap_or(node)
    }

    /// The nearest of `facts` that are about something that these nodes depend on.
    fn relevant(&self, facts: Facts, mut support: u64) -> Vec<(Node, u32)> {
        let all = std::iter::successors(facts, |&at| self.trace.facts[at].2).take(FACTS_SEEN);
        let all = all.map(|at| (self.trace.facts[at].0, self.trace.facts[at].1));
        let is_relevant = |&(node, _): &(Node, u32)| {
            let own = self.graph[node].support;
            support |= if own & support == 0 { 0 } else { own };
            own & support != 0
        };
        all.filter(is_relevant).take(FACTS_USED).collect()
    }

    /// The conditions of the edges into the nearest phis of a cut, since their paths parted.
    fn guards(&mut self, cut: &Cut, support: u64) -> Vec<Guard> {
        let mut phis =
            Vec::from_iter(cut.open.iter().copied().filter(|&it| self.graph.is_first(it)));
        phis.sort_unstable();
        let mut guards = Vec::new();
        for phi in phis.into_iter().rev() {
            let Kind::Merge(block) = self.graph[phi].key.kind else { continue };
            let common = self.trace.blocks[block].0.facts;
            for (edge, &from) in self.flow.predecessors[block].iter().enumerate().take(FACTS_USED) {
                let facts = self.trace.edge(from, block).facts;
                let own = std::iter::successors(facts, |&at| self.trace.facts[at].2);
                let own = own.take_while(|&at| Some(at) != common).take(FACTS_USED);
                let facts = own.map(|at| (self.trace.facts[at].0, self.trace.facts[at].1));
                let is_relevant = |fact: &(Node, u32)| {
                    let support = support | self.graph[phi].support;
                    fact.0 < phi && self.graph[fact.0].support & support != 0
                };
                guards.extend(facts.filter(is_relevant).map(|fact| Guard { phi, edge, fact }));
            }
        }
        guards.truncate(2 * FACTS_USED);
        guards
    }

    /// Whether trying a few inputs shows that no glance can find `second` to refine `first`.
    pub(super) fn plainly_differ(&self, first: Node, second: Node) -> bool {
        let (nodes, is_pinned) = ([first, second], |_| false);
        let cut = Cut::new(&self.graph, nodes, Vec::new(), Vec::new(), GLANCE_DEPTH, is_pinned);
        tells_apart(&self.graph, nodes, &cut)
    }

    fn by_solver(&mut self, first: Node, second: Node, effort: Effort) -> bool {
        // Addresses are dear to ask about, and those of one form differ if their operands do.
        let kinds = [first, second].map(|node| &self.graph[node].key.kind);
        let mut operands =
            self.graph[first].key.operands.iter().zip(&self.graph[second].key.operands);
        if let [Kind::Address(a), Kind::Address(b)] = kinds
            && operands.all(|(&a, &b)| self.graph.same_type(a, b))
            && (a == b && a.len() < 3 || effort == Effort::Glance)
            && self.graph[first].key.operands[0] != second
        {
            return false;
        }
        if self.prover.has_given_up() {
            return false;
        }
        let support = self.graph[first].support | self.graph[second].support;
        let tries = match effort {
            Effort::Glance => vec![(0, Vec::new()), (GLANCE_DEPTH, Vec::new())],
            Effort::Search(facts) => {
                vec![(GUARDED_DEPTH, self.relevant(facts, support)), (12, Vec::new())]
            }
        };
        let mut last = None;
        for (depth, facts) in tries {
            let cut = |walk: &Self, guards| {
                let is_pinned = |node| walk.plan.pinned.contains(&walk.graph[node].origin.value);
                Cut::new(&walk.graph, [first, second], facts.clone(), guards, depth, is_pinned)
            };
            let plain = cut(self, Vec::new());
            let guards =
                if depth == GUARDED_DEPTH { self.guards(&plain, support) } else { Vec::new() };
            let cut = if guards.is_empty() { plain } else { cut(self, guards) };
            if last.as_ref().is_some_and(|last: &Cut| last.open == cut.open) {
                continue;
            }
            if tells_apart(&self.graph, [first, second], &cut) {
                last = Some(cut);
                continue;
            }
            let queries =
                smt::neighbourhood(&self.graph, [first, second], &cut).unwrap_or_default();
            let is_settled = self.prover.settles(&queries);
            if is_settled {
                self.prover.chosen.extend(cut.free.iter().filter(|&&node| node != first));
                if cut.free.contains(&first) {
                    self.graph.nodes[first].partner = Some(self.partner(second));
                }
                return true;
            }
            last = Some(cut);
        }
        if effort != Effort::Glance {
            self.prover.suspects.extend(last.into_iter().flat_map(|cut| cut.leaves));
        }
        false
    }

    /// Fails if one proof has made the choice of an instruction that another has left to the
    /// second function: all its users see the same NaN.
    pub(super) fn check_choices(&mut self) -> Shown {
        let torn = self
            .prover
            .chosen
            .iter()
            .map(|&node| &self.graph[node])
            .filter(|it| it.partner.is_some());
        let torn = Vec::from_iter(torn.map(|data| data.origin.value));
        self.next_plan.pinned.extend(&torn);
        if torn.is_empty() { Ok(()) } else { Err("a NaN that two users must agree on".to_owned()) }
    }
}
