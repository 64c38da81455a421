//! Byte-addressed memory: `alloca`s, and made-up contents for everything outside the function.

use std::collections::BTreeMap;
use std::ops::Range;

use castopt_ir::eval::Stop;
use castopt_ir::{DataLayout, Int, Scalar, Type};
use fastrand::Rng;

use super::bytes::{Byte, from_bytes, store_size, to_bytes};
use super::code::Access;
use super::compute::Lanes;
use crate::lane::{Lane, Tag};
use crate::shape;

/// The size of the object behind each pointer argument. The objects lie side by side.
pub(crate) const ARGUMENT_SIZE: u64 = 256;
const MAX_LIVE_BYTES: u64 = 1 << 24;
const MAX_LOCALS: usize = 1 << 22;

/// The addresses of the object behind pointer argument `index`.
pub(crate) fn argument_object(index: u32) -> Range<u64> {
    let start = 0x1000 + u64::from(index) * ARGUMENT_SIZE;
    start..start + ARGUMENT_SIZE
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
    pub fn object(&self, pointer: &Lane) -> Option<Range<u64>> {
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
}

fn extent(layout: &DataLayout, access: &Access) -> u64 {
    access.leaves.last().map_or(0, |&(ty, offset)| offset + store_size(layout, ty))
}
