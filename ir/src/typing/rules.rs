//! The typing rule of each modelled instruction.

use super::signatures::{INT, INTS, POINTER};
use super::{Class, Typed, Typing};
use crate::{
    CarriedOp, Compound, ControlOp, Expected, Family, Function, Inst, MemoryOp, MoveOp, Op, Scalar,
};
use crate::{Type, TypeError};

const POINTERS: Class = Class(Type::is_ptr, "a pointer or a vector of them");
const VECTOR: Class = Class(Type::is_vector, "a vector");
const VALUE: Class = Class(|ty| ty != Type::VOID, "a value");
const DATA: Class = Class(|ty| ty != Type::VOID && ty != Type::TOKEN, "a value but no token");

impl Typing<'_> {
    #[inline(always)]
    pub(super) fn result_from_operands(&self) -> Typed {
        let Inst { op, ty, .. } = *self.inst;
        match op.family() {
            Family::Cast(_) | Family::Carried(CarriedOp::ByteCast) => {
                self.count(1).and_then(|()| cast(self.function, op, self.ty(0), ty))
            }
            Family::Int(_) | Family::Float(_) | Family::Overflow(_) | Family::Reduce(_) => {
                self.by_signature()
            }
            Family::Move(op) => match op {
                MoveOp::Select => self.select(),
                MoveOp::Phi => self.phi(),
                MoveOp::Freeze => self.alike(1, VALUE),
                MoveOp::ExtractElement | MoveOp::InsertElement => self.lane(),
                MoveOp::ShuffleVector => self.shuffle(),
                MoveOp::ExtractValue => self.member(1),
                MoveOp::InsertValue => self.exactly(1, self.member(2)?).map(|_| self.ty(0)),
                MoveOp::Blend => self.by_signature(),
            },
            Family::Memory(op) => match op {
                MemoryOp::Load => {
                    self.alike(1, POINTER)?;
                    self.sized(ty)
                }
                MemoryOp::Store => {
                    self.count(2)?;
                    self.sized(self.ty(0))?;
                    self.is(1, POINTER).and(Ok(Type::VOID))
                }
                MemoryOp::Alloca => self.alloca(),
                MemoryOp::GetElementPtr => self.address(),
                // Before LLVM 22, a size came first.
                MemoryOp::LifetimeStart | MemoryOp::LifetimeEnd if self.operands.len() == 2 => {
                    self.is(1, POINTER).and(Ok(Type::VOID))
                }
                MemoryOp::LifetimeStart | MemoryOp::LifetimeEnd => self.by_signature(),
                MemoryOp::MemCpy | MemoryOp::MemMove | MemoryOp::MemSet => self.by_signature(),
            },
            Family::Control(op) => match op {
                ControlOp::Call | ControlOp::Invoke | ControlOp::CallBr => self.call().and(Ok(ty)),
                ControlOp::Br => self.branch().and(Ok(Type::VOID)),
                ControlOp::Switch => self.switch().and(Ok(Type::VOID)),
                ControlOp::Ret => self.ret().and(Ok(Type::VOID)),
                ControlOp::Unreachable => self.count(0).and(Ok(Type::VOID)),
                ControlOp::Assume | ControlOp::Expect => self.by_signature(),
            },
            Family::Carried(_) | Family::Leaf(_) => Ok(ty),
        }
    }

    fn select(&self) -> Typed {
        self.count(3)?;
        let ty = self.exactly(2, self.is(1, DATA)?)?;
        let by_lane = self.ty(0).is_vector();
        self.exactly(0, if by_lane { ty.with_element(Type::I1) } else { Type::I1 }).and(Ok(ty))
    }

    fn phi(&self) -> Typed {
        self.count_is(self.operands.len().is_multiple_of(2))?;
        let ty = self.gives(DATA)?;
        for index in (0..self.operands.len()).step_by(2) {
            self.exactly(index, ty)?;
            self.exactly(index + 1, Type::LABEL)?;
        }
        Ok(ty)
    }

    fn lane(&self) -> Typed {
        let inserts = self.inst.op == Op::InsertElement;
        self.count(2 + usize::from(inserts))?;
        let vector = self.is(0, VECTOR)?;
        self.is(self.operands.len() - 1, INT)?;
        if inserts {
            self.exactly(1, vector.element()).and(Ok(vector))
        } else {
            Ok(vector.element())
        }
    }

    fn shuffle(&self) -> Typed {
        self.count(3)?;
        let vector = self.exactly(1, self.is(0, VECTOR)?)?;
        let mask = self.ty(2);
        let fits = mask.is_vector()
            && mask.element() == Type::I32
            && mask.is_scalable() == vector.is_scalable();
        let Some(picks) = self.function.constant(self.operands[2]).filter(|_| fits) else {
            return Err(self.wrong_operand(2, Expected::Class("a constant vector of `i32`")));
        };
        // Of a scalable vector, only the first lane can be picked.
        let limit =
            if mask.is_scalable() { 1 } else { 2 * u128::from(vector.lanes().unwrap_or(0)) };
        let too_high = |pick: &Scalar| matches!(pick, Scalar::Int(n) if n.to_u128() >= Some(limit));
        if picks.scalars().is_some_and(|picks| picks.iter().any(too_high)) {
            return Err(self.no_such_index(2, vector));
        }
        Ok(mask.with_element(vector.element()))
    }

    /// The type within the first operand that the indices from `first` on lead to.
    fn member(&self, first: usize) -> Typed {
        self.count_is(self.operands.len() > first)?;
        (first..self.operands.len()).try_fold(self.ty(0), |ty, index| {
            let member = self.literal(index)?.and_then(|n| self.function.types.member(ty, n));
            member.ok_or_else(|| self.no_such_index(index, ty))
        })
    }

    fn alloca(&self) -> Typed {
        self.sized(self.element.unwrap_or(Type::VOID))?;
        if !self.operands.is_empty() {
            self.alike(1, INT)?;
        }
        self.gives(POINTER)
    }

    fn address(&self) -> Typed {
        self.count_is(!self.operands.is_empty())?;
        let mut result = self.is(0, POINTERS)?;
        let mut within = Some(self.sized(self.element.unwrap_or(Type::VOID))?);
        for index in 1..self.operands.len() {
            let step = self.is(index, INTS)?;
            if step.is_vector() && result.is_vector() {
                self.exactly(index, result.with_element(step.element()))?;
            } else if step.is_vector() {
                result = step.with_element(result);
            }
            if let Some(ty) = within.filter(|_| index > 1) {
                within = self.step_into(ty, index)?;
            }
        }
        Ok(result)
    }

    /// The part of `ty` that an index of a `getelementptr` picks, if that is known.
    fn step_into(&self, ty: Type, index: usize) -> Typed<Option<Type>> {
        let part = match self.function.types.get(ty) {
            _ if ty.is_vector() => Some(ty.element()),
            Some(Compound::Array { element, .. }) => Some(*element),
            Some(Compound::Struct { fields, .. }) => {
                self.exactly(index, self.ty(index).with_element(Type::I32))?;
                let Some(field) = self.literal(index)? else { return Ok(None) };
                usize::try_from(field).ok().and_then(|field| fields.get(field).copied())
            }
            _ => None,
        };
        part.map(Some).ok_or_else(|| self.no_such_index(index, ty))
    }

    #[inline]
    fn call(&self) -> Typed<()> {
        let count = self.operands.len();
        let labels = match self.inst.op {
            Op::Invoke => 2,
            Op::CallBr => 1,
            _ => 0,
        };
        self.count_is(count > labels)?;
        self.is(0, POINTER)?;
        for index in 1..count - labels {
            self.is(index, VALUE)?;
        }
        for index in count - labels..count {
            self.exactly(index, Type::LABEL)?;
        }
        Ok(())
    }

    #[inline]
    fn branch(&self) -> Typed {
        if self.operands.len() == 1 {
            return self.exactly(0, Type::LABEL);
        }
        self.count(3)?;
        self.exactly(0, Type::I1)?;
        self.exactly(1, Type::LABEL)?;
        self.exactly(2, Type::LABEL)
    }

    fn switch(&self) -> Typed {
        self.count_is(self.operands.len() >= 2 && self.operands.len().is_multiple_of(2))?;
        let ty = self.is(0, INT)?;
        for index in (2..self.operands.len()).step_by(2) {
            self.exactly(index, ty)?;
            self.literal(index)?;
            self.exactly(index + 1, Type::LABEL)?;
        }
        self.exactly(1, Type::LABEL)
    }

    fn ret(&self) -> Typed<()> {
        let found = if self.operands.is_empty() { Type::VOID } else { self.alike(1, VALUE)? };
        let expected = self.function.result_type();
        let agrees = self.function.types.matches(found, expected);
        if agrees { Ok(()) } else { Err(TypeError::Return { expected, found }) }
    }
}

/// Checks a cast, whether an instruction or a constant expression, and gives `to`.
#[inline]
pub(crate) fn cast(function: &Function, op: Op, from: Type, to: Type) -> Typed {
    if !(op.can_cast(from, to) || op == Op::BitCast && function.types.can_bitcast_target(from, to))
    {
        return Err(TypeError::Cast { op, from, to });
    }
    if op == Op::PtrToAddr
        && let (Some(layout), Some(space)) = (&function.layout, from.address_space())
        && let (expected, found) = (layout.pointer(space).index_bits, to.width())
        && expected != found
    {
        return Err(TypeError::AddressWidth { expected, found });
    }
    Ok(to)
}
