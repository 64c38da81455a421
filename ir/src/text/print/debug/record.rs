//! The parts of a debug record, or of a call to `llvm.dbg.*`, as they are written.

use smallvec::SmallVec;

use crate::Value;
use crate::text::lexer::Lexer;
use crate::text::{SourceMap, Span};

/// A longer `DIArgList` is not read: its values are just replaced, or become poison.
const LONGEST_LIST: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Form {
    /// Gives a variable's value from here on.
    Value,
    /// Gives a variable's address.
    Declare,
    /// Gives the value and the address, beside a store.
    Assign,
}

/// A typed value among the arguments.
#[derive(Clone, Copy, Debug)]
pub(super) struct Operand {
    pub span: Span,
    /// `None` for a constant.
    pub value: Option<Value>,
}

/// Values, and the expression that makes a variable or its address of them.
#[derive(Debug)]
pub(super) struct Location {
    pub span: Span,
    pub operands: SmallVec<[Operand; 2]>,
    pub is_list: bool,
    pub expression: Span,
}

#[derive(Debug)]
pub(super) struct Record {
    /// The index of the mention.
    pub index: usize,
    /// `#dbg_value`, `@llvm.dbg.value` or the like.
    pub name: Span,
    pub form: Form,
    pub location: Location,
    /// The address of a `dbg_assign`.
    pub address: Option<Location>,
}

/// The spans between the commas in the brackets that are next.
fn arguments(mut lexer: Lexer) -> Option<SmallVec<[Span; 8]>> {
    let mut spans = SmallVec::new();
    lexer.expect(b'(').ok()?;
    while lexer.peek() != b')' {
        lexer.eat_word("metadata");
        let start = lexer.pos;
        while !matches!(lexer.peek(), b',' | b')') {
            lexer.skip_tree().ok()?;
        }
        spans.push(lexer.since(start));
        lexer.eat(b',');
    }
    Some(spans)
}

/// The arguments of the `!Name(...)` at a span, if that is what stands there.
pub(super) fn node_arguments(text: &[u8], span: Span, name: &[u8]) -> Option<SmallVec<[Span; 8]>> {
    let mut lexer = Lexer::new(text, span.start as usize);
    (lexer.peek() == b'!' && lexer.metadata_name() == name).then(|| arguments(lexer))?
}

impl Record {
    /// Reads the mention at `index`, unless it is of another kind or malformed.
    pub fn read(map: &SourceMap, index: usize) -> Option<Self> {
        let text = map.source.bytes();
        let mut lexer = Lexer::new(text, map.mentions[index].span.start as usize);
        while !matches!(lexer.peek(), b'#' | b'@') {
            lexer.skip_tree().ok()?;
        }
        let name = lexer.name().ok()?;
        let form = match name.symbol(text).rsplit(|byte| matches!(byte, b'.' | b'_')).next()? {
            b"value" if !name.symbol(text).ends_with(b"declare_value") => Form::Value,
            b"declare" | b"addr" => Form::Declare,
            b"assign" => Form::Assign,
            _ => return None,
        };
        let arguments = arguments(lexer)?;
        let location = |at: usize, expression: usize| {
            let (span, expression) = (*arguments.get(at)?, *arguments.get(expression)?);
            let list = node_arguments(text, span, b"DIArgList");
            list.as_ref().is_none_or(|list| list.len() <= LONGEST_LIST).then_some(())?;
            let operand = |&span: &Span| Operand {
                span,
                value: map.uses_in(span).next().map(|used| used.value),
            };
            let operands = list.as_deref().unwrap_or(&[span]).iter().map(operand).collect();
            Some(Location { span, operands, is_list: list.is_some(), expression })
        };
        let address = if form == Form::Assign { Some(location(4, 5)?) } else { None };
        Some(Self { index, name: name.with_sigil(), form, location: location(0, 2)?, address })
    }
}

/// A `!DIExpression` that can take other steps in the place of its values.
pub(super) struct Expression<'t> {
    /// Each operation with its operands. It starts with an argument, even if that is not written.
    pub body: Vec<SmallVec<[&'t [u8]; 3]>>,
    pub is_stack_value: bool,
    pub fragment: Option<SmallVec<[&'t [u8]; 3]>>,
}

pub(super) const ARGUMENT: &[u8] = b"DW_OP_LLVM_arg";

impl<'t> Expression<'t> {
    /// Reads the expression at a span, unless it has an operation that is not understood.
    pub fn read(text: &'t [u8], span: Span) -> Option<Self> {
        let words = node_arguments(text, span, b"DIExpression")?;
        let mut words = words.iter().map(|word| &text[word.range()]);
        let mut expression = Self { body: Vec::new(), is_stack_value: false, fragment: None };
        while let Some(word) = words.next() {
            let name = str::from_utf8(word).ok()?.strip_prefix("DW_OP_")?;
            let count = match name {
                "LLVM_fragment" | "LLVM_convert" => 2,
                "LLVM_extract_bits_zext" | "LLVM_extract_bits_sext" => 2,
                "LLVM_arg" | "constu" | "consts" | "plus_uconst" | "deref_size" => 1,
                "stack_value" | "deref" | "dup" | "over" | "swap" | "not" | "neg" | "lit0" => 0,
                "plus" | "minus" | "mul" | "div" | "mod" | "and" | "or" | "xor" => 0,
                "shl" | "shr" | "shra" | "eq" | "ne" | "lt" | "le" | "gt" | "ge" => 0,
                _ => return None,
            };
            let operation = std::iter::once(word).chain(words.by_ref().take(count)).collect();
            match name {
                "stack_value" => expression.is_stack_value = true,
                "LLVM_fragment" => expression.fragment = Some(operation),
                _ => expression.body.push(operation),
            }
        }
        if expression.body.iter().all(|operation| operation[0] != ARGUMENT) {
            expression.body.insert(0, [ARGUMENT, b"0"].into_iter().collect());
        }
        Some(expression)
    }

    /// Whether the result is just one of the values.
    pub fn is_plain(&self) -> bool {
        self.body.len() == 1
    }

    pub fn reads_memory(&self) -> bool {
        self.body.iter().any(|operation| operation[0].starts_with(b"DW_OP_deref"))
    }
}
