//! Sets of numbers, described well enough to say when a conversion is exact.

#[cfg(test)]
mod tests;

use castopt_ir::{Float, FloatFormat};

/// As a bound, this or its negation means that there is none.
const FAR: i128 = i128::MAX;
/// Bounds are kept up to this power of two, so that sums of them cannot overflow.
const BOUND_BITS: u32 = 125;
/// An exponent or precision beyond that of any type.
const VAST: i32 = 1 << 24;

/// What holds for every lane of a float, or of an integer read as a number, unless it is poison.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Numbers {
    /// No value is less, infinities included.
    pub min: i128,
    /// No value is greater, infinities included.
    pub max: i128,
    /// Each finite value is smaller in size than two to this power.
    pub magnitude: i32,
    /// Each finite value is a multiple of two to this power.
    pub quantum: i32,
    /// Each finite value has at most this many significant bits.
    pub precision: i32,
    /// Whether there may be a zero of either sign.
    pub zero: bool,
    pub negative_zero: bool,
    pub infinite: bool,
    pub nan: bool,
}

/// Two to the power `exponent`, less one, as a bound.
fn below_power(exponent: u32) -> i128 {
    if exponent > BOUND_BITS { FAR } else { (1 << exponent) - 1 }
}

fn bit_length(size: u128) -> i32 {
    (128 - size.leading_zeros()) as i32
}

/// The least integer from `bound` up that has at most `precision` significant bits.
fn round_up(bound: i128, precision: i32) -> i128 {
    let dropped = (bit_length(bound.unsigned_abs()) - precision.max(1)).max(0);
    if bound.abs() == FAR { bound } else { -(-bound >> dropped << dropped) }
}

impl Numbers {
    /// Every number.
    pub const ANY: Self = Self {
        min: -FAR,
        max: FAR,
        magnitude: VAST,
        quantum: -VAST,
        precision: VAST,
        zero: true,
        negative_zero: true,
        infinite: true,
        nan: true,
    };
    /// Every finite number.
    pub const FINITE: Self = Self { infinite: false, nan: false, ..Self::ANY };
    /// Every integer.
    pub const WHOLE: Self = Self { quantum: 0, negative_zero: false, ..Self::FINITE };
    /// No number.
    const NONE: Self = Self {
        min: 1 << BOUND_BITS,
        max: -1 << BOUND_BITS,
        magnitude: -VAST,
        quantum: VAST,
        precision: 0,
        zero: false,
        negative_zero: false,
        infinite: false,
        nan: false,
    };

    /// The values of an integer type.
    pub fn of_width(width: u32, signed: bool) -> Self {
        let max = below_power(width - u32::from(signed));
        let min = if signed { !max } else { 0 };
        Self { min, max, magnitude: width as i32, ..Self::WHOLE }.tightened()
    }

    /// The values of a format that rounds as IEEE 754 says.
    pub fn of_format(format: FloatFormat) -> Self {
        let (precision, top) = (format.precision() as i32, format.max_exponent() as i32);
        Self { magnitude: top + 1, quantum: 2 - top - precision, precision, ..Self::ANY }
    }

    /// One value.
    pub fn of_float(x: Float) -> Self {
        let size = if x.is_nan() {
            return Self { nan: true, ..Self::NONE };
        } else if x.is_zero() {
            return Self {
                min: 0,
                max: 0,
                zero: true,
                negative_zero: x.is_negative(),
                ..Self::NONE
            };
        } else if x.is_infinite() {
            Self { max: FAR, infinite: true, ..Self::NONE }
        } else {
            let (odd, quantum) = x.decompose();
            let (precision, magnitude) = (bit_length(odd), bit_length(odd) + quantum);
            let min = match quantum {
                ..0 => odd.unbounded_shr(quantum.unsigned_abs()) as i128,
                _ if magnitude < 127 => (odd << quantum) as i128,
                _ => FAR,
            };
            let max = min + i128::from(quantum < 0);
            Self { min, max, magnitude, quantum, precision, ..Self::NONE }.tightened()
        };
        if x.is_negative() { -size } else { size }
    }

