//! A loop-free function as terms: its result, when it is undefined, and what it does outside.

use castopt_ir::{Block, Cfg, Class, Constant, Contract, DataLayout, Effects, FloatFormat};
use castopt_ir::{Function, Inst, Op, Promise, Range, Scalar, Type, Value};
use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::bytes::{self, Table};
use super::float::is_in_class;
use super::term::{Side, Term, Terms};
use super::value::Lane;
use super::world::World;
use crate::shape;

/// A formula with more terms than this is not worth a solver's time.
const MAX_TERMS: usize = 200_000;

const UNREADABLE: &str = "attributes that cannot be read";

/// The error is the construct that cannot be encoded.
pub(super) type Encoded<T> = Result<T, String>;
pub(super) type Lanes<'t> = Vec<Lane<'t>>;

pub(super) struct Encoder<'f, 't> {
    pub terms: &'t Terms,
    pub function: &'f Function,
    pub layout: &'f DataLayout,
    pub side: Side,
    /// Lanes for the next operands that are read, the first one last, in place of their own.
    pub given: Vec<Lanes<'t>>,
    values: SecondaryMap<Value, Lanes<'t>>,
    /// When each edge is taken.
    edges: FxHashMap<(Block, Block), Term<'t>>,
    /// When the present block runs.
    pub reached: Term<'t>,
    /// When the code so far has undefined behaviour.
    pub undefined: Term<'t>,
    pub result: Option<Lanes<'t>>,
    /// For each choice, the option that is most likely to match the other function.
    pub guesses: FxHashMap<u32, Term<'t>>,
    pub world: World<'t>,
    contract: Contract,
    /// The constant globals whose bytes are known.
    pub tables: Vec<Table>,
    /// What the first function does outside, while the second is encoded.
    pub first: Option<&'f World<'t>>,
}

impl<'f, 't> Encoder<'f, 't> {
    /// An encoder for the first function, or for the second, given what the first does outside.
    pub fn new(terms: &'t Terms, function: &'f Function, first: Option<&'f World<'t>>) -> Self {
        Self {
            terms,
            function,
            layout: shape::layout(function),
            side: if first.is_some() { Side::After } else { Side::Before },
            given: Vec::new(),
            values: SecondaryMap::new(),
            edges: FxHashMap::default(),
            reached: terms.bool(true),
            undefined: terms.bool(false),
            result: None,
            guesses: FxHashMap::default(),
            world: World::new(terms),
            contract: Contract::default(),
            tables: Vec::new(),
            first,
        }
    }

