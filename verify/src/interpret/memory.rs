//! Byte-addressed memory: `alloca`s, and made-up contents for everything outside the function.

use std::collections::BTreeMap;
use std::ops::Range;

use castopt_ir::eval::{self, Stop};
use castopt_ir::{DataLayout, Flags, Inst, Int, Op, Scalar, Type};
use fastrand::Rng;

use super::code::{Access, Operation};
use super::compute::Lanes;
use crate::lane::{Lane, Tag};
use crate::shape::{self, Stride};

/// The size of the object behind each pointer argument. The objects lie side by side.
pub(crate) const ARGUMENT_SIZE: u64 = 256;
const MAX_LIVE_BYTES: u64 = 1 << 24;
const MAX_LOCALS: usize = 1 << 22;

/// The addresses of the object behind pointer argument `index`.
pub(crate) fn argument_object(index: u32) -> Range<u64> {
    let start = 0x1000 + u64::from(index) * ARGUMENT_SIZE;
    start..start + ARGUMENT_SIZE
}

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

/// The memory outside the function: the bytes written, over contents that a seed decides.
#[derive(Clone, Debug, Default)]
pub(crate) struct Outside {
    pub seed: u64,
    pub written: BTreeMap<u64, Byte>,
}

impl Outside {
    /// Words are often zero or small, so that code takes all its paths, and at times poison.
    pub fn byte(&self, address: u64) -> Byte {
        self.written.get(&address).copied().unwrap_or_else(|| {
            let mut rng =
                Rng::with_seed(self.seed ^ (address / 8).wrapping_mul(0x9e37_79b9_7f4a_7c15));
            let word = match rng.u8(..32) {
                0 if rng.u64(..8) == address % 8 => return Byte::Poison,
                0..4 => 0,
                4..8 => u64::MAX,
                8..16 => rng.u64(..) >> rng.u32(..64) & !7,
                _ => rng.u64(..),
            };
            Byte::Defined(word.to_le_bytes()[address as usize % 8], Tag::None)
        })
    }
}

#[derive(Debug)]
struct Local {
    addresses: Range<u64>,
    /// Empty outside its lifetime.
    bytes: Vec<Byte>,
    /// Whether its address has got out, so that a pointer made from an integer can reach it.
    is_exposed: bool,
}

#[derive(Debug, Default)]
pub(super) struct Memory {
    /// `None` if there is nothing but the `alloca`s.
    pub outside: Option<Outside>,
    /// In the order of their addresses.
    locals: Vec<Local>,
    live_bytes: u64,
    /// Whether undef filled only part of a lane or byte, and that part was taken as zero.
    pub guessed_undef: bool,
}

impl Memory {
    pub fn reset(&mut self, seed: Option<u64>) {
        self.outside = seed.map(|seed| Outside { seed, written: BTreeMap::new() });
        self.locals.clear();
        (self.live_bytes, self.guessed_undef) = (0, false);
    }

    /// A new `alloca`, between a quarter and a half of the way up; `None` if there is no room.
    pub fn allocate(
        &mut self,
        layout: &DataLayout,
        ty: Type,
        size: u64,
        align: u64,
    ) -> Option<Lane> {
        let spec = layout.pointer(ty.address_space()?);
        let limit = 1u64 << (spec.index_bits.min(32) - 1);
        let free =
            self.locals.last().map_or(0, |last| last.addresses.end + 1).max(limit / 2 + limit / 7);
        let start = free.checked_next_multiple_of(align)?;
        let end = start.checked_add(size).filter(|&end| end <= limit)?;
        if self.live_bytes + size > MAX_LIVE_BYTES || self.locals.len() == MAX_LOCALS {
            return None;
        }
        let index = self.locals.len() as u32;
        self.locals.push(Local { addresses: start..end, bytes: Vec::new(), is_exposed: false });
        self.set_live(index, true);
        Some(Lane { scalar: Int::new(spec.bits, start.into()).into(), tag: Tag::Local(index) })
    }

    /// Starts or ends the lifetime of an `alloca`.
    pub fn set_live(&mut self, index: u32, live: bool) {
        let Local { addresses, bytes, .. } = &mut self.locals[index as usize];
        let size = if live { addresses.end - addresses.start } else { 0 };
        self.live_bytes = self.live_bytes + size - bytes.len() as u64;
        *bytes = vec![Byte::Undef; size as usize];
    }

