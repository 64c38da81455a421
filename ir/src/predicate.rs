//! The predicates of `icmp` and `fcmp`, as sets of outcomes.

use std::cmp::Ordering;

/// What a compare tests: the set of outcomes for which it is true, and how it reads its operands.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Predicate(u8);

const EQUAL: u8 = 1;
const GREATER: u8 = 2;
const LESS: u8 = 4;
const UNORDERED: u8 = 8;
const SIGNED: u8 = 16;
const FLOAT: u8 = 32;

macro_rules! predicates {
    ($($name:ident $keyword:literal = $bits:expr;)*) => {
        impl Predicate {
            $(#[doc = concat!("`", $keyword, "`.")] pub const $name: Self = Self($bits);)*

            /// Every predicate: the ten of `icmp`, then the sixteen of `fcmp`.
            pub const ALL: [Self; 26] = [$(Self::$name),*];

            /// The predicate's keyword.
            pub fn keyword(self) -> &'static str {
                match self {
                    $(Self::$name => $keyword,)*
                    _ => unreachable!("every set of outcomes that can be built has a name"),
                }
            }
        }
    };
}

predicates! {
    EQ "eq" = EQUAL;
    NE "ne" = LESS | GREATER;
    ULT "ult" = LESS;
    ULE "ule" = LESS | EQUAL;
    UGT "ugt" = GREATER;
    UGE "uge" = GREATER | EQUAL;
    SLT "slt" = SIGNED | LESS;
    SLE "sle" = SIGNED | LESS | EQUAL;
    SGT "sgt" = SIGNED | GREATER;
    SGE "sge" = SIGNED | GREATER | EQUAL;
    F_FALSE "false" = FLOAT;
    F_OEQ "oeq" = FLOAT | EQUAL;
    F_OGT "ogt" = FLOAT | GREATER;
    F_OGE "oge" = FLOAT | GREATER | EQUAL;
    F_OLT "olt" = FLOAT | LESS;
    F_OLE "ole" = FLOAT | LESS | EQUAL;
    F_ONE "one" = FLOAT | LESS | GREATER;
    F_ORD "ord" = FLOAT | LESS | GREATER | EQUAL;
    F_UNO "uno" = FLOAT | UNORDERED;
    F_UEQ "ueq" = FLOAT | UNORDERED | EQUAL;
    F_UGT "ugt" = FLOAT | UNORDERED | GREATER;
    F_UGE "uge" = FLOAT | UNORDERED | GREATER | EQUAL;
    F_ULT "ult" = FLOAT | UNORDERED | LESS;
    F_ULE "ule" = FLOAT | UNORDERED | LESS | EQUAL;
    F_UNE "une" = FLOAT | UNORDERED | LESS | GREATER;
    F_TRUE "true" = FLOAT | UNORDERED | LESS | GREATER | EQUAL;
}

impl Predicate {
    /// Whether this belongs to `fcmp`.
    #[inline]
    pub fn is_float(self) -> bool {
        self.0 & FLOAT != 0
    }

    /// Whether this orders integers as signed.
    #[inline]
    pub fn is_signed(self) -> bool {
        self.0 & SIGNED != 0
    }

    /// Whether "less" and "greater" give the same answer.
    #[inline]
    pub fn is_equality(self) -> bool {
        (self.0 & LESS == 0) == (self.0 & GREATER == 0)
    }

    /// The answer when the operands compare as `ordering`; `None` is unordered.
    #[inline]
    pub fn holds(self, ordering: Option<Ordering>) -> bool {
        let outcome = match ordering {
            Some(Ordering::Less) => LESS,
            Some(Ordering::Equal) => EQUAL,
            Some(Ordering::Greater) => GREATER,
            None => UNORDERED,
        };
        self.0 & outcome != 0
    }

    /// The predicate that gives the same answer with the operands swapped.
    pub fn swapped(self) -> Self {
        if self.is_equality() { self } else { Self(self.0 ^ (LESS | GREATER)) }
    }

    /// The predicate that gives the opposite answer.
    pub fn inverse(self) -> Self {
        Self(self.0 ^ (LESS | EQUAL | GREATER | if self.is_float() { UNORDERED } else { 0 }))
    }

    /// The `icmp` predicate with these ordered outcomes; `None` if it has none or all of them.
    pub fn to_int(self, signed: bool) -> Option<Self> {
        let outcomes = self.0 & (LESS | EQUAL | GREATER);
        let sign = if signed && !self.is_equality() { SIGNED } else { 0 };
        (outcomes != 0 && outcomes != LESS | EQUAL | GREATER).then_some(Self(outcomes | sign))
    }

    /// The `fcmp` predicate with these ordered outcomes, that answers `unordered` for a NaN.
    pub fn to_float(self, unordered: bool) -> Self {
        Self(self.0 & (LESS | EQUAL | GREATER) | FLOAT | if unordered { UNORDERED } else { 0 })
    }
}

impl std::fmt::Debug for Predicate {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.keyword())
    }
}
