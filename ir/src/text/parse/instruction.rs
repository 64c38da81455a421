//! Instructions, by their format in the opcode table.

use cranelift_entity::packed_option::PackedOption;

use super::Parser;
use super::attributes::Said;
use crate::function::Node;
use crate::text::error::{Mistake, Parsed, Problem, mistake};
use crate::text::keyword::{Facts, Keyword, is_written, meanings};
use crate::text::lexer::Lexer;
use crate::text::name::Name;

use crate::text::source_map::Role;
use crate::{Block, Detail, Dialect, Fault, Format, Inst, Int, Marks, Op};
use crate::{Predicate, Type, Value};

/// An instruction whose operands are being added to the function's.
pub(super) struct Draft {
    pub inst: Inst,
    pub first: usize,
    pub data: u32,
    pub said: Said,
    /// Whether it is a call that only carries debug information.
    pub is_debug: bool,
}

impl Parser<'_, '_> {
    /// Parses an instruction that follows `last` in a block, and says whether it ends the block.
    #[inline(always)]
    pub(super) fn instruction(
        &mut self,
        block: Block,
        last: &mut PackedOption<Value>,
    ) -> Parsed<bool> {
        let mention = self.open_mention(self.lex.pos, Role::Inst);
        let mut name = Name::NONE;
        if self.lex.peek() == b'%' {
            name = self.lex.name()?;
            self.lex.expect(b'=')?;
        }
        let (inst, first) = (self.opcode()?, self.function.operands.len());
        let op = inst.op;
        let mut draft = Draft { inst, first, data: 0, said: Said::default(), is_debug: false };
        self.operands(&mut draft).map_err(|error| self.blame_flag(op, error))?;
        self.attachments(&mut draft.said)?;
        if draft.is_debug {
            self.function.operands.truncate(first);
            self.close_mention(mention).role = Role::Debug;
            return Ok(false);
        }
        let Draft { mut inst, first, data, said, .. } = draft;
        if !(said.facts - Facts::LOCATED).is_empty() {
            inst.marks |= said.facts.marks();
        }
        if self.has_debug_info
            && !said.facts.contains(Facts::LOCATED)
            && inst.op.format() == Format::Call
        {
            inst.marks |= Marks::INDIRECT;
        }
        let count = self.function.operands.len() - first;
        let node = Node::new(inst, first as u32, count as u32, data);
        let value =
            self.define(name, mention, Node { block: block.into(), prev: *last, ..node })?;
        let previous = match std::mem::replace(last, value.into()).expand() {
            Some(prev) => {
                let prev = &mut self.function.nodes[prev];
                prev.next = value.into();
                prev.inst.op
            }
            None => {
                self.function.blocks[block].first = value.into();
                Op::Phi
            }
        };
        // No later instruction is in a block yet.
        self.locals.verifier.visit(self.function, value, previous, |operand| operand != value);
        self.apply_range(value, said);
        Ok(inst.op.is_terminator())
    }

    /// Parses the opcode and its flags.
    #[inline(always)]
    pub(super) fn opcode(&mut self) -> Parsed<Inst> {
        let likely = const {
            meanings(["load", "store", "getelementptr", "br", "call", "icmp", "phi", "alloca"])
        };
        let (keyword, len) = self.lex.keyword_likely(&likely);
        let mut inst = Inst::new(Op::Call, Type::VOID);
        match keyword {
            Keyword::Op(op) => inst.op = op,
            Keyword::Tail => {}
            Keyword::MustTail => inst.marks = Marks::PINNED,
            _ => return Err(self.not_an_opcode()),
        }
        self.lex.advance(len);
        if !matches!(keyword, Keyword::Op(_)) {
            self.lex.expect_word("call")?;
        }

        while !inst.op.readable_flags().is_empty() && self.may_be_flag() {
            let likely = const { meanings(["inbounds", "nuw", "nsw"]) };
            let (Keyword::Flag(flag), len) = self.lex.keyword_likely(&likely) else { break };
            if !inst.op.readable_flags().contains(flag) {
                break;
            }
            inst.flags |= flag;
            self.lex.advance(len);
        }
        if !inst.flags.is_empty() || inst.op == Op::PtrToAddr {
            self.note_dialect(Dialect::needed_with(inst.op, inst.flags));
        }
        Ok(inst)
    }

