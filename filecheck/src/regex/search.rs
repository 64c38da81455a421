//! Finds the leftmost, longest match of a program.
//!
//! The search is depth first over the steps, and tries the longest match of each step first. So
//! the first way found to reach an end is the one that POSIX picks. No instruction runs twice at
//! one position, which makes the time linear in the text unless there are back-references.

use std::collections::VecDeque;
use std::ops::Range;

use bstr::ByteSlice;

use super::class::ByteSet;
use super::program::{Atom, Instruction, Program};
use crate::bytes::{is_word, line_around};

/// A program of more steps than this is worth bounding before it is run.
const MANY_STEPS: usize = 64;

/// The positions at which one instruction has run, as bits from the least to the greatest.
#[derive(Clone, Default)]
struct Visited {
    first_word: usize,
    words: VecDeque<u64>,
}

impl Visited {
    /// Records `position`, and tells whether it is new.
    fn insert(&mut self, position: usize) -> bool {
        let (word, bit) = (position / 64, 1 << (position % 64));
        if self.words.is_empty() {
            self.first_word = word;
        }
        while word < self.first_word {
            self.words.push_front(0);
            self.first_word -= 1;
        }
        let index = word - self.first_word;
        if index >= self.words.len() {
            self.words.resize(index + 1, 0);
        }
        let is_new = self.words[index] & bit == 0;
        self.words[index] |= bit;
        is_new
    }
}

/// What one search reads.
#[derive(Clone, Copy)]
struct Query<'q> {
    program: &'q Program<'q>,
    substitutions: &'q [Vec<u8>],
    text: &'q [u8],
}

/// Runs programs, reusing its buffers from one search to the next.
#[derive(Default)]
pub struct Searcher {
    ignore_case: bool,
    visited: Vec<Visited>,
    /// Steps still to try, each with its position.
    pending_steps: Vec<(usize, usize)>,
    /// Instructions of the current step still to run, each with its position.
    pending_forks: Vec<(usize, usize)>,
    /// Where each step starts on the way being tried, then where the last ends.
    path: Vec<usize>,
    /// The path of the longest match so far.
    best: Vec<usize>,
    /// For each step and the end, the position before which it must start. Empty if that is unknown.
    bounds: Vec<usize>,
}

impl Searcher {
    pub fn new(ignore_case: bool) -> Self {
        Self { ignore_case, ..Self::default() }
    }

    /// The first match in `text`, whose two ends count as ends of lines.
    pub fn find(
        &mut self,
        program: &Program,
        substitutions: &[Vec<u8>],
        text: &[u8],
    ) -> Option<Range<usize>> {
        let query = Query { program, substitutions, text };
        let opening = match program.outline().next().flatten() {
            Some(Atom::Text(opening)) => opening,
            Some(Atom::Substitution(index)) => &substitutions[index],
            _ => &b""[..],
        };
        let mut start = self.find_text(text, opening)?;
        if self.visited.len() < program.instructions.len() {
            self.visited.resize(program.instructions.len(), Visited::default());
        }
        self.forget(0..program.instructions.len());
        self.path.resize(program.steps.len() + 1, 0);
        let is_worth_bounding = program.steps.len() > MANY_STEPS
            && !self.ignore_case
            && program.stays_on_one_line(substitutions);
        self.bounds.clear();
        loop {
            if is_worth_bounding && self.bounds.last().is_none_or(|&line_end| line_end <= start) {
                self.bound(query, start);
            }
            if let Some(end) = self.longest_from(query, start) {
                return Some(start..end);
            }
            start += 1 + self.find_text(text.get(start + 1..)?, opening)?;
        }
    }

    /// What `group` matched in the last successful search, which was of `program`.
    pub fn capture(&self, program: &Program, group: usize) -> Option<Range<usize>> {
        program.steps_of(group).map(|steps| self.best[steps.start]..self.best[steps.end])
    }

    fn find_text(&self, text: &[u8], needle: &[u8]) -> Option<usize> {
        // Most checks match at once, sooner than a substring search is set up.
        let near = if self.ignore_case { text.len() } else { text.len().min(8) };
        (0..=near)
            .find(|&start| self.starts_with(&text[start..], needle))
            .or_else(|| memchr::memmem::find(&text[near..], needle).map(|offset| near + offset))
    }

    fn starts_with(&self, text: &[u8], prefix: &[u8]) -> bool {
        match (text.get(..prefix.len()), self.ignore_case) {
            (None, _) => false,
            (Some(start), true) => start.eq_ignore_ascii_case(prefix),
            (Some(start), false) => start.first() == prefix.first() && start == prefix,
        }
    }

