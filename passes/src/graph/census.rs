//! One backward walk that finds what is live, who uses it and in what order it runs.

use std::iter::successors;

use castopt_ir::{Cfg, Class, Cost, Format, Function, Inst, Marks, Op, Value};
use cranelift_entity::EntityRef;

use super::order::{GAP, UNREACHABLE};
use super::uses::{Link, is_counted};
use super::{Graph, Node, State};

/// The rules that prepare for a cast are tried this many steps before one.
pub(super) const REACH: u8 = 4;

/// What a function holds somewhere, which most do not.
#[derive(Clone, Copy, Default)]
pub struct Contents {
    /// An instruction whose operands LLVM restricts, as it does for `inalloca`.
    pub pinned: bool,
    pub floats: bool,
    /// A value that is used round a loop.
    pub cycles: bool,
}

#[derive(Default)]
pub struct Census {
    /// Instructions that are unused and free of effects, users first but for phis.
    pub dead: Vec<Value>,
    pub contents: Contents,
    /// Uses round a loop, which the walk meets after the value: each user and what it uses.
    late_uses: Vec<(Value, Value)>,
    /// Instructions that have lost a user, and may be left using only one another.
    pub suspects: Vec<Value>,
    /// The path of the search for dead cycles, each with its next use.
    pub path: Vec<(Value, u32)>,
    /// By the index of each value, whether something later in the text uses it.
    is_used: Vec<bool>,
}

impl Graph {
    /// Starts afresh, and lists the dead instructions unless they stay.
    pub fn take_census(&mut self, keep_dead: bool) {
        self.make_links();
        self.reading.clear();
        self.worklist.clear();
        self.edges.clear();
        let Self { function, cfg, nodes, links, census, worklist, .. } = self;
        nodes.clear();
        nodes.resize(function.value_count(), Node::default());
        census.walk(function, cfg, nodes, links, &mut worklist.walk, keep_dead);

        let mut next = 0;
        while let Some(&(_, used)) = self.census.late_uses.get(next) {
            if !self.is(used, State::LIVE) {
                self.census.mark_live(&self.function, &mut self.nodes, &mut self.links, used);
            }
            next += 1;
        }
        self.census.contents.cycles = next > 0;
        while let Some((user, used)) = self.census.late_uses.pop() {
            self.feed(used, self.reach_through(user));
            // A cast would make its phi due only after the walk has passed it.
            if self.op(used).is_cast() {
                self.wake(user);
            }
        }
        self.census.dead.retain(|inst| !self.nodes[inst.index()].state.contains(State::LIVE));
    }

    /// Whether a census might find anything dead. It cannot if all that is free of effects has a
    /// user later in the text, and that takes far less time to see.
    pub fn may_have_dead_code(&mut self) -> bool {
        let (function, is_used) = (&self.function, &mut self.census.is_used);
        is_used.clear();
        is_used.resize(function.value_count(), false);
        function.blocks().rev().any(|block| {
            successors(function.last_inst(block), |&inst| function.prev_inst(inst)).any(|inst| {
                let is_unused = !is_used[inst.index()] && is_removable(function, inst);
                function.operands(inst).iter().for_each(|used| is_used[used.index()] = true);
                is_unused
            })
        })
    }

    #[inline]
    pub fn contents(&self) -> Contents {
        self.census.contents
    }

    /// Whether a cast is, or has been, computed from `value` in a few steps. A hint, never a fact.
    #[inline]
    pub fn feeds_a_cast(&self, value: Value) -> bool {
        self.watch(value);
        self.node(value).feeds > 0
    }

    /// Whether one of the value's own users is, or has been, a cast.
    #[inline]
    pub fn is_cast_by_a_user(&self, value: Value) -> bool {
        self.watch(value);
        self.node(value).feeds == REACH
    }

    /// Whether an `icmp` uses `value`, or has done.
    #[inline]
    pub fn is_compared(&self, value: Value) -> bool {
        self.watch(value);
        self.is(value, State::COMPARED)
    }

    /// Notes that `value` has become an operand of `user`.
    #[inline]
    pub(super) fn note_compare(&mut self, user: Value, value: Value) {
        if self.op(user) == Op::ICmp && !self.is(value, State::COMPARED) {
            self.node_mut(value).state.insert(State::COMPARED);
            self.wake_readers(value);
            // What is known of a phi may rest on its own tests.
            if self.op(value) == Op::Phi {
                self.wake(value);
            }
        }
    }

    pub(super) fn reach_through(&self, inst: Value) -> u8 {
        reach_through(self.op(inst), self.node(inst).feeds)
    }

