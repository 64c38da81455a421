//! Conditions that decide one another, in logic and after branches and assumptions.

use std::cmp::Ordering::{Equal, Greater, Less};

use castopt_ir::{Flags, Op, Predicate, Value};

use super::compares::bounds_of_source;
use super::fields::MaskTest;
use crate::analysis::Bounds;
use crate::engine::{Cx, require};

/// How many levels of logic are looked through.
const DEPTH: u32 = 2;
/// How many users of a value are searched for a test of it.
const LOOKS: usize = 6;

/// `and(icmp ult x, 9), (trunc nuw x) -> one test of x`: conditions that decide or join each other.
pub fn logic_of_conditions(cx: &mut Cx, logic: Value) -> Option<Value> {
    let (is_and, [a, b]) = junction(cx, logic)?;
    // The second condition of a `select` may be poison where the first decides.
    let orders = [[a, b], [b, a]].into_iter().take(if cx.op(logic) == Op::Select { 1 } else { 2 });
    for [first, second] in orders {
        if let Some(truth) = implied(cx, first, is_and, second) {
            return Some(if truth == is_and { first } else { cx.new_bool(cx.ty(logic), truth) });
        }
    }
    require(cx.info(logic).near.follows_a_cast())?;
    cx.if_gain(logic, |cx| joined_bounds(cx, is_and, a, b))
        .or_else(|| joined_masks(cx, is_and, a, b))
}

/// `zext(and(icmp slt x, 0), (icmp slt y, 0)) -> lshr (and x, y), width - 1`; likewise `sext`.
pub fn ext_of_sign_tests(cx: &mut Cx, ext: Value) -> Option<Value> {
    let (logic, signed) = cx.extension(ext)?;
    require(cx.ty(logic).is_bool() && matches!(cx.op(logic), Op::And | Op::Or | Op::Xor))?;
    let sign_test = |test| {
        let (predicate, x, constant) = cx.comparison(test)?;
        Some((x, cx.tests_sign(predicate, constant)?))
    };
    let [a, b] = cx.args(logic);
    let ((x, x_negative), (y, y_negative)) = (sign_test(a)?, sign_test(b)?);
    require(cx.ty(x) == cx.ty(y))?;
    let (op, negative) = match (cx.op(logic), x_negative || y_negative) {
        (Op::Xor, _) => (Op::Xor, x_negative == y_negative),
        (op, true) => (op, true),
        (op, false) => (if op == Op::And { Op::Or } else { Op::And }, false),
    };
    let [x, y] = [(x, x_negative), (y, y_negative)]
        .map(|(x, own)| if own == negative || op == Op::Xor { x } else { cx.not(x) });
    let signs = cx.binary(op, x, y);
    let signs = if negative { signs } else { cx.not(signs) };
    let bit =
        cx.binary_int(if signed { Op::AShr } else { Op::LShr }, signs, (cx.width(x) - 1).into());
    Some(cx.resize(bit, cx.width(ext), signed))
}

fn joined_bounds(cx: &mut Cx, is_and: bool, a: Value, b: Value) -> Option<Value> {
    let ((x, first), (y, second)) = (tested_bounds(cx, a, is_and)?, tested_bounds(cx, b, is_and)?);
    let both = (x == y).then(|| first.intersection(second))??;
    Some(cx.test_bounds(x, if is_and { both } else { both.complement() }))
}

fn joined_masks(cx: &mut Cx, is_and: bool, a: Value, b: Value) -> Option<Value> {
    let (a, b) = (MaskTest::of(cx, a)?.in_form(is_and)?, MaskTest::of(cx, b)?.in_form(is_and)?);
    require(a.x == b.x)?;
    Some(match (a.bits ^ b.bits) & a.mask & b.mask {
        0 => MaskTest { mask: a.mask | b.mask, bits: a.bits | b.bits, ..a }.build(cx),
        _ => cx.new_bool(cx.ty(a.x), !is_and),
    })
}

