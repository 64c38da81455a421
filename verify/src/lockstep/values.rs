//! The nodes of operands and of instructions, on either side.

use castopt_ir::{Block, Constant, Format, Inst, Int, Op, Scalar, Type, Value};

use super::graph::{FIRST, Key, Kind, Node, Nodes};
use super::{Shown, Walk, is_special, memory};
use crate::fine_print::{Clause, Force};
use crate::shape::follows_from_operands;

/// What an instruction must have in the other function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Phi,
    /// An `alloca` that runs once: a slot of its size.
    Slot,
    /// Nothing: its value follows from its operands.
    Operation,
    /// It may go, but may come only where its twin runs: it may trap, or makes a choice.
    Optional,
    /// An access to the same bytes.
    Load,
    /// Stores of the same bytes.
    Store,
    /// A branch to the same block.
    Branch,
    /// Its twin, in the same order.
    Event,
}

impl Walk<'_, '_> {
    pub(super) fn role(&self, inst: Value, clauses: &[Clause]) -> Role {
        let function = self.graph.function();
        let (op, effects) = (function.op(inst), function.effects(inst));
        let has_size = |value| memory::size(&self.graph, function.ty(value)).is_some();
        match op {
            Op::Phi => Role::Phi,
            _ if is_special(function, inst) => Role::Event,
            Op::Alloca if self.uses[self.graph.side].extent(inst).is_some() => Role::Slot,
            Op::Load if has_size(inst) => Role::Load,
            Op::Store if has_size(function.operands(inst)[0]) => Role::Store,
            Op::Br | Op::Switch => Role::Branch,
            Op::Assume | Op::Freeze => Role::Optional,
            _ if !effects.is_removable() => Role::Event,
            Op::Call | Op::Load => Role::Optional,
            _ if !follows_from_operands(op) => Role::Event,
            _ if effects.is_empty() && clauses.is_empty() => Role::Operation,
            _ => Role::Optional,
        }
    }

    pub(super) fn clauses(&mut self, inst: Value) -> Vec<Clause> {
        self.readers[self.graph.side].inst(inst)
    }

    pub(super) fn operand(&mut self, value: Value) -> Shown<Node> {
        let (function, side) = (self.graph.function(), self.graph.side);
        let name = match function.constant(value) {
            None if let Some(block) = function.labelled_block(value) => {
                format!("label {}", self.number(block)).into()
            }
            None => return Ok(self.values[side][value].ok_or("blocks that run in another order")?),
            Some(&Constant::Symbol(name)) => format!("@{:?}", function.text(name)).into(),
            Some(&Constant::Carried(text)) => self.readers[side].content_of(function.text(text)),
            Some(&Constant::Cast(op, inner)) => {
                let operands = Nodes::from_slice(&[self.operand(inner)?]);
                return Ok(self.operation(Inst::new(op, function.ty(value)), value, operands));
            }
            Some(_) => return Ok(self.graph.literal(value).ok_or("a constant")?),
        };
        Ok(self.graph.make(Kind::Named(name), function.ty(value), &[], value))
    }

    pub(super) fn operands(&mut self, inst: Value) -> Shown<Nodes> {
        self.graph.function().operands(inst).iter().map(|&operand| self.operand(operand)).collect()
    }

    pub(super) fn operation(&mut self, inst: Inst, value: Value, operands: Nodes) -> Node {
        // Typed pointers are cast to one another all the time.
        if inst.op == Op::BitCast
            && inst.ty.is_ptr()
            && self.graph[operands[0]].key.ty.matches(inst.ty)
        {
            return operands[0];
        }
        self.graph.operation(inst, value, operands)
    }

    /// The number of the first function's block that stands for one of the present function.
    fn number(&self, block: Block) -> u32 {
        let block = if self.graph.side == FIRST { Some(block) } else { self.flow.first(block) };
        block.map_or(u32::MAX, Block::as_u32)
    }

