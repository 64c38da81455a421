//! Calls, and the addresses of symbols.

use castopt_ir::{Constant, Function, Marks, Op, Value};
use cranelift_codegen::ir::{self, InstBuilder};
use smallvec::SmallVec;

use super::{Lowered, Lowering, Place};
use crate::signature::POINTER;
use crate::{Signature, Unsupported};

/// Has narrow arguments fill their registers as `signext` and `zeroext` say, which a callee in C
/// or Rust relies on. The IR does not model those, so they are read from the call's text.
fn extend_as_written(function: &Function, call: Value, signature: &mut Signature) -> Lowered<()> {
    let Some((source, span)) = function.source().zip(function.span(call)) else { return Ok(()) };
    let text = String::from_utf8_lossy(&source.bytes()[span.range()]);
    let words = text.split_once('(').unwrap_or_default().1.split_whitespace();
    let signs: Vec<_> = words.filter(|word| matches!(*word, "signext" | "zeroext")).collect();
    let narrow = signature.params.iter_mut().filter(|(ty, _)| ty.is_int() && ty.width() < 32);
    let narrow: Vec<_> = narrow.collect();
    if narrow.is_empty() || !signs.contains(&"signext") {
        return Ok(());
    }
    if narrow.len() != signs.len() {
        return Err(Unsupported::Extension);
    }
    narrow.into_iter().zip(signs).for_each(|((_, signed), word)| *signed = word == "signext");
    Ok(())
}

impl Lowering<'_, '_> {
    pub(super) fn call(&mut self, call: Value) -> Lowered<Option<ir::Value>> {
        let function = self.function;
        if function.marks(call).contains(Marks::PINNED) {
            return Err(Unsupported::Convention);
        }
        let (callee, operands) = (function.operands(call)[0], function.call_args(call));
        let args: SmallVec<[_; 8]> =
            operands.iter().map(|&operand| self.value(operand)).collect::<Lowered<_>>()?;
        let mut signature =
            Signature::new(operands.iter().map(|&arg| function.ty(arg)), function.ty(call));
        let mut known = None;
        if let Some(&Constant::Symbol(name)) = function.constant(callee) {
            let name = function.text(name);
            known = self.scope.find(name)?.signature.as_ref();
        }
        match known {
            Some(known) if known.matches(&signature) => signature.clone_from(known),
            Some(known) => return Err(Unsupported::Callee(known.clone().into())),
            None => extend_as_written(function, call, &mut signature)?,
        }
        let address = self.value(callee)?;
        self.call_address(address, &signature, &args)
    }

    /// `llvm.memcpy`, `llvm.memmove` or `llvm.memset`.
    pub(super) fn bulk(&mut self, op: Op, operands: &[Value]) -> Lowered<()> {
        let ([to, from, count], config) = (self.values(operands)?, self.isa.frontend_config());
        let count = self.resize(count, POINTER, false);
        if op == Op::MemSet {
            self.out.call_memset(config, to, from, count);
        } else {
            self.out.call_memmove(config, to, from, count);
        }
        Ok(())
    }

    pub(super) fn call_address(
        &mut self,
        callee: ir::Value,
        signature: &Signature,
        args: &[ir::Value],
    ) -> Lowered<Option<ir::Value>> {
        let native = self.out.import_signature(signature.native(self.isa.default_call_conv())?);
        let call = self.ins().call_indirect(native, callee, args);
        Ok(self.out.inst_results(call).first().copied())
    }

    pub(super) fn host_address(&mut self, address: usize) -> ir::Value {
        self.constant(POINTER, address as i64)
    }

    pub(super) fn symbol_address(&mut self, name: &[u8]) -> Lowered {
        let index = match self.scope.find(name)?.place {
            Place::Host(address) | Place::Code { address, .. } => {
                return Ok(self.host_address(address));
            }
            Place::Sibling(index) => index,
        };
        // `cranelift-module` numbers functions as they are declared. Only the address is taken,
        // so the signature does not matter.
        let name =
            self.out.func.declare_imported_user_function(ir::UserExternalName::new(0, index));
        let signature = self.out.import_signature(ir::Signature::new(self.isa.default_call_conv()));
        let name = ir::ExternalName::user(name);
        let data = ir::ExtFuncData { name, signature, colocated: false, patchable: false };
        let sibling = self.out.import_function(data);
        Ok(self.ins().func_addr(POINTER, sibling))
    }
}
