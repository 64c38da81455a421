//! The numbers and names that a function's values are printed with.

use cranelift_entity::EntityRef;
use cranelift_entity::packed_option::PackedOption;
use rustc_hash::FxHashSet;

use crate::text::SourceMap;
use crate::text::lexer::Lexer;
use crate::text::source_map::{NO_NUMBER, Role};
use crate::{Block, Dialect, Function, Type, Value};

/// What the name of a new value starts with, if it can have no old name or number.
pub(super) const FRESH: &str = "new.";

/// How a value is named.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Spelling {
    /// As in the text, if it is there.
    AsWritten,
    Number(u32),
    /// With the name or number that the mention at this index defines.
    Like(u32),
    /// [`FRESH`] and this number.
    Fresh(u32),
}

/// The spelling of each value of a function. Its buffers are reused.
#[derive(Clone, Debug, Default)]
pub(crate) struct Numbering {
    spellings: Vec<Spelling>,
    /// For a removed instruction, its last heir, or that one's, and so on.
    last_heirs: Vec<PackedOption<Value>>,
    /// Each such heir with the mention of a number that it could take; the best of each first.
    claims: Vec<(Value, u32)>,
    /// The new instructions that are left without a name or number.
    nameless: Vec<Value>,
    /// The old and the new number of each numbered block, in order, if all are renumbered.
    pub(super) blocks: Vec<(u32, u32)>,
    /// Whether replaced and removed values are printed as themselves, as messages want it.
    pub(super) is_for_messages: bool,
}

impl Dialect {
    /// Whether text of this LLVM is printed with gaps in its numbers.
    pub(crate) fn keeps_numbers(self) -> bool {
        self >= Self(19)
    }
}

impl Function {
    /// Whether the values that are in the text keep their numbers.
    pub(super) fn keeps_numbers(&self) -> bool {
        self.source_map.is_some() && self.dialect.keeps_numbers()
    }
}

impl Numbering {
    /// Names the values that are printed.
    pub(super) fn compute(&mut self, function: &Function) {
        self.pass_names_on(function);
        if function.keeps_numbers() {
            self.fill_gaps(function);
            self.name_afresh(function);
        } else {
            self.renumber(function);
        }
    }

    /// Names all values, placed or not. Those in the text are named as there; and so are new ones
    /// as in the output, if that keeps the numbers.
    pub(super) fn for_messages(function: &Function) -> Self {
        let mut numbering = Self { is_for_messages: true, ..Self::default() };
        numbering.pass_names_on(function);
        if function.keeps_numbers() {
            numbering.fill_gaps(function);
        } else if function.source_map.is_none() {
            numbering.renumber(function);
        }
        let is_left = |&value: &Value| {
            function.op(value).is_inst()
                && numbering.is_nameless(function, value)
                && !(function.keeps_numbers() && function.block_of(value).is_some())
        };
        let left: Vec<_> = function.nodes.keys().filter(is_left).collect();
        if function.keeps_numbers() {
            numbering.nameless.extend(left);
            numbering.name_afresh(function);
        } else {
            let taken = function.nodes.keys().filter_map(|value| numbering.number(function, value));
            let first = taken.max().map_or(0, |highest| highest + 1);
            for (value, count) in left.into_iter().zip(0..) {
                numbering.spellings[value.index()] = Spelling::Number(first.saturating_add(count));
            }
        }
        numbering
    }

    #[inline]
    pub(super) fn spelling(&self, value: Value) -> Spelling {
        self.spellings.get(value.index()).copied().unwrap_or(Spelling::AsWritten)
    }

    /// The spelling of each value, by its index.
    #[inline]
    pub(super) fn spellings(&self) -> &[Spelling] {
        &self.spellings
    }

    /// The number of a value, unless it has a name or has taken over a number.
    pub(super) fn number(&self, function: &Function, value: Value) -> Option<u32> {
        match self.spelling(value) {
            Spelling::Number(number) => Some(number),
            _ => Some(function.definition(value)?.number).filter(|&number| number != NO_NUMBER),
        }
    }

    /// Whether a value is new, has a result, and is yet to be named.
    #[inline]
    fn is_nameless(&self, function: &Function, value: Value) -> bool {
        function.definition(value).is_none()
            && function.ty(value) != Type::VOID
            && self.spelling(value) == Spelling::AsWritten
    }

