//! The same cast on every path from a branch.

use castopt_ir::{Block, Flags, Op, Value};
use smallvec::SmallVec;

use crate::analysis::Matcher;
use crate::engine::Builder;
use crate::guard::{require, worth};

/// How many blocks a cast may move over, each of which must then find a register for it.
const BLOCKS: usize = 12;

/// `if c { cast x } else { cast x } -> cast x; if c {} else {}`, when no path is made longer.
pub fn cast_on_every_path(cx: &mut Builder, cast: Value) -> Option<Value> {
    let (x, inst, home) = (cx.arg(cast, 0), cx.inst(cast), cx.block_of(cast)?);
    worth(!cx.is_constant(x) && cx.is_shared(x))?;
    cx.defer()?;
    require(cx.may_fold_floats() || inst.ty.is_int() && cx.ty(x).is_int())?;
    let is_twin = |&user: &Value| (cx.op(user), cx.ty(user)) == (inst.op, inst.ty);
    let mut twins = cx.distinct_users(x);
    twins.retain(|user| is_twin(user) && cx.is_reachable(*user));
    worth(twins.len() > 1)?;

    let cfg = cx.cfg();
    let is_below = |top, twin| cx.block_of(twin).is_some_and(|it| cfg.dominates(top, it));
    let dominators = std::iter::successors(Some(home), |&block| cfg.immediate_dominator(block));
    let top = dominators
        .take(BLOCKS)
        .find(|&top| twins.iter().any(|&twin| twin != cast && is_below(top, twin)))?;
    twins.retain(|twin| is_below(top, *twin));
    let blocks: SmallVec<[Block; 8]> = twins.iter().filter_map(|&it| cx.block_of(it)).collect();
    worth(!blocks.contains(&top) && always_reaches(cx, top, &blocks))?;

    let flags = twins.iter().fold(Flags::all(), |flags, &twin| flags & cx.flags(twin));
    let new = cx.at(cx.last_inst(top)?, |cx| cx.build_exactly(inst.with_flags(flags), &[x]));
    twins.iter().filter(|&&twin| twin != cast).for_each(|&twin| cx.also_replace(twin, new));
    cx.carry_attachments(new, &twins)
}

/// Whether every path from the end of `top` soon meets one of `ends`, or cannot happen.
fn always_reaches(cx: &Matcher, top: Block, ends: &[Block]) -> bool {
    let (mut met, mut next) = (SmallVec::<[Block; BLOCKS]>::from_slice(&[top]), 0);
    while let Some(&block) = met.get(next) {
        let Some(end) = cx.last_inst(block) else { return false };
        if !matches!(cx.op(end), Op::Br | Op::Switch | Op::Unreachable) {
            return false;
        }
        for target in cx.operands(end).iter().filter_map(|&it| cx.labelled_block(it)) {
            if target == top || !cx.cfg().dominates(top, target) || met.len() > BLOCKS {
                return false;
            }
            met.extend((!ends.contains(&target) && !met.contains(&target)).then_some(target));
        }
        next += 1;
    }
    true
}
