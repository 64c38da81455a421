//! What the text says of calls and the IR does not model, read on demand.

use rustc_hash::FxHashMap;

use super::items::ItemKind;
use super::lexer::Lexer;
use super::name::{Name, unescape};
use super::{Data, Outline, intrinsics};
use crate::typing::Typing;
use crate::{Block, Constant, Function, Inst, Op, Type, Value};

/// The attributes of a call, a declaration or a definition.
#[derive(Clone, Debug, Default)]
pub struct Prototype<'a> {
    /// Each keyword, also those in attribute groups, but no string.
    pub attributes: Vec<Attribute<'a>>,
    /// If the function is variadic, how many parameters it names.
    pub fixed: Option<usize>,
    /// Whether a call has operand bundles.
    pub has_bundles: bool,
    /// The type that is written first, and then that of each parameter or argument.
    pub(super) types: Vec<Type>,
    /// That of the function or of a direct callee.
    pub(super) name: Option<Name>,
}

/// A keyword of a [`Prototype`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Attribute<'a> {
    /// Where it stands.
    pub on: Position,
    /// The keyword itself.
    pub word: &'a [u8],
    /// Whether castopt has heard of it.
    pub is_known: bool,
    /// The number after it, as in `align 8`.
    pub number: Option<u64>,
    /// For `byval`, the size and the alignment of its type.
    pub pointee: Option<(u64, u64)>,
    /// Where the keyword ends.
    pub(super) end: usize,
}

/// Where an [`Attribute`] stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Position {
    /// Before the result's type, as a linkage and a calling convention do too.
    Result,
    /// On the parameter or argument with this index.
    Param(usize),
    /// On the whole function or call. `musttail`, `prefix` and `prologue` count as such.
    Function,
}

/// Where the things that prototypes need start in a text.
#[derive(Default)]
pub(crate) struct Heads {
    /// By name: a function's item, or the word after a variable's `=`.
    symbols: FxHashMap<Vec<u8>, (usize, ItemKind)>,
    /// The inside of each attribute group, which may have several definitions.
    pub(super) groups: FxHashMap<u64, Vec<usize>>,
    triple: Vec<u8>,
}

impl Heads {
    pub fn read(outline: &Outline) -> Self {
        let mut heads = Self { triple: outline.triple.clone(), ..Self::default() };
        for item in &outline.items {
            heads.add(outline, item.span.start as usize, item.kind);
        }
        heads
    }

    fn add(&mut self, outline: &Outline, mut start: usize, kind: ItemKind) -> Option<()> {
        let mut lexer = Lexer::new(outline.text, start);
        if kind == ItemKind::Attributes {
            (lexer.eat_word("attributes") && lexer.eat(b'#')).then_some(())?;
            let number = lexer.number().ok().filter(|_| lexer.eat(b'=') && lexer.eat(b'{'))?;
            self.groups.entry(number).or_default().push(lexer.pos);
        } else if matches!(kind, ItemKind::Define | ItemKind::Declare | ItemKind::Global) {
            while lexer.peek() != b'@' {
                lexer.skip_tree().ok()?;
            }
            let name = outline.symbols.known_as(lexer.name().ok()?).symbol(outline.text);
            if lexer.eat(b'=') {
                start = lexer.pos;
            }
            self.symbols.insert(name.into_owned(), (start, kind));
        }
        Some(())
    }
}

impl<'a> Data<'a> {
    /// The target's triple; empty if there is none.
    pub fn triple(self) -> &'a [u8] {
        &self.heads().triple
    }

    /// Whether the function or variable with this name has a linkage, such as `extern_weak`.
    pub fn has_linkage(self, name: &[u8], linkage: &str) -> bool {
        self.heads().symbols.get(name).is_some_and(|&(start, _)| {
            let mut lexer = Lexer::new(self.text(), start);
            let _ = lexer.eat_word("define") || lexer.eat_word("declare");
            while lexer.peek() == b'!' && lexer.skip_token().and(lexer.skip_metadata()).is_ok() {}
            lexer.at(linkage)
        })
    }

    /// That of the function with this name.
    pub fn prototype(self, name: &[u8]) -> Option<Prototype<'a>> {
        let &(start, _) = self.heads().symbols.get(name).filter(|it| it.1 != ItemKind::Global)?;
        self.parse_at(None, start, |parser| parser.declared_prototype(self.heads()).ok())
    }

    /// That of a `call` that is written in the text.
    pub fn call_prototype(self, function: &Function, call: Value) -> Option<Prototype<'a>> {
        let start = function.definition(call)?.span.start as usize;
        self.parse_at(None, start, |parser| parser.call_prototype(self.heads()).ok())
    }
}

impl Function {
    /// The opcode of the intrinsic that a plain `call` names, if it has that one's signature.
    pub fn called_intrinsic(&self, call: Value) -> Option<Op> {
        let &Constant::Symbol(name) = self.constant(*self.operands(call).first()?)? else {
            return None;
        };
        let inst = &Inst::new(intrinsics::opcode(self.text(name))?, self.ty(call));
        let typing = Typing { function: self, inst, operands: self.call_args(call), element: None };
        typing.check().is_ok().then_some(inst.op)
    }

    /// The template and the constraints of a callee that is inline assembly in the usual dialect.
    pub fn inline_assembly(&self, callee: Value) -> Option<[Vec<u8>; 2]> {
        let &Constant::Carried(text) = self.constant(callee)? else { return None };
        let mut lexer = Lexer::new(self.text(text), 0);
        lexer.expect_word("asm").ok()?;
        lexer.eat_word("sideeffect");
        let template = lexer.string().ok().filter(|_| lexer.eat(b','))?;
        Some([template, lexer.string().ok()?].map(unescape))
    }

    /// The operation of an `atomicrmw`, such as `add`, and its written alignment or that of a
    /// `cmpxchg`.
    pub fn atomic_details(&self, inst: Value) -> Option<(&[u8], Option<u64>)> {
        let span = self.definition(inst)?.span;
        let mut lexer =
            Lexer::new(&self.source()?.bytes()[..span.end as usize], span.start as usize);
        let (mut operation, mut align) = (&[][..], None);
        while lexer.peek() != 0 {
            if lexer.eat_word("atomicrmw") {
                lexer.eat_word("volatile");
                operation = lexer.word();
            } else if lexer.eat_word("align") {
                align = Some(lexer.number().ok()?);
            } else {
                lexer.skip_tree().ok()?;
            }
        }
        Some((operation, align))
    }

    /// The label that is written on a block, as [`Address::label`](super::Address::label) has it.
    pub fn written_label(&self, block: Block) -> Option<Vec<u8>> {
        let (text, span) = (self.source()?.bytes(), self.definition(self.label(block))?.span);
        Some(Lexer::new(text, span.start as usize).label().ok()??.symbol(text).into_owned())
    }
}
