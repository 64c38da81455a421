//! The least and the greatest value of each integer node, and the flags that those make redundant.
//!
//! An interval holds at every read of a node that is not poison, so also where it has undef in it.
//! It lets the solver do without what lies beneath a node.

use castopt_ir::{Flags, Int, Op, Range, Scalar, Type};

use super::graph::{Graph, Key, Kind, Node};

/// Both ends are included, and read as signed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Interval {
    pub low: i128,
    pub high: i128,
}

/// What is known of a node from its operands.
#[derive(Clone, Copy, Default)]
pub(crate) struct Known {
    /// `None` unless it is one integer of at most 64 bits.
    pub interval: Option<Interval>,
    /// The flags that could never make it poison. Its key has none of them.
    pub flags: Flags,
}

impl Interval {
    /// All values of a type.
    pub fn full(ty: Type) -> Option<Self> {
        (ty.is_int() && !ty.is_vector() && ty.width() <= 64).then(|| Self::signed(ty.width()))
    }

    fn signed(bits: u32) -> Self {
        Self { low: -1 << (bits - 1), high: (1 << (bits - 1)) - 1 }
    }

    fn unsigned(bits: u32) -> Self {
        Self { low: 0, high: (1 << bits) - 1 }
    }

    fn of_range(Range { low, high }: &Range) -> Option<Self> {
        let last = high - &Int::new(high.width(), 1);
        let interval = Self { low: low.to_i64()?.into(), high: last.to_i64()?.into() };
        (interval.low <= interval.high).then_some(interval)
    }

    fn is_within(self, other: Self) -> bool {
        other.low <= self.low && self.high <= other.high
    }

    fn join(self, other: Self) -> Self {
        Self { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    /// What both have; or `other`, if that is nothing.
    fn meet(self, other: Self) -> Self {
        let both = Self { low: self.low.max(other.low), high: self.high.min(other.high) };
        if both.low <= both.high { both } else { other }
    }

    /// The results of a function that is monotonic in each argument.
    fn corners(self, other: Self, function: impl Fn(i128, i128) -> i128) -> Self {
        let point = |a, b| Self { low: function(a, b), high: function(a, b) };
        let side = |a| point(a, other.low).join(point(a, other.high));
        side(self.low).join(side(self.high))
    }

    /// The same bits read as unsigned, at this width.
    fn as_unsigned(self, width: u32) -> Self {
        if self.low >= 0 { self } else { Self::unsigned(width) }
    }

    /// The bits that the values need, with their sign.
    fn bits(self) -> u32 {
        let bits = |x: i128| 129 - (x ^ x >> 127).leading_zeros();
        bits(self.low).max(bits(self.high))
    }
}

/// The interval and the redundant flags of an instruction of `width` bits on operands in `a` and `b`,
/// which have `from` bits. An opcode that is not named here may give anything.
fn transfer(
    op: Op,
    flags: Flags,
    [from, width]: [u32; 2],
    [a, b]: [Interval; 2],
) -> (Interval, Flags) {
    let full = Interval::signed(width);
    let amount = b.meet(Interval { low: 0, high: i128::from(width) - 1 });
    let when = |holds: bool, flag| if holds { flag } else { Flags::NONE };
    let wrapping = |exact: Interval, are_natural: bool| {
        let fits = exact.is_within(full);
        let fits_unsigned = are_natural && exact.is_within(Interval::unsigned(width));
        let interval = if fits || flags.contains(Flags::NSW) { exact.meet(full) } else { full };
        (interval, when(fits, Flags::NSW) | when(fits_unsigned, Flags::NUW))
    };
    let are_natural = a.low >= 0 && b.low >= 0;
    let interval = match op {
        Op::Add => return wrapping(a.corners(b, |a, b| a + b), are_natural),
        Op::Sub => return wrapping(a.corners(b, |a, b| a - b), are_natural),
        Op::Mul => return wrapping(a.corners(b, |a, b| a * b), are_natural),
        Op::Shl => return wrapping(a.corners(amount, |a, b| a << b), a.low >= 0),
        Op::Trunc => return wrapping(a, true),
        Op::ZExt => return (a.as_unsigned(from), when(a.low >= 0, Flags::NNEG)),
        Op::SExt => a,
        Op::AShr => a.corners(amount, |a, b| a >> b),
        Op::LShr => a.as_unsigned(width).corners(amount, |a, b| a >> b),
        Op::SDiv if b.low > 0 => a.corners(b, |a, b| a / b),
        Op::UDiv if b.low > 0 => a.as_unsigned(width).corners(b, |a, b| a / b),
        Op::URem if b.low > 0 => Interval { low: 0, high: b.high - 1 },
        Op::SRem if b.low > 0 => {
            Interval { low: if a.low < 0 { 1 - b.high } else { 0 }, high: b.high - 1 }
        }
        Op::And if a.low >= 0 || b.low >= 0 => {
            Interval { low: 0, high: a.as_unsigned(width).high.min(b.as_unsigned(width).high) }
        }
        Op::Or | Op::Xor if are_natural => Interval::unsigned(a.join(b).bits() - 1),
        Op::And | Op::Or | Op::Xor => Interval::signed(a.join(b).bits()),
        Op::SMin => a.corners(b, i128::min),
        Op::SMax => a.corners(b, i128::max),
        Op::UMin | Op::UMax => a.join(b),
        Op::Ctpop | Op::Ctlz | Op::Cttz => Interval { low: 0, high: width.into() },
        _ => full,
    };
    (if interval.is_within(full) { interval } else { full }, Flags::NONE)
}

impl Graph<'_> {
    /// What the operands of a node with this key say of it.
    pub(super) fn known(&self, key: &Key) -> Known {
        let Some(full) = Interval::full(key.ty) else { return Known::default() };
        let of = |node: &Node| self[*node].known.interval;
        let any =
            |nodes: &[Node]| nodes.iter().map(|it| of(it).unwrap_or(full)).reduce(Interval::join);
        let interval = match &key.kind {
            Kind::Literal(lanes) if let [Scalar::Int(x)] = &lanes[..] => {
                x.to_i64().map(|x| Interval { low: x.into(), high: x.into() })
            }
            Kind::Merge(_) => any(&key.operands),
            Kind::Op(Op::Select, _) => any(&key.operands[1..]),
            &Kind::Promised(index) => {
                let each =
                    self.promises[index].ranges.iter().filter_map(|ranges| match &ranges[..] {
                        [range] if range.low.width() == key.ty.width() => Interval::of_range(range),
                        _ => None,
                    });
                any(&key.operands).map(|inner| each.fold(inner, Interval::meet))
            }
            &Kind::Op(op, _)
                if let Some((first, last)) = key.operands.first().zip(key.operands.last()) =>
            {
                let Some((a, b)) = of(first).zip(of(last)) else {
                    return Known { interval: Some(full), flags: Flags::NONE };
                };
                let widths = [self[*first].key.ty.width(), key.ty.width()];
                let (interval, flags) = transfer(op, key.flags, widths, [a, b]);
                return Known { interval: Some(interval), flags };
            }
            _ => None,
        };
        Known { interval: interval.or(Some(full)), flags: Flags::NONE }
    }

    /// The node that a cast with this key gives back, where it undoes another and nothing is lost.
    pub(super) fn round_trip(&self, key: &Key) -> Option<Node> {
        let inner = &self[*key.operands.first()?];
        let source = *inner.key.operands.first()?;
        let is_whole = match (key.op()?, inner.key.op()?) {
            (Op::SExt, Op::Trunc) => inner.known.flags.contains(Flags::NSW),
            (Op::ZExt, Op::Trunc) => inner.known.flags.contains(Flags::NUW),
            (Op::Trunc, Op::SExt | Op::ZExt) => true,
            _ => false,
        };
        let is_plain = (key.flags | inner.key.flags).is_empty();
        (is_whole && is_plain && self[source].key.ty == key.ty).then_some(source)
    }
}

#[cfg(test)]
mod tests {
    use castopt_ir::{Class, DataLayout, Family, Format, Inst, eval};

