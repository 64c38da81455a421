//! Splits a RUN line into words and operators, and fills in `%s` and its kin.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use glob::{MatchOptions, Pattern};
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

    fn scratch(&self) -> &Path {
        self.scratch.path()
    }

    /// The folders whose paths differ from one run or machine to the next.
    pub fn folders(&self) -> [&Path; 2] {
        [self.scratch(), self.folder()]
    }

    /// Takes a substitution from the start of `rest`, which follows a `%`, and gives its text.
    fn substitution(&self, rest: &mut &str) -> Option<PathBuf> {
        let length = match rest.as_bytes() {
            [b'{', ..] => rest.find('}')? + 1,
            [b'b', ..] => "basename_t".len(),
            [b'/', ..] => 2,
            _ => 1,
        };
        let (name, after) = rest.split_at_checked(length)?;
        let file_name = self.test.file_name()?;
        let text = match name.trim_matches(['{', '}']).trim_start_matches('/') {
            "s" => self.test.clone(),
            "S" | "p" => self.folder().to_owned(),
            "t" | "t:real" => self.scratch().join(file_name).with_added_extension("tmp"),
            "T" => self.scratch().to_owned(),
            "s:real" => self.test.canonicalize().ok()?,
            "S:real" | "p:real" => self.folder().canonicalize().ok()?,
            "basename_t" | "s:basename" | "t:stem" => file_name.into(),
            "s:stem" => self.test.file_stem()?.into(),
            "fs-sep" => std::path::MAIN_SEPARATOR_STR.into(),
            "pathsep" => if cfg!(windows) { ";" } else { ":" }.into(),
            "%" => "%".into(),
            _ => return None,
        };
        *rest = after;
        Some(text)
    }
}

/// Operators, each before those that it starts with.
const OPERATORS: [&str; 16] = [
    "2>&1", "1>&2", ">&2", "2>>", "2>", "1>>", "1>", "&>", ">&", ">>", ">", "<", "&&", "||", "|",
    ";",
];

#[derive(Debug, PartialEq)]
pub enum Token {
    Word(Word),
    Operator(&'static str),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Word {
    pub text: OsString,
    /// The same as a glob, in which only a `*` or `?` outside quotes is special.
    pattern: String,
    is_glob: bool,
}

impl Word {
    fn push(&mut self, text: impl AsRef<OsStr>) {
        self.pattern += &Pattern::escape(&text.as_ref().to_string_lossy());
        self.text.push(text);
    }

    /// The files that the word matches, from `folder`; or else the word itself.
    pub fn expand(&self, folder: &Path) -> Vec<OsString> {
        let pattern = || Path::new(&Pattern::escape(&folder.to_string_lossy())).join(&self.pattern);
        let options = MatchOptions { require_literal_leading_dot: true, ..MatchOptions::new() };
        let found = self.is_glob.then(|| glob::glob_with(&pattern().to_string_lossy(), options));
        let found = found.into_iter().flatten().flatten().flatten();
        let found: Vec<_> = found.map(PathBuf::into_os_string).collect();
        if found.is_empty() { vec![self.text.clone()] } else { found }
    }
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

fn word(rest: &mut &str, places: &Places) -> Result<Word, String> {
    let (mut word, mut quote) = (Word::default(), None);
    let take = |rest: &mut &str| rest.chars().next().inspect(|c| *rest = &rest[c.len_utf8()..]);
    while quote.is_some() || rest.starts_with(|c: char| !c.is_whitespace() && !"<>|&;".contains(c))
    {
        let is_escape = rest.get(1..).is_some_and(|after| after.starts_with(['"', '\\', '$', '`']));
        match (take(rest), quote) {
            (None, _) => return Err(format!("a {} is never closed", quote.unwrap_or('"'))),
            (Some(c @ ('\'' | '"')), None) => quote = Some(c),
            (Some(c), Some(open)) if c == open => quote = None,
            (Some('\\'), _) if quote.is_none() || quote == Some('"') && is_escape => {
                word.push(take(rest).unwrap_or('\\').to_string());
            }
            (Some('%'), _) if let Some(path) = places.substitution(rest) => word.push(path),
            (Some(c @ ('*' | '?')), None) => {
                word.text.push(c.to_string());
                word.pattern.push(c);
                word.is_glob = true;
            }
            (Some(c), _) => word.push(c.to_string()),
        }
    }
    Ok(word)
}
