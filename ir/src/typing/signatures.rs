//! Typing by the signature in the table of opcodes.

use super::{Class, Typed, Typing};
use crate::{Compound, Expected, Format, Op, Slot, Type, TypeError};

pub(super) const INTS: Class = Class(Type::is_int, "an integer or a vector of them");
pub(super) const INT: Class = Class(|ty| ty.is_int() && !ty.is_vector(), "an integer");
pub(super) const POINTER: Class = Class(|ty| ty.is_ptr() && !ty.is_vector(), "a pointer");
const FLOATS: Class = Class(Type::is_float, "a float or a vector of them");
const ORDERED: Class = Class(|ty| ty.is_int() || ty.is_ptr(), "an integer or a pointer");
const INT_VECTOR: Class = Class(|ty| ty.is_int() && ty.is_vector(), "a vector of integers");
const SIGNS: Class = Class(|ty| ty.is_int() && ty.width() > 1, "an integer wider than `i1`");
const BYTE_PAIRS: Class =
    Class(|ty| ty.is_int() && ty.width() % 16 == 0, "an integer of an even number of bytes");

impl Typing<'_> {
    #[inline]
    pub(super) fn by_signature(&self) -> Typed {
        let op = self.inst.op;
        let signature = op.signature().expect("a row with no typing rule has a signature");
        if op.format() == Format::Compare
            && self.inst.predicate().is_none_or(|test| test.is_float() != (op == Op::FCmp))
        {
            return Err(TypeError::Predicate { op });
        }
        self.count(signature.params.len())?;
        let first = self.ty(0);
        for (index, &slot) in signature.params.iter().enumerate() {
            let found = self.ty(index);
            match self.fill(slot, first, found) {
                Ok(ty) => self.exactly(index, ty)?,
                Err(name) => return Err(self.wrong_operand(index, Expected::Class(name))),
            };
            if matches!(slot, Slot::Flag | Slot::Mask) && self.literal(index)? >= Some(1 << 10) {
                return Err(self.wrong_operand(index, Expected::Class("a mask of ten bits")));
            }
        }
        match self.fill(signature.result, first, self.inst.ty) {
            Ok(ty) if signature.result.is_open() => Ok(first.with_element(ty)),
            result => result.map_err(|name| self.wrong_result(Expected::Class(name))),
        }
    }

    /// The type that `slot` must have where `found` stands in it; or what `found` should have been.
    #[inline(always)]
    fn fill(&self, slot: Slot, first: Type, found: Type) -> Result<Type, &'static str> {
        let any = |Class(test, name)| if test(found) { Ok(found) } else { Err(name) };
        match slot {
            Slot::Ints => any(INTS),
            Slot::BytePairs => any(BYTE_PAIRS),
            Slot::Signs => any(SIGNS),
            Slot::Floats => any(FLOATS),
            Slot::Ordered => any(ORDERED),
            Slot::IntVector => any(INT_VECTOR),
            Slot::Int => any(INT),
            Slot::Pointer => any(POINTER),
            Slot::Same => Ok(first),
            Slot::Element => Ok(first.element()),
            Slot::Bools => Ok(first.with_element(Type::I1)),
            Slot::Checked if self.is_checked(first, found) => Ok(found),
            Slot::Checked => Err("a struct of the operands' type and of `i1` in its shape"),
            Slot::Bool | Slot::Flag => Ok(Type::I1),
            Slot::Byte => Ok(Type::I8),
            Slot::EightFloats => Ok(Type::FLOAT.vector(8)),
            Slot::Mask => Ok(Type::I32),
            Slot::Void => Ok(Type::VOID),
        }
    }

    fn is_checked(&self, first: Type, found: Type) -> bool {
        matches!(
            found.compound_id().map(|id| self.function.types.entry(id)),
            Some(Compound::Struct { fields, packed: false })
                if fields[..] == [first, first.with_element(Type::I1)]
        )
    }
}
