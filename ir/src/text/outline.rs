//! What every function needs to know of its module, and the parts that threads work on.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::error::{Parsed, Problem, mistake, redefined};
use super::intrinsics::{self, OddIntrinsics};
use super::items::{Item, ItemKind, Stretch};
use super::keyword::Facts;
use super::lexer::Lexer;
use super::name::{Name, unescape};
use super::name_table::NameTable;
use super::parse::{Locals, NamedType, Parser};
use super::symbols::Symbols;
use super::{Assembly, Output, ParseError, Piece, Source, Span, version};
use crate::{Compound, DataLayout, Dialect, Function, Type, TypePool};

/// A module that has been cut into parts, each of which a [`Reader`](super::Reader) can take alone.
#[derive(Debug)]
pub struct Outline<'a> {
    pub(crate) source: &'a Source,
    pub(crate) text: &'a [u8],
    /// In text order, without the metadata.
    pub(crate) items: Vec<Item>,
    /// Where each part starts, and then the end of the text.
    pub(crate) parts: Vec<u32>,
    pub(crate) symbols: Symbols,
    pub(crate) odd_intrinsics: Arc<OddIntrinsics>,
    pub(crate) named_types: Arc<NameTable<NamedType>>,
    pub(crate) attribute_groups: FxHashMap<u64, Facts>,
    /// Where each metadata node that could be a `!range` starts.
    pub(crate) range_nodes: FxHashMap<u64, u32>,
    /// The layout as written, which gives names to address spaces.
    pub(crate) layout: Arc<DataLayout>,
    knows_layout: bool,
    pub(crate) triple: Vec<u8>,
    /// The address space of functions.
    pub(crate) program_space: u32,
    pub(crate) types: Arc<TypePool>,
    pub(crate) dialect: Dialect,
    pub(crate) opaque_pointers: bool,
}

impl<'a> Outline<'a> {
    /// Finds the items of a module, and reads its layout, types and attribute groups.
    pub fn scan(source: &'a Source) -> Result<Self, ParseError> {
        Self::scan_with(source, Vec::new())
    }

    /// As [`Outline::scan`], with the same result, but spared the stretches of this text that
    /// other threads have scanned.
    #[doc(hidden)]
    pub fn scan_with(source: &'a Source, stretches: Vec<Stretch>) -> Result<Self, ParseError> {
        let mut outline = Self::empty(source);
        outline.fill(stretches).map_err(|mistake| mistake.locate(source))?;
        Ok(outline)
    }

    /// An outline of a text that is taken to define nothing.
    pub(crate) fn empty(source: &'a Source) -> Self {
        Self {
            source,
            text: source.bytes(),
            items: Vec::new(),
            parts: Vec::new(),
            symbols: Symbols::default(),
            odd_intrinsics: Arc::default(),
            named_types: Arc::default(),
            attribute_groups: FxHashMap::default(),
            range_nodes: FxHashMap::default(),
            layout: Arc::default(),
            knows_layout: true,
            triple: Vec::new(),
            program_space: 0,
            types: Arc::default(),
            dialect: Dialect::OLDEST,
            opaque_pointers: false,
        }
    }

    /// The number of parts. It depends on the text alone.
    pub fn part_count(&self) -> usize {
        self.parts.len() - 1
    }

    /// Joins what [`Reader::rewrite`](super::Reader::rewrite) made of each part, in order, and
    /// patches what crosses functions. Of several errors it gives the one to fix first.
    pub fn assemble(&self, pieces: Vec<Result<Piece, ParseError>>) -> Result<Output, ParseError> {
        let mut assembly = Assembly::new(self);
        pieces.into_iter().enumerate().for_each(|(part, piece)| assembly.add(part, piece));
        assembly.finish()
    }

    /// The text and the items of a part.
    pub(crate) fn part(&self, index: usize) -> (Span, &[Item]) {
        let (start, end) = (self.parts[index], self.parts[index + 1]);
        let first_from = |offset| self.items.partition_point(|item| item.span.start < offset);
        (Span { start, end }, &self.items[first_from(start)..first_from(end)])
    }

    /// A function to parse into.
    pub(crate) fn blank_function(&self) -> Function {
        let mut function = Function::new("", Type::VOID);
        function.types.shared = Some(self.types.clone());
        function.layout = self.knows_layout.then(|| self.layout.clone());
        function
    }

    fn fill(&mut self, stretches: Vec<Stretch>) -> Parsed {
        if self.text.len() as u64 > Source::MAX_LEN {
            return Err(mistake(Span::default(), Problem::TooLong));
        }
        if self.text.starts_with(b"BC\xC0\xDE") || self.text.starts_with(b"\xDE\xC0\x17\x0B") {
            return Err(mistake(Span::default(), Problem::Bitcode));
        }
        let found = Stretch::whole(self.text, stretches);
        self.symbols = Symbols::new(self.text, &found.symbols)?;
        self.range_nodes = found.range_nodes.into_iter().collect();
        (self.items, self.parts) = (found.items, found.parts);
        self.parts.push(self.text.len() as u32);
        (self.dialect, self.opaque_pointers) = version::judge(self.text, &self.items);
        self.read_target()?;
        self.read_types_and_groups()?;
        self.odd_intrinsics = Arc::new(intrinsics::find_odd(self, &found.symbols));
        Ok(())
    }

    /// Says whether the name was free.
    fn name_type(&mut self, name: Name, ty: NamedType) -> bool {
        Arc::get_mut(&mut self.named_types)
            .expect("it is not shared yet")
            .insert(self.text, name, ty)
    }

    fn items_of(&self, kind: ItemKind) -> Vec<Item> {
        self.items.iter().copied().filter(|item| item.kind == kind).collect()
    }

    /// Reads the layout. The last line wins; a triple alone implies one that we do not know.
    fn read_target(&mut self) -> Parsed {
        let mut has_layout = false;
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
                self.triple = string;
            }
            item.check_end(&lexer)?;
        }
        self.program_space = self.layout.named_address_space(b"P").unwrap_or(0);
        self.knows_layout = has_layout || self.triple.is_empty();
        Ok(())
    }

    /// Reads the type definitions and the attribute groups. A struct may be used before its
    /// definition, so all get their ids first; another name for a type may not.
    fn read_types_and_groups(&mut self) -> Parsed {
        let (mut scratch, mut locals) = (Function::new("", Type::VOID), Locals::default());
        let mut definitions = Vec::new();
        for item in self.items_of(ItemKind::Type) {
            let mut lexer = Lexer::new(self.text, item.span.start as usize);
            let name = lexer.name()?;
            lexer.expect(b'=')?;
            lexer.expect_word("type")?;
            let mut body = lexer;
            body.eat(b'<');
            let named = (body.peek() == b'{' || body.at("opaque")).then(|| {
                let spelling = self.text[item.span.start as usize..name.span.end as usize].into();
                scratch.types.push(Compound::Named { spelling, body: None })
            });
            if named.is_some_and(|named| !self.name_type(name, named.into())) {
                return Err(redefined(self.text, name));
            }
            definitions.push((item, name, lexer.pos, named));
        }
        for (item, name, body, named) in definitions {
            let mut parser = Parser::new(self, body, &mut scratch, &mut locals);
            let spelling = &self.text[name.with_sigil().range()];
            let alias = parser.type_definition(named, spelling)?;
            item.check_end(&parser.lex)?;
            if alias.is_some_and(|alias| !self.name_type(name, alias)) {
                return Err(redefined(self.text, name));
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
