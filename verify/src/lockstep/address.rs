//! `getelementptr`s in one form, whatever types they are written with.

use castopt_ir::{Flags, Op, Type, Value};

use super::graph::{Graph, Key, Kind, Node, Nodes};
use crate::shape::{self, Stride};

impl Graph<'_> {
    /// How far from a pointer of this type bytes may lie and still be told apart by their offsets.
    pub fn reach(&self, pointer: Type) -> u64 {
        match shape::layout(self.function())
            .pointer(pointer.address_space().unwrap_or(0))
            .index_bits
        {
            bits @ 12..=64 => 1 << (bits.min(32) - 3),
            _ => 0,
        }
    }

    /// The node of a `getelementptr` on one pointer. Each step is a node where the flags allow it, and
    /// steps of zero go, which changes neither its value nor when it is poison.
    pub(super) fn address(&mut self, mut key: Key, strides: &[Stride], gep: Value) -> Node {
        if key.flags.contains(Flags::INBOUNDS) {
            key.flags |= Flags::NUSW;
        }
        let (reach, base) = (self.reach(key.ty), key.operands[0]);
        let bytes = |scale: u64, index| {
            let bytes = self
                .int(index)?
                .to_i64()?
                .checked_mul(scale.try_into().ok().filter(|&it| it > 0)?)?;
            (bytes.unsigned_abs() < reach && (bytes >= 0 || !key.flags.contains(Flags::NUW)))
                .then_some(bytes as u64)
        };
        let step = |(&stride, &index): (&Stride, &Node)| match stride {
            Stride::Scaled(scale) => {
                bytes(scale, index).map_or((stride, Some(index)), |it| (Stride::Field(it), None))
            }
            Stride::Field(_) => (stride, None),
        };
        let steps = strides.iter().zip(&key.operands[1..]).map(step);
        let steps = Vec::from_iter(steps.filter(|step| step.0 != Stride::Field(0)));
        // Within an object, the sum of the steps cannot wrap.
        let splits = key.flags.contains(Flags::INBOUNDS) || !key.flags.contains(Flags::NUSW);
        let mut pointer = base;
        for steps in steps.chunks(if splits { 1 } else { steps.len().max(1) }) {
            let operands =
                Nodes::from_iter([pointer].into_iter().chain(steps.iter().filter_map(|it| it.1)));
            let kind = Kind::Address(steps.iter().map(|it| it.0).collect());
            let key = self.joined(Key { kind, operands, ..key.clone() }, splits);
            pointer = self.intern(key, self.function().ty(gep), gep);
        }
        pointer
    }

    /// A small step forward, joined with one before it that has the same flags.
    fn joined(&self, mut key: Key, may_join: bool) -> Key {
        let forward = |kind: &Kind| match kind {
            Kind::Address(steps) if let [Stride::Field(bytes)] = steps[..] => {
                Some(bytes).filter(|&it| it < self.reach(key.ty))
            }
            _ => None,
        };
        let (Some(own), inner) = (forward(&key.kind), &self[key.operands[0]].key) else {
            return key;
        };
        let before = forward(&inner.kind);
        if key.flags.contains(Flags::NUSW) {
            key.flags |= Flags::NUW;
        }
        match before.filter(|_| may_join && inner.flags == key.flags) {
            Some(before) => {
                Key { kind: Kind::Address(vec![Stride::Field(before + own)]), ..inner.clone() }
            }
            None => key,
        }
    }

    /// Whether no object is at null, for a pointer like this.
    pub(super) fn shuns_null(&self, pointer: Node) -> bool {
        !self.function().attributes.null_is_valid && self[pointer].key.ty == Type::ptr(0)
    }

    /// The pointer that this one is an `inbounds` step from.
    pub(super) fn inside_of(&self, pointer: Node) -> Option<Node> {
        let key = &self[pointer].key;
        (matches!(key.kind, Kind::Address(_)) && key.flags.contains(Flags::INBOUNDS))
            .then(|| key.operands[0])
    }

    /// Whether a pointer is poison or else not null.
    pub(super) fn is_nonnull(&self, mut node: Node) -> bool {
        let function = self.function();
        if !self.shuns_null(node) {
            return false;
        }
        loop {
            let (data, key) = (&self[node], &self[node].key);
            let owner = self.functions[data.origin.side];
            match &key.kind {
                Kind::Unknown(_) => return owner.op(data.origin.value) == Op::Alloca,
                Kind::Promised(index) if self.promises[*index].nonnull => return true,
                Kind::Promised(_) => node = key.operands[0],
                Kind::Named(name) if name.starts_with('@') => {
                    let name = [b"@", shape::symbol(owner, data.origin.value).unwrap_or_default()]
                        .concat();
                    let text = function.source().and_then(|source| source.definition(&name));
                    let may_be_null = |token: &[u8]| {
                        matches!(token, b"extern_weak" | b"alias" | b"ifunc" | b"!absolute_symbol")
                    };
                    return text
                        .is_some_and(|text| !castopt_ir::text::tokens(text).any(may_be_null));
                }
                Kind::Address(_) if key.flags.intersects(Flags::INBOUNDS | Flags::NUW) => {
                    if self.step(node).is_some_and(|(_, bytes)| bytes != 0) {
                        return true;
                    }
                    node = key.operands[0];
                }
                _ => return false,
            }
        }
    }

    /// The pointer that `node` is a fixed and small number of bytes from, and that number.
    pub fn step(&self, node: Node) -> Option<(Node, i64)> {
        let key = &self[node].key;
        match &key.kind {
            Kind::Address(steps) if let [Stride::Field(bytes)] = steps[..] => {
                Some((key.operands[0], bytes as i64))
                    .filter(|it| it.1.unsigned_abs() < self.reach(key.ty))
            }
            _ => None,
        }
    }
}
