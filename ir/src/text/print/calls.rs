//! Calls that are printed from structure, and the declarations that they need.

use super::spell::{put, write_symbol};
use super::writer::Writer;
use crate::text::intrinsics::Oddity;
use crate::{Constant, Detail, Effects, Format, Value};

/// The name and the declaration of a function that a printed call needs.
pub(super) type Declaration = (Vec<u8>, Vec<u8>);

impl Writer<'_> {
    pub fn call(&mut self, call: Value) {
        let (function, inst) = (self.function, self.function.inst(call));
        if function.source().is_none() {
            self.value_attributes(inst.marks, function.range(call));
        }
        if let Some(space) = self.callee_space(call) {
            put(self.out, format_args!("addrspace({space}) "));
        }
        self.ty(inst.ty);
        self.str(" ");
        match self.intrinsic_name(call) {
            Some(name) => write_symbol(self.out, &name, false),
            None => self.value(function.operands(call)[0]),
        }
        self.str("(");
        self.typed_list(function.call_args(call));
        self.str(")");
        if let Detail::Effects(effects) = inst.detail {
            self.str(if effects.contains(Effects::OTHER) { "" } else { " nounwind willreturn" });
            self.str(match (effects.contains(Effects::READS), effects.contains(Effects::WRITES)) {
                (false, false) => " memory(none)",
                (true, false) => " memory(read)",
                (false, true) => " memory(write)",
                (true, true) => "",
            });
        }
    }

    /// The name of the function that an intrinsic calls, with the types that it is overloaded on.
    fn intrinsic_name(&self, call: Value) -> Option<Vec<u8>> {
        let (function, op) = (self.function, self.function.op(call));
        let args = Some(function.operands(call)).filter(|_| op.format() == Format::Intrinsic)?;
        let params = Vec::from_iter(args.iter().map(|&arg| function.ty(arg)));
        let mut name = function.types.intrinsic_name(op, function.ty(call), &params);
        // LLVM puts a wrong suffix right, both in the text's declaration and in this one.
        while self.oddity(&name) == Some(Oddity::Misnamed) {
            name.extend_from_slice(b".1");
        }
        Some(name)
    }

    fn oddity(&self, intrinsic: &[u8]) -> Option<Oddity> {
        self.function.source_map.as_ref()?.odd_intrinsics.get(intrinsic).copied()
    }

    /// The address space of a callee, unless it goes without saying.
    fn callee_space(&self, call: Value) -> Option<u32> {
        let function = self.function;
        let space = match self.intrinsic_name(call).map(|name| self.oddity(&name)) {
            Some(Some(Oddity::Placed(space))) => return Some(space),
            Some(_) => return None,
            None => function.ty(function.operands(call)[0]).address_space()?,
        };
        let usual = function.layout.as_ref().and_then(|layout| layout.named_address_space(b"P"));
        (space != usual.unwrap_or(0)).then_some(space)
    }

    /// The declaration that a direct call needs if it is printed from structure.
    pub fn declaration(&self, call: Value) -> Option<Declaration> {
        let function = self.function;
        let name = match function.op(call).format() {
            Format::Intrinsic => self.intrinsic_name(call)?,
            Format::Call => match *function.constant(function.operands(call)[0])? {
                Constant::Symbol(name) => function.text(name).to_vec(),
                _ => return None,
            },
            _ => return None,
        };
        let params: Vec<_> = function.call_args(call).iter().map(|&arg| function.ty(arg)).collect();
        let mut text = b"declare ".to_vec();
        function.types.write(&mut text, function.ty(call));
        text.push(b' ');
        write_symbol(&mut text, &name, function.source().is_some());
        text.push(b'(');
        function.types.write_list(&mut text, &params, false);
        text.push(b')');
        if let Some(space) = self.callee_space(call) {
            put(&mut text, format_args!(" addrspace({space})"));
        }
        Some((name, text))
    }
}
