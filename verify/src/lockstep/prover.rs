//! What has been asked of the solver about one pair of functions, and how much more may be.

use std::time::Instant;

use rustc_hash::{FxHashMap, FxHashSet};

use super::graph::Node;
use super::refines::Effort;
use crate::Solver;
use crate::smt::{Answer, Queries, Query};

/// The solver may leave this many questions unanswered, each after this part of its time.
const PATIENCE: u32 = 2;
/// All questions together get the solver's time twice, and once more for this many instructions.
const INSTS_PER_TURN: f64 = 500.0;

pub(super) struct Prover<'f> {
    /// With the time after which it is asked nothing more.
    solver: Option<(&'f Solver, Instant)>,
    pub known: FxHashMap<(Node, Node, Effort), bool>,
    /// The nodes of the first function whose choices some proof has made.
    pub chosen: FxHashSet<Node>,
    pub depth: usize,
    unanswered: u32,
    /// Whether slow operations are spelt out where a rough query is not enough.
    pub is_exact: bool,
    /// Whether a rough query has not been enough.
    pub was_too_rough: bool,
    /// The unknowns of the searches that have failed for the present instruction.
    pub suspects: Vec<Node>,
    /// Why the solver has not answered.
    pub obstacle: Option<String>,
}

impl<'f> Prover<'f> {
    /// A prover for a function of this many instructions.
    pub fn new(solver: Option<&'f Solver>, size: usize) -> Self {
        let turns = 2.0 + size as f64 / INSTS_PER_TURN;
        Self {
            solver: solver.map(|solver| (solver, solver.deadline_after(turns))),
            known: FxHashMap::default(),
            chosen: FxHashSet::default(),
            depth: 0,
            unanswered: 0,
            is_exact: false,
            was_too_rough: false,
            suspects: Vec::new(),
            obstacle: None,
        }
    }

    /// Makes ready for another graph.
    pub fn forget(&mut self) {
        (self.known, self.chosen, self.suspects) = Default::default();
    }

    pub fn has_given_up(&self) -> bool {
        self.unanswered >= PATIENCE
    }

    /// Whether one of the queries is unsatisfiable.
    pub fn settles(&mut self, queries: &Queries) -> bool {
        if let Some(rough) = &queries.rough {
            if self.is_unsatisfiable(rough) {
                return true;
            }
            self.was_too_rough = true;
        }
        (self.is_exact || queries.rough.is_none())
            && queries.exact.iter().any(|query| self.is_unsatisfiable(query))
    }

    fn is_unsatisfiable(&mut self, query: &Query) -> bool {
        if query.is_plainly_false() {
            return true;
        }
        let Some((solver, end)) = self.solver.filter(|_| !self.has_given_up()) else {
            return false;
        };
        if Instant::now() >= end {
            (self.unanswered, self.obstacle) = (PATIENCE, Some(solver.out_of_time()));
            return false;
        }
        match query.ask(solver, solver.deadline_after(1.0 / f64::from(PATIENCE))) {
            Answer::Unknown(reason) => {
                (self.unanswered, self.obstacle) = (self.unanswered + 1, Some(reason));
                false
            }
            answer => answer == Answer::Unsat,
        }
    }
}
