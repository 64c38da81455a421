//! What a function takes and gives, and how each value is passed in Cranelift.

use std::fmt;

use castopt_ir::Type;
use cranelift_codegen::ir::{self, AbiParam, ArgumentPurpose, types};
use cranelift_codegen::isa::CallConv;

use crate::Unsupported;
use crate::convention::Convention;
use crate::shape::{POINTER, Shapes, is_compound, lanes, native_type};

/// Whether calls follow the System V convention for x86-64, of which we know the most.
pub(crate) const SYSTEM_V: bool = cfg!(all(target_arch = "x86_64", not(windows)));

/// What clang makes of two `float`s in a struct. They share a register.
pub(crate) const FLOAT_PAIR: Type = Type::FLOAT.vector(2);

/// How a value is passed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Passing {
    #[default]
    Plain,
    /// An integer that fills its register, with its sign or with zeros.
    Extended { signed: bool },
    /// `byval`: the bytes that it points to are copied to the stack.
    Copied { size: u32, align: u32 },
    /// `sret`: it points to where the result goes.
    Result,
}

/// A scalar, or a [`FLOAT_PAIR`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Param {
    pub ty: Type,
    pub passing: Passing,
}

/// The types that a function takes and gives. Structs count as their members.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Signature {
    pub(crate) params: Vec<Param>,
    pub(crate) results: Vec<Param>,
    /// Whether more arguments may follow; in a call, whether the callee is such a function.
    pub(crate) is_variadic: bool,
    /// Whether we pass it in a way of our own, so that only a direct call from our code is right.
    pub(crate) is_private: bool,
}

/// How much of each kind of place some values take under System V.
#[derive(Clone, Copy, Default)]
pub(crate) struct Places {
    pub ints: u32,
    pub floats: u32,
    pub stack: u32,
    /// Whether Cranelift would put one of them elsewhere than LLVM does.
    is_odd: bool,
}

impl Places {
    pub const INTS: u32 = 6;
    pub const FLOATS: u32 = 8;

    pub fn of(params: &[Param]) -> Self {
        let mut places = Self::default();
        for &Param { ty, passing } in params {
            let words = if ty.width() > 64 { 2 } else { 1 };
            if let Passing::Copied { size, align } = passing {
                places.is_odd |= align > 16 || !places.stack.is_multiple_of(align);
                places.stack = places.stack.saturating_add(size.next_multiple_of(8));
            } else if ty.is_float() && places.floats < Self::FLOATS {
                places.floats += 1;
            } else if !ty.is_float() && places.ints + words <= Self::INTS {
                places.ints += words;
            } else {
                // LLVM would still use the last register for a later argument.
                places.is_odd |= !ty.is_float() && places.ints < Self::INTS;
                places.stack = places.stack.next_multiple_of(8 * words).saturating_add(8 * words);
            }
        }
        places
    }
}

impl Param {
    /// That of a Rust type. Only s390x cares how 32 bits are extended.
    pub fn of_rust(ty: Type, signed: bool) -> Self {
        let widest = if cfg!(target_arch = "s390x") { 32 } else { 16 };
        let is_narrow = ty.is_int() && ty.width() <= widest;
        Self { ty, passing: if is_narrow { Passing::Extended { signed } } else { Passing::Plain } }
    }

    fn matches(&self, other: &Self) -> bool {
        let kind = |param: &Self| match param.passing {
            Passing::Extended { .. } => Passing::Plain,
            // There it is passed as any first argument is.
            Passing::Result if SYSTEM_V => Passing::Plain,
            passing => passing,
        };
        self.ty.matches(other.ty) && kind(self) == kind(other)
    }

    fn native(&self) -> AbiParam {
        let ty = if self.ty == FLOAT_PAIR { Ok(types::F64) } else { native_type(self.ty) };
        let param = AbiParam::new(ty.expect("a signature has only native types"));
        let bits = param.value_type.bits();
        match self.passing {
            Passing::Copied { size, .. } => AbiParam::special(
                POINTER,
                ArgumentPurpose::StructArgument(size.next_multiple_of(8)),
            ),
            Passing::Result => AbiParam::special(POINTER, ArgumentPurpose::StructReturn),
            _ if !self.ty.is_int() || bits >= 64 => param,
            Passing::Extended { signed: true } => param.sext(),
            // RISC-V sign-extends 32 bits whatever their sign.
            Passing::Plain if bits == 32 && cfg!(target_arch = "riscv64") => param.sext(),
            Passing::Plain if bits == 32 && !cfg!(target_arch = "s390x") => param,
            _ => param.uext(),
        }
    }
}

