//! The binary as people call it: its arguments, messages and exit statuses.

mod explain;
mod extract;
mod files;
mod in_place;
#[cfg(unix)]
mod manual;
mod many;
#[cfg(target_os = "linux")]
mod processes;
mod reports;
mod rules;
mod run;
mod table;
mod testing;
mod usage;
mod verify;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

const PAIR: &str = "\
define i32 @f(i8 %x) {
  %half = zext i8 %x to i16
  %wide = sext i16 %half to i32
  ret i32 %wide
}
";

const FOLDED: &str = "\
define i32 @f(i8 %x) {
  %wide = zext i8 %x to i32
  ret i32 %wide
}
";

/// A path from the root of the workspace.
fn workspace(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

/// A scratch folder to run castopt in.
struct Folder(TempDir);

impl Folder {
    fn with(files: &[(&str, &str)]) -> Self {
        let folder = Self(TempDir::with_prefix("with space").unwrap());
        files.iter().for_each(|(name, text)| fs::write(folder.path(name), text).unwrap());
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// A call whose arguments are split as a shell would.
    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_castopt"));
        command.current_dir(&self.0).env_clear().args(shlex::split(arguments).unwrap());
        command
    }

    fn castopt(&self, arguments: &str) -> Run {
        Run::of(&mut self.command(arguments))
    }

    /// Runs a script that finds castopt and the usual tools on its path.
    #[cfg(unix)]
    fn shell(&self, script: &str) -> Run {
        let binaries = Path::new(env!("CARGO_BIN_EXE_castopt")).parent().unwrap();
        let path = format!("{}:/usr/bin:/bin", binaries.display());
        let mut command = Command::new("/bin/sh");
        Run::of(command.args(["-c", script]).current_dir(&self.0).env_clear().env("PATH", path))
    }
}

fn castopt(arguments: &str) -> Run {
    Folder::with(&[]).castopt(arguments)
}

/// What a call did.
#[derive(Debug)]
struct Run {
    status: i32,
    out: String,
    err: String,
}

impl Run {
    fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let status = output.status.code().expect("no signal ends castopt");
        Self { status, out: text(&output.stdout), err: text(&output.stderr) }
    }

    /// The standard output of a call that succeeded with nothing to say.
    #[track_caller]
    fn output(self) -> String {
        assert_eq!((self.status, &*self.err), (0, ""));
        self.out
    }

    #[track_caller]
    fn assert_fails(&self, status: i32, message: &str) {
        assert!(self.status == status && self.err.contains(message), "no `{message}` in {self:#?}");
    }
}
