//! What rules can learn about values. Each analysis is lazy, cached until the next census, and
//! does bounded work for each value.

mod addresses;
mod bounds;
mod chain;
mod equality;
mod facts;
mod floats;
pub mod implication;
mod known;
mod mask_test;
mod memory;
mod numbers;
mod transfer;
mod wiring;

use castopt_ir::Function;

pub use bounds::Bounds;
pub use chain::{Chain, WINDOW};
pub use facts::{Facts, mask, sign_extend, smear};
pub use floats::{EXTREMES, ROUNDINGS, converts_signed};
pub use known::no_wrap;
pub use mask_test::MaskTest;
pub use memory::Memory;
pub use numbers::Numbers;
pub use wiring::{REWIRING, Step, Wiring};

/// The caches of all analyses.
#[derive(Default)]
pub struct Analyses {
    known: known::Known,
    casts: equality::SeenCasts,
    pub memory: memory::Memory,
}

impl Analyses {
    pub fn reset(&mut self, function: &Function) {
        self.known.reset();
        self.casts.reset(function.value_count());
        self.memory.reset(function);
    }
}
