//! A test while its checks are being replaced.

use std::path::Path;

use bstr::ByteSlice;
use rustc_hash::FxHashMap;

use super::comments::{code, comments};
use super::emit::Writer;
use super::functions::Function;
use super::{Run, line_of};
use crate::bytes::range_in;
use crate::diagnostic::Diagnostic;
use crate::directive::Directive;
use crate::runner::Recording;
use crate::source::Source;
use crate::{Failure, check, with_matcher};

/// A test being rewritten.
pub(super) struct Draft<'a> {
    test: &'a Source,
    /// With their line endings.
    pub lines: Vec<&'a [u8]>,
    /// Where in each line its comment starts, if it ends with one.
    comments: Vec<Option<usize>>,
    /// The first piece of code that FileCheck takes for a directive.
    stray: Option<&'a [u8]>,
    /// Whether each line loses its comment.
    erased: Vec<bool>,
    /// The new checks before each line, and at the end.
    inserted: Vec<Vec<Vec<u8>>>,
}

impl<'a> Draft<'a> {
    pub fn new(test: &'a Source) -> Self {
        let lines: Vec<_> = test.bytes.lines_with_terminator().collect();
        let mut starts: Vec<_> = comments(&test.bytes).collect();
        let comment_of = |line: &&[u8]| {
            let line = range_in(&test.bytes, line);
            while starts.pop_if(|comment| comment.start >= line.end).is_some() {}
            let last = starts.last().filter(|comment| comment.start >= line.start);
            let last =
                last.filter(|comment| test.bytes[comment.end..line.end].trim_ascii().is_empty());
            last.map(|comment| comment.start - line.start)
        };
        let mut comments: Vec<_> = lines.iter().rev().map(comment_of).collect();
        comments.reverse();
        Self {
            test,
            comments,
            stray: None,
            erased: vec![false; lines.len()],
            inserted: vec![Vec::new(); lines.len() + 1],
            lines,
        }
    }

    /// The `directives` that stand in comments. The others are code, and stay as they are.
    pub fn set_code_aside<'d: 'a>(
        &mut self,
        mut directives: Vec<Directive<'d>>,
    ) -> Vec<Directive<'d>> {
        directives.retain(|directive| {
            let line = line_of(directive);
            let column = range_in(self.lines[line], directive.name).start;
            let is_comment = self.comments[line].is_some_and(|start| start <= column);
            self.stray = self.stray.or((!is_comment).then_some(directive.name));
            is_comment
        });
        directives
    }

    fn set_erased(&mut self, directives: &[Directive], erased: bool) {
        directives.iter().for_each(|directive| self.erased[line_of(directive)] = erased);
    }

    /// Replaces the checks of `function`, which may stand from the line `after` to its end.
    pub fn write_function(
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
    pub fn write_text(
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
    pub fn finish(
        mut self,
        loose: &[Directive],
        runs: &[Run],
    ) -> Result<(Vec<u8>, usize), Diagnostic> {
        if self.verify(runs).is_err() {
            let blocks = loose.chunk_by(|a, b| line_of(a) + 1 == line_of(b) && b.kind.follows());
            let mut blocks: Vec<_> = blocks.collect();
            runs.iter().for_each(|run| self.erase_stale(&mut blocks, run));
            self.set_erased(loose, true);
            self.verify(runs).map_err(|failure| self.refusal(failure))?;
            self.restore(&blocks, runs);
        }
        let text = self.text();
        if !code(&text).eq(code(&self.test.bytes)) {
            let name = &self.test.name;
            return Err(Diagnostic::new(
                format!("new checks would change the code of {name}"),
                None,
            ));
        }
        Ok((text, loose.iter().filter(|directive| self.erased[line_of(directive)]).count()))
    }

    /// Erases, and takes out of `blocks`, those that one pass over the output shows to be stale.
    fn erase_stale(&mut self, blocks: &mut Vec<&[Directive]>, run: &Run) {
        // The line that each old one has in the draft, counted from one.
        let (mut numbers, mut number) = (Vec::new(), 0);
        for (index, checks) in self.inserted[..self.lines.len()].iter().enumerate() {
            number += checks.len() + usize::from(self.kept(index).is_some());
            numbers.push(number);
        }
        let owners: FxHashMap<_, _> = (blocks.iter().enumerate())
            .flat_map(|(owner, block)| block.iter().map(move |check| (line_of(check), owner)))
            .map(|(line, owner)| (numbers[line], owner))
            .collect();
        let (draft, Recording { input, options }) = (Source::new("", self.text()), run.recording);
        let stale = with_matcher(&draft, input, options, |matcher, checks, _| {
            matcher.stale(checks, &|line| owners.contains_key(&line))
        });
        stale.iter().flatten().for_each(|line| self.set_erased(blocks[owners[line]], true));
        blocks.retain(|block| !self.erased[line_of(&block[0])]);
    }

    /// Brings back, first to last, each of the erased `blocks` with which the checks still pass.
    fn restore(&mut self, blocks: &[&[Directive]], runs: &[Run]) {
        blocks.iter().for_each(|block| self.set_erased(block, false));
        if self.verify(runs).is_err() {
            blocks.iter().for_each(|block| self.set_erased(block, true));
            if blocks.len() > 1 {
                let (first, second) = blocks.split_at(blocks.len() / 2);
                self.restore(first, runs);
                self.restore(second, runs);
            }
        }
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
        let cause = self.stray.into_iter().fold(cause, |cause, stray| {
            let advice =
                "FileCheck reads this code as a directive; choose another `--check-prefix`";
            cause.note(advice, self.test.excerpt(stray))
        });
        cause.note(format!("new checks would not pass, so {} is unchanged", self.test.name), None)
    }

    /// What is left of a line, if anything: all of it, or its code without a line ending.
    fn kept(&self, index: usize) -> Option<&'a [u8]> {
        let line = *self.lines.get(index)?;
        match self.comments[index].filter(|_| self.erased[index]) {
            Some(start) => Some(line[..start].trim_ascii_end()).filter(|code| !code.is_empty()),
            None => Some(line),
        }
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
            if let Some(kept) = self.kept(index) {
                text.extend(kept);
                text.extend(newline.bytes().filter(|_| self.erased[index]));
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
