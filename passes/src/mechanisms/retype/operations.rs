//! For each operation, when it can run in another width and what it then needs of its operands.

use std::cmp::Ordering;

use castopt_ir::{Class, Flags, Inst, Op, Type, Value};
use smallvec::SmallVec;

use super::{Built, Cost, Demanded, Done, Retyper, USUAL};
use crate::analysis::{KnownBits, mask, no_wrap, smear};
use crate::guard::{require, worth};

#[inline]
pub fn can_rebuild(op: Op) -> bool {
    use Op::*;
    op.is(Class::RESIZE | Class::ARITHMETIC | Class::SHIFT | Class::LOGIC)
        || op.is(Class::MIN_MAX | Class::THREE_WAY | Class::REDUCTION)
        || matches!(op, Select | Phi | ExtractElement | InsertElement | ShuffleVector)
        || matches!(op, USubSat | Abs | Ctpop | Ctlz | Cttz)
}

impl Retyper<'_> {
    pub(super) fn rebuild_operation(
        &mut self,
        old: Value,
        demanded: Demanded,
        dies: bool,
    ) -> Option<Built> {
        use Op::*;
        match self.cx.op(old) {
            op if op.is(Class::RESIZE) => self.through_cast(old, demanded, dies),
            op if op.is(Class::LOGIC) => Some(self.logic(old, demanded)),
            Add | Sub | Mul | Shl => self.arithmetic(old, demanded),
            LShr | AShr => self.shift_right(old, demanded),
            Select => Some(self.rebuild_with(old, 1..3, demanded)),
            ExtractElement => Some(self.rebuild_with(old, 0..1, demanded)),
            InsertElement | ShuffleVector => Some(self.rebuild_with(old, 0..2, demanded)),
            UCmp | SCmp
                if self.width >= 2
                    && (demanded.signed || !demanded.exceeds(self.cx.width(old))) =>
            {
                Some(self.rebuild_with(old, 0..0, demanded))
            }
            Abs | Ctpop | Ctlz | Cttz => self.unary(old),
            op if op.is(Class::REDUCTION) => self.reduction(old, demanded),
            op if op == USubSat || op.is(Class::DIVISION | Class::MIN_MAX) => {
                self.of_whole_values(old, demanded)
            }
            _ => None,
        }
    }

    /// Targets have no conditional move of bytes, so a choice between constants deep in a graph
    /// keeps the graph in its wide type.
    pub(super) fn is_new_choice_of_bytes(&self, select: Value) -> bool {
        self.cx.op(select) == Op::Select
            && self.ty(select) == Type::I8
            && !self.cx.operands(self.root).contains(&select)
            && self.cx.args::<3>(select)[1..].iter().all(|&arm| self.cx.is_constant(arm))
    }

    /// The same instruction without flags, with the operands in `moved` evaluated for `demanded`.
    fn rebuild_with(
        &mut self,
        old: Value,
        moved: std::ops::Range<usize>,
        demanded: Demanded,
    ) -> Built {
        let part = |index| match self.cx.arg(old, index) {
            operand if moved.contains(&index) => Err(operand),
            operand => Ok(Built::free(operand)),
        };
        let parts: SmallVec<[_; 3]> = (0..self.cx.operands(old).len()).map(part).collect();
        let parts: SmallVec<[_; 3]> = parts
            .into_iter()
            .map(|part| part.unwrap_or_else(|operand| self.evaluate(operand, demanded, true)))
            .collect();
        self.apply(Inst::new(self.cx.op(old), self.ty(old)), &parts)
    }

    fn apply(&mut self, inst: Inst, parts: &[Built]) -> Built {
        let operands: SmallVec<[_; 3]> = parts.iter().map(|part| part.value).collect();
        let value = self.cx.build(inst, &operands);
        self.made_of(value, parts)
    }

    fn binary(
        &mut self,
        op: Op,
        flags: Flags,
        [a, b]: [Value; 2],
        demands: [Demanded; 2],
    ) -> Built {
        let parts = [self.evaluate(a, demands[0], true), self.evaluate(b, demands[1], true)];
        let op = match op {
            Op::Add | Op::Sub if self.width == 1 => Op::Xor,
            Op::Mul if self.width == 1 => Op::And,
            _ => op,
        };
        self.apply(Inst::new(op, self.ty(a)).with_flags(flags), &parts)
    }

    pub(super) fn rebuild_phi(&mut self, old: Value, demanded: Demanded) -> Option<Built> {
        let edges = self.cx.operands(old).len() / 2;
        self.fuel = self.fuel.checked_sub(edges as u32)?;
        // Asking for every bit makes the phi serve whatever its loop asks of it.
        let width = self.cx.width(old);
        let demanded = demanded.with_bits(mask(if demanded.exceeds(width) {
            self.width
        } else {
            self.width.min(width)
        }));
        let operands: SmallVec<[Value; 4 * USUAL]> =
            (0..2 * edges).map(|index| self.cx.arg(old, index)).collect();
        let new = self.cx.build_exactly(Inst::new(Op::Phi, self.ty(old)), &operands);
        self.done.push(Done { old, new, demanded, cast_at: None });

        let way_back = match self.width.cmp(&width) {
            Ordering::Greater => Some(Op::Trunc),
            Ordering::Equal => Some(Op::BitCast),
            Ordering::Less if self.cx.fits(old, self.width, false) => Some(Op::ZExt),
            Ordering::Less => self.cx.fits(old, self.width, true).then_some(Op::SExt),
        };
        way_back.inspect(|&op| self.cx.describe(old, op, new));

        let mut cost = Cost { casts: 0, instructions: 1 };
        for (edge, input) in operands.chunks_exact(2).enumerate() {
            // Edges from one block must carry one value.
            let value = match operands
                .chunks_exact(2)
                .take(edge)
                .position(|earlier| earlier[1] == input[1])
            {
                Some(earlier) => self.cx.arg(new, 2 * earlier),
                None => {
                    let from = self
                        .cx
                        .labelled_block(input[1])
                        .filter(|&from| self.cx.cfg().is_reachable(from))?;
                    let built = self.at(self.cx.last_inst(from)?, |graph| {
                        graph.evaluate(input[0], demanded, true)
                    });
                    cost = cost + built.cost;
                    built.value
                }
            };
            self.cx.set_input(new, edge, value);
        }
        Some(Built { value: new, cost })
    }

    fn through_cast(&mut self, cast: Value, demanded: Demanded, dies: bool) -> Option<Built> {
        let (x, extends) = (self.cx.arg(cast, 0), demanded.exceeds(self.cx.width(cast)));
        let signed = match self.cx.op(cast) {
            Op::ZExt => extends && demanded.signed && self.cx.has(cast, Flags::NNEG),
            Op::SExt if extends && !demanded.signed => {
                require(self.cx.is_non_negative(x)).map(|()| false)?
            }
            Op::SExt => true,
            _ => require(!extends || self.cx.is_lossless_trunc(cast, demanded.signed))
                .map(|()| demanded.signed)?,
        };
        if self.cx.width(x) == self.width {
            return Some(Built::free(x));
        }
        Some(self.evaluate(x, Demanded { signed, ..demanded }, dies))
    }

    /// An operand that changes no demanded bit is dropped, and a constant one hides bits of the other.
    fn logic(&mut self, old: Value, demanded: Demanded) -> Built {
        let op = self.cx.op(old);
        let [a, b] = self
            .cx
            .orders(old)
            .find(|&[a, _]| !self.cx.is_constant(a))
            .unwrap_or(self.cx.args(old));
        let (x, y) = (self.known_bits(a, demanded), self.known_bits(b, demanded));
        let unchanged = |kept: KnownBits, other: KnownBits| match op {
            Op::And => kept.zeros | other.ones,
            Op::Or => kept.ones | other.zeros,
            _ => other.zeros,
        };
        for (kept, dropped, bits) in [(a, b, unchanged(x, y)), (b, a, unchanged(y, x))] {
            if demanded.bits & !bits == 0 {
                let saving = self.saving(dropped, !self.cx.is_shared(dropped));
                return self.evaluate(kept, demanded, true).plus(saving);
            }
        }
        // To a back end a disjoint `or` is also an `add`. It stays so only if its operands are whole.
        let (width, is_whole) = (self.cx.width(old), demanded.bits == mask(self.width));
        if self.cx.has(old, Flags::DISJOINT) && (is_whole || self.width > width) {
            let whole = self.all(demanded.signed && demanded.exceeds(width));
            return self.binary(op, Flags::DISJOINT, [a, b], [whole; 2]);
        }
        let hidden = match op {
            Op::And if self.cx.is_constant(b) => y.zeros,
            Op::Or if self.cx.is_constant(b) => y.ones,
            _ => 0,
        };
        self.binary(
            op,
            Flags::NONE,
            [a, b],
            [demanded.with_bits(demanded.bits & !hidden), demanded],
        )
    }

    /// Low bits of the result need only low bits of the operands; bits above it need no wrapping.
    fn arithmetic(&mut self, old: Value, demanded: Demanded) -> Option<Built> {
        let (op, [a, b]) = (self.cx.op(old), self.cx.args(old));
        let (flags, low) = if demanded.exceeds(self.cx.width(old)) {
            let mut readings = [demanded.signed, !demanded.signed].into_iter();
            let signed = readings.find(|&signed| {
                self.cx.never_wraps(old, signed)
                    && (signed == demanded.signed || self.cx.is_non_negative(old))
            })?;
            (no_wrap(signed), self.all(signed))
        } else {
            (Flags::NONE, demanded.with_bits(smear(demanded.bits)))
        };
        if op != Op::Shl {
            return Some(self.binary(op, flags, [a, b], [low, low]));
        }
        let (least, most) = self.amounts(b)?;
        require(most < self.width)?;
        let low = if flags.is_empty() {
            low.with_bits(if least == most { demanded.bits } else { low.bits } >> least)
        } else {
            low
        };
        Some(self.binary(op, flags, [a, b], [low, self.all(false)]))
    }

    /// The least and greatest amount of a shift that is not poison.
    fn amounts(&mut self, amount: Value) -> Option<(u32, u32)> {
        Some(self.cx.known_bits(amount)?.shift_amounts())
    }

    /// A right shift reads bits above those demanded, which the new width must hold or be able to make.
    fn shift_right(&mut self, old: Value, demanded: Demanded) -> Option<Built> {
        let ([x, amount], width) = (self.cx.args(old), self.cx.width(old));
        let ((least, most), known) = (self.amounts(amount)?, self.cx.known_bits(x)?);
        let signed = self.cx.op(old) == Op::AShr && !known.is_non_negative();
        require(
            !demanded.exceeds(width)
                || demanded.signed == signed
                || !signed && self.cx.is_non_negative(old),
        )?;
        if let Some(reversed) = self.top_of_reversal(x, least, most).filter(|_| !signed) {
            return Some(reversed);
        }

        // Positions count from bit 0 of x, extended without end.
        let end = 128 - demanded.bits.leading_zeros() + most;
        let read = if least == most { demanded.bits << least } else { mask(end) };
        let beyond = |limit: u32| {
            if least == most {
                demanded.bits.unbounded_shr(limit.saturating_sub(least)) != 0
            } else {
                end > limit
            }
        };
        let reads_zeros =
            read & known.possible() & !mask(self.width) == 0 && !(signed && beyond(width));
        let reads_signs = known.fits(self.width, true) && (signed || !beyond(width));
        let op = if !beyond(self.width) || reads_zeros {
            Op::LShr
        } else {
            require(reads_signs).map(|()| Op::AShr)?
        };
        let sign = if op == Op::AShr { 1 << (self.width - 1) } else { 0 };
        let source = Demanded { bits: read & mask(self.width) | sign, signed };
        if most < self.width {
            return Some(self.binary(op, Flags::NONE, [x, amount], [source, self.all(false)]));
        }
        // Shifting further would give the same copies of the sign.
        require(op == Op::AShr)?;
        require(least >= self.width - 1)?;
        let x = self.evaluate(x, source, true);
        Some(self.with_constant(op, x, (self.width - 1).into()))
    }

    /// The top of a wide `bswap` or `bitreverse` is the narrow one of the low bits.
    fn top_of_reversal(&mut self, reversal: Value, least: u32, most: u32) -> Option<Built> {
        let op = self.cx.op(reversal);
        require(least == most)?;
        require(op == Op::BitReverse || op == Op::BSwap && self.width.is_multiple_of(16))?;
        let extra = self.cx.width(reversal).checked_sub(self.width).filter(|&extra| extra > 0)?;
        let rest = least.checked_sub(extra).filter(|_| !self.cx.is_shared(reversal))?;
        let narrow = self
            .rebuild_with(reversal, 0..1, self.all(false))
            .plus(Cost { casts: 0, instructions: -1 });
        Some(self.with_constant(Op::LShr, narrow, rest.into()))
    }

    /// A reduction needs of each lane what its operation needs of an operand. Lanes never widen.
    fn reduction(&mut self, old: Value, demanded: Demanded) -> Option<Built> {
        use Op::*;
        let (op, x) = (self.cx.op(old), self.cx.arg(old, 0));
        worth(self.width < self.cx.width(old))?;
        let (op, demanded) = match op {
            ReduceAnd | ReduceOr | ReduceXor => (op, demanded),
            ReduceAdd | ReduceMul => (op, demanded.with_bits(smear(demanded.bits))),
            ReduceSMin if self.cx.fits(x, self.width, false) => (ReduceUMin, self.all(false)),
            ReduceSMax if self.cx.fits(x, self.width, false) => (ReduceUMax, self.all(false)),
            // Sign extension keeps both orders.
            _ if self.cx.fits(x, self.width, true) => (op, self.all(true)),
            _ => require(self.cx.fits(x, self.width, false)).map(|()| (op, self.all(false)))?,
        };
        let lanes = self.evaluate(x, demanded, true);
        Some(self.apply(Inst::new(op, self.ty(old)), &[lanes]))
    }

    fn unary(&mut self, old: Value) -> Option<Built> {
        let (op, x, width) = (self.cx.op(old), self.cx.arg(old, 0), self.cx.width(old));
        require(self.width < width)?;
        let is_never_zero = op == Op::Cttz
            && (self.cx.as_int(self.cx.arg(old, 1)) == Some(1)
                || !self.cx.known_bits(x)?.allows(0));
        let fits = match op {
            Op::Abs => self.cx.fits(x, self.width, true),
            Op::Cttz => {
                is_never_zero
                    && (self.cx.fits(x, self.width, false) || self.cx.fits(x, self.width, true))
            }
            _ => self.cx.fits(x, self.width, false),
        };
        require(fits)?;
        if op == Op::Abs {
            // The narrow minimum is its own absolute value, where the wide one was no overflow.
            let parts = [
                self.evaluate(x, self.all(true), true),
                Built::free(self.cx.new_bool(Type::I1, false)),
            ];
            return Some(self.apply(Inst::new(op, self.ty(old)), &parts));
        }
        let count = self.rebuild_with(old, 0..1, self.all(false));
        Some(if op == Op::Ctlz {
            self.with_constant(Op::Add, count, (width - self.width).into())
        } else {
            count
        })
    }

    /// Division, minimum and maximum need both operands whole, read as signed or as unsigned.
    fn of_whole_values(&mut self, old: Value, demanded: Demanded) -> Option<Built> {
        use Op::*;
        let (op, [a, b], width) = (self.cx.op(old), self.cx.args(old), self.cx.width(old));
        let orders = op.is(Class::MIN_MAX);
        require(self.width < width || orders)?;
        let unsigned = match op {
            SDiv => UDiv,
            SRem => URem,
            SMin => UMin,
            SMax => UMax,
            _ => op,
        };
        let both_fit = |graph: &mut Self, signed| {
            graph.cx.fits(a, graph.width, signed) && graph.cx.fits(b, graph.width, signed)
        };
        let (op, signed) = if self.width >= width {
            // Sign extension keeps both orders; zero extension keeps the unsigned one.
            let signed = if demanded.exceeds(width) { demanded.signed } else { op != unsigned };
            require(signed || op == unsigned)?;
            (op, signed)
        } else if both_fit(self, false) {
            (unsigned, false)
        } else {
            require(orders || op != unsigned)?;
            require(both_fit(self, true))?;
            let least = u128::MAX << (self.width - 1) & mask(width);
            require(
                orders
                    || !self.cx.known_bits(a)?.allows(least)
                    || !self.cx.known_bits(b)?.allows(mask(width)),
            )?;
            (op, true)
        };
        Some(self.binary(op, Flags::NONE, [a, b], [self.all(signed); 2]))
    }
}
