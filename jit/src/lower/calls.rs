//! Calls: of compiled functions, of the host's, and of the runtime's.

use castopt_ir::text::Address;
use castopt_ir::{Inst, Op, Value};
use cranelift_codegen::ir::{self, AbiParam, InstBuilder, types};

use super::{Lowered, Lowering, Parts};
use crate::convention::Convention;
use crate::link::{Place, Target};
use crate::shape::POINTER;
use crate::signature::{FLOAT_PAIR, Param, Passing};
use crate::{Signature, Unsupported, runtime};

impl<'a> Lowering<'a> {
    pub(super) fn call(&mut self, call: Value) -> Lowered<Parts> {
        let function = self.function;
        let (callee, args) = (function.operands(call)[0], function.call_args(call));
        let intrinsic = function.called_intrinsic(call);
        // Its bundles only state facts.
        if intrinsic == Some(Op::Assume) {
            return Ok(Parts::new());
        }
        let prototype = self.scope.data().and_then(|data| data.call_prototype(function, call));
        if prototype.is_none() && function.span(call).is_some() {
            return Err(Unsupported::Convention);
        }
        let convention = Convention::read(prototype.as_ref())?;
        if let Some(op) = intrinsic {
            return self.inst(Inst::new(op, function.ty(call)), args);
        }
        if let Some([template, constraints]) = function.inline_assembly(callee) {
            return self.assembly(&template, &constraints, args);
        }
        let address = self.scope.address(function, call, callee);
        let target = match address.map(|it| self.scope.resolve(&it)).transpose()? {
            Some(Address { symbol: Some(name), .. }) if name.starts_with(b"llvm.") => {
                return self.intrinsic(&name, args);
            }
            Some(Address { symbol: Some(name), label: None, offset: 0 }) => {
                Some(self.scope.target(&name)?)
            }
            _ => None,
        };
        let signature = self.signature_of_call(call, convention, target)?;
        let mut parts = Parts::new();
        for &arg in args {
            parts.extend(self.parts(arg)?);
        }
        let mut args = self.sent(&signature.params, &parts)?;
        let mut native = signature.native(self.isa.default_call_conv());
        let mut address = match target.map(|target| target.place) {
            Some(Place::Sibling(index)) => {
                let sibling = self.sibling(index, native);
                let call = self.ins().call(sibling, &args);
                return self.results(call, &signature);
            }
            Some(Place::Address(address)) => self.constant(POINTER, address as i128),
            Some(Place::PerThread(_)) | None => self.value(callee)?,
        };
        // A built function has no way to say that an unchecked callee is variadic.
        let is_checked = target.is_some_and(|target| target.signature.is_some());
        if signature.is_variadic || prototype.is_none() && !is_checked {
            address = self.count_floats(address, &mut native, &mut args);
        }
        let native = self.out.import_signature(native);
        let call = self.ins().call_indirect(native, address, &args);
        self.results(call, &signature)
    }

    /// How a call passes its arguments, which must suit its callee if that is known.
    fn signature_of_call(
        &self,
        call: Value,
        mut convention: Convention,
        target: Option<&Target>,
    ) -> Lowered<Signature> {
        if let Some(Target { declared, .. }) = target {
            convention.complete(declared.as_ref().map_err(Unsupported::clone)?);
        }
        let types = self.function.call_args(call).iter().map(|&arg| self.function.ty(arg));
        if let Some(fixed) = convention.fixed {
            super::variadic::check_extras(types.clone().skip(fixed))?;
        }
        let mut signature =
            Signature::new(self.shapes, types, self.function.ty(call), &convention)?;
        match target.and_then(|target| target.signature.as_ref()) {
            Some(known) if !known.matches(&signature) => {
                return Err(Unsupported::Callee(known.clone().into()));
            }
            Some(known) => {
                signature.results.clone_from(&known.results);
                for (param, known) in signature.params.iter_mut().zip(&known.params) {
                    if known.passing != Passing::Plain {
                        *param = *known;
                    }
                }
            }
            None if signature.is_private => return Err(Unsupported::Private),
            None => {}
        }
        Ok(signature)
    }

