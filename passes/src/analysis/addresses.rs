//! Which object a pointer points into, and at what offset.

use castopt_ir::{Flags, Op, Stride, Type, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Matcher;
use super::sign_extend;
use crate::guard::{require, worth};

/// How many `getelementptr`s and casts a pointer is followed through.
pub(super) const POINTER_DEPTH: usize = 6;

/// How many variable indices an offset may have.
const INDICES: usize = 4;

/// A constant number of bytes, and some variable indices with the bytes that each steps by.
#[derive(Default)]
struct Offset {
    bytes: i128,
    indices: SmallVec<[(Value, u64); INDICES]>,
}

/// A variable, extended as signed or not, plus a constant.
#[derive(Clone, Copy)]
struct Index {
    variable: Value,
    is_signed: bool,
    added: i128,
}

/// For pointers far down a chain of constant offsets, a pointer further up and the bytes from there.
pub type ConstantSteps = FxHashMap<Value, (Value, i128)>;

/// The offset of each field that has been asked for. Finding one measures all before it.
pub type FieldOffsets = FxHashMap<(Type, usize), Option<u64>>;

impl Matcher {
    #[inline(always)]
    pub(super) fn is_derived_pointer(&self, value: Value) -> bool {
        matches!(self.op(value), Op::GetElementPtr | Op::BitCast)
            && !self.ty(value).is_vector()
            && !self.ty(self.arg(value, 0)).is_vector()
    }

    /// The pointer that `pointer` is an offset from.
    #[inline]
    pub fn object(&self, mut pointer: Value) -> Value {
        for _ in 0..POINTER_DEPTH {
            if !self.is_derived_pointer(pointer) {
                break;
            }
            pointer = self.arg(pointer, 0);
        }
        pointer
    }

    /// The pointer that `pointer` is a constant, wrapping number of bytes from, by any number of
    /// steps, and those bytes.
    pub fn past_constant_steps(&self, pointer: Value) -> (Value, i128) {
        // What an earlier walk found stays true, for as long as the pointer that it ended at stays.
        let known = &mut *self.constant_steps.borrow_mut();
        let step = |known: &ConstantSteps, at| match known.get(&at) {
            Some(&(base, bytes)) if self.block_of(base).is_some() || !self.op(base).is_inst() => {
                Some((base, bytes))
            }
            _ if !self.is_derived_pointer(at) => None,
            _ if self.op(at) == Op::BitCast => Some((self.arg(at, 0), 0)),
            _ => Some((self.arg(at, 0), self.offset_with(at, |_, _| None)?)),
        };
        let (mut base, mut total, mut steps) = (pointer, 0i128, 0);
        while let Some((next, bytes)) = step(known, base) {
            (base, total, steps) = (next, total.wrapping_add(bytes), steps + 1);
        }
        self.watch(base);
        let (mut at, mut rest) = (pointer, total);
        for _ in 1..steps {
            let (next, bytes) = step(known, at).expect("the walk has just passed here");
            known.insert(at, (base, rest));
            (at, rest) = (next, rest.wrapping_sub(bytes));
        }
        (base, total)
    }

    /// Whether two accesses touch a byte in common; `None` if that is unknown.
    pub(super) fn may_overlap(&self, first: Value, second: Value) -> Option<bool> {
        let ((a, first), (b, second)) = (self.access(first), self.access(second));
        worth(a != b)?;
        // Asking whether two loads are equal would lead back here.
        let distance = self.distance_where(a, b, |a, b| self.same(a, b))?;
        let size = |ty| self.data_layout()?.size(ty, self.types()).map(i128::from);
        Some(distance < size(first)? && -distance < size(second)?)
    }

    /// Whether two pointers are sure to be equal, provenance and all.
    pub fn is_same_address(&self, a: Value, b: Value) -> bool {
        self.are_equal(a, b) || self.distance(a, b) == Some(0)
    }

    /// The bytes from one pointer to another of the same provenance, if neither is poison.
    pub fn distance(&self, from: Value, to: Value) -> Option<i128> {
        self.distance_where(from, to, |a, b| self.are_equal(a, b))
    }

    fn distance_where(
        &self,
        from: Value,
        to: Value,
        are_equal: impl Fn(Value, Value) -> bool,
    ) -> Option<i128> {
        // Back to the nearest pointer that both come from, by a step of the later one at a time.
        let back = |&[a, b]: &[Value; 2]| {
            let rank = |pointer| self.is_derived_pointer(pointer).then(|| self.position(pointer));
            match (rank(a), rank(b)) {
                (None, None) => None,
                _ if a == b => None,
                (x, y) if x > y => Some([self.arg(a, 0), b]),
                _ => Some([a, self.arg(b, 0)]),
            }
        };
        let [a, b] =
            std::iter::successors(Some([from, to]), back).take(3 * POINTER_DEPTH).last()?;
        require(are_equal(a, b))?;
        let bits = self.data_layout()?.pointer(self.ty(from).address_space()?).index_bits;
        let (from, to) = (self.offset(a, from)?, self.offset(b, to)?);
        require(from.indices.len() == to.indices.len())?;
        let mut bytes = to.bytes.wrapping_sub(from.bytes);
        for (&(a, step), &(b, other_step)) in from.indices.iter().zip(&to.indices) {
            require(step == other_step)?;
            if a != b {
                let [a, b] = [a, b].map(|index| self.split_index(index, bits));
                require(a.is_signed == b.is_signed)?;
                require(are_equal(a.variable, b.variable))?;
                bytes = bytes.wrapping_add(b.added.wrapping_sub(a.added).wrapping_mul(step.into()));
            }
        }
        Some(sign_extend(bytes as u128, bits.min(128)))
    }

    /// The way from `base` to a pointer that is derived from it.
    fn offset(&self, base: Value, mut pointer: Value) -> Option<Offset> {
        let Offset { mut bytes, mut indices } = Offset::default();
        while pointer != base {
            if self.op(pointer) == Op::GetElementPtr {
                bytes = bytes.wrapping_add(self.offset_with(pointer, |index, step| {
                    worth(indices.len() < INDICES).map(|()| indices.push((index, step)))
                })?);
            }
            pointer = self.arg(pointer, 0);
        }
        Some(Offset { bytes, indices })
    }

    /// Takes the constants out of an index, for pointers whose offsets have `bits` bits.
    fn split_index(&self, index: Value, bits: u32) -> Index {
        let split = |&Index { variable, is_signed, added }: &Index| {
            let (op, width) = (self.op(variable), self.width(variable));
            if let Some((variable, is_sext)) = self.extension(variable) {
                require(width >= bits || is_signed || !is_sext)?;
                return Some(Index { variable, is_signed: is_sext, added });
            }
            let is_sum = matches!(op, Op::Add | Op::Sub) || self.has(variable, Flags::DISJOINT);
            let (x, constant) = is_sum.then(|| self.with_constant(variable, op))??;
            require(width >= bits || op == Op::Or || self.never_wraps(variable, is_signed))?;
            let constant = if is_signed { sign_extend(constant, width) } else { constant as i128 };
            let constant = if op == Op::Sub { constant.wrapping_neg() } else { constant };
            Some(Index { variable: x, is_signed, added: added.wrapping_add(constant) })
        };
        let whole = Index { variable: index, is_signed: true, added: 0 };
        std::iter::successors(Some(whole), split).take(POINTER_DEPTH).last().unwrap_or(whole)
    }

    /// The bytes that a `getelementptr`'s constant indices add. Each other index is passed to
    /// `variable`, with the size that it steps by.
    pub fn offset_with(
        &self,
        gep: Value,
        mut variable: impl FnMut(Value, u64) -> Option<()>,
    ) -> Option<i128> {
        let (layout, mut total) = (self.data_layout()?, 0i128);
        for step in self.strides(gep) {
            let bytes = match step? {
                (_, Stride::Field(of, field)) => {
                    let measure = || layout.field_offset(of, field, self.types());
                    let known = &mut *self.field_offsets.borrow_mut();
                    (*known.entry((of, field)).or_insert_with(measure))?.into()
                }
                (_, Stride::Lanes(_)) => return None,
                (index, Stride::Elements(ty)) => match self.as_int(index) {
                    Some(0) => 0,
                    Some(bits) => sign_extend(bits, self.width(index))
                        .checked_mul(layout.size(ty, self.types())?.into())?,
                    None => variable(index, layout.size(ty, self.types())?).map(|()| 0)?,
                },
            };
            total = total.checked_add(bytes)?;
        }
        Some(total)
    }
}
