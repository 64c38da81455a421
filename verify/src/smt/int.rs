//! Integer and pointer instructions as terms, one lane at a time.

use std::cmp::Ordering;

use castopt_ir::{Class, Flags, Inst, Int, IntOp, Predicate, Type};

use super::encode::Encoder;
use super::term::{Sort, Term};
use super::value::Lane;
use crate::shape::Stride;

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
    pub(super) fn wraps(&self, flags: Flags, overflows: impl Fn(bool) -> Term<'t>) -> Term<'t> {
        self.flagged(flags, Flags::NUW, || overflows(false))
            | self.flagged(flags, Flags::NSW | Flags::NUSW | Flags::INBOUNDS, || overflows(true))
    }

    /// An instruction on integers or addresses, apart from the poison of its operands.
    pub(super) fn int_lane(
        &mut self,
        op: IntOp,
        inst: Inst,
        from: Type,
        operands: &[Lane<'t>],
    ) -> Lane<'t> {
        use IntOp::*;
        let (terms, flags, no) = (self.terms, inst.flags, self.terms.bool(false));
        let [a, b, c] = [0, 1, 2].map(|index: usize| operands[index.min(operands.len() - 1)].value);
        let (width, signed) = (a.width(), inst.op.is(Class::SIGNED));
        if inst.op.is(Class::DIVISION) {
            self.check_division(signed, operands[0], operands[1]);
        }
        let arithmetic = |operator| {
            (a.op(operator, b), self.wraps(flags, |signed| a.overflows(operator, b, signed)))
        };
        let remainder = || a.op(if signed { "bvsrem" } else { "bvurem" }, b);
        let too_far = || !b.less(terms.number(width, width.into()), false);
        let reverse = |group: u32| {
            let groups = (1..width / group).map(|index| a.extract(index * group, group));
            groups.fold(a.extract(0, group), Term::concat)
        };
        let funnel = |shift, low| {
            let amount = c.op("bvurem", a.literal(width.into())).resize(2 * width, false);
            a.concat(b).op(shift, amount).extract(low, width)
        };
        let saturate = |operator, is_low: Term<'t>| {
            let (min, max) = Int::limits(width, signed);
            a.overflows(operator, b, signed)
                .then(is_low.then(terms.int(&min), terms.int(&max)), a.op(operator, b))
        };
        let (value, poison) = match op {
            Add => arithmetic("bvadd"),
            Sub => arithmetic("bvsub"),
            Mul => arithmetic("bvmul"),
            UDiv | SDiv => (
                a.op(if signed { "bvsdiv" } else { "bvudiv" }, b),
                self.flagged(flags, Flags::EXACT, || !remainder().is_zero()),
            ),
            URem | SRem => (remainder(), no),
            Shl => {
                let shifted = a.op("bvshl", b);
                let loses =
                    |signed| !shifted.op(if signed { "bvashr" } else { "bvlshr" }, b).equals(a);
                (shifted, too_far() | self.wraps(flags, loses))
            }
            LShr | AShr => {
                let shifted = a.op(if signed { "bvashr" } else { "bvlshr" }, b);
                let loses = || !shifted.op("bvshl", b).equals(a);
                (shifted, too_far() | self.flagged(flags, Flags::EXACT, loses))
            }
            And => (a.op("bvand", b), no),
            Or => (
                a.op("bvor", b),
                self.flagged(flags, Flags::DISJOINT, || !a.op("bvand", b).is_zero()),
            ),
            Xor => (a.op("bvxor", b), no),
            ICmp => {
                let address = |space| self.layout.pointer(space).index_bits;
                let [a, b] =
                    [a, b].map(|x| x.extract(0, from.address_space().map_or(width, address)));
                self.int_compare(inst.predicate().expect("a compare has one"), flags, a, b)
            }
            UMin | SMin => (a.less(b, signed).then(a, b), no),
            UMax | SMax => (a.less(b, signed).then(b, a), no),
            Abs => {
                let is_min = a.equals(terms.int(&Int::signed_min(width)));
                (a.is_negative().then(a.negative(), a), b.bit(0) & is_min)
            }
            Ctpop => {
                let bits = (0..width).map(|index| a.extract(index, 1).resize(width, false));
                (bits.fold(a.literal(0), |sum, bit| sum.op("bvadd", bit)), no)
            }
            Ctlz | Cttz => {
                let count = (0..width).rev().fold(a.literal(width.into()), |further, zeros| {
                    let index = if op == Cttz { zeros } else { width - 1 - zeros };
                    a.bit(index).then(a.literal(zeros.into()), further)
                });
                (count, b.bit(0) & a.is_zero())
            }
            BSwap => (reverse(8), no),
            BitReverse => (reverse(1), no),
            FShl => (funnel("bvshl", width), no),
            FShr => (funnel("bvlshr", 0), no),
            UAddSat | SAddSat => (saturate("bvadd", terms.bool(signed) & a.is_negative()), no),
            USubSat | SSubSat => (saturate("bvsub", terms.bool(!signed) | a.is_negative()), no),
            UCmp | SCmp => {
                let sign = |value| terms.int(&Int::signed(inst.ty.width(), value));
                (a.less(b, signed).then(sign(-1), a.equals(b).then(sign(0), sign(1))), no)
            }
        };
        Lane::new(value, poison)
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

    fn check_division(&mut self, signed: bool, dividend: Lane<'t>, divisor: Lane<'t>) {
        let (a, b) = (dividend.value, divisor.value);
        self.undefined_if(divisor.poison | b.is_zero());
        if signed {
            let is_min = a.equals(self.terms.int(&Int::signed_min(a.width())));
            self.undefined_if((dividend.poison | is_min) & b.equals(b.literal(-1)));
        }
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
