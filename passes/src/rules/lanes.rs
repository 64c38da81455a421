//! Lanes that are taken out of vectors and put into them by casts. [`crate::mechanisms::pieces`] traces them.

use castopt_ir::{Class, Constant, Effects, Format, Inst, Int, Marks, Op, Scalar, Type, Value};
use smallvec::SmallVec;

use crate::analysis::Matcher;
use crate::analysis::mask;
use crate::engine::Builder;
use crate::guard::{require, worth};
use crate::mechanisms::pieces::{self, Piece, TRACED, Trace};

/// The most lanes that a rule looks at one by one.
const LANES: u32 = 64;
/// How many instructions a lane is followed through.
const DEPTH: u32 = 5;

/// `trunc(lshr(bitcast v), 32) -> extractelement v, 1`: takes bits from where they come from.
pub fn piece_of_bits(cx: &mut Builder, inst: Value) -> Option<Value> {
    let x = cx.arg(inst, 0);
    let is_near = cx.sources(x).follows_a_cast() || cx.op(x) == Op::ExtractElement;
    worth(TRACED.contains(&cx.op(x)))?;
    worth(is_near)?;
    let mut trace = Trace::new(cx, cx.ty(inst))?;
    let piece = trace.piece(cx, inst, 0);
    worth(piece != Piece::Of(inst, 0))?;
    worth(piece != Piece::Of(x, 0))?;
    trace.build(cx, piece, cx.ty(inst))
}

/// `or (zext(extractelement v, 0)), (shl (zext(extractelement v, 1)), 32) -> bitcast v`.
pub fn or_of_pieces(cx: &mut Builder, or: Value) -> Option<Value> {
    let (ty, step) = (cx.ty(or), cx.sources(or).extended_width()?);
    worth(!ty.is_vector())?;
    worth(ty.width().is_multiple_of(step))?;
    worth(ty.width() / step <= LANES)?;
    let mut trace = Trace::new(cx, Type::int(step))?;
    let first @ Piece::Of(source, start) = trace.piece(cx, or, 0) else { return None };
    let mut offsets = (step..ty.width()).step_by(step as usize);
    worth(source != or)?;
    require(offsets.all(|at| trace.piece(cx, or, at) == Piece::Of(source, start + at)))?;
    Trace::new(cx, ty)?.build(cx, first, ty)
}

/// `shufflevector (bitcast v), poison, <0, 2> -> trunc v`, which may cancel the cast that made `v`.
pub fn shuffle_of_low_parts(cx: &mut Builder, shuffle: Value) -> Option<Value> {
    let ([parts, _, mask], ty) = (cx.args(shuffle), cx.ty(shuffle));
    let [x] = cx
        .matches(parts, Op::BitCast)
        .filter(|&[x]| cx.ty(x).is_int() && cx.ty(x).same_shape(ty))?;
    require(ty.is_int())?;
    worth(cx.width(x) > ty.width())?;
    require(cx.width(x).is_multiple_of(ty.width()))?;
    let (step, mask) = (cx.width(x) / ty.width(), cx.constant(mask)?.scalars()?);
    let low = Trace::new(cx, ty)?.rank(0, step);
    require(selects_lanes(mask, (0..ty.lanes()?).map(|lane| lane * step + low)))?;
    Some(cx.cast(Op::Trunc, x, ty))
}

/// `shufflevector v, w, <0, 1> -> v`: a shuffle that moves nothing, between casts.
pub fn identity_shuffle(cx: &mut Builder, shuffle: Value) -> Option<Value> {
    let ([a, b, mask], ty) = (cx.args(shuffle), cx.ty(shuffle));
    let (mask, lanes) = (cx.constant(mask)?.scalars()?, ty.lanes()?);
    require(cx.ty(a) == ty)?;
    require(!ty.is_scalable())?;
    [(a, 0), (b, lanes)]
        .into_iter()
        .find_map(|(x, first)| selects_lanes(mask, first..first + lanes).then_some(x))
}

