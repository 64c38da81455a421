//! The quick scan that finds a module's items, and what every function needs to know of them.

use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use memchr::memmem;
use rustc_hash::{FxHashMap, FxHashSet};

use super::error::{Parsed, Problem, mistake};
use super::keyword::{Facts, Keyword};
use super::lexer::Lexer;
use super::name::{Name, NameMap, unescape};
use super::parse::{Callee, Locals, Parser, is_misnamed};
use super::print::Output;
use super::{ParseError, Piece, Source, Span, version};
use crate::{Compound, DataLayout, Dialect, Function, Type, TypePool};

/// A part holds at least this many bytes, unless it is the last.
const PART_SIZE: u32 = 48 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ItemKind {
    Define,
    Declare,
    /// A variable, an alias or an ifunc.
    Global,
    Type,
    Attributes,
    Target,
    UseListOrder,
    /// A comdat, a summary entry, module assembly, a malformed metadata node, or junk.
    Other,
}

/// Something at the top level. Its span runs up to the next one.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Item {
    pub span: Span,
    pub kind: ItemKind,
}

/// A function or global.
#[derive(Debug, Default)]
pub(crate) struct Symbol {
    /// Where a function's attributes start; zero for a global.
    pub attributes: u32,
    /// What they say, once a call has asked.
    pub callee: OnceLock<Callee>,
}

/// A module that has been cut into parts, each of which a [`Reader`](super::Reader) can take alone.
#[derive(Debug)]
pub struct Outline<'a> {
    pub(crate) source: &'a Source,
    pub(crate) text: &'a [u8],
    /// In text order, without the metadata.
    pub(crate) items: Vec<Item>,
    /// The offset and the first item of each part, and then of the end.
    parts: Vec<(u32, usize)>,
    pub(crate) symbols: NameMap<'a, Symbol>,
    /// The names of intrinsics that are declared with another one's signature.
    pub(crate) misnamed: Arc<FxHashSet<Vec<u8>>>,
    /// The number of each `@""`, by its offset.
    pub(crate) anonymous: FxHashMap<usize, u32>,
    /// The intrinsics that are called but not declared, noted as the parts are read.
    undeclared: Mutex<FxHashSet<Vec<u8>>>,
    pub(crate) named_types: NameMap<'a, Type>,
    pub(crate) attribute_groups: FxHashMap<u64, Facts>,
    /// Where each metadata node that could be a `!range` starts.
    pub(crate) range_nodes: FxHashMap<u64, u32>,
    /// The layout as written, which gives names to address spaces.
    pub(crate) layout: Arc<DataLayout>,
    knows_layout: bool,
    /// The address space of functions.
    pub(crate) program_space: u32,
    pub(crate) types: Arc<TypePool>,
    pub(crate) dialect: Dialect,
    pub(crate) opaque_pointers: bool,
}

impl<'a> Outline<'a> {
    /// Finds the items of a module, and reads its layout, types and attribute groups.
    pub fn scan(source: &'a Source) -> Result<Self, ParseError> {
        let mut outline = Self {
            source,
            text: source.bytes(),
            items: Vec::new(),
            parts: vec![(0, 0)],
            symbols: NameMap::default(),
            misnamed: Arc::default(),
            anonymous: FxHashMap::default(),
            undeclared: Mutex::default(),
            named_types: NameMap::default(),
            attribute_groups: FxHashMap::default(),
            range_nodes: FxHashMap::default(),
            layout: Arc::default(),
            knows_layout: true,
            program_space: 0,
            types: Arc::default(),
            dialect: Dialect::OLDEST,
            opaque_pointers: false,
        };
        outline.fill().map_err(|mistake| mistake.locate(source))?;
        Ok(outline)
    }

    /// The number of parts. It depends on the text alone.
    pub fn part_count(&self) -> usize {
        self.parts.len() - 1
    }

    /// Joins what [`Reader::rewrite`](super::Reader::rewrite) made of each part, in order, and
    /// patches what crosses functions. Of several errors it gives the one to fix first.
    pub fn assemble(&self, pieces: Vec<Result<Piece, ParseError>>) -> Result<Output, ParseError> {
        let errors = pieces.iter().filter_map(|piece| piece.as_ref().err().cloned());
        if let Some(error) = errors.reduce(ParseError::or) {
            return Err(error);
        }
        let is_declared = |name: &[u8]| {
            self.symbols.contains_key(&Name::Plain(name)) || self.undeclared().contains(name)
        };
        Ok(Output::new(self.source, pieces.into_iter().flatten().collect(), is_declared))
    }

    /// The intrinsics that the text leaves to LLVM to declare. They must stay so, as their calls
    /// may have any signature.
    pub(crate) fn undeclared(&self) -> MutexGuard<'_, FxHashSet<Vec<u8>>> {
        self.undeclared.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The text and the items of a part.
    pub(crate) fn part(&self, index: usize) -> (Span, &[Item]) {
        let ((start, first), (end, last)) = (self.parts[index], self.parts[index + 1]);
        (Span { start, end }, &self.items[first..last])
    }

