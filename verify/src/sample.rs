//! Values worth trying: the edges of each type, and random ones that favour them.

use castopt_ir::{DataLayout, Float, FloatFormat, Int, Kind, Scalar, Type};
use fastrand::Rng;

use crate::shape;

/// Bit positions at which casts between common types start or stop losing something.
const BOUNDARIES: [u32; 13] = [7, 8, 11, 15, 16, 23, 24, 31, 32, 52, 53, 63, 64];

/// The values of an integer, float or pointer type where mistakes show most, simplest first.
pub(crate) fn edges(layout: &DataLayout, ty: Type) -> Vec<Scalar> {
    let width = shape::lane_width(layout, ty);
    let all: Vec<Scalar> = match ty.float_format() {
        Some(format) => float_edges(format).into_iter().map(Scalar::Float).collect(),
        None => int_edges(width).map(|bits| Scalar::from_bits(ty, bits)).collect(),
    };
    let is_first = |&(index, edge): &(usize, &Scalar)| !all[..index].contains(edge);
    all.iter().enumerate().filter(is_first).map(|(_, edge)| edge.clone()).collect()
}

fn int_edges(width: u32) -> impl Iterator<Item = Int> {
    let (min, max) = Int::limits(width, true);
    let around = move |bit| [Int::one_bit(width, bit), Int::low_mask(width, bit)];
    let small = [0, 1, -1, 2].map(|value| Int::signed(width, value));
    let boundaries = [7, 8, 15, 16, 31, 32].into_iter().filter(move |&bit| bit < width);
    small.into_iter().chain([min, max]).chain(boundaries.flat_map(around))
}

fn float_edges(format: FloatFormat) -> Vec<Float> {
    let zero = Float::zero(format);
    let numbers = [1.0, 0.5, 2.5].map(|value| Float::from_f64(value).convert(format).0);
    let ends =
        [Float::infinity(format), Float::nan(format), Float::largest(format), zero.next_up()];
    let positive = [zero].into_iter().chain(numbers).chain(ends);
    let signalling = Float::from_bits(format, Float::infinity(format).bits() | 1);
    positive.flat_map(|x| [x, -x]).chain([signalling]).collect()
}

/// A random value of an integer, float or pointer type, often on or beside a boundary.
pub(crate) fn random(rng: &mut Rng, layout: &DataLayout, ty: Type) -> Scalar {
    let width = shape::lane_width(layout, ty);
    match ty.kind() {
        Kind::Float(format) => random_float(rng, format).into(),
        // Most addresses are aligned, so that code can load from them.
        Kind::Ptr(_) if rng.u8(..4) > 0 => Scalar::from_bits(ty, random_int(rng, width).shl(6)),
        _ => Scalar::from_bits(ty, random_int(rng, width)),
    }
}

fn random_bits(rng: &mut Rng, width: u32) -> Int {
    (0..width.div_ceil(64))
        .fold(Int::zero(width), |bits, _| bits.shl(64) | Int::new(width, rng.u64(..).into()))
}

fn random_int(rng: &mut Rng, width: u32) -> Int {
    let nudge = Int::signed(width, rng.i128(-2..=2));
    let magnitude = match rng.u8(..8) {
        0 => Int::new(width, rng.u128(..=u128::from(width) + 1)),
        1 => Int::one_bit(width, BOUNDARIES[rng.usize(..BOUNDARIES.len())]) + nudge,
        2 => Int::one_bit(width, rng.u32(..width)) + nudge,
        3 => near_tie(rng, width),
        4 | 5 => random_bits(rng, width).lshr(rng.u32(..width)),
        _ => random_bits(rng, width),
    };
    if rng.u8(..4) == 0 { -magnitude } else { magnitude }
}

/// A number that is halfway, or nearly, between two of some float format.
fn near_tie(rng: &mut Rng, width: u32) -> Int {
    let format = FloatFormat::ALL[rng.usize(..5)];
    int_near_tie(rng, width, format.precision())
}

/// A number of type `ty` that is halfway, or nearly, between two of `narrow`. Only there does
/// rounding twice differ from rounding once.
pub(crate) fn near_tie_of(rng: &mut Rng, ty: Type, narrow: FloatFormat) -> Option<Scalar> {
    match ty.kind() {
        Kind::Int(width) if width > narrow.precision() => {
            Some(int_near_tie(rng, width, narrow.precision()).into())
        }
        Kind::Float(format) if format.is_ieee() && format.precision() > narrow.precision() => {
            let below = random_encoding(rng, narrow);
            let [a, b, two] =
                [below, below.next_up(), Float::from_f64(2.0)].map(|x| x.convert(format).0);
            let tie = a + (b - a) / two;
            rng.choice([tie, tie.next_up(), tie.next_down()]).map(Scalar::Float)
        }
        _ => None,
    }
}

fn int_near_tie(rng: &mut Rng, width: u32, precision: u32) -> Int {
    let top = rng.u32(width / 2..width);
    let half = top.saturating_sub(precision);
    let tie = Int::one_bit(width, top) | Int::new(width, rng.u128(..2) << 1 | 1).shl(half);
    tie + Int::signed(width, rng.i128(-1..=1))
}

fn random_float(rng: &mut Rng, format: FloatFormat) -> Float {
    let other = FloatFormat::ALL[rng.usize(..6)];
    let whole = |int: Int| Float::from_int(format, &int, true).0;
    let x = match rng.u8(..8) {
        0 => rng.choice(float_edges(other)).unwrap_or(Float::zero(other)).convert(format).0,
        1 | 2 => whole(random_int(rng, 64)),
        3 => whole(random_int(rng, 10)) / whole(Int::new(8, rng.u128(1..=8))),
        4 => whole(near_tie(rng, 64)) / whole(Int::one_bit(64, rng.u32(..63))),
        5 => random_encoding(rng, other).convert(format).0,
        _ => random_encoding(rng, format),
    };
    let x = match rng.u8(..8) {
        0 => x.next_up(),
        1 => x.next_down(),
        _ => x,
    };
    if rng.u8(..4) == 0 { -x } else { x }
}

fn random_encoding(rng: &mut Rng, format: FloatFormat) -> Float {
    let x = Float::from_bits(format, rng.u128(..) >> (128 - format.bits()));
    if x.is_ordinary() { x } else { Float::from_f64(f64::from_bits(rng.u64(..))).convert(format).0 }
}
