//! A whole module in memory.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use super::print::{Assembly, Numbering, Splicer};
use super::reader::Found;
use super::symbols::Symbols;
use super::{Outline, ParseError, Reader, Source, Span};
use crate::Function;

/// A module: its text, and the functions read from it.
///
/// Printing copies the text wherever the functions have not changed.
///
/// ```
/// let text = "define i8 @f(i8 %x) { ret i8 %x } ; stays";
/// let module = castopt_ir::Module::parse(text)?;
/// assert_eq!(module.function("f").unwrap().params().len(), 1);
/// assert_eq!(module.to_string(), text);
/// # Ok::<(), castopt_ir::ParseError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Module {
    source: Source,
    /// The functions, then the initializers.
    code: Vec<Function>,
    function_count: usize,
    /// Each stretch that may change, in text order, with its place in `code` or else as a directive.
    places: Vec<(Span, Option<usize>)>,
    symbols: Arc<Symbols>,
}

impl Module {
    /// Parses and verifies a text.
    pub fn parse(text: impl AsRef<[u8]>) -> Result<Self, ParseError> {
        Self::from_source(Source::new(text.as_ref().to_vec()))
    }

    /// Parses and verifies a text without copying it.
    pub fn from_source(source: Source) -> Result<Self, ParseError> {
        let outline = Outline::scan(&source)?;
        let (mut code, mut places) = (Vec::new(), Vec::new());
        Reader::new(&outline).read(&outline.items, |found| match found {
            Found::Code(function, ..) => {
                code.push(std::mem::replace(function, outline.blank_function()))
            }
            Found::Directive(span) => places.push((span, None)),
        })?;
        code.iter_mut().for_each(Function::make_room);
        code.sort_by_key(|function| function.blocks().len() == 0);
        let function_count = code.partition_point(|function| function.blocks().len() > 0);
        let maps = code.iter().filter_map(|function| function.source_map.as_ref());
        places.extend(maps.enumerate().map(|(index, map)| (map.span, Some(index))));
        places.sort_unstable();
        let symbols = Arc::new(outline.symbols);
        Ok(Self { source, code, function_count, places, symbols })
    }

    /// The text that the module was read from.
    pub fn source(&self) -> &Source {
        &self.source
    }

    /// The functions that have bodies, in text order.
    pub fn functions(&self) -> &[Function] {
        &self.code[..self.function_count]
    }

    /// The functions that have bodies, to change.
    pub fn functions_mut(&mut self) -> &mut [Function] {
        &mut self.code[..self.function_count]
    }

    /// All that a pass can change: the functions, and then, as a function without blocks, each
    /// global whose initializer has constant casts.
    pub fn functions_and_initializers_mut(&mut self) -> &mut [Function] {
        &mut self.code
    }

    /// The function of this name, without the `@`.
    pub fn function(&self, name: impl AsRef<[u8]>) -> Option<&Function> {
        self.functions().iter().find(|function| function.name() == name.as_ref())
    }

    /// The function of this name, to change.
    pub fn function_mut(&mut self, name: impl AsRef<[u8]>) -> Option<&mut Function> {
        self.functions_mut().iter_mut().find(|function| function.name() == name.as_ref())
    }

    /// The module as text. Bytes that were not UTF-8 stay as they were.
    ///
    /// # Panics
    /// If one of the functions has been swapped for another.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut splicer = Splicer::new(&self.source, Span::new(0, self.source.bytes().len()));
        let mut numbering = Numbering::default();
        for &(span, index) in &self.places {
            let Some(function) = index.map(|index| &self.code[index]) else {
                splicer.directive(span);
                continue;
            };
            let map = function.source_map.as_ref();
            let is_ours = map.is_some_and(|map| map.source.is(&self.source) && map.span == span);
            assert!(is_ours, "a module's functions can be edited, but not swapped for others");
            splicer.function(function, &mut numbering);
        }
        let parts = [0, self.source.bytes().len() as u32];
        let mut assembly = Assembly::of(&self.source, &self.symbols, &parts);
        assembly.add(0, Ok(splicer.finish().linked(&self.source, &self.symbols)));
        assembly.rest().to_vec()
    }

    /// Has each instruction that the IR models whole printed from structure from now on. Copied
    /// text would hide a mistake of the parser or the printer; this shows it.
    pub fn forget_spelling(&mut self) {
        self.functions_mut().iter_mut().for_each(Function::forget_spelling);
    }
}

impl FromStr for Module {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        Self::parse(text)
    }
}

/// The text, with U+FFFD for bytes that are not UTF-8; [`Module::to_bytes`] keeps them.
impl fmt::Display for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&String::from_utf8_lossy(&self.to_bytes()))
    }
}
