//! Rewrites the checks of a test from what its commands print.

mod comments;
mod draft;
mod emit;
mod encoding;
mod functions;
mod names;

use std::path::Path;

use rustc_hash::FxHashMap;

pub use encoding::encode_like;

use crate::bytes::split_comment;
use crate::check;
use crate::diagnostic::Diagnostic;
use crate::directive::{Directive, Directives, Kind};
use crate::options::Options;
use crate::runner::Recording;
use crate::source::Source;
use draft::Draft;
use functions::{Function, functions, mentioned_function};

/// One call of FileCheck, with the functions of the test that its input has.
struct Run<'a> {
    recording: &'a Recording,
    prefixes: Vec<&'a str>,
    functions: FxHashMap<&'a [u8], Function<'a>>,
}

/// The text of `test` with checks that accept `recordings`, and how many checks outside of
/// functions it has lost. The paths of `folders` are left out of the checks.
pub fn rewrite(
    test: &Source,
    recordings: &[Recording],
    folders: &[&Path],
) -> Result<(Vec<u8>, usize), Diagnostic> {
    let defined = functions(&test.bytes);
    let indices: FxHashMap<_, _> = defined.iter().enumerate().map(|(i, f)| (f.name, i)).collect();
    let mut runs = Vec::new();
    for recording in recordings {
        let printed = functions(&recording.input.bytes).into_iter().map(|f| (f.name, f));
        let functions: FxHashMap<_, _> =
            printed.filter(|(name, _)| indices.contains_key(name)).collect();
        // Other output, such as a message, is most often checked in part, and on purpose.
        if !functions.is_empty() || check(test, &recording.input, &recording.options).is_err() {
            runs.push(Run { recording, prefixes: recording.options.prefixes(), functions });
        }
    }
    let Some(first) = runs.first() else { return Ok((test.bytes.clone(), 0)) };
    let mut check_prefix: Vec<_> =
        runs.iter().flat_map(|run| &run.prefixes).map(|&p| p.to_owned()).collect();
    check_prefix.dedup();
    let comment_prefixes = first.recording.options.comment_prefixes.clone();
    let options = Options { check_prefix, comment_prefixes, ..Options::default() };
    let directives: Result<Vec<_>, _> = Directives::new(&test.bytes, &options).collect();
    let directives = directives.map_err(|error| test.locate(error))?;
    let mut draft = Draft::new(test);
    let directives = draft.set_code_aside(directives);

    let (of_functions, of_text): (Vec<_>, Vec<_>) =
        runs.iter().partition(|run| !run.functions.is_empty());
    let (about_text, about_functions): (Vec<_>, Vec<_>) = directives
        .into_iter()
        .partition(|directive| of_text.iter().any(|run| run.reads(directive)));
    let old = OldChecks::sort(about_functions, &defined, &indices, &draft.lines);
    for (index, function) in defined.iter().enumerate() {
        let after = index.checked_sub(1).map_or(0, |previous| defined[previous].lines.end);
        draft.write_function(
            function,
            after,
            &old.owned[index],
            &old.hints[index],
            &of_functions,
        )?;
    }
    draft.write_text(&about_text, &of_text, folders)?;
    draft.finish(&old.loose, &runs)
}

impl Run<'_> {
    fn reads(&self, directive: &Directive) -> bool {
        self.prefixes.iter().any(|prefix| prefix.as_bytes() == directive.prefix)
    }
}

/// The index of the line that holds `directive`.
fn line_of(directive: &Directive) -> usize {
    directive.line.map_or(0, |number| number - 1)
}

/// The checks that a test has, by what they are about.
struct OldChecks<'a> {
    /// For each function, those in its body or under its label.
    owned: Vec<Vec<Directive<'a>>>,
    /// For each function, the loose ones just before it, whose variables may be about it.
    hints: Vec<Vec<Directive<'a>>>,
    /// Those of no function.
    loose: Vec<Directive<'a>>,
}

impl<'a> OldChecks<'a> {
    fn sort(
        directives: Vec<Directive<'a>>,
        defined: &[Function],
        indices: &FxHashMap<&[u8], usize>,
        lines: &[&[u8]],
    ) -> Self {
        let none = vec![Vec::new(); defined.len()];
        let mut old = Self { owned: none.clone(), hints: none, loose: Vec::new() };
        let (mut labelled, mut previous) = (None, 0);
        for directive in directives {
            let line = line_of(&directive);
            if lines[previous..line].iter().any(|line| split_comment(line).1.is_empty()) {
                labelled = None;
            }
            if directive.kind == Kind::Label || directive.pattern.starts_with(b"define") {
                labelled = mentioned_function(directive.pattern)
                    .and_then(|name| indices.get(name).copied());
            }
            previous = line;
            let next = defined.partition_point(|function| function.lines.end <= line);
            let inside = defined.get(next).is_some_and(|function| function.lines.contains(&line));
            match inside.then_some(next).or(labelled) {
                Some(owner) => old.owned[owner].push(directive),
                None => {
                    old.loose.push(directive);
                    old.hints.get_mut(next).into_iter().for_each(|hints| hints.push(directive));
                }
            }
        }
        old
    }
}
