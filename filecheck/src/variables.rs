//! Variables: their names, what the check file declares of them, and their values.

use bstr::ByteSlice;
use num_bigint::BigInt;
use rustc_hash::FxHashMap;

use crate::bytes::{Cursor, is_word};
use crate::diagnostic::{Parsed, malformed};
use crate::format::Format;

/// Reads a name, with its `$` or `@` if it has one.
pub fn parse_name<'a>(rest: &mut &'a [u8]) -> Parsed<'a, &'a [u8]> {
    let sigil = usize::from(matches!(rest.first(), Some(b'$' | b'@')));
    match (&rest[sigil..]).eat_while(is_word) {
        [] | [b'0'..=b'9', ..] => malformed(rest, "expected the name of a variable"),
        word => Ok(rest.advance(sigil + word.len())),
    }
}

/// Checks that all of `text` is a name that may be defined.
fn definable(text: &[u8]) -> Parsed<'_, &[u8]> {
    let mut rest = text;
    let name = parse_name(&mut rest)?;
    if name.starts_with(b"@") {
        return malformed(name, "a name that starts with `@` cannot be defined");
    }
    if !rest.is_empty() {
        return malformed(rest, "a name holds only letters, digits and underscores");
    }
    Ok(name)
}

#[derive(Clone, Copy)]
enum Declaration {
    Text,
    /// `line` is that of the first definition.
    Number {
        format: Format,
        line: Option<usize>,
    },
}

/// The variables met so far in a check file. A name is for text or for numbers throughout.
#[derive(Default)]
pub struct Declarations<'a>(FxHashMap<&'a [u8], Declaration>);

impl<'a> Declarations<'a> {
    pub fn define_text(&mut self, name: &'a [u8]) -> Parsed<'a, ()> {
        match self.0.entry(definable(name)?).or_insert(Declaration::Text) {
            Declaration::Text => Ok(()),
            _ => malformed(name, format!("`{}` is already a numeric variable", name.as_bstr())),
        }
    }

    pub fn define_number(
        &mut self,
        name: &'a [u8],
        format: Format,
        line: Option<usize>,
    ) -> Parsed<'a, ()> {
        let shown = name.as_bstr();
        match *self.0.entry(definable(name)?).or_insert(Declaration::Number { format, line }) {
            Declaration::Text => malformed(name, format!("`{shown}` is already a string variable")),
            Declaration::Number { format: earlier, .. } if earlier != format => malformed(
                name,
                format!("`{shown}` had the format {earlier}, and here has {format}"),
            ),
            Declaration::Number { .. } => Ok(()),
        }
    }

    /// Notes a use of `name` on `line`, and returns its format.
    pub fn use_number(&mut self, name: &'a [u8], line: Option<usize>) -> Parsed<'a, Format> {
        let undefined = Declaration::Number { format: Format::UNSIGNED, line: None };
        match *self.0.entry(name).or_insert(undefined) {
            Declaration::Number { line: defined @ Some(_), .. } if defined == line => {
                malformed(name, "a numeric variable cannot be used on the line that defines it")
            }
            Declaration::Number { format, .. } => Ok(format),
            Declaration::Text => Ok(Format::UNSIGNED),
        }
    }
}

/// What a variable holds.
pub enum Value<'a> {
    Text(&'a [u8]),
    Number(BigInt),
}

/// The values of variables during matching.
#[derive(Default)]
pub struct Variables<'a> {
    /// Those whose names start with `$`.
    globals: FxHashMap<&'a [u8], Value<'a>>,
    locals: FxHashMap<&'a [u8], Value<'a>>,
}

impl<'a> Variables<'a> {
    pub fn get(&self, name: &[u8]) -> Option<&Value<'a>> {
        if name.starts_with(b"$") { &self.globals } else { &self.locals }.get(name)
    }

    pub fn set(&mut self, name: &'a [u8], value: Value<'a>) {
        if name.starts_with(b"$") { &mut self.globals } else { &mut self.locals }
            .insert(name, value);
    }

    pub fn forget_locals(&mut self) {
        self.locals = FxHashMap::default();
    }
}

/// The error for a variable that has no value of the right `sort`.
pub fn undefined<'a, T>(name: &'a [u8], sort: &str) -> Parsed<'a, T> {
    malformed(name, format!("undefined {sort} variable `{}`", name.as_bstr()))
}
