//! Holds the second function's loads and stores to the bytes that the first one's touch.

use std::collections::BTreeMap;

use castopt_ir::{Op, Type, Value};

use super::extent::{Extent, is_sound};
use super::graph::{FIRST, Node, Nodes, Origin, SECOND};
use super::memory;
use super::second::{Cursor, MAX_TWINS};
use super::values::Role;
use super::{Shown, Walk};
use crate::fine_print::{Clause, excess};

/// The stores of each function that the other's have not yet made up for.
#[derive(Default)]
pub(super) struct Stores {
    /// Their bases, no two of which can meet.
    bases: Vec<Node>,
    /// The value that is stored at each base and offset, and the index of the byte in it.
    bytes: [BTreeMap<(Node, i64), (Node, u32)>; 2],
}

impl Stores {
    pub fn is_empty(&self) -> bool {
        self.bases.is_empty()
    }

    /// Adds a store, and says whether the order of the stores can still be told from their bytes.
    fn add(&mut self, walk: &Walk, side: usize, extent: Extent, value: Node) -> bool {
        let byte = |(offset, index)| ((extent.base, offset), (value, index));
        self.bytes[side].extend(extent.bytes().zip(0..).map(byte));
        if self.bases.contains(&extent.base) {
            return true;
        }
        let slot = |base| walk.memory.slot(&walk.graph, base);
        let may_meet =
            self.bases.iter().any(|&other| walk.memory.may_meet(slot(other), slot(extent.base)));
        self.bases.push(extent.base);
        !may_meet
    }
}

impl Walk<'_, '_> {
    /// Whether an access through `pointer` is allowed wherever the first function's are, and says
    /// nothing of its bytes that they do not.
    fn is_covered(
        &mut self,
        inst: Value,
        role: Role,
        pointer: Node,
        clauses: &[Clause],
        cursor: &Cursor,
    ) -> Option<Extent> {
        let (extent, align) = self.extent(inst, role, Some(pointer));
        let (extent, function, steps) = (extent?, self.graph.function(), &self.trace.steps);
        let is_whole = clauses.iter().any(|clause| !clause.holds_for_parts());
        let ty = function.ty(if role == Role::Load { inst } else { function.operands(inst)[0] });
        let (mut covers, mut is_aligned) = (Vec::new(), align == 1);
        for offset in extent.bytes() {
            let all = self.trace.accesses.get(&(cursor.now.epoch, extent.base, offset))?;
            let mut found = None;
            for &at in all.iter().filter(|&&at| self.cfg.dominates(steps[at].block, self.block)) {
                let (step, own) = (&steps[at], steps[at].extent?);
                is_aligned |=
                    step.align >= align && (extent.offset - own.offset) % align as i64 == 0;
                let is_alike =
                    own == extent && step.role == role && self.graph[step.node].key.ty.matches(ty);
                let fits = (role == Role::Load || step.role == Role::Store)
                    && (is_alike || !is_whole)
                    && excess(&step.clauses, clauses).is_none()
                    // What is promised of a loaded value is promised of the bytes there then.
                    && (clauses.iter().all(|it| it.holds_for_parts() && &*it.name != "!noundef")
                        || [step.before.state, cursor.now.state].map(|state| {
                            self.memory.last_change(&self.graph, state, Some(Extent { offset, size: 1, ..extent }))
                        }).windows(2).all(|states| states[0] == states[1]));
                if fits && found.is_none_or(|other: usize| steps[other].is_taken && !step.is_taken)
                {
                    found = Some(at);
                }
                if is_aligned && found.is_some_and(|at| !steps[at].is_taken) {
                    break;
                }
            }
            covers.push(found?);
        }
        covers.dedup();
        let access = |&at: &usize| Some((*steps[at].signature.operands.last()?, steps[at].extent?));
        let known = Vec::from_iter(covers.iter().filter_map(access));
        let slot = self
            .memory
            .slots
            .contains_key(&extent.base)
            .then(|| self.graph[extent.base].origin.value);
        let slot_align =
            slot.and_then(|slot| self.uses[0].extent(slot)).map_or(1, |extent| extent.1);
        is_aligned |= slot_align >= align && extent.offset % align as i64 == 0;
        (is_aligned && is_sound(&self.graph, pointer, extent, &known)).then(|| {
            covers.iter().for_each(|&at| self.trace.steps[at].is_taken = true);
            extent
        })
    }

