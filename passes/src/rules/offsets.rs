//! Addresses that are plain sums once their `getelementptr`s are spelt out.

use castopt_ir::{Flags, Op, Value};
use smallvec::SmallVec;

use super::pointers::is_only_an_address;
use crate::analysis::Matcher;
use crate::analysis::{mask, sign_extend};
use crate::engine::Builder;
use crate::guard::{require, worth};

/// How many `getelementptr`s an address is followed through.
const DEPTH: usize = 6;

/// `ptrtoint(getelementptr (inttoptr x), i) -> add x, i * size`; also from null or a known address.
pub fn ptrtoint_of_gep(cx: &mut Builder, cast: Value) -> Option<Value> {
    let (mut base, width) = (cx.arg(cast, 0), cx.width(cast));
    let pointer = cx.integral_pointer(cx.ty(base))?;
    let (mut offset, ty) = (Offset::default(), cx.ty(cast).with_width(pointer.index_bits));
    // The cast is free in machine code, so the sum pays only if it replaces the `getelementptr`.
    for _ in 0..DEPTH {
        require(cx.op(base) == Op::GetElementPtr)?;
        worth(!cx.is_shared(base))?;
        base = offset.add(cx, base, 1)?;
        // No carry reaches the bits above the address.
        require(
            width <= pointer.index_bits || pointer.bits == pointer.index_bits || cx.is_null(base),
        )?;
        let sum = cx.if_gain(cast, |cx| {
            let start = cx.cast(cx.op(cast), base, ty);
            let sum = offset.build(cx, start)?;
            Some(cx.resize(sum, width, false))
        });
        if sum.is_some() {
            return sum;
        }
    }
    None
}

/// `sub (ptrtoint (getelementptr p, i)), (ptrtoint p) -> i * size`, for any two offsets from `p`.
pub fn sub_of_ptrtoints(cx: &mut Builder, sub: Value) -> Option<Value> {
    let [a, b] = cx.args(sub);
    let ((_, p), (_, q)) = (cx.address_of(a)?, cx.address_of(b)?);
    let base = bases(cx, p).find(|&base| bases(cx, q).any(|other| cx.same(base, other)))?;
    let index_bits = cx.integral_pointer(cx.ty(p))?.index_bits;
    require(cx.width(sub) <= index_bits)?;
    let mut offset = Offset::default();
    for (mut pointer, sign) in [(p, 1), (q, -1)] {
        while !cx.same(pointer, base) {
            pointer = match cx.past_constant_steps(pointer) {
                (same, _) if same == pointer => offset.add(cx, pointer, sign)?,
                (further, bytes) => {
                    offset.constant = offset.constant.wrapping_add(bytes.wrapping_mul(sign));
                    further
                }
            };
        }
    }
    // Several terms are added before they are truncated, to need one cast.
    let width = if offset.terms.len() > 1 { index_bits } else { cx.width(sub) };
    let zero = cx.new_int(cx.ty(sub).with_width(width), 0);
    let sum = offset.build(cx, zero)?;
    Some(cx.resize(sum, cx.width(sub), false))
}

/// `getelementptr i8, p, (sub (ptrtoint q), (ptrtoint p)) -> q`, if provenance is the same or unused.
pub fn gep_of_difference(cx: &mut Builder, gep: Value) -> Option<Value> {
    require(cx.operands(gep).len() == 2)?;
    let [base, index] = cx.args(gep);
    let (bytes, divisor) = undivided(cx, index);
    let [a, b] = cx.matches(bytes, Op::Sub)?;
    let (q, p) = (cx.whole_address_of(a)?, cx.whole_address_of(b)?);
    require(cx.same(p, base))?;
    require(cx.ty(q).matches(cx.ty(gep)))?;
    require(cx.data_layout()?.size(cx.element_type(gep)?, cx.types())? == divisor)?;
    require(cx.same(cx.object(p), cx.object(q)) || is_only_an_address(cx, gep))?;
    Some(cx.cast(Op::BitCast, q, cx.ty(gep)))
}

