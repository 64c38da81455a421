//! Why a function cannot be compiled or called.

use castopt_ir::{Op, Type, Value, VerifyError};

use crate::Signature;
use crate::shape::MAX_PARTS;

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
    /// A global variable cannot be laid out.
    #[error("cannot lay out `@{global}`: {cause}")]
    Global {
        /// The variable's name.
        global: String,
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
    #[error("`{0}` is not made of integers of up to 128 bits, `float`, `double` and `ptr`")]
    Type(Type),
    #[error("a value has more than {MAX_PARTS} scalars in it")]
    Parts,
    #[error("lanes that are not whole bytes, or that change their size, must fit in 128 bits")]
    Lanes,
    #[error("`{0}` is not supported")]
    Opcode(Op),
    #[error("`@{0}` is not supported with these types")]
    Intrinsic(String),
    #[error("this inline assembly is not supported")]
    Assembly,
    #[error("a constant must be made of numbers, and of addresses plus numbers")]
    Constant,
    #[error("`@{0}` has been neither compiled nor registered")]
    Symbol(String),
    #[error("`@{0}` is a variable of the module: register it, or use `Jit::load`")]
    Variable(String),
    #[error("`@{0}` is thread-local, which only a variable that `Jit::load` lays out can be")]
    ThreadLocal(String),
    #[error("there is not enough memory")]
    Memory,
    #[error("the callee is `{0}`")]
    Callee(Box<Signature>),
    #[error("a stack slot of constant size must be under 256 MiB")]
    Alloca,
    #[error("an atomic access must be one scalar of 1, 2, 4 or 8 bytes, aligned to its size")]
    Unaligned,
    #[error("the size of a type is not fixed")]
    Size,
    #[error("`{0}` is not supported")]
    Attribute(String),
    #[error("operand bundles are not supported")]
    Bundle,
    #[error("an argument cannot be passed as this machine's C convention has it")]
    Convention,
    #[error(
        "only a direct call of compiled code can pass vectors, return more than two registers' \
         worth, or have a convention of its own"
    )]
    Private,
    #[error("this use of variadic arguments is not supported on this machine")]
    Variadic,
    #[error("its data layout has another byte order or pointer size than this machine")]
    Layout,
}
