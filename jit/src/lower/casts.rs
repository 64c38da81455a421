//! Casts, and the packing of a vector's lanes into one integer.

use castopt_ir::{CastOp, Class, Op, Type, Value};
use cranelift_codegen::ir::{self, InstBuilder, types};
use smallvec::smallvec;

use super::ints::limits;
use super::{Lowered, Lowering, Parts};
use crate::shape::{bits, lanes, native_type};
use crate::{Unsupported, runtime};

/// The integer with as many bits as a scalar or a vector.
pub(super) fn packed_type(ty: Type) -> Lowered<Type> {
    let total = bits(ty) * lanes(ty) as u32;
    if total <= 128 { Ok(Type::int(total)) } else { Err(Unsupported::Lanes) }
}

/// Where a lane starts among the bits of its vector.
fn lane_shift(ty: Type, lane: usize) -> i64 {
    let place = if cfg!(target_endian = "big") { lanes(ty) - 1 - lane } else { lane };
    place as i64 * i64::from(bits(ty))
}

impl Lowering<'_> {
    /// A cast, as an instruction or a constant expression.
    pub(super) fn cast(&mut self, op: CastOp, operand: Value, ty: Type) -> Lowered<Parts> {
        let from = self.function.ty(operand);
        if lanes(from) != lanes(ty) {
            let lanes = self.parts(operand)?;
            let packed = self.pack(&lanes, from)?;
            return self.unpack(packed, ty);
        }
        let signed = op == CastOp::SExt;
        if op.op().is(Class::EXTENSION)
            && let Some(wide) = self.loaded_extension(operand, signed)
        {
            let x = self.resize(wide, native_type(ty)?, signed);
            return Ok(smallvec![self.wrap(x, ty)]);
        }
        self.each_lane(ty, &[operand], |it, x| it.cast_lane(op, x[0], from.element(), ty.element()))
    }

    fn cast_lane(&mut self, op: CastOp, x: ir::Value, from: Type, ty: Type) -> Lowered {
        let (to, signed) = (native_type(ty)?, op.op().is(Class::SIGNED));
        Ok(match op {
            CastOp::FPExt => self.ins().fpromote(to, x),
            CastOp::FPTrunc => self.ins().fdemote(to, x),
            CastOp::FPToUI | CastOp::FPToSI => self.float_to_int(op.op(), x, ty)?,
            CastOp::UIToFP | CastOp::SIToFP => self.int_to_float(x, from, to, signed),
            CastOp::BitCast => self.retyped(x, to),
            CastOp::ZExt => self.resize(x, to, false),
            CastOp::Trunc
            | CastOp::SExt
            | CastOp::PtrToInt
            | CastOp::PtrToAddr
            | CastOp::IntToPtr
            | CastOp::AddrSpaceCast => {
                let x = self.filled(x, from, signed);
                let x = self.resize(x, to, signed);
                self.wrap(x, ty)
            }
        })
    }

    /// Cranelift's plain conversions trap where LLVM's give poison, so all saturate.
    pub(super) fn float_to_int(&mut self, op: Op, x: ir::Value, ty: Type) -> Lowered {
        let (width, signed) = (ty.width(), op.is(Class::SIGNED));
        let mut wide = match width {
            65.. => {
                let is_float = self.type_of(x) == types::F32;
                let x = if is_float { self.ins().fpromote(types::F64, x) } else { x };
                let convert = if signed || width < 128 {
                    runtime::double_to_signed
                } else {
                    runtime::double_to_unsigned
                };
                self.call_wide(convert, &[x], types::I128)
            }
            64 if !signed => self.ins().fcvt_to_uint_sat(types::I64, x),
            _ => self.ins().fcvt_to_sint_sat(types::I64, x),
        };
        if op.is(Class::TO_INT_SAT) && self.spare_bits(wide, ty) > 0 {
            let [min, max] = limits(width, signed).map(|it| self.constant(self.type_of(wide), it));
            wide = self.extreme(true, true, wide, min);
            wide = self.extreme(false, true, wide, max);
        }
        let result = self.resize(wide, native_type(ty)?, false);
        Ok(self.wrap(result, ty))
    }

    /// Converts as signed wherever the value fits, since that is one machine instruction.
    fn int_to_float(&mut self, x: ir::Value, from: Type, to: ir::Type, signed: bool) -> ir::Value {
        let x = self.filled(x, from, signed);
        if from.width() > 64 {
            let convert = match (signed, to == types::F32) {
                (false, true) => runtime::unsigned_to_float,
                (false, false) => runtime::unsigned_to_double,
                (true, true) => runtime::signed_to_float,
                (true, false) => runtime::signed_to_double,
            };
            return self.call_wide(convert, &[x], to);
        }
        let signed_bits = from.width() + u32::from(!signed);
        let x = self.resize(x, if signed_bits <= 32 { types::I32 } else { types::I64 }, signed);
        match signed_bits {
            ..=64 => self.ins().fcvt_from_sint(to, x),
            _ => self.ins().fcvt_from_uint(to, x),
        }
    }

    /// The bits of a `ty` with these lanes, as a [`packed_type`].
    pub(super) fn pack(&mut self, lanes: &[ir::Value], ty: Type) -> Lowered {
        let native = native_type(packed_type(ty)?)?;
        let mut packed = self.constant(native, 0);
        for (lane, &x) in lanes.iter().enumerate() {
            let bits = self.bits_as(x, native);
            let placed = self.ins().ishl_imm_u(bits, lane_shift(ty, lane));
            packed = self.ins().bor(packed, placed);
        }
        Ok(packed)
    }

    /// The lanes of the `ty` that has these bits.
    pub(super) fn unpack(&mut self, packed: ir::Value, ty: Type) -> Lowered<Parts> {
        let native = native_type(ty)?;
        Ok(Parts::from_iter((0..lanes(ty)).map(|lane| {
            let lowered = self.ins().ushr_imm_u(packed, lane_shift(ty, lane));
            let x = self.scalar_of_bits(lowered, native);
            self.wrap(x, ty.element())
        })))
    }
}
