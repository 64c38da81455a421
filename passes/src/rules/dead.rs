//! Instructions that nothing needs, and blocks that never run.

use castopt_ir::{Block, Inst, Op, Type, Value};
use smallvec::SmallVec;

use crate::engine::Editor;
use crate::graph::sole_target;

/// Removes what the census found unused and free of effects. Dead loops go whole or not at all.
pub fn dead_instruction(editor: &mut Editor) {
    // Users are listed before what they use, but for phis. So a limit can stop the rest.
    let last_phi = editor.dead.iter().rposition(|&inst| editor.function.op(inst) == Op::Phi);
    for (index, &inst) in editor.dead.iter().enumerate() {
        if editor.may_rewrite() || Some(index) <= last_phi {
            editor.function.remove(inst);
            editor.edits.push((inst, None));
        }
    }
}

/// `br true, a, b -> br a`, and likewise `switch`; then empties the blocks that cannot be reached.
pub fn dead_block(editor: &mut Editor) {
    if !editor.may_prune {
        return;
    }
    for block in editor.function.blocks() {
        if let Some(last) = editor.function.last_inst(block)
            && let Some(target) = sole_target(editor.function, last)
            && editor.cfg.is_reachable(block)
            && editor.function.may_remove(last)
            && editor.may_rewrite()
        {
            let jump = if editor.function.op(last) == Op::Br {
                last
            } else {
                end_with(editor, last, Op::Br)
            };
            editor.function.set_operands(jump, &[target]);
            editor.edits.push((last, Some(jump)));
        }
    }
    let jumps = editor.edits.len();
    if jumps > 0 {
        editor.cfg.compute(editor.function);
    }
    // Dead blocks may use one another's values, so all are emptied at once.
    if editor.cfg.reverse_postorder().len() < editor.function.blocks().len() {
        for block in editor.function.blocks() {
            if !editor.cfg.is_reachable(block) {
                empty(editor, block);
            }
        }
    }
    if editor.edits.len() > jumps {
        editor.cfg.compute(editor.function);
    }
    if !editor.edits.is_empty() {
        editor.function.blocks().for_each(|block| drop_lost_edges(editor, block));
    }
}

/// Replaces a terminator by a new one with no operands.
fn end_with(editor: &mut Editor, last: Value, op: Op) -> Value {
    let new = editor.function.add_inst(Inst::new(op, Type::VOID), &[]);
    editor.function.inherit(new, last);
    editor.function.insert_before(last, new);
    editor.function.remove(last);
    new
}

fn empty(editor: &mut Editor, block: Block) {
    let Some(first) = editor
        .function
        .first_inst(block)
        .filter(|&first| editor.function.op(first) != Op::Unreachable)
    else {
        return;
    };
    let last = editor
        .function
        .last_inst(block)
        .filter(|&last| editor.function.op(last) != Op::Unreachable);
    let end = last.map(|last| end_with(editor, last, Op::Unreachable));
    while let Some(inst) = editor
        .function
        .first_inst(block)
        .filter(|&inst| editor.function.op(inst) != Op::Unreachable)
    {
        editor.function.remove(inst);
    }
    editor.edits.push((first, end));
}

/// Leaves each phi of a block with one input for each edge that is left.
fn drop_lost_edges(editor: &mut Editor, block: Block) {
    let mut next = editor.function.first_inst(block);
    while let Some(phi) = next.filter(|&inst| editor.function.op(inst) == Op::Phi) {
        next = editor.function.next_inst(phi);
        let edges = editor.cfg.predecessors(block);
        if editor.function.operands(phi).len() == 2 * edges.len() {
            return;
        }
        // The edges are sorted by block, so repeats are neighbours, and each is taken once.
        let mut taken = SmallVec::<[usize; 16]>::from_elem(0, edges.len() + 1);
        let mut kept = SmallVec::<[Value; 32]>::new();
        for (input, from) in editor.function.incoming(phi) {
            let first = edges.partition_point(|&edge| edge < from);
            if edges.get(first + taken[first]) == Some(&from) {
                taken[first] += 1;
                kept.extend([input, editor.function.label(from)]);
            }
        }
        editor.function.set_operands(phi, &kept);
    }
}
