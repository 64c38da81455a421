//! Arithmetic, compares and intrinsics on floats.

use castopt_ir::{FloatOp, Inst, Predicate, Value};
use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::{self, InstBuilder, types};

use super::{Lowered, Lowering};
use crate::{Unsupported, runtime};

impl Lowering<'_> {
    /// One lane, with the operands `x`, of an instruction whose first operand is a float.
    pub(super) fn float_inst(
        &mut self,
        op: FloatOp,
        inst: Inst,
        operands: &[Value],
        x: &[ir::Value],
    ) -> Lowered {
        Ok(match op {
            FloatOp::FNeg => self.ins().fneg(x[0]),
            FloatOp::FAdd => self.ins().fadd(x[0], x[1]),
            FloatOp::FSub => self.ins().fsub(x[0], x[1]),
            FloatOp::FMul => self.ins().fmul(x[0], x[1]),
            FloatOp::FDiv => self.ins().fdiv(x[0], x[1]),
            FloatOp::FRem => self.math("fmod", x).expect("it is in the table"),
            FloatOp::FCmp => {
                self.float_compare(inst.predicate().expect("a compare has a predicate"), x[0], x[1])
            }
            FloatOp::FAbs => self.ins().fabs(x[0]),
            FloatOp::CopySign => self.ins().fcopysign(x[0], x[1]),
            FloatOp::Sqrt => self.ins().sqrt(x[0]),
            FloatOp::Fma => self.ins().fma(x[0], x[1], x[2]),
            FloatOp::FMulAdd => self.multiply_and_add(x),
            FloatOp::Floor => self.ins().floor(x[0]),
            FloatOp::Ceil => self.ins().ceil(x[0]),
            FloatOp::FTrunc => self.ins().trunc(x[0]),
            FloatOp::Round => self.math("round", x).expect("it is in the table"),
            FloatOp::RoundEven | FloatOp::Rint | FloatOp::NearbyInt => self.ins().nearest(x[0]),
            FloatOp::MinNum => self.extreme_number(false, x[0], x[1]),
            FloatOp::MaxNum => self.extreme_number(true, x[0], x[1]),
            FloatOp::Minimum => self.ins().fmin(x[0], x[1]),
            FloatOp::Maximum => self.ins().fmax(x[0], x[1]),
            FloatOp::FPToUISat | FloatOp::FPToSISat => {
                self.float_to_int(inst.op, x[0], inst.ty.element())?
            }
            FloatOp::IsFPClass => {
                self.is_in_class(x[0], self.literal(operands[1]).ok_or(Unsupported::Constant)?)
            }
        })
    }

    /// Calls the C library's function of this name, which gives the type of its first argument.
    pub(super) fn math(&mut self, name: &str, args: &[ir::Value]) -> Option<ir::Value> {
        let ty = self.type_of(args[0]);
        Some(self.call_host(runtime::math(name, ty == types::F32)?, args, &[ty])[0])
    }

    /// The greater or the lesser of two floats, where a NaN gives way to a number.
    pub(super) fn extreme_number(
        &mut self,
        greater: bool,
        a: ir::Value,
        b: ir::Value,
    ) -> ir::Value {
        let (a, b) = (self.unless_nan(a, b), self.unless_nan(b, a));
        if greater { self.ins().fmax(a, b) } else { self.ins().fmin(a, b) }
    }

    fn unless_nan(&mut self, x: ir::Value, otherwise: ir::Value) -> ir::Value {
        let is_nan = self.ins().fcmp(FloatCC::Unordered, x, x);
        self.ins().select(is_nan, otherwise, x)
    }

    /// Uses only the conditions that every Cranelift back end has.
    fn float_compare(&mut self, predicate: Predicate, a: ir::Value, b: ir::Value) -> ir::Value {
        let condition = match predicate {
            Predicate::F_OEQ => FloatCC::Equal,
            Predicate::F_UNE => FloatCC::NotEqual,
            Predicate::F_OLT => FloatCC::LessThan,
            Predicate::F_OLE => FloatCC::LessThanOrEqual,
            Predicate::F_OGT => FloatCC::GreaterThan,
            Predicate::F_OGE => FloatCC::GreaterThanOrEqual,
            Predicate::F_ORD => FloatCC::Ordered,
            Predicate::F_UNO => FloatCC::Unordered,
            Predicate::F_FALSE => return self.constant(types::I8, 0),
            Predicate::F_ONE => {
                let less = self.ins().fcmp(FloatCC::LessThan, a, b);
                let greater = self.ins().fcmp(FloatCC::GreaterThan, a, b);
                return self.ins().bor(less, greater);
            }
            _ => {
                let opposite = self.float_compare(predicate.inverse(), a, b);
                return self.ins().bxor_imm_u(opposite, 1);
            }
        };
        self.ins().fcmp(condition, a, b)
    }

    /// Each of the ten classes is a run of magnitudes, with a sign unless it is of NaNs.
    fn is_in_class(&mut self, x: ir::Value, mask: u64) -> ir::Value {
        let ty = self.type_of(x).as_int();
        let (sign, normal) = (1 << (ty.bits() - 1), 1 << if ty == types::I32 { 23 } else { 52 });
        let (infinity, quiet) = (sign - normal, sign - normal / 2);
        let [zero, subnormal, finite, infinite] =
            [[0, 1], [1, normal], [normal, infinity], [infinity, infinity + 1]];
        let nans = [[infinity + 1, quiet], [quiet, sign]];
        let negative = [infinite, finite, subnormal, zero].map(|run| run.map(|end| end + sign));
        let classes = nans.into_iter().chain(negative).chain([zero, subnormal, finite, infinite]);

        let (bits, mut found) = (self.retyped(x, ty), self.constant(types::I8, 0));
        for (class, [start, end]) in classes.enumerate().filter(|it| mask >> it.0 & 1 == 1) {
            let kept = if class < nans.len() { sign - 1 } else { -1 };
            let [kept, start, len] = [kept, start, end - start].map(|it| self.constant(ty, it));
            let bits = self.ins().band(bits, kept);
            let past = self.ins().isub(bits, start);
            let is_inside = self.ins().icmp(IntCC::UnsignedLessThan, past, len);
            found = self.ins().bor(found, is_inside);
        }
        found
    }

    /// Clang writes a difference with an `fneg` of one operand, which would take three instructions.
    fn multiply_and_add(&mut self, x: &[ir::Value]) -> ir::Value {
        let negated = |x| match self.definition(x)? {
            ir::InstructionData::Unary { opcode: ir::Opcode::Fneg, arg } => Some(arg),
            _ => None,
        };
        let (factor, addend) = (negated(x[0]), negated(x[2]));
        let product = self.ins().fmul(factor.unwrap_or(x[0]), x[1]);
        match (factor, addend) {
            (Some(_), _) => self.ins().fsub(x[2], product),
            (None, Some(addend)) => self.ins().fsub(product, addend),
            (None, None) => self.ins().fadd(product, x[2]),
        }
    }
}
