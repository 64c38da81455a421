//! The symbols that a program names: where each lies, and what a variable holds.

use std::hash::BuildHasher;
use std::ops::Range;

use castopt_ir::{Address, Contents, Data, DataLayout, Global, Int, Scalar};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::bytes::Byte;
use crate::lane::{Lane, Tag};

/// Larger variables are not spelt out.
const MAX_SIZE: u64 = 1 << 24;

#[derive(Debug)]
struct Symbol<'a> {
    start: u64,
    variable: Option<&'a Global>,
    /// The pointers in its initializer.
    pointers: Vec<Lane>,
    /// Empty until it is first used.
    bytes: Vec<Byte>,
}

/// Each symbol by the hash of its name, which is the number in its [`Tag::Global`].
#[derive(Debug, Default)]
pub(super) struct Globals<'a> {
    symbols: FxHashMap<u32, Symbol<'a>>,
    /// The address and name of each symbol that has been met and not yet taken.
    pub unseen: Vec<(u64, Vec<u8>)>,
    /// The variables whose initializers have not been searched for symbols.
    pending: Vec<(u32, &'a Contents)>,
}

impl<'a> Globals<'a> {
    /// The pointer to an address, `bits` wide, of which `index_bits` count. All that can be reached
    /// from it becomes known.
    pub fn pointer(&mut self, data: Option<Data<'a>>, address: &Address, widths: [u32; 2]) -> Lane {
        let pointer = self.place(data, address, widths);
        while let Some((id, contents)) = self.pending.pop() {
            let pointers = self.pointers_in(data, contents);
            self.symbols.entry(id).and_modify(|symbol| symbol.pointers = pointers);
        }
        pointer
    }

    fn pointers_in(&mut self, data: Option<Data<'a>>, contents: &Contents) -> Vec<Lane> {
        let pointer = |(bytes, address): &(Range<u64>, Address)| {
            self.place(data, address, [8 * (bytes.end - bytes.start) as u32; 2])
        };
        contents.addresses.iter().map(pointer).collect()
    }

    /// A symbol lies in the upper half of its address space, at a place that its name decides.
    fn place(
        &mut self,
        data: Option<Data<'a>>,
        address: &Address,
        [bits, index_bits]: [u32; 2],
    ) -> Lane {
        let resolved = data.and_then(|data| data.resolve(address.clone()));
        let Address { symbol, label, offset } = resolved.as_ref().unwrap_or(address);
        let offset = Int::signed(bits, (*offset).into());
        let Some(name) = symbol else {
            return Lane::new(if offset.is_zero() { Scalar::Null } else { offset.into() });
        };
        let hash = FxBuildHasher.hash_one((name, label));
        let id = (hash >> 32) as u32;
        let symbol = self.symbols.entry(id).or_insert_with(|| {
            let variable = data.and_then(|data| data.global(name));
            let (width, align) = (index_bits.min(47), variable.map_or(1, |it| it.align).max(64));
            let half = 1 << (width - 1);
            let start = (hash % half / 2) & !(align - 1) | half;
            self.unseen.extend(label.is_none().then(|| (start, name.clone())));
            self.pending.extend(variable.and_then(contents).map(|contents| (id, contents)));
            Symbol { start, variable, pointers: Vec::new(), bytes: Vec::new() }
        });
        Lane { scalar: (Int::new(bits, symbol.start.into()) + offset).into(), tag: Tag::Global(id) }
    }

    /// The bytes of a constant that is `size` long.
    pub fn spell_out(
        &mut self,
        data: Data<'a>,
        layout: &DataLayout,
        contents: &Contents,
        size: u64,
    ) -> Vec<Byte> {
        let pointer = |(bytes, address): &(Range<u64>, Address)| {
            self.pointer(Some(data), address, [8 * (bytes.end - bytes.start) as u32; 2])
        };
        bytes(layout, contents, &Vec::from_iter(contents.addresses.iter().map(pointer)), size)
    }

    /// The first address of a variable, and what its module says of it.
    pub fn variable(&self, id: u32) -> Option<(u64, &'a Global)> {
        let symbol = self.symbols.get(&id)?;
        Some((symbol.start, symbol.variable?))
    }

    /// The variable at an address that was made from an integer.
    pub fn at(&self, address: u64) -> Option<u32> {
        let holds = |symbol: &Symbol| {
            symbol.variable.is_some_and(|it| address.wrapping_sub(symbol.start) < it.size)
        };
        self.symbols.iter().find(|(_, symbol)| holds(symbol)).map(|(&id, _)| id)
    }

    /// Spells a variable out for [`Globals::bytes`], and says whether its contents are known.
    pub fn prepare(&mut self, layout: &DataLayout, id: u32) -> bool {
        let Some(symbol) = self.symbols.get_mut(&id) else { return false };
        if let Some(variable) = symbol.variable.filter(|it| it.size <= MAX_SIZE)
            && let Some(contents) = contents(variable).filter(|_| symbol.bytes.is_empty())
        {
            symbol.bytes = bytes(layout, contents, &symbol.pointers, variable.size);
        }
        !symbol.bytes.is_empty()
    }

    /// The first address and the bytes of a variable that has been prepared.
    pub fn bytes(&mut self, id: u32) -> (u64, &mut [Byte]) {
        let symbol = self.symbols.get_mut(&id).expect("it has been prepared");
        (symbol.start, &mut symbol.bytes)
    }

    /// Gives each variable its first contents again.
    pub fn reset(&mut self) {
        let is_mutable = |it: &&mut Symbol| it.variable.is_some_and(|it| !it.is_constant);
        self.symbols.values_mut().filter(is_mutable).for_each(|symbol| symbol.bytes.clear());
    }
}

fn contents(variable: &Global) -> Option<&Contents> {
    variable.contents.as_ref()?.as_ref().ok()
}

fn bytes(layout: &DataLayout, contents: &Contents, pointers: &[Lane], size: u64) -> Vec<Byte> {
    let mut bytes = vec![Byte::Defined(0, Tag::None); size as usize];
    let within = |range: &Range<u64>| range.start as usize..range.end as usize;
    for (start, run) in &contents.runs {
        let places = bytes[*start as usize..].iter_mut();
        places.zip(run).for_each(|(place, &byte)| *place = Byte::Defined(byte, Tag::None));
    }
    for ((range, _), pointer) in contents.addresses.iter().zip(pointers) {
        let (places, address) = (&mut bytes[within(range)], pointer.address().unwrap_or(0));
        for (index, place) in places.iter_mut().enumerate() {
            *place = Byte::Defined(address.unbounded_shr(8 * index as u32) as u8, pointer.tag);
        }
        if layout.is_big_endian() {
            places.reverse();
        }
    }
    contents.undef.iter().for_each(|range| bytes[within(range)].fill(Byte::Undef));
    contents.poison.iter().for_each(|range| bytes[within(range)].fill(Byte::Poison));
    bytes
}
