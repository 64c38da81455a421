//! Guesses which phis and stack slots of the two functions correspond, and how.

use castopt_ir::{Block, Class, Effects, Function, Int, Op, Type, Value};
use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::flow::Flow;
use super::graph::{FIRST, SECOND};
use crate::shape;

/// A phi or slot is compared with at most this many others.
const MAX_RIVALS: usize = 256;

/// What is claimed of two phis on every trip round their loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Relation {
    Equal,
    /// The second is this cast of the first.
    OfFirst(Op),
    /// The first is this cast of the second.
    OfSecond(Op),
}

/// The relations that phis of these types may have, the strongest first.
pub(super) fn relations(first: Type, second: Type, is_unsigned: bool) -> Vec<Relation> {
    use Relation::{Equal, OfFirst, OfSecond};
    let casts = |from: Type, to: Type| match (from.is_float(), to.is_float()) {
        _ if !from.same_shape(to) => &[][..],
        (false, false) if from.is_int() && to.is_int() && from.width() < to.width() => {
            if is_unsigned {
                &[Op::ZExt, Op::SExt][..]
            } else {
                &[Op::SExt, Op::ZExt]
            }
        }
        (true, true) if from.width() < to.width() => &[Op::FPExt],
        (false, true) if from.is_int() => &[Op::SIToFP, Op::UIToFP],
        _ if from.is_ptr() && to.is_int() => &[Op::PtrToInt],
        _ if from.is_int() && to.is_ptr() => &[Op::IntToPtr],
        _ => &[],
    };
    if first.matches(second) {
        return vec![Equal];
    }
    let is_plain = |ty: Type| (ty.is_int() || ty.is_float()) && !ty.is_scalable();
    let mut all = Vec::new();
    if is_plain(first) && is_plain(second) && first.total_bits() == second.total_bits() {
        all.extend([OfSecond(Op::BitCast), OfFirst(Op::BitCast)]);
    }
    all.extend(casts(first, second).iter().map(|&op| OfFirst(op)));
    all.extend(casts(second, first).iter().map(|&op| OfSecond(op)));
    if first.is_int() && second.is_int() && first.same_shape(second) {
        let is_narrowed = second.width() < first.width();
        all.push(if is_narrowed { OfFirst(Op::Trunc) } else { OfSecond(Op::Trunc) });
    }
    all
}

/// One function, as far as it can run.
pub(super) struct Uses<'f> {
    function: &'f Function,
    side: usize,
    /// Each with the block of the first function that it stands in.
    users: SecondaryMap<Value, Vec<(Value, Block)>>,
    /// For each of those blocks, the slots that it may write, with `None` for any other memory.
    pub writes: SecondaryMap<Block, FxHashSet<Option<Value>>>,
}

/// How a stack slot is used.
#[derive(Default)]
pub(super) struct Slot {
    /// Whether its address is only loaded from and stored to.
    pub is_private: bool,
    loads: FxHashSet<Block>,
    stores: FxHashSet<Block>,
    /// The types of its loads and stores, with `None` if one may not be at its start.
    types: FxHashSet<Option<Type>>,
}

impl Slot {
    pub fn is_unread(&self) -> bool {
        self.is_private && self.loads.is_empty()
    }

    /// The integer type of all its accesses, if it is private and they are all at its start.
    pub fn integer(&self) -> Option<Type> {
        let sole = self.types.iter().next().filter(|_| self.is_private && self.types.len() == 1);
        sole?.filter(|ty| ty.is_int() && !ty.is_vector())
    }

    fn is_idle(&self) -> bool {
        self.is_unread() && self.stores.is_empty()
    }
}

fn name(function: &Function, inst: Value) -> Option<&[u8]> {
    castopt_ir::text::tokens(function.source()?.bytes().get(function.span(inst)?.range())?).next()
}

impl<'f> Uses<'f> {
    pub fn new(function: &'f Function, side: usize, flow: &Flow) -> Self {
        let mut users = SecondaryMap::<Value, Vec<_>>::new();
        for &block in &flow.order {
            for inst in function.insts(flow.on(side, block)) {
                for &operand in
                    function.operands(inst).iter().filter(|&&it| function.op(it).is_inst())
                {
                    users[operand].push((inst, block));
                }
            }
        }
        let mut uses = Self { function, side, users, writes: SecondaryMap::new() };
        for &block in &flow.order {
            let insts = function.insts(flow.on(side, block));
            let writers = insts.filter(|&inst| function.effects(inst).contains(Effects::WRITES));
            uses.writes[block] = writers.map(|inst| uses.written_slot(inst)).collect();
        }
        uses
    }

