//! Byte-addressed memory: `alloca`s, and made-up contents for everything outside the function.

use std::collections::BTreeMap;
use std::ops::Range;

use castopt_ir::eval::Stop;
use castopt_ir::{DataLayout, Function, Int, Scalar, Type};
use fastrand::Rng;

use super::bytes::{Byte, from_bytes, has_stray_bits, store_size, to_bytes};
use super::compute::Lanes;
use super::globals::Globals;
use super::steps::Access;
use crate::lane::{Lane, Tag};
use crate::shape;

/// The size of the object behind each pointer argument. The objects lie side by side.
pub(crate) const ARGUMENT_SIZE: u64 = 256;
const MAX_LIVE_BYTES: u64 = 1 << 24;
const MAX_LOCALS: usize = 1 << 22;

const OUTSIDE: Stop = Stop::Undefined("the access is outside its pointer's object");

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

/// The writes of a run that show whether a byte of memory was poison.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct PoisonWrites {
    /// Copies with the size of an integer, of which only some bytes are poison.
    pub mixed_copies: u64,
    /// Bytes outside that were poison and have been made undef.
    pub undef_over_poison: u64,
}

#[derive(Debug)]
struct Local {
    addresses: Range<u64>,
    /// Empty outside its lifetime.
    bytes: Vec<Byte>,
    /// Whether its address has got out, so that a pointer made from an integer can reach it.
    is_exposed: bool,
}

/// Which addresses one instruction can use through one pointer.
#[derive(Clone, Copy, Debug)]
pub(super) struct Reach {
    /// The highest address of the pointer's address space.
    last_address: u64,
    /// Whether an object may lie at address zero.
    pub null_is_valid: bool,
}

impl Reach {
    pub fn new(function: &Function, pointer: Type, is_volatile: bool) -> Self {
        let space = pointer.address_space().unwrap_or(0);
        let unused = 64u32.saturating_sub(shape::layout(function).pointer(space).index_bits);
        let null_is_valid = is_volatile || space != 0 || function.attributes.null_is_valid;
        Self { last_address: u64::MAX >> unused, null_is_valid }
    }
}

/// Bytes that have been found to lie in one object.
#[derive(Clone, Copy)]
pub(super) struct Region {
    pub start: u64,
    owner: Owner,
    is_constant: bool,
}

/// Who has the bytes of a region.
#[derive(Clone, Copy)]
enum Owner {
    Local(u32),
    Global(u32),
    Outside,
}

#[derive(Debug, Default)]
pub(super) struct Memory<'a> {
    pub globals: Globals<'a>,
    /// `None` if there is nothing but the `alloca`s and the module's variables.
    pub outside: Option<Outside>,
    /// In the order of their addresses.
    locals: Vec<Local>,
    live_bytes: u64,
    /// Whether undef filled only part of a lane or byte, and that part was taken as zero; or a
    /// load passed over stray bits.
    pub guessed_undef: bool,
    pub poison: PoisonWrites,
}

