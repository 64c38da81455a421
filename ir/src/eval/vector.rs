//! What instructions compute on whole values: lane by lane, or moving lanes and bits about.

use smallvec::SmallVec;

use super::scalar::{has_plain_bits, overflows};
use super::{Float, Int, Scalar, Stop, breaks_fast_math, scalar};
use crate::{DataLayout, Family, Inst, MoveOp, Op, Type};

/// A scalar, perhaps with facts of the caller's that travel with it when it is moved unchanged.
pub trait Lane: Clone + From<Scalar> {
    /// The value.
    fn scalar(&self) -> &Scalar;
}

impl Lane for Scalar {
    fn scalar(&self) -> &Scalar {
        self
    }
}

/// Whether `op` only moves the lanes of operand `index`, which may therefore be undef.
pub fn only_moves(op: Op, index: usize) -> bool {
    match op {
        Op::ShuffleVector => true,
        Op::Select => index > 0,
        Op::ExtractElement => index == 0,
        Op::InsertElement | Op::Blend => index < 2,
        _ => false,
    }
}

/// Lane `index` of an operand that is given in full, or as the one scalar in all its lanes.
fn lane<L>(lanes: &[L], index: usize) -> &L {
    &lanes[if lanes.len() == 1 { 0 } else { index }]
}

/// Appends to `out` the lanes of a cast, arithmetic, compare, `select`, lane operation or pure
/// intrinsic whose first operand has type `from`. A scalar is one lane, and a struct is the lanes
/// of each member in turn.
///
/// An operand may be just one lane, which stands for all. The result may then be so too.
/// Only the operands that [`only_moves`] names may have undef lanes.
pub fn evaluate<L: Lane>(
    layout: &DataLayout,
    inst: Inst,
    from: Type,
    operands: &[&[L]],
    out: &mut impl Extend<L>,
) -> Result<(), Stop> {
    let count = from.lanes().unwrap_or(1) as usize;
    match (inst.op.family(), operands) {
        (Family::Move(op), _) => moved(op, inst, from, operands, out)?,
        (Family::Overflow(_) | Family::Reduce(_), _) if from.is_scalable() => {
            return Err(Stop::Unknown);
        }
        (Family::Overflow(op), [a, b]) => {
            let pairs = (0..count).map(|i| [lane(a, i).scalar(), lane(b, i).scalar()]);
            for pair in pairs.clone() {
                out.extend([
                    scalar(layout, Inst::new(op.operator().op(), from), from, &pair)?.into()
                ]);
            }
            out.extend(pairs.map(|[a, b]| {
                let overflow = a.int().zip(b.int()).map(|(a, b)| overflows(op, a, b));
                overflow.map_or(Scalar::Poison, Scalar::from).into()
            }));
        }
        (Family::Reduce(op), [lanes]) => {
            let step = Inst::new(op.operator().op(), inst.ty);
            let combine = |all, i| scalar(layout, step, inst.ty, &[&all, lane(lanes, i).scalar()]);
            out.extend([(1..count).try_fold(lanes[0].scalar().clone(), combine)?.into()]);
        }
        (_, [lanes]) if inst.op == Op::BitCast && from.width() != inst.ty.width() => {
            regroup(layout.is_big_endian(), from, inst.ty, lanes, out)?;
        }
        (_, [lanes]) if inst.op == Op::BitCast && from.is_ptr() => {
            out.extend(lanes.iter().cloned())
        }
        _ => {
            for i in 0..longest(operands) {
                let lanes = operands.iter().map(|lanes| lane(lanes, i).scalar());
                let lanes: SmallVec<[&Scalar; 3]> = lanes.collect();
                out.extend([scalar(layout, inst, from, &lanes)?.into()]);
            }
        }
    }
    Ok(())
}

fn longest<L>(operands: &[&[L]]) -> usize {
    operands.iter().map(|lanes| lanes.len()).max().unwrap_or(0)
}

