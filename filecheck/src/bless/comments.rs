//! Tells the comments of a test, which blessing may replace, from its code, which it may not.

use std::ops::Range;

use bstr::ByteSlice;

/// Each comment that runs to the end of its line. Strings and `/* */` may span lines.
pub fn comments(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let mut position = 0;
    std::iter::from_fn(move || {
        loop {
            let start = position + text[position..].find_byteset(b";\"/#")?;
            let rest = &text[start + 1..];
            let past = |end: Option<usize>| end.map_or(text.len(), |end| start + 1 + end);
            let starts_line = || {
                let before = text[..start].iter().rfind(|byte| !b" \t".contains(byte));
                matches!(before, None | Some(b'\n'))
            };
            position = match text[start..] {
                [b'"', ..] => past(rest.find_byte(b'"').map(|end| end + 1)),
                [b'/', b'*', ..] => past(rest[1..].find("*/").map(|end| end + 3)),
                // The other two mark the comments of tests that hold no IR.
                [first, ..] if first == b';' || is_other_mark(&text[start..]) && starts_line() => {
                    position = past(rest.find_byteset(b"\r\n"));
                    return Some(start..position);
                }
                _ => start + 1,
            };
        }
    })
}

fn is_other_mark(text: &[u8]) -> bool {
    text.starts_with(b"//") || text.starts_with(b"# ")
}

/// The words of `text` outside its comments.
pub fn code(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut start = 0;
    let stretches = comments(text)
        .chain(std::iter::once(text.len()..text.len()))
        .map(move |comment| &text[std::mem::replace(&mut start, comment.end)..comment.start]);
    stretches.flat_map(|code| code.split(u8::is_ascii_whitespace)).filter(|word| !word.is_empty())
}
