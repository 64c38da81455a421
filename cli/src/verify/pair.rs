//! One function and its rewrite: their verdict, and how it is shown.

use std::collections::BTreeMap;

use castopt_ir::text::Bodies;
use castopt_ir::{Constant, Format, Function};
use castopt_verify::{Counterexample, Options, Outcome, Proof, Verdict, check, read_alike};

/// The bodies of callees are run to look for a proof only if there are this few.
const SMALL_MODULE: usize = 32;

pub struct Pair<'a> {
    pub modules: [&'a Bodies<'a>; 2],
    pub before: &'a Function,
    /// `None` if the function has no counterpart.
    pub after: Option<&'a Function>,
}

fn text(function: &Function) -> Option<&[u8]> {
    Some(&function.source()?.bytes()[function.whole_span()?.range()])
}

/// The functions of `module` that `function` names, those that they name, and so on. Of a small
/// module all are taken, for the calls that go through a table.
fn callees(module: &Bodies, function: &Function) -> Vec<Function> {
    let named = |function: &Function| {
        let operands = function.all_insts().flat_map(|inst| function.operands(inst));
        let inner =
            function.constant_casts().iter().filter_map(|&cast| match function.constant(cast) {
                Some(Constant::Cast(_, inner)) => Some(inner),
                _ => None,
            });
        let number = |&value| match function.constant(value)? {
            Constant::Symbol(name) => module.find(function.text(*name)),
            _ => None,
        };
        operands.chain(inner).filter_map(number).collect::<Vec<_>>()
    };
    let count = module.names().len();
    let mut pending = if count <= SMALL_MODULE { (0..count).collect() } else { named(function) };
    let mut found = BTreeMap::new();
    while let Some(number) = pending.pop() {
        found.entry(number).or_insert_with(|| {
            let callee = module.get(number);
            pending.extend(named(&callee));
            callee
        });
    }
    found.into_values().collect()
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
        let bodies = [(self.modules[0], self.before), (self.modules[1], after)];
        let bodies = bodies.map(|(module, it)| (!verdict.is_proved()).then(|| callees(module, it)));
        let callees = bodies.each_ref().map(|bodies| bodies.as_deref().unwrap_or_default());
        let is_worth_it =
            verdict.is_refuted() || !verdict.is_proved() && callees[0].len() <= SMALL_MODULE;
        match is_worth_it && self.calls_bodies(after) {
            true => check(self.before, after, &Options { callees, ..*options }),
            false => verdict,
        }
    }

    /// Whether either function calls one that its module defines.
    fn calls_bodies(&self, after: &Function) -> bool {
        [self.before, after].into_iter().zip(self.modules).any(|(function, module)| {
            let mut calls =
                function.all_insts().filter(|&inst| function.op(inst).format() == Format::Call);
            calls.any(|call| match function.constant(function.operands(call)[0]) {
                Some(Constant::Symbol(name)) => module.find(function.text(*name)).is_some(),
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
