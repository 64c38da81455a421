//! The ways in which an instruction can break the typing rules, in words that help to mend it.

use std::fmt;

use crate::{Flags, Op, Type};

/// Why an instruction is ill-typed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "each message says what its fields are")]
#[non_exhaustive]
pub enum TypeError {
    /// The cast does not go between these types.
    #[error("cannot `{op}` from `{from}` to `{to}`: {}", CastAdvice(*op, *from, *to))]
    Cast { op: Op, from: Type, to: Type },
    /// A `ptrtoaddr` gives another width than the layout's.
    #[error("`ptrtoaddr` must give the layout's {expected} address bits, not {found}")]
    AddressWidth { expected: u32, found: u32 },
    /// There are too few or too many operands.
    #[error("`{op}` cannot take {found} operand{}", if *found == 1 { "" } else { "s" })]
    OperandCount { op: Op, found: usize },
    /// An operand has the wrong type, or is not a constant. `index` counts from zero.
    #[error("operand {} of `{op}` must be {expected}, but it is `{found}`", index + 1)]
    Operand { op: Op, index: usize, expected: Expected, found: Type },
    /// The result has the wrong type.
    #[error("the result of `{op}` must be {expected}, not `{found}`")]
    Result { op: Op, expected: Expected, found: Type },
    /// A `ret` disagrees with its function.
    #[error("the function returns `{expected}`, but this `ret` gives `{found}`")]
    Return { expected: Type, found: Type },
    /// A memory instruction names a type that has no size.
    #[error("`{op}` needs a type with a size, and `{found}` has none")]
    Unsized { op: Op, found: Type },
    /// An index names no member or lane. `index` is the operand's, from zero.
    #[error("operand {} of `{op}` is an index that `{within}` does not have", index + 1)]
    Index { op: Op, index: usize, within: Type },
    /// A compare has no predicate, or one of the other compare.
    #[error("`{op}` needs one of its own predicates")]
    Predicate { op: Op },
    /// The opcode does not take these flags.
    #[error("`{op}` does not take `{}`", first_keyword(*flags))]
    Flags { op: Op, flags: Flags },
    /// Fast-math flags stand on something other than floats.
    #[error("fast-math flags need a float type, but this `{op}` gives `{found}`")]
    FastMath { op: Op, found: Type },
}

/// What an operand or a result should have been.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Expected {
    /// Just this type.
    #[error("`{0}`")]
    Type(Type),
    /// Any type of a kind, in words.
    #[error("{0}")]
    Class(&'static str),
}

fn first_keyword(flags: Flags) -> &'static str {
    Flags::KEYWORDS.iter().find(|(_, named)| flags.contains(*named)).map_or("", |(word, _)| word)
}

/// The rule that a cast breaks, and the casts that do go between its types.
struct CastAdvice(Op, Type, Type);

impl fmt::Display for CastAdvice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(op, from, to) = *self;
        let keeps_lanes = op != Op::BitCast || from.is_ptr() && to.is_ptr();
        f.write_str(match op {
            Op::ByteCast => "it must keep the size",
            _ if !op.is_cast() => return f.write_str("it is not a cast"),
            _ if keeps_lanes && !from.same_shape(to) => "it must keep the number of lanes",
            Op::Trunc => "it takes an integer to a narrower one",
            Op::ZExt | Op::SExt => "it takes an integer to a wider one",
            Op::FPToUI | Op::FPToSI => "it takes a float to an integer",
            Op::UIToFP | Op::SIToFP => "it takes an integer to a float",
            Op::FPTrunc => "it takes a float to a narrower one",
            Op::FPExt => "it takes a float to a wider one",
            Op::PtrToInt | Op::PtrToAddr => "it takes a pointer to an integer",
            Op::IntToPtr => "it takes an integer to a pointer",
            Op::AddrSpaceCast => "it takes a pointer to another address space",
            _ if from.is_ptr() && to.is_ptr() => "it must keep the address space",
            _ if from.is_ptr() || to.is_ptr() => "it takes a pointer only to a pointer",
            _ if from.width() == 0 || to.width() == 0 => "it takes only scalars and vectors",
            _ => "it must keep the size",
        })?;
        if from.matches(to) {
            return f.write_str("; the types are the same, so no cast is needed");
        }
        let fitting = Op::CASTS.iter().filter(|op| **op != Op::PtrToAddr && op.can_cast(from, to));
        for (index, op) in fitting.enumerate() {
            write!(f, "{} `{op}`", if index == 0 { "; use" } else { " or" })?;
        }
        Ok(())
    }
}
