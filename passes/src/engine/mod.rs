//! The context in which rules match, build and propose.
//!
//! # The contract of a rule
//!
//! A rule is given a root instruction and returns a value that *refines* it. It need not ask
//! whether that pays: what it builds is tentative, and the [`ledger`] keeps it only if the function
//! gets better, counting all that dies with the root. So rules have no one-use guards, and may give
//! up with `None` at any point.
//!
//! - New instructions go just before the root, or elsewhere under [`Cx::at`].
//! - They start with no flags, and earn each one.
//! - A root with no value (`store`, `switch`) is edited to match the new instruction returned.
//! - No rewrite may rely on two reads of a possibly undef value agreeing.
//! - A rule may look past a float operation that makes a choice, such as the sign of a zero under
//!   `nsz`. The ledger refuses if other users keep that operation.

mod build;
mod census;
mod choices;
mod cost;
mod counting;
mod ledger;
mod matcher;
mod nearness;
mod proposal;
mod uses;

use std::ops::Deref;

use castopt_ir::{Cfg, Function, Type, Value};
use cranelift_entity::EntityRef;

use crate::analysis::Analyses;
use crate::rule::Action;
use crate::{Declined, Fold, Options, RULES, Reason, Report, Rule, RuleSet};

pub use matcher::require;
pub use nearness::{Hint, Nearness};

/// What the engine knows about one value. A census starts it afresh.
#[derive(Clone, Copy, Default)]
pub struct Info {
    uses: u32,
    users: uses::Uses,
    /// The instruction's rank in reverse postorder. A new one shares the rank of its anchor.
    pub position: u32,
    /// One more than the index of the cached facts.
    pub facts: u32,
    pub near: Nearness,
    state: State,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Default)]
    struct State: u8 {
        /// The census has counted the instruction's operands, and no rewrite has killed it.
        const LIVE = 1;
        /// The sweep is to visit the instruction.
        const DUE = 2;
    }
}

impl Info {
    #[inline]
    fn is_live(&self) -> bool {
        self.state.contains(State::LIVE)
    }

    #[inline]
    fn set_live(&mut self, live: bool) {
        self.state.set(State::LIVE, live);
    }

    #[inline]
    pub fn is_due(&self) -> bool {
        self.state.contains(State::DUE)
    }

    #[inline]
    fn make_due(&mut self) {
        self.state.insert(State::DUE);
    }
}

/// A function being optimized, with buffers that outlive it. It dereferences to the function.
///
/// It holds the function by value, so that the compiler knows that no write to a table moves
/// another, and need not load their addresses again.
pub struct Cx {
    /// Only whole-function steps edit this directly; rewrites go through the builder.
    pub function: Function,
    pub cfg: Cfg,
    pub options: Options,
    pub report: Report,
    pub analyses: Analyses,
    /// New instructions that the sweep has yet to visit, last first.
    pub unvisited: Vec<Value>,
    pub census: census::Census,
    /// Whether the function had a cast when the run began. If not, there is nothing to sweep for.
    pub has_had_casts: bool,
    /// Where facts are read. New instructions go just before it, or after the phis if it is one.
    pub anchor: Value,
    info: Vec<Info>,
    scratch: Vec<Value>,
    links: Vec<uses::Link>,
    proposal: proposal::Proposal,
    deferred: Vec<Value>,
    rule: &'static Rule,
    /// How many simplifications the builder is inside.
    simplifications: u32,
    /// Whether the sweep has come to what was put off.
    is_finishing: bool,
}

impl Deref for Cx {
    type Target = Function;

    #[inline]
    fn deref(&self) -> &Function {
        &self.function
    }
}

impl Cx {
    /// A context that holds an empty function.
    pub fn new(options: Options) -> Self {
        Self {
            function: Function::new("", Type::VOID),
            cfg: Cfg::default(),
            options,
            report: Report::default(),
            analyses: Analyses::default(),
            unvisited: Vec::new(),
            has_had_casts: false,
            info: Vec::new(),
            scratch: Vec::new(),
            links: Vec::new(),
            census: census::Census::default(),
            proposal: proposal::Proposal::default(),
            deferred: Vec::new(),
            anchor: Value::new(0),
            rule: &RULES[0],
            simplifications: 0,
            is_finishing: false,
        }
    }

    #[inline]
    pub fn info(&self, value: Value) -> &Info {
        &self.info[value.index()]
    }

    #[inline]
    pub fn info_mut(&mut self, value: Value) -> &mut Info {
        &mut self.info[value.index()]
    }

    /// Runs `work` with another anchor, which must be in a block.
    pub fn at<T>(&mut self, anchor: Value, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.anchor, anchor);
        let result = work(self);
        self.anchor = outer;
        result
    }

    /// An empty list for many operands. Hand it back, and a warm optimizer need not allocate.
    pub fn take_scratch(&mut self) -> Vec<Value> {
        std::mem::take(&mut self.scratch)
    }

    pub fn return_scratch(&mut self, mut scratch: Vec<Value>) {
        scratch.clear();
        self.scratch = scratch;
    }

    /// Offers `root` to each rule in turn, until one rewrites it.
    #[inline]
    pub fn try_rules(&mut self, rules: RuleSet, root: Value) {
        let start = self.open_proposal();
        self.anchor = root;
        let fired = rules.iter().find_map(|rule| {
            let Action::Rewrite { rewrite, .. } = rule.action else { return None };
            let after = rewrite(self, root).and_then(|new| self.settle(root, new));
            if after.is_none() && self.has_proposed() {
                self.roll_back(start);
            }
            Some((rule, after?))
        });
        if let Some((rule, after)) = fired {
            self.rule = rule;
            self.record(root, Some(after));
        }
    }

    /// Puts a rewrite off until the end of the sweep, when the instructions after it have folded.
    pub fn defer(&mut self) -> Option<()> {
        self.deferred.extend((!self.is_finishing).then_some(self.anchor));
        require(self.is_finishing)
    }

    /// Ends a sweep: queues what has been put off, and hands the first of it to `visit`.
    pub fn resume_deferred(&mut self, visit: impl FnOnce(&mut Self, Value)) {
        self.analyses.memory.forget_slots();
        self.unvisited.extend(self.deferred.drain(..).rev());
        if let Some(first) = self.unvisited.pop() {
            self.is_finishing = true;
            visit(self, first);
            self.is_finishing = false;
        }
    }

    /// Runs rules that work on the whole function.
    pub fn run_steps(&mut self, rules: RuleSet) {
        for rule in rules.iter() {
            if let Action::Prepare(step) | Action::Clear(step) = rule.action
                && self.may_rewrite()
            {
                self.rule = rule;
                step(self);
            }
        }
    }

    /// Whether the limit on rewrites allows another.
    pub fn may_rewrite(&self) -> bool {
        self.options.max_rewrites != Some(0)
    }

    /// Notes that the present rule has fired.
    pub fn record(&mut self, before: Value, after: Option<Value>) {
        let Self { options, report, .. } = self;
        options.max_rewrites = options.max_rewrites.map(|left| left.saturating_sub(1));
        report.count(self.rule);
        if options.remarks {
            report.folds.push(Fold { rule: self.rule, before, after });
        }
    }

    /// Notes why the cast pair that ends in `inst` stays, unless a reason is known already.
    pub fn decline<T>(&mut self, inst: Value, reason: Reason) -> Option<T> {
        let Self { options, report, .. } = self;
        if options.remarks && report.declined.last().is_none_or(|last| last.inst != inst) {
            report.declined.push(Declined { inst, reason });
        }
        None
    }
}
