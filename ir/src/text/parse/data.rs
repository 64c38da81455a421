//! Globals and constants, read a second time for their bytes. The first reading has checked them.

use super::Parser;
use crate::text::data::{Address, Contents, DataError, Global};
use crate::text::keyword::Keyword;
use crate::text::name::unescape;
use crate::{Compound, Constant, DataLayout, Int, Op, Scalar, Type};

/// What a name at the top level stands for.
pub(crate) enum Defined {
    Variable(Global),
    Alias { target: Address, is_final: bool },
}

/// The words that let the linker or the loader give a global other contents.
const REPLACEABLE: [&[u8]; 7] = [
    b"external",
    b"extern_weak",
    b"weak",
    b"linkonce",
    b"common",
    b"appending",
    b"externally_initialized",
];

impl Address {
    /// Null, or an integer of up to 64 bits, with its sign.
    pub(crate) fn of_number(constant: &Constant) -> Option<Self> {
        let offset = match constant {
            Constant::Splat(Scalar::Null) => 0,
            Constant::Splat(Scalar::Int(int)) => int.to_i64()?,
            _ => return None,
        };
        Some(Self { offset, ..Self::default() })
    }

    /// The address after a cast from one type to another, if no bits of a symbol are lost.
    pub(crate) fn cast(
        self,
        layout: &DataLayout,
        (op, from, to): (Op, Type, Type),
    ) -> Option<Self> {
        let bits = |ty: Type| layout.bits(ty).filter(|_| !ty.is_vector() && !ty.is_float());
        let (from, to) = (bits(from)? as u32, bits(to)? as u32);
        if !matches!(op, Op::BitCast | Op::PtrToInt | Op::IntToPtr | Op::Trunc) {
            return None;
        }
        let offset = Int::signed(from, self.offset.into()).zext(to).to_i64()?;
        (from == to || self.symbol.is_none()).then_some(Self { offset, ..self })
    }
}

impl Contents {
    fn add(&mut self, offset: u64, bytes: &[u8]) {
        match self.runs.last_mut() {
            Some((start, run)) if *start + run.len() as u64 == offset => run.extend(bytes),
            _ => self.runs.push((offset, bytes.to_vec())),
        }
    }

    /// Adds an integer, with zeros above it in its highest byte.
    fn add_bits(&mut self, layout: &DataLayout, offset: u64, bits: &Int) {
        let (_, mut bytes) = bits.to_big(false).to_bytes_le();
        bytes.resize(bits.width().div_ceil(8) as usize, 0);
        if layout.is_big_endian() {
            bytes.reverse();
        }
        self.add(offset, &bytes);
    }
}

impl Parser<'_, '_> {
    /// Reads a variable or an alias, with its name.
    pub fn defined(&mut self) -> Option<(Vec<u8>, Defined)> {
        let name = self.outline.symbols.known_as(self.lex.name().ok()?);
        let name = name.symbol(self.lex.text).into_owned();
        self.lex.expect(b'=').ok()?;
        let mut words: Vec<&[u8]> = Vec::new();
        while !matches!(words.last().copied(), Some(b"global" | b"constant" | b"alias" | b"ifunc"))
        {
            words.push(Some(self.lex.word()).filter(|word| !word.is_empty())?);
            self.lex.skip_token().ok()?;
            if self.lex.peek() == b'(' {
                self.lex.skip_group().ok()?;
            }
        }
        let has = |word: &[u8]| words.contains(&word);
        let (is_final, ty) = (!REPLACEABLE.into_iter().any(has), self.ty().ok()?);
        if has(b"alias") || has(b"ifunc") {
            self.lex.expect(b',').ok().filter(|()| has(b"alias"))?;
            let is_bare = matches!(self.lex.keyword().0, Keyword::Op(_));
            let ty = if is_bare { Type::PTR } else { self.ty().ok()? };
            return Some((name, Defined::Alias { target: self.constant_address(ty)?, is_final }));
        }
        let is_declared = has(b"external") || has(b"extern_weak");
        let start = self.lex;
        let contents = (!is_declared).then(|| self.contents(ty));
        if let Some(Err(_)) = contents {
            self.lex = start;
            self.skip_constant(ty).ok()?;
        }
        let (layout, types) = (&self.outline.layout, &self.function.types);
        let (size, mut align) = (layout.size(ty, types), layout.align(ty, types).unwrap_or(1));
        while self.lex.eat(b',') {
            if self.lex.eat_word("align") {
                align = self.lex.number().ok()?;
                break;
            }
            // A keyword, and its string or its group.
            self.lex.skip_token().ok()?;
            if matches!(self.lex.peek(), b'"' | b'(') {
                self.lex.skip_tree().ok()?;
            }
        }
        let (is_constant, is_thread_local) = (has(b"constant"), has(b"thread_local"));
        let size = size.or(is_declared.then_some(0))?;
        let global = Global { is_constant, is_thread_local, is_final, size, align, contents };
        Some((name, Defined::Variable(global)))
    }

