//! Types as small `Copy` values.

use std::fmt;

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

/// An entry in a [`TypePool`](crate::TypePool).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CompoundId(pub(crate) u32);

/// What a type is, or what each lane is if it is a vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// No value.
    Void,
    /// An integer of this many bits.
    Int(u32),
    /// A float.
    Float(FloatFormat),
    /// A pointer into this address space.
    Ptr(u32),
    /// A block.
    Label,
    /// A token.
    Token,
    /// A metadata argument.
    Metadata,
    /// An array, struct, function or target type.
    Compound(CompoundId),
}

/// The type of a value.
///
/// `==` is exact: it tells `i8*` from `i32*`, so a value may always replace one of an equal type.
/// [`Type::matches`] is the looser test that decides whether a use is valid.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Type {
    /// A tag in the top byte and its payload below, so that comparing types is cheap.
    element: u32,
    /// Zero for a scalar.
    lanes: u32,
    /// One more than the id of a compound type or of a typed pointer's pointee; else zero.
    pooled: u32,
}

const PAYLOAD: u32 = (1 << 24) - 1;
const SCALABLE: u32 = 1 << 31;
const TAG: u32 = !(PAYLOAD | SCALABLE);
const VOID: u32 = 0;
const INT: u32 = 1 << 24;
const FLOAT: u32 = 2 << 24;
const PTR: u32 = 3 << 24;
const LABEL: u32 = 4 << 24;
const TOKEN: u32 = 5 << 24;
const METADATA: u32 = 6 << 24;
const COMPOUND: u32 = 7 << 24;

#[expect(missing_docs, reason = "each is the LLVM type of that name")]
impl Type {
    pub const VOID: Self = Self::scalar(VOID);
    pub const LABEL: Self = Self::scalar(LABEL);
    pub const TOKEN: Self = Self::scalar(TOKEN);
    pub const METADATA: Self = Self::scalar(METADATA);
    pub const I1: Self = Self::int(1);
    pub const I8: Self = Self::int(8);
    pub const I16: Self = Self::int(16);
    pub const I32: Self = Self::int(32);
    pub const I64: Self = Self::int(64);
    pub const I128: Self = Self::int(128);
    pub const HALF: Self = Self::float(FloatFormat::Half);
    pub const BFLOAT: Self = Self::float(FloatFormat::BFloat);
    pub const FLOAT: Self = Self::float(FloatFormat::Float);
    pub const DOUBLE: Self = Self::float(FloatFormat::Double);
    pub const PTR: Self = Self::ptr(0);
}

impl Type {
    /// The widest integer that LLVM allows.
    pub const MAX_WIDTH: u32 = 1 << 23;
    /// The highest address space that LLVM allows.
    pub const MAX_ADDRESS_SPACE: u32 = PAYLOAD;

    const fn scalar(element: u32) -> Self {
        Self { element, lanes: 0, pooled: 0 }
    }

    /// An integer type.
    ///
    /// # Panics
    /// If `width` is zero or over [`Type::MAX_WIDTH`].
    #[inline]
    pub const fn int(width: u32) -> Self {
        assert!(width >= 1 && width <= Self::MAX_WIDTH, "an integer type has 1 to 8388608 bits");
        Self::scalar(INT | width)
    }

    /// A float type.
    #[inline]
    pub const fn float(format: FloatFormat) -> Self {
        Self::scalar(FLOAT | format as u32)
    }

    /// An opaque pointer type.
    ///
    /// # Panics
    /// If `address_space` is over [`Type::MAX_ADDRESS_SPACE`].
    #[inline]
    pub const fn ptr(address_space: u32) -> Self {
        assert!(address_space <= Self::MAX_ADDRESS_SPACE, "an address space has 24 bits");
        Self::scalar(PTR | address_space)
    }

    /// A pointer as LLVM 14 spells it; `pointee` is a [`Compound::Pointee`](crate::Compound).
    pub(crate) const fn typed_ptr(address_space: u32, pointee: CompoundId) -> Self {
        Self { pooled: pointee.0 + 1, ..Self::ptr(address_space) }
    }

    pub(crate) const fn compound(id: CompoundId) -> Self {
        Self { element: COMPOUND, lanes: 0, pooled: id.0 + 1 }
    }

    /// A fixed vector of this type's element; the element itself if `lanes` is zero.
    #[inline]
    pub const fn vector(self, lanes: u32) -> Self {
        Self { lanes, ..self.element() }
    }

    /// A scalable vector of this type's element, with `lanes` times `vscale` lanes.
    pub const fn scalable_vector(self, lanes: u32) -> Self {
        Self { element: self.element | if lanes > 0 { SCALABLE } else { 0 }, lanes, ..self }
    }

