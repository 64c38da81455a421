//! The plain identities that expose casts to other rules. The builder applies them too.

use std::cmp::Ordering;

use castopt_ir::{Class, Constant, Flags, Inst, Op, Predicate, Scalar, Value};

use super::sums::scaled;
use super::undefined;
use crate::analysis::Matcher;
use crate::analysis::implication::predicate_on;
use crate::analysis::{KnownBits, mask, no_wrap, sign_extend};
use crate::engine::Builder;
use crate::guard::{require, worth};

/// `add x, 0 -> x`, `xor x, x -> 0`, `select c, true, false -> c`, `(x op C1) op C2 -> x op C`.
pub fn identity(cx: &mut Builder, inst: Value) -> Option<Value> {
    match *cx.operands(inst) {
        [a, b] => simplify(cx, cx.inst(inst), &[a, b]),
        [condition, a, b] => simplify_select(cx, condition, a, b),
        _ => None,
    }
}

/// `phi x, x -> x`. A value on every edge is defined above them all.
pub fn phi_of_one_value(cx: &mut Builder, phi: Value) -> Option<Value> {
    let block = cx.block_of(phi)?;
    let counts = |&(input, from): &(Value, _)| input != phi && !cx.is_ruled_out(from, block);
    let mut inputs = cx.incoming(phi).filter(counts).map(|(input, _)| input);
    let first = inputs.next()?;
    // The edges that are ruled out are still there, and it may not have been defined on those.
    let is_defined = |at| at != block && cx.op(first) != Op::Invoke && cx.precedes(first, phi);
    let ignores = || cx.incoming(phi).any(|(_, from)| cx.is_ruled_out(from, block));
    require(!cx.has_lost_edges() || cx.block_of(first).is_none_or(is_defined) || !ignores())?;
    // A constant is defined everywhere, so it may stand for poison too.
    let is_poison = |input| cx.is_constant(first) && cx.constant(input) == Some(&Constant::POISON);
    inputs.all(|input| cx.same(input, first) || is_poison(input)).then_some(first)
}

/// `and x, y -> x` or `or x, y -> x` when known bits show that y changes nothing.
pub fn redundant_logic(cx: &mut Builder, logic: Value) -> Option<Value> {
    cx.orders(logic).find_map(|[x, y]| {
        let (a, b) = (cx.known_bits(x)?, cx.known_bits(y)?);
        let changed =
            if cx.op(logic) == Op::And { a.possible() & !b.ones } else { b.possible() & !a.ones };
        (changed == 0).then_some(x)
    })
}

/// `min x, y -> x` or `max x, y -> x` when bounds show which is chosen.
pub fn redundant_min_max(cx: &mut Builder, inst: Value) -> Option<Value> {
    let chooses = match cx.op(inst) {
        Op::UMin => Predicate::ULE,
        Op::UMax => Predicate::UGE,
        Op::SMin => Predicate::SLE,
        _ => Predicate::SGE,
    };
    cx.orders(inst).find_map(|[x, y]| {
        KnownBits::compare(chooses, cx.known_bits(x)?, cx.known_bits(y)?)?.then_some(x)
    })
}

/// `shl x, n -> x` if n is zero or too large; `rem x, y -> x` if x is smaller.
pub fn redundant_operand(cx: &mut Builder, inst: Value) -> Option<Value> {
    let [x, y] = cx.args(inst);
    worth(cx.sources(y).casts > 0 || cx.op(inst).is(Class::DIVISION))?;
    let facts = cx.known_bits(y)?;
    if cx.op(inst) == Op::SRem {
        let KnownBits { min, max, .. } = cx.known_bits(x)?;
        require(max < facts.min)?;
        return require(min > facts.min.checked_neg()?).map(|()| x);
    }
    if cx.op(inst) == Op::URem {
        return KnownBits::compare(Predicate::ULT, cx.known_bits(x)?, facts)?.then_some(x);
    }
    if facts.unsigned_min() >= facts.width.into() {
        return Some(cx.new_constant(cx.ty(inst), Constant::POISON));
    }
    (facts.trailing_zeros() > (facts.width - 1).checked_ilog2()?).then_some(x)
}

