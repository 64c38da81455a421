//! A fold as the file that is written for it.

use std::hash::BuildHasher;

use castopt_ir::Function;
use castopt_ir::text::module_text;
use castopt_passes::Options;
use castopt_verify::reduce::copy::{Changes, Parameters, copy};
use rustc_hash::FxBuildHasher;

use super::fold::Cut;

pub struct Pair {
    /// Its function is `@src`.
    pub cut: Cut,
    pub target: Function,
    /// The module of the two.
    pub text: String,
}

impl Pair {
    pub fn new(mut cut: Cut, options: &Options) -> Option<Self> {
        let changes = Changes { parameters: Parameters::All, ..Changes::default() };
        cut.function = copy(&cut.function, "src", changes)?;
        let target = copy(&cut.folded(options), "tgt", changes)?;
        Some(Self { text: module_text(&[&cut.function, &target]), cut, target })
    }

    /// The same from run to run, so that a fold can be followed from one opt to the next.
    pub fn file_name(&self) -> String {
        let hash = FxBuildHasher.hash_one(module_text(&[&self.cut.function]));
        format!("{}-{:012x}.ll", self.cut.root.rule, hash & 0xffff_ffff_ffff)
    }

    /// The text under its comment.
    pub fn file(&self, missed_by: Option<String>) -> String {
        let Cut { root, count, places, .. } = &self.cut;
        let mut lines = vec![format!("Rule: {}", root.rule), format!("Count: {count}")];
        lines.extend(places.iter().map(|place| format!("Place: {place}")));
        lines.extend(missed_by.map(|opt| format!("Missed by: {opt} -passes=instcombine")));
        format!("; {}\n\n{}", lines.join("\n; "), self.text)
    }
}
