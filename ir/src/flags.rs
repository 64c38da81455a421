//! An instruction's flags, and the other one-bit facts about a value.

bitflags::bitflags! {
    /// Promises that an instruction makes; breaking one gives poison. Dropping one is always safe.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Flags: u16 {
        /// The address stays inside its object. Implies `nusw`.
        const INBOUNDS = 1 << 0;
        /// The address, unsigned, plus the offset, signed, does not wrap.
        const NUSW = 1 << 1;
        /// No unsigned wrap.
        const NUW = 1 << 2;
        /// No signed wrap.
        const NSW = 1 << 3;
        /// No nonzero bits are divided or shifted away.
        const EXACT = 1 << 4;
        /// No bit is set in both operands.
        const DISJOINT = 1 << 5;
        /// The operand is not negative.
        const NNEG = 1 << 6;
        /// The operands have the same sign.
        const SAMESIGN = 1 << 7;
        /// May be reassociated.
        const REASSOC = 1 << 8;
        /// No operand or result is a NaN.
        const NNAN = 1 << 9;
        /// No operand or result is infinite.
        const NINF = 1 << 10;
        /// The sign of a zero does not matter.
        const NSZ = 1 << 11;
        /// A division may use the reciprocal.
        const ARCP = 1 << 12;
        /// May be fused with another operation.
        const CONTRACT = 1 << 13;
        /// May be approximated.
        const AFN = 1 << 14;
    }
}

impl Flags {
    /// No flags.
    pub const NONE: Self = Self::empty();
    /// `nuw nsw`.
    pub const NO_WRAP: Self = Self::NUW.union(Self::NSW);
    /// Every fast-math flag.
    pub const FAST: Self = Self::from_bits_truncate(0x7f << 8);
    /// The flags of `getelementptr`.
    pub const ADDRESS: Self = Self::INBOUNDS.union(Self::NUSW).union(Self::NUW);

    /// Each keyword with its flags, in the order in which LLVM prints them.
    pub const KEYWORDS: [(&str, Self); 16] = [
        ("inbounds", Self::INBOUNDS),
        ("nusw", Self::NUSW),
        ("nuw", Self::NUW),
        ("nsw", Self::NSW),
        ("exact", Self::EXACT),
        ("disjoint", Self::DISJOINT),
        ("samesign", Self::SAMESIGN),
        ("fast", Self::FAST),
        ("reassoc", Self::REASSOC),
        ("nnan", Self::NNAN),
        ("ninf", Self::NINF),
        ("nsz", Self::NSZ),
        ("arcp", Self::ARCP),
        ("contract", Self::CONTRACT),
        ("afn", Self::AFN),
        ("nneg", Self::NNEG),
    ];
}

bitflags::bitflags! {
    /// What attributes, metadata and keywords other than [`Flags`] say about a value.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Marks: u8 {
        /// A volatile access.
        const VOLATILE = 1 << 0;
        /// An atomic access.
        const ATOMIC = 1 << 1;
        /// Undef or poison here is undefined behaviour.
        const NOUNDEF = 1 << 2;
        /// [`Function::range`](crate::Function::range) has a range for the value.
        const RANGED = 1 << 3;
        /// An attribute or attachment can make the value poison or inexact, such as `!range`,
        /// `!nonnull`, `!align`, `!fpmath` or `nofpclass`, so it cannot stand in for its twin.
        const ANNOTATED = 1 << 4;
        /// LLVM restricts how the value is used: `swifterror`, `inalloca`, `byval`, a `musttail` call.
        const PINNED = 1 << 5;
        /// The instruction has been changed in place, so its source text is out of date.
        const EDITED = 1 << 6;
        /// A call that LLVM refuses if its callee is a constant: it has a `ptrauth` bundle, or no
        /// `!dbg` in a function that has one.
        const INDIRECT = 1 << 7;
    }
}
