//! The types that a function takes and gives, and their form in Cranelift.

use std::fmt;

use castopt_ir::{FloatFormat, Function, Kind, Type};
use cranelift_codegen::ir::{self, types};
use cranelift_codegen::isa::CallConv;

use crate::Unsupported;

/// Every machine that Cranelift runs on has 64-bit pointers.
pub(crate) const POINTER: ir::Type = types::I64;

/// The Cranelift type that holds a value. An `i1` is a byte that is 0 or 1.
pub(crate) fn native_type(ty: Type) -> Result<ir::Type, Unsupported> {
    Ok(match ty.kind() {
        _ if ty.is_vector() => return Err(Unsupported::Type(ty)),
        Kind::Int(1 | 8) => types::I8,
        Kind::Int(16) => types::I16,
        Kind::Int(32) => types::I32,
        Kind::Int(64) => types::I64,
        Kind::Float(FloatFormat::Float) => types::F32,
        Kind::Float(FloatFormat::Double) => types::F64,
        Kind::Ptr(0) => POINTER,
        _ => return Err(Unsupported::Type(ty)),
    })
}

/// The types that a function takes and gives.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Signature {
    /// Each parameter's type, and whether a caller must sign-extend it to fill its register.
    pub(crate) params: Vec<(Type, bool)>,
    pub(crate) result: Type,
}

impl Signature {
    pub(crate) fn new(params: impl Iterator<Item = Type>, result: Type) -> Self {
        Self { params: params.map(|ty| (ty, false)).collect(), result }
    }

    pub(crate) fn of(function: &Function) -> Self {
        Self::new(function.params().iter().map(|&param| function.ty(param)), function.result_type())
    }

    /// Whether the types are the same. The IR's integers have no sign.
    pub(crate) fn matches(&self, other: &Self) -> bool {
        self.result.matches(other.result)
            && self.params.len() == other.params.len()
            && self.params.iter().zip(&other.params).all(|(a, b)| a.0.matches(b.0))
    }

    pub(crate) fn native(&self, convention: CallConv) -> Result<ir::Signature, Unsupported> {
        let abi = |&(ty, signed): &(Type, bool)| {
            let param = ir::AbiParam::new(native_type(ty)?);
            Ok(match (ty.is_int() && ty.width() < 64, signed) {
                (false, _) => param,
                (true, true) => param.sext(),
                // RISC-V sign-extends 32 bits whatever their sign.
                (true, false) if ty == Type::I32 && cfg!(target_arch = "riscv64") => param.sext(),
                (true, false) => param.uext(),
            })
        };
        let mut signature = ir::Signature::new(convention);
        signature.params = self.params.iter().map(abi).collect::<Result<_, _>>()?;
        if self.result != Type::VOID {
            signature.returns.push(abi(&(self.result, false))?);
        }
        Ok(signature)
    }
}

/// As LLVM spells a function type: `i32 (ptr, i64)`.
impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let params: Vec<_> = self.params.iter().map(|(ty, _)| ty.to_string()).collect();
        write!(f, "{} ({})", self.result, params.join(", "))
    }
}
