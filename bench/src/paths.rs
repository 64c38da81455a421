//! Where the workspace, the corpus and the shared inputs are.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use walkdir::WalkDir;

/// The root of the workspace.
pub fn workspace() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("the crate is in the workspace")
}

/// A path in the ignored folder that holds the corpus, its sources and the cache.
pub fn corpus(name: &str) -> PathBuf {
    workspace().join("bench/corpus").join(name)
}

/// One of the programs and scripts that give the corpus something to do.
pub fn workload(name: &str) -> PathBuf {
    workspace().join("bench/workloads").join(name)
}

/// A path in the folder of outside test suites, beside the workspace.
pub fn shared(name: &str) -> PathBuf {
    workspace().with_file_name("shared").join(name)
}

/// The IR files that `path` names, in order: itself, or all those below it.
pub fn ir_files(path: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in WalkDir::new(path).follow_links(true).sort_by_file_name() {
        let entry = entry?;
        let is_ir = entry.path().extension().is_some_and(|it| it == "ll" || it == "ir");
        if entry.file_type().is_file() && (is_ir || entry.depth() == 0) {
            files.push(entry.into_path());
        }
    }
    Ok(files)
}

/// The file's name without its folder and extension.
pub fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

/// Reads a file, naming it on failure.
pub fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).with_context(|| format!("cannot read {}", path.display()))
}

/// Writes a file whole or not at all, so that an interrupted run leaves nothing half built.
pub fn write(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    let path = std::path::absolute(path)?;
    let folder = path.parent().context("a file has a folder")?;
    fs::create_dir_all(folder)?;
    let mut file = tempfile::Builder::new().make_in(folder, |path| fs::File::create_new(path))?;
    file.write_all(contents.as_ref())?;
    file.persist(&path).with_context(|| format!("cannot write {}", path.display()))?;
    Ok(())
}