    fn results(&mut self, call: ir::Inst, signature: &Signature) -> Lowered<Parts> {
        let natives = Parts::from_slice(self.out.inst_results(call));
        self.received(&signature.results, &natives)
    }

    /// The arguments or results that `parts` are passed as.
    pub(super) fn sent(&mut self, params: &[Param], mut parts: &[ir::Value]) -> Lowered<Parts> {
        let send = |&Param { ty, passing }: &Param| {
            let count = if ty == FLOAT_PAIR { 2 } else { 1 };
            let taken = parts.split_off(..count).expect("each parameter has its parts");
            Ok(match passing {
                _ if ty == FLOAT_PAIR => {
                    let packed = self.pack(taken, ty)?;
                    self.retyped(packed, types::F64)
                }
                Passing::Extended { signed } => self.filled(taken[0], ty, signed),
                // Cranelift copies whole words, and must not read past the end.
                Passing::Copied { size, .. } if size % 8 != 0 => {
                    let slot = self.new_slot(size.next_multiple_of(8));
                    let copy = self.ins().stack_addr(POINTER, slot, 0);
                    let size = self.constant(POINTER, size.into());
                    self.out.call_memcpy(self.isa.frontend_config(), copy, taken[0], size);
                    copy
                }
                Passing::Plain | Passing::Copied { .. } | Passing::Result => taken[0],
            })
        };
        params.iter().map(send).collect()
    }

    /// The parts that were passed as `natives`. Spare bits may come with anything in them.
    pub(super) fn received(&mut self, params: &[Param], natives: &[ir::Value]) -> Lowered<Parts> {
        let mut parts = Parts::new();
        for (&Param { ty, .. }, &x) in params.iter().zip(natives) {
            if ty == FLOAT_PAIR {
                let packed = self.retyped(x, types::I64);
                parts.extend(self.unpack(packed, ty)?);
            } else {
                parts.push(self.wrap(x, ty));
            }
        }
        Ok(parts)
    }

    /// `cranelift-module` numbers functions as they are declared, which is in the order of the jobs.
    pub(super) fn sibling(&mut self, index: u32, signature: ir::Signature) -> ir::FuncRef {
        let name = ir::UserExternalName::new(0, index);
        let name = ir::ExternalName::user(self.out.func.declare_imported_user_function(name));
        let signature = self.out.import_signature(signature);
        self.out.import_function(ir::ExtFuncData {
            name,
            signature,
            colocated: true,
            patchable: false,
        })
    }

    /// Calls a function of the runtime or of the C library. An `i32` is a C `int`.
    pub(super) fn call_host(
        &mut self,
        address: usize,
        args: &[ir::Value],
        results: &[ir::Type],
    ) -> Parts {
        let param =
            |ty| if ty == types::I32 { AbiParam::new(ty).sext() } else { AbiParam::new(ty) };
        let signature = self.out.import_signature(ir::Signature {
            params: args.iter().map(|&arg| param(self.out.func.dfg.value_type(arg))).collect(),
            returns: results.iter().copied().map(param).collect(),
            call_conv: self.isa.default_call_conv(),
        });
        let address = self.constant(POINTER, address as i128);
        let call = self.ins().call_indirect(signature, address, args);
        Parts::from_slice(self.out.inst_results(call))
    }

    /// Calls a function of the runtime on the bits of one or two scalars.
    pub(super) fn call_wide(
        &mut self,
        host: runtime::Wide,
        args: &[ir::Value],
        result: ir::Type,
    ) -> ir::Value {
        let slot = self.frame.scratch.unwrap_or_else(|| self.new_slot(32));
        self.frame.scratch = Some(slot);
        for (&arg, at) in args.iter().cycle().zip([0, 16]) {
            let bits = self.bits_as(arg, types::I128);
            self.ins().stack_store(POINTER, bits, slot, at);
        }
        let operands = self.ins().stack_addr(POINTER, slot, 0);
        self.call_host(host as usize, &[operands], &[]);
        let bits = self.ins().stack_load(POINTER, types::I128, slot, 0);
        self.scalar_of_bits(bits, result)
    }
}
