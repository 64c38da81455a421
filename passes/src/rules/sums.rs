//! Sums of multiples of values, in which terms cancel.

use castopt_ir::{Op, Predicate, Type, Value};
use smallvec::SmallVec;

use crate::analysis::mask;
use crate::engine::{Cx, require};

/// How deep below the root terms are collected.
const DEPTH: u32 = 3;

/// `sub(add(zext a, b), add(zext a, c)) -> sub b, c`; likewise on the two sides of an equality.
pub fn cancelled_terms(cx: &mut Cx, root: Value) -> Option<Value> {
    let [a, b] = cx.args(root);
    require(cx.info(a).near.casts > 0 && cx.info(b).near.casts > 0)?;
    require([a, b].iter().any(|&side| matches!(cx.op(side), Op::Add | Op::Sub | Op::Xor)))?;
    let predicate = cx.inst(root).predicate();
    require(predicate.is_none_or(Predicate::is_equality))?;
    let sum = Sum::of(cx, [(a, 1), (b, if cx.op(root) == Op::Add { 1 } else { u128::MAX })])?;
    require(sum.terms.iter().any(|&(_, factor)| factor == 0))?;
    let value = sum.build(cx);
    Some(predicate.map_or(value, |predicate| cx.compare_int(predicate, value, 0)))
}

/// A constant plus multiples of values, wrapping in their width.
pub struct Sum {
    ty: Type,
    terms: SmallVec<[(Value, u128); 16]>,
    constant: u128,
}

impl Sum {
    /// The sum of two values, each times a factor.
    pub fn of(cx: &Cx, parts: [(Value, u128); 2]) -> Option<Self> {
        let ty = cx.ty(parts[0].0);
        require(ty.is_int() && ty.width() <= 128 && ty == cx.ty(parts[1].0))?;
        let mut sum = Self { ty, terms: SmallVec::new(), constant: 0 };
        parts.into_iter().for_each(|(value, factor)| sum.add(cx, value, factor, DEPTH));
        Some(sum)
    }

    fn add(&mut self, cx: &Cx, value: Value, factor: u128, depth: u32) {
        let (op, all) = (cx.op(value), mask(self.ty.width()));
        if let Some(constant) = cx.as_int(value) {
            self.constant = self.constant.wrapping_add(constant.wrapping_mul(factor)) & all;
        } else if depth > 0 && matches!(op, Op::Add | Op::Sub) {
            let [a, b] = cx.args(value);
            self.add(cx, a, factor, depth - 1);
            self.add(cx, b, if op == Op::Add { factor } else { factor.wrapping_neg() }, depth - 1);
        } else if let Some((x, scale, offset)) = scaled(cx, value).filter(|_| depth > 0) {
            self.constant = self.constant.wrapping_add(offset.wrapping_mul(factor)) & all;
            self.add(cx, x, factor.wrapping_mul(scale), depth - 1);
        } else if let Some(term) = self.terms.iter_mut().find(|term| term.0 == value) {
            term.1 = term.1.wrapping_add(factor) & all;
        } else {
            self.terms.push((value, factor & all));
        }
    }

    /// The sum's value, if all its terms cancel.
    pub fn value(&self) -> Option<u128> {
        self.terms.iter().all(|&(_, factor)| factor == 0).then_some(self.constant)
    }

    fn build(mut self, cx: &mut Cx) -> Value {
        let minus_one = mask(self.ty.width());
        self.terms.sort_by_key(|&(_, factor)| factor == minus_one);
        let constant = cx.new_int(self.ty, self.constant);
        self.terms.iter().fold(constant, |sum, &(x, factor)| {
            if factor == minus_one {
                return cx.binary(Op::Sub, sum, x);
            }
            let term = cx.binary_int(Op::Mul, x, factor);
            cx.binary(Op::Add, term, sum)
        })
    }
}

/// `x`, `scale` and `offset`, if `value` is `x * scale + offset`.
fn scaled(cx: &Cx, value: Value) -> Option<(Value, u128, u128)> {
    let op = Some(cx.op(value)).filter(|op| matches!(op, Op::Mul | Op::Shl | Op::Xor))?;
    let ((x, constant), width) = (cx.with_constant(value, op)?, cx.width(value));
    match op {
        Op::Mul => Some((x, constant, 0)),
        Op::Shl => (constant < width.into()).then(|| (x, 1 << constant, 0)),
        _ => (constant == mask(width)).then_some((x, constant, constant)),
    }
}
