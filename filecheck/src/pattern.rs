//! The pattern of a directive: text, `{{regex}}` and `[[variable]]` blocks.

use bstr::ByteSlice;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::bytes::{Cursor, is_word};
use crate::diagnostic::{Parsed, malformed};
use crate::directive::{Directive, Kind};
use crate::format::Format;
use crate::numeric::{Block, Expression};
use crate::options::Options;
use crate::regex::{self, Atom, Groups, Node, Program};
use crate::variables::{Declarations, Value, Variables, parse_name, undefined};

/// A part of a pattern whose text comes from variables.
pub enum Substitution<'a> {
    Variable(&'a [u8]),
    Number(Expression<'a>, Format),
}

impl<'a> Substitution<'a> {
    /// The name or the expression, as written.
    pub fn text(&self) -> &'a [u8] {
        match self {
            Self::Variable(name) => name,
            Self::Number(expression, _) => expression.text,
        }
    }

    pub fn evaluate(&self, variables: &Variables) -> Parsed<'a, Vec<u8>> {
        match self {
            Self::Variable(name) => match variables.get(name) {
                Some(Value::Text(text)) => Ok(text.to_vec()),
                _ => undefined(name, "string"),
            },
            Self::Number(expression, format) => {
                let value = expression.evaluate(variables)?;
                match format.write(&value) {
                    Some(text) => Ok(text.into_bytes()),
                    None => malformed(expression.text, format!("{format} cannot show {value}")),
                }
            }
        }
    }
}

/// A variable that a match defines.
pub struct Definition<'a> {
    pub name: &'a [u8],
    pub group: usize,
    /// `None` for a string variable.
    pub format: Option<Format>,
}

/// A compiled pattern.
#[derive(Default)]
pub struct Pattern<'a> {
    pub program: Program<'a>,
    pub substitutions: Vec<Substitution<'a>>,
    pub definitions: Vec<Definition<'a>>,
}

impl<'a> Pattern<'a> {
    pub fn parse(
        directive: &Directive<'a>,
        options: &Options,
        declarations: &mut Declarations<'a>,
    ) -> Parsed<'a, Self> {
        let Directive { kind, name, pattern: text, .. } = *directive;
        let (pattern, groups, captured) = Default::default();
        let mut parser = Parser { directive, options, declarations, pattern, groups, captured };
        match (kind, text.is_empty()) {
            (Kind::Empty, true) => {
                parser.push_atom(Atom::Text(b"\n"))?;
                parser.push_atom(Atom::LineEnd)?;
            }
            (Kind::Empty, false) => {
                return malformed(text, format!("`{}` takes no pattern", name.as_bstr()));
            }
            (_, true) => return malformed(name, format!("`{}` needs a pattern", name.as_bstr())),
            _ if directive.literal => parser.push_atom(Atom::Text(text))?,
            _ if options.match_full_lines && kind != Kind::Not => parser.full_line(text)?,
            _ => parser.blocks(text)?,
        }
        let pattern = parser.pattern;
        let defines_text = pattern.definitions.iter().any(|defined| defined.format.is_none());
        if kind == Kind::Label && (defines_text || !pattern.substitutions.is_empty()) {
            return malformed(text, "a label cannot define or use a variable");
        }
        Ok(pattern)
    }

    /// Whether a match may change what the pattern matches next.
    pub fn uses_own_definition(&self) -> bool {
        let mut words = self
            .substitutions
            .iter()
            .flat_map(|part| part.text().split(|&b| !is_word(b) && b != b'$'));
        let defined: FxHashSet<_> = self.definitions.iter().map(|defined| defined.name).collect();
        words.any(|word| defined.contains(word))
    }
}

