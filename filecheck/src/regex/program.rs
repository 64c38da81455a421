//! Compiles a regex to steps that match one after the other.

use std::collections::BTreeSet;
use std::ops::Range;

use super::class::ByteSet;

/// The most instructions in a program; nested counts multiply.
const MAX_INSTRUCTIONS: usize = 1 << 20;

/// What matches in at most one way.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Atom<'a> {
    Text(&'a [u8]),
    /// The text at this index among those given to the search.
    Substitution(usize),
    /// What the group of this number matched.
    Backref(usize),
    Class(ByteSet),
    LineStart,
    LineEnd,
    WordStart,
    WordEnd,
}

/// A parsed regex.
#[derive(Debug)]
pub enum Node<'a> {
    Atom(Atom<'a>),
    Sequence(Vec<Node<'a>>),
    Choice(Vec<Node<'a>>),
    Repeat { node: Box<Node<'a>>, min: u32, max: Option<u32> },
    Group(usize, Box<Node<'a>>),
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub(super) enum Instruction<'a> {
    Match(Atom<'a>),
    /// Goes on both with the next instruction and at this index.
    Fork(usize),
    Jump(usize),
    /// Goes on after any number of these bytes.
    Run(ByteSet),
    EndStep,
}

/// A regex as a row of steps, each an atom, a choice or a repetition. POSIX gives each step in
/// turn as much of the match as it can take, and a capture is a run of steps.
#[derive(Debug, Default, PartialEq, Eq, Hash)]
pub struct Program<'a> {
    pub(super) instructions: Vec<Instruction<'a>>,
    /// The first instruction of each step.
    pub(super) steps: Vec<usize>,
    /// By number, the steps of each group outside all choices and repetitions.
    groups: Vec<Option<Range<usize>>>,
    /// The steps before which a group with a back-reference opens or closes.
    pub(super) referenced_edges: BTreeSet<usize>,
}

impl<'a> Program<'a> {
    /// Appends `node`, or says why it cannot.
    pub fn push(&mut self, node: &Node<'a>) -> Result<(), &'static str> {
        match node {
            Node::Sequence(nodes) => nodes.iter().try_for_each(|node| self.push(node))?,
            Node::Group(number, inside) => {
                let first = self.steps.len();
                self.push(inside)?;
                self.groups.resize(self.groups.len().max(number + 1), None);
                self.groups[*number] = Some(first..self.steps.len());
            }
            _ => {
                self.steps.push(self.instructions.len());
                self.emit(node)?;
                self.instructions.push(Instruction::EndStep);
            }
        }
        Ok(())
    }

    pub fn step_count(&self) -> usize {
        self.steps.len()
    }

    /// The text that every match has, with `wildcard` for each step that is not fixed.
    pub fn sketch(&self, substitutions: &[Vec<u8>], wildcard: &[u8]) -> Vec<u8> {
        let parts = self.outline().map(|atom| match atom {
            Some(Atom::Text(text)) => text,
            Some(Atom::Substitution(index)) => &substitutions[index],
            Some(Atom::LineStart | Atom::LineEnd | Atom::WordStart | Atom::WordEnd) => b"",
            _ => wildcard,
        });
        parts.collect::<Vec<&[u8]>>().concat()
    }

    /// Whether no match can hold a newline.
    pub fn stays_on_one_line(&self, substitutions: &[Vec<u8>]) -> bool {
        !self.instructions.iter().any(|instruction| match instruction {
            Instruction::Match(Atom::Text(text)) => text.contains(&b'\n'),
            Instruction::Match(Atom::Substitution(index)) => substitutions[*index].contains(&b'\n'),
            Instruction::Match(Atom::Class(set)) | Instruction::Run(set) => set.contains(b'\n'),
            _ => false,
        })
    }

    /// The atom of each step, or `None` for a choice or a repetition.
    pub(super) fn outline(&self) -> impl DoubleEndedIterator<Item = Option<Atom<'a>>> {
        self.steps.iter().map(|&first| match self.instructions[first..] {
            [Instruction::Match(atom), Instruction::EndStep, ..] => Some(atom),
            _ => None,
        })
    }

    pub(super) fn steps_of(&self, group: usize) -> Option<Range<usize>> {
        self.groups.get(group)?.clone()
    }

    fn emit(&mut self, node: &Node<'a>) -> Result<(), &'static str> {
        if self.instructions.len() > MAX_INSTRUCTIONS {
            return Err("the pattern is too large once its counts are written out");
        }
        match node {
            Node::Atom(atom) => self.emit_atom(*atom),
            Node::Sequence(nodes) if nodes.is_empty() => self.emit_atom(Atom::Text(b"")),
            Node::Sequence(nodes) => nodes.iter().try_for_each(|node| self.emit(node)),
            Node::Group(_, inside) => self.emit(inside),
            Node::Choice(choices) => self.emit_choice(choices),
            Node::Repeat { node, min, max } => self.emit_repeat(node, *min, *max),
        }
    }

    fn emit_atom(&mut self, atom: Atom<'a>) -> Result<(), &'static str> {
        if let Atom::Backref(group) = atom {
            let steps = self.steps_of(group).ok_or(
                "a back-reference needs an earlier group outside all repetitions and alternatives",
            )?;
            self.referenced_edges.extend([steps.start, steps.end]);
        }
        self.instructions.push(Instruction::Match(atom));
        Ok(())
    }

    fn emit_choice(&mut self, choices: &[Node<'a>]) -> Result<(), &'static str> {
        let mut exits = Vec::new();
        for (index, choice) in choices.iter().enumerate() {
            let fork = (index + 1 < choices.len()).then(|| self.reserve());
            self.emit(choice)?;
            if let Some(fork) = fork {
                exits.push(self.reserve());
                self.aim_here(fork, Instruction::Fork);
            }
        }
        exits.into_iter().for_each(|exit| self.aim_here(exit, Instruction::Jump));
        Ok(())
    }

    fn emit_repeat(
        &mut self,
        node: &Node<'a>,
        min: u32,
        max: Option<u32>,
    ) -> Result<(), &'static str> {
        (0..min).try_for_each(|_| self.emit(node))?;
        if let (Node::Atom(Atom::Class(set)), None) = (node, max) {
            self.instructions.push(Instruction::Run(*set));
            return Ok(());
        }
        let mut forks = Vec::new();
        for _ in 0..max.map_or(1, |max| max - min) {
            forks.push(self.reserve());
            self.emit(node)?;
        }
        match max {
            None => self.instructions.push(Instruction::Jump(forks[0])),
            // Every node adds an instruction, so that the limit on size also bounds the time.
            Some(0) => self.emit_atom(Atom::Text(b""))?,
            Some(_) => {}
        }
        forks.into_iter().for_each(|fork| self.aim_here(fork, Instruction::Fork));
        Ok(())
    }

    /// Makes room for an instruction whose target is not known yet.
    fn reserve(&mut self) -> usize {
        self.instructions.push(Instruction::EndStep);
        self.instructions.len() - 1
    }

    fn aim_here(&mut self, reserved: usize, instruction: fn(usize) -> Instruction<'a>) {
        self.instructions[reserved] = instruction(self.instructions.len());
    }
}
