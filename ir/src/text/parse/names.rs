//! The table from a function's local names and numbers to its values.

use cranelift_entity::packed_option::PackedOption;
use hashbrown::HashTable;
use rustc_hash::FxHashMap;

use crate::Value;
use crate::text::Span;
use crate::text::lexer::Spelling;
use crate::text::name::{Name, hash, spread, unescape};

/// A name. It is small, and has its hash so that growing the table does not read the text.
#[derive(Clone, Copy, Debug)]
struct Entry {
    hash: u32,
    /// Without quotes.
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
    pub fn get_or(&mut self, text: &[u8], name: Spelling, fresh: Value) -> Value {
        match name.number() {
            Some(number) => self.numbered_or(number, fresh),
            None => self.named_or(text, name, fresh),
        }
    }

    /// As `get_or`, for a number.
    #[inline(always)]
    pub fn numbered_or(&mut self, number: u32, fresh: Value) -> Value {
        let Some(slot) = self.numbered.get_mut(number as usize) else {
            return self.beyond_or(number, fresh);
        };
        let value = slot.expand().unwrap_or(fresh);
        *slot = value.into();
        value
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

    #[inline(never)]
    fn named_or(&mut self, text: &[u8], name: Spelling, fresh: Value) -> Value {
        let unescaped;
        let (spelling, bytes) = match name.name(text) {
            Name::Escaped(spelling) => {
                unescaped = unescape(spelling);
                (spelling, &unescaped[..])
            }
            Name::Plain(bytes) => (bytes, bytes),
            Name::Number(number) => return self.numbered_or(number, fresh),
        };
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
