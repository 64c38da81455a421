//! Matches a list of checks against an input.

use std::collections::BTreeSet;
use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::checks::Check;
use crate::diagnostic::Malformed;
use crate::directive::Kind;
use crate::index::Index;
use crate::options::Options;
use crate::regex::{Program, Searcher};
use crate::variables::{Value, Variables};

/// After reading the input this many times over, indexing it is the cheaper way on.
const READS_BEFORE_INDEX: usize = 16;

/// A check that failed.
pub struct Mismatch<'a> {
    pub check: &'a Check<'a>,
    pub cause: Cause<'a>,
    /// The text of the pattern's substitutions.
    pub values: Vec<Vec<u8>>,
}

/// Why a check failed. Ranges are of the input.
pub enum Cause<'a> {
    /// A variable has no value, or an expression has none that its format can show.
    Unevaluated(Malformed<'a>),
    /// There is no match in `searched`, after the `earlier` ones of a `CHECK-COUNT`.
    NotFound {
        searched: Range<usize>,
        earlier: u32,
    },
    /// The first match in `searched` is `breaks` lines further on, which is the wrong number.
    WrongLine {
        searched: Range<usize>,
        found: Range<usize>,
        breaks: usize,
    },
    Forbidden {
        found: Range<usize>,
    },
}

type Matched<'a, T> = Result<T, Box<Mismatch<'a>>>;

/// The state of matching one input.
pub struct Matcher<'a> {
    input: &'a [u8],
    options: &'a Options,
    implicit_nots: &'a [Check<'a>],
    variables: Variables<'a>,
    searcher: Searcher,
    /// The substitutions of the check that was tried last.
    values: Vec<Vec<u8>>,
    bytes_read: usize,
    index: Option<Index<'a>>,
}

