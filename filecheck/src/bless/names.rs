//! Chooses how checks spell each name, keeping the variables of the checks that they replace.

use bstr::ByteSlice;
use rustc_hash::{FxHashMap, FxHashSet};

use super::functions::{Part, block_label, is_sigil, parts};
use crate::bytes::is_word;
use crate::diff;
use crate::pattern::{Piece, next_piece};
use crate::variables::parse_name;

/// A CHECK variable that stands for a name.
#[derive(Clone)]
pub struct Variable {
    pub name: Vec<u8>,
    /// Whether it leaves out the sigil, as in `%[[BB]]`.
    pub is_bare: bool,
}

/// A line with its names taken out, so that a check compares equal to the code that it matches.
struct Shape<Slot> {
    /// Without blanks, and with `%` for each slot.
    text: Vec<u8>,
    slots: Vec<Slot>,
}

impl<Slot> Shape<Slot> {
    fn of(line: &[u8], slot: impl Fn(&[u8]) -> Slot) -> Self {
        let mut shape = Self { text: Vec::new(), slots: Vec::new() };
        shape.push_text(line, slot);
        shape
    }

    fn push_text(&mut self, text: &[u8], slot: impl Fn(&[u8]) -> Slot) {
        if let Some(label) = block_label(text).filter(|label| !label.is_empty()) {
            self.push_slot(slot(&[b"%", label].concat()));
            return self.text.push(b':');
        }
        for part in parts(text) {
            match part {
                Part::Text(text) => {
                    self.text.extend(text.iter().filter(|byte| !byte.is_ascii_whitespace()))
                }
                Part::Name(name) => self.push_slot(slot(name)),
            }
        }
    }

    fn push_slot(&mut self, slot: Slot) {
        self.text.push(b'%');
        self.slots.push(slot);
    }

    /// The slot that the line assigns to.
    fn result(&self) -> Option<&Slot> {
        self.slots.first().filter(|_| self.text.starts_with(b"%="))
    }
}

/// The shape of a pattern, whose slots are variables or, where it spells a name out, `None`.
fn shape_of_pattern(mut pattern: &[u8]) -> Shape<Option<Variable>> {
    let mut shape = Shape::of(b"", |_| None);
    let mut after_sigil = false;
    while !pattern.is_empty()
        && let Ok(piece) = next_piece(&mut pattern)
    {
        let has_sigil = std::mem::take(&mut after_sigil);
        match piece {
            Piece::Text(text) => {
                after_sigil = is_sigil(text[text.len() - 1]);
                shape.push_text(&text[..text.len() - usize::from(after_sigil)], |_| None);
            }
            Piece::Regex(b"^" | b"$") => {}
            Piece::Regex(text) if text.starts_with(b"\\") => {
                shape.push_text(&text.replace("\\", ""), |_| None)
            }
            Piece::Regex(_) => shape.push_slot(None),
            Piece::Variable(mut block) => {
                let holds_colon = block.ends_with(b".*:");
                let is_bare = has_sigil || holds_colon || pattern == b":";
                let name = parse_name(&mut block).ok().filter(|name| !name.starts_with(b"@"));
                shape.push_slot(name.map(|name| Variable { name: name.to_vec(), is_bare }));
                shape.text.extend(holds_colon.then_some(b':'));
            }
        }
    }
    shape
}

/// The spelling of the names of one function.
#[derive(Default)]
pub struct Names {
    /// `None` for a name that the old checks spelled out.
    chosen: FxHashMap<Vec<u8>, Option<Variable>>,
    taken: FxHashSet<Vec<u8>>,
}

impl Names {
    /// Gives the names in `lines` the variables that they had in the patterns `old`, and gives a
    /// new one to each other result.
    pub fn choose(lines: &[&[u8]], old: &[&[u8]]) -> Self {
        let new: Vec<_> = lines.iter().map(|line| Shape::of(line, <[u8]>::to_vec)).collect();
        let old: Vec<_> = old.iter().map(|pattern| shape_of_pattern(pattern)).collect();
        let new_texts: Vec<_> = new.iter().map(|shape| &shape.text).collect();
        let old_texts: Vec<_> = old.iter().map(|shape| &shape.text).collect();
        let mut names = Self::default();
        if old_texts != new_texts {
            names.keep_namesakes(&new, &old);
        }
        let changes = diff::changes(&old_texts, &new_texts);
        let same = diff::unchanged(&changes, old.len());
        let mut pairs: Vec<_> =
            same.flat_map(|(was, is)| new[is].slots.iter().zip(&old[was].slots)).collect();
        // On a parameter, the variable of a result would be defined where it is used, and match all.
        let results: FxHashSet<_> = new.iter().filter_map(Shape::result).collect();
        let of_results = old.iter().filter_map(|shape| Some(&shape.result()?.as_ref()?.name));
        let of_results: FxHashSet<_> = of_results.collect();
        pairs.retain(|(name, variable)| {
            results.contains(name)
                || variable.as_ref().is_none_or(|it| !of_results.contains(&it.name))
        });
        // A block may be spelled out where it starts, and still be a variable where it is used.
        pairs.sort_by_key(|(_, variable)| variable.is_none());
        pairs.into_iter().for_each(|(name, variable)| names.offer(name, variable.clone()));
        for change in changes {
            // A fold leaves its value in the last of the instructions that it rewrote.
            let results = new[change.new].iter().rev().filter_map(Shape::result);
            let old_results = old[change.old].iter().rev().filter_map(Shape::result);
            results
                .zip(old_results)
                .for_each(|(name, variable)| names.offer(name, variable.clone()));
        }
        new.iter().filter_map(Shape::result).for_each(|name| names.invent(name));
        names
    }

    /// The variable for `name`, unless it is spelled out.
    pub fn variable(&self, name: &[u8]) -> Option<&Variable> {
        self.chosen.get(name)?.as_ref()
    }

    /// Keeps each old variable that is named after a value, as `SUM` is after `%sum`.
    fn keep_namesakes(&mut self, new: &[Shape<Vec<u8>>], old: &[Shape<Option<Variable>>]) {
        let variables = old.iter().flat_map(|shape| &shape.slots).flatten();
        let variables: FxHashMap<_, _> =
            variables.map(|variable| (&variable.name, variable)).collect();
        for name in new.iter().flat_map(|shape| &shape.slots) {
            if name[0] == b'%'
                && let Some(&variable) = variables.get(&namesake(name))
            {
                self.offer(name, Some(variable.clone()));
            }
        }
    }

    /// Spells `name` so, unless it or the variable is spoken for.
    fn offer(&mut self, name: &[u8], variable: Option<Variable>) {
        if !self.chosen.contains_key(name)
            && variable.as_ref().is_none_or(|v| self.taken.insert(v.name.clone()))
        {
            self.chosen.insert(name.to_vec(), variable);
        }
    }

    fn invent(&mut self, name: &[u8]) {
        let mut candidate = namesake(name);
        while !self.chosen.contains_key(name) {
            self.offer(name, Some(Variable { name: candidate.clone(), is_bare: false }));
            candidate.push(b'_');
        }
    }
}

/// The usual variable for a value: `SUM` for `%sum`, and `TMP3` for `%3`.
fn namesake(name: &[u8]) -> Vec<u8> {
    let name = name[1..].trim_with(|c| c == '"');
    let start: &[u8] = match name.first() {
        None | Some(b'0'..=b'9') => b"TMP",
        _ => b"",
    };
    let letters =
        name.iter().map(|&byte| if is_word(byte) { byte.to_ascii_uppercase() } else { b'_' });
    start.iter().copied().chain(letters).collect()
}
