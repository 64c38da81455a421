//! Builds a graph of integer instructions in a loop anew in a wider type, phis included.

use castopt_ir::{Block, Class, Constant, Flags, Inst, Op, Type, Value};
use smallvec::SmallVec;

use super::invariants::{Lift, is_liftable};
use crate::analysis::loops::Loop;
use crate::analysis::{Matcher, no_wrap, sign_extend};
use crate::engine::Builder;
use crate::guard::{require, worth};

/// The most instructions that are widened together.
const MEMBERS: usize = 24;
/// The most inputs of a phi among them.
const INPUTS: usize = 16;

/// An instruction whose extension is the same operation on extended operands.
#[derive(Clone, Copy)]
pub struct Member {
    pub old: Value,
    /// Whether those extensions are by sign.
    pub signed: bool,
    /// The flags of the wide instruction.
    flags: Flags,
    /// Until it is built, the old one.
    pub new: Value,
}

impl Member {
    /// Whether the wide value is the extension by sign, or by zeros, where `user` runs.
    pub fn extends_as(self, cx: &mut Builder, signed: bool, user: Value) -> bool {
        self.signed == signed
            || cx.op(user) == Op::ZExt && cx.has(user, Flags::NNEG)
            || cx.at(user, |cx| cx.is_non_negative(self.old))
    }
}

pub struct Widening {
    pub within: Loop,
    pub ty: Type,
    pub members: SmallVec<[Member; MEMBERS]>,
    /// Whether the graph goes round the loop, or starts from one that has been widened.
    pub has_counter: bool,
    /// Each other operand, its signedness, where it has been extended, and the result.
    leaves: SmallVec<[(Value, bool, Value, Value); 8]>,
    lift: Lift,
}

pub fn may_widen(op: Op) -> bool {
    op.is(Class::LOGIC | Class::SHIFT | Class::MIN_MAX)
        || matches!(op, Op::Phi | Op::Select | Op::Add | Op::Sub | Op::Mul)
}

/// The constant, sign-extended, that `inst` adds if that is negative.
fn decrement(cx: &Matcher, inst: Value) -> Option<i128> {
    let [_, step] = cx.matches(inst, Op::Add)?;
    Some(sign_extend(cx.as_int(step)?, cx.width(step))).filter(|&step| step < 0)
}

/// The flags of `inst` on extended operands, if that gives its extension.
fn wide_flags(cx: &Matcher, inst: Value, signed: bool) -> Option<Flags> {
    let op = cx.op(inst);
    if let Some(step) = decrement(cx, inst).filter(|_| !signed) {
        require(cx.steps_without_wrapping(cx.arg(inst, 0), step))?;
        return Some(Flags::NSW);
    }
    if matches!(op, Op::Add | Op::Sub | Op::Mul | Op::Shl) {
        require(cx.never_wraps(inst, signed))?;
        return Some(Flags::NSW | no_wrap(signed));
    }
    require(!op.is(Class::SHIFT | Class::MIN_MAX) || op.is(Class::SIGNED) == signed)?;
    Some(cx.flags(inst))
}

impl Widening {
    pub fn new(cx: &Matcher, within: Loop, ty: Type) -> Option<Self> {
        let (members, leaves, lift) = (SmallVec::new(), SmallVec::new(), Lift::out_of(cx, within)?);
        Some(Self { within, ty, members, has_counter: false, leaves, lift })
    }

    pub fn member(&self, value: Value) -> Option<Member> {
        self.members.iter().find(|member| member.old == value).copied()
    }

    /// Whether `value` will be there in the wide type at no cost to the loop.
    pub fn has_at_hand(&self, cx: &Matcher, value: Value) -> bool {
        self.member(value).is_some() || is_liftable(cx, self.within, value)
    }

