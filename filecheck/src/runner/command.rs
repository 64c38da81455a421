//! Reads the words and operators of a RUN line into pipelines of commands.

use std::ffi::OsString;
use std::path::PathBuf;

use super::shell::{Token, Word};
use crate::invocation::Invocation;

pub struct Pipeline {
    /// Whether what came before must have succeeded (`&&`) or failed (`||`) for this to run.
    pub condition: Option<bool>,
    pub commands: Vec<Command>,
}

pub struct Command {
    pub expected: Expected,
    /// What `env` sets or unsets for it.
    pub variables: Vec<Variable>,
    /// The program as it was named.
    pub name: OsString,
    pub program: Program,
    pub redirections: Vec<Redirection>,
}

/// How a command must end.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Expected {
    Success,
    /// After `not`.
    Failure,
    /// After `not --crash`.
    Crash,
}

/// A name, with its value unless it is unset.
pub type Variable = (OsString, Option<OsString>);

pub enum Program {
    Castopt(Vec<Word>),
    /// One that is found on the path.
    Other(Vec<Word>),
    FileCheck(Box<Invocation>),
    /// Succeeds if its input has this many lines.
    Count(usize),
    ChangeFolder(PathBuf),
    /// `export`; or `:`, which sets nothing.
    Export(Vec<Variable>),
}

/// Streams go by their descriptors: 1 for standard output, 2 for standard error.
pub enum Redirection {
    Read(PathBuf),
    Write { stream: usize, path: PathBuf, append: bool },
    Merge { stream: usize, into: usize },
}

pub fn parse(tokens: &[Token]) -> Result<Vec<Pipeline>, String> {
    let is_link = |token: &Token| matches!(token, Token::Operator("&&" | "||" | ";"));
    let conditions = tokens.iter().filter(|token| is_link(token)).map(|link| match link {
        Token::Operator(";") => None,
        _ => Some(*link == Token::Operator("&&")),
    });
    let pipelines = tokens.split(is_link).zip(std::iter::once(None).chain(conditions));
    let parse = |(tokens, condition): (&[Token], _)| {
        let commands = tokens.split(|token| *token == Token::Operator("|")).map(parse_command);
        Ok(Pipeline { condition, commands: commands.collect::<Result<_, String>>()? })
    };
    pipelines.map(parse).collect()
}

fn parse_command(tokens: &[Token]) -> Result<Command, String> {
    let (words, redirections) = split_redirections(tokens)?;
    let (mut expected, mut variables, mut words) = (Expected::Success, Vec::new(), &words[..]);
    loop {
        let (first, rest) = words.split_first().ok_or("a command is missing")?;
        words = match (first.text.to_str(), rest) {
            (Some("not"), [flag, rest @ ..]) if flag.text == "--crash" => {
                expected = Expected::Crash;
                rest
            }
            (Some("not" | "!"), _) => {
                let is_plain = expected == Expected::Success;
                expected = if is_plain { Expected::Failure } else { Expected::Success };
                rest
            }
            (Some("env"), _) if let (set, rest @ [_, ..]) = split_variables(rest) => {
                variables.extend(set);
                rest
            }
            _ => {
                let (name, program) = (first.text.clone(), parse_program(first, rest)?);
                return Ok(Command { expected, variables, name, program, redirections });
            }
        };
    }
}

fn split_redirections(tokens: &[Token]) -> Result<(Vec<Word>, Vec<Redirection>), String> {
    let (mut words, mut redirections) = (Vec::new(), Vec::new());
    let mut tokens = tokens.iter();
    while let Some(token) = tokens.next() {
        match *token {
            Token::Word(ref word) => words.push(word.clone()),
            Token::Operator("2>&1") => redirections.push(Redirection::Merge { stream: 2, into: 1 }),
            Token::Operator("1>&2" | ">&2") => {
                redirections.push(Redirection::Merge { stream: 1, into: 2 })
            }
            Token::Operator(operator) => {
                let Some(Token::Word(path)) = tokens.next() else {
                    return Err(format!("`{operator}` needs a file after it"));
                };
                let (path, append) = (PathBuf::from(&path.text), operator.ends_with(">>"));
                let stream = if operator.starts_with('2') { 2 } else { 1 };
                redirections.push(match operator {
                    "<" => Redirection::Read(path),
                    _ => Redirection::Write { stream, path, append },
                });
                let is_both = matches!(operator, "&>" | ">&");
                redirections.extend(is_both.then_some(Redirection::Merge { stream: 2, into: 1 }));
            }
        }
    }
    Ok((words, redirections))
}

/// The leading `NAME=VALUE` and `-u NAME`, and the words after them.
fn split_variables(mut words: &[Word]) -> (Vec<Variable>, &[Word]) {
    let mut variables = Vec::new();
    loop {
        words = match words {
            [flag, name, rest @ ..] if flag.text == "-u" => {
                variables.push((name.text.clone(), None));
                rest
            }
            [word, rest @ ..]
                if let Some((name, value)) = word.text.to_string_lossy().split_once('=') =>
            {
                variables.push((name.into(), Some(value.into())));
                rest
            }
            _ => return (variables, words),
        };
    }
}

fn parse_program(name: &Word, arguments: &[Word]) -> Result<Program, String> {
    let is = |word: &Word, name: &str| word.text.eq_ignore_ascii_case(name);
    Ok(match (name.text.to_str(), arguments) {
        (_, [first, rest @ ..]) if is(name, "castopt") && first.text == "filecheck" => {
            parse_program(first, rest)?
        }
        _ if is(name, "castopt") => Program::Castopt(arguments.to_vec()),
        _ if is(name, "FileCheck") => {
            let call = Invocation::from_arguments(arguments.iter().map(|word| word.text.clone()));
            Program::FileCheck(Box::new(call.map_err(|error| {
                let message = error.to_string();
                let cause = message.split("\n\nUsage:").next().unwrap_or_default();
                format!("FileCheck: {}", cause.trim_start_matches("error: ").trim_end())
            })?))
        }
        (Some("count"), [lines]) if let Ok(lines) = lines.text.to_string_lossy().parse() => {
            Program::Count(lines)
        }
        (Some("count"), _) => return Err("`count` takes one number".to_owned()),
        (Some("cd"), [folder]) => Program::ChangeFolder(PathBuf::from(&folder.text)),
        (Some("cd"), _) => return Err("`cd` takes one folder".to_owned()),
        (Some("export"), _) => Program::Export(split_variables(arguments).0),
        (Some(":"), _) => Program::Export(Vec::new()),
        _ => Program::Other(arguments.to_vec()),
    })
}
