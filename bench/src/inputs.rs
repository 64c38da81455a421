//! The files on which castopt is compared with opt, in groups that share a target.

use std::path::PathBuf;

use anyhow::{Result, ensure};

use crate::corpus::{Form, Program, Selection};
use crate::paths;

/// Files whose figures are summed or averaged together.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Group {
    /// One form of the corpus.
    Corpus(Form),
    /// Numba's kernels.
    Numba,
    /// One file of ten lines, where starting up is all the work.
    TenLines,
    /// Files named on the command line.
    Given,
}

impl Group {
    /// The name in reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::Corpus(form) => form.name(),
            Self::Numba => "numba",
            Self::TenLines => "ten-lines",
            Self::Given => "given files",
        }
    }
}

/// A file to compare on.
pub struct Input {
    pub name: String,
    pub path: PathBuf,
    pub group: Group,
    /// Whether it has the same instructions as another input, so that totals leave it out.
    pub repeats: bool,
}

impl Input {
    fn new(path: PathBuf, group: Group) -> Self {
        Self { name: paths::stem(&path), path, group, repeats: false }
    }
}

/// The inputs, as named on the command line.
#[derive(clap::Args)]
pub struct Inputs {
    /// Files or folders to use in place of the corpus, `numba` and `ten-lines`
    #[arg(conflicts_with = "only")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    selection: Selection,
}

impl Inputs {
    /// Whether `group` is there in full, so that its target applies.
    pub fn covers(&self, group: Group) -> bool {
        self.paths.is_empty() && self.selection.has(group.name())
    }

    /// The chosen inputs, group by group.
    pub fn list(&self) -> Result<Vec<Input>> {
        let mut inputs = Vec::new();
        for path in &self.paths {
            inputs
                .extend(paths::ir_files(path)?.into_iter().map(|it| Input::new(it, Group::Given)));
        }
        if self.paths.is_empty() {
            for module in self.selection.build()? {
                let input = Input::new(module.path(), Group::Corpus(module.form));
                inputs.push(Input { repeats: module.program == Program::LuaDebug, ..input });
            }
        }
        if self.covers(Group::Numba) {
            let kernels = paths::ir_files(&paths::shared("numba"))?;
            inputs.extend(kernels.into_iter().map(|it| Input::new(it, Group::Numba)));
        }
        if self.covers(Group::TenLines) {
            inputs.push(Input::new(paths::workload("ten-lines.ll"), Group::TenLines));
        }
        ensure!(!inputs.is_empty(), "no input matches");
        Ok(inputs)
    }
}
