//! Walks the second function, and holds each instruction to what the first does.

use castopt_ir::{Class, Effects, Int, Op, Scalar, Type, Value};

use super::accesses::Stores;
use super::extent::Extent;
use super::first::{Facts, Moment};
use super::graph::{FIRST, Key, Kind, Node, SECOND};
use super::values::Role;
use super::{Shown, Walk, memory};
use crate::fine_print::{Clause, excess};

/// How many of the first function's values or instructions are tried as the twin of one.
pub(super) const MAX_TWINS: usize = 3;

/// How far the walk of a block has come.
pub(super) struct Cursor {
    /// The first function's stores, events and branch that are still to come, the next one last.
    pub due: Vec<usize>,
    pub now: Moment,
    pub stores: Stores,
}

impl Walk<'_, '_> {
    pub(super) fn walk_second(&mut self) -> Shown {
        for &block in &self.flow.order {
            self.block = block;
            let (now, due) = self.trace.blocks[block].clone();
            let due = due.into_iter().rev().collect();
            let mut cursor = Cursor { due, now, stores: Stores::default() };
            for inst in self.insts() {
                let next =
                    &self.trace.steps[*cursor.due.last().ok_or("a block that ends early")?];
                // Nothing is asked of a run that is about to be undefined.
                if next.signature.op() == Some(Op::Unreachable) {
                    break;
                }
                // Nothing keeps the first function from getting as far as its next step.
                cursor.now.facts = next.before.facts;
                self.prover.suspects.clear();
                self.values[SECOND][inst] = self.follow(inst, &mut cursor)?;
            }
        }
        Ok(())
    }

    /// Checks one instruction, and gives its value if it has one.
    fn follow(&mut self, inst: Value, cursor: &mut Cursor) -> Shown<Option<Node>> {
        let (function, clauses) = (self.graph.function(), self.clauses(inst));
        let node = match self.role(inst, &clauses) {
            Role::Phi if !clauses.is_empty() => return Err(self.at("an attachment", inst)),
            Role::Phi if self.flow.is_head(self.block) => self.head_phi(inst)?,
            Role::Phi => {
                let node = self.merge(inst)?;
                self.adopt(node)
            }
            Role::Slot => match self.slots.get(&inst) {
                Some(&slot) => {
                    let difference = excess(&self.readers[FIRST].inst(slot), &clauses);
                    difference.map_or(Ok(()), |what| Err(self.at(&what, inst)))?;
                    self.values[FIRST][slot].ok_or("a slot that is not made")?
                }
                None => self.graph.unknown(inst, false),
            },
            Role::Operation => {
                let operands = self.operands(inst)?;
                let node = self.operation(function.inst(inst), inst, operands);
                self.adopt(node)
            }
            Role::Optional => self.optional(inst, &clauses, cursor)?,
            Role::Load => self.load(inst, &clauses, cursor)?,
            Role::Store => return self.store(inst, &clauses, cursor).map(|()| None),
            Role::Event if self.marks_idle_slot(inst) => return Ok(None),
            role @ (Role::Event | Role::Branch) => self.event(inst, role, &clauses, cursor)?,
        };
        Ok(Some(node))
    }

    fn marks_idle_slot(&self, inst: Value) -> bool {
        let slot = self.uses[SECOND].written_slot(inst);
        self.graph.function().op(inst).is(Class::LIFETIME)
            && slot.is_some_and(|it| !self.slots.contains_key(&it))
    }

    /// Whether each operand of `second` refines that of `first`, and nothing else differs.
    fn is_twin(&mut self, step: usize, second: &Key, facts: Facts) -> bool {
        let first = self.trace.steps[step].signature.clone();
        second.may_replace(&first)
            && first.operands.iter().zip(&second.operands).all(|(&a, &b)| self.shows(a, b, facts))
    }

    /// The steps of the first function that are sure to run in the same epoch, the untaken first.
    pub(super) fn company(
        &self,
        now: Moment,
        wanted: impl Fn(&super::first::Step) -> bool,
    ) -> Vec<usize> {
        let steps = &self.trace.steps;
        let runs =
            |&&at: &&usize| wanted(&steps[at]) && self.cfg.dominates(steps[at].block, self.block);
        let mut company = Vec::from_iter(self.trace.epochs[now.epoch].iter().filter(runs).copied());
        company.sort_by_key(|&at| (steps[at].is_taken, steps[at].block != self.block));
        company
    }

