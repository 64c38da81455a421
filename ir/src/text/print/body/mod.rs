//! Splices the changes of one function into its text.

mod debug;
mod labels;

use cranelift_entity::EntityRef;
use rustc_hash::FxHashSet;

use super::debug::{Plan, Statement};
use super::numbering::{Numbering, Spelling};
use super::spell::write_number;
use super::splicer::Splicer;
use super::writer::Writer;
use crate::attachments::Kind;
use crate::text::lexer::Lexer;
use crate::text::source_map::{Mention, NO_NUMBER, Role, Use};
use crate::text::{SourceMap, Span};
use crate::{Function, Marks, Value};

/// A walk over a changed function's mentions and its instructions, which are in the same order.
/// Where numbers are kept, it passes over the blocks in which only uses can have changed.
pub(super) struct Body<'b, 's> {
    splicer: &'b mut Splicer<'s>,
    function: &'b Function,
    map: &'b SourceMap,
    numbering: &'b Numbering,
    /// Only for looking at the text.
    lexer: Lexer<'s>,
    /// The index of the next mention.
    index: usize,
    /// The uses that have yet to be printed.
    uses: &'b [Use],
    /// The next instruction of the block that has yet to be printed.
    pending: Option<Value>,
    /// The labels of the blocks that have gained or lost an edge.
    rewired: FxHashSet<Value>,
    /// Whether a number has been dropped since the last one that stays.
    is_after_gap: bool,
    plan: Plan,
    /// The debug records that go after the phis of this block.
    owed: Vec<Statement>,
}

impl<'b, 's> Body<'b, 's> {
    pub fn new(
        splicer: &'b mut Splicer<'s>,
        function: &'b Function,
        map: &'b SourceMap,
        numbering: &'b Numbering,
    ) -> Self {
        Self {
            lexer: Lexer::new(splicer.text, map.span.start as usize),
            splicer,
            function,
            map,
            numbering,
            index: 0,
            uses: &map.uses,
            pending: None,
            rewired: FxHashSet::default(),
            is_after_gap: false,
            plan: Plan::new(function, map, numbering),
            owed: Vec::new(),
        }
    }

    pub fn print(mut self) {
        let (function, end) = (self.function, self.map.mentions.len());
        self.find_rewired();
        let is_all_due = !function.keeps_numbers()
            || function.has_replaced_constants
            || !self.rewired.is_empty()
            || !self.plan.added.is_empty();
        self.walk_to(
            function.blocks().next().map_or(end, |entry| function.mentions_of(entry).start),
        );
        for block in function.blocks() {
            let mentions = function.mentions_of(block);
            // Directives follow the last block.
            if is_all_due
                || function.is_touched(block)
                || self.is_after_gap
                || mentions.end == end
                || self.plan.rewritten.last().is_some_and(|&(index, _)| index < mentions.end)
            {
                self.index = mentions.start;
                self.walk_to(mentions.end);
            }
        }
        self.uses_before(self.map.span.end);
        self.splicer.piece.declarations.extend(self.plan.declaration);
    }

    fn walk_to(&mut self, end: usize) {
        let mentions = &self.map.mentions[..end];
        while let Some(mention) = mentions.get(self.index) {
            self.index += 1;
            self.uses_before(mention.span.start);
            if !self.plan.added.is_empty() || !self.owed.is_empty() {
                self.statement_with_records(mention);
            } else {
                self.statement(mention);
            }
        }
    }

    #[inline(always)]
    fn statement(&mut self, mention: &Mention) {
        match mention.role {
            Role::Name => self.parameter(mention),
            Role::Inst => self.inst(mention),
            Role::Moved => self.removed(mention),
            Role::Label => self.label(mention),
            Role::Constant | Role::BareConstant => self.constant(mention),
            Role::Debug => self.debug(mention),
            Role::Directive => {
                self.splicer.directive(mention.span);
                self.skip_inside(mention);
            }
        }
    }

