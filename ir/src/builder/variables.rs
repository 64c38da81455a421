//! Mutable variables. Each is a slot that is loaded and stored until `finish` promotes it.

use cranelift_entity::entity_impl;

use super::{BuildError, Builder, Built, Operand};
use crate::{Constant, Expected, Inst, Op, Type, TypeError, Value};

/// A mutable variable of one [`Builder`].
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Variable(u32);
entity_impl!(Variable, "variable");

impl Builder {
    /// Declares a variable, which can then be set and read in any block. It is zero until it is set.
    ///
    /// ```
    /// use castopt_ir::{Builder, Op, Type};
    ///
    /// let mut b = Builder::new("pick", Type::I32);
    /// let (condition, then, end) = (b.param(Type::I1), b.block(), b.block());
    /// b.br_if(condition, then, end)?;
    ///
    /// b.switch_to(then);
    /// let x = b.variable(Type::I32)?;
    /// b.set(x, 7)?;
    /// b.br(end)?;
    ///
    /// b.switch_to(end);
    /// let result = b.get(x)?;
    /// b.ret(result)?;
    /// assert!(b.finish()?.to_string().contains("phi i32 [ 0, %1 ], [ 7, %2 ]"));
    /// # Ok::<(), castopt_ir::BuildError>(())
    /// ```
    pub fn variable(&mut self, ty: Type) -> Built<Variable> {
        self.check_value_type(ty)?;
        if !self.function.types.is_sized(ty) {
            return Err(BuildError::NotAValueType(ty));
        }
        let address = self.function.add_constant(Type::PTR, Constant::POISON);
        Ok(self.variables.push((address, ty)))
    }

    /// Sets a variable at the end of the current block, or before its terminator if it has one.
    pub fn set(&mut self, variable: Variable, value: impl Operand) -> Built<()> {
        let (address, ty) = self.slot(variable)?;
        let value = self.operand(value, ty)?;
        let found = self.type_of(value)?;
        if found != ty {
            let expected = Expected::Type(ty);
            return Err(TypeError::Operand { op: Op::Store, index: 0, expected, found }.into());
        }
        self.access(address, Inst::new(Op::Store, Type::VOID), &[value, address]).map(drop)
    }

    /// What a variable holds at the end of the current block. In the finished function,
    /// [`Function::resolve`](crate::Function::resolve) gives the value that this stands for.
    pub fn get(&mut self, variable: Variable) -> Built {
        let (address, ty) = self.slot(variable)?;
        self.access(address, Inst::new(Op::Load, ty), &[address])
    }

    fn slot(&self, variable: Variable) -> Built<(Value, Type)> {
        self.variables.get(variable).copied().ok_or(BuildError::ForeignVariable(variable))
    }

    /// Whether a value is the address that stands for a variable.
    pub(super) fn is_slot(&self, value: Value) -> bool {
        self.variables.values().as_slice().binary_search_by_key(&value, |slot| slot.0).is_ok()
    }

    fn access(&mut self, address: Value, inst: Inst, operands: &[Value]) -> Built {
        self.label(self.block)?;
        let function = &mut self.function;
        let access = function.add_inst(inst, operands);
        match function.last_inst(self.block) {
            Some(last) if function.op(last).is_terminator() => function.insert_before(last, access),
            _ => function.append(self.block, access),
        }
        self.ends[self.block].first_access.get_or_insert(access);
        self.promoter.note(address, access);
        Ok(access)
    }
}
