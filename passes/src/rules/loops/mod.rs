//! Casts that run on every trip of a loop, or on several paths.

pub mod counters;
pub mod invariants;
pub mod paths;
mod widening;