    /// Reads a constant of this type for its bytes.
    pub fn contents(&mut self, ty: Type) -> Result<Contents, DataError> {
        let (mut contents, mut last) = (Contents::default(), self.lex.pos);
        self.lay_out(ty, 0, &mut contents, &mut last).map(|()| contents).ok_or_else(|| {
            self.lex.jump(last);
            DataError(self.lex.excerpt(self.lex.token_span()))
        })
    }

    /// Adds a constant at `offset`, and notes in `last` where each of its parts starts.
    fn lay_out(
        &mut self,
        ty: Type,
        offset: u64,
        out: &mut Contents,
        last: &mut usize,
    ) -> Option<()> {
        let layout = &*self.outline.layout;
        let is_packed = ty.is_vector() && !layout.bits(ty.element())?.is_multiple_of(8);
        *last = self.lex.pos;
        if matches!(self.lex.peek(), b'[' | b'{' | b'<') && !is_packed {
            let closers = 1 + usize::from(self.lex.eat(b'<') && !ty.is_vector());
            self.lex.advance(usize::from(!ty.is_vector()));
            let (mut index, mut end) = (0, 0);
            while !matches!(self.lex.peek(), b']' | b'}' | b'>') {
                let member = self.ty().ok()?;
                let types = &self.function.types;
                let start = match types.get(ty) {
                    None => index * layout.bits(member)? / 8,
                    Some(Compound::Struct { packed: false, .. }) => {
                        u64::next_multiple_of(end, layout.align(member, types)?)
                    }
                    Some(_) => end,
                };
                (index, end) = (index + 1, start.checked_add(layout.size(member, types)?)?);
                self.lay_out(member, offset.checked_add(start)?, out, last)?;
                self.lex.eat(b',');
            }
            (0..closers).for_each(|_| self.lex.advance(1));
        } else if self.lex.eat_word("c") {
            out.add(offset, &unescape(self.lex.string().ok()?));
        } else if self.lex.peek() == b'@'
            || self.lex.at("blockaddress")
            || matches!(self.lex.keyword().0, Keyword::Op(_))
        {
            let (address, bits) = (self.constant_address(ty)?, layout.bits(ty)?);
            match address.symbol {
                Some(_) => out.addresses.push((offset..offset + bits / 8, address)),
                None => {
                    out.add_bits(layout, offset, &Int::signed(bits as u32, address.offset.into()))
                }
            }
        } else {
            let constant = self.plain_constant(ty)?;
            self.lay_out_plain(ty, &constant, offset, out)?;
        }
        Some(())
    }

    fn lay_out_plain(
        &self,
        ty: Type,
        constant: &Constant,
        offset: u64,
        out: &mut Contents,
    ) -> Option<()> {
        let layout = &*self.outline.layout;
        let size = || {
            layout
                .bits(ty)
                .map(|bits| bits.div_ceil(8))
                .or_else(|| layout.size(ty, &self.function.types))
        };
        match constant {
            Constant::Zero | Constant::Splat(Scalar::Null) => {}
            Constant::Splat(Scalar::Int(int)) if int.is_zero() && ty.is_vector() => {}
            Constant::Splat(Scalar::Undef) => out.undef.push(offset..offset.checked_add(size()?)?),
            Constant::Splat(Scalar::Poison) => {
                out.poison.push(offset..offset.checked_add(size()?)?)
            }
            _ if ty.float_format().is_some_and(|format| !format.is_ieee()) => return None,
            _ if !ty.is_vector() => {
                out.add_bits(layout, offset, &constant.scalars()?[0].to_bits(ty.width())?);
            }
            _ => {
                let total = u32::try_from(layout.bits(ty)?).ok().filter(|&bits| bits <= 1 << 16)?;
                let (lanes, count) = (constant.scalars()?, ty.lanes()?);
                // Lanes that share a byte with others count as zero if they are only padding.
                let bits = (0..count).fold(Int::zero(total), |bits, index| {
                    let lane = lanes[index as usize % lanes.len()].to_bits(ty.width());
                    let rank = if layout.is_big_endian() { count - 1 - index } else { index };
                    lane.map_or(bits.clone(), |lane| {
                        &bits | lane.zext(total).shl(rank * ty.width())
                    })
                });
                out.add_bits(layout, offset, &bits);
            }
        }
        Some(())
    }

