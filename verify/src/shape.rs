//! Every value as a flat list of lanes, and where those lie in memory.

use std::ops::Range;
use std::sync::LazyLock;

use castopt_ir::eval::{MAX_BITS, MAX_LANES};
use castopt_ir::{CarriedOp, ControlOp, Family, MemoryOp, MoveOp};
use castopt_ir::{Compound, Constant, DataLayout, Detail, Function, Kind, Op, Scalar, Type, Value};

/// The `vscale` at which scalable vectors run.
pub const VSCALE: u32 = 2;

/// The layout by which `function` runs: its own, or else LLVM's default.
pub(crate) fn layout(function: &Function) -> &DataLayout {
    static DEFAULT: LazyLock<DataLayout> = LazyLock::new(DataLayout::default);
    function.layout.as_deref().unwrap_or(&DEFAULT)
}

/// `ty`, with a scalable vector made the fixed one that it is at [`VSCALE`].
pub(crate) fn fixed(ty: Type) -> Type {
    match ty.lanes() {
        Some(lanes) if ty.is_scalable() => ty.vector(lanes.saturating_mul(VSCALE)),
        _ => ty,
    }
}

/// Whether `ty` is a scalable vector, or an array or struct of them.
pub(crate) fn has_scalable(function: &Function, mut ty: Type) -> bool {
    // A struct with one scalable member has no other kind.
    while let Some(member) = function.types.member(ty, 0) {
        ty = member;
    }
    ty.is_scalable()
}

/// The lanes of a scalar or fixed vector.
pub(crate) fn lane_count(ty: Type) -> usize {
    ty.lanes().unwrap_or(1) as usize
}

/// The bits in each lane of an integer, float or pointer type.
pub(crate) fn lane_width(layout: &DataLayout, ty: Type) -> u32 {
    ty.address_space().map_or(ty.width(), |space| layout.pointer(space).bits)
}

/// A scalar or vector inside a value, and its offset in bytes.
pub(crate) type Leaf = (Type, u64);

/// The scalars and vectors that a value of type `ty` consists of; `None` if it is opaque or huge.
pub(crate) fn leaves(function: &Function, ty: Type) -> Option<Vec<Leaf>> {
    let (mut leaves, mut pending, mut room) = (Vec::new(), vec![(ty, 0)], MAX_LANES as usize);
    while let Some((ty, offset)) = pending.pop() {
        let ty = fixed(ty);
        match ty.kind() {
            Kind::Void | Kind::Label | Kind::Metadata => {}
            Kind::Token | Kind::Byte(_) => return None,
            Kind::Compound(_) => {
                let count = member_count(function, ty)?;
                room = room.checked_sub(usize::try_from(count).ok()?)?;
                for index in (0..count).rev() {
                    let start = member_offset(function, ty, index)?;
                    pending.push((function.types.member(ty, index)?, offset + start));
                }
            }
            _ if lane_width(layout(function), ty) > MAX_BITS => return None,
            _ => {
                room = room.checked_sub(lane_count(ty))?;
                leaves.push((ty, offset));
            }
        }
    }
    Some(leaves)
}

fn member_count(function: &Function, ty: Type) -> Option<u64> {
    match function.types.get(ty)? {
        Compound::Array { len, .. } => Some(*len),
        Compound::Struct { fields, .. } => Some(fields.len() as u64),
        _ => None,
    }
}

fn member_offset(function: &Function, ty: Type, index: u64) -> Option<u64> {
    match function.types.get(ty)? {
        Compound::Array { element, .. } => size(function, *element)?.checked_mul(index),
        _ => layout(function).field_offset(ty, index as usize, &function.types),
    }
}

/// The distance in bytes between array elements of type `ty`.
pub(crate) fn size(function: &Function, ty: Type) -> Option<u64> {
    layout(function).size(fixed(ty), &function.types)
}

/// The alignment in bytes of a `load`, `store` or `alloca` of `ty`.
pub(crate) fn alignment(function: &Function, inst: Value, ty: Type) -> Option<u64> {
    match function.inst(inst).detail {
        Detail::Align(log) => Some(1 << log),
        _ => layout(function).align(fixed(ty), &function.types),
    }
}

/// The type of each lane of a value of type `ty`, with vectors, arrays and structs flattened in
/// order; `None` if the type is opaque or has over 4,096 lanes or bits in a lane.
pub fn lane_types(function: &Function, ty: Type) -> Option<Vec<Type>> {
    let lanes = |(ty, _): Leaf| std::iter::repeat_n(ty.element(), lane_count(ty));
    Some(leaves(function, ty)?.into_iter().flat_map(lanes).collect())
}

