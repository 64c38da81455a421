//! The folders of the pass import one way only.

use std::fs;
use std::path::Path;

/// Each may import those before it.
const LAYERS: [&str; 6] = ["graph", "analysis", "engine", "mechanisms", "rules", "optimizer"];

#[test]
fn no_folder_imports_one_above_it() {
    for (index, layer) in LAYERS[..5].iter().enumerate() {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(layer);
        let entries = walkdir::WalkDir::new(folder).into_iter().map(Result::unwrap);
        for file in entries.filter(|entry| entry.file_type().is_file()) {
            let text = fs::read_to_string(file.path()).unwrap();
            let imports = |above: &&&str| text.contains(&format!("crate::{above}"));
            assert_eq!(LAYERS[index + 1..].iter().find(imports), None, "{}", file.path().display());
        }
    }
}
