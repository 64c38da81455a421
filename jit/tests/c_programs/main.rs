//! C programs print the same in the `run` example as natively.

mod support;

use anyhow::Result;
use duct::cmd;

use support::{Program, example, output, package};

/// Checks each of the two forms, with `flags`.
fn check(program: &Program, flags: &[&str], args: &[&str]) -> Result<()> {
    let run = example("run", "dev")?;
    let expected = output(&cmd(&program.native, args).stdin_path(&program.input))?;
    assert!(expected.lines().count() > 5);
    for (form, file) in &program.forms {
        let all = [flags, &[&file.to_string_lossy()], args].concat().join("\n");
        let found = output(&cmd(&run, all.lines()).stdin_path(&program.input))?;
        assert_eq!(found, expected, "in {form} form, with {flags:?}");
    }
    Ok(())
}

#[test]
#[ignore = "needs clang and opt"]
fn a_tour_of_c() -> Result<()> {
    let program = Program::new(include_str!("tour.c"), &[], package().join("Cargo.toml"))?;
    check(&program, &[], &["one", "t w o"])?;
    check(&program, &["--no-fold"], &[])
}

#[test]
#[ignore = "needs clang, opt and the corpus's sources"]
fn zstd() -> Result<()> {
    check(&Program::zstd()?, &[], &["short"])
}
