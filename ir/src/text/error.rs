//! What is wrong with a text, and how to show it.

use std::fmt::Display;

use super::keyword::Keyword;
use super::lexer::Lexer;
use super::name::Name;
use super::{Location, Source, Span};
use crate::{Dialect, Fault, LayoutError, Op, Type};

/// The deepest that a type or constant may be written.
pub(crate) const MAX_DEPTH: u32 = 256;

/// A mistake in a text, and its place.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{location}: {}", self.cause())]
pub struct ParseError {
    /// What is wrong.
    pub problem: Problem,
    /// The bytes at fault.
    pub span: Span,
    /// Where they start.
    pub location: Location,
    text: Source,
}

/// A kind of mistake. Names, tokens and types are spelt as in the text.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "each message says what its variant means")]
#[non_exhaustive]
pub enum Problem {
    #[error("expected {expected}, found {found}{}", suggestion(.nearest))]
    Expected { expected: String, found: String, nearest: Option<&'static str> },
    #[error("this {0} is never closed")]
    Unclosed(&'static str),
    #[error("`{word}` is not an instruction{}", suggestion(.nearest))]
    UnknownOpcode { word: String, nearest: Option<&'static str> },
    #[error("`{op}` cannot have the flag `{flag}`")]
    WrongFlag { op: Op, flag: String },
    #[error("`{0}` is used but never defined")]
    UndefinedLocal(String),
    #[error("`{0}` is used but never declared or defined")]
    UndefinedGlobal(String),
    #[error("the type `{0}` is used but never defined")]
    UndefinedType(String),
    #[error("`{0}` is defined twice")]
    Redefined(String),
    #[error("this number is taken: the next is {0}, as unnamed values and blocks count too")]
    NumberTaken(u32),
    #[error("`{name}` has type `{defined}`, but is used as `{used}`")]
    TypeMismatch { name: String, defined: String, used: String },
    #[error("an instruction that gives no value cannot have a name")]
    NamedVoid,
    #[error("`{constant}` is not a constant of type `{ty}`")]
    WrongConstant { constant: String, ty: String },
    #[error("`{literal}` has no exact `{ty}` value; write the nearest one in hexadecimal")]
    InexactFloat { literal: String, ty: Type },
    #[error("`{literal}` is too big or too small for `{ty}`")]
    FloatRange { literal: String, ty: Type },
    #[error("{0}")]
    Invalid(&'static str),
    #[error("an integer type has 1 to {} bits", Type::MAX_WIDTH)]
    Width,
    #[error("types and constants cannot be written more than {MAX_DEPTH} deep")]
    TooDeep,
    #[error("the input is 4 GiB or more")]
    TooLong,
    #[error("this is LLVM bitcode, not text; run `llvm-dis` on it first")]
    Bitcode,
    #[error(transparent)]
    Layout(#[from] LayoutError),
    #[error("{fault}{}", .about.as_ref().map_or(String::new(), |name| format!(" (`{name}`)")))]
    Verify { fault: Fault, about: Option<String> },
}

fn suggestion(nearest: &Option<&str>) -> String {
    nearest.map_or(String::new(), |name| format!("; did you mean `{name}`?"))
}

/// A [`ParseError`] that has yet to be located, which takes a pass over the text.
#[derive(Debug)]
pub(crate) struct Mistake {
    pub problem: Problem,
    pub span: Span,
}

/// The result of a step of parsing; the box keeps it in registers.
pub(crate) type Parsed<T = ()> = Result<T, Box<Mistake>>;

#[cold]
pub(crate) fn mistake(span: Span, problem: Problem) -> Box<Mistake> {
    Box::new(Mistake { problem, span })
}

/// The mistake that a name is defined again.
#[cold]
pub(crate) fn redefined(text: &[u8], name: Name) -> Box<Mistake> {
    let span = name.with_sigil();
    mistake(span, Problem::Redefined(excerpt(&text[span.range()])))
}

impl Mistake {
    pub fn locate(self, source: &Source) -> ParseError {
        let Self { problem, span } = self;
        let location = match span.start {
            0 => Location { line: 1, column: 1 },
            start => source.locate(start),
        };
        ParseError { problem, span, location, text: source.clone() }
    }
}

/// The most bytes of a line that a report shows on either side of the mistake's start.
const CONTEXT: usize = 160;

impl ParseError {
    /// Whether a mistake further down may be the cause: an open brace hides what follows it.
    pub(crate) fn may_be_an_echo(&self) -> bool {
        matches!(self.problem, Problem::UndefinedGlobal(_) | Problem::UndefinedType(_))
    }

    /// Of two errors, the one to report.
    pub(crate) fn or(self, other: Self) -> Self {
        std::cmp::min_by_key(self, other, |error| (error.may_be_an_echo(), error.span.start))
    }

    /// The problem, and a hint if a newer LLVM could have written the text on purpose.
    fn cause(&self) -> String {
        let (problem, newest) = (self.problem.to_string(), Dialect::NEWEST.0);
        match problem {
            _ if !self.may_be_new_syntax() => problem,
            _ if problem.ends_with('?') => {
                format!("{problem} If not, the text may be newer than LLVM {newest}")
            }
            _ => format!("{problem}; the text may be newer than LLVM {newest}"),
        }
    }

    fn may_be_new_syntax(&self) -> bool {
        let (text, start) = (self.text.bytes(), self.span.start as usize);
        let is_unknown = |at| Lexer::new(text, at).keyword().0 == Keyword::Unknown;
        // An unknown word before the mistake may have been taken for an attribute.
        let before = text[..start].trim_ascii_end();
        let last = before.iter().rposition(u8::is_ascii_whitespace).map_or(0, |gap| gap + 1);
        match self.problem {
            // The same letters in another order are just a typo.
            Problem::UnknownOpcode { ref word, nearest: Some(meant) }
                if word.len() == meant.len() && meant.chars().all(|c| word.contains(c)) =>
            {
                false
            }
            Problem::WrongFlag { .. } | Problem::Layout(_) | Problem::UnknownOpcode { .. } => true,
            Problem::Expected { .. } => {
                start < text.len() && (is_unknown(start) || is_unknown(last))
            }
            _ => false,
        }
    }

    /// The error as `file:line:column: error: cause`, then the line and a caret.
    pub fn report(&self, file: impl Display) -> String {
        if matches!(self.problem, Problem::Bitcode | Problem::TooLong) {
            return format!("{file}: error: {}", self.problem);
        }
        self.text.report(file, self.span, self.cause())
    }
}

impl Source {
    /// An error at `span` as `file:line:column: error: cause`, then the line and a caret.
    pub fn report(&self, file: impl Display, span: Span, cause: impl Display) -> String {
        let (text, start, location) = (self.bytes(), span.start as usize, self.locate(span.start));
        let before = &text[start - (location.column as usize - 1).min(CONTEXT)..start];
        let after = &text[start..text.len().min(start + CONTEXT)];
        let after = &after[..memchr::memchr2(b'\n', b'\r', after).unwrap_or(after.len())];
        let marked = printable(&after[..span.range().len().min(after.len())]);
        let (before, after) = (printable(before), printable(after));
        let indent: String = before.chars().map(|c| if c == '\t' { c } else { ' ' }).collect();
        let tail = "~".repeat(marked.chars().count().saturating_sub(1));
        format!("{file}:{location}: error: {cause}\n{before}{after}\n{indent}^{tail}")
    }
}

/// Text for a terminal, which would act on control characters.
fn printable(bytes: &[u8]) -> String {
    let is_unsafe = |c: char| c.is_control() && c != '\t';
    String::from_utf8_lossy(bytes).replace(is_unsafe, "\u{fffd}")
}

/// A token or name for a message, cut short if it is long.
pub(crate) fn excerpt(bytes: &[u8]) -> String {
    let shown = &bytes[..bytes.len().min(CONTEXT)];
    printable(shown) + if shown.len() < bytes.len() { "..." } else { "" }
}
