//! The functions of a module, each parsed when it is asked for.

use rustc_hash::FxHashMap;

use super::items::{Item, ItemKind};
use super::reader::Found;
use super::{Outline, ParseError, Reader, Source};
use crate::Function;

/// The functions that have bodies, by their numbers in text order. Unlike a [`Module`](super::Module),
/// this keeps little more than their names, so it suits a look at each of very many.
#[derive(Debug)]
pub struct Bodies<'a> {
    outline: Outline<'a>,
    items: Vec<Item>,
    names: Vec<Box<[u8]>>,
    numbers: FxHashMap<Box<[u8]>, usize>,
}

impl<'a> Bodies<'a> {
    /// Parses and verifies the whole text.
    pub fn new(source: &'a Source) -> Result<Self, ParseError> {
        let (outline, mut names) = (Outline::scan(source)?, Vec::<Box<[u8]>>::new());
        Reader::new(&outline).read(&outline.items, |found| match found {
            Found::Code(code, ..) if code.blocks().len() > 0 => names.push(code.name().into()),
            _ => {}
        })?;
        let items = outline.items.iter().filter(|item| item.kind == ItemKind::Define);
        let (items, numbers) = (items.copied().collect(), names.iter().cloned().zip(0..).collect());
        Ok(Self { outline, items, names, numbers })
    }

    /// The name of each, without the `@`.
    pub fn names(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        self.names.iter().map(|name| &**name)
    }

    /// The number of the function of this name.
    pub fn find(&self, name: &[u8]) -> Option<usize> {
        self.numbers.get(name).copied()
    }

    /// Parses a function again.
    ///
    /// # Panics
    /// If there is none of this number.
    pub fn get(&self, number: usize) -> Function {
        let mut function = self.outline.blank_function();
        let read = Reader::new(&self.outline).read(&self.items[number..=number], |found| {
            if let Found::Code(code, ..) = found {
                std::mem::swap(&mut function, code);
            }
        });
        read.expect("it has been read before");
        function
    }
}
