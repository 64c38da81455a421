//! `castopt rules`: lists the rules, for a terminal or as the manual's page.

use std::io::{self, BufWriter, Write};
use std::process::ExitCode;

use castopt_passes::{RULES, Rule};
use clap::builder::styling::Style;

use crate::names;

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  castopt rules\n  castopt rules pairs ext-of-trunc")]
pub struct Args {
    /// List only these rules and groups
    #[arg(value_name = "NAME", value_parser = names::RULE_OR_GROUP, hide_possible_values = true)]
    names: Vec<&'static str>,
    /// Write the manual's rule reference
    #[arg(long)]
    markdown: bool,
}

/// Runs the subcommand.
pub fn run(args: &Args) -> anyhow::Result<ExitCode> {
    let is_wanted = |rule: &&Rule| {
        args.names.is_empty() || args.names.contains(&rule.name) || args.names.contains(&rule.group)
    };
    let rules: Vec<_> = RULES.iter().filter(is_wanted).collect();
    let groups = rules.chunk_by(|a, b| a.group == b.group);
    let mut out = BufWriter::new(anstream::stdout().lock());
    if args.markdown {
        out.write_all(PREAMBLE.as_bytes())?;
        groups.into_iter().try_for_each(|group| write_section(&mut out, group))?;
    } else {
        let width = rules.iter().map(|rule| rule.name.len()).max().unwrap_or(0);
        groups.into_iter().try_for_each(|group| write_list(&mut out, group, width))?;
    }
    out.flush()?;
    Ok(ExitCode::SUCCESS)
}

fn write_list(out: &mut impl Write, group: &[&Rule], width: usize) -> io::Result<()> {
    let (bold, note) = (Style::new().bold(), " (off unless --enable names them)");
    let note = if group[0].is_default() { "" } else { note };
    writeln!(out, "{bold}{}{bold:#}{note}", group[0].group)?;
    group.iter().try_for_each(|rule| writeln!(out, "  {:width$}  {}", rule.name, rule.rewrite))
}

const PREAMBLE: &str = "\
# Rules

<!-- Written by `castopt rules --markdown` from the table in passes/src/rules/mod.rs. -->

`--passes` selects groups of rules, and `--enable` and `--disable` single rules. `--remarks` and
`--stats` say which fired. The rules for one opcode are tried in the order of this page.

A rewrite is kept only if the function gets better, counting all that dies with it, so a pattern
that matches may still stay. `C` is a constant.
";

fn write_section(out: &mut impl Write, group: &[&Rule]) -> io::Result<()> {
    writeln!(out, "\n## `{}`\n", group[0].group)?;
    if group[0].group == Rule::SLOTS_GROUP {
        writeln!(
            out,
            "Off unless `--enable` names it, since `llc -O0` runs phis slower than slots.\n"
        )?;
    } else if !group[0].is_default() {
        writeln!(out, "These are wrong on some programs, and off unless `--enable` names them.\n")?;
    }
    writeln!(out, "| Rule | Rewrite |\n|---|---|")?;
    for rule in group {
        writeln!(out, "| `{}` | {} |", rule.name, escape(rule.rewrite))?;
    }
    Ok(())
}

/// Text that a Markdown table shows as it is.
fn escape(text: &str) -> String {
    ['\\', '|', '*', '<', '~']
        .into_iter()
        .fold(text.to_owned(), |text, special| text.replace(special, &format!("\\{special}")))
}
