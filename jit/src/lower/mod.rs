//! Lowering to Cranelift IR, in one walk in reverse postorder.
//!
//! Poison and undef become whatever value is handiest, and never trap. An `i1` is always 0 or 1.

mod calls;
mod casts;
mod control;
mod floats;
mod ints;
mod memory;
mod scope;

use castopt_ir::{
    Block, Constant, DataLayout, Format, Function, Marks, Op, Scalar, Type, Value, Verifier,
};
use cranelift_codegen::entity::SecondaryMap;
use cranelift_codegen::entity::packed_option::PackedOption;
use cranelift_codegen::ir::immediates::{Ieee32, Ieee64};
use cranelift_codegen::ir::{self, InstBuilder, types};
use cranelift_codegen::isa::TargetIsa;
use cranelift_frontend::{FuncInstBuilder, FunctionBuilder, FunctionBuilderContext};
use rustc_hash::FxHashMap;

pub(crate) use self::scope::{Place, Scope, Symbol, name_of};
use crate::signature::{POINTER, native_type};
use crate::{JitError, Signature, Unsupported, host_layout};

type Lowered<T = ir::Value> = Result<T, Unsupported>;

/// The buffers that lowering reuses from one function to the next.
#[derive(Default)]
pub(crate) struct Lowerer {
    verifier: Verifier,
    builder: FunctionBuilderContext,
    tables: Tables,
}

#[derive(Default)]
struct Tables {
    values: SecondaryMap<Value, PackedOption<ir::Value>>,
    blocks: SecondaryMap<Block, PackedOption<ir::Block>>,
    /// A phi's value on the edges from a block.
    incoming: FxHashMap<(Value, Block), Value>,
}

/// One function on its way to Cranelift.
struct Lowering<'a, 's> {
    function: &'a Function,
    layout: &'a DataLayout,
    isa: &'a dyn TargetIsa,
    scope: &'a mut Scope<'s>,
    tables: &'a mut Tables,
    out: FunctionBuilder<'a>,
}

impl Lowerer {
    /// A function's signature in Cranelift, if this machine can run such a function.
    pub fn signature(function: &Function, isa: &dyn TargetIsa) -> Result<ir::Signature, JitError> {
        let is_foreign = |layout: &DataLayout| {
            let pointer = layout.pointer(0);
            layout.is_big_endian() != cfg!(target_endian = "big")
                || [pointer.bits, pointer.index_bits] != [POINTER.bits(); 2]
        };
        let signature = if function.attributes.variadic {
            Err(Unsupported::Variadic)
        } else if function.params().iter().any(|&p| function.marks(p).contains(Marks::PINNED)) {
            Err(Unsupported::Convention)
        } else if function.layout.as_deref().is_some_and(is_foreign) {
            Err(Unsupported::Layout)
        } else {
            Signature::of(function).native(isa.default_call_conv())
        };
        signature.map_err(|cause| JitError::Function { function: name_of(function.name()), cause })
    }

    /// Verifies `function`, and lowers it into `native`, which is empty.
    pub fn lower(
        &mut self,
        function: &Function,
        scope: &mut Scope<'_>,
        isa: &dyn TargetIsa,
        native: &mut ir::Function,
    ) -> Result<(), JitError> {
        let name = || name_of(function.name());
        native.signature = Self::signature(function, isa)?;
        let verified = self.verifier.check(function);
        let cfg = verified.map_err(|error| JitError::Invalid { function: name(), error })?;
        let layout = &function.layout.clone().unwrap_or_else(host_layout);
        let out = FunctionBuilder::new(native, &mut self.builder);
        let mut lowering = Lowering { function, layout, isa, scope, tables: &mut self.tables, out };
        if let Err((inst, cause)) = lowering.body(cfg.reverse_postorder()) {
            // Only a finished function leaves the builder's buffers clean.
            self.builder = FunctionBuilderContext::new();
            let text = function.namer().inst(inst);
            return Err(JitError::Instruction { function: name(), inst, text, cause });
        }
        lowering.out.seal_all_blocks();
        lowering.out.finalize(isa.frontend_config());
        Ok(())
    }
}

