//! A function made ready to run: a list of steps over a file of lanes.

use std::hash::BuildHasher;
use std::ops::Range;

use castopt_ir::{Block, Constant, Effects, Flags, Format, Function, Inst, Int, Marks, Op};
use castopt_ir::{Predicate, Scalar, Type, Value};
use cranelift_entity::{EntityRef, SecondaryMap};
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use crate::lane::{Lane, Tag};
use crate::shape::{self, Leaf, Stride};

/// Where the lanes of a value lie in a frame.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Slot {
    pub start: u32,
    pub len: u32,
}

impl Slot {
    #[inline]
    pub fn range(self) -> Range<usize> {
        self.start as usize..(self.start + self.len) as usize
    }
}

/// A way out of a block: where it leads, and the lanes that it copies into phis.
#[derive(Debug)]
pub(super) struct Edge {
    pub target: Block,
    /// From and to.
    pub moves: Vec<(u32, u32)>,
    /// Whether some move overwrites what another reads.
    pub overlaps: bool,
}

/// An instruction whose lanes follow from those of its operands.
#[derive(Clone, Debug)]
pub(super) struct Operation {
    pub inst: Inst,
    pub operand_types: SmallVec<[Type; 3]>,
    pub strides: Vec<Stride>,
}

#[derive(Debug)]
pub(super) struct Access {
    pub leaves: Vec<Leaf>,
    pub align: u64,
    /// The highest address of the pointer's address space.
    pub last_address: u64,
}

#[derive(Debug)]
pub(super) enum Action {
    /// Operations on scalar integers, which loops mostly consist of, go straight to their meaning.
    IntBinary(Box<Operation>),
    IntCompare(Box<Operation>, Predicate),
    IntCast(Box<Operation>),
    Select(Box<Operation>),
    Compute(Box<Operation>),
    /// Applies the flags, range and `noundef` of a parameter, phi, load or call, in place.
    Constrain,
    ExtractValue(Range<usize>),
    InsertValue(Range<usize>),
    Alloca {
        size: u64,
        align: u64,
    },
    Load(Box<Access>),
    Store(Box<Access>),
    Lifetime {
        starts: bool,
    },
    Assume,
    Call,
    Jump(Box<Edge>),
    Branch(Box<[Edge; 2]>),
    /// The default edge, then one for each case.
    Switch(FxHashMap<Int, usize>, Vec<Edge>),
    Return,
    Unreachable,
    Unsupported(Box<str>),
}

#[derive(Debug)]
pub(super) struct Step {
    pub action: Action,
    pub value: Value,
    pub result: Slot,
    pub operands: SmallVec<[Slot; 3]>,
}

#[derive(Debug)]
pub(super) struct Code<'a> {
    pub function: &'a Function,
    pub steps: Vec<Step>,
    /// The first step of each block.
    pub starts: Vec<usize>,
    /// A new frame: the parameters come first, and the constants are in place.
    pub frame: Vec<Lane>,
    pub result_types: Vec<Type>,
    /// The symbols that the function names.
    pub symbols: Vec<(u64, &'a [u8])>,
    slots: SecondaryMap<Value, Option<Slot>>,
    /// A phi's value on the edges from a block.
    incoming: FxHashMap<(Value, Block), Value>,
}

const TOO_BIG: &str = "a type that is opaque or has over 4096 lanes or bits";
/// The most lanes in one frame.
const MAX_FRAME: usize = 1 << 22;