/// `zext c -> 1` where a branch or an assumption has shown c, or what implies it, to be true.
pub fn known_condition(cx: &mut Cx, root: Value) -> Option<Value> {
    let condition = if cx.op(root) == Op::Trunc { root } else { cx.arg(root, 0) };
    require(cx.ty(condition) == castopt_ir::Type::I1)?;
    let own = (cx.uses(condition) > 1).then(|| truth_at(cx, condition, root, DEPTH)).flatten();
    let truth = own.or_else(|| truth_from_other_tests(cx, condition, root))?;
    let constant = cx.new_bool(cx.ty(condition), truth);
    match cx.op(root) {
        _ if root == condition => Some(constant),
        Op::Select => Some(cx.arg(root, if truth { 1 } else { 2 })),
        _ => cx.evaluate(cx.inst(root), &[constant]),
    }
}

fn truth_from_other_tests(cx: &mut Cx, condition: Value, place: Value) -> Option<bool> {
    require(matches!(cx.op(condition), Op::ICmp | Op::Trunc))?;
    let x = Some(cx.arg(condition, 0)).filter(|&x| cx.uses(x) > 1)?;
    let is_test = |&user: &Value| user != condition && cx.ty(user) == cx.ty(condition);
    let tests = cx.past_users(x).take(LOOKS).filter(is_test);
    let known: smallvec::SmallVec<[_; LOOKS]> =
        tests.filter_map(|test| Some((test, truth_at(cx, test, place, DEPTH)?))).collect();
    known.into_iter().find_map(|(test, truth)| implied(cx, test, truth, condition))
}

/// What `condition` must have been for `place` to be reached.
fn truth_at(cx: &Cx, condition: Value, place: Value, depth: u32) -> Option<bool> {
    cx.past_users(condition).take(LOOKS).find_map(|user| {
        require(cx.precedes(user, place))?;
        match cx.op(user) {
            Op::Assume => (cx.arg(user, 0) == condition).then_some(true),
            Op::Br if cx.arg(user, 0) == condition && cx.arg(user, 1) != cx.arg(user, 2) => {
                let leads_here = |label| {
                    let (block, here) = (cx.labelled_block(label)?, cx.block_of(place)?);
                    require(cx.cfg.predecessors(block).len() == 1 && cx.cfg.dominates(block, here))
                };
                [true, false]
                    .into_iter()
                    .find(|&truth| leads_here(cx.arg(user, if truth { 1 } else { 2 })).is_some())
            }
            _ if depth == 0 => None,
            Op::Xor if negated(cx, user) == Some(condition) => {
                truth_at(cx, user, place, depth - 1).map(|truth| !truth)
            }
            _ => {
                let (is_and, _) =
                    junction(cx, user).filter(|(_, parts)| parts.contains(&condition))?;
                truth_at(cx, user, place, depth - 1).filter(|&truth| truth == is_and)
            }
        }
    })
}

/// What `asked` is, unless it is poison, in each lane where `known` is `truth`.
pub fn implied(cx: &mut Cx, known: Value, truth: bool, asked: Value) -> Option<bool> {
    require(cx.ty(known) == cx.ty(asked))?;
    implied_within(cx, known, truth, asked, DEPTH)
}

fn implied_within(
    cx: &mut Cx,
    known: Value,
    truth: bool,
    asked: Value,
    depth: u32,
) -> Option<bool> {
    if known == asked {
        return Some(truth);
    }
    let deeper = |cx: &mut Cx, known, truth, asked| {
        implied_within(cx, known, truth, asked, depth.checked_sub(1)?)
    };
    if let Some(inner) = negated(cx, asked) {
        return deeper(cx, known, truth, inner).map(|answer| !answer);
    }
    if let Some(inner) = negated(cx, known) {
        return deeper(cx, inner, !truth, asked);
    }
    if let Some((is_and, parts)) = junction(cx, asked) {
        let answers = parts.map(|part| deeper(cx, known, truth, part));
        let all_agree = (answers == [Some(is_and); 2]).then_some(is_and);
        return answers.contains(&Some(!is_and)).then_some(!is_and).or(all_agree);
    }
    if let Some((_, parts)) = junction(cx, known).filter(|&(is_and, _)| is_and == truth) {
        return parts.into_iter().find_map(|part| deeper(cx, part, truth, asked));
    }
    implied_by_order(cx, known, truth, asked).or_else(|| {
        let ((x, holds), (y, accepted)) =
            (tested_bounds(cx, known, truth)?, tested_bounds(cx, asked, true)?);
        require(x == y)?;
        [true, false]
            .into_iter()
            .find(|&answer| holds.is_within(if answer { accepted } else { accepted.complement() }))
    })
}

