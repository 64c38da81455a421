//! Turns a compare of `f(x)` with a constant into a compare of x, for an `f` that never falls.
//!
//! The values of x for which it holds form one run, or all but one run. Bisection finds its ends
//! by evaluating `f`, so rounding, overflow and saturation need no reasoning of their own.

use std::cmp::Ordering::{self, Equal, Greater, Less};

use castopt_ir::{Float, FloatFormat, Inst, Int, Op, Predicate, Scalar, Type, Value};

use crate::analysis::mask;
use crate::engine::Builder;
use crate::guard::require;

/// The values of a type but for NaNs, ranked from the least.
#[derive(Clone, Copy)]
pub(super) enum Line {
    Integers { width: u32, signed: bool },
    Floats(FloatFormat),
}

impl Line {
    pub(super) fn integers(ty: Type, signed: bool) -> Option<Self> {
        (ty.width() <= 128).then_some(Self::Integers { width: ty.width(), signed })
    }

    /// The rank of the greatest value.
    fn end(self) -> u128 {
        match self {
            Self::Integers { width, .. } => mask(width),
            Self::Floats(format) => {
                let infinity =
                    u128::from(2 * format.max_exponent() + 1) << (format.precision() - 1);
                2 * infinity + 1
            }
        }
    }

    fn bits(self, rank: u128) -> u128 {
        match self {
            Self::Integers { width, signed } => rank ^ u128::from(signed) << (width - 1),
            Self::Floats(format) => {
                let negative_zero = self.end() / 2;
                let negative = rank <= negative_zero;
                let mut size =
                    if negative { negative_zero - rank } else { rank - negative_zero - 1 };
                if format == FloatFormat::X86Fp80 && size >> 63 != 0 {
                    size = size >> 63 << 64 | 1 << 63 | size & mask(63);
                }
                size | u128::from(negative) << (format.bits() - 1)
            }
        }
    }

    fn at(self, rank: u128) -> Scalar {
        match self {
            Self::Integers { width, .. } => Int::new(width, self.bits(rank)).into(),
            Self::Floats(format) => Float::from_bits(format, self.bits(rank)).into(),
        }
    }

    /// The least rank from which `test` holds.
    fn first(self, test: impl Fn(Scalar) -> bool) -> Option<u128> {
        let (mut low, mut high) = (0, self.end());
        require(test(self.at(high)))?;
        while low < high {
            let middle = low.midpoint(high);
            if test(self.at(middle)) { high = middle } else { low = middle + 1 }
        }
        Some(low)
    }
}

/// A compare of `f(x)` with a constant.
pub(super) struct Question {
    pub x: Value,
    pub line: Line,
    pub predicate: Predicate,
    /// The answer when x is a NaN; `None` if that is poison.
    pub if_nan: Option<bool>,
}

impl Question {
    /// The same test on x itself. `order` compares `f` of a value with the constant.
    pub(super) fn solve(
        &self,
        cx: &mut Builder,
        order: impl Fn(Scalar) -> Ordering,
    ) -> Option<Value> {
        let (line, outside) = (self.line, self.predicate.holds(Some(Less)));
        let in_run = |outcome| self.predicate.holds(Some(outcome)) != outside;
        let reaching = |outcome| line.first(|x| order(x) >= outcome);
        let run = [Equal, Greater].into_iter().find(|&outcome| in_run(outcome)).and_then(|start| {
            let (first, beyond) = (reaching(start)?, (!in_run(Greater)).then(|| reaching(Greater)));
            let last = beyond.flatten().map_or(Some(line.end()), |beyond| beyond.checked_sub(1))?;
            (first <= last).then_some((first, last))
        });
        match run {
            None => Some(self.always(cx, outside)),
            Some((0, last)) if last == line.end() => Some(self.always(cx, !outside)),
            Some((first, last)) => self.run(cx, first, last, outside),
        }
    }

    /// The test that gives `answer` for every number.
    fn always(&self, cx: &mut Builder, answer: bool) -> Value {
        let ty = cx.ty(self.x);
        if ty.is_int() || self.if_nan != Some(!answer) {
            return cx.new_bool(ty, answer);
        }
        let zero = cx.new_constant(ty, Scalar::zero(ty));
        cx.compare(if answer { Predicate::F_ORD } else { Predicate::F_UNO }, self.x, zero)
    }

    /// The test that x is ranked from `first` to `last`; or that it is not, if `outside`.
    fn run(&self, cx: &mut Builder, first: u128, last: u128, outside: bool) -> Option<Value> {
        let (line, ty, end) = (self.line, cx.ty(self.x), self.line.end());
        // Of two neighbours, the one that ends in more zeros is the rounder constant.
        let rounder = |a: (Predicate, u128), b: (Predicate, u128)| {
            std::cmp::max_by_key(b, a, |choice| line.bits(choice.1).trailing_zeros())
        };
        let up_to = || rounder((Predicate::ULE, last), (Predicate::ULT, last + 1));
        let is_zero = ty.is_float() && (first, last) == (end / 2, end / 2 + 1);
        let (x, (predicate, rank)) = match line {
            _ if first == last || is_zero => (self.x, (Predicate::EQ, last)),
            _ if first == 0 => (self.x, up_to()),
            _ if last == end => {
                (self.x, rounder((Predicate::UGE, first), (Predicate::UGT, first - 1)))
            }
            Line::Integers { .. } => {
                let offset = cx.binary_int(Op::Add, self.x, line.bits(first).wrapping_neg());
                let predicate = if outside { Predicate::UGT } else { Predicate::ULE };
                return Some(cx.compare_int(predicate, offset, last - first));
            }
            Line::Floats(_) => {
                require(first == end - last)?;
                (cx.build(Inst::new(Op::FAbs, ty), &[self.x]), up_to())
            }
        };
        let predicate = if outside { predicate.inverse() } else { predicate };
        let predicate = match line {
            Line::Integers { signed, .. } => predicate.to_int(signed)?,
            Line::Floats(_) => predicate.to_float(self.if_nan == Some(true)),
        };
        let constant = match line.at(rank) {
            Scalar::Float(x) if x.is_zero() => Scalar::zero(ty),
            constant => constant,
        };
        let constant = cx.new_constant(ty, constant);
        Some(cx.compare(predicate, x, constant))
    }
}
