//! The slips in a call that clap cannot name.

use std::ffi::OsString;
use std::path::Path;

use castopt_ir::text::nearest;
use clap::error::ErrorKind;
use clap::{Command, Subcommand};

use crate::failure::WrongCall;

/// Refuses a mistyped subcommand, which clap would take for a file.
pub fn check_subcommand<C: Subcommand>(arguments: &[OsString]) -> Result<(), WrongCall> {
    let is_suspect = |word: &&str| {
        word.bytes().all(|byte| byte.is_ascii_alphabetic())
            && !C::has_subcommand(word)
            && !Path::new(word).exists()
    };
    let Some(word) = arguments.get(1).and_then(|first| first.to_str()).filter(is_suspect) else {
        return Ok(());
    };
    let command = C::augment_subcommands(Command::new(""));
    let names = command.get_subcommands().map(Command::get_name).chain(["help"]);
    nearest(word, names).filter(|&name| name != word).map_or(Ok(()), |name| {
        Err(WrongCall(format!("there is no subcommand or file `{word}`; did you mean `{name}`?")))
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
