//! Memory whose bytes are known without a store: constant globals, and `memcpy` and `memset`.

use castopt_ir::{Constant, Data, Function, Op, Type, Value};

use super::encode::{Encoded, Encoder, Lanes};
use super::term::Term;
use super::value::{Lane, ORIGIN_BITS};

/// Longer copies are only compared with one another, and bigger constants are unknown.
const MAX_BYTES: u64 = 256;

/// A constant global: its name, its address space, and its bytes.
pub(super) type Table = (Vec<u8>, u32, Vec<u8>);

/// The small constants of plain numbers that a function names.
pub(super) fn tables(function: &Function) -> Vec<Table> {
    let table = |&operand: &Value| {
        let &Constant::Symbol(name) = function.constant(operand)? else { return None };
        let global = Data::of(function)?.global(function.text(name))?;
        let is_known = global.is_constant && global.is_final && !global.is_thread_local;
        let contents = global
            .contents
            .as_ref()
            .filter(|_| is_known && global.size <= MAX_BYTES)?
            .as_ref()
            .ok()?;
        let is_plain = contents.addresses.is_empty()
            && contents.undef.is_empty()
            && contents.poison.is_empty();
        let mut bytes = vec![0; global.size as usize];
        for (offset, run) in &contents.runs {
            bytes.get_mut(*offset as usize..)?.get_mut(..run.len())?.copy_from_slice(run);
        }
        is_plain.then_some((
            function.text(name).to_vec(),
            function.ty(operand).address_space()?,
            bytes,
        ))
    };
    let mut tables = Vec::from_iter(
        function.all_insts().flat_map(|inst| function.operands(inst)).filter_map(table),
    );
    tables.sort_unstable();
    tables.dedup();
    tables
}

impl<'t> Encoder<'_, 't> {
    /// The byte at `address`: that of a constant global if it lies in one, or else `other`.
    pub(super) fn constant_byte(&self, space: u32, address: Term<'t>, other: Term<'t>) -> Term<'t> {
        self.tables.iter().filter(|table| table.1 == space).fold(
            other,
            |other, (name, _, bytes)| {
                let start = self.symbol(Type::ptr(space), name).value.extract(0, address.width());
                let offset = address.op("bvsub", start);
                let pick = |other: Term<'t>, (&byte, at): (&u8, i128)| {
                    offset.equals(offset.literal(at)).then(other.literal(byte.into()), other)
                };
                bytes.iter().zip(0..).fold(other, pick)
            },
        )
    }

    /// A `memcpy`, `memmove` or `memset`. One of a small constant size is a store of bytes.
    pub(super) fn bulk(&mut self, inst: Value) -> Encoded<Lanes<'t>> {
        let (function, terms) = (self.function, self.terms);
        let &[to, from, size, is_volatile] = function.operands(inst) else {
            return self.call(inst);
        };
        let size = function
            .int(size)
            .and_then(|size| size.to_u64())
            .filter(|size| (1..=MAX_BYTES).contains(size));
        let Some(size) = size.filter(|_| function.int(is_volatile).is_some_and(|it| it.is_zero()))
        else {
            return self.call(inst);
        };
        let space = |pointer| function.ty(pointer).address_space().unwrap_or(0);
        let promises = function.contract_of(inst).unwrap_or_default().params;
        let align = |index: usize| promises.get(index).map_or(1, |promise| promise.align.max(1));
        let start = self.touch(to, size, align(0), true)?[0];
        let bytes = if function.op(inst) == Op::MemSet {
            vec![
                Lane { extra: terms.number(ORIGIN_BITS, 0), ..self.operand(from)?[0] };
                size as usize
            ]
        } else {
            let addresses = self.touch(from, size, align(1), false)?;
            if function.op(inst) == Op::MemCpy && space(from) == space(to) {
                let is_near = |a: Term<'t>, b| a.op("bvsub", b).less(a.literal(size.into()), false);
                let overlap = is_near(start, addresses[0]) | is_near(addresses[0], start);
                self.undefined_if(overlap & !start.equals(addresses[0]));
            }
            let read = |address| {
                let byte = self.read(space(from), address)?;
                Ok(Lane {
                    extra: byte.extract(8, ORIGIN_BITS),
                    ..Lane::new(byte.extract(0, 8), byte.is_negative())
                })
            };
            addresses.into_iter().map(read).collect::<Encoded<_>>()?
        };
        self.given.clear();
        self.write(space(to), start, 8 * size, bytes);
        Ok(Vec::new())
    }
}
