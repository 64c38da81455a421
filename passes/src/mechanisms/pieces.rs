//! Traces a run of bits back through casts, shifts and lane operations to where it comes from.
//!
//! Bits are counted from the least significant of the whole value, as a `bitcast` to one integer
//! would have them. A trace only ever drops operands, so it can lose poison but never gain any.

use castopt_ir::{Class, Constant, FloatFormat, Inst, Op, Scalar, Type, Value, eval};

use crate::analysis::Matcher;
use crate::engine::Builder;
use crate::guard::require;

/// How many instructions one trace may look into.
const FUEL: u32 = 40;

/// Where a run of bits comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Piece {
    Zero,
    Poison,
    /// The bits of a value from this offset up.
    Of(Value, u32),
}

/// The bits in `ty`, if they can be counted and are not too many.
#[inline]
pub fn size(ty: Type) -> Option<u32> {
    let is_plain = !ty.is_scalable() && ty.float_format().is_none_or(FloatFormat::is_ieee);
    u32::try_from(ty.total_bits())
        .ok()
        .filter(|bits| is_plain && (1..=eval::MAX_BITS).contains(bits))
}

/// The opcodes that a trace can see through.
pub const TRACED: &[Op] = {
    use Op::*;
    &[
        BitCast,
        Trunc,
        ZExt,
        SExt,
        Shl,
        LShr,
        AShr,
        And,
        Or,
        Xor,
        ExtractElement,
        InsertElement,
        ShuffleVector,
    ]
};

/// One search, for runs of one length.
pub struct Trace {
    big_endian: bool,
    bits: u32,
    fuel: u32,
    /// Whether the search has met a vector.
    pub met_lanes: bool,
    /// Whether it has passed a cast.
    pub met_cast: bool,
}

impl Trace {
    /// A search for values of type `ty`. It needs the byte order.
    #[inline]
    pub fn new(cx: &Matcher, ty: Type) -> Option<Self> {
        let big_endian = cx.data_layout()?.is_big_endian();
        Some(Self { big_endian, bits: size(ty)?, fuel: 0, met_lanes: false, met_cast: false })
    }

    /// Turns a lane's index into its rank from the least significant, or back.
    pub fn rank(&self, index: u32, lanes: u32) -> u32 {
        if self.big_endian { lanes - 1 - index } else { index }
    }

    /// Where the lane of a vector type starts that the constant `index` names.
    pub fn lane_offset(&self, cx: &Matcher, ty: Type, index: Value) -> Option<u32> {
        let lanes = size(ty).and(ty.lanes())?;
        Some(self.rank(cx.int(index)?.to_u32().filter(|&index| index < lanes)?, lanes) * ty.width())
    }

    /// The origin of the bits of `value` from `offset` up. The value must have a [`size`].
    pub fn piece(&mut self, cx: &Matcher, value: Value, offset: u32) -> Piece {
        self.fuel = FUEL;
        self.follow(cx, value, offset)
    }

    fn follow(&mut self, cx: &Matcher, value: Value, offset: u32) -> Piece {
        self.met_lanes |= cx.ty(value).is_vector();
        let traced = self.fuel.checked_sub(1).and_then(|fuel| {
            self.fuel = fuel;
            self.look_into(cx, value, offset)
        });
        traced.unwrap_or(Piece::Of(value, offset))
    }

    fn look_into(&mut self, cx: &Matcher, value: Value, offset: u32) -> Option<Piece> {
        let (op, ty, end) = (cx.op(value), cx.ty(value), offset + self.bits);
        if cx.constant(value) == Some(&Constant::POISON) {
            return Some(Piece::Poison);
        }
        if op == Op::Const {
            return (self.slice(cx, value, offset)? == 0).then_some(Piece::Zero);
        }
        let x = TRACED.contains(&op).then(|| cx.arg(value, 0))?;
        let inner = size(cx.ty(x))?;
        let shift = || cx.int(cx.arg(value, 1))?.to_u32().filter(|&by| by < inner);
        let (source, offset) = match op {
            Op::BitCast => (x, offset),
            Op::ExtractElement => (x, offset + self.lane_offset(cx, cx.ty(x), cx.arg(value, 1))?),
            Op::InsertElement => {
                let start = self.lane_offset(cx, ty, cx.arg(value, 2))?;
                match offset.checked_sub(start) {
                    Some(inside) if end <= start + ty.width() => (cx.arg(value, 1), inside),
                    _ => (end <= start || offset >= start + ty.width()).then_some((x, offset))?,
                }
            }
            Op::ShuffleVector => return self.look_into_shuffle(cx, value, offset),
            _ if op.is(Class::RESIZE) && ty.is_vector() => {
                let (lane, inside) = (offset / ty.width(), offset % ty.width());
                require(inside + self.bits <= ty.width().min(cx.width(x)))?;
                (x, lane * cx.width(x) + inside)
            }
            _ if ty.is_vector() => return None,
            _ if op.is(Class::RESIZE) && end <= inner => (x, offset),
            Op::ZExt if offset >= inner => return Some(Piece::Zero),
            Op::LShr | Op::AShr if end + shift()? <= inner => (x, offset + shift()?),
            Op::LShr if offset + shift()? >= inner => return Some(Piece::Zero),
            Op::Shl if end <= shift()? => return Some(Piece::Zero),
            Op::Shl => (x, offset.checked_sub(shift()?)?),
            Op::And => match self.slice(cx, cx.arg(value, 1), offset)? {
                0 => return Some(Piece::Zero),
                kept => require(kept.trailing_ones() == self.bits).map(|()| (x, offset))?,
            },
            Op::Or | Op::Xor => {
                return match cx.args(value).map(|operand| self.follow(cx, operand, offset)) {
                    [Piece::Zero, piece] | [piece, Piece::Zero] => Some(piece),
                    _ => None,
                };
            }
            _ => return None,
        };
        self.met_cast |= op.is_cast();
        Some(self.follow(cx, source, offset))
    }