    fn optional(&mut self, inst: Value, clauses: &[Clause], cursor: &Cursor) -> Shown<Node> {
        let (function, signature, now) = (self.graph.function(), self.signature(inst)?, cursor.now);
        let (op, is_determined) = (function.op(inst), self.is_determined(inst, clauses));
        // A choice of the first function can repeat only one of the second's.
        let is_single = !is_determined || signature.chooses();
        let mut twins = self.company(now, |step| {
            signature.may_replace(&step.signature)
                && !(is_single && step.is_taken)
                && (step.block == self.block || clauses.iter().all(|it| &*it.name != "convergent"))
        });
        twins.retain(|&at| self.excess(at, inst, clauses).is_none());
        twins.sort_by_key(|&at| self.trace.steps[at].signature.operands != signature.operands);
        for at in twins.into_iter().take(MAX_TWINS) {
            if self.sees_same(at, cursor) && self.is_twin(at, &signature, now.facts) {
                self.trace.steps[at].is_taken = true;
                let node = self.trace.steps[at].node;
                self.keep(node);
                return Ok(node);
            }
        }
        let operands = signature.operands;
        match op {
            _ if !clauses.is_empty() => {}
            Op::Freeze => return Ok(operands[0]),
            Op::Assume => {
                let truth = Kind::Literal([Scalar::Int(Int::new(1, 1))].into());
                let truth = self.graph.make(truth, Type::I1, &[], inst);
                if self.shows(truth, operands[0], now.facts) {
                    return Ok(truth);
                }
            }
            _ if op.is(Class::DIVISION) => {
                let node = self.operation(function.inst(inst), inst, operands);
                let theirs = self.graph.make(Kind::Survives, Type::I1, &[node], inst);
                let others = self
                    .company(now, |it| it.signature.op().is_some_and(|op| op.is(Class::DIVISION)));
                let others = Vec::from_iter(
                    others.iter().take(MAX_TWINS).map(|&at| self.trace.steps[at].node),
                );
                for operands in [&[][..]].into_iter().chain(others.chunks(1)) {
                    let ours = self.graph.make(Kind::Survives, Type::I1, operands, inst);
                    if self.shows(ours, theirs, now.facts) {
                        return Ok(self.adopt(node));
                    }
                }
            }
            _ => {}
        }
        Err(self.at("an instruction that the first function may not run", inst))
    }

    /// Whether all that an optional step of the first function reads is the same at the cursor.
    fn sees_same(&mut self, at: usize, cursor: &Cursor) -> bool {
        let (first, step) = (self.graph.functions[FIRST], &self.trace.steps[at]);
        let extent = match first.op(step.inst) {
            _ if !first.effects(step.inst).contains(Effects::READS) => return true,
            Op::Call => None,
            // A load of a struct or an array.
            Op::Load if let Some(size) = memory::room(first, first.ty(step.inst)) => {
                Some(Extent::new(&mut self.graph, step.signature.operands[0], size))
            }
            _ => return false,
        };
        let [ours, theirs] = [step.before.state, cursor.now.state]
            .map(|state| self.memory.last_change(&self.graph, state, extent));
        ours == theirs && cursor.stores.is_empty()
    }

    /// Notes that the second function has a node of the first, with whatever it chooses.
    fn keep(&mut self, mut node: Node) {
        self.graph.nodes[node].is_kept = true;
        if let Kind::Promised(_) = self.graph[node].key.kind {
            node = self.graph[node].key.operands[0];
        }
        if self.graph[node].key.chooses() {
            self.graph.nodes[node].partner.get_or_insert(node);
        }
    }

    fn event(
        &mut self,
        inst: Value,
        role: Role,
        clauses: &[Clause],
        cursor: &mut Cursor,
    ) -> Shown<Node> {
        let at = cursor.due.pop().ok_or("a block that ends early")?;
        let step = &self.trace.steps[at];
        let (node, facts, after) = (step.node, cursor.now.facts, step.after);
        if step.role != role || !cursor.stores.is_empty() {
            return Err(self.at("calls or stores that do not pair up", inst));
        }
        self.excess(at, inst, clauses).map_or(Ok(()), |what| Err(self.at(&what, inst)))?;
        let is_twin = if role == Role::Branch {
            let route = self.route(inst)?;
            self.shows(node, route, facts) && self.is_steady(node, route, inst, facts)
        } else {
            let signature = self.signature(inst)?;
            self.is_twin(at, &signature, facts)
        };
        cursor.now = after;
        if is_twin { Ok(node) } else { Err(self.at("operands that may differ", inst)) }
    }

    /// Whether the second function's branch is not on undef, given that it goes the same way.
    fn is_steady(&mut self, first: Node, second: Node, inst: Value, facts: Facts) -> bool {
        let [ours, theirs] = [first, second].map(|it| self.graph[it].key.operands.first().copied());
        let Some(theirs) = theirs.filter(|&it| self.graph[it].may_be_undef && Some(it) != ours)
        else {
            return true;
        };
        let is_telling = matches!(&self.graph[second].key.kind, Kind::Route(to) if to.len() == 2 && to[0] != to[1]);
        if is_telling && self.graph[theirs].key.ty == Type::I1 {
            return true;
        }
        let [ours, theirs] = [ours, Some(theirs)].map(|condition| {
            let reads = Vec::from_iter([condition, condition].into_iter().flatten());
            self.graph.make(Kind::Steady, Type::I1, &reads, inst)
        });
        self.shows(ours, theirs, facts)
    }
}
