//! Global variables and carried constants as bytes and addresses, for those who run a function.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::items::ItemKind;
use super::lexer::Lexer;
use super::name::unescape;
use super::name_table::NameTable;
use super::parse::{Defined, Locals, NamedType, Parser};
use super::promises::{Header, Promise};
use super::prototype::Heads;
use super::{Outline, Source};
use crate::{Attachment, Constant, DataLayout, Function, TypePool, Value};

/// A number of bytes from a symbol, or from null.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Address {
    /// The name, as [`Constant::Symbol`] has it.
    pub symbol: Option<Vec<u8>>,
    /// For a `blockaddress`, the block of that function, by its name without the `%`.
    pub label: Option<Vec<u8>>,
    /// The bytes to add.
    pub offset: i64,
}

/// A constant as it lies in memory. Each list is in the order of its offsets, and any byte that
/// none of them covers is zero.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Contents {
    /// Bytes, each run with its offset.
    pub runs: Vec<(u64, Vec<u8>)>,
    /// The bytes that hold the address of a symbol.
    pub addresses: Vec<(Range<u64>, Address)>,
    /// The bytes that are undef.
    pub undef: Vec<Range<u64>>,
    /// The bytes that are poison.
    pub poison: Vec<Range<u64>>,
}

/// A global variable.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Global {
    /// Whether it is never written.
    pub is_constant: bool,
    /// Whether each thread has its own.
    pub is_thread_local: bool,
    /// Whether its size and first contents are those given here, whatever it is linked with.
    pub is_final: bool,
    /// In bytes; zero for a declaration whose type has no size.
    pub size: u64,
    /// In bytes: the alignment that is written, or else that of its type.
    pub align: u64,
    /// The initializer; `None` for a declaration.
    pub contents: Option<Result<Contents, DataError>>,
}

/// A constant whose bytes are not known: it has more than numbers, and addresses plus numbers.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the constant `{0}`")]
pub struct DataError(pub(crate) String);

/// What one text says of its globals and functions. It is read when first asked for, and kept with the text.
#[derive(Default)]
pub(crate) struct Tables {
    defined: FxHashMap<Vec<u8>, Defined>,
    headers: FxHashMap<Vec<u8>, Header>,
    heads: Heads,
    /// Where each metadata node that starts with an integer stands.
    number_nodes: FxHashMap<u64, u32>,
    named_types: Arc<NameTable<NamedType>>,
    types: Arc<TypePool>,
    layout: Arc<DataLayout>,
}

impl Tables {
    fn read(source: &Source) -> Option<Self> {
        let outline = Outline::scan(source).ok()?;
        let mut tables = Self { heads: Heads::read(&outline), ..Self::default() };
        let (mut scratch, mut locals) = (outline.blank_function(), Locals::default());
        for item in &outline.items {
            let mut parser =
                Parser::new(&outline, item.span.start as usize, &mut scratch, &mut locals);
            match item.kind {
                ItemKind::Global => tables.defined.extend(parser.defined()),
                ItemKind::Define | ItemKind::Declare => {
                    tables.headers.extend(parser.promising_header(&tables.heads));
                }
                _ => {}
            }
        }
        let Outline { named_types, types, layout, range_nodes, .. } = outline;
        Some(Self { named_types, types, layout, number_nodes: range_nodes, ..tables })
    }
}

/// The globals of a module, by the layout that it gives or else by LLVM's default.
///
/// ```
/// use castopt_ir::{Data, Module};
///
/// let module = Module::parse("@table = constant [2 x i16] [i16 1, i16 258]")?;
/// let table = Data::new(module.source()).global(b"table").unwrap();
/// assert_eq!(table.contents.clone().unwrap()?.runs, [(0, vec![1, 0, 2, 1])]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy)]
pub struct Data<'a> {
    source: &'a Source,
    tables: &'a Tables,
}

impl<'a> Data<'a> {
    /// The globals of a text. Only the first call for each text reads it.
    pub fn new(source: &'a Source) -> Self {
        let tables = source.tables().get_or_init(|| Tables::read(source).unwrap_or_default());
        Self { source, tables }
    }

    /// The globals of the module that a function was read from, if it was.
    pub fn of(function: &'a Function) -> Option<Self> {
        function.source().map(Self::new)
    }