    /// Rules out most types, which is quicker than looking a word up.
    #[inline(always)]
    fn may_be_flag(&self) -> bool {
        matches!(self.lex.peek(), b'a'..=b's')
            && self.lex.peek() != b'p'
            && self.lex.second() > b'9'
    }

    /// A better word for a mistake just after the flags, if what stands there is one too.
    #[cold]
    fn blame_flag(&self, op: Op, error: Box<Mistake>) -> Box<Mistake> {
        match Lexer::new(self.lex.text, error.span.start as usize).keyword().0 {
            Keyword::Flag(flag) if !op.readable_flags().contains(flag) => {
                mistake(error.span, Problem::WrongFlag { op, flag: self.lex.excerpt(error.span) })
            }
            _ => error,
        }
    }

    /// Notes that the text needs an LLVM at least this new.
    #[inline]
    pub(super) fn note_dialect(&mut self, needed: Dialect) {
        self.function.dialect = self.function.dialect.max(needed);
    }

    #[cold]
    fn not_an_opcode(&self) -> Box<Mistake> {
        let span = self.lex.token_span();
        if self.lex.peek() == b'}' || self.lex.at_label() {
            return mistake(span, Problem::Verify { fault: Fault::NoTerminator, about: None });
        }
        match self.lex.keyword().0 {
            Keyword::Unknown => {
                let word = self.lex.excerpt(span);
                let opcodes = Op::ALL.iter().copied().filter(|&op| is_written(op));
                let nearest = crate::text::nearest(&word, opcodes.map(Op::mnemonic));
                mistake(span, Problem::UnknownOpcode { word, nearest })
            }
            Keyword::Define | Keyword::Declare | Keyword::Attributes => self.lex.expected("`}`"),
            _ => self.lex.expected("an instruction"),
        }
    }

    /// Parses a value of type `ty` as the next operand.
    #[inline(always)]
    pub(super) fn operand(&mut self, ty: Type) -> Parsed<Value> {
        let value = self.value(ty)?;
        self.function.operands.push(value);
        Ok(value)
    }

    /// Parses a type and a value as the next operand, and gives the type.
    #[inline(never)]
    pub(super) fn typed_operand(&mut self) -> Parsed<Type> {
        let ty = self.ty()?;
        self.operand(ty)?;
        Ok(ty)
    }

    /// Parses a comma and a typed operand.
    #[inline(always)]
    pub(super) fn next_operand(&mut self) -> Parsed<Type> {
        self.lex.expect(b',')?;
        self.typed_operand()
    }

    /// Parses a typed operand that may be metadata.
    pub(super) fn any_operand(&mut self) -> Parsed {
        if self.lex.eat_word("metadata") {
            self.metadata_operand()
        } else {
            self.typed_operand().map(drop)
        }
    }

    /// Parses `label %name`.
    pub(super) fn label_operand(&mut self) -> Parsed {
        if !self.eat_label_type() {
            return Err(self.lex.expected("`label`"));
        }
        self.bare_label()
    }

    #[inline(always)]
    fn bare_label(&mut self) -> Parsed {
        if self.lex.peek() != b'%' {
            return Err(self.lex.expected("a label"));
        }
        self.operand(Type::LABEL).map(drop)
    }

    /// Parses `[label %a, label %b]`.
    pub(super) fn label_list(&mut self) -> Parsed {
        self.lex.expect(b'[')?;
        self.list(b']', Self::label_operand)
    }

