//! The formats of numbers, such as `%#.8x`.

use std::fmt;

use num_bigint::{BigInt, Sign};

use crate::bytes::{Cursor, trim_blanks};
use crate::diagnostic::{Parsed, malformed};
use crate::regex::{self, Atom, Groups, Node};

/// The most digits that a precision may ask for.
const MAX_PRECISION: u32 = 1 << 16;

/// How a number is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    /// `u`, `d`, `x` or `X`.
    conversion: u8,
    /// The fewest digits, padded with zeros.
    precision: u32,
    /// Whether `0x` comes before the digits.
    prefixed: bool,
}

/// A format as written, which may leave the conversion to the variables of its expression.
pub enum Specifier {
    Whole(Format),
    /// The format to use if no variable has one.
    Fallback(Format),
}

impl Format {
    pub const UNSIGNED: Self = Self { conversion: b'u', precision: 0, prefixed: false };

    pub fn parse(text: &[u8]) -> Parsed<'_, Specifier> {
        let text = trim_blanks(text);
        let mut rest = text;
        if !rest.eat("%") {
            return malformed(text, "a format, which starts with `%`, goes before the comma");
        }
        let prefixed = rest.eat("#");
        let precision = if rest.eat(".") { rest.eat_number() } else { Some(0) };
        let Some(precision @ ..=MAX_PRECISION) = precision else {
            return malformed(text, format!("a precision is a number up to {MAX_PRECISION}"));
        };
        match (rest, prefixed) {
            (&[conversion @ (b'x' | b'X')], _) | (&[conversion @ (b'u' | b'd')], false) => {
                Ok(Specifier::Whole(Self { conversion, precision, prefixed }))
            }
            (_, true) => malformed(text, "`#` goes only with `x` and `X`"),
            ([], _) => Ok(Specifier::Fallback(Self { precision, ..Self::UNSIGNED })),
            _ => malformed(rest, "the conversion must be `u`, `d`, `x` or `X`"),
        }
    }

    fn radix(self) -> u32 {
        if self.conversion.eq_ignore_ascii_case(&b'x') { 16 } else { 10 }
    }

    /// The regex for any number in this format.
    pub fn wildcard(self, groups: &mut Groups, ignore_case: bool) -> Node<'static> {
        let (digit, padding) = match self.conversion {
            b'x' => ("[0-9a-f]", "([1-9a-f][0-9a-f]*)?"),
            b'X' => ("[0-9A-F]", "([1-9A-F][0-9A-F]*)?"),
            _ => ("[0-9]", "([1-9][0-9]*)?"),
        };
        let mut parse = |text: &'static str| {
            regex::parse(text.as_bytes(), groups, ignore_case).expect("the regex is valid")
        };
        let mut nodes = Vec::new();
        nodes.extend((self.conversion == b'd').then(|| parse("-?")));
        nodes.extend(self.prefixed.then_some(Node::Atom(Atom::Text(b"0x"))));
        let exact = (self.precision > 0).then_some(self.precision);
        nodes.extend(exact.map(|_| parse(padding)));
        let node = Box::new(parse(digit));
        nodes.push(Node::Repeat { node, min: exact.unwrap_or(1), max: exact });
        Node::Sequence(nodes)
    }

    /// The value of `text`, which matched this format.
    pub fn read(self, text: &[u8]) -> Option<BigInt> {
        BigInt::parse_bytes(text.get(if self.prefixed { 2 } else { 0 }..)?, self.radix())
    }

    /// The text of `value`, unless it is negative and the format has no sign.
    pub fn write(self, value: &BigInt) -> Option<String> {
        let sign = match value.sign() {
            Sign::Minus if self.conversion != b'd' => return None,
            Sign::Minus => "-",
            _ => "",
        };
        let mut digits = value.magnitude().to_str_radix(self.radix());
        if self.conversion == b'X' {
            digits.make_ascii_uppercase();
        }
        let prefix = if self.prefixed { "0x" } else { "" };
        let zeros = "0".repeat((self.precision as usize).saturating_sub(digits.len()));
        Some([sign, prefix, &zeros, &digits].concat())
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.prefixed { "%#" } else { "%" })?;
        if self.precision > 0 {
            write!(f, ".{}", self.precision)?;
        }
        write!(f, "{}", char::from(self.conversion))
    }
}
