//! Error messages that quote the lines they speak of.

use std::fmt;
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use bstr::ByteSlice;

use crate::bytes::{printable, printable_lines};

/// A syntax error at `place`, a slice of the text being parsed.
#[derive(Debug)]
pub(crate) struct Malformed<'a> {
    pub place: &'a [u8],
    pub message: String,
}

/// The result of parsing a slice.
pub(crate) type Parsed<'a, T> = Result<T, Malformed<'a>>;

/// Fails with `message` at `place`.
pub(crate) fn malformed<T>(place: &[u8], message: impl Into<String>) -> Parsed<'_, T> {
    Err(Malformed { place, message: message.into() })
}

/// One line of a file, with marks on it.
#[derive(Debug)]
pub(crate) struct Excerpt {
    file: String,
    number: usize,
    start: usize,
    line: Vec<u8>,
    marks: Vec<(Range<usize>, String)>,
}

impl Excerpt {
    /// Line `number` of `file`, which begins at the offset `start`.
    pub fn new(file: &str, number: usize, start: usize, line: &[u8]) -> Self {
        let line = line.strip_suffix(b"\r").unwrap_or(line).to_vec();
        Self { file: printable(file).into(), number, start, line, marks: Vec::new() }
    }

    /// Marks what this line has of `range`, in offsets of the file.
    pub fn mark(mut self, range: Range<usize>, label: &str) -> Self {
        let shown = |offset: usize| {
            self.line[..(offset - self.start).min(self.line.len())].to_str_lossy().len()
        };
        let text = self.line.to_str_lossy();
        let start = text.floor_char_boundary(shown(range.start));
        self.marks.push((start..text.ceil_char_boundary(shown(range.end)), label.to_owned()));
        self
    }

    fn snippet(&self) -> Snippet<'_, annotate_snippets::Annotation<'_>> {
        let marks = self.marks.iter().map(|(range, label)| {
            let label = Some(label.as_str()).filter(|label| !label.is_empty());
            AnnotationKind::Primary.span(range.clone()).label(label)
        });
        let text = self.line.to_str_lossy().into_owned() + "\n";
        Snippet::source(text).path(&self.file).line_start(self.number).annotations(marks)
    }
}

/// An error, with notes. It displays with ANSI colours, for a stream that drops them when they
/// are not wanted, such as `anstream`'s.
#[derive(Debug)]
pub struct Diagnostic {
    /// The error, then its notes.
    parts: Vec<(String, Option<Excerpt>)>,
}

impl Diagnostic {
    pub(crate) fn new(message: impl Into<String>, place: impl Into<Option<Excerpt>>) -> Self {
        Self { parts: Vec::new() }.note(message, place)
    }

    pub(crate) fn note(
        mut self,
        message: impl Into<String>,
        place: impl Into<Option<Excerpt>>,
    ) -> Self {
        self.parts.push((printable_lines(&message.into()).trim_end().to_owned(), place.into()));
        self
    }

    /// A file that could not be read or written.
    pub(crate) fn io(action: &str, path: &std::path::Path, error: &std::io::Error) -> Self {
        Self::new(format!("cannot {action} {}: {error}", path.display()), None)
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let groups = self.parts.iter().enumerate().map(|(index, (message, place))| {
            let level = if index == 0 { Level::ERROR } else { Level::NOTE };
            Group::with_title(level.primary_title(message))
                .elements(place.iter().map(Excerpt::snippet))
        });
        writeln!(f, "{}", Renderer::styled().render(&groups.collect::<Vec<_>>()))
    }
}

impl std::error::Error for Diagnostic {}
