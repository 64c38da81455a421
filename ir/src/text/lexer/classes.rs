//! Classes of bytes, tested one or sixteen at a time.

use wide::bytemuck::cast;
use wide::i8x16;

/// Sixteen bytes of text, to be classified at once. A class is a mask with a bit for each.
#[derive(Clone, Copy)]
pub(super) struct Window(pub i8x16);

impl Window {
    #[inline(always)]
    pub fn new(bytes: [u8; 16]) -> Self {
        Self(cast(bytes))
    }

    #[inline(always)]
    pub fn is(self, byte: u8) -> i8x16 {
        self.0.simd_eq(i8x16::splat(byte.cast_signed()))
    }

    #[inline(always)]
    pub fn within(self, low: u8, high: u8) -> i8x16 {
        let shifted = self.0 + i8x16::splat(0x80u8.wrapping_sub(low).cast_signed());
        shifted.simd_lt(i8x16::splat((0x81 + (high - low)).cast_signed()))
    }

    /// The bytes of keywords.
    #[inline(always)]
    pub fn word(self) -> i8x16 {
        let letters = Self(self.0 | i8x16::splat(0x20)).within(b'a', b'z');
        letters | self.within(b'0', b'9') | self.is(b'_')
    }

    /// The bytes of names without quotes.
    #[inline(always)]
    pub fn name(self) -> i8x16 {
        self.word() | self.within(b'-', b'.') | self.is(b'$')
    }
}

/// For each length, a mask that keeps that many bytes.
pub(super) static PREFIXES: [u128; 17] = {
    let (mut masks, mut len) = ([0; 17], 1);
    while len <= 16 {
        masks[len] = u128::MAX >> (128 - 8 * len);
        len += 1;
    }
    masks
};

pub(super) const WORD: u8 = 1;
const NAME: u8 = 2;
const TRIVIA: u8 = 4;

pub(super) static CLASSES: [u8; 256] = {
    let (mut classes, mut byte) = ([0; 256], 0);
    while byte < 128u8 {
        classes[byte as usize] = match byte {
            b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' => WORD | NAME,
            b'-' | b'.' | b'$' => NAME,
            b' ' | b'\t' | b'\n' | b'\r' | 0 | b';' | b'/' => TRIVIA,
            _ => 0,
        };
        byte += 1;
    }
    classes
};

/// Whether a byte surely starts a token, and no white space or comment.
#[inline(always)]
pub(super) fn is_token(byte: u8) -> bool {
    CLASSES[usize::from(byte)] & TRIVIA == 0
}

/// Whether a name without quotes can hold this byte.
#[inline(always)]
pub(crate) fn is_name_byte(byte: u8) -> bool {
    CLASSES[usize::from(byte)] & NAME != 0
}
