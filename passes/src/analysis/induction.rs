//! Known bits of a phi. Round a loop they are guessed, and kept if one trip preserves them.

use castopt_ir::{Class, Flags, Op, Value};
use smallvec::SmallVec;

use super::branches::Place;
use super::known::Look;
use super::{KnownBits, Matcher, sign_extend};
use crate::graph::UserKind;

/// How deep to look at a value that comes round a loop, and so cannot be waited for.
const TRIP_DEPTH: u32 = 3;
/// The most inputs of a phi that is looked at more than once.
const INPUTS: usize = 6;

impl Matcher {
    /// What holds for every input of a phi; `None` if nothing does.
    pub(super) fn derive_phi(&self, phi: Value, look: Look) -> Option<KnownBits> {
        let is_small = self.operands(phi).len() <= 2 * INPUTS;
        if look.depth.is_some() {
            return is_small.then(|| self.known_of_inputs(phi, None, |_| true, look))?;
        }
        let returns = |input| self.comes_round_a_loop(input, phi);
        let starts = self.known_of_inputs(phi, None, |input| !returns(input), look)?;
        let after_a_trip = |depth, guess| {
            let look = Look { depth: Some(depth), guess: Some(&(phi, guess)) };
            self.known_of_inputs(phi, Some(starts), returns, look)
        };

        let unknown = KnownBits::unknown(starts.width);
        let mut returning = self.incoming(phi).map(|edge| edge.0).filter(|&input| returns(input));
        let step = is_small.then(|| returning.find_map(|it| self.step(phi, it, TRIP_DEPTH)));
        let guesses = step.flatten().into_iter().flat_map(|step| self.guesses(phi, step, starts));
        let mut guesses = guesses.map(|(low, high)| unknown.within(low, high, true));
        let covers = |all: KnownBits, some| all.or(some) == all;
        guesses
            .find_map(|guess| after_a_trip(TRIP_DEPTH, guess).filter(|&next| covers(guess, next)))
            .or_else(|| after_a_trip(TRIP_DEPTH - 1, unknown))
    }

    /// What holds both for `known` and for the wanted inputs as they arrive; `None` if nothing does.
    fn known_of_inputs(
        &self,
        phi: Value,
        mut known: Option<KnownBits>,
        is_wanted: impl Fn(Value) -> bool,
        look: Look,
    ) -> Option<KnownBits> {
        for (input, from) in self.incoming(phi) {
            if input != phi && is_wanted(input) && self.cfg().is_reachable(from) {
                let edge = Place { inst: self.last_inst(from)?, towards: self.block_of(phi) };
                let next = self.known_at(input, edge, look);
                let all = known.map_or(next, |known| known.or(next));
                known = Some(Some(all).filter(|&all| all != KnownBits::unknown(all.width))?);
            }
        }
        known
    }

    /// The last operation by which `value` is computed from `phi`.
    fn step(&self, phi: Value, value: Value, depth: u32) -> Option<Value> {
        let op = self.op(value);
        if !op.is(Class::PURE) || self.position(value) <= self.position(phi) {
            return None;
        }
        let (depth, only_moves) =
            (depth.checked_sub(1)?, op == Op::Phi || op == Op::Select || op.is_cast());
        self.operands(value).iter().take(2 * INPUTS).find_map(|&operand| match only_moves {
            true => self.step(phi, operand, depth),
            false => (operand == phi || self.step(phi, operand, depth).is_some()).then_some(value),
        })
    }

    /// Intervals that a phi may stay in, given how it starts and the `step` that it takes.
    fn guesses(&self, phi: Value, step: Value, starts: KnownBits) -> SmallVec<[(i128, i128); 3]> {
        let (op, mut guesses) = (self.op(step), SmallVec::new());
        if op != Op::Add && op != Op::Sub {
            // Shifts, divisions and masks lead towards zero.
            guesses.push((starts.min.min(0), starts.max.max(0)));
            return guesses;
        }
        let constant = |value| Some(sign_extend(self.as_int(value)?, starts.width));
        let rises = (op == Op::Add) != constant(self.arg(step, 1)).is_some_and(|by| by < 0);
        let up_to = |end| if rises { (starts.min, end) } else { (end, starts.max) };
        // A test for an order bounds a counter by itself, unless that may have wrapped before it.
        let ends = [(phi, 0), (step, if rises { -1 } else { 1 })].map(|(counter, short)| {
            let tests = self.users_of_kind(counter, UserKind::COMPARE);
            let tests = tests.filter_map(|test| self.comparison(test));
            let is_needed = short != 0 && !self.has(step, Flags::NSW);
            let ends = tests.filter(|test| is_needed || test.0.is_equality());
            let ends = ends.filter_map(|(.., end)| constant(end)?.checked_add(short));
            if rises { ends.max() } else { ends.min() }
        });
        guesses.extend(ends.into_iter().flatten().map(up_to));
        let least = if self.has(step, Flags::NUW) { starts.min.min(0) } else { i128::MIN };
        guesses.push(up_to(if rises { i128::MAX } else { least }));
        guesses
    }
}
