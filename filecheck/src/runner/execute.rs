//! Carries out the commands of a test.
//!
//! Programs next to each other in a pipeline run together. Before and after a command that is built
//! in, a pipe is a nameless file, so the runner never blocks on one and needs no threads.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{self, Stdio};
use std::time::Instant;

use bstr::ByteSlice;
use castopt_process::{Group, pipe};
use tempfile::tempfile;

use super::command::{Command, Expected, Pipeline, Program, Redirection, Variable};
use super::shell::Word;
use super::{Test, echo};
use crate::bytes::printable_lines;
use crate::diagnostic::Diagnostic;
use crate::invocation::Invocation;
use crate::options::Options;
use crate::source::Source;

/// The status with which a Rust program ends when it panics.
const PANIC: i32 = 101;
/// How much the programs of a pipeline may print before they are stopped.
const MAX_OUTPUT: u64 = 1 << 30;
/// How much of their standard error a report shows.
const MAX_LOG: u64 = 64 << 10;

/// What one call of FileCheck on the test's own checks was given.
pub struct Recording {
    pub options: Options,
    pub input: Source,
}

/// One run of a test.
pub struct Execution<'a> {
    test: &'a Test<'a>,
    /// If present, calls of FileCheck on the test's own checks are recorded and succeed.
    recordings: Option<&'a mut Vec<Recording>>,
    castopt_has_run: bool,
    folder: PathBuf,
    variables: Vec<Variable>,
    processes: Group,
    start: Instant,
    /// What FileCheck has had to say on this line. Unlike the programs' text, it keeps its colours.
    complaints: Vec<u8>,
}

impl<'a> Execution<'a> {
    pub fn new(test: &'a Test<'a>, recordings: Option<&'a mut Vec<Recording>>) -> Self {
        let search = test.runner.search_path.clone().map(|path| ("PATH".into(), Some(path)));
        Self {
            test,
            recordings,
            castopt_has_run: false,
            folder: test.places.folder().to_owned(),
            variables: search.into_iter().collect(),
            processes: Group::default(),
            start: Instant::now(),
            complaints: Vec::new(),
        }
    }

    /// Runs the RUN lines until one fails, and returns the report on that one. An error is a line
    /// that could not be judged, which no `XFAIL` excuses.
    pub fn run(mut self) -> Result<Option<String>, Diagnostic> {
        for line in &self.test.script.lines {
            let blame = |cause: String| {
                let place = self.test.source.excerpt(line.place);
                Diagnostic::new(format!("RUN line failed: {cause}"), place)
            };
            match self.line(&line.pipelines) {
                Ok(None) => {}
                Ok(Some((cause, log))) => return Ok(Some(format!("{}{log}", blame(cause)))),
                Err(error) => return Err(blame(error.to_string())),
            }
        }
        Ok(None)
    }

    /// If the line fails: why, and what its commands printed outside their pipes.
    fn line(&mut self, pipelines: &[Pipeline]) -> io::Result<Option<(String, String)>> {
        let (mut log, mut failure) = (tempfile()?, None);
        self.complaints.clear();
        for pipeline in pipelines {
            if pipeline.condition.is_none_or(|success| success == failure.is_none()) {
                failure = self.pipeline(&pipeline.commands, &log)?;
            }
        }
        let Some(cause) = failure else { return Ok(None) };
        let mut text = Vec::new();
        log.rewind()?;
        log.take(MAX_LOG).read_to_end(&mut text)?;
        Ok(Some((cause, printable_lines(&text.to_str_lossy()) + &self.complaints.to_str_lossy())))
    }

    /// Why the first command that fails does so. Like lit, this fails if any command does.
    fn pipeline(&mut self, commands: &[Command], log: &File) -> io::Result<Option<String>> {
        let is_process =
            |it: &Command| matches!(it.program, Program::Castopt(_) | Program::Other(_));
        let mut last_output = tempfile()?;
        for stage in commands.chunk_by(|a, b| is_process(a) && is_process(b)) {
            last_output.rewind()?;
            let mut input = std::mem::replace(&mut last_output, tempfile()?);
            let mut statuses = Vec::new();
            for (index, command) in stage.iter().enumerate() {
                let [next_input, output] = if index + 1 < stage.len() {
                    pipe()?
                } else {
                    [last_output.try_clone()?, last_output.try_clone()?]
                };
                let mut streams =
                    [std::mem::replace(&mut input, next_input), output, log.try_clone()?];
                let redirected =
                    command.redirections.iter().try_for_each(|it| self.redirect(&mut streams, it));
                if let Err(error) = redirected {
                    self.wait(&[&last_output, log])?;
                    return Ok(Some(error.to_string()));
                }
                statuses.extend(self.start(command, streams)?.map(Some));
            }
            statuses.extend(self.wait(&[&last_output, log])?);
            let failure = stage.iter().zip(statuses).find_map(|(it, status)| fault(it, status));
            if failure.is_some() {
                return Ok(failure);
            }
        }
        Ok(None)
    }

    /// The exit status of each program that has been started, unless a signal ended it.
    fn wait(&mut self, outputs: &[&File]) -> io::Result<Vec<Option<i32>>> {
        let (start, limit) = (self.start, self.test.runner.time_limit);
        let statuses = self.processes.wait(|| {
            if start.elapsed() > limit {
                let message = format!("the time limit of {limit:?} is up; --timeout sets it");
                return Err(io::Error::other(message));
            }
            outputs.iter().try_for_each(|output| match output.metadata()?.len() {
                ..MAX_OUTPUT => Ok(()),
                _ => Err(io::Error::other("it has printed 1 GiB")),
            })
        })?;
        Ok(statuses.iter().map(process::ExitStatus::code).collect())
    }

