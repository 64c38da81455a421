//! Labels, and the `; preds =` comments that follow the edges between them.

use super::Body;
use crate::text::Span;
use crate::text::lexer::Lexer;
use crate::text::print::numbering::{Spelling, renumbered};
use crate::text::print::spell::write_number;
use crate::text::source_map::{Mention, Role};
use crate::{Marks, Op, Value};

const PREDS: &[u8] = b"; preds = ";

impl<'b> Body<'b, '_> {
    pub(super) fn targets(&self, inst: Value) -> impl Iterator<Item = Value> + use<'b> {
        let function = self.function;
        function
            .operands(inst)
            .iter()
            .copied()
            .filter(move |&operand| function.op(operand) == Op::Label)
    }

    /// The labels that the instruction at a span names in the text.
    pub(super) fn written_targets(&self, span: Span) -> impl Iterator<Item = Value> + use<'b> {
        let (function, names) = (self.function, self.map.uses_in(span));
        names.map(|name| name.value).filter(move |&value| function.op(value) == Op::Label)
    }

    pub(super) fn find_rewired(&mut self) {
        let function = self.function;
        for block in function.blocks().filter(|&block| function.is_touched(block)) {
            let Some(last) = function.last_inst(block) else { continue };
            if function.definition(last).is_some() && !function.marks(last).contains(Marks::EDITED)
            {
                continue;
            }
            let is_end = |mention: &&Mention| {
                mention.role == Role::Inst && function.op(mention.value).is_terminator()
            };
            if let Some(written) = self.map.mentions[function.mentions_of(block)]
                .iter()
                .rfind(is_end)
                .map(|end| end.span)
                && !self.targets(last).eq(self.written_targets(written))
            {
                self.rewired.extend(self.targets(last).chain(self.written_targets(written)));
            }
        }
    }

    #[inline(never)]
    pub(super) fn label(&mut self, mention: &Mention) {
        self.pending = self
            .function
            .labelled_block(mention.value)
            .and_then(|block| self.function.first_inst(block));
        let (text, span) = (self.splicer.text, mention.span);
        let is_written = span.start < span.end;
        let number = match self.numbering.spelling(mention.value) {
            Spelling::Number(number) => is_written.then_some(number),
            _ if self.ends_a_gap(mention) && !(is_written && text[span.start as usize] != b'"') => {
                Some(mention.number)
            }
            _ => None,
        };
        if !is_written {
            if let Some(number) = number {
                self.start_statement(span);
                write_number(self.writer().out, number);
                self.writer().str(": ");
            }
            return;
        }
        let (colon, end) = (span.end as usize - 1, span.end as usize);
        let comment = self.lexer.after_spaces(end);
        let has_preds = text[comment..].starts_with(PREDS);
        let is_stale =
            has_preds && !self.rewired.is_empty() && self.rewired.contains(&{ mention.value });
        if let Some(number) = number {
            let out = self.splicer.cut(span);
            let start = out.len();
            write_number(out, number);
            out.push(b':');
            if has_preds && !is_stale && comment > end + 1 {
                // LLVM starts these comments in one column.
                out.resize(out.len().max(start + colon + 1 - span.start as usize), b' ');
            }
        }
        let lexer = self.lexer;
        if is_stale {
            self.splicer.cut(Span::new(end, lexer.comment_end(comment).unwrap_or(comment)));
        } else if has_preds && !self.numbering.blocks.is_empty() {
            self.renumber_preds(lexer, comment + PREDS.len());
        }
    }

    /// Renumbers `%1, %name, %7` in a comment.
    fn renumber_preds(&mut self, lexer: Lexer, mut at: usize) {
        while lexer.byte(at) == b'%' {
            let (old, digits_end) = lexer.digits(at + 1);
            let new =
                u32::try_from(old).ok().and_then(|old| renumbered(&self.numbering.blocks, old));
            if let Some(new) = new.filter(|&new| digits_end > at + 1 && u64::from(new) != old) {
                write_number(self.splicer.cut(Span::new(at + 1, digits_end)), new);
            }
            let rest = &lexer.text[digits_end..];
            at = digits_end
                + rest.iter().take_while(|byte| !matches!(byte, b',' | b'\n' | b'\r')).count();
            if !lexer.text[at..].starts_with(b", ") {
                return;
            }
            at += 2;
        }
    }
}
