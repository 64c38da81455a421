//! Walks the first function, and notes all that the second will be held to.

use castopt_ir::{Block, Class, Effects, Op, Type, Value};
use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::extent::Extent;
use super::graph::{FIRST, Key, Node, SECOND};
use super::memory::{self, State, Write};
use super::values::Role;
use super::{Shown, Walk};
use crate::fine_print::{Clause, Place};
use crate::shape;

/// What is known of memory is carried past at most this many blocks at once.
const MAX_REGION: usize = 2000;

/// An index into [`Trace::facts`], for that fact and all before it.
pub(super) type Facts = Option<usize>;

/// A point in the first function.
#[derive(Clone, Copy, Default)]
pub(super) struct Moment {
    pub state: State,
    /// Changes at each event, since that may free memory or never return, and where paths meet.
    pub epoch: usize,
    pub facts: Facts,
}

/// An instruction that is not a mere operation.
pub(super) struct Step {
    pub inst: Value,
    pub role: Role,
    pub block: Block,
    pub signature: Key,
    pub clauses: Vec<Clause>,
    /// Its value; for a branch, where it goes.
    pub node: Node,
    pub extent: Option<Extent>,
    pub align: u64,
    pub before: Moment,
    pub after: Moment,
    /// Whether an instruction of the second function has been paired with it.
    pub is_taken: bool,
}

#[derive(Default)]
pub(super) struct Trace {
    pub steps: Vec<Step>,
    /// The start of each block, and its stores, events and branch.
    pub blocks: SecondaryMap<Block, (Moment, Vec<usize>)>,
    /// The loads, stores and optional instructions of each epoch.
    pub epochs: Vec<Vec<usize>>,
    /// The loads and stores of each byte in each epoch.
    pub accesses: FxHashMap<(usize, Node, i64), Vec<usize>>,
    /// The accesses that would be undefined if a pointer were null.
    pub dereferences: FxHashMap<Node, Vec<usize>>,
    /// That a node has a value, and the facts before that one.
    pub facts: Vec<(Node, u32, Facts)>,
    /// The operations of each block, by their support.
    pub operations: FxHashMap<(Block, u64), Vec<Node>>,
}

impl Trace {
    fn epoch(&mut self) -> usize {
        self.epochs.push(Vec::new());
        self.epochs.len() - 1
    }

    fn with(&mut self, facts: Facts, node: Node, value: u32) -> Facts {
        self.facts.push((node, value, facts));
        Some(self.facts.len() - 1)
    }

    /// The moment at which an edge is taken.
    pub fn edge(&mut self, from: Block, to: Block) -> Moment {
        let last = &self.steps[*self.blocks[from].1.last().expect("a block has a terminator")];
        let (moment, route) = (last.after, last.node);
        let is_choice = last.role == Role::Branch && last.signature.operands.len() > 1;
        Moment {
            facts: if is_choice {
                self.with(moment.facts, route, to.as_u32())
            } else {
                moment.facts
            },
            ..moment
        }
    }
}

