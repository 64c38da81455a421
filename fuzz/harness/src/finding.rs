//! What the fuzzer hands over: a small `.ir` test that says what is wrong and how to see it again.

use std::hash::BuildHasher;
use std::path::{Path, PathBuf};
use std::{fmt, fs, io};

use rustc_hash::FxBuildHasher;

/// The kinds of finding. Only the first fails a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// castopt, or the interpreter, is at fault.
    Failure,
    /// opt gives a wrong result, or aborts.
    OptFault,
    /// opt leaves fewer casts than castopt.
    Missed,
}

/// A reduced input, with its story.
#[derive(Clone, Debug)]
pub struct Finding {
    /// Who is at fault.
    pub kind: Kind,
    /// What was found, in a line. Findings with one title are most likely one fault.
    pub title: String,
    /// The counterexample, the output and the like.
    pub details: String,
    /// The commands of the test, which fails for as long as the fault is there.
    pub run: String,
    /// The command that shows it again, given its file.
    pub repeat: &'static str,
    /// The input.
    pub input: Vec<u8>,
}

impl Finding {
    /// Writes the finding into its kind's folder under `folder`, and says where.
    pub fn save(&self, folder: &Path) -> io::Result<PathBuf> {
        let folder = folder.join(match self.kind {
            Kind::Failure => "castopt",
            Kind::OptFault => "opt",
            Kind::Missed => "missed",
        });
        let words = self.title.split(|c: char| !c.is_ascii_alphanumeric());
        let words: Vec<_> = words.filter(|word| !word.is_empty()).take(10).collect();
        let hash = FxBuildHasher.hash_one(&self.title) as u16;
        let path = folder.join(format!("{}-{hash:04x}.ir", words.join("-").to_lowercase()));
        let Self { repeat, run, .. } = self;
        let commands = format!("; Repeat with: {repeat} {}\n; RUN: {run}\n", path.display());
        fs::create_dir_all(folder)?;
        fs::write(&path, [self.header().as_bytes(), commands.as_bytes(), &self.input].concat())?;
        Ok(path)
    }

    fn header(&self) -> String {
        let lines = [self.title.as_str(), ""].into_iter().chain(self.details.lines()).chain([""]);
        lines.map(|line| format!("{}\n", format!("; {line}").trim_end())).collect()
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.header(), String::from_utf8_lossy(&self.input))
    }
}

/// The definitions in a module's text, without its comments and declarations.
pub(crate) fn definitions(module: &str) -> String {
    let lines = module.lines().skip_while(|line| !line.starts_with("define"));
    let is_noise = |line: &str| {
        line.is_empty()
            || line.starts_with(';')
            || line.starts_with("declare")
            || line.starts_with("attributes")
    };
    lines.filter(|line| !is_noise(line)).flat_map(|line| [line, "\n"]).collect()
}