    /// What the type is; for a vector, what each lane is.
    #[inline]
    pub fn kind(self) -> Kind {
        let payload = self.element & PAYLOAD;
        match self.element & TAG {
            INT => Kind::Int(payload),
            FLOAT => Kind::Float(FloatFormat::ALL[payload as usize]),
            PTR => Kind::Ptr(payload),
            LABEL => Kind::Label,
            TOKEN => Kind::Token,
            METADATA => Kind::Metadata,
            COMPOUND => Kind::Compound(CompoundId(self.pooled - 1)),
            _ => Kind::Void,
        }
    }

    /// The type of each lane; a scalar's own type.
    #[inline]
    pub const fn element(self) -> Self {
        Self { element: self.element & !SCALABLE, lanes: 0, pooled: self.pooled }
    }

    /// `element` in this type's shape: a scalar, or a vector with the same lanes.
    #[inline]
    pub const fn with_element(self, element: Self) -> Self {
        Self {
            element: element.element().element | self.element & SCALABLE,
            lanes: self.lanes,
            pooled: element.pooled,
        }
    }

    /// Integers of `width` bits in this type's shape.
    #[inline]
    pub const fn with_width(self, width: u32) -> Self {
        self.with_element(Self::int(width))
    }

    /// The number of lanes of a vector; for a scalable one, when `vscale` is one.
    #[inline]
    pub const fn lanes(self) -> Option<u32> {
        if self.is_vector() { Some(self.lanes) } else { None }
    }

    /// Whether this is a fixed or scalable vector.
    #[inline]
    pub const fn is_vector(self) -> bool {
        self.lanes != 0
    }

    /// Whether this is a scalable vector.
    #[inline]
    pub const fn is_scalable(self) -> bool {
        self.element & SCALABLE != 0
    }

    /// Whether both are scalars, or vectors with the same lanes.
    #[inline]
    pub const fn same_shape(self, other: Self) -> bool {
        self.lanes == other.lanes && self.is_scalable() == other.is_scalable()
    }

    /// Whether this is an integer or a vector of them.
    #[inline]
    pub const fn is_int(self) -> bool {
        self.element & TAG == INT
    }

    /// Whether this is `i1` or a vector of it.
    #[inline]
    pub const fn is_bool(self) -> bool {
        self.element & !SCALABLE == INT | 1
    }

    /// Whether this is a float or a vector of them.
    #[inline]
    pub const fn is_float(self) -> bool {
        self.element & TAG == FLOAT
    }

    /// Whether this is a pointer or a vector of them.
    #[inline]
    pub const fn is_ptr(self) -> bool {
        self.element & TAG == PTR
    }

    /// The format of a float or of a vector's floats.
    #[inline]
    pub fn float_format(self) -> Option<FloatFormat> {
        if let Kind::Float(format) = self.kind() { Some(format) } else { None }
    }

    /// The address space of a pointer or of a vector's pointers.
    #[inline]
    pub const fn address_space(self) -> Option<u32> {
        if self.is_ptr() { Some(self.element & PAYLOAD) } else { None }
    }

    /// The pool entry that spells a typed pointer's pointee.
    pub const fn pointee(self) -> Option<CompoundId> {
        if self.is_ptr() && self.pooled != 0 { Some(CompoundId(self.pooled - 1)) } else { None }
    }

    /// The bits in each lane of an integer or float type; zero for any other type.
    #[inline]
    pub fn width(self) -> u32 {
        match self.element & TAG {
            INT => self.element & PAYLOAD,
            _ => self.float_format().map_or(0, FloatFormat::bits),
        }
    }

    /// The bits in all lanes of an integer or float type; zero for any other type.
    #[inline]
    pub fn total_bits(self) -> u64 {
        u64::from(self.width()) * u64::from(self.lanes.max(1))
    }

    /// Whether the types are equal but for what typed pointers point to.
    #[inline]
    pub fn matches(self, other: Self) -> bool {
        self.element == other.element
            && self.lanes == other.lanes
            && (self.pooled == other.pooled || self.is_ptr())
    }
}

/// LLVM's spelling, but for what needs a pool: compound types are elided and pointers opaque.
impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_vector() {
            let vscale = if self.is_scalable() { "vscale x " } else { "" };
            return write!(f, "<{vscale}{} x {}>", self.lanes, self.element());
        }
        match self.kind() {
            Kind::Void => f.write_str("void"),
            Kind::Int(width) => write!(f, "i{width}"),
            Kind::Float(format) => f.write_str(format.name()),
            Kind::Ptr(0) => f.write_str("ptr"),
            Kind::Ptr(space) => write!(f, "ptr addrspace({space})"),
            Kind::Label => f.write_str("label"),
            Kind::Token => f.write_str("token"),
            Kind::Metadata => f.write_str("metadata"),
            Kind::Compound(_) => f.write_str("{...}"),
        }
    }
}

impl fmt::Debug for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
