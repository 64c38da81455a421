//! Stack slots, loads, stores and addresses.

use castopt_ir::{Block, Detail, Inst, Marks, Stride, Type, Value};
use cranelift_codegen::ir::{self, InstBuilder, MemFlagsData, StackSlotData, StackSlotKind};

use super::{Lowered, Lowering};
use crate::Unsupported;
use crate::signature::{POINTER, native_type};

/// The most that Cranelift aligns a frame to, as a power of two.
const FRAME_ALIGN: u8 = 4;
const MAX_SLOT: u64 = 1 << 28;

impl Lowering<'_, '_> {
    fn size(&self, ty: Type) -> Lowered<u64> {
        self.layout.size(ty, &self.function.types).ok_or(Unsupported::Size)
    }

    /// The alignment of an access to `ty`, as a power of two.
    fn alignment(&self, inst: Inst, ty: Type) -> Lowered<u8> {
        if let Detail::Align(shift) = inst.detail {
            return Ok(shift);
        }
        let bytes = self.layout.align(ty, &self.function.types).ok_or(Unsupported::Size)?;
        Ok(bytes.ilog2() as u8)
    }

    pub(super) fn alloca(&mut self, alloca: Value, block: Block) -> Lowered {
        let function = self.function;
        let element = function.element_type(alloca).ok_or(Unsupported::Size)?;
        let count = match function.operands(alloca) {
            [count] => function.int(*count).and_then(|count| count.to_u64()),
            _ => Some(1),
        };
        let count = count.filter(|_| function.blocks().next() == Some(block));
        let align = self.alignment(function.inst(alloca), element)?;
        let slack = if align > FRAME_ALIGN { (1 << align) - 1 } else { 0 };
        let bytes = self.size(element)?.saturating_mul(count.ok_or(Unsupported::Alloca)?);
        let bytes = Some(bytes.max(1).saturating_add(slack)).filter(|&bytes| bytes < MAX_SLOT);
        let bytes = bytes.ok_or(Unsupported::Alloca)? as u32;
        // An `i64` slot with no written alignment has the preferred one, which may be the larger.
        let data =
            StackSlotData::new(StackSlotKind::ExplicitSlot, bytes, align.clamp(3, FRAME_ALIGN));
        let slot = self.out.create_sized_stack_slot(data);
        let start = self.ins().stack_addr(POINTER, slot, 0);
        if slack == 0 {
            return Ok(start);
        }
        let past = self.ins().iadd_imm_u(start, slack as i64);
        Ok(self.ins().band_imm_u(past, !slack as i64))
    }

    pub(super) fn load(&mut self, inst: Inst, pointer: Value) -> Lowered {
        let (ty, address) = (native_type(inst.ty)?, self.value(pointer)?);
        let loaded = self.access(inst, ty, |this, flags| this.ins().load(ty, flags, address, 0))?;
        Ok(self.wrap(loaded, inst.ty))
    }

    pub(super) fn store(&mut self, inst: Inst, value: Value, pointer: Value) -> Lowered<ir::Inst> {
        let [x, address] = self.values(&[value, pointer])?;
        self.access(inst, self.type_of(x), |this, flags| this.ins().store(flags, x, address, 0))
    }

    /// A volatile or atomic access stands between fences, so that it is not merged or moved, and
    /// may trap, so that it is not removed.
    fn access<T>(
        &mut self,
        inst: Inst,
        ty: ir::Type,
        emit: impl FnOnce(&mut Self, MemFlagsData) -> T,
    ) -> Lowered<T> {
        if !inst.marks.intersects(Marks::VOLATILE | Marks::ATOMIC) {
            return Ok(emit(self, MemFlagsData::new().with_notrap()));
        }
        if let Detail::Align(shift) = inst.detail
            && inst.marks.contains(Marks::ATOMIC)
            && u32::from(shift) < ty.bytes().ilog2()
        {
            return Err(Unsupported::Unaligned);
        }
        self.ins().fence();
        let access = emit(self, MemFlagsData::new());
        self.ins().fence();
        Ok(access)
    }

    /// A `getelementptr`, with its constant steps gathered into one.
    pub(super) fn address(&mut self, gep: Value) -> Lowered {
        let function = self.function;
        let (mut address, mut offset) = (self.value(function.operands(gep)[0])?, 0u64);
        for step in function.strides(gep) {
            let bytes = match step.ok_or(Unsupported::Constant)? {
                (_, Stride::Field(ty, field)) => {
                    self.layout.field_offset(ty, field, &function.types).ok_or(Unsupported::Size)?
                }
                (index, Stride::Elements(ty) | Stride::Lanes(ty)) => {
                    let size = self.size(ty)?;
                    match function.int(index).and_then(|index| index.resize(64, true).to_u64()) {
                        Some(steps) => steps.wrapping_mul(size),
                        None => {
                            address = self.step(address, index, size)?;
                            0
                        }
                    }
                }
            };
            offset = offset.wrapping_add(bytes);
        }
        Ok(if offset == 0 { address } else { self.ins().iadd_imm_s(address, offset as i64) })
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
