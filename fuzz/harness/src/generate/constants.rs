//! Constants on and beside the boundaries of the function's own types.

use castopt_ir::{Constant, Float, FloatFormat, Int, Kind, Range, Scalar, Type, Value};

use super::Generator;

/// Any constant.
pub(super) fn constant(g: &mut Generator, ty: Type) -> Value {
    lanes(g, ty, |g| match ty.kind() {
        Kind::Int(width) => int(g, width).into(),
        Kind::Float(format) => float(g, format).into(),
        _ => Scalar::Null,
    })
}

/// A splat of what `lane` makes, or a vector whose lanes differ or have holes.
pub(super) fn lanes(g: &mut Generator, ty: Type, lane: impl Fn(&mut Generator) -> Scalar) -> Value {
    let count = ty.lanes().filter(|_| !ty.is_scalable()).unwrap_or(1);
    let (common, is_ragged) = (lane(g), count > 1 && g.dice.one_in(3));
    let each = (0..count).map(|_| match g.dice.one_in(g.style.undef_odds) {
        true if g.dice.one_in(2) => Scalar::Undef,
        true => Scalar::Poison,
        false if is_ragged => lane(g),
        false => common.clone(),
    });
    let constant = Constant::from_lanes(&each.collect::<Vec<_>>());
    g.b.constant(ty, constant).expect("the lanes have the type")
}

/// `value`, wrapped to the type, in every lane.
pub(super) fn number(g: &mut Generator, ty: Type, value: impl Into<i128>) -> Value {
    g.b.constant(ty, Int::signed(ty.width(), value.into())).expect("the type is an integer")
}

/// A shift amount, which is seldom too large.
pub(super) fn amount(g: &mut Generator, ty: Type) -> Value {
    let width = ty.width();
    lanes(g, ty, |g| {
        let limit = if g.dice.one_in(64) { width + 1 } else { width };
        Int::new(width, (position(g, width) % limit).into()).into()
    })
}

/// A bit position up to `width`, near one of the function's widths from either end.
pub(super) fn position(g: &mut Generator, width: u32) -> u32 {
    let other = g.dice.pick(&g.style.widths);
    let near = match g.dice.below(8) {
        0 => 1,
        1 => width - 1,
        2 | 3 => other,
        4 => width.abs_diff(other),
        5 => other - 1,
        6 if g.dice.one_in(2) => other + 1,
        _ => g.dice.below(width + 1),
    };
    near % (width + 1)
}

pub(super) fn int(g: &mut Generator, width: u32) -> Int {
    let bit = position(g, width);
    let (power, mask) = (Int::one_bit(width, bit % width), Int::low_mask(width, bit));
    match g.dice.below(16) {
        0 | 1 => Int::zero(width),
        2 => Int::new(width, 1),
        3 => Int::all_ones(width),
        4..=6 => mask,
        7 | 8 => power,
        9 => !mask,
        10 => mask.shl(position(g, width) % width),
        11 => power + Int::signed(width, g.dice.pick(&[1, -2, 2])),
        12 => !mask + Int::signed(width, g.dice.pick(&[-1, 1])),
        13 | 14 => Int::signed(width, i128::from(g.dice.below(24)) - 6),
        _ => Int::new(width, g.dice.bits(bit)),
    }
}

fn float(g: &mut Generator, format: FloatFormat) -> Float {
    let other = g.dice.pick(&g.style.formats);
    let plain = |value| Float::from_f64(value).convert(other).0;
    let x = match g.dice.below(12) {
        0 | 1 => Float::zero(other),
        2..=4 => plain(g.dice.pick(&[1.0, 2.0, 0.5, 0.25, 1.5, 3.0, 10.0, 0.1, 0.75, 2.5])),
        5 | 6 => Float::from_int(format, &int(g, 66), true).0,
        7 => Float::from_int(format, &int(g, 66), true).0 + plain(0.5).convert(format).0,
        8 => Float::from_int(format, &Int::one_bit(128, other.precision()), false).0,
        9 => g.dice.pick(&[Float::largest(other), Float::zero(other).next_up()]),
        10 => g.dice.pick(&[Float::infinity(other), Float::infinity(other), Float::nan(other)]),
        _ => Float::from_bits(FloatFormat::Float, g.dice.bits(32)),
    };
    let x = x.convert(format).0;
    let x = match g.dice.below(12) {
        10 if format.is_ieee() => x.next_up(),
        11 if format.is_ieee() => x.next_down(),
        _ => x,
    };
    if g.dice.one_in(4) { -x } else { x }
}

/// A range that is neither empty nor full, and mostly holds the small numbers.
pub(super) fn range(g: &mut Generator, width: u32) -> Option<Range> {
    let limit = Int::one_bit(width, position(g, width) % width);
    let (low, high) = match g.dice.below(5) {
        0 | 1 => (Int::zero(width), limit),
        2 => (-&limit, limit),
        3 => (Int::zero(width), limit + Int::new(width, 1)),
        _ => (int(g, width), int(g, width)),
    };
    (low != high).then_some(Range { low, high })
}
