//! Functions printed whole, apart from any module that they came from.

use std::fmt;

use rustc_hash::FxHashSet;

use super::numbering::Numbering;
use super::spell::{put, write_number, write_string, write_symbol};
use super::splicer::Splicer;
use super::writer::Writer;
use crate::{Constant, Function, Marks, Op, Value};

/// A complete module of functions from the [`Builder`](crate::Builder): the first one's layout,
/// the definitions, and a declaration of each other symbol that they use.
///
/// A parsed function is printed as its `Display` does, so it may need more of its own module.
pub fn module_text(functions: &[&Function]) -> String {
    let mut out = Vec::new();
    let layout = functions.first().and_then(|function| function.layout.as_ref());
    if let Some(layout) = layout.filter(|layout| !layout.spelling().is_empty()) {
        out.extend_from_slice(b"target datalayout = ");
        write_string(&mut out, layout.spelling().as_bytes());
        out.extend_from_slice(b"\n\n");
    }
    for (index, function) in functions.iter().enumerate() {
        out.extend_from_slice(if index > 0 { b"\n" } else { b"" });
        write_definition(&mut out, function);
        out.push(b'\n');
    }
    let mut declared: FxHashSet<_> =
        functions.iter().map(|function| function.name().to_vec()).collect();
    let calls = functions.iter().flat_map(|function| callees(function));
    let mut gap = &b"\n"[..];
    for (name, text) in calls.chain(functions.iter().flat_map(|function| globals(function))) {
        if declared.insert(name) {
            out.extend([std::mem::take(&mut gap), &text, b"\n"].concat());
        }
    }
    String::from_utf8_lossy(&out).into_owned()
}

/// A declaration for each direct call.
fn callees(function: &Function) -> Vec<(Vec<u8>, Vec<u8>)> {
    let writer = Writer { out: &mut Vec::new(), function, numbering: &Numbering::default() };
    function.all_insts().filter_map(|inst| writer.declaration(inst)).collect()
}

/// A declaration of each symbol as a variable.
fn globals(function: &Function) -> impl Iterator<Item = (Vec<u8>, Vec<u8>)> {
    function.nodes.keys().filter_map(|value| {
        let &Constant::Symbol(name) = function.constant(value)? else { return None };
        let (name, mut text) = (function.text(name), Vec::new());
        write_symbol(&mut text, name, function.source().is_some());
        text.extend_from_slice(b" = external ");
        if let Some(space @ 1..) = function.ty(value).address_space() {
            put(&mut text, format_args!("addrspace({space}) "));
        }
        text.extend_from_slice(b"global i8");
        (!name.starts_with(b"llvm.")).then(|| (name.to_vec(), text))
    })
}

/// The `define` alone. A parsed function keeps its text wherever it has not changed.
impl fmt::Display for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut out = Vec::new();
        write_definition(&mut out, self);
        f.write_str(&String::from_utf8_lossy(&out))
    }
}

fn write_definition(out: &mut Vec<u8>, function: &Function) {
    let mut numbering = Numbering::default();
    if let Some(map) = &function.source_map {
        let mut splicer = Splicer::new(&map.source, map.span);
        splicer.function(function, &mut numbering);
        return splicer.finish().chunks(&map.source).for_each(|chunk| out.extend_from_slice(chunk));
    }
    numbering.compute(function);
    let mut writer = Writer { out, function, numbering: &numbering };
    writer.header();
    for (index, block) in function.blocks().enumerate() {
        if index > 0 {
            writer.str("\n");
            let number = numbering.number(function, function.label(block));
            write_number(writer.out, number.expect("a built block has no name"));
            writer.str(":\n");
        }
        for inst in function.insts(block) {
            writer.str("  ");
            writer.inst(inst, b"\n  ");
            writer.load_attachments(inst);
            writer.str("\n");
        }
    }
    writer.str("}");
}

impl Writer<'_> {
    fn header(&mut self) {
        let (function, attributes) = (self.function, &self.function.attributes);
        self.str("define ");
        self.value_attributes(attributes.result_marks, attributes.result_range.as_ref());
        self.ty(function.result_type());
        self.str(" ");
        write_symbol(self.out, function.name(), false);
        self.str("(");
        for (index, &param) in function.params().iter().enumerate() {
            self.str(if index > 0 { ", " } else { "" });
            self.ty(function.ty(param));
            self.str(" ");
            self.value_attributes(function.marks(param), function.range(param));
            self.name(param);
        }
        if attributes.variadic {
            self.str(if function.params().is_empty() { "..." } else { ", ..." });
        }
        self.str(")");
        self.str(if attributes.optnone { " noinline optnone" } else { "" });
        self.str(if attributes.strictfp { " strictfp" } else { "" });
        self.str(if attributes.sanitized { " sanitize_address" } else { "" });
        self.str(if attributes.null_is_valid { " null_pointer_is_valid" } else { "" });
        let mode = |flushes| if flushes { "preserve-sign,preserve-sign" } else { "ieee,ieee" };
        let crate::Denormals { flushes_float, flushes_others } = attributes.denormals;
        if flushes_others {
            put(self.out, format_args!(r#" "denormal-fp-math"="{}""#, mode(true)));
        }
        if flushes_float != flushes_others {
            put(self.out, format_args!(r#" "denormal-fp-math-f32"="{}""#, mode(flushes_float)));
        }
        self.str(" {\n");
    }

    fn load_attachments(&mut self, inst: Value) {
        if self.function.op(inst) != Op::Load {
            return;
        }
        if let Some(crate::Range { low, high }) = self.function.range(inst) {
            let width = low.width();
            put(self.out, format_args!(", !range !{{i{width} {low}, i{width} {high}}}"));
        }
        self.str(if self.function.marks(inst).contains(Marks::NOUNDEF) {
            ", !noundef !{}"
        } else {
            ""
        });
    }
}
