//! Evaluation against the host's arithmetic and against cases from LangRef.

use super::*;
use crate::{Constant, DataLayout, Denormals, Flags, FloatFormat, Inst, Op, Predicate};

fn int(width: u32, value: i128) -> Scalar {
    Int::signed(width, value).into()
}

fn single(value: f32) -> Float {
    Float::from_bits(FloatFormat::Float, value.to_bits().into())
}

fn fold_in(environment: Environment, inst: Inst, args: &[(Type, &[Scalar])]) -> Option<Constant> {
    let constants: Vec<_> = args.iter().map(|(_, lanes)| Constant::from_lanes(lanes)).collect();
    let typed: Vec<_> = args.iter().map(|arg| arg.0).zip(&constants).collect();
    fold_constants(environment, inst, &typed)
}

fn cast(layout: Option<&str>, op: Op, from: Type, lanes: &[Scalar], to: Type) -> Option<Constant> {
    let layout: Option<DataLayout> = layout.map(|spelling| spelling.parse().unwrap());
    let environment = Environment { layout: layout.as_ref(), ..Environment::default() };
    fold_in(environment, Inst::new(op, to), &[(from, lanes)])
}

const EDGES: [i128; 12] =
    [0, 1, -1, 2, -2, 7, 100, i64::MAX as i128, i64::MIN as i128, 1 << 64, i128::MAX, i128::MIN];

macro_rules! agrees_with_host {
    ($name:ident, $signed:ty, $unsigned:ty) => {
        #[test]
        fn $name() {
            let of = |value: $signed| Int::signed(<$signed>::BITS, value.into());
            let edges = EDGES.map(|edge| edge as $signed);
            let edges = edges.into_iter().chain([<$signed>::MIN, <$signed>::MAX]);
            for (a, b) in edges.clone().flat_map(|a| edges.clone().map(move |b| (a, b))) {
                let (x, y, ua, ub) = (of(a), of(b), a as $unsigned, b as $unsigned);
                assert_eq!(&x + &y, of(a.wrapping_add(b)));
                assert_eq!(&x - &y, of(a.wrapping_sub(b)));
                assert_eq!(&x * &y, of(a.wrapping_mul(b)));
                assert_eq!(x.add_overflows(&y, true), a.checked_add(b).is_none());
                assert_eq!(x.sub_overflows(&y, true), a.checked_sub(b).is_none());
                assert_eq!(x.mul_overflows(&y, true), a.checked_mul(b).is_none());
                assert_eq!(x.add_overflows(&y, false), ua.checked_add(ub).is_none());
                assert_eq!(x.sub_overflows(&y, false), ua.checked_sub(ub).is_none());
                assert_eq!(x.mul_overflows(&y, false), ua.checked_mul(ub).is_none());
                assert_eq!(x.compare(&y, true), a.cmp(&b));
                assert_eq!(x.compare(&y, false), ua.cmp(&ub));
                let divided = (b != 0).then(|| (of(a.wrapping_div(b)), of(a.wrapping_rem(b))));
                assert_eq!(x.div_rem(&y, true), divided);
                assert_eq!(x.ashr(3), of(a >> 3));
                assert_eq!(x.reverse(8), of(a.swap_bytes()));
                assert_eq!(x.reverse(1), of(a.reverse_bits()));
                assert_eq!(x.leading_zeros(), a.leading_zeros());
                assert_eq!(x.sext(200).to_string(), a.to_string());
                assert_eq!(x.zext(200).to_string(), ua.to_string());
                assert_eq!(Float::from_int(FloatFormat::Float, &x, true).0, single(a as f32));
                assert_eq!(Float::from_int(FloatFormat::Float, &x, false).0, single(ua as f32));
            }
        }
    };
}

agrees_with_host!(bytes_agree_with_the_host, i8, u8);
agrees_with_host!(words_agree_with_the_host, i64, u64);
agrees_with_host!(wide_integers_agree_with_the_host, i128, u128);

#[test]
fn floats_agree_with_the_host() {
    for bits in (0..u32::MAX).step_by(1_000_003).chain([0, 1, 1 << 31, 0xcf00_0000, 0x4f00_0000]) {
        let (host, x) = (f32::from_bits(bits), single(f32::from_bits(bits)));
        if host.is_nan() {
            assert!(x.is_nan() && x.sqrt().is_nan() && x.to_int(32, true).is_none());
            continue;
        }
        assert_eq!(x.abs().sqrt(), single(host.abs().sqrt()));
        let double = Float::from_f64(host.into());
        assert_eq!(double.abs().sqrt(), Float::from_f64(f64::from(host).abs().sqrt()));
        assert_eq!(x.convert_exactly(FloatFormat::Double), Some(double));
        assert_eq!(x.round(Rounding::TowardNegative), single(host.floor()));
        assert_eq!(x.round(Rounding::NearestTiesToAway), single(host.round()));
        assert_eq!(x.next_down(), single(host.next_down()));
        assert_eq!(x % single(3.5), single(host % 3.5));
        let signed = i32::try_from(host as i64).ok().map(|n| Int::signed(32, n.into()));
        assert_eq!(x.to_int(32, true), signed.map(|int| (int, host.fract() == 0.0)));
        let unsigned = u32::try_from(host as i64).ok().map(|n| Int::new(32, n.into()));
        assert_eq!(x.to_int(32, false).map(|(int, _)| int), unsigned);
    }
}

