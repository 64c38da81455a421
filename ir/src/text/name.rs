//! Names of values, blocks, globals and types, compared as LLVM compares them.

use std::borrow::Cow;
use std::collections::HashMap;
use std::hash::{BuildHasherDefault, Hash, Hasher};

use rustc_hash::FxHasher;

/// A name without its sigil.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Name<'a> {
    /// `%7`, or `%07`.
    Number(u32),
    /// `%x`, or `%"x"`. It is empty for `%""`, which is no name.
    Plain(&'a [u8]),
    /// What is between the quotes of `%"\78"`.
    Escaped(&'a [u8]),
}

impl<'a> Name<'a> {
    /// Whether this is no name.
    #[inline]
    pub fn is_none(self) -> bool {
        matches!(self, Self::Plain([]))
    }

    /// The bytes of the name; the digits of a number.
    #[inline]
    pub fn bytes(self) -> Cow<'a, [u8]> {
        match self {
            Self::Number(number) => number.to_string().into_bytes().into(),
            Self::Plain(bytes) => bytes.into(),
            Self::Escaped(text) => unescape(text).into(),
        }
    }

    /// The name as a function holds it. `@"7"` gets a leading NUL, which no name can have, so that
    /// it differs from `@7`.
    #[inline]
    pub fn symbol(self) -> Cow<'a, [u8]> {
        let bytes = self.bytes();
        if is_number(&bytes) && !matches!(self, Self::Number(_)) {
            return [b"\0", &*bytes].concat().into();
        }
        bytes
    }
}

impl PartialEq for Name<'_> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        match (*self, *other) {
            (Self::Plain(a), Self::Plain(b)) => a == b,
            (Self::Number(a), Self::Number(b)) => a == b,
            (Self::Number(_), _) | (_, Self::Number(_)) => false,
            (a, b) => have_same_bytes(a, b),
        }
    }
}

#[cold]
#[inline(never)]
fn have_same_bytes(a: Name, b: Name) -> bool {
    a.bytes() == b.bytes()
}

impl Eq for Name<'_> {}

/// The hash of a name's bytes. Names that differ only in their last byte, as `%v10` and `%v11` do,
/// tend to be used together, and get neighbouring places in a table that outgrows the cache.
#[inline(always)]
pub(crate) fn hash(bytes: &[u8]) -> u32 {
    let Some((&last, stem)) = bytes.split_last() else { return 0 };
    let mut hasher = FxHasher::default();
    hasher.write(stem);
    // A table tells neighbours apart by the top seven bits.
    (hasher.finish() as u32).wrapping_add(u32::from(last).wrapping_mul(1 << 25 | 1))
}

/// A [`hash`] as a table wants it, with its bits at both ends.
#[inline]
pub(crate) fn spread(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

impl Hash for Name<'_> {
    #[inline(always)]
    fn hash<H: Hasher>(&self, state: &mut H) {
        match *self {
            Self::Number(number) => state.write(&number.to_be_bytes()),
            Self::Plain(bytes) => state.write(bytes),
            Self::Escaped(text) => hash_escaped(text, state),
        }
    }
}

#[cold]
#[inline(never)]
fn hash_escaped(text: &[u8], state: &mut impl Hasher) {
    state.write(&unescape(text));
}

/// A table whose keys are names.
pub(crate) type NameMap<'a, T> = HashMap<Name<'a>, T, BuildHasherDefault<NameHasher>>;

/// Gives the [`hash`] of the one run of bytes that a [`Name`] writes.
#[derive(Debug, Default)]
pub(crate) struct NameHasher(u32);

impl Hasher for NameHasher {
    #[inline(always)]
    fn write(&mut self, bytes: &[u8]) {
        self.0 = hash(bytes);
    }

    #[inline(always)]
    fn finish(&self) -> u64 {
        spread(self.0)
    }
}

/// Whether `bytes` are one or more digits.
#[inline]
pub(crate) fn is_number(bytes: &[u8]) -> bool {
    !bytes.is_empty() && bytes.iter().all(u8::is_ascii_digit)
}

/// The bytes that a string stands for: `\\` is a backslash and `\41` is `A`.
pub(crate) fn unescape(mut text: &[u8]) -> Vec<u8> {
    let hex = |digit: u8| char::from(digit).to_digit(16);
    let mut bytes = Vec::with_capacity(text.len());
    loop {
        let (byte, len) = match *text {
            [] => return bytes,
            [b'\\', b'\\', ..] => (b'\\', 2),
            [b'\\', a, b, ..] => {
                hex(a).zip(hex(b)).map_or((b'\\', 1), |(a, b)| ((a * 16 + b) as u8, 3))
            }
            [byte, ..] => (byte, 1),
        };
        bytes.push(byte);
        text = &text[len..];
    }
}
