//! The `!name !node` pairs on instructions, and what becomes of them in a rewrite.

mod kinds;

use cranelift_entity::EntityRef;
use cranelift_entity::packed_option::PackedOption;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::text::Span;
use crate::{Function, Marks, Op, Type, Value};
pub(crate) use kinds::Kind;
use kinds::{Holds, Weight};

/// An attachment as it is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Attachment<'f> {
    /// The name without its `!`, such as `tbaa`.
    pub name: &'f [u8],
    /// The node, such as `!7` or `!{i32 1}`.
    pub node: &'f [u8],
}

/// An attachment in the text.
#[derive(Clone, Copy, Debug)]
struct Written {
    /// Without the `!`.
    name: Span,
    node: Span,
    kind: Kind,
    /// The last heir of its instruction.
    heir: PackedOption<Value>,
}

/// Indices of written attachments.
type List = SmallVec<[u32; 8]>;

/// The attachments of one function.
#[derive(Clone, Debug, Default)]
pub(crate) struct Attachments {
    /// In text order.
    written: Vec<Written>,
    /// All attachments of each instruction that some were carried to.
    carried: FxHashMap<Value, List>,
    /// Whether any is binding or loosening.
    has_weighty: bool,
}

impl Attachments {
    #[inline(always)]
    pub fn push(&mut self, kind: Kind, name: Span, node: Span) {
        self.has_weighty |= matches!(kind.weight(), Weight::Loosening | Weight::Binding);
        self.written.push(Written { name, node, kind, heir: None.into() });
    }

    pub fn make_room(&mut self) {
        // Heirs of instructions that have no attachment take an entry too.
        self.carried.reserve(2 * self.written.len() + 16 * usize::from(!self.written.is_empty()));
    }

    pub fn clear(&mut self) {
        self.written.clear();
        self.has_weighty = false;
        if self.carried.capacity() > 0 {
            self.carried = FxHashMap::default();
        }
    }

    /// Forgets the values that have these indices.
    #[inline]
    pub fn forget(&mut self, values: std::ops::Range<usize>) {
        if !self.carried.is_empty() {
            values.for_each(|index| drop(self.carried.remove(&Value::new(index))));
        }
    }

    fn at(&self, index: u32) -> &Written {
        &self.written[index as usize]
    }
}

