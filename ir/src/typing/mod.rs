//! Typing, which the builder and the verifier share, and the terms in which its rules are written.

mod error;
mod relations;
mod rules;
mod signatures;

pub use error::{Expected, TypeError};
pub(crate) use rules::cast;

use crate::{Constant, Flags, Function, Inst, Op, Scalar, Type, Value};

/// A kind of type: how to tell it, and what to call it.
#[derive(Clone, Copy)]
struct Class(fn(Type) -> bool, &'static str);

type Typed<T = Type> = Result<T, TypeError>;

/// An instruction to be typed, which need not be in its function yet.
#[derive(Clone, Copy)]
pub(crate) struct Typing<'a> {
    pub function: &'a Function,
    /// Its type counts only where the operands leave the result open, as in a cast or a `load`.
    pub inst: &'a Inst,
    pub operands: &'a [Value],
    /// What an `alloca` holds or a `getelementptr` steps over.
    pub element: Option<Type>,
}

impl Typing<'_> {
    /// Checks the instruction, its own type included.
    #[inline(always)]
    pub fn check(&self) -> Typed<()> {
        let result = self.result()?;
        if self.function.types.matches(result, self.inst.ty) {
            Ok(())
        } else {
            Err(self.wrong_result(Expected::Type(result)))
        }
    }

    /// Checks the operands and flags, and gives the type of the result.
    #[inline(always)]
    pub fn result(&self) -> Typed {
        let Inst { op, flags, .. } = *self.inst;
        let result = self.result_from_operands()?;
        if flags.is_empty() {
            Ok(result)
        } else if !op.readable_flags().contains(flags) {
            Err(TypeError::Flags { op, flags: flags - op.readable_flags() })
        } else if flags.intersects(Flags::FAST)
            && op != Op::FCmp
            && !self.function.types.holds_floats(result)
        {
            Err(TypeError::FastMath { op, found: result })
        } else {
            Ok(result)
        }
    }

    #[inline(always)]
    fn ty(&self, index: usize) -> Type {
        self.function.ty(self.operands[index])
    }

    #[inline(always)]
    fn count(&self, count: usize) -> Typed<()> {
        self.count_is(self.operands.len() == count)
    }

    #[inline(always)]
    fn count_is(&self, right: bool) -> Typed<()> {
        let (op, found) = (self.inst.op, self.operands.len());
        if right { Ok(()) } else { Err(TypeError::OperandCount { op, found }) }
    }

    #[cold]
    fn wrong_operand(&self, index: usize, expected: Expected) -> TypeError {
        TypeError::Operand { op: self.inst.op, index, expected, found: self.ty(index) }
    }

    #[cold]
    fn wrong_result(&self, expected: Expected) -> TypeError {
        TypeError::Result { op: self.inst.op, expected, found: self.inst.ty }
    }

    /// An operand's type, which must be of a class.
    #[inline(always)]
    fn is(&self, index: usize, Class(test, name): Class) -> Typed {
        let ty = self.ty(index);
        if test(ty) { Ok(ty) } else { Err(self.wrong_operand(index, Expected::Class(name))) }
    }

    /// An operand's type, which must be `expected`.
    #[inline(always)]
    fn exactly(&self, index: usize, expected: Type) -> Typed {
        if self.function.types.matches(self.ty(index), expected) {
            Ok(expected)
        } else {
            Err(self.wrong_operand(index, Expected::Type(expected)))
        }
    }

    /// The one type of just `count` operands.
    #[inline(always)]
    fn alike(&self, count: usize, class: Class) -> Typed {
        self.count(count)?;
        let ty = self.is(0, class)?;
        for index in 1..count {
            self.exactly(index, ty)?;
        }
        Ok(ty)
    }

    /// The instruction's own type, which must be of a class.
    #[inline(always)]
    fn gives(&self, Class(test, name): Class) -> Typed {
        let ty = self.inst.ty;
        if test(ty) { Ok(ty) } else { Err(self.wrong_result(Expected::Class(name))) }
    }

    #[inline(always)]
    fn sized(&self, found: Type) -> Typed {
        let op = self.inst.op;
        let sized = self.function.types.is_sized(found);
        if sized { Ok(found) } else { Err(TypeError::Unsized { op, found }) }
    }

    /// An operand that must be one integer constant. `None` stands for a constant expression,
    /// which LLVM's parser may fold to one.
    #[inline(always)]
    fn literal(&self, index: usize) -> Typed<Option<u64>> {
        match self.function.constant(self.operands[index]) {
            Some(Constant::Splat(Scalar::Int(int))) => Ok(Some(int.to_u64().unwrap_or(u64::MAX))),
            Some(Constant::Cast(..) | Constant::Carried(_)) => Ok(None),
            _ => Err(self.wrong_operand(index, Expected::Class("an integer constant"))),
        }
    }

    fn no_such_index(&self, index: usize, within: Type) -> TypeError {
        TypeError::Index { op: self.inst.op, index, within }
    }
}
