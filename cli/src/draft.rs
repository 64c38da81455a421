//! A temporary file that takes its target's place at once, when it is whole.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use tempfile::{NamedTempFile, TempPath};

/// Opens what is there already, to write at its end.
pub fn open_old(path: &Path) -> Result<File> {
    let old = fs::metadata(path)?;
    ensure!(!old.is_dir(), "it is a folder");
    ensure!(!old.permissions().readonly(), "it is read-only");
    Ok(File::options().append(true).open(path)?)
}

/// `path`, and then what each symbolic link points to, whether or not that exists.
pub fn links(path: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    /// As many as Linux follows.
    const MAX_LINKS: usize = 40;
    let follow = |link: &PathBuf| Some(folder_of(link).join(fs::read_link(link).ok()?));
    std::iter::successors(Some(path.to_owned()), follow).take(MAX_LINKS + 1)
}

/// Replaces the file at `path`, all at once.
pub fn replace(path: &Path, text: &[u8]) -> Result<()> {
    let mut draft = Draft::new(path)?;
    draft.file.write_all(text)?;
    draft.persist()
}

/// A file beside its target, which goes when it is dropped.
pub struct Draft {
    pub file: File,
    /// Where the system allows, it has no name until it is whole, so a killed run leaves nothing.
    name: Option<TempPath>,
    target: PathBuf,
    allotted: u64,
}

impl Draft {
    pub fn new(path: &Path) -> Result<Self> {
        // Renaming would take no notice of the file's own permissions.
        let old = if path.exists() { Some(open_old(path)?.metadata()?) } else { None };
        // A symbolic link stays one.
        let target = links(&std::path::absolute(path)?).last().unwrap_or_default();
        ensure!(!target.is_symlink(), "its symbolic links go round in a circle");
        let (file, name) = match unnamed::create(folder_of(&target)) {
            Ok(file) => (file, None),
            Err(_) => {
                let (file, name) = beside(&target, |name| File::create_new(name))?.into_parts();
                (file, Some(name))
            }
        };
        if let Some(old) = old {
            // Only root may give a file away; for anyone else the new one is their own.
            #[cfg(unix)]
            {
                use std::os::unix::fs::{MetadataExt, fchown};
                _ = fchown(&file, Some(old.uid()), Some(old.gid()));
            }
            file.set_permissions(old.permissions())?;
        }
        Ok(Self { file, name, target, allotted: 0 })
    }

    /// Asks for room for `len` more bytes. If there is none, writing will say so.
    pub fn allot(&mut self, len: usize) {
        #[cfg(target_os = "linux")]
        {
            use rustix::fs::{FallocateFlags, fallocate};
            _ = fallocate(&self.file, FallocateFlags::empty(), self.allotted, len as u64);
        }
        self.allotted += len as u64;
    }

    /// Puts the file in its target's place.
    pub fn persist(self) -> Result<()> {
        let name = match self.name {
            Some(name) => name,
            None => beside(&self.target, |name| unnamed::link(&self.file, name))?.into_temp_path(),
        };
        Ok(name.persist(&self.target).map_err(|failure| failure.error)?)
    }
}

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

/// Has `make` put a file under a new hidden name in the folder of `target`.
fn beside<T>(
    target: &Path,
    make: impl FnMut(&Path) -> io::Result<T>,
) -> io::Result<NamedTempFile<T>> {
    tempfile::Builder::new().prefix(".castopt").make_in(folder_of(target), make)
}

#[cfg(target_os = "linux")]
mod unnamed {
    use std::fs::File;
    use std::io;
    use std::os::fd::AsRawFd;
    use std::path::Path;

    use rustix::fs::{AtFlags, CWD, Mode, OFlags, linkat, open};

    const OPEN_FILES: &str = "/proc/self/fd";

    pub fn create(folder: &Path) -> io::Result<File> {
        Path::new(OPEN_FILES).metadata()?;
        let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
        Ok(open(folder, flags, Mode::from(0o666))?.into())
    }

    pub fn link(file: &File, name: &Path) -> io::Result<()> {
        let handle = format!("{OPEN_FILES}/{}", file.as_raw_fd());
        Ok(linkat(CWD, handle, CWD, name, AtFlags::SYMLINK_FOLLOW)?)
    }
}

#[cfg(not(target_os = "linux"))]
mod unnamed {
    use std::fs::File;
    use std::io;
    use std::path::Path;

    pub fn create(_: &Path) -> io::Result<File> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn link(_: &File, _: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