    /// Lets each field learn from the others.
    fn tightened(mut self) -> Self {
        let clamp = |max: i128| if max > 1 << BOUND_BITS { FAR } else { max.max(Self::NONE.max) };
        (self.min, self.max) = (-clamp(self.min.saturating_neg()), clamp(self.max));
        self.magnitude = self.magnitude.clamp(-VAST, VAST);
        self.quantum = self.quantum.clamp(-VAST, VAST);
        self.infinite &= self.min == -FAR || self.max == FAR;
        if !self.infinite && self.magnitude <= BOUND_BITS as i32 {
            let ends_whole = self.quantum >= 0 || self.precision <= self.magnitude;
            let limit = below_power(self.magnitude.max(0) as u32) + i128::from(!ends_whole);
            (self.min, self.max) = (self.min.max(-limit), self.max.min(limit));
        }
        self.min = round_up(self.min, self.precision);
        self.max = -round_up(-self.max, self.precision);
        let size = self.min.abs().max(self.max.abs());
        if size != FAR {
            self.magnitude = self.magnitude.min(bit_length(size as u128));
            // A power of two at the very end takes only one bit.
            let inner = bit_length((size as u128).saturating_sub(1));
            self.precision = self.precision.min((inner - self.quantum).max(1));
        }
        self.precision = self.precision.min(self.magnitude - self.quantum).clamp(0, VAST);
        self.zero &= self.min <= 0 && self.max >= 0;
        self.negative_zero &= self.zero;
        self
    }

    /// The numbers in both sets.
    pub fn and(self, other: Self) -> Self {
        let both = Self {
            min: self.min.max(other.min),
            max: self.max.min(other.max),
            magnitude: self.magnitude.min(other.magnitude),
            quantum: self.quantum.max(other.quantum),
            precision: self.precision.min(other.precision),
            zero: self.zero && other.zero,
            negative_zero: self.negative_zero && other.negative_zero,
            infinite: self.infinite && other.infinite,
            nan: self.nan && other.nan,
        };
        both.tightened()
    }

    /// The numbers in either set.
    pub fn or(self, other: Self) -> Self {
        Self {
            min: self.min.min(other.min),
            max: self.max.max(other.max),
            magnitude: self.magnitude.max(other.magnitude),
            quantum: self.quantum.min(other.quantum),
            precision: self.precision.max(other.precision),
            zero: self.zero || other.zero,
            negative_zero: self.negative_zero || other.negative_zero,
            infinite: self.infinite || other.infinite,
            nan: self.nan || other.nan,
        }
    }

    /// Those from `min` to `max`, and any NaN.
    pub fn within(self, min: i128, max: i128) -> Self {
        self.and(Self { min, max, ..Self::ANY })
    }

    /// Whether there are no fractions.
    pub fn is_whole(self) -> bool {
        self.quantum >= 0
    }

    /// Whether the sign bit may be set.
    pub fn may_have_sign(self) -> bool {
        self.min < 0 || self.negative_zero || self.nan
    }

    /// The value, if there is just one and an integer can stand for it.
    pub fn integer(self) -> Option<i128> {
        (self.min == self.max && !self.nan && !self.negative_zero).then_some(self.min)
    }

    /// Whether each is within the range of an integer type.
    pub fn fits(self, width: u32, signed: bool) -> bool {
        let range = Self::of_width(width, signed);
        let is_small = !self.infinite && self.magnitude <= width as i32 - i32::from(signed);
        let bounded = |bound: i128, limit| bound <= limit && (bound != FAR || is_small);
        !self.nan && bounded(self.max, range.max) && bounded(-self.min, -range.min)
    }

    /// Whether each is a value of `format`.
    pub fn is_exact_in(self, format: FloatFormat) -> bool {
        let values = Self::of_format(format);
        self.precision <= values.precision
            && self.quantum >= values.quantum
            && self.magnitude <= values.magnitude
    }

    /// The results of rounding each to `format`.
    pub fn rounded(self, format: FloatFormat) -> Self {
        if self.is_exact_in(format) {
            return self;
        }
        let values = Self::of_format(format);
        let overflows = self.magnitude >= values.magnitude;
        let underflows = self.quantum < values.quantum;
        let outward = |bound| match round_up(bound, values.precision) {
            bound if bound > below_power(values.magnitude as u32) => FAR,
            bound => bound,
        };
        values.and(Self {
            min: -outward(-self.min),
            max: outward(self.max),
            magnitude: self.magnitude + 1,
            zero: self.zero || underflows,
            negative_zero: self.negative_zero || underflows && self.min < 0,
            infinite: self.infinite || overflows,
            ..self
        })
    }