/// `blendv a, a, mask -> a`; likewise either arm that a constant mask picks in every lane.
pub fn blend_of_one_value(cx: &mut Builder, blend: Value) -> Option<Value> {
    let [a, b, mask] = cx.args(blend);
    match cx.as_scalar(mask).and_then(Scalar::float) {
        Some(mask) => Some(if mask.is_negative() { b } else { a }),
        None => require(cx.same(a, b)).map(|()| a),
    }
}

/// Whether a shuffle's mask is these indices, but for its poison lanes.
fn selects_lanes(mask: &[Scalar], indices: impl ExactSizeIterator<Item = u32>) -> bool {
    let is =
        |(lane, index): (&Scalar, u32)| lane.int().is_none_or(|int| int.to_u32() == Some(index));
    mask.len() == indices.len() && mask.iter().zip(indices).all(is)
}

/// `bitcast(or (zext a), (shl (zext b), 32)) -> <a, b>`, by insertions or by one shuffle.
pub fn bitcast_of_pieces(cx: &mut Builder, cast: Value) -> Option<Value> {
    let (x, ty) = (cx.arg(cast, 0), cx.ty(cast));
    let lanes = ty.lanes().filter(|&lanes| lanes <= LANES && TRACED.contains(&cx.op(x)))?;
    let mut trace = pieces::size(cx.ty(x)).and(Trace::new(cx, ty.element()))?;
    let pieces: SmallVec<[Piece; LANES as usize]> =
        (0..lanes).map(|lane| trace.piece(cx, x, trace.rank(lane, lanes) * ty.width())).collect();
    worth(!pieces.iter().any(|piece| matches!(*piece, Piece::Of(source, _) if source == x)))?;
    shuffle_pieces(cx, &trace, &pieces, ty).or_else(|| insert_pieces(cx, &trace, &pieces, ty))
}

/// The pieces as one shuffle, if they are lanes of at most two vectors of one size, or zero.
fn shuffle_pieces(cx: &mut Builder, trace: &Trace, pieces: &[Piece], ty: Type) -> Option<Value> {
    let source_of =
        |piece: &Piece| if let Piece::Of(source, _) = *piece { Some(source) } else { None };
    let first = pieces.iter().find_map(source_of)?;
    let (total, width) = (pieces::size(cx.ty(first))?, ty.width());
    worth(total > width)?;
    require(total.is_multiple_of(width))?;
    let (count, mut second) = (total / width, None);
    let mut mask = SmallVec::<[Scalar; 16]>::new();
    let operand = ty.vector(count);
    let zero = cx.new_constant(operand, Scalar::zero(ty));
    for piece in pieces {
        let (source, offset) = match *piece {
            Piece::Of(source, offset) => (source, offset),
            Piece::Zero => (zero, 0),
            Piece::Poison => {
                mask.push(Scalar::Poison);
                continue;
            }
        };
        require(offset.is_multiple_of(width))?;
        require(pieces::size(cx.ty(source)) == Some(total))?;
        require(source == first || source == *second.get_or_insert(source))?;
        let index = trace.rank(offset / width, count) + if source == first { 0 } else { count };
        mask.push(Int::new(32, index.into()).into());
    }
    let second = second.unwrap_or_else(|| cx.new_constant(operand, Constant::POISON));
    let [a, b] = [first, second].map(|source| cx.cast(Op::BitCast, source, operand));
    let mask = cx.new_constant(ty.with_element(Type::I32), Constant::from_lanes(&mask));
    Some(cx.build(Inst::new(Op::ShuffleVector, ty), &[a, b, mask]))
}

