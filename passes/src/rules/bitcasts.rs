//! Logic and tests on the bits of a value that has another type.

use castopt_ir::{Class, Float, FloatFormat, Inst, Op, Predicate, Type, Value};

use crate::analysis::Matcher;
use crate::engine::Builder;
use crate::guard::{require, worth};
use crate::mechanisms::pieces;

/// `bitcast(and (bitcast a), (bitcast b)) -> bitcast(and a, (bitcast b))`, in a's integer type.
pub fn bitcast_of_mixed_logic(cx: &mut Builder, cast: Value) -> Option<Value> {
    let logic = Some(cx.arg(cast, 0)).filter(|&logic| cx.op(logic).is(Class::LOGIC))?;
    let (a, b) = cx.orders(logic).find_map(|[a, b]| {
        let ([a], [source]) = (cx.matches(a, Op::BitCast)?, cx.matches(b, Op::BitCast)?);
        // Wider lanes would spread b's poison further.
        let holds = |outer: Value| cx.width(outer).is_multiple_of(cx.width(a));
        require(cx.ty(a).is_int())?;
        require([logic, source, cast].into_iter().any(holds))?;
        Some((a, b))
    })?;
    let b = cx.cast(Op::BitCast, b, cx.ty(a));
    let logic = cx.binary(cx.op(logic), a, b);
    Some(cx.cast(Op::BitCast, logic, cx.ty(cast)))
}

/// The sign bit of the float type `ty`, if `int` has its lanes and the sign can be worked on.
fn sign_bit(cx: &Matcher, ty: Type, int: Type) -> Option<u128> {
    let format = ty.float_format().filter(|format| format.is_ieee())?;
    require(ty.same_shape(int))?;
    (int.is_int() && cx.may_fold_floats()).then(|| 1 << (format.bits() - 1))
}

fn unary(cx: &mut Builder, op: Op, x: Value) -> Value {
    cx.build(Inst::new(op, cx.ty(x)), &[x])
}

/// `bitcast(xor (bitcast x), sign) -> fneg x`; likewise `fabs` and `copysign`.
pub fn bitcast_of_sign_logic(cx: &mut Builder, cast: Value) -> Option<Value> {
    let (bits, ty) = (cx.arg(cast, 0), cx.ty(cast));
    let sign = sign_bit(cx, ty, cx.ty(bits))?;
    as_sign_operation(cx, bits, ty, sign, 3)
}

fn as_sign_operation(
    cx: &mut Builder,
    bits: Value,
    ty: Type,
    sign: u128,
    depth: u32,
) -> Option<Value> {
    let (op, depth) = (Some(cx.op(bits)).filter(|&op| op.is(Class::LOGIC))?, depth.checked_sub(1)?);
    let as_float = |cx: &mut Builder, x| {
        as_sign_operation(cx, x, ty, sign, depth).unwrap_or_else(|| cx.cast(Op::BitCast, x, ty))
    };
    let (x, steps): (_, &[Op]) = match (op, cx.with_constant(bits, op)) {
        (Op::Xor, Some((x, constant))) if constant == sign => (x, &[Op::FNeg]),
        (Op::Or, Some((x, constant))) if constant == sign => (x, &[Op::FAbs, Op::FNeg]),
        (Op::And, Some((x, constant))) if constant == sign - 1 => (x, &[Op::FAbs]),
        (Op::And, _) => return None,
        _ => {
            let (signed, rest) = cx.orders(bits).find_map(|[a, rest]| {
                let (signed, _) = cx.with_constant(a, Op::And).filter(|&(_, kept)| kept == sign)?;
                require(cx.is_non_negative(rest)).map(|()| (signed, rest))
            })?;
            let rest = cx
                .with_constant(rest, Op::And)
                .filter(|&(_, kept)| kept == sign - 1)
                .map_or(rest, |(x, _)| x);
            let operands = [rest, signed].map(|x| as_float(cx, x));
            return Some(cx.build(Inst::new(Op::CopySign, ty), &operands));
        }
    };
    let x = as_float(cx, x);
    Some(steps.iter().fold(x, |x, &op| unary(cx, op, x)))
}

