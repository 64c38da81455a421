//! A function made ready to run: a list of steps over a file of lanes.

use castopt_ir::{Address, CarriedOp, Contract, Data, Marks, MemoryOp, Op, Promise, Type, Value};
use castopt_ir::{Block, Class, Constant, ControlOp, Family, Flags, Format, Function, Inst, Int};
use cranelift_entity::{EntityRef, SecondaryMap};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::bulk::Bulk;
use super::bytes::{from_bytes, store_size};
use super::constraints::Constraint;
use super::globals::Globals;
use super::memory::Reach;
use super::steps::{Access, Action, Edge, Operation, Slot, Step};
use crate::lane::Lane;
use crate::shape::{self, Leaf};

#[derive(Debug)]
pub(super) struct Code<'a> {
    pub function: &'a Function,
    pub steps: Vec<Step>,
    /// The first step of each block.
    pub starts: Vec<usize>,
    /// A new frame: the parameters come first, and the constants are in place.
    pub frame: Vec<Lane>,
    pub result_types: Vec<Type>,
    /// The program's, while the steps are made.
    globals: Globals<'a>,
    /// The instruction whose steps are being made.
    user: Value,
    /// The function's own.
    contract: Option<Contract>,
    slots: SecondaryMap<Value, Option<Slot>>,
    /// A phi's value on the edges from a block.
    incoming: FxHashMap<(Value, Block), Value>,
}

const TOO_BIG: &str = "a type that is opaque or has over 4096 lanes or bits";
const RETURNS: &str = "a `noreturn` function returns";
/// The most lanes in one frame.
const MAX_FRAME: usize = 1 << 22;

fn is_volatile(function: &Function, inst: Value) -> bool {
    let is_set = |&flag: &Value| function.int(flag).is_none_or(Int::is_one);
    function.marks(inst).contains(Marks::VOLATILE)
        || function.op(inst).is(Class::BULK) && function.operands(inst).last().is_some_and(is_set)
}

impl<'a> Code<'a> {
    pub fn new(function: &'a Function, globals: &mut Globals<'a>) -> Self {
        let phis = function.all_insts().filter(|&inst| function.op(inst) == Op::Phi);
        let inputs = |phi| function.incoming(phi).map(move |(value, from)| ((phi, from), value));
        let mut code = Self {
            function,
            steps: Vec::new(),
            starts: Vec::new(),
            frame: Vec::new(),
            result_types: shape::lane_types(function, function.result_type()).unwrap_or_default(),
            globals: std::mem::take(globals),
            user: Value::new(0),
            contract: function.contract(),
            slots: SecondaryMap::with_capacity(function.value_count()),
            incoming: phis.flat_map(inputs).collect(),
        };
        for &param in function.params() {
            code.add(param);
        }
        for block in function.blocks() {
            code.starts.push(code.steps.len());
            function.insts(block).for_each(|inst| code.add(inst));
        }
        *globals = std::mem::take(&mut code.globals);
        code
    }

    fn add(&mut self, value: Value) {
        self.user = value;
        if let Err(construct) = self.try_add(value) {
            self.push(Action::Unsupported(construct.into()), value, Slot::default(), &[]);
        }
    }

    fn push(&mut self, action: Action, value: Value, result: Slot, operands: &[Slot]) {
        self.steps.push(Step { action, value, result, operands: operands.into() });
    }

