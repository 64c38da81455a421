//! Which values may be undef, and whether a function can see one in two ways at once.

use castopt_ir::{Constant, Format, Function, Marks, Op, Scalar, Value};
use cranelift_entity::SecondaryMap;

/// Whether a value may be undef whatever its operands are; `None` if that depends on them.
fn by_itself(function: &Function, value: Value) -> Option<bool> {
    let op = function.op(value);
    match function.constant(value) {
        Some(Constant::Carried(text)) => {
            Some(castopt_ir::text::tokens(function.text(*text)).any(|token| token == b"undef"))
        }
        Some(&Constant::Cast(_, inner)) => by_itself(function, inner),
        Some(plain) => Some(plain.scalars().is_some_and(|it| it.contains(&Scalar::Undef))),
        None if function.marks(value).contains(Marks::NOUNDEF) => Some(false),
        None if matches!(op, Op::Freeze | Op::Alloca | Op::Label) => Some(false),
        None if matches!(op, Op::Param | Op::Load) => Some(true),
        None => matches!(op.format(), Format::Call | Format::Carried).then_some(true),
    }
}

/// Whether each value may have undef in it. Poison does not count.
pub(crate) fn may_be_undef(function: &Function) -> SecondaryMap<Value, bool> {
    let (mut users, mut pending) = (SecondaryMap::<Value, Vec<Value>>::new(), Vec::new());
    for inst in function.all_insts() {
        let inherits = by_itself(function, inst).is_none();
        for &operand in function.operands(inst) {
            users[operand].extend(inherits.then_some(inst));
            pending.extend((by_itself(function, operand) == Some(true)).then_some(operand));
        }
    }
    let mut undef = SecondaryMap::<Value, bool>::new();
    while let Some(value) = pending.pop() {
        if !std::mem::replace(&mut undef[value], true) {
            pending.extend(&users[value]);
        }
    }
    undef
}

/// The parameters, loads and calls that may be undef and may be read more than once.
///
/// Where there are none, each run on undef is also a run on some value, so a proof over values
/// covers it: the other function can choose that value at each of its reads.
pub(crate) fn read_twice(function: &Function) -> Vec<Value> {
    let (undef, mut uses) = (may_be_undef(function), SecondaryMap::<Value, u32>::new());
    let mut pending = Vec::new();
    for &operand in function.all_insts().flat_map(|inst| function.operands(inst)) {
        uses[operand] += 1;
        pending.extend((uses[operand] == 2 && undef[operand]).then_some(operand));
    }
    // A load may give what any store has left, and two loads may give the same.
    let of = |op| function.all_insts().filter(move |&inst| function.op(inst) == op);
    let loads = Vec::from_iter(of(Op::Load).filter(|&load| undef[load]));
    if loads.len() > 1 {
        pending.extend(&loads);
    }
    let mut stored = Vec::from_iter(of(Op::Store).map(|store| function.operands(store)[0]));
    let (mut seen, mut found) = (SecondaryMap::<Value, bool>::new(), Vec::new());
    while let Some(value) = pending.pop() {
        if !undef[value] || std::mem::replace(&mut seen[value], true) {
            continue;
        }
        match by_itself(function, value) {
            None => pending.extend(function.operands(value)),
            Some(_) if function.constant(value).is_some() => {}
            Some(_) => found.push(value),
        }
        if function.op(value) == Op::Load {
            pending.append(&mut stored);
        }
    }
    found.sort_unstable();
    found
}