    /// The run must cover lanes that were neighbours, in the same order, in one operand.
    fn look_into_shuffle(&mut self, cx: &Matcher, shuffle: Value, offset: u32) -> Option<Piece> {
        let ([a, b, mask], width) = (cx.args(shuffle), cx.width(shuffle));
        let (lanes, sources) = (cx.ty(shuffle).lanes()?, cx.ty(a).lanes()?);
        let mask = cx.constant(mask)?.scalars()?;
        let origin = |rank| {
            let index = mask[self.rank(rank, lanes) as usize % mask.len()].int()?.to_u32()?;
            Some((if index < sources { a } else { b }, self.rank(index % sources, sources)))
        };
        let ranks = offset / width..(offset + self.bits).div_ceil(width);
        // Before LLVM 17, a lane of the mask that is undef gives undef.
        let is_poison = |rank| mask[self.rank(rank, lanes) as usize % mask.len()] == Scalar::Poison;
        if ranks.clone().all(is_poison) {
            return Some(Piece::Poison);
        }
        let (source, first) = origin(ranks.start)?;
        require(ranks.zip(first..).all(|(rank, next)| origin(rank) == Some((source, next))))?;
        Some(self.follow(cx, source, first * width + offset % width))
    }

    /// The run in a constant that is zero or a scalar integer.
    fn slice(&self, cx: &Matcher, constant: Value, offset: u32) -> Option<u128> {
        let int = cx.int(constant).filter(|int| int.is_zero() || !cx.ty(constant).is_vector())?;
        if int.is_zero() { Some(0) } else { int.lshr(offset).resize(self.bits, false).to_u128() }
    }

    /// Builds a piece as a value of type `ty`, with as few casts as it can.
    pub fn build(&self, cx: &mut Builder, piece: Piece, ty: Type) -> Option<Value> {
        let (source, offset) = match piece {
            Piece::Zero => return Some(cx.new_constant(ty, Scalar::zero(ty))),
            Piece::Poison => return Some(cx.new_constant(ty, Constant::POISON)),
            Piece::Of(source, offset) => (source, offset),
        };
        let (from, bits) = (cx.ty(source), self.bits);
        let (total, width) = (size(from)?, from.width());
        if total == bits {
            return Some(cx.cast(Op::BitCast, source, ty));
        }
        let is_in_one_lane = offset / width == (offset + bits - 1) / width;
        let is_truncation =
            from.is_int() && ty.is_int() && (!from.is_vector() || offset % width == 0);
        let is_a_lane = self.met_lanes
            && !ty.is_vector()
            && [offset, total].iter().all(|n| n.is_multiple_of(bits))
            && (bits.is_multiple_of(8) || !is_in_one_lane);
        if is_a_lane && width != bits && !(is_in_one_lane && is_truncation) {
            let lanes = cx.cast(Op::BitCast, source, ty.vector(total / bits));
            return Some(cx.extract(lanes, self.rank(offset / bits, total / bits)));
        }
        require(is_in_one_lane)?;
        let lane = from
            .lanes()
            .map_or(source, |lanes| cx.extract(source, self.rank(offset / width, lanes)));
        let int = cx.cast(Op::BitCast, lane, Type::int(width));
        let low = cx.binary_int(Op::LShr, int, (offset % width).into());
        let run = cx.resize(low, bits, false);
        Some(cx.cast(Op::BitCast, run, ty))
    }
}

impl Builder {
    /// `extractelement vector, index`.
    pub fn extract(&mut self, vector: Value, index: u32) -> Value {
        let index = self.new_int(Type::I64, index.into());
        self.build(Inst::new(Op::ExtractElement, self.ty(vector).element()), &[vector, index])
    }

    /// `insertelement vector, lane, index`.
    pub fn insert(&mut self, vector: Value, lane: Value, index: u32) -> Value {
        let index = self.new_int(Type::I64, index.into());
        self.build(Inst::new(Op::InsertElement, self.ty(vector)), &[vector, lane, index])
    }
}
