//! A loop-free function as terms: its result, when it is undefined, and what it does outside.

use castopt_ir::{Block, Cfg, Constant, DataLayout, Effects, FloatFormat, Function, Inst, Marks};
use castopt_ir::{Op, Range, Scalar, Type, Value};
use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::term::{Side, Term, Terms};
use super::value::Lane;
use super::world::World;
use crate::shape;

/// A formula with more terms than this is not worth a solver's time.
const MAX_TERMS: usize = 200_000;

/// The error is the construct that cannot be encoded.
pub(super) type Encoded<T> = Result<T, String>;
pub(super) type Lanes<'t> = Vec<Lane<'t>>;

pub(super) struct Encoder<'f, 't> {
    pub terms: &'t Terms,
    pub function: &'f Function,
    pub layout: &'f DataLayout,
    side: Side,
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
    /// What the first function does outside, while the second is encoded.
    pub first: Option<&'f World<'t>>,
}

impl<'f, 't> Encoder<'f, 't> {
    /// Encodes the first function, or the second, given what the first does outside.
    pub fn encode(
        terms: &'t Terms,
        function: &'f Function,
        mut arguments: &[Lane<'t>],
        first: Option<&'f World<'t>>,
    ) -> Encoded<Self> {
        let mut encoder = Self {
            terms,
            function,
            layout: shape::layout(function),
            side: if first.is_some() { Side::After } else { Side::Before },
            values: SecondaryMap::new(),
            edges: FxHashMap::default(),
            reached: terms.bool(true),
            undefined: terms.bool(false),
            result: None,
            guesses: FxHashMap::default(),
            world: World::new(terms),
            first,
        };
        for &param in function.params() {
            let count = encoder.lane_types(function.ty(param))?.len();
            let lanes = arguments.split_off(..count).unwrap_or_default().to_vec();
            encoder.values[param] =
                encoder.constrain(function.marks(param), function.range(param), lanes);
        }
        encoder.blocks()?;
        Ok(encoder)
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
            for inst in function.insts(block) {
                let matters = used.contains(&inst)
                    || !function.effects(inst).is_empty()
                    || function.marks(inst).contains(Marks::NOUNDEF);
                if matters && !shape::is_debug_call(function, inst) {
                    let lanes = self.inst(block, inst)?;
                    self.values[inst] =
                        self.constrain(function.marks(inst), function.range(inst), lanes);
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
    fn rechoose(&self, lanes: &[Lane<'t>], per_use: bool) -> Lanes<'t> {
        let mut terms: Vec<_> = lanes.iter().flat_map(|lane| lane.terms()).collect();
        let fresh = |old: Term<'t>| self.terms.choice(self.side, per_use, old.sort());
        self.terms.substitute(&mut terms, |node| node.has_undef, fresh);
        lanes.iter().zip(terms.as_chunks().0).map(|(lane, &terms)| lane.with_terms(terms)).collect()
    }

    /// One use of a value.
    pub fn operand(&mut self, value: Value) -> Encoded<Lanes<'t>> {
        let (function, terms, layout) = (self.function, self.terms, self.layout);
        let ty = function.ty(value);
        let (types, no) = (self.lane_types(ty)?, terms.bool(false));
        if let Some(name) = shape::symbol(function, value) {
            let name = format!("symbol {}", name.escape_ascii());
            return Ok(vec![Lane { poison: no, ..Lane::shared(terms, layout, ty, &name) }]);
        }
        match function.constant(value) {
            None => Ok(self.rechoose(&self.values[value], true)),
            Some(&Constant::Cast(op, operand)) => {
                self.compute(Inst::new(op, ty), value, &[operand])
            }
            Some(_) => {
                let scalars = shape::constant_lanes(function, value);
                let lane = |(ty, scalar): (Type, Scalar)| match scalar {
                    Scalar::Undef => {
                        Lane::unknown(layout, ty, no, |_, sort| terms.choice(self.side, true, sort))
                    }
                    _ => Lane::constant(terms, layout, ty, &scalar),
                };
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

    fn constrain(
        &mut self,
        marks: Marks,
        range: Option<&Range>,
        mut lanes: Lanes<'t>,
    ) -> Lanes<'t> {
        if let Some(Range { low, high }) = range {
            let (start, length) = (self.terms.int(low), self.terms.int(&(high - low)));
            for lane in lanes.iter_mut().filter(|lane| lane.value.sort() == start.sort()) {
                *lane = lane.poisoned_if(!lane.value.op("bvsub", start).less(length, false));
            }
        }
        if marks.contains(Marks::NOUNDEF) {
            self.require_defined(&lanes);
        }
        lanes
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
        let attributes = &self.function.attributes;
        let lanes = value.map_or(Ok(Vec::new()), |value| self.operand(value))?;
        let lanes =
            self.constrain(attributes.result_marks, attributes.result_range.as_ref(), lanes);
        self.result = Some(Self::merge(self.reached, lanes, self.result.take()));
        Ok(())
    }

    /// An instruction, or the constant cast `value`, whose lanes follow from its operands'.
    fn compute(&mut self, inst: Inst, value: Value, operands: &[Value]) -> Encoded<Lanes<'t>> {
        let (function, types) = (self.function, self.lane_types(inst.ty)?);
        let from = function.ty(operands[0]);
        let mut lanes =
            operands.iter().map(|&operand| self.operand(operand)).collect::<Encoded<Vec<_>>>()?;
        let poison = || Lane::constant(self.terms, self.layout, inst.ty.element(), &Scalar::Poison);
        let member = || shape::member_lanes(function, value).ok_or("a type that is too big");
        let is_at = |index: Lane<'t>, position: usize| {
            let wide = index.value.resize(index.value.width().max(32), false);
            wide.equals(wide.literal(position as i128))
        };
        Ok(match (inst.op, &mut lanes[..]) {
            (Op::Freeze, [x]) => {
                let settled = self.rechoose(x, false).into_iter().zip(types);
                settled.map(|(lane, ty)| self.freeze(ty, lane)).collect()
            }
            (Op::ExtractValue, [whole, ..]) => whole[member()?].to_vec(),
            (Op::InsertValue, [whole, part, ..]) => {
                whole[member()?].copy_from_slice(part);
                std::mem::take(whole)
            }
            (Op::ExtractElement, [vector, index]) => {
                let pick = |others, (at, &lane)| Lane::choose(is_at(index[0], at), lane, others);
                vec![vector.iter().enumerate().fold(poison(), pick).poisoned_if(index[0].poison)]
            }
            (Op::InsertElement, [vector, new, index]) => {
                let is_bad = index[0].poison
                    | !self.terms.any((0..vector.len()).map(|at| is_at(index[0], at)));
                let set =
                    |(at, &old)| Lane::choose(is_at(index[0], at), new[0], old).poisoned_if(is_bad);
                vector.iter().enumerate().map(set).collect()
            }
            (Op::ShuffleVector, [first, second, _]) => {
                let mask = shape::constant_lanes(function, operands[2])
                    .ok_or("a mask that is not plain")?;
                let both = [&first[..], &second[..]].concat();
                let pick = |index: &Scalar| both.get(index.int()?.to_u32()? as usize).copied();
                mask.iter().map(|index| pick(index).unwrap_or_else(poison)).collect()
            }
            (Op::BitCast, [x]) if from.width() != inst.ty.width() => self.regroup(x, inst.ty),
            _ => {
                let strides = match inst.op {
                    Op::GetElementPtr => self.strides(value)?,
                    _ => Vec::new(),
                };
                let lane = |index: usize| {
                    let operands: Vec<_> =
                        lanes.iter().map(|lanes| lanes[index.min(lanes.len() - 1)]).collect();
                    self.check_size()?;
                    self.lane(inst, from, &strides, &operands)
                };
                (0..types.len()).map(lane).collect::<Encoded<_>>()?
            }
        })
    }

    fn strides(&self, gep: Value) -> Encoded<Vec<shape::Stride>> {
        let is_fixed = |&ty: &Type| !shape::has_scalable(self.function, ty);
        let strides = self
            .function
            .element_type(gep)
            .filter(is_fixed)
            .and(shape::strides(self.function, gep));
        Ok(strides.ok_or("a `getelementptr` over a type with no fixed size")?)
    }

    fn lane(
        &mut self,
        inst: Inst,
        from: Type,
        strides: &[shape::Stride],
        operands: &[Lane<'t>],
    ) -> Encoded<Lane<'t>> {
        let result = match (inst.op, operands) {
            (Op::Select, &[condition, yes, no]) => {
                let chosen = Lane::choose(!condition.value.is_zero(), yes, no);
                return Ok(self.apply_fast_math(inst.flags, chosen.poisoned_if(condition.poison)));
            }
            (Op::GetElementPtr, _) => return Ok(self.offset_lane(inst, strides, operands)),
            _ if from.is_ptr() || inst.ty.is_ptr() => self.pointer_lane(inst, from, operands)?,
            _ if from.is_float() || inst.ty.is_float() => self.float_lane(inst, from, operands)?,
            (Op::BitCast, &[x]) => x,
            _ => self.int_lane(inst, operands)?,
        };
        Ok(result.poisoned_if(self.terms.any(operands.iter().map(|lane| lane.poison))))
    }

    fn freeze(&mut self, ty: Type, lane: Lane<'t>) -> Lane<'t> {
        let no = self.terms.bool(false);
        let mut guesses = [lane.bits(), lane.extra].into_iter();
        let any =
            Lane::unknown(self.layout, ty, no, |_, _| self.choice(guesses.next().unwrap_or(no)));
        Lane { poison: no, ..Lane::choose(lane.poison, any, lane) }
    }

    /// The bits of `lanes`, which hold no pointers, as lanes of type `to`. Poison spreads to the
    /// lanes that it overlaps.
    pub fn regroup(&self, lanes: &[Lane<'t>], to: Type) -> Lanes<'t> {
        let mut lowest_first = lanes.to_vec();
        if self.layout.is_big_endian() {
            lowest_first.reverse();
        }
        let (old, new) = (lanes[0].bits().width(), shape::lane_width(self.layout, to));
        let lane = |index: u32| {
            let (start, end) = (index * new, (index + 1) * new);
            let overlapped =
                (start / old..end.div_ceil(old)).map(|at| (at * old, lowest_first[at as usize]));
            let pieces = overlapped.clone().map(|(first, lane)| {
                let low = start.max(first);
                lane.bits().extract(low - first, end.min(first + old) - low)
            });
            let bits = pieces.reduce(|low, high| high.concat(low)).expect("a lane has bits");
            Lane::from_bits(
                to.element(),
                bits,
                self.terms.any(overlapped.map(|(_, lane)| lane.poison)),
            )
        };
        let mut result: Lanes<'t> = (0..lanes.len() as u32 * old / new).map(lane).collect();
        if self.layout.is_big_endian() {
            result.reverse();
        }
        result
    }
}