    /// Makes members of `value` and all that it is computed from, as far as they can be.
    pub fn gather(&mut self, cx: &mut Builder, value: Value, signed: bool) -> Option<()> {
        if let Some(member) = self.member(value) {
            return require(member.extends_as(cx, signed, value));
        }
        if is_liftable(cx, self.within, value) {
            return Some(());
        }
        let op = cx.op(value);
        let is_open = may_widen(op) && cx.operands(value).len() <= 2 * INPUTS;
        let found = cx.at(value, |cx| {
            let with = |signed| Some((signed, wide_flags(cx, value, signed)?));
            is_open.then(|| {
                with(signed).or_else(|| cx.is_non_negative(value).then(|| with(!signed))?)
            })?
        });
        self.has_counter |=
            op == Op::Phi && is_open || op == Op::Trunc && cx.is_lossless_trunc(value, signed);
        let Some((signed, flags)) = found else {
            // It is extended where it is computed, which might be far more often.
            let is_near = cx.block_of(value) == cx.block_of(cx.anchor());
            return worth(is_near || op == Op::Load || op.is(Class::RESIZE));
        };
        worth(self.members.len() < MEMBERS)?;
        self.members.push(Member { old: value, signed, flags, new: value });
        let inputs = SmallVec::<[Value; 2 * INPUTS]>::from_slice(cx.operands(value));
        inputs
            .into_iter()
            .skip(usize::from(op == Op::Select))
            .try_for_each(|it| self.gather(cx, it, signed))
    }

    /// Builds each member anew in its own place. Nothing is simplified, since what a phi holds is
    /// not known until the last.
    pub fn rebuild(&mut self, cx: &mut Builder) -> Option<()> {
        cx.mirror_reads();
        self.members.sort_unstable_by_key(|member| cx.position(member.old));
        for index in 0..self.members.len() {
            let Member { old, signed, flags, .. } = self.members[index];
            let mut operands = SmallVec::<[Value; 2 * INPUTS]>::from_slice(cx.operands(old));
            for operand in operands.iter_mut().skip(usize::from(cx.op(old) == Op::Select)) {
                let is_negative = cx.is_constant(*operand) && decrement(cx, old).is_some();
                *operand = match cx.op(old) {
                    _ if cx.op(*operand) == Op::Label => continue,
                    Op::Phi => cx.new_constant(self.ty, Constant::POISON),
                    _ => self.extended(cx, *operand, signed || is_negative, None)?,
                };
            }
            let inst = Inst::new(cx.op(old), self.ty).with_flags(flags);
            self.members[index].new = cx.at(old, |cx| cx.build_exactly(inst, &operands));
        }
        for Member { old, signed, new, .. } in self.members.clone() {
            let edges = (cx.op(old) == Op::Phi).then(|| cx.incoming(old));
            let edges: SmallVec<[_; INPUTS]> = edges.into_iter().flatten().collect();
            for (edge, (input, from)) in edges.into_iter().enumerate() {
                if cx.cfg().is_reachable(from) {
                    let input = self.extended(cx, input, signed, Some(from))?;
                    cx.set_input(new, edge, input);
                }
            }
        }
        Some(())
    }

    /// `value` in the wide type, for a use in the loop or on the edge `from` a block.
    pub fn extended(
        &mut self,
        cx: &mut Builder,
        mut value: Value,
        signed: bool,
        from: Option<Block>,
    ) -> Option<Value> {
        if let Some(member) = self.member(value) {
            return Some(member.new);
        }
        let place = match from.filter(|&from| !cx.loops().contains(self.within, from)) {
            Some(outside) => cx.last_inst(outside)?,
            None if is_liftable(cx, self.within, value) => {
                value = self.lift.value(cx, value)?;
                self.lift.end
            }
            None if cx.op(value) == Op::Phi => value,
            // Beside a load, an extension costs nothing.
            None => cx.function().next_inst(value)?,
        };
        let mut known = self.leaves.iter().filter(|it| (it.1, it.2) == (signed, place));
        if let Some(&(.., wide)) = known.find(|it| cx.same(it.0, value)) {
            return Some(wide);
        }
        let wide = cx.at(place, |cx| {
            let is_lossless = cx.op(value) == Op::Trunc && cx.is_lossless_trunc(value, signed);
            cx.resize(if is_lossless { cx.arg(value, 0) } else { value }, self.ty.width(), signed)
        });
        self.leaves.push((value, signed, place, wide));
        Some(wide)
    }
}
