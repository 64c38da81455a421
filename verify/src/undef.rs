//! Which values may be undef, and whether a function can see one in two ways at once.

use castopt_ir::{Class, Constant, Effects, Function, Marks, Op, Promise, Scalar, Type, Value};
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashSet;

use crate::shape::follows_from_operands;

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
        None => (!follows_from_operands(op)).then_some(true),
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

/// The operands on which undef is undefined behaviour.
fn steady_operands(function: &Function, inst: Value) -> Vec<Value> {
    let operands = function.operands(inst);
    let mut steady = match function.op(inst) {
        Op::Br | Op::Switch | Op::Load | Op::Assume | Op::Call => operands[..1].to_vec(),
        Op::Store => operands[1..].to_vec(),
        op if op.is(Class::BULK) => operands.to_vec(),
        Op::Ret if function.attributes.result_marks.contains(Marks::NOUNDEF) => operands.to_vec(),
        _ => Vec::new(),
    };
    let contract = function.contract_of(inst).unwrap_or_default();
    let arguments = function.call_args(inst).iter().zip(&contract.params);
    steady.extend(arguments.filter(|(_, promise)| promise.noundef).map(|(&argument, _)| argument));
    steady
}

/// Whether undef in each parameter is sure to be undefined behaviour before anything can be seen.
pub(crate) fn steady_params(function: &Function) -> Vec<bool> {
    let mut steady = FxHashSet::default();
    for inst in function.blocks().take(1).flat_map(|entry| function.insts(entry)) {
        for mut operand in steady_operands(function, inst) {
            while function.op(operand) == Op::GetElementPtr {
                operand = function.operands(operand)[0];
            }
            steady.insert(operand);
        }
        if function.op(inst) != Op::Assume && function.effects(inst).contains(Effects::OTHER) {
            break;
        }
    }
    let promises = function.contract().unwrap_or_default().params;
    let is_steady = |(index, param)| {
        steady.contains(param) || promises.get(index).is_some_and(|it: &Promise| it.noundef)
    };
    function.params().iter().enumerate().map(is_steady).collect()
}

/// The parameters, loads and calls of `function` that may be undef, given that it stands for
/// `first`, and that it may read more than once or require to be defined.
///
/// Where there are none, each run on undef is also a run on some value, so a proof over values
/// covers it: the first function can choose that value at each of its reads.
pub(crate) fn read_twice(first: &Function, function: &Function) -> Vec<Value> {
    let (undef, mut uses) = (may_be_undef(function), SecondaryMap::<Value, u32>::new());
    let mut pending =
        Vec::from_iter(function.all_insts().flat_map(|inst| steady_operands(function, inst)));
    for &operand in function.all_insts().flat_map(|inst| function.operands(inst)) {
        uses[operand] += 1;
        pending.extend((uses[operand] == 2 && undef[operand]).then_some(operand));
    }

    // What only the second function marks `noundef` must be shown to be so.
    let is_loose = first
        .all_insts()
        .any(|inst| first.ty(inst) != Type::VOID && by_itself(first, inst) == Some(true));
    let marked = function.params().iter().copied().chain(function.all_insts().filter(|_| is_loose));
    let mut found =
        Vec::from_iter(marked.filter(|&value| function.marks(value).contains(Marks::NOUNDEF)));
    // A load may give what any store has left, and two loads may give the same.
    let of = |op| function.all_insts().filter(move |&inst| function.op(inst) == op);
    let loads = Vec::from_iter(of(Op::Load).filter(|&load| undef[load]));
    let copies = || function.all_insts().filter(|&inst| function.op(inst).is(Class::BULK));
    if loads.len() + copies().count() > 1 {
        pending.extend(&loads);
    }
    let mut stored = Vec::from_iter(of(Op::Store).map(|store| function.operands(store)[0]));

    let mut seen = SecondaryMap::<Value, bool>::new();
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