    /// Where a `br` or `switch` goes.
    pub(super) fn route(&mut self, inst: Value) -> Shown<Node> {
        let function = self.graph.function();
        let labels = function.operands(inst).iter().filter_map(|&it| function.labelled_block(it));
        let targets = Vec::from_iter(labels.map(|block| self.number(block)));
        let mut operands = self.operands(inst)?;
        operands.retain(|node| self.graph[*node].key.ty != Type::LABEL);
        if function.op(inst) == Op::Br && !operands.is_empty() {
            let zero = Kind::Literal([Scalar::Int(Int::zero(1))].into());
            operands.push(self.graph.make(zero, Type::I1, &[], inst));
        }
        Ok(self.graph.make(Kind::Route(targets), Type::I32, &operands, inst))
    }

    /// The input of a phi in the present function for each edge into `block` that can be taken.
    pub(super) fn inputs(&self, side: usize, block: Block, phi: Value) -> Vec<Value> {
        let mut incoming = Vec::from_iter(self.graph.functions[side].incoming(phi));
        incoming.sort_unstable_by_key(|&(_, from)| from);
        let input = |&from: &Block| {
            let from = self.flow.on(side, from);
            incoming[incoming.partition_point(|edge| edge.1 < from)].0
        };
        self.flow.predecessors[block].iter().map(input).collect()
    }

    /// The node of a phi that is not at the head of a loop.
    pub(super) fn merge(&mut self, phi: Value) -> Shown<Node> {
        let inputs = self.inputs(self.graph.side, self.block, phi);
        let operands =
            inputs.into_iter().map(|input| self.operand(input)).collect::<Shown<Nodes>>()?;
        let Inst { ty, flags, .. } = self.graph.function().inst(phi);
        if flags.is_empty() && operands.iter().all(|&operand| operand == operands[0]) {
            return Ok(operands[0]);
        }
        let key = Key { flags, ..self.graph.key(Kind::Merge(self.block), ty, operands) };
        Ok(self.graph.intern(key, ty, phi))
    }

    /// `node` under what is promised of the result of `inst`.
    pub(super) fn promised(&mut self, node: Node, inst: Value) -> Shown<Node> {
        let contract = self.graph.function().contract_of(inst);
        let contract = contract.ok_or_else(|| self.at("attributes that cannot be read", inst))?;
        Ok(self.graph.promised(node, contract.result, inst))
    }

    /// All that an event or optional instruction must have in common with its twin, and its operands.
    pub(super) fn signature(&mut self, inst: Value) -> Shown<Key> {
        let (function, operands) = (self.graph.function(), self.operands(inst)?);
        let Inst { op, ty, flags, detail, marks } = function.inst(inst);
        let detail = if op.format() == Format::Call { Default::default() } else { detail };
        let mut key = Key { flags, ..self.graph.key(Kind::Op(op, detail), ty, operands) };
        let element =
            function.element_type(inst).map(|ty| self.graph.key(Kind::Survives, ty, Nodes::new()));
        let strides = (op == Op::GetElementPtr).then(|| crate::shape::strides(function, inst));
        let size = function.element_type(inst).map(|ty| crate::shape::size(function, ty));
        let marks = marks & (castopt_ir::Marks::VOLATILE | castopt_ir::Marks::ATOMIC);
        if element.is_some() || !marks.is_empty() {
            key.shape =
                Some(format!("{:?} {element:?} {size:?} {strides:?} {marks:?}", key.shape).into());
        }
        Ok(key)
    }

    /// Whether the value of an optional instruction follows from its operands.
    pub(super) fn is_determined(&self, inst: Value, clauses: &[Clause]) -> bool {
        let function = self.graph.function();
        let op = function.op(inst);
        let is_exact =
            |clause: &Clause| clause.force == Force::Promise && &*clause.name != "!fpmath";
        follows_from_operands(op) && clauses.iter().all(is_exact)
    }
}