    /// Notes that these pointers have been turned into integers or bytes.
    pub fn expose(&mut self, pointers: &[Lane]) {
        for pointer in pointers {
            if let Tag::Local(index) = pointer.tag {
                self.locals[index as usize].is_exposed = true;
            }
        }
    }

    /// The first address and the bytes of an `alloca`.
    pub fn local(&mut self, index: u32) -> (u64, &mut [Byte]) {
        let local = &mut self.locals[index as usize];
        (local.addresses.start, &mut local.bytes)
    }

    /// The addresses of the object that a pointer belongs to, where that is known.
    fn object(&self, pointer: &Lane) -> Option<Range<u64>> {
        match pointer.tag {
            Tag::Local(index) => Some(self.locals[index as usize].addresses.clone()),
            Tag::Argument(index) => Some(argument_object(index)),
            _ => (pointer.scalar == Scalar::Null).then_some(0..0),
        }
    }

    /// The address of an access, and the `alloca` that it falls in, if any.
    fn locate(
        &self,
        layout: &DataLayout,
        access: &Access,
        pointer: &Lane,
    ) -> Result<(u64, Option<usize>), Stop> {
        const OUTSIDE: Stop = Stop::Undefined("the access is outside its pointer's object");
        let start = pointer.address().ok_or(Stop::Undefined("the pointer is poison"))?;
        let start = start & access.last_address;
        // No object reaches the end of its address space.
        let is_possible = |&end: &u64| end <= access.last_address && pointer.tag != Tag::Lost;
        let end = start.checked_add(extent(layout, access)).filter(is_possible).ok_or(OUTSIDE)?;
        let covers = |object: &Range<u64>| object.start <= start && end <= object.end;
        if start == 0 {
            return Err(Stop::Undefined("the pointer is null"));
        }
        if self.object(pointer).is_some_and(|object| !covers(&object)) {
            return Err(OUTSIDE);
        }
        if !start.is_multiple_of(access.align) {
            return Err(Stop::Undefined("the pointer is not aligned"));
        }
        let index = self.locals.partition_point(|local| local.addresses.end <= start);
        let is_reachable = |local: &Local| local.is_exposed || matches!(pointer.tag, Tag::Local(_));
        match self.locals.get(index).filter(|local| covers(&local.addresses) && is_reachable(local))
        {
            Some(local) if local.bytes.is_empty() => Err(Stop::Undefined("the object is dead")),
            Some(_) => Ok((start, Some(index))),
            None if self.outside.is_some() => Ok((start, None)),
            None if pointer.tag == Tag::Global => Err(Stop::Unknown),
            None => Err(OUTSIDE),
        }
    }

    pub fn load(
        &mut self,
        layout: &DataLayout,
        access: &Access,
        pointer: &Lane,
    ) -> Result<Lanes, Stop> {
        let (start, local) = self.locate(layout, access, pointer)?;
        let mut lanes = Lanes::new();
        for &(ty, offset) in &access.leaves {
            let addresses = start + offset..start + offset + store_size(layout, ty);
            let read = |address: u64| match (local.map(|index| &self.locals[index]), &self.outside)
            {
                (Some(local), _) => local.bytes[(address - local.addresses.start) as usize],
                (None, outside) => outside.as_ref().map_or(Byte::Undef, |all| all.byte(address)),
            };
            let bytes: Vec<Lane> = addresses.map(|address| read(address).lane()).collect();
            let undefined = bytes.iter().filter(|byte| byte.is_undef()).count();
            self.guessed_undef |= 0 < undefined && undefined < bytes.len();
            lanes.extend(from_bytes(layout, ty, &bytes)?);
        }
        Ok(lanes)
    }

    pub fn store(
        &mut self,
        layout: &DataLayout,
        access: &Access,
        pointer: &Lane,
        mut lanes: &[Lane],
    ) -> Result<(), Stop> {
        let (start, local) = self.locate(layout, access, pointer)?;
        self.expose(lanes);
        for &(ty, offset) in &access.leaves {
            let leaf = lanes.split_off(..shape::lane_count(ty)).ok_or(Stop::Unknown)?;
            self.guessed_undef |= !shape::lane_width(layout, ty).is_multiple_of(8)
                && leaf.len() > 1
                && leaf.iter().any(Lane::is_undef);
            for (byte, address) in to_bytes(layout, ty, leaf)?.zip(start + offset..) {
                if let Some(local) = local.map(|index| &mut self.locals[index]) {
                    local.bytes[(address - local.addresses.start) as usize] = byte;
                } else if let Some(outside) = &mut self.outside {
                    outside.written.insert(address, byte);
                }
            }
        }
        Ok(())
    }

