//! The states of memory that the first function goes through, and what a load finds in each.

use castopt_ir::{Block, Function, Op, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::extent::Extent;
use super::graph::{Graph, Kind, Node, Nodes, Origin};
use crate::shape;

/// An index into [`Memory::writes`].
pub(super) type State = u32;

/// Accesses of up to this many bytes are followed byte by byte.
const MAX_BYTES: u64 = 256;
/// How many writes each load may look past, on average.
const STEPS_PER_LOAD: usize = 2000;
/// How many joins in a row a load may go back through.
const MAX_JOINS: usize = 24;

#[derive(Clone, Copy)]
pub(super) enum Write {
    /// Any byte may be anything.
    All,
    /// Paths have met, on which the [`Memory::regions`] entry with this index may have been written.
    Region(usize),
    /// Something has changed any bytes that it could reach: all but those of private slots.
    Shared,
    /// The slot has been begun or ended.
    Slot(Node),
    Store(Extent, Node),
}

#[derive(Default)]
pub(super) struct Memory {
    /// Each with the state before it.
    writes: Vec<(Write, State)>,
    /// Whether each stack slot is private: no pointer reaches it but those made from its own.
    pub slots: FxHashMap<Node, bool>,
    /// The private slots in which the second function keeps a narrower integer, with the type on
    /// each side. The first's is the zero extension of the second's: each pair of stores is held to
    /// that, and before any store the first's undef may be taken to be so.
    pub narrowed: FxHashMap<Node, [Type; 2]>,
    /// The private slots that the second function does without.
    pub scratch: FxHashSet<Node>,
    /// For each state in which paths meet, other than at the head of a loop: the block, and the
    /// state on each edge into it.
    pub joins: FxHashMap<State, (Block, Vec<State>)>,
    /// What loads of each type have found in those states.
    merged: FxHashMap<(State, Extent, Type), Node>,
    /// How many joins the present load has gone back through.
    depth: usize,
    /// The slots that each region may write, with `None` for any other memory.
    pub regions: Vec<FxHashSet<Option<Node>>>,
    steps: usize,
}

/// The bytes in a value of this type, if it is one that [`Extent`]s describe.
pub(super) fn size(graph: &Graph, ty: Type) -> Option<u32> {
    let bits = shape::layout(graph.function()).bits(ty).filter(|_| !ty.is_scalable())?;
    Some(bits.div_ceil(8)).filter(|size| (1..=MAX_BYTES).contains(size)).map(|size| size as u32)
}

/// The bytes that a value of any type takes up, padding included, if they are few.
pub(super) fn room(function: &Function, ty: Type) -> Option<u32> {
    let size = shape::size(function, ty).filter(|_| !shape::has_scalable(function, ty))?;
    (1..=MAX_BYTES).contains(&size).then_some(size as u32)
}

/// Whether a value is just its bytes: it has no provenance, and no bits to spare.
pub(super) fn is_bytes(ty: Type) -> bool {
    (ty.is_int() || ty.is_float()) && ty.total_bits().is_multiple_of(8)
}

/// The pointer that `node` is made from by steps of any kind.
fn object(graph: &Graph, mut node: Node) -> Node {
    while matches!(graph[node].key.kind, Kind::Address(_)) {
        node = graph[node].key.operands[0];
    }
    node
}

/// Whether a pointer is made from a parameter or a symbol, and so is into no stack slot.
fn is_outside(graph: &Graph, pointer: Node) -> bool {
    let data = &graph[object(graph, pointer)];
    match &data.key.kind {
        Kind::Named(name) => name.starts_with('@'),
        _ => graph.functions[data.origin.side].op(data.origin.value) == Op::Param,
    }
}

impl Memory {
    pub fn after(&mut self, state: State, write: Write) -> State {
        self.writes.push((write, state));
        self.writes.len() as State - 1
    }

    /// The stack slot that a pointer is known to be in.
    pub fn slot(&self, graph: &Graph, pointer: Node) -> Option<Node> {
        Some(object(graph, pointer)).filter(|object| self.slots.contains_key(object))
    }

    fn is_private(&self, slot: Option<Node>) -> bool {
        slot.is_some_and(|slot| self.slots[&slot])
    }

    /// Whether pointers in these slots, or in unknown ones, may meet.
    pub fn may_meet(&self, a: Option<Node>, b: Option<Node>) -> bool {
        match (a, b) {
            (Some(a), Some(b)) => a == b,
            _ => !self.is_private(a.or(b)),
        }
    }

    /// The earliest state in which the bytes of `extent`, or without one all that a callee can
    /// see, are as in `state`.
    pub fn last_change(
        &mut self,
        graph: &Graph,
        mut state: State,
        extent: Option<Extent>,
    ) -> State {
        let slot = extent.and_then(|extent| self.slot(graph, extent.base));
        let is_given = extent.is_some_and(|extent| is_outside(graph, extent.base));
        self.steps += STEPS_PER_LOAD;
        while self.steps > 0 {
            let (write, before) = self.writes[state as usize];
            let changes = match (write, extent) {
                (Write::All, _) => true,
                (Write::Region(index), _) if is_given => self.regions[index].contains(&None),
                (Write::Slot(_), _) if is_given => false,
                (Write::Region(index), _) if self.is_private(slot) => {
                    self.regions[index].contains(&slot)
                }
                (Write::Region(index), _) => {
                    self.regions[index].iter().any(|&other| self.may_meet(slot, other))
                }
                (Write::Shared, _) => !self.is_private(slot),
                (Write::Slot(other), _) => self.may_meet(slot, Some(other)),
                (Write::Store(other, _), Some(own)) if own.base == other.base => {
                    own.offset < other.bytes().end && other.offset < own.bytes().end
                }
                (Write::Store(other, _), _) => match self.slot(graph, other.base) {
                    Some(_) if is_given => false,
                    None if slot.is_some() && is_outside(graph, other.base) => false,
                    other => self.may_meet(slot, other),
                },
            };
            if changes {
                break;
            }
            (state, self.steps) = (before, self.steps - 1);
        }
        state
    }

    /// What `load` gives in `state`.
    pub fn read(&mut self, graph: &mut Graph, state: State, extent: Extent, load: Value) -> Node {
        let ty = graph.function().ty(load);
        let state = self.last_change(graph, state, Some(extent));
        let stored = |memory: &Self, state: State| match memory.writes[state as usize].0 {
            Write::Store(own, value) if own.base == extent.base => Some((own, value)),
            _ => None,
        };
        let whole = stored(self, state).filter(|it| it.0 == extent).map(|it| it.1);
        if let Some(value) = whole.filter(|&value| graph[value].key.ty.matches(ty)) {
            return value;
        }
        if let Some(merged) = self.merge(graph, state, extent, load) {
            return merged;
        }
        if let Some(&[wide, narrow]) = self.narrowed.get(&extent.base).filter(|it| it.contains(&ty))
        {
            let origin = Origin { side: graph.side, value: load };
            if let Some(value) = whole {
                return graph.cast(Op::Trunc, narrow, value, origin);
            }
            let bits = graph.make(Kind::Byte(state, 0), narrow, &[extent.base], load);
            return if ty == wide { graph.cast(Op::ZExt, wide, bits, origin) } else { bits };
        }
        if !is_bytes(ty) {
            return graph.make(Kind::Byte(state, extent.offset), ty, &[extent.base], load);
        }
        let mut pieces = Vec::new();
        for offset in extent.bytes() {
            let state = self.last_change(graph, state, Some(Extent { offset, size: 1, ..extent }));
            pieces.push(match stored(self, state) {
                Some((own, value))
                    if own.bytes().contains(&offset) && is_bytes(graph[value].key.ty) =>
                {
                    (value, (offset - own.offset) as u32)
                }
                _ => (graph.make(Kind::Byte(state, offset), Type::I8, &[extent.base], load), 0),
            });
        }
        join(graph, pieces, ty, load)
    }

    /// What `load` gives where paths meet, as a phi: the second function may have one for the slot.
    fn merge(
        &mut self,
        graph: &mut Graph,
        state: State,
        extent: Extent,
        load: Value,
    ) -> Option<Node> {
        let (ty, is_scratch) = (graph.function().ty(load), self.scratch.contains(&extent.base));
        if let Some(&known) = self.merged.get(&(state, extent, ty)) {
            return Some(known);
        }
        let join = self.joins.get(&state).filter(|_| is_scratch && self.depth < MAX_JOINS);
        let (block, states) = join?.clone();
        self.depth += 1;
        let inputs =
            Vec::from_iter(states.into_iter().map(|it| self.read(graph, it, extent, load)));
        self.depth -= 1;
        let node = match inputs.iter().all(|&input| input == inputs[0]) {
            true => inputs[0],
            false => graph.make(Kind::Merge(block), ty, &inputs, load),
        };
        self.merged.insert((state, extent, ty), node);
        Some(node)
    }
}

/// The value of type `ty` that consists of these bytes, each given by a value and an index.
pub(super) fn join(graph: &mut Graph, bytes: Vec<(Node, u32)>, ty: Type, value: Value) -> Node {
    let (mut runs, mut operands) = (Vec::<(u32, u32)>::new(), Nodes::new());
    for (node, index) in bytes {
        match runs.last_mut() {
            Some((start, length))
                if operands.last() == Some(&node) && *start + *length == index =>
            {
                *length += 1;
            }
            _ => {
                runs.push((index, 1));
                operands.push(node);
            }
        }
    }
    match operands[..] {
        [whole] if graph[whole].key.ty == ty => whole,
        _ => graph.make(Kind::Bytes(runs), ty, &operands, value),
    }
}
