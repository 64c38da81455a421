//! One function and its rewrite: their verdict, and how it is shown.

use castopt_ir::{Constant, Function, Module, Op};
use castopt_verify::{Counterexample, Options, Outcome, Proof, Verdict, check, read_alike};

use super::small_print;

/// The bodies of callees are run to look for a proof only in modules with this few functions.
const SMALL_MODULE: usize = 32;

pub struct Pair<'a> {
    pub modules: [&'a Module; 2],
    pub before: &'a Function,
    /// `None` if the function has no counterpart.
    pub after: Option<&'a Function>,
}

fn text(function: &Function) -> Option<&[u8]> {
    Some(&function.source()?.bytes()[function.whole_span()?.range()])
}

impl Pair<'_> {
    /// Whether the two have the same text and mean the same by it.
    pub fn is_identical(&self) -> bool {
        self.after
            .is_some_and(|after| text(self.before) == text(after) && read_alike(self.before, after))
    }

    pub fn check(&self, options: &Options) -> Verdict {
        let Some(after) = self.after else {
            return Verdict::Skipped("it has no counterpart".to_owned());
        };
        if self.is_identical() {
            return Verdict::Proved(Proof::Identical);
        }
        let verdict = check(self.before, after, options);
        if options.derived {
            return verdict;
        }
        // Calls are compared as such first. But a rewrite may rest on what a callee's body does.
        let callees = self.modules.map(Module::functions);
        let is_worth_it =
            verdict.is_refuted() || !verdict.is_proved() && callees[0].len() <= SMALL_MODULE;
        let verdict = match is_worth_it && self.calls_bodies(after) {
            true => check(self.before, after, &Options { callees, ..*options }),
            false => verdict,
        };
        match verdict.is_proved().then(|| small_print::added(self.before, after)).flatten() {
            Some(promise) => Verdict::Skipped(format!(
                "the second function's `{promise}`, which is not modelled"
            )),
            None => verdict,
        }
    }

    /// Whether either function calls one that its module defines.
    fn calls_bodies(&self, after: &Function) -> bool {
        [self.before, after].into_iter().zip(self.modules).any(|(function, module)| {
            let mut calls = function.all_insts().filter(|&inst| function.op(inst) == Op::Call);
            calls.any(|call| match function.constant(function.operands(call)[0]) {
                Some(Constant::Symbol(name)) => module.function(function.text(*name)).is_some(),
                _ => true,
            })
        })
    }

    /// The lines that give the verdict.
    pub fn report(&self, verdict: &Verdict) -> String {
        let name = String::from_utf8_lossy(self.before.name());
        let name = name.escape_debug();
        match (verdict, self.after) {
            (Verdict::Refuted(example), Some(after)) => {
                format!("@{name}: refuted\n{}", self.show(example, after))
            }
            _ => format!("@{name}: {verdict}\n"),
        }
    }

    fn show(&self, example: &Counterexample, after: &Function) -> String {
        let namer = self.before.namer();
        let arguments =
            self.before.params().iter().zip(&example.arguments).map(|(&param, value)| {
                format!("  {} {} = {value}\n", namer.ty(self.before.ty(param)), namer.value(param))
            });
        let line = |label: &str, function: &Function, Outcome { text, at }: &Outcome| {
            let inst = at.filter(|&at| function.op(at).is_inst());
            let place = inst.map(|inst| format!(", at `{}`", function.namer().inst(inst).trim()));
            format!("  {label} {text}{}\n", place.unwrap_or_default())
        };
        arguments
            .chain([
                line("before:", self.before, &example.before),
                line("after: ", after, &example.after),
            ])
            .collect()
    }
}
