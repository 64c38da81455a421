//! Induction: what is claimed of the phis at the head of a loop, and its proof on each edge.

use castopt_ir::{Block, Int, Op, Promise, Range, Type, Value};

use super::graph::{FIRST, Kind, Node, Origin, SECOND};
use super::pairing::{self, Relation};
use super::{Shown, Walk};

/// Two phis, and what is claimed of them.
#[derive(Clone, Copy)]
pub(super) struct Induction {
    block: Block,
    phis: [Value; 2],
    relation: Relation,
}

/// The ranges that may be claimed of a phi of this type that has these constants around it, the
/// narrowest first.
fn ranges(ty: Type, bounds: &[Int]) -> Vec<Promise> {
    let width = if ty.is_int() { ty.width() } else { 0 };
    let bit = |index| Int::one_bit(width, index);
    let unsigned = |bits| Range { low: Int::zero(width), high: bit(bits) };
    let signed = |bits: u32| Range { low: Int::zero(width) - bit(bits - 1), high: bit(bits - 1) };
    let upwards = |low: &Int| Range { low: low.clone(), high: Int::signed_min(width) };
    let narrower =
        |bits: &'static [u32]| bits.iter().copied().filter(move |&bits| bits + 1 < width);
    let order = |a: &&Int, b: &&Int| a.compare(b, true);
    let span = bounds.iter().min_by(order).zip(bounds.iter().max_by(order));
    // A counter stops short of the last constant, or at it.
    let spans = span.into_iter().flat_map(|(low, high)| {
        [0, 1].map(|past| Range { low: low.clone(), high: high + &Int::new(width, past) })
    });
    let spans = spans.filter(|span| bounds.len() > 1 && span.low != span.high);
    let all = spans.chain(narrower(&[1, 7, 8, 15, 16, 31, 32]).map(unsigned));
    let all = all
        .chain((width > 1).then(|| unsigned(width - 1)))
        .chain(narrower(&[8, 16, 32]).map(signed))
        .chain(bounds.iter().min_by(order).filter(|low| low.is_negative()).map(upwards));
    all.map(|range| Promise { ranges: vec![vec![range]], ..Promise::default() }).collect()
}

impl Walk<'_, '_> {
    /// The one value that a phi has besides itself, if there is just one.
    fn sole_input(&self, side: usize, block: Block, phi: Value) -> Option<Value> {
        let function = self.graph.functions[side];
        let mut inputs = self.inputs(side, block, phi).into_iter().filter(|&input| input != phi);
        let first = inputs.next().filter(|_| function.flags(phi).is_empty())?;
        inputs.all(|other| function.same(first, other)).then_some(first)
    }

    pub(super) fn pair_phis(&mut self) {
        let functions = self.graph.functions;
        for &block in self.flow.order.iter().filter(|&&block| self.flow.is_head(block)) {
            let phis = [FIRST, SECOND].map(|side| {
                let insts = functions[side].insts(self.flow.on(side, block));
                let phis = insts.take_while(|&inst| functions[side].op(inst) == Op::Phi);
                phis.filter(|&phi| self.sole_input(side, block, phi).is_none()).collect()
            });
            for phis @ [ours, theirs] in
                pairing::phis(self.uses, self.flow, phis, !self.plan.is_wary)
            {
                let types = [functions[FIRST].ty(ours), functions[SECOND].ty(theirs)];
                let flags = [functions[FIRST].flags(ours), functions[SECOND].flags(theirs)];
                let relations = match crate::shape::alike(
                    (functions[FIRST], types[0]),
                    (functions[SECOND], types[1]),
                ) {
                    true if flags[0].contains(flags[1]) => vec![Relation::Equal],
                    false if flags[1].is_empty() => {
                        let votes = self.uses[FIRST].unsignedness(ours)
                            + self.uses[SECOND].unsignedness(theirs);
                        pairing::relations(types[0], types[1], votes > 0)
                    }
                    _ => Vec::new(),
                };
                let relation = relations.get(self.plan.failures.get(&theirs).copied().unwrap_or(0));
                self.inductions.extend(relation.map(|&relation| Induction {
                    block,
                    phis,
                    relation,
                }));
            }
        }
        for (index, induction) in self.inductions.iter().enumerate() {
            self.claims.extend([FIRST, SECOND].map(|side| ((side, induction.phis[side]), index)));
        }
    }

    fn range(&self, phi: Value) -> Option<Promise> {
        let index = *self.plan.ranges.get(&phi)?;
        ranges(self.graph.functions[FIRST].ty(phi), &self.uses[FIRST].bounds(phi))
            .get(index)
            .cloned()
    }

    /// The node of a phi at the head of a loop, by what is claimed of it.
    pub(super) fn head_phi(&mut self, phi: Value) -> Shown<Node> {
        let (side, ty) = (self.graph.side, self.graph.function().ty(phi));
        if let Some(input) = self.sole_input(side, self.block, phi) {
            return self.operand(input);
        }
        let induction = self.claims.get(&(side, phi)).map(|&index| self.inductions[index]);
        let node = match (side, induction) {
            (
                FIRST,
                Some(Induction { phis: [_, theirs], relation: Relation::OfSecond(op), .. }),
            ) => {
                self.graph.side = SECOND;
                let unknown = self.graph.unknown(theirs, self.undef[SECOND][theirs]);
                (self.graph.side, self.values[SECOND][theirs]) = (FIRST, Some(unknown));
                self.graph.cast(op, ty, unknown, Origin { side: SECOND, value: theirs })
            }
            (FIRST, _) | (_, None) => self.graph.unknown(phi, self.undef[side][phi]),
            (_, Some(Induction { phis: [ours, _], relation, .. })) => {
                let first = self.values[FIRST][ours].ok_or("blocks that run in another order")?;
                return Ok(match relation {
                    Relation::Equal => first,
                    Relation::OfFirst(op) => {
                        self.graph.cast(op, ty, first, Origin { side: FIRST, value: ours })
                    }
                    Relation::OfSecond(_) => self.operand(phi)?,
                });
            }
        };
        let range = if side == FIRST { self.range(phi) } else { None };
        Ok(range.map_or(node, |range| self.graph.promised(node, range, phi)))
    }

