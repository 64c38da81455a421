//! Instructions whose lanes follow from those of their operands, as terms.

use castopt_ir::{
    CastOp, Class, ControlOp, Family, Flags, Inst, MemoryOp, MoveOp, Op, Scalar, Type, Value,
};

use super::encode::{Encoded, Encoder, Lanes};
use super::float::sign;
use super::term::Sort;
use super::value::Lane;
use crate::shape;

impl<'t> Encoder<'_, 't> {
    /// An instruction, or the constant cast `value`, whose lanes follow from its operands'.
    pub(super) fn compute(
        &mut self,
        inst: Inst,
        value: Value,
        operands: &[Value],
    ) -> Encoded<Lanes<'t>> {
        let (function, types) = (self.function, self.lane_types(inst.ty)?);
        let from = function.ty(operands[0]);
        let mut lanes =
            operands.iter().map(|&operand| self.operand(operand)).collect::<Encoded<Vec<_>>>()?;
        Ok(match inst.op.family() {
            Family::Move(op) => self.moved(op, inst, value, types, &mut lanes)?,
            Family::Cast(CastOp::BitCast) if from.width() != inst.ty.width() => {
                self.regroup(&lanes[0], inst.ty)
            }
            Family::Cast(op) => self.each(&lanes, |this, x| this.cast(op, inst, from, x[0]))?,
            Family::Int(op) => self.each(&lanes, |this, x| Ok(this.int_lane(op, inst, from, x)))?,
            Family::Float(op) => self.each(&lanes, |this, x| Ok(this.float_lane(op, inst, x)))?,
            Family::Overflow(op) => {
                let (wrapping, signed) = (op.operator(), inst.op.is(Class::SIGNED));
                let plain = Inst::new(wrapping.op(), from);
                let wrapped =
                    self.each(&lanes, |this, x| Ok(this.int_lane(wrapping, plain, from, x)));
                // It overflows just where the flag would make it poison.
                let checked = plain.with_flags(if signed { Flags::NSW } else { Flags::NUW });
                let overflows = self.each(&lanes, |this, x| {
                    let overflows = this.int_lane(wrapping, checked, from, x).poison;
                    Ok(Lane::new(overflows.to_bit(), this.terms.bool(false)))
                });
                [wrapped?, overflows?].concat()
            }
            Family::Reduce(op) => {
                let step = Inst::new(op.operator().op(), inst.ty);
                let combine = |all: Lane<'t>, next: Lane<'t>| {
                    let lane = self.int_lane(op.operator(), step, inst.ty, &[all, next]);
                    lane.poisoned_if(all.poison | next.poison)
                };
                Vec::from_iter(lanes[0].iter().copied().reduce(combine))
            }
            Family::Control(ControlOp::Expect) => lanes.swap_remove(0),
            Family::Memory(MemoryOp::GetElementPtr) => {
                let strides = self.strides(value)?;
                self.each(&lanes, |this, x| Ok(this.offset_lane(inst, &strides, x)))?
            }
            Family::Memory(_) | Family::Control(_) | Family::Carried(_) | Family::Leaf(_) => {
                return Err(format!("`{}`", inst.op));
            }
        })
    }

    /// What `lane` makes of each lane of the operands, or poison where one of them is.
    fn each(
        &mut self,
        operands: &[Lanes<'t>],
        mut lane: impl FnMut(&mut Self, &[Lane<'t>]) -> Encoded<Lane<'t>>,
    ) -> Encoded<Lanes<'t>> {
        let in_lane = |index: usize| {
            let operands = Vec::from_iter(operands.iter().map(|it| it[index.min(it.len() - 1)]));
            self.check_size()?;
            let poison = self.terms.any(operands.iter().map(|lane| lane.poison));
            Ok(lane(self, &operands)?.poisoned_if(poison))
        };
        (0..operands.iter().map(Vec::len).max().unwrap_or(0)).map(in_lane).collect()
    }

    fn moved(
        &mut self,
        op: MoveOp,
        inst: Inst,
        value: Value,
        types: Vec<Type>,
        operands: &mut [Lanes<'t>],
    ) -> Encoded<Lanes<'t>> {
        let function = self.function;
        let poison = || Lane::constant(self.terms, self.layout, inst.ty.element(), &Scalar::Poison);
        let member = || shape::member_lanes(function, value).ok_or("a type that is too big");
        let is_at = |index: Lane<'t>, position: usize| {
            let wide = index.value.resize(index.value.width().max(32), false);
            wide.equals(wide.literal(position as i128))
        };
        let (first, rest) = operands.split_first_mut().ok_or("a `phi` with no inputs")?;
        Ok(match op {
            MoveOp::Phi => return Err(format!("`{}`", Op::Phi)),
            MoveOp::Select => {
                self.check_size()?;
                let pick = |(index, (&yes, &no))| {
                    let condition: Lane<'t> = first[usize::min(index, first.len() - 1)];
                    let chosen = Lane::choose(!condition.value.is_zero(), yes, no);
                    self.apply_fast_math(inst.flags, chosen.poisoned_if(condition.poison))
                };
                rest[0].iter().zip(&rest[1]).enumerate().map(pick).collect()
            }
            MoveOp::Blend => {
                let pick = |((&no, &yes), &mask): (_, &Lane<'t>)| {
                    Lane::choose(sign(mask), yes, no).poisoned_if(mask.poison)
                };
                first.iter().zip(&rest[0]).zip(&rest[1]).map(pick).collect()
            }
            MoveOp::Freeze => {
                let settled = self.rechoose(first, false).into_iter().zip(types);
                settled.map(|(lane, ty)| self.freeze(ty, lane)).collect()
            }
            MoveOp::ExtractValue => first[member()?].to_vec(),
            MoveOp::InsertValue => {
                first[member()?].copy_from_slice(&rest[0]);
                std::mem::take(first)
            }
            MoveOp::ExtractElement => {
                let index = rest[0][0];
                let pick = |others, (at, &lane)| Lane::choose(is_at(index, at), lane, others);
                vec![first.iter().enumerate().fold(poison(), pick).poisoned_if(index.poison)]
            }
            MoveOp::InsertElement => {
                let (new, index) = (rest[0][0], rest[1][0]);
                let is_bad =
                    index.poison | !self.terms.any((0..first.len()).map(|at| is_at(index, at)));
                let set = |(at, &old)| Lane::choose(is_at(index, at), new, old).poisoned_if(is_bad);
                first.iter().enumerate().map(set).collect()
            }
            MoveOp::ShuffleVector => {
                let mask = shape::constant_lanes(function, function.operands(value)[2])
                    .ok_or("a mask that is not plain")?;
                let both = [&first[..], &rest[0][..]].concat();
                let pick = |index: &Scalar| both.get(index.int()?.to_u32()? as usize).copied();
                mask.iter().map(|index| pick(index).unwrap_or_else(poison)).collect()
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

    /// A cast that keeps the lanes, apart from the poison of its operand.
    fn cast(&mut self, op: CastOp, inst: Inst, from: Type, x: Lane<'t>) -> Encoded<Lane<'t>> {
        let (to, flags, no) = (inst.ty, inst.flags, self.terms.bool(false));
        let space = from.address_space().or(to.address_space()).unwrap_or(0);
        let pointer = self.layout.pointer(space);
        let is_negative = || self.flagged(flags, Flags::NNEG, || x.value.is_negative());
        Ok(match op {
            CastOp::Trunc => {
                let poison = self.wraps(flags, |signed| !x.value.fits(to.width(), signed));
                Lane::new(x.value.extract(0, to.width()), poison)
            }
            CastOp::ZExt => Lane::new(x.value.resize(to.width(), false), is_negative()),
            CastOp::SExt => Lane::new(x.value.resize(to.width(), true), no),
            CastOp::FPToUI | CastOp::FPToSI => self.float_to_int(inst, x.value),
            CastOp::UIToFP | CastOp::SIToFP => {
                let poison = is_negative();
                self.int_to_float(inst, x).poisoned_if(poison)
            }
            CastOp::FPTrunc | CastOp::FPExt => self.resize_float(inst, x),
            CastOp::PtrToInt | CastOp::PtrToAddr | CastOp::IntToPtr if !pointer.integral => {
                return Err(format!("`{}` of a non-integral pointer", inst.op));
            }
            CastOp::PtrToInt => Lane::new(x.value.resize(to.width(), false), no),
            CastOp::PtrToAddr => {
                Lane::new(x.value.extract(0, pointer.index_bits).resize(to.width(), false), no)
            }
            CastOp::IntToPtr => Lane::from_bits(to, x.value.resize(pointer.bits, false), no),
            CastOp::BitCast if to.is_ptr() => x,
            CastOp::BitCast => Lane::from_bits(to, x.bits(), no),
            CastOp::AddrSpaceCast => {
                let name = format!("cast from {space} to {:?}", to.address_space());
                let sort = Sort::Bits(shape::lane_width(self.layout, to));
                Lane { value: self.terms.unknown(&name, &[x.value], sort), ..x }
            }
        })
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
