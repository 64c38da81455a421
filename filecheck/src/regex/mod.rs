//! POSIX extended regular expressions over bytes.
//!
//! FileCheck's verdicts depend on three things that the `regex` crates do not offer: the longest
//! match, POSIX's choice of captures within it, and back-references. Each pattern is also used
//! about once, so compiling it must cost next to nothing.

mod class;
mod parse;
mod program;
mod search;

pub use parse::{Groups, parse};
pub use program::{Atom, Node, Program};
pub use search::Searcher;
