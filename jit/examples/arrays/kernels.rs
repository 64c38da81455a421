//! Three kernels, and how to run one.

use std::hint::black_box;

use castopt_ir::{BuildError, Function, Type};
use castopt_jit::Compiled;

use crate::trace::{Loop, kernel};

/// Mixes two 8-bit images by a third, with 16-bit temporaries.
pub fn blend() -> Result<Function, BuildError> {
    kernel("blend", Type::I8, |t| {
        let [front, back, alpha] = [0, 1, 2].map(|array| t.at(array, 0).to(Type::I16));
        (front * alpha + back * (alpha ^ 255) + 128).to(Type::I16) >> 8
    })
}

/// Scrambles 32-bit words with rounds of shifting and multiplying.
pub fn hash(name: &str, rounds: i64) -> Result<Function, BuildError> {
    kernel(name, Type::I32, |t| {
        (0..rounds).fold(t.at(0, 0), |h, round| {
            ((h ^ (h >> 15)) * (0x2c1b_3c6d + 2 * round)).to(Type::I32)
        })
    })
}

/// Smooths a `float` signal, keeping each step in a `float`.
pub fn stencil() -> Result<Function, BuildError> {
    kernel("stencil", Type::FLOAT, |t| {
        let sides = (t.at(0, 0) + t.at(0, 2)).to(Type::FLOAT);
        (sides * 0.25).to(Type::FLOAT) + (t.at(0, 1) * 0.5).to(Type::FLOAT)
    })
}

/// The three kernels.
pub fn all() -> Result<[Function; 3], BuildError> {
    Ok([blend()?, hash("hash", 3)?, stencil()?])
}

/// Arrays that suit every kernel: each word is an ordinary `float`, with noise in its low bytes.
pub struct Arrays {
    inputs: [Vec<u32>; 3],
    /// What the last run wrote.
    pub output: Vec<u32>,
}

impl Arrays {
    /// The elements that one run computes; all arrays fit in the first-level cache.
    pub const LENGTH: usize = 1024;

    pub fn new() -> Self {
        let words = Self::LENGTH as u32 + 2;
        let noise = |seed: u32| (0..words).map(move |i| (i + seed).wrapping_mul(0x9e37_79b9) >> 8);
        let inputs =
            [1, 5000, 9000].map(|seed| noise(seed).map(|bits| 0x3f00_0000 | bits).collect());
        Self { inputs, output: vec![0; Self::LENGTH] }
    }

    /// Runs a kernel of this file.
    #[expect(unsafe_code, reason = "runs generated code")]
    pub fn run(&mut self, kernel: &Compiled<Loop>) {
        let [a, b, c] = self.inputs.each_ref().map(|input| input.as_ptr().cast());
        // SAFETY: no element is wider than a word, and no kernel looks more than two ahead.
        unsafe { kernel.call(self.output.as_mut_ptr().cast(), a, b, c, Self::LENGTH) };
        black_box(&mut self.output);
    }
}