/// For two compares of the same operands.
fn implied_by_order(cx: &Cx, known: Value, truth: bool, asked: Value) -> Option<bool> {
    let (holds, a, b) = cx.comparison(known)?;
    decides(if truth { holds } else { holds.inverse() }, predicate_on(cx, asked, a, b)?)
}

/// The answer to `asks` for two values of which `holds` is true.
pub fn decides(holds: Predicate, asks: Predicate) -> Option<bool> {
    require(holds.is_signed() == asks.is_signed() || holds.is_equality() || asks.is_equality())?;
    let outcomes = [Some(Less), Some(Equal), Some(Greater), None].into_iter();
    let mut answers =
        outcomes.filter(|&outcome| holds.holds(outcome)).map(|outcome| asks.holds(outcome));
    let first = answers.next()?;
    answers.all(|answer| answer == first).then_some(first)
}

/// What `value` tests of `a` and `b`, if it compares them.
pub fn predicate_on(cx: &Cx, value: Value, a: Value, b: Value) -> Option<Predicate> {
    let (predicate, x, y) = cx.comparison(value)?;
    if cx.same(x, a) && cx.same(y, b) {
        Some(predicate)
    } else {
        (cx.same(x, b) && cx.same(y, a)).then(|| predicate.swapped())
    }
}

/// A value, and the bounds that it is within just when `condition` is `truth`, poison aside.
fn tested_bounds(cx: &mut Cx, condition: Value, truth: bool) -> Option<(Value, Bounds)> {
    let (predicate, mut x, constant) = match cx.matches(condition, Op::Trunc) {
        Some([x]) => {
            cx.flags(condition).intersects(Flags::NO_WRAP).then_some((Predicate::NE, x, 0))?
        }
        None => {
            cx.comparison(condition).and_then(|(p, x, bound)| Some((p, x, cx.as_int(bound)?)))?
        }
    };
    let mut bounds =
        Bounds::of(if truth { predicate } else { predicate.inverse() }, constant, cx.width(x))?;
    for _ in 0..=DEPTH {
        let Some(earlier) = bounds_of_source(cx, x, bounds) else { break };
        (x, bounds) = earlier;
    }
    Some((x, bounds))
}

/// A value that can be only one constant when `condition` is `truth`, and that constant.
pub fn pinned(cx: &Cx, condition: Value, truth: bool) -> Option<(Value, u128)> {
    if let Some([x]) = cx.matches(condition, Op::Trunc) {
        require(cx.flags(condition).intersects(Flags::NO_WRAP) && cx.width(x) <= 128)?;
        let when_true = if cx.has(condition, Flags::NUW) { 1 } else { u128::MAX };
        return Some((x, if truth { when_true } else { 0 }));
    }
    let (predicate, x, constant) = cx.comparison(condition)?;
    require(predicate == if truth { Predicate::EQ } else { Predicate::NE })?;
    Some((x, cx.as_int(constant)?))
}

/// The `b` of `xor b, true`.
pub fn negated(cx: &Cx, condition: Value) -> Option<Value> {
    cx.with_constant(condition, Op::Xor)
        .filter(|&(b, bits)| bits == 1 && cx.ty(b).is_bool())
        .map(|(b, _)| b)
}

/// Whether a condition is an `and` or else an `or`, perhaps written as a `select`, and of what.
fn junction(cx: &Cx, condition: Value) -> Option<(bool, [Value; 2])> {
    require(cx.ty(condition).is_bool())?;
    match cx.op(condition) {
        op @ (Op::And | Op::Or) => Some((op == Op::And, cx.args(condition))),
        _ => {
            let [first, if_true, if_false] = cx.matches(condition, Op::Select)?;
            require(cx.ty(first) == cx.ty(condition))?;
            let and = (cx.as_int(if_false) == Some(0)).then_some((true, [first, if_true]));
            and.or_else(|| (cx.as_int(if_true) == Some(1)).then_some((false, [first, if_false])))
        }
    }
}
