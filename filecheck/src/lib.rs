//! CHECK matching and RUN lines, as in LLVM's FileCheck and lit.
//!
//! [`check`] matches an input against a check file, [`Invocation`] is FileCheck's command line,
//! and [`Runner`] runs the RUN lines of a test or rewrites its checks.
//!
//! ```
//! use castopt_filecheck::{Options, Source, check};
//!
//! let checks = Source::new("checks", "CHECK: load r[[#R:]]\nCHECK-NEXT: load r[[#R+1]]\n");
//! let input = Source::new("input", "load r4\nload r5\n");
//! assert!(check(&checks, &input, &Options::default()).is_ok());
//! ```

mod bless;
mod bytes;
mod checks;
mod diagnostic;
pub mod diff;
mod directive;
mod explain;
mod format;
mod index;
mod invocation;
mod matcher;
mod numeric;
mod options;
mod pattern;
mod regex;
mod runner;
mod source;
mod variables;

pub use bytes::{printable, printable_lines};
pub use diagnostic::Diagnostic;
pub use invocation::Invocation;
pub use options::Options;
pub use runner::{Outcome, Runner, Save, find_tests};
pub use source::Source;

use checks::{Check, Reader};
use explain::explain_all;
use matcher::Matcher;
use source::Canonical;
use variables::Variables;

/// How deep the parentheses of a regex or an expression may nest.
const MAX_DEPTH: usize = 256;

/// Why an input was not accepted.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    /// A prefix, a definition or a pattern among the options is invalid.
    #[error(transparent)]
    WrongCall(Diagnostic),
    /// The check file is malformed or has no checks, or the input is empty.
    #[error(transparent)]
    BadFile(Diagnostic),
    /// The input does not match: at most one failure for each `CHECK-LABEL` block.
    #[error("{}", .0.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n"))]
    Mismatch(Vec<Diagnostic>),
}

/// Matches `input` against the directives in `checks`.
pub fn check(checks: &Source, input: &Source, options: &Options) -> Result<(), Failure> {
    let explained = with_matcher(checks, input, options, |matcher, checks, input| {
        explain_all(matcher.run(checks), input)
    })?;
    if explained.is_empty() { Ok(()) } else { Err(Failure::Mismatch(explained)) }
}

/// Reads the files and the options, and hands `action` the checks and the input.
fn with_matcher<T>(
    checks: &Source,
    input: &Source,
    options: &Options,
    action: impl for<'a> FnOnce(Matcher<'a>, &'a [Check<'a>], &Canonical) -> T,
) -> Result<T, Failure> {
    options.validate_prefixes().map_err(Failure::WrongCall)?;
    let arguments = |texts: &[String]| -> Vec<_> {
        texts.iter().map(|text| Source::new("<command line>", text.as_str())).collect()
    };
    let (defines, nots) = (arguments(&options.defines), arguments(&options.implicit_check_not));
    let nots: Vec<_> = nots.iter().map(|pattern| Canonical::new(pattern, true)).collect();
    let check_file = Canonical::new(checks, options.strict_whitespace);
    let input = Canonical::new(input, options.strict_whitespace);

    let mut reader = Reader::new(options);
    let mut variables = Variables::default();
    for define in &defines {
        let defined = reader.define(&define.bytes, &mut variables);
        defined.map_err(|error| Failure::WrongCall(define.locate(error)))?;
    }
    let nots: Result<Vec<_>, _> = nots.iter().map(|pattern| reader.implicit_not(pattern)).collect();
    let nots = nots.map_err(Failure::WrongCall)?;
    let checks = reader.check_file(&check_file).map_err(Failure::BadFile)?;
    if input.text.is_empty() && !options.allow_empty {
        let message = format!("{} is empty; `--allow-empty` accepts that", input.source.name);
        return Err(Failure::BadFile(Diagnostic::new(message, None)));
    }
    Ok(action(Matcher::new(&input.text, options, &nots, variables), &checks, &input))
}
