//! Rewrites the checks of a test from what its commands print.

mod emit;
mod functions;
mod names;
mod save;

use std::path::Path;

use bstr::ByteSlice;
use rustc_hash::FxHashMap;

pub use save::save;

use crate::bytes::split_comment;
use crate::diagnostic::Diagnostic;
use crate::directive::{Directive, Directives, Kind};
use crate::options::Options;
use crate::runner::Recording;
use crate::source::Source;
use crate::{Failure, check};
use emit::Writer;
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

    let (of_functions, of_text): (Vec<_>, Vec<_>) =
        runs.iter().partition(|run| !run.functions.is_empty());
    let (about_text, about_functions): (Vec<_>, Vec<_>) = directives
        .into_iter()
        .partition(|directive| of_text.iter().any(|run| run.reads(directive)));
    let mut draft = Draft::new(test);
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

/// Picks prefixes so that each run that has an `output` reads its checks once, sharing a prefix
/// among the runs that agree. Returns each prefix with one of its runs.
fn choose_prefixes<'r, T: PartialEq>(
    runs: &[&'r Run<'r>],
    output: impl Fn(&'r Run<'r>) -> Option<T>,
) -> Option<Vec<(&'r str, &'r Run<'r>)>> {
    let readers = |prefix| (0..runs.len()).filter(move |&run| runs[run].prefixes.contains(&prefix));
    let mut prefixes: Vec<_> = runs.iter().flat_map(|run| run.prefixes.iter().copied()).collect();
    prefixes.sort_by_key(|&prefix| std::cmp::Reverse(readers(prefix).count()));
    let outputs: Vec<_> = runs.iter().map(|run| output(run)).collect();
    let mut waiting: Vec<_> = outputs.iter().map(Option::is_some).collect();
    let mut chosen = Vec::new();
    for prefix in prefixes {
        let first = readers(prefix).next()?;
        if readers(prefix).all(|run| waiting[run] && outputs[run] == outputs[first]) {
            readers(prefix).for_each(|run| waiting[run] = false);
            chosen.push((prefix, runs[first]));
        }
    }
    (!waiting.contains(&true)).then_some(chosen)
}

/// A test being rewritten.
struct Draft<'a> {
    test: &'a Source,
    /// With their line endings.
    lines: Vec<&'a [u8]>,
    /// Whether each line loses its comment.
    erased: Vec<bool>,
    /// The new checks before each line, and at the end.
    inserted: Vec<Vec<Vec<u8>>>,
}

impl<'a> Draft<'a> {
    fn new(test: &'a Source) -> Self {
        let lines: Vec<_> = test.bytes.lines_with_terminator().collect();
        Self {
            test,
            erased: vec![false; lines.len()],
            inserted: vec![Vec::new(); lines.len() + 1],
            lines,
        }
    }

    fn set_erased(&mut self, directives: &[Directive], erased: bool) {
        directives.iter().for_each(|directive| self.erased[line_of(directive)] = erased);
    }

    /// Replaces the checks of `function`, which may stand from the line `after` to its end.
    fn write_function(
        &mut self,
        function: &Function,
        after: usize,
        owned: &[Directive],
        hints: &[Directive],
        runs: &[&Run],
    ) -> Result<(), Diagnostic> {
        self.set_erased(owned, true);
        let chosen = choose_prefixes(runs, |run| run.functions.get(function.name).map(|f| &f.code));
        for (prefix, run) in chosen.ok_or_else(|| self.conflict(Some(function.name)))? {
            let old = closest_checks(if owned.is_empty() { hints } else { owned }, prefix);
            let place = old
                .first()
                .map(line_of)
                .filter(|line| !owned.is_empty() && (after..function.lines.end).contains(line));
            let place = place.unwrap_or(function.lines.start);
            let mut writer = Writer::new(prefix, &run.recording.options, &mut self.inserted[place]);
            writer.function(&run.functions[function.name], &old, place <= function.lines.start);
        }
        Ok(())
    }

    /// Replaces the checks of the runs that print no function of the test.
    fn write_text(
        &mut self,
        old: &[Directive],
        runs: &[&Run],
        folders: &[&Path],
    ) -> Result<(), Diagnostic> {
        self.set_erased(old, true);
        let chosen = choose_prefixes(runs, |run| Some(&run.recording.input.bytes));
        for (prefix, run) in chosen.ok_or_else(|| self.conflict(None))? {
            let place = closest_checks(old, prefix).first().map_or(self.lines.len(), line_of);
            let mut writer = Writer::new(prefix, &run.recording.options, &mut self.inserted[place]);
            writer.text(&run.recording.input.bytes, folders);
        }
        Ok(())
    }

    fn conflict(&self, function: Option<&[u8]>) -> Diagnostic {
        let message =
            format!("RUN lines of {} share a prefix but differ in output", self.test.name);
        Diagnostic::new(message, function.map(|name| self.test.excerpt(name))).note(
            "give each a prefix of its own as well, as in `--check-prefixes=CHECK,WIDE`",
            None,
        )
    }

    /// Keeps the `loose` checks that still hold, and makes sure that the result passes.
    fn finish(mut self, loose: &[Directive], runs: &[Run]) -> Result<(Vec<u8>, usize), Diagnostic> {
        let mut dropped = 0;
        if self.verify(runs).is_err() {
            self.set_erased(loose, true);
            self.verify(runs).map_err(|failure| self.refusal(failure))?;
            for block in loose.chunk_by(|a, b| {
                line_of(a) + 1 == line_of(b)
                    && matches!(b.kind, Kind::Next | Kind::Same | Kind::Empty)
            }) {
                self.set_erased(block, false);
                if self.verify(runs).is_err() {
                    self.set_erased(block, true);
                    dropped += block.len();
                }
            }
        }
        Ok((self.text(), dropped))
    }

    fn verify(&self, runs: &[Run]) -> Result<(), Failure> {
        let draft = Source::new(format!("{} (blessed)", self.test.name), self.text());
        runs.iter().try_for_each(|run| check(&draft, &run.recording.input, &run.recording.options))
    }

    fn refusal(&self, failure: Failure) -> Diagnostic {
        let cause = match failure {
            Failure::WrongCall(cause) | Failure::BadFile(cause) => cause,
            Failure::Mismatch(mut causes) => causes.swap_remove(0),
        };
        cause.note(format!("new checks would not pass, so {} is unchanged", self.test.name), None)
    }

    fn text(&self) -> Vec<u8> {
        let newline = if self.lines[0].ends_with(b"\r\n") { "\r\n" } else { "\n" };
        let mut text = Vec::with_capacity(self.test.bytes.len());
        for (index, checks) in self.inserted.iter().enumerate() {
            for check in checks {
                if text.last().is_some_and(|&last| last != b'\n') {
                    text.extend(newline.bytes());
                }
                text.extend(check.iter().copied().chain(newline.bytes()));
            }
            match self.lines.get(index) {
                Some(line) if self.erased[index] => {
                    if let (code @ [_, ..], [_, ..]) = split_comment(line) {
                        text.extend(code.iter().copied().chain(newline.bytes()));
                    }
                }
                line => text.extend(line.copied().unwrap_or_default()),
            }
        }
        text
    }
}

/// Those of `old` that have `prefix`, or else those that share a prefix with the first.
fn closest_checks<'a>(old: &[Directive<'a>], prefix: &str) -> Vec<Directive<'a>> {
    let model = old.iter().find(|directive| directive.prefix == prefix.as_bytes()).or(old.first());
    old.iter()
        .filter(|directive| Some(directive.prefix) == model.map(|m| m.prefix))
        .copied()
        .collect()
}
