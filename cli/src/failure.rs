//! Tells of an error, and gives its exit status.

use std::ffi::OsString;
use std::fmt;
use std::io;
use std::process::ExitCode;

use clap::builder::styling::AnsiColor;

use crate::files::BadInput;
use crate::terminal::{Palette, printable_lines, tell};

/// Arguments that clap accepts, but that make no sense.
#[derive(Debug)]
pub struct WrongCall(pub String);

impl fmt::Display for WrongCall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}\n\nFor more information, try '--help'.", self.0)
    }
}

impl std::error::Error for WrongCall {}

/// Writes an error to standard error, unless it is only a closed pipe.
pub fn report(error: &anyhow::Error) -> ExitCode {
    if is_closed_pipe(error) {
        return ExitCode::SUCCESS;
    }
    let red = Palette::for_stream(&io::stderr()).of(AnsiColor::Red.on_default().bold());
    let label = format!("{red}error:{red:#}");
    tell(&match error.downcast_ref::<BadInput>() {
        Some(report) => format!("{report}\n").replacen("error:", &label, 1),
        None => format!("{label} {}", printable_lines(&format!("{error:#}"))),
    });
    ExitCode::from(if error.is::<WrongCall>() { 2 } else { 1 })
}

/// Whether the reader of our output has gone, as `head` does once it has seen enough.
pub fn is_closed_pipe(error: &anyhow::Error) -> bool {
    let mut causes = error.chain().filter_map(|cause| cause.downcast_ref::<io::Error>());
    causes.any(|cause| cause.kind() == io::ErrorKind::BrokenPipe)
}

/// Ends the run with clap's message, which may quote an argument as it is.
pub fn exit_with(error: &clap::Error, arguments: &[OsString]) -> ! {
    let has_control = |argument: &OsString| argument.to_string_lossy().contains(char::is_control);
    if error.use_stderr() && arguments.iter().any(has_control) {
        tell(&printable_lines(&error.to_string()));
        std::process::exit(error.exit_code());
    }
    error.exit()
}
