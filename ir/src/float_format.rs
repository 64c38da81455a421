//! The floating-point formats.

/// A floating-point format. Folds reason about precision and exponent range, never width.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FloatFormat {
    /// IEEE binary16.
    Half,
    /// The upper half of an IEEE binary32.
    BFloat,
    /// IEEE binary32.
    Float,
    /// IEEE binary64.
    Double,
    /// The x87 extended format.
    X86Fp80,
    /// IEEE binary128.
    Fp128,
    /// The sum of two doubles, which has no fixed precision.
    PpcFp128,
}

impl FloatFormat {
    /// Every format.
    pub const ALL: [Self; 7] = [
        Self::Half,
        Self::BFloat,
        Self::Float,
        Self::Double,
        Self::X86Fp80,
        Self::Fp128,
        Self::PpcFp128,
    ];

    /// Name, size in bits, precision and largest exponent.
    const fn row(self) -> (&'static str, u32, u32, u32) {
        match self {
            Self::Half => ("half", 16, 11, 15),
            Self::BFloat => ("bfloat", 16, 8, 127),
            Self::Float => ("float", 32, 24, 127),
            Self::Double => ("double", 64, 53, 1023),
            Self::X86Fp80 => ("x86_fp80", 80, 64, 16383),
            Self::Fp128 => ("fp128", 128, 113, 16383),
            Self::PpcFp128 => ("ppc_fp128", 128, 53, 1023),
        }
    }

    /// The type's name in LLVM text.
    pub const fn name(self) -> &'static str {
        self.row().0
    }

    /// The size in bits.
    pub const fn bits(self) -> u32 {
        self.row().1
    }

    /// Significant bits, the implicit one included. For `ppc_fp128`, those it always has.
    pub const fn precision(self) -> u32 {
        self.row().2
    }

    /// The exponent of the largest finite value; the smallest normal has `1 - max_exponent`.
    pub const fn max_exponent(self) -> u32 {
        self.row().3
    }

    /// Whether the format rounds as IEEE 754 says, to a fixed precision.
    pub const fn is_ieee(self) -> bool {
        !matches!(self, Self::PpcFp128)
    }

    /// Whether every value of `other` is a value of this format.
    pub fn contains(self, other: Self) -> bool {
        self == other
            || other.is_ieee()
                && self.precision() >= other.precision()
                && self.max_exponent() >= other.max_exponent()
    }
}
