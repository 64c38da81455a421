//! Casts that give the same on every trip.

use castopt_ir::{Class, Inst, Marks, Op, Value};
use smallvec::SmallVec;

use crate::analysis::loops::Loop;
use crate::analysis::{Matcher, mask};
use crate::engine::Builder;
use crate::guard::{require, worth};

/// The most instructions that leave a loop with a cast.
const STEPS: u32 = 6;
/// In a loop of up to this many blocks, a register is cheaper than a cast on only some trips.
const SMALL: u32 = 24;

/// `loop { cast x } -> cast x; loop {}`, with the instructions that `x` is computed by.
pub fn invariant_cast(cx: &mut Builder, cast: Value) -> Option<Value> {
    let (within, block) = (cx.loop_of(cast)?, cx.block_of(cast)?);
    cx.defer()?;
    worth(is_liftable(cx, within, cast))?;
    worth(
        cx.loops().size(within) <= SMALL || cx.loops().is_on_every_trip(cx.cfg(), within, block),
    )?;
    cx.mirror_reads();
    Lift::out_of(cx, within)?.copy(cx, cast)
}

/// Whether `value` is computed before the loop, or could be.
pub(super) fn is_liftable(cx: &Matcher, within: Loop, value: Value) -> bool {
    fn search(cx: &Matcher, within: Loop, value: Value, steps: &mut u32) -> bool {
        if cx.loops().is_invariant(cx.function(), within, value) {
            return true;
        }
        *steps = steps.saturating_sub(1);
        *steps > 0
            && may_run_early(cx, value).is_some()
            && cx.operands(value).iter().all(|&operand| search(cx, within, operand, steps))
    }
    search(cx, within, value, &mut { STEPS + 1 })
}

/// An instruction may run where it did not if it reads only its operands and cannot trap.
fn may_run_early(cx: &Matcher, inst: Value) -> Option<()> {
    let op = cx.op(inst);
    let first = *cx.operands(inst).first().filter(|_| op.is(Class::LANEWISE))?;
    require(cx.may_fold_floats() || !cx.ty(inst).is_float() && !cx.ty(first).is_float())?;
    // An address that is not integral may change over time.
    worth(!cx.ty(inst).is_ptr() && !cx.ty(first).is_ptr())?;
    if op.is(Class::DIVISION) {
        let by = cx.int(cx.arg(inst, 1))?.to_u128()?;
        require((1..mask(cx.width(inst))).contains(&by))?;
    }
    Some(())
}

/// Moves instructions to the end of a loop's preheader.
pub(super) struct Lift {
    within: Loop,
    /// The preheader's terminator.
    pub end: Value,
    moved: SmallVec<[(Value, Value); 8]>,
}

impl Lift {
    pub fn out_of(cx: &Matcher, within: Loop) -> Option<Self> {
        let end = cx.last_inst(cx.loops().preheader(within)?)?;
        worth(matches!(cx.op(end), Op::Br | Op::Switch))?;
        Some(Self { within, end, moved: SmallVec::new() })
    }

    /// What stands for a liftable `value` before the loop, and from now on in it too.
    pub fn value(&mut self, cx: &mut Builder, value: Value) -> Option<Value> {
        if cx.loops().is_invariant(cx.function(), self.within, value) {
            return Some(value);
        }
        if let Some(&(_, new)) = self.moved.iter().find(|it| it.0 == value) {
            return Some(new);
        }
        let new = self.copy(cx, value)?;
        cx.also_replace(value, new);
        self.moved.push((value, new));
        Some(new)
    }

    fn copy(&mut self, cx: &mut Builder, inst: Value) -> Option<Value> {
        may_run_early(cx, inst)?;
        let mut operands = SmallVec::<[Value; 3]>::from_slice(cx.operands(inst));
        for operand in &mut operands {
            *operand = self.value(cx, *operand)?;
        }
        let bare = Inst { marks: Marks::empty(), ..cx.inst(inst) };
        let new = cx.at(self.end, |cx| cx.build_exactly(bare, &operands));
        cx.carry_attachments(new, &[inst])
    }
}
