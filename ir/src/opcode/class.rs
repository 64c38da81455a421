//! The classes of opcodes, as flags to test and as lists.

use super::Op;

macro_rules! classes {
    ($(#[doc = $doc:literal] $class:ident $list:ident,)*) => {
        #[expect(non_camel_case_types, clippy::upper_case_acronyms, reason = "it numbers the flags")]
        enum Bit {
            $($class,)*
        }

        bitflags::bitflags! {
            /// Classes of opcodes. An opcode may be in several; see [`Op::is`].
            #[derive(Clone, Copy, Debug, PartialEq, Eq)]
            pub struct Class: u32 {
                $(#[doc = $doc] const $class = 1 << Bit::$class as u32;)*
            }
        }

        impl Op {
            $(#[doc = $doc] pub const $list: &[Self] = &members::<{ count(Class::$class) }>(Class::$class);)*
        }
    };
}

classes! {
    /// The 14 casts, in LLVM's order; `op as usize` is a cast's index among them.
    CAST CASTS,
    /// `trunc`, `zext` and `sext`.
    RESIZE RESIZES,
    /// `zext` and `sext`.
    EXTENSION EXTENSIONS,
    /// `fptrunc` and `fpext`.
    FLOAT_RESIZE FLOAT_RESIZES,
    /// `fptoui` and `fptosi`.
    TO_INT TO_INTS,
    /// The conversions to an integer that saturate.
    TO_INT_SAT TO_INT_SATS,
    /// `uitofp` and `sitofp`.
    FROM_INT FROM_INTS,
    /// The casts that give a pointer's address.
    ADDRESS ADDRESSES,
    /// `add`, `sub`, `mul` and the divisions.
    ARITHMETIC ARITHMETIC,
    /// The quotients and remainders of integers.
    DIVISION DIVISIONS,
    /// `shl`, `lshr` and `ashr`.
    SHIFT SHIFTS,
    /// `and`, `or` and `xor`.
    LOGIC LOGIC,
    /// The lesser or the greater of two integers.
    MIN_MAX MIN_MAX,
    /// Sums and differences that saturate.
    SATURATING SATURATING,
    /// The funnel shifts.
    FUNNEL FUNNELS,
    /// The compares that give -1, 0 or 1.
    THREE_WAY THREE_WAYS,
    /// The binary operators on floats.
    FLOAT_ARITHMETIC FLOAT_ARITHMETIC,
    /// The lesser or the greater of two floats.
    FLOAT_MIN_MAX FLOAT_MIN_MAX,
    /// The roundings of a float to a whole number.
    ROUNDING ROUNDINGS,
    /// What may round, raise a float exception, flush a denormal or change a NaN.
    FLOAT_MATH FLOAT_MATH,
    /// What takes or gives integers as signed, whatever its flags and predicate.
    SIGNED SIGNED,
    /// The markers of a stack slot's lifetime.
    LIFETIME LIFETIMES,
    /// What copies or fills a run of bytes. The last operand says whether it is volatile.
    BULK BULK,
    /// Arithmetic that also says whether it overflowed.
    OVERFLOW OVERFLOWS,
    /// What combines the lanes of a vector into one.
    REDUCTION REDUCTIONS,
    /// What computes each lane from the same lane of its operands, and of nothing else.
    LANEWISE LANEWISE,
    /// What only gives a value, from its operands and not from memory. It may still trap.
    PURE PURE,
    /// What may have its first two operands swapped. A compare also swaps its predicate.
    COMMUTATIVE COMMUTATIVE,
    /// What gives for `(a op b) op c` the same as for `a op (b op c)`, flags aside.
    ASSOCIATIVE ASSOCIATIVE,
}

const fn count(class: Class) -> usize {
    let (mut count, mut index) = (0, 0);
    while index < Op::ALL.len() {
        count += Op::ALL[index].is(class) as usize;
        index += 1;
    }
    count
}

const fn members<const COUNT: usize>(class: Class) -> [Op; COUNT] {
    let (mut members, mut found, mut index) = ([Op::ALL[0]; COUNT], 0, 0);
    while found < COUNT {
        members[found] = Op::ALL[index];
        found += Op::ALL[index].is(class) as usize;
        index += 1;
    }
    members
}
