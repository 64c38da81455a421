//! Whether the values, blocks and types that a builder is given are its own.

use super::{BuildError, Builder, Built};
use crate::{Block, Compound, Format, Kind, Op, Type, Value};

impl Builder {
    /// The type of an operand. A `Value` is just an index, so one from another builder shows only
    /// if here it is out of range, or is something that cannot be an operand.
    pub(super) fn type_of(&self, value: Value) -> Built<Type> {
        let ty = self.function.nodes.get(value).map(|node| node.inst.ty);
        ty.filter(|&ty| ty != Type::VOID && ty != Type::LABEL && !self.is_slot(value))
            .ok_or(BuildError::Foreign { value, block: self.block })
    }

    pub(super) fn label(&self, block: Block) -> Built {
        let data = self.function.blocks.get(block);
        data.map(|data| data.label).ok_or(BuildError::ForeignBlock(block))
    }

    pub(super) fn check_operands(&self, op: Op, operands: &[Value]) -> Built<()> {
        let takes_labels = matches!(op.format(), Format::Branch | Format::Switch | Format::Phi);
        let is_label = |it| self.function.nodes.get(it).is_some_and(|it| it.inst.op == Op::Label);
        let mut values = operands.iter().filter(|&&operand| !(takes_labels && is_label(operand)));
        values.try_for_each(|&value| self.type_of(value).map(drop))
    }

    pub(super) fn check_value_type(&mut self, ty: Type) -> Built<()> {
        match ty.kind() {
            Kind::Int(_) | Kind::Float(_) | Kind::Ptr(_) => self.check_pool(ty),
            Kind::Compound(_) if !ty.is_vector() => self.check_pool(ty),
            _ => Err(BuildError::NotAValueType(ty)),
        }
    }

    pub(super) fn check_result_type(&mut self, ty: Type) -> Built<()> {
        if ty == Type::VOID { Ok(()) } else { self.check_value_type(ty) }
    }

    /// Checks that the pool has `ty`, and that each of its types is made of earlier ones.
    pub(super) fn check_pool(&mut self, ty: Type) -> Built<()> {
        let id = |ty: Type| Some(ty.compound_id().or(ty.pointee())?.0 as usize);
        let Some(wanted) = id(ty) else { return Ok(()) };
        while self.checked_types <= wanted {
            let is_earlier = |&part: &Type| id(part).is_none_or(|id| id < self.checked_types);
            let is_own = match self.function.types.own.get(self.checked_types) {
                Some(Compound::Array { element, .. } | Compound::Pointee(element)) => {
                    is_earlier(element)
                }
                Some(Compound::Struct { fields, .. }) => fields.iter().all(is_earlier),
                Some(Compound::Named { body, .. }) => body.iter().all(is_earlier),
                Some(Compound::Function { result, params, .. }) => {
                    params.iter().chain([result]).all(is_earlier)
                }
                Some(Compound::Target { .. }) => true,
                None => false,
            };
            if !is_own {
                return Err(BuildError::ForeignType);
            }
            self.checked_types += 1;
        }
        Ok(())
    }
}
