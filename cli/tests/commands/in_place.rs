//! `--in-place`.

use std::fs::{self, File};
use std::time::SystemTime;

use crate::{FOLDED, Folder, PAIR};

#[test]
fn the_run_goes_on_past_bad_files() {
    let bad = PAIR.replace("sext", "setx");
    let folder = Folder::with(&[("a.ll", PAIR), ("bad.ll", &bad), ("b c.ll", PAIR)]);
    let run = folder.castopt("--in-place a.ll bad.ll missing.ll . 'b c.ll'");
    for message in ["bad.ll:3:11: error", "`missing.ll`", "folder", "3 of 5 files"] {
        run.assert_fails(1, message);
    }
    assert_eq!(["a.ll", "bad.ll", "b c.ll"].map(|name| folder.read(name)), [FOLDED, &bad, FOLDED]);
    assert_eq!((&*run.out, fs::read_dir(folder.path("")).unwrap().count()), ("", 3));
}

#[test]
fn a_file_with_nothing_to_fold_is_not_touched() {
    let folder = Folder::with(&[("a.ll", FOLDED)]);
    let file = || File::options().write(true).open(folder.path("a.ll")).unwrap();
    file().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    assert_eq!(folder.castopt("-i a.ll").output(), "");
    assert_eq!(file().metadata().unwrap().modified().unwrap(), SystemTime::UNIX_EPOCH);
}

#[test]
#[cfg(unix)]
fn links_and_permissions_stay_and_an_open_file_keeps_its_old_text() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let folder = Folder::with(&[("a.ll", PAIR), ("locked.ll", PAIR)]);
    for (name, mode) in [("a.ll", 0o640), ("locked.ll", 0o444)] {
        fs::set_permissions(folder.path(name), fs::Permissions::from_mode(mode)).unwrap();
    }
    symlink("a.ll", folder.path("link.ll")).unwrap();
    let old = File::open(folder.path("a.ll")).unwrap();
    folder.castopt("-i locked.ll link.ll").assert_fails(1, "`locked.ll`: it is read-only");

    assert_eq!([folder.read("a.ll"), folder.read("locked.ll")], [FOLDED, PAIR]);
    assert!(folder.path("link.ll").is_symlink());
    assert_eq!(fs::metadata(folder.path("a.ll")).unwrap().permissions().mode() & 0o777, 0o640);
    assert_eq!(std::io::read_to_string(old).unwrap(), PAIR);
}

#[test]
fn a_call_that_could_lose_text_is_refused() {
    let folder = Folder::with(&[("a.ll", PAIR), ("b.ll", PAIR)]);
    for (call, message) in [
        ("a.ll b.ll", "several files need --in-place"),
        ("a.ll b.ll -o out.ll", "-o takes the text of one file"),
        ("--in-place", "not standard input"),
        ("--in-place a.ll -", "not standard input"),
        ("--in-place a.ll -o b.ll", "cannot be used with"),
        ("--in-place a.ll --diff", "cannot be used with"),
    ] {
        folder.castopt(call).assert_fails(2, message);
    }
    assert_eq!([folder.read("a.ll"), folder.read("b.ll")], [PAIR; 2]);
}
