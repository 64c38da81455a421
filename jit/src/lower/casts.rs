//! Casts.

use castopt_ir::{Op, Type, Value};
use cranelift_codegen::ir::{self, InstBuilder, MemFlagsData, types};

use super::ints::limits;
use super::{Lowered, Lowering};
use crate::signature::native_type;

impl Lowering<'_, '_> {
    /// A cast, as an instruction or a constant expression, or a saturating conversion.
    pub(super) fn cast(&mut self, op: Op, operand: Value, ty: Type) -> Lowered {
        let to = native_type(ty)?;
        let result = match op {
            Op::FPExt | Op::FPTrunc => {
                let x = self.value(operand)?;
                if op == Op::FPExt { self.ins().fpromote(to, x) } else { self.ins().fdemote(to, x) }
            }
            Op::FPToUI | Op::FPToSI | Op::FPToUISat | Op::FPToSISat => {
                let x = self.value(operand)?;
                let wide = self.float_to_int(op, x, ty.width());
                self.resize(wide, to, false)
            }
            Op::UIToFP | Op::SIToFP => self.int_to_float(operand, to, op == Op::SIToFP)?,
            Op::BitCast => {
                let x = self.value(operand)?;
                let same = self.type_of(x) == to;
                return Ok(if same { x } else { self.ins().bitcast(to, MemFlagsData::new(), x) });
            }
            _ => self.resized(operand, to, op == Op::SExt)?,
        };
        Ok(self.wrap(result, ty))
    }

    /// Gives 64 bits. Cranelift's plain conversions trap where LLVM's give poison, so all saturate.
    fn float_to_int(&mut self, op: Op, x: ir::Value, width: u32) -> ir::Value {
        let signed = matches!(op, Op::FPToSI | Op::FPToSISat);
        if width == 64 && !signed {
            return self.ins().fcvt_to_uint_sat(types::I64, x);
        }
        let wide = self.ins().fcvt_to_sint_sat(types::I64, x);
        if width == 64 || op.is_cast() {
            return wide;
        }
        let [min, max] = limits(width, signed).map(|limit| self.constant(types::I64, limit));
        self.clamp(wide, min, max)
    }

    /// Converts as signed wherever the value fits, since that is one machine instruction.
    fn int_to_float(&mut self, operand: Value, to: ir::Type, signed: bool) -> Lowered {
        let signed_bits = self.function.ty(operand).width() + u32::from(!signed);
        let x =
            self.resized(operand, if signed_bits <= 32 { types::I32 } else { types::I64 }, signed)?;
        Ok(match signed_bits {
            ..=64 => self.ins().fcvt_from_sint(to, x),
            _ => self.ins().fcvt_from_uint(to, x),
        })
    }
}
