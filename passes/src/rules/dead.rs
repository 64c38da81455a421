//! Instructions that nothing needs, and blocks that never run.

use castopt_ir::{Block, Inst, Op, Type, Value};
use smallvec::SmallVec;

use crate::engine::Cx;

/// Removes what the census found unused and free of effects. Dead loops go whole or not at all.
pub fn dead_instruction(cx: &mut Cx) {
    // Users are listed before what they use, but for phis. So a limit can stop the rest.
    let last_phi = cx.census.dead.iter().rposition(|&inst| cx.op(inst) == Op::Phi);
    for index in 0..cx.census.dead.len() {
        let inst = cx.census.dead[index];
        if cx.may_rewrite() || Some(index) <= last_phi {
            cx.function.remove(inst);
            cx.record(inst, None);
        }
    }
}

/// `br true, a, b -> br a`, and likewise `switch`; then empties the blocks that cannot be reached.
pub fn dead_block(cx: &mut Cx) {
    if !cx.has_had_casts {
        return;
    }
    let before = cx.report.rewrites();
    for block in cx.blocks() {
        if let Some((last, target)) = sole_target(cx, block).filter(|_| cx.may_rewrite()) {
            let jump = if cx.op(last) == Op::Br { last } else { end_with(cx, last, Op::Br) };
            cx.function.set_operands(jump, &[target]);
            cx.record(last, Some(jump));
        }
    }
    let jumps = cx.report.rewrites();
    if jumps > before {
        cx.cfg.compute(&cx.function);
    }
    // Dead blocks may use one another's values, so all are emptied at once.
    if cx.cfg.reverse_postorder().len() < cx.blocks().len() {
        for block in cx.blocks() {
            if !cx.cfg.is_reachable(block) {
                empty(cx, block);
            }
        }
    }
    if cx.report.rewrites() > jumps {
        cx.cfg.compute(&cx.function);
    }
    if cx.report.rewrites() > before {
        cx.blocks().for_each(|block| drop_lost_edges(cx, block));
    }
}

/// A block's branch or switch on a constant, and the label that it takes.
fn sole_target(cx: &Cx, block: Block) -> Option<(Value, Value)> {
    let last = cx.last_inst(block)?;
    let target = match (cx.op(last), cx.operands(last)) {
        (Op::Br, &[condition, if_true, if_false]) => {
            if cx.int(condition)?.is_one() {
                if_true
            } else {
                if_false
            }
        }
        (Op::Switch, &[value, default, ref cases @ ..]) => {
            let value = cx.int(value)?;
            cases
                .chunks_exact(2)
                .find(|case| cx.int(case[0]) == Some(value))
                .map_or(default, |case| case[1])
        }
        _ => return None,
    };
    cx.cfg.is_reachable(block).then_some((last, target))
}

/// Replaces a terminator by a new one with no operands.
fn end_with(cx: &mut Cx, last: Value, op: Op) -> Value {
    let new = cx.function.add_inst(Inst::new(op, Type::VOID), &[]);
    cx.function.inherit(new, last);
    cx.function.insert_before(last, new);
    cx.function.remove(last);
    new
}

fn empty(cx: &mut Cx, block: Block) {
    let Some(first) = cx.first_inst(block).filter(|&first| cx.op(first) != Op::Unreachable) else {
        return;
    };
    let last = cx.last_inst(block).filter(|&last| cx.op(last) != Op::Unreachable);
    let end = last.map(|last| end_with(cx, last, Op::Unreachable));
    while let Some(inst) = cx.first_inst(block).filter(|&inst| cx.op(inst) != Op::Unreachable) {
        cx.function.remove(inst);
    }
    cx.record(first, end);
}

/// Leaves each phi of a block with one input for each edge that is left.
fn drop_lost_edges(cx: &mut Cx, block: Block) {
    let mut next = cx.first_inst(block);
    while let Some(phi) = next.filter(|&inst| cx.op(inst) == Op::Phi) {
        next = cx.next_inst(phi);
        let edges = cx.cfg.predecessors(block);
        if cx.operands(phi).len() == 2 * edges.len() {
            return;
        }
        // The edges are sorted by block, so repeats are neighbours, and each is taken once.
        let mut taken = SmallVec::<[usize; 16]>::from_elem(0, edges.len() + 1);
        let mut kept = SmallVec::<[Value; 32]>::new();
        for (input, from) in cx.incoming(phi) {
            let first = edges.partition_point(|&edge| edge < from);
            if edges.get(first + taken[first]) == Some(&from) {
                taken[first] += 1;
                kept.extend([input, cx.label(from)]);
            }
        }
        cx.function.set_operands(phi, &kept);
    }
}
