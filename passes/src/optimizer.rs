//! The driver: offers each instruction that is due to its rules, until none is.

use std::cmp::Reverse;
use std::mem::swap;

use castopt_ir::{Cfg, Format, Function, Value};

use crate::dispatch::Dispatch;
use crate::engine::{Editor, Engine, Outcome};
use crate::graph::Promotion;
use crate::rules::rule::Action;
use crate::{Effort, Fold, RULES, Report, Rule, RuleSet};

/// How often the steps on a whole function may fire. Where each pruning decides one more branch by
/// changing dominance, or each slot frees one more, going on to the end would take quadratic time.
const ROUNDS: u32 = 32;

/// How an [`Optimizer`] works.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The rules that may fire.
    pub rules: RuleSet,
    /// Fold `optnone` functions too.
    pub ignore_optnone: bool,
    /// Stop after this many rewrites, counted over all runs of one optimizer.
    pub max_rewrites: Option<u64>,
    /// List each fold and each declined pair in the [`Report`].
    pub remarks: bool,
}

impl Options {
    /// The default rules and `promote-slots`, for code that no other optimizer will see.
    pub fn for_jit() -> Self {
        let slots = RuleSet::group(Rule::SLOTS_GROUP).expect("it is in the table");
        Self { rules: RuleSet::default() | slots, ..Self::default() }
    }
}

/// Removes casts from functions. It keeps its buffers, so reuse one for many functions.
///
/// ```
/// use castopt_ir::{Function, Inst, Op, Type};
/// use castopt_passes::Optimizer;
///
/// let mut function = Function::new("round_trip", Type::I8);
/// let (x, entry) = (function.add_param(Type::I8), function.add_block());
/// let wide = function.add_inst(Inst::new(Op::ZExt, Type::I32), &[x]);
/// let narrow = function.add_inst(Inst::new(Op::Trunc, Type::I8), &[wide]);
/// let ret = function.add_inst(Inst::new(Op::Ret, Type::VOID), &[narrow]);
/// for inst in [wide, narrow, ret] {
///     function.append(entry, inst);
/// }
///
/// let mut optimizer = Optimizer::default();
/// let fired: Vec<_> = optimizer.run(&mut function).fired().map(|(rule, _)| rule.name).collect();
/// assert_eq!(fired, ["cast-pair"]);
/// assert_eq!(function.operands(ret), [x]);
/// ```
pub struct Optimizer {
    pub(crate) options: Options,
    pub(crate) dispatch: Dispatch,
    pub(crate) engine: Engine,
    /// The rules that work on the whole function: before the census, and on what it finds dead.
    preparing: RuleSet,
    clearing: RuleSet,
    rounds_left: u32,
    report: Report,
    edits: Vec<(Value, Option<Value>)>,
    promotion: Promotion,
    /// Each rule that has been put off, by its index, after the position of its root and that root.
    deferred: Vec<Reverse<(u64, Value, usize)>>,
    /// For each rule, if they are being measured.
    efforts: Option<Box<[Effort; RULES.len()]>>,
}

impl Default for Optimizer {
    fn default() -> Self {
        Self::new(Options::default())
    }
}

impl Optimizer {
    /// An optimizer with these options.
    pub fn new(options: Options) -> Self {
        let rules = || options.rules.iter();
        let simplifiers = rules().filter_map(|rule| match rule.action {
            Action::Rewrite { simplify: Some(it), .. } => {
                Some(rule.roots().map(move |op| (op, it)))
            }
            _ => None,
        });
        Self {
            dispatch: Dispatch::new(options.rules),
            engine: Engine::new(simplifiers.flatten()),
            preparing: rules().filter(|rule| matches!(rule.action, Action::Prepare(_))).collect(),
            clearing: rules().filter(|rule| matches!(rule.action, Action::Clear(_))).collect(),
            rounds_left: ROUNDS,
            report: Report::default(),
            edits: Vec::new(),
            promotion: Promotion::default(),
            deferred: Vec::new(),
            efforts: None,
            options,
        }
    }

    /// Folds a function, which must be valid, and says what was done.
    pub fn run(&mut self, function: &mut Function) -> &Report {
        self.fold(function, Cfg::compute);
        &self.report
    }

    /// As [`Optimizer::run`], given the function's graph, such as the one that the verifier made.
    pub fn run_with_cfg(&mut self, function: &mut Function, cfg: &mut Cfg) -> &Report {
        swap(cfg, self.engine.matcher().graph_mut().unlock().1);
        self.fold(function, |_, _| ());
        swap(cfg, self.engine.matcher().graph_mut().unlock().1);
        &self.report
    }

    /// What the last run did.
    pub fn report(&self) -> &Report {
        &self.report
    }

    /// Has later runs count and time each attempt of a rule, which slows them.
    pub fn measure_efforts(&mut self) {
        self.efforts.get_or_insert_with(|| Box::new([Effort::default(); _]));
    }

    /// What each rule that was tried has cost since the last call.
    pub fn take_efforts(&mut self) -> impl Iterator<Item = (&'static Rule, Effort)> {
        let efforts = self.efforts.iter_mut().flat_map(|all| all.iter_mut().map(std::mem::take));
        RULES.iter().zip(efforts).filter(|(_, effort)| effort.attempts > 0)
    }

    /// Lends a function to the engine, with a control-flow graph that `find_cfg` brings up to date.
    pub(crate) fn with_function<T>(
        &mut self,
        function: &mut Function,
        find_cfg: fn(&mut Cfg, &Function),
        work: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let graph = self.engine.matcher().graph_mut();
        find_cfg(graph.unlock().1, function);
        graph.swap_function(function);
        let result = work(self);
        self.engine.matcher().graph_mut().swap_function(function);
        result
    }

