//! The sizes and alignments of types, and the places of their fields.

use std::sync::{Arc, OnceLock};

use super::DataLayout;
use crate::{Compound, Kind, Type, TypePool};

/// The most levels in a type that has a size. Named types can nest without end.
const DEPTH: u32 = 256;
/// A struct that takes more steps than this to measure is measured once. Others need no allocation.
const STEPS: u32 = 256;

#[derive(Clone, Copy, Debug)]
struct Extent {
    size: u64,
    align: u64,
    depth: u32,
    /// How many types it takes a look at to measure it again.
    steps: u32,
}

/// Where the fields of an intricate struct lie, under each layout that has asked.
#[derive(Clone, Debug, Default)]
pub(crate) struct Placements(OnceLock<Box<Placement>>);

#[derive(Clone, Debug)]
struct Placement {
    layout: Arc<str>,
    extent: Extent,
    offsets: Vec<u64>,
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
        let Compound::Struct { fields, packed } = pool.get(ty)? else { return None };
        if let Ok(kept) = self.placement(pool.placements(ty)?) {
            return kept.offsets.get(field).copied();
        }
        let mut last = 0;
        if self.place(fields.get(..=field)?, *packed, pool, DEPTH, |it| last = it)?.steps > STEPS {
            // This only keeps the offsets for next time, so it must not decide the answer.
            self.measure(ty, pool, DEPTH);
        }
        Some(last)
    }

    fn measure(&self, ty: Type, pool: &TypePool, depth: u32) -> Option<Extent> {
        match pool.get(ty) {
            Some(&Compound::Array { len, element }) => {
                let Extent { size, align, depth, steps } =
                    self.measure(element, pool, depth.checked_sub(1)?)?;
                Some(Extent {
                    size: size.checked_mul(len)?,
                    align,
                    depth: depth + 1,
                    steps: steps + 1,
                })
            }
            Some(Compound::Struct { fields, packed }) => {
                let vacant = match self.placement(pool.placements(ty)?) {
                    Ok(kept) => return Some(kept.extent).filter(|it| it.depth <= depth),
                    Err(vacant) => vacant,
                };
                let extent = self.place(fields, *packed, pool, depth, drop)?;
                if extent.steps <= STEPS {
                    return Some(extent);
                }
                let (extent, mut offsets) = (Extent { steps: 1, ..extent }, Vec::new());
                self.place(fields, *packed, pool, depth, |it| offsets.push(it))?;
                let (layout, others) = (self.spelling.clone(), Placements::default());
                // Another thread may have been first, which is as good.
                _ = vacant.0.set(Box::new(Placement { layout, extent, offsets, others }));
                Some(extent)
            }
            _ => {
                // Bytes are laid out as integers are.
                let ty = if ty.is_byte() { ty.with_width(ty.byte_width()) } else { ty };
                let bits = self.bits(ty)?;
                let align = self.primitive_align(ty, bits);
                let size = bits.div_ceil(8).next_multiple_of(align);
                Some(Extent { size, align, depth: 0, steps: 1 })
            }
        }
    }

    /// The one that has been kept for this layout, or else the room for it.
    fn placement<'p>(&self, mut list: &'p Placements) -> Result<&'p Placement, &'p Placements> {
        loop {
            match list.0.get().ok_or(list)? {
                kept if kept.layout == self.spelling => return Ok(kept),
                other => list = &other.others,
            }
        }
    }

    /// Measures a struct, and tells where each of its fields starts.
    fn place(
        &self,
        fields: &[Type],
        packed: bool,
        pool: &TypePool,
        depth: u32,
        mut tell: impl FnMut(u64),
    ) -> Option<Extent> {
        let align = if packed { 1 } else { self.struct_align };
        let mut all = Extent { size: 0, align, depth: 0, steps: 1 };
        for &field in fields {
            let field = self.measure(field, pool, depth.checked_sub(1)?)?;
            let align = if packed { 1 } else { field.align };
            let start = all.size.checked_next_multiple_of(align)?;
            tell(start);
            all = Extent {
                size: start.checked_add(field.size)?,
                align: all.align.max(align),
                depth: all.depth.max(field.depth + 1),
                steps: all.steps.saturating_add(field.steps),
            };
        }
        Some(Extent { size: all.size.checked_next_multiple_of(all.align)?, ..all })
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
