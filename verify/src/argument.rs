//! Values as people type them.

use castopt_ir::{Float, FloatFormat, Function, Int, Scalar, Type};
use num_bigint::BigInt;

use crate::shape;

/// Reads lanes of these types, as `function` has them: one value for each, separated by commas and
/// perhaps in brackets, or one value for all.
///
/// A value is a number, `true`, `false`, `null`, `poison` or `undef`, perhaps after its type. An
/// integer must fit as signed or as unsigned. A decimal is rounded to the float's format, and
/// hexadecimal floats are as in LLVM or C.
pub fn parse_lanes(function: &Function, types: &[Type], text: &str) -> Option<Vec<Scalar>> {
    let text = text.replace(['<', '>', '[', ']', '{', '}'], " ");
    let words: Vec<&str> =
        text.split(',').map(|item| item.split_whitespace().last()).collect::<Option<_>>()?;
    let lane = |(&ty, word): (&Type, &&str)| {
        parse_lane(ty, shape::lane_width(shape::layout(function), ty), word)
    };
    let fits = words.len() == 1 || words.len() == types.len();
    fits.then(|| types.iter().zip(words.iter().cycle()).map(lane).collect())?
}

fn parse_lane(ty: Type, width: u32, word: &str) -> Option<Scalar> {
    match (word, ty.float_format()) {
        ("poison", _) => Some(Scalar::Poison),
        ("undef", _) => Some(Scalar::Undef),
        ("zeroinitializer", _) => Some(Scalar::zero(ty)),
        ("null", _) if ty.is_ptr() => Some(Scalar::Null),
        ("true" | "false", _) if ty.is_bool() => Some((word == "true").into()),
        (_, Some(format)) => parse_float(format, word).map(Scalar::Float),
        (_, None) => Some(Scalar::from_bits(ty, parse_int(width, word)?)),
    }
}

fn parse_int(width: u32, word: &str) -> Option<Int> {
    let (sign, digits) = word.strip_prefix('-').map_or((1i8, word), |digits| (-1, digits));
    let (radix, digits) = digits.strip_prefix("0x").map_or((10, digits), |digits| (16, digits));
    let value: BigInt = sign
        * BigInt::parse_bytes(digits.as_bytes(), radix)
            .filter(|_| !digits.starts_with(['-', '+']))?;
    let int = Int::from_big(width, value.clone());
    (int.to_big(sign < 0) == value).then_some(int)
}

fn parse_float(format: FloatFormat, word: &str) -> Option<Float> {
    let Some(digits) = word.strip_prefix("0x").filter(|_| !word.contains(['p', 'P'])) else {
        return Float::parse(format, word);
    };
    let Some(bits) = digits.strip_prefix(['H', 'R', 'K', 'L', 'M']) else {
        return Float::from_literal(format, u64::from_str_radix(digits, 16).ok()?);
    };
    // The 128-bit formats are written with their low half first.
    let bits = u128::from_str_radix(bits, 16)
        .ok()
        .filter(|bits| bits.unbounded_shr(format.bits()) == 0)?;
    let float =
        Float::from_bits(format, if format.bits() == 128 { bits.rotate_left(64) } else { bits });
    float.to_string().eq_ignore_ascii_case(word).then_some(float)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(types: &[Type], text: &str) -> Option<String> {
        let lanes = parse_lanes(&Function::new("f", Type::VOID), types, text)?;
        Some(Vec::from_iter(lanes.iter().map(Scalar::to_string)).join(" "))
    }

    #[test]
    fn integers_must_fit() {
        let all = read(&[Type::I8; 5], "<255, -128, i8 0x10, poison, -0>");
        assert_eq!(all.as_deref(), Some("-1 -128 16 poison 0"));
        for wrong in ["256", "-129", "1.0", "--1", "true", "", "1, 2"] {
            assert_eq!(read(&[Type::I8], wrong), None, "{wrong}");
        }
    }

    #[test]
    fn floats_are_read_in_every_spelling() {
        for one in ["1", "1.0", "1e0", "0x1p0", "0xH3C00", "0x3FF0000000000000"] {
            assert_eq!(read(&[Type::HALF], one).as_deref(), Some("0xH3C00"), "{one}");
        }
        assert_eq!(
            read(&[Type::HALF; 3], "-inf, nan, 0.1").as_deref(),
            Some("0xHFC00 0xH7E00 0xH2E66")
        );
        for wrong in ["0xR3F80", "0x3FB999999999999A", "one", "1.2.3"] {
            assert_eq!(read(&[Type::HALF], wrong), None, "{wrong}");
        }
    }
}
