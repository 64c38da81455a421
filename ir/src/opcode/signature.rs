//! The types that an opcode takes and gives, from which the name of an intrinsic follows.

use crate::Type;

/// The types that an opcode takes and gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Signature {
    /// One for each operand.
    pub params: &'static [Slot],
    /// The result. If it is open, it still has the shape of the first operand.
    pub result: Slot,
}

/// What may stand as one operand or as the result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slot {
    /// Any integer, or a vector of them.
    Ints,
    /// The same, of an even number of bytes.
    BytePairs,
    /// The same, wide enough for -1, 0 and 1.
    Signs,
    /// Any float, or a vector of them.
    Floats,
    /// Any integer or pointer, or a vector of them.
    Ordered,
    /// Any vector of integers.
    IntVector,
    /// Any one integer.
    Int,
    /// Any one pointer.
    Pointer,
    /// The type of the first operand.
    Same,
    /// The type of a lane of the first operand.
    Element,
    /// `i1`, in the shape of the first operand.
    Bools,
    /// The struct of [`Slot::Same`] and [`Slot::Bools`].
    Checked,
    /// `i1`.
    Bool,
    /// `i8`.
    Byte,
    /// `<8 x float>`.
    EightFloats,
    /// An `i1` that is a constant.
    Flag,
    /// An `i32` that is a constant, with a bit for each of the ten classes of floats.
    Mask,
    /// No value.
    Void,
}

impl Slot {
    /// Whether each instruction chooses this type, which is then part of an intrinsic's name.
    pub const fn is_open(self) -> bool {
        use Slot::*;
        match self {
            Ints | BytePairs | Signs | Floats | Ordered | IntVector | Int | Pointer => true,
            Same | Element | Bools | Checked | Bool | Byte | EightFloats | Flag | Mask | Void => {
                false
            }
        }
    }
}

impl Signature {
    /// The types that end an intrinsic's name, given those of its result and its parameters.
    pub fn overloads(&self, result: Type, params: &[Type]) -> impl Iterator<Item = Type> {
        // The size that a lifetime marker once took came first.
        let params = &params[params.len().saturating_sub(self.params.len())..];
        let slots = self.params.iter().copied().zip(params.iter().copied());
        let slots = [(self.result, result)].into_iter().chain(slots);
        slots.filter_map(|(slot, ty)| slot.is_open().then_some(ty))
    }
}
