//! What a rule has built and asked for, and where each new instruction is to go.

use castopt_ir::{Block, Checkpoint, Compound, Effects, Flags, Function, Op, Type, Value};
use cranelift_entity::EntityRef;

use super::{Builder, Refusal, Sums};
use crate::guard::worth;

/// What the present rule has built and asked for.
#[derive(Default)]
pub struct Proposal {
    pub placements: Vec<Placement>,
    /// Old instructions, each with what is to replace it.
    pub replacements: Vec<(Value, Value)>,
    /// Old instructions that stay, each with the flags that it may keep.
    pub kept_flags: Vec<(Value, Flags)>,
    /// For debug information: old values that are a cast of a new one.
    pub descriptions: Vec<(Value, Op, Value)>,
    /// Old instructions that may be left using only one another, around a loop.
    pub suspects: Vec<Value>,
    /// Whether each read in the new code stands for one of its own in the old.
    pub mirrors_reads: bool,
    /// Whether the rule is to be tried again when nothing else is left to fold.
    pub is_deferred: bool,
    /// Whether any of the above may have been set.
    has_asked: bool,
    /// The root's replacement, once the ledger has found it a gain.
    approved: Option<Value>,
    /// A block's last phi or pad, kept so that many phis do not each walk past the rest.
    last_header: Option<(Block, Value)>,
}

#[derive(Clone, Copy)]
pub struct Placement {
    pub inst: Value,
    /// The instruction to go before; `None` if the block takes no new instruction there.
    pub before: Option<Value>,
    /// Whether it must come straight after the phis, ahead of other new instructions.
    pub leads: bool,
}

/// A point to which a proposal can be taken back.
#[derive(Clone, Copy)]
pub struct Savepoint {
    function: Checkpoint,
    lengths: [usize; 4],
    mirrors_reads: bool,
}

impl Proposal {
    pub fn forget_function(&mut self) {
        self.last_header = None;
    }

    pub fn clear(&mut self) {
        self.placements.clear();
        self.replacements.clear();
        self.kept_flags.clear();
        self.descriptions.clear();
        self.suspects.clear();
        (self.mirrors_reads, self.is_deferred) = (false, false);
        (self.has_asked, self.approved) = (false, None);
    }

    /// What a use of `value` will be.
    #[inline]
    pub fn after_replacement(&self, value: Value) -> Value {
        self.replacements.iter().find(|pair| pair.0 == value).map_or(value, |pair| pair.1)
    }
}

impl Builder {
    /// Runs `work` with another anchor, which must be in a block.
    pub fn at<T>(&mut self, anchor: Value, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.move_anchor(anchor);
        let result = work(self);
        self.move_anchor(outer);
        result
    }

    /// What `build` makes, if the ledger would commit it; or else nothing is left of it. A rule
    /// with several candidates asks about each, and must return the first that is approved.
    #[inline]
    pub fn if_gain(
        &mut self,
        root: Value,
        build: impl FnOnce(&mut Self) -> Option<Value>,
    ) -> Option<Value> {
        self.if_enough_gain(root, |_| true, build)
    }

    /// The same, for a rule that knows of a cost that the ledger does not, and so asks for more.
    #[inline]
    #[track_caller]
    pub fn if_enough_gain(
        &mut self,
        root: Value,
        is_enough: impl FnOnce(&Sums) -> bool,
        build: impl FnOnce(&mut Self) -> Option<Value>,
    ) -> Option<Value> {
        let start = self.savepoint();
        let mut gain = build(self).filter(|&replacement| self.approve(root, replacement));
        if gain.is_some() && worth(is_enough(&self.ledger.sums)).is_none() {
            self.ledger.watch_counts(&self.matcher, Refusal::Dearer);
            gain = None;
        }
        if gain.is_none() {
            self.roll_back(start);
        }
        gain
    }

    /// Whether the present rule has built or asked for anything.
    #[inline]
    pub(super) fn has_proposed(&self) -> bool {
        self.function().value_count() > self.first_new() || self.proposal.has_asked
    }

    pub(super) fn approve(&mut self, root: Value, replacement: Value) -> bool {
        if self.proposal.approved.is_none() {
            self.also_replace(root, replacement);
            let is_gain = self.ledger.weigh(&self.matcher, &self.proposal);
            self.proposal.approved = is_gain.then_some(replacement);
        }
        debug_assert!(self.proposal.approved.is_none_or(|approved| approved == replacement));
        self.proposal.approved.is_some()
    }

    #[inline]
    pub fn savepoint(&self) -> Savepoint {
        let Proposal { replacements, kept_flags, suspects, descriptions, .. } = &self.proposal;
        Savepoint {
            function: self.function().checkpoint(),
            lengths: [replacements.len(), kept_flags.len(), suspects.len(), descriptions.len()],
            mirrors_reads: self.proposal.mirrors_reads,
        }
    }

