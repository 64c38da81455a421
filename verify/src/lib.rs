//! An interpreter and a refinement prover for castopt's IR.
//!
//! [`Interpreter`] runs a function. [`check`] decides whether one function may replace another: by
//! trying inputs, by trying every input, or by asking an SMT [`Solver`].

mod argument;
mod fine_print;
mod interpret;
mod lane;
mod lockstep;
pub mod reduce;
mod refine;
mod sample;
mod shape;
mod smt;
mod undef;

pub use argument::parse_lanes;
pub use interpret::{Cause, Halt, Interpreter};
pub use refine::{
    Counterexample, Coverage, Options, Outcome, Proof, Verdict, check, check_with_coverage,
    read_alike,
};
pub use shape::{VSCALE, lane_types};
pub use smt::Solver;
