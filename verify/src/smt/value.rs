//! One lane as terms.

use castopt_ir::{DataLayout, Float, FloatFormat, Scalar, Type};

use super::term::{Head, Sort, Term, Terms, float_shape};
use crate::shape;

/// The width of the number that tells the objects of two pointers apart. Zero is no one object.
pub(super) const ORIGIN_BITS: u32 = 8;

/// A scalar, or one lane of a vector or aggregate. The terms that do not apply to it are `false`.
#[derive(Clone, Copy)]
pub(super) struct Lane<'t> {
    /// The bits of an integer or pointer, or the number that a float is.
    pub value: Term<'t>,
    pub poison: Term<'t>,
    /// For a pointer, its origin. For a float, its bits if it is a NaN, of which SMT has just one.
    pub extra: Term<'t>,
    /// Whether a NaN's sign was left open by the arithmetic that made it.
    pub any_sign: Term<'t>,
    /// Whether its payload was. It can then be signalling only if `extra` is.
    pub any_payload: Term<'t>,
    /// Whether `extra` holds the bits of a float even when it is no NaN.
    pub has_bits: bool,
}

/// The float with these bits. The x87 encodings that are not numbers are NaNs, as on the hardware.
fn float_from_bits(format: FloatFormat, bits: Term<'_>) -> Term<'_> {
    let (exponent, significand) = float_shape(format);
    let operator = format!("(_ to_fp {exponent} {significand})");
    let convert = |packed| bits.terms.apply(&operator, &[packed], Sort::Float(format));
    if format != FloatFormat::X86Fp80 {
        return convert(bits);
    }
    let is_ordinary = bits.extract(64, 15).is_zero().equals(!bits.bit(63));
    convert(
        is_ordinary.then(
            bits.extract(64, 16).concat(bits.extract(0, 63)),
            bits.literal(-1).extract(0, 79),
        ),
    )
}

/// The number that a float constant is.
pub(super) fn float_literal(terms: &Terms, x: Float) -> Term<'_> {
    float_from_bits(x.format(), terms.int(&x.to_bit_pattern()))
}

impl<'t> Lane<'t> {
    /// An integer.
    pub fn new(value: Term<'t>, poison: Term<'t>) -> Self {
        let no = value.terms.bool(false);
        Self { value, poison, extra: no, any_sign: no, any_payload: no, has_bits: false }
    }

    /// The lane of type `ty` with these bits; a pointer belongs to no one object.
    pub fn from_bits(ty: Type, bits: Term<'t>, poison: Term<'t>) -> Self {
        let lane = Self::new(bits, poison);
        match ty.float_format() {
            Some(format) => {
                Self { value: float_from_bits(format, bits), extra: bits, has_bits: true, ..lane }
            }
            None if ty.is_ptr() => Self { extra: bits.terms.number(ORIGIN_BITS, 0), ..lane },
            None => lane,
        }
    }

    /// A lane of type `ty` whose bits, and origin if it has one, `variable` gives.
    pub fn unknown(
        layout: &DataLayout,
        ty: Type,
        poison: Term<'t>,
        mut variable: impl FnMut(&str, Sort) -> Term<'t>,
    ) -> Self {
        let lane = Self::from_bits(
            ty,
            variable("bits", Sort::Bits(shape::lane_width(layout, ty))),
            poison,
        );
        if ty.is_ptr() {
            Self { extra: variable("origin", Sort::Bits(ORIGIN_BITS)), ..lane }
        } else {
            lane
        }
    }

    /// The lane, perhaps poison, that both functions know by `name`.
    pub fn shared(terms: &'t Terms, layout: &DataLayout, ty: Type, name: &str) -> Self {
        let variable = |part: &str, sort| terms.unknown(&format!("{name} {part}"), &[], sort);
        Self::unknown(layout, ty, variable("poison", Sort::Bool), variable)
    }

    /// A constant other than undef.
    pub fn constant(terms: &'t Terms, layout: &DataLayout, ty: Type, scalar: &Scalar) -> Self {
        let width = shape::lane_width(layout, ty);
        let bits =
            scalar.to_bits(width).map_or_else(|| terms.number(width, 0), |bits| terms.int(&bits));
        Self::from_bits(ty, bits, terms.bool(*scalar == Scalar::Poison))
    }

    /// The bits that a `bitcast` or a `store` sees.
    pub fn bits(self) -> Term<'t> {
        let Sort::Float(format) = self.value.sort() else { return self.value };
        if self.has_bits {
            return self.extra;
        }
        let (exponent, significand) = float_shape(format);
        let mut bits =
            self.value.terms.make(Head::BitsOf, &[self.value], Sort::Bits(exponent + significand));
        if format == FloatFormat::X86Fp80 {
            let integer_bit = (!bits.extract(63, 15).is_zero()).to_bit();
            bits = bits.extract(63, 16).concat(integer_bit).concat(bits.extract(0, 63));
        }
        self.value.is_nan().then(self.extra, bits)
    }

    pub fn terms(self) -> [Term<'t>; 5] {
        [self.value, self.poison, self.extra, self.any_sign, self.any_payload]
    }

    pub fn with_terms(self, [value, poison, extra, any_sign, any_payload]: [Term<'t>; 5]) -> Self {
        Self { value, poison, extra, any_sign, any_payload, ..self }
    }

    /// This lane, but poison also where `condition` holds.
    pub fn poisoned_if(self, condition: Term<'t>) -> Self {
        Self { poison: self.poison | condition, ..self }
    }

    /// `yes` where `condition` holds, else `no`.
    pub fn choose(condition: Term<'t>, yes: Self, no: Self) -> Self {
        let terms =
            std::array::from_fn(|index| condition.then(yes.terms()[index], no.terms()[index]));
        Self { has_bits: yes.has_bits && no.has_bits, ..yes.with_terms(terms) }
    }

    /// Whether `other` may stand where this lane stood.
    pub fn allows(self, other: Self) -> Term<'t> {
        let (mine, theirs) = (self.extra, other.extra);
        let same = match self.value.sort() {
            Sort::Float(_) if self.has_bits && other.has_bits => mine.equals(theirs),
            Sort::Float(format) => {
                let is_quiet = |bits: Term<'t>| bits.bit(format.precision() - 2);
                let any_payload = self.any_payload & (is_quiet(theirs) | !is_quiet(mine));
                let payload = |bits: Term<'t>| bits.extract(0, bits.width() - 1);
                let same_nan = (self.any_sign | mine.is_negative().equals(theirs.is_negative()))
                    & (any_payload | payload(mine).equals(payload(theirs)));
                self.value.equals(other.value) & (!self.value.is_nan() | same_nan)
            }
            _ => self.value.equals(other.value) & mine.equals(theirs),
        };
        self.poison | !other.poison & same
    }
}