/// The pieces as insertions into a constant, if each is a constant or the whole of a value.
fn insert_pieces(cx: &mut Builder, trace: &Trace, pieces: &[Piece], ty: Type) -> Option<Value> {
    let mut vector = cx.new_constant(ty, Constant::POISON);
    for wants_constants in [true, false] {
        for (index, &piece) in (0..).zip(pieces) {
            let variable = match piece {
                Piece::Of(source, _) if !cx.is_constant(source) => Some(cx.ty(source)),
                _ => None,
            };
            worth(variable.is_none_or(|source| pieces::size(source) == Some(ty.width())))?;
            if variable.is_none() == wants_constants {
                let lane = trace.build(cx, piece, ty.element())?;
                vector = cx.insert(vector, lane, index);
            }
        }
    }
    Some(vector)
}

/// `<trunc x, trunc(lshr x, 32)> -> bitcast x`: neighbouring lanes that are the parts of one value.
pub fn insertelements_of_parts(cx: &mut Builder, insert: Value) -> Option<Value> {
    let (ty, width) = (cx.ty(insert), cx.width(insert));
    let mut trace = Trace::new(cx, ty.element())?;
    let mut part = |cx: &Matcher, insert| {
        let [rest, lane, index] = cx.matches(insert, Op::InsertElement)?;
        let Piece::Of(whole, offset) = trace.piece(cx, lane, 0) else { return None };
        let start = trace.lane_offset(cx, ty, index)?.checked_sub(offset)?;
        Some((rest, (whole, start), offset / width))
    };
    let (_, place @ (whole, start), _) = part(cx, insert)?;
    let (bits, total) = (pieces::size(cx.ty(whole))?, pieces::size(ty)?);
    let parts = Some(bits / width).filter(|parts| (2..=LANES).contains(parts))?;
    require(bits == parts * width)?;
    require(start.is_multiple_of(bits))?;
    require(total.is_multiple_of(bits))?;
    let (mut rest, mut seen) = (insert, 0);
    for _ in 0..parts {
        let (next, _, rank) = part(cx, rest).filter(|part| part.1 == place)?;
        (rest, seen) = (next, seen | 1 << rank);
    }
    require(seen == mask(parts))?;
    if bits == total {
        return Some(cx.cast(Op::BitCast, whole, ty));
    }
    // In wider lanes, the poison of one of the rest would spread to its neighbours.
    let is_uniform = matches!(cx.constant(rest), Some(Constant::Splat(_)));
    let is_wide = cx.matches(rest, Op::BitCast).is_some_and(|[x]| cx.width(x).is_multiple_of(bits));
    require(is_uniform || is_wide)?;
    require(!cx.ty(whole).is_vector())?;
    let wide = cx.cast(Op::BitCast, rest, cx.ty(whole).vector(total / bits));
    let wide = cx.insert(wide, whole, trace.rank(start / bits, total / bits));
    Some(cx.cast(Op::BitCast, wide, ty))
}

/// `bitcast(insertelement (bitcast x), y, low) -> or (and x, high bits), (zext y)`.
pub fn bitcast_of_low_insertion(cx: &mut Builder, cast: Value) -> Option<Value> {
    let ([vector, lane, index], ty) =
        (cx.matches(cx.arg(cast, 0), Op::InsertElement)?, cx.ty(cast));
    let [x] = cx.matches(vector, Op::BitCast).filter(|&[x]| cx.ty(x) == ty)?;
    require(ty.is_int())?;
    require(!ty.is_vector())?;
    worth(cx.is_native(ty.width()))?;
    require(cx.ty(lane).is_int())?;
    worth(cx.width(lane) < ty.width())?;
    require(Trace::new(cx, ty)?.lane_offset(cx, cx.ty(vector), index)? == 0)?;
    let high = cx.new_constant(ty, !Int::low_mask(ty.width(), cx.width(lane)));
    let (high, low) = (cx.binary(Op::And, x, high), cx.cast(Op::ZExt, lane, ty));
    Some(cx.binary(Op::Or, high, low))
}

