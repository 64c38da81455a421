//! The functions and globals of a module, by name.

use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use rustc_hash::{FxHashMap, FxHashSet};

use super::error::{Parsed, redefined};
use super::name::{Form, Name};
use super::name_table::NameTable;
use super::parse::Callee;

/// A function or global.
#[derive(Debug)]
pub(crate) struct Symbol {
    /// Where a function's attributes start; zero for a global.
    pub attributes: u32,
    /// What they say, once a call has asked.
    pub callee: OnceLock<Callee>,
}

/// What each `@name` of a text means.
#[derive(Debug, Default)]
pub(crate) struct Symbols {
    pub table: NameTable<Symbol>,
    /// The number of each `@""`, by the offset of its quotes.
    anonymous: FxHashMap<u32, u32>,
    /// The intrinsics that are called but not declared, noted as the parts are read.
    undeclared: Mutex<FxHashSet<Vec<u8>>>,
}

impl Symbols {
    /// The table of these names, each with the place of its attributes.
    pub fn new(text: &[u8], defined: &[(Name, u32)]) -> Parsed<Self> {
        let mut symbols =
            Self { table: NameTable::with_capacity(defined.len()), ..Self::default() };
        let mut next_number = 0;
        for &(mut name, attributes) in defined {
            if name.form == Form::Absent {
                symbols.anonymous.insert(name.span.start, next_number);
                name.form = Form::Number(next_number);
            }
            if let Form::Number(number) = name.form {
                next_number = number.saturating_add(1);
            }
            if !symbols.table.insert(text, name, Symbol { attributes, callee: OnceLock::new() }) {
                return Err(redefined(text, name));
            }
        }
        Ok(symbols)
    }

    /// The name by which others know the item that defines `name`.
    #[inline]
    pub fn known_as(&self, name: Name) -> Name {
        let number = (name.form == Form::Absent).then(|| self.anonymous.get(&name.span.start));
        number.flatten().map_or(name, |&number| Name { form: Form::Number(number), ..name })
    }

    /// The intrinsics that the text leaves to LLVM to declare. They must stay so, as their calls
    /// may have any signature.
    pub fn undeclared(&self) -> MutexGuard<'_, FxHashSet<Vec<u8>>> {
        self.undeclared.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether `text` declares or calls a function, so that a new call needs no declaration.
    pub fn knows(&self, text: &[u8], symbol: &[u8]) -> bool {
        self.table.get_symbol(text, symbol).is_some() || self.undeclared().contains(symbol)
    }
}
