//! What a chain of numeric casts does to a number: where it wraps, rounds, or is poison.
//!
//! An integer in the chain is described by any number with the same low bits, so a plain `trunc`
//! changes nothing. The number wraps only when a later cast reads it and it does not fit.

use castopt_ir::{Class, Flags, FloatFormat, Inst, Op, Type, Value};
use smallvec::SmallVec;

use super::Matcher;
use super::Numbers;
use crate::guard::require;

/// The most casts that are studied at once. A longer chain is shortened from its start.
pub const WINDOW: usize = 6;

/// One cast, with the numbers that it sees in the runs where the chain's result is not poison.
pub struct Link {
    pub cast: Value,
    pub inst: Inst,
    pub from: Type,
    /// The operand, as this cast reads it.
    operand: Numbers,
    result: Numbers,
    /// Whether the operand may differ from the result of the cast before.
    wraps: bool,
    /// What the cast before gives.
    given: Numbers,
}

/// Consecutive casts, first to last.
pub struct Chain {
    pub links: SmallVec<[Link; WINDOW]>,
}

impl Link {
    fn new(cx: &Matcher, cast: Value) -> Self {
        let (inst, from) = (cx.inst(cast), cx.ty(cx.arg(cast, 0)));
        let [given, operand, result] = [Numbers::ANY; 3];
        let mut link = Self { cast, inst, from, operand, result, wraps: false, given };
        if let Some(signed) = link.reading() {
            link.operand = Numbers::of_width(from.width(), signed);
            link.wraps = true;
        }
        let promises = [
            (Flags::NUW, inst.ty.width(), false),
            (Flags::NSW, inst.ty.width(), true),
            (Flags::NNEG, from.width(), true),
        ];
        for (_, width, signed) in promises.into_iter().filter(|row| inst.flags.contains(row.0)) {
            link.operand = link.operand.and(Numbers::of_width(width, signed));
        }
        if link.chops() {
            link.result = Numbers::of_width(inst.ty.width(), inst.op.is(Class::SIGNED));
        }
        link
    }

    /// Whether the cast reads an integer as signed; `None` if it takes no view.
    fn reading(&self) -> Option<bool> {
        match self.inst.op {
            Op::SExt | Op::SIToFP => Some(true),
            Op::ZExt | Op::UIToFP => Some(false),
            Op::Trunc if !self.inst.flags.is_empty() => Some(self.inst.flags.contains(Flags::NSW)),
            _ => None,
        }
    }

    fn chops(&self) -> bool {
        self.inst.op.is(Class::TO_INT)
    }

    /// The format that the cast rounds to.
    fn format(&self) -> Option<FloatFormat> {
        self.inst.ty.float_format()
    }

    /// Learns from what the cast is given, and says what it gives.
    fn forward(&mut self, given: Numbers) -> Numbers {
        let width = self.from.width();
        self.given = given;
        self.wraps = self.wraps
            && !given.is_within_a_turn_of(self.operand, width)
            && !self.reading().is_some_and(|signed| given.fits(width, signed));
        let mut low_bits = Numbers { quantum: given.quantum.min(width as i32), ..Numbers::WHOLE };
        if self.wraps && given.min >= 0 {
            // Wrapping only takes bits off the top of a number that is not negative.
            low_bits.precision = given.precision;
        }
        self.operand = self.operand.and(if self.wraps { low_bits } else { given });
        let mut result = match self.format() {
            Some(format) => self.operand.rounded(format),
            None if self.chops() => self.operand.chopped(),
            None => self.operand,
        };
        result.negative_zero |= result.zero && self.inst.flags.contains(Flags::NSZ);
        self.result = self.result.and(result);
        self.result
    }

    /// Learns from the results that are of any use, and says which operands are.
    fn backward(&mut self, wanted: Numbers) -> Numbers {
        self.result = self.result.and(wanted);
        let whole = self.operand.is_whole();
        self.operand = self.operand.and(match self.format() {
            Some(format) => self.result.before_rounding(format, whole),
            None if self.chops() => self.result.before_chopping(whole),
            None => self.result,
        });
        self.operand
    }

