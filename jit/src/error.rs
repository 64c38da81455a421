//! Why a function cannot be compiled or called.

use castopt_ir::{Op, Type, Value, VerifyError};

use crate::Signature;

/// Why a function cannot be compiled or called. The [`Jit`](crate::Jit) stays as it was.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum JitError {
    /// The function is not valid.
    #[error("`@{function}` is not valid: {error}")]
    Invalid {
        /// The function's name.
        function: String,
        /// What the verifier found.
        error: VerifyError,
    },
    /// The function's parameters, result or layout have no native form.
    #[error("cannot compile `@{function}`: {cause}")]
    Function {
        /// The function's name.
        function: String,
        /// What has no native form.
        cause: Unsupported,
    },
    /// An instruction has no native form.
    #[error("cannot compile `{text}` in `@{function}`: {cause}")]
    Instruction {
        /// The function's name.
        function: String,
        /// The instruction.
        inst: Value,
        /// The instruction as LLVM text.
        text: String,
        /// What has no native form.
        cause: Unsupported,
    },
    /// No function of this name has been compiled.
    #[error("no function `@{0}` has been compiled")]
    NoSuchFunction(String),
    /// The Rust function type does not match the function.
    #[error("`@{function}` is `{actual}`, but was asked for as `{asked}`")]
    Signature {
        /// The function's name.
        function: String,
        /// Its signature.
        actual: Box<Signature>,
        /// That of the Rust type.
        asked: Box<Signature>,
    },
    /// Cranelift has no back end for this machine.
    #[error("Cranelift does not support this machine: {0}")]
    Host(&'static str),
    /// Cranelift failed, such as on a function past its limits or for want of memory.
    #[error("Cranelift failed: {0}")]
    Cranelift(Box<cranelift_module::ModuleError>),
}

impl From<cranelift_module::ModuleError> for JitError {
    fn from(error: cranelift_module::ModuleError) -> Self {
        Self::Cranelift(Box::new(error))
    }
}

/// What has no native form.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "each message says what its variant means")]
#[non_exhaustive]
pub enum Unsupported {
    #[error("`{0}` is not one of `i1`, `i8`, `i16`, `i32`, `i64`, `float`, `double` and `ptr`")]
    Type(Type),
    #[error("`{0}` is not supported")]
    Opcode(Op),
    #[error("of constant expressions, only casts are supported")]
    Constant,
    #[error("`@{0}` has been neither compiled nor registered")]
    Symbol(String),
    #[error("the callee is `{0}`")]
    Callee(Box<Signature>),
    #[error("a stack slot must be in the entry block, with a constant size under 256 MiB")]
    Alloca,
    #[error("an atomic access must be aligned to its size")]
    Unaligned,
    #[error("the size of a type is not fixed")]
    Size,
    #[error("`byval`, `inalloca`, `preallocated`, `swifterror` and `musttail` are not supported")]
    Convention,
    #[error("with `signext`, just the arguments under 32 bits must each have it or `zeroext`")]
    Extension,
    #[error("variadic functions are not supported")]
    Variadic,
    #[error("its data layout has another byte order or pointer size than this machine")]
    Layout,
}
