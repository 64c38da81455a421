//! LLVM 22's table of the cast pairs that one cast can replace.

use std::cmp::Ordering;

use castopt_ir::{DataLayout, Op, Type};

/// How a pair of cast opcodes folds, before their types are looked at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PairCase {
    /// The first cast's result cannot be the second's operand.
    Illegal,
    /// No one cast does the same.
    Never,
    /// The first cast alone will do.
    First,
    /// The second cast alone will do.
    Second,
    /// The first will do if the second, a `bitcast`, is between scalar integers.
    FirstIfInt,
    /// The first will do if the second, a `bitcast`, keeps its type.
    FirstIfNoOp,
    /// The second will do if the first, a `bitcast`, is between scalar integers.
    SecondIfInt,
    /// An extension and a truncation: whichever goes further, or nothing.
    Resize,
    /// A zero-extended value is not negative, so `sitofp` becomes `uitofp`.
    Unsigned,
    /// A pointer through an integer that holds all of it: nothing.
    ViaInt,
    /// An integer through a pointer that loses none of its bits: `zext`, `trunc` or nothing.
    ViaPointer,
    /// Two changes of address space: one, or nothing.
    ViaSpace,
}

impl PairCase {
    /// The case of two cast opcodes; `Illegal` if either is not a cast.
    pub fn of(first: Op, second: Op) -> Self {
        MATRIX
            .get(first as usize)
            .and_then(|row| row.get(second as usize))
            .map_or(Self::Illegal, |&case| case)
    }
}

/// A row for each first cast and a column for each second, in the order of [`Op::CASTS`].
#[rustfmt::skip]
const MATRIX: [[PairCase; 14]; 14] = {
    use PairCase::{First, FirstIfInt, FirstIfNoOp, Resize, Second, SecondIfInt, Unsigned, ViaInt, ViaPointer, ViaSpace};
    const __: PairCase = PairCase::Illegal;
    const NO: PairCase = PairCase::Never;
    [
     //  trunc        zext         sext         fptoui  fptosi  uitofp       sitofp       fptrunc fpext   ptrtoint    ptrtoaddr   inttoptr     bitcast      addrspacecast
        [First,       NO,          NO,          __,     __,     NO,          NO,          __,     __,     __,         __,         NO,          FirstIfInt,  __      ], // trunc
        [Resize,      First,       First,       __,     __,     Second,      Unsigned,    __,     __,     __,         __,         Second,      FirstIfInt,  __      ], // zext
        [Resize,      NO,          First,       __,     __,     NO,          Second,      __,     __,     __,         __,         NO,          FirstIfInt,  __      ], // sext
        [NO,          NO,          NO,          __,     __,     NO,          NO,          __,     __,     __,         __,         NO,          FirstIfInt,  __      ], // fptoui
        [NO,          NO,          NO,          __,     __,     NO,          NO,          __,     __,     __,         __,         NO,          FirstIfInt,  __      ], // fptosi
        [__,          __,          __,          NO,     NO,     __,          __,          NO,     NO,     __,         __,         __,          FirstIfNoOp, __      ], // uitofp
        [__,          __,          __,          NO,     NO,     __,          __,          NO,     NO,     __,         __,         __,          FirstIfNoOp, __      ], // sitofp
        [__,          __,          __,          NO,     NO,     __,          __,          NO,     NO,     __,         __,         __,          FirstIfNoOp, __      ], // fptrunc
        [__,          __,          __,          Second, Second, __,          __,          Resize, Second, __,         __,         __,          FirstIfNoOp, __      ], // fpext
        [First,       NO,          NO,          __,     __,     NO,          NO,          __,     __,     __,         __,         ViaInt,      FirstIfInt,  __      ], // ptrtoint
        [NO,          NO,          NO,          __,     __,     NO,          NO,          __,     __,     __,         __,         NO,          FirstIfInt,  __      ], // ptrtoaddr
        [__,          __,          __,          __,     __,     __,          __,          __,     __,     ViaPointer, ViaPointer, __,          First,       NO      ], // inttoptr
        [SecondIfInt, SecondIfInt, SecondIfInt, NO,     NO,     SecondIfInt, SecondIfInt, NO,     NO,     Second,     Second,     SecondIfInt, First,       Second  ], // bitcast
        [__,          __,          __,          __,     __,     __,          __,          __,     __,     NO,         NO,         __,          First,       ViaSpace], // addrspacecast
    ]
};

/// The one cast from `source` to `result` that replaces `first` (to `middle`) and then `second`.
///
/// The answers are exactly those of LLVM 22's `CastInst::isEliminableCastPair`. A `bitcast` to the
/// same type means that no cast is needed. Round trips between pointers and integers need a
/// `layout`. The table knows nothing of context: the [`Optimizer`](crate::Optimizer) declines
/// answers that would change a pointer's provenance or depend on the float environment.
///
/// ```
/// use castopt_ir::{Op, Type};
/// use castopt_passes::is_eliminable_cast_pair;
///
/// let pair = |first, second| is_eliminable_cast_pair(first, second, Type::I8, Type::I16, Type::I32, None);
/// assert_eq!(pair(Op::ZExt, Op::SExt), Some(Op::ZExt));
/// assert_eq!(pair(Op::SExt, Op::ZExt), None);
/// ```
pub fn is_eliminable_cast_pair(
    first: Op,
    second: Op,
    source: Type,
    middle: Type,
    result: Type,
    layout: Option<&DataLayout>,
) -> Option<Op> {
    // A bitcast between a scalar and a vector merges only with another bitcast.
    let reshapes =
        source.is_vector() != middle.is_vector() || middle.is_vector() != result.is_vector();
    if reshapes && first != second {
        return None;
    }
    let is_scalar_int = |ty: Type| ty.is_int() && !ty.is_vector();
    let resize = |wider, narrower| match source.width().cmp(&result.width()) {
        Ordering::Less => Some(wider),
        Ordering::Greater => Some(narrower),
        // `half` and `bfloat` have one width, and no cast converts between them.
        Ordering::Equal => (source == result).then_some(Op::BitCast),
    };
    match PairCase::of(first, second) {
        PairCase::Illegal | PairCase::Never => None,
        PairCase::First => Some(first),
        PairCase::Second => Some(second),
        PairCase::FirstIfInt => is_scalar_int(result).then_some(first),
        PairCase::FirstIfNoOp => (middle == result).then_some(first),
        PairCase::SecondIfInt => is_scalar_int(source).then_some(second),
        PairCase::Resize => resize(first, second),
        PairCase::Unsigned => Some(Op::UIToFP),
        PairCase::ViaInt => {
            let space =
                source.address_space().filter(|&space| result.address_space() == Some(space))?;
            (middle.width() >= layout?.pointer(space).bits).then_some(Op::BitCast)
        }
        PairCase::ViaPointer => {
            let pointer = layout?.pointer(middle.address_space()?);
            let kept = if second == Op::PtrToAddr { pointer.index_bits } else { pointer.bits };
            resize(Op::ZExt, Op::Trunc).filter(|_| kept >= source.width().min(result.width()))
        }
        PairCase::ViaSpace if source.address_space() == result.address_space() => Some(Op::BitCast),
        PairCase::ViaSpace => Some(Op::AddrSpaceCast),
    }
}
