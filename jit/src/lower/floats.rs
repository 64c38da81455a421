//! Arithmetic, compares and intrinsics on floats.

use castopt_ir::{Inst, Op, Predicate, Value};
use cranelift_codegen::ir::condcodes::FloatCC;
use cranelift_codegen::ir::{self, InstBuilder, types};

use super::{Lowered, Lowering};
use crate::{FunctionType, Unsupported};

extern "C" fn remainder(a: f64, b: f64) -> f64 {
    a % b
}

extern "C" fn round(x: f64) -> f64 {
    x.round()
}

impl Lowering<'_, '_> {
    /// An instruction whose first operand is a float.
    pub(super) fn float_inst(&mut self, inst: Inst, operands: &[Value]) -> Lowered {
        let x = self.value(operands[0])?;
        Ok(match inst.op {
            Op::FNeg => self.ins().fneg(x),
            Op::FAbs => self.ins().fabs(x),
            Op::Sqrt => self.ins().sqrt(x),
            Op::Floor => self.ins().floor(x),
            Op::Ceil => self.ins().ceil(x),
            Op::FTrunc => self.ins().trunc(x),
            Op::RoundEven | Op::Rint | Op::NearbyInt => self.ins().nearest(x),
            Op::Round => self.exact_in_double::<fn(f64) -> f64>(round, &[x])?,
            _ => {
                let y = self.value(operands[1])?;
                match inst.predicate() {
                    Some(predicate) => self.float_compare(predicate, x, y),
                    None => self.float_binary(inst.op, x, y)?,
                }
            }
        })
    }

    fn float_binary(&mut self, op: Op, a: ir::Value, b: ir::Value) -> Lowered {
        Ok(match op {
            Op::FAdd => self.ins().fadd(a, b),
            Op::FSub => self.ins().fsub(a, b),
            Op::FMul => self.ins().fmul(a, b),
            Op::FDiv => self.ins().fdiv(a, b),
            Op::FRem => self.exact_in_double::<fn(f64, f64) -> f64>(remainder, &[a, b])?,
            Op::CopySign => self.ins().fcopysign(a, b),
            Op::Minimum => self.ins().fmin(a, b),
            Op::Maximum => self.ins().fmax(a, b),
            Op::MinNum | Op::MaxNum => {
                let (a, b) = (self.unless_nan(a, b), self.unless_nan(b, a));
                if op == Op::MinNum { self.ins().fmin(a, b) } else { self.ins().fmax(a, b) }
            }
            _ => return Err(Unsupported::Opcode(op)),
        })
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

    /// Calls a host function on doubles whose result is exact, so that it serves `float` too.
    fn exact_in_double<F: FunctionType>(&mut self, host: F::Host, args: &[ir::Value]) -> Lowered {
        let is_float = self.type_of(args[0]) == types::F32;
        let widen = |&x| if is_float { self.ins().fpromote(types::F64, x) } else { x };
        let args: Vec<_> = args.iter().map(widen).collect();
        let callee = self.host_address(F::address(host));
        let result = self.call_address(callee, &F::signature(), &args)?.expect("it gives a double");
        Ok(if is_float { self.ins().fdemote(types::F32, result) } else { result })
    }
}