impl<'a> Matcher<'a> {
    pub fn new(
        input: &'a [u8],
        options: &'a Options,
        implicit_nots: &'a [Check<'a>],
        variables: Variables<'a>,
    ) -> Self {
        let searcher = Searcher::new(options.ignore_case);
        Self {
            input,
            options,
            implicit_nots,
            variables,
            searcher,
            values: Vec::new(),
            bytes_read: 0,
            index: None,
        }
    }

    /// Cuts the input at the labels, and returns the first failure in each block.
    pub fn run(mut self, checks: &'a [Check<'a>]) -> Vec<Mismatch<'a>> {
        let is_label = |check: &Check| check.directive.kind == Kind::Label;
        let mut blocks: Vec<_> = checks.split_inclusive(is_label).collect();
        if checks.last().is_none_or(is_label) {
            blocks.push(&[]);
        }
        let mut mismatches = Vec::new();
        let mut start = 0;
        for (index, block) in blocks.into_iter().enumerate() {
            let mut region = start..self.input.len();
            if let Some(label) = block.last().filter(|check| is_label(check)) {
                match self.require(label, region.clone(), 0) {
                    Ok(found) => region.end = found.end,
                    Err(mismatch) => {
                        mismatches.push(*mismatch);
                        break;
                    }
                }
            }
            if index > 0 && self.options.enable_var_scope {
                self.variables.forget_locals();
            }
            start = region.end;
            mismatches.extend(self.block(block, region).err().map(|mismatch| *mismatch));
        }
        mismatches
    }

    /// The lines of the `optional` checks that fail when those before them that fail are left out.
    /// A check goes with the `-NEXT` and `-SAME` lines after it. `CHECK-NOT`s are not tried.
    pub fn stale(
        mut self,
        checks: &'a [Check<'a>],
        optional: &dyn Fn(usize) -> bool,
    ) -> Vec<usize> {
        let line = |check: &Check| check.directive.line.unwrap_or(0);
        let is_fence =
            |check: &Check| check.directive.kind == Kind::Label && !optional(line(check));
        let (mut stale, mut start) = (Vec::new(), 0);
        for block in checks.split_inclusive(is_fence) {
            let rest = start..self.input.len();
            let fence = block.last().filter(|check| is_fence(check));
            let fence = fence.and_then(|label| self.require(label, rest.clone(), 0).ok());
            let end = fence.map_or(rest.end, |found| found.end);
            for chain in block.chunk_by(|_, next| next.directive.kind.follows()) {
                let matched =
                    chain.iter().try_fold(start, |from, check| match check.directive.kind {
                        Kind::Not => Ok(from),
                        Kind::Dag => self.require(check, from..end, 0).map(|_| from),
                        _ => self.ordered(check, from..end).map(|found| found.end),
                    });
                match matched {
                    Ok(after) => start = after,
                    Err(mismatch) => {
                        stale.extend(Some(line(mismatch.check)).filter(|&line| optional(line)));
                    }
                }
            }
        }
        stale
    }

    /// Matches the checks up to and with a label, or else up to the end of the file.
    fn block(&mut self, checks: &'a [Check<'a>], mut region: Range<usize>) -> Matched<'a, ()> {
        let mut rest = checks;
        loop {
            let (unordered, after) =
                rest.split_at(rest.iter().take_while(|c| c.is_unordered()).count());
            let nots = self.unordered(unordered, &mut region)?;
            let Some((check, after)) = after.split_first() else {
                return self.forbid(&nots, region);
            };
            let found = self.ordered(check, region.clone())?;
            self.forbid(&nots, region.start..found.start)?;
            if check.directive.kind == Kind::Label {
                return Ok(());
            }
            (region.start, rest) = (found.end, after);
        }
    }

    /// Matches the `CHECK-DAG` groups and the `CHECK-NOT`s before each, and moves the start of
    /// `region` past them. Returns the `CHECK-NOT`s that are left for the next ordered check.
    fn unordered(
        &mut self,
        checks: &'a [Check<'a>],
        region: &mut Range<usize>,
    ) -> Matched<'a, Vec<&'a Check<'a>>> {
        let mut nots: Vec<_> = self.implicit_nots.iter().collect();
        for group in checks.chunk_by(|a, b| a.directive.kind == b.directive.kind) {
            if group[0].directive.kind == Kind::Not {
                nots.extend(group);
            } else {
                let covered = self.dag_group(group, region.clone())?;
                self.forbid(&std::mem::take(&mut nots), region.start..covered.start)?;
                region.start = covered.end;
            }
        }
        Ok(nots)
    }

    /// Gives each check its first match that overlaps no earlier one, and returns their extent.
    fn dag_group(
        &mut self,
        group: &'a [Check<'a>],
        region: Range<usize>,
    ) -> Matched<'a, Range<usize>> {
        // The end and the start of each match.
        let mut taken = BTreeSet::<(usize, usize)>::new();
        let (mut first, mut last) = (region.end, region.start);
        // The same search again would pass over the same matches, so it goes on from where it was.
        let mut resume = FxHashMap::default();
        let mut previous = None;
        for check in group {
            self.evaluate(check)?;
            let search = (&check.pattern.program, self.values.clone());
            let is_steady = !check.pattern.uses_own_definition();
            let mut settled = resume.get(&search).copied().unwrap_or(region.start);
            let mut from = match previous.take() {
                _ if !is_steady => region.start,
                Some((same, from)) if same == search => from,
                _ => settled,
            };
            let mut found = self.require(check, from..region.end, 0)?;
            while let Some(&(end, start)) = taken.range((found.start + 1, 0)..).next()
                && start < found.end
            {
                // Otherwise another pattern may yet take what lies before `start`.
                if settled == from && start <= found.start {
                    settled = end;
                }
                from = end;
                found = self.require(check, from..region.end, 0)?;
            }
            if is_steady {
                resume.insert(search.clone(), settled);
                previous = Some((search, from));
            }
            if !self.options.allow_deprecated_dag_overlap {
                taken.insert((found.end, found.start));
            }
            (first, last) = (first.min(found.start), last.max(found.end));
        }
        Ok(first..last)
    }

    fn ordered(&mut self, check: &'a Check<'a>, region: Range<usize>) -> Matched<'a, Range<usize>> {
        let mut found = self.require(check, region.clone(), 0)?;
        let wanted_breaks = match check.directive.kind {
            Kind::Count(count) => {
                for earlier in 1..count {
                    found.end = self.require(check, found.end..region.end, earlier)?.end;
                }
                return Ok(found);
            }
            Kind::Same => 0,
            Kind::Next => 1,
            Kind::Empty => {
                // The pattern starts with the newline before the empty line.
                found.start += 1;
                1
            }
            _ => return Ok(found),
        };
        let breaks = line_breaks(&self.input[region.start..found.start]);
        if breaks != wanted_breaks {
            return Err(self.mismatch(check, Cause::WrongLine { searched: region, found, breaks }));
        }
        Ok(found)
    }

    fn forbid(&mut self, nots: &[&'a Check<'a>], region: Range<usize>) -> Matched<'a, ()> {
        nots.iter().try_for_each(|check| match self.find(check, region.clone())? {
            Some(found) => Err(self.mismatch(check, Cause::Forbidden { found })),
            None => Ok(()),
        })
    }

    fn require(
        &mut self,
        check: &'a Check<'a>,
        searched: Range<usize>,
        earlier: u32,
    ) -> Matched<'a, Range<usize>> {
        let found = self.find(check, searched.clone())?;
        found.ok_or_else(|| self.mismatch(check, Cause::NotFound { searched, earlier }))
    }

    /// Works out the text of the substitutions of `check`.
    fn evaluate(&mut self, check: &'a Check<'a>) -> Matched<'a, ()> {
        self.values.clear();
        for substitution in &check.pattern.substitutions {
            match substitution.evaluate(&self.variables) {
                Ok(value) => self.values.push(value),
                Err(error) => return Err(self.mismatch(check, Cause::Unevaluated(error))),
            }
        }
        Ok(())
    }

    /// Finds the first match in `region`, and defines the variables that it captures.
    fn find(
        &mut self,
        check: &'a Check<'a>,
        region: Range<usize>,
    ) -> Matched<'a, Option<Range<usize>>> {
        let pattern = &check.pattern;
        self.evaluate(check)?;
        // Nothing but empty variables makes an empty regex, which FileCheck finds nowhere.
        let only_variables = pattern.definitions.is_empty()
            && !self.values.is_empty()
            && pattern.program.step_count() == self.values.len();
        if only_variables && self.values.iter().all(Vec::is_empty) {
            return Ok(None);
        }
        let Some((base, found)) = self.search(&pattern.program, region) else { return Ok(None) };
        let text = &self.input[base..];
        for definition in &pattern.definitions {
            let captured = self.searcher.capture(&pattern.program, definition.group);
            let captured = &text[captured.expect("a definition is never inside a repetition")];
            let value = match definition.format {
                Some(format) => {
                    Value::Number(format.read(captured).expect("it matched its format"))
                }
                None => Value::Text(captured),
            };
            self.variables.set(definition.name, value);
        }
        Ok(Some(base + found.start..base + found.end))
    }

    /// The first match in `region`, and the offset in the input from which it and its captures count.
    fn search(&mut self, program: &Program, region: Range<usize>) -> Option<(usize, Range<usize>)> {
        if self.index.is_none() && self.bytes_read > READS_BEFORE_INDEX * self.input.len() {
            self.index = Some(Index::new(self.input));
        }
        let search_in = |stretch: Range<usize>| {
            let found = self.searcher.find(program, &self.values, &self.input[stretch.clone()]);
            self.bytes_read += found.as_ref().map_or(stretch.len(), |found| found.end);
            Some((stretch.start, found?))
        };
        let index = self.index.as_ref().filter(|_| program.stays_on_one_line(&self.values));
        let sketch = index.map(|index| (index, program.sketch(&self.values, b"\n")));
        match sketch.as_ref().and_then(|(index, sketch)| index.lines_with(sketch, region.clone())) {
            Some(mut lines) => lines.find_map(search_in),
            None => std::iter::once(region).find_map(search_in),
        }
    }

    fn mismatch(&mut self, check: &'a Check<'a>, cause: Cause<'a>) -> Box<Mismatch<'a>> {
        Box::new(Mismatch { check, cause, values: std::mem::take(&mut self.values) })
    }
}

/// Counts line breaks. A carriage return is one, unless it pairs with a newline.
fn line_breaks(mut text: &[u8]) -> usize {
    let mut breaks = 0;
    while let Some(index) = memchr::memchr2(b'\n', b'\r', text) {
        let is_pair = matches!(text[index..], [b'\n', b'\r', ..] | [b'\r', b'\n', ..]);
        text = &text[index + 1 + usize::from(is_pair)..];
        breaks += 1;
    }
    breaks
}