/// A simpler form of an instruction that is yet to be made.
#[inline]
pub fn simplify(cx: &mut Builder, inst: Inst, operands: &[Value]) -> Option<Value> {
    match (inst.op, operands) {
        (Op::Select, &[condition, a, b]) => simplify_select(cx, condition, a, b),
        (Op::ICmp, &[a, b]) => simplify_icmp(cx, inst, a, b),
        (op, &[a, b]) if op.is(Class::THREE_WAY) => (a == b).then(|| cx.new_int(inst.ty, 0)),
        (op, &[a, b]) if inst.ty.is_int() && cx.ty(a) == inst.ty && cx.ty(b) == inst.ty => {
            match (cx.is_constant(a), cx.is_constant(b)) {
                (_, true) => with_constant(cx, inst, a, b),
                (true, _) if op.is_commutative() => with_constant(cx, inst, b, a),
                (true, _) => {
                    undefined::simplify(cx, inst, a, b).or_else(|| with_variables(cx, inst, a, b))
                }
                _ => with_variables(cx, inst, a, b),
            }
        }
        _ => None,
    }
}

fn with_constant(cx: &mut Builder, inst: Inst, x: Value, constant: Value) -> Option<Value> {
    use Op::*;
    let (op, all) = (inst.op, mask(inst.ty.width()));
    let bits = cx.as_int(constant);
    let is_ordinary = bits.is_some_and(|bits| match op {
        _ if op.is(Class::SHIFT) => bits < inst.ty.width().into(),
        _ => bits != 0,
    });
    if !is_ordinary && let Some(result) = undefined::simplify(cx, inst, x, constant) {
        return Some(result);
    }
    match (op, bits) {
        (_, Some(0)) if op.is(Class::SHIFT | Class::SATURATING) => Some(x),
        (Add | Sub | Or | Xor | UMax, Some(0)) | (Mul | UDiv | SDiv, Some(1)) => Some(x),
        (And | Mul | UMin, Some(0)) | (URem | SRem, Some(1)) => Some(cx.new_int(inst.ty, 0)),
        (And | UMin, Some(bits)) if bits == all => Some(x),
        (Or | UMax, Some(bits)) if bits == all => Some(cx.new_int(inst.ty, all)),
        (LShr | AShr, Some(by)) if cx.op(x) == And => {
            let (y, kept) = cx.with_constant(x, And)?;
            require(kept | mask(by as u32) == all).map(|()| cx.binary_int(op, y, by))
        }
        (_, Some(by)) if op.is(Class::SHIFT) => shift_of_shift(cx, op, x, by),
        (Xor, Some(1)) if cx.op(x) == ICmp => {
            let (predicate, a, b) = cx.comparison(x)?;
            Some(cx.compare(predicate.inverse(), a, b))
        }
        (Mul | SDiv, Some(bits)) if bits == all => Some(offset(cx, x, true, 0, Flags::NONE)),
        (SRem, Some(bits)) if bits == all => Some(cx.new_int(inst.ty, 0)),
        (Add | Sub | Xor, Some(bits)) if cx.op(x) != op || op == Sub => {
            let (y, scale, inner) =
                scaled(cx, x).filter(|&(_, scale, _)| scale == 1 || scale == all)?;
            let flags = flags_of_offsets(cx, inst, x, bits);
            match op {
                Add => Some(offset(cx, y, scale != 1, inner.wrapping_add(bits), flags)),
                Sub => Some(offset(cx, y, scale != 1, inner.wrapping_sub(bits), flags)),
                _ => (bits == all).then(|| offset(cx, y, scale == 1, !inner, Flags::NONE)),
            }
        }
        _ if op.is_associative() && cx.op(x) == op => {
            let [y, inner] = cx.orders(x).find(|&[_, inner]| cx.is_constant(inner))?;
            let merged = cx.evaluate(Inst::new(op, inst.ty), &[inner, constant])?;
            let flags = bits.map_or(Flags::NONE, |bits| flags_of_offsets(cx, inst, x, bits));
            Some(cx.binary_with(op, flags, y, merged))
        }
        _ => None,
    }
}

/// `constant + x`, or `constant - x`.
fn offset(cx: &mut Builder, x: Value, negates: bool, constant: u128, flags: Flags) -> Value {
    let constant = cx.new_int(cx.ty(x), constant);
    cx.binary_with(if negates { Op::Sub } else { Op::Add }, flags, constant, x)
}

