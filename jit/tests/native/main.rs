//! Native code does what the IR says.
#![expect(unsafe_code, reason = "runs generated code")]

mod agreement;
mod generated;
mod instructions;
mod programs;
mod refusals;
