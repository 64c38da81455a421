//! The numbers and names that a function's values are printed with.

use std::hint::select_unpredictable;

use cranelift_entity::EntityRef;
use cranelift_entity::packed_option::PackedOption;

use crate::text::source_map::{NO_NUMBER, Role};
use crate::{Function, Type, Value};

/// The number of a value that is not printed as itself: a constant, or one that is gone.
pub(super) const ABSENT: u32 = NO_NUMBER - 1;

/// Dense numbers for a function's unnamed values. Its buffers are reused.
#[derive(Clone, Debug, Default)]
pub(crate) struct Numbering {
    /// Each value's number, `NO_NUMBER` or `ABSENT`.
    numbers: Vec<u32>,
    /// For a new instruction that takes over a name, the instruction that had it.
    /// Empty if no name is passed on.
    namesakes: Vec<PackedOption<Value>>,
    /// The old and the new number of each numbered block, in order.
    pub(super) blocks: Vec<(u32, u32)>,
    /// No value with a lower number has had another one.
    pub(super) first_moved: u32,
    /// Whether a replaced value is printed as itself, as messages want it.
    pub(super) is_as_written: bool,
}

impl Numbering {
    /// Numbers the values of `function`, as LLVM counts them.
    pub(super) fn compute(&mut self, function: &Function) {
        self.pass_names_on(function);
        self.numbers.clear();
        self.numbers.resize(function.value_count(), ABSENT);
        self.blocks.clear();
        let (mut next, mut first_moved) = (0, ABSENT);
        let mut count = |numbering: &mut Self, value: Value| {
            let old = match function.definition(value) {
                Some(mention) => mention.number,
                None if function.ty(value) == Type::VOID => NO_NUMBER,
                None => {
                    if numbering.namesake(value) == value {
                        ABSENT
                    } else {
                        NO_NUMBER
                    }
                }
            };
            let number = select_unpredictable(old == NO_NUMBER, NO_NUMBER, next);
            next += u32::from(old != NO_NUMBER);
            first_moved = first_moved.min(select_unpredictable(old == number, ABSENT, number));
            numbering.numbers[value.index()] = number;
            (old, number)
        };
        for &param in function.params() {
            count(self, param);
        }
        for block in function.blocks() {
            if let numbers @ (..ABSENT, _) = count(self, function.label(block)) {
                self.blocks.push(numbers);
            }
            for inst in function.insts(block) {
                count(self, inst);
            }
        }
        self.first_moved = first_moved;
    }

    /// Gives the name of each removed instruction to its last heir, or to that one's, and so on.
    fn pass_names_on(&mut self, function: &Function) {
        self.namesakes.clear();
        let is_named = |value| {
            let mention = function.definition(value).filter(|mention| mention.role == Role::Inst);
            mention.is_some_and(|mention| mention.number == NO_NUMBER)
                && function.ty(value) != Type::VOID
        };
        if !function.heirs.iter().any(|&(_, ancestor)| is_named(ancestor)) {
            return;
        }
        self.namesakes.resize(function.value_count(), None.into());
        let mut last_heirs = self.namesakes.clone();
        for &(heir, ancestor) in &function.heirs {
            last_heirs[ancestor.index()] = heir.into();
        }
        for &(_, ancestor) in
            function.heirs.iter().rev().filter(|&&(_, ancestor)| is_named(ancestor))
        {
            let mut holder = ancestor;
            while function.block_of(holder).is_none()
                && let Some(heir) = last_heirs[holder.index()].take()
            {
                holder = heir;
            }
            if holder != ancestor
                && function.ty(holder) != Type::VOID
                && self.namesake(holder) == holder
            {
                self.namesakes[holder.index()] = ancestor.into();
            }
        }
    }

    /// A value's number, `NO_NUMBER` or `ABSENT`.
    #[inline]
    pub(super) fn number(&self, value: Value) -> u32 {
        self.numbers.get(value.index()).copied().unwrap_or(ABSENT)
    }

    /// The value whose name this one is printed with.
    pub(super) fn namesake(&self, value: Value) -> Value {
        self.namesakes.get(value.index()).and_then(|namesake| namesake.expand()).unwrap_or(value)
    }

    /// Numbers a function as its text does, with further numbers for the rest, placed or not.
    pub(super) fn as_written(function: &Function) -> Self {
        let mut numbering = Self { is_as_written: true, ..Self::default() };
        if function.source_map.is_none() {
            numbering.compute(function);
        } else {
            numbering.pass_names_on(function);
            let written =
                |value| function.definition(value).map_or(ABSENT, |mention| mention.number);
            numbering.numbers.extend(function.nodes.keys().map(written));
        }
        let taken = numbering.numbers.iter().filter(|&&number| number < ABSENT);
        let mut next = taken.max().map_or(0, |highest| highest + 1);
        for (value, number) in function.nodes.keys().zip(&mut numbering.numbers) {
            if *number == ABSENT && function.op(value).is_inst() {
                let has_none = function.ty(value) == Type::VOID
                    || numbering.namesakes.get(value.index()).is_some_and(|it| it.is_some());
                *number = if has_none { NO_NUMBER } else { next.min(ABSENT - 1) };
                next = next.saturating_add((!has_none).into());
            }
        }
        numbering
    }
}

/// The new number of the block that had the number `old`.
#[inline]
pub(super) fn renumbered(blocks: &[(u32, u32)], old: u32) -> Option<u32> {
    blocks.binary_search_by_key(&old, |&(old, _)| old).ok().map(|index| blocks[index].1)
}
