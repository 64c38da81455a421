//! Tables whose keys are the names in one text, compared as LLVM compares them.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::Span;
use super::lexer::{bytes_at, first_bytes};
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
    /// The bytes of a short name, or the span of a long one, without quotes.
    spelling: u64,
    value: T,
}

/// A name of up to this many bytes is its own key, so finding it does not read the text again.
const SHORT: usize = 8;

/// The bit that is set in the hash of a long name, and in no other.
const LONG: u32 = 1 << 24;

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

    /// The bytes of a short name, with the last one highest.
    #[inline(always)]
    fn word(self) -> Option<u64> {
        let spare = SHORT.checked_sub(self.span.range().len())? as u32;
        let bytes = u64::from_le_bytes(bytes_at(self.text, self.span.start as usize));
        Some(bytes.checked_shl(8 * spare).unwrap_or(0))
    }

    #[inline(always)]
    fn long_hash(self) -> u32 {
        let Some((&last, stem)) = self.text[self.span.range()].split_last() else { return 0 };
        let stem = match stem.len() {
            len @ ..=16 => mix(first_bytes(self.text, self.span.start, len)),
            _ => FxBuildHasher.hash_one(stem) as u32,
        };
        with_last(stem, last) | LONG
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

/// The hash of a name, from that of all but its last byte. Names such as `%v10` and `%v11` tend to
/// be used together, and get neighbouring places in a table that outgrows the cache.
#[inline(always)]
fn with_last(stem: u32, last: u8) -> u32 {
    // A table tells neighbours apart by the top seven bits.
    stem.wrapping_add(u32::from(last).wrapping_mul(1 << 25 | 1))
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
        let key = Key::new(symbol.strip_prefix(b"\0").unwrap_or(symbol));
        self.find_key(text, key, key.span).ok()
    }

    /// Gives a name a meaning, unless it has one, and says whether it had none.
    pub fn insert(&mut self, text: &[u8], name: Name, value: T) -> bool {
        if let Form::Number(number) = name.form {
            return self.numbered.insert(number, value).is_none();
        }
        self.find(text, name).err().map(|vacancy| self.add(vacancy, value)).is_some()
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
        self.find(text, name).copied().unwrap_or_else(|vacancy| {
            self.add(vacancy, fresh);
            fresh
        })
    }

    /// The meaning of a name that is no number, or else the entry that it needs.
    #[inline(always)]
    fn find(&self, text: &[u8], name: Name) -> Result<&T, Entry<()>> {
        let span = name.inside();
        match name.form {
            Form::Escaped => self.find_escaped(text, span),
            _ => self.find_key(text, Key { text, span }, span),
        }
    }

    #[cold]
    fn find_escaped(&self, text: &[u8], spelling: Span) -> Result<&T, Entry<()>> {
        self.find_key(text, Key::new(&unescape(&text[spelling.range()])), spelling)
    }

    /// Looks for a key that is spelt at `span` in `text`.
    #[inline(always)]
    fn find_key(&self, text: &[u8], key: Key, span: Span) -> Result<&T, Entry<()>> {
        if let Some(spelling) = key.word() {
            let hash = with_last(mix((spelling << 8).into()), (spelling >> 56) as u8) & !LONG;
            let is_same = |entry: &Entry<T>| entry.spelling == spelling && entry.hash == hash;
            let entry = self.named.find(spread(hash), is_same);
            return entry.map(|entry| &entry.value).ok_or(Entry { hash, spelling, value: () });
        }
        let hash = key.long_hash();
        for entry in self.named.iter_hash(spread(hash)) {
            let (start, end) = (entry.spelling as u32, (entry.spelling >> 32) as u32);
            if entry.hash == hash && key.is(text, Span { start, end }) {
                return Ok(&entry.value);
            }
        }
        Err(Entry { hash, spelling: u64::from(span.end) << 32 | u64::from(span.start), value: () })
    }

    #[inline(always)]
    fn add(&mut self, Entry { hash, spelling, .. }: Entry<()>, value: T) {
        let entry = Entry { hash, spelling, value };
        self.named.insert_unique(spread(hash), entry, |entry| spread(entry.hash));
    }
}
