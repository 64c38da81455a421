//! Value numbering, on demand: only what feeds a cast is ever numbered.
//!
//! Two values with one number are equal wherever both have been computed.

use std::hash::{Hash, Hasher};

use castopt_ir::{Constant, Effects, Inst, Marks, Op, Value};
use rustc_hash::{FxHashMap, FxHasher};

use crate::engine::Cx;

/// How many steps of a computation are compared.
const DEPTH: u32 = 10;
/// How many earlier values with the same hash are looked at, latest first.
const LOOKS: usize = 8;

#[derive(Default)]
pub struct Numbering {
    /// For each hash, the latest entry that has it.
    latest: FxHashMap<u64, u32>,
    entries: Vec<Entry>,
}

#[derive(Clone, Copy)]
struct Entry {
    value: Value,
    /// For a load, the last write that it may see.
    memory: Option<Value>,
    /// The entry before this one with the same hash.
    earlier: Option<u32>,
}

impl Numbering {
    pub fn reset(&mut self) {
        self.latest.clear();
        self.entries.clear();
    }
}

impl Cx<'_> {
    /// The first value seen that is sure to equal `value`, which must not be tentative.
    pub fn number(&mut self, value: Value) -> Value {
        self.number_within(value, DEPTH)
    }

    /// The earlier instructions that compute what `inst` does, flags aside, latest first.
    pub fn twins(&mut self, inst: Value) -> impl Iterator<Item = Value> {
        let entry = self.enter(inst, DEPTH);
        self.twins_of(entry)
    }

    fn number_within(&mut self, value: Value, depth: u32) -> Value {
        if let Some(number) = self.info(value).number.expand() {
            return number;
        }
        let entry = (depth > 0 && self.is_repeatable(value)).then(|| self.enter(value, depth));
        let twins = entry.into_iter().flat_map(|entry| self.twins_of(entry));
        let number = twins
            .filter(|&twin| self.flags(twin) == self.flags(value))
            .find_map(|twin| self.info(twin).number.expand());
        self.info_mut(value).number = number.unwrap_or(value).into();
        number.unwrap_or(value)
    }

    /// Whether one run of `value` will do for another on the same operands and memory.
    fn is_repeatable(&self, value: Value) -> bool {
        // An annotation makes poison, unless `noundef` makes that undefined behaviour instead.
        let is_annotated =
            self.marks(value) & (Marks::ANNOTATED | Marks::NOUNDEF) == Marks::ANNOTATED;
        match self.op(value) {
            Op::Const => true,
            _ if is_annotated || self.block_of(value).is_none() => false,
            Op::Load => self.is_plain_access(value),
            Op::Phi | Op::Freeze | Op::Alloca => false,
            op => Effects::TRAPS.contains(op.effects()),
        }
    }

    fn enter(&mut self, value: Value, depth: u32) -> Entry {
        let Inst { op, ty, .. } = self.inst(value);
        let memory = (op == Op::Load).then(|| self.last_write(value));
        let mut hasher = FxHasher::default();
        (op, ty, memory).hash(&mut hasher);
        for index in 0..self.operands(value).len() {
            self.number_within(self.arg(value, index), depth - 1).hash(&mut hasher);
        }
        match self.constant(value) {
            Some(Constant::Splat(scalar)) => scalar.hash(&mut hasher),
            Some(Constant::Symbol(text) | Constant::Carried(text)) => {
                self.text(*text).hash(&mut hasher)
            }
            _ => {}
        }
        let numbering = &mut self.state.analyses.numbering;
        let earlier = numbering.latest.insert(hasher.finish(), numbering.entries.len() as u32);
        let entry = Entry { value, memory, earlier };
        numbering.entries.push(entry);
        entry
    }

    fn twins_of(&self, entry: Entry) -> impl Iterator<Item = Value> {
        let before = |entry: &Entry| {
            entry.earlier.map(|index| self.state.analyses.numbering.entries[index as usize])
        };
        let same_hash = std::iter::successors(before(&entry), before).take(LOOKS);
        let same_memory =
            same_hash.filter(move |other| other.memory == entry.memory).map(|other| other.value);
        same_memory.filter(move |&other| other != entry.value && self.is_twin(other, entry.value))
    }

    /// Whether `a` and `b` do the same to operands with the same numbers, flags aside.
    fn is_twin(&self, a: Value, b: Value) -> bool {
        if self.is_constant(a) {
            return self.same(a, b);
        }
        let (x, y) = (self.inst(a), self.inst(b));
        let number = |inst, index| self.info(self.arg(inst, index)).number;
        (x.op, x.ty, x.predicate()) == (y.op, y.ty, y.predicate())
            && self.element_type(a) == self.element_type(b)
            && self.operands(a).len() == self.operands(b).len()
            && (0..self.operands(a).len()).all(|index| number(a, index) == number(b, index))
    }
}