impl Signature {
    pub(crate) fn of_rust(params: Vec<Param>, result: Type) -> Self {
        let results = Vec::from_iter((result != Type::VOID).then(|| Param::of_rust(result, false)));
        Self { params, results, ..Self::default() }
    }

    /// That of a definition or a call with these types.
    pub(crate) fn new(
        shapes: Shapes,
        params: impl Iterator<Item = Type>,
        result: Type,
        convention: &Convention,
    ) -> Result<Self, Unsupported> {
        let mut is_private = convention.is_private;
        let mut flatten = |ty: Type, passing: Passing, into: &mut Vec<Param>| {
            let fits = match passing {
                Passing::Plain => true,
                Passing::Extended { .. } => ty.is_int() && !ty.is_vector(),
                Passing::Copied { .. } => SYSTEM_V && ty.is_ptr() && !ty.is_vector(),
                Passing::Result => {
                    ty.is_ptr() && !ty.is_vector() && result == Type::VOID && into.is_empty()
                }
            };
            // Other conventions keep the members of an array together, or pass 128 bits in memory.
            is_private |= !SYSTEM_V && (is_compound(ty) || ty.width() > 64);
            for (ty, _) in shapes.leaves(ty)? {
                if SYSTEM_V && ty == FLOAT_PAIR {
                    into.push(Param { ty, passing });
                } else {
                    is_private |= ty.is_vector();
                    into.extend(std::iter::repeat_n(
                        Param { ty: ty.element(), passing },
                        lanes(ty),
                    ));
                }
            }
            if fits { Ok(()) } else { Err(Unsupported::Convention) }
        };
        let mut signature = Self { is_variadic: convention.fixed.is_some(), ..Self::default() };
        for (index, ty) in params.enumerate() {
            flatten(ty, convention.param(index), &mut signature.params)?;
        }
        flatten(result, convention.result, &mut signature.results)?;
        let (params, results) = (Places::of(&signature.params), Places::of(&signature.results));
        if SYSTEM_V && params.is_odd {
            return Err(Unsupported::Convention);
        }
        signature.is_private = is_private || results.ints > 2 || results.floats > 2;
        Ok(signature)
    }

    /// Whether `call` passes what this function takes. The IR's integers have no sign.
    pub(crate) fn matches(&self, call: &Self) -> bool {
        let same = |a: &[Param], b: &[Param]| {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a.matches(b))
        };
        let count = if self.is_variadic { self.params.len() } else { call.params.len() };
        same(&self.results, &call.results)
            && call.params.get(..count).is_some_and(|fixed| same(&self.params, fixed))
            && self.is_private == call.is_private
    }

    pub(crate) fn native(&self, call_conv: CallConv) -> ir::Signature {
        let params = self.params.iter().map(Param::native).collect();
        ir::Signature {
            params,
            returns: self.results.iter().map(Param::native).collect(),
            call_conv,
        }
    }
}

/// As LLVM spells a function type: `i32 (ptr, i64)`.
impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let spell = |param: &Param| match param.passing {
            Passing::Copied { size, align } => format!("ptr byval([{size} x i8]) align {align}"),
            _ => param.ty.to_string(),
        };
        let list = |params: &[Param]| Vec::from_iter(params.iter().map(spell));
        let mut params = list(&self.params);
        params.extend(self.is_variadic.then(|| "...".into()));
        match &list(&self.results)[..] {
            [] => f.write_str("void"),
            [result] => f.write_str(result),
            results => write!(f, "{{ {} }}", results.join(", ")),
        }?;
        write!(f, " ({})", params.join(", "))?;
        f.write_str(if self.is_private { " in a convention of its own" } else { "" })
    }
}
