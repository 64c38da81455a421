//! Which object a pointer points into, and at what offset.

use castopt_ir::{Flags, Op, Stride, Value};
use smallvec::SmallVec;

use super::Matcher;
use super::sign_extend;
use crate::guard::{require, worth};

/// How many `getelementptr`s and casts a pointer is followed through.
pub(super) const POINTER_DEPTH: usize = 6;

/// How many variable indices an offset may have.
const INDICES: usize = 4;

/// A constant number of bytes, and those of some variable indices.
#[derive(Default)]
struct Offset {
    bytes: i128,
    indices: SmallVec<[Index; INDICES]>,
}

/// A value, extended as signed or not, times the bytes that it steps by.
#[derive(Clone, Copy)]
struct Index {
    value: Value,
    is_signed: bool,
    step: u64,
}

/// For pointers far down a chain of constant offsets, a pointer further up and the bytes from there.
pub type ConstantSteps = rustc_hash::FxHashMap<Value, (Value, i128)>;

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
        let (from, to) = (self.offset(a, from, bits)?, self.offset(b, to, bits)?);
        require(from.indices.len() == to.indices.len())?;
        for (a, b) in from.indices.iter().zip(&to.indices) {
            require(a.step == b.step)?;
            require(a.is_signed == b.is_signed)?;
            require(are_equal(a.value, b.value))?;
        }
        Some(sign_extend(to.bytes.wrapping_sub(from.bytes) as u128, bits.min(128)))
    }

    /// The way from `base` to a pointer that is derived from it, whose indices have `bits` bits.
    fn offset(&self, base: Value, mut pointer: Value, bits: u32) -> Option<Offset> {
        let mut offset = Offset::default();
        while pointer != base {
            if self.op(pointer) == Op::GetElementPtr {
                let constant = self.offset_with(pointer, |value, step| {
                    let (index, added) = self.split_index(value, step, bits);
                    offset.bytes = offset.bytes.wrapping_add(added.wrapping_mul(step.into()));
                    worth(offset.indices.len() < INDICES).map(|()| offset.indices.push(index))
                })?;
                offset.bytes = offset.bytes.wrapping_add(constant);
            }
            pointer = self.arg(pointer, 0);
        }
        Some(offset)
    }

    /// An index as a variable and a constant.
    fn split_index(&self, value: Value, step: u64, bits: u32) -> (Index, i128) {
        let split = |&(Index { value, is_signed, .. }, added): &(Index, i128)| {
            let (op, width) = (self.op(value), self.width(value));
            if let Some((value, is_sext)) = self.extension(value) {
                require(width >= bits || is_signed || !is_sext)?;
                return Some((Index { value, is_signed: is_sext, step }, added));
            }
            let is_sum = matches!(op, Op::Add | Op::Sub) || self.has(value, Flags::DISJOINT);
            let (x, constant) = is_sum.then(|| self.with_constant(value, op))??;
            require(width >= bits || op == Op::Or || self.never_wraps(value, is_signed))?;
            let constant = if is_signed { sign_extend(constant, width) } else { constant as i128 };
            let constant = if op == Op::Sub { constant.wrapping_neg() } else { constant };
            Some((Index { value: x, is_signed, step }, added.wrapping_add(constant)))
        };
        let whole = (Index { value, is_signed: true, step }, 0);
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
                    layout.field_offset(of, field, self.types())?.into()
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
