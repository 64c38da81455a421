//! Arithmetic, compares and intrinsics on integers.

use castopt_ir::{Format, Inst, Op, Predicate, Value};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self, InstBuilder};

use super::{Lowered, Lowering};
use crate::Unsupported;
use crate::signature::native_type;

/// The least and the greatest integer of a width, as bits.
pub(super) fn limits(width: u32, signed: bool) -> [i64; 2] {
    let spare = 64 - width;
    if signed { [i64::MIN >> spare, i64::MAX >> spare] } else { [0, (u64::MAX >> spare) as i64] }
}

fn condition(predicate: Predicate) -> IntCC {
    match predicate {
        Predicate::EQ => IntCC::Equal,
        Predicate::NE => IntCC::NotEqual,
        Predicate::ULT => IntCC::UnsignedLessThan,
        Predicate::ULE => IntCC::UnsignedLessThanOrEqual,
        Predicate::UGT => IntCC::UnsignedGreaterThan,
        Predicate::UGE => IntCC::UnsignedGreaterThanOrEqual,
        Predicate::SLT => IntCC::SignedLessThan,
        Predicate::SLE => IntCC::SignedLessThanOrEqual,
        Predicate::SGT => IntCC::SignedGreaterThan,
        _ => IntCC::SignedGreaterThanOrEqual,
    }
}

fn reads_signs(inst: Inst) -> bool {
    use Op::{SAddSat, SCmp, SDiv, SMax, SMin, SRem, SSubSat};
    matches!(inst.op, SDiv | SRem | SMin | SMax | SAddSat | SSubSat | SCmp)
        || inst.predicate().is_some_and(Predicate::is_signed)
}

impl Lowering<'_, '_> {
    /// An instruction whose first operand is an integer or a pointer.
    pub(super) fn int_inst(&mut self, inst: Inst, operands: &[Value]) -> Lowered {
        let Inst { op, ty, .. } = inst;
        let native = native_type(self.function.ty(operands[0]))?;
        if !matches!(op.format(), Format::Binary | Format::Compare | Format::Intrinsic) {
            return Err(Unsupported::Opcode(op));
        }
        let a = self.resized(operands[0], native, reads_signs(inst))?;
        let result = match op {
            Op::Ctlz | Op::Cttz if ty.is_bool() => self.ins().bnot(a),
            Op::BitReverse if ty.is_bool() => a,
            Op::Abs => self.ins().iabs(a),
            Op::Ctpop => self.ins().popcnt(a),
            Op::Ctlz => self.ins().clz(a),
            Op::Cttz => self.ins().ctz(a),
            Op::BSwap => self.ins().bswap(a),
            Op::BitReverse => self.ins().bitrev(a),
            Op::FShl | Op::FShr => {
                let [low, amount] = self.values(&operands[1..])?;
                self.funnel(inst, a, low, amount)
            }
            _ => {
                let b = self.resized(operands[1], native, reads_signs(inst))?;
                if let Some(predicate) = inst.predicate() {
                    return Ok(self.ins().icmp(condition(predicate), a, b));
                }
                self.int_binary(inst, a, b)?
            }
        };
        let keeps_bools = matches!(op, Op::And | Op::Or | Op::Xor);
        Ok(if keeps_bools { result } else { self.wrap(result, ty) })
    }

    fn int_binary(&mut self, inst: Inst, a: ir::Value, b: ir::Value) -> Lowered {
        Ok(match inst.op {
            Op::Add => self.ins().iadd(a, b),
            Op::Sub => self.ins().isub(a, b),
            Op::Mul => self.ins().imul(a, b),
            Op::UDiv => self.ins().udiv(a, b),
            Op::SDiv => self.ins().sdiv(a, b),
            Op::URem => self.ins().urem(a, b),
            Op::SRem => self.ins().srem(a, b),
            Op::Shl => self.ins().ishl(a, b),
            Op::LShr => self.ins().ushr(a, b),
            Op::AShr => self.ins().sshr(a, b),
            Op::And => self.ins().band(a, b),
            Op::Or => self.ins().bor(a, b),
            Op::Xor => self.ins().bxor(a, b),
            Op::UMin => self.ins().umin(a, b),
            Op::UMax => self.ins().umax(a, b),
            Op::SMin => self.ins().smin(a, b),
            Op::SMax => self.ins().smax(a, b),
            Op::UAddSat | Op::USubSat | Op::SAddSat | Op::SSubSat => self.saturating(inst, a, b),
            Op::UCmp | Op::SCmp => {
                let greater = if inst.op == Op::SCmp { Predicate::SGT } else { Predicate::UGT };
                let above = self.ins().icmp(condition(greater), a, b);
                let below = self.ins().icmp(condition(greater), b, a);
                let sign = self.ins().isub(above, below);
                self.resize(sign, native_type(inst.ty)?, true)
            }
            op => return Err(Unsupported::Opcode(op)),
        })
    }

    /// Limits `b` to what cannot overflow, then adds or subtracts it.
    fn saturating(&mut self, inst: Inst, a: ir::Value, b: ir::Value) -> ir::Value {
        let (ty, signed) = (self.type_of(a), reads_signs(inst));
        let adds = matches!(inst.op, Op::UAddSat | Op::SAddSat);
        let [min, max] = limits(inst.ty.width(), signed).map(|limit| self.constant(ty, limit));
        let step = if signed {
            let pivot = self.constant(ty, if adds { 0 } else { -1 });
            let (below, above) = (self.ins().smin(a, pivot), self.ins().smax(a, pivot));
            let (low, high) = if adds {
                (self.ins().isub(min, below), self.ins().isub(max, above))
            } else {
                (self.ins().isub(above, max), self.ins().isub(below, min))
            };
            self.clamp(b, low, high)
        } else {
            let room = if adds { self.ins().isub(max, a) } else { a };
            self.ins().umin(b, room)
        };
        if adds { self.ins().iadd(a, step) } else { self.ins().isub(a, step) }
    }

    pub(super) fn clamp(&mut self, x: ir::Value, low: ir::Value, high: ir::Value) -> ir::Value {
        let raised = self.ins().smax(x, low);
        self.ins().smin(raised, high)
    }

    /// The half that moves out goes one bit first, so that no shift is by the whole width.
    fn funnel(&mut self, inst: Inst, high: ir::Value, low: ir::Value, by: ir::Value) -> ir::Value {
        let last = i64::from(inst.ty.width() - 1);
        let by = self.ins().band_imm_u(by, last);
        let rest = self.ins().bxor_imm_u(by, last);
        let (high, low) = if inst.op == Op::FShl {
            let low = self.ins().ushr_imm_u(low, 1);
            (self.ins().ishl(high, by), self.ins().ushr(low, rest))
        } else {
            let high = self.ins().ishl_imm_u(high, 1);
            (self.ins().ishl(high, rest), self.ins().ushr(low, by))
        };
        self.ins().bor(high, low)
    }
}