    /// Finds the bounds on the line of `start`, by placing each fixed text as late as it can be.
    /// Without them, each `.*` of a long pattern would try the whole rest of the line.
    fn bound(&mut self, query: Query, start: usize) {
        let mut bound = line_around(query.text, start).end + 1;
        self.bounds = vec![bound];
        for atom in query.program.outline().rev() {
            if let Some(Atom::Text(text)) = atom {
                let before = query.text.get(start..bound.saturating_sub(1));
                bound = before.and_then(|it| it.rfind(text)).map_or(0, |offset| start + offset + 1);
            }
            self.bounds.push(bound);
        }
        self.bounds.reverse();
    }

    fn is_too_late(&self, step: usize, position: usize) -> bool {
        self.bounds.get(step).is_some_and(|&bound| position >= bound)
    }

    fn forget(&mut self, instructions: Range<usize>) {
        self.visited[instructions].iter_mut().for_each(|visited| visited.words.clear());
    }

    fn longest_from(&mut self, query: Query, start: usize) -> Option<usize> {
        let program = query.program;
        let mut longest = None;
        self.pending_steps.push((0, start));
        while let Some((step, position)) = self.pending_steps.pop() {
            if self.is_too_late(step, position) {
                continue;
            }
            self.path[step] = position;
            if let Some(&first) = program.steps.get(step) {
                if program.referenced_edges.contains(&step) {
                    // With another capture, what failed before may now match.
                    self.forget(first..program.instructions.len());
                }
                self.run_step(query, step, position);
            } else if longest < Some(position) {
                longest = Some(position);
                self.best.clone_from(&self.path);
            }
        }
        longest
    }

    /// Queues the next step at each new position where `step` can end, the furthest on top.
    fn run_step(&mut self, query: Query, step: usize, position: usize) {
        let queued = self.pending_steps.len();
        let mut thread = Some((query.program.steps[step], position));
        while let Some((index, position)) = thread.or_else(|| self.pending_forks.pop()) {
            thread = match &query.program.instructions[index] {
                Instruction::Match(atom) => {
                    self.width(query, atom, position).map(|width| (index + 1, position + width))
                }
                Instruction::Jump(target) => Some((*target, position)),
                _ if !self.visited[index].insert(position) => None,
                Instruction::Fork(target) => {
                    self.pending_forks.push((index + 1, position));
                    Some((*target, position))
                }
                Instruction::Run(set) => {
                    self.run(query, step, index, set, position);
                    None
                }
                Instruction::EndStep => {
                    self.pending_steps.push((step + 1, position));
                    None
                }
            };
        }
        self.pending_steps[queued..].sort_unstable();
    }

    /// Queues what follows the run at `index` after each number of bytes of `set`, leaving out the
    /// places where the text that follows cannot start.
    fn run(&mut self, query: Query, step: usize, index: usize, set: &ByteSet, mut position: usize) {
        let follower = match query.program.instructions[index + 1..] {
            [Instruction::EndStep, Instruction::Match(Atom::Text(&[first, ..])), ..] => Some(first),
            _ => None,
        };
        loop {
            let byte = query.text.get(position);
            if follower
                .is_none_or(|first| byte.is_some_and(|byte| first.eq_ignore_ascii_case(byte)))
            {
                self.pending_forks.push((index + 1, position));
            }
            position += 1;
            if !(byte.is_some_and(|&byte| set.contains(byte))
                && !self.is_too_late(step + 1, position)
                && self.visited[index].insert(position))
            {
                return;
            }
        }
    }

    /// How many bytes `atom` matches at `position`.
    fn width(&self, query: Query, atom: &Atom, position: usize) -> Option<usize> {
        let (before, rest) = query.text.split_at(position);
        let text = |expected: &[u8]| self.starts_with(rest, expected).then_some(expected.len());
        let in_word = |byte: Option<&u8>| byte.is_some_and(|&byte| is_word(byte));
        match atom {
            Atom::Text(expected) => text(expected),
            Atom::Substitution(index) => text(&query.substitutions[*index]),
            Atom::Class(set) => set.contains(*rest.first()?).then_some(1),
            Atom::Backref(group) => {
                let steps = query.program.steps_of(*group)?;
                let captured = &query.text[self.path[steps.start]..self.path[steps.end]];
                rest.starts_with(captured).then_some(captured.len())
            }
            Atom::LineStart => matches!(before.last(), None | Some(b'\n')).then_some(0),
            Atom::LineEnd => matches!(rest.first(), None | Some(b'\n')).then_some(0),
            Atom::WordStart => (!in_word(before.last()) && in_word(rest.first())).then_some(0),
            Atom::WordEnd => (in_word(before.last()) && !in_word(rest.first())).then_some(0),
        }
    }
}