    /// The slot that a store or lifetime marker is known to write.
    pub fn written_slot(&self, inst: Value) -> Option<Value> {
        let (function, op) = (self.function, self.function.op(inst));
        let is_plain =
            (op == Op::Store || op.is(Class::LIFETIME)) && !super::is_special(function, inst);
        let mut pointer = *function.operands(inst).last().filter(|_| is_plain)?;
        while matches!(function.op(pointer), Op::GetElementPtr | Op::BitCast) {
            pointer = function.operands(pointer)[0];
        }
        self.extent(pointer).map(|_| pointer)
    }

    pub fn slot(&self, alloca: Value) -> Slot {
        let (function, mut pending) = (self.function, vec![alloca]);
        let mut slot = Slot { is_private: true, ..Slot::default() };
        // Whether the graph sees through a step from one pointer to another.
        let is_followed = |step: Value| {
            let is_fixed =
                |ty| !shape::has_scalable(function, ty) && shape::strides(function, step).is_some();
            !function.ty(step).is_vector()
                && function.ty(step).is_ptr()
                && function.element_type(step).is_none_or(is_fixed)
                && function.attachments(step).all(|attachment| attachment.name == b"dbg")
        };
        while let Some(pointer) = pending.pop() {
            for &(user, block) in &self.users[pointer] {
                match function.op(user) {
                    _ if super::is_special(function, user) => slot.is_private = false,
                    Op::Load => {
                        slot.loads.insert(block);
                        slot.types.insert(Some(function.ty(user)));
                    }
                    Op::Store if function.operands(user)[0] != pointer => {
                        slot.stores.insert(block);
                        slot.types.insert(Some(function.ty(function.operands(user)[0])));
                    }
                    op @ (Op::GetElementPtr | Op::BitCast) if is_followed(user) => {
                        slot.types.extend((op == Op::GetElementPtr).then_some(None));
                        pending.push(user);
                    }
                    op => slot.is_private &= op.is(Class::LIFETIME),
                }
            }
        }
        slot
    }

    /// The size and alignment of an `alloca` that runs once and has a fixed size.
    pub fn extent(&self, inst: Value) -> Option<(u64, u64)> {
        let function = self.function;
        let is_early = function.block_of(inst) == function.blocks().next();
        let is_plain = function.op(inst) == Op::Alloca && !super::is_special(function, inst);
        let ty = function.element_type(inst).filter(|_| is_early && is_plain)?;
        let count = function.operands(inst).first();
        let count = count.map_or(Some(1), |&count| function.int(count)?.to_u64())?;
        let size = shape::size(function, ty).filter(|_| !shape::has_scalable(function, ty))?;
        Some((size.checked_mul(count)?, shape::alignment(function, inst, ty)?))
    }

    /// A phi and its inputs, and what uses those.
    fn circle(&self, phi: Value) -> impl Iterator<Item = Value> {
        let members = self.function.incoming(phi).map(|(input, _)| input).chain([phi]);
        members.flat_map(|member| self.users[member].iter().map(|user| user.0).chain([member]))
    }

    /// How many more zero extensions than sign extensions there are around a phi.
    pub fn unsignedness(&self, phi: Value) -> isize {
        let vote = |op| isize::from(op == Op::ZExt) - isize::from(op == Op::SExt);
        self.circle(phi).map(|value| vote(self.function.op(value))).sum()
    }

    /// The constants that a phi starts from, and those that it or its inputs are compared with.
    pub fn bounds(&self, phi: Value) -> Vec<Int> {
        let function = self.function;
        let compares = self.circle(phi).filter(|&value| function.op(value) == Op::ICmp);
        let operands = compares.chain([phi]).flat_map(|value| function.operands(value));
        let constants = operands.filter(|&&it| function.ty(it) == function.ty(phi));
        constants.filter_map(|&operand| function.int(operand).cloned()).collect()
    }

    /// What a phi is made of and used for, whatever its type.
    fn traits(&self, phi: Value, flow: &Flow) -> FxHashSet<(Option<Block>, Op, Option<i64>)> {
        let function = self.function;
        let number = |value: Value| function.int(value).and_then(|int| int.to_i64());
        let describe = |value: Value| match function.op(value) {
            Op::Param => function.params().iter().position(|&it| it == value).map(|it| it as i64),
            _ => number(value).or(function.operands(value).iter().find_map(|&it| number(it))),
        };
        let mut traits = FxHashSet::default();
        for (mut input, _) in function.incoming(phi) {
            for _ in 0..4 {
                input =
                    if function.op(input).is_cast() { function.operands(input)[0] } else { input };
            }
            let block = function.block_of(input);
            let block =
                if self.side == FIRST { block } else { block.and_then(|it| flow.first(it)) };
            traits.insert((block, function.op(input), describe(input)));
        }
        let mut pending = vec![phi];
        while let Some(value) = pending.pop() {
            for &(user, block) in &self.users[value] {
                match function.op(user) {
                    op if op.is_cast() => pending.push(user),
                    op => traits.extend([(Some(block), op, describe(user))]),
                }
            }
        }
        traits
    }
}

