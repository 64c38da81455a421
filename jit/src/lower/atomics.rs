//! Atomic accesses. Cranelift has only sequential consistency, which serves every ordering.

use castopt_ir::{Detail, Inst, Type, Value};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self, AtomicRmwOp, BlockArg, InstBuilder, MemFlagsData};
use smallvec::smallvec;

use super::{Lowered, Lowering, Parts};
use crate::Unsupported;
use crate::link::name_of;
use crate::shape::{bits, native_type};

const FLAGS: MemFlagsData = MemFlagsData::new();

/// The integer in which a `ty` with this written alignment is accessed.
fn word(ty: Type, align: Option<u64>) -> Lowered<ir::Type> {
    let native = native_type(ty)?.as_int();
    let is_word = !ty.is_vector() && native.bits() == bits(ty) && native.bits() <= 64;
    let is_aligned = align.is_none_or(|align| align >= native.bytes().into());
    if is_word && is_aligned { Ok(native) } else { Err(Unsupported::Unaligned) }
}

fn alignment(inst: Inst) -> Option<u64> {
    if let Detail::Align(shift) = inst.detail { Some(1 << shift) } else { None }
}

impl Lowering<'_> {
    pub(super) fn load_atomic(&mut self, inst: Inst, address: ir::Value) -> Lowered {
        let word = word(inst.ty, alignment(inst))?;
        let bits = self.ins().atomic_load(word, FLAGS, address);
        Ok(self.retyped(bits, native_type(inst.ty)?))
    }

    pub(super) fn store_atomic(
        &mut self,
        inst: Inst,
        value: Value,
        address: ir::Value,
    ) -> Lowered<()> {
        let (word, x) = (word(self.function.ty(value), alignment(inst))?, self.value(value)?);
        let bits = self.retyped(x, word);
        self.ins().atomic_store(FLAGS, bits, address);
        Ok(())
    }

    /// The operation of the instruction at hand, and the integer in which it accesses a `ty`.
    fn details(&self, ty: Type) -> Lowered<(String, ir::Type)> {
        let details = self.function.atomic_details(self.user);
        let (operation, align) = details.ok_or(Unsupported::Opcode(self.function.op(self.user)))?;
        Ok((name_of(operation), word(ty, align)?))
    }

    /// `cmpxchg`.
    pub(super) fn exchange_if_equal(&mut self, operands: &[Value]) -> Lowered<Parts> {
        let (_, word) = self.details(self.function.ty(operands[1]))?;
        let [address, expected, new] = self.values(operands)?;
        self.check_atomic(operands[0], &[expected, new], word)?;
        let old = self.ins().atomic_cas(FLAGS, address, expected, new);
        Ok(smallvec![old, self.ins().icmp(IntCC::Equal, old, expected)])
    }

    /// The verifier does not judge the types of carried instructions.
    fn check_atomic(&self, pointer: Value, values: &[ir::Value], ty: ir::Type) -> Lowered<()> {
        let fits =
            self.function.ty(pointer).is_ptr() && values.iter().all(|&x| self.type_of(x) == ty);
        if fits { Ok(()) } else { Err(Unsupported::Unaligned) }
    }

    /// `atomicrmw`.
    pub(super) fn update(&mut self, ty: Type, operands: &[Value]) -> Lowered {
        let ((operation, word), [address, x]) = (self.details(ty)?, self.values(operands)?);
        self.check_atomic(operands[0], &[], word)?;
        let native = match &operation[..] {
            "xchg" => AtomicRmwOp::Xchg,
            _ if ty.is_float() => return self.update_in_loop(&operation, address, x),
            "add" => AtomicRmwOp::Add,
            "sub" => AtomicRmwOp::Sub,
            "and" => AtomicRmwOp::And,
            "nand" => AtomicRmwOp::Nand,
            "or" => AtomicRmwOp::Or,
            "xor" => AtomicRmwOp::Xor,
            "min" => AtomicRmwOp::Smin,
            "max" => AtomicRmwOp::Smax,
            "umin" => AtomicRmwOp::Umin,
            "umax" => AtomicRmwOp::Umax,
            _ => return self.update_in_loop(&operation, address, x),
        };
        let bits = self.retyped(x, word);
        let old = self.ins().atomic_rmw(word, FLAGS, native, address, bits);
        Ok(self.retyped(old, self.type_of(x)))
    }

    /// Tries until no other thread has come between the load and the store.
    fn update_in_loop(&mut self, operation: &str, address: ir::Value, x: ir::Value) -> Lowered {
        let (ty, again, done) = (self.type_of(x), self.out.create_block(), self.out.create_block());
        let first = self.ins().atomic_load(ty.as_int(), FLAGS, address);
        self.ins().jump(again, &[BlockArg::Value(first)]);
        let expected = self.out.append_block_param(again, ty.as_int());
        self.out.switch_to_block(again);
        let old = self.retyped(expected, ty);
        let new = self.updated(operation, old, x);
        let new = new.ok_or_else(|| Unsupported::Attribute(format!("atomicrmw {operation}")))?;
        let new = self.retyped(new, ty.as_int());
        let found = self.ins().atomic_cas(FLAGS, address, expected, new);
        let is_same = self.ins().icmp(IntCC::Equal, found, expected);
        self.ins().brif(is_same, done, &[], again, &[BlockArg::Value(found)]);
        self.out.switch_to_block(done);
        Ok(old)
    }

    fn updated(&mut self, operation: &str, old: ir::Value, x: ir::Value) -> Option<ir::Value> {
        let ty = self.type_of(x);
        Some(match (operation, ty.is_float()) {
            ("fadd", true) => self.ins().fadd(old, x),
            ("fsub", true) => self.ins().fsub(old, x),
            ("fmin" | "fminimumnum", true) => self.extreme_number(false, old, x),
            ("fmax" | "fmaximumnum", true) => self.extreme_number(true, old, x),
            ("fminimum", true) => self.ins().fmin(old, x),
            ("fmaximum", true) => self.ins().fmax(old, x),
            ("uinc_wrap" | "usub_cond" | "usub_sat", false) => {
                let (zero, next) = (self.constant(ty, 0), self.ins().iadd_imm_s(old, 1));
                let less = self.ins().isub(old, x);
                let is_below = self.ins().icmp(IntCC::UnsignedLessThan, old, x);
                match operation {
                    "uinc_wrap" => self.ins().select(is_below, next, zero),
                    "usub_cond" => self.ins().select(is_below, old, less),
                    _ => self.ins().select(is_below, zero, less),
                }
            }
            // One less than zero is the greatest number, so the minimum is the bound then too.
            ("udec_wrap", false) => {
                let previous = self.ins().iadd_imm_s(old, -1);
                self.extreme(false, false, previous, x)
            }
            _ => return None,
        })
    }
}