    fn try_add(&mut self, value: Value) -> Result<(), String> {
        let function = self.function;
        let Inst { op, flags, .. } = function.inst(value);
        if shape::is_debug_call(function, value) {
            return Ok(());
        }
        let is_call = op.format() == Format::Call;
        let (result, Contract { result: promise, params, noreturn }) =
            (self.slot(value)?, self.contract(value)?);
        if !matches!(op, Op::Param | Op::Phi) {
            let all = function.operands(value);
            let operands = all.iter().map(|&operand| self.slot(operand));
            let mut operands: SmallVec<[Slot; 3]> = operands.collect::<Result<_, _>>()?;
            let arguments = operands.iter_mut().zip(all).skip(usize::from(is_call));
            for ((slot, &operand), promise) in arguments.zip(params).filter(|it| !it.1.is_empty()) {
                let checked = self.allocate(operand)?;
                self.constrain(
                    value,
                    (function.ty(operand), Flags::NONE, promise),
                    [*slot, checked],
                );
                *slot = checked;
            }
            let action = self.action(value)?;
            if noreturn && op == Op::Ret {
                self.push(Action::Undefined(RETURNS), value, result, &[]);
            }
            self.push(action, value, result, &operands);
            if is_volatile(function, value) {
                self.push(Action::Volatile, value, Slot::default(), &operands);
            }
        }
        if op == Op::Invoke {
            let edge = self.successor(value, 1)?;
            self.push(Action::Catch(edge), value, result, &[]);
        }
        if noreturn && is_call {
            self.push(Action::Undefined(RETURNS), value, result, &[]);
        }
        let flags = if op == Op::Phi || is_call { flags } else { Flags::NONE };
        if flags != Flags::NONE || !promise.is_empty() {
            self.constrain(value, (function.ty(value), flags, promise), [result; 2]);
        }
        if op == Op::Invoke {
            let edge = self.successor(value, 0)?;
            self.push(Action::Jump(edge), value, result, &[]);
        }
        Ok(())
    }

    /// The edge to the target of a terminator with this index.
    fn successor(&mut self, inst: Value, index: usize) -> Result<Box<Edge>, String> {
        let from = self.function.block_of(inst).expect("the instruction is in a block");
        let target = self.function.successors(from).nth(index).ok_or("a missing label")?;
        self.edge(from, target).map(Box::new)
    }