/// The flags that `outer inner, bits` keeps as one `add` or `sub`: those that both have, unless
/// their constants wrap when joined. Loop optimizers need them to widen an index.
fn flags_of_offsets(cx: &Matcher, outer: Inst, inner: Value, bits: u128) -> Flags {
    let width = outer.ty.width();
    let is_exact = |signed| {
        let term = |op, bits| {
            let number = if signed { sign_extend(bits, width) } else { bits as i128 };
            (op == Op::Add).then_some(number).or((op == Op::Sub).then(|| -number))
        };
        require((outer.flags & cx.flags(inner)).contains(no_wrap(signed)))?;
        let first = match cx.with_constant(inner, cx.op(inner)) {
            Some((_, first)) => term(cx.op(inner), first)?,
            None => term(Op::Add, cx.as_int(cx.matches::<2>(inner, Op::Sub)?[0])?)?,
        };
        let sum = first + term(outer.op, bits)?;
        require(term(Op::Add, sum as u128 & mask(width)) == Some(sum))
    };
    let kept = [true, false].into_iter().filter(|&it| width < 127 && is_exact(it).is_some());
    kept.map(no_wrap).collect()
}

fn shift_of_shift(cx: &mut Builder, op: Op, x: Value, by: u128) -> Option<Value> {
    let (inner, width) = (cx.op(x), u128::from(cx.width(x)));
    require(inner.is(Class::SHIFT))?;
    let (y, first) =
        cx.with_constant(x, inner).filter(|&(_, first)| first < width && by < width)?;
    let undoes = |flags| first == by && cx.has(x, flags);
    match (inner, op) {
        (Op::AShr, Op::AShr) => Some(cx.binary_int(op, y, (first + by).min(width - 1))),
        _ if inner == op && first + by < width => Some(cx.binary_int(op, y, first + by)),
        (Op::AShr, Op::LShr) if by == width - 1 => Some(cx.binary_int(op, y, by)),
        (Op::Shl, Op::LShr) if undoes(Flags::NUW) => Some(y),
        (Op::Shl, Op::AShr) if undoes(Flags::NSW) => Some(y),
        (Op::LShr | Op::AShr, Op::Shl) if undoes(Flags::EXACT) => Some(y),
        (Op::Shl, Op::LShr) if first == by => {
            Some(cx.binary_int(Op::And, y, mask((width - by) as u32)))
        }
        (Op::LShr | Op::AShr, Op::Shl) if first == by => {
            Some(cx.binary_int(Op::And, y, !mask(by as u32)))
        }
        _ => None,
    }
}

fn with_variables(cx: &mut Builder, inst: Inst, a: Value, b: Value) -> Option<Value> {
    use Op::*;
    let Inst { op, ty, flags, .. } = inst;
    let other = |cx: &Matcher, of, outer, known| {
        (cx.op(of) == outer)
            .then(|| cx.orders(of).find_map(|[x, y]| (y == known).then_some(x)))
            .flatten()
    };
    let is_not = |x, y| cx.with_constant(x, Xor) == Some((y, mask(ty.width())));
    let is_selective = matches!(op, And | Or) || op.is(Class::MIN_MAX);
    match op {
        _ if is_selective && a == b => Some(a),
        Sub | Xor | URem | SRem | USubSat | SSubSat | LShr if a == b => Some(cx.new_int(ty, 0)),
        UDiv | SDiv if a == b => Some(cx.new_int(ty, 1)),
        // Only one amount or divisor of one bit is defined.
        _ if ty.is_bool() && (op.is(Class::SHIFT) || matches!(op, UDiv | SDiv)) => Some(a),
        _ if op.is(Class::SHIFT | Class::DIVISION) && cx.as_int(a) == Some(0) => {
            Some(cx.new_int(ty, 0))
        }
        And | Or | Xor | Add if is_not(a, b) || is_not(b, a) => {
            Some(cx.new_signed(ty, if op == And { 0 } else { -1 }))
        }
        _ if is_selective => absorbed(cx, op, a, b).or_else(|| absorbed(cx, op, b, a)),
        UDiv | SDiv => other(cx, a, Mul, b).filter(|_| cx.has(a, no_wrap(op == SDiv))),
        URem | SRem => other(cx, a, Mul, b)
            .filter(|_| cx.has(a, no_wrap(op == SRem)))
            .map(|_| cx.new_int(ty, 0)),
        Shl => other(cx, a, LShr, b).or(other(cx, a, AShr, b)).filter(|_| cx.has(a, Flags::EXACT)),
        LShr | AShr => other(cx, a, Shl, b).filter(|_| cx.has(a, no_wrap(op == AShr))),
        Xor => other(cx, a, Xor, b).or_else(|| other(cx, b, Xor, a)),
        Add => other(cx, a, Sub, b).or_else(|| other(cx, b, Sub, a)).or_else(|| {
            let is_negation = |x| cx.matches(x, Sub).is_some_and(|[x]| cx.as_int(x) == Some(0));
            let [x, negation] = [[a, b], [b, a]].into_iter().find(|it| is_negation(it[1]))?;
            let flags = flags & cx.flags(negation) & Flags::NSW;
            Some(cx.binary_with(Sub, flags, x, cx.arg(negation, 1)))
        }),
        Sub => other(cx, a, Add, b)
            .or_else(|| cx.matches(b, Sub).and_then(|[x, y]| cx.same(x, a).then_some(y))),
        _ => None,
    }
}