impl<'a> Code<'a> {
    pub fn new(function: &'a Function) -> Self {
        let phis = function.all_insts().filter(|&inst| function.op(inst) == Op::Phi);
        let inputs = |phi| function.incoming(phi).map(move |(value, from)| ((phi, from), value));
        let mut code = Self {
            function,
            steps: Vec::new(),
            starts: Vec::new(),
            frame: Vec::new(),
            result_types: shape::lane_types(function, function.result_type()).unwrap_or_default(),
            symbols: Vec::new(),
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
        code
    }

    fn add(&mut self, value: Value) {
        if let Err(construct) = self.try_add(value) {
            self.push(Action::Unsupported(construct.into()), value, Slot::default(), &[]);
        }
    }

    fn push(&mut self, action: Action, value: Value, result: Slot, operands: &[Slot]) {
        self.steps.push(Step { action, value, result, operands: operands.into() });
    }

    fn try_add(&mut self, value: Value) -> Result<(), String> {
        let function = self.function;
        let Inst { op, flags, marks, .. } = function.inst(value);
        if shape::is_debug_call(function, value) {
            return Ok(());
        }
        let result = self.slot(value)?;
        if !matches!(op, Op::Param | Op::Phi) {
            let operands = function.operands(value).iter().map(|&operand| self.slot(operand));
            let operands: SmallVec<[Slot; 3]> = operands.collect::<Result<_, _>>()?;
            let action = self.action(value)?;
            self.push(action, value, result, &operands);
        }
        let has_late_flags = matches!(op, Op::Phi | Op::Call) && flags != Flags::NONE;
        if has_late_flags || marks.intersects(Marks::NOUNDEF | Marks::RANGED) {
            self.push(Action::Constrain, value, result, &[]);
        }
        Ok(())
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
        if let Some(name) = shape::symbol(function, value) {
            self.frame[slot.start as usize] = self.symbol(function.ty(value), name);
        } else if function.op(value) == Op::Const {
            let lanes = shape::constant_lanes(function, value)
                .ok_or("a constant aggregate or constant expression")?;
            self.frame.splice(slot.range(), lanes.into_iter().map(Lane::new));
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

    /// A symbol lies in the upper half of its address space, at a place that its name decides.
    fn symbol(&mut self, ty: Type, name: &'a [u8]) -> Lane {
        let spec = shape::layout(self.function).pointer(ty.address_space().unwrap_or(0));
        let width = spec.index_bits.min(47);
        let hash = Int::new(width, FxBuildHasher.hash_one(name).into());
        let address = (hash.lshr(8).shl(6) | Int::signed_min(width)).zext(spec.bits);
        self.symbols.extend(address.to_u64().map(|address| (address, name)));
        Lane { scalar: Scalar::Int(address), tag: Tag::Global }
    }

    fn operation(&self, inst: Inst, operands: &[Value]) -> Box<Operation> {
        let types = operands.iter().map(|&operand| shape::fixed(self.function.ty(operand)));
        let inst = Inst { ty: shape::fixed(inst.ty), ..inst };
        Box::new(Operation { inst, operand_types: types.collect(), strides: Vec::new() })
    }

    fn action(&mut self, value: Value) -> Result<Action, String> {
        let function = self.function;
        let (inst, operands) = (function.inst(value), function.operands(value));
        let access = |ty| {
            let (leaves, align) =
                (shape::leaves(function, ty)?, shape::alignment(function, value, ty)?);
            let space = function.ty(*operands.last()?).address_space()?;
            let unused = 64u32.saturating_sub(shape::layout(function).pointer(space).index_bits);
            Some(Box::new(Access { leaves, align, last_address: u64::MAX >> unused }))
        };
        let action = match inst.op {
            Op::Br | Op::Switch => return self.branch(value),
            Op::Ret => Some(Action::Return),
            Op::Unreachable => Some(Action::Unreachable),
            Op::Call => Some(Action::Call),
            Op::Assume => Some(Action::Assume),
            Op::Expect => Some(Action::ExtractValue(0..1)),
            Op::LifetimeStart | Op::LifetimeEnd => {
                Some(Action::Lifetime { starts: inst.op == Op::LifetimeStart })
            }
            Op::ExtractValue => shape::member_lanes(function, value).map(Action::ExtractValue),
            Op::InsertValue => shape::member_lanes(function, value).map(Action::InsertValue),
            Op::Load => access(inst.ty).map(Action::Load),
            Op::Store => access(function.ty(operands[0])).map(Action::Store),
            Op::Alloca => function.element_type(value).and_then(|ty| {
                let (size, align) =
                    (shape::size(function, ty)?, shape::alignment(function, value, ty)?);
                Some(Action::Alloca { size, align })
            }),
            Op::GetElementPtr => {
                let strides = shape::strides(function, value)
                    .ok_or("a `getelementptr` over what has no size in bytes")?;
                let operation = Operation { strides, ..*self.operation(inst, operands) };
                Some(Action::Compute(Box::new(operation)))
            }
            op if Effects::TRAPS.contains(op.effects()) => Some(self.computation(inst, operands)),
            op => return Err(format!("`{op}`")),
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
            (Op::Trunc | Op::ZExt | Op::SExt, _) => Action::IntCast(operation),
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
