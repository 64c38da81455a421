//! Writes the CHECK lines for some output.

use std::collections::BTreeSet;
use std::ops::Bound;
use std::path::Path;

use bstr::{ByteSlice, ByteVec};
use rustc_hash::FxHashMap;

use super::functions::{Function, Part, block_label, parts};
use super::names::Names;
use crate::directive::{Directive, Kind};
use crate::options::Options;
use crate::runner::KEYWORDS;

/// Adds directives of one prefix to a list of lines.
pub struct Writer<'a> {
    prefix: &'a str,
    options: &'a Options,
    lines: &'a mut Vec<Vec<u8>>,
}

impl<'a> Writer<'a> {
    pub fn new(prefix: &'a str, options: &'a Options, lines: &'a mut Vec<Vec<u8>>) -> Self {
        Self { prefix, options, lines }
    }

    /// Checks `function` in place of the checks `old`, which stand above it or else in its body.
    pub fn function(&mut self, function: &Function, old: &[Directive], is_above: bool) {
        let (start, signature) = function.header();
        let checks_signature = !self.options.match_full_lines
            && !signature.is_empty()
            && (!signature.ends_with(b"{")
                || old.get(1).is_some_and(|second| second.kind == Kind::Same));
        let mut label = self.label(function, start, old.first(), is_above);
        if self.options.match_full_lines {
            label.push_str("{{.*}}");
        }
        self.directive("-LABEL", 0, &label);

        let body = &function.code[1..];
        let body = match body.split_last() {
            Some((Some(last), rest)) if last.trim_ascii() == b"}" => rest,
            _ => body,
        };
        let signature = checks_signature.then_some(signature);
        let lines = signature.iter().chain(body.iter().flatten()).filter(|line| !line.is_empty());
        let old =
            old.iter().filter(|old| !matches!(old.kind, Kind::Label | Kind::Not | Kind::Empty));
        let patterns: Vec<_> = old.map(|old| old.pattern).collect();
        let mut speller =
            Speller::new(function, Names::choose(&lines.copied().collect::<Vec<_>>(), &patterns));
        if let Some(signature) = signature {
            self.directive("-SAME", 0, &speller.pattern(signature));
        }
        // LLVM leaves an empty line before each block, which is not worth a check.
        let precedes_block =
            |index: usize| body.get(index + 1).copied().flatten().and_then(block_label).is_some();
        let patterns = body.iter().enumerate().map(|(index, line)| {
            line.filter(|line| !(line.is_empty() && precedes_block(index)))
                .map(|line| speller.pattern(line))
        });
        self.consecutive(patterns, true);
    }

    /// The old label if it can match nothing but `start`, the start of the function; else a new one.
    fn label(
        &self,
        function: &Function,
        start: &[u8],
        old: Option<&Directive>,
        is_above: bool,
    ) -> Vec<u8> {
        let is_sound = |old: &[u8]| {
            old == start
                || old.strip_suffix(b"(") == Some(function.name) && !function.is_named_earlier
        };
        match old.filter(|old| old.kind == Kind::Label && !self.options.match_full_lines) {
            Some(old) if is_sound(old.pattern) => old.pattern.to_vec(),
            // The anchor keeps the label from matching its own echo under any other runner.
            _ if is_above && start.starts_with(b"define") => {
                [b"{{^}}", &escape(start)[..]].concat()
            }
            _ => escape(start),
        }
    }

    /// Checks all of `output`, apart from the paths of `folders`.
    pub fn text(&mut self, output: &[u8], folders: &[&Path]) {
        let patterns = output.trim_ascii_end().lines().map(|line| {
            let hide = |pattern: Vec<u8>, folder: &&Path| {
                pattern.replace(escape(folder.as_os_str().as_encoded_bytes()), "{{.*}}")
            };
            let code = line.trim_ascii_end();
            (line.is_empty() || !code.is_empty()).then(|| folders.iter().fold(escape(code), hide))
        });
        self.consecutive(patterns, false);
    }

    /// Checks one line after the other; `None` stands for a line that is passed over.
    fn consecutive(
        &mut self,
        patterns: impl Iterator<Item = Option<Vec<u8>>>,
        mut follows_match: bool,
    ) {
        for pattern in patterns {
            match (pattern.as_deref(), follows_match) {
                (None, _) | (Some([]), false) => follows_match = false,
                (Some([]), true) => self.directive("-EMPTY", 0, b""),
                (Some(pattern), true) => self.directive("-NEXT", 1, pattern),
                (Some(pattern), false) => {
                    self.directive("", "-LABEL".len(), pattern);
                    follows_match = true;
                }
            }
        }
    }

