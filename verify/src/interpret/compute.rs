//! Evaluation, with the choices that LangRef leaves open: undef, `freeze`, NaNs and `nsz`.

use castopt_ir::eval::{self, Stop};
use castopt_ir::{Effects, Flags, Float, Function, Inst, Op, Scalar, Type};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::State;
use super::steps::Operation;
use crate::lane::{Lane, Tag};
use crate::shape;

pub(super) type Lanes = SmallVec<[Lane; 2]>;

/// A computation that rests on undef repeats at most this many instructions at each use.
const MAX_THUNK_SIZE: u32 = 64;

/// An instruction with an undef among its operands, which may give another value at each use.
#[derive(Clone, Debug)]
pub(super) struct Thunk {
    operation: Operation,
    operands: Vec<Vec<Lane>>,
    size: u32,
}

/// Whether a `shufflevector` puts one undef lane in two places.
fn copies_undef(op: Op, operands: &[&[Lane]]) -> bool {
    let (Op::ShuffleVector, [first, second, mask]) = (op, operands) else { return false };
    let picked = mask.iter().filter_map(|index| Some(index.scalar.int()?.to_u32()? as usize));
    let lane = |index: usize| first.get(index).or_else(|| second.get(index - first.len()));
    let mut seen = FxHashSet::default();
    picked.filter(|&index| lane(index).is_some_and(Lane::is_undef)).any(|index| !seen.insert(index))
}

