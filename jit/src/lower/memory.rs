//! Loads, stores, copies and addresses.

use castopt_ir::{Inst, Marks, Stride, Type, Value};
use cranelift_codegen::ir::{self, InstBuilder, MemFlagsData, types};

use super::casts::packed_type;
use super::{Lowered, Lowering, Parts};
use crate::Unsupported;
use crate::shape::{POINTER, bits, lanes, native_type};

/// A copy or a fill of up to so many bytes makes no call.
const INLINE_BYTES: u64 = 64;

/// An access that can go if its result is unused.
pub(super) const PLAIN: MemFlagsData = MemFlagsData::new().with_notrap();

/// The offset and the type of each access that `bytes` bytes take, of `widest` bytes at most.
fn pieces(bytes: u32, widest: u32) -> impl Iterator<Item = (i32, ir::Type)> {
    let mut done = 0;
    std::iter::from_fn(move || {
        let size = 1 << (bytes - done).min(widest).checked_ilog2()?;
        done += size;
        Some(((done - size) as i32, ir::Type::int_with_byte_size(size as u16)?))
    })
}

/// Where a piece starts among the bits of an integer of `bytes` bytes.
fn piece_shift(bytes: u32, (offset, piece): (i32, ir::Type)) -> i64 {
    let after = (bytes - piece.bytes()) as i32 - offset;
    8 * i64::from(if cfg!(target_endian = "big") { after } else { offset })
}

/// Whether a vector's lanes are packed in memory, and cannot be accessed one by one.
fn is_packed(ty: Type) -> bool {
    ty.is_vector() && !bits(ty).is_multiple_of(8)
}