    /// The variable with this name.
    pub fn global(self, name: &[u8]) -> Option<&'a Global> {
        match self.tables.defined.get(name)? {
            Defined::Variable(global) => Some(global),
            Defined::Alias { .. } => None,
        }
    }

    /// What the alias with this name stands for, unless the linker replaces it.
    pub fn alias(self, name: &[u8]) -> Option<Address> {
        match self.tables.defined.get(name)? {
            Defined::Alias { target, .. } => self.resolve(target.clone()),
            Defined::Variable(_) => None,
        }
    }

    /// An address in terms of no alias that is final; `None` if aliases go round in a circle.
    pub fn resolve(self, mut address: Address) -> Option<Address> {
        for _ in 0..=self.tables.defined.len() {
            match address.symbol.as_ref().and_then(|name| self.tables.defined.get(name)) {
                Some(Defined::Alias { target, is_final: true }) => {
                    let offset = address.offset.wrapping_add(target.offset);
                    address = Address { offset, ..target.clone() };
                }
                _ => return Some(address),
            }
        }
        None
    }

    /// The [resolved](Data::resolve) address that a constant operand of `user` is: a symbol, a
    /// number, or casts and `getelementptr`s of one.
    pub fn address(self, function: &Function, user: Value, constant: Value) -> Option<Address> {
        let ty = function.ty(constant);
        let address = match *function.constant(constant)? {
            Constant::Symbol(name) => {
                Address { symbol: Some(function.text(name).into()), ..Address::default() }
            }
            Constant::Cast(op, inner) => self
                .address(function, user, inner)?
                .cast(&self.tables.layout, (op, function.ty(inner), ty))?,
            Constant::Carried(text) => {
                self.reread(function, user, function.text(text), |parser| {
                    parser.constant_address(ty)
                })??
            }
            ref plain => Address::of_number(plain)?,
        };
        self.resolve(address)
    }

    /// The bytes of an operand of `user` that is a [`Constant::Carried`], such as an aggregate.
    pub fn contents(self, function: &Function, user: Value, constant: Value) -> Option<Contents> {
        let (&Constant::Carried(text), ty) = (function.constant(constant)?, function.ty(constant))
        else {
            return None;
        };
        self.reread(function, user, function.text(text), |parser| parser.contents(ty).ok())?
    }

    /// Reads a constant where it stands in the text, since the names of types have meaning there.
    fn reread<T>(
        self,
        function: &Function,
        user: Value,
        constant: &[u8],
        read: impl FnOnce(&mut Parser) -> T,
    ) -> Option<T> {
        let mut spans = function.span(user).into_iter().chain(function.whole_span());
        let start = spans.find_map(|span| {
            let text = &self.source.bytes()[span.range()];
            Some(span.start as usize + memchr::memmem::find(text, constant)?)
        })?;
        Some(self.parse_at(Some(function), start, read))
    }

    pub(super) fn header(self, name: &[u8]) -> Option<&'a Header> {
        self.tables.headers.get(name)
    }

    pub(super) fn heads(self) -> &'a Heads {
        &self.tables.heads
    }

    pub(super) fn text(self) -> &'a [u8] {
        self.source.bytes()
    }

    /// Adds what an attachment promises; `None` if that cannot be read.
    pub(super) fn add_attachment(
        self,
        function: &Function,
        it: Attachment<'a>,
        promise: &mut Promise,
    ) -> Option<()> {
        let (text, mut node) = (self.source.bytes(), Lexer::new(it.node, 0));
        if let Some(&start) =
            self.tables.number_nodes.get(&node.digits(1).0).filter(|_| node.second() != b'{')
        {
            node = Lexer::new(text, start as usize);
        }
        node.jump((node.pos + "!{".len()).min(node.text.len()));
        self.parse_at(Some(function), 0, |parser| {
            parser.lex = node;
            parser.add_promise(&unescape(it.name), promise)
        })
    }

    /// Has `read` parse some of the text from `start` on, with the types of any `function` there.
    pub(super) fn parse_at<T>(
        self,
        function: Option<&Function>,
        start: usize,
        read: impl FnOnce(&mut Parser<'_, 'a>) -> T,
    ) -> T {
        let Tables { named_types, types, layout, .. } = self.tables;
        let mut outline = Outline::empty(self.source);
        (outline.named_types, outline.types) = (named_types.clone(), types.clone());
        outline.layout = layout.clone();
        let mut scratch = outline.blank_function();
        if let Some(function) = function {
            scratch.types = function.types.clone();
        }
        read(&mut Parser::new(&outline, start, &mut scratch, &mut Locals::default()))
    }
}
