//! Proofs for functions of any size, loops included, by running the two side by side.
//!
//! A peephole pass keeps the control-flow graph or prunes it. So blocks are paired, and phis at the
//! heads of loops are related by induction. Both functions become one [`Graph`], in which equal
//! expressions are one node. Each call, store, branch and return of the second must then be that
//! of the first, on operands that refine the first's. Where operands differ, the solver sees only
//! the nodes that differ and a few beneath them.
//!
//! The second function may always be given a value that is less defined than its own. That is why
//! it goes on with the first's node, once its own has been shown to refine that.

mod accesses;
mod address;
mod adopt;
mod cut;
mod extent;
mod first;
mod flow;
mod graph;
mod implied;
mod interval;
mod loops;
mod memory;
mod pairing;
mod probe;
mod prover;
mod refines;
mod second;
mod values;

use castopt_ir::{Block, Cfg, Function, Marks, Value};
use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) use cut::Cut;
pub(crate) use graph::{Graph, Kind, Node};
pub(crate) use interval::Interval;

use crate::fine_print::{self, Reader};
use crate::{Options, shape, undef};
use first::Trace;
use flow::Flow;
use graph::{FIRST, SECOND};
use memory::Memory;
use pairing::Uses;
use prover::Prover;

/// The walk starts again with other guesses until it has passed this many values, within limits.
const MAX_WORK: usize = 2_000_000;
const ATTEMPTS: [usize; 2] = [8, 150];

/// The error says what could not be shown.
type Shown<T = ()> = Result<T, String>;

/// The guesses of one attempt.
#[derive(Clone, Default, PartialEq)]
struct Plan {
    /// Whether to ignore names, and to compare values only where they are seen.
    is_wary: bool,
    /// For a phi of the second function, how many relations have failed.
    failures: FxHashMap<Value, usize>,
    /// For a phi of the first function, which range is claimed of it.
    ranges: FxHashMap<Value, usize>,
    /// The instructions of the first function whose choice of a NaN is not ours to make.
    pinned: FxHashSet<Value>,
}

/// One attempt.
struct Walk<'a, 'f> {
    flow: &'a Flow,
    cfg: &'a Cfg,
    uses: &'a [Uses<'f>; 2],
    readers: &'a mut [Reader<'f>; 2],
    undef: &'a [SecondaryMap<Value, bool>; 2],
    plan: &'a Plan,
    /// The plan for the next attempt, should this one fail.
    next_plan: Plan,
    prover: &'a mut Prover<'f>,
    graph: Graph<'f>,
    memory: Memory,
    trace: Trace,
    /// The node of each parameter and instruction so far.
    values: [SecondaryMap<Value, Option<Node>>; 2],
    /// The first function's slot for each of the second's.
    slots: FxHashMap<Value, Value>,
    /// The private slots of the first function that the second has, but never reads.
    unread: FxHashSet<Node>,
    inductions: Vec<loops::Induction>,
    /// The index among those for each phi, with its side.
    claims: FxHashMap<(usize, Value), usize>,
    /// The present block, in the first function.
    block: Block,
}

fn is_special(function: &Function, inst: Value) -> bool {
    function.marks(inst).intersects(Marks::VOLATILE | Marks::ATOMIC | Marks::PINNED)
}

/// Shows that the second function refines the first, for all arguments, undef included. The two
/// have the same type and layout.
pub(crate) fn prove<'f>(functions: [&'f Function; 2], options: &Options<'f>) -> Shown {
    let [first, second] = functions;
    let mut readers = functions.map(Reader::new);
    fine_print::unmatched(&mut readers, true, options.derived)
        .map_or(Ok(()), |it| Err(format!("no proof for {it}")))?;
    let contracts =
        first.contract().zip(second.contract()).ok_or("a header that cannot be read")?;
    let promises = |it: castopt_ir::Contract| it.params.into_iter().chain([it.result]);
    let is_from_text = first.source().is_some() && second.source().is_some();
    if !is_from_text
        && promises(contracts.0).zip(promises(contracts.1)).any(|(a, b)| a != b && !b.is_empty())
    {
        return Err("a promise in the second function's header".to_owned());
    }
    let (ours, theirs) = (&first.attributes, &second.attributes);
    if (ours.denormals, ours.null_is_valid, ours.variadic)
        != (theirs.denormals, theirs.null_is_valid, theirs.variadic)
    {
        return Err("functions with different attributes".to_owned());
    }
    let (cfg, undef) = (Cfg::new(first), functions.map(undef::may_be_undef));
    let mut prover = Prover::new(options.solver, first.all_insts().count());
    let (mut plan, mut reason) = (Plan::default(), None);
    let by_place = first.blocks().len() == second.blocks().len();
    let flow = Flow::new(functions, by_place).ok_or("blocks that do not pair up")?;
    let uses = [FIRST, SECOND].map(|side| Uses::new(functions[side], side, &flow));
    let attempts = (MAX_WORK / first.value_count()).clamp(ATTEMPTS[0], ATTEMPTS[1]);
    let mut left = attempts;
    loop {
        let mut walk = Walk {
            flow: &flow,
            cfg: &cfg,
            uses: &uses,
            readers: &mut readers,
            undef: &undef,
            plan: &plan,
            next_plan: plan.clone(),
            prover: &mut prover,
            graph: Graph::new(functions),
            memory: Memory::default(),
            trace: Trace::default(),
            values: Default::default(),
            slots: FxHashMap::default(),
            unread: FxHashSet::default(),
            inductions: Vec::new(),
            claims: FxHashMap::default(),
            block: flow.order[0],
        };
        let Err(failure) = walk.run() else { return Ok(()) };
        let next = walk.next_plan;
        if !plan.is_wary {
            reason = Some(failure);
        }
        left -= 1;
        plan = match next == plan {
            _ if prover.has_given_up() => break,
            false if left > 0 => next,
            true if left > 0 && !plan.is_wary => Plan { is_wary: true, ..Plan::default() },
            _ if prover.was_too_rough && !prover.is_exact => {
                (prover.is_exact, left) = (true, attempts);
                Plan::default()
            }
            _ => break,
        };
    }
    Err(prover.obstacle.or(reason.map(|it| format!("no proof for {it}"))).unwrap_or_default())
}

impl Walk<'_, '_> {
    fn run(&mut self) -> Shown {
        self.prover.forget();
        self.slots = pairing::slots(self.uses, !self.plan.is_wary)
            .ok_or("stack slots that do not pair up")?;
        self.pair_phis();
        self.walk_first()?;
        self.graph.first_count = self.graph.nodes.len();
        self.check_ranges()?;
        self.graph.side = SECOND;
        let walked = self.walk_second().and_then(|()| self.induct());
        if walked.is_err() && self.next_plan == *self.plan {
            self.reconsider();
        }
        walked?;
        self.check_choices()
    }

    /// The instructions of the present function in the present block, but for debug info.
    fn insts(&self) -> Vec<Value> {
        let function = self.graph.function();
        let insts = function.insts(self.flow.on(self.graph.side, self.block));
        insts.filter(|&inst| !shape::is_debug_call(function, inst)).collect()
    }

    /// A phrase that names an instruction of the present function.
    fn at(&self, what: &str, inst: Value) -> String {
        let text = self.graph.function().namer().inst(inst);
        let text = text.trim().lines().next().unwrap_or_default();
        let text = text.split(", !").next().unwrap_or_default();
        format!("{what}, at `{}`", String::from_iter(text.chars().take(100)).escape_debug())
    }
}
