//! A compact SSA IR that reads and writes LLVM text.
//!
//! It *models* what cast folding reasons about and *carries* the rest. A [`Function`] stands
//! alone: it owns its values, constants and types, and borrows no context.

mod address;
mod attachments;
mod attributes;
mod builder;
mod cfg;
mod compound;
mod constant;
mod debug;
mod dialect;
mod edit;
pub mod eval;
mod flags;
mod float_format;
mod function;
mod inst;
mod layout;
mod opcode;
mod predicate;
mod room;
mod ssa;
mod target;
pub mod text;
mod types;
mod typing;
mod verifier;

pub use address::Stride;
pub use attachments::Attachment;
pub use attributes::{Attributes, Denormals, Range};
pub use builder::{BuildError, Builder, FinishError, Operand, Variable};
pub use cfg::Cfg;
pub use compound::{Compound, TypePool};
pub use constant::{Constant, Text};
pub use dialect::Dialect;
pub use edit::Checkpoint;
pub use eval::{Float, Int, Scalar};
pub use flags::{Flags, Marks};
pub use float_format::FloatFormat;
pub use function::{Block, Function, Value};
pub use inst::{Detail, Inst};
pub use layout::{DataLayout, LayoutError, PointerSpec};
pub use opcode::*;
pub use predicate::Predicate;
pub use ssa::Promoter;
pub use target::Target;
pub use text::{Address, Contents, Data, DataError, Global, Module, ParseError};
pub use text::{Contract, Promise};
pub use types::{CompoundId, Kind, Type};
pub use typing::{Expected, TypeError};
pub use verifier::{Fault, Verifier, VerifyError};
