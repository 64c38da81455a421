//! FileCheck's flags.

use std::ffi::OsString;

use clap::builder::BoolishValueParser;
use clap::{Arg, ArgAction, Command};

use crate::diagnostic::Diagnostic;
use crate::directive::is_prefix_byte;

/// How checks are read and matched. The default is FileCheck's.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct Options {
    /// Read directives with these prefixes instead of CHECK
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    pub check_prefix: Vec<String>,
    /// The same
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    pub check_prefixes: Vec<String>,
    /// Prefixes that hide the rest of their line [default: COM,RUN]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    pub comment_prefixes: Vec<String>,
    /// Forbid this pattern wherever no check matches
    #[arg(long, value_name = "PATTERN", allow_hyphen_values = true)]
    pub implicit_check_not: Vec<String>,
    /// Define a variable: -DNAME=TEXT, or -D#NAME=EXPRESSION for a number
    #[arg(short = 'D', value_name = "NAME=VALUE")]
    pub defines: Vec<String>,
    /// Make each check, except CHECK-NOT, match a whole line
    #[arg(long)]
    pub match_full_lines: bool,
    /// Tell spaces from tabs, and one from many
    #[arg(long)]
    pub strict_whitespace: bool,
    /// Match letters of either case
    #[arg(long)]
    pub ignore_case: bool,
    /// Forget variables at each CHECK-LABEL, unless their names start with $
    #[arg(long)]
    pub enable_var_scope: bool,
    /// Accept an empty input
    #[arg(long)]
    pub allow_empty: bool,
    /// Accept a prefix that no directive has
    #[arg(long)]
    pub allow_unused_prefixes: bool,
    /// Let the matches of a CHECK-DAG group overlap
    #[arg(long)]
    pub allow_deprecated_dag_overlap: bool,
}

impl Options {
    /// The check prefixes in force.
    pub(crate) fn prefixes(&self) -> Vec<&str> {
        or_default(self.check_prefix.iter().chain(&self.check_prefixes), &["CHECK"])
    }

    /// The comment prefixes in force.
    pub(crate) fn comments(&self) -> Vec<&str> {
        or_default(self.comment_prefixes.iter(), &["COM", "RUN"])
    }

    pub(crate) fn names_prefixes(&self) -> bool {
        !(self.check_prefix.is_empty() && self.check_prefixes.is_empty())
    }

    /// Whether the blanks around a pattern are part of it.
    pub(crate) fn keeps_margins(&self) -> bool {
        self.strict_whitespace && self.match_full_lines
    }

    pub(crate) fn validate_prefixes(&self) -> Result<(), Diagnostic> {
        let all = [self.prefixes(), self.comments()].concat();
        for (index, prefix) in all.iter().enumerate() {
            let fault = if prefix.is_empty() {
                "is empty"
            } else if !prefix.bytes().all(is_prefix_byte) {
                "may hold only letters, digits, hyphens and underscores"
            } else if all[..index].contains(prefix) {
                "is given twice among the check and comment prefixes"
            } else {
                continue;
            };
            return Err(Diagnostic::new(format!("the prefix `{prefix}` {fault}"), None));
        }
        Ok(())
    }
}

fn or_default<'a>(given: impl Iterator<Item = &'a String>, default: &[&'a str]) -> Vec<&'a str> {
    let given: Vec<_> = given.map(String::as_str).collect();
    if given.is_empty() { default.to_vec() } else { given }
}

/// Lets a switch take a value, as in `--allow-empty=false`, like those of LLVM's tools.
pub(crate) fn with_optional_value(flag: Arg) -> Arg {
    if !matches!(flag.get_action(), ArgAction::SetTrue) {
        return flag;
    }
    flag.action(ArgAction::Set)
        .value_parser(BoolishValueParser::new())
        .value_name("BOOL")
        .num_args(0..=1)
        .require_equals(true)
        .default_value("false")
        .default_missing_value("true")
        .hide_default_value(true)
        .hide_possible_values(true)
}

/// Respells LLVM-style `arguments` for `command`: a long flag gets its second dash, and the text
/// of a `-D` is only ever what is attached to it.
pub(crate) fn respell(
    command: &Command,
    arguments: impl IntoIterator<Item = OsString>,
) -> Vec<OsString> {
    let mut is_value = false;
    let respell_one = |argument: OsString| {
        let flag = argument.to_str().and_then(|text| text.strip_prefix('-'));
        let (false, Some(flag)) = (std::mem::take(&mut is_value), flag) else { return argument };
        let flag = flag.strip_prefix('-').unwrap_or(flag);
        if let Some(definition) = flag.strip_prefix('D') {
            return format!("-D={definition}").into();
        }
        if flag == "dump-input=help" {
            return "--help".into();
        }
        is_value = command
            .get_arguments()
            .any(|known| known.get_long() == Some(flag) && !known.is_require_equals_set());
        if flag.is_empty() || flag == "h" { argument } else { format!("--{flag}").into() }
    };
    arguments.into_iter().map(respell_one).collect()
}
