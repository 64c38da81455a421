//! Generates functions, checks castopt on them, and reduces what it finds.
//!
//! The three properties, [`parse`], [`refine`] and [`differential`], are plain functions. The
//! libFuzzer targets beside this crate feed them bytes; the `castopt-fuzz` command and the tests
//! feed them from a seed.

mod copy;
pub mod differential;
mod finding;
pub mod generate;
mod judge;
mod panics;
pub mod parse;
pub mod reduce;
pub mod refine;
mod tally;

pub use copy::{renamed, text_of};
pub use finding::{Finding, Kind};
pub use tally::{Fired, Tally};
