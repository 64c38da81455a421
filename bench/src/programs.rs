//! `programs`: the C programs of the corpus print the same after folding as before.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;

use crate::corpus::{Form, Module, Program, Selection};
use crate::native::{Harness, Level};
use crate::{Bench, paths};

/// The command line of `programs`.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    level: Level,
}

/// The driver and workload of `program`, if it has any.
pub fn harness(program: Program, level: Level) -> Result<Option<Harness>> {
    let (driver, input) = match program {
        Program::Sqlite => ("sqlite.c", paths::workload("sqlite.sql")),
        Program::Lua | Program::LuaDebug => ("lua.c", paths::workload("lua.lua")),
        Program::Zstd => ("zstd.c", program.sources().join("compress/zstd_compress.c")),
        Program::Opus => ("opus.c", "/dev/null".into()),
        Program::RegexSyntax => return Ok(None),
    };
    let driver = Some((paths::workload(driver), program.sources()));
    Ok(Some(Harness { level, driver, input: paths::read(&input)?, limit: Duration::from_secs(60) }))
}

/// The chosen modules in these `forms`, of each distinct program that has a workload.
pub fn with_workloads(selection: &Selection, forms: &[Form]) -> Result<Vec<Module>> {
    let runs = |program| !matches!(program, Program::LuaDebug | Program::RegexSyntax);
    let modules = selection.build_if(|it| forms.contains(&it.form) && runs(it.program))?;
    ensure!(!modules.is_empty(), "none of these modules is measured here");
    Ok(modules)
}

/// Runs `programs`.
pub fn run(bench: &Bench, args: &Args) -> Result<()> {
    let modules = args.selection.modules()?;
    let mut any = false;
    for program in Program::ALL {
        let forms: Vec<_> = modules.iter().filter(|module| module.program == program).collect();
        let Some(harness) = harness(program, args.level)?.filter(|_| !forms.is_empty()) else {
            continue;
        };
        any = true;
        let original = Module { program, form: Form::Raw };
        let expected = harness.reference(&original.read()?);
        let expected = expected.and_then(|it| it.context("timed out")).context(original)?;
        forms.par_iter().for_each(|module| {
            let outcome = module.read().and_then(|text| harness.check(bench, &text, &expected));
            let claim = format!("{module} prints the same {} bytes", expected.len());
            bench.targets.succeeds(outcome, claim);
        });
    }
    ensure!(any, "none of these programs has a workload");
    Ok(())
}