fn moved<L: Lane>(
    op: MoveOp,
    inst: Inst,
    from: Type,
    operands: &[&[L]],
    out: &mut impl Extend<L>,
) -> Result<(), Stop> {
    let (count, first) = (from.lanes().unwrap_or(1) as usize, operands[0]);
    let position = |index: &[L]| {
        let index = index[0].scalar().int()?.to_u32()? as usize;
        (index < count || from.is_scalable()).then_some(index)
    };
    match op {
        MoveOp::ExtractElement => {
            let found = position(operands[1]).map(|index| lane(first, index).clone());
            out.extend([found.unwrap_or_else(|| Scalar::Poison.into())]);
        }
        MoveOp::InsertElement => match position(operands[2]) {
            None => out.extend([Scalar::Poison.into()]),
            Some(_) if from.is_scalable() => return Err(Stop::Unknown),
            Some(at) => out.extend(
                (0..count).map(|i| if i == at { &operands[1][0] } else { lane(first, i) }.clone()),
            ),
        },
        MoveOp::ShuffleVector => out.extend(operands[2].iter().map(|index| {
            match index.scalar().int().and_then(Int::to_u32).map(|index| index as usize) {
                Some(index) if index < count => lane(first, index).clone(),
                Some(index) => lane(operands[1], index - count).clone(),
                None => Scalar::Poison.into(),
            }
        })),
        MoveOp::Select => out.extend(
            (0..longest(operands))
                .map(|i| select(inst, lane(first, i), lane(operands[1], i), lane(operands[2], i))),
        ),
        MoveOp::Blend => out.extend((0..longest(operands)).map(|i| {
            let arm = |mask: Float| lane(operands[usize::from(mask.is_negative())], i).clone();
            lane(operands[2], i).scalar().float().map_or(Scalar::Poison.into(), arm)
        })),
        // These need a choice, the path taken, or the members of a type, which the caller has.
        MoveOp::Freeze | MoveOp::Phi | MoveOp::ExtractValue | MoveOp::InsertValue => {
            return Err(Stop::Unknown);
        }
    }
    Ok(())
}

/// The arm that is not chosen has no say, even if it is poison or breaks a fast-math flag.
fn select<L: Lane>(inst: Inst, condition: &L, yes: &L, no: &L) -> L {
    let chosen = condition.scalar().int().map(|bit| if bit.is_one() { yes } else { no });
    let kept = chosen.filter(|lane| !breaks_fast_math(inst.flags, lane.scalar()));
    kept.cloned().unwrap_or_else(|| Scalar::Poison.into())
}

/// A `bitcast` that changes the width of the lanes. Poison spreads to the lanes that it overlaps.
/// A lane made of undef alone is undef; where undef fills only part of one, it is taken as zero.
fn regroup<L: Lane>(
    big_endian: bool,
    from: Type,
    to: Type,
    lanes: &[L],
    out: &mut impl Extend<L>,
) -> Result<(), Stop> {
    if !has_plain_bits(from) || !has_plain_bits(to) {
        return Err(Stop::Unknown);
    }
    let (old_width, new_width) = (u64::from(from.width()), u64::from(to.width()));
    let (old_count, new_count) = (from.total_bits() / old_width, to.total_bits() / new_width);
    // Counts lanes from the least significant, or back.
    let rank = |index: u64, count: u64| if big_endian { count - 1 - index } else { index };
    out.extend((0..new_count).map(|index| {
        let start = rank(index, new_count) * new_width;
        let (mut bits, mut defined) = (Int::zero(to.width()), false);
        for old in start / old_width..(start + new_width).div_ceil(old_width) {
            let piece = lane(lanes, rank(old, old_count) as usize).scalar();
            match piece.to_bits(from.width()) {
                Some(piece) => {
                    let low = piece.lshr(start.saturating_sub(old * old_width) as u32);
                    let offset = (old * old_width).saturating_sub(start) as u32;
                    (bits, defined) = (bits | low.zext(to.width()).shl(offset), true);
                }
                None if *piece == Scalar::Poison => return Scalar::Poison.into(),
                None => {}
            }
        }
        if defined { Scalar::from_bits(to, bits) } else { Scalar::Undef }.into()
    }));
    Ok(())
}