impl Memory<'_> {
    pub fn reset(&mut self, seed: Option<u64>) {
        self.outside = seed.map(|seed| Outside { seed, written: BTreeMap::new() });
        self.locals.clear();
        if seed.is_none() {
            self.globals.reset();
        }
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
    pub fn object(&self, pointer: &Lane, reach: Reach) -> Option<Range<u64>> {
        match pointer.tag {
            Tag::Local(index) => Some(self.locals[index as usize].addresses.clone()),
            Tag::Argument(index) => Some(argument_object(index)),
            Tag::Global(id) => {
                let (start, variable) = self.globals.variable(id).filter(|it| it.1.is_final)?;
                Some(start..start.saturating_add(variable.size))
            }
            _ => (pointer.scalar == Scalar::Null && !reach.null_is_valid).then_some(0..0),
        }
    }

    /// The addresses of `length` bytes at a pointer, unless they cannot be in its object.
    pub fn bounds(&self, pointer: &Lane, reach: Reach, length: u64) -> Result<Range<u64>, Stop> {
        let start = pointer.address().ok_or(Stop::Undefined("the pointer is poison"))?;
        let start = start & reach.last_address;
        // No object reaches the end of its address space.
        let is_possible = |&end: &u64| end <= reach.last_address && pointer.tag != Tag::Lost;
        let end = start.checked_add(length).filter(is_possible).ok_or(OUTSIDE)?;
        if start == 0 && !reach.null_is_valid {
            return Err(Stop::Undefined("the pointer is null"));
        }
        let leaves = |object: Range<u64>| start < object.start || object.end < end;
        if self.object(pointer, reach).is_some_and(leaves) { Err(OUTSIDE) } else { Ok(start..end) }
    }

    /// Finds `length` bytes at a pointer that must have this alignment.
    pub fn locate(
        &mut self,
        layout: &DataLayout,
        pointer: &Lane,
        reach: Reach,
        length: u64,
        align: u64,
    ) -> Result<Region, Stop> {
        let Range { start, end } = self.bounds(pointer, reach, length)?;
        let covers = |object: &Range<u64>| object.start <= start && end <= object.end;
        if !start.is_multiple_of(align) {
            return Err(Stop::Undefined("the pointer is not aligned"));
        }
        let index = self.locals.partition_point(|local| local.addresses.end <= start);
        let is_reachable = |local: &Local| local.is_exposed || matches!(pointer.tag, Tag::Local(_));
        let local = self.locals.get(index).filter(|it| covers(&it.addresses) && is_reachable(it));
        if let Some(local) = local {
            if local.bytes.is_empty() {
                return Err(Stop::Undefined("the object is dead"));
            }
            return Ok(Region { start, owner: Owner::Local(index as u32), is_constant: false });
        }
        let id = match pointer.tag {
            Tag::Global(id) => Some(id),
            Tag::None => self.globals.at(start),
            _ => None,
        };
        let variable = id.and_then(|id| Some((id, self.globals.variable(id)?)));
        let is_constant = variable.is_some_and(|(_, (_, variable))| variable.is_constant);
        // Where there is a world outside, it may have changed all but the constants.
        if let Some((id, (first, variable))) = variable
            && (self.outside.is_none() || is_constant && variable.is_final)
        {
            return match self.globals.prepare(layout, id) {
                true if covers(&(first..first + variable.size)) => {
                    Ok(Region { start, owner: Owner::Global(id), is_constant })
                }
                true => Err(OUTSIDE),
                false => Err(Stop::Unknown),
            };
        }
        match self.outside {
            Some(_) => Ok(Region { start, owner: Owner::Outside, is_constant }),
            None if id.is_some() || start == 0 => Err(Stop::Unknown),
            None => Err(OUTSIDE),
        }
    }

    /// The bytes from the start of a region on, unless they are outside.
    fn bytes(&mut self, region: Region) -> Option<&mut [Byte]> {
        let (first, bytes) = match region.owner {
            Owner::Local(index) => self.local(index),
            Owner::Global(id) => self.globals.bytes(id),
            Owner::Outside => return None,
        };
        Some(&mut bytes[(region.start - first) as usize..])
    }

    pub fn read(&mut self, region: Region, offset: u64) -> Byte {
        let own = self.bytes(region).map(|bytes| bytes[offset as usize]);
        let outside = || Some(self.outside.as_ref()?.byte(region.start + offset));
        own.or_else(outside).unwrap_or(Byte::Undef)
    }

    pub fn write(
        &mut self,
        region: Region,
        offset: u64,
        bytes: impl IntoIterator<Item = Byte>,
    ) -> Result<(), Stop> {
        if region.is_constant {
            return Err(Stop::Undefined("the global is constant"));
        }
        if let Some(places) = self.bytes(region) {
            places[offset as usize..].iter_mut().zip(bytes).for_each(|(place, byte)| *place = byte);
        } else if let Some(outside) = &mut self.outside {
            for (address, byte) in (region.start + offset..=u64::MAX).zip(bytes) {
                let is_over_poison = byte == Byte::Undef && outside.byte(address) == Byte::Poison;
                self.poison.undef_over_poison += u64::from(is_over_poison);
                outside.written.insert(address, byte);
            }
        }
        Ok(())
    }

    pub fn load(
        &mut self,
        layout: &DataLayout,
        access: &Access,
        pointer: &Lane,
    ) -> Result<Lanes, Stop> {
        let region =
            self.locate(layout, pointer, access.reach, extent(layout, access), access.align)?;
        let mut lanes = Lanes::new();
        for &(ty, offset) in &access.leaves {
            let offsets = offset..offset + store_size(layout, ty);
            let bytes: Vec<Lane> = offsets.map(|offset| self.read(region, offset).lane()).collect();
            let undefined = bytes.iter().filter(|byte| byte.is_undef()).count();
            self.guessed_undef |= 0 < undefined && undefined < bytes.len();
            self.guessed_undef |= has_stray_bits(layout, ty, &bytes);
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
        let region =
            self.locate(layout, pointer, access.reach, extent(layout, access), access.align)?;
        self.expose(lanes);
        for &(ty, offset) in &access.leaves {
            let leaf = lanes.split_off(..shape::lane_count(ty)).ok_or(Stop::Unknown)?;
            self.guessed_undef |= !shape::lane_width(layout, ty).is_multiple_of(8)
                && leaf.len() > 1
                && leaf.iter().any(Lane::is_undef);
            self.write(region, offset, to_bytes(layout, ty, leaf)?)?;
        }
        Ok(())
    }
}

fn extent(layout: &DataLayout, access: &Access) -> u64 {
    access.leaves.last().map_or(0, |&(ty, offset)| offset + store_size(layout, ty))
}
