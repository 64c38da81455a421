//! The states of memory that the first function goes through, and what a load finds in each.

use castopt_ir::{Flags, Type, Value};
use rustc_hash::FxHashMap;

use super::graph::{Graph, Kind, Node, Nodes};
use crate::shape;

/// An index into [`Memory::writes`].
pub(super) type State = u32;

/// Accesses of up to this many bytes are followed byte by byte.
const MAX_BYTES: u64 = 256;
/// How many writes each load may look past, on average.
const STEPS_PER_LOAD: usize = 2000;

/// The bytes that a load or store touches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Extent {
    pub base: Node,
    pub offset: i64,
    pub size: u32,
}

#[derive(Clone, Copy)]
pub(super) enum Write {
    /// Any byte may be anything: paths have met.
    All,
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
    steps: usize,
}

/// The bytes in a value of this type, if it is one that [`Extent`]s describe.
pub(super) fn size(graph: &Graph, ty: Type) -> Option<u32> {
    let bits = shape::layout(graph.function()).bits(ty).filter(|_| !ty.is_scalable())?;
    Some(bits.div_ceil(8)).filter(|size| (1..=MAX_BYTES).contains(size)).map(|size| size as u32)
}

/// Whether a value is just its bytes: it has no provenance, and no bits to spare.
pub(super) fn is_bytes(ty: Type) -> bool {
    (ty.is_int() || ty.is_float()) && ty.total_bits().is_multiple_of(8)
}

impl Extent {
    pub fn new(graph: &Graph, pointer: Node, size: u32) -> Self {
        let (mut base, mut offset) = (pointer, 0);
        // Longer chains are cut at the same place for the same pointer.
        for _ in 0..64 {
            let Some((inner, step)) = graph.step(base) else { break };
            (base, offset) = (inner, offset + step);
        }
        Self { base, offset, size }
    }

    pub fn bytes(self) -> std::ops::Range<i64> {
        self.offset..self.offset + i64::from(self.size)
    }
}

/// Whether `pointer` is not poison, given that each of `known` is accessed, that all have one base,
/// and that `pointer`'s own bytes are among theirs.
pub(super) fn is_sound(graph: &Graph, pointer: Node, known: &[(Node, Extent)]) -> bool {
    let (mut sound, mut low, mut high) = (Vec::new(), i64::MAX, i64::MIN);
    for &(mut node, extent) in known {
        let (mut offset, mut is_inside) = (extent.offset, true);
        high = high.max(extent.bytes().end);
        loop {
            sound.push(node);
            if is_inside {
                (low, high) = (low.min(offset), high.max(offset));
            }
            let Some((inner, step)) = graph.step(node).filter(|_| node != extent.base) else {
                break;
            };
            is_inside &= graph[node].key.flags.contains(Flags::INBOUNDS);
            (node, offset) = (inner, offset - step);
        }
    }
    let (mut node, mut offset) = (pointer, Extent::new(graph, pointer, 0).offset);
    while !sound.contains(&node) {
        let Some((inner, step)) = graph.step(node) else { return false };
        let flags = graph[node].key.flags;
        let is_inside = [offset, offset - step].iter().all(|end| (low..=high).contains(end));
        if !flags.is_empty() && !is_inside || flags.contains(Flags::NUW) && step < 0 {
            return false;
        }
        (node, offset) = (inner, offset - step);
    }
    true
}

/// The pointer that `node` is made from by steps of any kind.
fn object(graph: &Graph, mut node: Node) -> Node {
    while matches!(graph[node].key.kind, Kind::Address(_)) {
        node = graph[node].key.operands[0];
    }
    node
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
    fn may_meet(&self, a: Option<Node>, b: Option<Node>) -> bool {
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
        self.steps += STEPS_PER_LOAD;
        while self.steps > 0 {
            let (write, before) = self.writes[state as usize];
            let changes = match (write, extent) {
                (Write::All, _) => true,
                (Write::Shared, _) => !self.is_private(slot),
                (Write::Slot(other), _) => self.may_meet(slot, Some(other)),
                (Write::Store(other, _), Some(own)) if own.base == other.base => {
                    own.offset < other.bytes().end && other.offset < own.bytes().end
                }
                (Write::Store(other, _), _) => self.may_meet(slot, self.slot(graph, other.base)),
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
        if let Some((own, value)) = stored(self, state)
            && own == extent
            && graph[value].key.ty.matches(ty)
        {
            return value;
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
