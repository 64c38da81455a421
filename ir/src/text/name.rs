//! Names of values, blocks, globals and types, compared as LLVM compares them.

use std::borrow::Cow;
use std::hash::{Hash, Hasher};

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
    /// The name of an anonymous value.
    pub const NONE: Self = Self::Plain(b"");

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

impl Hash for Name<'_> {
    #[inline(always)]
    fn hash<H: Hasher>(&self, state: &mut H) {
        match *self {
            Self::Number(number) => state.write_u32(number),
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