/// `bitcast <1 x T> v to T -> extractelement v, 0`, and `insertelement` the other way.
pub fn bitcast_of_one_lane(cx: &mut Builder, cast: Value) -> Option<Value> {
    let (x, ty) = (cx.arg(cast, 0), cx.ty(cast));
    let wraps = |vector: Type, scalar: Type| !scalar.is_vector() && vector == scalar.vector(1);
    require(wraps(cx.ty(x), ty) || wraps(ty, cx.ty(x)))?;
    // The cast may yet merge with one that follows it.
    cx.defer()?;
    let empty = cx.new_constant(ty, Constant::POISON);
    Some(if ty.is_vector() { cx.insert(empty, x, 0) } else { cx.extract(x, 0) })
}

/// `bitcast(extractelement (bitcast v), i) -> extractelement (bitcast v), i`, in the new type.
pub fn bitcast_of_extractelement(cx: &mut Builder, cast: Value) -> Option<Value> {
    let ([vector, index], ty) = (cx.matches(cx.arg(cast, 0), Op::ExtractElement)?, cx.ty(cast));
    require(!ty.is_vector())?;
    // No cast merges with one to a vector of anything else, so there would be no gain.
    worth(ty.is_ptr() || ty.width() > 0)?;
    let lanes = cx.cast(Op::BitCast, vector, cx.ty(vector).with_element(ty));
    Some(cx.build(Inst::new(Op::ExtractElement, ty), &[lanes, index]))
}

/// `bitcast(shufflevector (bitcast x), reversed) -> bswap x`, or `bitreverse` for lanes of `i1`.
pub fn bitcast_of_reversal(cx: &mut Builder, cast: Value) -> Option<Value> {
    let (shuffle, ty) = (cx.arg(cast, 0), cx.ty(cast));
    let [vector, _, mask] = cx.matches(shuffle, Op::ShuffleVector)?;
    require(ty.is_int())?;
    require(!ty.is_vector())?;
    require(cx.ty(vector) == cx.ty(shuffle))?;
    let op = match cx.width(vector) {
        8 if ty.width().is_multiple_of(16) => Op::BSwap,
        1 => Op::BitReverse,
        _ => return None,
    };
    require(selects_lanes(cx.constant(mask)?.scalars()?, (0..cx.ty(vector).lanes()?).rev()))?;
    let x = cx.cast(Op::BitCast, vector, ty);
    Some(cx.build(Inst::new(op, ty), &[x]))
}

/// `shufflevector (insertelement v, (cast x), 1), w, <0, 0> -> shufflevector v, poison, <0, 0>`.
pub fn unread_lane(cx: &mut Builder, inst: Value) -> Option<Value> {
    let mut operands @ [a, _, last] = cx.args(inst);
    let lanes = cx.ty(a).lanes().filter(|&lanes| lanes <= LANES && !cx.ty(a).is_scalable())?;
    let bit = |index: &Scalar| index.int()?.to_u32().and_then(|index| 1u128.checked_shl(index));
    let named = cx.constant(last)?.scalars()?.iter().filter_map(bit).fold(0, |all, bit| all | bit);
    let (read, vectors) = if cx.op(inst) == Op::ShuffleVector { (named, 2) } else { (!named, 1) };
    for (operand, read) in operands[..vectors].iter_mut().zip([read, read >> lanes]) {
        *operand = keep_lanes(cx, *operand, read & mask(lanes), DEPTH);
    }
    (operands != cx.args(inst)).then(|| cx.build(cx.inst(inst), &operands))
}

/// `insertelement v, (cast x), 9 -> poison`, and likewise `extractelement`, past the last lane.
pub fn lane_out_of_range(cx: &mut Builder, inst: Value) -> Option<Value> {
    let (ty, index) = (cx.ty(cx.arg(inst, 0)), cx.arg(inst, cx.operands(inst).len() - 1));
    require(!ty.is_scalable())?;
    require(cx.as_int(index)? >= ty.lanes()?.into())?;
    Some(cx.new_constant(cx.ty(inst), Constant::POISON))
}