    /// Encodes the whole function. Any bits may be undef in the parameters whose indices are given.
    pub fn encode(mut self, mut arguments: &[Lane<'t>], undef: &[usize]) -> Encoded<Self> {
        let function = self.function;
        let contract = function.contract().ok_or(UNREADABLE)?;
        for (index, (&param, promise)) in function.params().iter().zip(&contract.params).enumerate()
        {
            let types = self.lane_types(function.ty(param))?;
            let mut lanes = arguments.split_off(..types.len()).unwrap_or_default().to_vec();
            for (at, (lane, ty)) in
                lanes.iter_mut().zip(types).enumerate().filter(|_| undef.contains(&index))
            {
                let sort = lane.bits().sort();
                let mask = self.terms.unknown(&format!("undef {index} {at}"), &[], sort);
                let loose = self.terms.choice(self.side, true, sort).op("bvand", mask);
                let new = Lane::from_bits(ty, lane.bits().op("bvxor", loose), lane.poison);
                *lane = if ty.is_ptr() { Lane { extra: lane.extra, ..new } } else { new };
            }
            self.values[param] = self.constrain(promise, function.ty(param), lanes)?;
        }
        (self.contract, self.tables) = (contract, bytes::tables(function));
        self.blocks()?;
        Ok(self)
    }

    fn blocks(&mut self) -> Encoded<()> {
        let (function, cfg) = (self.function, Cfg::new(self.function));
        let used: FxHashSet<Value> =
            function.all_insts().flat_map(|inst| function.operands(inst)).copied().collect();
        let mut done = FxHashSet::default();
        for &block in cfg.reverse_postorder() {
            if !done.is_empty() {
                let edges = cfg
                    .predecessors(block)
                    .iter()
                    .filter_map(|&from| self.edges.get(&(from, block)));
                self.reached = self.terms.any(edges.copied());
            }
            done.insert(block);
            if function.successors(block).any(|target| done.contains(&target)) {
                return Err("a loop".to_owned());
            }
            for inst in function.insts(block).filter(|&inst| !shape::is_debug_call(function, inst))
            {
                let contract = function.contract_of(inst).ok_or(UNREADABLE)?;
                let is_plain =
                    contract.params.iter().chain([&contract.result]).all(Promise::is_empty);
                if used.contains(&inst) || !function.effects(inst).is_empty() || !is_plain {
                    self.pass_arguments(inst, &contract.params)?;
                    let lanes = self.inst(block, inst)?;
                    self.values[inst] =
                        self.constrain(&contract.result, function.ty(inst), lanes)?;
                    self.undefined_if(self.terms.bool(contract.noreturn));
                }
                self.check_size()?;
            }
        }
        Ok(())
    }

    pub fn check_size(&self) -> Encoded<()> {
        if self.terms.len() > MAX_TERMS { Err("a function this big".to_owned()) } else { Ok(()) }
    }

    pub fn lane_types(&self, ty: Type) -> Encoded<Vec<Type>> {
        let types =
            shape::lane_types(self.function, ty).ok_or("a type that is opaque or too big")?;
        if shape::has_scalable(self.function, ty) {
            return Err("scalable vectors".to_owned());
        }
        if types.iter().any(|ty| ty.float_format() == Some(FloatFormat::PpcFp128)) {
            return Err("`ppc_fp128`".to_owned());
        }
        Ok(types)
    }

    /// A value that this function is free to choose, of the sort of `guess`.
    pub fn choice(&mut self, guess: Term<'t>) -> Term<'t> {
        let choice = self.terms.choice(self.side, false, guess.sort());
        self.guesses.insert(choice.id, guess);
        choice
    }

    pub fn undefined_if(&mut self, condition: Term<'t>) {
        self.undefined = self.undefined | self.reached & condition;
    }

    /// `lanes` with new choices for the undefs in them, made for each later use or once for all.
    pub fn rechoose(&self, lanes: &[Lane<'t>], per_use: bool) -> Lanes<'t> {
        let mut terms: Vec<_> = lanes.iter().flat_map(|lane| lane.terms()).collect();
        let fresh = |old: Term<'t>| self.terms.choice(self.side, per_use, old.sort());
        self.terms.substitute(&mut terms, |node| node.has_undef, fresh);
        lanes.iter().zip(terms.as_chunks().0).map(|(lane, &terms)| lane.with_terms(terms)).collect()
    }

    /// The address that the linker gives a name.
    pub fn symbol(&self, ty: Type, name: &[u8]) -> Lane<'t> {
        let lane =
            Lane::shared(self.terms, self.layout, ty, &format!("symbol {}", name.escape_ascii()));
        Lane { poison: self.terms.bool(false), ..lane }
    }

    /// One use of a lane of a constant.
    pub fn literal(&self, ty: Type, scalar: &Scalar) -> Lane<'t> {
        let (terms, layout) = (self.terms, self.layout);
        match scalar {
            Scalar::Undef => Lane::unknown(layout, ty, terms.bool(false), |_, sort| {
                terms.choice(self.side, true, sort)
            }),
            _ => Lane::constant(terms, layout, ty, scalar),
        }
    }

    /// One use of a value.
    pub fn operand(&mut self, value: Value) -> Encoded<Lanes<'t>> {
        if let Some(lanes) = self.given.pop() {
            return Ok(lanes);
        }
        let (function, ty) = (self.function, self.function.ty(value));
        let types = self.lane_types(ty)?;
        if let Some(name) = shape::symbol(function, value) {
            return Ok(vec![self.symbol(ty, name)]);
        }
        match function.constant(value) {
            None => Ok(self.rechoose(&self.values[value], true)),
            Some(&Constant::Cast(op, operand)) => {
                self.compute(Inst::new(op, ty), value, &[operand])
            }
            Some(_) => {
                let scalars = shape::constant_lanes(function, value);
                let lane = |(ty, scalar): (Type, Scalar)| self.literal(ty, &scalar);
                let scalars = scalars.ok_or("a constant aggregate or constant expression")?;
                Ok(types.into_iter().zip(scalars).map(lane).collect())
            }
        }
    }

    /// Makes poison, and a value that two uses can see differently, undefined behaviour.
    pub fn require_defined(&mut self, lanes: &[Lane<'t>]) {
        for (one, other) in lanes.iter().zip(self.rechoose(lanes, true)) {
            self.undefined_if(one.poison | !one.value.equals(other.value));
        }
    }

    /// One use of a scalar that must be well defined.
    pub fn defined_operand(&mut self, value: Value) -> Encoded<Lane<'t>> {
        let lanes = self.operand(value)?;
        self.require_defined(&lanes);
        Ok(lanes[0])
    }

    /// `lanes` of a value of type `ty`, under a promise.
    pub fn constrain(
        &mut self,
        promise: &Promise,
        ty: Type,
        mut lanes: Lanes<'t>,
    ) -> Encoded<Lanes<'t>> {
        if promise.is_empty() {
            return Ok(lanes);
        }
        let terms = self.terms;
        for (lane, ty) in lanes.iter_mut().zip(self.lane_types(ty)?) {
            let x = lane.value;
            let is_within = |Range { low, high }: &Range| match low.width() == x.width() {
                true => x.op("bvsub", terms.int(low)).less(terms.int(&(high - low)), false),
                false => terms.bool(true),
            };
            let breaks = if ty.is_ptr() {
                let spare = x.op("bvand", x.literal(i128::from(promise.align.max(1)) - 1));
                terms.bool(promise.nonnull) & x.is_zero()
                    | terms.bool(promise.align > 1) & !spare.is_zero()
            } else if ty.is_float() {
                terms.bool(promise.nofpclass != 0)
                    & is_in_class(*lane, |bit| terms.bool(promise.nofpclass >> bit & 1 == 1))
            } else {
                !terms.all(
                    promise.ranges.iter().map(|ranges| terms.any(ranges.iter().map(is_within))),
                )
            };
            *lane = lane.poisoned_if(breaks);
        }
        if promise.noundef {
            self.require_defined(&lanes);
        }
        if promise.dereferenceable > 0 && self.first.is_none() && ty.is_ptr() && !ty.is_vector() {
            self.allow_reads(lanes[0], ty, promise);
        }
        Ok(lanes)
    }

