//! The sizes and alignments of types, and the places of their fields.

use std::sync::{Arc, OnceLock};

use super::DataLayout;
use crate::{Compound, Kind, Type, TypePool};

/// The most levels in a type that has a size. Named types can nest without end.
const DEPTH: u32 = 256;

#[derive(Clone, Copy, Debug)]
struct Extent {
    size: u64,
    align: u64,
    depth: u32,
}

/// Where a struct's fields lie under each layout that has asked, so that each is placed only once.
#[derive(Clone, Debug, Default)]
pub(crate) struct Placements(OnceLock<Box<Placement>>);

#[derive(Clone, Debug)]
struct Placement {
    layout: Arc<str>,
    extent: Extent,
    offsets: Box<[u64]>,
    others: Placements,
}

impl DataLayout {
    /// The distance in bytes between array elements of type `ty`; `None` if that is not fixed or
    /// the type nests over 256 deep.
    pub fn size(&self, ty: Type, pool: &TypePool) -> Option<u64> {
        Some(self.measure(ty, pool, DEPTH)?.size)
    }

    /// The alignment in bytes that a `load` or `store` of `ty` has if none is written.
    pub fn align(&self, ty: Type, pool: &TypePool) -> Option<u64> {
        Some(self.measure(ty, pool, DEPTH)?.align)
    }

    /// The offset in bytes of a struct's field.
    pub fn field_offset(&self, ty: Type, field: usize, pool: &TypePool) -> Option<u64> {
        self.placement(ty, pool, DEPTH)?.offsets.get(field).copied()
    }

    fn measure(&self, ty: Type, pool: &TypePool, depth: u32) -> Option<Extent> {
        match pool.get(ty) {
            Some(&Compound::Array { len, element }) => {
                let Extent { size, align, depth } =
                    self.measure(element, pool, depth.checked_sub(1)?)?;
                Some(Extent { size: size.checked_mul(len)?, align, depth: depth + 1 })
            }
            Some(_) => Some(self.placement(ty, pool, depth)?.extent).filter(|it| it.depth <= depth),
            None => {
                // Bytes are laid out as integers are.
                let ty = if ty.is_byte() { ty.with_width(ty.byte_width()) } else { ty };
                let bits = self.bits(ty)?;
                let align = self.primitive_align(ty, bits);
                Some(Extent { size: bits.div_ceil(8).next_multiple_of(align), align, depth: 0 })
            }
        }
    }

    fn placement<'p>(&self, ty: Type, pool: &'p TypePool, depth: u32) -> Option<&'p Placement> {
        let Compound::Struct { fields, packed } = pool.get(ty)? else { return None };
        let mut known = pool.placements(ty)?;
        loop {
            match known.0.get() {
                Some(it) if it.layout == self.spelling => return Some(it),
                Some(other) => known = &other.others,
                // Another thread may get there first, which is as good.
                None => _ = known.0.set(self.place_fields(fields, *packed, pool, depth)?.into()),
            }
        }
    }

    fn place_fields(
        &self,
        fields: &[Type],
        packed: bool,
        pool: &TypePool,
        depth: u32,
    ) -> Option<Placement> {
        let mut all =
            Extent { size: 0, align: if packed { 1 } else { self.struct_align }, depth: 0 };
        let place = |&field: &Type| {
            let field = self.measure(field, pool, depth.checked_sub(1)?)?;
            let align = if packed { 1 } else { field.align };
            let start = all.size.checked_next_multiple_of(align)?;
            all.size = start.checked_add(field.size)?;
            (all.align, all.depth) = (all.align.max(align), all.depth.max(field.depth + 1));
            Some(start)
        };
        let offsets = fields.iter().map(place).collect::<Option<_>>()?;
        let extent = Extent { size: all.size.checked_next_multiple_of(all.align)?, ..all };
        let (layout, others) = (self.spelling.clone(), Placements::default());
        Some(Placement { layout, extent, offsets, others })
    }

    fn primitive_align(&self, ty: Type, bits: u64) -> u64 {
        let [integers, floats, vectors] = &self.aligns;
        let exact = |list: &[(u64, u64)]| Some(list.iter().find(|entry| entry.0 == bits)?.1);
        let listed = match ty.kind() {
            _ if ty.is_vector() && self.aligns_as_lanes => {
                self.bits(ty.element()).map(|lane| self.primitive_align(ty.element(), lane))
            }
            _ if ty.is_vector() => exact(vectors),
            Kind::Ptr(space) => Some(self.pointer(space).align),
            Kind::Float(_) => exact(floats),
            // An integer is aligned as the next listed width up, or else as the widest.
            _ => integers
                .iter()
                .find(|entry| entry.0 >= bits)
                .or(integers.last())
                .map(|entry| entry.1),
        };
        listed.unwrap_or_else(|| bits.div_ceil(8).next_power_of_two())
    }
}
