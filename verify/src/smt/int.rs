//! Integer and pointer instructions as terms, one lane at a time.

use std::cmp::Ordering;

use castopt_ir::{Flags, Inst, Int, Op, Predicate, Type};

use super::encode::{Encoded, Encoder};
use super::term::{Sort, Term};
use super::value::Lane;
use crate::shape::{self, Stride};

/// A value, and when the instruction itself makes it poison.
type Computed<'t> = (Term<'t>, Term<'t>);

impl<'t> Encoder<'_, 't> {
    /// `condition()` if `flags` has `flag`, else false.
    pub(super) fn flagged(
        &self,
        flags: Flags,
        flag: Flags,
        condition: impl FnOnce() -> Term<'t>,
    ) -> Term<'t> {
        if flags.intersects(flag) { condition() } else { self.terms.bool(false) }
    }

    /// Whether `nuw` or `nsw` is broken, given when the operation wraps as signed or unsigned.
    fn wraps(&self, flags: Flags, overflows: impl Fn(bool) -> Term<'t>) -> Term<'t> {
        self.flagged(flags, Flags::NUW, || overflows(false))
            | self.flagged(flags, Flags::NSW | Flags::NUSW | Flags::INBOUNDS, || overflows(true))
    }

    /// An instruction from integers to an integer, apart from the poison of its operands.
    pub(super) fn int_lane(&mut self, inst: Inst, operands: &[Lane<'t>]) -> Encoded<Lane<'t>> {
        let (flags, width, no) = (inst.flags, inst.ty.width(), self.terms.bool(false));
        let x = operands[0].value;
        let (value, poison) = match (inst.op, operands) {
            (Op::Trunc, _) => {
                (x.extract(0, width), self.wraps(flags, |signed| !x.fits(width, signed)))
            }
            (Op::ZExt, _) => {
                (x.resize(width, false), self.flagged(flags, Flags::NNEG, || x.is_negative()))
            }
            (Op::SExt, _) => (x.resize(width, true), no),
            (Op::Ctpop, _) => {
                let bits = (0..width).map(|index| x.extract(index, 1).resize(width, false));
                (bits.fold(x.literal(0), |sum, bit| sum.op("bvadd", bit)), no)
            }
            (Op::BSwap | Op::BitReverse, _) => {
                let group = if inst.op == Op::BSwap { 8 } else { 1 };
                let groups = (1..width / group).map(|index| x.extract(index * group, group));
                (groups.fold(x.extract(0, group), Term::concat), no)
            }
            (Op::UDiv | Op::SDiv | Op::URem | Op::SRem, &[a, b]) => self.divide(inst, a, b),
            (Op::FShl | Op::FShr, &[_, low, amount]) => {
                let amount =
                    amount.value.op("bvurem", x.literal(width.into())).resize(2 * width, false);
                let (shift, from) =
                    if inst.op == Op::FShl { ("bvshl", width) } else { ("bvlshr", 0) };
                (x.concat(low.value).op(shift, amount).extract(from, width), no)
            }
            (_, &[_, b]) => self.int_binary(inst, x, b.value)?,
            (op, _) => return Err(format!("`{op}`")),
        };
        Ok(Lane::new(value, poison))
    }

    fn int_binary(&self, inst: Inst, a: Term<'t>, b: Term<'t>) -> Encoded<Computed<'t>> {
        let (flags, no) = (inst.flags, self.terms.bool(false));
        if let Some(predicate) = inst.predicate() {
            return Ok(self.int_compare(predicate, flags, a, b));
        }
        let arithmetic = |operator| {
            (a.op(operator, b), self.wraps(flags, |signed| a.overflows(operator, b, signed)))
        };
        let too_far = || !b.less(self.terms.number(b.width(), b.width().into()), false);
        Ok(match inst.op {
            Op::Add => arithmetic("bvadd"),
            Op::Sub => arithmetic("bvsub"),
            Op::Mul => arithmetic("bvmul"),
            Op::And => (a.op("bvand", b), no),
            Op::Or => (
                a.op("bvor", b),
                self.flagged(flags, Flags::DISJOINT, || !a.op("bvand", b).is_zero()),
            ),
            Op::Xor => (a.op("bvxor", b), no),
            Op::Shl => {
                let shifted = a.op("bvshl", b);
                let loses =
                    |signed| !shifted.op(if signed { "bvashr" } else { "bvlshr" }, b).equals(a);
                (shifted, too_far() | self.wraps(flags, loses))
            }
            Op::LShr | Op::AShr => {
                let shifted = a.op(if inst.op == Op::LShr { "bvlshr" } else { "bvashr" }, b);
                (
                    shifted,
                    too_far()
                        | self.flagged(flags, Flags::EXACT, || !shifted.op("bvshl", b).equals(a)),
                )
            }
            _ => return self.int_intrinsic(inst, a, b),
        })
    }

    fn int_compare(
        &self,
        predicate: Predicate,
        flags: Flags,
        a: Term<'t>,
        b: Term<'t>,
    ) -> Computed<'t> {
        let signed = predicate.is_signed();
        let outcomes = [Ordering::Less, Ordering::Equal, Ordering::Greater];
        let holds = match outcomes.map(|outcome| predicate.holds(Some(outcome))) {
            [false, true, false] => a.equals(b),
            [true, false, true] => !a.equals(b),
            [true, false, _] => a.less(b, signed),
            [true, true, _] => !b.less(a, signed),
            [false, false, _] => b.less(a, signed),
            [false, true, _] => !a.less(b, signed),
        };
        (
            holds.to_bit(),
            self.flagged(flags, Flags::SAMESIGN, || !a.is_negative().equals(b.is_negative())),
        )
    }

    fn divide(&mut self, inst: Inst, dividend: Lane<'t>, divisor: Lane<'t>) -> Computed<'t> {
        let (a, b, signed) =
            (dividend.value, divisor.value, matches!(inst.op, Op::SDiv | Op::SRem));
        self.undefined_if(divisor.poison | b.is_zero());
        if signed {
            let is_min = a.equals(self.terms.int(&Int::signed_min(a.width())));
            self.undefined_if((dividend.poison | is_min) & b.equals(b.literal(-1)));
        }
        let remainder = a.op(if signed { "bvsrem" } else { "bvurem" }, b);
        let inexact = self.flagged(inst.flags, Flags::EXACT, || !remainder.is_zero());
        match inst.op {
            Op::URem | Op::SRem => (remainder, inexact),
            _ => (a.op(if signed { "bvsdiv" } else { "bvudiv" }, b), inexact),
        }
    }

    fn int_intrinsic(&self, inst: Inst, a: Term<'t>, b: Term<'t>) -> Encoded<Computed<'t>> {
        let (terms, width) = (self.terms, a.width());
        let signed = matches!(inst.op, Op::SMin | Op::SMax | Op::SAddSat | Op::SSubSat | Op::SCmp);
        let (min, max) = Int::limits(width, signed);
        let saturate = |operator, is_low: Term<'t>| {
            a.overflows(operator, b, signed)
                .then(is_low.then(terms.int(&min), terms.int(&max)), a.op(operator, b))
        };
        let value = match inst.op {
            Op::Abs => {
                let is_min = a.equals(terms.int(&Int::signed_min(width)));
                return Ok((a.is_negative().then(a.map("bvneg"), a), b.bit(0) & is_min));
            }
            Op::Ctlz | Op::Cttz => {
                let count = (0..width).rev().fold(a.literal(width.into()), |further, zeros| {
                    let index = if inst.op == Op::Cttz { zeros } else { width - 1 - zeros };
                    a.bit(index).then(a.literal(zeros.into()), further)
                });
                return Ok((count, b.bit(0) & a.is_zero()));
            }
            Op::UMin | Op::SMin => a.less(b, signed).then(a, b),
            Op::UMax | Op::SMax => a.less(b, signed).then(b, a),
            Op::UAddSat | Op::SAddSat => saturate("bvadd", terms.bool(signed) & a.is_negative()),
            Op::USubSat | Op::SSubSat => saturate("bvsub", terms.bool(!signed) | a.is_negative()),
            Op::UCmp | Op::SCmp => {
                let result = |value| terms.int(&Int::signed(inst.ty.width(), value));
                a.less(b, signed).then(result(-1), a.equals(b).then(result(0), result(1)))
            }
            op => return Err(format!("`{op}`")),
        };
        Ok((value, terms.bool(false)))
    }

    /// A cast to or from a pointer, or a compare of two, apart from the poison of its operands.
    pub(super) fn pointer_lane(
        &self,
        inst: Inst,
        from: Type,
        operands: &[Lane<'t>],
    ) -> Encoded<Lane<'t>> {
        let space = from.address_space().or(inst.ty.address_space()).unwrap_or(0);
        let (spec, x, no) = (self.layout.pointer(space), operands[0], self.terms.bool(false));
        let address = |lane: Lane<'t>| lane.value.extract(0, spec.index_bits);
        Ok(match (inst.op, inst.predicate()) {
            (Op::BitCast, _) => x,
            (Op::PtrToInt, _) if spec.integral => {
                Lane::new(x.value.resize(inst.ty.width(), false), no)
            }
            (Op::PtrToAddr, _) if spec.integral => {
                Lane::new(address(x).resize(inst.ty.width(), false), no)
            }
            (Op::IntToPtr, _) if spec.integral => {
                Lane::from_bits(inst.ty, x.value.resize(spec.bits, false), no)
            }
            (Op::AddrSpaceCast, _) => {
                let name = format!("cast from {space} to {:?}", inst.ty.address_space());
                let sort = Sort::Bits(shape::lane_width(self.layout, inst.ty));
                Lane { value: self.terms.unknown(&name, &[x.value], sort), ..x }
            }
            (_, Some(predicate)) => {
                let (holds, poison) =
                    self.int_compare(predicate, inst.flags, address(x), address(operands[1]));
                Lane::new(holds, poison)
            }
            (op, _) => return Err(format!("`{op}` with a non-integral pointer")),
        })
    }

    /// `getelementptr`. Which addresses an object has is an unknown that both functions share.
    pub(super) fn offset_lane(
        &self,
        inst: Inst,
        strides: &[Stride],
        operands: &[Lane<'t>],
    ) -> Lane<'t> {
        let (terms, flags, base) = (self.terms, inst.flags, operands[0]);
        let spec = self.layout.pointer(inst.ty.address_space().unwrap_or(0));
        let width = spec.index_bits;
        let is_inside = |address| terms.unknown("is in bounds", &[base.extra, address], Sort::Bool);
        let (mut address, mut total) = (base.value.extract(0, width), terms.number(width, 0));
        let mut poison = terms.any(operands.iter().map(|lane| lane.poison));
        for (index, stride) in operands[1..].iter().zip(strides) {
            let (index, scale) = match *stride {
                Stride::Scaled(scale) => (index.value, terms.number(width, scale)),
                Stride::Field(offset) => (terms.number(width, 1), terms.number(width, offset)),
            };
            let count = index.resize(width, true);
            let step = count.op("bvmul", scale);
            let next = address.op("bvadd", step);
            let overflows = |signed| {
                !index.fits(width, signed)
                    | count.overflows("bvmul", scale, signed)
                    | total.overflows("bvadd", step, signed)
                    | !next.less(address, false).equals(terms.bool(signed) & step.is_negative())
            };
            let leaves = || !step.is_zero() & !(is_inside(address) & is_inside(next));
            poison = poison
                | self.wraps(flags, overflows)
                | self.flagged(flags, Flags::INBOUNDS, leaves);
            (address, total) = (next, total.op("bvadd", step));
        }
        if width < spec.bits {
            address = base.value.extract(width, spec.bits - width).concat(address);
        }
        Lane { value: address, poison, ..base }
    }
}
