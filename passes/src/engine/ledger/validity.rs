//! What a rewrite owes to LLVM, and to the tools that come after it.

use castopt_ir::{Class, Constant, Cost, Dialect, Family, Marks, Op, Scalar, Value};

use super::Weighing;

impl Weighing<'_> {
    pub(super) fn can_replace_all(&self) -> bool {
        self.proposal.replacements.iter().all(|&(old, new)| self.can_replace(old, new))
    }

    /// No replacement may itself be replaced, so aliases cannot form a cycle.
    fn can_replace(&self, old: Value, new: Value) -> bool {
        let cx = self.cx;
        debug_assert!(cx.types().matches(cx.ty(old), cx.ty(new)), "a rewrite changes a type");
        // Where typed pointers are spelt loosely, an operand may differ from its user in pointee.
        cx.ty(old) == cx.ty(new)
            && self.proposal.after_replacement(cx.function().resolve(new)) == new
            && old != new
            && self.can_write(new)
            && !(cx.ty(new).is_ptr() && self.must_stay_hidden(new, old))
    }

    /// Whether LLVM would refuse a user of `old` that it could see to be using `pointer`.
    fn must_stay_hidden(&self, pointer: Value, old: Value) -> bool {
        let cx = self.cx;
        if cx.is_constant(pointer) {
            let needs_indirection =
                |call| cx.marks(call).contains(Marks::INDIRECT) && cx.arg(call, 0) == old;
            return cx.users_up_to(old, usize::MAX).into_iter().flatten().any(needs_indirection);
        }
        // An `inalloca` argument must not be seen to point into a plain `alloca`.
        let may_be_slot = |object| {
            !matches!(cx.op(object), Op::Param | Op::Load | Op::Phi | Op::Select | Op::IntToPtr)
        };
        cx.contents().pinned
            && cx.object(pointer) != cx.object(old)
            && may_be_slot(cx.object(pointer))
    }

    /// Before `splat`, a scalable vector had no spelling for most constants.
    fn can_write(&self, value: Value) -> bool {
        let needs_splat = |constant: &Constant| match constant {
            Constant::Splat(Scalar::Int(int)) => int.to_u128() != Some(0),
            Constant::Splat(Scalar::Float(float)) => float.bits() != 0,
            _ => false,
        };
        self.cx.function().dialect >= Dialect::SPLAT
            || !self.cx.ty(value).is_scalable()
            || !self.cx.constant(value).is_some_and(needs_splat)
    }

    pub(super) fn can_place_all(&self) -> bool {
        let mut placements = self.proposal.placements.iter();
        placements.all(|it| {
            let (function, op) = (self.cx.function(), self.cx.op(it.inst));
            // The result of an `invoke` does not exist until its block has ended.
            let exists = |operand| op == Op::Phi || Some(operand) != it.before;
            self.ledger.dies(it.inst)
                || it.before.is_some()
                    && Dialect::needed_for(op, false) <= function.dialect
                    && function.operands(it.inst).iter().all(|&x| exists(x) && self.can_write(x))
        })
    }

    pub(super) fn keeps_attachments(&self) -> bool {
        self.removed().all(|inst| self.cx.function().may_remove(inst))
    }

    /// A sanitizer checks the accesses that it is given, so each must stay, with all its bytes.
    pub(super) fn keeps_sanitized_accesses(&self) -> bool {
        let cx = self.cx;
        let size = |(count, bytes): (u32, u64), inst| match cx.op(inst).cost() {
            Cost::Memory => (count + 1, bytes + cx.access(inst).1.total_bits().div_ceil(8)),
            _ => (count, bytes),
        };
        !cx.attributes().sanitized
            || self.added().fold((0, 0), size) == self.removed().fold((0, 0), size)
    }

    /// Whether bits that went through a `bitcast` would be moved as a float, where that may quiet a NaN.
    pub(super) fn moves_bits_as_float(&self) -> bool {
        let cx = self.cx;
        let moves_a_float = |inst| {
            let (op, target) = (cx.op(inst), cx.attributes().target);
            let ty = if op == Op::Store { cx.access(inst).1 } else { cx.ty(inst) };
            ty.float_format().is_some_and(|format| target.float_moves_change_bits(format))
                && !op.is(Class::FLOAT_MATH)
                && !matches!(op.family(), Family::Cast(_))
        };
        let is_bypassed =
            |&value: &Value| cx.op(value) == Op::BitCast && self.ledger.change(value) < 0;
        self.added().any(moves_a_float) && self.ledger.touched.iter().any(is_bypassed)
    }
}
