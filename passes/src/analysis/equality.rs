//! Which values are sure to be equal, wherever both have been computed.

use std::hash::{BuildHasher, Hash, Hasher};
use std::num::NonZeroU32;

use castopt_ir::{Effects, Op, Value};
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::Matcher;
use crate::graph::Graph;

/// How many pairs of instructions one comparison may look at.
const STEPS: u32 = 12;
/// How many first operands a cast's signature follows.
const SIGNATURE_DEPTH: usize = 4;
/// How many casts with the same signature are looked at, nearest first.
const LOOKS: usize = 8;

/// The casts that have been visited, in buckets by a signature that equal casts share. Each bucket
/// is a list in the order in which they run.
#[derive(Default)]
pub struct Casts {
    /// For each bucket, the entry that was filed last, from which the next is seldom far.
    fingers: Vec<Option<EntryId>>,
    entries: Vec<Entry>,
    /// The entry of each cast, by its index. Its other entries are stale.
    of_value: Vec<Option<EntryId>>,
}

/// One more than the index of an entry.
type EntryId = NonZeroU32;

#[derive(Clone, Copy)]
struct Entry {
    cast: Value,
    signature: u32,
    /// The neighbours on the [`EARLIER`] and the [`LATER`] side.
    beside: [Option<EntryId>; 2],
}

const EARLIER: usize = 0;
const LATER: usize = 1;

impl Casts {
    pub fn reset(&mut self, value_count: usize) {
        self.fingers.clear();
        self.fingers.resize((value_count / 8).next_power_of_two(), None);
        self.entries.clear();
        self.of_value.clear();
    }

    fn entry(&mut self, id: EntryId) -> &mut Entry {
        &mut self.entries[id.get() as usize - 1]
    }

    fn id(&self, cast: Value) -> Option<EntryId> {
        *self.of_value.get(cast.as_u32() as usize)?
    }

    fn finger(&mut self, signature: u32) -> &mut Option<EntryId> {
        let bucket = signature as usize & (self.fingers.len() - 1);
        &mut self.fingers[bucket]
    }

    /// The first entry from `next` on that is not stale. Those before it leave their list.
    #[inline(always)]
    fn skip_stale(
        &mut self,
        graph: &Graph,
        mut next: Option<EntryId>,
        side: usize,
    ) -> Option<EntryId> {
        loop {
            let Entry { cast, signature, beside } = *self.entry(next?);
            if self.id(cast) == next && graph.block_of(cast).is_some() {
                return next;
            }
            self.join(beside);
            if *self.finger(signature) == next {
                *self.finger(signature) = beside[EARLIER].or(beside[LATER]);
            }
            next = beside[side];
        }
    }

    fn join(&mut self, pair: [Option<EntryId>; 2]) {
        for side in [EARLIER, LATER] {
            pair[side].inspect(|&id| self.entry(id).beside[1 - side] = pair[1 - side]);
        }
    }

    #[inline(always)]
    fn step(&mut self, graph: &Graph, from: EntryId, side: usize) -> Option<EntryId> {
        let next = self.entry(from).beside[side];
        self.skip_stale(graph, next, side)
    }

    fn file(&mut self, graph: &Graph, cast: Value, signature: u32) {
        let index = cast.as_u32() as usize;
        if index >= self.of_value.len() {
            self.of_value.resize(index + 64, None);
        }
        self.of_value[index] = None;
        let near = [LATER, EARLIER].into_iter().find_map(|side| {
            let finger = *self.finger(signature);
            self.skip_stale(graph, finger, side)
        });
        let mut beside = [None; 2];
        if let Some(mut near) = near {
            let side_of = |casts: &mut Self, id| {
                usize::from(graph.position(casts.entry(id).cast) < graph.position(cast))
            };
            let side = side_of(self, near);
            while let Some(next) =
                self.step(graph, near, side).filter(|&id| side_of(self, id) == side)
            {
                near = next;
            }
            (beside[1 - side], beside[side]) = (Some(near), self.entry(near).beside[side]);
        }
        self.entries.push(Entry { cast, signature, beside });
        let id = EntryId::new(self.entries.len() as u32);
        self.join([beside[EARLIER], id]);
        self.join([id, beside[LATER]]);
        (self.of_value[index], *self.finger(signature)) = (id, id);
    }

