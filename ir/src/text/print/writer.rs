//! Values and instructions, printed from structure.

use super::numbering::{FRESH, Numbering, Spelling};
use super::spell::{put, write_number, write_string, write_symbol};
use crate::text::Span;
use crate::text::lexer::Lexer;
use crate::text::source_map::{Mention, NO_NUMBER, Role};
use crate::{Constant, Detail, Dialect, Flags, Format, Function, Marks, Op, Scalar, Type, Value};

/// Appends the parts of one function to a text.
pub(super) struct Writer<'w> {
    pub out: &'w mut Vec<u8>,
    pub function: &'w Function,
    pub numbering: &'w Numbering,
}

impl<'w> Writer<'w> {
    #[inline]
    pub fn str(&mut self, text: &str) {
        self.out.extend_from_slice(text.as_bytes());
    }

    pub fn ty(&mut self, ty: Type) {
        self.function.types.write(self.out, ty);
    }

    /// The text that the function was read from.
    fn source(&self) -> &'w [u8] {
        self.function.source().map_or(&[], |source| source.bytes())
    }

    /// Appends what a use of `value` now means. Only a debug use can be of a value that is gone.
    pub fn value(&mut self, value: Value) {
        let value =
            if self.numbering.is_for_messages { value } else { self.function.resolve(value) };
        match self.function.constant(value) {
            Some(constant) => self.constant(value, constant),
            None => self.name(value),
        }
    }

    /// Appends `%name`.
    pub fn name(&mut self, value: Value) {
        if !self.numbering.is_for_messages && self.function.is_gone(value) {
            return self.str("poison");
        }
        let (prefix, number) = match self.numbering.spelling(value) {
            Spelling::Number(number) => ("", number),
            Spelling::Fresh(number) => (FRESH, number),
            _ => match self.namesake(value) {
                None => return self.str("void"),
                Some(mention) if mention.number != NO_NUMBER => ("", mention.number),
                Some(mention) if mention.role == Role::Label => return self.label(mention.span),
                Some(mention) => {
                    let span = Lexer::new(self.source(), mention.span.start as usize).token_span();
                    return self.out.extend_from_slice(&self.source()[span.range()]);
                }
            },
        };
        self.out.push(b'%');
        self.str(prefix);
        write_number(self.out, number);
    }

    /// The definition in the text whose name or number a value has.
    fn namesake(&self, value: Value) -> Option<&'w Mention> {
        match self.numbering.spelling(value) {
            Spelling::AsWritten => self.function.definition(value),
            Spelling::Like(index) => {
                self.function.source_map.as_ref()?.mentions.get(index as usize)
            }
            _ => None,
        }
    }

    /// Appends a use of the label written at `span`. `1a:` needs no quotes, but `%"1a"` does.
    fn label(&mut self, span: Span) {
        let name = &self.source()[span.start as usize..span.end as usize - 1];
        self.out.push(b'%');
        if name[0].is_ascii_digit() {
            write_string(self.out, name);
        } else {
            self.out.extend_from_slice(name);
        }
    }

    pub fn typed(&mut self, value: Value) {
        self.ty(self.function.ty(value));
        self.str(" ");
        self.value(value);
    }

    pub fn typed_list(&mut self, values: &[Value]) {
        for (index, &value) in values.iter().enumerate() {
            self.str(if index > 0 { ", " } else { "" });
            self.typed(value);
        }
    }

    fn constant(&mut self, value: Value, constant: &Constant) {
        let (function, ty) = (self.function, self.function.ty(value));
        match *constant {
            Constant::Splat(ref lane) if ty.is_vector() => self.splat(ty, lane),
            Constant::Splat(ref scalar) => self.scalar(scalar),
            Constant::Lanes(ref lanes) => self.lanes(ty, lanes.iter()),
            Constant::Zero => self.str("zeroinitializer"),
            Constant::Symbol(name) => {
                write_symbol(self.out, function.text(name), function.source().is_some())
            }
            Constant::Cast(op, operand) => {
                put(self.out, format_args!("{op} ("));
                self.typed(operand);
                self.str(" to ");
                self.ty(ty);
                self.str(")");
            }
            Constant::Carried(text) => match function.nodes[value].mention() {
                Some(mention) => self.copy_whole(mention),
                None => self.out.extend_from_slice(function.text(text)),
            },
        }
    }

    /// Appends the text of a carried constant or instruction, with its operands as they now are.
    fn copy_whole(&mut self, index: usize) {
        if let Some(map) = &self.function.source_map {
            self.copy(index, map.mentions[index].span);
        }
    }

    /// Appends a stretch of the mention at `index` likewise.
    pub fn copy(&mut self, index: usize, mut rest: Span) {
        let Some(map) = &self.function.source_map else { return };
        for inner in &map.inside(index) {
            if (rest.start..rest.end).contains(&{ inner.span.start }) && self.is_stale(inner) {
                self.out.extend_from_slice(
                    &self.source()[rest.start as usize..inner.span.start as usize],
                );
                self.mention(inner);
                rest.start = inner.span.end;
            }
        }
        self.out.extend_from_slice(&self.source()[rest.range()]);
    }

    /// Whether a name or a constant has to be written anew.
    #[inline]
    pub fn is_stale(&self, mention: &Mention) -> bool {
        let Some(node) = self.function.nodes.get(mention.value) else { return false };
        if mention.role != Role::Name {
            return node.alias.is_some();
        }
        // An heir that has taken over a name is spelt just as its ancestor was.
        let now = self.function.resolve(mention.value);
        self.function.is_gone(now)
            || self.namesake(now).is_none_or(|namesake| { namesake.value } != { mention.value })
    }

    /// Appends what stands for a stale mention, apart from the tokens on either side.
    pub fn mention(&mut self, mention: &Mention) {
        let (text, start) = (self.source(), self.out.len());
        if mention.role == Role::BareConstant {
            self.typed(mention.value);
        } else {
            self.value(mention.value);
        }
        let is_apart =
            |byte: Option<&u8>| byte.is_none_or(|byte| b" \t\r\n,()[]{}<>".contains(byte));
        if !is_apart(text[..mention.span.start as usize].last()) {
            self.out.insert(start, b' ');
        }
        if !is_apart(text.get(mention.span.end as usize)) {
            self.out.push(b' ');
        }
    }

    fn scalar(&mut self, scalar: &Scalar) {
        put(self.out, format_args!("{}", self.function.spell_scalar(scalar)));
    }

    fn splat(&mut self, ty: Type, lane: &Scalar) {
        if matches!(lane, Scalar::Poison | Scalar::Undef) {
            self.scalar(lane);
        } else if *lane == Scalar::zero(ty) {
            self.str("zeroinitializer");
        } else if self.function.dialect >= Dialect::SPLAT {
            let lane = self.function.spell_scalar(lane);
            put(self.out, format_args!("splat ({} {lane})", ty.element()));
        } else if ty.is_scalable() {
            let (element, mask) = (ty.element(), ty.with_element(Type::I32));
            let first = format!("insertelement ({ty} poison, {element} {lane}, i32 0)");
            put(
                self.out,
                format_args!("shufflevector ({ty} {first}, {ty} poison, {mask} zeroinitializer)"),
            );
        } else {
            self.lanes(ty, std::iter::repeat_n(lane, ty.lanes().unwrap_or(0) as usize));
        }
    }

    fn lanes<'s>(&mut self, ty: Type, lanes: impl Iterator<Item = &'s Scalar>) {
        for (index, lane) in lanes.enumerate() {
            self.str(if index > 0 { ", " } else { "<" });
            self.ty(ty.element());
            self.str(" ");
            self.scalar(lane);
        }
        self.str(">");
    }

    fn flags(&mut self, mut flags: Flags) {
        if flags.contains(Flags::INBOUNDS) {
            flags -= Flags::NUSW;
        }
        for (keyword, flag) in Flags::KEYWORDS {
            if flags.contains(flag) {
                flags -= flag;
                self.str(" ");
                self.str(keyword);
            }
        }
    }

    /// Appends an instruction without its attachments. The lines of a `switch` start with `indent`,
    /// which begins with a line break.
    pub fn inst(&mut self, value: Value, indent: &[u8]) {
        let inst = self.function.inst(value);
        if !self.function.is_modelled_whole(value)
            && let Some(mention) = self.function.nodes[value].mention()
            && self.function.definition(value).is_some()
            && !inst.marks.contains(Marks::EDITED)
        {
            return self.copy_whole(mention);
        }
        if inst.ty != Type::VOID {
            self.name(value);
            self.str(" = ");
        }
        self.str(if inst.op.format() == Format::Intrinsic { "call" } else { inst.op.mnemonic() });
        if !inst.flags.is_empty() {
            self.flags(inst.flags);
        }
        self.str(if inst.marks.contains(Marks::ATOMIC) { " atomic" } else { "" });
        self.str(if inst.marks.contains(Marks::VOLATILE) { " volatile" } else { "" });
        self.str(if inst.op == Op::Unreachable { "" } else { " " });
        self.operands(value, indent);
        self.str(if inst.marks.contains(Marks::ATOMIC) { " seq_cst" } else { "" });
        if let Detail::Align(log) = inst.detail {
            put(self.out, format_args!(", align {}", 1u64 << log));
        }
        if let (Op::Alloca, Some(space @ 1..)) = (inst.op, inst.ty.address_space()) {
            put(self.out, format_args!(", addrspace({space})"));
        }
    }

    fn operands(&mut self, value: Value, indent: &[u8]) {
        let (inst, operands) = (self.function.inst(value), self.function.operands(value));
        match (inst.op.format(), operands) {
            (Format::Cast, &[operand]) => {
                self.typed(operand);
                self.str(" to ");
                self.ty(inst.ty);
            }
            (Format::Binary | Format::Compare, &[a, b]) => {
                if let Some(predicate) = inst.predicate() {
                    self.str(predicate.keyword());
                    self.str(" ");
                }
                self.typed(a);
                self.str(", ");
                self.value(b);
            }
            (Format::Member, _) => {
                let (values, indices) =
                    operands.split_at(if inst.op == Op::InsertValue { 2 } else { 1 });
                self.typed_list(values);
                for index in indices.iter().filter_map(|&index| self.function.int(index)?.to_u32())
                {
                    put(self.out, format_args!(", {index}"));
                }
            }
            (Format::Phi, _) => {
                self.ty(inst.ty);
                for (index, edge) in operands.chunks_exact(2).enumerate() {
                    self.str(if index > 0 { ", [ " } else { " [ " });
                    self.value(edge[0]);
                    self.str(", ");
                    self.value(edge[1]);
                    self.str(" ]");
                }
            }
            (Format::Alloca | Format::Address | Format::Load, _) => {
                self.ty(self.function.element_type(value).unwrap_or(inst.ty));
                self.str(if operands.is_empty() { "" } else { ", " });
                self.typed_list(operands);
            }
            (Format::Switch, [_, _, cases @ ..]) => {
                self.typed_list(&operands[..2]);
                self.str(" [");
                for case in cases.chunks_exact(2) {
                    self.out.extend_from_slice(indent);
                    self.str(if indent == b" " { "" } else { "  " });
                    self.typed_list(case);
                }
                self.out.extend_from_slice(indent);
                self.str("]");
            }
            (Format::Return, []) => self.str("void"),
            (Format::Call | Format::Intrinsic, _) => self.call(value),
            _ => self.typed_list(operands),
        }
    }

    /// Appends what attributes can say of a value, with a space after each.
    pub fn value_attributes(&mut self, marks: Marks, range: Option<&crate::Range>) {
        self.str(if marks.contains(Marks::NOUNDEF) { "noundef " } else { "" });
        if let Some(crate::Range { low, high }) = range {
            let (width, low, high) = (low.width(), low.to_big(true), high.to_big(true));
            put(self.out, format_args!("range(i{width} {low}, {high}) "));
        }
    }
}

impl Function {
    /// Whether the IR holds all of an instruction but its attachments.
    pub(super) fn is_modelled_whole(&self, inst: Value) -> bool {
        !matches!(self.op(inst).format(), Format::Call | Format::Intrinsic | Format::Carried)
            && !self.marks(inst).intersects(Marks::ATOMIC | Marks::PINNED)
    }

    /// Has every instruction that is modelled whole printed from structure.
    pub(crate) fn forget_spelling(&mut self) {
        for inst in self.all_insts().collect::<Vec<_>>() {
            if self.is_modelled_whole(inst) {
                self.touch(inst);
            }
        }
    }
}