/// Pairs the phis of the first function with those of the second, the most alike first.
pub(super) fn phis(
    uses: &[Uses; 2],
    flow: &Flow,
    phis: [Vec<Value>; 2],
    by_name: bool,
) -> Vec<[Value; 2]> {
    let functions = [uses[FIRST].function, uses[SECOND].function];
    let [ours, theirs] = [FIRST, SECOND].map(|side| {
        let describe = |&phi: &Value| {
            (functions[side].ty(phi), name(functions[side], phi), uses[side].traits(phi, flow))
        };
        Vec::from_iter(phis[side].iter().map(describe))
    });
    let mut rivals = Vec::new();
    for (b, (ty, name, traits)) in theirs.iter().enumerate() {
        let near = ours.iter().enumerate().skip(b.saturating_sub(MAX_RIVALS / 2)).take(MAX_RIVALS);
        for (a, (own_ty, own_name, own_traits)) in near {
            let common = traits.intersection(own_traits).count();
            let likeness = 100 * common / (traits.len() + own_traits.len() - common).max(1);
            let score =
                (by_name && name.is_some() && name == own_name, likeness, ty.matches(*own_ty));
            let is_compound = functions[FIRST].types.get(*own_ty).is_some() && !own_ty.is_ptr();
            if is_compound || !relations(*own_ty, *ty, false).is_empty() {
                rivals.push((std::cmp::Reverse(score), b, a));
            }
        }
    }
    rivals.sort_unstable();
    let (mut taken, mut pairs) = (FxHashSet::default(), Vec::new());
    for (_, b, a) in rivals {
        if !taken.contains(&(FIRST, a)) && taken.insert((SECOND, b)) {
            taken.insert((FIRST, a));
            pairs.push([phis[FIRST][a], phis[SECOND][b]]);
        }
    }
    pairs
}

/// For each slot that the second function uses, the first's slot of its size and no more aligned.
pub(super) fn slots(uses: &[Uses; 2], by_name: bool) -> Option<FxHashMap<Value, Value>> {
    let [ours, theirs] = uses.each_ref().map(|uses| {
        let insts = uses.function.blocks().take(1).flat_map(|entry| uses.function.insts(entry));
        let slots = insts.filter_map(|inst| Some((inst, uses.extent(inst)?, uses.slot(inst))));
        Vec::from_iter(slots.filter(|(_, _, slot)| !slot.is_idle()))
    });
    let names = ours.iter().enumerate().filter(|_| by_name);
    let names = FxHashMap::from_iter(
        names.filter_map(|(at, it)| Some((name(uses[FIRST].function, it.0)?, at))),
    );
    let (mut is_taken, mut next, mut pairs) = (vec![false; ours.len()], 0, FxHashMap::default());
    for (alloca, (size, align), slot) in &theirs {
        let has_room = |&at: &usize| {
            let (own_size, own_align) = &ours[at].1;
            !is_taken[at] && own_size == size && own_align <= align
        };
        let fits = |&at: &usize| {
            let own = &ours[at].2;
            let may_lose = slot.is_unread() && own.is_private;
            let has_stores =
                own.stores == slot.stores || may_lose && own.stores.is_superset(&slot.stores);
            has_room(&at) && has_stores
        };
        let is_alike = |&at: &usize| fits(&at) && ours[at].2.loads.is_superset(&slot.loads);
        let named = name(uses[SECOND].function, *alloca).and_then(|name| names.get(name).copied());
        let later = || (next..ours.len()).chain(0..next).take(MAX_RIVALS);
        // A slot that has escaped may be written through a pointer that was read back.
        let has_escaped = |&at: &usize| has_room(&at) && !ours[at].2.is_private;
        let at = named.filter(fits).or_else(|| later().find(is_alike));
        let at = at.or_else(|| later().find(fits)).or_else(|| later().find(has_escaped))?;
        (is_taken[at], next) = (true, at + 1);
        pairs.insert(*alloca, ours[at].0);
    }
    Some(pairs)
}
