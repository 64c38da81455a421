//! Which values are sure to be equal, wherever both have been computed.

use std::hash::{BuildHasher, Hash, Hasher};

use castopt_ir::{Effects, Marks, Op, Value};
use rustc_hash::FxBuildHasher;

use crate::engine::Cx;

/// How many pairs of instructions one comparison may look at.
const STEPS: u32 = 12;
/// How many first operands a cast's signature follows.
const SIGNATURE_DEPTH: usize = 4;
/// How many earlier casts with the same signature are looked at, latest first.
const LOOKS: usize = 8;

/// The casts that the sweep has passed, chained by a signature that equal casts share.
#[derive(Default)]
pub struct SeenCasts {
    /// For each bucket, one more than the index of its latest entry.
    latest: Vec<u32>,
    /// Each cast, with its signature and the link to the entry before it.
    entries: Vec<(Value, u32, u32)>,
}

impl SeenCasts {
    pub fn reset(&mut self, value_count: usize) {
        self.latest.clear();
        self.latest.resize((value_count / 8).next_power_of_two(), 0);
        self.entries.clear();
    }
}

impl Cx {
    /// A cast that precedes `cast` and computes the same, flags aside. If none, `cast` is remembered.
    pub fn earlier_twin(&mut self, cast: Value) -> Option<Value> {
        let signature = self.signature(cast);
        let bucket = signature as usize & (self.analyses.casts.latest.len() - 1);
        let latest = self.analyses.casts.latest[bucket];
        let mut link = latest;
        for _ in 0..LOOKS {
            let Some(&(other, theirs, earlier)) =
                self.analyses.casts.entries.get((link as usize).wrapping_sub(1))
            else {
                break;
            };
            if theirs == signature
                && (self.op(other), self.ty(other)) == (self.op(cast), self.ty(cast))
                && self.precedes(other, cast)
                && self.are_equal(self.arg(other, 0), self.arg(cast, 0))
            {
                return Some(other);
            }
            link = earlier;
        }
        let seen = &mut self.analyses.casts;
        seen.entries.push((cast, signature, latest));
        seen.latest[bucket] = seen.entries.len() as u32;
        None
    }

    fn signature(&self, mut value: Value) -> u32 {
        let mut hasher = FxBuildHasher.build_hasher();
        for _ in 0..SIGNATURE_DEPTH {
            let (op, operands) = (self.op(value), self.operands(value));
            if !is_repeatable(op) {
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
    pub fn are_equal(&mut self, a: Value, b: Value) -> bool {
        self.are_equal_within(a, b, &mut { STEPS })
    }

    fn are_equal_within(&mut self, a: Value, b: Value, steps: &mut u32) -> bool {
        if self.same(a, b) {
            return true;
        }
        let (x, y, count) = (self.inst(a), self.inst(b), self.operands(a).len());
        // An annotation makes poison, unless `noundef` makes that undefined behaviour instead.
        let is_plain = |marks| marks & (Marks::ANNOTATED | Marks::NOUNDEF) != Marks::ANNOTATED;
        let alike = (x.op, x.ty, x.flags, x.predicate()) == (y.op, y.ty, y.flags, y.predicate())
            && is_repeatable(x.op)
            && [a, b].iter().all(|&inst| is_plain(self.marks(inst)) && self.is_plain_access(inst))
            && self.element_type(a) == self.element_type(b)
            && count == self.operands(b).len();
        *steps = steps.saturating_sub(1);
        alike
            && *steps > 0
            && (0..count)
                .rev()
                .all(|index| self.are_equal_within(self.arg(a, index), self.arg(b, index), steps))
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
