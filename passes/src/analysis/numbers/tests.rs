//! Each operation on sets must cover what the operation on their members gives.

use castopt_ir::FloatFormat::{self, BFloat, Double, Half};
use castopt_ir::eval::Rounding;
use castopt_ir::{Float, Int};

use super::Numbers;

/// Doubles at the edges of the small formats and of the bounds, with both signs.
fn samples() -> Vec<Float> {
    let powers = [-149, -25, -24, -1, 0, 8, 11, 16, 124, 125, 126, 127, 128].map(|n| 2f64.powi(n));
    let others = [0.0, 0.75, 1.5, 3.0, 255.0, 257.0, 2047.0, 2049.0, 65504.0, 65519.0, 65520.0];
    let sizes = powers.into_iter().chain(others).chain([f64::INFINITY, f64::NAN]);
    sizes.flat_map(|size| [size, -size]).map(Float::from_f64).collect()
}

#[track_caller]
fn assert_covers(set: Numbers, x: Float) {
    assert_eq!(set.or(Numbers::of_float(x)), set, "{} is left out", x.to_f64());
}

/// Each sample, in a set with each other one.
fn members() -> impl Iterator<Item = (Float, Numbers)> {
    samples().into_iter().flat_map(|x| {
        samples().into_iter().map(move |y| (x, Numbers::of_float(x).or(Numbers::of_float(y))))
    })
}

#[test]
fn rounding_is_covered_both_ways() {
    for ((x, set), format) in members().flat_map(|member| [(member, Half), (member, BFloat)]) {
        let (rounded, exact) = x.convert(format);
        assert_covers(set.rounded(format), rounded);
        assert_covers(Numbers::of_float(rounded).before_rounding(format, set.is_whole()), x);
        assert!(exact || !set.is_exact_in(format), "{x} is not a {format:?}");
    }
}

#[test]
fn whole_numbers_are_covered_both_ways() {
    for (x, set) in members() {
        assert_covers(set.made_whole(), x.round(Rounding::TowardNegative));
        assert_covers(set.made_whole(), x.round(Rounding::TowardPositive));
        if let Some((int, _)) = x.to_int(256, true) {
            let whole = Float::from_int(Double, &int, true).0;
            assert_covers(set.chopped(), whole);
            assert_covers(Numbers::of_float(whole).before_chopping(set.is_whole()), x);
        }
    }
}

#[test]
fn arithmetic_is_covered() {
    for (x, set) in members().step_by(5) {
        assert_covers(set.abs(), x.abs());
        for y in samples() {
            assert_covers((set + Numbers::of_float(y)).rounded(Double), x + y);
            assert_covers((set * Numbers::of_float(y)).rounded(Double), x * y);
        }
    }
}

#[test]
fn a_width_is_exact_just_when_its_extremes_are() {
    for format in FloatFormat::ALL {
        for (width, signed) in (2..140).flat_map(|width| [(width, false), (width, true)]) {
            let exact = Float::from_int(format, &Int::limits(width, signed).1, signed).1;
            assert_eq!(Numbers::of_width(width, signed).is_exact_in(format), exact, "i{width}");
        }
    }
}
