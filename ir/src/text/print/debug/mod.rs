//! The new text of the debug records whose values or stores are gone.

mod location;
mod record;
mod slots;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::calls::Declaration;
use super::numbering::Numbering;
use super::writer::Writer;
use crate::text::source_map::Role;
use crate::text::{SourceMap, Span};
use crate::{Function, Value};
use location::Rewritten;
use record::{Expression, Form, Location, Operand, Record};
use slots::{Slot, object};

/// How many variables in one slot are followed through its stores. Each repeats them all.
const VARIABLES: usize = 8;

/// A record to print.
#[derive(Debug, Default)]
pub(super) struct Statement {
    pub text: Vec<u8>,
    /// The values that it names.
    pub reads: SmallVec<[Value; 2]>,
}

/// What is to be printed for the sake of debug information.
#[derive(Debug, Default)]
pub(super) struct Plan {
    /// The index of each record's mention that changes, last first, with what takes its place.
    pub rewritten: Vec<(usize, Option<Statement>)>,
    /// The records that follow a store, or the phis after a label, by the index of that mention.
    pub added: FxHashMap<usize, Vec<Statement>>,
    /// What the added records need, if they are calls.
    pub declaration: Option<Declaration>,
}

struct Planner<'p> {
    function: &'p Function,
    map: &'p SourceMap,
    numbering: &'p Numbering,
    slots: FxHashMap<Value, Slot>,
    /// For each slot, how many of its variables have been followed.
    followed: FxHashMap<Value, usize>,
    plan: Plan,
}

impl Plan {
    pub fn new(function: &Function, map: &SourceMap, numbering: &Numbering) -> Self {
        if !function.debug.is_wanted {
            return Self::default();
        }
        let slots = slots::stale_slots(function, map);
        let (followed, plan) = Default::default();
        let mut planner = Planner { function, map, numbering, slots, followed, plan };
        let mut uses = map.uses.iter().peekable();
        for (index, mention) in map.mentions.iter().enumerate() {
            let mut is_affected = false;
            while mention.role == Role::Debug
                && let Some(used) = uses.next_if(|used| used.start < mention.span.end)
            {
                is_affected |= used.start > mention.span.start && planner.is_affected(used.value);
            }
            if is_affected {
                planner.record(index);
            }
        }
        planner.plan.rewritten.reverse();
        planner.plan
    }
}

impl<'p> Planner<'p> {
    fn is_affected(&self, value: Value) -> bool {
        self.function.survivor(value).is_none() || self.slot(value).is_some()
    }

    /// The stale slot that a value points into.
    fn slot(&self, pointer: Value) -> Option<&Slot> {
        (!self.slots.is_empty()).then(|| self.slots.get(&object(self.function, pointer).0))?
    }

    fn slots_of(&self, location: &Location) -> impl Iterator<Item = &Slot> {
        location.operands.iter().filter_map(|operand| self.slot(operand.value?))
    }

    fn text(&self) -> &'p [u8] {
        self.map.source.bytes()
    }

    fn writer<'w>(&'w self, out: &'w mut Vec<u8>) -> Writer<'w> {
        Writer { out, function: self.function, numbering: self.numbering }
    }

    fn record(&mut self, index: usize) {
        let Some(record) = Record::read(self.map, index) else { return };
        let location = &record.location;
        let is_in_slot = self.slots_of(location).next().is_some();
        if record.form == Form::Declare && is_in_slot && self.follow_stores(&record).is_some() {
            return self.plan.rewritten.push((index, None));
        }
        let reads_memory = || {
            Expression::read(self.text(), location.expression).is_none_or(|it| it.reads_memory())
        };
        let is_untracked = |address| self.slots_of(address).any(|slot| slot.has_lost_untracked);
        let is_stale = record.address.as_ref().is_some_and(is_untracked)
            || is_in_slot && (record.form == Form::Declare || reads_memory());
        let forms = [record.form, Form::Declare];
        let parts = std::iter::once(location).chain(&record.address).zip(forms);
        let edits = parts.map(|(part, form)| {
            let salvaged = (!is_stale).then(|| self.rewrite(&record, part, form));
            (part, salvaged.flatten().unwrap_or_else(|| self.poisoned(&record, part)))
        });
        let statement = self.statement(&record, None, edits);
        self.plan.rewritten.push((index, Some(statement)));
    }

    /// Gives the variable of a `dbg_declare` its value at each store instead.
    fn follow_stores(&mut self, declare: &Record) -> Option<()> {
        let &[Operand { value: Some(pointer), .. }] = &declare.location.operands[..] else {
            return None;
        };
        let (alloca, is_start) = object(self.function, pointer);
        let (slot, followed) = (&self.slots[&alloca], self.followed.entry(alloca).or_default());
        *followed += 1;
        if slot.is_obscure || !is_start || *followed > VARIABLES {
            return None;
        }
        Expression::read(self.text(), declare.location.expression).filter(Expression::is_plain)?;
        let is_call = self.text()[declare.name.start as usize] == b'@';
        let name: &[u8] = if is_call { b"@llvm.dbg.value" } else { b"#dbg_value" };
        let (function, held) = (self.function, self.function.element_type(alloca)?);
        let mut poison = Rewritten::default();
        self.writer(&mut poison.operands).ty(held);
        poison.operands.extend_from_slice(b" poison");
        for &(after, stored) in &slot.changes {
            let mut value = stored.and_then(|stored| self.rewrite_stored(declare, stored));
            let is_constant = |&read| function.constant(function.resolve(read)).is_some();
            // `llc -O0` may drop the record of a computed value, which leaves the last one standing,
            // or repeat it after a later one. `optnone` asks for that back end. Who promotes slots
            // has asked for variables in values.
            let is_frail = slot.changes.len() > 1
                && !function.debug.has_promoted
                && value.as_ref().is_some_and(|value| !value.reads.iter().all(is_constant));
            value.take_if(|_| is_frail && function.attributes.optnone);
            let resets = value.is_none() || is_frail;
            let first = resets.then(|| poison.clone());
            for value in first.into_iter().chain(value) {
                let location = std::iter::once((&declare.location, value));
                let statement = self.statement(declare, Some(name), location);
                self.plan.added.entry(after).or_default().push(statement);
            }
        }
        if is_call {
            let text = [b"declare void ", name, b"(metadata, metadata, metadata)"].concat();
            self.plan.declaration = Some((name[1..].to_vec(), text));
        }
        Some(())
    }

    /// A record with another name, or other locations.
    fn statement<'l>(
        &self,
        record: &Record,
        name: Option<&[u8]>,
        locations: impl Iterator<Item = (&'l Location, Rewritten)>,
    ) -> Statement {
        let mut statement = Statement::default();
        let mut rest = self.map.mentions[record.index].span;
        let mut replace = |span: Span, text: &[u8]| {
            let mut writer = self.writer(&mut statement.text);
            writer.copy(record.index, Span { end: span.start, ..rest });
            writer.out.extend_from_slice(text);
            rest.start = span.end;
        };
        name.into_iter().for_each(|name| replace(record.name, name));
        for (old, new) in locations {
            replace(old.span, &new.operands);
            new.expression.into_iter().for_each(|text| replace(old.expression, &text));
            statement.reads.extend(new.reads);
        }
        self.writer(&mut statement.text).copy(record.index, rest);
        statement
    }
}
