//! Blocks and terminators. Phis become block parameters.

use castopt_ir::{Block, Function, Op, Value};
use cranelift_codegen::ir::{self, BlockArg, InstBuilder, TrapCode};
use cranelift_frontend::Switch;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Lowered, Lowering};
use crate::Unsupported;
use crate::signature::native_type;

const UNREACHABLE: TrapCode = TrapCode::unwrap_user(1);

fn phis(function: &Function, block: Block) -> impl Iterator<Item = Value> {
    function.insts(block).take_while(|&inst| function.op(inst) == Op::Phi)
}

impl Lowering<'_, '_> {
    pub(super) fn declare_block(&mut self, block: Block) -> Result<(), (Value, Unsupported)> {
        let native = self.out.create_block();
        self.tables.blocks[block] = native.into();
        for phi in phis(self.function, block) {
            let ty = native_type(self.function.ty(phi)).map_err(|cause| (phi, cause))?;
            self.tables.values[phi] = self.out.append_block_param(native, ty).into();
            let entries = self.function.incoming(phi).map(|(value, from)| ((phi, from), value));
            self.tables.incoming.extend(entries);
        }
        Ok(())
    }

    pub(super) fn block(&self, block: Block) -> ir::Block {
        self.tables.blocks[block].expect("every reachable block is declared")
    }

    fn target(&self, label: Value) -> Block {
        self.function.labelled_block(label).expect("the verifier has checked the label")
    }

    /// The target of an edge, and the values that its phis get.
    fn edge(&mut self, from: Block, label: Value) -> Lowered<(ir::Block, SmallVec<[BlockArg; 4]>)> {
        let to = self.target(label);
        let args =
            phis(self.function, to).map(|phi| self.value(self.tables.incoming[&(phi, from)]));
        let args = args.map(|arg| arg.map(BlockArg::Value)).collect::<Lowered<_>>()?;
        Ok((self.block(to), args))
    }

    fn jump(&mut self, from: Block, label: Value) -> Lowered<()> {
        let (target, args) = self.edge(from, label)?;
        self.ins().jump(target, &args);
        Ok(())
    }

    pub(super) fn terminator(&mut self, op: Op, operands: &[Value], from: Block) -> Lowered<()> {
        match (op, operands) {
            (Op::Br, &[condition, then, otherwise]) => {
                let condition = self.value(condition)?;
                let (then, otherwise) = (self.edge(from, then)?, self.edge(from, otherwise)?);
                self.ins().brif(condition, then.0, &then.1, otherwise.0, &otherwise.1);
            }
            (Op::Br, _) => self.jump(from, operands[0])?,
            (Op::Switch, _) => self.switch(operands, from)?,
            (Op::Ret, _) => {
                let result = operands.first().map(|&result| self.value(result)).transpose()?;
                self.ins().return_(result.as_slice());
            }
            (Op::Unreachable, _) => drop(self.ins().trap(UNREACHABLE)),
            _ => return Err(Unsupported::Opcode(op)),
        }
        Ok(())
    }

    /// Cranelift's switch passes no arguments, so each target is reached through a block that does.
    fn switch(&mut self, operands: &[Value], from: Block) -> Lowered<()> {
        let value = self.value(operands[0])?;
        let (mut switch, mut ramps) = (Switch::new(), FxHashMap::default());
        let mut ramp = |label| *ramps.entry(label).or_insert_with(|| self.out.create_block());
        let default = ramp(operands[1]);
        for case in operands[2..].chunks_exact(2) {
            let number = self.function.int(case[0]).and_then(|number| number.to_u128());
            switch.set_entry(number.ok_or(Unsupported::Constant)?, ramp(case[1]));
        }
        switch.emit(&mut self.out, value, default);
        for (label, ramp) in ramps {
            self.out.switch_to_block(ramp);
            self.jump(from, label)?;
        }
        Ok(())
    }
}
