//! A compact SSA IR that reads and writes LLVM text.
//!
//! It *models* what cast folding reasons about and *carries* the rest. A [`Function`] stands
//! alone: it owns its values, constants and types, and borrows no context.

mod address;
mod builder;
mod cfg;
mod compound;
mod constant;
mod dialect;
mod edit;
pub mod eval;
mod flags;
mod function;
mod layout;
mod opcode;
mod predicate;
mod room;
pub mod text;
mod type_error;
mod type_relations;
mod types;
mod typing;
mod verifier;

pub use address::Stride;
pub use builder::{BuildError, Builder, Operand};
pub use cfg::Cfg;
pub use compound::{Compound, TypePool};
pub use constant::{Constant, Text};
pub use dialect::Dialect;
pub use edit::Checkpoint;
pub use eval::{Float, Int, Scalar};
pub use flags::{Flags, Marks};
pub use function::{Attributes, Block, Denormals, Detail, Function, Inst, Range, Value};
pub use layout::{DataLayout, LayoutError, PointerSpec};
pub use opcode::{Cost, Effects, Format, Op};
pub use predicate::Predicate;
pub use text::{Module, ParseError};
pub use type_error::{Expected, TypeError};
pub use types::{CompoundId, FloatFormat, Kind, Type};
pub use verifier::{Fault, Verifier, VerifyError};