/// Whether two types, each of its own function, have the same lanes.
pub(crate) fn alike((f, a): (&Function, Type), (g, b): (&Function, Type)) -> bool {
    if !matches!((a.kind(), b.kind()), (Kind::Compound(_), Kind::Compound(_))) {
        return a.matches(b);
    }
    leaves(f, a).zip(leaves(g, b)).is_some_and(|(a, b)| {
        a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a.0.matches(b.0) && a.1 == b.1)
    })
}

/// The type of each lane of each parameter, in order.
pub(crate) fn parameter_lanes(function: &Function) -> Option<Vec<Type>> {
    let each = function.params().iter().map(|&param| lane_types(function, function.ty(param)));
    Some(each.collect::<Option<Vec<_>>>()?.concat())
}

/// Each lane of a constant that is spelt out and names no symbol.
pub(crate) fn constant_lanes(function: &Function, value: Value) -> Option<Vec<Scalar>> {
    let types = lane_types(function, function.ty(value))?;
    match function.constant(value)? {
        Constant::Splat(scalar) => Some(vec![scalar.clone(); types.len()]),
        Constant::Lanes(lanes) => Some(lanes.to_vec()),
        Constant::Zero => Some(types.into_iter().map(Scalar::zero).collect()),
        _ => types.is_empty().then(Vec::new),
    }
}

/// The text that identifies a pointer constant whose value only the linker knows.
pub(crate) fn symbol(function: &Function, value: Value) -> Option<&[u8]> {
    let ty = function.ty(value);
    match function.constant(value)? {
        Constant::Symbol(text) | Constant::Carried(text) if ty.is_ptr() && !ty.is_vector() => {
            Some(function.text(*text))
        }
        _ => None,
    }
}

/// Whether the value of an instruction follows from its operands, but for the choice of a NaN or of
/// the sign of a zero. A new opcode that is neither a cast nor arithmetic must be named here.
pub(crate) fn follows_from_operands(op: Op) -> bool {
    use {CarriedOp::*, ControlOp::*, MemoryOp::*, MoveOp::*};
    match op.family() {
        Family::Cast(_) | Family::Int(_) | Family::Float(_) => true,
        Family::Overflow(_) | Family::Reduce(_) => true,
        Family::Move(Select | Phi | ExtractElement | InsertElement | ShuffleVector) => true,
        Family::Move(ExtractValue | InsertValue | Blend) => true,
        Family::Memory(GetElementPtr) | Family::Control(Expect) => true,
        Family::Carried(op) => op == ByteCast,
        Family::Move(Freeze) | Family::Leaf(_) => false,
        Family::Memory(Alloca | Load | Store | LifetimeStart | LifetimeEnd) => false,
        Family::Memory(MemCpy | MemMove | MemSet) => false,
        Family::Control(Call | Invoke | CallBr | Br | Switch | Ret | Unreachable | Assume) => false,
    }
}

/// Whether `inst` only describes variables to a debugger.
pub(crate) fn is_debug_call(function: &Function, inst: Value) -> bool {
    function.op(inst) == Op::Call
        && symbol(function, function.operands(inst)[0])
            .is_some_and(|name| name.starts_with(b"llvm.dbg."))
}

/// The lanes of its aggregate that an `extractvalue` or `insertvalue` names.
pub(crate) fn member_lanes(function: &Function, inst: Value) -> Option<Range<usize>> {
    let operands = function.operands(inst);
    let count = |ty| lane_types(function, ty).map(|lanes| lanes.len());
    let (mut ty, mut start) = (function.ty(operands[0]), 0);
    for &index in &operands[if function.op(inst) == Op::InsertValue { 2 } else { 1 }..] {
        let index = function.int(index)?.to_u64()?;
        for earlier in 0..index {
            start += count(function.types.member(ty, earlier)?)?;
        }
        ty = function.types.member(ty, index)?;
    }
    Some(start..start + count(ty)?)
}

/// What one index of a `getelementptr` adds to the address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Stride {
    /// The index times this many bytes.
    Scaled(u64),
    /// This many bytes: the offset of the field that the index names.
    Field(u64),
}

/// The stride of each index of a `getelementptr`.
pub(crate) fn strides(function: &Function, gep: Value) -> Option<Vec<Stride>> {
    use castopt_ir::Stride::{Elements, Field, Lanes};
    let in_bytes = |step: Option<_>| match step? {
        (_, Elements(ty)) => size(function, ty).map(Stride::Scaled),
        // Lanes lie side by side, whatever their alignment. Those that share a byte have no address.
        (_, Lanes(ty)) => Some(lane_width(layout(function), ty))
            .filter(|bits| *bits > 0 && bits.is_multiple_of(8))
            .map(|bits| Stride::Scaled((bits / 8).into())),
        (_, Field(ty, field)) => member_offset(function, ty, field as u64).map(Stride::Field),
    };
    function.strides(gep).map(in_bytes).collect()
}