impl Lowering<'_> {
    pub(super) fn load(&mut self, inst: Inst, pointer: Value) -> Lowered<Parts> {
        let (address, mut parts) = (self.value(pointer)?, Parts::new());
        if inst.marks.contains(Marks::ATOMIC) {
            return Ok(Parts::from_slice(&[self.load_atomic(inst, address)?]));
        }
        if let Some(narrow) = self.load_extended(address) {
            return Ok(Parts::from_slice(&[narrow]));
        }
        let flags = self.barrier_if_volatile(inst);
        for (ty, offset) in self.shapes.leaves(inst.ty)? {
            if is_packed(ty) {
                let packed = self.load_scalar(packed_type(ty)?, flags, address, offset)?;
                parts.extend(self.unpack(packed, ty)?);
                continue;
            }
            for lane in 0..lanes(ty) as u64 {
                let offset = offset + lane * u64::from(bits(ty) / 8);
                parts.push(self.load_scalar(ty.element(), flags, address, offset)?);
            }
        }
        self.barrier_if_volatile(inst);
        Ok(parts)
    }

    pub(super) fn store(&mut self, inst: Inst, value: Value, pointer: Value) -> Lowered<()> {
        let (whole, address) = (self.function.ty(value), self.value(pointer)?);
        let mut parts = &self.parts(value)?[..];
        if inst.marks.contains(Marks::ATOMIC) {
            return self.store_atomic(inst, value, address);
        }
        let flags = self.barrier_if_volatile(inst);
        for (ty, offset) in self.shapes.leaves(whole)? {
            let leaf = parts.split_off(..lanes(ty)).expect("each leaf has its parts");
            if is_packed(ty) {
                let packed = self.pack(leaf, ty)?;
                self.store_scalar(packed_type(ty)?, packed, flags, address, offset);
                continue;
            }
            for (&x, lane) in leaf.iter().zip(0..) {
                let offset = offset + lane * u64::from(bits(ty) / 8);
                self.store_scalar(ty.element(), x, flags, address, offset);
            }
        }
        self.barrier_if_volatile(inst);
        Ok(())
    }

    /// A volatile access stands between barriers, which take no instruction, so that it is not
    /// merged or moved. It may trap, so that it is not removed.
    fn barrier_if_volatile(&mut self, inst: Inst) -> MemFlagsData {
        if !inst.marks.contains(Marks::VOLATILE) {
            return PLAIN;
        }
        self.ins().sequence_point();
        MemFlagsData::new()
    }

    /// Reads just the bytes that the type has.
    pub(super) fn load_scalar(
        &mut self,
        ty: Type,
        flags: MemFlagsData,
        base: ir::Value,
        offset: u64,
    ) -> Lowered {
        let (native, bytes) = (native_type(ty)?, bits(ty).div_ceil(8));
        let address = self.offset(base, offset as i64);
        if bytes == native.bytes() {
            let loaded = self.ins().load(native, flags, address, 0);
            return Ok(self.wrap(loaded, ty));
        }
        let mut loaded = self.constant(native, 0);
        for piece in pieces(bytes, 8) {
            let bits = self.ins().load(piece.1, flags, address, piece.0);
            let bits = self.resize(bits, native, false);
            let placed = self.ins().ishl_imm_u(bits, piece_shift(bytes, piece));
            loaded = self.ins().bor(loaded, placed);
        }
        Ok(self.wrap(loaded, ty))
    }

    fn store_scalar(
        &mut self,
        ty: Type,
        x: ir::Value,
        flags: MemFlagsData,
        base: ir::Value,
        offset: u64,
    ) {
        let (address, bytes) = (self.offset(base, offset as i64), bits(ty).div_ceil(8));
        if bytes == self.type_of(x).bytes() {
            self.ins().store(flags, x, address, 0);
            return;
        }
        for piece in pieces(bytes, 8) {
            let lowered = self.ins().ushr_imm_u(x, piece_shift(bytes, piece));
            let bits = self.resize(lowered, piece.1, false);
            self.ins().store(flags, bits, address, piece.0);
        }
    }

    /// The size of a copy or a fill, if it is small, constant and not volatile.
    fn inline_size(&self, operands: &[Value]) -> Option<u32> {
        let size = self.literal(operands[2]).filter(|&size| size <= INLINE_BYTES)?;
        (self.literal(operands[3]) == Some(0)).then_some(size as u32)
    }

    /// `llvm.memcpy` or `llvm.memmove`.
    pub(super) fn copy(&mut self, operands: &[Value]) -> Lowered<()> {
        let [to, from] = self.values(operands)?;
        if let Some(size) = self.inline_size(operands) {
            self.copy_inline(to, from, size);
        } else {
            let size = self.resized(operands[2], POINTER, false)?;
            self.out.call_memmove(self.isa.frontend_config(), to, from, size);
        }
        Ok(())
    }

    /// All loads come first, so the two may overlap.
    pub(super) fn copy_inline(&mut self, to: ir::Value, from: ir::Value, size: u32) {
        let widest =
            if cfg!(any(target_arch = "x86_64", target_arch = "aarch64")) { 16 } else { 8 };
        let load = |(at, ty): (i32, ir::Type)| {
            self.ins().load(if ty == types::I128 { types::I8X16 } else { ty }, PLAIN, from, at)
        };
        let loaded = Parts::from_iter(pieces(size, widest).map(load));
        for ((at, _), x) in pieces(size, widest).zip(loaded) {
            self.ins().store(PLAIN, x, to, at);
        }
    }

    /// `llvm.memset`.
    pub(super) fn fill(&mut self, operands: &[Value]) -> Lowered<()> {
        let [to, byte] = self.values(operands)?;
        let Some(size) = self.inline_size(operands) else {
            let size = self.resized(operands[2], POINTER, false)?;
            self.out.call_memset(self.isa.frontend_config(), to, byte, size);
            return Ok(());
        };
        let byte = self.resize(byte, types::I64, false);
        let word = self.ins().imul_imm_s(byte, 0x0101_0101_0101_0101);
        for (at, ty) in pieces(size, 8) {
            let x = self.resize(word, ty, false);
            self.ins().store(PLAIN, x, to, at);
        }
        Ok(())
    }

    /// The `getelementptr` at hand, with its constant steps gathered into one.
    pub(super) fn address(&mut self) -> Lowered {
        let (function, gep) = (self.function, self.user);
        if function.ty(gep).is_vector() {
            return Err(Unsupported::Opcode(function.op(gep)));
        }
        let (mut address, mut offset) = (self.value(function.operands(gep)[0])?, 0u64);
        for step in function.strides(gep) {
            let (index, size) = match step.ok_or(Unsupported::Constant)? {
                (_, Stride::Field(ty, field)) => {
                    offset = offset.wrapping_add(self.shapes.field_offset(ty, field)?);
                    continue;
                }
                (index, Stride::Elements(ty)) => (index, self.shapes.size(ty)?),
                // Lanes have no padding between them.
                (index, Stride::Lanes(ty)) => {
                    let bits = self.shapes.layout.bits(ty).filter(|bits| bits % 8 == 0);
                    (index, bits.ok_or(Unsupported::Size)? / 8)
                }
            };
            match function.int(index).and_then(|index| index.resize(64, true).to_u64()) {
                Some(steps) => offset = offset.wrapping_add(steps.wrapping_mul(size)),
                None => address = self.step(address, index, size)?,
            }
        }
        Ok(self.offset(address, offset as i64))
    }

    fn step(&mut self, address: ir::Value, index: Value, stride: u64) -> Lowered {
        let index = self.resized(index, POINTER, true)?;
        let bytes = match stride {
            1 => index,
            _ if stride.is_power_of_two() => {
                self.ins().ishl_imm_u(index, i64::from(stride.ilog2()))
            }
            _ => self.ins().imul_imm_s(index, stride as i64),
        };
        Ok(self.ins().iadd(address, bytes))
    }
}
