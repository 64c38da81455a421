//! Cuts some instructions out of a function, as a function of their own.
//!
//! Their other operands become parameters, and a value with other users is passed to a call. The
//! blocks keep their dominators and the edges that a kept phi or branch needs; all else between
//! them becomes a jump.

use std::collections::{BTreeMap, BTreeSet};

use castopt_ir::{Block, Cfg, Constant, Dialect, Family, Format, Function, Marks, Op, Type, Value};
use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::copy::{Changes, Copier, Parameters, copy};

/// A phi keeps this many of its inputs, and a `switch` this many of its cases.
const MAX_EDGES: usize = 16;

/// How far up the dominator tree a loop is looked for.
const MAX_DEPTH: usize = 64;

/// The function that is called for the condition of a branch in a loop.
pub(super) const CONDITION: &str = "cond";

/// A function, with the tables that make each cut take time in line with its own size.
pub struct Cutter<'a> {
    function: &'a Function,
    cfg: &'a Cfg,
    /// The place of each reachable instruction in reverse postorder, counted from one.
    places: SecondaryMap<Value, u32>,
    /// Each value with each of its users, sorted by the value and then by the user's place.
    uses: Vec<(Value, Value)>,
}

impl<'a> Cutter<'a> {
    /// Prepares to cut `function`, whose graph is `cfg`.
    pub fn new(function: &'a Function, cfg: &'a Cfg) -> Self {
        let (mut places, mut uses) = (SecondaryMap::new(), Vec::new());
        let insts = cfg.reverse_postorder().iter().flat_map(|&block| function.insts(block));
        for (inst, place) in insts.zip(1..) {
            places[inst] = place;
            uses.extend(function.operands(inst).iter().map(|&operand| (operand, inst)));
        }
        uses.sort_by_key(|&(value, _)| value);
        Self { function, cfg, places, uses }
    }

    /// Whether a cut can have `inst` in it.
    pub fn can_keep(&self, inst: Value) -> bool {
        let (op, marks) = (self.function.op(inst), self.function.marks(inst));
        let is_modelled = match op.format() {
            Format::Branch => matches!(self.function.operands(inst), [_, a, b] if a != b),
            Format::Call | Format::Return => false,
            _ => !matches!(op.family(), Family::Carried(_)) && op != Op::Unreachable,
        };
        let is_special = marks.intersects(Marks::VOLATILE | Marks::ATOMIC | Marks::PINNED);
        self.places[inst] > 0 && is_modelled && !is_special
    }

    /// The users of `value` that are nearest to the instruction `near`: up to `count` on each side.
    pub fn users(&self, value: Value, near: Value, count: usize) -> impl Iterator<Item = Value> {
        let uses = self.uses_of(value);
        let middle = uses.partition_point(|&(_, user)| self.places[user] < self.places[near]);
        let nearest = middle.saturating_sub(count)..uses.len().min(middle + count);
        uses[nearest].iter().map(|&(_, user)| user)
    }

    fn uses_of(&self, value: Value) -> &[(Value, Value)] {
        let from = &self.uses[self.uses.partition_point(|&(other, _)| other < value)..];
        &from[..from.partition_point(|&(other, _)| other == value)]
    }

    /// A function of the instructions `kept`. The first is the one that it is about. It is
    /// of the latest dialect, which has `range` on parameters.
    ///
    /// With `in_loop`, that instruction stays in a loop even if no phi of the loop is kept.
    pub fn cut(&self, kept: &[Value], in_loop: bool) -> Option<Function> {
        let changes = Changes { result: Some(Type::VOID), ..Changes::default() };
        let mut cut = Cut {
            cutter: self,
            copier: Copier::new(self.function, self.cfg, "f", changes),
            kept: kept.iter().map(|&inst| (self.places[inst], inst)).collect(),
            root: *kept.first()?,
            edges: BTreeSet::new(),
            sources: FxHashMap::default(),
        };
        cut.build(in_loop)?;
        let changes = Changes { parameters: Parameters::ByFirstUse, ..Changes::default() };
        let mut function = copy(&cut.copier.finish()?, "f", changes)?;
        function.dialect = Dialect::LATEST;
        Some(function).filter(can_return)
    }

    /// The nearest block at or above `block` in the dominator tree that starts a loop.
    fn header(&self, block: Block) -> Option<Block> {
        let cfg = self.cfg;
        let mut above =
            std::iter::successors(Some(block), |&it| cfg.immediate_dominator(it)).take(MAX_DEPTH);
        above
            .find(|&it| cfg.predecessors(it).iter().any(|&from| self.place(from) >= self.place(it)))
    }

    fn place(&self, block: Block) -> u32 {
        self.function.first_inst(block).map_or(0, |first| self.places[first])
    }
}

