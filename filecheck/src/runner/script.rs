//! Reads the lines of a test that are for the runner: `RUN:`, `REQUIRES:` and the like.

use bstr::ByteSlice;

use super::command::{self, Pipeline, Program};
use super::macros::{Macros, number_lines};
use super::shell::{self, Places};
use super::{Runner, features};
use crate::diagnostic::{Diagnostic, Malformed, Parsed, malformed};
use crate::directive::is_prefix_byte;
use crate::source::Source;

/// The words that the runner acts on.
pub const KEYWORDS: [&str; 7] =
    ["RUN:", "REDEFINE:", "DEFINE:", "REQUIRES:", "UNSUPPORTED:", "XFAIL:", "END."];

/// What a test asks to run.
#[derive(Default)]
pub struct Script<'a> {
    pub lines: Vec<RunLine<'a>>,
    /// The `XFAIL` line whose condition holds.
    pub expected_failure: Option<&'a [u8]>,
    /// Whether the features rule the test out. Its commands are then not read.
    pub is_unsupported: bool,
}

/// A RUN line, with its continuations.
pub struct RunLine<'a> {
    /// The text of its first line.
    pub place: &'a [u8],
    pub pipelines: Vec<Pipeline>,
}

/// A keyword and what follows it, with its continuations.
struct Statement<'a> {
    keyword: &'static str,
    place: &'a [u8],
    text: String,
}

impl<'a> Script<'a> {
    pub fn parse(source: &'a Source, places: &Places, runner: &Runner) -> Result<Self, Diagnostic> {
        if source.bytes.contains(&b'\r') && !source.bytes.contains(&b'\n') {
            let message = format!("the lines of {} end in CR; tests need LF or CRLF", source.name);
            return Err(Diagnostic::new(message, None));
        }
        let statements = statements(&source.bytes).map_err(|error| source.locate(error))?;
        if statements.iter().all(|it| it.keyword != "RUN:" || it.text.trim().is_empty()) {
            let hint = "a test starts with a line such as `; RUN: castopt %s | FileCheck %s`";
            let error = Diagnostic::new(format!("{} has no RUN line", source.name), None);
            return Err(error.note(hint, None));
        }
        let locate = |place, message| source.locate(Malformed { place, message });
        let mut script = Self::default();
        for statement in &statements {
            let read = script.read_condition(statement, &runner.features);
            read.map_err(|message| locate(statement.place, message))?;
        }
        if !script.is_unsupported {
            let mut definitions = runner.substitutions.clone();
            // So that `%llc` does not take the start of `%llc_dwarf`.
            definitions.sort_by_key(|(name, _)| name.len());
            let mut macros = Macros { definitions, features: &runner.features };
            for statement in &statements {
                let read = script.read_command(statement, &mut macros, places);
                read.map_err(|message| locate(statement.place, message))?;
            }
        }
        Ok(script)
    }

    fn read_condition(&mut self, statement: &Statement<'a>, on: &[String]) -> Result<(), String> {
        let &Statement { keyword, place, ref text } = statement;
        let conditions = text.split(',').map(str::trim).filter(|condition| !condition.is_empty());
        for condition in conditions {
            let holds = || features::holds(condition.as_bytes(), on);
            match keyword {
                "REQUIRES:" => self.is_unsupported |= !holds()?,
                "UNSUPPORTED:" => self.is_unsupported |= holds()?,
                "XFAIL:" if condition == "*" || holds()? => self.expected_failure = Some(place),
                _ => {}
            }
        }
        Ok(())
    }

    fn read_command(
        &mut self,
        &Statement { keyword, place, ref text }: &Statement<'a>,
        macros: &mut Macros,
        places: &Places,
    ) -> Result<(), String> {
        match keyword {
            "DEFINE:" | "REDEFINE:" => macros.define(text, keyword == "DEFINE:")?,
            "RUN:" => {
                let tokens = shell::tokenize(&macros.expand(text)?, places)?;
                if !tokens.is_empty() {
                    self.lines.push(RunLine { place, pipelines: command::parse(&tokens)? });
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// The program of every command.
    pub fn programs(&self) -> impl Iterator<Item = &Program> {
        let pipelines = self.lines.iter().flat_map(|line| &line.pipelines);
        pipelines.flat_map(|pipeline| &pipeline.commands).map(|command| &command.program)
    }
}

/// The statements up to `END.`. One that ends with `\` goes on after the same keyword.
fn statements(text: &[u8]) -> Parsed<'_, Vec<Statement<'_>>> {
    let mut found: Vec<_> = (KEYWORDS.iter())
        .flat_map(|&keyword| text.find_iter(keyword).map(move |start| (start, keyword)))
        .filter(|&(start, _)| !text[..start].last().is_some_and(|&byte| is_prefix_byte(byte)))
        .collect();
    found.sort_unstable();
    let (mut statements, mut position, mut number) = (Vec::<Statement>::new(), 0, 1);
    for (start, keyword) in found {
        // Only the first keyword of a line counts.
        let Some(passed) = text.get(position..start) else { continue };
        number += passed.find_iter("\n").count();
        let rest = text[start + keyword.len()..].lines().next().unwrap_or_default();
        position = start + keyword.len() + rest.len();
        let (place, more) = (rest.trim_ascii(), rest.trim_ascii_end().to_str_lossy());
        let more = number_lines(&more, number);
        let is_open = |last: &&mut Statement| last.text.ends_with('\\');
        match statements.iter_mut().rfind(|last| last.keyword == keyword).filter(is_open) {
            _ if keyword == "END." && place.is_empty() => break,
            Some(last) => last.text.replace_range(last.text.len() - 1.., &more),
            None => statements.push(Statement { keyword, place, text: more }),
        }
    }
    match statements.iter().find(|last| last.keyword != "END." && last.text.ends_with('\\')) {
        Some(Statement { keyword, place, .. }) => {
            let keyword = keyword.trim_end_matches(':');
            malformed(place, format!("this ends with `\\`, but no {keyword} line follows"))
        }
        None => Ok(statements),
    }
}
