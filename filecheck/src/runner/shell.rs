//! Splits a RUN line into words and operators, and fills in `%s` and its kin.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::diagnostic::Diagnostic;

/// The paths that a test may name.
pub struct Places {
    /// The absolute path of the test.
    pub test: PathBuf,
    /// A new folder, removed when the test ends.
    scratch: TempDir,
}

impl Places {
    pub fn new(test: &Path) -> Result<Self, Diagnostic> {
        let test =
            std::path::absolute(test).map_err(|error| Diagnostic::io("find", test, &error))?;
        let scratch = TempDir::with_prefix("castopt-test-")
            .map_err(|error| Diagnostic::io("make a folder in", &std::env::temp_dir(), &error))?;
        Ok(Self { test, scratch })
    }

    /// The folder of the test, in which its commands run.
    pub fn folder(&self) -> &Path {
        self.test.parent().unwrap_or(&self.test)
    }

    pub fn scratch(&self) -> &Path {
        self.scratch.path()
    }

    /// The folders whose paths differ from one run or machine to the next.
    pub fn folders(&self) -> [&Path; 2] {
        [self.scratch(), self.folder()]
    }

    /// What `%` and `letter` stand for.
    fn substitution(&self, letter: char) -> Option<PathBuf> {
        Some(match letter {
            's' => self.test.clone(),
            'S' | 'p' => self.folder().to_owned(),
            't' => self.scratch().join("tmp"),
            'T' => self.scratch().to_owned(),
            '%' => "%".into(),
            _ => return None,
        })
    }
}

/// Operators, each before those that it starts with.
const OPERATORS: [&str; 14] =
    ["2>&1", "1>&2", ">&2", "2>>", "2>", "1>", "&>", ">>", ">", "<", "&&", "||", "|", ";"];

#[derive(Debug, PartialEq)]
pub enum Token {
    Word(OsString),
    Operator(&'static str),
}

/// Splits `line` as a shell would. A substitution never splits a word, whatever its path holds.
pub fn tokenize(line: &str, places: &Places) -> Result<Vec<Token>, String> {
    let mut tokens = Vec::new();
    let mut rest = line.trim_start();
    while !rest.is_empty() && !rest.starts_with('#') {
        if let Some(operator) = OPERATORS.into_iter().find(|operator| rest.starts_with(operator)) {
            rest = &rest[operator.len()..];
            tokens.push(Token::Operator(operator));
        } else if rest.starts_with('&') {
            return Err("a command cannot run in the background".to_owned());
        } else {
            tokens.push(Token::Word(word(&mut rest, places)?));
        }
        rest = rest.trim_start();
    }
    Ok(tokens)
}

fn word(rest: &mut &str, places: &Places) -> Result<OsString, String> {
    let mut word = OsString::new();
    let mut quote = None;
    loop {
        let mut chars = rest.chars();
        let (this, next) = (chars.next(), chars.clone().next());
        match (this, quote) {
            (None, None) => return Ok(word),
            (None, Some(quote)) => return Err(format!("a {quote} is never closed")),
            (Some(c), None) if c.is_whitespace() || "<>|&;".contains(c) => return Ok(word),
            (Some(c @ ('\'' | '"')), None) => quote = Some(c),
            (Some(c), Some(open)) if c == open => quote = None,
            (Some('\\'), None) => push(&mut word, chars.next().unwrap_or('\\')),
            (Some('\\'), Some('"')) if let Some(c @ ('"' | '\\' | '$' | '`')) = next => {
                chars.next();
                push(&mut word, c);
            }
            (Some('%'), _) if let Some(path) = next.and_then(|c| places.substitution(c)) => {
                chars.next();
                word.push(path);
            }
            (Some(c), _) => push(&mut word, c),
        }
        *rest = chars.as_str();
    }
}

fn push(word: &mut OsString, c: char) {
    word.push(OsStr::new(c.encode_utf8(&mut [0; 4])));
}