    /// Reads a constant with no parts worth keeping.
    fn plain_constant(&mut self, ty: Type) -> Option<Constant> {
        let value = self.constant(ty).ok()?;
        let constant = self.function.constant(value).cloned();
        self.function.clear();
        constant
    }

    /// Reads a symbol, a number, or casts, sums and `getelementptr`s of one.
    pub fn constant_address(&mut self, ty: Type) -> Option<Address> {
        if self.lex.peek() == b'@' {
            return Some(Address { symbol: Some(self.plain_name()?), ..Address::default() });
        }
        if self.lex.eat_word("blockaddress") {
            let symbol = self.lex.eat(b'(').then(|| self.plain_name())?;
            let label = self.lex.eat(b',').then(|| self.plain_name())?;
            return self.lex.eat(b')').then_some(Address { symbol, label, offset: 0 });
        }
        let Keyword::Op(op) = self.lex.keyword().0 else {
            return Address::of_number(&self.plain_constant(ty).filter(|_| !ty.is_vector())?);
        };
        while !self.lex.word().is_empty() {
            let has_group = self.lex.at("inrange");
            self.lex.skip_token().ok()?;
            if has_group {
                self.lex.skip_tree().ok()?;
            }
        }
        self.lex.expect(b'(').ok()?;
        let from = self.ty().ok()?;
        let address = match op {
            Op::GetElementPtr => self.element_address(from)?,
            Op::Add | Op::Sub => {
                let (first, second) = (self.constant_address(from)?, self.next_number()?);
                let step = if op == Op::Add { second } else { second.wrapping_neg() };
                Address { offset: first.offset.wrapping_add(step), ..first }
            }
            _ => {
                let inner = self.constant_address(from)?;
                self.lex.expect_word("to").ok()?;
                inner.cast(&self.outline.layout, (op, from, self.ty().ok()?))?
            }
        };
        self.lex.expect(b')').ok().map(|()| address)
    }

    fn plain_name(&mut self) -> Option<Vec<u8>> {
        Some(self.lex.name().ok()?.symbol(self.lex.text).into_owned())
    }

    /// Reads a comma and a typed operand.
    fn next_address(&mut self) -> Option<Address> {
        self.lex.expect(b',').ok()?;
        self.lex.eat_word("inrange");
        let ty = self.ty().ok()?;
        self.constant_address(ty)
    }

    fn next_number(&mut self) -> Option<i64> {
        self.next_address().filter(|it| it.symbol.is_none()).map(|it| it.offset)
    }

    /// Reads the operands of a `getelementptr` that steps over `ty`.
    fn element_address(&mut self, mut ty: Type) -> Option<Address> {
        let (layout, mut address, mut is_first) =
            (&*self.outline.layout, self.next_address()?, true);
        while self.lex.peek() == b',' {
            let (index, types) = (self.next_number()?, &self.function.types);
            let times = |size: u64| index.wrapping_mul(size.cast_signed());
            let (inner, step) = match types.get(ty) {
                _ if is_first => (ty, times(layout.size(ty, types)?)),
                Some(&Compound::Array { element, .. }) => {
                    (element, times(layout.size(element, types)?))
                }
                Some(_) => {
                    let offset = layout.field_offset(ty, usize::try_from(index).ok()?, types)?;
                    (types.member(ty, index.cast_unsigned())?, offset.cast_signed())
                }
                None => {
                    let bits = layout.bits(ty.element()).filter(|bits| bits.is_multiple_of(8))?;
                    (ty.element(), times(bits / 8))
                }
            };
            (ty, is_first, address.offset) = (inner, false, address.offset.wrapping_add(step));
        }
        Some(address)
    }
}
