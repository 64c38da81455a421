//! Bracket expressions, such as `[^a-z[:digit:]]`.

use bstr::ByteSlice;

use crate::bytes::{Cursor, is_blank};
use crate::diagnostic::{Parsed, malformed};

/// A set of bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct ByteSet([u64; 4]);

impl ByteSet {
    /// What `.` matches: all but a newline.
    pub const ANY: Self = Self([!(1 << b'\n'), !0, !0, !0]);

    pub fn contains(&self, byte: u8) -> bool {
        self.0[usize::from(byte / 64)] >> (byte % 64) & 1 == 1
    }

    fn extend(&mut self, bytes: impl IntoIterator<Item = u8>, ignore_case: bool) {
        let mut insert = |byte: u8| self.0[usize::from(byte / 64)] |= 1 << (byte % 64);
        for byte in bytes {
            insert(byte);
            if ignore_case {
                insert(byte.to_ascii_lowercase());
                insert(byte.to_ascii_uppercase());
            }
        }
    }

    /// The other bytes, apart from a newline.
    fn negated(self) -> Self {
        Self(std::array::from_fn(|index| !self.0[index] & Self::ANY.0[index]))
    }
}

/// Reads a bracket expression, whose `[` is next.
pub fn parse<'a>(rest: &mut &'a [u8], ignore_case: bool) -> Parsed<'a, ByteSet> {
    let opening = rest.advance(1);
    let negated = rest.eat("^");
    let mut set = ByteSet::default();
    if matches!(rest.first(), Some(b']' | b'-')) {
        set.extend([rest.advance(1)[0]], false);
    }
    while !rest.eat("]") {
        if rest.is_empty() {
            return malformed(opening, "this `[` has no `]`");
        } else if rest.eat("[:") {
            let test = named_class(delimited(rest, ":]")?)?;
            set.extend((0..128).filter(test), ignore_case);
        } else if rest.eat("[=") {
            set.extend([named_byte(delimited(rest, "=]")?)?], ignore_case);
        } else if rest.starts_with(b"-") && !rest.starts_with(b"-]") {
            return malformed(&rest[..1], "a `-` goes first, last or between the ends of a range");
        } else {
            set.extend(range(rest)?, ignore_case);
        }
    }
    Ok(if negated { set.negated() } else { set })
}

/// Reads `a-z`, or one byte as a range of its own.
fn range<'a>(rest: &mut &'a [u8]) -> Parsed<'a, std::ops::RangeInclusive<u8>> {
    let start = *rest;
    let first = symbol(rest)?;
    let is_range = rest.len() > 1 && rest[1] != b']' && rest.eat("-");
    let last = if is_range { symbol(rest)? } else { first };
    if first > last {
        return malformed(&start[..start.len() - rest.len()], "this range runs backwards");
    }
    Ok(first..=last)
}

fn symbol<'a>(rest: &mut &'a [u8]) -> Parsed<'a, u8> {
    if rest.eat("[.") { named_byte(delimited(rest, ".]")?) } else { Ok(rest.advance(1)[0]) }
}

fn delimited<'a>(rest: &mut &'a [u8], closing: &str) -> Parsed<'a, &'a [u8]> {
    let Some((inside, after)) = rest.split_once_str(closing) else {
        return malformed(rest, format!("`{closing}` is missing"));
    };
    *rest = after;
    Ok(inside)
}

fn named_byte(name: &[u8]) -> Parsed<'_, u8> {
    Ok(match name {
        &[byte] => byte,
        b"NUL" => 0,
        b"tab" => b'\t',
        b"newline" => b'\n',
        b"carriage-return" => b'\r',
        b"space" => b' ',
        b"hyphen" => b'-',
        _ => return malformed(name, "unknown name of a character"),
    })
}

fn named_class(name: &[u8]) -> Parsed<'_, fn(&u8) -> bool> {
    Ok(match name {
        b"alnum" => u8::is_ascii_alphanumeric,
        b"alpha" => u8::is_ascii_alphabetic,
        b"blank" => |&byte| is_blank(byte),
        b"cntrl" => u8::is_ascii_control,
        b"digit" => u8::is_ascii_digit,
        b"graph" => u8::is_ascii_graphic,
        b"lower" => u8::is_ascii_lowercase,
        b"print" => |&byte| byte == b' ' || byte.is_ascii_graphic(),
        b"punct" => u8::is_ascii_punctuation,
        b"space" => |&byte| byte == 0x0b || byte.is_ascii_whitespace(),
        b"upper" => u8::is_ascii_uppercase,
        b"xdigit" => u8::is_ascii_hexdigit,
        _ => return malformed(name, "unknown character class"),
    })
}
