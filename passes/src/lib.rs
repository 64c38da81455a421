//! Folds that remove casts from SSA code.
//!
//! An [`Optimizer`] runs the named [`RULES`] over a [`castopt_ir::Function`]. For someone with an
//! IR of their own, [`is_eliminable_cast_pair`] and [`castopt_ir::eval`] work on types and
//! constants alone.

mod analysis;
mod dispatch;
mod engine;
mod graph;
mod guard;
#[cfg(test)]
mod guard_tests;
mod mechanisms;
mod optimizer;
mod pair_table;
mod questions;
mod reason;
mod report;
mod rules;

pub use engine::{Refusal, Sums};
pub use guard::Guard;
pub use optimizer::{Optimizer, Options};
pub use pair_table::{PairCase, is_eliminable_cast_pair};
pub use questions::{Miss, Obstacle};
pub use reason::Reason;
pub use report::{Declined, Effort, Fold, Report};
pub use rules::RULES;
pub use rules::rule::{Rule, RuleSet};

/// The README's Rust blocks, as tests.
#[cfg(doctest)]
#[doc = include_str!(concat!("../", env!("CARGO_PKG_README")))]
struct Readme;
