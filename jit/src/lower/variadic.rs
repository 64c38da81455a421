//! Variadic calls, and variadic definitions as System V has them for x86-64.
//!
//! A `va_list` there is the offsets of the next integer and of the next float among the saved
//! registers, the address of the next argument on the stack, and the address of those registers.

use castopt_ir::{Type, Value};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self, AbiParam, InstBuilder, types};

use super::memory::PLAIN;
use super::{Lowered, Lowering, Parts};
use crate::shape::{POINTER, bits};
use crate::signature::{Places, SYSTEM_V};
use crate::{Signature, Unsupported, runtime};

const FLOATS_START: u32 = 8 * Places::INTS;
const FLOATS_END: u32 = FLOATS_START + 16 * Places::FLOATS;
/// The offsets of the fields of a `va_list`, and its size.
const NEXT_INT: i32 = 0;
const NEXT_FLOAT: i32 = 4;
const STACK: i32 = 8;
const REGISTERS: i32 = 16;
const LIST_SIZE: u32 = 24;

/// Refuses the variadic arguments that this machine passes unlike others.
pub(super) fn check_extras(mut extras: impl Iterator<Item = Type>) -> Lowered<()> {
    let on_stack = cfg!(all(target_arch = "aarch64", target_vendor = "apple"));
    let floats_as_usual = SYSTEM_V || cfg!(all(target_arch = "aarch64", unix));
    let is_usual = |ty: Type| !on_stack && (floats_as_usual || ty.is_int() || ty.is_ptr());
    if extras.all(is_usual) { Ok(()) } else { Err(Unsupported::Variadic) }
}

/// Has a variadic definition also take each register that its named parameters leave.
pub(super) fn widened(signature: &Signature, mut native: ir::Signature) -> ir::Signature {
    if signature.is_variadic {
        let Places { ints, floats, .. } = Places::of(&signature.params);
        native.params.extend((ints..Places::INTS).map(|_| AbiParam::new(types::I64)));
        native.params.extend((floats..Places::FLOATS).map(|_| AbiParam::new(types::I64X2)));
    }
    native
}

impl Lowering<'_> {
    /// What to call in place of a variadic `callee`: with floats, [`runtime::with_floats`].
    pub(super) fn count_floats(
        &mut self,
        callee: ir::Value,
        signature: &mut ir::Signature,
        args: &mut Parts,
    ) -> ir::Value {
        let first = signature.params.iter().position(|param| param.value_type.is_float());
        let Some(first) = first.filter(|_| SYSTEM_V) else { return callee };
        let bits = self.bits_as(args[first], types::I64);
        let low = self.ins().scalar_to_vector(types::I64X2, bits);
        args[first] = self.ins().insertlane(low, callee, 1);
        signature.params[first] = AbiParam::new(types::I64X2);
        self.constant(POINTER, runtime::with_floats as *const () as usize as i128)
    }

    /// Saves the registers that [`widened`] has added.
    pub(super) fn keep_registers(&mut self, registers: &[ir::Value]) {
        let Places { ints, floats, .. } = Places::of(&self.signature.params);
        let offsets = (ints..Places::INTS).map(|int| 8 * int);
        let offsets =
            offsets.chain((floats..Places::FLOATS).map(|float| FLOATS_START + 16 * float));
        let slot = self.new_slot(FLOATS_END);
        for (&register, offset) in registers.iter().zip(offsets) {
            self.ins().stack_store(POINTER, register, slot, offset as i32);
        }
        self.frame.registers = Some(slot);
    }

    /// `llvm.va_start`.
    pub(super) fn start_list(&mut self, list: ir::Value) -> Lowered<()> {
        let slot = self.frame.registers.ok_or(Unsupported::Variadic)?;
        let Places { ints, floats, stack, .. } = Places::of(&self.signature.params);
        let frame = self.ins().get_frame_pointer(POINTER);
        for (field, value) in [
            (NEXT_INT, self.constant(types::I32, (8 * ints).into())),
            (NEXT_FLOAT, self.constant(types::I32, (FLOATS_START + 16 * floats).into())),
            // The caller's frame pointer and the return address come first.
            (STACK, self.offset(frame, 16 + i64::from(stack))),
            (REGISTERS, self.ins().stack_addr(POINTER, slot, 0)),
        ] {
            self.ins().store(PLAIN, value, list, field);
        }
        Ok(())
    }

    /// `llvm.va_copy`.
    pub(super) fn copy_list(&mut self, to: ir::Value, from: ir::Value) -> Lowered<()> {
        let is_ours = self.scope.has_our_va_list();
        is_ours.then(|| self.copy_inline(to, from, LIST_SIZE)).ok_or(Unsupported::Variadic)
    }

    /// `va_arg`.
    pub(super) fn next_argument(&mut self, ty: Type, list: Value) -> Lowered {
        let is_word = !ty.is_vector() && (1..=64).contains(&bits(ty));
        if !self.scope.has_our_va_list() || !is_word || !self.function.ty(list).is_ptr() {
            return Err(Unsupported::Variadic);
        }
        let list = self.value(list)?;
        let (field, size, end) =
            if ty.is_float() { (NEXT_FLOAT, 16, FLOATS_END) } else { (NEXT_INT, 8, FLOATS_START) };
        let offset = self.ins().uload32(PLAIN, list, field);
        let [stack, registers] =
            [STACK, REGISTERS].map(|it| self.ins().load(POINTER, PLAIN, list, it));
        let is_saved = self.ins().icmp_imm_u(IntCC::UnsignedLessThan, offset, i64::from(end));

        let (next_offset, next_stack) = (self.offset(offset, size), self.offset(stack, 8));
        let next_offset = self.ins().select(is_saved, next_offset, offset);
        let next_stack = self.ins().select(is_saved, stack, next_stack);
        self.ins().istore32(PLAIN, next_offset, list, field);
        self.ins().store(PLAIN, next_stack, list, STACK);
        let saved = self.ins().iadd(registers, offset);
        let address = self.ins().select(is_saved, saved, stack);
        self.load_scalar(ty, PLAIN, address, 0)
    }
}
