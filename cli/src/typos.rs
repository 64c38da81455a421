//! The slips in a call that clap cannot name.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use castopt_ir::text::nearest;
use clap::error::ErrorKind;
use clap::{Command, Subcommand};

use crate::failure::WrongCall;

/// The argument, if it is a plain word that names no file.
fn stray_word(argument: &Path) -> Option<&str> {
    let is_word = |word: &&str| word.bytes().all(|byte| byte.is_ascii_alphabetic());
    argument.to_str().filter(|word| is_word(word) && !argument.exists())
}

/// Refuses a mistyped subcommand, which clap would take for a file.
pub fn check_subcommand<C: Subcommand>(arguments: &[OsString]) -> Result<(), WrongCall> {
    let first = arguments.get(1).and_then(|first| stray_word(first.as_ref()));
    let Some(word) = first.filter(|word| !C::has_subcommand(word)) else { return Ok(()) };
    let command = C::augment_subcommands(Command::new(""));
    let names = command.get_subcommands().map(Command::get_name).chain(["help", "--version"]);
    nearest(word, names).filter(|&name| name != word).map_or(Ok(()), |name| {
        Err(WrongCall(format!("there is no subcommand or file `{word}`; did you mean `{name}`?")))
    })
}

/// Refuses a subcommand, or the format of `--remarks`, that clap has taken for one of `files`.
pub fn check_files<C: Subcommand>(files: &[PathBuf]) -> Result<(), WrongCall> {
    files.iter().filter_map(|file| stray_word(file)).try_for_each(|word| {
        Err(WrongCall(match word {
            "json" | "text" => {
                format!("there is no file `{word}`; did you mean `--remarks={word}`?")
            }
            _ if C::has_subcommand(word) => format!("the subcommand `{word}` goes before all else"),
            _ => return Ok(()),
        }))
    })
}

/// Refuses a long flag with one dash, as opt takes them, if that is why clap gave `error`.
pub fn check_dashes(
    error: &clap::Error,
    arguments: &[OsString],
    mut top: Command,
) -> Result<(), WrongCall> {
    top.build();
    let command = arguments.get(1).and_then(|first| top.find_subcommand(first)).unwrap_or(&top);
    let flags = || command.get_arguments().filter_map(|arg| arg.get_long());
    let mut words = arguments.iter().filter_map(|word| word.to_str()?.strip_prefix('-'));
    let slip = words.find_map(|word| {
        let word = word.split('=').next().filter(|word| !word.starts_with('-'))?;
        Some((word, nearest(word, flags())?))
    });
    slip.filter(|_| error.kind() == ErrorKind::UnknownArgument).map_or(Ok(()), |(word, flag)| {
        Err(WrongCall(format!("there is no flag `-{word}`; did you mean `--{flag}`?")))
    })
}
