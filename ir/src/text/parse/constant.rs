//! Constants and other operands.

use super::Parser;
use crate::text::error::{Mistake, Parsed, Problem, mistake};
use crate::text::float_literal::{self, Unread};
use crate::text::keyword::Keyword;
use crate::text::literal;
use crate::text::name::Name;
use crate::text::source_map::Role;
use crate::text::symbols::Symbol;
use crate::{Compound, Constant, Dialect, Float, FloatFormat, Int, Kind, Op, Scalar, Type, Value};

/// A constant that has been read, but has a node only if it needs one. Most parts of an
/// initializer never do.
enum Read {
    Plain(Constant),
    Symbol(Name),
    /// Known by its text, with the mention that holds the mentions of its parts, if it has parts.
    Carried(Option<usize>),
    Cast(Value),
}

impl<'r> Parser<'r, '_> {
    /// Parses a local or a constant.
    #[inline(always)]
    pub(super) fn value(&mut self, ty: Type) -> Parsed<Value> {
        if self.lex.peek() == b'%' { self.local(ty) } else { self.constant(ty) }
    }

    /// Parses a constant.
    #[inline(never)]
    pub(super) fn constant(&mut self, ty: Type) -> Parsed<Value> {
        if ty.is_int()
            && !ty.is_vector()
            && ty.width() <= 64
            && let Some(int) = self.lex.short_integer()
        {
            return Ok(self.function.add_constant(ty, Int::word(ty.width(), int.cast_unsigned())));
        }
        self.other_constant(ty)
    }

    #[inline(never)]
    fn other_constant(&mut self, ty: Type) -> Parsed<Value> {
        let start = self.lex.pos;
        let (constant, mention) = match self.read_constant(ty)? {
            Read::Plain(constant) => (constant, None),
            Read::Symbol(name) => {
                (Constant::Symbol(self.function.add_text(&name.symbol(self.lex.text))), None)
            }
            Read::Carried(mention) => {
                let text = &self.lex.text[start..self.lex.end];
                (Constant::Carried(self.function.add_text(text)), mention)
            }
            Read::Cast(value) => return Ok(value),
        };
        let value = self.function.add_constant(ty, constant);
        if let Some(mention) = mention {
            self.place_constant(value, mention);
        }
        Ok(value)
    }

    /// Ends the mention of a constant.
    pub(super) fn place_constant(&mut self, value: Value, mention: usize) {
        self.close_mention(mention).value = value;
        self.function.nodes[value].mention = mention as u32;
    }

    /// Parses a type and a constant of which only the casts are kept.
    pub(super) fn skip_typed_constant(&mut self) -> Parsed {
        let ty = self.ty()?;
        self.skip_constant(ty)
    }

    /// Parses a constant of which only the casts are kept.
    pub(super) fn skip_constant(&mut self, ty: Type) -> Parsed {
        self.read_constant(ty).map(drop)
    }

    /// Parses an aliasee, which has no type before it if it is an expression.
    pub(super) fn aliasee(&mut self) -> Parsed {
        let (Keyword::Op(op), len) = self.lex.keyword() else { return self.skip_typed_constant() };
        self.expression(op, len, None).map(drop)
    }

    /// Parses `@name`, and finds what it names.
    #[inline]
    pub(super) fn symbol(&mut self) -> Parsed<(Name, Option<&'r Symbol>)> {
        let name = self.lex.name()?;
        let symbol = self.outline.symbols.table.get(self.lex.text, name);
        // LLVM declares intrinsics itself.
        if symbol.is_none() && !name.symbol(self.lex.text).starts_with(b"llvm.") {
            self.undefined_global.get_or_insert(name.with_sigil());
        }
        Ok((name, symbol))
    }

    #[inline(always)]
    fn read_constant(&mut self, ty: Type) -> Parsed<Read> {
        let start = self.lex.pos;
        match self.lex.peek() {
            b'0'..=b'9' | b'-' | b'+' => self.number(ty),
            b'@' => match self.symbol()? {
                (name, _) if ty.is_ptr() && !ty.is_vector() => Ok(Read::Symbol(name)),
                _ => Err(self.wrong_constant(start, ty)),
            },
            b'[' | b'{' | b'<' => self.nested(|parser| parser.aggregate(ty)),
            _ => self.word_constant(ty),
        }
    }

    #[cold]
    fn wrong_constant(&self, start: usize, ty: Type) -> Box<Mistake> {
        let span = self.lex.since(start);
        mistake(
            span,
            Problem::WrongConstant { constant: self.lex.excerpt(span), ty: self.spell(ty) },
        )
    }

    fn number(&mut self, ty: Type) -> Parsed<Read> {
        if ty.is_int()
            && !ty.is_vector()
            && let Some(int) = self.lex.short_int(ty.width())
        {
            return Ok(Read::Plain(int.into()));
        }
        let (start, new_float) = (self.lex.pos, self.lex.new_float_literal());
        let text = new_float.unwrap_or_else(|| self.lex.literal());
        if text.is_empty() {
            return Err(self.lex.expected("a value"));
        }
        self.lex.advance(text.len());
        let is_float = new_float.is_some() || text.starts_with(b"0x") || text.contains(&b'.');
        match ty.kind() {
            _ if ty.is_vector() => Err(self.wrong_constant(start, ty)),
            Kind::Int(width) if !is_float => Ok(literal::integer(text, width)
                .map_or(Read::Carried(None), |int| Read::Plain(int.into()))),
            Kind::Byte(_) if !is_float => Ok(Read::Carried(None)),
            Kind::Float(format) if is_float => self.float(start, format, new_float.is_some()),
            _ => Err(self.wrong_constant(start, ty)),
        }
    }

    /// The float literal that has been read since `start`, which may be new in LLVM 23.
    fn float(&mut self, start: usize, format: FloatFormat, is_new: bool) -> Parsed<Read> {
        let (span, ty) = (self.lex.since(start), Type::float(format));
        let text = &self.lex.text[span.range()];
        let exact = match (!is_new).then(|| literal::float(text)).flatten() {
            Some(float) if float.format() == format => Some(float),
            Some(float) if float.format() == FloatFormat::Double && format.bits() < 64 => {
                Float::from_literal(format, float.bits() as u64)
            }
            _ => None,
        };
        if let Some(float) = exact {
            return Ok(Read::Plain(float.into()));
        }
        self.note_dialect(Dialect::NEW_FLOATS);
        let literal = || self.lex.excerpt(span);
        match float_literal::read(text, format) {
            Ok(float) => Ok(Read::Plain(float.into())),
            Err(Unread::Unmodelled) => Ok(Read::Carried(None)),
            Err(Unread::OutOfRange) => {
                Err(mistake(span, Problem::FloatRange { literal: literal(), ty }))
            }
            Err(Unread::Malformed)
                if text.len() == "0x".len() + 16
                    && format.bits() < 64
                    && text.starts_with(b"0x") =>
            {
                Err(mistake(span, Problem::InexactFloat { literal: literal(), ty }))
            }
            Err(Unread::Malformed) => Err(self.wrong_constant(start, ty)),
        }
    }

    fn word_constant(&mut self, ty: Type) -> Parsed<Read> {
        let (start, (keyword, len)) = (self.lex.pos, self.lex.keyword());
        let has_values = !matches!(ty, Type::VOID | Type::LABEL | Type::METADATA);
        let constant = match keyword {
            Keyword::Bool(value) => (ty == Type::I1).then(|| Int::new(1, value.into()).into()),
            Keyword::Null => (ty.is_ptr() && !ty.is_vector()).then_some(Scalar::Null.into()),
            Keyword::Undef => has_values.then_some(Scalar::Undef.into()),
            Keyword::Poison => has_values.then_some(Constant::POISON),
            Keyword::Zero if ty.width() > 0 || ty.is_ptr() => Some(Scalar::zero(ty).into()),
            Keyword::Zero => has_values.then_some(Constant::Zero),
            Keyword::Splat => return self.nested(|parser| parser.splat(ty)),
            Keyword::Carried => return self.carried_constant(len),
            Keyword::Op(op) => return self.nested(|parser| parser.expression(op, len, Some(ty))),
            Keyword::None if len > 0 => return self.number(ty),
            _ if self.lex.peek() == b'%' => return Err(self.lex.expected("a constant")),
            _ => return Err(self.lex.expected("a value")),
        };
        self.lex.advance(len);
        constant.map(Read::Plain).ok_or_else(|| self.wrong_constant(start, ty))
    }

    /// Parses a constant that has parts, in a mention that is dropped if they have none.
    fn with_parts(
        &mut self,
        parse: impl FnOnce(&mut Self) -> Parsed<Option<Constant>>,
    ) -> Parsed<Read> {
        let mention = self.open_mention(self.lex.pos, Role::Constant);
        let plain = parse(self)?;
        self.close_mention(mention);
        let is_empty = self.locals.mentions.len() == mention + 1;
        if is_empty {
            self.locals.mentions.pop();
        }
        Ok(plain.map_or(Read::Carried((!is_empty).then_some(mention)), Read::Plain))
    }

    fn splat(&mut self, ty: Type) -> Parsed<Read> {
        self.with_parts(|parser| {
            let start = parser.lex.pos;
            parser.lex.expect_word("splat")?;
            parser.lex.expect(b'(')?;
            let element = parser.ty()?;
            let lane = parser.read_constant(element)?;
            parser.lex.expect(b')')?;
            if !ty.is_vector() || !element.matches(ty.element()) {
                return Err(parser.wrong_constant(start, ty));
            }
            Ok(if let Read::Plain(constant) = lane { Some(constant) } else { None })
        })
    }

    /// Parses an array, a struct or a vector.
    fn aggregate(&mut self, ty: Type) -> Parsed<Read> {
        self.with_parts(|parser| {
            let (start, open) = (parser.lex.pos, parser.lex.peek());
            parser.lex.advance(1);
            let packed = open == b'<' && parser.lex.eat(b'{');
            let (mut count, mut fits, mut lanes) = (0, true, Vec::new());
            parser.list(if packed { b'}' } else { open + 2 }, |parser| {
                let element = parser.ty()?;
                let types = &parser.function.types;
                let expected =
                    if ty.is_vector() { Some(ty.element()) } else { types.member(ty, count) };
                fits &= expected.is_some_and(|expected| types.matches(expected, element));
                count += 1;
                match parser.read_constant(element)? {
                    Read::Plain(Constant::Splat(lane)) if ty.is_vector() => lanes.push(lane),
                    _ => {}
                }
                Ok(())
            })?;
            if packed {
                parser.lex.expect(b'>')?;
            }
            let shape = match parser.function.types.get(ty) {
                _ if ty.is_vector() => ty.lanes().map(|lanes| (b'<', false, lanes.into())),
                Some(&Compound::Array { len, .. }) => Some((b'[', false, len)),
                Some(&Compound::Struct { ref fields, packed }) => {
                    Some((if packed { b'<' } else { b'{' }, packed, fields.len() as u64))
                }
                _ => None,
            };
            if !fits || ty.is_scalable() || shape != Some((open, packed, count)) {
                return Err(parser.wrong_constant(start, ty));
            }
            Ok((ty.is_vector() && lanes.len() as u64 == count)
                .then(|| Constant::from_lanes(&lanes)))
        })
    }

    /// Parses a constant that starts with a keyword of its own, of `len` bytes.
    fn carried_constant(&mut self, len: usize) -> Parsed<Read> {
        let word = self.lex.word();
        if word == b"ptrauth" {
            return self
                .nested(|parser| parser.with_parts(|parser| parser.expression_operands(len)));
        }
        self.lex.advance(len);
        match word {
            b"none" => {}
            b"c" => drop(self.lex.string()?),
            b"asm" => {
                while !self.lex.word().is_empty() {
                    self.lex.skip_token()?;
                }
                self.lex.string()?;
                self.lex.expect(b',')?;
                self.lex.string()?;
            }
            b"blockaddress" => {
                self.lex.expect(b'(')?;
                self.function_name()?;
                self.lex.expect(b',')?;
                if self.lex.peek() != b'%' {
                    return Err(self.lex.expected("a label"));
                }
                self.lex.name()?;
                self.lex.expect(b')')?;
            }
            _ => self.function_name()?,
        }
        Ok(Read::Carried(None))
    }

    fn function_name(&mut self) -> Parsed {
        if self.lex.peek() != b'@' {
            return Err(self.lex.expected("a function's name"));
        }
        self.symbol().map(drop)
    }

    /// Parses a constant expression whose opcode has `len` bytes. An aliasee has no type.
    fn expression(&mut self, op: Op, len: usize, ty: Option<Type>) -> Parsed<Read> {
        if !op.is_cast() {
            return self.with_parts(|parser| parser.expression_operands(len));
        }
        let start = self.lex.pos;
        let mention = self.open_mention(start, ty.map_or(Role::BareConstant, |_| Role::Constant));
        self.lex.advance(len);
        self.lex.expect(b'(')?;
        let from = self.ty()?;
        let operand = self.constant(from)?;
        self.lex.expect_word("to")?;
        let to = self.ty()?;
        self.lex.expect(b')')?;
        if let Some(ty) = ty.filter(|&ty| !self.function.types.matches(ty, to)) {
            return Err(self.wrong_constant(start, ty));
        }
        if op == Op::BitCast && (from.is_byte() || to.is_byte()) {
            self.close_mention(mention);
            return Ok(Read::Carried(Some(mention)));
        }
        let value = self.function.add_constant(to, Constant::Cast(op, operand));
        self.place_constant(value, mention);
        Ok(Read::Cast(value))
    }

    /// Parses the opcode, flags and operands of an expression that is not a cast.
    fn expression_operands(&mut self, len: usize) -> Parsed<Option<Constant>> {
        self.lex.advance(len);
        while !self.lex.word().is_empty() {
            let has_group = self.lex.at("inrange");
            self.lex.skip_token()?;
            if has_group {
                self.lex.skip_tree()?;
            }
        }
        self.lex.expect(b'(')?;
        self.list(b')', |parser| {
            parser.lex.eat_word("inrange");
            if parser.lex.peek().is_ascii_digit() {
                return parser.lex.number().map(drop);
            }
            let ty = parser.ty()?;
            if parser.lex.peek() == b',' { Ok(()) } else { parser.skip_constant(ty) }
        })?;
        Ok(None)
    }
}