    fn writer(&mut self) -> Writer<'_> {
        Writer {
            out: &mut self.splicer.piece.text,
            function: self.function,
            numbering: self.numbering,
        }
    }

    fn skip_inside(&mut self, outer: &Mention) {
        let rest = &self.map.mentions[self.index..];
        self.index += rest.iter().take_while(|inner| inner.span.start < outer.span.end).count();
        let inner = self.uses.iter().take_while(|inner| inner.start < outer.span.end).count();
        self.uses = &self.uses[inner..];
    }

    #[inline(always)]
    fn uses_before(&mut self, end: u32) {
        let (nodes, spellings) =
            (self.function.nodes.values().as_slice(), self.numbering.spellings());
        let spellings = &spellings[..nodes.len()];
        let mut uses = self.uses;
        while let [next, rest @ ..] = uses
            && next.start < end
        {
            uses = rest;
            let node = &nodes[next.value.index()];
            match spellings[next.value.index()] {
                Spelling::AsWritten if node.is_current() => {}
                Spelling::Number(number) if node.is_current() => {
                    self.renumber(next.start as usize + 1, number)
                }
                _ => self.replace_use(*next),
            }
        }
        self.uses = uses;
    }

    #[inline(never)]
    fn replace_use(&mut self, used: Use) {
        self.respell(&used.mention(self.splicer.text));
    }

    /// Writes `number` in place of the digits at an offset, if there are any.
    #[inline(always)]
    fn renumber(&mut self, start: usize, number: u32) {
        let end = self.lexer.after_digits(start);
        if end > start {
            write_number(self.splicer.cut(Span::new(start, end)), number);
        }
    }

    fn parameter(&mut self, mention: &Mention) {
        if let Some(number) = self.numbering.number(self.function, mention.value)
            && mention.span.start < mention.span.end
        {
            // Even if it has not moved: LLVM miscounts the parameters after a `%""`.
            let digits = Span { start: mention.span.start + 1, ..mention.span };
            write_number(self.splicer.cut(digits), number);
        }
    }

    /// Whether the number of a definition that stays no longer goes without saying.
    #[inline(always)]
    fn ends_a_gap(&mut self, mention: &Mention) -> bool {
        let ends = self.is_after_gap && mention.number != NO_NUMBER;
        self.is_after_gap &= !ends;
        ends
    }

    /// Writes the number of an instruction that has none written, or `%""`.
    #[inline(never)]
    fn state_number(&mut self, mention: &Mention) {
        let lexer = Lexer::new(self.splicer.text, mention.span.start as usize);
        if lexer.peek() != b'%' {
            self.start_statement(Span::new(lexer.pos, lexer.pos));
            self.writer().name(mention.value);
            self.writer().str(" = ");
        } else if !lexer.second().is_ascii_digit() {
            self.splicer.cut(lexer.token_span());
            self.writer().name(mention.value);
        }
    }

    /// Writes what a name or constant now means, and says whether that is something else.
    fn respell(&mut self, mention: &Mention) -> bool {
        let is_stale = self.writer().is_stale(mention);
        if is_stale {
            self.splicer.cut(mention.span);
            self.writer().mention(mention);
        }
        is_stale
    }

    #[inline(never)]
    fn constant(&mut self, mention: &Mention) {
        if self.respell(mention) {
            self.skip_inside(mention);
        }
    }

    #[inline(always)]
    fn inst(&mut self, mention: &Mention) {
        let (value, start) = (mention.value, mention.span.start as usize);
        let node = &self.function.nodes[value];
        if node.block.is_none() {
            return self.removed(mention);
        }
        if self.pending != Some(value) {
            self.insert_before(mention, |_, _| true);
        }
        self.pending = node.next.expand();
        let ends_a_gap = self.ends_a_gap(mention);
        if node.inst.marks.contains(Marks::EDITED) {
            self.edited(mention);
        } else if ends_a_gap {
            self.state_number(mention);
        } else if let Spelling::Number(number) = self.numbering.spelling(value)
            && self.splicer.text[start] == b'%'
        {
            // `%""` has no digits, and takes the next number by itself.
            self.renumber(start + 1, number);
        }
    }

    /// New instructions take the place of a removed one that they stand for.
    #[inline(never)]
    fn removed(&mut self, mention: &Mention) {
        let is_last = self.function.op(mention.value).is_terminator();
        let belongs = |function: &Function, new| {
            is_last
                || function.span(new).is_some_and(|span| span <= { mention.span })
                    && !function.op(new).is_terminator()
        };
        self.is_after_gap |= mention.number != NO_NUMBER && self.function.keeps_numbers();
        let mut is_first = true;
        while let Some(new) = self.take_new(belongs) {
            let separator = self.separator(mention);
            if std::mem::take(&mut is_first) {
                self.start_statement(mention.span);
            } else {
                self.splicer.piece.text.extend_from_slice(&separator);
            }
            self.new_inst(new, &separator);
        }
        if is_first {
            self.splicer.delete(mention.span);
        } else {
            self.end_statement(mention.span);
        }
        self.skip_inside(mention);
    }

    /// Takes the pending instruction, if it is new and `belongs` here.
    fn take_new(&mut self, belongs: impl Fn(&Function, Value) -> bool) -> Option<Value> {
        let is_new = |&inst: &Value| self.function.definition(inst).is_none();
        let new = self.pending.filter(|inst| is_new(inst) && belongs(self.function, *inst))?;
        self.pending = self.function.next_inst(new);
        Some(new)
    }

    #[inline(never)]
    fn insert_before(&mut self, mention: &Mention, belongs: impl Fn(&Function, Value) -> bool) {
        while let Some(new) = self.take_new(&belongs) {
            self.insert_line(mention, |body, separator| body.new_inst(new, separator));
        }
    }

    /// Writes a statement before a mention, on a line of its own if that has one.
    fn insert_line(&mut self, mention: &Mention, write: impl FnOnce(&mut Self, &[u8])) {
        let separator = self.separator(mention);
        self.start_statement(Span { end: mention.span.start, ..mention.span });
        write(self, &separator);
        self.splicer.piece.text.extend_from_slice(&separator);
    }

    /// What goes between statements that are written at a mention.
    fn separator(&self, mention: &Mention) -> smallvec::SmallVec<[u8; 16]> {
        match self.splicer.indent(mention.span.start) {
            Some(indent) => self.splicer.source.newline().iter().chain(indent).copied().collect(),
            None => b" "[..].into(),
        }
    }

    /// Starts to write in place of a span, apart from the token before.
    fn start_statement(&mut self, span: Span) {
        let touches = !self.splicer.text[span.start as usize - 1].is_ascii_whitespace();
        self.splicer.cut(span).extend(touches.then_some(b' '));
    }

    fn end_statement(&mut self, span: Span) {
        let touches = self
            .splicer
            .text
            .get(span.end as usize)
            .is_some_and(|byte| !byte.is_ascii_whitespace());
        self.splicer.piece.text.extend(touches.then_some(b' '));
    }

    fn new_inst(&mut self, inst: Value, separator: &[u8]) {
        self.write_inst(inst, separator);
        self.write_attachments(inst, |_| true);
    }

    fn write_inst(&mut self, inst: Value, separator: &[u8]) {
        let mut writer = self.writer();
        writer.inst(inst, separator);
        let declaration = writer.declaration(inst);
        self.splicer.piece.declarations.extend(declaration);
    }

    #[inline(never)]
    fn edited(&mut self, mention: &Mention) {
        let separator = self.separator(mention);
        self.start_statement(mention.span);
        self.write_inst(mention.value, &separator);
        let keeps_weights = !self.function.op(mention.value).is_terminator()
            || self.targets(mention.value).eq(self.written_targets(mention.span));
        self.write_attachments(mention.value, |kind| keeps_weights || kind != Kind::Prof);
        self.end_statement(mention.span);
        self.skip_inside(mention);
    }

    fn write_attachments(&mut self, inst: Value, is_wanted: impl Fn(Kind) -> bool) {
        for (_, it) in self.function.attachments_by_kind(inst).filter(|&(kind, _)| is_wanted(kind))
        {
            for part in [b", !", it.name, b" ", it.node] {
                self.splicer.piece.text.extend_from_slice(part);
            }
        }
    }
}