    /// Parses everything between the flags and the attachments, and finds the result's type.
    #[inline(always)]
    fn operands(&mut self, draft: &mut Draft) -> Parsed {
        let op = draft.inst.op;
        draft.inst.ty = match op.format() {
            Format::Cast => {
                self.function.may_hold_casts = true;
                let from = self.typed_operand()?;
                self.lex.expect_word("to")?;
                let to = self.ty()?;
                if op == Op::BitCast && (from.is_byte() || to.is_byte()) {
                    draft.inst.op = Op::ByteCast;
                    self.note_dialect(Dialect::needed_for(Op::ByteCast, false));
                }
                to
            }
            Format::Unary => self.typed_operand()?,
            Format::Binary => self.pair()?,
            Format::Compare => {
                draft.inst.detail = Detail::Predicate(self.predicate(op)?);
                self.pair()?.with_element(Type::I1)
            }
            Format::Operands => self.listed_operands(op)?,
            Format::Member => self.member(op)?,
            Format::Phi => self.phi()?,
            Format::Alloca => self.alloca(draft)?,
            Format::Load | Format::Store => self.access(&mut draft.inst)?,
            Format::Address => self.address(draft)?,
            Format::Call => return self.call(draft),
            Format::Branch => return self.branch(),
            Format::Switch => return self.switch(),
            Format::Return => match self.ty()? {
                Type::VOID => return Ok(()),
                ty => return self.operand(ty).map(drop),
            },
            Format::Carried | Format::Leaf | Format::Intrinsic => self.carried(op)?,
        };
        Ok(())
    }

    /// Parses `type a, b`.
    fn pair(&mut self) -> Parsed<Type> {
        let ty = self.typed_operand()?;
        self.lex.expect(b',')?;
        self.operand(ty)?;
        Ok(ty)
    }

    #[inline(never)]
    fn predicate(&mut self, op: Op) -> Parsed<Predicate> {
        let (ints, floats) = Predicate::ALL.split_at(10);
        let mut predicates = if op == Op::ICmp { ints } else { floats }.iter().copied();
        let word = self.lex.word();
        // Comparing byte by byte is quicker than a call, for words this short.
        let predicate = predicates.find(|test| test.keyword().bytes().eq(word.iter().copied()));
        let predicate =
            predicate.ok_or_else(|| self.lex.expected(&format!("a predicate of `{op}`")))?;
        self.lex.advance(word.len());
        Ok(predicate)
    }

    fn listed_operands(&mut self, op: Op) -> Parsed<Type> {
        if op == Op::Unreachable {
            return Ok(Type::VOID);
        }
        let (first, second) = (self.typed_operand()?, self.next_operand()?);
        if op == Op::ExtractElement {
            return Ok(first.element());
        }
        let third = self.next_operand()?;
        Ok(match op {
            Op::Select => second,
            Op::ShuffleVector => third.with_element(first),
            _ => first,
        })
    }

    fn member(&mut self, op: Op) -> Parsed<Type> {
        let whole = self.typed_operand()?;
        if op == Op::InsertValue {
            self.next_operand()?;
        }
        let mut part = whole;
        self.lex.expect(b',')?;
        loop {
            let (start, index) = (self.lex.pos, self.lex.number()?);
            let member = self.function.types.member(part, index);
            part = member.ok_or_else(|| self.invalid(start, "the aggregate has no such member"))?;
            let index = self.function.add_constant(Type::I32, Int::new(32, index.into()));
            self.function.operands.push(index);
            if !self.eat_operand_comma() {
                return Ok(if op == Op::InsertValue { whole } else { part });
            }
        }
    }

    fn phi(&mut self) -> Parsed<Type> {
        let ty = self.ty()?;
        let mut more = self.lex.peek() == b'[';
        while more {
            self.lex.expect(b'[')?;
            self.operand(ty)?;
            self.lex.expect(b',')?;
            self.bare_label()?;
            self.lex.expect(b']')?;
            more = self.eat_operand_comma();
        }
        Ok(ty)
    }

    fn branch(&mut self) -> Parsed {
        if self.eat_label_type() {
            return self.bare_label();
        }
        self.typed_operand()?;
        for _ in 0..2 {
            self.lex.expect(b',')?;
            self.label_operand()?;
        }
        Ok(())
    }

    fn switch(&mut self) -> Parsed {
        self.typed_operand()?;
        self.lex.expect(b',')?;
        self.label_operand()?;
        self.lex.expect(b'[')?;
        while !self.lex.eat(b']') {
            let ty = self.ty()?;
            let mention = self.open_mention(self.lex.pos, Role::Constant);
            let case = self.constant(ty)?;
            self.close_mention(mention);
            if self.function.nodes[case].mention().is_none() {
                self.place_constant(case, mention);
            }
            self.function.operands.push(case);
            self.lex.expect(b',')?;
            self.label_operand()?;
        }
        Ok(())
    }
}
