//! What makes one version of a function better than another.

use castopt_ir::{Cost, Format, Op, Type, Value};

use super::Cx;

/// The change that a proposal makes. It is compared field by field, in this order, and every
/// rewrite lowers it, which is why folding ends.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Measure {
    pub casts: i32,
    pub instructions: i32,
    /// Looking past a cast that has other users gains nothing yet, but lets it die with the last.
    pub uses_of_casts: i32,
}

impl Measure {
    pub fn is_gain(self) -> bool {
        self < Self::default() && self.instructions <= 0
    }
}

/// The dearest work in a set of instructions, in each respect that a rewrite must not worsen.
#[derive(Clone, Copy, Default)]
pub struct Price {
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
    pub fn exceeds(self, old: Self) -> bool {
        let odder = old.odd_width.is_some() && self.odd_width > old.odd_width;
        let worse = |new, old| old > 0 && new > old;
        let divides_more = self.divisions > old.divisions && old.conversion == 0;
        odder
            || divides_more
            || self.phis > old.phis
            || worse(self.division, old.division)
            || worse(self.conversion, old.conversion)
    }
}

impl Cx {
    /// Whether the target computes well in `width` bits. Every target has `i1` and small loads.
    pub fn is_native(&self, width: u32) -> bool {
        let listed = self.data_layout().map_or(&[][..], |layout| layout.native_widths());
        matches!(width, 1 | 8 | 16 | 32)
            || listed.contains(&width)
            || width == 64 && listed.is_empty()
    }

    /// Raises `price` to cover `inst`.
    pub(super) fn charge(&self, price: &mut Price, inst: Value) {
        let (op, ty) = (self.op(inst), self.ty(inst));
        price.phis += u32::from(op == Op::Phi);
        match op {
            Op::FPToUI | Op::FPToSI => {
                price.conversion = price.conversion.max(self.conversion_price(op, ty))
            }
            Op::UIToFP | Op::SIToFP => {
                price.conversion =
                    price.conversion.max(self.conversion_price(op, self.ty(self.arg(inst, 0))));
            }
            // Logic never looks at the bits above an odd width, so it costs the same there.
            Op::And | Op::Or | Op::Xor => {}
            _ if ty.is_int()
                && matches!(op.format(), Format::Binary | Format::Phi | Format::Intrinsic) =>
            {
                let odd = !ty.is_vector() && !self.is_native(ty.width());
                price.odd_width = price.odd_width.max(Some(if odd { ty.width() } else { 0 }));
                if op.cost() == Cost::Divide {
                    price.division = price.division.max(ty.width());
                    price.divisions += 1;
                }
            }
            _ => {}
        }
    }

    /// Ranks conversions by their integer side. A signed one handles every narrower unsigned one.
    pub fn conversion_price(&self, op: Op, int: Type) -> u32 {
        let unsigned = matches!(op, Op::FPToUI | Op::UIToFP);
        let listed =
            self.data_layout().and_then(|layout| layout.native_widths().iter().max().copied());
        let cheap = if int.is_vector() { 32 } else { listed.unwrap_or(64).clamp(32, 64) };
        // All that are cheap rank alike, so that one lane is no dearer than its vector.
        Some(int.width() + u32::from(unsigned)).filter(|&bits| bits > cheap).unwrap_or(32)
    }
}