    /// Whether skipping this cast leaves the number as good as the same for a result of type `ty`.
    fn is_harmless(&self, ty: Type) -> bool {
        let Some(format) = self.format() else {
            let is_integer = self.operand.is_whole() && !self.operand.negative_zero;
            return !self.chops() || ty.is_int() || is_integer;
        };
        if ty.is_int() {
            // A number that underflows is dropped as a fraction anyway.
            return Numbers { quantum: 0, ..self.operand }.is_exact_in(format);
        }
        // A number that overflows in the end does so however it is rounded first.
        let last = ty.float_format().filter(|_| self.operand.is_whole());
        let finite = last.map_or(Numbers::ANY, |last| Numbers {
            magnitude: Numbers::of_format(last).magnitude,
            ..Numbers::FINITE
        });
        self.operand.and(finite).is_exact_in(format)
            || last.is_some_and(|last| self.rounds_only_up_to_its_limit(format, last))
    }

    /// Whether the operand is a short negative number read as unsigned: if that is inexact in
    /// `format`, it starts with so many ones that `last` too rounds it up to the power of two.
    fn rounds_only_up_to_its_limit(&self, format: FloatFormat, last: FloatFormat) -> bool {
        let width = self.from.width();
        self.inst.op == Op::UIToFP
            && self.given.fits(width, true)
            && self.given.precision as u32 + last.precision() <= format.precision()
            && width <= format.max_exponent()
    }
}

impl Chain {
    /// Studies `casts`, each of which is the operand of the next.
    pub fn study(cx: &Matcher, casts: &[Value]) -> Self {
        let mut links: SmallVec<[Link; WINDOW]> =
            casts.iter().map(|&cast| Link::new(cx, cast)).collect();
        let x = cx.arg(casts[0], 0);
        let source = match cx.ty(x).is_int() {
            true => cx.integers(x, links[0].reading().unwrap_or(true)),
            false => cx.numbers(x),
        };
        links[0].wraps = false;
        links.iter_mut().fold(source, |given, link| link.forward(given));
        let mut wanted = Numbers::ANY;
        for link in links.iter_mut().rev() {
            let operands = link.backward(wanted);
            link.wraps = link.wraps && !link.given.is_within_a_turn_of(operands, link.from.width());
            wanted = if link.wraps { Numbers::ANY } else { operands };
        }
        links.iter_mut().fold(source, |given, link| link.forward(given));
        Self { links }
    }

    /// The one cast that does the work of the links from `first` to `last`. It is a `bitcast` to
    /// the same type if there is no work.
    pub fn shortcut(&self, first: usize, last: usize) -> Option<Inst> {
        let (links, end) = (&self.links[first..=last], &self.links[last]);
        let (start, to) = (&links[0], end.inst.ty);
        if first == last {
            return Some(start.inst);
        }
        let keeps_bits =
            |link: &Link| !link.wraps || to.is_int() && link.from.width() >= to.width();
        require(links[1..].iter().all(keeps_bits))?;
        require(
            links.iter().all(|link| link.cast == end.cast && !link.chops() || link.is_harmless(to)),
        )?;
        let from = start.from;
        let reads =
            |signed| start.reading() == Some(signed) || start.operand.fits(from.width(), signed);
        let chopped = links.iter().find(|link| link.chops());
        let writes = |signed| chopped.is_some_and(|link| link.result.fits(to.width(), signed));
        let op = match (from.is_int(), to.is_int()) {
            _ if from == to => Op::BitCast,
            (true, true) if to.width() < from.width() => Op::Trunc,
            (true, true) if reads(false) => Op::ZExt,
            (true, true) if reads(true) => Op::SExt,
            (true, false) if reads(true) => Op::SIToFP,
            (true, false) if reads(false) => Op::UIToFP,
            (false, true) if writes(true) => Op::FPToSI,
            (false, true) if writes(false) => Op::FPToUI,
            (false, false) => {
                [Op::FPTrunc, Op::FPExt].into_iter().find(|op| op.can_cast(from, to))?
            }
            _ => return None,
        };
        let mut flags = Flags::NONE;
        for (flag, signed) in [(Flags::NUW, false), (Flags::NSW, true)] {
            flags.set(flag, op == Op::Trunc && start.operand.fits(to.width(), signed));
        }
        Some(Inst::new(op, to).with_flags(flags))
    }
}