    /// Starts on a function: gives the name of each removed instruction to its last heir, and
    /// notes which numbers could be passed on likewise.
    fn pass_names_on(&mut self, function: &Function) {
        self.spellings.clear();
        self.spellings.resize(function.value_count(), Spelling::AsWritten);
        self.claims.clear();
        self.nameless.clear();
        self.blocks.clear();
        let Some(map) = function.source_map.as_ref().filter(|_| !function.heirs.is_empty()) else {
            return;
        };
        self.last_heirs.clear();
        self.last_heirs.resize(function.value_count(), None.into());
        for &(heir, ancestor) in function.heirs.iter().rev() {
            // An instruction that has been moved is its own heir.
            let is_vacant = heir == ancestor || function.block_of(ancestor).is_none();
            if !is_vacant || self.last_heirs[ancestor.index()].is_some() {
                continue;
            }
            let last = self.last_heirs[heir.index()].expand().unwrap_or(heir);
            self.last_heirs[ancestor.index()] = last.into();
            let Some(index) = function.nodes[ancestor].mention() else { continue };
            let mention = map.mentions[index];
            let has_a_name = { mention.value } == ancestor
                && matches!(mention.role, Role::Inst | Role::Moved)
                && function.ty(ancestor) != Type::VOID;
            if !has_a_name || !self.is_nameless(function, last) {
            } else if mention.number == NO_NUMBER {
                self.spellings[last.index()] = Spelling::Like(index as u32);
            } else {
                self.claims.push((last, index as u32));
            }
        }
    }

    /// Numbers the unnamed values densely, as LLVM counts them.
    fn renumber(&mut self, function: &Function) {
        let mut next = 0;
        let mut count = |numbering: &mut Self, value: Value| {
            let old = function.definition(value).map(|mention| mention.number);
            if old.map_or_else(|| !numbering.is_nameless(function, value), |old| old == NO_NUMBER) {
                return None;
            }
            if old != Some(next) {
                numbering.spellings[value.index()] = Spelling::Number(next);
            }
            next += 1;
            Some((old?, next - 1))
        };
        for &param in function.params() {
            count(self, param);
        }
        for block in function.blocks() {
            let numbers = count(self, function.label(block));
            self.blocks.extend(numbers);
            for inst in function.insts(block) {
                count(self, inst);
            }
        }
    }

    /// Gives new instructions the numbers of those that they stand for, where the order allows.
    fn fill_gaps(&mut self, function: &Function) {
        self.claims.sort_by_key(|&(heir, _)| heir);
        for block in function.blocks().filter(|&block| function.is_touched(block)) {
            self.fill_gaps_in(function, block);
        }
    }

    /// Numbers rise with the indices of their mentions, so those are compared.
    fn fill_gaps_in(&mut self, function: &Function, block: Block) {
        let mut gap = function.mentions_of(block);
        let (end, mut first) = (gap.end, self.nameless.len());
        for inst in function.insts(block) {
            match function.definition(inst) {
                Some(mention) if mention.number != NO_NUMBER => {
                    gap.end = function.nodes[inst].mention as usize;
                    if self.nameless.len() > first {
                        self.settle_claims(first, gap.clone());
                        first = self.nameless.len();
                    }
                    gap.start = gap.end;
                }
                None if self.is_nameless(function, inst) => self.nameless.push(inst),
                _ => {}
            }
        }
        self.settle_claims(first, gap.start..end);
    }

    /// Lets the nameless from `first` on take rising numbers from the mentions in a gap.
    fn settle_claims(&mut self, first: usize, mut gap: std::ops::Range<usize>) {
        let mut kept = first;
        for index in first..self.nameless.len() {
            let inst = self.nameless[index];
            let claims = &self.claims[self.claims.partition_point(|&(heir, _)| heir < inst)..];
            let mut own = claims.iter().take_while(|&&(heir, _)| heir == inst);
            if let Some(&(_, mention)) = own.find(|claim| gap.contains(&(claim.1 as usize))) {
                self.spellings[inst.index()] = Spelling::Like(mention);
                gap.start = mention as usize + 1;
            } else {
                self.nameless[kept] = inst;
                kept += 1;
            }
        }
        self.nameless.truncate(kept);
    }

    fn name_afresh(&mut self, function: &Function) {
        if let Some(map) = function.source_map.as_ref().filter(|_| !self.nameless.is_empty()) {
            let taken = fresh_names_in(map);
            let free = (1..).filter(|number| !taken.contains(number));
            for (inst, number) in self.nameless.drain(..).zip(free) {
                self.spellings[inst.index()] = Spelling::Fresh(number);
            }
        }
    }
}

/// The numbers of the names in a text that look like fresh ones.
fn fresh_names_in(map: &SourceMap) -> FxHashSet<u32> {
    let text = map.source.bytes();
    let named = map.mentions.iter().filter(|mention| mention.number == NO_NUMBER);
    let numbers = named.filter_map(|mention| {
        let start = mention.span.start as usize;
        let has_sigil = *text.get(start)? == b'%';
        let first = *text.get(start + usize::from(has_sigil))?;
        let mut lexer =
            (first == FRESH.as_bytes()[0] || first == b'"').then(|| Lexer::new(text, start))?;
        let name = if has_sigil { lexer.name().ok()? } else { lexer.label().ok()?? };
        str::from_utf8(&name.symbol(text)).ok()?.strip_prefix(FRESH)?.parse().ok()
    });
    numbers.collect()
}

/// The new number of the block that had the number `old`.
#[inline]
pub(super) fn renumbered(blocks: &[(u32, u32)], old: u32) -> Option<u32> {
    blocks.binary_search_by_key(&old, |&(old, _)| old).ok().map(|index| blocks[index].1)
}
