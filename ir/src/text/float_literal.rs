//! The float literals that LLVM 23 added: how they are read, written and noticed.

use std::fmt;

use super::Source;
use super::lexer::{Lexer, is_name_byte};
use crate::{Dialect, Float, FloatFormat, Function, Scalar};

/// No decimal needs this many bytes to be rounded rightly, and reading one takes quadratic time.
const MAX_LEN: usize = 20_000;

/// Why a literal is no float of some format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Unread {
    Malformed,
    /// It would round to an infinity, or to zero though it is not.
    OutOfRange,
    /// It may be valid, but is only carried.
    Unmodelled,
}

impl<'a> Lexer<'a> {
    /// The literal that is next if it is spelt as only LLVM 23 spells floats: `f0x3C00`, `-inf`,
    /// `+nan(0x1)` or `0x1.8p-3`.
    pub fn new_float_literal(&self) -> Option<&'a [u8]> {
        let rest = &self.text[self.pos..];
        let sign = usize::from(matches!(rest, [b'+' | b'-', ..]));
        let word_end = |from: usize| {
            from + rest[from..].iter().take_while(|byte| byte.is_ascii_alphanumeric()).count()
        };
        let end = word_end(sign);
        let end = match (&rest[..sign], &rest[sign..end], &rest[end..]) {
            ([], [b'f', b'0', b'x', ..], _) | ([_], b"inf" | b"qnan", _) => end,
            ([_], b"nan" | b"snan", [b'(', ..]) => {
                let close = word_end(end + 1);
                (rest.get(close) == Some(&b')')).then_some(close + 1)?
            }
            (_, [b'0', b'x', _, ..], [b'.', ..]) => match word_end(end + 1) {
                end if matches!(rest[end - 1..], [b'p' | b'P', b'+' | b'-', ..]) => {
                    word_end(end + 1)
                }
                end => end,
            },
            _ => return None,
        };
        Some(&rest[..end])
    }
}

/// The float of this format that LLVM 23 makes of one of its own literals or of a decimal.
pub(crate) fn read(literal: &[u8], format: FloatFormat) -> Result<Float, Unread> {
    let literal = str::from_utf8(literal).map_err(|_| Unread::Malformed)?;
    let hex = |digits: &str| u128::from_str_radix(digits, 16).map_err(|_| Unread::Malformed);
    if let Some(digits) = literal.strip_prefix("f0x") {
        let fits = digits.len() * 4 == format.bits() as usize;
        return if fits {
            Ok(Float::from_bits(format, hex(digits)?))
        } else {
            Err(Unread::Malformed)
        };
    }
    let magnitude = match literal.trim_start_matches(['+', '-']) {
        // Its second double holds what the first leaves.
        _ if !format.is_ieee() || literal.len() > MAX_LEN => return Err(Unread::Unmodelled),
        "inf" => Float::infinity(format),
        "qnan" => Float::nan(format),
        text if let Some((kind, payload)) = text.split_once("(0x") => {
            let payload = hex(payload.trim_end_matches(')'))? & (quiet_bit(format) - 1);
            let significand = match (kind, payload) {
                ("nan", _) => payload | quiet_bit(format),
                (_, 0) => quiet_bit(format) >> 1,
                _ => payload,
            };
            Float::from_bits(format, Float::infinity(format).bits() | significand)
        }
        text => rounded(text, format)?,
    };
    Ok(magnitude.with_sign(literal.starts_with('-')))
}

fn quiet_bit(format: FloatFormat) -> u128 {
    1 << (format.precision() - 2)
}

/// The float nearest to a decimal or hexadecimal number that has a point and no sign.
fn rounded(text: &str, format: FloatFormat) -> Result<Float, Unread> {
    let float =
        Float::parse(format, text).filter(|_| text.contains('.')).ok_or(Unread::Malformed)?;
    let exponent = if text.starts_with("0x") { ['p', 'P'] } else { ['e', 'E'] };
    let is_zero = text.chars().take_while(|c| !exponent.contains(c)).all(|c| "0x.".contains(c));
    if float.is_finite() && float.is_zero() == is_zero {
        Ok(float)
    } else {
        Err(Unread::OutOfRange)
    }
}

impl Function {
    /// A scalar as the function's dialect spells it.
    pub(crate) fn spell_scalar<'s>(&self, scalar: &'s Scalar) -> impl fmt::Display + use<'s> {
        let is_new = || {
            self.dialect >= Dialect::NEW_FLOATS || self.source().is_some_and(Source::has_new_floats)
        };
        // A decimal that is exact is the same in both.
        let new = match *scalar {
            Scalar::Float(float) if float.to_string().starts_with("0x") && is_new() => {
                Some(NewSpelling(float))
            }
            _ => None,
        };
        fmt::from_fn(move |f| match &new {
            Some(new) => write!(f, "{new}"),
            None => write!(f, "{scalar}"),
        })
    }
}

/// A float as LLVM 23 spells it.
struct NewSpelling(Float);

impl fmt::Display for NewSpelling {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (float, format) = (self.0, self.0.format());
        let sign = if float.is_negative() { '-' } else { '+' };
        let short = match float.bits() & (quiet_bit(format) - 1) {
            _ if float.is_infinite() => format!("{sign}inf"),
            payload if float.is_signalling() => format!("{sign}snan({payload:#X})"),
            0 if float.is_nan() => format!("{sign}qnan"),
            payload if float.is_nan() => format!("{sign}nan({payload:#X})"),
            // LLVM rounds to six digits and pads with a seventh.
            _ => match format!("{:.5e}", float.to_f64()).split_once('e') {
                Some((digits, exponent)) if let Ok(exponent) = exponent.parse::<i32>() => {
                    format!("{digits}0e{exponent:+03}")
                }
                _ => String::new(),
            },
        };
        if read(short.as_bytes(), format) == Ok(float) {
            f.write_str(&short)
        } else {
            write!(f, "f0x{:01$X}", float.bits(), format.bits() as usize / 4)
        }
    }
}

/// Whether a text spells its floats so. The first in hexadecimal decides, which mostly spares
/// reading the rest; without one, any infinity or NaN does.
pub(crate) fn occurs_in(text: &[u8]) -> bool {
    ["0x", "inf", "qnan"].into_iter().find_map(|needle| {
        let mut code = 0;
        memchr::memmem::find_iter(text, needle).find_map(|at| {
            // The most that a literal has before a needle is `+snan(`.
            let start = at - text[..at].iter().rev().take(7).position(|&byte| byte == b' ')?;
            let lexer = matches!(text[start], b'0' | b'f' | b'+' | b'-')
                .then(|| Lexer::new(text, start))?;
            let new = lexer.new_float_literal();
            let literal =
                new.or_else(|| Some(lexer.word()).filter(|word| word.starts_with(b"0x")))?;
            let after = lexer.byte(start + literal.len());
            (after != b':' && !is_name_byte(after) && is_code(&lexer, &mut code, start))
                .then_some(new.is_some())
        })
    }) == Some(true)
}

/// Whether an offset is outside strings and comments. `from` is such an offset, and moves up.
fn is_code(lexer: &Lexer, from: &mut usize, offset: usize) -> bool {
    let text = lexer.text;
    while let Some(before) = text.get(*from..offset) {
        let Some(gap) = memchr::memchr3(b'"', b';', b'/', before) else { return true };
        let at = *from + gap;
        let end = if text[at] == b'"' { lexer.string_end(at) } else { lexer.comment_end(at) };
        let is_slash = text[at] == b'/' && lexer.byte(at + 1) != b'*';
        *from = end.unwrap_or(if is_slash { at + 1 } else { text.len() });
    }
    false
}