    /// Adds a line, with `padding` more spaces to line its pattern up with the label's.
    fn directive(&mut self, suffix: &str, padding: usize, pattern: &[u8]) {
        let is_tight = pattern.is_empty() || self.options.keeps_margins();
        let margin = " ".repeat(if is_tight { 0 } else { 1 + padding });
        self.lines
            .push([format!("; {}{suffix}:{margin}", self.prefix).as_bytes(), pattern].concat());
    }
}

/// Turns the lines of one function into patterns.
struct Speller<'a> {
    names: Names,
    /// Every name in the function.
    all: BTreeSet<&'a [u8]>,
    /// For each variable defined so far, the number of its definition.
    defined: FxHashMap<Vec<u8>, usize>,
}

impl<'a> Speller<'a> {
    fn new(function: &Function<'a>, names: Names) -> Self {
        let all =
            function.code.iter().flatten().flat_map(|line| parts(line)).filter_map(Part::name);
        Self { names, all: all.collect(), defined: FxHashMap::default() }
    }

    fn pattern(&mut self, line: &[u8]) -> Vec<u8> {
        if let Some(label) = block_label(line) {
            let name = [b"%", label].concat();
            if !self.names.variable(&name).is_some_and(|variable| variable.is_bare) {
                return escape(line);
            }
            return [&self.spell(&name, self.defined.len())[1..], b":"].concat();
        }
        let defined_before = self.defined.len();
        let mut pattern = Vec::new();
        for part in parts(line) {
            pattern.extend(match part {
                Part::Text(text) => escape(text),
                Part::Name(name) => self.spell(name, defined_before),
            });
        }
        if self.could_run_on(line) {
            pattern.push_str("{{$}}");
        }
        pattern
    }

    /// Spells `name` on a line before which `defined_before` variables were defined.
    fn spell(&mut self, name: &[u8], defined_before: usize) -> Vec<u8> {
        let Some(variable) = self.names.variable(name) else { return escape(name) };
        let (sigil, count) = (&name[..1], self.defined.len());
        let (outside, inside) =
            if variable.is_bare { (sigil, &b""[..]) } else { (&b""[..], sigil) };
        let definition = match *self.defined.entry(variable.name.clone()).or_insert(count) {
            number if number == count => {
                let is_number = sigil != b"%" && name[1..].iter().all(u8::is_ascii_digit);
                [b":", inside, if is_number { "[0-9]+" } else { ".*" }.as_bytes()].concat()
            }
            // FileCheck cannot use a line's tenth capture on that line.
            number if number >= defined_before + 9 => return escape(name),
            _ => Vec::new(),
        };
        [outside, b"[[", &variable.name, &definition, b"]]"].concat()
    }

    /// Whether a wrong line could start with all of this one: `255` and `2550`, or `%x` and `%x2`.
    fn could_run_on(&self, line: &[u8]) -> bool {
        match parts(line).last() {
            Some(Part::Name(name)) => {
                let mut later =
                    self.all.range::<[u8], _>((Bound::Excluded(name), Bound::Unbounded));
                later.next().is_some_and(|other| other.starts_with(name))
            }
            Some(Part::Text(text)) => {
                let before = text.trim_end_with(|c| c.is_ascii_digit() || c == '-');
                before.ends_with(b" ") && !before.ends_with(b"align ")
            }
            None => false,
        }
    }
}

/// A pattern that matches `text`, and in which the runner finds no keyword.
fn escape(text: &[u8]) -> Vec<u8> {
    let opens = |byte: &u8| b"{[".contains(byte);
    let mut pattern = Vec::with_capacity(text.len());
    for run in text.chunk_by(|a, b| opens(a) == opens(b)) {
        if run.contains_str("{{") || run.contains_str("[[") {
            pattern.push_str("{{");
            pattern.extend(run.iter().flat_map(|&byte| [b'\\', byte]));
            pattern.push_str("}}");
        } else {
            pattern.extend(run);
        }
    }
    KEYWORDS.iter().fold(pattern, |pattern, keyword| {
        let (word, mark) = keyword.split_at(keyword.len() - 1);
        if pattern.contains_str(keyword) {
            pattern.replace(keyword, [word, "{{", mark, "}}"].concat())
        } else {
            pattern
        }
    })
}