impl State<'_> {
    /// The lanes of a pure instruction of `function`.
    pub(super) fn compute(
        &mut self,
        function: &Function,
        operation: &Operation,
        operands: &[&[Lane]],
    ) -> Result<Lanes, Stop> {
        let inst = operation.inst;
        if inst.op == Op::Freeze {
            return self.freeze(function, inst.ty, operands[0]);
        }
        let reads_undef = |(index, lanes): (usize, &&[Lane])| {
            lanes.iter().any(Lane::is_undef) && !eval::only_moves(inst.op, index)
        };
        // Two uses of one deferred value must not come to look like one.
        let joins_uses =
            operands.iter().filter(|lanes| lanes.iter().any(Lane::is_deferred)).count() > 1;
        if !(operands.iter().enumerate().any(reads_undef)
            || joins_uses
            || copies_undef(inst.op, operands))
        {
            return self.compute_defined(function, operation, operands);
        }
        let sizes = operands.iter().map(|lanes| {
            let sizes = lanes.iter().map(|lane| match lane.tag {
                Tag::Deferred { thunk, .. } => self.thunks[thunk as usize].size,
                _ => 0,
            });
            sizes.max().unwrap_or(0)
        });
        let size = 1 + sizes.sum::<u32>();
        let operands = operands.iter().map(|lanes| lanes.to_vec()).collect();
        let thunk = Thunk { operation: operation.clone(), operands, size };
        if size > MAX_THUNK_SIZE || inst.ty.width() == 0 && !inst.ty.is_ptr() {
            self.choices.incomplete = true;
            return self.repeat(function, &thunk);
        }
        if inst.op.effects().contains(Effects::TRAPS) {
            self.repeat(function, &thunk)?;
        }
        let tag = |lane| Tag::Deferred { thunk: self.thunks.len() as u32, lane: lane as u16 };
        let lanes =
            (0..shape::lane_count(inst.ty)).map(|i| Lane { scalar: Scalar::Undef, tag: tag(i) });
        let lanes = lanes.collect();
        self.thunks.push(thunk);
        Ok(lanes)
    }

    fn repeat(&mut self, function: &Function, thunk: &Thunk) -> Result<Lanes, Stop> {
        self.fuel = self.fuel.saturating_sub(1);
        let operation = &thunk.operation;
        let mut operands: SmallVec<[Lanes; 3]> = SmallVec::new();
        for (index, (lanes, &ty)) in thunk.operands.iter().zip(&operation.operand_types).enumerate()
        {
            // The copies that a shuffle makes of one undef must agree.
            let op = operation.inst.op;
            operands.push(
                if eval::only_moves(op, index) && (op != Op::ShuffleVector || index == 2) {
                    self.recompute(function, lanes)?
                } else {
                    self.observe(function, ty, lanes)?
                },
            );
        }
        let operands: SmallVec<[&[Lane]; 3]> = operands.iter().map(|lanes| &lanes[..]).collect();
        self.compute_defined(function, operation, &operands)
    }

    /// One use of a value: what rests on undef is computed afresh, but undef itself stays.
    pub(super) fn recompute(&mut self, function: &Function, lanes: &[Lane]) -> Result<Lanes, Stop> {
        let mut lanes: Lanes = lanes.into();
        while let Some(Tag::Deferred { thunk, .. }) =
            lanes.iter().map(|lane| lane.tag).find(|tag| matches!(tag, Tag::Deferred { .. }))
        {
            let fresh = self.repeat(function, &self.thunks[thunk as usize].clone())?;
            for lane in &mut lanes {
                if let Tag::Deferred { thunk: own, lane: index } = lane.tag
                    && own == thunk
                {
                    *lane = fresh[usize::from(index).min(fresh.len() - 1)].clone();
                }
            }
        }
        Ok(lanes)
    }

    /// One use of a value of type `ty`, with a value chosen for each undef.
    pub(super) fn observe(
        &mut self,
        function: &Function,
        ty: Type,
        lanes: &[Lane],
    ) -> Result<Lanes, Stop> {
        let mut lanes = self.recompute(function, lanes)?;
        self.choose_where(function, ty, &mut lanes, Lane::is_undef)?;
        Ok(lanes)
    }

    fn freeze(&mut self, function: &Function, ty: Type, lanes: &[Lane]) -> Result<Lanes, Stop> {
        let mut lanes = self.observe(function, ty, lanes)?;
        self.choose_where(function, ty, &mut lanes, |lane| lane.scalar == Scalar::Poison)?;
        Ok(lanes)
    }

    fn choose_where(
        &mut self,
        function: &Function,
        ty: Type,
        lanes: &mut [Lane],
        is_open: fn(&Lane) -> bool,
    ) -> Result<(), Stop> {
        if lanes.iter().any(is_open) {
            let types = shape::lane_types(function, ty).ok_or(Stop::Unknown)?;
            for (lane, ty) in lanes.iter_mut().zip(types).filter(|(lane, _)| is_open(lane)) {
                *lane = self.choices.value(shape::layout(function), ty).into();
            }
        }
        Ok(())
    }

    /// A value where poison, or a value that two uses see differently, is undefined behaviour.
    pub(super) fn require_defined(
        &mut self,
        function: &Function,
        lanes: &[Lane],
        otherwise: &'static str,
    ) -> Result<Lanes, Stop> {
        let one = self.recompute(function, lanes)?;
        let other = if self.memory.outside.is_none() && lanes.iter().any(Lane::is_deferred) {
            // A lone run tries no other choices, so its second look takes different ones.
            let usual = std::mem::take(&mut self.choices);
            self.choices.reset(Some(0));
            let other = self.recompute(function, lanes);
            self.choices = usual;
            other?
        } else {
            self.recompute(function, lanes)?
        };
        let is_open = |lane: &Lane| matches!(lane.scalar, Scalar::Poison | Scalar::Undef);
        if one != other || one.iter().any(is_open) {
            return Err(Stop::Undefined(otherwise));
        }
        Ok(one)
    }

    fn compute_defined(
        &mut self,
        function: &Function,
        operation: &Operation,
        operands: &[&[Lane]],
    ) -> Result<Lanes, Stop> {
        let (inst, from) = (operation.inst, operation.operand_types[0]);
        let layout = shape::layout(function);
        let mut lanes = Lanes::new();
        if inst.op == Op::PtrToInt {
            self.memory.expose(operands[0]);
        }
        match (inst.op, operands) {
            (Op::GetElementPtr, _) => return Ok(self.memory.offset(layout, operation, operands)),
            (Op::AddrSpaceCast, [pointers]) => {
                return Ok(self.memory.cast_space(layout, inst.ty, pointers));
            }
            // Only here does the sign of a zero operand show in a result that is not zero.
            (Op::FDiv | Op::CopySign, [first, second]) if inst.flags.contains(Flags::NSZ) => {
                let mut second: Lanes = (*second).into();
                second.iter_mut().for_each(|lane| self.loosen_zero(inst.flags, lane));
                eval::evaluate(layout, inst, from, &[first, &second], &mut lanes)?;
            }
            (Op::FMulAdd, _) => {
                let mut fused = Lanes::new();
                eval::evaluate(layout, Inst { op: Op::Fma, ..inst }, from, operands, &mut fused)?;
                eval::evaluate(layout, inst, from, operands, &mut lanes)?;
                for (lane, fused) in lanes.iter_mut().zip(fused) {
                    if *lane != fused && self.choices.flip() {
                        *lane = fused;
                    }
                }
            }
            _ => eval::evaluate(layout, inst, from, operands, &mut lanes)?,
        }
        if inst.ty.is_float() {
            for (index, lane) in lanes.iter_mut().enumerate() {
                self.loosen_nan(inst, operands, index, lane);
                self.loosen_zero(inst.flags, lane);
                self.choices.incomplete |= lane.is_undef() && inst.flags != Flags::NONE;
            }
        }
        Ok(lanes)
    }

    pub(super) fn loosen_zero(&mut self, flags: Flags, lane: &mut Lane) {
        if let Scalar::Float(x) = &mut lane.scalar
            && flags.contains(Flags::NSZ)
            && x.is_zero()
        {
            // Negating a `ppc_fp128` would flip its second double too, as no conversion does.
            let other =
                Float::from_f64(if x.is_negative() { 0.0 } else { -0.0 }).convert(x.format()).0;
            (*x, lane.tag) = (if self.choices.flip() { other } else { *x }, Tag::AnyZero);
        }
    }

    /// Marks lane `index` of a result if it is a NaN whose bits LangRef does not fix.
    fn loosen_nan(&mut self, inst: Inst, operands: &[&[Lane]], index: usize, lane: &mut Lane) {
        let Some(mut result) = lane.scalar.float() else { return };
        let inputs = || operands.iter().filter_map(|lanes| lanes[index].scalar.float());
        let passes_nan = matches!(inst.op, Op::MinNum | Op::MaxNum)
            && inputs().any(Float::is_signalling)
            && self.choices.flip();
        if passes_nan {
            result = Float::nan(result.format());
        }
        match inst.op {
            _ if !result.is_nan() => {}
            Op::FNeg => lane.tag = operands[0][index].tag,
            Op::FAbs | Op::CopySign if operands[0][index].tag != Tag::None => {
                lane.tag = Tag::AnyPayload;
            }
            op if eval::is_float_math(op) => {
                if self.exact_nans {
                    result = self.choose_nan(result, inputs());
                } else if self.memory.outside.is_some() {
                    // The result stands for all that it may be, and is signalling if one of those is.
                    let mut passed = inputs().map(|x| x.convert_unquieted(result.format()));
                    result = passed.find(|x| x.is_signalling()).unwrap_or(result);
                }
                *lane = Lane { scalar: result.into(), tag: Tag::AnyNan };
            }
            _ => {}
        }
    }

    /// Either sign, with no payload or with that of an operand, quieted or not.
    fn choose_nan(&mut self, usual: Float, operands: impl Iterator<Item = Float>) -> Float {
        let format = usual.format();
        let passed = operands.filter(|x| x.is_nan()).map(|x| x.convert_unquieted(format).abs());
        let mut options: SmallVec<[Float; 5]> = smallvec::smallvec![usual.abs()];
        for option in passed.flat_map(|x| [x.quieted(), x]).chain([Float::nan(format)]) {
            if !options.contains(&option) {
                options.push(option);
            }
        }
        options[self.choices.pick(options.len())]
            .with_sign(usual.is_negative() != self.choices.flip())
    }
}
