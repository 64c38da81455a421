//! Where rules propose, and where the ledger decides.
//!
//! # The contract of a rule
//!
//! A rule is given a [`Builder`] and a root instruction, and returns a value that *refines* the
//! root. It can read the function and build beside it, but not edit it. What it builds is
//! tentative, and the [`ledger`] keeps it only if the function gets better, counting all that dies
//! with the root. So a rule may give up with `None` at any point, and needs a one-use guard only to
//! save time or where it knows of a cost that the ledger does not.
//!
//! - New instructions go just before the root, or elsewhere under [`Builder::at`].
//! - They start with no flags, and earn each one.
//! - A root with no value (`store`, `switch`) is edited to match the new instruction returned.
//! - A rule may read a value twice, and look past a float operation that makes a choice. The
//!   ledger refuses where that could show two values for one.

mod build;
mod ledger;
mod proposal;

use std::ops::Deref;

use castopt_ir::{Cfg, Function, Inst, Op, Type, Value};
use smallvec::SmallVec;

use self::ledger::Ledger;
use self::proposal::{Proposal, Savepoint};
use crate::analysis::Matcher;
use crate::graph::Promotion;

pub use ledger::{Refusal, Sums};

/// Proposes a value to replace an instruction.
pub type Rewrite = fn(&mut Builder, Value) -> Option<Value>;
/// Gives a simpler form of an instruction that is about to be built.
pub type Simplify = fn(&mut Builder, Inst, &[Value]) -> Option<Value>;

/// All that a rule may do: read through the matcher, to which it dereferences, and propose.
pub struct Builder {
    matcher: Matcher,
    proposal: Proposal,
    ledger: Ledger,
    /// For each opcode, what simplifies it as it is built.
    simplifiers: [SmallVec<[Simplify; 4]>; Op::ALL.len()],
    /// How many simplifications the builder is inside.
    nesting: u32,
    scratch: Vec<Value>,
    /// Whether no rule is put off any more.
    is_late: bool,
}

impl Deref for Builder {
    type Target = Matcher;

    #[inline]
    fn deref(&self) -> &Matcher {
        &self.matcher
    }
}

/// How an attempt has ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    Failed,
    /// The rule is to be tried again when nothing else is left to fold.
    Deferred,
    /// This value now stands for the root.
    Rewritten(Value),
}

/// What the driver holds: it alone can commit a proposal.
pub struct Engine {
    builder: Builder,
    /// The point where nothing is proposed.
    blank: Savepoint,
}

impl Engine {
    pub fn new(simplifiers: impl Iterator<Item = (Op, Simplify)>) -> Self {
        let mut builder = Builder {
            matcher: Matcher::default(),
            proposal: Proposal::default(),
            ledger: Ledger::default(),
            simplifiers: std::array::from_fn(|_| SmallVec::new()),
            nesting: 0,
            scratch: Vec::new(),
            is_late: false,
        };
        simplifiers.for_each(|(op, simplify)| builder.simplifiers[op as usize].push(simplify));
        let blank = builder.savepoint();
        Self { builder, blank }
    }

    #[inline]
    pub fn matcher(&mut self) -> &mut Matcher {
        &mut self.builder.matcher
    }

    /// Takes a census, and forgets all that was known before.
    pub fn start(&mut self, keep_dead: bool) {
        self.builder.matcher.graph_mut().take_census(keep_dead);
        self.builder.matcher.reset();
        self.builder.proposal.forget_function();
        self.builder.is_late = false;
        self.blank = self.builder.savepoint();
    }

    /// Lets no rule be put off any more.
    pub fn end_deferring(&mut self) {
        self.builder.is_late = true;
    }

    #[inline]
    pub fn is_late(&self) -> bool {
        self.builder.is_late
    }

    /// Runs a rule, and commits its proposal if the ledger approves.
    #[inline(always)]
    pub fn apply(&mut self, rewrite: Rewrite, root: Value) -> Outcome {
        match rewrite(&mut self.builder, root) {
            // Most attempts end so, and leave nothing to take back.
            None if !self.builder.has_proposed() => Outcome::Failed,
            replacement => self.settle(root, replacement),
        }
    }

