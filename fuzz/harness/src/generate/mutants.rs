//! The rules' own tests, changed a little. Each rule fires in its tests, so a new rule is fuzzed
//! from the day that it is added, and just where its conditions stop holding.

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use castopt_ir::{
    Constant, Detail, Effects, Flags, FloatFormat, Format, Function, Inst, Int, Kind,
};
use castopt_ir::{Module, Op, Predicate, Scalar, Type, Value};

use super::dice::Dice;
use super::style::{self, EXACT_FLAGS};
use crate::copy::{Changes, copy, renamed};

/// The functions of each file under `testdata/` that has any which can be built.
static TESTS: LazyLock<Vec<Vec<Function>>> = LazyLock::new(|| {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../testdata");
    let files = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().flatten();
    let modules = files.filter_map(|file| Module::parse(fs::read(file.path()).ok()?).ok());
    let functions = |module: Module| -> Vec<_> {
        let plain = module.functions().iter().filter(|function| is_plain(function));
        plain.filter_map(|function| renamed(function, "f")).collect()
    };
    modules.map(functions).filter(|functions| !functions.is_empty()).collect()
});

/// Whether a function is small, has one exact meaning, and stays valid when its types change.
fn is_plain(function: &Function) -> bool {
    let is_plain_operand = |&value: &Value| match function.constant(value) {
        Some(&Constant::Symbol(name)) => !function.text(name).starts_with(b"llvm."),
        _ => function.ty(value).total_bits() <= 1024,
    };
    let is_plain_inst = |inst| {
        EXACT_FLAGS.contains(function.flags(inst))
            && function.operands(inst).iter().all(is_plain_operand)
    };
    !function.attributes.strictfp
        && function.all_insts().count() <= 40
        && function.all_insts().all(is_plain_inst)
}

/// A test with up to four changes; `None` if there are no tests.
pub(super) fn mutant(dice: &mut Dice) -> Option<Function> {
    let file = dice.any(TESTS.iter())?;
    let mut function = dice.any(file.iter())?.clone();
    for _ in 0..=dice.below(4) {
        function = mutated(dice, &function).unwrap_or(function);
    }
    Some(function)
}

/// `function` with one change, if that leaves it valid.
fn mutated(dice: &mut Dice, function: &Function) -> Option<Function> {
    let (mut f, mut changes) = (function.clone(), Changes::default());
    let insts: Vec<_> = function.all_insts().collect();
    let inst = dice.pick(&insts);
    let (operands, old) = (function.operands(inst), function.inst(inst));
    let index = dice.below(operands.len() as u32) as usize;
    match dice.below(12) {
        0..3 => {
            let slots = insts
                .iter()
                .flat_map(|&inst| (0..function.operands(inst).len()).map(move |at| (inst, at)));
            let (inst, at) = dice
                .any(slots.filter(|&(inst, at)| {
                    function.constant(function.operands(inst)[at]).is_some()
                }))?;
            let constant = nudged(dice, &mut f, function.operands(inst)[at])?;
            f.set_operand(inst, at, constant);
        }
        3 | 4 => {
            let allowed = old.op.allowed_flags() & EXACT_FLAGS;
            let flags: Vec<_> = (allowed - Flags::INBOUNDS - Flags::NUSW).iter().collect();
            f.set_flags(inst, old.flags ^ dice.any(flags.into_iter())?);
        }
        5 | 6 => {
            let new = f.add_inst(sibling(dice, old)?, operands);
            f.insert_before(inst, new);
            f.replace(inst, new);
            f.remove(inst);
        }
        7 => {
            // Another value of the same type; the operand beside it makes a swap.
            let (&operand, values) = (operands.get(index)?, function.params().iter().chain(&insts));
            let other =
                *dice.any(values.filter(|&&value| function.ty(value) == function.ty(operand)))?;
            if let Some(place) = operands.iter().position(|&value| value == other) {
                f.set_operand(inst, place, operand);
            }
            f.set_operand(inst, index, other);
        }
        8 => {
            let ty = Some(old.ty).filter(|ty| ty.is_int() || ty.is_float())?;
            let name = f.add_text(super::memory::callee_name("use", &[ty]).as_bytes());
            let callee = f.add_constant(Type::PTR, Constant::Symbol(name));
            let call = Inst {
                detail: Detail::Effects(Effects::UNKNOWN),
                ..Inst::new(Op::Call, Type::VOID)
            };
            let call = f.add_inst(call, &[callee, inst]);
            f.insert_before(function.last_inst(function.block_of(inst)?)?, call);
        }
        9 => {
            let from = function.ty(*operands.get(index)?).element();
            changes.retype = Some((from, neighbour(dice, from)?));
        }
        10 => changes.shape = Some(if old.ty.is_vector() { Type::I1 } else { Type::I1.vector(2) }),
        _ => f.layout = Some(style::any_layout(dice)),
    }
    copy(&f, "f", changes)
}

