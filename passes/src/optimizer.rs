//! The driver: sweeps over a function until no rule fires.

use std::mem::swap;

use castopt_ir::{Cfg, Function, Value};

use crate::dispatch::Dispatch;
use crate::engine::Cx;
use crate::rule::Action;
use crate::{Report, RuleSet};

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
    /// Stop after one sweep, as instcombine does. That is quicker, but may leave a little for a
    /// second run.
    pub one_sweep: bool,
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
    dispatch: Dispatch,
    /// The rules that run before each census, and those that run after it.
    steps: [RuleSet; 2],
    cx: Cx,
}

/// Any function may have this many sweeps; two or three are usual.
const SWEEPS: usize = 16;
/// A small function may have more, until it has taken this many visits.
const VISITS: usize = 1 << 20;

impl Default for Optimizer {
    fn default() -> Self {
        Self::new(Options::default())
    }
}

impl Optimizer {
    /// An optimizer with these options.
    pub fn new(options: Options) -> Self {
        let rules = || options.rules.iter();
        let steps = [
            rules().filter(|rule| matches!(rule.action, Action::Prepare(_))).collect(),
            rules().filter(|rule| matches!(rule.action, Action::Clear(_))).collect(),
        ];
        let dispatch = Dispatch::new(options.rules);
        Self { dispatch, steps, cx: Cx::new(options) }
    }

    /// Folds a function, which must be valid, and says what was done.
    pub fn run(&mut self, function: &mut Function) -> &Report {
        self.fold(function, |cx| cx.cfg.compute(&cx.function));
        &self.cx.report
    }

    /// As [`Optimizer::run`], given the function's graph, such as the one that the verifier made.
    pub fn run_with_cfg(&mut self, function: &mut Function, cfg: &mut Cfg) -> &Report {
        swap(cfg, &mut self.cx.cfg);
        self.fold(function, |_| ());
        swap(cfg, &mut self.cx.cfg);
        &self.cx.report
    }

    fn fold(&mut self, function: &mut Function, prepare: fn(&mut Cx)) {
        let Self { dispatch, steps: [preparing, clearing], cx } = self;
        cx.report.clear();
        if cx.options.rules == RuleSet::NONE {
            return;
        }
        if function.attributes.optnone && !cx.options.ignore_optnone {
            cx.report.skipped_optnone = true;
            return;
        }
        cx.has_had_casts = function.all_insts().any(|inst| function.op(inst).is_cast());
        swap(function, &mut cx.function);
        prepare(cx);
        for _ in 0..SWEEPS.max(VISITS / cx.value_count().max(1)) {
            cx.run_steps(*preparing);
            cx.take_census(*clearing == RuleSet::NONE);
            cx.run_steps(*clearing);
            if !cx.has_had_casts || !sweep(cx, dispatch) || cx.options.one_sweep {
                break;
            }
        }
        swap(function, &mut cx.function);
    }
}

/// Visits the instructions near casts in reverse postorder, so operands are folded before users.
/// Says whether anything was rewritten.
fn sweep(cx: &mut Cx, dispatch: &Dispatch) -> bool {
    let before = cx.report.rewrites();
    cx.report.declined.clear();

    for index in 0..cx.cfg.reverse_postorder().len() {
        let mut next = cx.first_inst(cx.cfg.reverse_postorder()[index]);
        while let Some(inst) = next {
            // A removed instruction keeps its link to the next, so the walk survives any rewrite.
            next = cx.next_inst(inst);
            if !cx.info(inst).is_due() {
                continue;
            }
            visit(cx, dispatch, inst);
        }
    }
    cx.resume_deferred(|cx, first| visit(cx, dispatch, first));
    cx.report.rewrites() > before
}

/// Offers an instruction to its rules, and then all that those queue for a visit.
fn visit(cx: &mut Cx, dispatch: &Dispatch, first: Value) {
    let mut next = Some(first);
    while let Some(inst) = next {
        if cx.block_of(inst).is_some() {
            cx.update_nearness(inst);
            if let Some(rules) = dispatch.rules_for(cx, inst) {
                cx.try_rules(rules, inst);
            }
        }
        next = cx.unvisited.pop();
    }
}