/// `bitcast(fneg(bitcast x)) -> xor x, sign`; likewise `fabs`.
pub fn bitcast_of_sign_operation(cx: &mut Builder, cast: Value) -> Option<Value> {
    let (float, ty) = (cx.arg(cast, 0), cx.ty(cast));
    require(matches!(cx.op(float), Op::FNeg | Op::FAbs))?;
    let sign = sign_bit(cx, cx.ty(float), ty)?;
    let x = Some(cx.arg(float, 0)).filter(|&x| cx.op(x) == Op::BitCast)?;
    let bits = cx.cast(Op::BitCast, x, ty);
    Some(match cx.op(float) {
        Op::FNeg => cx.binary_int(Op::Xor, bits, sign),
        _ => cx.binary_int(Op::And, bits, sign - 1),
    })
}

/// `select (icmp slt (bitcast x), 0), -C, C -> copysign C, x`; with `-x` and `x`, it is `fabs x`.
pub fn select_of_sign_bit(cx: &mut Builder, select: Value) -> Option<Value> {
    let ([test, a, b], ty) = (cx.args(select), cx.ty(select));
    let (predicate, bits, constant) = cx.comparison(test).filter(|_| ty.is_float())?;
    let [x] = cx.matches(bits, Op::BitCast).filter(|&[x]| cx.ty(x) == ty)?;
    let sign = sign_bit(cx, ty, cx.ty(bits))?;
    let (if_set, if_clear) = if cx.tests_sign(predicate, constant)? { (a, b) } else { (b, a) };
    let negates = |negated, y| y == x && cx.matches(negated, Op::FNeg) == Some([x]);
    let (result, flips) = if negates(if_set, if_clear) || negates(if_clear, if_set) {
        (unary(cx, Op::FAbs, x), if_set == x)
    } else {
        let (set, clear) = (cx.as_scalar(if_set)?.float()?, cx.as_scalar(if_clear)?.float()?);
        require(set.bits() ^ clear.bits() == sign)?;
        let size = cx.new_constant(ty, clear.abs());
        (cx.build(Inst::new(Op::CopySign, ty), &[size, x]), clear.is_negative())
    };
    Some(if flips { unary(cx, Op::FNeg, result) } else { result })
}

/// `select (icmp slt (bitcast(sext c)), 0), a, b -> select c, a, b`, in the mask's own wider lanes.
pub fn select_of_mask(cx: &mut Builder, select: Value) -> Option<Value> {
    let [test, arms @ ..] = cx.args::<3>(select);
    let (predicate, bits, constant) = cx.comparison(test)?;
    let [mask] = cx.matches(bits, Op::BitCast)?;
    let (ty, negative) = (cx.ty(mask), cx.tests_sign(predicate, constant)?);
    require(cx.known_bits(mask)?.fits(1, true))?;
    require(ty.width().is_multiple_of(cx.width(bits)))?;
    require(Op::BitCast.can_cast(cx.ty(select), ty))?;
    // Wider lanes would spread poison further than an arm's own source does.
    let spreads_no_poison = |arm| {
        cx.int(arm).is_some() || cx.width(cx.past(arm, Op::BitCast)).is_multiple_of(ty.width())
    };
    require(arms.into_iter().all(spreads_no_poison))?;
    let (condition, [a, b]) = (cx.resize(mask, 1, true), arms.map(|x| cx.cast(Op::BitCast, x, ty)));
    let chosen = if negative { cx.select(condition, a, b) } else { cx.select(condition, b, a) };
    Some(cx.cast(Op::BitCast, chosen, cx.ty(select)))
}

