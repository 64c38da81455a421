//! Types as small `Copy` values.

use std::fmt;

use crate::FloatFormat;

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
    /// This many raw bits, each of which may be poison or part of a pointer.
    Byte(u32),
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
pub struct Type(u64);

// A type is one word, so that it travels in a register. From the lowest bit up it has a payload (a
// width, a format or an address space), a tag, three flags, and the number of lanes. A type in a
// pool has fewer bits for its lanes, and its id above them; a compound's id goes on in its payload.
const PAYLOAD: u64 = (1 << 24) - 1;
const TAG: u64 = 7 << 24;
const POOLED: u64 = 1 << 27;
const VECTOR: u64 = 1 << 28;
const SCALABLE: u64 = 1 << 29;
const LANES_SHIFT: u32 = 30;
const ID_SHIFT: u32 = 40;
const ID: u64 = u64::MAX << ID_SHIFT;

const VOID: u64 = 0;
const INT: u64 = 1 << 24;
const FLOAT: u64 = 2 << 24;
const PTR: u64 = 3 << 24;
const BYTE: u64 = 4 << 24;
const LABEL: u64 = 5 << 24;
const TOKEN: u64 = 6 << 24;
const METADATA: u64 = TOKEN | 1;
const COMPOUND: u64 = 7 << 24;

#[expect(missing_docs, reason = "each is the LLVM type of that name")]
impl Type {
    pub const VOID: Self = Self(VOID);
    pub const LABEL: Self = Self(LABEL);
    pub const TOKEN: Self = Self(TOKEN);
    pub const METADATA: Self = Self(METADATA);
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
    pub const MAX_ADDRESS_SPACE: u32 = PAYLOAD as u32;
    /// The most lanes in a vector of target types, or of pointers that keep their pointee.
    pub const MAX_POOLED_LANES: u32 = (1 << (ID_SHIFT - LANES_SHIFT)) - 1;

    #[inline]
    const fn payload(self) -> u32 {
        (self.0 & PAYLOAD) as u32
    }

    /// The bits that say whether this is a vector, and of how many lanes.
    #[inline]
    const fn shape_mask(self) -> u64 {
        let mask = u64::MAX << LANES_SHIFT | VECTOR | SCALABLE;
        if self.0 & POOLED == 0 { mask } else { mask & !ID }
    }

    #[inline]
    const fn shape(self) -> u64 {
        self.0 & self.shape_mask()
    }

    #[inline]
    const fn with_shape(self, shape: u64) -> Self {
        let element = if shape & ID == 0 { self.element() } else { self.element().opaque() };
        Self(element.0 | shape)
    }

    /// Whether the type has an entry in a pool.
    #[inline]
    pub(crate) const fn is_pooled(self) -> bool {
        self.0 & POOLED != 0
    }

    /// The type without its entry in a pool.
    #[inline]
    const fn opaque(self) -> Self {
        if self.0 & POOLED == 0 { self } else { Self(self.0 & !(ID | POOLED)) }
    }

    /// An integer type.
    ///
    /// # Panics
    /// If `width` is zero or over [`Type::MAX_WIDTH`].
    #[inline]
    pub const fn int(width: u32) -> Self {
        assert!(width >= 1 && width <= Self::MAX_WIDTH, "an integer type has 1 to 8388608 bits");
        Self(INT | width as u64)
    }

    /// A byte type, such as `b64`.
    ///
    /// # Panics
    /// If `width` is zero or over [`Type::MAX_WIDTH`].
    pub const fn byte(width: u32) -> Self {
        Self(Self::int(width).0 ^ INT | BYTE)
    }

    /// A float type.
    #[inline]
    pub const fn float(format: FloatFormat) -> Self {
        Self(FLOAT | format as u64)
    }

    /// An opaque pointer type.
    ///
    /// # Panics
    /// If `address_space` is over [`Type::MAX_ADDRESS_SPACE`].
    #[inline]
    pub const fn ptr(address_space: u32) -> Self {
        assert!(address_space <= Self::MAX_ADDRESS_SPACE, "an address space has 24 bits");
        Self(PTR | address_space as u64)
    }

    /// A pointer as LLVM 14 spells it; `pointee` is a [`Compound::Pointee`](crate::Compound).
    pub(crate) const fn typed_ptr(address_space: u32, pointee: CompoundId) -> Self {
        let opaque = Self::ptr(address_space);
        if pointee.0 > PAYLOAD as u32 {
            opaque
        } else {
            Self(opaque.0 | POOLED | (pointee.0 as u64) << ID_SHIFT)
        }
    }

    pub(crate) const fn compound(id: CompoundId) -> Self {
        Self(COMPOUND | POOLED | (id.0 as u64) << ID_SHIFT | id.0 as u64 >> 24)
    }

    /// A fixed vector of this type's element; the element itself if `lanes` is zero.
    #[inline]
    pub const fn vector(self, lanes: u32) -> Self {
        self.with_shape(if lanes == 0 { 0 } else { VECTOR | (lanes as u64) << LANES_SHIFT })
    }

    /// A scalable vector of this type's element, with `lanes` times `vscale` lanes.
    pub const fn scalable_vector(self, lanes: u32) -> Self {
        Self(self.vector(lanes).0 | if lanes > 0 { SCALABLE } else { 0 })
    }

