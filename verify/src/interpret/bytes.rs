//! Values as the bytes that hold them in memory.

use castopt_ir::eval::{self, Stop};
use castopt_ir::{DataLayout, Inst, Int, Op, Scalar, Type};

use super::compute::Lanes;
use crate::lane::{Lane, Tag};
use crate::shape;

/// One byte. Those of a stored pointer keep its tag.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Byte {
    Poison,
    Undef,
    Defined(u8, Tag),
}

impl Byte {
    pub fn lane(self) -> Lane {
        match self {
            Self::Poison => Lane::POISON,
            Self::Undef => Scalar::Undef.into(),
            Self::Defined(bits, tag) => Lane { scalar: Int::new(8, bits.into()).into(), tag },
        }
    }
}

fn total_bits(layout: &DataLayout, ty: Type) -> u32 {
    shape::lane_width(layout, ty) * shape::lane_count(ty) as u32
}

pub(super) fn store_size(layout: &DataLayout, ty: Type) -> u64 {
    total_bits(layout, ty).div_ceil(8).into()
}

/// The same bits in integer lanes of another width.
fn regroup(layout: &DataLayout, lanes: Lanes, from: u32, to: u32) -> Result<Lanes, Stop> {
    if from == to {
        return Ok(lanes);
    }
    let count = lanes.len() as u32;
    let cast = Inst::new(Op::BitCast, Type::int(to).vector(count * from / to));
    let mut out = Lanes::new();
    eval::evaluate(layout, cast, Type::int(from).vector(count), &[&lanes], &mut out)?;
    Ok(out)
}

/// Applies `change` to the bits of each lane that has any.
fn map_bits(lanes: &[Lane], width: u32, change: impl Fn(Int) -> Scalar) -> Lanes {
    let map = |lane: &Lane| lane.scalar.to_bits(width).map_or(lane.scalar.clone(), &change).into();
    lanes.iter().map(map).collect()
}

pub(super) fn to_bytes(
    layout: &DataLayout,
    ty: Type,
    lanes: &[Lane],
) -> Result<impl Iterator<Item = Byte>, Stop> {
    let (mut width, total) = (shape::lane_width(layout, ty), total_bits(layout, ty));
    let mut ints = map_bits(lanes, width, Scalar::Int);
    if total % 8 != 0 {
        let whole = regroup(layout, ints, width, total)?;
        width = total.next_multiple_of(8);
        ints = map_bits(&whole, total, |bits| bits.zext(width).into());
    }
    let bytes = regroup(layout, ints, width, 8)?.into_iter().enumerate();
    Ok(bytes.map(move |(index, byte)| match byte.address() {
        Some(bits) if ty.is_ptr() => {
            Byte::Defined(bits as u8, lanes[index * 8 / width as usize].tag)
        }
        Some(bits) => Byte::Defined(bits as u8, Tag::None),
        None if byte.is_undef() => Byte::Undef,
        None => Byte::Poison,
    }))
}

/// Whether bits are set above those of a type that does not fill its bytes. No store of that type
/// has written them, so LangRef leaves the result of loading it open.
pub(super) fn has_stray_bits(layout: &DataLayout, ty: Type, bytes: &[Lane]) -> bool {
    let highest = if layout.is_big_endian() { bytes.first() } else { bytes.last() };
    let used = total_bits(layout, ty) % 8;
    used > 0 && highest.and_then(Lane::address).is_some_and(|byte| byte >> used != 0)
}

pub(super) fn from_bytes(layout: &DataLayout, ty: Type, bytes: &[Lane]) -> Result<Lanes, Stop> {
    let (width, total) = (shape::lane_width(layout, ty), total_bits(layout, ty));
    let ints = if total % 8 == 0 {
        regroup(layout, bytes.into(), 8, width)?
    } else {
        let whole = regroup(layout, bytes.into(), 8, total.next_multiple_of(8))?;
        regroup(layout, map_bits(&whole, total, |bits| bits.trunc(total).into()), total, width)?
    };
    let mut lanes = map_bits(&ints, width, |bits| Scalar::from_bits(ty, bits));
    for (index, lane) in lanes.iter_mut().enumerate().filter(|_| ty.is_ptr()) {
        lane.tag = bytes[index * width as usize / 8].tag;
    }
    Ok(lanes)
}
