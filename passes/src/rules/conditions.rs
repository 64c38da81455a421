//! Conditions that decide one another, in logic and after branches and assumptions.

use castopt_ir::{Class, Op, Type, Value};

use crate::analysis::MaskTest;
use crate::analysis::Matcher;
use crate::analysis::implication::{implied, junction, tested_bounds};
use crate::engine::Builder;
use crate::guard::{require, worth};

/// `and(icmp ult x, 9), (trunc nuw x) -> one test of x`: conditions that decide or join each other.
pub fn logic_of_conditions(cx: &mut Builder, logic: Value) -> Option<Value> {
    let (is_and, [a, b]) = junction(cx, logic)?;
    // The second condition of a `select` may be poison where the first decides.
    let orders = [[a, b], [b, a]].into_iter().take(if cx.op(logic) == Op::Select { 1 } else { 2 });
    for [first, second] in orders {
        if let Some(truth) = implied(cx, first, is_and, second) {
            return Some(if truth == is_and { first } else { cx.new_bool(cx.ty(logic), truth) });
        }
    }
    // The cast may just have become a mask.
    let tests_a_part =
        |(_, part, _)| cx.op(part) == Op::And && cx.is_cast_by_a_user(cx.furthest_source(part));
    worth(cx.sources(logic).follows_a_cast() || cx.comparison(a).is_some_and(tests_a_part))?;
    cx.if_gain(logic, |cx| joined_bounds(cx, is_and, a, b))
        .or_else(|| joined_masks(cx, is_and, a, b))
}

/// `zext(and(icmp slt x, 0), (icmp slt y, 0)) -> lshr (and x, y), width - 1`; likewise `sext`.
pub fn ext_of_sign_tests(cx: &mut Builder, ext: Value) -> Option<Value> {
    let (logic, signed) = cx.extension(ext).filter(|&(x, _)| cx.op(x).is(Class::LOGIC))?;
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

fn joined_bounds(cx: &mut Builder, is_and: bool, a: Value, b: Value) -> Option<Value> {
    let ((x, first), (y, second)) = (tested_bounds(cx, a, is_and)?, tested_bounds(cx, b, is_and)?);
    require(x == y)?;
    let both = first.intersection(second)?;
    Some(cx.test_range(x, if is_and { both } else { both.complement() }))
}

fn joined_masks(cx: &mut Builder, is_and: bool, a: Value, b: Value) -> Option<Value> {
    let (a, b) = (MaskTest::of(cx, a)?.in_form(is_and)?, MaskTest::of(cx, b)?.in_form(is_and)?);
    require(a.x == b.x)?;
    Some(match (a.bits ^ b.bits) & a.mask & b.mask {
        0 => cx.test_mask(MaskTest { mask: a.mask | b.mask, bits: a.bits | b.bits, ..a }),
        _ => cx.new_bool(cx.ty(a.x), !is_and),
    })
}

/// `zext c -> 1` where a branch or an assumption has shown c, or what implies it, to be true.
pub fn known_condition(cx: &mut Builder, root: Value) -> Option<Value> {
    let condition = if cx.op(root) == Op::Trunc { root } else { cx.arg(root, 0) };
    worth(cx.ty(condition) == Type::I1)?;
    let own = (cx.is_shared(condition)).then(|| cx.truth_at(condition, root)).flatten();
    let truth = own.or_else(|| truth_from_other_tests(cx, condition, root))?;
    let constant = cx.new_bool(cx.ty(condition), truth);
    match cx.op(root) {
        _ if root == condition => Some(constant),
        Op::Select => Some(cx.arg(root, if truth { 1 } else { 2 })),
        _ => cx.evaluate(cx.inst(root), &[constant]),
    }
}

fn truth_from_other_tests(cx: &Matcher, condition: Value, place: Value) -> Option<bool> {
    worth(matches!(cx.op(condition), Op::ICmp | Op::Trunc))?;
    let x = Some(cx.arg(condition, 0)).filter(|&x| cx.is_shared(x))?;
    let is_test = |&user: &Value| user != condition && cx.ty(user) == cx.ty(condition);
    let mut tests = cx.users(x).filter(is_test);
    tests.find_map(|test| implied(cx, test, cx.truth_at(test, place)?, condition))
}
