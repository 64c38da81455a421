//! Loads that extend what they read.
//!
//! The pass takes the extension of a load to be free. Cranelift moves it down to its user, and then
//! joins it with the load only if no other access lies between. So it is asked for in the load.

use castopt_ir::{Class, Marks, Op, Type, Value};
use cranelift_codegen::ir::{self, InstBuilder, types};

use super::Lowering;
use super::memory::PLAIN;

/// How a load is extended to 64 bits.
#[derive(Clone, Copy)]
pub(super) struct Extension {
    signed: bool,
    /// Once the load has been lowered.
    wide: Option<ir::Value>,
}

impl Lowering<'_> {
    pub(super) fn find_extended_loads(&mut self) {
        let (function, extensions) = (self.function, &mut self.tables.extensions);
        extensions.clear();
        // There each value must come from its own slot.
        if function.attributes.calls_returns_twice {
            return;
        }
        let extends = |op: Op| op.is(Class::EXTENSION) || op == Op::Switch;
        for user in function.all_insts().filter(|&inst| extends(function.op(inst))) {
            let (load, signed) = (function.operands(user)[0], function.op(user) == Op::SExt);
            // A plain load of 32 bits already clears the rest of its register.
            let widths = if signed { &[8, 16, 32][..] } else { &[8, 16] };
            // Cranelift forwards what is stored in a slot only to a plain load.
            if function.op(load) == Op::Load
                && widths.iter().any(|&width| function.ty(load) == Type::int(width))
                && !function.marks(load).contains(Marks::VOLATILE)
                && function.op(function.operands(load)[0]) != Op::Alloca
            {
                extensions[load].get_or_insert(Extension { signed, wide: None });
            }
        }
    }

    /// The value of the load at hand, if that is one to extend.
    pub(super) fn load_extended(&mut self, address: ir::Value) -> Option<ir::Value> {
        let Extension { signed, .. } = self.tables.extensions[self.user]?;
        let narrow = ir::Type::int(self.function.ty(self.user).width() as u16)?;
        let wide = match (narrow, signed) {
            (types::I8, false) => self.ins().uload8(types::I64, PLAIN, address, 0),
            (types::I8, true) => self.ins().sload8(types::I64, PLAIN, address, 0),
            (types::I16, false) => self.ins().uload16(types::I64, PLAIN, address, 0),
            (types::I16, true) => self.ins().sload16(types::I64, PLAIN, address, 0),
            _ => self.ins().sload32(PLAIN, address, 0),
        };
        self.tables.extensions[self.user] = Some(Extension { signed, wide: Some(wide) });
        Some(self.ins().ireduce(narrow, wide))
    }

    /// `operand` in 64 bits, if it has been loaded so.
    pub(super) fn loaded_extension(&self, operand: Value, signed: bool) -> Option<ir::Value> {
        self.tables.extensions[operand].filter(|it| it.signed == signed)?.wide
    }
}