/// A constant with one lane, or all, off by a little or made undef or poison.
fn nudged(dice: &mut Dice, function: &mut Function, constant: Value) -> Option<Value> {
    let (ty, old) = (function.ty(constant), function.constant(constant)?.scalars()?);
    let count =
        ty.lanes().filter(|_| !ty.is_scalable() && dice.one_in(2)).unwrap_or(old.len() as u32);
    let mut lanes: Vec<_> = old.iter().cycle().take(count as usize).cloned().collect();
    let lane = &mut lanes[dice.below(count) as usize];
    *lane = match (&*lane, dice.below(8)) {
        (_, 7) if dice.one_in(2) => Scalar::Undef,
        (_, 7) => Scalar::Poison,
        (Scalar::Int(x), 0..4) => (x + Int::signed(x.width(), dice.pick(&[1, -1]))).into(),
        (Scalar::Int(x), 4) => (-x).into(),
        (Scalar::Int(x), _) => (x ^ Int::one_bit(x.width(), dice.below(x.width()))).into(),
        (&Scalar::Float(x), 0..3) if x.format().is_ieee() => {
            dice.pick(&[x.next_up(), x.next_down()]).into()
        }
        (&Scalar::Float(x), _) => dice.pick(&[-x, x + x, x * x]).into(),
        _ => Scalar::zero(ty),
    };
    Some(function.add_constant(ty, Constant::from_lanes(&lanes)))
}

/// An instruction with another predicate, or with an opcode that is near in the table.
fn sibling(dice: &mut Dice, inst: Inst) -> Option<Inst> {
    if let Some(old) = inst.predicate() {
        let alike = Predicate::ALL.into_iter().filter(|new| new.is_float() == old.is_float());
        return Some(Inst { detail: Detail::Predicate(dice.any(alike)?), ..inst });
    }
    let reach = if inst.op.is_cast() { 1 } else { 3 };
    let is_near = |op: &Op| (1..=reach).contains(&(*op as u8).abs_diff(inst.op as u8));
    let is_alike = |op: &Op| op.format() == inst.op.format() && op.effects().is_removable();
    let op = dice.any(Op::ALL.iter().copied().filter(is_near).filter(is_alike))?;
    let is_computation = matches!(op.format(), Format::Cast | Format::Binary | Format::Intrinsic);
    is_computation.then(|| Inst::new(op, inst.ty).with_flags(inst.flags & op.allowed_flags()))
}

/// A type of the same kind.
fn neighbour(dice: &mut Dice, ty: Type) -> Option<Type> {
    match ty.kind() {
        Kind::Int(width @ 2..) => {
            Some(Type::int(dice.pick(&[width + 1, width - 1, width / 2, 2 * width])))
        }
        Kind::Float(_) => Some(Type::float(dice.pick(&FloatFormat::ALL))),
        _ => None,
    }
}
