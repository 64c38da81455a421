//! `missed`: the folds that users asked LLVM for, each an `@src` with its better `@tgt`.

use anyhow::{Context, Result};

use crate::census::{self, Function};
use crate::report::Table;
use crate::{Bench, paths};

/// The folders of cases. castopt must match every file.
const FOLDERS: [&str; 2] = ["reports/missed", "cases/missed"];

/// The command line of `missed`.
#[derive(clap::Args)]
pub struct Args {
    /// Print what castopt leaves, and the `@tgt`, where it falls short
    #[arg(long)]
    show: bool,
}

fn function(module: &[u8], name: &str) -> Result<Function> {
    let found = census::functions(module).into_iter().find(|it| it.name == name);
    found.with_context(|| format!("no @{name}"))
}

/// Runs `missed`.
pub fn run(bench: &Bench, args: &Args) -> Result<()> {
    let mut table = Table::new(&["file", "casts in @src", "in @tgt", "castopt leaves", "matched"]);
    let mut behind = Vec::new();
    let files = FOLDERS.iter().map(|folder| paths::ir_files(&paths::shared(folder)));
    for path in files.collect::<Result<Vec<_>>>()?.concat() {
        let (name, text) = (paths::stem(&path), paths::read(&path)?);
        let (source, target) = (function(&text, "src")?, function(&text, "tgt")?);
        let ours = function(&bench.castopt.fold(&text).context(name.clone())?, "src")?;
        let matched = ours.casts <= target.casts;
        if args.show && !matched {
            println!("; ---- {name}\n{}\n{}", ours.text, target.text);
        }
        let verdict = if matched { "yes" } else { "no" };
        table.row(&[&name, &source.casts, &target.casts, &ours.casts, &verdict]);
        behind.extend((!matched).then_some(name));
    }
    println!("{table}");
    bench.targets.none("no file keeps more casts than its @tgt", &behind);
    Ok(())
}