impl Function {
    /// The attachments that an instruction is printed with.
    pub fn attachments(&self, inst: Value) -> impl Iterator<Item = Attachment<'_>> {
        self.attachments_by_kind(inst).map(|(_, attachment)| attachment)
    }

    pub(crate) fn attachments_by_kind(
        &self,
        inst: Value,
    ) -> impl Iterator<Item = (Kind, Attachment<'_>)> {
        let list = self.attachment_list(inst).into_iter();
        list.map(|index| (self.attached.at(index).kind, self.attachment(index)))
    }

    fn attachment(&self, index: u32) -> Attachment<'_> {
        let text = self.source().map_or(&[][..], |source| source.bytes());
        let Written { name, node, .. } = self.attached.at(index);
        Attachment { name: &text[name.range()], node: &text[node.range()] }
    }

    /// What was carried to an instruction; or else what is written on it; or else what holds for
    /// anything in the place of the one that it stands for.
    fn attachment_list(&self, inst: Value) -> List {
        if let Some(list) = self.attached.carried.get(&inst) {
            return list.clone();
        }
        let (written, span) = (&self.attached.written, self.span(inst).unwrap_or_default());
        let is_own = self.definition(inst).is_some();
        let first = written.partition_point(|before| before.name.start < span.start);
        let inside = written[first..].iter().take_while(|inner| inner.name.start < span.end);
        let held =
            inside.zip(first as u32..).filter(|(it, _)| is_own || self.follows(it.kind, inst));
        held.map(|(_, index)| index).collect()
    }

    fn follows(&self, kind: Kind, heir: Value) -> bool {
        kind.holds() == Holds::Anywhere
            || kind.holds() == Holds::OnBranch && matches!(self.op(heir), Op::Br | Op::Switch)
    }

    /// Whether a fold may remove or edit an instruction, as far as its attachments go. One that
    /// is not understood forbids it. So does one that must not be lost, unless it has been carried
    /// to an heir that is about to be placed.
    #[inline]
    pub fn may_remove(&self, inst: Value) -> bool {
        !self.attached.has_weighty || !self.is_bound(inst)
    }

    #[cold]
    fn is_bound(&self, inst: Value) -> bool {
        self.attachment_list(inst).iter().any(|&index| {
            let Written { kind, heir, .. } = *self.attached.at(index);
            let is_same = |&other: &u32| self.attachment(other) == self.attachment(index);
            let has_it = |heir| {
                self.attached.carried.get(&heir).is_some_and(|list| list.iter().any(is_same))
                    && !self.has_been_placed(heir)
            };
            kind.weight() == Weight::Binding && !heir.expand().is_some_and(has_it)
        })
    }

    /// Whether an instruction gives all that the same one without annotations would, so that it
    /// can stand in for it. It must be exact, and no more often poison.
    #[inline]
    pub fn may_stand_in(&self, twin: Value) -> bool {
        let is_odd =
            |(kind, _): (Kind, _)| kind == Kind::Unknown || kind.weight() == Weight::Loosening;
        // `noundef` turns the poison of an annotation into undefined behaviour.
        self.marks(twin) & (Marks::ANNOTATED | Marks::NOUNDEF) != Marks::ANNOTATED
            && !(self.attached.has_weighty && self.attachments_by_kind(twin).any(is_odd))
    }

    /// Gives the new instruction `heir` those attachments of `ancestors` that hold for it. It does
    /// their work: it is the same operation or slot, or accesses their bytes or some of them.
    ///
    /// Returns false if that would lose more than hints; the heir should then not be used.
    #[must_use]
    pub fn carry_attachments(&mut self, heir: Value, ancestors: &[Value]) -> bool {
        if !self.attached.written.is_empty() {
            let Some(list) = self.lasting(heir, ancestors) else { return false };
            self.attached.carried.insert(heir, list);
            for &ancestor in ancestors {
                for index in self.attachment_list(ancestor) {
                    self.attached.written[index as usize].heir = heir.into();
                }
            }
        }
        match self.op(heir) {
            Op::Load => self.carry_marks(heir, ancestors),
            // Debug information has to tell a store that lives on from one that is lost.
            Op::Store => self.heirs.extend(ancestors.iter().map(|&ancestor| (heir, ancestor))),
            _ => {}
        }
        true
    }

    /// The attachments of the first ancestor that hold for the heir, unless more than hints do not.
    fn lasting(&self, heir: Value, ancestors: &[Value]) -> Option<List> {
        let lists: SmallVec<[List; 8]> =
            ancestors.iter().map(|&ancestor| self.attachment_list(ancestor)).collect();
        let lasts = |index: u32| {
            let kind = self.attached.at(index).kind;
            let is_same = |&other: &u32| self.attachment(other) == self.attachment(index);
            self.follows(kind, heir)
                || self.is_related(kind.holds(), heir, ancestors)
                    && lists.iter().all(|list| list.iter().any(is_same))
        };
        let may_go = |index| {
            matches!(self.attached.at(index).kind.weight(), Weight::Hint | Weight::Loosening)
        };
        let is_safe = lists.iter().flatten().all(|&index| may_go(index) || lasts(index));
        is_safe.then(|| {
            lists.iter().take(1).flatten().copied().filter(|&index| lasts(index)).collect()
        })
    }

    fn is_related(&self, holds: Holds, heir: Value, ancestors: &[Value]) -> bool {
        let (op, new) = (self.op(heir), self.handled_type(heir));
        if ancestors.iter().any(|&ancestor| self.op(ancestor) != op) {
            return false;
        }
        let bytes = |ty: Type| {
            let bits = self.layout.as_ref().and_then(|layout| layout.bits(ty));
            bits.unwrap_or(ty.total_bits()).div_ceil(8)
        };
        let old_bytes = || ancestors.iter().map(|&old| bytes(self.handled_type(old))).sum();
        let condition = |select| self.resolve(self.operands(select)[0]);
        match (holds, ancestors) {
            (Holds::OnBytes, _) => bytes(new) <= old_bytes(),
            (Holds::OnWhole, [_]) => bytes(new) == old_bytes(),
            (Holds::OnPointer, &[old]) => new.is_ptr() && new.matches(self.handled_type(old)),
            (Holds::OnCopy, &[old]) => new == self.handled_type(old),
            (Holds::OnCondition, &[old]) => op == Op::Select && condition(heir) == condition(old),
            _ => false,
        }
    }

    /// The type that an instruction stores, or else that of its result.
    fn handled_type(&self, inst: Value) -> Type {
        self.ty(if self.op(inst) == Op::Store { self.operands(inst)[0] } else { inst })
    }

    /// Says of a new load what its attachments say. A built function has the marks alone.
    fn carry_marks(&mut self, load: Value, ancestors: &[Value]) {
        let is_defined = |&old: &Value| self.marks(old).contains(Marks::NOUNDEF);
        let has = |kind| self.attachments_by_kind(load).any(|(own, _)| own == kind);
        let mut marks = Marks::empty();
        marks.set(
            Marks::ANNOTATED,
            [Kind::NonNull, Kind::Align, Kind::NoFpClass, Kind::Range].into_iter().any(has),
        );
        marks.set(
            Marks::NOUNDEF,
            has(Kind::NoUndef)
                || self.source_map.is_none()
                    && ancestors.iter().all(is_defined)
                    && self.is_related(Holds::OnBytes, load, ancestors),
        );
        if self.is_related(Holds::OnCopy, load, ancestors)
            && let Some(range) = self.range(ancestors[0]).cloned()
        {
            self.set_range(load, range);
        }
        self.add_marks(load, marks);
    }

    /// Lets an instruction keep its attachments when it leaves its place in the text.
    pub(crate) fn fix_attachments(&mut self, inst: Value, keeps_location: bool) {
        if !self.attached.written.is_empty() {
            let mut list = self.attachment_list(inst);
            list.retain(|index| keeps_location || self.attached.at(*index).kind != Kind::Dbg);
            self.attached.carried.insert(inst, list);
        }
    }

    /// Gives a store that is edited to match `model` the attachments that hold for that.
    pub(crate) fn adopt_attachments(&mut self, store: Value, model: Value) {
        if !self.attached.written.is_empty()
            && let Some(list) =
                self.attached.carried.remove(&model).or_else(|| self.lasting(model, &[store]))
        {
            self.attached.carried.insert(store, list);
        }
    }
}