    /// What the type is; for a vector, what each lane is.
    #[inline]
    pub fn kind(self) -> Kind {
        let payload = self.payload();
        match self.0 & TAG {
            INT => Kind::Int(payload),
            FLOAT => Kind::Float(FloatFormat::ALL[payload as usize]),
            PTR => Kind::Ptr(payload),
            LABEL => Kind::Label,
            BYTE => Kind::Byte(payload),
            TOKEN if payload == 0 => Kind::Token,
            TOKEN => Kind::Metadata,
            _ => self.compound_id().map_or(Kind::Void, Kind::Compound),
        }
    }

    /// The type of each lane; a scalar's own type.
    #[inline]
    pub const fn element(self) -> Self {
        Self(self.0 & !self.shape_mask())
    }

    /// `element` in this type's shape: a scalar, or a vector with the same lanes.
    #[inline]
    pub const fn with_element(self, element: Self) -> Self {
        element.with_shape(self.shape())
    }

    /// Integers of `width` bits in this type's shape.
    #[inline]
    pub const fn with_width(self, width: u32) -> Self {
        self.with_element(Self::int(width))
    }

    /// The number of lanes of a vector; for a scalable one, when `vscale` is one.
    #[inline]
    pub const fn lanes(self) -> Option<u32> {
        if self.is_vector() { Some((self.shape() >> LANES_SHIFT) as u32) } else { None }
    }

    /// Whether this is a fixed or scalable vector.
    #[inline]
    pub const fn is_vector(self) -> bool {
        self.0 & VECTOR != 0
    }

    /// Whether this is a scalable vector.
    #[inline]
    pub const fn is_scalable(self) -> bool {
        self.0 & SCALABLE != 0
    }

    /// Whether both are scalars, or vectors with the same lanes.
    #[inline]
    pub const fn same_shape(self, other: Self) -> bool {
        self.shape() == other.shape()
    }

    /// Whether this is an integer or a vector of them.
    #[inline]
    pub const fn is_int(self) -> bool {
        self.0 & TAG == INT
    }

    /// Whether this is `i1` or a vector of it.
    #[inline]
    pub const fn is_bool(self) -> bool {
        self.0 & (TAG | PAYLOAD) == INT | 1
    }

    /// Whether this is a float or a vector of them.
    #[inline]
    pub const fn is_float(self) -> bool {
        self.0 & TAG == FLOAT
    }

    /// Whether this is a pointer or a vector of them.
    #[inline]
    pub const fn is_ptr(self) -> bool {
        self.0 & TAG == PTR
    }

    /// Whether this is a byte type or a vector of them.
    #[inline]
    pub const fn is_byte(self) -> bool {
        self.0 & TAG == BYTE
    }

    /// The bits in each lane of a byte type; zero for any other type. [`Type::width`] is zero for
    /// bytes, so that nothing takes them for a number.
    pub const fn byte_width(self) -> u32 {
        if self.is_byte() { self.payload() } else { 0 }
    }

    /// Whether this is an integer, a float, a pointer, a byte type or a vector of them.
    #[inline]
    pub(crate) const fn is_primitive(self) -> bool {
        matches!(self.0 & TAG, INT..=BYTE)
    }

    /// The entry of a compound type in its pool.
    #[inline]
    pub(crate) const fn compound_id(self) -> Option<CompoundId> {
        let id = CompoundId((self.0 >> ID_SHIFT) as u32 | self.payload() << 24);
        if self.0 & TAG == COMPOUND { Some(id) } else { None }
    }

    /// The format of a float or of a vector's floats.
    #[inline]
    pub fn float_format(self) -> Option<FloatFormat> {
        FloatFormat::ALL.get((self.0 & (TAG | PAYLOAD) ^ FLOAT) as usize).copied()
    }

    /// The address space of a pointer or of a vector's pointers.
    #[inline]
    pub const fn address_space(self) -> Option<u32> {
        if self.is_ptr() { Some(self.payload()) } else { None }
    }

    /// The pool entry that spells a typed pointer's pointee.
    pub const fn pointee(self) -> Option<CompoundId> {
        if self.is_ptr() && self.0 & POOLED != 0 {
            Some(CompoundId((self.0 >> ID_SHIFT) as u32))
        } else {
            None
        }
    }

    /// The bits in each lane of an integer or float type; zero for any other type.
    #[inline]
    pub fn width(self) -> u32 {
        match self.0 & TAG {
            INT => self.payload(),
            _ => self.float_format().map_or(0, FloatFormat::bits),
        }
    }

    /// The bits in all lanes of an integer or float type; zero for any other type.
    #[inline]
    pub fn total_bits(self) -> u64 {
        u64::from(self.width()) * u64::from(self.lanes().unwrap_or(1))
    }

    /// Whether the types are equal but for what typed pointers point to.
    #[inline]
    pub fn matches(self, other: Self) -> bool {
        self == other || self.is_ptr() && self.opaque() == other.opaque()
    }
}

/// LLVM's spelling, but for what needs a pool: compound types are elided and pointers opaque.
impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_vector() {
            let vscale = if self.is_scalable() { "vscale x " } else { "" };
            return write!(f, "<{vscale}{} x {}>", self.lanes().unwrap_or(0), self.element());
        }
        match self.kind() {
            Kind::Void => f.write_str("void"),
            Kind::Int(width) => write!(f, "i{width}"),
            Kind::Byte(width) => write!(f, "b{width}"),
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
