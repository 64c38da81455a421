//! Integer and float literals, read as LLVM reads them.

use num_bigint::BigInt;

use super::lexer::Lexer;
use crate::{Float, FloatFormat, Int};

/// Literals that need more bits than this are carried as text.
const MAX_BITS: u32 = 4096;

impl Lexer<'_> {
    /// Passes a decimal integer of under 2^63, if one is next.
    #[inline(always)]
    pub fn short_integer(&mut self) -> Option<i64> {
        let is_negative = self.peek() == b'-';
        let start = self.pos + usize::from(is_negative);
        let (magnitude, end) = self.digits(start);
        let magnitude = i64::try_from(magnitude).ok()?;
        if end == start || matches!(self.byte(end), b'.' | b'x') {
            return None;
        }
        self.jump(end);
        Some(if is_negative { -magnitude } else { magnitude })
    }

    /// As `short_integer`, wrapped to `width` bits, if those are worth holding.
    #[inline]
    pub fn short_int(&mut self, width: u32) -> Option<Int> {
        Some(Int::signed(width, (width <= MAX_BITS).then(|| self.short_integer())??.into()))
    }
}

/// The value of a decimal, `u0x` or `s0x` literal, wrapped to `width` bits; `None` if it is too
/// big to be worth holding.
pub(crate) fn integer(literal: &[u8], width: u32) -> Option<Int> {
    let (digits, radix) = match literal {
        [b'u' | b's', b'0', b'x', digits @ ..] => (digits, 16),
        digits => (digits, 10),
    };
    if digits.len() > MAX_BITS as usize / 3 {
        return None;
    }
    let mut value = BigInt::parse_bytes(digits, radix)?;
    if literal[0] == b's' && value.bits() > 0 {
        // The highest set bit is the sign.
        value -= BigInt::from(1) << value.bits();
    }
    if let (Ok(value), ..=MAX_BITS) = (i128::try_from(&value), width) {
        return Some(Int::signed(width, value));
    }
    match u128::try_from(&value) {
        Ok(value) => Some(Int::new(width, value)),
        Err(_) => (width <= MAX_BITS).then(|| Int::from_big(width, value)),
    }
}

/// The float that a literal spells. One without a letter for its format is a `double`.
pub(crate) fn float(literal: &[u8]) -> Option<Float> {
    let literal = str::from_utf8(literal).ok()?;
    let Some(hex) = literal.strip_prefix("0x") else {
        return literal.contains('.').then(|| literal.parse().ok().map(Float::from_f64))?;
    };
    let word = |digits: &str| match digits {
        "" => Some(0),
        _ => u64::from_str_radix(digits, 16).ok().map(u128::from),
    };
    // LLVM overlooks what follows the last word of a format that has two.
    let last_word = |digits: &str| {
        let is_hex = digits.bytes().all(|digit| digit.is_ascii_hexdigit());
        word(digits.get(..16).filter(|_| is_hex).unwrap_or(digits))
    };
    let (letter, digits) = hex.split_at_checked(1)?;
    let (format, bits) = match letter {
        "H" => (FloatFormat::Half, word(digits)? & 0xffff),
        "R" => (FloatFormat::BFloat, word(digits)? & 0xffff),
        "K" => {
            let (high, low) = digits.split_at(digits.len().min(4));
            (FloatFormat::X86Fp80, word(high)? << 64 | last_word(low)?)
        }
        "L" | "M" => {
            let (low, high) = digits.split_at_checked(16).unwrap_or(("", digits));
            let format = if letter == "L" { FloatFormat::Fp128 } else { FloatFormat::PpcFp128 };
            (format, last_word(high)? << 64 | word(low)?)
        }
        _ => (FloatFormat::Double, word(hex)?),
    };
    Some(Float::from_bits(format, bits))
}
