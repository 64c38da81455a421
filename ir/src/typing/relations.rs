//! What types are to each other: which casts join them, and when they count as the same.

use rustc_hash::FxHashSet;

use crate::{Compound, Kind, Op, Type, TypePool};

impl Op {
    /// Whether this is a cast that LLVM allows between these scalars or vectors.
    ///
    /// A `ptrtoaddr` must also give the layout's index width, which is not checked here.
    ///
    /// ```
    /// use castopt_ir::{Op, Type};
    ///
    /// assert!(Op::ZExt.can_cast(Type::I8, Type::I32));
    /// assert!(!Op::BitCast.can_cast(Type::PTR, Type::I64));
    /// ```
    #[inline]
    pub fn can_cast(self, from: Type, to: Type) -> bool {
        if self == Op::BitCast {
            return can_bitcast(from, to);
        }
        if self == Op::ByteCast {
            return can_cast_bytes(from, to);
        }
        from.same_shape(to)
            && match self {
                Op::Trunc => from.is_int() && to.is_int() && from.width() > to.width(),
                Op::ZExt | Op::SExt => from.is_int() && to.is_int() && from.width() < to.width(),
                Op::FPToUI | Op::FPToSI => from.is_float() && to.is_int(),
                Op::UIToFP | Op::SIToFP => from.is_int() && to.is_float(),
                Op::FPTrunc => from.is_float() && to.is_float() && from.width() > to.width(),
                Op::FPExt => from.is_float() && to.is_float() && from.width() < to.width(),
                Op::PtrToInt | Op::PtrToAddr => from.is_ptr() && to.is_int(),
                Op::IntToPtr => from.is_int() && to.is_ptr(),
                Op::AddrSpaceCast => {
                    from.is_ptr() && to.is_ptr() && from.address_space() != to.address_space()
                }
                _ => false,
            }
    }
}

#[inline]
fn can_bitcast(from: Type, to: Type) -> bool {
    from.is_scalable() == to.is_scalable()
        && if from.is_ptr() {
            from.address_space() == to.address_space()
                && from.lanes().unwrap_or(1) == to.lanes().unwrap_or(1)
        } else {
            from.total_bits() == to.total_bits() && from.width() != 0
        }
}

/// LLVM lets any pointers become any bytes, as it checks casts without the layout.
fn can_cast_bytes(from: Type, to: Type) -> bool {
    let bits =
        |ty: Type| u64::from(ty.width() + ty.byte_width()) * u64::from(ty.lanes().unwrap_or(1));
    (from.is_byte() || to.is_byte())
        && (from.is_ptr()
            || to.is_ptr()
            || from.is_scalable() == to.is_scalable() && bits(from) == bits(to))
}

impl TypePool {
    /// [`Type::matches`], also for the typed pointers inside arrays and structs.
    #[inline]
    pub fn matches(&self, a: Type, b: Type) -> bool {
        a.matches(b) || self.members_match(a, b)
    }

    #[cold]
    fn members_match(&self, a: Type, b: Type) -> bool {
        use Compound::{Array, Struct};
        let (mut work, mut seen) = (vec![(a, b)], FxHashSet::default());
        while let Some((a, b)) = work.pop() {
            if a.matches(b) || !seen.insert((a, b)) {
                continue;
            }
            let (Kind::Compound(a), Kind::Compound(b)) = (a.kind(), b.kind()) else { return false };
            match (self.entry(a), self.entry(b)) {
                (Array { len, element: a }, Array { len: other, element: b }) if len == other => {
                    work.push((*a, *b));
                }
                (Struct { fields: a, packed }, Struct { fields: b, packed: other })
                    if packed == other && a.len() == b.len() =>
                {
                    work.extend(a.iter().copied().zip(b.iter().copied()));
                }
                _ => return false,
            }
        }
        true
    }

    /// Whether a type has a size, judging by its outermost part.
    #[inline(always)]
    pub(crate) fn is_sized(&self, ty: Type) -> bool {
        ty.is_primitive()
            || !matches!(
                self.get(ty),
                None | Some(Compound::Named { .. } | Compound::Function { .. })
            )
    }

    /// Whether fast-math flags may stand on a result: floats, or an aggregate that starts so.
    pub(crate) fn holds_floats(&self, ty: Type) -> bool {
        let first_member = |ty: &Type| match ty.kind() {
            Kind::Compound(id) => match self.entry(id) {
                Compound::Array { element, .. } => Some(*element),
                Compound::Struct { fields, .. } => fields.first().copied(),
                _ => None,
            },
            _ => None,
        };
        std::iter::successors(Some(ty), first_member).any(Type::is_float)
    }

    /// Whether a `bitcast` that involves `x86_mmx`, `x86_amx` or a target type keeps the size.
    #[cold]
    pub(crate) fn can_bitcast_target(&self, from: Type, to: Type) -> bool {
        let bits = |ty: Type| match self.get(ty) {
            Some(Compound::Target { spelling }) => Some(match &**spelling {
                b"x86_mmx" => 64,
                b"x86_amx" => 8192,
                _ => 0,
            }),
            _ if ty == Type::TOKEN => Some(0),
            _ => (ty.width() != 0 && !ty.is_scalable()).then(|| ty.total_bits()),
        };
        bits(from).is_some() && bits(from) == bits(to)
    }
}
