//! The instructions that allocate, address and access memory.

use super::Parser;
use crate::text::error::Parsed;
use crate::{Compound, Detail, Inst, Marks, Op};
use crate::{Type, Value};

use super::instruction::Draft;

impl Parser<'_, '_> {
    /// Parses the type that an `alloca` holds or a `getelementptr` steps over.
    #[inline(always)]
    fn element_type(&mut self, draft: &mut Draft) -> Parsed<Type> {
        let element = self.ty()?;
        draft.data = self.function.element_types.len() as u32;
        self.function.element_types.push(element);
        Ok(element)
    }

    #[inline(always)]
    pub(super) fn alloca(&mut self, draft: &mut Draft) -> Parsed<Type> {
        while self.lex.eat_word("inalloca") || self.lex.eat_word("swifterror") {
            draft.inst.marks |= Marks::PINNED;
        }
        let (element, mut space) = (self.element_type(draft)?, 0);
        while self.eat_operand_comma() {
            if self.lex.at("align") {
                draft.inst.detail = self.alignment()?;
            } else if let Some(written) = self.address_space()? {
                space = written;
            } else if self.function.operands.len() == draft.first {
                self.typed_operand()?;
            } else {
                // LLVM overlooks a stray comma after the count.
                break;
            }
        }
        Ok(self.pointer_to(element, space))
    }

    #[inline(always)]
    fn alignment(&mut self) -> Parsed<Detail> {
        self.lex.expect_word("align")?;
        let (start, bytes) = (self.lex.pos, self.lex.number()?);
        if !bytes.is_power_of_two() || bytes > 1 << 32 {
            return Err(self.invalid(start, "an alignment is a power of two, up to 4294967296"));
        }
        Ok(Detail::Align(bytes.trailing_zeros() as u8))
    }

    /// Parses a `load` or a `store`.
    #[inline(always)]
    pub(super) fn access(&mut self, inst: &mut Inst) -> Parsed<Type> {
        if self.lex.eat_word("atomic") {
            inst.marks |= Marks::ATOMIC;
        }
        if self.lex.eat_word("volatile") {
            inst.marks |= Marks::VOLATILE;
        }
        let ty = if inst.op == Op::Load {
            self.ty()?
        } else {
            self.typed_operand().and(Ok(Type::VOID))?
        };
        self.next_operand()?;
        if inst.marks.contains(Marks::ATOMIC) {
            self.orderings(1)?;
        }
        while self.eat_operand_comma() {
            inst.detail = self.alignment()?;
        }
        Ok(ty)
    }

    #[inline(always)]
    pub(super) fn address(&mut self, draft: &mut Draft) -> Parsed<Type> {
        let element = self.element_type(draft)?;
        let mut result = self.next_operand()?;
        while self.eat_operand_comma() {
            let index = self.typed_operand()?;
            if index.is_vector() {
                result = index.with_element(result);
            }
        }
        if let (Some(_), Some(space)) = (result.pointee(), result.address_space()) {
            let indices = self.function.operands[draft.first..].iter().skip(2);
            let pointee =
                indices.fold(element, |ty, &index| self.indexed_type(ty, index).unwrap_or(ty));
            result = result.with_element(self.pointer_to(pointee, space));
        }
        Ok(result)
    }

    /// The part of `ty` that an index of a `getelementptr` picks. The verifier reports a wrong one.
    fn indexed_type(&self, ty: Type, index: Value) -> Option<Type> {
        match self.function.types.get(ty) {
            Some(&Compound::Array { element, .. }) => Some(element),
            Some(_) => self.function.types.member(ty, self.function.int(index)?.to_u64()?),
            None => Some(ty.element()),
        }
    }

    /// Parses a scope and `count` atomic orderings.
    pub(super) fn orderings(&mut self, count: usize) -> Parsed {
        if self.lex.eat_word("syncscope") {
            self.lex.skip_tree()?;
        }
        for _ in 0..count {
            let orderings = ["unordered", "monotonic", "acquire", "release", "acq_rel", "seq_cst"];
            if !orderings.into_iter().any(|ordering| self.lex.eat_word(ordering)) {
                return Err(self.lex.expected("an atomic ordering"));
            }
        }
        Ok(())
    }

    pub(super) fn atomic_update(&mut self, op: Op) -> Parsed<Type> {
        self.lex.eat_word("weak");
        self.lex.eat_word("volatile");
        if op == Op::AtomicRmw {
            self.lex.eat_word("elementwise");
            if self.lex.word().is_empty() {
                return Err(self.lex.expected("an operation"));
            }
            self.lex.skip_token()?;
        }
        self.typed_operand()?;
        let mut ty = self.next_operand()?;
        if op == Op::CmpXchg {
            self.next_operand()?;
            let fields = [ty, Type::I1].into_iter().collect();
            ty = self.function.types.intern(Compound::Struct { fields, packed: false });
        }
        self.orderings(if op == Op::CmpXchg { 2 } else { 1 })?;
        if self.eat_operand_comma() {
            self.alignment()?;
        }
        Ok(ty)
    }
}
