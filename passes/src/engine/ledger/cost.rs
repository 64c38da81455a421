//! What makes one version of a function better than another.

use std::fmt;

use castopt_ir::{Class, Format, Op, Value};

use super::Weighing;
use crate::analysis::Matcher;

/// Loops that are nested deeper than this all count alike.
const DEPTHS: usize = 6;

/// What a proposal adds, less what it removes.
///
/// The *measure* of a function is its casts in the deepest loops, then those in the next and so on;
/// then likewise its instructions; then its uses of casts. Every rewrite lowers the measure, which
/// is why folding ends.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sums {
    /// By how many loops they are in.
    casts: [i32; DEPTHS],
    instructions: [i32; DEPTHS],
    /// Looking past a cast that has other users gains nothing yet, but lets it die with the last.
    uses_of_casts: i32,
}

impl Sums {
    /// How many casts it adds.
    pub fn casts(&self) -> i32 {
        self.casts.iter().sum()
    }

    /// How many instructions it adds.
    pub fn instructions(&self) -> i32 {
        self.instructions.iter().sum()
    }

    /// Whether the measure falls. Instructions may be added only outside a loop that loses a cast.
    pub(super) fn is_gain(&self) -> bool {
        let (mut added, mut is_shorter) = (0, false);
        for depth in (0..DEPTHS).rev() {
            added += self.instructions[depth];
            is_shorter |= added < 0;
            if added > 0 || self.casts[depth] != 0 {
                return added <= 0 && self.casts[depth] < 0;
            }
        }
        is_shorter || self.uses_of_casts < 0
    }
}

impl fmt::Display for Sums {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (casts, instructions) = (self.casts(), self.instructions());
        write!(f, "casts {casts:+}, instructions {instructions:+}")?;
        write!(f, ", uses of casts {:+}", self.uses_of_casts)?;
        let in_loops = [casts - self.casts[0], instructions - self.instructions[0]];
        match in_loops {
            [0, 0] => Ok(()),
            [casts, insts] => write!(f, "; in loops, casts {casts:+}, instructions {insts:+}"),
        }
    }
}

impl Weighing<'_> {
    pub(super) fn sum_up(&self) -> Sums {
        let (cx, mut sums) = (self.cx, Sums::default());
        let kept = self.proposal.placements.iter().filter(|it| !self.ledger.dies(it.inst));
        let added = kept.map(|it| (it.inst, it.before.unwrap_or(cx.anchor()), 1));
        let changes = added.chain(self.removed().map(|inst| (inst, inst, -1)));
        // Within one block the depth makes no difference, and loops need not be found.
        let home = cx.block_of(cx.anchor());
        let is_local = changes.clone().all(|(_, place, _)| cx.block_of(place) == home);
        for (inst, place, sign) in changes {
            let block = cx.block_of(place).filter(|_| !is_local);
            let depth = block.map_or(0, |block| cx.loops().depth(block) as usize).min(DEPTHS - 1);
            sums.instructions[depth] += sign;
            sums.casts[depth] += sign * i32::from(cx.op(inst).is_cast());
        }
        let casts = self.ledger.touched.iter().filter(|&&value| cx.op(value).is_cast());
        Sums { uses_of_casts: casts.map(|&cast| self.change(cast)).sum(), ..sums }
    }

    pub(super) fn is_dearer(&self) -> bool {
        let with = |price: Price, inst| price.with(self.cx, inst);
        self.added()
            .fold(Price::default(), with)
            .exceeds(self.removed().fold(Price::default(), with))
    }
}

/// The dearest work in a set of instructions, in each respect that a rewrite must not worsen.
#[derive(Clone, Copy, Default)]
struct Price {
    /// The widest arithmetic or phi that is not native: zero if all is native, `None` if none.
    odd_width: Option<u32>,
    /// The widest integer division.
    division: u32,
    /// How many integer divisions there are.
    divisions: u32,
    /// How many phis there are. Each holds a register from one block to another.
    phis: u32,
    /// The dearest conversion between integers and floats.
    conversion: u32,
}

impl Price {
    /// Whether doing this work in place of `old` costs more.
    fn exceeds(self, old: Self) -> bool {
        let odder = old.odd_width.is_some() && self.odd_width > old.odd_width;
        let worse = |new, old| old > 0 && new > old;
        let divides_more = self.divisions > old.divisions && old.conversion == 0;
        odder
            || divides_more
            || self.phis > old.phis
            || worse(self.division, old.division)
            || worse(self.conversion, old.conversion)
    }

    /// This work and that of `inst`.
    fn with(mut self, cx: &Matcher, inst: Value) -> Self {
        let (op, ty) = (cx.op(inst), cx.ty(inst));
        self.phis += u32::from(op == Op::Phi);
        self.conversion = self.conversion.max(match op {
            _ if op.is(Class::TO_INT) => cx.conversion_price(op, ty),
            _ if op.is(Class::FROM_INT) => cx.conversion_price(op, cx.ty(cx.arg(inst, 0))),
            _ => 0,
        });
        // Logic never looks at the bits above an odd width, so it costs the same there.
        let computes = matches!(op.format(), Format::Binary | Format::Phi | Format::Intrinsic);
        if ty.is_int() && computes && !op.is(Class::LOGIC) {
            let is_odd = !ty.is_vector() && !cx.is_native(ty.width());
            self.odd_width = self.odd_width.max(Some(if is_odd { ty.width() } else { 0 }));
            if op.is(Class::DIVISION) {
                (self.division, self.divisions) =
                    (self.division.max(ty.width()), self.divisions + 1);
            }
        }
        self
    }
}