    /// The node of an input of a phi of either function.
    fn input(&mut self, side: usize, value: Value) -> Shown<Node> {
        self.graph.side = side;
        let node = self.operand(value);
        self.graph.side = SECOND;
        node
    }

    /// Shows that each claim holds on each edge. Those that fail are weakened for the next attempt.
    pub(super) fn induct(&mut self) -> Shown {
        let mut result = Ok(());
        self.prover.suspects.clear();
        for Induction { block, phis: [ours, theirs], relation } in self.inductions.clone() {
            let types =
                [self.graph.functions[FIRST].ty(ours), self.graph.functions[SECOND].ty(theirs)];
            let inputs =
                self.inputs(FIRST, block, ours).into_iter().zip(self.inputs(SECOND, block, theirs));
            for ((a, b), &from) in inputs.zip(&self.flow.predecessors[block]) {
                let (a, b) = (self.input(FIRST, a)?, self.input(SECOND, b)?);
                let (a, b) = match relation {
                    Relation::Equal => (a, b),
                    Relation::OfFirst(op) => {
                        (self.graph.cast(op, types[1], a, Origin { side: FIRST, value: ours }), b)
                    }
                    Relation::OfSecond(op) => (
                        a,
                        self.graph.cast(op, types[0], b, Origin { side: SECOND, value: theirs }),
                    ),
                };
                let (facts, suspects) =
                    (self.trace.edge(from, block).facts, self.prover.suspects.len());
                if self.shows(a, b, facts) {
                    self.prover.suspects.truncate(suspects);
                } else {
                    self.weaken(theirs);
                    result = result.and(Err(self.at("a phi that may differ", theirs)));
                    break;
                }
            }
        }
        result
    }

    /// Shows that the ranges that are claimed of the first function's phis hold on each edge.
    pub(super) fn check_ranges(&mut self) -> Shown {
        let (function, mut result) = (self.graph.functions[FIRST], Ok(()));
        for &phi in self.plan.ranges.keys() {
            let Some((range, block)) = self.range(phi).zip(function.block_of(phi)) else {
                continue;
            };
            for (input, &from) in
                self.inputs(FIRST, block, phi).into_iter().zip(&self.flow.predecessors[block])
            {
                let (input, facts) = (self.operand(input)?, self.trace.edge(from, block).facts);
                let bounded = self.graph.promised(input, range.clone(), phi);
                if !self.shows(input, bounded, facts) {
                    *self.next_plan.ranges.entry(phi).or_default() += 1;
                    result = Err(self.at("a phi whose range is not known", phi));
                    break;
                }
            }
        }
        result
    }

    /// Has the next attempt try another relation for a phi of the second function, if there is one.
    fn weaken(&mut self, theirs: Value) {
        let Some(&index) = self.claims.get(&(SECOND, theirs)) else { return };
        let types = [FIRST, SECOND]
            .map(|side| self.graph.functions[side].ty(self.inductions[index].phis[side]));
        let next = self.plan.failures.get(&theirs).map_or(1, |count| count + 1);
        if next < pairing::relations(types[0], types[1], false).len() {
            self.next_plan.failures.insert(theirs, next);
        }
    }

    /// After a failure: changes what is claimed of the phis that it may have been due to.
    pub(super) fn reconsider(&mut self) {
        let origins =
            std::mem::take(&mut self.prover.suspects).into_iter().map(|node| &self.graph[node]);
        let origins =
            origins.filter(|it| matches!(it.key.kind, Kind::Unknown(_))).map(|it| it.origin);
        let phis = Vec::from_iter(
            origins.filter(|it| self.graph.functions[it.side].op(it.value) == Op::Phi),
        );
        // With a range, the relations that have failed deserve another try.
        for phi in &phis {
            let paired =
                self.claims.get(&(phi.side, phi.value)).map(|&at| self.inductions[at].phis);
            let ours = paired.map(|phis| phis[FIRST]).or((phi.side == FIRST).then_some(phi.value));
            let is_new = |it: &Value| {
                !self.plan.ranges.contains_key(it) && self.graph.functions[FIRST].ty(*it).is_int()
            };
            if let Some(ours) = ours.filter(is_new) {
                self.next_plan.ranges.insert(ours, 0);
                paired.and_then(|phis| self.next_plan.failures.remove(&phis[SECOND]));
            }
        }
        // Where a second phi needs a range, many may. They are then all searched for at once.
        if !self.plan.ranges.is_empty() && self.next_plan != *self.plan {
            let recast = self.inductions.iter().filter(|it| it.relation != Relation::Equal);
            for phi in recast.map(|it| it.phis[FIRST]) {
                self.next_plan.ranges.entry(phi).or_insert(0);
            }
        }
        if self.next_plan == *self.plan {
            for phi in &phis {
                if let Some(&index) = self.claims.get(&(phi.side, phi.value)) {
                    self.weaken(self.inductions[index].phis[SECOND]);
                }
            }
        }
    }
}
