//! The instructions that make one pointer from another.

use std::ops::Range;

use castopt_ir::{DataLayout, Flags, Inst, Int, Scalar, Type};

use super::compute::Lanes;
use super::memory::Memory;
use super::steps::Operation;
use crate::lane::{Lane, Tag};
use crate::shape::{self, Stride};

impl Memory<'_> {
    /// `getelementptr`.
    pub fn offset(&self, layout: &DataLayout, gep: &Operation, operands: &[&[Lane]]) -> Lanes {
        let in_lane = |index: usize| {
            let mut operands = operands.iter().map(|lanes| &lanes[index.min(lanes.len() - 1)]);
            self.offset_lane(layout, gep, operands.next()?, operands)
        };
        (0..shape::lane_count(gep.inst.ty))
            .map(|index| in_lane(index).unwrap_or(Lane::POISON))
            .collect()
    }

    /// `None` is poison.
    fn offset_lane<'a>(
        &self,
        layout: &DataLayout,
        gep: &Operation,
        base: &Lane,
        indices: impl Iterator<Item = &'a Lane>,
    ) -> Option<Lane> {
        let Inst { ty, flags, .. } = gep.inst;
        let spec = layout.pointer(ty.address_space()?);
        let (bits, width) = (base.scalar.to_bits(spec.bits)?, spec.index_bits);
        let (nusw, nuw) =
            (flags.intersects(Flags::INBOUNDS | Flags::NUSW), flags.contains(Flags::NUW));
        let breaks =
            |overflows: &dyn Fn(bool) -> bool| nusw && overflows(true) || nuw && overflows(false);
        let object = self.object(base, gep.reach?).filter(|_| flags.contains(Flags::INBOUNDS));
        // Whichever object it is, it does not reach null.
        let shuns_null = flags.contains(Flags::INBOUNDS) && !gep.reach?.null_is_valid;
        let is_outside = |address: &Int| {
            let holds = |object: &Range<u64>, at| (object.start..=object.end).contains(&at);
            shuns_null && address.is_zero()
                || object
                    .as_ref()
                    .is_some_and(|object| !address.to_u64().is_some_and(|at| holds(object, at)))
        };
        let (mut address, mut total) = (bits.trunc(width), Int::zero(width));
        for (index, stride) in indices.zip(&gep.strides) {
            let (index, scale) = match *stride {
                Stride::Scaled(scale) => (index.scalar.int()?.clone(), scale),
                Stride::Field(offset) => (Int::new(width, 1), offset),
            };
            let (count, scale) = (index.sext(width), Int::new(width, scale.into()));
            let step = &count * &scale;
            let next = &address + &step;
            let poison = breaks(&|signed| !index.fits(width, signed))
                || breaks(&|signed| count.mul_overflows(&scale, signed))
                || breaks(&|signed| total.add_overflows(&step, signed))
                || breaks(&|signed| {
                    next.compare(&address, false).is_lt() != (signed && step.is_negative())
                })
                || !step.is_zero() && (is_outside(&address) || is_outside(&next));
            if poison {
                return None;
            }
            (address, total) = (next, total + step);
        }
        let bits = bits.lshr(width).shl(width) | address.zext(spec.bits);
        Some(Lane { scalar: Scalar::from_bits(ty, bits), tag: base.tag })
    }

    /// `addrspacecast`, on a target where all spaces start at the same byte.
    pub fn cast_space(&self, layout: &DataLayout, to: Type, pointers: &[Lane]) -> Lanes {
        let width = shape::lane_width(layout, to);
        let cast = |pointer: &Lane| match pointer.scalar.int() {
            Some(bits) => Lane {
                scalar: Scalar::from_bits(to, bits.zext(width)),
                tag: if bits.fits(width, false) { pointer.tag } else { Tag::Lost },
            },
            None => pointer.clone(),
        };
        pointers.iter().map(cast).collect()
    }
}
