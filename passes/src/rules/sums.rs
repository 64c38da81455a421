//! Sums of multiples of values, in which terms cancel.

use castopt_ir::{Op, Predicate, Type, Value};
use smallvec::SmallVec;

use crate::analysis::Matcher;
use crate::analysis::{mask, no_wrap, sign_extend};
use crate::engine::Builder;
use crate::guard::{require, worth};

/// How deep below the root terms are collected.
const DEPTH: u32 = 3;

/// `sub(add(zext a, b), add(zext a, c)) -> sub b, c`; likewise on the two sides of an equality.
pub fn cancelled_terms(cx: &mut Builder, root: Value) -> Option<Value> {
    let [a, b] = cx.args(root);
    worth(cx.sources(a).casts > 0)?;
    worth(cx.sources(b).casts > 0)?;
    let is_sum = |side| {
        let op = cx.op(cx.extension(side).map_or(side, |(x, _)| x));
        matches!(op, Op::Add | Op::Sub | Op::Xor)
    };
    let predicate = cx.inst(root).predicate();
    worth(is_sum(a) || is_sum(b))?;
    require(predicate.is_none_or(Predicate::is_equality))?;
    let mut sum = Sum::of(cx, [(a, 1), (b, if cx.op(root) == Op::Add { 1 } else { u128::MAX })])?;
    worth(sum.terms.iter().any(|term| term.factor == 0))?;
    sum.terms.retain(|term| term.factor != 0);
    let Some(predicate) = predicate else { return Some(sum.build(cx)) };
    let right = sum.take_subtracted();
    let [left, right] = [sum, right].map(|side| side.build(cx));
    Some(cx.compare(predicate, left, right))
}

/// A constant plus multiples of values, wrapping in their width.
pub struct Sum {
    ty: Type,
    terms: SmallVec<[Term; 16]>,
    constant: u128,
}

#[derive(Clone, Copy)]
struct Term {
    value: Value,
    /// For a narrower value, whether it is extended as signed.
    extension: Option<bool>,
    factor: u128,
}

impl Sum {
    /// The sum of two values, each times a factor.
    pub fn of(cx: &Matcher, parts: [(Value, u128); 2]) -> Option<Self> {
        let ty = cx.ty(parts[0].0);
        require(ty.width() <= 128)?;
        require(ty == cx.ty(parts[1].0))?;
        let mut sum = Self { ty, terms: SmallVec::new(), constant: 0 };
        for (value, factor) in parts {
            sum.add(cx, Term { value, extension: None, factor }, DEPTH);
        }
        Some(sum)
    }

    fn add(&mut self, cx: &Matcher, term: Term, depth: u32) {
        let Term { value, extension, factor } = term;
        let (op, all) = (cx.op(value), mask(self.ty.width()));
        let splits = depth > 0 && extension.is_none_or(|signed| cx.has(value, no_wrap(signed)));
        if let Some(bits) = cx.as_int(value) {
            let bits = if extension == Some(true) {
                sign_extend(bits, cx.width(value)) as u128
            } else {
                bits
            };
            self.constant = self.constant.wrapping_add(bits.wrapping_mul(factor)) & all;
        } else if let Some((value, signed)) = cx.extension(value).filter(|_| extension.is_none()) {
            self.add(cx, Term { value, extension: Some(signed), factor }, depth);
        } else if splits && matches!(op, Op::Add | Op::Sub) {
            let [a, b] = cx.args(value);
            self.add(cx, Term { value: a, ..term }, depth - 1);
            let factor = if op == Op::Add { factor } else { factor.wrapping_neg() };
            self.add(cx, Term { value: b, extension, factor }, depth - 1);
        } else if let Some((value, scale, offset)) =
            scaled(cx, value).filter(|_| splits && extension.is_none())
        {
            self.constant = self.constant.wrapping_add(offset.wrapping_mul(factor)) & all;
            self.add(cx, Term { value, extension, factor: factor.wrapping_mul(scale) }, depth - 1);
        } else if let Some(like) =
            self.terms.iter_mut().find(|like| (like.value, like.extension) == (value, extension))
        {
            like.factor = like.factor.wrapping_add(factor) & all;
        } else {
            self.terms.push(Term { factor: factor & all, ..term });
        }
    }

    /// The sum's value, if all its terms cancel.
    pub fn value(&self) -> Option<u128> {
        self.terms.iter().all(|term| term.factor == 0).then_some(self.constant)
    }

    /// Moves the constant and the subtracted terms to the other side of an equation.
    fn take_subtracted(&mut self) -> Self {
        let minus_one = mask(self.ty.width());
        let subtracted = self.terms.iter().filter(|term| term.factor == minus_one);
        let terms = subtracted.map(|&term| Term { factor: 1, ..term }).collect();
        self.terms.retain(|term| term.factor != minus_one);
        Self { ty: self.ty, terms, constant: std::mem::take(&mut self.constant).wrapping_neg() }
    }

    fn build(mut self, cx: &mut Builder) -> Value {
        let (width, constant) = (self.ty.width(), cx.new_int(self.ty, self.constant));
        self.terms.sort_by_key(|term| term.factor == mask(width));
        self.terms.iter().fold(constant, |sum, term| {
            let x = cx.resize(term.value, width, term.extension == Some(true));
            if term.factor == mask(width) {
                return cx.binary(Op::Sub, sum, x);
            }
            let multiple = cx.binary_int(Op::Mul, x, term.factor);
            cx.binary(Op::Add, multiple, sum)
        })
    }
}

/// `x`, `scale` and `offset`, if `value` is `x * scale + offset` by one instruction.
pub fn scaled(cx: &Matcher, value: Value) -> Option<(Value, u128, u128)> {
    let op = cx.op(value);
    let scales = matches!(op, Op::Add | Op::Sub | Op::Mul | Op::Shl | Op::Xor);
    let ([from, x], width) = (scales.then(|| cx.args(value))?, cx.width(value));
    if op == Op::Sub && cx.is_constant(from) {
        return Some((x, mask(width), cx.as_int(from)?));
    }
    let (x, constant) = cx.with_constant(value, op)?;
    match op {
        Op::Add => Some((x, 1, constant)),
        Op::Sub => Some((x, 1, constant.wrapping_neg())),
        Op::Mul => Some((x, constant, 0)),
        Op::Shl => (constant < width.into()).then(|| (x, 1 << constant, 0)),
        _ => (constant == mask(width)).then_some((x, constant, constant)),
    }
}
