//! LLVM text in and out, through the public API.

mod attachments;
mod attributes;
mod data;
mod debug;
mod errors;
mod facts;
mod llvm23;
mod numbers;
mod splicing;
mod structure;

use castopt_ir::{Function, Module, Value};

#[track_caller]
fn parse(text: &str) -> Module {
    Module::parse(text).unwrap_or_else(|error| panic!("{}", error.report("test")))
}

/// The parameter, label or instruction that has a name such as `%x`.
#[track_caller]
fn named(function: &Function, name: &str) -> Value {
    let labels = function.blocks().map(|block| function.label(block));
    let mut values = function.params().iter().copied().chain(labels).chain(function.all_insts());
    values
        .find(|&value| function.namer().value(value) == name)
        .unwrap_or_else(|| panic!("no {name}"))
}

/// A module with a little of every part of the grammar.
const GRAMMAR: &str = include_str!("grammar.ll");
