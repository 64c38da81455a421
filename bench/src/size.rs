//! `size`: the bytes of machine code that llc makes, with and without castopt.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use anyhow::{Context, Result};
use duct::cmd;
use rayon::prelude::*;

use crate::corpus::{Module, Program, Selection};
use crate::report::{Table, ratio};
use crate::{Bench, tools};

/// The most that a program may grow at `-O2`, in percent.
const GROWTH: f64 = 0.5;

/// The command line of `size`.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
    /// llc's optimization levels
    #[arg(short = 'O', value_name = "LEVEL", value_delimiter = ',', default_value = "0,2")]
    levels: Vec<u8>,
    /// List the N functions of each module that grow most
    #[arg(long, value_name = "N")]
    worst: Option<usize>,
}

/// The bytes of each function.
pub type Sizes = BTreeMap<String, usize>;

/// The sizes of the functions in an `object` file.
pub fn sizes(object: &[u8]) -> Result<Sizes> {
    let nm = cmd!("llvm-nm-22", "--defined-only", "--portability", "--radix=d", "-");
    let symbols = tools::stdout(&nm.stdin_bytes(object)).context("llvm-nm-22 failed")?;
    Ok(String::from_utf8_lossy(&symbols).lines().filter_map(function_size).collect())
}

/// Reads a line of `nm`, if it is about code.
fn function_size(line: &str) -> Option<(String, usize)> {
    match line.rsplitn(4, ' ').collect::<Vec<_>>()[..] {
        [size, _, "T" | "t" | "W", name] => Some((name.to_owned(), size.parse().ok()?)),
        _ => None,
    }
}

/// One module at one level.
struct Code {
    name: String,
    level: u8,
    before: Sizes,
    after: Sizes,
}

impl Code {
    fn of(bench: &Bench, module: Module, level: u8) -> Result<Self> {
        let text = module.read()?;
        let before = sizes(&tools::llc(level, &text)?)?;
        let after = sizes(&tools::llc(level, &bench.castopt.fold(&text)?)?)?;
        Ok(Self { name: format!("{module} -O{level}"), level, before, after })
    }

    fn totals(&self) -> [usize; 2] {
        [&self.before, &self.after].map(|sizes| sizes.values().sum())
    }

    fn list_worst(&self, most: usize) {
        let sizes = self.after.iter().map(|(name, &after)| {
            (name, [self.before.get(name).copied().unwrap_or_default(), after])
        });
        let mut grown: Vec<_> = sizes.filter(|(_, [before, after])| after > before).collect();
        grown.sort_by_key(|(_, [before, after])| Reverse(after - before));
        println!("{}", table(&self.name, grown.into_iter().take(most)));
    }
}

/// The change from the first figure to the second, in percent.
pub fn growth([before, after]: [usize; 2]) -> f64 {
    100.0 * (ratio(after, before) - 1.0)
}

fn table<'a>(subject: &str, rows: impl Iterator<Item = (&'a String, [usize; 2])>) -> Table {
    let mut table = Table::new(&[subject, "bytes", "after castopt", "change"]);
    for (name, sizes) in rows {
        table.row(&[name, &sizes[0], &sizes[1], &format!("{:+.2}%", growth(sizes))]);
    }
    table
}

/// Runs `size`.
pub fn run(bench: &Bench, args: &Args) -> Result<()> {
    let mut modules = args.selection.modules()?;
    if modules.iter().any(|module| module.program == Program::Lua) {
        modules.retain(|module| module.program != Program::LuaDebug);
    }
    let jobs = args.levels.iter().flat_map(|&level| modules.iter().map(move |&it| (it, level)));
    let measure = |(module, level)| Code::of(bench, module, level).context(module);
    let codes = Vec::from_iter(jobs).into_par_iter().map(measure).collect::<Result<Vec<_>>>()?;

    if let Some(most) = args.worst {
        codes.iter().for_each(|code| code.list_worst(most));
    }
    println!("{}", table("module", codes.iter().map(|code| (&code.name, code.totals()))));
    for code in &codes {
        let growth = growth(code.totals());
        match code.level {
            0 => bench.targets.check(growth < 0.0, format!("{}: shrinks", code.name)),
            _ => bench.targets.at_most(format!("{}: percent growth", code.name), growth, GROWTH),
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_code_counts() {
        assert_eq!(function_size("a name t 4096 37"), Some(("a name".to_owned(), 37)));
        assert_eq!(function_size("table r 0 256"), None);
    }
}
