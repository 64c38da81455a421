//! Opcodes: the columns of their table, and what reads them.

#[macro_use]
mod macros;
mod class;
mod signature;
mod table;

pub use class::Class;
pub use signature::{Signature, Slot};
pub use table::{CarriedOp, CastOp, ControlOp, Family, FloatOp, IntOp, LeafOp, MemoryOp, MoveOp};
pub use table::{Op, OverflowOp, ReduceOp};

use crate::Flags;

/// How an instruction is written, and what its operands are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Not an instruction: a parameter, a constant or a block's label.
    Leaf,
    /// `[x]`, to any type that the cast allows.
    Cast,
    /// `[x]`, of the result's type.
    Unary,
    /// `[a, b]`, of the result's type.
    Binary,
    /// `[a, b]`, with a [`Detail::Predicate`](crate::Detail).
    Compare,
    /// Typed operands in LangRef's order: `select` and the lane operations.
    Operands,
    /// The value operands, then each index as an `i32` constant.
    Member,
    /// `[value, label]` for each incoming edge.
    Phi,
    /// `[]` or `[count]`, with a [`Function::element_type`](crate::Function::element_type).
    Alloca,
    /// `[pointer]`.
    Load,
    /// `[value, pointer]`.
    Store,
    /// `[pointer, indices...]`, with a [`Function::element_type`](crate::Function::element_type).
    Address,
    /// `[callee, arguments..., bundle operands..., labels...]`.
    Call,
    /// A call to `llvm.MNEMONIC` with no operand bundle: just the arguments.
    Intrinsic,
    /// `[label]` or `[condition, if true, if false]`.
    Branch,
    /// `[value, default]`, then `[constant, label]` for each case.
    Switch,
    /// `[]` or `[value]`.
    Return,
    /// Known only by its value and label operands, in text order, and its source text.
    Carried,
}

bitflags::bitflags! {
    /// What running an instruction may do besides giving a value.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Effects: u8 {
        /// May read memory.
        const READS = 1 << 0;
        /// May write memory.
        const WRITES = 1 << 1;
        /// May do something else that must be kept: unwind, never return, state a fact.
        const OTHER = 1 << 2;
        /// May be undefined behaviour, so it can be removed but not run where it did not run.
        const TRAPS = 1 << 3;
        /// Ends its block.
        const ENDS = 1 << 4;
        /// Must come first in its block, after the phis.
        const PAD = 1 << 5;
    }
}

impl Effects {
    /// What a call may do if nothing is known of its callee.
    pub const UNKNOWN: Self = Self::READS.union(Self::WRITES).union(Self::OTHER).union(Self::TRAPS);

    /// Whether an instruction with these effects can go once its value is unused.
    #[inline]
    pub fn is_removable(self) -> bool {
        (Self::READS | Self::TRAPS).contains(self)
    }
}

/// Roughly what an instruction costs, cheapest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cost {
    /// No machine code.
    Free,
    /// A change of width or of register.
    Cast,
    /// About one cycle.
    Simple,
    /// A conversion to, from or between floats.
    Convert,
    /// Float arithmetic.
    Float,
    /// An access to memory.
    Memory,
    /// A division or a square root.
    Divide,
    /// A call or other transfer of control.
    Call,
}

struct Row {
    mnemonic: &'static str,
    family: Family,
    format: Format,
    signature: Option<&'static Signature>,
    flags: Flags,
    effects: Effects,
    cost: Cost,
    classes: Class,
}

impl Op {
    #[inline]
    const fn row(self) -> &'static Row {
        &table::TABLE[self as usize]
    }

    /// The keyword in LLVM text; for an intrinsic, its name between `llvm.` and the types.
    #[inline]
    pub const fn mnemonic(self) -> &'static str {
        self.row().mnemonic
    }

    /// How the instruction is written, and what its operands are.
    #[inline]
    pub const fn format(self) -> Format {
        self.row().format
    }

    /// The opcode as a member of its family, for matches that must cover every opcode.
    #[inline]
    pub const fn family(self) -> Family {
        self.row().family
    }

    /// Whether the opcode is in any of these classes.
    #[inline]
    pub const fn is(self, classes: Class) -> bool {
        self.row().classes.intersects(classes)
    }

    /// The types that it takes and gives; `None` if it has a typing rule of its own.
    #[inline]
    pub const fn signature(self) -> Option<&'static Signature> {
        self.row().signature
    }

    /// How many arguments an intrinsic takes. Before LLVM 22, a lifetime marker also took a size.
    pub fn intrinsic_arity(self) -> Option<usize> {
        Some(self.signature().filter(|_| self.format() == Format::Intrinsic)?.params.len())
    }

    /// The flags that LLVM 22 allows. Fast-math flags also need a float type.
    #[inline]
    pub const fn allowed_flags(self) -> Flags {
        self.row().flags
    }

    /// Those and the flags that LLVM 23 added. Folds drop these, and never write them.
    #[inline]
    pub const fn readable_flags(self) -> Flags {
        self.row().flags.union(if self.is(Class::FROM_INT) { Flags::FAST } else { Flags::NONE })
    }

    /// Whether the first two operands can be swapped. A compare also swaps its predicate.
    #[inline]
    pub const fn is_commutative(self) -> bool {
        self.is(Class::COMMUTATIVE)
    }

    /// Whether `(a op b) op c` is `a op (b op c)`, flags aside.
    #[inline]
    pub const fn is_associative(self) -> bool {
        self.is(Class::ASSOCIATIVE)
    }

    /// The effects of the opcode; [`Function::effects`](crate::Function::effects) has those of
    /// one instruction, which may be fewer (a pure call) or more (a volatile load).
    #[inline]
    pub const fn effects(self) -> Effects {
        self.row().effects
    }

    /// The cost class.
    #[inline]
    pub const fn cost(self) -> Cost {
        self.row().cost
    }

    /// Whether this is one of the 14 casts.
    #[inline]
    pub const fn is_cast(self) -> bool {
        self.is(Class::CAST)
    }

    /// Whether this is an instruction and not a leaf.
    #[inline]
    pub const fn is_inst(self) -> bool {
        !matches!(self.format(), Format::Leaf)
    }

    /// Whether this ends a block.
    #[inline]
    pub const fn is_terminator(self) -> bool {
        self.effects().contains(Effects::ENDS)
    }
}

impl OverflowOp {
    /// The operator that gives the wrapped result.
    pub const fn operator(self) -> IntOp {
        match self {
            Self::UAddOverflow | Self::SAddOverflow => IntOp::Add,
            Self::USubOverflow | Self::SSubOverflow => IntOp::Sub,
            Self::UMulOverflow | Self::SMulOverflow => IntOp::Mul,
        }
    }
}

impl ReduceOp {
    /// The operator that combines two lanes.
    pub const fn operator(self) -> IntOp {
        match self {
            Self::ReduceAdd => IntOp::Add,
            Self::ReduceMul => IntOp::Mul,
            Self::ReduceAnd => IntOp::And,
            Self::ReduceOr => IntOp::Or,
            Self::ReduceXor => IntOp::Xor,
            Self::ReduceUMin => IntOp::UMin,
            Self::ReduceUMax => IntOp::UMax,
            Self::ReduceSMin => IntOp::SMin,
            Self::ReduceSMax => IntOp::SMax,
        }
    }
}

impl std::fmt::Display for Op {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.mnemonic())
    }
}
