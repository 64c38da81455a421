//! The table from a function's local names and numbers to its values.

use cranelift_entity::packed_option::PackedOption;
use hashbrown::HashTable;
use rustc_hash::FxHashMap;

use crate::Value;
use crate::text::Span;
use crate::text::name::{Name, hash, spread, unescape};

/// A name. It is small, and has its hash so that growing the table does not read the text.
#[derive(Clone, Copy, Debug)]
struct Entry {
    hash: u32,
    spelling: Span,
    value: Value,
}

/// What each name and number means.
#[derive(Debug, Default)]
pub(super) struct Names {
    named: HashTable<Entry>,
    numbered: Vec<PackedOption<Value>>,
    /// Numbers from here on are in `sparse`, so that a gap costs nothing.
    dense_limit: u32,
    sparse: FxHashMap<u32, Value>,
}

impl Names {
    /// Empties the table, for an item of `len` bytes. A big one is given up: the next steps need
    /// its memory, and clearing it would take as long again for each small function.
    pub fn clear(&mut self, len: u32) {
        if self.named.capacity() > 8192 || !self.sparse.is_empty() {
            *self = Self::default();
        }
        self.named.clear();
        self.numbered.clear();
        self.dense_limit = len / 4 + 16;
    }

    /// The value of a name that is written in `text`, which becomes `fresh` if it had none.
    #[inline(always)]
    pub fn get_or(&mut self, text: &[u8], name: Name, fresh: Value) -> Value {
        match name {
            Name::Number(number) => {
                let Some(slot) = self.numbered.get_mut(number as usize) else {
                    return self.beyond_or(number, fresh);
                };
                let value = slot.expand().unwrap_or(fresh);
                *slot = value.into();
                value
            }
            Name::Plain(bytes) => self.named_or(text, bytes, bytes, fresh),
            Name::Escaped(spelling) => self.named_or(text, spelling, &unescape(spelling), fresh),
        }
    }

    #[inline(never)]
    fn beyond_or(&mut self, number: u32, fresh: Value) -> Value {
        if number >= self.dense_limit {
            return *self.sparse.entry(number).or_insert(fresh);
        }
        self.numbered.resize((number + 64).min(self.dense_limit) as usize, None.into());
        self.numbered[number as usize] = fresh.into();
        fresh
    }

    /// As `get_or`, for the name `bytes`, whose `spelling` is a part of `text`.
    #[inline(never)]
    fn named_or(&mut self, text: &[u8], spelling: &[u8], bytes: &[u8], fresh: Value) -> Value {
        let hash = hash(bytes);
        let is_it = |entry: &Entry| {
            let known = || &text[entry.spelling.range()];
            entry.hash == hash && (known() == spelling || unescape(known()) == bytes)
        };
        if let Some(entry) = self.named.find(spread(hash), is_it) {
            return entry.value;
        }
        let start = spelling.as_ptr().addr() - text.as_ptr().addr();
        let entry =
            Entry { hash, spelling: Span::new(start, start + spelling.len()), value: fresh };
        self.named.insert_unique(spread(hash), entry, |entry| spread(entry.hash));
        fresh
    }
}