impl Walk<'_, '_> {
    pub(super) fn walk_first(&mut self) -> Shown {
        let [first, second] = self.graph.functions;
        let mut promises = first.contract().unwrap_or_default().params;
        for clause in self.readers[FIRST].header(first.name()) {
            // A parameter that is passed by value points to a copy on the stack.
            if let ("byval", Place::Argument(index)) = (&*clause.name, clause.place)
                && let Some((promise, &param)) =
                    promises.get_mut(index).zip(first.params().get(index))
            {
                promise.nonnull |=
                    !first.attributes.null_is_valid && first.ty(param).matches(Type::PTR);
            }
        }
        for ((&ours, &theirs), promise) in first.params().iter().zip(second.params()).zip(promises)
        {
            let unknown = self.graph.unknown(ours, true);
            let node = Some(self.graph.promised(unknown, promise, ours));
            (self.values[0][ours], self.values[1][theirs]) = (node, node);
        }
        let kept = FxHashMap::from_iter(self.slots.iter().map(|(&theirs, &ours)| (ours, theirs)));
        for &block in &self.flow.order {
            self.block = block;
            let mut now = match self.flow.predecessors[block][..] {
                [from] => self.trace.edge(from, block),
                _ => self.meet(),
            };
            self.trace.blocks[block].0 = now;
            for inst in self.insts() {
                let clauses = self.clauses(inst);
                let node = match self.role(inst, &clauses) {
                    Role::Phi if self.flow.is_head(block) => self.head_phi(inst)?,
                    Role::Phi => self.merge(inst)?,
                    Role::Slot => self.slot(inst, kept.get(&inst).copied()),
                    Role::Operation => {
                        let operands = self.operands(inst)?;
                        self.operation(first.inst(inst), inst, operands)
                    }
                    role => self.note(inst, role, clauses, &mut now)?,
                };
                self.values[FIRST][inst] = Some(node);
                let data = &self.graph[node];
                self.trace.operations.entry((block, data.support)).or_default().push(node);
            }
        }
        Ok(())
    }

    /// The node of a stack slot. Notes what the second function, which has `twin` for it, does there.
    fn slot(&mut self, alloca: Value, twin: Option<Value>) -> Node {
        let (node, ours) = (self.graph.unknown(alloca, false), self.uses[FIRST].slot(alloca));
        self.memory.slots.insert(node, ours.is_private);
        match twin.map(|twin| self.uses[SECOND].slot(twin)) {
            _ if !ours.is_private => {}
            None => self.memory.scratch.extend([node]),
            Some(theirs) if theirs.is_unread() => self.unread.extend([node]),
            Some(theirs) => {
                if let (Some(wide), Some(narrow)) = (ours.integer(), theirs.integer())
                    && narrow.width() < wide.width()
                    && memory::size(&self.graph, narrow) == memory::size(&self.graph, wide)
                {
                    self.memory.narrowed.insert(node, [wide, narrow]);
                }
            }
        }
        node
    }

    /// The start of the present block, where paths meet. What held at the end of its dominator still
    /// does, but for what the blocks between them write.
    fn meet(&mut self) -> Moment {
        let above = self.cfg.immediate_dominator(self.block).filter(|&above| above != self.block);
        let last = above.and_then(|above| self.trace.blocks[above].1.last());
        let before = last.map_or_else(Moment::default, |&last| self.trace.steps[last].after);
        let write = above.and_then(|above| self.writes_since(above)).map_or(Write::All, |writes| {
            self.memory.regions.push(writes);
            Write::Region(self.memory.regions.len() - 1)
        });
        let state = self.memory.after(before.state, write);
        if above.is_some() && !self.flow.is_head(self.block) {
            let edges = self.flow.predecessors[self.block].iter();
            let states = edges.map(|&from| self.trace.edge(from, self.block).state).collect();
            self.memory.joins.insert(state, (self.block, states));
        }
        Moment { state, epoch: self.trace.epoch(), ..before }
    }

    /// The slots that may be written between a dominator and the present block, with `None` for
    /// any other memory; `None` if the way is too long.
    fn writes_since(&self, above: Block) -> Option<FxHashSet<Option<Node>>> {
        let (mut pending, mut writes) = (vec![self.block], FxHashSet::default());
        let mut seen = FxHashSet::from_iter([above]);
        while let Some(block) = pending.pop() {
            for &from in self.flow.predecessors[block].iter().filter(|&&from| seen.insert(from)) {
                let slots = self.uses[FIRST].writes[from].iter();
                writes.extend(slots.map(|slot| slot.and_then(|slot| self.values[FIRST][slot])));
                pending.push(from);
            }
            if seen.len() > MAX_REGION {
                return None;
            }
        }
        Some(writes)
    }

