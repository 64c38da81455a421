//! Choices drawn from a fuzzer's bytes. Once the bytes run out, each choice is the plainest.

use arbitrary::Unstructured;

/// Enough random bytes for the choices of any one function.
pub(super) fn bytes(seed: u64) -> [u8; 1024] {
    let mut bytes = [0; _];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

pub(super) struct Dice<'data>(Unstructured<'data>);

impl<'data> Dice<'data> {
    pub fn new(bytes: &'data [u8]) -> Self {
        Self(Unstructured::new(bytes))
    }

    /// A number below `limit`, or zero.
    pub fn below(&mut self, limit: u32) -> u32 {
        self.0.int_in_range(0..=limit.saturating_sub(1)).unwrap_or(0)
    }

    /// True once in `times` throws; never if `times` is zero.
    pub fn one_in(&mut self, times: u32) -> bool {
        times > 0 && self.below(times) == times - 1
    }

    /// One of `options`, which must not be empty.
    pub fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.below(options.len() as u32) as usize]
    }

    /// One of `options`, if there are any.
    pub fn any<T: Copy>(&mut self, options: impl Iterator<Item = T> + Clone) -> Option<T> {
        let index = self.below(options.clone().count() as u32);
        { options }.nth(index as usize)
    }

    /// One of `options`, in proportion to its weight.
    pub fn weighted<T: Copy>(&mut self, options: impl Iterator<Item = (u32, T)> + Clone) -> T {
        let mut rest = self.below(options.clone().map(|(weight, _)| weight).sum());
        for (weight, option) in options {
            match rest.checked_sub(weight) {
                Some(less) => rest = less,
                None => return option,
            }
        }
        unreachable!("some option has a weight")
    }

    /// A number of up to `count` bits, and at most 128.
    pub fn bits(&mut self, count: u32) -> u128 {
        self.0.int_in_range(0..=u128::MAX >> (128 - count.clamp(1, 128))).unwrap_or(0)
    }
}
