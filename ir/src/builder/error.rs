//! The misuses of a builder.

use std::fmt;

use super::Variable;
use crate::{Block, Fault, Function, Op, Type, TypeError, Value, VerifyError};

/// A misuse of a [`Builder`](super::Builder). The builder stays usable, without the instruction.
///
/// Values and blocks are named as they display, such as `v7` and `block2`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum BuildError {
    /// The instruction is ill-typed.
    #[error(transparent)]
    Type(#[from] TypeError),
    /// The instruction cannot stand at the end of the current block.
    #[error("cannot add `{op}` to {block}: {cause}")]
    Place {
        /// The instruction's opcode.
        op: Op,
        /// The current block.
        block: Block,
        /// The rule that it would break.
        cause: Fault,
    },
    /// The finished function is not valid.
    #[error(transparent)]
    Verify(#[from] FinishError),
    /// A constant is not a value of this type.
    #[error("the constant is not a value of type `{0}`")]
    Constant(Type),
    /// A parameter, a call or the function has a type that no value has.
    #[error("no value can have the type `{0}`")]
    NotAValueType(Type),
    /// An alignment is not a power of two up to 2^32.
    #[error("the alignment {0} is not a power of two up to 2^32")]
    Alignment(u64),
    /// `align` or `volatile` stands before an instruction that cannot take it.
    #[error("`{0}` is not a memory access that can be aligned or volatile")]
    NotAnAccess(Op),
    /// The opcode is not one that this method builds.
    #[error("this method does not take `{0}`")]
    Opcode(Op),
    /// In this function, the operand's index is that of no value, or of one that has no result.
    #[error("{value}, used in {block}, has no result here or belongs to another function")]
    Foreign {
        /// The operand.
        value: Value,
        /// The current block.
        block: Block,
    },
    /// A block is not one of this function's.
    #[error("{0} belongs to another function")]
    ForeignBlock(Block),
    /// A variable is not one of this builder's.
    #[error("{0} belongs to another function")]
    ForeignVariable(Variable),
    /// An array or struct type is not from this builder's pool.
    #[error("an array or struct type belongs to another function")]
    ForeignType,
}

/// A [`VerifyError`] that names its place without the function, which is gone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub struct FinishError {
    /// The instruction at fault, or the label of an empty block.
    pub value: Option<Value>,
    /// The block of `value`.
    pub block: Option<Block>,
    /// What the cause is about, if anything: an operand, a switch case or a block's label.
    pub related: Option<Value>,
    /// The rule that is broken.
    pub cause: Fault,
    names: [Option<Name>; 2],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Name {
    Block(Block),
    Inst(Value, Op, Block),
    Leaf(Value),
}

impl FinishError {
    pub(super) fn new(function: &Function, error: VerifyError) -> Self {
        let VerifyError { value, related, cause } = error;
        let name = |value| match (function.labelled_block(value), function.block_of(value)) {
            (Some(block), _) => Name::Block(block),
            (_, Some(block)) => Name::Inst(value, function.op(value), block),
            _ => Name::Leaf(value),
        };
        let block = value.and_then(|it| function.block_of(it).or(function.labelled_block(it)));
        let about = related.filter(|_| cause != Fault::NoTerminator);
        Self { value, block, related, cause, names: [value.map(name), about.map(name)] }
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Block(block) => write!(f, "{block}"),
            Self::Inst(value, op, block) => write!(f, "{value} (`{op}`) in {block}"),
            Self::Leaf(value) => write!(f, "{value}"),
        }
    }
}

impl fmt::Display for FinishError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.names {
            [Some(place), Some(about)] => write!(f, "at {place}, about {about}: ")?,
            [Some(place), None] => write!(f, "at {place}: ")?,
            [None, _] => {}
        }
        self.cause.fmt(f)
    }
}
