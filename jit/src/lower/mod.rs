//! Lowering to Cranelift IR, in one walk in reverse postorder.
//!
//! Poison and undef become whatever value is handiest, and never trap. A vector or a struct is a
//! list of scalars, and the bits above an integer's width are always zero.

mod assembly;
mod atomics;
mod calls;
mod casts;
mod control;
mod extensions;
mod floats;
mod frame;
mod intrinsics;
mod ints;
mod memory;
mod moves;
mod values;
mod variadic;

use castopt_ir::{Block, CarriedOp, Class, ControlOp, Family, Function, Inst, MemoryOp, Op};
use castopt_ir::{Type, Value, Verifier};
use cranelift_codegen::entity::SecondaryMap;
use cranelift_codegen::entity::packed_option::PackedOption;
use cranelift_codegen::ir::{self, InstBuilder};
use cranelift_codegen::isa::TargetIsa;
use cranelift_frontend::{FuncInstBuilder, FunctionBuilder, FunctionBuilderContext};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use self::extensions::Extension;
use self::frame::Frame;
use self::values::Home;
use crate::link::{Job, Scope, layout_of, name_of};
use crate::shape::{Shapes, lanes};
use crate::{JitError, Signature, Unsupported};

type Lowered<T = ir::Value> = Result<T, Unsupported>;

/// The scalars of a value.
type Parts = SmallVec<[ir::Value; 4]>;

/// The buffers that lowering reuses from one function to the next.
#[derive(Default)]
pub(crate) struct Lowerer {
    verifier: Verifier,
    builder: FunctionBuilderContext,
    tables: Tables,
}

#[derive(Default)]
struct Tables {
    values: SecondaryMap<Value, Home>,
    blocks: SecondaryMap<Block, PackedOption<ir::Block>>,
    /// A phi's value on the edges from a block.
    incoming: FxHashMap<(Value, Block), Value>,
    extensions: SecondaryMap<Value, Option<Extension>>,
}

/// One function on its way to Cranelift.
struct Lowering<'a> {
    function: &'a Function,
    signature: &'a Signature,
    shapes: Shapes<'a>,
    isa: &'a dyn TargetIsa,
    scope: &'a Scope,
    tables: &'a mut Tables,
    out: FunctionBuilder<'a>,
    frame: Frame,
    /// The instruction at hand, whose text holds its constants and which an error names.
    user: Value,
}

