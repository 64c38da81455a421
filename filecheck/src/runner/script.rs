//! Reads the RUN and XFAIL lines of a test into commands.

use std::ffi::OsString;
use std::path::PathBuf;

use bstr::ByteSlice;

use super::shell::{self, Places, Token};
use crate::diagnostic::{Diagnostic, Malformed, Parsed, malformed};
use crate::directive::is_prefix_byte;
use crate::invocation::Invocation;
use crate::source::Source;

/// What a test asks to run.
pub struct Script<'a> {
    pub lines: Vec<RunLine<'a>>,
    /// The line that says `XFAIL: *`.
    pub expected_failure: Option<&'a [u8]>,
}

/// A RUN line, with its continuations.
pub struct RunLine<'a> {
    /// The text of its first line.
    pub place: &'a [u8],
    pub pipelines: Vec<Pipeline>,
}

pub struct Pipeline {
    /// Whether what came before must have succeeded (`&&`) or failed (`||`) for this to run.
    pub condition: Option<bool>,
    pub commands: Vec<Command>,
}

pub struct Command {
    /// Whether `not` makes it succeed by failing.
    pub negated: bool,
    pub program: Program,
    pub redirections: Vec<Redirection>,
}

pub enum Program {
    Castopt(Vec<OsString>),
    FileCheck(Box<Invocation>),
}

/// Streams go by their descriptors: 1 for standard output, 2 for standard error.
pub enum Redirection {
    Read(PathBuf),
    Write { stream: usize, path: PathBuf, append: bool },
    Merge { stream: usize, into: usize },
}

impl<'a> Script<'a> {
    pub fn parse(source: &'a Source, places: &Places) -> Result<Self, Diagnostic> {
        let script =
            Self::parse_text(&source.bytes, places).map_err(|error| source.locate(error))?;
        if script.lines.is_empty() {
            let hint = "a test starts with a line such as `; RUN: castopt %s | FileCheck %s`";
            let error = Diagnostic::new(format!("{} has no RUN line", source.name), None);
            return Err(error.note(hint, None));
        }
        Ok(script)
    }

    fn parse_text(text: &'a [u8], places: &Places) -> Parsed<'a, Self> {
        let mut script = Self { lines: Vec::new(), expected_failure: None };
        let mut unfinished: Option<(&[u8], String)> = None;
        for line in text.lines() {
            if let Some(command) = after_keyword(line, "RUN:") {
                let (place, mut joined) = unfinished.take().unwrap_or((command, String::new()));
                joined += &command.to_str_lossy();
                if let Some(start) = joined.strip_suffix('\\') {
                    unfinished = Some((place, format!("{start} ")));
                    continue;
                }
                let pipelines =
                    shell::tokenize(&joined, places).and_then(|tokens| parse_pipelines(&tokens));
                let pipelines = pipelines.map_err(|message| Malformed { place, message })?;
                script.lines.push(RunLine { place, pipelines });
            } else if let Some(conditions) = after_keyword(line, "XFAIL:") {
                if conditions.split_str(",").any(|condition| condition.trim_ascii() == b"*") {
                    script.expected_failure = Some(line);
                }
            } else if after_keyword(line, "; END.") == Some(b"") {
                break;
            }
        }
        match unfinished {
            Some((place, _)) => malformed(place, "this ends with `\\`, but no RUN line follows"),
            None => Ok(script),
        }
    }

    /// Every call of FileCheck.
    pub fn invocations(&self) -> impl Iterator<Item = &Invocation> {
        let pipelines = self.lines.iter().flat_map(|line| &line.pipelines);
        pipelines.flat_map(|pipeline| &pipeline.commands).filter_map(|command| {
            match &command.program {
                Program::FileCheck(invocation) => Some(&**invocation),
                Program::Castopt(_) => None,
            }
        })
    }
}

fn after_keyword<'a>(line: &'a [u8], keyword: &str) -> Option<&'a [u8]> {
    let (before, after) = line.split_once_str(keyword)?;
    (!before.last().is_some_and(|&byte| is_prefix_byte(byte))).then(|| after.trim_ascii())
}

fn parse_pipelines(tokens: &[Token]) -> Result<Vec<Pipeline>, String> {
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
                let (path, append) = (PathBuf::from(path), operator.ends_with(">>"));
                let stream = if operator.starts_with('2') { 2 } else { 1 };
                redirections.push(match operator {
                    "<" => Redirection::Read(path),
                    _ => Redirection::Write { stream, path, append },
                });
                redirections.extend(
                    (operator == "&>").then_some(Redirection::Merge { stream: 2, into: 1 }),
                );
            }
        }
    }
    let nots = words.iter().take_while(|word| *word == "not").count();
    Ok(Command { negated: nots % 2 == 1, program: parse_program(&words[nots..])?, redirections })
}

fn parse_program(words: &[OsString]) -> Result<Program, String> {
    let (name, arguments) = words.split_first().ok_or("a command is missing")?;
    let is_castopt = name.eq_ignore_ascii_case("castopt");
    if is_castopt && arguments.first().is_some_and(|first| first == "filecheck") {
        parse_program(arguments)
    } else if is_castopt {
        Ok(Program::Castopt(arguments.to_vec()))
    } else if name.eq_ignore_ascii_case("FileCheck") {
        let invocation =
            Invocation::from_arguments(arguments.iter().cloned()).map_err(|error| {
                let message = error.to_string();
                let cause = message.split("\n\nUsage:").next().unwrap_or_default();
                format!("FileCheck: {}", cause.trim_start_matches("error: ").trim_end())
            })?;
        Ok(Program::FileCheck(Box::new(invocation)))
    } else {
        let name = name.display();
        Err(format!("unknown command `{name}`: a RUN line may call castopt, FileCheck and not"))
    }
}
