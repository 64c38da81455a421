//! Blocks and terminators. Phis become block parameters.

use std::collections::BTreeMap;

use castopt_ir::{Block, Function, Op, Value};
use cranelift_codegen::ir::condcodes::{CondCode, IntCC};
use cranelift_codegen::ir::{self, BlockArg, InstBuilder, TrapCode, types};
use cranelift_frontend::Switch;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Lowered, Lowering, Parts};
use crate::Unsupported;
use crate::link::block_address;
use crate::shape::native_type;

/// For `unreachable` and `llvm.trap`.
pub(super) const TRAP: TrapCode = TrapCode::unwrap_user(1);

/// A `switch` of up to so many cases compares with each, since a jump by a table takes eight
/// instructions.
const COMPARES: usize = 4;
/// The table of a `switch` has fewer entries than this for each case.
const SPREAD: u128 = 8;

fn phis(function: &Function, block: Block) -> impl Iterator<Item = Value> {
    function.insts(block).take_while(|&inst| function.op(inst) == Op::Phi)
}

impl Lowering<'_> {
    pub(super) fn declare_block(&mut self, block: Block) -> Lowered<()> {
        let (function, native) = (self.function, self.out.create_block());
        self.tables.blocks[block] = native.into();
        let ends_all =
            function.last_inst(block).is_some_and(|it| function.op(it) == Op::Unreachable);
        if ends_all && function.blocks().next() != Some(block) {
            self.out.set_cold_block(native);
        }
        for phi in phis(function, block) {
            self.user = phi;
            for ty in self.shapes.parts(function.ty(phi))? {
                self.out.append_block_param(native, native_type(ty)?);
            }
            let entries = function.incoming(phi).map(|(value, from)| ((phi, from), value));
            self.tables.incoming.extend(entries);
        }
        Ok(())
    }

    /// Defines the phis of the block that has just been entered.
    pub(super) fn take_phis(&mut self, block: Block) -> Lowered<()> {
        let mut params = Parts::from_slice(self.out.block_params(self.block(block))).into_iter();
        for phi in phis(self.function, block) {
            let count = self.shapes.parts(self.function.ty(phi))?.len();
            self.define(phi, params.by_ref().take(count).collect());
        }
        Ok(())
    }

    pub(super) fn block(&self, block: Block) -> ir::Block {
        self.tables.blocks[block].expect("every reachable block is declared")
    }

    fn target(&self, label: Value) -> Block {
        self.function.labelled_block(label).expect("the verifier has checked the label")
    }

    /// The target of an edge out of the block at hand, and the values that its phis get.
    fn edge(&mut self, label: Value) -> Lowered<(ir::Block, SmallVec<[BlockArg; 4]>)> {
        let (terminator, to, mut args) = (self.user, self.target(label), SmallVec::new());
        let from = self.function.block_of(terminator).expect("it is being lowered");
        for phi in phis(self.function, to) {
            self.user = phi;
            args.extend(
                self.parts(self.tables.incoming[&(phi, from)])?.into_iter().map(BlockArg::Value),
            );
        }
        self.user = terminator;
        Ok((self.block(to), args))
    }

    pub(super) fn branch(&mut self, operands: &[Value]) -> Lowered<()> {
        if let &[condition, then, otherwise] = operands {
            let (mut test, mut labels) = (self.value(condition)?, [then, otherwise]);
            // Cranelift lays out the second target first. Keeping to the order of the text keeps
            // loops in one piece, and their values in registers.
            if self.target(then) < self.target(otherwise)
                && let Some(opposite) = self.opposite(test)
            {
                (test, labels) = (opposite, [otherwise, then]);
            }
            let (then, otherwise) = (self.edge(labels[0])?, self.edge(labels[1])?);
            self.ins().brif(test, then.0, &then.1, otherwise.0, &otherwise.1);
        } else {
            let (target, args) = self.edge(operands[0])?;
            self.ins().jump(target, &args);
        }
        Ok(())
    }

    /// The negation of a condition, if a branch on that costs no more.
    fn opposite(&mut self, test: ir::Value) -> Option<ir::Value> {
        match self.definition(test) {
            Some(ir::InstructionData::IntCompare { cond, args: [a, b], .. }) => {
                Some(self.ins().icmp(cond.complement(), a, b))
            }
            Some(ir::InstructionData::FloatCompare { .. }) => None,
            _ => Some(self.ins().icmp_imm_u(IntCC::Equal, test, 0)),
        }
    }

    pub(super) fn switch(&mut self, operands: &[Value]) -> Lowered<()> {
        let case = |case: &[Value]| Some((self.function.int(case[0])?.to_u128()?, case[1]));
        let cases: Option<Vec<_>> = operands[2..].chunks_exact(2).map(case).collect();
        let (value, cases) = (self.value(operands[0])?, cases.ok_or(Unsupported::Constant)?);
        if cases.len() > COMPARES {
            // A table takes an index of 32 bits.
            let wide =
                if self.type_of(value).bits() < 32 { types::I32 } else { self.type_of(value) };
            let value = self.resized(operands[0], wide, false)?;
            return self.dispatch(value, cases, operands[1], SPREAD);
        }
        for (number, label) in cases {
            let number = self.constant(self.type_of(value), number.cast_signed());
            let is_taken = self.ins().icmp(IntCC::Equal, value, number);
            let ((target, args), next) = (self.edge(label)?, self.out.create_block());
            self.ins().brif(is_taken, target, &args, next, &[]);
            self.out.switch_to_block(next);
        }
        self.branch(&operands[1..2])
    }

    /// The address of a block is its number, so this is a switch too.
    pub(super) fn indirect_branch(&mut self, operands: &[Value]) -> Lowered<()> {
        let address = self.value(operands[0])?;
        let case = |&label: &Value| (block_address(self.target(label)) as u128, label);
        let cases = Vec::from_iter(operands[1..].iter().map(case));
        let Some(&(_, default)) = cases.first() else {
            self.ins().trap(TRAP);
            return Ok(());
        };
        // Only some blocks have their address taken, and an interpreter needs the one table.
        self.dispatch(address, cases, default, 8 * SPREAD)
    }

    /// Makes one table if that takes under `spread` entries for each case. Cranelift's switch passes
    /// no arguments, so a target with phis is reached through a block that does.
    fn dispatch(
        &mut self,
        value: ir::Value,
        cases: Vec<(u128, Value)>,
        default: Value,
        spread: u128,
    ) -> Lowered<()> {
        let (mut switch, mut ramps) = (Switch::new(), FxHashMap::default());
        let mut way_to = |label| match phis(self.function, self.target(label)).next() {
            Some(_) => *ramps.entry(label).or_insert_with(|| self.out.create_block()),
            None => self.block(self.target(label)),
        };
        let default = way_to(default);
        let mut cases = BTreeMap::from_iter(cases.into_iter().map(|it| (it.0, way_to(it.1))));
        let room = spread * cases.len() as u128;
        if let Some((&first, &last)) = cases.keys().next().zip(cases.keys().next_back()) {
            // A table that starts at zero needs no subtraction.
            let start = [0, first].into_iter().find(|start| last - start < room);
            (start.unwrap_or(last)..last).for_each(|gap| _ = cases.entry(gap).or_insert(default));
        }
        cases.into_iter().for_each(|(number, block)| switch.set_entry(number, block));
        switch.emit(&mut self.out, value, default);
        for (label, ramp) in ramps {
            self.out.switch_to_block(ramp);
            self.branch(&[label])?;
        }
        Ok(())
    }
}
