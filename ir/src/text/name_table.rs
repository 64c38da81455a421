//! Tables whose keys are the names in one text, compared as LLVM compares them.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::Span;
use super::lexer::first_bytes;
use super::name::{Form, Name, is_number, unescape};

/// What each name means. Every method is given the text that the names stand in.
#[derive(Debug)]
pub(crate) struct NameTable<T> {
    named: HashTable<Entry<T>>,
    numbered: FxHashMap<u32, T>,
}

/// It is small, and has its hash so that growing the table does not read the text.
#[derive(Debug)]
struct Entry<T> {
    hash: u32,
    /// Without quotes.
    spelling: Span,
    value: T,
}

/// The bytes of a name, without quotes or escapes. They are read with those after them.
#[derive(Clone, Copy)]
struct Key<'k> {
    text: &'k [u8],
    span: Span,
}

impl<'k> Key<'k> {
    fn new(bytes: &'k [u8]) -> Self {
        Self { text: bytes, span: Span::new(0, bytes.len()) }
    }

    /// Names that differ only in their last byte, as `%v10` and `%v11` do, tend to be used
    /// together, and get neighbouring places in a table that outgrows the cache.
    #[inline(always)]
    fn hash(self) -> u32 {
        let Some((&last, stem)) = self.text[self.span.range()].split_last() else { return 0 };
        let stem = match stem.len() {
            len @ ..=16 => mix(first_bytes(self.text, self.span.start, len)),
            _ => FxBuildHasher.hash_one(stem) as u32,
        };
        // A table tells neighbours apart by the top seven bits.
        stem.wrapping_add(u32::from(last).wrapping_mul(1 << 25 | 1))
    }

    /// Whether a span of `text` spells the name.
    #[inline(always)]
    fn is(self, text: &[u8], spelling: Span) -> bool {
        let is_verbatim = match (self.span.end - self.span.start) as usize {
            len if len != (spelling.end - spelling.start) as usize => false,
            len @ ..=16 => {
                first_bytes(text, spelling.start, len)
                    == first_bytes(self.text, self.span.start, len)
            }
            _ => text[spelling.range()] == self.text[self.span.range()],
        };
        is_verbatim || self.is_escaped(&text[spelling.range()])
    }

    #[cold]
    fn is_escaped(self, spelling: &[u8]) -> bool {
        unescape(spelling) == self.text[self.span.range()]
    }
}

/// A hash in which each bit depends on all 16 bytes.
#[inline(always)]
fn mix(bytes: u128) -> u32 {
    let (low, high) =
        (bytes as u64 ^ 0x243f_6a88_85a3_08d3, (bytes >> 64) as u64 ^ 0x9e37_79b9_7f4a_7c15);
    let product = u128::from(low) * u128::from(high);
    ((product >> 64) ^ (product >> 32)) as u32
}

/// A hash as a table wants it, with its bits at both ends.
#[inline(always)]
fn spread(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

impl<T> Default for NameTable<T> {
    fn default() -> Self {
        Self { named: HashTable::new(), numbered: FxHashMap::default() }
    }
}

impl<T> NameTable<T> {
    /// A table with room for `count` names.
    pub fn with_capacity(count: usize) -> Self {
        Self { named: HashTable::with_capacity(count), ..Self::default() }
    }

    /// Empties the table. A big one is given up: the next steps need its memory, and clearing it
    /// would take as long again for each small function.
    #[inline]
    pub fn clear(&mut self) {
        if self.named.capacity() > 8192 || !self.numbered.is_empty() {
            *self = Self::default();
        }
        self.named.clear();
    }

    /// The meaning of a name.
    #[inline(always)]
    pub fn get(&self, text: &[u8], name: Name) -> Option<&T> {
        match name.form {
            Form::Number(number) => self.numbered.get(&number),
            _ => self.find(text, name).ok(),
        }
    }

    /// The meaning of a name that is given as [`Name::symbol`] gives it.
    pub fn get_symbol(&self, text: &[u8], symbol: &[u8]) -> Option<&T> {
        if is_number(symbol) {
            return self.numbered.get(&str::from_utf8(symbol).ok()?.parse().ok()?);
        }
        self.find_key(text, Key::new(symbol.strip_prefix(b"\0").unwrap_or(symbol))).ok()
    }

    /// Gives a name a meaning, unless it has one, and says whether it had none.
    pub fn insert(&mut self, text: &[u8], name: Name, value: T) -> bool {
        if let Form::Number(number) = name.form {
            return self.numbered.insert(number, value).is_none();
        }
        self.find(text, name).err().map(|hash| self.add(hash, name, value)).is_some()
    }

    /// The meaning of a name, which becomes `fresh` if it had none.
    #[inline(always)]
    pub fn get_or(&mut self, text: &[u8], name: Name, fresh: T) -> T
    where
        T: Copy,
    {
        if let Form::Number(number) = name.form {
            return *self.numbered.entry(number).or_insert(fresh);
        }
        self.find(text, name).copied().unwrap_or_else(|hash| {
            self.add(hash, name, fresh);
            fresh
        })
    }

    /// The meaning of a name that is no number, or else its hash.
    #[inline(always)]
    fn find(&self, text: &[u8], name: Name) -> Result<&T, u32> {
        match name.form {
            Form::Escaped => self.find_escaped(text, name.inside()),
            _ => self.find_key(text, Key { text, span: name.inside() }),
        }
    }

    #[cold]
    fn find_escaped(&self, text: &[u8], spelling: Span) -> Result<&T, u32> {
        self.find_key(text, Key::new(&unescape(&text[spelling.range()])))
    }

    #[inline(always)]
    fn find_key(&self, text: &[u8], key: Key) -> Result<&T, u32> {
        let hash = key.hash();
        for entry in self.named.iter_hash(spread(hash)) {
            if entry.hash == hash && key.is(text, entry.spelling) {
                return Ok(&entry.value);
            }
        }
        Err(hash)
    }

    #[inline(always)]
    fn add(&mut self, hash: u32, name: Name, value: T) {
        let entry = Entry { hash, spelling: name.inside(), value };
        self.named.insert_unique(spread(hash), entry, |entry| spread(entry.hash));
    }
}