    /// The bytes that an access touches, through its own pointer or one that this refines.
    fn locate(
        &mut self,
        inst: Value,
        role: Role,
        clauses: &[Clause],
        cursor: &Cursor,
    ) -> Shown<Extent> {
        let operands = self.graph.function().operands(inst);
        let pointer = self.operand(operands[operands.len() - 1])?;
        if let Some(extent) = self.is_covered(inst, role, pointer, clauses, cursor) {
            return Ok(extent);
        }
        let mut twins = self.company(cursor.now, |step| step.role == role);
        let pointer_of =
            |walk: &Self, at: usize| walk.trace.steps[at].signature.operands[operands.len() - 1];
        twins.sort_by_key(|&at| {
            self.graph[pointer_of(self, at)].support != self.graph[pointer].support
        });
        for at in twins.into_iter().take(MAX_TWINS) {
            let twin = pointer_of(self, at);
            if self.shows(twin, pointer, cursor.now.facts)
                && let Some(extent) = self.is_covered(inst, role, twin, clauses, cursor)
            {
                return Ok(extent);
            }
        }
        Err(self.at("an access that the first function may not make", inst))
    }

    pub(super) fn load(&mut self, inst: Value, clauses: &[Clause], cursor: &Cursor) -> Shown<Node> {
        let extent = self.locate(inst, Role::Load, clauses, cursor)?;
        let slot = self.memory.slot(&self.graph, extent.base);
        if !cursor.stores.is_empty() || slot.is_some_and(|slot| self.unread.contains(&slot)) {
            return Err(self.at("a load of bytes that are not yet stored", inst));
        }
        let node = self.memory.read(&mut self.graph, cursor.now.state, extent, inst);
        if clauses.is_empty() { Ok(node) } else { self.promised(node, inst) }
    }

    pub(super) fn store(&mut self, inst: Value, clauses: &[Clause], cursor: &mut Cursor) -> Shown {
        let extent = self.locate(inst, Role::Store, clauses, cursor)?;
        if self
            .memory
            .slot(&self.graph, extent.base)
            .is_some_and(|slot| self.unread.contains(&slot))
        {
            return Ok(());
        }
        let mut value = self.operand(self.graph.function().operands(inst)[0])?;
        if let Some(&[wide, narrow]) = self.memory.narrowed.get(&extent.base)
            && self.graph[value].key.ty == narrow
        {
            value = self.graph.cast(Op::ZExt, wide, value, Origin { side: SECOND, value: inst });
        }
        let mut is_paired = cursor.stores.add(self, SECOND, extent, value);
        while is_paired
            && extent.bytes().any(|at| !cursor.stores.bytes[0].contains_key(&(extent.base, at)))
        {
            let step = cursor
                .due
                .pop()
                .map(|at| &self.trace.steps[at])
                .filter(|it| it.role == Role::Store);
            is_paired =
                step.and_then(|step| Some((step.extent?, step))).is_some_and(|(extent, step)| {
                    cursor.now.state = step.after.state;
                    cursor.stores.add(self, FIRST, extent, step.node)
                });
        }
        if !is_paired || cursor.due.is_empty() {
            return Err(self.at("calls or stores that do not pair up", inst));
        }
        let [ours, theirs] = &cursor.stores.bytes;
        if ours.len() > theirs.len() {
            return Ok(());
        }
        let stores =
            std::mem::take(&mut cursor.stores).bytes.map(|it| Vec::from_iter(it.into_values()));
        let whole = stores.each_ref().map(|bytes| {
            let is_whole = bytes.iter().zip(0..).all(|(&byte, index)| byte == (bytes[0].0, index));
            let size = memory::size(&self.graph, self.graph[bytes[0].0].key.ty);
            Some(bytes[0].0).filter(|_| is_whole && size == Some(bytes.len() as u32))
        });
        let values: Nodes = match whole {
            [Some(ours), Some(theirs)] if self.graph.same_type(ours, theirs) => {
                [ours, theirs][..].into()
            }
            _ if stores
                .iter()
                .flatten()
                .all(|byte| memory::is_bytes(self.graph[byte.0].key.ty)) =>
            {
                let ty = Type::I8.vector(stores[0].len() as u32);
                stores
                    .into_iter()
                    .map(|bytes| memory::join(&mut self.graph, bytes, ty, inst))
                    .collect()
            }
            _ => return Err(self.at("a pointer that is stored as bytes", inst)),
        };
        match self.shows(values[0], values[1], cursor.now.facts) {
            true => Ok(()),
            false => Err(self.at("operands that may differ", inst)),
        }
    }
}