/// A pattern, cut at its blocks.
pub enum Piece<'a> {
    Text(&'a [u8]),
    /// What stands between `{{` and `}}`.
    Regex(&'a [u8]),
    /// What stands between `[[` and `]]`.
    Variable(&'a [u8]),
}

/// Takes the first piece of `rest`, which is not empty.
pub fn next_piece<'a>(rest: &mut &'a [u8]) -> Parsed<'a, Piece<'a>> {
    let is_opening = |text: &[u8]| match text {
        [b'[', b'[', b'[', ..] => false,
        _ => matches!(text, [b'{', b'{', ..] | [b'[', b'[', ..]),
    };
    if !is_opening(rest) {
        let end = memchr::memchr2_iter(b'{', b'[', rest).find(|&start| is_opening(&rest[start..]));
        return Ok(Piece::Text(rest.advance(end.unwrap_or(rest.len()))));
    }
    let opening = rest.advance(2);
    let piece = if opening == b"[[" {
        Piece::Variable(rest.advance(variable_length(opening, rest)?))
    } else {
        let Some(length) = rest.windows(2).position(|pair| pair == b"}}") else {
            return malformed(opening, "this `{{` has no `}}`");
        };
        Piece::Regex(rest.advance(length))
    };
    rest.advance(2);
    Ok(piece)
}

/// How far it is to the `]]` that ends a block, past the brackets of its regex.
fn variable_length<'a>(opening: &'a [u8], text: &'a [u8]) -> Parsed<'a, usize> {
    let (mut index, mut depth) = (0, 0_usize);
    while index < text.len() {
        match text[index..] {
            [b']', b']', ..] if depth == 0 => return Ok(index),
            [b']', ..] if depth == 0 => {
                return malformed(&text[index..][..1], "this `]` has no `[`");
            }
            [b']', ..] => depth -= 1,
            [b'[', ..] => depth += 1,
            [b'\\', ..] => index += 1,
            _ => {}
        }
        index += 1;
    }
    malformed(opening, "this `[[` has no `]]`")
}

struct Parser<'a, 'p> {
    directive: &'p Directive<'a>,
    options: &'p Options,
    declarations: &'p mut Declarations<'a>,
    pattern: Pattern<'a>,
    groups: Groups,
    /// The group of each string variable that this line has defined so far.
    captured: FxHashMap<&'a [u8], usize>,
}

impl<'a> Parser<'a, '_> {
    fn push(&mut self, node: &Node<'a>) -> Parsed<'a, ()> {
        self.pattern.program.push(node).or_else(|fault| malformed(self.directive.pattern, fault))
    }

    fn push_atom(&mut self, atom: Atom<'a>) -> Parsed<'a, ()> {
        self.push(&Node::Atom(atom))
    }

    fn regex(&mut self, text: &'a [u8]) -> Parsed<'a, Node<'a>> {
        regex::parse(text, &mut self.groups, self.options.ignore_case)
    }

    fn full_line(&mut self, text: &'a [u8]) -> Parsed<'a, ()> {
        let (start, end) = if self.options.strict_whitespace { ("^", "$") } else { ("^ *", " *$") };
        let (start, end) = (self.regex(start.as_bytes())?, self.regex(end.as_bytes())?);
        self.push(&start)?;
        self.blocks(text)?;
        self.push(&end)
    }

    fn blocks(&mut self, mut rest: &'a [u8]) -> Parsed<'a, ()> {
        // FileCheck makes a group of each regex up to the last `|`, which shifts the numbers.
        let last_bar = rest.rfind_byte(b'|').map(|bar| rest.len() - bar);
        while !rest.is_empty() {
            let before_bar = last_bar.is_some_and(|distance| rest.len() >= distance);
            let node = match next_piece(&mut rest)? {
                Piece::Text(text) => Node::Atom(Atom::Text(text)),
                Piece::Regex(text) if before_bar => {
                    Node::Group(self.groups.open(), Box::new(self.regex(text)?))
                }
                Piece::Regex(text) => self.regex(text)?,
                Piece::Variable(text) => self.variable_block(text)?,
            };
            self.push(&node)?;
        }
        Ok(())
    }

    fn variable_block(&mut self, text: &'a [u8]) -> Parsed<'a, Node<'a>> {
        let line = self.directive.line;
        let block = if let Some(text) = text.strip_prefix(b"#") {
            Block::parse(text, ":", line, self.declarations)?
        } else if let Some(colon) = text.find_byte(b':') {
            return self.string_definition(&text[..colon], &text[colon + 1..]);
        } else if text.starts_with(b"@") {
            Block::parse_line_offset(text, line)?
        } else {
            return self.string_use(text);
        };
        let group = block.defines.map(|name| self.define(name, Some(block.format)));
        let node = match block.expression {
            Some(expression) => self.substitute(Substitution::Number(expression, block.format)),
            None => block.format.wildcard(&mut self.groups, self.options.ignore_case),
        };
        Ok(if let Some(group) = group { Node::Group(group, Box::new(node)) } else { node })
    }

    fn string_definition(&mut self, name: &'a [u8], regex: &'a [u8]) -> Parsed<'a, Node<'a>> {
        self.declarations.define_text(name)?;
        let group = self.define(name, None);
        self.captured.insert(name, group);
        let inside = if regex.is_empty() { Node::Sequence(Vec::new()) } else { self.regex(regex)? };
        Ok(Node::Group(group, Box::new(inside)))
    }

    fn string_use(&mut self, mut text: &'a [u8]) -> Parsed<'a, Node<'a>> {
        let name = parse_name(&mut text)?;
        if !text.is_empty() {
            return malformed(text, "expected `:` or `]]` after the name of a variable");
        }
        match self.captured.get(name) {
            Some(&group @ ..=9) => Ok(Node::Atom(Atom::Backref(group))),
            Some(_) => malformed(name, "only a line's first nine captures can be used on it"),
            None => Ok(self.substitute(Substitution::Variable(name))),
        }
    }

    fn define(&mut self, name: &'a [u8], format: Option<Format>) -> usize {
        let group = self.groups.open();
        self.pattern.definitions.push(Definition { name, group, format });
        group
    }

    fn substitute(&mut self, substitution: Substitution<'a>) -> Node<'a> {
        self.pattern.substitutions.push(substitution);
        Node::Atom(Atom::Substitution(self.pattern.substitutions.len() - 1))
    }
}
