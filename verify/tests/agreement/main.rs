//! The interpreter beside `lli`, and the SMT encoding beside the interpreter.

mod cases;
mod lli;
mod smt;