/// `and x, (or x, y) -> x` and `and x, (and x, y) -> and x, y`; likewise `or`, minimum and maximum.
fn absorbed(cx: &Matcher, op: Op, x: Value, inner: Value) -> Option<Value> {
    use Op::*;
    let is_dual = |(a, b)| [(a, b), (b, a)].contains(&(op, cx.op(inner)));
    let result = match cx.op(inner) == op {
        true => inner,
        false => [(And, Or), (UMin, UMax), (SMin, SMax)].into_iter().any(is_dual).then_some(x)?,
    };
    require(cx.args::<2>(inner).contains(&x)).map(|()| result)
}

fn simplify_select(cx: &mut Builder, condition: Value, a: Value, b: Value) -> Option<Value> {
    if let Some(taken) = cx.as_int(condition) {
        return Some(if taken == 1 { a } else { b });
    }
    if let Some(Constant::Splat(Scalar::Poison | Scalar::Undef)) = cx.constant(condition) {
        return Some(if cx.is_constant(a) { a } else { b });
    }
    // Where the arms are equal, either will do. Equal pointers may still differ in provenance.
    if let Some(predicate) = predicate_on(cx, condition, a, b).filter(|_| cx.ty(a).is_int())
        && predicate.is_equality()
        && !cx.is_constant(a)
        && !cx.is_constant(b)
    {
        return Some(if predicate == Predicate::EQ { b } else { a });
    }
    match (cx.as_int(a), cx.as_int(b)) {
        _ if cx.same(a, b) || cx.constant(b) == Some(&Constant::POISON) => Some(a),
        _ if cx.constant(a) == Some(&Constant::POISON) => Some(b),
        (Some(1), Some(0)) if cx.ty(a) == cx.ty(condition) => Some(condition),
        (Some(0), Some(1)) if cx.ty(a) == cx.ty(condition) => Some(cx.not(condition)),
        _ => None,
    }
}

fn simplify_icmp(cx: &mut Builder, icmp: Inst, a: Value, b: Value) -> Option<Value> {
    let predicate = icmp.predicate()?;
    if a == b {
        return Some(cx.new_bool(cx.ty(a), predicate.holds(Some(Ordering::Equal))));
    }
    let (predicate, x, constant) =
        if cx.is_constant(a) { (predicate.swapped(), b, a) } else { (predicate, a, b) };
    worth(cx.is_constant(constant))?;
    let Some(constant) = cx.as_int(constant) else { return undefined::simplify(cx, icmp, a, b) };
    if constant == 0 && predicate.is_equality() && cx.has(x, Flags::EXACT) {
        return Some(cx.compare_int(predicate, cx.arg(x, 0), 0));
    }
    if !cx.ty(x).is_bool() {
        let is_least = constant == 0 && [Predicate::ULT, Predicate::UGE].contains(&predicate);
        let is_greatest =
            constant == mask(cx.width(x)) && [Predicate::UGT, Predicate::ULE].contains(&predicate);
        return (is_least || is_greatest)
            .then(|| cx.new_bool(cx.ty(x), predicate.holds(Some(Ordering::Equal))));
    }
    let constant = KnownBits::constant(1, constant);
    let answer = |bit| KnownBits::compare(predicate, KnownBits::constant(1, bit), constant);
    Some(match (answer(1)?, answer(0)?) {
        (true, false) => x,
        (false, true) => cx.not(x),
        (always, _) => cx.new_bool(cx.ty(x), always),
    })
}
