//! Native execution of castopt's IR through Cranelift.
//!
//! A [`Jit`] takes functions or a whole module, and gives back code whose signature has been
//! checked against a Rust function type.
//!
//! ```
//! use castopt_ir::{Builder, Type};
//! use castopt_jit::{Jit, Level};
//! use castopt_passes::Optimizer;
//!
//! let mut b = Builder::new("mean", Type::I8);
//! let (x, y) = (b.param(Type::I8), b.param(Type::I8));
//! let (x, y) = (b.zext(x, Type::I64)?, b.zext(y, Type::I64)?);
//! let sum = b.add(x, y)?;
//! let half = b.lshr(sum, 1)?;
//! let mean = b.trunc(half, Type::I8)?;
//! b.ret(mean)?;
//! let mut function = b.finish()?;
//!
//! Optimizer::default().run(&mut function);
//! let mean = Jit::new(Level::Speed)?.compile::<fn(u8, u8) -> u8>(&function)?;
//! // SAFETY: the function has no undefined behaviour for any arguments.
//! assert_eq!(unsafe { mean.call(200, 100) }, 150);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod backend;
mod compiled;
mod convention;
mod error;
mod inline;
mod jit;
mod link;
mod lower;
mod runtime;
mod shape;
mod signature;

pub use compiled::{Compiled, FunctionType, NativeResult, NativeValue};
/// The Cranelift that [`Jit::lower`] and [`Jit::isa`] speak of.
pub use cranelift_codegen as cranelift;
pub use error::{JitError, Unsupported};
pub use jit::{Hooks, Jit, Level, host_layout};
pub use signature::Signature;

/// The manual's Rust blocks, as tests.
#[cfg(doctest)]
#[doc = include_str!("../../docs/library.md")]
struct Manual;