/// `icmp eq (and (bitcast x), exponent), exponent -> fcmp ueq (fabs x), inf`, and other class tests.
pub fn icmp_of_float_class(cx: &mut Builder, icmp: Value) -> Option<Value> {
    let (predicate, left, right) = cx.comparison(icmp)?;
    let (bits, kept) =
        cx.with_constant(left, Op::And).map_or((left, None), |(x, kept)| (x, Some(kept)));
    let [x] = cx.matches(bits, Op::BitCast)?;
    let (ty, sign) = (cx.ty(x), sign_bit(cx, cx.ty(x), cx.ty(bits))?);
    let format = ty.float_format().filter(|&format| format != FloatFormat::X86Fp80)?;
    require(cx.is_plain_float(ty))?;
    worth(!cx.is_shared(bits))?;
    let (constant, infinity) = (cx.as_int(right)?, Float::infinity(format).bits());
    let is_equality = predicate.is_equality();
    // What the test answers for a NaN, and the bound that it sets.
    let (predicate, unordered, bound) = match kept {
        None if is_equality && constant & !sign == infinity => {
            (predicate, predicate == Predicate::NE, constant)
        }
        Some(kept) if kept == sign - 1 && [0, infinity].contains(&constant) => {
            (predicate, predicate.holds(Some(std::cmp::Ordering::Greater)), constant)
        }
        Some(kept) if kept == infinity && is_equality && constant == infinity => {
            (predicate, predicate == Predicate::EQ, infinity)
        }
        Some(kept) if kept == infinity && is_equality && constant == 0 => {
            let less = if predicate == Predicate::EQ { Predicate::ULT } else { Predicate::UGE };
            (less, predicate == Predicate::NE, 1 << (format.precision() - 1))
        }
        _ => return None,
    };
    let x = if kept.is_some() && bound != 0 { unary(cx, Op::FAbs, x) } else { x };
    require(bound != 0 || is_equality)?;
    let bound = cx.new_constant(ty, Float::from_bits(format, bound));
    Some(cx.compare(predicate.to_float(unordered), x, bound))
}

/// `icmp eq (bitcast (zext v)), 0 -> icmp eq (bitcast v), 0`; also splats and lane-wise equality.
pub fn icmp_of_packed_lanes(cx: &mut Builder, icmp: Value) -> Option<Value> {
    let (predicate, bits, constant) = cx.comparison(icmp)?;
    let [vector] = cx.matches(bits, Op::BitCast).filter(|&[x]| cx.ty(x).is_vector())?;
    require(!cx.ty(bits).is_vector())?;
    require(cx.ty(vector).is_int())?;
    let (constant, width) = (cx.int(constant)?.clone(), cx.width(vector));
    if let Some((x, signed)) = cx.extension(vector) {
        require(predicate.is_equality())?;
        require(constant.is_zero() || signed && constant.is_all_ones())?;
        let bits = cx.cast(Op::BitCast, x, Type::int(cx.ty(x).total_bits() as u32));
        let constant = cx.new_constant(cx.ty(bits), constant.trunc(cx.width(bits)));
        return Some(cx.compare(predicate, bits, constant));
    }
    if let Some((test, a, b)) = cx.comparison(vector) {
        let all_equal = if test == Predicate::EQ {
            constant.is_all_ones()
        } else {
            test == Predicate::NE && constant.is_zero()
        };
        let width = pieces::size(cx.ty(a)).filter(|&width| cx.is_native(width))?;
        require(predicate.is_equality())?;
        require(all_equal)?;
        let [a, b] = [a, b].map(|lanes| cx.cast(Op::BitCast, lanes, Type::int(width)));
        return Some(cx.compare(predicate, a, b));
    }
    let [source, _, lanes] = cx.matches(vector, Op::ShuffleVector)?;
    let index = cx.int(lanes)?.to_u32().filter(|&index| Some(index) < cx.ty(source).lanes())?;
    let rest = constant.width().checked_sub(width).filter(|&rest| rest > 0)?;
    require(constant.lshr(width).trunc(rest) == constant.trunc(rest))?;
    let (lane, constant) =
        (cx.extract(source, index), cx.new_constant(Type::int(width), constant.trunc(width)));
    Some(cx.compare(predicate, lane, constant))
}
