//! `castopt run`: interprets one function and prints its result.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use castopt_ir::{Function, Module, Scalar};
use castopt_verify::{Cause, Interpreter, lane_types, parse_lanes};

use crate::failure::WrongCall;
use crate::files::Input;
use crate::names;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  castopt run program.ll
  castopt run file.ll @scale -3 2.5 '<1, poison>'")]
pub struct Args {
    /// Stop after this many instructions
    #[arg(long, value_name = "N", default_value_t = Interpreter::DEFAULT_STEP_LIMIT)]
    max_steps: u64,
    /// LLVM text, or `-` for standard input
    file: PathBuf,
    /// `@FUNCTION` [default: @main, or the only function], then its arguments
    #[arg(value_name = "ARG", allow_hyphen_values = true)]
    words: Vec<String>,
}

/// Runs `castopt run`.
pub fn run(args: &Args) -> Result<ExitCode> {
    let input = Input::read(&args.file)?;
    let module = input.parse()?;
    let name = args.words.first().and_then(|word| word.strip_prefix('@'));
    let words = &args.words[usize::from(name.is_some())..];
    let (function, arguments) =
        call(&module, name, words).map_err(|error| WrongCall(error.to_string()))?;
    let mut interpreter =
        Interpreter::with_callees(function, module.functions()).with_step_limit(args.max_steps);
    match interpreter.run(&arguments) {
        Ok(result) if result.is_empty() => {}
        Ok(result) => writeln!(io::stdout(), "{}", interpreter.show(&result))?,
        Err(halt) => {
            let running =
                halt.function.checked_sub(1).map_or(function, |index| &module.functions()[index]);
            let span = running.span(halt.at).or(running.whole_span());
            let is_out_of_steps = halt.cause == Cause::Limit("steps");
            let hint = if is_out_of_steps { "; raise it with --max-steps" } else { "" };
            return Err(input.bad_at(span.unwrap_or_default(), format!("{halt}{hint}")));
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// The function to run, and the lanes of its arguments.
fn call<'m>(
    module: &'m Module,
    name: Option<&str>,
    words: &[String],
) -> Result<(&'m Function, Vec<Scalar>)> {
    let call = find(module, name).and_then(|function| Ok((function, arguments(function, words)?)));
    match words.first() {
        Some(word) if call.is_err() && name.is_none() && module.function(word).is_some() => {
            bail!("`{word}` is read as an argument; did you mean `@{word}`?")
        }
        _ => call,
    }
}

/// The function with this name, or the obvious one.
fn find<'m>(module: &'m Module, name: Option<&str>) -> Result<&'m Function> {
    match (module.function(name.unwrap_or("main").trim_matches('"')), module.functions()) {
        (Some(function), _) => Ok(function),
        (None, [only]) if name.is_none() => Ok(only),
        (None, []) => bail!("the file defines no function"),
        (None, all) => {
            let known = all.iter().filter_map(|function| str::from_utf8(function.name()).ok());
            let hint = if name.is_some() { "" } else { "; name one, as in `@f`" };
            bail!(names::unknown("function", name.unwrap_or("main"), known) + hint)
        }
    }
}

/// The lanes of all parameters, from one word for each.
fn arguments(function: &Function, words: &[String]) -> Result<Vec<Scalar>> {
    let (params, namer) = (function.params(), function.namer());
    if words.len() != params.len() {
        let types = Vec::from_iter(params.iter().map(|&param| namer.ty(function.ty(param))));
        let name = String::from_utf8_lossy(function.name());
        let (count, plural) = (types.len(), if types.len() == 1 { "" } else { "s" });
        bail!(
            "`@{name}` takes {count} argument{plural} ({}), not {}",
            types.join(", "),
            words.len()
        );
    }
    let mut lanes = Vec::new();
    for (&param, word) in params.iter().zip(words) {
        let ty = namer.ty(function.ty(param));
        let types = lane_types(function, function.ty(param))
            .with_context(|| format!("`{ty}` is opaque or too big to run"))?;
        lanes.extend(
            parse_lanes(function, &types, word)
                .with_context(|| format!("`{word}` is not a value of type `{ty}`"))?,
        );
    }
    Ok(lanes)
}
