//! Arithmetic, compares and intrinsics on integers.

use castopt_ir::{Class, Inst, IntOp, Predicate, Type};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self, InstBuilder, types};

use super::{Lowered, Lowering};
use crate::runtime;
use crate::shape::native_type;

/// The least and the greatest integer of a width, as bits.
pub(super) fn limits(width: u32, signed: bool) -> [i128; 2] {
    let spare = 128 - width;
    let unsigned = [0, (u128::MAX >> spare).cast_signed()];
    if signed { [i128::MIN >> spare, i128::MAX >> spare] } else { unsigned }
}

pub(super) fn condition(predicate: Predicate) -> IntCC {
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

impl Lowering<'_> {
    /// One lane of an instruction whose first operand is a `ty`, an integer or a pointer.
    pub(super) fn int_inst(&mut self, op: IntOp, inst: Inst, ty: Type, x: &[ir::Value]) -> Lowered {
        let signed =
            inst.op.is(Class::SIGNED) || inst.predicate().is_some_and(Predicate::is_signed);
        let (native, spare) = (self.type_of(x[0]), i64::from(self.spare_bits(x[0], ty)));
        let is_wide = native == types::I128;
        let a = self.filled(x[0], ty, signed);
        let b = match x.get(1) {
            Some(&b) if self.type_of(b) == native => self.filled(b, ty, signed),
            _ => a,
        };
        let result = match op {
            // These keep the spare bits clear.
            IntOp::And => return Ok(self.ins().band(a, b)),
            IntOp::Or => return Ok(self.ins().bor(a, b)),
            IntOp::Xor => return Ok(self.ins().bxor(a, b)),
            IntOp::LShr => return Ok(self.ins().ushr(a, b)),
            IntOp::ICmp => {
                let predicate = inst.predicate().expect("a compare has a predicate");
                return Ok(self.ins().icmp(condition(predicate), a, b));
            }

            IntOp::Add => self.ins().iadd(a, b),
            IntOp::Sub => self.ins().isub(a, b),
            IntOp::Mul => self.ins().imul(a, b),
            IntOp::UDiv if is_wide => self.call_wide(runtime::udiv, &[a, b], native),
            IntOp::SDiv if is_wide => self.call_wide(runtime::sdiv, &[a, b], native),
            IntOp::SRem if is_wide => self.call_wide(runtime::srem, &[a, b], native),
            IntOp::UDiv => self.ins().udiv(a, b),
            IntOp::SDiv => self.ins().sdiv(a, b),
            IntOp::SRem => self.ins().srem(a, b),
            IntOp::URem => self.remainder(a, b),
            IntOp::Shl => self.ins().ishl(a, b),
            IntOp::AShr => self.ins().sshr(a, b),
            IntOp::UMin | IntOp::SMin => self.extreme(false, signed, a, b),
            IntOp::UMax | IntOp::SMax => self.extreme(true, signed, a, b),
            IntOp::Abs => self.ins().iabs(a),
            IntOp::Ctpop => self.ins().popcnt(a),
            IntOp::Ctlz => {
                let (zeros, spare) = (self.ins().clz(a), self.constant(native, spare.into()));
                self.ins().isub(zeros, spare)
            }
            IntOp::Cttz => {
                let stop = self.constant(native, !limits(ty.width(), false)[1]);
                let stopped = self.ins().bor(a, stop);
                self.ins().ctz(stopped)
            }
            IntOp::BSwap | IntOp::BitReverse => {
                let turned =
                    if op == IntOp::BSwap { self.ins().bswap(a) } else { self.ins().bitrev(a) };
                self.ins().ushr_imm_u(turned, spare)
            }
            IntOp::FShl if a == b && spare == 0 => self.ins().rotl(a, x[2]),
            IntOp::FShr if a == b && spare == 0 => self.ins().rotr(a, x[2]),
            IntOp::FShl | IntOp::FShr => self.funnel(op, ty.width(), [a, b, x[2]]),
            IntOp::UAddSat | IntOp::SAddSat => {
                self.saturating(IntOp::Add, signed, ty, [x[0], x[1]])
            }
            IntOp::USubSat | IntOp::SSubSat => {
                self.saturating(IntOp::Sub, signed, ty, [x[0], x[1]])
            }
            IntOp::UCmp | IntOp::SCmp => {
                let greater = condition(if signed { Predicate::SGT } else { Predicate::UGT });
                let (above, below) =
                    (self.ins().icmp(greater, a, b), self.ins().icmp(greater, b, a));
                let sign = self.ins().isub(above, below);
                self.resize(sign, native_type(inst.ty)?, true)
            }
        };
        Ok(self.wrap(result, inst.ty.element()))
    }

    fn remainder(&mut self, a: ir::Value, b: ir::Value) -> ir::Value {
        match self.type_of(a) {
            types::I128 => self.call_wide(runtime::urem, &[a, b], types::I128),
            _ => self.ins().urem(a, b),
        }
    }

    /// The greater or the lesser of two integers.
    pub(super) fn extreme(
        &mut self,
        greater: bool,
        signed: bool,
        a: ir::Value,
        b: ir::Value,
    ) -> ir::Value {
        let below = condition(if signed { Predicate::SLT } else { Predicate::ULT });
        let is_below = self.ins().icmp(below, a, b);
        if greater { self.select(is_below, b, a) } else { self.select(is_below, a, b) }
    }

    /// The wrapped sum, difference or product, and whether it overflowed.
    pub(super) fn overflowing(
        &mut self,
        op: IntOp,
        signed: bool,
        ty: Type,
        operands: [ir::Value; 2],
    ) -> (ir::Value, ir::Value) {
        let [a, b] = operands.map(|x| self.filled(x, ty, signed));
        let (result, overflows) = match (op, signed) {
            (IntOp::Add, false) => self.ins().uadd_overflow(a, b),
            (IntOp::Add, true) => self.ins().sadd_overflow(a, b),
            (IntOp::Sub, false) => self.ins().usub_overflow(a, b),
            (IntOp::Sub, true) => self.ins().ssub_overflow(a, b),
            (IntOp::Mul, _) if self.type_of(a) == types::I128 => {
                let test = if signed { runtime::smul_overflows } else { runtime::umul_overflows };
                (self.ins().imul(a, b), self.call_wide(test, &[a, b], types::I8))
            }
            (IntOp::Mul, false) => self.ins().umul_overflow(a, b),
            (IntOp::Mul, true) => self.ins().smul_overflow(a, b),
            _ => unreachable!("no other operator is checked"),
        };
        if self.spare_bits(a, ty) == 0 {
            return (result, overflows);
        }
        let wrapped = self.wrap(result, ty);
        let kept = self.filled(wrapped, ty, signed);
        let is_cut = self.ins().icmp(IntCC::NotEqual, kept, result);
        (wrapped, self.ins().bor(overflows, is_cut))
    }

    /// A signed result overflows in the direction of the first operand's sign.
    fn saturating(&mut self, op: IntOp, signed: bool, ty: Type, x: [ir::Value; 2]) -> ir::Value {
        let (result, overflows) = self.overflowing(op, signed, ty, x);
        let native = self.type_of(result);
        let [min, max] = limits(ty.width(), signed).map(|limit| self.constant(native, limit));
        let limit = if signed {
            let is_negative = self.ins().icmp(IntCC::UnsignedGreaterThan, x[0], max);
            self.select(is_negative, min, max)
        } else if op == IntOp::Add {
            max
        } else {
            min
        };
        self.select(overflows, limit, result)
    }

    /// The half that moves out goes one bit first, so that no shift is by the whole width.
    fn funnel(&mut self, op: IntOp, width: u32, [high, low, by]: [ir::Value; 3]) -> ir::Value {
        let native = self.type_of(high);
        let [all, last] = [width, width - 1].map(|bits| self.constant(native, bits.into()));
        let by = if width.is_power_of_two() {
            self.ins().band(by, last)
        } else {
            self.remainder(by, all)
        };
        let rest = self.ins().isub(last, by);
        let (high, low) = if op == IntOp::FShl {
            let low = self.ins().ushr_imm_u(low, 1);
            (self.ins().ishl(high, by), self.ins().ushr(low, rest))
        } else {
            let high = self.ins().ishl_imm_u(high, 1);
            (self.ins().ishl(high, rest), self.ins().ushr(low, by))
        };
        self.ins().bor(high, low)
    }
}
