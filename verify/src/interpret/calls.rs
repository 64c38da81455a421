//! Calls to functions outside the program: recorded, and answered with made-up results.

use std::hash::BuildHasher;

use castopt_ir::eval::Stop;
use castopt_ir::{Effects, Function, Inst, Int, Op, Scalar, Type, Value};
use fastrand::Rng;
use rustc_hash::FxBuildHasher;

use super::State;
use super::bytes::Byte;
use super::compute::Lanes;
use super::memory::Outside;
use crate::lane::{Lane, Tag};
use crate::{sample, shape};

/// A callee that writes memory is taken to write this many bytes through each pointer argument.
const WRITTEN_BYTES: u64 = 16;

/// A call that the world outside can see.
#[derive(Clone, Debug)]
pub(crate) struct Call {
    /// The callee as people read it.
    pub callee: String,
    /// The callee, then each argument, with the type of each lane.
    pub operands: Vec<(Vec<Type>, Vec<Lane>)>,
    /// What the callee could read: the memory outside, and the `alloca`s that it is given.
    pub memory: Option<(Outside, Vec<Byte>)>,
}

impl State<'_> {
    /// The one use that the world outside makes of a value.
    fn settle(&mut self, function: &Function, ty: Type, lanes: &[Lane]) -> Result<Lanes, Stop> {
        if self.settles_undef {
            self.observe(function, ty, lanes)
        } else {
            self.recompute(function, lanes)
        }
    }

    /// A value as it leaves the program. A pointer to an `alloca` becomes one more than its offset,
    /// since the address depends on what other `alloca`s there are.
    pub(super) fn export(
        &mut self,
        function: &Function,
        ty: Type,
        lanes: &[Lane],
    ) -> Result<Lanes, Stop> {
        let mut lanes = self.settle(function, ty, lanes)?;
        let is_compared = self.memory.outside.is_some();
        for lane in lanes.iter_mut().filter(|_| is_compared) {
            if let (Tag::Local(index), Scalar::Int(address)) = (lane.tag, &lane.scalar) {
                let before = self.memory.local(index).0 - 1;
                let offset = address - Int::new(address.width(), before.into());
                *lane = Lane { scalar: offset.into(), tag: Tag::Local(0) };
            }
        }
        Ok(lanes)
    }

    /// Records a volatile access or a `resume` as a call, since it too must be made in its turn.
    /// What stands for the callee is the opcode and the size of the result.
    pub(super) fn show(
        &mut self,
        function: &Function,
        inst: Value,
        operands: &[&[Lane]],
    ) -> Result<(), Stop> {
        let Inst { op, ty, .. } = function.inst(inst);
        let kind = [op as u64, shape::size(function, ty).unwrap_or(0)];
        let kind = kind.map(|number| Lane::new(Int::new(64, number.into())));
        let mut call = Call {
            callee: if op == Op::Resume { op.to_string() } else { format!("a volatile {op}") },
            operands: vec![(vec![Type::I64; 2], kind.into())],
            memory: None,
        };
        for (&value, lanes) in function.operands(inst).iter().zip(operands) {
            let ty = function.ty(value);
            let types = shape::lane_types(function, ty).ok_or(Stop::Unknown)?;
            call.operands.push((types, self.export(function, ty, lanes)?.to_vec()));
        }
        self.calls.push(call);
        Ok(())
    }

    /// Calls a function that the program does not define, filling in the rest of `call`.
    pub(super) fn call_outside(
        &mut self,
        function: &Function,
        inst: Value,
        mut call: Call,
        operands: &[&[Lane]],
        seed: u64,
    ) -> Result<Lanes, Stop> {
        let mut settled = Vec::new();
        let passed = function.operands(inst).iter().filter(|&&it| function.ty(it) != Type::LABEL);
        for (&value, lanes) in passed.zip(operands) {
            let ty = function.ty(value);
            let types = shape::lane_types(function, ty).ok_or(Stop::Unknown)?;
            let lanes = self.settle(function, ty, lanes)?;
            call.operands.push((types, self.export(function, ty, &lanes)?.to_vec()));
            settled.push(lanes);
        }
        if call.operands[0].1[0].address().is_none_or(|callee| callee == 0) {
            return Err(Stop::Undefined("the callee is poison, undef or null"));
        }
        let effects = function.effects(inst);
        let mut rng = Rng::with_seed(if effects.is_removable() {
            // Equal arguments give equal results; a loose one may rightly differ between two runs.
            let lanes = || call.operands.iter().flat_map(|(_, lanes)| lanes);
            self.choices.incomplete |=
                lanes().any(|lane| lane.scalar.to_bits(1).is_none() || lane.is_loose_nan());
            lanes().fold(seed, |hash, lane| FxBuildHasher.hash_one((hash, &lane.scalar)))
        } else {
            FxBuildHasher.hash_one((seed, self.calls.len()))
        });
        if !effects.is_removable() {
            if self.calls_have_effects {
                self.share_memory(&mut call, effects, &settled[1..], &mut rng);
            }
            self.fuel =
                self.fuel.saturating_sub(call.memory.as_ref().map_or(0, |(outside, locals)| {
                    (outside.written.len() + locals.len()) as u64 / 8
                }));
            self.calls.push(call);
            self.is_unwinding =
                self.calls_have_effects && function.op(inst) == Op::Invoke && rng.u8(..3) == 0;
        }
        let types = shape::lane_types(function, function.ty(inst)).ok_or(Stop::Unknown)?;
        let result = |ty| match rng.u8(..16) {
            0 => Scalar::Poison,
            1 | 2 => Scalar::zero(ty),
            _ => sample::random(&mut rng, shape::layout(function), ty),
        };
        Ok(types.into_iter().map(result).map(Lane::new).collect())
    }

    /// The value of a `landingpad`, which the calls so far decide.
    pub(super) fn exception(&mut self, function: &Function, pad: Value) -> Result<Lanes, Stop> {
        let seed = self.memory.outside.as_ref().ok_or(Stop::Unknown)?.seed;
        let mut rng = Rng::with_seed(FxBuildHasher.hash_one((self.calls.len(), seed)));
        let types = shape::lane_types(function, function.ty(pad)).ok_or(Stop::Unknown)?;
        let lane = |ty| Lane::new(sample::random(&mut rng, shape::layout(function), ty));
        Ok(types.into_iter().map(lane).collect())
    }

    /// Notes the memory that a call can read, and changes some that it can write.
    fn share_memory(
        &mut self,
        call: &mut Call,
        effects: Effects,
        arguments: &[Lanes],
        rng: &mut Rng,
    ) {
        let Some(outside) = self.memory.outside.clone() else { return };
        let mut locals = Vec::new();
        let pointers = arguments.iter().zip(&call.operands[1..]).enumerate();
        for (position, (lanes, _)) in
            pointers.filter(|(_, (_, (types, _)))| types.iter().any(|ty| ty.is_ptr()))
        {
            let mut rng = Rng::with_seed(rng.get_seed() ^ position as u64);
            let Some(start) = lanes[0].address() else {
                self.choices.incomplete = true;
                continue;
            };
            let count = if effects.contains(Effects::WRITES) { WRITTEN_BYTES } else { 0 };
            let writes = (start..start.saturating_add(count))
                .map(|address| (address, Byte::Defined(rng.u8(..), Tag::None)));
            if let Tag::Local(index) = lanes[0].tag {
                let (first, bytes) = self.memory.local(index);
                locals.extend_from_slice(bytes);
                for (address, byte) in writes {
                    if let Some(old) = bytes.get_mut(address.wrapping_sub(first) as usize) {
                        *old = byte;
                    }
                }
            } else if let Some(outside) = &mut self.memory.outside {
                outside.written.extend(writes);
            }
        }
        call.memory = effects.contains(Effects::READS).then_some((outside, locals));
    }
}
