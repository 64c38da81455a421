//! Sends many functions through castopt and through one `opt` process.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};
use castopt_ir::{Function, Module};
use castopt_passes::Optimizer;

use super::tool::{Exit, Tool};
use crate::copy::{renamed, text_of};

/// Has opt run InstCombine once, as `opt -O2` does each time.
pub(super) const INSTCOMBINE: &str = "-passes=instcombine<no-verify-fixpoint>";

/// What the two optimizers make of one function.
pub(super) struct Results {
    pub input: Function,
    pub ours: Function,
    pub theirs: Function,
}

/// Why there are no [`Results`], with what was said.
#[derive(Clone, Debug)]
pub(super) enum Trouble {
    OptAborts(String),
    /// LLVM's verifier refuses castopt's output.
    OursIsInvalid(String),
    /// castopt refuses opt's output.
    TheirsIsUnreadable(String),
}

pub(super) type Outcome = Result<Results, Trouble>;

/// Whether LLVM also checks that castopt's output is valid, which takes a second process.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Validate {
    Yes,
    No,
}

/// The outcome for each function, in order. The functions of one layout share a module.
pub(super) fn outcomes(
    opt: &Tool,
    functions: &[Function],
    validate: Validate,
) -> Result<Vec<Outcome>> {
    let mut modules = BTreeMap::<_, Vec<_>>::new();
    for (index, function) in functions.iter().enumerate() {
        let copy =
            renamed(function, &format!("f{index}")).context("a function cannot be copied")?;
        let layout = function.layout.as_ref().map(|layout| layout.spelling());
        modules.entry(layout).or_default().push((index, copy));
    }
    let mut all = BTreeMap::new();
    for members in modules.into_values() {
        let functions: Vec<_> = members.iter().map(|(_, function)| function).collect();
        all.extend(members.iter().map(|&(index, _)| index).zip(bisect(opt, &functions, validate)?));
    }
    Ok(all.into_values().collect())
}

/// Halves a module that is in trouble until the functions to blame stand alone.
fn bisect(opt: &Tool, functions: &[&Function], validate: Validate) -> Result<Vec<Outcome>> {
    match run(opt, functions, validate)? {
        Ok([input, ours, theirs]) => {
            let results = input.functions().iter().zip(ours.functions()).zip(theirs.functions());
            let results = results.map(|((input, ours), theirs)| {
                Ok(Results { input: input.clone(), ours: ours.clone(), theirs: theirs.clone() })
            });
            Ok(results.collect())
        }
        Err(trouble) if functions.len() == 1 => Ok(vec![Err(trouble)]),
        Err(_) => {
            let (first, second) = functions.split_at(functions.len() / 2);
            let mut outcomes = bisect(opt, first, validate)?;
            outcomes.extend(bisect(opt, second, validate)?);
            Ok(outcomes)
        }
    }
}

/// The module of `functions` as it goes in, after castopt, and after opt.
pub(super) fn run(
    opt: &Tool,
    functions: &[&Function],
    validate: Validate,
) -> Result<Result<[Module; 3], Trouble>> {
    let text = text_of(functions);
    let (input, mut ours) = (Module::parse(&text)?, Module::parse(&text)?);
    let mut optimizer = Optimizer::default();
    for function in ours.functions_mut() {
        optimizer.run(function);
    }
    let theirs = match opt.run(&["-S", INSTCOMBINE], text)? {
        Exit::Success(theirs) => theirs,
        Exit::Crash(message) => return Ok(Err(Trouble::OptAborts(message))),
        Exit::Refusal(message) => {
            bail!(
                "`{}` refuses generated code, which needs LLVM 22:\n{message}",
                opt.program.display()
            )
        }
    };
    if validate == Validate::Yes
        && let Exit::Refusal(message) | Exit::Crash(message) =
            opt.run(&["-disable-output"], ours.to_bytes())?
    {
        return Ok(Err(Trouble::OursIsInvalid(message)));
    }
    Ok(match Module::parse(&theirs) {
        Ok(theirs) => Ok([input, ours, theirs]),
        Err(error) => match opt.run(&["-disable-output"], theirs)? {
            Exit::Success(_) => Err(Trouble::TheirsIsUnreadable(error.report("opt's output"))),
            Exit::Refusal(message) | Exit::Crash(message) => {
                Err(Trouble::OptAborts(format!("opt cannot read its own output:\n{message}")))
            }
        },
    })
}
