//! Finds the functions of LLVM text, and the names in a line, by their punctuation alone.

use std::ops::Range;

use bstr::ByteSlice;
use rustc_hash::FxHashSet;

use crate::bytes::{Cursor, is_word, range_in, split_comment};

/// The text of one definition.
pub struct Function<'a> {
    /// With its `@`.
    pub name: &'a [u8],
    /// The indices of its lines.
    pub lines: Range<usize>,
    /// Its lines without their comments; `None` for one that is neither code nor empty.
    pub code: Vec<Option<&'a [u8]>>,
    /// Whether an earlier function or global names it.
    pub is_named_earlier: bool,
}

impl<'a> Function<'a> {
    /// The first line, cut after the `(` that follows the name.
    pub fn header(&self) -> (&'a [u8], &'a [u8]) {
        let line = self.code[0].unwrap_or_default();
        let end = range_in(line, self.name).end;
        line.split_at(end + usize::from(line[end..].starts_with(b"(")))
    }
}

/// The definitions in `text`, in order.
pub fn functions(text: &[u8]) -> Vec<Function<'_>> {
    let mut functions = Vec::new();
    let mut named = FxHashSet::default();
    let mut open: Option<(Function, isize)> = None;
    for (index, line) in text.lines().enumerate() {
        let code = split_comment(line).0;
        let is_header = { code.trim_ascii_start() }.eat_while(is_word) == b"define";
        if is_header && let Some(name) = mentioned_function(code) {
            let is_named_earlier = named.contains(name);
            open = Some((
                Function { name, lines: index..index, code: Vec::new(), is_named_earlier },
                0,
            ));
        }
        named.extend(parts(code).filter_map(Part::name).filter(|name| name.starts_with(b"@")));
        let Some((function, depth)) = &mut open else { continue };
        function.code.push((line.is_empty() || !code.is_empty()).then_some(code));
        function.lines.end = index + 1;
        let braces = code.split_str("\"").step_by(2).flatten();
        *depth += braces
            .map(|&byte| isize::from(byte == b'{') - isize::from(byte == b'}'))
            .sum::<isize>();
        if *depth <= 0 && code.ends_with(b"}") {
            functions.extend(open.take().map(|(function, _)| function));
        }
    }
    functions
}

/// The first name in `line` that starts with `@`.
pub fn mentioned_function(line: &[u8]) -> Option<&[u8]> {
    parts(line).filter_map(Part::name).find(|name| name.starts_with(b"@"))
}

/// A stretch of a line.
#[derive(Clone, Copy)]
pub enum Part<'a> {
    Text(&'a [u8]),
    /// A name with its sigil: `%x`, `@f`, `#0` or `!0`.
    Name(&'a [u8]),
}

impl<'a> Part<'a> {
    pub fn name(self) -> Option<&'a [u8]> {
        if let Self::Name(name) = self { Some(name) } else { None }
    }
}

pub fn is_sigil(byte: u8) -> bool {
    b"%@#!".contains(&byte)
}

/// Cuts `line` into names and what lies between them.
pub fn parts(mut line: &[u8]) -> impl Iterator<Item = Part<'_>> {
    std::iter::from_fn(move || {
        let starts_name = |rest: &[u8]| is_sigil(rest[0]) && name_length(&rest[1..]) > 0;
        let mut end = 0;
        while end < line.len() && !starts_name(&line[end..]) {
            end += name_length(&line[end..]).max(1);
        }
        match end {
            0 if line.is_empty() => None,
            0 => Some(Part::Name(line.advance(1 + name_length(&line[1..])))),
            _ => Some(Part::Text(line.advance(end))),
        }
    })
}

/// The name of the block that `line` starts, if that is all it does.
pub fn block_label(line: &[u8]) -> Option<&[u8]> {
    line.trim_ascii().strip_suffix(b":").filter(|name| name_length(name) == name.len())
}

/// The length of the word or quoted string that `text` starts with.
fn name_length(mut text: &[u8]) -> usize {
    match text.strip_prefix(b"\"") {
        Some(inside) => inside.find_byte(b'"').map_or(0, |length| length + 2),
        None => text.eat_while(|byte| is_word(byte) || b"-.$".contains(&byte)).len(),
    }
}
