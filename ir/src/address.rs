//! What each index of a `getelementptr` steps over.

use crate::{Compound, Function, Type, Value};

/// What one index of a `getelementptr` adds to the address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stride {
    /// The index times the size of this type.
    Elements(Type),
    /// The index times the size of this type, which is a lane of a vector.
    Lanes(Type),
    /// The offset of this field in this struct type.
    Field(Type, usize),
}

impl Function {
    /// Each index of a `getelementptr` with its stride; `None` for one that names no member.
    pub fn strides(&self, gep: Value) -> impl Iterator<Item = Option<(Value, Stride)>> {
        let mut inner = self.element_type(gep);
        self.operands(gep).iter().skip(1).enumerate().map(move |(place, &index)| {
            let outer = inner?;
            let (member, stride) = match self.types.get(outer) {
                _ if place == 0 => (outer, Stride::Elements(outer)),
                Some(&Compound::Array { element, .. }) => (element, Stride::Elements(element)),
                Some(Compound::Struct { fields, .. }) => {
                    let field = self.int(index)?.to_u32()? as usize;
                    (*fields.get(field)?, Stride::Field(outer, field))
                }
                _ => (outer.element(), Stride::Lanes(outer.element())),
            };
            inner = Some(member);
            Some((index, stride))
        })
    }
}
