//! Replaces a test on disk.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use bstr::ByteSlice;
use tempfile::NamedTempFile;

/// Replaces the file at `path`, all at once, with `text` in the encoding of its `old` bytes.
pub fn save(path: &Path, old: &[u8], text: &[u8]) -> io::Result<()> {
    let path = fs::canonicalize(path)?;
    let permissions = fs::metadata(&path)?.permissions();
    if permissions.readonly() {
        return Err(io::ErrorKind::PermissionDenied.into());
    }
    let mut file = NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
    file.write_all(&encode_like(old, text))?;
    file.as_file().set_permissions(permissions)?;
    file.persist(path)?;
    Ok(())
}

fn encode_like(old: &[u8], text: &[u8]) -> Vec<u8> {
    let marked = || ["\u{feff}".as_bytes(), text].concat();
    let utf16 = |bytes: fn(u16) -> [u8; 2]| {
        marked().to_str_lossy().encode_utf16().flat_map(bytes).collect()
    };
    match old {
        [0xef, 0xbb, 0xbf, ..] => marked(),
        [0xff, 0xfe, ..] => utf16(u16::to_le_bytes),
        [0xfe, 0xff, ..] => utf16(u16::to_be_bytes),
        _ => text.to_vec(),
    }
}
