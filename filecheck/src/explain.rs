//! Explains a failed check: where the search stood, and how the nearest line differs.

use std::ops::Range;

use bstr::ByteSlice;

use crate::bytes::{Cursor, is_word, range_in};
use crate::checks::Check;
use crate::diagnostic::{Diagnostic, Excerpt};
use crate::diff::{self, Change};
use crate::directive::Kind;
use crate::matcher::{Cause, Mismatch};
use crate::source::Canonical;

/// How many failed checks are explained.
const MAX_EXPLAINED: usize = 10;
/// How many lines are candidates for the nearest.
const MAX_LINES: usize = 1000;
/// How many tokens of a line are compared.
const MAX_TOKENS: usize = 100;
/// Stands for a regex among the tokens of a pattern.
const WILDCARD: &[u8] = "…".as_bytes();

/// Explains the first few of `mismatches`, and counts the rest.
pub fn explain_all(mismatches: Vec<Mismatch>, input: &Canonical) -> Vec<Diagnostic> {
    let more = mismatches.len().saturating_sub(MAX_EXPLAINED);
    let rest = (more > 0).then(|| Diagnostic::new(format!("{more} more failed"), None));
    let first = mismatches.into_iter().take(MAX_EXPLAINED);
    first.map(|mismatch| explain(mismatch, input)).chain(rest).collect()
}

fn explain(mismatch: Mismatch, input: &Canonical) -> Diagnostic {
    let Mismatch { check, cause, values } = mismatch;
    let directive = check.directive;
    let error = |problem: &str| {
        let place = check.file.excerpt(directive.pattern);
        let error = Diagnostic::new(format!("{}: {problem}", directive.name.as_bstr()), place);
        check.pattern.substitutions.iter().zip(&values).fold(error, |error, (part, value)| {
            error.note(format!("`{}` is `{}`", part.text().as_bstr(), value.as_bstr()), None)
        })
    };
    let quote = |range: Range<usize>| input.excerpt(&input.text[range]);
    let (error, searched, found) = match cause {
        Cause::Unevaluated(error) => return check.file.locate(error),
        Cause::Forbidden { found } => {
            return error("the input has what this forbids").note("found here", quote(found));
        }
        Cause::NotFound { searched, earlier } => match directive.kind {
            Kind::Count(count @ 2..) => {
                (error(&format!("found only {earlier} of {count} times")), searched, None)
            }
            _ => (error("not found in the input"), searched, None),
        },
        Cause::WrongLine { searched, found, breaks } => {
            let problem = match breaks {
                0 => "found on the same line as the previous match".to_owned(),
                1 => "found on the line after the previous match".to_owned(),
                _ => format!("found {breaks} lines after the previous match"),
            };
            (error(&problem), searched, Some(found))
        }
    };
    let error = error.note("the search started here", quote(searched.start..searched.start));
    let nearest = nearest_line(check, &values, input, &input.text[searched]);
    let error = nearest.into_iter().fold(error, |error, (title, line)| error.note(title, line));
    found.into_iter().fold(error, |error, found| error.note("found here", quote(found)))
}

/// The line of `searched` on which the check should have matched, or else the most like it.
fn nearest_line(
    check: &Check,
    values: &[Vec<u8>],
    input: &Canonical,
    searched: &[u8],
) -> Option<(&'static str, Excerpt)> {
    let text = check.pattern.program.sketch(values, WILDCARD);
    let expected = tokens(&text);
    let compare = |line| Comparison::new(&expected, line);
    let mut lines = searched.lines();
    let (title, nearest) = match check.directive.kind {
        Kind::Same => ("the rest of the line is", compare(lines.next()?)),
        Kind::Next | Kind::Empty => ("the nearest line is the next", compare(lines.nth(1)?)),
        _ => {
            let candidates = lines.take(MAX_LINES).map(compare).filter(|line| line.likeness() > 0);
            (
                "the nearest line is",
                candidates.min_by_key(|line| std::cmp::Reverse(line.likeness()))?,
            )
        }
    };
    let mut marks = nearest.differences();
    if marks.is_empty() {
        marks.push((nearest.line.trim_ascii(), String::new()));
    }
    Some((title, input.excerpt_of_marks(nearest.line, marks)))
}

/// Words, runs of bytes outside ASCII, and single marks.
fn tokens(mut text: &[u8]) -> Vec<&[u8]> {
    let next = || {
        text = text.trim_ascii_start();
        Some(match *text.first()? {
            byte if is_word(byte) => text.eat_while(is_word),
            byte if byte.is_ascii() => text.advance(1),
            _ if text.starts_with(WILDCARD) => text.advance(WILDCARD.len()),
            _ => text.eat_while(|byte| !byte.is_ascii()),
        })
    };
    std::iter::from_fn(next).take(MAX_TOKENS).collect()
}

/// A line of the input beside a pattern, token by token.
struct Comparison<'a> {
    line: &'a [u8],
    expected: &'a [&'a [u8]],
    actual: Vec<&'a [u8]>,
    changes: Vec<Change>,
}

impl<'a> Comparison<'a> {
    fn new(expected: &'a [&'a [u8]], line: &'a [u8]) -> Self {
        let actual = tokens(line);
        let changes = diff::changes(expected, &actual);
        Self { line, expected, actual, changes }
    }

    /// How many bytes the two share.
    fn likeness(&self) -> usize {
        let shared = diff::unchanged(&self.changes, self.expected.len());
        shared.map(|(index, _)| self.expected[index].len()).sum()
    }

    /// The parts of the line that differ, each with what the pattern has there.
    fn differences(&self) -> Vec<(&'a [u8], String)> {
        let mut marks = Vec::new();
        for Change { old, new } in &self.changes {
            let expected = &self.expected[old.clone()];
            let at_an_end = old.start == 0 || old.end == self.expected.len();
            let label = match expected {
                [] if at_an_end => continue,
                [] => "not expected".to_owned(),
                _ if expected.iter().all(|&token| token == WILDCARD) => continue,
                _ => format!("expected `{}`", bstr::join(" ", expected).as_bstr()),
            };
            marks.push((self.span(new.clone()), label));
        }
        marks
    }

    fn span(&self, tokens: Range<usize>) -> &'a [u8] {
        let place = |index: usize| self.actual.get(index).map(|token| range_in(self.line, token));
        let start = place(tokens.start).map_or(self.line.len(), |first| first.start);
        let end = tokens.last().and_then(place).map_or(start, |last| last.end);
        &self.line[start..end]
    }
}