    /// A function to parse into.
    pub(crate) fn blank_function(&self) -> Function {
        let mut function = Function::new("", Type::VOID);
        function.types.shared = Some(self.types.clone());
        function.layout = self.knows_layout.then(|| self.layout.clone());
        function
    }

    fn fill(&mut self) -> Parsed {
        if self.text.len() as u64 > Source::MAX_LEN {
            return Err(mistake(Span::default(), Problem::TooLong));
        }
        if self.text.starts_with(b"BC\xC0\xDE") || self.text.starts_with(b"\xDE\xC0\x17\x0B") {
            return Err(mistake(Span::default(), Problem::Bitcode));
        }
        self.find_items()?;
        (self.dialect, self.opaque_pointers) = version::judge(self.text, &self.items);
        self.read_target()?;
        self.read_types_and_groups()?;
        self.misnamed = Arc::new(self.misnamed_intrinsics());
        Ok(())
    }

    /// A mistake in a declaration is reported when its part is read.
    fn misnamed_intrinsics(&self) -> FxHashSet<Vec<u8>> {
        let (mut declared, mut locals) = (self.blank_function(), Locals::default());
        let (finder, mut items) = (memmem::Finder::new("llvm."), self.items_of(ItemKind::Declare));
        items.retain(|item| finder.find(&self.text[item.span.range()]).is_some());
        let misnamed = items.into_iter().filter_map(|item| {
            let parser = Parser::new(self, item.span.start as usize, &mut declared, &mut locals);
            (parser.item(item).is_ok() && is_misnamed(&declared)).then(|| declared.name().to_vec())
        });
        misnamed.collect()
    }

    fn find_items(&mut self) -> Parsed {
        let mut lexer =
            Lexer::new(self.text, if self.text.starts_with(b"\xEF\xBB\xBF") { 3 } else { 0 });
        let (mut symbols, mut next_kind) = (Vec::new(), None);
        while lexer.peek() != 0 {
            let start = lexer;
            if start.pos as u32 - self.parts[self.parts.len() - 1].0 >= PART_SIZE {
                self.parts.push((start.pos as u32, self.items.len()));
            }
            let known_kind = next_kind.take();
            if lexer.peek() == b'!' && self.skip_metadata(&mut lexer).is_ok() {
                continue;
            }
            lexer = start;
            let kind = known_kind.or_else(|| item_kind(lexer)).unwrap_or(ItemKind::Other);
            // The parser finds the same mistake, or an earlier one, and can say more about it.
            match skip_item(&mut lexer, kind, &mut symbols) {
                Ok(kind) => next_kind = kind,
                Err(_) => lexer.jump(self.text.len()),
            }
            self.items.push(Item { span: Span::new(start.pos, lexer.pos), kind });
        }
        self.parts.push((self.text.len() as u32, self.items.len()));
        self.add_symbols(symbols)
    }

    #[inline]
    fn skip_metadata(&mut self, lexer: &mut Lexer<'a>) -> Parsed {
        let len = lexer.metadata_name().len();
        let name = lexer.end - len;
        lexer.expect(b'=')?;
        lexer.eat_word("distinct");
        if lexer.second() == b'{' && Lexer::new(self.text, lexer.pos + 2).peek() == b'i' {
            self.range_nodes.insert(lexer.digits(name).0, lexer.pos as u32);
        }
        lexer.skip_metadata()
    }

