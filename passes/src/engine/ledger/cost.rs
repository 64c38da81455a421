//! What makes one version of a function better than another.

use std::fmt;

use castopt_ir::{Class, Cost, Format, Op, Value};

use super::Weighing;
use crate::analysis::Matcher;

/// Loops that are nested deeper than this all count alike.
const DEPTHS: usize = 7;

/// What a proposal adds, less what it removes.
///
/// The *measure* of a function is its costly casts in the deepest loops, then all its casts there,
/// then both in the next loops and so on; then its casts outside loops; then likewise its
/// instructions; then its uses of casts. Every rewrite lowers the measure, which is why folding ends.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sums {
    /// By how many loops they are in.
    levels: [Level; DEPTHS],
    /// Looking past a cast that has other users gains nothing yet, but lets it die with the last.
    uses_of_casts: i32,
    /// Whether the extension of a `trunc` goes. The two were one instruction.
    removes_a_pair: bool,
    /// The truncations to a width that the layout says the target has registers of.
    low_parts: i32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Level {
    instructions: i32,
    casts: i32,
    /// The casts that take a machine instruction, written out or not.
    costly: i32,
    /// Those that take none.
    free: i32,
}

impl Sums {
    /// How many casts it adds.
    pub fn casts(&self) -> i32 {
        self.levels.iter().map(|level| level.casts).sum()
    }

    /// How many instructions it adds.
    pub fn instructions(&self) -> i32 {
        self.levels.iter().map(|level| level.instructions).sum()
    }

    /// Whether some loop loses more than casts that cost nothing.
    fn saves_work(&self) -> bool {
        self.levels[1..].iter().any(|level| level.instructions < level.free || level.costly < 0)
    }

    /// Whether the measure falls. Instructions may be added only outside a loop that loses a cast,
    /// and free casts only where a costly one goes.
    pub(super) fn is_gain(&self) -> bool {
        let (mut added, mut is_shorter) = (0, false);
        for (depth, level) in self.levels.iter().enumerate().rev() {
            added += level.instructions;
            is_shorter |= added < 0;
            if depth > 0 && level.costly != 0 {
                return added <= level.free.max(0) && level.costly < 0;
            }
            if added > 0 || level.casts != 0 {
                // A cast that costs nothing is not traded for an instruction that does.
                let is_trade = (depth > 0 || self.low_parts < 0) && !self.removes_a_pair;
                return added <= if is_trade { level.free.min(0) } else { 0 } && level.casts < 0;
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
        let in_loops = [casts - self.levels[0].casts, instructions - self.levels[0].instructions];
        match (self.levels[1..].iter().map(|level| level.costly).sum::<i32>(), in_loops) {
            (0, [0, 0]) => Ok(()),
            (costly, [casts, insts]) => write!(
                f,
                "; in loops, costly casts {costly:+}, casts {casts:+}, instructions {insts:+}"
            ),
        }
    }
}

impl Weighing<'_> {
    pub(super) fn sum_up(&self) -> Sums {
        let (cx, mut sums) = (self.cx, Sums::default());
        let kept = self.proposal.placements.iter().filter(|it| !self.ledger.dies(it.inst));
        let added = kept.map(|it| (it.inst, it.before.unwrap_or(cx.anchor()), 1));
        let changes = added.chain(self.removed().map(|inst| (inst, inst, -1)));
        let loops = cx.loops();
        let depth = |inst| cx.block_of(inst).map(|block| loops.depth(block) as usize);
        for (inst, place, sign) in changes {
            let (op, here) = (cx.op(inst), depth(place));
            let level = &mut sums.levels[here.unwrap_or(0).min(DEPTHS - 1)];
            level.instructions += sign;
            level.casts += sign * i32::from(op.is_cast());
            match op {
                Op::GetElementPtr => level.costly += sign * cx.narrow_indices(inst).count() as i32,
                Op::Trunc if !cx.ty(inst).is_vector() => {
                    level.free += sign;
                    sums.low_parts +=
                        sign * i32::from(cx.native_widths().contains(&cx.width(inst)));
                }
                Op::ZExt | Op::SExt => {
                    let x = cx.function().operands(inst)[0];
                    let x = if sign > 0 { self.proposal.after_replacement(x) } else { x };
                    let is_loaded = cx.op(x) == Op::Load && (cx.is_new(x) || depth(x) >= here);
                    *if is_loaded { &mut level.free } else { &mut level.costly } += sign;
                    sums.removes_a_pair |= sign < 0 && cx.op(x) == Op::Trunc;
                }
                _ => level.costly += sign * i32::from(op.cost() == Cost::Convert),
            }
        }
        let casts = self.ledger.touched.iter().filter(|&&value| cx.op(value).is_cast());
        Sums { uses_of_casts: casts.map(|&cast| self.ledger.change(cast)).sum(), ..sums }
    }

    pub(super) fn is_dearer(&self) -> bool {
        let with = |price: Price, inst| price.with(self.cx, inst);
        let new = self.added().fold(Price::default(), with);
        let old = self.removed().fold(Price::default(), with);
        // Half as many lanes would fit in a vector, and no machine instruction is saved.
        let is_wider = old.width >= 32 && new.width > old.width;
        let is_in_a_loop = || self.removed().any(|inst| self.cx.loop_of(inst).is_some());
        new.exceeds(old) || is_wider && !self.ledger.sums.saves_work() && is_in_a_loop()
    }
}

/// The dearest work in a set of instructions, in each respect that a rewrite must not worsen.
#[derive(Clone, Copy, Default)]
struct Price {
    /// The widest arithmetic or phi that is not native: zero if all is native, `None` if none.
    odd_width: Option<u32>,
    /// The widest integer arithmetic or compare.
    width: u32,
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
        // A counter is best tested in its own width, where the back end can do with one.
        let operands = cx.function().operands(inst);
        let is_counter = |&x: &Value| cx.op(cx.past(x, Op::Add)) == Op::Phi;
        if op == Op::ICmp && !operands.iter().any(is_counter)
            || ty.is_int() && op.format() == Format::Binary
        {
            self.width = self.width.max(cx.width(operands[0]));
        }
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
