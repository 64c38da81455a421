//! The examples in the manual and in `--help` do what they say.
//!
//! Each page runs in a scratch folder of its own.
//!
//! - In a `console` block, `$ cat NAME` makes a file of the lines below it, if there is none. A
//!   command that starts with `castopt` must print the lines below it, where `...` is any text.
//! - An `llvm` block whose first line is `; NAME.ll` makes that file. One with RUN lines must pass.
//! - In an `sh` block, no line that starts with `castopt` may be a wrong call.

use std::fs;

use crate::{Folder, Run, castopt, workspace};

#[test]
fn the_examples_of_every_page_work() {
    let docs = fs::read_dir(workspace("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = fs::read_dir(workspace("")).unwrap().map(|entry| entry.unwrap().path()).chain(docs);
    let mut commands = 0;
    for page in pages.filter(|path| path.extension().is_some_and(|it| it == "md")) {
        println!("{}", page.display());
        let (text, folder) = (fs::read_to_string(&page).unwrap(), Folder::with(&[]));
        for block in text.replace('\r', "").split("\n```").skip(1).step_by(2) {
            match block.split_once('\n').unwrap_or_default() {
                ("console", session) => commands += replay(&folder, session),
                ("llvm", code) => save_and_test(&folder, code),
                ("sh", script) => assert_right_calls(script),
                _ => {}
            }
        }
    }
    assert!(commands >= 10, "only {commands} examples were found");
}

#[test]
fn the_examples_of_every_help_text_are_right_calls() {
    for (subcommand, help) in help_texts() {
        assert_right_calls(help.split_once("Examples:").expect(&subcommand).1);
    }
}

#[test]
fn the_manual_names_every_subcommand_and_flag() {
    let read = |page| fs::read_to_string(workspace(page)).unwrap();
    let manual =
        ["docs/command-line.md", "docs/extract.md", "docs/testing.md", "docs/verifying.md"]
            .map(read)
            .concat();
    // The flags of `filecheck` are LLVM's.
    for (subcommand, help) in help_texts().into_iter().filter(|(name, _)| name != "filecheck") {
        assert!(manual.contains(&format!("castopt {subcommand}")), "{subcommand}");
        let words = help.split(|c: char| !c.is_ascii_lowercase() && c != '-');
        for flag in words.filter(|word| word.starts_with("--")) {
            assert!(manual.contains(flag), "castopt {subcommand} {flag}");
        }
    }
}

/// Each subcommand's name and help, and the main job's.
fn help_texts() -> Vec<(String, String)> {
    let help = castopt("--help").output();
    let rows = help.lines().skip_while(|&line| line != "Commands:").skip(1);
    let rows = rows.filter(|row| !row.starts_with("   "));
    let names = rows.map_while(|row| row.split_whitespace().next()).filter(|&name| name != "help");
    let text = |name: &str| (name.to_owned(), castopt(&format!("{name} --help")).output());
    names.chain([""]).map(text).collect()
}

/// Runs the commands of a session, and counts them.
fn replay(folder: &Folder, session: &str) -> usize {
    let mut commands = 0;
    for step in format!("\n{session}").split("\n$ ").skip(1) {
        let (command, shown) = step.split_once('\n').unwrap_or((step, ""));
        let cat = command.strip_prefix("cat ").map(|name| folder.path(name));
        if let Some(new) = cat.as_ref().filter(|path| !path.exists()) {
            fs::write(new, format!("{}\n", shown.trim_end())).unwrap();
        } else if cat.is_some() || command.starts_with("castopt") {
            let printed = folder.shell(&format!("exec 2>&1; {command}")).out;
            assert!(fits(printed.trim_end(), shown.trim_end()), "$ {command}\n{printed}");
            commands += 1;
        }
    }
    commands
}

/// Whether `shown` is `printed`, with any text left out at each `...`.
fn fits(printed: &str, shown: &str) -> bool {
    let Some((start, rest)) = shown.split_once("...") else { return printed == shown };
    printed.strip_prefix(start).is_some_and(|printed| {
        (0..=printed.len()).filter_map(|skip| printed.get(skip..)).any(|end| fits(end, rest))
    })
}

fn save_and_test(folder: &Folder, code: &str) {
    let name = code.lines().next().and_then(|line| line.strip_prefix("; "));
    let name = name.filter(|name| name.ends_with(".ll") || name.ends_with(".ir"));
    let name = name.filter(|name| !name.contains(' ')).unwrap_or("example.ir");
    fs::write(folder.path(name), format!("{code}\n")).unwrap();
    if code.contains("; RUN:") {
        folder.castopt(&format!("test {name}")).output();
    }
}

fn assert_right_calls(script: &str) {
    for line in script.lines().map(str::trim).filter(|line| line.starts_with("castopt ")) {
        // Only the call itself, without what the shell would do around it.
        let words = shlex::split(line).expect(line).into_iter().skip(1);
        let is_argument = |word: &String| !["|", "<", ">", "2>", "&&", "||"].contains(&&**word);
        let run = Run::of(Folder::with(&[]).command("").args(words.take_while(is_argument)));
        // `filecheck` gives 2 for a missing file too.
        assert!(run.status != 2 || run.err.contains("cannot read"), "{line}\n{}", run.err);
    }
}
