//! Weighs what a rule proposes, then commits it or takes it back.

use castopt_ir::{Constant, Dialect, Marks, Op, Scalar, Type, Value};
use cranelift_entity::EntityRef;

use super::cost::Price;
use super::proposal::Placement;

use super::{Cx, require};
use crate::Reason;

impl Cx {
    /// Commits the proposal if it is a gain, and returns what then stands for the root.
    pub(super) fn settle(&mut self, root: Value, replacement: Value) -> Option<Value> {
        let approved = self.proposal.approved.or_else(|| self.approve(root, replacement))?;
        debug_assert_eq!(approved, replacement);
        self.proposal.approved = None;
        self.commit();
        Some(if self.block_of(root).is_some() { root } else { replacement })
    }

    /// `replacement`, if the proposal is a gain with it. A rule with several candidates asks about
    /// each, and must return the first that is approved.
    pub fn approve(&mut self, root: Value, replacement: Value) -> Option<Value> {
        self.also_replace(root, replacement);
        let verdict =
            if self.may_rewrite() && self.can_replace_all() { self.weigh_up() } else { Err(None) };
        let Err(reason) = verdict else {
            return Some(*self.proposal.approved.insert(replacement));
        };
        self.proposal.replacements.pop();
        let inner =
            Some(root).filter(|&root| self.op(root).is_cast()).map(|root| self.arg(root, 0))?;
        let holds = |&reason: &Reason| {
            self.op(inner).is_cast() && (reason != Reason::OtherUsers || self.uses(inner) > 1)
        };
        self.decline(root, reason.filter(holds)?)
    }

    #[inline]
    pub(super) fn withdraw_approval(&mut self) {
        if self.proposal.approved.take().is_some() {
            self.undo_counts();
            self.proposal.replacements.pop();
        }
    }

    /// Leaves the use counts as they will be if the verdict is good, and as they were if not.
    fn weigh_up(&mut self) -> Result<(), Option<Reason>> {
        self.count_uses();
        let verdict = self.judge().and_then(|()| {
            if self.splits_a_choice() { Err(Some(Reason::OtherUsers)) } else { Ok(()) }
        });
        verdict.inspect_err(|_| self.undo_counts())
    }

    /// What `build` makes, if the proposal would be committed with it; or else nothing is left of it.
    pub fn if_gain(
        &mut self,
        root: Value,
        build: impl FnOnce(&mut Self) -> Option<Value>,
    ) -> Option<Value> {
        let start = self.savepoint();
        let gain = build(self).and_then(|replacement| self.approve(root, replacement));
        if gain.is_none() {
            self.roll_back(start);
        }
        gain
    }

    /// Whether the proposal is approved with this replacement, and leaves fewer instructions.
    pub fn would_shorten(&mut self, root: Value, replacement: Value) -> bool {
        if self.approve(root, replacement).is_some() && self.proposal.measure.instructions == 0 {
            self.withdraw_approval();
        }
        self.proposal.approved.is_some()
    }

    fn can_replace_all(&self) -> bool {
        self.proposal.replacements.iter().all(|&(old, new)| self.can_replace(old, new))
    }

    /// No replacement may itself be replaced, so aliases cannot form a cycle.
    fn can_replace(&self, old: Value, new: Value) -> bool {
        debug_assert!(self.types.matches(self.ty(old), self.ty(new)), "a rewrite changes a type");
        // Where typed pointers are spelt loosely, an operand may differ from its user in pointee.
        self.ty(old) == self.ty(new)
            && self.after_replacement(self.resolve(new)) == new
            && old != new
            && self.can_write(new)
            && !(self.ty(new).is_ptr() && self.must_stay_hidden(new, old))
    }