    fn add_symbols(&mut self, symbols: Vec<(Name<'a>, Span, u32)>) -> Parsed {
        self.symbols.reserve(symbols.len());
        let mut next_number = 0;
        for (mut name, span, attributes) in symbols {
            if name.is_none() {
                self.anonymous.insert(span.start as usize, next_number);
                name = Name::Number(next_number);
            }
            if let Name::Number(number) = name {
                next_number = number.saturating_add(1);
            }
            if self.symbols.insert(name, Symbol { attributes, ..Symbol::default() }).is_some() {
                return Err(self.redefined(span));
            }
        }
        Ok(())
    }

    fn redefined(&self, span: Span) -> Box<super::error::Mistake> {
        mistake(span, Problem::Redefined(super::error::excerpt(&self.text[span.range()])))
    }

    fn items_of(&self, kind: ItemKind) -> Vec<Item> {
        self.items.iter().copied().filter(|item| item.kind == kind).collect()
    }

    /// Reads the layout. The last line wins; a triple alone implies one that we do not know.
    fn read_target(&mut self) -> Parsed {
        let (mut has_triple, mut has_layout) = (false, false);
        for item in self.items_of(ItemKind::Target) {
            let mut lexer = Lexer::new(self.text, item.span.start as usize + "target".len());
            let is_layout = lexer.at("datalayout");
            lexer.skip_token()?;
            lexer.expect(b'=')?;
            let (start, string) = (lexer.pos, unescape(lexer.string()?));
            if is_layout {
                let layout = String::from_utf8_lossy(&string).parse();
                let wrong = |error| mistake(lexer.since(start), Problem::Layout(error));
                self.layout = Arc::new(layout.map_err(wrong)?);
                has_layout = !string.is_empty();
            } else {
                has_triple = !string.is_empty();
            }
            item.check_end(&lexer)?;
        }
        self.program_space = self.layout.named_address_space(b"P").unwrap_or(0);
        self.knows_layout = has_layout || !has_triple;
        Ok(())
    }

    /// Reads the type definitions and the attribute groups. A struct may be used before its
    /// definition, so all get their ids first; another name for a type may not.
    fn read_types_and_groups(&mut self) -> Parsed {
        let (mut scratch, mut locals) = (Function::new("", Type::VOID), Locals::default());
        let mut definitions = Vec::new();
        for item in self.items_of(ItemKind::Type) {
            let mut lexer = Lexer::new(self.text, item.span.start as usize);
            let (name, span) = (lexer.name()?, lexer.since(item.span.start as usize));
            lexer.expect(b'=')?;
            lexer.expect_word("type")?;
            let mut body = lexer;
            body.eat(b'<');
            let named = (body.peek() == b'{' || body.at("opaque")).then(|| {
                let spelling = self.text[span.range()].into();
                scratch.types.push(Compound::Named { spelling, body: None })
            });
            if named.is_some_and(|named| self.named_types.insert(name, named).is_some()) {
                return Err(self.redefined(span));
            }
            definitions.push((item, name, span, lexer.pos, named));
        }
        for (item, name, span, body, named) in definitions {
            let mut parser = Parser::new(self, body, &mut scratch, &mut locals);
            let alias = parser.type_definition(named)?;
            item.check_end(&parser.lex)?;
            if alias.is_some_and(|alias| self.named_types.insert(name, alias).is_some()) {
                return Err(self.redefined(span));
            }
        }
        for item in self.items_of(ItemKind::Attributes) {
            let mut parser = Parser::new(self, item.span.start as usize, &mut scratch, &mut locals);
            let (number, facts) = parser.attribute_group()?;
            item.check_end(&parser.lex)?;
            *self.attribute_groups.entry(number).or_default() |= facts;
        }
        self.types = Arc::new(scratch.types);
        Ok(())
    }
}

impl Item {
    /// Checks that parsing the item has used it up.
    pub fn check_end(self, lexer: &Lexer) -> Parsed {
        if lexer.pos == self.span.end as usize {
            Ok(())
        } else {
            Err(lexer.mistyped(TOP_LEVEL, &nearest_item))
        }
    }
}

/// What may start an item, for messages.
pub(crate) const TOP_LEVEL: &str = "a function, global, type, attribute group or metadata node";

/// The word that starts an item, for a typo of one.
pub(crate) fn nearest_item(word: &str) -> Option<&'static str> {
    super::nearest(word, ["define", "declare", "attributes", "target", "source_filename"])
}

/// Passes an item by its brackets alone, and gives the kind of the next. Notes the symbol that it
/// defines, with the place of its name and of its attributes.
fn skip_item<'a>(
    lexer: &mut Lexer<'a>,
    kind: ItemKind,
    symbols: &mut Vec<(Name<'a>, Span, u32)>,
) -> Parsed<Option<ItemKind>> {
    let is_function = matches!(kind, ItemKind::Define | ItemKind::Declare);
    while is_function && lexer.peek() != b'@' {
        lexer.skip_tree()?;
    }
    if lexer.peek() == b'@' && kind != ItemKind::Other {
        let (start, name) = (lexer.pos, lexer.name()?);
        let span = lexer.since(start);
        lexer.skip_tree()?;
        symbols.push((name, span, if is_function { lexer.pos as u32 } else { 0 }));
    } else {
        lexer.skip_tree()?;
    }
    loop {
        match lexer.keyword() {
            (Keyword::Unknown | Keyword::Counted(_) | Keyword::Ptr | Keyword::Int, len) => {
                lexer.advance(len)
            }
            _ if lexer.peek() == 0 => return Ok(None),
            _ if let Some(next) = item_kind(*lexer) => return Ok(Some(next)),
            _ => lexer.skip_tree()?,
        }
    }
}

/// The kind of item that starts here, if one does.
#[inline]
fn item_kind(mut lexer: Lexer) -> Option<ItemKind> {
    let kind = match lexer.peek() {
        b'@' => ItemKind::Global,
        b'%' => ItemKind::Type,
        b'!' | b'$' | b'^' => ItemKind::Other,
        b'a'..=b'z' => {
            let (keyword, len) = lexer.keyword();
            let kind = match keyword {
                Keyword::Define => ItemKind::Define,
                Keyword::Declare => ItemKind::Declare,
                Keyword::Attributes => ItemKind::Attributes,
                Keyword::UseListOrder => ItemKind::UseListOrder,
                Keyword::Target => ItemKind::Target,
                Keyword::Preamble => ItemKind::Other,
                _ => return None,
            };
            lexer.advance(len);
            let is_type =
                kind == ItemKind::Target && !lexer.at("triple") && !lexer.at("datalayout");
            return (!is_type && lexer.peek() != b':').then_some(kind);
        }
        _ => return None,
    };
    (lexer.skip_token().is_ok() && lexer.peek() == b'=').then_some(kind)
}