#[test]
fn very_wide_integers_round_once() {
    let tie = Int::one_bit(300, 253) | Int::one_bit(300, 200);
    let to_double = |int: &Int| Float::from_int(FloatFormat::Double, int, false);
    let even = Float::from_f64(2f64.powi(253));
    assert_eq!(to_double(&tie), (even, false));
    assert_eq!(to_double(&(&tie | Int::new(300, 1))), (even.next_up(), false));
    assert_eq!(even.to_int(300, true), Some((Int::one_bit(300, 253), true)));
    assert!(Float::from_int(FloatFormat::Half, &tie, false).0.is_infinite());
}

#[test]
fn literals_go_through_doubles() {
    let signalling = Float::from_bits(FloatFormat::Float, 0x7f80_0001);
    assert_eq!(signalling.to_string(), "0x7FF0000020000000");
    assert_eq!(Float::from_literal(FloatFormat::Float, 0x7ff0_0000_2000_0000), Some(signalling));
    assert_eq!(Float::from_literal(FloatFormat::Float, 0x7ff0_0000_0000_0001), None);
    assert_eq!(Float::from_literal(FloatFormat::Float, 0.1f64.to_bits()), None);
    assert_eq!(single(0.1).to_string(), "0x3FB99999A0000000");
    assert_eq!(Float::from_f64(-0.1).to_string(), "-1.000000e-01");
    let one = |format| Float::from_f64(1.0).convert(format).0.to_string();
    assert_eq!(one(FloatFormat::X86Fp80), "0xK3FFF8000000000000000");
    assert_eq!(one(FloatFormat::Fp128), "0xL00000000000000003FFF000000000000");
    assert_eq!(one(FloatFormat::PpcFp128), "0xM3FF00000000000000000000000000000");
}

#[test]
fn a_broken_flag_poisons_its_lane_alone() {
    let trunc = Inst::new(Op::Trunc, Type::I8.vector(3)).with_flags(Flags::NUW);
    let lanes = [int(16, 255), int(16, 256), Scalar::Undef];
    let folded = fold_in(Environment::default(), trunc, &[(Type::I16.vector(3), &lanes)]);
    assert_eq!(folded, Some(Constant::from_lanes(&[int(8, -1), Scalar::Poison, Scalar::Undef])));
}

#[test]
fn widened_undef_is_not_undef() {
    let widened = |op, from, to| cast(Some(""), op, from, &[Scalar::Undef], to);
    assert_eq!(widened(Op::SExt, Type::I8, Type::I32), Some(int(32, 0).into()));
    assert_eq!(widened(Op::FPExt, Type::HALF, Type::FLOAT), Some(single(0.0).into()));
}

#[test]
fn copies_of_an_undef_lane_agree() {
    let (ty, lanes) = (Type::I8.vector(2), [int(8, 7), Scalar::Undef]);
    let shuffle = |mask: [i128; 2]| {
        let mask = mask.map(|index| int(32, index));
        let operands: [(Type, &[Scalar]); 3] =
            [(ty, &lanes), (ty, &lanes), (Type::I32.vector(2), &mask)];
        fold_in(Environment::default(), Inst::new(Op::ShuffleVector, ty), &operands)
    };
    assert_eq!(shuffle([1, 0]), Some(Constant::from_lanes(&[Scalar::Undef, int(8, 7)])));
    assert_eq!(shuffle([1, 1]), Some(int(8, 0).into()));
}

#[test]
fn bitcasts_follow_the_byte_order() {
    let (from, to) = (Type::int(12).vector(2), Type::I8.vector(3));
    let regroup = |layout, second| cast(layout, Op::BitCast, from, &[int(12, 0xabc), second], to);
    let bytes = |bytes: [i128; 3]| Some(Constant::from_lanes(&bytes.map(|byte| int(8, byte))));
    assert_eq!(regroup(Some("E"), int(12, 0x123)), bytes([0xab, 0xc1, 0x23]));
    assert_eq!(regroup(Some("e"), int(12, 0x123)), bytes([0xbc, 0x3a, 0x12]));
    assert_eq!(regroup(Some("E"), Scalar::Undef), bytes([0xab, 0xc0, 0]));
    assert_eq!(regroup(None, int(12, 0x123)), None);
}

#[test]
fn padding_lanes_do_not_poison_their_neighbours() {
    let (from, to) = (Type::int(12).vector(2), Type::I8.vector(3));
    let bytes = cast(Some("E"), Op::BitCast, from, &[int(12, 0xabc), Scalar::Poison], to);
    assert_eq!(bytes, Some(Constant::from_lanes(&[int(8, 0xab), int(8, 0xc0), Scalar::Poison])));
    let bools = [false.into(), true.into(), Scalar::Poison, Scalar::Undef];
    let mask = cast(Some("e"), Op::BitCast, Type::I1.vector(4), &bools, Type::int(4));
    assert_eq!(mask, Some(int(4, 2).into()));
}

