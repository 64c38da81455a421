//! Operands and constants, and the widths of integers.

use castopt_ir::text::{Address, Contents};
use castopt_ir::{Constant, Family, Scalar, Type, Value};
use cranelift_codegen::ir::immediates::{Ieee32, Ieee64};
use cranelift_codegen::ir::{self, InstBuilder, MemFlagsData, types};
use smallvec::smallvec;

use super::{Lowered, Lowering, Parts};
use crate::Unsupported;
use crate::link::{Copies, Place, read};
use crate::shape::{POINTER, bits, is_compound, lanes, native_type};

/// Where a value is to be had.
#[derive(Clone, Default)]
pub(super) enum Home {
    /// It is a constant, which is made afresh at each use.
    #[default]
    Nowhere,
    Parts(Parts),
    /// It is the address of this slot.
    Slot(ir::StackSlot),
    /// These parts have been stored in this slot, [`SPILLED`] bytes apart.
    Spilled(ir::StackSlot, Parts),
}

const SPILLED: i32 = 16;

impl Lowering<'_> {
    /// When `setjmp` returns again, the register allocator's own slots may have been reused since.
    /// So in such a function each value has a slot to itself.
    pub(super) fn define(&mut self, value: Value, parts: Parts) {
        self.tables.values[value] =
            if self.function.attributes.calls_returns_twice && !parts.is_empty() {
                let slot = self.new_slot(parts.len() as u32 * SPILLED as u32);
                for (&part, at) in parts.iter().zip(0..) {
                    self.ins().stack_store(POINTER, part, slot, at * SPILLED);
                }
                Home::Spilled(slot, parts)
            } else {
                Home::Parts(parts)
            };
    }

    /// The scalars of an operand.
    pub(super) fn parts(&mut self, value: Value) -> Lowered<Parts> {
        Ok(match self.tables.values[value].clone() {
            Home::Nowhere => self.constant_parts(value)?,
            Home::Parts(parts) => parts,
            Home::Slot(slot) => smallvec![self.ins().stack_addr(POINTER, slot, 0)],
            Home::Spilled(slot, parts) => {
                Parts::from_iter(parts.iter().zip(0..).map(|(&part, at)| {
                    let ty = self.type_of(part);
                    self.ins().stack_load(POINTER, ty, slot, at * SPILLED)
                }))
            }
        })
    }

    /// An operand that must be a scalar.
    pub(super) fn value(&mut self, value: Value) -> Lowered {
        let ty = self.function.ty(value);
        if ty.is_vector() || is_compound(ty) {
            return Err(Unsupported::Opcode(self.function.op(self.user)));
        }
        Ok(self.parts(value)?[0])
    }

    /// The first `N` operands, which must be scalars.
    pub(super) fn values<const N: usize>(&mut self, operands: &[Value]) -> Lowered<[ir::Value; N]> {
        let mut values = [ir::Value::from_u32(0); N];
        for (index, value) in values.iter_mut().enumerate() {
            *value = self.value(operands[index])?;
        }
        Ok(values)
    }

    /// The number that an operand is, if it is a constant.
    pub(super) fn literal(&self, operand: Value) -> Option<u64> {
        self.function.int(operand)?.to_u64()
    }

    fn constant_parts(&mut self, value: Value) -> Lowered<Parts> {
        let (function, ty) = (self.function, self.function.ty(value));
        let types = self.shapes.parts(ty)?;
        let scalars = match function.constant(value).ok_or(Unsupported::Type(ty))? {
            Constant::Splat(scalar) => std::slice::from_ref(scalar),
            Constant::Lanes(lanes) => lanes,
            Constant::Zero => &[Scalar::Null],
            &Constant::Cast(op, source) => {
                let Family::Cast(op) = op.family() else { return Err(Unsupported::Constant) };
                return self.cast(op, source, ty);
            }
            Constant::Symbol(_) | Constant::Carried(_) if ty.is_ptr() && !ty.is_vector() => {
                let address = self.scope.address(function, self.user, value);
                return Ok(smallvec![self.symbol(&address.ok_or(Unsupported::Constant)?)?]);
            }
            Constant::Symbol(_) | Constant::Carried(_) => {
                let contents =
                    self.scope.data().and_then(|it| it.contents(function, self.user, value));
                return self.parts_of_bytes(ty, &contents.ok_or(Unsupported::Constant)?);
            }
        };
        let part = |(&ty, scalar): (&Type, &Scalar)| {
            let bits = match scalar {
                Scalar::Int(int) => int.to_u128().unwrap_or(0),
                Scalar::Float(float) => float.bits(),
                Scalar::Poison | Scalar::Undef | Scalar::Null => 0,
            };
            Ok(self.constant(native_type(ty)?, bits as i128))
        };
        types.iter().zip(scalars.iter().cycle()).map(part).collect()
    }

    fn parts_of_bytes(&mut self, ty: Type, contents: &Contents) -> Lowered<Parts> {
        let mut parts = Parts::new();
        for (leaf, offset) in self.shapes.leaves(ty)? {
            let size = u64::from(bits(leaf).div_ceil(8));
            if leaf.is_vector() && !bits(leaf).is_multiple_of(8) {
                return Err(Unsupported::Constant);
            }
            for start in (0..lanes(leaf) as u64).map(|lane| offset + lane * size) {
                parts.push(match contents.addresses.iter().find(|it| it.0.contains(&start)) {
                    Some((bytes, address))
                        if *bytes == (start..start + 8) && bits(leaf) == 64 && !leaf.is_float() =>
                    {
                        self.symbol(address)?
                    }
                    Some(_) => return Err(Unsupported::Constant),
                    None => self.constant(native_type(leaf)?, read(contents, start, size) as i128),
                });
            }
        }
        Ok(parts)
    }

    fn symbol(&mut self, address: &Address) -> Lowered {
        Ok(match self.scope.locate(address)? {
            (Place::Address(base), offset) => {
                self.constant(POINTER, base as i128 + i128::from(offset))
            }
            (Place::Sibling(index), offset) => {
                // Only the address is taken, so the signature does not matter.
                let sibling = self.sibling(index, ir::Signature::new(self.isa.default_call_conv()));
                let base = self.ins().func_addr(POINTER, sibling);
                self.offset(base, offset)
            }
            (Place::PerThread(copies), offset) => {
                let copies = self.constant(POINTER, copies as i128);
                let base = self.call_host(Copies::own as *const () as usize, &[copies], &[POINTER]);
                self.offset(base[0], offset)
            }
        })
    }

    pub(super) fn offset(&mut self, address: ir::Value, bytes: i64) -> ir::Value {
        if bytes == 0 { address } else { self.ins().iadd_imm_s(address, bytes) }
    }

    /// The constant that has the low bits of `bits`.
    pub(super) fn constant(&mut self, ty: ir::Type, bits: i128) -> ir::Value {
        match ty {
            types::F32 => self.ins().f32const(Ieee32::with_bits(bits as u32)),
            types::F64 => self.ins().f64const(Ieee64::with_bits(bits as u64)),
            types::I128 => {
                let [low, high] = [bits, bits >> 64].map(|half| self.constant(types::I64, half));
                self.ins().iconcat(low, high)
            }
            _ => self.ins().iconst(ty, bits as i64 & (u64::MAX >> (64 - ty.bits())) as i64),
        }
    }

    /// How many bits of `x`, which holds a `ty`, are above its width.
    pub(super) fn spare_bits(&self, x: ir::Value, ty: Type) -> u32 {
        self.type_of(x).bits() - bits(ty)
    }

    /// `x` with its spare bits cleared.
    pub(super) fn wrap(&mut self, x: ir::Value, ty: Type) -> ir::Value {
        if self.spare_bits(x, ty) == 0 {
            return x;
        }
        let mask = self.constant(self.type_of(x), (u128::MAX >> (128 - bits(ty))) as i128);
        self.ins().band(x, mask)
    }

    /// `x` with its sign in its spare bits, if it is `signed`.
    pub(super) fn filled(&mut self, x: ir::Value, ty: Type, signed: bool) -> ir::Value {
        match self.spare_bits(x, ty) {
            spare if spare == 0 || !signed => x,
            _ if ty.is_bool() => self.ins().ineg(x),
            spare => {
                let raised = self.ins().ishl_imm_u(x, i64::from(spare));
                self.ins().sshr_imm_u(raised, i64::from(spare))
            }
        }
    }

    /// An integer or pointer operand, truncated or extended to `to`.
    pub(super) fn resized(&mut self, operand: Value, to: ir::Type, signed: bool) -> Lowered {
        if let Some(wide) = self.loaded_extension(operand, signed) {
            return Ok(self.resize(wide, to, signed));
        }
        let x = self.value(operand)?;
        let x = self.filled(x, self.function.ty(operand), signed);
        Ok(self.resize(x, to, signed))
    }

    pub(super) fn resize(&mut self, x: ir::Value, to: ir::Type, signed: bool) -> ir::Value {
        match self.type_of(x).bits().cmp(&to.bits()) {
            std::cmp::Ordering::Equal => x,
            std::cmp::Ordering::Greater => self.ins().ireduce(to, x),
            std::cmp::Ordering::Less if signed => self.ins().sextend(to, x),
            std::cmp::Ordering::Less => self.ins().uextend(to, x),
        }
    }

    /// The same bits in another type of the same size.
    pub(super) fn retyped(&mut self, x: ir::Value, to: ir::Type) -> ir::Value {
        let flags = MemFlagsData::new().with_endianness(self.isa.endianness());
        if self.type_of(x) == to { x } else { self.ins().bitcast(to, flags, x) }
    }

    /// The bits of any scalar, with zeros above them or without the highest, as an integer `to`.
    pub(super) fn bits_as(&mut self, x: ir::Value, to: ir::Type) -> ir::Value {
        let bits = self.retyped(x, self.type_of(x).as_int());
        self.resize(bits, to, false)
    }

    /// The scalar `to` that has the low bits of the integer `x`.
    pub(super) fn scalar_of_bits(&mut self, x: ir::Value, to: ir::Type) -> ir::Value {
        let bits = self.resize(x, to.as_int(), false);
        self.retyped(bits, to)
    }
}
