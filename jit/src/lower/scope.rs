//! What the names in a function mean.

use std::sync::Arc;

use castopt_ir::Function;
use rustc_hash::FxHashMap;

use crate::compiled::Unit;
use crate::{Signature, Unsupported};

/// A function or a global.
pub(crate) struct Symbol {
    pub place: Place,
    /// What calls must match, if that is known.
    pub signature: Option<Signature>,
}

/// Where a symbol is.
pub(crate) enum Place {
    /// At an address that the host gave.
    Host(usize),
    /// In code that was compiled before.
    Code { address: usize, size: usize, unit: Arc<Unit> },
    /// It is the function with this index among those being compiled.
    Sibling(u32),
}

/// The names that functions see while they are compiled together.
pub(crate) struct Scope<'a> {
    earlier: &'a FxHashMap<Box<[u8]>, Symbol>,
    siblings: FxHashMap<&'a [u8], Symbol>,
    /// The earlier units that have been named, by their address.
    callees: FxHashMap<*const Unit, Arc<Unit>>,
}

impl<'a> Scope<'a> {
    pub fn new(earlier: &'a FxHashMap<Box<[u8]>, Symbol>, functions: &[&'a Function]) -> Self {
        let siblings = functions.iter().zip(0..).map(|(function, index)| {
            let signature = Some(Signature::of(function));
            (function.name(), Symbol { place: Place::Sibling(index), signature })
        });
        Self { earlier, siblings: siblings.collect(), callees: FxHashMap::default() }
    }

    pub fn find(&mut self, name: &[u8]) -> Result<&Symbol, Unsupported> {
        let symbol = self.siblings.get(name).or_else(|| self.earlier.get(name));
        let symbol = symbol.ok_or_else(|| Unsupported::Symbol(name_of(name)))?;
        if let Place::Code { unit, .. } = &symbol.place {
            self.callees.entry(Arc::as_ptr(unit)).or_insert_with(|| unit.clone());
        }
        Ok(symbol)
    }

    /// The earlier units that the new code needs alive.
    pub fn into_callees(self) -> Vec<Arc<Unit>> {
        self.callees.into_values().collect()
    }
}

/// A name as messages give it.
pub(crate) fn name_of(name: &[u8]) -> String {
    String::from_utf8_lossy(name).into_owned()
}