    fn fold(&mut self, function: &mut Function, find_cfg: fn(&mut Cfg, &Function)) {
        self.report.clear();
        if self.options.rules == RuleSet::NONE {
            return;
        }
        if function.attributes.optnone && !self.options.ignore_optnone {
            return self.report.skipped_optnone = true;
        }
        let has_casts = has_casts(function);
        self.with_function(function, find_cfg, |this| {
            this.rounds_left = ROUNDS;
            this.prepare(has_casts, has_casts);
            if !has_casts && !this.engine.matcher().graph_mut().may_have_dead_code() {
                return;
            }
            // A step that changes the control flow outdates every analysis.
            while this.fold_all(has_casts) {
                let may_prune = this.engine.matcher().has_lost_edges();
                if !this.prepare(may_prune, has_casts) {
                    break;
                }
            }
            if this.options.remarks && has_casts {
                this.report.declined = this.declined_pairs();
            }
        });
    }

    /// Runs the steps before a census until none leaves work for another, as a promoted slot may
    /// free another or decide a branch. Says whether any fired.
    fn prepare(&mut self, mut may_prune: bool, has_casts: bool) -> bool {
        let before = self.rounds_left;
        while self.rounds_left > 0 && self.run_steps(self.preparing, may_prune) {
            (self.rounds_left, may_prune) = (self.rounds_left - 1, has_casts);
        }
        self.rounds_left < before
    }

    /// Takes a census and visits all that is due. Says whether that rewrote anything.
    fn fold_all(&mut self, has_casts: bool) -> bool {
        let clears = self.clearing != RuleSet::NONE;
        self.engine.start(!clears);
        let before = self.report.rewrites();
        self.run_steps(self.clearing, false);
        self.deferred.clear();
        while has_casts && self.options.max_rewrites != Some(0) {
            let (is_late, cx) = (self.engine.is_late(), self.engine.matcher());
            if is_late
                && !cx.has_urgent()
                && let Some(Reverse((_, root, rule))) = self.deferred.pop()
            {
                // The other rules would fail as they did, or else the root is due.
                if cx.graph_mut().resume(root) {
                    cx.move_anchor(root);
                    self.offer(root, &RULES[rule]);
                }
            } else if let Some(inst) = cx.graph_mut().next_due() {
                self.visit(inst);
            } else if clears && cx.graph_mut().find_dead_cycles() {
                self.run_steps(self.clearing, false);
            } else if self.deferred.is_empty() {
                break;
            } else {
                self.engine.end_deferring();
                self.deferred.sort_unstable();
                self.deferred.dedup();
            }
        }
        self.report.rewrites() > before
    }

    /// Offers `root` to each of its rules in turn, until one rewrites it.
    #[inline]
    fn visit(&mut self, root: Value) {
        let cx = self.engine.matcher();
        cx.refresh(root);
        let by_root = self.dispatch.by_root(cx.op(root));
        if by_root != RuleSet::NONE && cx.is_root(root) {
            let [by_operands, by_hints] = self.dispatch.by_other_keys(cx, root);
            (by_root & by_operands & by_hints).iter().any(|rule| self.offer(root, rule));
        }
    }

    /// Says whether the rule has rewritten the root.
    #[inline(always)]
    fn offer(&mut self, root: Value, rule: &'static Rule) -> bool {
        let Action::Rewrite { rewrite, .. } = rule.action else { return false };
        let outcome = match &mut self.efforts {
            None => self.engine.apply(rewrite, root),
            Some(efforts) => efforts[rule.index()].add(|| self.engine.apply(rewrite, root)),
        };
        match outcome {
            Outcome::Failed => {}
            Outcome::Deferred => {
                let position = self.engine.matcher().position(root);
                self.deferred.push(Reverse((position, root, rule.index())));
            }
            Outcome::Rewritten(new) => self.record(Fold { rule, before: root, after: Some(new) }),
        }
        matches!(outcome, Outcome::Rewritten(_))
    }

    /// Runs rules that work on the whole function, and says whether any fired.
    fn run_steps(&mut self, rules: RuleSet, may_prune: bool) -> bool {
        let rewrites = self.report.rewrites();
        for rule in rules.iter() {
            let (Action::Prepare(step) | Action::Clear(step)) = rule.action else { continue };
            let (function, cfg, dead) = self.engine.matcher().graph_mut().unlock();
            let (rewrites_left, edits) = (self.options.max_rewrites, &mut self.edits);
            if rewrites_left != Some(0) {
                let promotion = &mut self.promotion;
                step(&mut Editor {
                    function,
                    cfg,
                    dead,
                    promotion,
                    may_prune,
                    rewrites_left,
                    edits,
                });
            }
            for index in 0..self.edits.len() {
                let (before, after) = self.edits[index];
                self.record(Fold { rule, before, after });
            }
            self.edits.clear();
        }
        self.report.rewrites() > rewrites
    }

    fn record(&mut self, fold: Fold) {
        let Self { options, report, .. } = self;
        options.max_rewrites = options.max_rewrites.map(|left| left.saturating_sub(1));
        report.count(fold.rule);
        if options.remarks {
            report.folds.push(fold);
        }
    }
}

/// Whether a function has a cast instruction, be it a `bitcast` of bytes.
pub(crate) fn has_casts(function: &Function) -> bool {
    let is_cast = |inst| function.op(inst).format() == Format::Cast;
    function.may_hold_casts() && function.all_insts().any(is_cast)
}