/// A vector that has the `read` lanes of `vector`, without the casts that feed only its others.
fn keep_lanes(cx: &mut Builder, vector: Value, read: u128, depth: u32) -> Value {
    if read == 0 && !cx.is_constant(vector) {
        return cx.new_constant(cx.ty(vector), Constant::POISON);
    }
    if depth == 0 || !cx.sources(vector).follows_a_cast() {
        return vector;
    }
    let insertion = cx.matches(vector, Op::InsertElement).and_then(|[rest, lane, index]| {
        Some((rest, lane, cx.int(index)?.to_u32().filter(|&index| index < LANES)?))
    });
    let Some((rest, lane, index)) = insertion else { return vector };
    match keep_lanes(cx, rest, read & !(1 << index), depth - 1) {
        kept if read >> index & 1 == 0 => kept,
        kept if kept == rest => vector,
        kept => cx.insert(kept, lane, index),
    }
}

/// `extractelement(add(zext(insertelement v, x, i), C), i) -> add(zext x, C[i])`; also under a cast.
pub fn lane_of_operation(cx: &mut Builder, inst: Value) -> Option<Value> {
    let is_cast = cx.op(inst).is_cast();
    let [vector, index] =
        cx.matches(if is_cast { cx.arg(inst, 0) } else { inst }, Op::ExtractElement)?;
    let lane = scalarize(cx, vector, index, DEPTH)?;
    Some(if is_cast { cx.build(cx.inst(inst), &[lane]) } else { lane })
}

fn lane_of(cx: &mut Builder, vector: Value, index: Value, depth: u32) -> Value {
    let extract = Inst::new(Op::ExtractElement, cx.ty(vector).element());
    scalarize(cx, vector, index, depth).unwrap_or_else(|| cx.build(extract, &[vector, index]))
}

/// One lane of `vector`, computed from the lanes of its operands.
fn scalarize(cx: &mut Builder, vector: Value, index: Value, depth: u32) -> Option<Value> {
    let (inst, depth) = (cx.inst(vector), depth.checked_sub(1)?);
    let number =
        |cx: &Matcher, index| cx.int(index)?.to_u32().filter(|&n| Some(n) < inst.ty.lanes());
    match inst.op {
        Op::InsertElement => {
            let [rest, lane, at] = cx.args(vector);
            let is_here = at == index || number(cx, at)? == number(cx, index)?;
            Some(if is_here { lane } else { lane_of(cx, rest, index, depth) })
        }
        Op::ShuffleVector => {
            let [a, b, mask] = cx.args(vector);
            let chosen = match cx.as_int(mask) {
                Some(only) => only as u32,
                None => cx
                    .constant(mask)?
                    .scalars()?
                    .get(number(cx, index)? as usize)?
                    .int()?
                    .to_u32()?,
            };
            let lanes = cx.ty(a).lanes()?;
            let index = cx.new_int(Type::I64, (chosen % lanes).into());
            Some(lane_of(cx, if chosen < lanes { a } else { b }, index, depth))
        }
        op => {
            require(op.is(Class::LANEWISE))?;
            require(!op.effects().contains(Effects::TRAPS))?;
            worth(op.format() != Format::Intrinsic && (op.is_cast() || !cx.is_shared(vector)))?;
            let mut operands: SmallVec<[Value; 3]> =
                (0..cx.operands(vector).len()).map(|index| cx.arg(vector, index)).collect();
            for operand in &mut operands {
                if cx.ty(*operand).is_vector() {
                    *operand = lane_of(cx, *operand, index, depth);
                }
            }
            let scalar = Inst { ty: inst.ty.element(), marks: Marks::empty(), ..inst };
            Some(cx.build(scalar, &operands))
        }
    }
}