    use super::*;

    /// Every interval of this many bits.
    fn intervals(bits: u32) -> Vec<Interval> {
        let Interval { low, high } = Interval::signed(bits);
        (low..=high).flat_map(|low| (low..=high).map(move |high| Interval { low, high })).collect()
    }

    fn check(op: Op, flags: Flags, [from, width]: [u32; 2], [a, b]: [Interval; 2]) {
        let (interval, redundant) = transfer(op, flags, [from, width], [a, b]);
        let layout = DataLayout::default();
        for (x, y) in (a.low..=a.high).flat_map(|x| (b.low..=b.high).map(move |y| (x, y))) {
            let operands = match op {
                _ if op.is_cast() || op == Op::Ctpop => vec![Int::signed(from, x).into()],
                Op::Ctlz | Op::Cttz => vec![Int::signed(from, x).into(), false.into()],
                _ => vec![Int::signed(from, x).into(), Int::signed(from, y).into()],
            };
            let [with, without] = [flags | redundant, flags - redundant].map(|flags| {
                let inst = Inst::new(op, Type::int(width)).with_flags(flags);
                eval::scalar(&layout, inst, Type::int(from), &Vec::from_iter(&operands)).ok()
            });
            assert_eq!(with, without, "{op} {redundant:?} of {x} in {a:?}, {y} in {b:?}");
            let result = without.and_then(|it| it.int()?.to_i64()).map(i128::from);
            let is_inside = |it| (interval.low..=interval.high).contains(&it);
            assert!(result.is_none_or(is_inside), "{op} {flags:?} of {x} in {a:?}, {y} in {b:?}");
        }
    }

    #[test]
    fn every_result_lies_in_its_interval_and_no_redundant_flag_matters() {
        let counts = [Op::Ctpop, Op::Ctlz, Op::Cttz];
        for &op in Op::ALL {
            let is_binary = matches!(op.family(), Family::Int(_)) && op.format() == Format::Binary;
            let widths = match op {
                Op::Trunc => [[3, 1], [4, 2]],
                Op::ZExt | Op::SExt => [[1, 2], [3, 4]],
                _ if is_binary || op.is(Class::MIN_MAX) || counts.contains(&op) => [[1, 1], [3, 3]],
                _ => continue,
            };
            for (flags, widths) in [Flags::NONE, op.allowed_flags() & Flags::NSW]
                .into_iter()
                .flat_map(|flags| widths.map(|widths| (flags, widths)))
            {
                for a in intervals(widths[0]) {
                    let others = if op.is_cast() { vec![a] } else { intervals(widths[0]) };
                    others.into_iter().for_each(|b| check(op, flags, widths, [a, b]));
                }
            }
        }
    }
}
