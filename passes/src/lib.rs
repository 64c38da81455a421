//! Folds that remove casts from SSA code.
//!
//! An [`Optimizer`] runs the named [`RULES`] over a [`castopt_ir::Function`]. For someone with an
//! IR of their own, [`is_eliminable_cast_pair`] and [`castopt_ir::eval`] work on types and
//! constants alone.

mod accesses;
mod analysis;
mod dispatch;
mod engine;
mod optimizer;
mod pair_table;
mod pieces;
mod report;
mod retype;
mod rule;
mod rules;
mod web;

pub use optimizer::{Optimizer, Options};
pub use pair_table::{PairCase, is_eliminable_cast_pair};
pub use report::{Declined, Fold, Reason, Report};
pub use rule::{Rule, RuleSet};
pub use rules::RULES;

/// The README's Rust blocks, as tests.
#[cfg(doctest)]
#[doc = include_str!(concat!("../", env!("CARGO_PKG_README")))]
struct Readme;
