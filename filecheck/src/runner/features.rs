//! The conditions of `REQUIRES`, `UNSUPPORTED`, `XFAIL` and `%if`, such as `linux && !asserts`.

use bstr::ByteSlice;

use crate::MAX_DEPTH;
use crate::bytes::{Cursor, is_word};
use crate::pattern::{Piece, next_piece};
use crate::regex::{self, Atom, Groups, Node, Program, Searcher};

/// Whether `condition` holds, or why it is malformed.
pub fn holds(condition: &[u8], features: &[String]) -> Result<bool, String> {
    let mut parser = Parser { rest: condition, features };
    let value = parser.any(0)?;
    match parser.rest.trim_ascii() {
        [] => Ok(value),
        rest => {
            Err(format!("expected `&&`, `||` or the end of the condition at `{}`", rest.as_bstr()))
        }
    }
}

struct Parser<'a> {
    rest: &'a [u8],
    features: &'a [String],
}

impl Parser<'_> {
    fn eat(&mut self, mark: &str) -> bool {
        self.rest = self.rest.trim_ascii_start();
        self.rest.eat(mark)
    }

    fn any(&mut self, depth: usize) -> Result<bool, String> {
        let mut value = self.all(depth)?;
        while self.eat("||") {
            value |= self.all(depth)?;
        }
        Ok(value)
    }

    fn all(&mut self, depth: usize) -> Result<bool, String> {
        let mut value = self.term(depth)?;
        while self.eat("&&") {
            value &= self.term(depth)?;
        }
        Ok(value)
    }

    fn term(&mut self, depth: usize) -> Result<bool, String> {
        if depth > MAX_DEPTH {
            Err(format!("a condition nests at most {MAX_DEPTH} deep"))
        } else if self.eat("!") {
            Ok(!self.term(depth + 1)?)
        } else if self.eat("(") {
            let value = self.any(depth + 1)?;
            if self.eat(")") { Ok(value) } else { Err("a `(` is never closed".to_owned()) }
        } else {
            self.feature()
        }
    }

    /// A name, in which `{{regex}}` stands for any text that it matches.
    fn feature(&mut self) -> Result<bool, String> {
        let (mut nodes, mut groups) = (Vec::new(), Groups::default());
        loop {
            let word = self.rest.eat_while(|byte| is_word(byte) || b"-+=.".contains(&byte));
            nodes.extend((!word.is_empty()).then_some(Node::Atom(Atom::Text(word))));
            if !self.rest.starts_with(b"{{") {
                break;
            }
            if let Piece::Regex(text) = next_piece(&mut self.rest).map_err(|error| error.message)? {
                nodes.push(regex::parse(text, &mut groups, false).map_err(|error| error.message)?);
            }
        }
        if nodes.is_empty() {
            return Err("expected the name of a feature".to_owned());
        }
        let (mut program, mut searcher) = (Program::default(), Searcher::default());
        program.push(&Node::Sequence(nodes))?;
        let mut names = self.features.iter().map(String::as_bytes).chain([&b"true"[..]]);
        Ok(names.any(|name| searcher.find(&program, &[], name) == Some(0..name.len())))
    }
}