    /// Adds a step to the trace, and gives its value.
    fn note(
        &mut self,
        inst: Value,
        role: Role,
        clauses: Vec<Clause>,
        now: &mut Moment,
    ) -> Shown<Node> {
        let (function, before, index) = (self.graph.function(), *now, self.trace.steps.len());
        let (op, signature) = (function.op(inst), self.signature(inst)?);
        let pointer = signature.operands.last().copied();
        let slot = pointer.and_then(|pointer| self.memory.slot(&self.graph, pointer));
        let is_scratch = (role == Role::Store || op.is(Class::LIFETIME))
            && slot.is_some_and(|slot| self.memory.scratch.contains(&slot));
        let (extent, align) = self.extent(inst, role, pointer);
        let node = match (role, extent) {
            (Role::Load, Some(extent)) => {
                self.memory.read(&mut self.graph, now.state, extent, inst)
            }
            (Role::Store, Some(extent)) => {
                now.state =
                    self.memory.after(now.state, Write::Store(extent, signature.operands[0]));
                signature.operands[0]
            }
            (Role::Branch, _) => self.route(inst)?,
            (Role::Optional, _) if self.is_determined(inst, &clauses) => {
                self.operation(function.inst(inst), inst, signature.operands.clone())
            }
            _ => self.graph.unknown(inst, self.undef[FIRST][inst]),
        };
        let node = if clauses.is_empty() || function.ty(inst) == Type::VOID {
            node
        } else {
            self.promised(node, inst)?
        };
        if op == Op::Assume {
            now.facts = self.trace.with(now.facts, signature.operands[0], 1);
        }
        if role == Role::Event {
            if function.effects(inst).contains(Effects::WRITES) {
                let write =
                    slot.filter(|_| op.is(Class::LIFETIME)).map_or(Write::Shared, Write::Slot);
                // An access of a type that is not followed may be to a private slot.
                let write = if op == Op::Store || op.is(Class::LIFETIME) && slot.is_none() {
                    Write::All
                } else {
                    write
                };
                now.state = self.memory.after(now.state, write);
            }
            if !is_scratch {
                now.epoch = self.trace.epoch();
            }
        }
        if matches!(role, Role::Load | Role::Store | Role::Optional) && !is_scratch {
            self.trace.epochs[now.epoch].push(index);
            for (base, offset) in
                extent.into_iter().flat_map(|it| it.bytes().map(move |at| (it.base, at)))
            {
                self.trace.accesses.entry((now.epoch, base, offset)).or_default().push(index);
            }
        }
        let touched = self.touched(inst).into_iter().map(|(index, _)| signature.operands[index]);
        for pointer in touched.chain(pointer.filter(|_| extent.is_some())) {
            let traps = Some(pointer).filter(|&it| self.graph.shuns_null(it));
            for pointer in std::iter::successors(traps, |&it| self.graph.inside_of(it)).take(8) {
                self.trace.dereferences.entry(pointer).or_default().push(index);
            }
        }
        let is_unread = role == Role::Store && slot.is_some_and(|slot| self.unread.contains(&slot));
        if matches!(role, Role::Store | Role::Event | Role::Branch) && !is_scratch && !is_unread {
            self.trace.blocks[self.block].1.push(index);
        }
        let (block, after, is_taken) = (self.block, *now, false);
        self.trace.steps.push(Step {
            inst,
            role,
            block,
            signature,
            clauses,
            node,
            extent,
            align,
            before,
            after,
            is_taken,
        });
        Ok(node)
    }

    /// The bytes that a load or store through `pointer` touches, and its alignment.
    pub(super) fn extent(
        &mut self,
        inst: Value,
        role: Role,
        pointer: Option<Node>,
    ) -> (Option<Extent>, u64) {
        let function = self.graph.function();
        let ty = match role {
            Role::Load => function.ty(inst),
            Role::Store => function.ty(function.operands(inst)[0]),
            _ => return (None, 1),
        };
        let extent = pointer.zip(memory::size(&self.graph, ty));
        let extent = extent.map(|(pointer, size)| Extent::new(&mut self.graph, pointer, size));
        (extent, shape::alignment(function, inst, ty).unwrap_or(1))
    }
}
