//! `castopt completions`: writes a shell's completion script.

use std::io::{self, Write};
use std::process::ExitCode;

use clap_complete::Shell;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  source <(castopt completions bash)
  castopt completions zsh > ~/.zfunc/_castopt
  castopt completions fish > ~/.config/fish/completions/castopt.fish")]
pub struct Args {
    /// The shell
    shell: Shell,
}

/// Runs the subcommand for the whole command line, `command`.
pub fn run(args: &Args, mut command: clap::Command) -> anyhow::Result<ExitCode> {
    // The generator panics if it cannot write, so it never sees the real output.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command, "castopt", &mut script);
    io::stdout().write_all(&script)?;
    Ok(ExitCode::SUCCESS)
}
