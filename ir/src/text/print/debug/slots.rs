//! The stack slots that have lost stores, and so no longer hold their variables.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::attachments::Kind;
use crate::text::SourceMap;
use crate::text::source_map::Role;
use crate::{Cfg, Effects, Function, Op, Value};

/// How many casts and offsets are followed from a pointer to its slot.
const DEPTH: usize = 64;

/// An object whose memory is out of date at times.
#[derive(Debug, Default)]
pub(super) struct Slot {
    /// The mention of each store to it, removed or not, and of each label at which its value
    /// changes; with the value, if that is known.
    pub changes: Vec<(usize, Option<Value>)>,
    /// Whether it may be written otherwise than whole and by these stores.
    pub is_obscure: bool,
    /// Whether a lost store had no `dbg_assign` to speak for it.
    pub has_lost_untracked: bool,
}

/// The object that a pointer is into, and whether it is sure to point to its start.
pub(super) fn object(function: &Function, mut pointer: Value) -> (Value, bool) {
    let mut is_start = true;
    for _ in 0..DEPTH {
        pointer = function.resolve(pointer);
        let (Op::BitCast | Op::AddrSpaceCast | Op::GetElementPtr, [base, indices @ ..]) =
            (function.op(pointer), function.operands(pointer))
        else {
            break;
        };
        is_start &= indices.iter().all(|&index| function.int(index).is_some_and(|it| it.is_zero()));
        pointer = *base;
    }
    (pointer, is_start)
}

/// The pointer that a store or a `mem*` intrinsic writes through.
fn destination(function: &Function, inst: Value) -> Option<Value> {
    match function.op(inst) {
        Op::Store => Some(function.operands(inst)[1]),
        Op::MemCpy | Op::MemMove | Op::MemSet => Some(function.operands(inst)[0]),
        _ => None,
    }
}

/// The removed stores whose work another store does.
fn succeeded(function: &Function) -> FxHashSet<Value> {
    let mut stores = FxHashSet::default();
    for &(heir, ancestor) in function.heirs.iter().rev() {
        let heir = function.resolve(heir);
        if function.op(heir) == Op::Store && (!function.is_gone(heir) || stores.contains(&heir)) {
            stores.insert(ancestor);
        }
    }
    stores
}

/// Each object that has lost a store.
pub(super) fn stale_slots(function: &Function, map: &SourceMap) -> FxHashMap<Value, Slot> {
    let (mut slots, mut kept) = (FxHashMap::<Value, Slot>::default(), None);
    // What is removed from a block that is left with just `unreachable` never ran.
    let runs =
        |block| function.first_inst(block).is_some_and(|it| function.op(it) != Op::Unreachable);
    for block in function.blocks().filter(|&block| function.is_touched(block) && runs(block)) {
        for mention in &map.mentions[function.mentions_of(block)] {
            let inst = mention.value;
            if matches!(mention.role, Role::Inst | Role::Moved)
                && function.is_gone(inst)
                && let Some(pointer) = destination(function, inst)
                && !kept.get_or_insert_with(|| succeeded(function)).contains(&inst)
            {
                let is_tracked =
                    function.attachments_by_kind(inst).any(|it| it.0 == Kind::AssignId);
                slots.entry(object(function, pointer).0).or_default().has_lost_untracked |=
                    !is_tracked;
            }
        }
    }
    if !slots.is_empty() {
        function.nodes.keys().for_each(|inst| note_user(function, map, inst, &mut slots));
        note_joins(function, &mut slots);
    }
    slots
}

/// Adds the values that a pass has given for joins. The value is unknown at any other join after a
/// block that is left with just its jump: the back end deletes such a block with its records.
fn note_joins(function: &Function, slots: &mut FxHashMap<Value, Slot>) {
    let mut known = FxHashSet::default();
    for &(alloca, block, value) in &function.debug.slots {
        let alloca = function.resolve(alloca);
        if let Some(slot) = slots.get_mut(&alloca) {
            slot.changes.push((function.mentions_of(block).start, Some(value)));
            known.insert((alloca, block));
        }
    }
    let (cfg, blocks) = (Cfg::new(function), Vec::from_iter(function.blocks()));
    for (&alloca, slot) in slots {
        let joins = slot.changes.iter().filter_map(|&(at, _)| {
            let block =
                *blocks.get(blocks.partition_point(|&it| function.mentions_of(it).end <= at))?;
            let &[label] = function.operands(function.first_inst(block)?) else { return None };
            let join = function.labelled_block(label).filter(|&it| !cfg.dominates(block, it))?;
            known.insert((alloca, join)).then(|| (function.mentions_of(join).start, None))
        });
        slot.changes.extend(Vec::from_iter(joins));
    }
}

/// Notes what an instruction does, or did, to the slots.
fn note_user(
    function: &Function,
    map: &SourceMap,
    inst: Value,
    slots: &mut FxHashMap<Value, Slot>,
) {
    let op = function.op(inst);
    let is_harmless = matches!(op, Op::Load | Op::ICmp | Op::LifetimeStart | Op::LifetimeEnd)
        || function.is_gone(inst) && !op.effects().contains(Effects::WRITES);
    if is_harmless || !function.has_been_placed(inst) {
        return;
    }
    for (place, &operand) in function.operands(inst).iter().enumerate() {
        if !function.ty(operand).is_ptr() {
            continue;
        }
        let (alloca, is_start) = object(function, operand);
        let Some(slot) = slots.get_mut(&alloca) else { continue };
        let is_understood = match (op, place) {
            (Op::Store, 0) => function.is_gone(inst),
            (Op::Store, _) => {
                let (stored, index) = (function.operands(inst)[0], function.nodes[inst].mention());
                let written = index.map(|index| map.mentions[index].value);
                slot.changes
                    .extend(index.filter(|_| written == Some(inst)).map(|at| (at, Some(stored))));
                // A new store repeats what one in the text says.
                is_start
                    && fills(function, stored, alloca)
                    && written.is_some_and(|old| function.op(old) == Op::Store)
            }
            (Op::MemCpy | Op::MemMove, 1) => true,
            _ => object(function, inst).0 == alloca,
        };
        slot.is_obscure |= !is_understood;
    }
}

/// Whether a value is a whole variable that takes up all of a stack slot.
fn fills(function: &Function, value: Value, alloca: Value) -> bool {
    let (ty, types) = (function.ty(value), &function.types);
    let is_single = function.op(alloca) == Op::Alloca
        && function.operands(alloca).iter().all(|&it| function.int(it).is_some_and(|n| n.is_one()));
    let Some(held) = function.element_type(alloca).filter(|_| is_single) else { return false };
    let has_its_size = || {
        let layout = function.layout.as_ref()?;
        Some(layout.bits(ty)?.div_ceil(8) == layout.size(held, types)?)
    };
    types.get(ty).is_none() && (ty.matches(held) || has_its_size() == Some(true))
}