    /// What is promised of a value and of its operands, apart from a callee.
    fn contract(&self, value: Value) -> Result<Contract, &'static str> {
        const UNREAD: &str = "attributes that cannot be read";
        let own = self.contract.as_ref().ok_or(UNREAD)?;
        Ok(match self.function.op(value) {
            Op::Param => {
                let index = self.function.params().binary_search(&value).map_err(|_| UNREAD)?;
                Contract { result: own.params[index].clone(), ..Contract::default() }
            }
            Op::Ret => Contract {
                params: vec![own.result.clone()],
                noreturn: own.noreturn,
                ..Contract::default()
            },
            _ => self.function.contract_of(value).ok_or(UNREAD)?,
        })
    }

    fn constrain(
        &mut self,
        at: Value,
        (ty, flags, promise): (Type, Flags, Promise),
        [from, to]: [Slot; 2],
    ) {
        let reach = Reach::new(self.function, ty, false);
        let constraint = Constraint { ty, flags, promise, reach };
        self.push(Action::Constrain(Box::new(constraint)), at, to, &[from]);
    }

    /// The place of a value, which is given one on its first mention.
    fn slot(&mut self, value: Value) -> Result<Slot, String> {
        let function = self.function;
        if let Some(&Constant::Cast(op, operand)) = function.constant(value) {
            // Each use computes it afresh, since no one place comes before them all.
            let (operand_slot, result) = (self.slot(operand)?, self.allocate(value)?);
            let operation = self.operation(Inst::new(op, function.ty(value)), &[operand]);
            self.push(Action::Compute(operation), value, result, &[operand_slot]);
            return Ok(result);
        }
        if let Some(slot) = self.slots[value] {
            return Ok(slot);
        }
        let slot = self.allocate(value)?;
        if function.op(value) == Op::Const {
            let lanes =
                self.constant(value).ok_or("a constant aggregate or constant expression")?;
            self.frame.splice(slot.range(), lanes);
        }
        self.slots[value] = Some(slot);
        Ok(slot)
    }

    fn allocate(&mut self, value: Value) -> Result<Slot, String> {
        let ty = self.function.ty(value);
        let len = match ty.width() {
            1..=128 if !ty.is_vector() => 1,
            _ => shape::lane_types(self.function, ty).ok_or(TOO_BIG)?.len(),
        };
        let start = self.frame.len();
        if start + len > MAX_FRAME {
            return Err(format!("a function with over {MAX_FRAME} lanes"));
        }
        self.frame.resize(start + len, Lane::POISON);
        Ok(Slot { start: start as u32, len: len as u32 })
    }

    fn constant(&mut self, value: Value) -> Option<Vec<Lane>> {
        let (function, ty) = (self.function, self.function.ty(value));
        if let Some(lanes) = shape::constant_lanes(function, value) {
            return Some(lanes.into_iter().map(Lane::new).collect());
        }
        let (layout, data) = (shape::layout(function), Data::of(function));
        if let Some(text) = shape::symbol(function, value) {
            // An expression that is not understood counts as a symbol of its own.
            let address = data.and_then(|data| data.address(function, self.user, value));
            let address =
                address.unwrap_or(Address { symbol: Some(text.into()), ..Address::default() });
            let spec = layout.pointer(ty.address_space()?);
            return Some(vec![self.globals.pointer(data, &address, [spec.bits, spec.index_bits])]);
        }
        let contents = data?.contents(function, self.user, value)?;
        let bytes = self.globals.spell_out(data?, layout, &contents, shape::size(function, ty)?);
        let leaf = |(ty, offset): Leaf| {
            let bytes = &bytes[offset as usize..][..store_size(layout, ty) as usize];
            from_bytes(layout, ty, &Vec::from_iter(bytes.iter().map(|byte| byte.lane()))).ok()
        };
        let leaves: Option<Vec<_>> = shape::leaves(function, ty)?.into_iter().map(leaf).collect();
        Some(leaves?.into_iter().flatten().collect())
    }

    fn operation(&self, inst: Inst, operands: &[Value]) -> Box<Operation> {
        let types = operands.iter().map(|&operand| shape::fixed(self.function.ty(operand)));
        let inst = Inst { ty: shape::fixed(inst.ty), ..inst };
        Box::new(Operation {
            inst,
            operand_types: types.collect(),
            strides: Vec::new(),
            reach: None,
        })
    }

    fn action(&mut self, value: Value) -> Result<Action, String> {
        let function = self.function;
        let (inst, operands) = (function.inst(value), function.operands(value));
        let unsupported = || Err(format!("`{}`", inst.op));
        let action = match inst.op.family() {
            _ if inst.op == Op::ExtractValue => {
                shape::member_lanes(function, value).map(Action::ExtractValue)
            }
            _ if inst.op == Op::InsertValue => {
                shape::member_lanes(function, value).map(Action::InsertValue)
            }
            Family::Cast(_) | Family::Int(_) | Family::Float(_) | Family::Move(_) => {
                Some(self.computation(inst, operands))
            }
            Family::Overflow(_) | Family::Reduce(_) => Some(self.computation(inst, operands)),
            Family::Memory(op) => return self.memory_action(op, value),
            Family::Control(op) => Some(match op {
                ControlOp::Br | ControlOp::Switch => self.branch(value)?,
                ControlOp::Ret => Action::Return,
                ControlOp::Unreachable => Action::Undefined("`unreachable` is reached"),
                ControlOp::Call | ControlOp::Invoke => Action::Call,
                ControlOp::Assume => Action::Assume,
                ControlOp::Expect => Action::ExtractValue(0..1),
                ControlOp::CallBr => return unsupported(),
            }),
            Family::Carried(CarriedOp::LandingPad) => Some(Action::Land),
            Family::Carried(CarriedOp::Resume) => Some(Action::Resume),
            Family::Carried(_) | Family::Leaf(_) => return unsupported(),
        };
        Ok(action.ok_or(TOO_BIG)?)
    }

    fn memory_action(&self, op: MemoryOp, value: Value) -> Result<Action, String> {
        let function = self.function;
        let (inst, operands) = (function.inst(value), function.operands(value));
        let reach = |index: usize| {
            Reach::new(function, function.ty(operands[index]), is_volatile(function, value))
        };
        let access = |ty, pointer| {
            let (leaves, align) =
                (shape::leaves(function, ty)?, shape::alignment(function, value, ty)?);
            Some(Box::new(Access { leaves, align, reach: reach(pointer) }))
        };
        let bulk = |bulk| Some(Action::Bulk(Box::new((bulk, reach(0)))));
        let action = match op {
            MemoryOp::Load => access(inst.ty, 0).map(Action::Load),
            MemoryOp::Store => access(function.ty(operands[0]), 1).map(Action::Store),
            MemoryOp::Alloca => function.element_type(value).and_then(|ty| {
                let (size, align) =
                    (shape::size(function, ty)?, shape::alignment(function, value, ty)?);
                Some(Action::Alloca { size, align })
            }),
            MemoryOp::GetElementPtr => {
                let strides = shape::strides(function, value)
                    .ok_or("a `getelementptr` over what has no size in bytes")?;
                let operation = *self.operation(inst, operands);
                Some(Action::Compute(Box::new(Operation {
                    strides,
                    reach: Some(reach(0)),
                    ..operation
                })))
            }
            MemoryOp::LifetimeStart => Some(Action::Lifetime { starts: true }),
            MemoryOp::LifetimeEnd => Some(Action::Lifetime { starts: false }),
            MemoryOp::MemCpy => bulk(Bulk::Copy { source: reach(1), may_overlap: false }),
            MemoryOp::MemMove => bulk(Bulk::Copy { source: reach(1), may_overlap: true }),
            MemoryOp::MemSet => bulk(Bulk::Fill),
        };
        Ok(action.ok_or(TOO_BIG)?)
    }

    fn computation(&self, inst: Inst, operands: &[Value]) -> Action {
        let operation = self.operation(inst, operands);
        let from = operation.operand_types[0];
        match (inst.op, inst.predicate()) {
            _ if !from.is_int() || from.is_vector() => Action::Compute(operation),
            (Op::Select, _) if inst.ty.is_int() && !inst.ty.is_vector() => {
                Action::Select(operation)
            }
            (_, Some(predicate)) => Action::IntCompare(operation, predicate),
            (op, _) if op.is(Class::RESIZE) => Action::IntCast(operation),
            (op, _) if op.format() == Format::Binary => Action::IntBinary(operation),
            _ => Action::Compute(operation),
        }
    }

    fn branch(&mut self, inst: Value) -> Result<Action, String> {
        let function = self.function;
        let from = function.block_of(inst).expect("the instruction is in a block");
        let edges = function.successors(from).map(|target| self.edge(from, target));
        let mut edges: Vec<Edge> = edges.collect::<Result<_, _>>()?;
        if function.op(inst) == Op::Switch {
            let cases = function.operands(inst)[2..].iter().step_by(2).zip(1..);
            let cases = cases.map(|(&case, edge)| Some((function.int(case)?.clone(), edge)));
            let cases = cases.collect::<Option<_>>().ok_or("a `switch` case that is no number")?;
            return Ok(Action::Switch(cases, edges));
        }
        if edges.len() == 1 {
            return Ok(Action::Jump(Box::new(edges.remove(0))));
        }
        Ok(Action::Branch(edges.try_into().map_err(|_| "a `br` without its labels")?))
    }

    fn edge(&mut self, from: Block, target: Block) -> Result<Edge, String> {
        let function = self.function;
        let (mut moves, mut overlaps) = (Vec::new(), false);
        for phi in function.insts(target).take_while(|&inst| function.op(inst) == Op::Phi) {
            let value = *self.incoming.get(&(phi, from)).ok_or("a `phi` that lacks an edge")?;
            overlaps |= function.op(value) == Op::Phi && function.block_of(value) == Some(target);
            self.user = phi;
            let (source, destination) = (self.slot(value)?, self.slot(phi)?);
            moves.extend((0..source.len).map(|i| (source.start + i, destination.start + i)));
        }
        Ok(Edge { target, moves, overlaps })
    }

    /// The first step of an edge's target.
    #[inline]
    pub fn start(&self, edge: &Edge) -> usize {
        self.starts[edge.target.index()]
    }
}