    /// `getelementptr`.
    pub fn offset(&self, layout: &DataLayout, gep: &Operation, operands: &[&[Lane]]) -> Lanes {
        let in_lane = |index: usize| {
            let mut operands = operands.iter().map(|lanes| &lanes[index.min(lanes.len() - 1)]);
            self.offset_lane(layout, gep, operands.next()?, operands)
        };
        (0..shape::lane_count(gep.inst.ty))
            .map(|index| in_lane(index).unwrap_or(Lane::POISON))
            .collect()
    }

    /// `None` is poison.
    fn offset_lane<'a>(
        &self,
        layout: &DataLayout,
        gep: &Operation,
        base: &Lane,
        indices: impl Iterator<Item = &'a Lane>,
    ) -> Option<Lane> {
        let Inst { ty, flags, .. } = gep.inst;
        let spec = layout.pointer(ty.address_space()?);
        let (bits, width) = (base.scalar.to_bits(spec.bits)?, spec.index_bits);
        let (nusw, nuw) =
            (flags.intersects(Flags::INBOUNDS | Flags::NUSW), flags.contains(Flags::NUW));
        let breaks =
            |overflows: &dyn Fn(bool) -> bool| nusw && overflows(true) || nuw && overflows(false);
        let object = self.object(base).filter(|_| flags.contains(Flags::INBOUNDS));
        let is_outside = |address: &Int| {
            let holds = |object: &Range<u64>, at| (object.start..=object.end).contains(&at);
            object
                .as_ref()
                .is_some_and(|object| !address.to_u64().is_some_and(|at| holds(object, at)))
        };
        let (mut address, mut total) = (bits.trunc(width), Int::zero(width));
        for (index, stride) in indices.zip(&gep.strides) {
            let (index, scale) = match *stride {
                Stride::Scaled(scale) => (index.scalar.int()?.clone(), scale),
                Stride::Field(offset) => (Int::new(width, 1), offset),
            };
            let (count, scale) = (index.sext(width), Int::new(width, scale.into()));
            let step = &count * &scale;
            let next = &address + &step;
            let poison = breaks(&|signed| !index.fits(width, signed))
                || breaks(&|signed| count.mul_overflows(&scale, signed))
                || breaks(&|signed| total.add_overflows(&step, signed))
                || breaks(&|signed| {
                    next.compare(&address, false).is_lt() != (signed && step.is_negative())
                })
                || !step.is_zero() && (is_outside(&address) || is_outside(&next));
            if poison {
                return None;
            }
            (address, total) = (next, total + step);
        }
        let bits = bits.lshr(width).shl(width) | address.zext(spec.bits);
        Some(Lane { scalar: Scalar::from_bits(ty, bits), tag: base.tag })
    }

    /// `addrspacecast`, on a target where all spaces start at the same byte.
    pub fn cast_space(&self, layout: &DataLayout, to: Type, pointers: &[Lane]) -> Lanes {
        let width = shape::lane_width(layout, to);
        let cast = |pointer: &Lane| match pointer.scalar.int() {
            Some(bits) => Lane {
                scalar: Scalar::from_bits(to, bits.zext(width)),
                tag: if bits.fits(width, false) { pointer.tag } else { Tag::Lost },
            },
            None => pointer.clone(),
        };
        pointers.iter().map(cast).collect()
    }
}

fn total_bits(layout: &DataLayout, ty: Type) -> u32 {
    shape::lane_width(layout, ty) * shape::lane_count(ty) as u32
}

fn store_size(layout: &DataLayout, ty: Type) -> u64 {
    total_bits(layout, ty).div_ceil(8).into()
}

fn extent(layout: &DataLayout, access: &Access) -> u64 {
    access.leaves.last().map_or(0, |&(ty, offset)| offset + store_size(layout, ty))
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

fn to_bytes(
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

fn from_bytes(layout: &DataLayout, ty: Type, bytes: &[Lane]) -> Result<Lanes, Stop> {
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
