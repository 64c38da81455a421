//! The intrinsics that have no opcode, by their names.

use castopt_ir::{Op, Type, Value};
use cranelift_codegen::ir::{self, InstBuilder, types};
use smallvec::{SmallVec, smallvec};

use super::control::TRAP;
use super::memory::PLAIN;
use super::{Lowered, Lowering, Parts};
use crate::link::name_of;
use crate::shape::{POINTER, is_compound, native_type};
use crate::{Unsupported, runtime};

/// A name without `llvm.` and without the types at its end, each of which has a digit after a
/// letter or is a vector.
fn stem(name: &str) -> &str {
    let is_type = |part: &str| {
        part.trim_start_matches("nx")
            .strip_prefix(['i', 'f', 'p', 'v'])
            .is_some_and(|rest| rest.starts_with(|first: char| first.is_ascii_digit()))
    };
    let mut stem = name.strip_prefix("llvm.").unwrap_or(name);
    while let Some((before, _)) = stem.rsplit_once('.').filter(|it| is_type(it.1)) {
        stem = before;
    }
    stem
}

impl Lowering<'_> {
    /// Nothing has checked the types of such a call, so each arm does.
    pub(super) fn intrinsic(&mut self, name: &[u8], args: &[Value]) -> Lowered<Parts> {
        let (name, result) = (name_of(name), self.function.ty(self.user));
        let types = SmallVec::<[Type; 4]>::from_iter(args.iter().map(|&it| self.function.ty(it)));
        let is_ptr = |ty: &Type| ty.is_ptr() && !ty.is_vector();
        let is_int = |ty: &Type| ty.is_int() && !ty.is_vector();
        let is_void = result == Type::VOID;
        match (stem(&name), &types[..]) {
            (
                "prefetch"
                | "donothing"
                | "sideeffect"
                | "fake.use"
                | "var.annotation"
                | "invariant.end"
                | "experimental.noalias.scope.decl"
                | "va_end"
                | "pseudoprobe"
                | "x86.sse2.pause",
                _,
            ) if is_void => {}
            ("trap" | "debugtrap" | "ubsantrap", _) if is_void => {
                let always = self.constant(types::I8, 1);
                self.ins().trapnz(always, TRAP);
            }
            (
                "expect"
                | "expect.with.probability"
                | "annotation"
                | "ptr.annotation"
                | "launder.invariant.group"
                | "strip.invariant.group"
                | "ssa.copy"
                | "arithmetic.fence"
                | "threadlocal.address",
                [first, ..],
            ) if first.matches(result) => return self.parts(args[0]),
            ("is.constant" | "invariant.start", _) if is_int(&result) || is_ptr(&result) => {
                return Ok(smallvec![self.constant(native_type(result)?, 0)]);
            }
            // The size is not known: the least is zero, and the greatest is all ones.
            ("objectsize", [_, _, ..]) if is_int(&result) => {
                let size = if self.literal(args[1]) == Some(0) { -1 } else { 0 };
                let size = self.constant(native_type(result)?, size);
                return Ok(smallvec![self.wrap(size, result)]);
            }
            ("ptrmask", [pointer, Type::I64]) if is_ptr(pointer) && is_ptr(&result) => {
                let [pointer, mask] = self.values(args)?;
                return Ok(smallvec![self.ins().band(pointer, mask)]);
            }
            ("memcpy.inline", [to, from, size, _])
                if is_ptr(to) && is_ptr(from) && is_int(size) && is_void =>
            {
                self.copy(args)?;
            }
            ("memset.inline", [to, Type::I8, size, _]) if is_ptr(to) && is_int(size) && is_void => {
                self.fill(args)?
            }
            ("frameaddress", [_]) if is_ptr(&result) && self.literal(args[0]) == Some(0) => {
                return Ok(smallvec![self.ins().get_frame_pointer(POINTER)]);
            }
            ("returnaddress", [_]) if is_ptr(&result) && self.literal(args[0]) == Some(0) => {
                return Ok(smallvec![self.ins().get_return_address(POINTER)]);
            }
            ("stacksave", []) if is_ptr(&result) => return Ok(smallvec![self.save_stack()]),
            ("stackrestore", [saved]) if is_ptr(saved) && is_void => {
                let saved = self.value(args[0])?;
                self.restore_stack(Some(saved));
            }
            ("va_start", [list]) if is_ptr(list) && is_void => {
                let list = self.value(args[0])?;
                self.start_list(list)?;
            }
            ("va_copy", [to, from]) if is_ptr(to) && is_ptr(from) && is_void => {
                let [to, from] = self.values(args)?;
                self.copy_list(to, from)?;
            }
            (stem, [first, ..]) if first.is_float() => {
                return self
                    .math_intrinsic(stem, args, &types)?
                    .ok_or(Unsupported::Intrinsic(name));
            }
            _ => return Err(Unsupported::Intrinsic(name)),
        }
        Ok(Parts::new())
    }

    /// An intrinsic whose first argument is a float or a vector of them, if we know it.
    fn math_intrinsic(
        &mut self,
        stem: &str,
        args: &[Value],
        types: &[Type],
    ) -> Lowered<Option<Parts>> {
        let (ty, result) = (types[0], self.function.ty(self.user));
        let gives_pair = |second: Type| {
            !ty.is_vector()
                && self.shapes.parts(result).is_ok_and(|parts| parts[..] == [ty, second])
        };
        let fits = match stem {
            "sincos" | "modf" => types.len() == 1 && gives_pair(ty),
            "frexp" => types.len() == 1 && gives_pair(Type::I32),
            "lround" | "llround" | "lrint" | "llrint" => {
                types.len() == 1 && result.is_int() && result.same_shape(ty)
            }
            "powi" => types[1..] == [Type::I32] && result == ty,
            "ldexp" => types[1..] == [ty.with_element(Type::I32)] && result == ty,
            "pow" | "atan2" | "minimumnum" | "maximumnum" => types == [ty, ty] && result == ty,
            "canonicalize" | "exp10" => types == [result],
            _ => types == [result] && stem != "fmod" && runtime::math(stem, false).is_some(),
        };
        if !fits {
            return Ok(None);
        }
        if is_compound(result) {
            let x = self.value(args[0])?;
            return Ok(Some(self.math_pair(stem, x)));
        }
        self.each_lane(result, args, |it, x| it.math_lane(stem, result.element(), x)).map(Some)
    }

    fn math_lane(&mut self, stem: &str, result: Type, x: &[ir::Value]) -> Lowered {
        let ty = self.type_of(x[0]);
        let mut number = |it: f32| {
            let bits = if ty == types::F32 { it.to_bits().into() } else { f64::from(it).to_bits() };
            self.constant(ty, bits.into())
        };
        let called = match stem {
            "canonicalize" => {
                let one = number(1.0);
                return Ok(self.ins().fmul(x[0], one));
            }
            "exp10" => {
                let ten = number(10.0);
                self.math("pow", &[ten, x[0]])
            }
            "minimumnum" | "maximumnum" => {
                Some(self.extreme_number(stem == "maximumnum", x[0], x[1]))
            }
            "powi" => {
                let float = runtime::powi_float as *const () as usize;
                let host = if ty == types::F32 {
                    float
                } else {
                    runtime::powi_double as *const () as usize
                };
                Some(self.call_host(host, x, &[ty])[0])
            }
            "lround" | "llround" | "lrint" | "llrint" => {
                let rounded = self.math_lane(
                    if stem.ends_with("round") { "round" } else { "rint" },
                    result,
                    x,
                )?;
                return self.float_to_int(Op::FPToSI, rounded, result);
            }
            "rint" => Some(self.ins().nearest(x[0])),
            _ => self.math(stem, x),
        };
        Ok(called.expect("it is in the table"))
    }

    /// The C library gives the second result of `frexp` and `modf` through a pointer.
    fn math_pair(&mut self, stem: &str, x: ir::Value) -> Parts {
        if stem == "sincos" {
            return ["sin", "cos"].into_iter().filter_map(|name| self.math(name, &[x])).collect();
        }
        let slot = self.new_slot(8);
        let address = self.ins().stack_addr(POINTER, slot, 0);
        let first = self.math(stem, &[x, address]).expect("it is in the table");
        let second = if stem == "frexp" { types::I32 } else { self.type_of(x) };
        smallvec![first, self.ins().load(second, PLAIN, address, 0)]
    }
}
