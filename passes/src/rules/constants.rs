//! Instructions whose value is a constant.

use castopt_ir::{Flags, Op, Predicate, Value};
use smallvec::SmallVec;

use crate::analysis::Matcher;
use crate::analysis::implication::decides;
use crate::analysis::{KnownBits, sign_extend};
use crate::engine::Builder;
use crate::guard::{require, worth};

/// `op C1, C2 -> C`, by the evaluation that the interpreter uses.
pub fn constant_operands(cx: &mut Builder, inst: Value) -> Option<Value> {
    let operands = SmallVec::<[Value; 4]>::from_slice(cx.operands(inst));
    cx.evaluate(cx.inst(inst), &operands)
}

/// `x -> C` when every bit of x is known.
pub fn known_value(cx: &mut Builder, inst: Value) -> Option<Value> {
    let value = cx.known_bits(inst)?.value()?;
    Some(cx.new_int(cx.ty(inst), value))
}

/// `icmp a, b -> true` or `false` when the bounds or bits of the two decide it.
pub fn icmp_of_known(cx: &mut Builder, icmp: Value) -> Option<Value> {
    let (predicate, a, b) = cx.comparison(icmp)?;
    worth(cx.sources(a).with(cx.sources(b)).casts > 0 || cx.feeds_a_cast(icmp))?;
    let answer = KnownBits::compare(predicate, cx.known_bits(a)?, cx.known_bits(b)?)?;
    Some(cx.new_bool(cx.ty(icmp), answer))
}

/// `icmp ule (and x, y), x -> true`: one side is made from the other in a way that orders them.
pub fn icmp_of_related(cx: &mut Builder, icmp: Value) -> Option<Value> {
    worth(!cx.args::<2>(icmp).iter().any(|&side| cx.is_constant(side)))?;
    let answer = cx
        .readings(icmp)
        .find_map(|(asked, made, x)| decides(relation(cx, made, x, asked.is_signed())?, asked))?;
    Some(cx.new_bool(cx.ty(icmp), answer))
}

/// How `made` is sure to compare with `x`, if possible in the order that `signed` says.
fn relation(cx: &Matcher, made: Value, x: Value, signed: bool) -> Option<Predicate> {
    use Op::*;
    let op = cx.op(made);
    if op == ZExt {
        return (cx.matches(x, SExt)? == cx.args::<1>(made)).then_some(if signed {
            Predicate::SGE
        } else {
            Predicate::ULE
        });
    }
    require(cx.operands(made).len() == 2)?;
    if op == URem && cx.arg(made, 1) == x {
        return Some(Predicate::ULT);
    }
    let [_, other] = cx.orders(made).find(|&[first, _]| first == x)?;
    let step =
        cx.as_int(other).map(|bits| sign_extend(bits, cx.width(other))).filter(|&step| step != 0);
    Some(match (op, step) {
        (Add | Sub, Some(step)) if signed && cx.has(made, Flags::NSW) => {
            if (step > 0) == (op == Add) { Predicate::SGT } else { Predicate::SLT }
        }
        (Add, Some(_)) if cx.has(made, Flags::NUW) => Predicate::UGT,
        (Add | Shl, _) if cx.has(made, Flags::NUW) => Predicate::UGE,
        (Sub, None) if cx.has(made, Flags::NUW) => Predicate::ULE,
        (Add | Sub | Xor, Some(_)) => Predicate::NE,
        (And | LShr | UDiv | URem | UMin | USubSat, _) => Predicate::ULE,
        (Or | UMax | UAddSat, _) => Predicate::UGE,
        (SMin, _) => Predicate::SLE,
        (SMax, _) => Predicate::SGE,
        _ => return None,
    })
}
