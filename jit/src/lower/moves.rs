//! The instructions that pass on parts of their operands.

use castopt_ir::{Compound, MoveOp, Scalar, Type, Value};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self, InstBuilder, types};
use smallvec::smallvec;

use super::{Lowered, Lowering, Parts};
use crate::Unsupported;
use crate::shape::lanes;

impl Lowering<'_> {
    pub(super) fn moved(&mut self, op: MoveOp, ty: Type, operands: &[Value]) -> Lowered<Parts> {
        let mut first = self.parts(operands[0])?;
        Ok(match op {
            MoveOp::Phi => unreachable!("a phi is a parameter of its block"),
            MoveOp::Freeze => first,
            MoveOp::Select => {
                let pairs = self.parts(operands[1])?.into_iter().zip(self.parts(operands[2])?);
                pairs.zip(first.iter().cycle()).map(|((a, b), &c)| self.select(c, a, b)).collect()
            }
            MoveOp::Blend => {
                let pairs = self.parts(operands[1])?.into_iter().zip(first);
                let lanes = pairs.zip(self.parts(operands[2])?).map(|((a, b), mask)| {
                    let bits = self.retyped(mask, types::I32);
                    let sign = self.ins().ushr_imm_u(bits, 31);
                    self.select(sign, a, b)
                });
                lanes.collect()
            }
            MoveOp::ExtractElement => {
                let mut picked = first[0];
                for (lane, &x) in first.iter().enumerate().skip(1) {
                    picked = self.if_lane(operands[1], lane, x, picked)?;
                }
                smallvec![picked]
            }
            MoveOp::InsertElement => {
                let new = self.value(operands[1])?;
                let lanes = first.iter().enumerate();
                lanes
                    .map(|(lane, &old)| self.if_lane(operands[2], lane, new, old))
                    .collect::<Lowered<_>>()?
            }
            MoveOp::ShuffleVector => {
                first.extend(self.parts(operands[1])?);
                let mask = self.function.constant(operands[2]).and_then(|mask| mask.scalars());
                let pick = |lane: &Scalar| match lane {
                    Scalar::Int(index) => first[index.to_u32().unwrap_or(0) as usize],
                    _ => first[0],
                };
                mask.ok_or(Unsupported::Constant)?
                    .iter()
                    .cycle()
                    .take(lanes(ty))
                    .map(pick)
                    .collect()
            }
            MoveOp::ExtractValue => {
                let start = self.member_start(operands[0], &operands[1..])?;
                first[start..][..self.shapes.parts(ty)?.len()].into()
            }
            MoveOp::InsertValue => {
                let (start, member) =
                    (self.member_start(operands[0], &operands[2..])?, self.parts(operands[1])?);
                first[start..][..member.len()].copy_from_slice(&member);
                first
            }
        })
    }

    /// Cranelift's optimizer makes minima and maxima of selects, and has none for 128 bits.
    pub(super) fn select(&mut self, condition: ir::Value, a: ir::Value, b: ir::Value) -> ir::Value {
        if self.type_of(a) != types::I128 {
            return self.ins().select(condition, a, b);
        }
        let (a, b) = (self.ins().isplit(a), self.ins().isplit(b));
        let [low, high] = [(a.0, b.0), (a.1, b.1)].map(|(a, b)| self.select(condition, a, b));
        self.ins().iconcat(low, high)
    }

    /// `then` if the operand `index` is `lane`, or else `otherwise`.
    fn if_lane(
        &mut self,
        index: Value,
        lane: usize,
        then: ir::Value,
        otherwise: ir::Value,
    ) -> Lowered {
        if let Some(index) = self.literal(index) {
            return Ok(if index == lane as u64 { then } else { otherwise });
        }
        let index = self.resized(index, types::I32, false)?;
        let is_lane = self.ins().icmp_imm_u(IntCC::Equal, index, lane as i64);
        Ok(self.select(is_lane, then, otherwise))
    }

    /// How many parts of an aggregate come before the member at the end of `path`.
    fn member_start(&self, aggregate: Value, path: &[Value]) -> Lowered<usize> {
        let (mut ty, mut start) = (self.function.ty(aggregate), 0);
        let count = |ty| self.shapes.parts(ty).map(|parts| parts.len());
        for &index in path {
            let index = self.literal(index).ok_or(Unsupported::Constant)? as usize;
            (ty, start) = match self.function.types.get(ty) {
                Some(&Compound::Array { element, .. }) => {
                    (element, start + index * count(element)?)
                }
                Some(Compound::Struct { fields, .. }) => {
                    let before = fields[..index].iter().map(|&field| count(field));
                    (fields[index], start + before.sum::<Lowered<usize>>()?)
                }
                _ => return Err(Unsupported::Type(ty)),
            };
        }
        Ok(start)
    }
}
