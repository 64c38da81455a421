//! Native code does what the IR says.
#![expect(unsafe_code, reason = "runs generated code")]

mod agreement;
#[cfg(all(target_arch = "x86_64", unix))]
mod calls;
mod generated;
mod instructions;
mod modules;
mod programs;
mod refusals;