    /// Whether LLVM would refuse a user of `old` that it could see to be using `pointer`.
    fn must_stay_hidden(&self, pointer: Value, old: Value) -> bool {
        if self.is_constant(pointer) {
            let needs_indirection =
                |call| self.marks(call).contains(Marks::INDIRECT) && self.arg(call, 0) == old;
            return self.past_users(old).any(needs_indirection);
        }
        // An `inalloca` argument must not be seen to point into a plain `alloca`.
        let may_be_slot = |object| {
            !matches!(self.op(object), Op::Param | Op::Load | Op::Phi | Op::Select | Op::IntToPtr)
        };
        self.census.has_pinned
            && self.object(pointer) != self.object(old)
            && may_be_slot(self.object(pointer))
    }

    /// Before `splat`, a scalable vector had no spelling for most constants.
    fn can_write(&self, value: Value) -> bool {
        let needs_splat = |constant: &Constant| match constant {
            Constant::Splat(Scalar::Int(int)) => int.to_u128() != Some(0),
            Constant::Splat(Scalar::Float(float)) => float.bits() != 0,
            _ => false,
        };
        self.dialect >= Dialect::SPLAT
            || !self.ty(value).is_scalable()
            || !self.constant(value).is_some_and(needs_splat)
    }

    /// Accepts the proposal, or gives the reason against it if there is one to tell.
    fn judge(&self) -> Result<(), Option<Reason>> {
        let proposal = &self.proposal;
        if !proposal.measure.is_gain() {
            return Err((proposal.measure.instructions > 0).then_some(Reason::OtherUsers));
        }
        let (mut new, mut old) = (Price::default(), Price::default());
        for placement in
            proposal.placements.iter().filter(|placement| self.info(placement.inst).is_live())
        {
            self.can_place(placement).ok_or(None)?;
            self.charge(&mut new, placement.inst);
        }
        for &inst in proposal.dying.iter().filter(|&&inst| !self.is_new(inst)) {
            self.charge(&mut old, inst);
        }
        if new.exceeds(old) { Err(Some(Reason::Dearer)) } else { Ok(()) }
    }

    fn can_place(&self, placement: &Placement) -> Option<()> {
        let (op, before) = (self.op(placement.inst), placement.before?);
        require(Dialect::needed_for(op, false) <= self.dialect)?;
        // The result of an `invoke` does not exist until its block has ended.
        let defined = |operand| op == Op::Phi || operand != before;
        require(
            self.operands(placement.inst)
                .iter()
                .all(|&operand| defined(operand) && self.can_write(operand)),
        )
    }

    fn commit(&mut self) {
        self.make_links();
        let Self { proposal, info, .. } = self;
        proposal.placements.retain(|placement| info[placement.inst.index()].is_live());
        for index in 0..self.proposal.replacements.len() {
            let (old, new) = self.proposal.replacements[index];
            self.carry_out(old, new);
        }
        for leads in [true, false] {
            for index in 0..self.proposal.placements.len() {
                let placement = self.proposal.placements[index];
                if placement.leads == leads {
                    self.function
                        .insert_before(placement.before.expect("it was checked"), placement.inst);
                    self.enlist(placement.inst);
                }
            }
        }
        self.unvisited
            .extend(self.proposal.placements.iter().rev().map(|placement| placement.inst));
        self.proposal.dying.iter().for_each(|&inst| self.function.remove(inst));
        for index in 0..self.proposal.replacements.len() {
            let (old, new) = self.proposal.replacements[index];
            self.pass_on_feeding(old, new);
        }
    }

    /// Makes one replacement. An instruction with no value is edited, which keeps its attachments,
    /// such as `!tbaa` and `!prof`.
    fn carry_out(&mut self, old: Value, new: Value) {
        if self.ty(old) != Type::VOID {
            self.function.replace(old, new);
            if self.is_new(new) && self.op(new).is_inst() {
                self.function.inherit(new, old);
            }
            self.hand_over_uses(old, new);
        } else if self.op(new) == self.op(old) {
            self.proposal.placements.retain(|placement| placement.inst != new);
            self.proposal.dying.retain(|&inst| inst != old);
            self.function.edit_to_match(old, new);
            self.info_mut(old).set_live(true);
            self.enlist(old);
            self.unvisited.push(old);
        }
    }
}
