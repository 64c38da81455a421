//! Instructions whose lanes follow from those of their operands, as terms.

use castopt_ir::{Inst, Op, Scalar, Type, Value};

use super::encode::{Encoded, Encoder, Lanes};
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