/// One cut, while it is being built.
struct Cut<'a> {
    cutter: &'a Cutter<'a>,
    copier: Copier<'a>,
    /// By place.
    kept: BTreeMap<u32, Value>,
    root: Value,
    /// The edges that no kept branch makes, in old blocks. `None` is a new entry.
    edges: BTreeSet<(Option<Block>, Block)>,
    /// For each edge in old blocks, the new block that it leaves.
    sources: FxHashMap<(Block, Block), Block>,
}

impl Cut<'_> {
    fn build(&mut self, in_loop: bool) -> Option<()> {
        let old = self.cutter.function;
        let blocks = self.choose_blocks(in_loop);
        for &block in &blocks {
            let new = self.copier.b.block();
            self.copier.blocks.insert(block, new);
        }
        self.leave(None)?;
        for &block in &blocks {
            self.copier.b.switch_to(self.copier.blocks[&block]);
            let insts: Vec<_> = self.kept_in(block).collect();
            for &inst in insts.iter().filter(|&&inst| !old.op(inst).is_terminator()) {
                let new = if old.op(inst) == Op::Phi {
                    self.copier.phi(inst)?
                } else {
                    self.supply(old.operands(inst));
                    self.copier.inst(inst)?
                };
                self.copier.values.insert(inst, new);
            }
            // After all else, since a call may change memory.
            let mut shared: Vec<_> = insts.into_iter().filter(|&it| self.is_shared(it)).collect();
            shared.sort_by_key(|&inst| inst == self.root);
            shared.into_iter().try_for_each(|inst| self.pass_on(self.copier.values[&inst]))?;
            self.leave(Some(block))?;
        }
        for phi in self.kept.clone().into_values().filter(|&inst| old.op(inst) == Op::Phi) {
            let block = old.block_of(phi)?;
            let inputs: BTreeMap<_, _> =
                old.incoming(phi).map(|(input, from)| (from, input)).collect();
            for (from, input) in inputs {
                if let Some(&source) = self.sources.get(&(from, block)) {
                    self.supply(&[input]);
                    let input = self.copier.value(input)?;
                    self.copier.b.incoming(self.copier.values[&phi], source, input).ok()?;
                }
            }
        }
        Some(())
    }

    fn kept_in(&self, block: Block) -> impl Iterator<Item = Value> {
        let from = self.kept.range(self.cutter.place(block)..).map(|(_, &inst)| inst);
        from.take_while(move |&inst| self.cutter.function.block_of(inst) == Some(block))
    }

    fn has_phi(&self, block: Block) -> bool {
        self.kept_in(block).any(|inst| self.cutter.function.op(inst) == Op::Phi)
    }

    /// The block's branch, if it is kept.
    fn branch(&self, block: Block) -> Option<Value> {
        self.kept_in(block).last().filter(|&last| self.cutter.function.op(last) == Op::Br)
    }

    fn is_shared(&self, inst: Value) -> bool {
        let is_kept = |user| self.kept.contains_key(&self.cutter.places[user]);
        self.cutter.uses_of(inst).iter().any(|&(_, user)| !is_kept(user))
    }

    /// Finds the edges, and gives the blocks in reverse postorder.
    fn choose_blocks(&mut self, in_loop: bool) -> Vec<Block> {
        let (cutter, old) = (self.cutter, self.cutter.function);
        let mut blocks: Vec<_> = self.kept.values().filter_map(|&it| old.block_of(it)).collect();
        blocks.dedup();
        let mut edges = BTreeSet::new();
        for &block in &blocks {
            if self.has_phi(block) {
                let from = cutter.cfg.predecessors(block).iter().map(|&it| (cutter.place(it), it));
                let from: BTreeSet<_> = from.filter(|&(place, _)| place > 0).collect();
                edges.extend(from.into_iter().take(MAX_EDGES).map(|(_, from)| (from, block)));
            }
            if self.branch(block).is_some() {
                edges.extend(old.successors(block).map(|to| (block, to)));
            }
        }
        let way_back =
            in_loop.then(|| self.way_back(&edges)).flatten().filter(|&it| edges.insert(it));
        blocks.extend(edges.iter().flat_map(|&(from, to)| [from, to]));
        blocks.sort_by_key(|&block| cutter.place(block));
        blocks.dedup();
        for (index, &block) in blocks.iter().enumerate() {
            let earlier = &blocks[..index];
            let is_edge = |from| edges.contains(&(from, block)) && way_back != Some((from, block));
            if !earlier.iter().copied().any(is_edge) {
                let dominator = earlier.iter().rfind(|&&it| cutter.cfg.dominates(it, block));
                self.edges.insert((dominator.copied(), block));
            }
        }
        edges.retain(|&(from, _)| self.branch(from).is_none());
        self.edges.extend(edges.into_iter().map(|(from, to)| (Some(from), to)));
        blocks
    }

    /// An edge that puts the root on a cycle: to its loop's header, or to a latch among `edges`.
    fn way_back(&self, edges: &BTreeSet<(Block, Block)>) -> Option<(Block, Block)> {
        let cutter = self.cutter;
        let block = cutter.function.block_of(self.root).filter(|&it| self.branch(it).is_none())?;
        let header = cutter.header(block)?;
        let latches = edges.iter().filter(|edge| edge.1 == header).map(|edge| edge.0);
        let latches = latches.filter(|&latch| cutter.place(latch) > cutter.place(block));
        let mut targets = [header].into_iter().chain(latches);
        let target = targets.find(|&target| !self.has_phi(target))?;
        (target == header || !cutter.cfg.dominates(block, target)).then_some((block, target))
    }

    /// Makes a parameter of each of `operands` that has no copy and is no plain constant.
    fn supply(&mut self, operands: &[Value]) {
        let old = self.cutter.function;
        for &operand in operands {
            let is_plain = old.constant(operand).is_some_and(|constant| {
                matches!(constant, Constant::Splat(_) | Constant::Lanes(_) | Constant::Zero)
            });
            if !is_plain && !self.copier.values.contains_key(&operand) {
                let ty = self.copier.ty(operand);
                self.copier.values.insert(operand, self.copier.b.param(ty));
            }
        }
    }

    fn pass_on(&mut self, value: Value) -> Option<()> {
        let name = user_name(self.copier.b.function(), value);
        self.copier.b.call(&name, Type::VOID, &[value]).ok().map(drop)
    }

    /// Ends the copy of `block`, or else the new entry.
    fn leave(&mut self, block: Option<Block>) -> Option<()> {
        let (cutter, old) = (self.cutter, self.cutter.function);
        let last = block.and_then(|block| self.kept_in(block).last());
        if let Some(switch) = last.filter(|&last| old.op(last) == Op::Switch) {
            self.switch(switch)?;
        }
        let branch = block.and_then(|block| self.branch(block));
        let mut targets: Vec<_> =
            self.edges.iter().filter(|edge| edge.0 == block).map(|edge| edge.1).collect();
        targets.sort_by_key(|&target| cutter.place(target));
        for (index, &target) in targets.iter().enumerate() {
            let (b, new) = (&mut self.copier.b, self.copier.blocks[&target]);
            self.sources.extend(block.map(|block| ((block, target), b.current_block())));
            let is_loop = block.is_some_and(|block| cutter.place(target) <= cutter.place(block));
            if index + 1 == targets.len() && !is_loop && branch.is_none() {
                return b.br(new).ok().map(drop);
            }
            // A parameter would let a loop run only once or for ever.
            let condition =
                if is_loop { b.call(CONDITION, Type::I1, &[]).ok()? } else { b.param(Type::I1) };
            let rest = b.block();
            b.br_if(condition, new, rest).ok()?;
            b.switch_to(rest);
        }
        let Some((block, branch)) = block.zip(branch) else {
            return self.copier.b.ret_void().ok().map(drop);
        };
        let source = self.copier.b.current_block();
        self.sources.extend(old.successors(block).map(|target| ((block, target), source)));
        self.supply(&old.operands(branch)[..1]);
        self.copier.inst(branch).map(drop)
    }

    /// Copies a `switch` with cases that pass on their numbers, and goes on after it.
    fn switch(&mut self, switch: Value) -> Option<()> {
        let operands = self.cutter.function.operands(switch);
        self.supply(&operands[..1]);
        let (start, end) = (self.copier.b.current_block(), self.copier.b.block());
        let mut cases = Vec::new();
        for (&case, number) in operands[2..].iter().step_by(2).take(MAX_EDGES).zip(0..) {
            let block = self.copier.b.block();
            cases.push((self.copier.value(case)?, block));
            self.copier.b.switch_to(block);
            let number = self.copier.b.int(Type::I32, number).ok()?;
            self.pass_on(number)?;
            self.copier.b.br(end).ok()?;
        }
        self.copier.b.switch_to(start);
        let value = self.copier.value(operands[0])?;
        self.copier.b.switch(value, end, &cases).ok()?;
        self.copier.b.switch_to(end);
        Some(())
    }
}

/// The function to which a value is passed to show that it is used, such as `use.i32`.
pub(super) fn user_name(function: &Function, value: Value) -> String {
    let ty = function.namer().ty(function.ty(value)).replace('*', "p");
    format!("use.{}", ty.replace(|c: char| !c.is_ascii_alphanumeric(), ""))
}

/// Whether a path of one or more edges leads from `start` to a block that is a `goal`.
pub(super) fn reaches(function: &Function, start: Block, goal: impl Fn(Block) -> bool) -> bool {
    let (mut pending, mut seen) =
        (Vec::from_iter(function.successors(start)), FxHashSet::default());
    while let Some(block) = pending.pop() {
        if goal(block) {
            return true;
        }
        if seen.insert(block) {
            pending.extend(function.successors(block));
        }
    }
    false
}

/// Whether every loop has a way out. Without one, a bounded checker would have nothing to check.
pub(super) fn can_return(function: &Function) -> bool {
    let is_end = |block| function.successors(block).next().is_none();
    function.blocks().all(|block| is_end(block) || reaches(function, block, is_end))
}
