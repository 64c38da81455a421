//! Cast pairs that the table merges, in instructions and in constant expressions.

use castopt_ir::{Constant, Function, Inst, Op, Value, eval};

use crate::Reason;
use crate::analysis::pairs::{Pair, merge};
use crate::engine::{Builder, Editor};
use crate::guard::require;

/// `bitcast x -> x` at x's own type.
pub fn no_op_cast(cx: &mut Builder, cast: Value) -> Option<Value> {
    Some(cx.arg(cast, 0)).filter(|&x| cx.ty(x) == cx.ty(cast))
}

/// `second(first x) -> one cast of x`, or none, wherever the table's answer is safe.
pub fn cast_pair(cx: &mut Builder, cast: Value) -> Option<Value> {
    merged_cast(cx, cx.inst(cast), &[cx.arg(cast, 0)])
}

/// The same, for a cast that is about to be built.
pub fn merged_cast(cx: &mut Builder, cast: Inst, operands: &[Value]) -> Option<Value> {
    let (merged, x) = merge(cx, cast, operands[0]).ok()?;
    Some(cx.build(merged, &[x]))
}

/// `inttoptr(ptrtoint p) -> p`, as opt does, though the result may then reach fewer objects.
pub fn inttoptr_of_ptrtoint(cx: &mut Builder, cast: Value) -> Option<Value> {
    merge_despite(cx, cx.inst(cast), cx.arg(cast, 0), Reason::Provenance)
}

/// `addrspacecast(addrspacecast p) -> p` or one cast, as opt does, though the middle may lose bits.
pub fn addrspacecast_of_addrspacecast(cx: &mut Builder, cast: Value) -> Option<Value> {
    merge_despite(cx, cx.inst(cast), cx.arg(cast, 0), Reason::LossyAddressSpace)
}

/// The table's answer for `outer(inner)`, if `objection` is all that stands against it.
pub fn merge_despite(
    cx: &mut Builder,
    outer: Inst,
    inner: Value,
    objection: Reason,
) -> Option<Value> {
    require(merge(cx, outer, inner) == Err(Some(objection)))?;
    let (pair, x) = Pair::of(cx, outer, inner)?;
    Some(cx.cast(pair.merged(cx.function())?, x, outer.ty))
}

/// Merges cast pairs, and drops casts that do nothing, inside constant expressions.
pub fn constant_cast_pair(editor: &mut Editor) {
    // Inner casts are listed first, and each new one is added to the list.
    for index in 0.. {
        let casts = editor.function.constant_casts();
        let Some(&cast) = casts.get(index).filter(|_| editor.may_rewrite()) else { break };
        if editor.function.resolve(cast) == cast
            && let Some(simpler) = simplify_constant(editor.function, cast)
        {
            editor.function.replace(cast, simpler);
            editor.edits.push((cast, Some(simpler)));
        }
    }
    if !editor.edits.is_empty() {
        editor.function.resolve_all_operands();
    }
}

fn simplify_constant(function: &mut Function, cast: Value) -> Option<Value> {
    let parts = |value| match function.constant(value)? {
        &Constant::Cast(op, x) => Some((op, function.resolve(x))),
        _ => None,
    };
    let ((second, middle), result) = (parts(cast)?, function.ty(cast));
    if function.ty(middle) == result {
        return Some(middle);
    }
    let evaluate = |op, x| eval::fold(function, Inst::new(op, result), &[x]);
    let constant = match parts(middle) {
        None => evaluate(second, middle)?,
        Some((first, x)) => {
            let types = [function.ty(x), function.ty(middle), result];
            let op = Pair { first, second, types }.merged_safely(function).ok()?;
            if function.ty(x) == result {
                return Some(x);
            }
            // Newer LLVM has no `zext` expression, so a merge may use only an opcode that is there.
            let is_writable = op == first || op == second || op == Op::Trunc;
            evaluate(op, x).or(is_writable.then_some(Constant::Cast(op, x)))?
        }
    };
    Some(function.add_constant(result, constant))
}
