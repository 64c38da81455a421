//! The rules' own tests, changed a little. Each rule fires in its tests, so a new rule is fuzzed
//! from the day that it is added, and just where its conditions stop holding.

use std::fs;
use std::hash::BuildHasher;
use std::path::Path;
use std::sync::LazyLock;

use castopt_ir::{
    Class, Compound, Constant, Detail, Effects, Flags, FloatFormat, Format, Function, Inst, Int,
    Kind,
};
use castopt_ir::{Module, Op, Predicate, Scalar, Type, Value};
use rustc_hash::FxBuildHasher;

use super::dice::{self, Dice};
use super::style::{self, EXACT_FLAGS};
use crate::copy::{Changes, copy, renamed, text_of};

/// The functions under `testdata/` that can be changed, each with a hash of its text.
static TESTS: LazyLock<Vec<(u64, Function)>> = LazyLock::new(|| {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../testdata");
    let files = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().flatten();
    let mut tests = Vec::new();
    for module in files.filter_map(|file| Module::parse(fs::read(file.path()).ok()?).ok()) {
        let plain = module.functions().iter().filter(|function| is_plain(function));
        let copies = plain.filter_map(|function| renamed(function, "f"));
        tests.extend(copies.map(|test| (FxBuildHasher.hash_one(text_of(&[&test])), test)));
    }
    tests
});

/// The tests that mutants are made of.
pub fn originals() -> impl Iterator<Item = &'static Function> {
    TESTS.iter().map(|(_, test)| test)
}

/// A mutant of each test, in a random order. Each follows from the seed and its own test alone, so
/// a new test changes none of the others.
pub fn seeded(seed: u64) -> impl Iterator<Item = Function> {
    let mut tests: Vec<_> =
        TESTS.iter().map(|(hash, test)| (FxBuildHasher.hash_one((seed, hash)), test)).collect();
    tests.sort_by_key(|&(seed, _)| seed);
    tests.into_iter().map(|(seed, test)| mutant(&mut Dice::new(&dice::bytes(seed)), test))
}

/// A mutant of any test; `None` if there are no tests.
pub(super) fn any(dice: &mut Dice) -> Option<Function> {
    let (_, test) = TESTS.get(dice.below(TESTS.len() as u32) as usize)?;
    Some(mutant(dice, test))
}

/// Whether a function is small, has one exact meaning, stays valid when its types change, and has
/// no type that only some releases of LLVM know.
fn is_plain(function: &Function) -> bool {
    let is_plain_type = |ty: Type| {
        let is_of_target = matches!(function.types.get(ty), Some(Compound::Target { .. }));
        ty.total_bits() <= 1024 && !is_of_target && !matches!(ty.kind(), Kind::Byte(_))
    };
    let is_plain_operand = |&value: &Value| match function.constant(value) {
        Some(&Constant::Symbol(name)) => !function.text(name).starts_with(b"llvm."),
        _ => is_plain_type(function.ty(value)),
    };
    let is_plain_inst = |inst| {
        EXACT_FLAGS.contains(function.flags(inst))
            && function.operands(inst).iter().all(is_plain_operand)
    };
    !function.attributes.strictfp
        && function.all_insts().count() <= 40
        && function.all_insts().all(is_plain_inst)
}

/// `test` with up to four changes.
fn mutant(dice: &mut Dice, test: &Function) -> Function {
    (0..=dice.below(4)).fold(test.clone(), |test, _| mutated(dice, &test).unwrap_or(test))
}

/// `function` with one change, if that leaves it valid.
fn mutated(dice: &mut Dice, function: &Function) -> Option<Function> {
    let (mut f, mut changes) = (function.clone(), Changes::default());
    let inst = dice.pick(&function.all_insts().collect::<Vec<_>>());
    match dice.below(12) {
        0..8 => edit(dice, &mut f, inst)?,
        8 => add_user(&mut f, inst)?,
        9 => {
            let from = function.ty(dice.any(function.operands(inst).iter().copied())?).element();
            changes.retype = Some((from, neighbour(dice, from)?));
        }
        10 => {
            let is_vector = function.ty(inst).is_vector();
            changes.shape = Some(if is_vector { Type::I1 } else { Type::I1.vector(2) });
        }
        _ => f.layout = Some(style::any_layout(dice)),
    }
    copy(&f, "f", changes)
}

/// Makes one change that keeps the function's type, and says if the function is still valid.
pub(crate) fn plant(seed: u64, f: &mut Function) -> Option<()> {
    let bytes = dice::bytes(seed);
    let dice = &mut Dice::new(&bytes);
    let insts = Vec::from_iter(f.all_insts());
    (0..8).find_map(|_| {
        let inst = dice.pick(&insts);
        match dice.below(8) {
            0 | 1 => spoil_once(dice, f, inst),
            2 => disturb_order(dice, f, inst),
            _ => edit(dice, f, inst),
        }
    })?;
    f.resolve_all_operands();
    f.verify().ok()
}

/// Changes a constant anywhere, or a flag, the opcode or an operand of `inst`.
fn edit(dice: &mut Dice, f: &mut Function, inst: Value) -> Option<()> {
    let (operands, old) = (f.operands(inst).to_vec(), f.inst(inst));
    match dice.below(8) {
        0..3 => nudge_a_constant(dice, f)?,
        3 | 4 => {
            let allowed = old.op.allowed_flags() & EXACT_FLAGS;
            let flags: Vec<_> = (allowed - Flags::INBOUNDS - Flags::NUSW).iter().collect();
            f.set_flags(inst, old.flags ^ dice.any(flags.into_iter())?);
        }
        5 | 6 => {
            let new = f.add_inst(sibling(dice, old)?, &operands);
            f.insert_before(inst, new);
            f.replace(inst, new);
            f.remove(inst);
        }
        _ => {
            let index = dice.below(operands.len() as u32) as usize;
            change_operand(dice, f, inst, index)?;
        }
    }
    Some(())
}

