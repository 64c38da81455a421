//! The syntax of POSIX extended regular expressions.

use super::class::{self, ByteSet};
use super::program::{Atom, Node};
use crate::MAX_DEPTH;
use crate::bytes::Cursor;
use crate::diagnostic::{Parsed, malformed};

/// POSIX's limit on a count in braces.
const MAX_REPEAT: u32 = 255;

/// Numbers the groups of one pattern from 1, in the order of their opening.
#[derive(Default)]
pub struct Groups(usize);

impl Groups {
    pub fn open(&mut self) -> usize {
        self.0 += 1;
        self.0
    }
}

/// Parses `regex`, one of the pieces of a pattern.
pub fn parse<'a>(regex: &'a [u8], groups: &mut Groups, ignore_case: bool) -> Parsed<'a, Node<'a>> {
    let mut parser = Parser { rest: regex, groups, ignore_case, depth: 0 };
    let node = parser.alternatives()?;
    match parser.rest {
        [] => Ok(node),
        rest => malformed(&rest[..1], "this `)` has no `(`"),
    }
}

struct Parser<'a, 'g> {
    rest: &'a [u8],
    groups: &'g mut Groups,
    ignore_case: bool,
    depth: usize,
}

impl<'a> Parser<'a, '_> {
    fn alternatives(&mut self) -> Parsed<'a, Node<'a>> {
        let first = self.sequence()?;
        if !self.rest.starts_with(b"|") {
            return Ok(first);
        }
        let mut choices = vec![first];
        while self.rest.eat("|") {
            choices.push(self.sequence()?);
        }
        Ok(Node::Choice(choices))
    }

    fn sequence(&mut self) -> Parsed<'a, Node<'a>> {
        let mut nodes = Vec::new();
        while !matches!(self.rest, [] | [b'|' | b')', ..]) {
            if self.at_repetition() {
                return malformed(&self.rest[..1], "there is nothing here to repeat");
            }
            let node = self.operand()?;
            let repeats = self.at_repetition() && !matches!(node, Node::Atom(Atom::LineStart));
            nodes.push(if repeats { self.repetition(node)? } else { node });
        }
        if nodes.is_empty() {
            return malformed(&self.rest[..0], "a regex or one of its alternatives is empty");
        }
        Ok(Node::Sequence(nodes))
    }

    fn at_repetition(&self) -> bool {
        matches!(self.rest, [b'*' | b'+' | b'?', ..] | [b'{', b'0'..=b'9', ..])
    }

    fn repetition(&mut self, node: Node<'a>) -> Parsed<'a, Node<'a>> {
        let operator = self.rest.advance(1);
        let (min, max) = match operator {
            b"*" => (0, None),
            b"+" => (1, None),
            b"?" => (0, Some(1)),
            _ => self.counts(operator)?,
        };
        Ok(Node::Repeat { node: Box::new(node), min, max })
    }

    fn counts(&mut self, brace: &'a [u8]) -> Parsed<'a, (u32, Option<u32>)> {
        let min = self.count();
        let max = if self.rest.eat(",") { self.count() } else { min };
        if !self.rest.eat("}") {
            return malformed(
                brace,
                "this `{` has no `}`; before `}}`, put the count in parentheses",
            );
        }
        match min {
            Some(min) if (min..=MAX_REPEAT).contains(&max.unwrap_or(min)) => Ok((min, max)),
            _ => malformed(brace, format!("counts must be in order, and at most {MAX_REPEAT}")),
        }
    }

    fn count(&mut self) -> Option<u32> {
        self.rest.first()?.is_ascii_digit().then(|| self.rest.eat_number().unwrap_or(u32::MAX))
    }

    fn operand(&mut self) -> Parsed<'a, Node<'a>> {
        let (atom, length) = match self.rest {
            [b'(', ..] => return self.group(),
            [b'[', b'[', b':', b'<', b':', b']', b']', ..] => (Atom::WordStart, 7),
            [b'[', b'[', b':', b'>', b':', b']', b']', ..] => (Atom::WordEnd, 7),
            [b'[', ..] => (Atom::Class(class::parse(&mut self.rest, self.ignore_case)?), 0),
            [b'^', ..] => (Atom::LineStart, 1),
            [b'$', ..] => (Atom::LineEnd, 1),
            [b'.', ..] => (Atom::Class(ByteSet::ANY), 1),
            [b'\\'] => return malformed(self.rest, "a regex cannot end with a backslash"),
            [b'\\', digit @ b'1'..=b'9', ..] => (Atom::Backref(usize::from(digit - b'0')), 2),
            [b'\\', ..] => (Atom::Text(&self.rest[1..2]), 2),
            _ => (Atom::Text(&self.rest[..1]), 1),
        };
        self.rest.advance(length);
        Ok(Node::Atom(atom))
    }

    fn group(&mut self) -> Parsed<'a, Node<'a>> {
        let opening = self.rest.advance(1);
        if self.depth == MAX_DEPTH {
            return malformed(opening, format!("groups nest more than {MAX_DEPTH} deep"));
        }
        let number = self.groups.open();
        self.depth += 1;
        let is_empty = self.rest.starts_with(b")");
        let inside = if is_empty { Node::Sequence(Vec::new()) } else { self.alternatives()? };
        self.depth -= 1;
        if !self.rest.eat(")") {
            return malformed(opening, "this `(` has no `)`");
        }
        Ok(Node::Group(number, Box::new(inside)))
    }
}