    #[inline(never)]
    fn settle(&mut self, root: Value, replacement: Option<Value>) -> Outcome {
        let is_deferred = self.builder.proposal.is_deferred;
        let outcome = match replacement.filter(|&it| self.builder.approve(root, it)) {
            Some(new) => {
                self.commit();
                Outcome::Rewritten(if self.builder.block_of(root).is_some() { root } else { new })
            }
            None => {
                self.builder.roll_back(self.blank);
                if is_deferred { Outcome::Deferred } else { Outcome::Failed }
            }
        };
        self.builder.proposal.clear();
        self.blank = self.builder.savepoint();
        outcome
    }

    /// Runs a rule, and takes its proposal back. The error is the ledger's last word, if it had one.
    pub fn rehearse(&mut self, rewrite: Rewrite, root: Value) -> Result<(), Option<Refusal>> {
        let start = self.builder.savepoint();
        self.builder.ledger.refusal = None;
        let gain = self.builder.if_gain(root, |cx| rewrite(cx, root));
        self.builder.roll_back(start);
        gain.map(drop).ok_or(self.builder.ledger.refusal)
    }

    /// The sums of the last proposal that was weighed.
    pub fn sums(&self) -> Sums {
        self.builder.ledger.sums
    }

    fn commit(&mut self) {
        let Builder { matcher, proposal, ledger, .. } = &mut self.builder;
        let first_new = matcher.first_new();
        let is_old = |inst: &&Value| (inst.as_u32() as usize) < first_new;
        matcher.accept_new_values();
        let graph = matcher.graph_mut();
        proposal.placements.retain(|placement| !ledger.dies(placement.inst));

        // An instruction with no value is edited, so that it keeps its place in the text.
        for &(old, new) in &proposal.replacements {
            if graph.ty(old) == Type::VOID && graph.op(new) == graph.op(old) {
                proposal.placements.retain(|placement| placement.inst != new);
                ledger.dying.retain(|&inst| inst != old);
                graph.edit_to_match(old, new);
                graph.wake_first(old);
            }
        }
        ledger.dying.iter().filter(is_old).for_each(|&inst| graph.doom(inst));
        for leads in [true, false] {
            for placement in proposal.placements.iter().filter(|it| it.leads == leads) {
                graph.place(placement.inst, placement.before.expect("the ledger has checked"));
            }
        }
        for &(old, new) in &proposal.replacements {
            if graph.ty(old) != Type::VOID {
                if !is_old(&&new) && graph.op(new).is_inst() {
                    graph.function_mut().inherit(new, old);
                }
                graph.replace(old, new);
            }
        }
        ledger.dying.iter().filter(is_old).for_each(|&inst| graph.remove(inst));
        for &(old, op, new) in proposal.descriptions.iter().filter(|it| ledger.dies(it.0)) {
            graph.function_mut().describe(old, op, new);
        }
        proposal.kept_flags.iter().for_each(|&(inst, flags)| graph.keep_flags(inst, flags));
        proposal.placements.iter().rev().for_each(|placement| graph.wake_first(placement.inst));
    }
}

/// What a step on the whole function works with. Unlike a rule it edits, and says what it did.
pub struct Editor<'a> {
    pub function: &'a mut Function,
    pub cfg: &'a mut Cfg,
    /// The instructions that nothing needs, users first but for phis.
    pub dead: &'a [Value],
    pub promotion: &'a mut Promotion,
    /// Whether to look for edges to prune: the function has had a cast, and may have such edges.
    pub may_prune: bool,
    /// How many more rewrites may be made, if there is a limit.
    pub rewrites_left: Option<u64>,
    /// Each instruction or constant that has been rewritten, and what took its place.
    pub edits: &'a mut Vec<(Value, Option<Value>)>,
}

impl Editor<'_> {
    /// How many more rewrites the limit allows.
    pub fn room(&self) -> u64 {
        self.rewrites_left.map_or(u64::MAX, |left| left.saturating_sub(self.edits.len() as u64))
    }

    /// Whether it allows another.
    pub fn may_rewrite(&self) -> bool {
        self.room() > 0
    }
}
