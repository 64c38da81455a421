//! Files as they were saved, and the canonical form in which they are matched.

use std::io::{self, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::bytes::{is_blank, line_around, range_in};
use crate::diagnostic::{Diagnostic, Excerpt, Malformed};

/// A check file or an input, with the name that messages give it.
#[derive(Clone, Debug)]
pub struct Source {
    pub(crate) name: String,
    pub(crate) bytes: Vec<u8>,
}

impl Source {
    /// Takes `bytes` as they are.
    pub fn new(name: impl Into<String>, bytes: impl Into<Vec<u8>>) -> Self {
        Self { name: name.into(), bytes: bytes.into() }
    }

    /// Reads to the end. A byte-order mark is dropped, UTF-16 becomes UTF-8, and all other bytes
    /// pass through.
    pub fn read(name: impl Into<String>, reader: impl Read) -> io::Result<Self> {
        let mut bytes = Vec::new();
        let reader = io::BufReader::new(reader);
        let mut decoder =
            DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(reader);
        decoder.read_to_end(&mut bytes)?;
        Ok(Self::new(name, bytes))
    }

    /// Quotes the line on which `part`, a slice of this source, starts.
    pub(crate) fn excerpt(&self, part: &[u8]) -> Excerpt {
        let range = range_in(&self.bytes, part);
        self.quote_line(range.start).mark(range, "")
    }

    /// Makes a diagnostic of an error in this source.
    pub(crate) fn locate(&self, error: Malformed) -> Diagnostic {
        Diagnostic::new(error.message, self.excerpt(error.place))
    }

    fn quote_line(&self, offset: usize) -> Excerpt {
        let line = line_around(&self.bytes, offset);
        let number = memchr::memchr_iter(b'\n', &self.bytes[..line.start]).count() + 1;
        Excerpt::new(&self.name, number, line.start, &self.bytes[line])
    }
}

/// A source as it is matched: CRLF is a newline and, unless `strict`, a run of blanks is a space.
pub(crate) struct Canonical<'a> {
    pub source: &'a Source,
    pub text: Vec<u8>,
    strict: bool,
}

impl<'a> Canonical<'a> {
    pub fn new(source: &'a Source, strict: bool) -> Self {
        let mut text = Vec::with_capacity(source.bytes.len());
        kept_bytes(&source.bytes, strict).for_each(|(_, byte)| text.push(byte));
        Self { source, text, strict }
    }

    /// Quotes the saved line on which `part`, a slice of the canonical text, starts.
    pub fn excerpt(&self, part: &[u8]) -> Excerpt {
        self.excerpt_of_marks(part, [(part, String::new())])
    }

    /// Makes a diagnostic of an error in the canonical text.
    pub fn locate(&self, error: Malformed) -> Diagnostic {
        Diagnostic::new(error.message, self.excerpt(error.place))
    }

    /// Quotes the saved line on which `part` starts, with labelled marks on slices of that line.
    pub fn excerpt_of_marks<'m>(
        &self,
        part: &[u8],
        marks: impl IntoIterator<Item = (&'m [u8], String)>,
    ) -> Excerpt {
        let start = line_around(&self.text, range_in(&self.text, part).start).start;
        let bytes = &self.source.bytes;
        let newlines_before = memchr::memchr_iter(b'\n', &self.text[..start]).count();
        let saved_start =
            memchr::memchr_iter(b'\n', bytes).take(newlines_before).last().map_or(0, |end| end + 1);
        let saved = |offset: usize| {
            let mut kept = kept_bytes(&bytes[saved_start..], self.strict);
            kept.nth(offset - start).map_or(bytes.len(), |(index, _)| saved_start + index)
        };
        marks.into_iter().fold(self.source.quote_line(saved_start), |line, (part, label)| {
            let range = range_in(&self.text, part);
            line.mark(saved(range.start)..saved(range.end), &label)
        })
    }
}

/// The canonical bytes, each with its offset in `bytes`.
fn kept_bytes(bytes: &[u8], strict: bool) -> impl Iterator<Item = (usize, u8)> {
    bytes.iter().enumerate().filter_map(move |(index, &byte)| match byte {
        b'\r' if bytes.get(index + 1) == Some(&b'\n') => None,
        b' ' | b'\t' if !strict => {
            (index == 0 || !is_blank(bytes[index - 1])).then_some((index, b' '))
        }
        _ => Some((index, byte)),
    })
}
