//! How a value of each type is held in Cranelift: as a list of scalar parts.

use castopt_ir::{Compound, DataLayout, FloatFormat, Function, Kind, Type};
use cranelift_codegen::ir::{self, types};
use smallvec::SmallVec;

use crate::Unsupported;

/// Every machine that Cranelift runs on has 64-bit pointers.
pub(crate) const POINTER: ir::Type = types::I64;

/// The most scalars in one value. Each takes a register or a place on the stack.
pub(crate) const MAX_PARTS: usize = 256;

/// The Cranelift type that holds a scalar, or a lane of a vector. The bits above an integer's
/// width are zero.
pub(crate) fn native_type(ty: Type) -> Result<ir::Type, Unsupported> {
    Ok(match ty.kind() {
        Kind::Int(..=8) => types::I8,
        Kind::Int(..=16) => types::I16,
        Kind::Int(..=32) => types::I32,
        Kind::Int(..=64) => types::I64,
        Kind::Int(..=128) => types::I128,
        Kind::Float(FloatFormat::Float) => types::F32,
        Kind::Float(FloatFormat::Double) => types::F64,
        Kind::Ptr(0) => POINTER,
        _ => return Err(Unsupported::Type(ty)),
    })
}

/// The bits in a scalar, or in a lane of a vector.
pub(crate) fn bits(ty: Type) -> u32 {
    if ty.is_ptr() { POINTER.bits() } else { ty.width() }
}

pub(crate) fn is_compound(ty: Type) -> bool {
    matches!(ty.kind(), Kind::Compound(_))
}

/// How many parts a scalar or a vector has.
pub(crate) fn lanes(ty: Type) -> usize {
    ty.lanes().unwrap_or(1) as usize
}

/// The scalars and vectors that a value is made of, each with its offset in memory.
pub(crate) type Leaves = SmallVec<[(Type, u64); 2]>;

/// The types of one function, with the layout that it runs under.
#[derive(Clone, Copy)]
pub(crate) struct Shapes<'a> {
    pub function: &'a Function,
    pub layout: &'a DataLayout,
}

impl Shapes<'_> {
    pub fn size(self, ty: Type) -> Result<u64, Unsupported> {
        self.layout.size(ty, &self.function.types).ok_or(Unsupported::Size)
    }

    pub fn field_offset(self, ty: Type, field: usize) -> Result<u64, Unsupported> {
        self.layout.field_offset(ty, field, &self.function.types).ok_or(Unsupported::Size)
    }

    /// None for `void`.
    pub fn leaves(self, ty: Type) -> Result<Leaves, Unsupported> {
        let mut leaves = Leaves::new();
        if ty != Type::VOID {
            self.gather(ty, 0, &mut leaves, &mut 0)?;
        }
        Ok(leaves)
    }

    /// The scalar type of each part.
    pub fn parts(self, ty: Type) -> Result<SmallVec<[Type; 2]>, Unsupported> {
        let spread = |(ty, _): (Type, u64)| std::iter::repeat_n(ty.element(), lanes(ty));
        Ok(self.leaves(ty)?.into_iter().flat_map(spread).collect())
    }

    /// The layout measures only types of bounded depth, which bounds the recursion.
    fn gather(
        self,
        ty: Type,
        offset: u64,
        leaves: &mut Leaves,
        parts: &mut usize,
    ) -> Result<(), Unsupported> {
        match self.function.types.get(ty) {
            Some(Compound::Array { .. } | Compound::Struct { .. }) if self.size(ty)? == 0 => Ok(()),
            Some(&Compound::Array { len, element }) => {
                let stride = self.size(element)?;
                (0..len)
                    .try_for_each(|at| self.gather(element, offset + at * stride, leaves, parts))
            }
            Some(Compound::Struct { fields, .. }) => {
                fields.iter().enumerate().try_for_each(|(at, &field)| {
                    self.gather(field, offset + self.field_offset(ty, at)?, leaves, parts)
                })
            }
            _ if ty.is_scalable() => Err(Unsupported::Type(ty)),
            _ => {
                native_type(ty)?;
                leaves.push((ty, offset));
                *parts += lanes(ty);
                if *parts > MAX_PARTS { Err(Unsupported::Parts) } else { Ok(()) }
            }
        }
    }
}
