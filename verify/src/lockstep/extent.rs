//! The bytes that an access touches, as a base pointer and a constant offset.

use castopt_ir::{Flags, Op};

use super::graph::{Graph, Kind, Node, Nodes};
use crate::shape::{self, Stride};

/// A chain of constant steps is followed this far.
const MAX_STEPS: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Extent {
    pub base: Node,
    pub offset: i64,
    pub size: u32,
}

/// An index as another plus a constant, given that it is not poison and is read as signed at
/// `width` bits.
fn peel(graph: &mut Graph, index: Node, width: u32) -> (Node, i64) {
    let (key, origin) = (graph[index].key.clone(), graph[index].origin);
    let extension = key.op().filter(|op| op.is(castopt_ir::Class::EXTENSION));
    let sum = extension.map_or(index, |_| key.operands[0]);
    let (is_signed, inner) = (extension != Some(Op::ZExt), graph[sum].key.clone());
    let never_wraps = inner.ty.width() >= width
        || (inner.flags | graph[sum].known.flags)
            .intersects(Flags::DISJOINT | if is_signed { Flags::NSW } else { Flags::NUW });
    let is_sum = inner.op() == Some(Op::Add) || inner.flags.contains(Flags::DISJOINT);
    let addend =
        inner.operands.get(1).filter(|_| is_sum && never_wraps).and_then(|&it| graph.int(it));
    let addend = addend.filter(|it| is_signed || !it.is_negative()).and_then(|it| it.to_i64());
    let (rest, addend) = addend.map_or((sum, 0), |addend| (inner.operands[0], addend));
    (extension.map_or(rest, |op| graph.cast(op, key.ty, rest, origin)), addend)
}

impl Extent {
    /// The `size` bytes at a pointer that is not poison.
    pub fn new(graph: &mut Graph, pointer: Node, size: u32) -> Self {
        let (mut extent, key) = (Self { base: pointer, offset: 0, size }, &graph[pointer].key);
        let (ty, reach) = (key.ty, graph.reach(key.ty));
        for _ in 0..MAX_STEPS {
            match graph.step(extent.base).map(|(base, step)| (base, extent.offset + step)) {
                Some((base, offset)) if offset.unsigned_abs() < reach => {
                    extent = Self { base, offset, size }
                }
                _ => break,
            }
        }
        // `p[i + 1].field` is a constant from `p[i]`.
        let (key, origin) = (graph[extent.base].key.clone(), graph[extent.base].origin);
        let Kind::Address(strides) = key.kind else { return extent };
        let width =
            shape::layout(graph.function()).pointer(ty.address_space().unwrap_or(0)).index_bits;
        let (mut offset, mut scales) = (i128::from(extent.offset), Vec::new());
        let mut operands = Nodes::from_slice(&key.operands[..1]);
        for stride in strides {
            let (count, scale) = match stride {
                Stride::Field(bytes) => (bytes as i64, 1),
                Stride::Scaled(scale) => {
                    let (rest, addend) = peel(graph, key.operands[operands.len()], width);
                    operands.push(rest);
                    scales.push(stride);
                    (addend, scale)
                }
            };
            offset = offset.saturating_add(i128::from(count) * i128::from(scale));
        }
        if offset.unsigned_abs() >= reach.into() || scales.is_empty() {
            return extent;
        }
        let base = graph.derive(Kind::Address(scales), ty, &operands, origin);
        Self { base, offset: offset as i64, size }
    }

    pub fn bytes(self) -> std::ops::Range<i64> {
        self.offset..self.offset + i64::from(self.size)
    }
}

/// Whether `pointer` is not poison, given that each of `known` is accessed, that all have the base
/// of its `extent`, and that its bytes are among theirs.
pub(super) fn is_sound(
    graph: &Graph,
    pointer: Node,
    extent: Extent,
    known: &[(Node, Extent)],
) -> bool {
    let (mut sound, mut low, mut high) = (Vec::new(), i64::MAX, i64::MIN);
    for &(mut node, extent) in known {
        let (mut offset, mut is_inside) = (extent.offset, true);
        high = high.max(extent.bytes().end);
        for _ in 0..=MAX_STEPS {
            sound.push(node);
            if is_inside {
                (low, high) = (low.min(offset), high.max(offset));
            }
            let Some((inner, step)) = graph.step(node) else { break };
            is_inside &= graph[node].key.flags.contains(Flags::INBOUNDS);
            (node, offset) = (inner, offset - step);
        }
    }
    let (mut node, mut offset) = (pointer, extent.offset);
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