    /// Notes that `value` feeds a cast with this much reach left.
    pub(super) fn feed(&mut self, value: Value, reach: u8) {
        let old = self.node(value).feeds;
        if reach <= old || !is_counted(self.op(value)) {
            return;
        }
        self.node_mut(value).feeds = reach;
        if old == 0 && self.op(value) != Op::GetElementPtr || self.op(value) == Op::Load {
            self.wake(value);
        }
        if old == 0 || reach == REACH {
            self.wake_readers(value);
        }
        let reach = self.reach_through(value);
        for index in 0..if reach > 0 { self.function.operands(value).len() } else { 0 } {
            self.feed(self.function.operands(value)[index], reach);
        }
    }
}

/// The reach that an instruction passes on to its operands.
#[inline(always)]
fn reach_through(op: Op, own: u8) -> u8 {
    match op {
        _ if op.is_cast() => REACH,
        // A slot of booleans that a cast reads may itself change type.
        Op::Load => u8::from(own == REACH),
        _ if op.cost() == Cost::Call => 0,
        _ => own.saturating_sub(1),
    }
}

impl Census {
    // Kept apart from the graph, so that the compiler sees that its writes leave `function` alone.
    #[inline(never)]
    fn walk(
        &mut self,
        function: &Function,
        cfg: &Cfg,
        nodes: &mut [Node],
        links: &mut [Link],
        order: &mut Vec<Value>,
        keep_dead: bool,
    ) {
        let nodes = &mut nodes[..function.value_count()];
        self.dead.clear();
        self.suspects.clear();
        self.contents = Contents::default();
        // Unreachable code is never rewritten, and keeps alive what it uses.
        if cfg.reverse_postorder().len() < function.blocks().len() {
            let blocks = function.blocks().filter(|&block| !cfg.is_reachable(block));
            for inst in blocks.flat_map(|block| function.insts(block)) {
                self.mark_live(function, nodes, links, inst);
                nodes[inst.index()].position = UNREACHABLE;
                nodes[inst.index()].state.insert(State::DUE);
            }
        }
        let mut position = UNREACHABLE;
        for &block in cfg.reverse_postorder().iter().rev() {
            let mut next = function.last_inst(block);
            while let Some(inst) = next {
                (next, position) = (function.prev_inst(inst), position - GAP);
                let node = &mut nodes[inst.index()];
                node.position = position;
                if has_rules(function.op(inst)) {
                    node.state.insert(State::AHEAD);
                    order.push(inst);
                } else {
                    node.state.insert(State::DUE);
                }
                if node.uses == 0 && !keep_dead && is_removable(function, inst) {
                    self.dead.push(inst);
                } else {
                    self.mark_live(function, nodes, links, inst);
                }
            }
            position -= GAP;
            nodes[function.label(block).index()].position = position;
        }
    }

    /// Enters `inst` among the users of its operands, and makes it due if a rule may start there.
    #[inline(always)]
    fn mark_live(
        &mut self,
        function: &Function,
        nodes: &mut [Node],
        links: &mut [Link],
        inst: Value,
    ) {
        let (own, feeds) = (function.inst(inst), nodes[inst.index()].feeds);
        self.contents.pinned |= own.marks.contains(Marks::PINNED);
        self.contents.floats |= own.ty.is_float();
        let compared = if own.op == Op::ICmp { State::COMPARED } else { State::empty() };
        let (reach, mut slot) = (reach_through(own.op, feeds), function.operand_slots(inst).start);
        let (mut variables, operands) = (0, function.operands(inst));
        for &operand in operands {
            if is_counted(function.op(operand)) {
                let used = &mut nodes[operand.index()];
                match used.position {
                    0 => used.feeds = used.feeds.max(reach),
                    _ => self.late_uses.push((inst, operand)),
                }
                used.add_use(links, inst, slot);
                used.state |= compared;
                variables += 1;
            }
            slot += 1;
        }
        let is_narrow_index = |&index: &Value| {
            let Inst { op, ty, .. } = function.inst(index);
            op != Op::Const && ty.is_int() && ty.width() < 64
        };
        let is_due = match own.op {
            Op::GetElementPtr => variables > 0 && operands[1..].iter().any(is_narrow_index),
            op => {
                (feeds > 0)
                    | (op.format() == Format::Cast)
                    | (op == Op::Assume)
                    | (variables == 0) & op.is(Class::PURE)
            }
        };
        let due = if is_due { State::DUE | State::ROOT } else { State::empty() };
        nodes[inst.index()].state |= State::LIVE | due;
    }
}

/// No rule starts at a call or a jump, so those are never visited.
#[inline(always)]
pub fn has_rules(op: Op) -> bool {
    op.cost() != Cost::Call || op == Op::Switch
}

/// Whether an instruction can go once its value is unused.
#[inline]
pub(super) fn is_removable(function: &Function, inst: Value) -> bool {
    // A sanitizer is to check even a load whose value is unused.
    function.effects(inst).is_removable()
        && function.may_remove(inst)
        && !(function.attributes.sanitized && function.op(inst) == Op::Load)
}