#[test]
fn an_undef_lane_of_a_mask_gives_undef() {
    let (ty, seven, mask) =
        (Type::I8.vector(3), [int(8, 7)], [int(32, 0), Scalar::Undef, Scalar::Poison]);
    let operands: [(Type, &[Scalar]); 3] =
        [(ty, &seven), (ty, &seven), (Type::I32.vector(3), &mask)];
    let folded = fold_in(Environment::default(), Inst::new(Op::ShuffleVector, ty), &operands);
    assert_eq!(folded, Some(Constant::from_lanes(&[int(8, 7), Scalar::Undef, Scalar::Poison])));
}

#[test]
fn a_product_that_may_be_fused_folds_only_if_that_changes_nothing() {
    let fold = |op, x: f32| {
        let lanes = [x, x, -1.0].map(|x| [Scalar::from(single(x))]);
        let operands = lanes.each_ref().map(|lanes| (Type::FLOAT, &lanes[..]));
        fold_in(Environment::default(), Inst::new(op, Type::FLOAT), &operands)
    };
    let near_one = 1.0 + 3.0 / 8192.0;
    assert_eq!(fold(Op::FMulAdd, 3.0), Some(single(8.0).into()));
    assert_eq!(fold(Op::FMulAdd, near_one), None);
    assert_eq!(fold(Op::Fma, near_one), Some(single(near_one.mul_add(near_one, -1.0)).into()));
}

#[test]
fn a_reduction_of_a_splat_counts_every_lane() {
    let sum = |ty| cast(None, Op::ReduceAdd, ty, &[int(8, 3)], Type::I8);
    assert_eq!(sum(Type::I8.vector(5)), Some(int(8, 15).into()));
    assert_eq!(sum(Type::I8.scalable_vector(5)), None);
}

#[test]
fn long_splats_fold_only_to_splats() {
    let (from, to) = (Type::I16.scalable_vector(2), Type::I8.scalable_vector(4));
    assert_eq!(cast(None, Op::BitCast, from, &[int(16, 0x707)], to), Some(int(8, 7).into()));
    assert_eq!(cast(Some("e"), Op::BitCast, from, &[int(16, 7)], to), None);
    let (from, to) = (Type::I16.vector(1 << 30), Type::I8.vector(1 << 31));
    assert_eq!(cast(Some("e"), Op::BitCast, from, &[int(16, 7)], to), None);
    assert_eq!(cast(None, Op::SExt, Type::I8, &[int(8, -1)], Type::int(MAX_BITS + 1)), None);
}

#[test]
fn pointers_fold_only_where_the_target_has_no_say() {
    let (null, far) = ([Scalar::Null], Type::ptr(1));
    assert_eq!(cast(None, Op::PtrToInt, Type::PTR, &null, Type::I8), Some(int(8, 0).into()));
    assert_eq!(cast(Some("ni:1"), Op::PtrToInt, far, &null, Type::I8), None);
    assert_eq!(cast(None, Op::PtrToInt, far, &null, Type::I8), None);
    assert_eq!(cast(Some(""), Op::AddrSpaceCast, Type::PTR, &null, far), None);
    let from_int = |layout| cast(layout, Op::IntToPtr, Type::I32, &[int(32, 1 << 16)], Type::PTR);
    assert_eq!(from_int(Some("p:16:16")), Some(Scalar::Null.into()));
    assert_eq!(from_int(Some("")), None);
    assert_eq!(from_int(None), None);
}

#[test]
fn undefined_behaviour_is_not_folded() {
    let divide = |a, b| {
        let operands: [(Type, &[Scalar]); 2] = [(Type::I8, &[a]), (Type::I8, &[b])];
        fold_in(Environment::default(), Inst::new(Op::SDiv, Type::I8), &operands)
    };
    assert_eq!(divide(int(8, -7), int(8, 2)), Some(int(8, -3).into()));
    assert_eq!(divide(Scalar::Poison, int(8, 2)), Some(Constant::POISON));
    assert_eq!(divide(int(8, -128), int(8, -1)), None);
    for divisor in [int(8, 0), Scalar::Undef, Scalar::Poison] {
        assert_eq!(divide(int(8, 1), divisor), None);
    }
}

#[test]
fn the_float_environment_is_respected() {
    let is_zero = |environment, x: f32| {
        let lanes = [single(x).into(), single(0.0).into()];
        let operands = [(Type::FLOAT, &lanes[..1]), (Type::FLOAT, &lanes[1..])];
        fold_in(environment, Inst::compare(Predicate::F_OEQ, Type::FLOAT), &operands)
    };
    let denormals = Denormals { flushes_float: true, flushes_others: false };
    let flushing = Environment { denormals, ..Environment::default() };
    assert_eq!(is_zero(Environment::default(), 1e-40), Some(false.into()));
    assert_eq!(is_zero(flushing, 1e-40), None);
    assert_eq!(is_zero(flushing, 1.0), Some(false.into()));
    assert_eq!(is_zero(Environment { strictfp: true, ..Environment::default() }, 1.0), None);
}