    /// The numbers whose rounding to `format` may be in this set; only integers, if `whole`.
    pub fn before_rounding(self, format: FloatFormat, whole: bool) -> Self {
        // Rounding never carries a number past a value of the format, nor back from past a tie.
        let precision = format.precision() as i32;
        let outward = |bound: i128| match bound {
            FAR => FAR,
            _ => (round_up(bound + 1, precision) - i128::from(whole))
                .min(round_up(bound + 1, precision + 1)),
        };
        let magnitude = if self.infinite { VAST } else { Self::of_format(format).magnitude };
        // Beyond the largest value, the next one is infinity.
        let limit = below_power(format.max_exponent());
        let (min, max) = (-outward((-self.min).max(-limit)), outward(self.max.max(-limit)));
        Self { min, max, magnitude, infinite: self.infinite, nan: self.nan, ..Self::ANY }
    }

    /// The results of rounding each to a whole number, in any direction.
    pub fn made_whole(self) -> Self {
        let negative_zero = self.negative_zero || self.min < 0;
        let magnitude = self.magnitude.max(0) + 1;
        let whole = Self { magnitude, quantum: 0, zero: true, negative_zero, ..self };
        if self.is_whole() { self } else { whole.tightened() }
    }

    /// The integers that the finite ones become when their fractions are dropped.
    pub fn chopped(self) -> Self {
        Self { magnitude: self.magnitude.max(0), ..self.made_whole() }.and(Self::WHOLE)
    }

    /// The numbers that become one of these integers when their fractions are dropped.
    pub fn before_chopping(self, whole: bool) -> Self {
        let slack = i128::from(!whole);
        let (min, max) = (self.min.saturating_sub(slack), self.max.saturating_add(slack));
        Self { min, max, magnitude: self.magnitude.max(0), ..Self::FINITE }
    }

    /// Whether one of these integers and one of `other` are equal if their low `width` bits are.
    pub fn is_within_a_turn_of(self, other: Self, width: u32) -> bool {
        let gap = self.max.saturating_sub(other.min).max(other.max.saturating_sub(self.min));
        gap <= below_power(width.min(BOUND_BITS))
    }

    /// Their absolute values.
    pub fn abs(self) -> Self {
        let (min, max) = (self.min.max(-self.max).max(0), self.max.max(-self.min));
        Self { min, max, negative_zero: false, ..self }
    }
}

impl std::ops::Neg for Numbers {
    type Output = Self;

    fn neg(self) -> Self {
        Self { min: -self.max, max: -self.min, negative_zero: self.zero, ..self }
    }
}

/// The exact sums.
impl std::ops::Add for Numbers {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let either = self.or(other);
        let sums = Self {
            min: self.min.saturating_add(other.min),
            max: self.max.saturating_add(other.max),
            magnitude: either.magnitude + 1,
            precision: VAST,
            zero: true,
            negative_zero: self.negative_zero && other.negative_zero,
            nan: either.nan || self.infinite && other.infinite,
            ..either
        };
        sums.tightened()
    }
}

/// The exact products.
impl std::ops::Mul for Numbers {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        let either = self.or(other);
        let corners =
            [self.min, self.max].map(|a| [other.min, other.max].map(|b| a.saturating_mul(b)));
        let corners = || corners.into_iter().flatten();
        let signs_zero = |a: Self, b: Self| a.negative_zero || a.zero && b.min < 0;
        let products = Self {
            min: corners().fold(FAR, i128::min),
            max: corners().fold(-FAR, i128::max),
            magnitude: self.magnitude + other.magnitude,
            quantum: self.quantum + other.quantum,
            precision: self.precision + other.precision,
            negative_zero: signs_zero(self, other) || signs_zero(other, self),
            nan: either.nan || either.infinite && either.zero,
            ..either
        };
        products.tightened()
    }
}