    /// The nearest casts on one side of `cast` that have its signature.
    #[inline(always)]
    fn nearest(&mut self, graph: &Graph, cast: Value, side: usize) -> SmallVec<[Value; LOOKS]> {
        let (mut at, mut found) = (self.id(cast), SmallVec::new());
        let own = at.map(|id| self.entry(id).signature);
        while let Some(next) =
            at.filter(|_| found.len() < LOOKS).and_then(|at| self.step(graph, at, side))
        {
            let Entry { cast, signature, .. } = *self.entry(next);
            found.extend((Some(signature) == own).then_some(cast));
            at = Some(next);
        }
        found
    }
}

impl Matcher {
    /// Files a cast under its signature, and wakes the later casts that it may be the twin of.
    pub(super) fn file_cast(&mut self, cast: Value) {
        let signature = self.signature(cast);
        let casts = self.casts.get_mut();
        if casts.id(cast).is_none_or(|id| casts.entry(id).signature != signature) {
            casts.file(&self.graph, cast, signature);
            casts.nearest(&self.graph, cast, LATER).into_iter().for_each(|it| self.graph.wake(it));
        }
    }

    /// A cast that precedes `cast` and computes the same, flags aside.
    pub fn earlier_twin(&self, cast: Value) -> Option<Value> {
        let nearest = self.casts.borrow_mut().nearest(self, cast, EARLIER);
        nearest.into_iter().find(|&other| {
            // Read first: when `other` goes, one more cast comes within reach.
            let x = self.arg(other, 0);
            (self.op(other), self.ty(other)) == (self.op(cast), self.ty(cast))
                && self.precedes(other, cast)
                && self.function().may_stand_in(other)
                && self.are_equal(x, self.arg(cast, 0))
        })
    }

    fn signature(&self, mut value: Value) -> u32 {
        let mut hasher = FxBuildHasher.build_hasher();
        for _ in 0..SIGNATURE_DEPTH {
            let (op, operands) = (self.op(value), self.operands(value));
            if !is_repeatable(op) || !self.is_plain_access(value) {
                (op != Op::Const).then_some(value).hash(&mut hasher);
                break;
            }
            let last = operands[1..].last().and_then(|&last| self.int(last)?.to_u64());
            (op, last.unwrap_or(0)).hash(&mut hasher);
            value = operands[0];
        }
        hasher.finish() as u32
    }

    /// Whether two values that are both in scope at some point hold the same there.
    pub fn are_equal(&self, a: Value, b: Value) -> bool {
        self.are_equal_within(a, b, &mut { STEPS })
    }

    fn are_equal_within(&self, a: Value, b: Value, steps: &mut u32) -> bool {
        if self.same(a, b) {
            return true;
        }
        let (x, y) = (self.inst(a), self.inst(b));
        *steps = steps.saturating_sub(1);
        if (x.op, x.ty) != (y.op, y.ty) || !is_repeatable(x.op) || *steps == 0 {
            return false;
        }
        // Flags can be dropped, so both are watched before those are compared.
        let (of_a, of_b) = (self.operands(a), self.operands(b));
        let is_plain = |inst| self.function().may_stand_in(inst) && self.is_plain_access(inst);
        (x.flags, x.predicate(), of_a.len()) == (y.flags, y.predicate(), of_b.len())
            && of_a.iter().zip(of_b).rev().all(|(&a, &b)| self.are_equal_within(a, b, steps))
            && is_plain(a)
            && is_plain(b)
            && self.element_type(a) == self.element_type(b)
            && (x.op != Op::Load || self.read_the_same(a, b))
    }
}

/// Whether one run of an opcode will do for another on the same operands and memory.
#[inline]
fn is_repeatable(op: Op) -> bool {
    op.is_inst()
        && !matches!(op, Op::Phi | Op::Freeze | Op::Alloca)
        && (Effects::READS | Effects::TRAPS).contains(op.effects())
}
