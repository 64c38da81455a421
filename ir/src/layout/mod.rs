//! Data layouts: byte order, pointer widths, native widths and alignments.

mod sizes;

use std::str::FromStr;
use std::sync::Arc;

pub(crate) use self::sizes::Placements;
use crate::Type;

/// A data layout string that LLVM would reject.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{0}` is not a valid part of a data layout")]
pub struct LayoutError(String);

/// What a layout says about the pointers of one address space.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PointerSpec {
    /// The bits in a pointer, all of which `ptrtoint` sees.
    pub bits: u32,
    /// The bits of its address, which `ptrtoaddr`, `icmp` and `getelementptr` see.
    pub index_bits: u32,
    /// The alignment in bytes.
    pub align: u64,
    /// Whether the bits are stable, are the whole pointer and are zero for `null`: not `ni:`, `pu`,
    /// `pe` or `po`.
    pub integral: bool,
}

/// A target's data layout. The default is LLVM's: little-endian, with 64-bit pointers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DataLayout {
    spelling: Arc<str>,
    big_endian: bool,
    /// The pointers of address space 0.
    plain_pointer: PointerSpec,
    /// Those of other spaces. In this and `named_spaces`, a later entry overrides an earlier one.
    pointers: Vec<(u32, PointerSpec)>,
    /// The alignment in bytes for each listed size in bits, in order: of integers, floats, vectors.
    aligns: [Vec<(u64, u64)>; 3],
    /// Whether a vector is aligned as its lanes are.
    aligns_as_lanes: bool,
    struct_align: u64,
    named_spaces: Vec<(String, u32)>,
    non_integral: Vec<u32>,
    native_widths: Vec<u32>,
}

impl Default for DataLayout {
    fn default() -> Self {
        Self {
            spelling: Arc::default(),
            big_endian: false,
            plain_pointer: PointerSpec { bits: 64, index_bits: 64, align: 8, integral: true },
            pointers: Vec::new(),
            aligns: [vec![(8, 1), (16, 2), (32, 4), (64, 4)], Vec::new(), Vec::new()],
            aligns_as_lanes: false,
            struct_align: 1,
            named_spaces: ["A", "G", "P"].map(|name| (name.to_owned(), 0)).into(),
            non_integral: Vec::new(),
            native_widths: Vec::new(),
        }
    }
}

impl FromStr for DataLayout {
    type Err = LayoutError;

    fn from_str(text: &str) -> Result<Self, LayoutError> {
        let mut layout = Self { spelling: text.into(), ..Self::default() };
        for part in text.split('-').filter(|_| !text.is_empty()) {
            layout.read_part(part).ok_or_else(|| LayoutError(part.escape_debug().collect()))?;
        }
        Ok(layout)
    }
}

fn numbers(list: &str) -> Option<Vec<u32>> {
    list.split(':')
        .map(|number| number.parse().ok().filter(|&n| n <= Type::MAX_ADDRESS_SPACE))
        .collect()
}

fn bytes(align_bits: u32) -> u64 {
    u64::from(align_bits / 8).max(1)
}

impl DataLayout {
    fn read_part(&mut self, part: &str) -> Option<()> {
        let (kind, rest) = part.split_at_checked(1)?;
        match kind {
            "e" | "E" if rest.is_empty() => self.big_endian = kind == "E",
            "n" if rest.starts_with("i:") => self.non_integral.extend(numbers(&rest[2..])?),
            "n" => self.native_widths.extend(numbers(rest)?),
            "v" if rest == "e" => self.aligns_as_lanes = true,
            "p" => self.read_pointer(rest)?,
            "a" => self.struct_align = bytes(numbers(rest.split_once(':')?.1)?[0]),
            "i" | "f" | "v" => {
                let (size, aligns) = rest.split_once(':')?;
                let (size, list) = (size.parse().ok()?, &mut self.aligns["ifv".find(kind)?]);
                let place = list.partition_point(|entry| entry.0 < size);
                let old = place..list.partition_point(|entry| entry.0 <= size);
                list.splice(old, [(size, bytes(numbers(aligns)?[0]))]);
            }
            "A" | "G" | "P" => self.named_spaces.push((kind.to_owned(), numbers(rest)?[0])),
            "S" | "F" | "m" | "s" => {}
            _ => return None,
        }
        Some(())
    }

    fn read_pointer(&mut self, spec: &str) -> Option<()> {
        let (head, sizes) = spec.split_once(':')?;
        let (head, name) =
            head.split_once('(').map_or((head, None), |(head, name)| (head, Some(name)));
        let number = head.trim_start_matches(['u', 'e', 'z', 'o']);
        let space = if number.is_empty() { 0 } else { numbers(number)?[0] };
        if let Some(name) = name {
            self.named_spaces.push((name.strip_suffix(')')?.to_owned(), space));
        }
        let (bits, align, index_bits) = match numbers(sizes)?[..] {
            [bits, align] | [bits, align, _] => (bits, align, bits),
            [bits, align, _, index_bits] => (bits, align, index_bits),
            _ => return None,
        };
        let integral = !head.contains(['u', 'e', 'o']);
        let spec = PointerSpec { bits, index_bits, align: bytes(align), integral };
        (0 < index_bits && index_bits <= bits && bits <= Type::MAX_WIDTH).then(|| match space {
            0 => self.plain_pointer = spec,
            _ => self.pointers.push((space, spec)),
        })
    }

    /// The string that the layout was read from.
    pub fn spelling(&self) -> &str {
        &self.spelling
    }

    /// Whether the first byte in memory, and lane 0 of a vector, is the most significant.
    #[inline]
    pub fn is_big_endian(&self) -> bool {
        self.big_endian
    }

    /// The integer widths that the target's registers have; empty if the layout does not say.
    #[inline]
    pub fn native_widths(&self) -> &[u32] {
        &self.native_widths
    }

    /// The address space that `addrspace("name")` means, `"A"`, `"G"` and `"P"` included.
    pub fn named_address_space(&self, name: &[u8]) -> Option<u32> {
        self.named_spaces
            .iter()
            .rfind(|(known, _)| known.as_bytes() == name)
            .map(|&(_, space)| space)
    }

    /// The pointers of an address space, which are like those of space 0 unless described.
    #[inline]
    pub fn pointer(&self, address_space: u32) -> PointerSpec {
        let mut listed = self.pointers.iter().take(if address_space == 0 { 0 } else { usize::MAX });
        let spec = listed
            .rfind(|entry| entry.0 == address_space)
            .map_or(self.plain_pointer, |entry| entry.1);
        PointerSpec {
            integral: spec.integral && !self.non_integral.contains(&address_space),
            ..spec
        }
    }

    /// The bits in an integer, float, pointer or fixed vector.
    #[inline]
    pub fn bits(&self, ty: Type) -> Option<u64> {
        let lane = ty.address_space().map_or(ty.width(), |space| self.pointer(space).bits);
        (lane > 0 && !ty.is_scalable())
            .then(|| u64::from(lane) * u64::from(ty.lanes().unwrap_or(1)))
    }
}
