//! What a rule has built and asked for, and where each new instruction is to go.

use castopt_ir::{Block, Checkpoint, Effects, Op, Value};
use cranelift_entity::EntityRef;
use rustc_hash::FxHashSet;

use super::cost::Measure;
use super::{Cx, Info};

/// What the present rule has built and asked for, and the ledger's working.
#[derive(Default)]
pub struct Proposal {
    /// The index of the first tentative value.
    pub(super) first_new: usize,
    pub(super) placements: Vec<Placement>,
    /// Old instructions, each with what is to replace it.
    pub(super) replacements: Vec<(Value, Value)>,
    /// Old instructions that may be left using only one another, around a loop.
    pub(super) suspects: Vec<Value>,
    /// The root's replacement, once the ledger has found it a gain.
    pub(super) approved: Option<Value>,
    pub(super) measure: Measure,
    /// Each change made to a use count, so that it can be undone.
    pub(super) adjustments: Vec<(Value, i32)>,
    /// The instructions that die, old and new, users first.
    pub(super) dying: Vec<Value>,
    /// The values that the new code reads, and those just before them.
    pub(super) read: FxHashSet<Value>,
    /// A block's last phi or pad, kept so that many phis do not each walk past the rest.
    last_header: Option<(Block, Value)>,
}

#[derive(Clone, Copy)]
pub(super) struct Placement {
    pub(super) inst: Value,
    /// The instruction to go before; `None` if the block takes no new instruction there.
    pub(super) before: Option<Value>,
    /// Whether it must come straight after the phis, ahead of other new instructions.
    pub(super) leads: bool,
}

/// A point to which tentative building can be taken back.
#[derive(Clone, Copy)]
pub struct Savepoint {
    function: Checkpoint,
    replacements: usize,
    suspects: usize,
}

impl Proposal {
    pub(super) fn forget_function(&mut self) {
        self.last_header = None;
    }
}

impl Cx {
    #[inline]
    pub(super) fn open_proposal(&mut self) -> Savepoint {
        let proposal = &mut self.proposal;
        proposal.first_new = self.function.value_count();
        proposal.placements.clear();
        proposal.replacements.clear();
        proposal.suspects.clear();
        self.savepoint()
    }

    /// Whether the present rule has built or asked for anything.
    #[inline]
    pub(super) fn has_proposed(&self) -> bool {
        self.value_count() > self.proposal.first_new || !self.proposal.replacements.is_empty()
    }

    #[inline]
    pub fn savepoint(&self) -> Savepoint {
        Savepoint {
            function: self.function.checkpoint(),
            replacements: self.proposal.replacements.len(),
            suspects: self.proposal.suspects.len(),
        }
    }

    /// Forgets all that has been built and asked for since `savepoint`.
    #[inline]
    pub fn roll_back(&mut self, savepoint: Savepoint) {
        self.withdraw_approval();
        let first = savepoint.function.first_new();
        self.proposal.replacements.truncate(savepoint.replacements);
        self.proposal.suspects.truncate(savepoint.suspects);
        if self.value_count() > first {
            self.function.roll_back(savepoint.function);
            self.info.truncate(first);
            while self
                .proposal
                .placements
                .pop_if(|placement| placement.inst.index() >= first)
                .is_some()
            {}
        }
    }

    /// Whether the present rule built `value`.
    #[inline]
    pub fn is_new(&self, value: Value) -> bool {
        value.index() >= self.proposal.first_new
    }

    /// Adds to the proposal that `new`, built at or before `old`, replaces it too.
    pub fn also_replace(&mut self, old: Value, new: Value) {
        self.proposal.replacements.push((old, new));
    }

    /// Says that the proposal may leave `inst` in a dead cycle, which use counts do not reveal.
    pub fn suspect_dead(&mut self, inst: Value) {
        self.proposal.suspects.push(inst);
    }

    /// Enters a value that has just been made, to be placed at the anchor.
    pub(super) fn propose(&mut self, value: Value) -> Value {
        let mut info = Info::default();
        if self.op(value).is_inst() {
            let leads = self.op(self.anchor) == Op::Phi && self.op(value) != Op::Phi;
            let before = if leads { self.after_phis(self.anchor) } else { Some(self.anchor) };
            let before = before.filter(|&before| !self.op(before).effects().contains(Effects::PAD));
            info.position = self.info(before.unwrap_or(self.anchor)).position;
            self.proposal.placements.push(Placement { inst: value, before, leads });
            self.function.inherit(value, self.anchor);
        }
        self.info.push(info);
        value
    }

    /// The first instruction after the phis and the pad of the block of `phi`.
    fn after_phis(&mut self, phi: Value) -> Option<Value> {
        let block = self.block_of(phi)?;
        let known = self
            .proposal
            .last_header
            .filter(|&(of, last)| of == block && self.block_of(last).is_some());
        let is_header =
            |inst| self.op(inst) == Op::Phi || self.op(inst).effects().contains(Effects::PAD);
        let from = known.map_or(phi, |(_, last)| last);
        let last = std::iter::successors(Some(from), |&inst| {
            self.next_inst(inst).filter(|&next| is_header(next))
        })
        .last()?;
        self.proposal.last_header = Some((block, last));
        self.next_inst(last)
    }
}
