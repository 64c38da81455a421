//! The operators of SMT-LIB, and a few that are made of them, as methods of a term.

use std::ops;

use castopt_ir::Int;

use super::term::{Sort, Term};

impl Term<'_> {
    /// A binary operator whose result has the sort of its arguments.
    pub fn op(self, operator: &str, other: Self) -> Self {
        if operator == "bvsub" && self.literal_ones() == Some(0) {
            return other.negative();
        }
        self.terms.apply(operator, &[self, other], self.sort())
    }

    /// Zero minus this. z3 makes a product with -1 of `bvneg`, and can be very slow on that.
    pub fn negative(self) -> Self {
        self.map("bvnot").op("bvadd", self.literal(1))
    }

    /// A unary operator whose result has the sort of its argument.
    pub fn map(self, operator: &str) -> Self {
        self.terms.apply(operator, &[self], self.sort())
    }

    /// A binary predicate.
    pub fn test(self, operator: &str, other: Self) -> Self {
        self.terms.apply(operator, &[self, other], Sort::Bool)
    }

    /// A unary predicate.
    pub fn has(self, property: &str) -> Self {
        self.terms.apply(property, &[self], Sort::Bool)
    }

    pub fn equals(self, other: Self) -> Self {
        self.test("=", other)
    }

    /// `value` at this bit-vector's width.
    pub fn literal(self, value: i128) -> Self {
        self.terms.int(&Int::signed(self.width(), value))
    }

    pub fn is_zero(self) -> Self {
        self.equals(self.literal(0))
    }

    pub fn is_nan(self) -> Self {
        self.has("fp.isNaN")
    }

    pub fn less(self, other: Self, signed: bool) -> Self {
        self.test(if signed { "bvslt" } else { "bvult" }, other)
    }

    pub fn then(self, yes: Self, no: Self) -> Self {
        self.terms.apply("ite", &[self, yes, no], yes.sort())
    }

    /// `count` bits, from bit `low` up.
    pub fn extract(self, low: u32, count: u32) -> Self {
        if count == self.width() {
            return self;
        }
        self.terms.apply(
            &format!("(_ extract {} {low})", low + count - 1),
            &[self],
            Sort::Bits(count),
        )
    }

    /// Whether bit `index` is set.
    pub fn bit(self, index: u32) -> Self {
        self.extract(index, 1).equals(self.terms.number(1, 1))
    }

    pub fn is_negative(self) -> Self {
        self.bit(self.width() - 1)
    }

    /// A truth value as one bit.
    pub fn to_bit(self) -> Self {
        self.then(self.terms.number(1, 1), self.terms.number(1, 0))
    }

    /// This above `low`.
    pub fn concat(self, low: Self) -> Self {
        self.terms.apply("concat", &[self, low], Sort::Bits(self.width() + low.width()))
    }

    /// Truncated, or extended with its sign or with zeros.
    pub fn resize(self, width: u32, signed: bool) -> Self {
        if width <= self.width() {
            return self.extract(0, width);
        }
        let kind = if signed { "sign_extend" } else { "zero_extend" };
        self.terms.apply(
            &format!("(_ {kind} {})", width - self.width()),
            &[self],
            Sort::Bits(width),
        )
    }

    /// Whether truncating to `width` and extending again gives the value back.
    pub fn fits(self, width: u32, signed: bool) -> Self {
        self.resize(width.min(self.width()), signed).resize(self.width(), signed).equals(self)
    }

    /// Whether `bvadd`, `bvsub` or `bvmul` wraps.
    pub fn overflows(self, operator: &str, other: Self, signed: bool) -> Self {
        let wide = self.width() + if operator == "bvmul" { self.width() } else { 1 };
        !self
            .resize(wide, signed)
            .op(operator, other.resize(wide, signed))
            .fits(self.width(), signed)
    }
}

impl ops::Not for Term<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self.map("not")
    }
}

impl ops::BitAnd for Term<'_> {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        self.op("and", other)
    }
}

impl ops::BitOr for Term<'_> {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        self.op("or", other)
    }
}
