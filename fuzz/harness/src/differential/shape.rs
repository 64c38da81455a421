//! A function's shape: its expressions without their types, names or constants.

use castopt_ir::{Format, Function, Op, Value};

/// Operands deeper than this, as on a loop's way round, are left out.
const DEPTH: u32 = 6;

/// For example `trunc(add(zext(x), C))`. Each instruction with an effect adds a part.
pub(super) fn shape(function: &Function) -> String {
    let roots = function.all_insts().filter(|&inst| !function.effects(inst).is_removable());
    let parts = roots.filter_map(|root| match (function.op(root), function.operands(root)) {
        (Op::Ret, &[value]) if function.op(value).is_inst() => {
            Some(expression(function, value, DEPTH))
        }
        (Op::Ret | Op::Br | Op::Switch, operands)
            if operands.iter().all(|&x| !function.op(x).is_inst()) =>
        {
            None
        }
        _ => Some(expression(function, root, DEPTH)),
    });
    let is_vector = function.all_insts().any(|inst| function.ty(inst).is_vector());
    parts.collect::<Vec<_>>().join("; ") + if is_vector { " on vectors" } else { "" }
}

fn expression(function: &Function, value: Value, depth: u32) -> String {
    let op = function.op(value);
    match op {
        Op::Const => return "C".into(),
        Op::Param if function.ty(value).is_bool() => return "b".into(),
        Op::Param => return "x".into(),
        _ if depth == 0 => return "_".into(),
        _ => {}
    }
    let operands = function.call_args(value).iter().filter(|&&x| function.op(x) != Op::Label);
    let mut operands: Vec<_> = operands.map(|&x| expression(function, x, depth - 1)).collect();
    if op.is_commutative() || op == Op::Phi {
        operands.sort_by(|a, b| (b.len(), b).cmp(&(a.len(), a)));
    }
    let prefix = if op.format() == Format::Intrinsic { "llvm." } else { "" };
    format!("{prefix}{op}({})", operands.join(", "))
}
