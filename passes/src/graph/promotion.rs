//! Which stack slots can become SSA values. It works on a whole function, before the census.

use castopt_ir::{Cfg, Class, Compound, Function, Marks, Op, Promoter, Scalar, Type, Value};

/// What the uses of a slot that have been seen allow.
#[derive(Clone, Copy, PartialEq)]
enum Usage {
    Unaccessed,
    /// It is loaded and stored whole, in this type.
    Whole(Type),
    /// It has to stay in memory.
    Kept,
}

/// The slots of a function and their uses. Its buffers are reused.
#[derive(Default)]
pub struct Promotion {
    promoter: Promoter,
    /// By the index of each value, though only slots have one.
    usages: Vec<Usage>,
    /// Each slot with each instruction that would go with it, in text order.
    uses: Vec<(Value, Value)>,
}

impl Promotion {
    /// Promotes at `most` so many slots, and tells each.
    pub fn promote(
        &mut self,
        function: &mut Function,
        cfg: &Cfg,
        mut most: u64,
        mut tell: impl FnMut(Value),
    ) {
        self.find_uses(function);
        for &(slot, inst) in &self.uses {
            let usage = &mut self.usages[index(slot)];
            if inst != slot || *usage == Usage::Kept {
                continue;
            }
            if most > 0 {
                most -= 1;
                tell(slot);
            } else {
                *usage = Usage::Kept;
            }
        }
        for &(slot, inst) in self.uses.iter().filter(|it| self.usages[index(it.0)] != Usage::Kept) {
            self.promoter.note(slot, inst);
        }
        // Memory that was never written is undef, which is not as bad as poison.
        self.promoter.promote(function, cfg, |_| Scalar::Undef.into());
    }

    fn find_uses(&mut self, function: &Function) {
        self.uses.clear();
        self.usages.clear();
        self.usages.resize(function.value_count(), Usage::Unaccessed);
        for inst in function.all_insts() {
            if function.op(inst) == Op::Alloca {
                self.add_use(function, inst, inst, usage_of_alloca(function, inst));
            }
            for (place, &operand) in function.operands(inst).iter().enumerate() {
                if let Some(slot) = slot_at(function, operand) {
                    self.add_use(function, slot, inst, usage_by(function, slot, inst, place));
                }
            }
        }
    }

    fn add_use(&mut self, function: &Function, slot: Value, inst: Value, usage: Usage) {
        let is_bound = !function.may_remove(inst)
            || function.marks(inst).intersects(Marks::VOLATILE | Marks::ATOMIC | Marks::PINNED);
        let seen = &mut self.usages[index(slot)];
        *seen = match (*seen, usage) {
            _ if is_bound => Usage::Kept,
            (Usage::Unaccessed, usage) | (usage, Usage::Unaccessed) => usage,
            (a, b) if a == b => a,
            _ => Usage::Kept,
        };
        if *seen != Usage::Kept {
            self.uses.push((slot, inst));
        }
    }
}

fn index(value: Value) -> usize {
    value.as_u32() as usize
}

/// The slot that a value is, or is another name for: a `bitcast`, or a step of zero bytes.
fn slot_at(function: &Function, pointer: Value) -> Option<Value> {
    let slot = match (function.op(pointer), function.operands(pointer)) {
        (Op::BitCast | Op::GetElementPtr, &[base, ref indices @ ..])
            if !function.ty(pointer).is_vector()
                && indices.iter().all(|&it| function.int(it).is_some_and(|it| it.is_zero())) =>
        {
            base
        }
        _ => pointer,
    };
    (function.op(slot) == Op::Alloca).then_some(slot)
}

fn usage_of_alloca(function: &Function, slot: Value) -> Usage {
    let is_one = |&count| function.int(count).is_some_and(|count| count.is_one());
    let space = function.ty(slot).address_space().unwrap_or(0);
    let is_plain = function.attributes.target.is_plain_memory(space);
    if is_plain && function.operands(slot).iter().all(is_one) {
        Usage::Unaccessed
    } else {
        Usage::Kept
    }
}

/// What an instruction does with the slot that is its operand at `place`.
fn usage_by(function: &Function, slot: Value, inst: Value, place: usize) -> Usage {
    let ty = match (function.op(inst), place) {
        (Op::Load, _) => function.ty(inst),
        (Op::Store, 1) => function.ty(function.operands(inst)[0]),
        (op, _) if op.is(Class::LIFETIME) && marks_all(function, slot, inst) => {
            return Usage::Unaccessed;
        }
        _ if slot_at(function, inst) == Some(slot) && inst != slot => return Usage::Unaccessed,
        _ => return Usage::Kept,
    };
    let held = function.element_type(slot);
    let is_whole = held == Some(ty)
        || size(function, ty)
            .is_some_and(|bytes| held.and_then(|it| size(function, it)) == Some(bytes));
    // A target's own types may have no phis or no undef.
    let is_special = matches!(function.types.get(ty), Some(Compound::Target { .. }));
    if is_whole && !is_special { Usage::Whole(ty) } else { Usage::Kept }
}

/// Whether a lifetime marker is about the whole slot. Before LLVM 22 it had a size.
fn marks_all(function: &Function, slot: Value, marker: Value) -> bool {
    let &[bytes, _] = function.operands(marker) else { return true };
    let whole = function.element_type(slot).and_then(|ty| size(function, ty));
    function.int(bytes).is_some_and(|bytes| bytes.is_all_ones() || bytes.to_u64() == whole)
}

fn size(function: &Function, ty: Type) -> Option<u64> {
    function.layout.as_ref()?.size(ty, &function.types)
}
