//! Float instructions as terms, one lane at a time.

use std::cmp::Ordering;

use castopt_ir::{Flags, Float, FloatFormat, Inst, Int, Op, Predicate, Type};

use super::encode::{Encoded, Encoder};
use super::term::{Sort, Term, float_shape};
use super::value::{Lane, float_literal};

fn format_of(float: Term<'_>) -> Option<FloatFormat> {
    if let Sort::Float(format) = float.sort() { Some(format) } else { None }
}

/// `x` with the sign bit `negative`, whether or not it is a NaN.
fn with_sign<'t>(x: Lane<'t>, negative: Term<'t>) -> Lane<'t> {
    let magnitude = x.value.map("fp.abs");
    let extra = negative.to_bit().concat(x.extra.extract(0, x.extra.width() - 1));
    let any_sign = negative.terms.bool(false);
    Lane { value: negative.then(magnitude.map("fp.neg"), magnitude), extra, any_sign, ..x }
}

fn sign(x: Lane<'_>) -> Term<'_> {
    let stored = x.extra.is_negative();
    if x.has_bits { stored } else { x.value.is_nan().then(stored, x.value.has("fp.isNegative")) }
}

fn negate(x: Lane<'_>) -> Lane<'_> {
    let sign_bit = x.extra.terms.int(&Int::signed_min(x.extra.width()));
    Lane { value: x.value.map("fp.neg"), extra: x.extra.op("bvxor", sign_bit), ..x }
}

impl<'t> Encoder<'_, 't> {
    /// An instruction that takes or gives a float, apart from the poison of its operands.
    pub(super) fn float_lane(
        &mut self,
        inst: Inst,
        from: Type,
        operands: &[Lane<'t>],
    ) -> Encoded<Lane<'t>> {
        let (x, no) = (operands[0], self.terms.bool(false));
        let result = match (inst.op, inst.predicate(), inst.ty.float_format()) {
            (Op::BitCast, ..) => Lane::from_bits(inst.ty, x.bits(), no),
            (Op::FNeg, ..) => negate(x),
            (Op::FAbs, ..) => with_sign(x, no),
            (Op::CopySign, ..) => with_sign(x, sign(self.loosen_zero(inst.flags, operands[1]))),
            (_, Some(predicate), _) => {
                Lane::new(self.float_compare(predicate, x.value, operands[1].value).to_bit(), no)
            }
            (Op::UIToFP | Op::SIToFP, _, Some(format)) => {
                let signed = x.value.resize(from.width() + 1, inst.op == Op::SIToFP);
                let poison = self.flagged(inst.flags, Flags::NNEG, || x.value.is_negative());
                let extra = self.terms.number(format.bits(), 0);
                Lane { extra, ..Lane::new(self.convert(signed, format), poison) }
            }
            (_, _, None) => self.float_to_int(inst, x.value),
            (_, _, Some(format)) => {
                let value = self.arithmetic(inst, format, operands)?;
                let any = self.terms.bool(true);
                let extra = self.choose_nan(format, operands);
                Lane { value, poison: no, extra, any_sign: any, any_payload: any, has_bits: false }
            }
        };
        let broken =
            self.terms.any(operands.iter().map(|&lane| self.breaks_fast_math(inst.flags, lane)));
        Ok(self.apply_fast_math(inst.flags, result.poisoned_if(broken)))
    }

    fn breaks_fast_math(&self, flags: Flags, x: Lane<'t>) -> Term<'t> {
        let flags = if format_of(x.value).is_some() { flags } else { Flags::NONE };
        self.flagged(flags, Flags::NNAN, || x.value.is_nan())
            | self.flagged(flags, Flags::NINF, || x.value.has("fp.isInfinite"))
    }

    /// A result after `nnan`, `ninf` and `nsz`.
    pub(super) fn apply_fast_math(&mut self, flags: Flags, result: Lane<'t>) -> Lane<'t> {
        self.loosen_zero(flags, result).poisoned_if(self.breaks_fast_math(flags, result))
    }

    fn loosen_zero(&mut self, flags: Flags, x: Lane<'t>) -> Lane<'t> {
        if !flags.contains(Flags::NSZ) || format_of(x.value).is_none() {
            return x;
        }
        let flips = self.choice(self.terms.bool(false));
        Lane::choose(flips & x.value.has("fp.isZero"), negate(x), x)
    }

    /// A float, or a signed integer, rounded to `format`.
    fn convert(&self, x: Term<'t>, format: FloatFormat) -> Term<'t> {
        let (exponent, significand) = float_shape(format);
        self.terms.apply(
            &format!("(_ to_fp {exponent} {significand}) RNE"),
            &[x],
            Sort::Float(format),
        )
    }

    fn float_compare(&self, predicate: Predicate, a: Term<'t>, b: Term<'t>) -> Term<'t> {
        let outcomes = [
            (Some(Ordering::Less), a.test("fp.lt", b)),
            (Some(Ordering::Equal), a.test("fp.eq", b)),
            (Some(Ordering::Greater), b.test("fp.lt", a)),
            (None, a.is_nan() | b.is_nan()),
        ];
        self.terms
            .any(outcomes.into_iter().filter(|case| predicate.holds(case.0)).map(|case| case.1))
    }

    fn float_to_int(&self, inst: Inst, x: Term<'t>) -> Lane<'t> {
        let (terms, width) = (self.terms, inst.ty.width());
        let format = format_of(x).expect("the operand is a float");
        let signed = matches!(inst.op, Op::FPToSI | Op::FPToSISat);
        let (min, max) = Int::limits(width, signed);
        // The floats nearest to the first whole numbers that do not fit. The lower may round to fit.
        let beyond = |limit: &Int, step| {
            let int = limit.resize(width + 2, signed) + Int::signed(width + 2, step);
            Float::from_int(format, &int, true).0
        };
        let (low, high) = (beyond(&min, -1), beyond(&max, 1));
        let above_low = if low.to_int(width, signed).is_some() { "fp.geq" } else { "fp.gt" };
        let fits = x.test(above_low, float_literal(terms, low))
            & x.test("fp.lt", float_literal(terms, high));
        let whole =
            terms.apply(&format!("(_ fp.to_sbv {}) RTZ", width + 2), &[x], Sort::Bits(width + 2));
        let limit = x.has("fp.isNegative").then(terms.int(&min), terms.int(&max));
        let value =
            fits.then(whole.extract(0, width), x.is_nan().then(terms.number(width, 0), limit));
        Lane::new(value, terms.bool(matches!(inst.op, Op::FPToUI | Op::FPToSI)) & !fits)
    }

    fn arithmetic(
        &mut self,
        inst: Inst,
        format: FloatFormat,
        operands: &[Lane<'t>],
    ) -> Encoded<Term<'t>> {
        let (a, b) = (operands[0].value, operands[operands.len() - 1].value);
        Ok(match inst.op {
            Op::FPTrunc | Op::FPExt => self.convert(a, format),
            Op::FAdd => a.op("fp.add RNE", b),
            Op::FSub => a.op("fp.sub RNE", b),
            Op::FMul => a.op("fp.mul RNE", b),
            Op::FDiv => a.op("fp.div RNE", self.loosen_zero(inst.flags, operands[1]).value),
            // Solvers spell a remainder out over the whole range of exponents, and run out of memory.
            Op::FRem => self.terms.unknown("remainder", &[a, b], a.sort()),
            Op::Sqrt => a.map("fp.sqrt RNE"),
            Op::Floor => a.map("fp.roundToIntegral RTN"),
            Op::Ceil => a.map("fp.roundToIntegral RTP"),
            Op::FTrunc => a.map("fp.roundToIntegral RTZ"),
            Op::Round => a.map("fp.roundToIntegral RNA"),
            Op::RoundEven | Op::Rint | Op::NearbyInt => a.map("fp.roundToIntegral RNE"),
            Op::MinNum | Op::MaxNum | Op::Minimum | Op::Maximum => {
                self.extreme(inst.op, format, operands)
            }
            op => return Err(format!("`{op}`")),
        })
    }

    fn extreme(&mut self, op: Op, format: FloatFormat, operands: &[Lane<'t>]) -> Term<'t> {
        let (a, b) = (operands[0].value, operands[1].value);
        let a_is_less = a.test("fp.lt", b) | a.test("fp.eq", b) & a.has("fp.isNegative");
        let number = if matches!(op, Op::MinNum | Op::Minimum) {
            a_is_less.then(a, b)
        } else {
            a_is_less.then(b, a)
        };
        let gives_nan = if matches!(op, Op::MinNum | Op::MaxNum) {
            let is_signalling =
                |x: &Lane<'t>| x.value.is_nan() & !x.extra.bit(format.precision() - 2);
            self.choice(self.terms.bool(false)) & self.terms.any(operands.iter().map(is_signalling))
        } else {
            a.is_nan() | b.is_nan()
        };
        let nan = float_literal(self.terms, Float::nan(format));
        gives_nan.then(nan, a.is_nan().then(b, b.is_nan().then(a, number)))
    }

    /// The bits of a NaN result: either sign, and no payload or an operand's, quieted or not.
    fn choose_nan(&mut self, format: FloatFormat, operands: &[Lane<'t>]) -> Term<'t> {
        let (terms, length) = (self.terms, format.precision() - 1);
        let quiet = terms.int(&Int::signed_min(length));
        let mut fraction = quiet;
        for operand in operands.iter().rev() {
            let Some(from) = format_of(operand.value) else { continue };
            let own = from.precision() - 1;
            let moved = match own.checked_sub(length) {
                Some(dropped) => operand.extra.extract(dropped, length),
                None => operand.extra.extract(0, own).concat(terms.number(length - own, 0)),
            };
            fraction =
                (self.choice(terms.bool(true)) & operand.value.is_nan()).then(moved, fraction);
        }
        let is_quieted = self.choice(terms.bool(false)) | fraction.is_zero();
        let fraction = is_quieted.then(fraction.op("bvor", quiet), fraction);
        let exponent = terms.int(&Int::all_ones(format.bits() - 1 - length));
        self.choice(operands[0].extra.is_negative()).to_bit().concat(exponent).concat(fraction)
    }
}
