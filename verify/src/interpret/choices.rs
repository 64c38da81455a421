//! The choices that LangRef leaves open in one run, and ways to try others in the next.

use castopt_ir::{DataLayout, Int, Scalar, Type};
use fastrand::Rng;

use crate::{sample, shape};

/// A choice among the values of a type is complete up to this width.
const ENUMERATED_BITS: u32 = 16;

/// The option taken at each choice of a run. Those past the script are the first, or random.
#[derive(Clone, Debug, Default)]
pub(crate) struct Choices {
    /// The option taken, and how many there were.
    script: Vec<(u32, u32)>,
    made: usize,
    rng: Option<Rng>,
    /// Whether some choice had options that cannot be tried.
    pub incomplete: bool,
}

impl Choices {
    /// Starts again from the first option of every choice, or from random ones.
    pub fn reset(&mut self, seed: Option<u64>) {
        self.script.clear();
        (self.made, self.rng, self.incomplete) = (0, seed.map(Rng::with_seed), false);
    }

    /// Takes in the next run the options that `other` took in its last, as far as they apply.
    pub fn follow(&mut self, other: &Self) {
        self.reset(None);
        self.script.clone_from(&other.script);
    }

    /// How many ways there were to make the choices of the last run.
    pub fn combinations(&self) -> u64 {
        self.script.iter().fold(1, |all, &(_, count)| all.saturating_mul(count.into()))
    }

    /// Moves to the next combination; false if all have been tried.
    pub fn advance(&mut self) -> bool {
        self.made = 0;
        while self.script.pop_if(|(taken, count)| *taken + 1 == *count).is_some() {}
        self.script.last_mut().map(|(taken, _)| *taken += 1).is_some()
    }

    /// One of `count` options.
    pub fn pick(&mut self, count: usize) -> usize {
        let count = count as u32;
        if self.made == self.script.len() {
            self.script.push((self.rng.as_mut().map_or(0, |rng| rng.u32(..count)), count));
        }
        let entry = &mut self.script[self.made];
        *entry = (entry.0 % count, count);
        self.made += 1;
        entry.0 as usize
    }

    /// Yes or no.
    pub fn flip(&mut self) -> bool {
        self.pick(2) == 1
    }

    /// Any value of an integer, float or pointer type; zero first.
    pub fn value(&mut self, layout: &DataLayout, ty: Type) -> Scalar {
        let width = shape::lane_width(layout, ty);
        if width <= ENUMERATED_BITS {
            return Scalar::from_bits(ty, Int::new(width, self.pick(1 << width) as u128));
        }
        self.incomplete = true;
        match self.pick(1 << ENUMERATED_BITS) {
            0 => Scalar::zero(ty),
            seed => sample::random(&mut Rng::with_seed(seed as u64), layout, ty),
        }
    }
}