    /// Has the operands of a call read under what is promised of its arguments.
    fn pass_arguments(&mut self, call: Value, promises: &[Promise]) -> Encoded<()> {
        let (function, mut given) = (self.function, Vec::new());
        if promises.iter().all(Promise::is_empty) {
            return Ok(());
        }
        let callee = (function.op(call) == Op::Call).then(Promise::default);
        let mut promises = callee.iter().chain(promises);
        for &operand in function.operands(call) {
            let (lanes, ty) = (self.operand(operand)?, function.ty(operand));
            given.push(self.constrain(
                promises.next().unwrap_or(&Promise::default()),
                ty,
                lanes,
            )?);
        }
        given.reverse();
        self.given = given;
        Ok(())
    }

    fn inst(&mut self, block: Block, value: Value) -> Encoded<Lanes<'t>> {
        let function = self.function;
        let (inst, operands) = (function.inst(value), function.operands(value));
        match inst.op {
            Op::Br | Op::Switch => self.branch(block, value)?,
            Op::Ret => self.ret(operands.first().copied())?,
            Op::Unreachable => self.undefined_if(self.terms.bool(true)),
            Op::Assume => {
                let condition = self.defined_operand(operands[0])?;
                self.undefined_if(condition.value.is_zero());
            }
            Op::Store => self.store(value)?,
            Op::Load => return self.load(value),
            Op::Alloca => return self.alloca(value),
            Op::Phi | Op::Call | Op::LifetimeStart | Op::LifetimeEnd => {
                let lanes =
                    if inst.op == Op::Phi { self.phi(block, value) } else { self.call(value) }?;
                return Ok(lanes
                    .into_iter()
                    .map(|lane| self.apply_fast_math(inst.flags, lane))
                    .collect());
            }
            op if op.is(Class::BULK) => return self.bulk(value),
            op if Effects::TRAPS.contains(op.effects()) => {
                return self.compute(inst, value, operands);
            }
            op => return Err(format!("`{op}`")),
        }
        Ok(Vec::new())
    }

    fn branch(&mut self, block: Block, inst: Value) -> Encoded<()> {
        let (function, operands) = (self.function, self.function.operands(inst));
        let mut conditions = vec![self.terms.bool(true)];
        if operands.len() > 1 {
            let x = self.defined_operand(operands[0])?.value;
            let case = |&case| function.int(case).map(|case| x.equals(self.terms.int(case)));
            let cases = match function.op(inst) {
                Op::Br => Some(vec![x.is_zero()]),
                _ => operands[2..].iter().step_by(2).map(case).collect(),
            };
            conditions = cases.ok_or("a `switch` case that is no number")?;
            conditions.insert(0, !self.terms.any(conditions.iter().copied()));
        }
        for (target, condition) in function.successors(block).zip(conditions) {
            let edge = self.edges.entry((block, target)).or_insert(self.terms.bool(false));
            *edge = *edge | self.reached & condition;
        }
        Ok(())
    }

    /// `lanes` where `condition` holds, and else `others`, if there are any.
    fn merge(condition: Term<'t>, lanes: Lanes<'t>, others: Option<Lanes<'t>>) -> Lanes<'t> {
        let Some(others) = others else { return lanes };
        lanes.into_iter().zip(others).map(|(yes, no)| Lane::choose(condition, yes, no)).collect()
    }

    fn phi(&mut self, block: Block, phi: Value) -> Encoded<Lanes<'t>> {
        let mut merged = None;
        for (value, from) in self.function.incoming(phi) {
            if let Some(&taken) = self.edges.get(&(from, block)) {
                merged = Some(Self::merge(taken, self.operand(value)?, merged));
            }
        }
        Ok(merged.ok_or("a `phi` with no edge")?)
    }

    fn ret(&mut self, value: Option<Value>) -> Encoded<()> {
        let lanes = value.map_or(Ok(Vec::new()), |value| self.operand(value))?;
        let lanes =
            self.constrain(&self.contract.result.clone(), self.function.result_type(), lanes)?;
        self.undefined_if(self.terms.bool(self.contract.noreturn));
        self.result = Some(Self::merge(self.reached, lanes, self.result.take()));
        Ok(())
    }
}