/// `icmp ult (getelementptr inbounds p, (sext i)), p -> icmp slt (sext i), 0`: nothing wraps.
pub fn icmp_of_geps(cx: &mut Builder, icmp: Value) -> Option<Value> {
    let step = |cx: &Matcher, gep| {
        require(cx.flags(gep).intersects(Flags::INBOUNDS | Flags::NUSW))?;
        require(cx.operands(gep).len() == 2)?;
        let [base, index] = cx.args(gep);
        cx.ty(index).same_shape(cx.ty(gep)).then_some((base, index, cx.element_type(gep)?))
    };
    cx.readings(icmp).find_map(|(predicate, p, q)| {
        let (base, i, element) = step(cx, p)?;
        worth(cx.extension(i).is_some() || cx.op(base).is_cast())?;
        require(!predicate.is_signed())?;
        require(cx.data_layout()?.size(element, cx.types())? > 0)?;
        worth(cx.width(i) <= cx.integral_pointer(cx.ty(p))?.index_bits)?;
        let j = match cx.same(base, q) {
            true => cx.new_int(cx.ty(i), 0),
            false => {
                let (other, j, stride) = step(cx, q)?;
                require(cx.same(base, other))?;
                require(stride == element)?;
                require(cx.ty(i) == cx.ty(j))?;
                j
            }
        };
        Some(cx.compare(predicate.to_int(true)?, i, j))
    })
}

/// `x` and `n`, such that `value` times `n` is `x`.
fn undivided(cx: &Matcher, value: Value) -> (Value, u64) {
    let op = cx.op(value);
    let exact = cx.has(value, Flags::EXACT).then(|| cx.with_constant(value, op)).flatten();
    let divisor = exact.and_then(|(x, by)| match op {
        Op::LShr | Op::AShr => Some((x, 1u64.checked_shl(by.try_into().ok()?)?)),
        _ => Some((x, by.try_into().ok()?)),
    });
    divisor.unwrap_or((value, 1))
}

/// `pointer`, and then pointers that it is an offset from. A run of constant offsets is one step.
fn bases<'a>(cx: &'a Matcher, pointer: Value) -> impl Iterator<Item = Value> + 'a {
    let base = |&p: &Value| match cx.past_constant_steps(p).0 {
        further if further != p => Some(further),
        _ => matches!(cx.op(p), Op::GetElementPtr | Op::BitCast).then(|| cx.arg(p, 0)),
    };
    std::iter::successors(Some(pointer), base).take(DEPTH)
}

/// A number of bytes, which wraps as an address does.
#[derive(Default)]
struct Offset {
    constant: i128,
    /// Each index with its factor.
    terms: SmallVec<[(Value, i128); 4]>,
}

impl Offset {
    /// Adds `sign` times what a `getelementptr` or `bitcast` adds, and returns its base.
    fn add(&mut self, cx: &Matcher, pointer: Value, sign: i128) -> Option<Value> {
        let base = Some(cx.arg(pointer, 0));
        let shape = cx.ty(pointer);
        if cx.op(pointer) == Op::GetElementPtr {
            let constant = cx.offset_with(pointer, |index, size| {
                let factor = sign * i128::from(size);
                match self.terms.iter_mut().find(|term| term.0 == index) {
                    Some(term) => term.1 += factor,
                    None => self.terms.push((index, factor)),
                }
                worth(!self.terms.spilled())?;
                require(cx.ty(index).same_shape(shape))
            })?;
            self.constant = self.constant.wrapping_add(constant.wrapping_mul(sign));
        }
        base.filter(|&base| cx.ty(base).same_shape(shape))
    }

    /// `start` plus the offset, in the type of `start`.
    fn build(&self, cx: &mut Builder, start: Value) -> Option<Value> {
        let ty = Some(cx.ty(start)).filter(|ty| ty.width() <= 128)?;
        let wrapped = |value: i128| sign_extend(value as u128 & mask(ty.width()), ty.width());
        let constant = cx.new_signed(ty, self.constant);
        // The constant comes last, where it does not keep a term from cancelling `start`.
        let mut sum = start;
        for &(index, factor) in &self.terms {
            let (index, size) =
                (cx.resize(index, ty.width(), true), wrapped(factor).unsigned_abs());
            let bytes = match size.is_power_of_two() {
                true => cx.binary_int(Op::Shl, index, size.ilog2().into()),
                false => cx.binary_int(Op::Mul, index, size),
            };
            sum = cx.binary(if wrapped(factor) < 0 { Op::Sub } else { Op::Add }, sum, bytes);
        }
        Some(cx.binary(Op::Add, sum, constant))
    }
}
