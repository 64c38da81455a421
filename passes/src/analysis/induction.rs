//! Known bits of a phi. Round a loop they are guessed, and kept if one trip preserves them.

use castopt_ir::{Block, Value};

use super::branches::Place;
use super::known::Look;
use super::{KnownBits, Matcher, mask, sign_extend};
use crate::graph::UserKind;

/// How deep to look at a value that comes round a loop, and so cannot be waited for.
const TRIP_DEPTH: u32 = 3;
/// The most inputs of a phi that is looked at more than once.
const INPUTS: usize = 6;

impl Matcher {
    /// What holds for every input of a phi.
    pub(super) fn derive_phi(&self, phi: Value, look: Look) -> Option<KnownBits> {
        let is_small = self.operands(phi).len() <= 2 * INPUTS;
        let all = |is_wanted: &dyn Fn(Value) -> bool, look: Look<'_>| {
            let edges = self.incoming(phi).filter(|&(input, _)| input != phi && is_wanted(input));
            edges.filter_map(|edge| self.known_on_edge(phi, edge, look)).reduce(KnownBits::or)
        };
        if look.depth.is_some() {
            return is_small.then(|| all(&|_| true, look))?;
        }
        let returns = |input| self.comes_round_a_loop(input, phi);
        let starts = all(&|input| !returns(input), look)?;
        let after_a_trip = |guess| {
            all(&returns, Look { depth: Some(TRIP_DEPTH), guess: Some(&(phi, guess)) })
                .map(|next| next.or(starts))
        };
        let unknown = KnownBits::unknown(starts.width);
        let Some(mut known) = after_a_trip(unknown) else { return Some(starts) };
        if !is_small {
            return Some(known);
        }

        // It may never fall below its start, never rise above it, stop at an end, or keep its zeros.
        let ends = self.end_of_count(phi).into_iter().flat_map(|end| {
            [0, 1].into_iter().flat_map(move |short| {
                [(starts.min, end.saturating_sub(short)), (end.saturating_add(short), starts.max)]
            })
        });
        let intervals = [(starts.min, i128::MAX), (i128::MIN, starts.max)].into_iter().chain(ends);
        let aligned = KnownBits::from_bits(starts.width, mask(starts.trailing_zeros()), 0);
        for guess in intervals.map(|(low, high)| unknown.within(low, high, true)).chain([aligned]) {
            let tighter = known.and(guess);
            if tighter != known
                && tighter.covers(starts)
                && let Some(next) = after_a_trip(tighter).filter(|&next| tighter.covers(next))
            {
                known = next;
            }
        }
        Some(known)
    }

    /// What holds for an input of `phi` as it arrives, unless it never does.
    fn known_on_edge(&self, phi: Value, edge: (Value, Block), look: Look) -> Option<KnownBits> {
        let (input, from) = edge;
        let inst = self.last_inst(from).filter(|_| self.cfg().is_reachable(from))?;
        Some(self.known_at(input, Place { inst, towards: self.block_of(phi) }, look))
    }

    /// The least constant that `phi`, or what comes round to it, is tested to be equal to.
    fn end_of_count(&self, phi: Value) -> Option<i128> {
        let inputs = self.incoming(phi).map(|(input, _)| input);
        let counters = inputs.filter(|&input| self.comes_round_a_loop(input, phi)).chain([phi]);
        let tests = counters.flat_map(|it| self.users_of_kind(it, UserKind::COMPARE));
        let ends = tests.filter_map(|test| self.comparison(test).filter(|it| it.0.is_equality()));
        ends.filter_map(|(.., end)| Some(sign_extend(self.as_int(end)?, self.width(phi)))).min()
    }
}

impl KnownBits {
    /// Whether this holds for every value that `other` does.
    fn covers(self, other: Self) -> bool {
        self.or(other) == self
    }
}
