//! `call`, `invoke` and `callbr`, and the calls that are opcodes or debug information.

use super::Parser;
use super::attributes::Said;
use super::instruction::Draft;
use crate::text::error::Parsed;
use crate::text::intrinsics;
use crate::text::keyword::Facts;
use crate::text::lexer::Lexer;
use crate::text::symbols::Symbol;
use crate::typing::Typing;
use crate::{Compound, Constant, Detail, Flags, Inst, Marks, Op, Type};

/// What is known of a function from its name and its attributes.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Callee {
    facts: Facts,
    intrinsic: Option<Op>,
    is_debug: bool,
}

impl Callee {
    fn new(name: &[u8], mut facts: Facts) -> Self {
        if name == b"llvm.eh.sjlj.setjmp" {
            facts |= Facts::RETURNS_TWICE;
        }
        let is_debug = matches!(
            name.strip_prefix(b"llvm.dbg."),
            Some(b"value" | b"declare" | b"assign" | b"label" | b"addr")
        );
        Self { facts, intrinsic: intrinsics::opcode(name), is_debug }
    }
}

impl Parser<'_, '_> {
    /// Parses a call from after its flags.
    #[inline(always)]
    pub(super) fn call(&mut self, draft: &mut Draft) -> Parsed {
        let first = self.function.operands.len();
        let Said { facts, range, address_space } = self.attributes()?;
        (draft.said.facts, draft.said.range) = (facts, range);
        let ty = self.ty()?;
        draft.inst.ty = match self.function.types.get(ty) {
            Some(&Compound::Function { result, .. }) => result,
            _ => ty,
        };
        let (callee, has_side_effects) = self.callee(address_space)?;
        let arguments = self.arguments()?;
        draft.data = (self.function.operands.len() - first - 1) as u32;
        let own = self.attributes()?.facts;
        let facts = own | callee.facts | arguments & Facts::OBSERVES;
        draft.said.facts |= arguments & Facts::PINNED | (own | arguments) & Facts::UNKNOWN;
        self.function.attributes.calls_returns_twice |= facts.contains(Facts::RETURNS_TWICE);
        let has_bundles = self.lex.eat(b'[');
        if has_bundles {
            self.list(b']', |parser| parser.bundle(&mut draft.inst))?;
        }
        match draft.inst.op {
            Op::Call if has_bundles || has_side_effects || draft.inst.ty == Type::TOKEN => {}
            Op::Call => {
                draft.inst.detail = Detail::Effects(facts.effects());
                draft.is_debug = callee.is_debug && draft.inst.ty == Type::VOID;
                let is_plain = !facts.contains(Facts::STRICTFP)
                    && !draft.said.facts.intersects(Facts::PINNED | Facts::UNKNOWN);
                if let Some(op) =
                    callee.intrinsic.filter(|_| is_plain && draft.inst.marks.is_empty())
                    && self.has_signature(op, draft.inst.ty, draft.inst.flags, first + 1)
                {
                    (draft.inst.op, draft.inst.detail, draft.first) = (op, Detail::None, first + 1);
                    draft.said.facts |= arguments & Facts::ANNOTATED;
                }
            }
            op => self.destinations(op)?,
        }
        Ok(())
    }

    /// Parses the callee, and says whether it is assembly with side effects.
    #[inline(never)]
    pub(super) fn callee(&mut self, space: Option<u32>) -> Parsed<(Callee, bool)> {
        let ty = Type::ptr(space.unwrap_or(self.outline.program_space));
        if self.lex.peek() != b'@' {
            let mut after = self.lex;
            let has_side_effects = after.eat_word("asm") && after.peek() != b'"';
            self.operand(ty)?;
            return Ok((Callee::default(), has_side_effects));
        }
        let (name, symbol) = self.symbol()?;
        let name = name.symbol(self.lex.text);
        let text = self.function.add_text(&name);
        let value = self.function.add_constant(ty, Constant::Symbol(text));
        self.function.operands.push(value);
        let callee = match symbol {
            // A variable, whatever its name.
            Some(Symbol { attributes: 0, .. }) => Callee::default(),
            Some(symbol) => {
                *symbol.callee.get_or_init(|| Callee::new(&name, self.declared_facts(symbol)))
            }
            None => {
                self.outline.symbols.undeclared().insert(name.to_vec());
                Callee::new(&name, Facts::empty())
            }
        };
        Ok((callee, false))
    }

    /// What a function's own attributes say. A mistake in them is reported where they stand.
    fn declared_facts(&mut self, symbol: &Symbol) -> Facts {
        let here = self.lex;
        self.lex = Lexer::new(here.text, symbol.attributes as usize);
        let said = self.attributes().unwrap_or_default();
        self.lex = here;
        said.facts
    }

    /// Parses the arguments, and gives what the attributes of any of them say.
    #[inline(never)]
    fn arguments(&mut self) -> Parsed<Facts> {
        let mut facts = Facts::empty();
        self.lex.expect(b'(')?;
        self.list(b')', |parser| {
            if parser.lex.peek() == b'.' && parser.lex.eat_ellipsis() {
                return Ok(());
            }
            let ty = parser.ty()?;
            if ty == Type::METADATA {
                return parser.metadata_operand();
            }
            facts |= parser.attributes()?.facts;
            parser.operand(ty).map(drop)
        })?;
        Ok(facts)
    }

    fn bundle(&mut self, call: &mut Inst) -> Parsed {
        if self.lex.string()? == b"ptrauth" {
            call.marks |= Marks::INDIRECT;
        }
        self.lex.expect(b'(')?;
        self.list(b')', Self::any_operand)
    }

    /// Parses where an `invoke` or `callbr` goes.
    fn destinations(&mut self, op: Op) -> Parsed {
        self.lex.expect_word("to")?;
        self.label_operand()?;
        if op == Op::Invoke {
            self.lex.expect_word("unwind")?;
            self.label_operand()
        } else {
            self.label_list()
        }
    }

    /// Whether the operands from `first` on, and the result, are those of an intrinsic.
    #[inline(never)]
    fn has_signature(&self, op: Op, ty: Type, flags: Flags, first: usize) -> bool {
        let (inst, operands) =
            (&Inst::new(op, ty).with_flags(flags), &self.function.operands[first..]);
        Typing { function: self.function, inst, operands, element: None }.check().is_ok()
    }
}