    fn redirect(&self, streams: &mut [File; 3], redirection: &Redirection) -> io::Result<()> {
        let open = |path: &Path, options: &std::fs::OpenOptions| {
            options.open(self.folder.join(path)).map_err(|error| {
                io::Error::other(format!("cannot open {}: {error}", path.display()))
            })
        };
        match *redirection {
            Redirection::Read(ref path) => streams[0] = open(path, File::options().read(true))?,
            Redirection::Write { stream, ref path, append } => {
                let mut options = File::options();
                options.create(true).write(true).append(append).truncate(!append);
                streams[stream] = open(path, &options)?;
            }
            Redirection::Merge { stream, into } => streams[stream] = streams[into].try_clone()?,
        }
        Ok(())
    }

    /// Starts a program; or runs a command that is built in, and gives its exit status.
    fn start(&mut self, command: &Command, mut streams: [File; 3]) -> io::Result<Option<i32>> {
        let problem = match &command.program {
            Program::Castopt(arguments) | Program::Other(arguments) => {
                return self.spawn(command, arguments, streams).map(|()| None);
            }
            Program::FileCheck(call) => {
                return Ok(Some(self.filecheck(call, command, streams).into()));
            }
            Program::Count(expected) => {
                let found = Source::read("", &streams[0])?.bytes.find_iter("\n").count();
                (found != *expected).then(|| format!("expected {expected} lines, found {found}"))
            }
            Program::ChangeFolder(folder) => {
                self.folder.push(folder);
                (!self.folder.is_dir()).then(|| format!("{} is no folder", folder.display()))
            }
            Program::Export(variables) => {
                self.variables.extend_from_slice(variables);
                None
            }
        };
        problem.iter().try_for_each(|problem| writeln!(streams[2], "{problem}"))?;
        Ok(Some(problem.is_some().into()))
    }

    fn spawn(&mut self, command: &Command, words: &[Word], streams: [File; 3]) -> io::Result<()> {
        let is_castopt = matches!(command.program, Program::Castopt(_));
        self.castopt_has_run |= is_castopt;
        let mut call = process::Command::new(match Path::new(&command.name) {
            _ if is_castopt => self.test.runner.castopt.clone(),
            path if path.components().count() > 1 => self.folder.join(path),
            name => name.to_owned(),
        });
        let arguments: Vec<OsString> =
            words.iter().flat_map(|it| it.expand(&self.folder)).collect();
        call.args(arguments).current_dir(&self.folder);
        if is_castopt {
            call.env("NO_COLOR", "1");
        }
        if command.expected == Expected::Crash {
            // LLVM's tools would spend seconds on a stack trace.
            call.env("LLVM_DISABLE_SYMBOLIZATION", "1").env("LLVM_DISABLE_CRASH_REPORT", "1");
        }
        for (name, value) in self.variables.iter().chain(&command.variables) {
            match value {
                Some(value) => call.env(name, value),
                None => call.env_remove(name),
            };
        }
        let [stdin, stdout, stderr] = streams.map(Stdio::from);
        self.processes.start(call.stdin(stdin).stdout(stdout).stderr(stderr)).map(drop).map_err(
            |error| {
                let name = command.name.display();
                io::Error::other(match error.kind() {
                    io::ErrorKind::NotFound if self.folder.is_dir() => {
                        format!("unknown command `{name}`: it is not on PATH; --path adds a folder")
                    }
                    _ => format!("cannot run `{name}`: {error}"),
                })
            },
        )
    }

    fn filecheck(&mut self, call: &Invocation, command: &Command, streams: [File; 3]) -> u8 {
        let Test { places, source, .. } = self.test;
        let is_test = |path: &Path| self.folder.join(path) == places.test;
        let reads_test = call.input_file.as_deref().is_some_and(is_test)
            || command
                .redirections
                .iter()
                .any(|r| matches!(r, Redirection::Read(path) if is_test(path)));
        let [stdin, _, stderr] = streams;
        let mut files = call.read_files(&self.folder, stdin);
        if let Ok((checks, input)) = &mut files {
            if self.castopt_has_run && !reads_test {
                input.bytes = echo::remove_comments(&input.bytes, &source.bytes);
            }
            if is_test(&call.check_file) {
                checks.name.clone_from(&source.name);
                let is_plain = command.expected == Expected::Success && !reads_test;
                if let Some(recordings) = self.recordings.as_mut().filter(|_| is_plain) {
                    recordings
                        .push(Recording { options: call.options.clone(), input: input.clone() });
                    return 0;
                }
            }
        }
        if command.redirections.iter().all(|r| matches!(r, Redirection::Read(_))) {
            call.judge(files, &mut self.complaints)
        } else {
            call.judge(files, anstream::StripStream::new(stderr))
        }
    }
}

/// What is wrong with the way a command has ended. `None` for a status is a signal.
fn fault(command: &Command, status: Option<i32>) -> Option<String> {
    let is_castopt = matches!(command.program, Program::Castopt(_));
    let fault = match (status.filter(|&it| !(is_castopt && it == PANIC)), command.expected) {
        (None, Expected::Crash) => return None,
        (None, _) => "crashed".to_owned(),
        (Some(_), Expected::Crash) => "did not crash after `not --crash`".to_owned(),
        (Some(0), Expected::Failure) => "succeeded after `not`".to_owned(),
        (Some(0), Expected::Success) | (Some(_), Expected::Failure) => return None,
        (Some(status), Expected::Success) => format!("exited with status {status}"),
    };
    Some(format!("{} {fault}", command.name.display()))
}