/// Makes an integer operand wrong for just one value of a phi, as on one trip round a loop.
fn spoil_once(dice: &mut Dice, f: &mut Function, inst: Value) -> Option<()> {
    let is_number = |value: &Value| f.ty(*value).is_int() && !f.ty(*value).is_vector();
    let phis = Vec::from_iter(f.all_insts().filter(|&phi| f.op(phi) == Op::Phi).filter(is_number));
    let phi = dice.any(phis.into_iter()).filter(|_| f.op(inst) != Op::Phi)?;
    let index = dice.below(f.operands(inst).len() as u32) as usize;
    let old = f.operands(inst).get(index).copied().filter(is_number)?;
    let trip = Int::signed(f.ty(phi).width(), dice.pick(&[1, 2, 3, 4, 6, -1, -3, 128, 256]));
    let (trip, ty) = (f.add_constant(f.ty(phi), trip), f.ty(old));
    let is_now = f.add_inst(Inst::compare(Predicate::EQ, f.ty(phi)), &[phi, trip]);
    let one = f.add_constant(ty, Int::new(ty.width(), 1));
    let spoilt = f.add_inst(Inst::new(Op::Select, ty), &[is_now, one, old]);
    [is_now, spoilt].into_iter().for_each(|new| f.insert_before(inst, new));
    f.set_operand(inst, index, spoilt);
    Some(())
}

/// Drops an instruction that has effects and no result, or has one on memory run a step sooner.
fn disturb_order(dice: &mut Dice, f: &mut Function, inst: Value) -> Option<()> {
    if f.ty(inst) == Type::VOID && !f.op(inst).is_terminator() && dice.one_in(2) {
        f.remove(inst);
        return Some(());
    }
    let acts = |inst: &Value| f.effects(*inst).intersects(Effects::READS | Effects::WRITES);
    let earlier = std::iter::successors(f.prev_inst(inst), |&inst| f.prev_inst(inst)).find(acts)?;
    let moved = Some(inst).filter(|&inst| matches!(f.op(inst), Op::Load | Op::Store))?;
    let new = f.add_inst(f.inst(moved), &Vec::from(f.operands(moved)));
    f.insert_before(earlier, new);
    f.replace(moved, new);
    f.remove(moved);
    Some(())
}

fn nudge_a_constant(dice: &mut Dice, f: &mut Function) -> Option<()> {
    let slots = f.all_insts().flat_map(|inst| {
        f.operands(inst).iter().enumerate().map(move |(index, &operand)| (inst, index, operand))
    });
    let slots: Vec<_> = slots.filter(|&(.., operand)| f.constant(operand).is_some()).collect();
    let (inst, index, constant) = dice.any(slots.into_iter())?;
    let constant = nudged(dice, f, constant)?;
    f.set_operand(inst, index, constant);
    Some(())
}

/// Gives an operand another value of its type. If that is the operand beside it, the two swap.
fn change_operand(dice: &mut Dice, f: &mut Function, inst: Value, index: usize) -> Option<()> {
    let operand = *f.operands(inst).get(index)?;
    let values = f.params().iter().copied().chain(f.all_insts());
    let alike: Vec<_> = values.filter(|&value| f.ty(value) == f.ty(operand)).collect();
    let other = dice.any(alike.into_iter())?;
    if let Some(place) = f.operands(inst).iter().position(|&value| value == other) {
        f.set_operand(inst, place, operand);
    }
    f.set_operand(inst, index, other);
    Some(())
}

/// Passes a number to an outside function, at the end of its block.
fn add_user(f: &mut Function, value: Value) -> Option<()> {
    let ty = Some(f.ty(value)).filter(|ty| ty.is_int() || ty.is_float())?;
    let name = f.add_text(super::memory::callee_name("use", &[ty]).as_bytes());
    let callee = f.add_constant(Type::PTR, Constant::Symbol(name));
    let detail = Detail::Effects(Effects::UNKNOWN);
    let call = f.add_inst(Inst { detail, ..Inst::new(Op::Call, Type::VOID) }, &[callee, value]);
    f.insert_before(f.last_inst(f.block_of(value)?)?, call);
    Some(())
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

/// An instruction with another predicate, or with another opcode of its kind.
fn sibling(dice: &mut Dice, inst: Inst) -> Option<Inst> {
    if let Some(old) = inst.predicate() {
        let alike = Predicate::ALL.into_iter().filter(|new| new.is_float() == old.is_float());
        return Some(Inst { detail: Detail::Predicate(dice.any(alike)?), ..inst });
    }
    let classes = [Class::EXTENSION, Class::TO_INT, Class::FROM_INT, Class::ADDRESS, Class::SHIFT];
    let classes = classes.into_iter().chain([Class::LOGIC, Class::MIN_MAX, Class::ARITHMETIC]);
    let class = classes.chain([Class::LANEWISE, Class::PURE]).find(|&class| inst.op.is(class))?;
    let is_alike = |op: &Op| {
        op.is(class) && op.format() == inst.op.format() && op.signature() == inst.op.signature()
    };
    let op = dice.any(Op::ALL.iter().copied().filter(|&op| op != inst.op).filter(is_alike))?;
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
