//! `variables`: the variable locations that castopt and opt lose in programs with debug info.

use std::path::PathBuf;

use anyhow::Result;

use crate::corpus::{Form, Program, Selection};
use crate::report::Table;
use crate::{Bench, paths, tools};

/// The command line of `variables`.
#[derive(clap::Args)]
pub struct Args {
    /// Modules to use in place of the corpus's Lua with debug info
    #[arg(conflicts_with = "only")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    selection: Selection,
    /// An earlier castopt; at most half as many locations as it loses may be lost
    #[arg(long, value_name = "PATH")]
    earlier: Option<PathBuf>,
}

/// Whether a line is a debug record or call, and if so, whether it has lost its location.
fn is_lost(line: &str) -> Option<bool> {
    let line = line.trim_start();
    let is_call = line.contains("call void @llvm.dbg.") && !line.contains("@llvm.dbg.label");
    let is_record = line.starts_with("#dbg_") && !line.starts_with("#dbg_label");
    let (location, _) = line.split_once("!DIExpression(").filter(|_| is_call || is_record)?;
    Some(
        location.split([' ', ',', '(', ')']).any(|word| matches!(word, "poison" | "undef" | "!{}")),
    )
}

/// The records of a module, and those among them that have no location.
fn count(module: &[u8]) -> [usize; 2] {
    let records = Vec::from_iter(String::from_utf8_lossy(module).lines().filter_map(is_lost));
    [records.len(), records.iter().filter(|&&is_lost| is_lost).count()]
}

/// Runs `variables`.
pub fn run(bench: &Bench, args: &Args) -> Result<()> {
    let mut inputs = args.paths.clone();
    if inputs.is_empty() {
        // The raw form has its variables in memory, where neither tool loses any.
        let modules = args
            .selection
            .build_if(|it| it.program == Program::LuaDebug && it.form != Form::Raw)?;
        inputs.extend(modules.into_iter().map(|module| module.path()));
    }
    let earlier =
        args.earlier.as_deref().map(|path| tools::Castopt::find(Some(path))).transpose()?;
    let mut table =
        Table::new(&["input", "locations", "opt loses", "castopt loses", "the earlier one loses"]);
    let mut totals = [0; 2];
    for path in inputs {
        let text = paths::read(&path)?;
        let [records, missing] = count(&text);
        let lost = |module: &[u8]| count(module)[1].saturating_sub(missing);
        let (opt, ours) = (lost(&tools::instcombine(&text)?), bench.castopt.fold(&text)?);
        bench.targets.succeeds(
            tools::reprinted(&ours).map(drop),
            format!("{}: stays valid", paths::stem(&path)),
        );
        let before = earlier.as_ref().map(|it| it.fold(&text)).transpose()?.map(|it| lost(&it));
        let shown = before.map_or("-".into(), |lost| lost.to_string());
        table.row(&[&paths::stem(&path), &(records - missing), &opt, &lost(&ours), &shown]);
        totals = [totals[0] + lost(&ours), totals[1] + before.unwrap_or(0)];
    }
    println!("{table}");
    if earlier.is_some() {
        bench.targets.at_most("locations lost", totals[0] as f64, totals[1] as f64 / 2.0);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_location_is_lost_if_any_of_its_values_is() {
        let module = b"  #dbg_value(i8 %poison.1, !1, !DIExpression(), !2)
            #dbg_value(!DIArgList(i8 %a, i8 poison), !1, !DIExpression(), !2)
            #dbg_label(!1, !2)
            #dbg_assign(i8 %a, !1, !DIExpression(), !3, ptr poison, !DIExpression(), !2)
            call void @llvm.dbg.value(metadata i8 undef, metadata !1, metadata !DIExpression())
            !0 = !DIGlobalVariableExpression(var: !1, expr: !DIExpression())";
        assert_eq!(count(module), [4, 2]);
    }
}
