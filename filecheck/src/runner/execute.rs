//! Carries out the commands of a test.
//!
//! Commands run one after the other, and a pipe is a nameless file, so nothing can block.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::Path;
use std::process;

use bstr::ByteSlice;

use super::script::{Command, Pipeline, Program, Redirection};
use super::{Test, echo};
use crate::diagnostic::Diagnostic;
use crate::invocation::Invocation;
use crate::options::Options;
use crate::source::Source;

/// The status with which a Rust program ends when it panics.
const PANIC: i32 = 101;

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
}

impl<'a> Execution<'a> {
    pub fn new(test: &'a Test<'a>, recordings: Option<&'a mut Vec<Recording>>) -> Self {
        Self { test, recordings, castopt_has_run: false }
    }

    /// Runs the RUN lines until one fails, and returns the report on that one.
    pub fn run(mut self) -> Result<Option<String>, Diagnostic> {
        for line in &self.test.script.lines {
            let blame = |cause: String| {
                let place = self.test.source.excerpt(line.place);
                Diagnostic::new(format!("RUN line failed: {cause}"), place)
            };
            match self.line(&line.pipelines) {
                Ok(None) => {}
                Ok(Some((cause, log))) => {
                    return Ok(Some(format!("{}{}", blame(cause), log.as_bstr())));
                }
                Err(error) => return Err(blame(error.to_string())),
            }
        }
        Ok(None)
    }

    /// If the line fails: why, and what its commands wrote to standard error.
    fn line(&mut self, pipelines: &[Pipeline]) -> io::Result<Option<(String, Vec<u8>)>> {
        let mut log = self.nameless_file()?;
        let mut failure = None;
        for pipeline in pipelines {
            if pipeline.condition.is_none_or(|success| success == failure.is_none()) {
                failure = self.pipeline(&pipeline.commands, &log)?;
            }
        }
        let Some(cause) = failure else { return Ok(None) };
        let mut text = Vec::new();
        log.rewind()?;
        log.read_to_end(&mut text)?;
        Ok(Some((cause, text)))
    }

    /// Why the first command that fails does so. Like lit, this fails if any command does.
    fn pipeline(&mut self, commands: &[Command], log: &File) -> io::Result<Option<String>> {
        let mut pipe = self.nameless_file()?;
        for command in commands {
            let output = self.nameless_file()?;
            pipe.rewind()?;
            let mut streams = [pipe, output.try_clone()?, log.try_clone()?];
            for redirection in &command.redirections {
                if let Err(error) = self.redirect(&mut streams, redirection) {
                    return Ok(Some(error.to_string()));
                }
            }
            let (name, status) = match &command.program {
                Program::Castopt(arguments) => ("castopt", self.castopt(arguments, streams)?),
                Program::FileCheck(call) => {
                    ("FileCheck", Some(self.filecheck(call, command, streams).into()))
                }
            };
            match (status, command.negated) {
                (None | Some(PANIC), _) => return Ok(Some(format!("{name} crashed"))),
                (Some(0), true) => return Ok(Some(format!("{name} succeeded after `not`"))),
                (Some(0), false) | (Some(_), true) => pipe = output,
                (Some(status), false) => {
                    return Ok(Some(format!("{name} exited with status {status}")));
                }
            }
        }
        Ok(None)
    }

    fn nameless_file(&self) -> io::Result<File> {
        tempfile::tempfile_in(self.test.places.scratch())
    }

    fn redirect(&self, streams: &mut [File; 3], redirection: &Redirection) -> io::Result<()> {
        let open = |path: &Path, options: &std::fs::OpenOptions| {
            options.open(self.test.places.folder().join(path)).map_err(|error| {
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

    /// The exit status, unless a signal ended the program.
    fn castopt(&mut self, arguments: &[OsString], streams: [File; 3]) -> io::Result<Option<i32>> {
        self.castopt_has_run = true;
        let [stdin, stdout, stderr] = streams;
        let mut command = process::Command::new(&self.test.runner.castopt);
        command.args(arguments).current_dir(self.test.places.folder()).env("NO_COLOR", "1");
        Ok(command.stdin(stdin).stdout(stdout).stderr(stderr).status()?.code())
    }

    fn filecheck(&mut self, call: &Invocation, command: &Command, streams: [File; 3]) -> u8 {
        let Test { places, source, .. } = self.test;
        let is_test = |path: &Path| places.folder().join(path) == places.test;
        let reads_test = call.input_file.as_deref().is_some_and(is_test)
            || command
                .redirections
                .iter()
                .any(|r| matches!(r, Redirection::Read(path) if is_test(path)));
        let [stdin, _, stderr] = streams;
        let mut files = call.read_files(places.folder(), stdin);
        if let Ok((checks, input)) = &mut files {
            if self.castopt_has_run && !reads_test {
                input.bytes = echo::remove_comments(&input.bytes, &source.bytes);
            }
            if is_test(&call.check_file) {
                checks.name.clone_from(&source.name);
                if let Some(recordings) =
                    self.recordings.as_mut().filter(|_| !command.negated && !reads_test)
                {
                    recordings
                        .push(Recording { options: call.options.clone(), input: input.clone() });
                    return 0;
                }
            }
        }
        if command.redirections.iter().all(|r| matches!(r, Redirection::Read(_))) {
            call.judge(files, stderr)
        } else {
            call.judge(files, anstream::StripStream::new(stderr))
        }
    }
}
