//! Float instructions as terms, one lane at a time.

use std::cmp::Ordering;

use castopt_ir::{Class, Flags, Float, FloatFormat, FloatOp, Inst, Int, Op, Predicate};

use super::encode::Encoder;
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

pub(super) fn sign(x: Lane<'_>) -> Term<'_> {
    let stored = x.extra.is_negative();
    if x.has_bits { stored } else { x.value.is_nan().then(stored, x.value.has("fp.isNegative")) }
}

fn negate(x: Lane<'_>) -> Lane<'_> {
    let sign_bit = x.extra.terms.int(&Int::signed_min(x.extra.width()));
    Lane { value: x.value.map("fp.neg"), extra: x.extra.op("bvxor", sign_bit), ..x }
}

/// Whether `x` is in one of the classes that a mask of `llvm.is.fpclass` or `nofpclass` names.
pub(super) fn is_in_class<'t>(x: Lane<'t>, has_bit: impl Fn(u32) -> Term<'t>) -> Term<'t> {
    let format = format_of(x.value).expect("the operand is a float");
    let nan = x.extra.bit(format.precision() - 2).then(has_bit(1), has_bit(0));
    let sizes =
        ["fp.isZero", "fp.isSubnormal", "fp.isNormal", "fp.isInfinite"].into_iter().zip(0..);
    sizes.fold(x.value.is_nan() & nan, |others, (test, size)| {
        let is_named = x.value.has("fp.isNegative").then(has_bit(5 - size), has_bit(6 + size));
        others | x.value.has(test) & is_named
    })
}

impl<'t> Encoder<'_, 't> {
    /// An instruction on floats, apart from the poison of its operands.
    pub(super) fn float_lane(
        &mut self,
        op: FloatOp,
        inst: Inst,
        operands: &[Lane<'t>],
    ) -> Lane<'t> {
        use FloatOp::*;
        let (x, no) = (operands[0], self.terms.bool(false));
        let [a, b, c] = [0, 1, 2].map(|index: usize| operands[index.min(operands.len() - 1)].value);
        let fused = || a.terms.apply("fp.fma RNE", &[a, b, c], a.sort());
        let made = |this: &mut Self, number| this.number(number, operands);
        let result = match op {
            FNeg => negate(x),
            FAbs => with_sign(x, no),
            CopySign => with_sign(x, sign(self.loosen_zero(inst.flags, operands[1]))),
            FAdd => made(self, a.op("fp.add RNE", b)),
            FSub => made(self, a.op("fp.sub RNE", b)),
            FMul => made(self, a.op("fp.mul RNE", b)),
            FDiv => {
                let divisor = self.loosen_zero(inst.flags, operands[1]).value;
                made(self, a.op("fp.div RNE", divisor))
            }
            // Solvers spell a remainder out over the whole range of exponents, and run out of memory.
            FRem => made(self, a.terms.unknown("remainder", &[a, b], a.sort())),
            Sqrt => made(self, a.map("fp.sqrt RNE")),
            Fma => made(self, fused()),
            FMulAdd => {
                let fuses = self.choice(no);
                made(self, fuses.then(fused(), a.op("fp.mul RNE", b).op("fp.add RNE", c)))
            }
            Floor => made(self, a.map("fp.roundToIntegral RTN")),
            Ceil => made(self, a.map("fp.roundToIntegral RTP")),
            FTrunc => made(self, a.map("fp.roundToIntegral RTZ")),
            Round => made(self, a.map("fp.roundToIntegral RNA")),
            RoundEven | Rint | NearbyInt => made(self, a.map("fp.roundToIntegral RNE")),
            MinNum | MaxNum | Minimum | Maximum => {
                let extreme = self.extreme(inst.op, operands);
                made(self, extreme)
            }
            FCmp => {
                let predicate = inst.predicate().expect("a compare has one");
                Lane::new(self.float_compare(predicate, a, b).to_bit(), no)
            }
            FPToUISat | FPToSISat => self.float_to_int(inst, a),
            IsFPClass => Lane::new(is_in_class(x, |bit| b.bit(bit)).to_bit(), no),
        };
        self.with_fast_math(inst.flags, operands, result)
    }

    /// `uitofp` or `sitofp`, apart from `nneg`.
    pub(super) fn int_to_float(&mut self, inst: Inst, x: Lane<'t>) -> Lane<'t> {
        let signed = x.value.resize(x.value.width() + 1, inst.op.is(Class::SIGNED));
        let number = Lane::new(self.convert(signed, inst), self.terms.bool(false));
        let extra = self.terms.number(inst.ty.width(), 0);
        self.apply_fast_math(inst.flags, Lane { extra, ..number })
    }

    /// `fptrunc` or `fpext`.
    pub(super) fn resize_float(&mut self, inst: Inst, x: Lane<'t>) -> Lane<'t> {
        let result = self.number(self.convert(x.value, inst), &[x]);
        self.with_fast_math(inst.flags, &[x], result)
    }

    /// The lane of a number that arithmetic makes from `operands`.
    fn number(&mut self, value: Term<'t>, operands: &[Lane<'t>]) -> Lane<'t> {
        let (any, poison) = (self.terms.bool(true), self.terms.bool(false));
        let extra = self.choose_nan(format_of(value).expect("it is a float"), operands);
        Lane { value, poison, extra, any_sign: any, any_payload: any, has_bits: false }
    }

    /// A result after the flags that apply to it and to its operands.
    fn with_fast_math(
        &mut self,
        flags: Flags,
        operands: &[Lane<'t>],
        result: Lane<'t>,
    ) -> Lane<'t> {
        let broken =
            self.terms.any(operands.iter().map(|&lane| self.breaks_fast_math(flags, lane)));
        self.apply_fast_math(flags, result.poisoned_if(broken))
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

    /// A float, or a signed integer, rounded to the format that `cast` gives.
    fn convert(&self, x: Term<'t>, cast: Inst) -> Term<'t> {
        let format = cast.ty.float_format().expect("the cast gives a float");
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

    /// A conversion to an integer, saturating or not.
    pub(super) fn float_to_int(&self, inst: Inst, x: Term<'t>) -> Lane<'t> {
        let (terms, width) = (self.terms, inst.ty.width());
        let format = format_of(x).expect("the operand is a float");
        let signed = inst.op.is(Class::SIGNED);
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
        Lane::new(value, terms.bool(inst.op.is(Class::TO_INT)) & !fits)
    }

    fn extreme(&mut self, op: Op, operands: &[Lane<'t>]) -> Term<'t> {
        let (a, b) = (operands[0].value, operands[1].value);
        let format = format_of(a).expect("the operands are floats");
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
            // The likeliest choice is one that is signalling, since that allows the most.
            let is_better = fraction.is_negative() | !moved.is_negative() & !moved.is_zero();
            fraction = (self.choice(is_better) & operand.value.is_nan()).then(moved, fraction);
        }
        let is_quieted = self.choice(terms.bool(false)) | fraction.is_zero();
        let fraction = is_quieted.then(fraction.op("bvor", quiet), fraction);
        let exponent = terms.int(&Int::all_ones(format.bits() - 1 - length));
        self.choice(operands[0].extra.is_negative()).to_bit().concat(exponent).concat(fraction)
    }
}