    /// Forgets all that has been built and asked for since `savepoint`.
    #[inline]
    pub fn roll_back(&mut self, savepoint: Savepoint) {
        let (proposal, first) = (&mut self.proposal, savepoint.function.first_new());
        (proposal.approved, proposal.mirrors_reads) = (None, savepoint.mirrors_reads);
        proposal.replacements.truncate(savepoint.lengths[0]);
        proposal.kept_flags.truncate(savepoint.lengths[1]);
        proposal.suspects.truncate(savepoint.lengths[2]);
        proposal.descriptions.truncate(savepoint.lengths[3]);
        if self.matcher.function().value_count() > first {
            self.matcher.roll_back(savepoint.function);
            while proposal.placements.pop_if(|it| it.inst.index() >= first).is_some() {}
        }
    }

    fn ask(&mut self) -> &mut Proposal {
        self.proposal.has_asked = true;
        &mut self.proposal
    }

    /// Puts the rule off until nothing else is left to fold, for use with `?`.
    #[track_caller]
    pub fn defer(&mut self) -> Option<()> {
        self.ask().is_deferred = !self.is_late;
        worth(self.is_late)
    }

    /// Adds to the proposal that `new`, built at or before `old`, replaces it too.
    pub fn also_replace(&mut self, old: Value, new: Value) {
        self.ask().replacements.push((old, new));
    }

    /// Adds to the proposal that an old instruction keeps no flags but these.
    pub fn keep_flags(&mut self, inst: Value, flags: Flags) {
        self.ask().kept_flags.push((inst, flags));
    }

    /// Tells the debugger that a phi or load, which it cannot compute from operands, is `op new`.
    pub fn describe(&mut self, old: Value, op: Op, new: Value) {
        self.ask().descriptions.push((old, op, new));
    }

    /// Says that the proposal may leave `inst` in a dead cycle, which use counts do not reveal.
    pub fn suspect_dead(&mut self, inst: Value) {
        self.ask().suspects.push(inst);
    }

    /// Vouches that the new code is the old in another type, so it reads nothing more often.
    pub fn mirror_reads(&mut self) {
        self.ask().mirrors_reads = true;
    }

    /// Gives a tentative phi its value on one edge.
    pub fn set_input(&mut self, phi: Value, edge: usize, input: Value) {
        assert!(self.is_new(phi), "a rule does not edit");
        self.matcher.graph_mut().function_mut().set_operand(phi, 2 * edge, input);
    }

    /// Gives the tentative `heir` the attachments of those whose work it does, unless one that
    /// matters would be lost.
    pub fn carry_attachments(&mut self, heir: Value, ancestors: &[Value]) -> Option<Value> {
        assert!(self.is_new(heir), "a rule does not edit");
        self.matcher.graph_mut().function_mut().carry_attachments(heir, ancestors).then_some(heir)
    }

    /// The pointer type `ty` with another pointee; an opaque one is fit as it is.
    pub fn pointer_type(&mut self, pointee: Type, ty: Type) -> Type {
        let types = &mut self.matcher.graph_mut().function_mut().types;
        let space = ty.pointee().and(ty.address_space());
        space.map_or(ty, |space| ty.with_element(types.typed_ptr(pointee, space)))
    }

    /// The type of a `with.overflow` intrinsic on operands of type `ty`.
    pub fn checked_type(&mut self, ty: Type) -> Type {
        let fields = [ty, ty.with_element(Type::I1)].into_iter().collect();
        let types = &mut self.matcher.graph_mut().function_mut().types;
        types.intern(Compound::Struct { fields, packed: false })
    }

    /// An empty list for many operands. Hand it back, and a warm optimizer need not allocate.
    pub fn take_scratch(&mut self) -> Vec<Value> {
        std::mem::take(&mut self.scratch)
    }

    pub fn return_scratch(&mut self, mut scratch: Vec<Value>) {
        scratch.clear();
        self.scratch = scratch;
    }

    /// Enters an instruction that `make` adds to the function, to be placed at the anchor.
    pub(super) fn propose(&mut self, op: Op, make: impl FnOnce(&mut Function) -> Value) -> Value {
        let anchor = self.anchor();
        let leads = self.op(anchor) == Op::Phi && op != Op::Phi;
        let before = if leads { self.after_phis(anchor) } else { Some(anchor) };
        let before = before.filter(|&before| !self.op(before).effects().contains(Effects::PAD));
        let position = self.position(before.unwrap_or(anchor));
        let graph = self.matcher.graph_mut();
        let inst = graph.add_value(position, make);
        graph.function_mut().inherit(inst, anchor);
        self.proposal.placements.push(Placement { inst, before, leads });
        if op == Op::Select && self.op(anchor) == op {
            // If one cannot be carried, the old `select` may not be removed either.
            self.carry_attachments(inst, &[anchor]);
        }
        inst
    }

    /// The first instruction after the phis and the pad of the block of `phi`.
    fn after_phis(&mut self, phi: Value) -> Option<Value> {
        let (block, function) = (self.block_of(phi)?, self.matcher.function());
        let known = self.proposal.last_header;
        let known = known.filter(|&(of, last)| of == block && function.block_of(last).is_some());
        let is_header = |&inst: &Value| {
            function.op(inst) == Op::Phi || function.op(inst).effects().contains(Effects::PAD)
        };
        let from = known.map_or(phi, |(_, last)| last);
        let next = |&inst: &Value| function.next_inst(inst).filter(is_header);
        let last = std::iter::successors(Some(from), next).last()?;
        self.proposal.last_header = Some((block, last));
        function.next_inst(last)
    }
}
