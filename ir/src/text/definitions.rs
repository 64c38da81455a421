//! Text as tokens, and what each name of a module stands for, for those who compare by content.

use rustc_hash::FxHashMap;

use super::lexer::Lexer;
use super::name::unescape;
use super::{Source, Span};
use crate::{Function, Value};

/// The words, numbers, names, strings and marks of a text, without its comments.
pub fn tokens(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut lexer = Lexer::new(text, 0);
    std::iter::from_fn(move || next_token(&mut lexer))
}

fn next_token<'a>(lexer: &mut Lexer<'a>) -> Option<&'a [u8]> {
    let (text, start) = (lexer.text, lexer.pos);
    let is_word = |byte: &&u8| byte.is_ascii_alphanumeric() || b"._-+$\\".contains(byte);
    let body = start + usize::from(b"%@!#$^".contains(text.get(start)?));
    let end = match lexer.byte(body) {
        b'"' => lexer.string_end(body)?,
        _ => (body + text[body..].iter().take_while(is_word).count()).max(start + 1),
    };
    lexer.jump(end);
    Some(&text[start..end])
}

/// The place of each definition, by its name with the sigil but without quotes or escapes.
pub(crate) type Definitions = FxHashMap<Vec<u8>, Span>;

fn key(name: &[u8]) -> Vec<u8> {
    match name {
        [sigil, b'"', inside @ .., b'"'] => [&[*sigil], &unescape(inside)[..]].concat(),
        _ => name.into(),
    }
}

fn read(text: &[u8]) -> Definitions {
    let (mut definitions, mut lexer) = (Definitions::default(), Lexer::new(text, 0));
    // The present item: its name once that is known, its start, and whether it has a body.
    let (mut name, mut start, mut has_body, mut last_group) = (None, 0, false, 0);
    let mut wants_name = false;
    loop {
        let at = lexer.pos;
        if b"([{".contains(&lexer.peek()) && lexer.skip_group().is_ok() {
            last_group = at;
            continue;
        }
        let token = next_token(&mut lexer);
        let is_named = token.is_some_and(|it| b"%@!#$^".contains(&it[0])) && lexer.eat(b'=');
        let is_function = matches!(token, Some(b"define" | b"declare"));
        let is_other = matches!(
            token,
            None | Some(b"attributes" | b"source_filename" | b"module" | b"uselistorder")
        ) || token == Some(b"target") && lexer.peek() != b'(';
        if is_named || is_function || is_other {
            let end = if has_body { last_group } else { at };
            definitions.extend(name.map(|name| (key(name), Span::new(start, end.max(start)))));
            (name, start) = (token.filter(|_| is_named), lexer.pos);
            (has_body, wants_name) = (token == Some(b"define"), is_function);
        } else if wants_name && token.is_some_and(|token| token[0] == b'@') {
            (name, wants_name) = (token, false);
        }
        if token.is_none() {
            return definitions;
        }
    }
}

impl Source {
    /// What follows the `=` of `%type`, `@global`, `#0` or `!0`; or a function's header after
    /// `define` or `declare`. Only the first call reads the text.
    pub fn definition(&self, name: &[u8]) -> Option<&[u8]> {
        let span = self.definitions().get_or_init(|| read(self.bytes())).get(&key(name))?;
        Some(&self.bytes()[span.range()])
    }
}

impl Function {
    /// The text that a value was read from; `None` for one that has been made since.
    pub fn written(&self, value: Value) -> Option<&[u8]> {
        let span = self.written_at(value)?.span;
        Some(&self.source()?.bytes()[span.range()])
    }
}
