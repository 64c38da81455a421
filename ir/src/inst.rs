//! An instruction apart from its operands.

use crate::{Effects, Flags, Marks, Op, Predicate, Type};

/// The small fact that some opcodes need besides their operands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Detail {
    /// Nothing; for memory instructions, no written alignment.
    #[default]
    None,
    /// What a compare tests.
    Predicate(Predicate),
    /// The base-two logarithm of the alignment of a `load`, `store` or `alloca`.
    Align(u8),
    /// What a call may do, by the attributes of the call and of its callee.
    Effects(Effects),
}

/// An instruction apart from its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Inst {
    /// The type of the result.
    pub ty: Type,
    /// The opcode.
    pub op: Op,
    /// What attributes and metadata say.
    pub marks: Marks,
    /// The flags.
    pub flags: Flags,
    /// The predicate, alignment or effects.
    pub detail: Detail,
}

impl Inst {
    /// An instruction with no flags, marks or detail.
    #[inline]
    pub fn new(op: Op, ty: Type) -> Self {
        Self { ty, op, marks: Marks::empty(), flags: Flags::NONE, detail: Detail::None }
    }

    /// The `icmp` or `fcmp` of operands of type `operands`.
    pub fn compare(predicate: Predicate, operands: Type) -> Self {
        let op = if predicate.is_float() { Op::FCmp } else { Op::ICmp };
        Self {
            detail: Detail::Predicate(predicate),
            ..Self::new(op, operands.with_element(Type::I1))
        }
    }

    /// This instruction with just these flags.
    #[inline]
    pub fn with_flags(self, flags: Flags) -> Self {
        Self { flags, ..self }
    }

    /// The predicate, if this is a compare.
    #[inline]
    pub fn predicate(self) -> Option<Predicate> {
        if let Detail::Predicate(predicate) = self.detail { Some(predicate) } else { None }
    }
}