impl Lowerer {
    /// Verifies a function, and lowers it into `native`, which is empty.
    pub fn lower(
        &mut self,
        &Job { function, ref signature, .. }: &Job,
        scope: &Scope,
        isa: &dyn TargetIsa,
        native: &mut ir::Function,
    ) -> Result<(), JitError> {
        let name = || name_of(function.name());
        native.signature = variadic::widened(signature, signature.native(isa.default_call_conv()));
        let verified = self.verifier.check(function);
        let cfg = verified.map_err(|error| JitError::Invalid { function: name(), error })?;
        let order = cfg.reverse_postorder();
        let mut lowering = Lowering {
            function,
            signature,
            shapes: Shapes { function, layout: &layout_of(function) },
            isa,
            scope,
            tables: &mut self.tables,
            out: FunctionBuilder::new(native, &mut self.builder),
            frame: Frame::default(),
            user: function.label(order[0]),
        };
        if let Err(cause) = lowering.body(order) {
            let inst = lowering.user;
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

impl<'a> Lowering<'a> {
    fn body(&mut self, order: &[Block]) -> Lowered<()> {
        let function = self.function;
        self.tables.values.clear();
        self.tables.blocks.clear();
        self.tables.incoming.clear();
        self.find_extended_loads();
        order.iter().try_for_each(|&block| self.declare_block(block))?;
        self.out.append_block_params_for_function_params(self.block(order[0]));
        for &block in order {
            self.out.switch_to_block(self.block(block));
            if block == order[0] {
                self.open_frame(order);
                self.take_params(block)?;
            } else {
                self.take_phis(block)?;
            }
            for value in function.insts(block).skip_while(|&inst| function.op(inst) == Op::Phi) {
                self.user = value;
                if let Some(slot) = self.fixed_slot(value)? {
                    self.tables.values[value] = slot;
                } else {
                    let parts = self.inst(function.inst(value), function.operands(value))?;
                    self.define(value, parts);
                }
            }
        }
        Ok(())
    }

    /// Lowers an instruction other than a phi.
    fn inst(&mut self, inst: Inst, operands: &[Value]) -> Lowered<Parts> {
        self.shapes.leaves(inst.ty)?;
        let (to, from) = (inst.ty.element(), operands.first().map(|&it| self.function.ty(it)));
        let from = from.map_or(Type::VOID, Type::element);
        let none = |()| Parts::new();
        match inst.op.family() {
            Family::Cast(op) => self.cast(op, operands[0], inst.ty),
            Family::Int(op) => {
                self.each_lane(inst.ty, operands, |it, x| it.int_inst(op, inst, from, x))
            }
            Family::Float(op) => {
                self.each_lane(inst.ty, operands, |it, x| it.float_inst(op, inst, operands, x))
            }
            Family::Move(op) => self.moved(op, inst.ty, operands),
            Family::Overflow(op) => {
                let (a, b) = (self.parts(operands[0])?, self.parts(operands[1])?);
                let (operator, signed) = (op.operator(), inst.op.is(Class::SIGNED));
                let each = |(a, b)| self.overflowing(operator, signed, from, [a, b]);
                let (results, flags): (Parts, Parts) = a.into_iter().zip(b).map(each).unzip();
                Ok(results.into_iter().chain(flags).collect())
            }
            Family::Reduce(op) => {
                let (lanes, step) = (self.parts(operands[0])?, Inst::new(op.operator().op(), to));
                let join = |a, &b| self.int_inst(op.operator(), step, to, &[a, b]);
                Ok(smallvec![lanes[1..].iter().try_fold(lanes[0], join)?])
            }
            Family::Memory(op) => match op {
                MemoryOp::Alloca => Ok(smallvec![self.growing_slot(inst, operands)?]),
                MemoryOp::Load => self.load(inst, operands[0]),
                MemoryOp::Store => self.store(inst, operands[0], operands[1]).map(none),
                MemoryOp::GetElementPtr => Ok(smallvec![self.address()?]),
                MemoryOp::LifetimeStart | MemoryOp::LifetimeEnd => Ok(Parts::new()),
                MemoryOp::MemCpy | MemoryOp::MemMove => self.copy(operands).map(none),
                MemoryOp::MemSet => self.fill(operands).map(none),
            },
            Family::Control(op) => match op {
                ControlOp::Call => self.call(self.user),
                ControlOp::Br => self.branch(operands).map(none),
                ControlOp::Switch => self.switch(operands).map(none),
                ControlOp::Ret => self.ret(operands).map(none),
                ControlOp::Unreachable => {
                    self.ins().trap(control::TRAP);
                    Ok(Parts::new())
                }
                ControlOp::Assume => Ok(Parts::new()),
                ControlOp::Expect => self.parts(operands[0]),
                ControlOp::Invoke | ControlOp::CallBr => Err(Unsupported::Opcode(inst.op)),
            },
            Family::Carried(op) => match op {
                CarriedOp::IndirectBr => self.indirect_branch(operands).map(none),
                CarriedOp::VAArg => Ok(smallvec![self.next_argument(inst.ty, operands[0])?]),
                CarriedOp::Fence => {
                    self.ins().fence();
                    Ok(Parts::new())
                }
                CarriedOp::CmpXchg => self.exchange_if_equal(operands),
                CarriedOp::AtomicRmw => Ok(smallvec![self.update(inst.ty, operands)?]),
                CarriedOp::Resume
                | CarriedOp::CatchSwitch
                | CarriedOp::CatchRet
                | CarriedOp::CleanupRet
                | CarriedOp::LandingPad
                | CarriedOp::CatchPad
                | CarriedOp::CleanupPad
                | CarriedOp::ByteCast => Err(Unsupported::Opcode(inst.op)),
            },
            Family::Leaf(_) => unreachable!("the verifier lets no leaf stand in a block"),
        }
    }

    /// Makes each lane of a `ty` from the same lane of each operand. A scalar is in every lane.
    fn each_lane(
        &mut self,
        ty: Type,
        operands: &[Value],
        mut lower: impl FnMut(&mut Self, &[ir::Value]) -> Lowered,
    ) -> Lowered<Parts> {
        let operands: SmallVec<[Parts; 3]> =
            operands.iter().map(|&operand| self.parts(operand)).collect::<Lowered<_>>()?;
        let lane = |at: usize| Parts::from_iter(operands.iter().map(|it| it[at.min(it.len() - 1)]));
        (0..lanes(ty)).map(|at| lower(self, &lane(at))).collect()
    }

    fn ins(&mut self) -> FuncInstBuilder<'_, 'a> {
        self.out.ins()
    }

    fn type_of(&self, value: ir::Value) -> ir::Type {
        self.out.func.dfg.value_type(value)
    }

    /// The instruction that gives `value`, unless that is a parameter.
    fn definition(&self, value: ir::Value) -> Option<ir::InstructionData> {
        let dfg = &self.out.func.dfg;
        Some(dfg.insts[dfg.value_def(value).inst()?])
    }
}
