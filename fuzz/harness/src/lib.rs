//! Generates functions, checks castopt on them, and reduces what it finds.
//!
//! The properties, [`parse`], [`refine`], [`differential`], [`prove`] and [`annotated`], are plain
//! functions. The libFuzzer targets beside this crate feed the first three bytes; the
//! `castopt-fuzz` command and the tests feed them from a seed.

pub mod annotated;
pub mod differential;
mod finding;
pub mod generate;
mod judge;
mod panics;
pub mod parse;
pub mod prove;
pub mod reduce;
pub mod refine;
mod tally;

use castopt_verify::reduce::copy;

pub use copy::{renamed, text_of};
pub use finding::{Finding, Kind};
pub use tally::{Fired, Tally};