impl<'a> Lowering<'a, '_> {
    fn body(&mut self, order: &[Block]) -> Result<(), (Value, Unsupported)> {
        let function = self.function;
        self.tables.values.clear();
        self.tables.blocks.clear();
        self.tables.incoming.clear();
        for &block in order {
            self.declare_block(block)?;
        }
        let entry = self.block(order[0]);
        self.out.append_block_params_for_function_params(entry);
        for (&param, &native) in function.params().iter().zip(self.out.block_params(entry)) {
            self.tables.values[param] = native.into();
        }
        for &block in order {
            self.out.switch_to_block(self.block(block));
            for inst in function.insts(block).skip_while(|&inst| function.op(inst) == Op::Phi) {
                let result = self.inst(inst, block).map_err(|cause| (inst, cause))?;
                self.tables.values[inst] = result.into();
            }
        }
        Ok(())
    }

    /// Lowers an instruction other than a phi, and gives its result if it has one.
    fn inst(&mut self, value: Value, block: Block) -> Lowered<Option<ir::Value>> {
        let (inst, operands) = (self.function.inst(value), self.function.operands(value));
        let op = inst.op;
        if op.format() == Format::Carried || op.format() == Format::Call && op != Op::Call {
            return Err(Unsupported::Opcode(op));
        }
        if inst.ty != Type::VOID {
            native_type(inst.ty)?;
        }
        Ok(Some(match op {
            Op::Assume | Op::LifetimeStart | Op::LifetimeEnd => return Ok(None),
            Op::Call => return self.call(value),
            Op::MemCpy | Op::MemMove | Op::MemSet => return self.bulk(op, operands).and(Ok(None)),
            Op::FMulAdd => {
                let [a, b, c] = self.values(operands)?;
                let product = self.ins().fmul(a, b);
                self.ins().fadd(product, c)
            }
            Op::Store => return self.store(inst, operands[0], operands[1]).and(Ok(None)),
            _ if op.is_terminator() => return self.terminator(op, operands, block).and(Ok(None)),
            Op::Alloca => self.alloca(value, block)?,
            Op::Load => self.load(inst, operands[0])?,
            Op::GetElementPtr => self.address(value)?,
            Op::Freeze | Op::Expect => self.value(operands[0])?,
            Op::Select => {
                let [condition, a, b] = self.values(operands)?;
                self.ins().select(condition, a, b)
            }
            Op::FPToUISat | Op::FPToSISat => self.cast(op, operands[0], inst.ty)?,
            _ if op.is_cast() => self.cast(op, operands[0], inst.ty)?,
            _ if self.function.ty(operands[0]).is_float() => self.float_inst(inst, operands)?,
            _ => self.int_inst(inst, operands)?,
        }))
    }

    fn ins(&mut self) -> FuncInstBuilder<'_, 'a> {
        self.out.ins()
    }

    /// An operand. A constant is made afresh at each use.
    fn value(&mut self, value: Value) -> Lowered {
        if let Some(native) = self.tables.values[value].expand() {
            return Ok(native);
        }
        let ty = self.function.ty(value);
        let native = native_type(ty)?;
        match self.function.constant(value) {
            Some(Constant::Splat(scalar)) => {
                let bits = match scalar {
                    Scalar::Int(int) => int.to_u64().unwrap_or(0),
                    Scalar::Float(float) => float.bits() as u64,
                    Scalar::Poison | Scalar::Undef | Scalar::Null => 0,
                };
                Ok(self.constant(native, bits as i64))
            }
            Some(&Constant::Cast(op, source)) => self.cast(op, source, ty),
            Some(&Constant::Symbol(name)) => self.symbol_address(self.function.text(name)),
            _ => Err(Unsupported::Constant),
        }
    }

    /// The first `N` operands.
    fn values<const N: usize>(&mut self, operands: &[Value]) -> Lowered<[ir::Value; N]> {
        let mut values = [ir::Value::from_u32(0); N];
        for (index, value) in values.iter_mut().enumerate() {
            *value = self.value(operands[index])?;
        }
        Ok(values)
    }

    /// The constant that has the low bits of `bits`.
    fn constant(&mut self, ty: ir::Type, bits: i64) -> ir::Value {
        match ty {
            types::F32 => self.ins().f32const(Ieee32::with_bits(bits as u32)),
            types::F64 => self.ins().f64const(Ieee64::with_bits(bits as u64)),
            _ => self.ins().iconst(ty, bits & (u64::MAX >> (64 - ty.bits())) as i64),
        }
    }

    fn type_of(&self, value: ir::Value) -> ir::Type {
        self.out.func.dfg.value_type(value)
    }

    /// `value`, with the spare bits cleared if it stands for an `i1`.
    fn wrap(&mut self, value: ir::Value, ty: Type) -> ir::Value {
        if ty.is_bool() { self.ins().band_imm_u(value, 1) } else { value }
    }

    /// An integer or pointer operand, truncated or extended to `to`.
    fn resized(&mut self, operand: Value, to: ir::Type, signed: bool) -> Lowered {
        let mut x = self.value(operand)?;
        if signed && self.function.ty(operand).is_bool() {
            x = self.ins().ineg(x);
        }
        Ok(self.resize(x, to, signed))
    }

    fn resize(&mut self, x: ir::Value, to: ir::Type, signed: bool) -> ir::Value {
        match self.type_of(x).bits().cmp(&to.bits()) {
            std::cmp::Ordering::Equal => x,
            std::cmp::Ordering::Greater => self.ins().ireduce(to, x),
            std::cmp::Ordering::Less if signed => self.ins().sextend(to, x),
            std::cmp::Ordering::Less => self.ins().uextend(to, x),
        }
    }
}
