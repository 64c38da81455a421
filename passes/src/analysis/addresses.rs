//! Which object a pointer points into, and at what offset.

use castopt_ir::{Op, Stride, Value};

use super::Matcher;
use super::sign_extend;
use crate::guard::{require, worth};

/// How many `getelementptr`s and casts a pointer is followed through.
pub(super) const POINTER_DEPTH: usize = 6;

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

    /// Whether a store and a load in one object touch a byte in common; `None` if that is unknown.
    pub(super) fn may_overlap(&self, store: Value, load: Value) -> Option<bool> {
        let ([stored, to], from) = (self.args(store), self.arg(load, 0));
        worth(to != from)?;
        let (to, from) = (self.offset(to)?, self.offset(from)?);
        let size = |value| {
            self.data_layout()?
                .size(self.ty(value), self.types())
                .and_then(|size| u8::try_from(size).ok())
        };
        Some(to < from + i128::from(size(load)?) && from < to + i128::from(size(stored)?))
    }

    /// Whether two pointers are sure to be equal, provenance and all.
    pub fn is_same_address(&self, a: Value, b: Value) -> bool {
        self.are_equal(a, b)
            || self.same(self.object(a), self.object(b))
                && self.offset(a).is_some_and(|offset| Some(offset) == self.offset(b))
    }

    /// The bytes from its [`Matcher::object`] to a pointer, if they are constant and too few to wrap.
    fn offset(&self, mut pointer: Value) -> Option<i128> {
        let (object, mut total) = (self.object(pointer), 0i128);
        while pointer != object {
            if self.op(pointer) == Op::GetElementPtr {
                total = total.checked_add(self.constant_offset(pointer)?)?;
                let index_bits =
                    self.data_layout()?.pointer(self.ty(pointer).address_space()?).index_bits;
                require(total.unsigned_abs() < 1 << index_bits.min(64) >> 2)?;
            }
            pointer = self.arg(pointer, 0);
        }
        Some(total)
    }

    /// The bytes that a `getelementptr` adds before any wrapping, if its indices are constants.
    pub fn constant_offset(&self, gep: Value) -> Option<i128> {
        self.offset_with(gep, |_, _| None)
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
