//! Types.

use std::str::FromStr;

use smallvec::SmallVec;

use super::{Locals, Parser};
use crate::text::error::{Mistake, Parsed, Problem, mistake};
use crate::text::keyword::Keyword;
use crate::text::lexer::{Lexer, is_name_byte};
use crate::text::name::unescape;
use crate::text::{Outline, ParseError, Source, nearest, nearest_type};
use crate::{Compound, Flags, Function, Type};

/// A type that takes more bytes than this to write out is printed as its alias. A chain of aliases
/// can make one of any depth, and of exponential length.
const LONGEST_WRITTEN_OUT: u32 = 256;

/// What a `%name` means as a type.
#[derive(Clone, Copy, Debug)]
pub(crate) struct NamedType {
    ty: Type,
    /// Roughly the bytes of the type that an alias stands for; zero for a struct.
    expansion: u32,
}

impl From<Type> for NamedType {
    fn from(ty: Type) -> Self {
        Self { ty, expansion: 0 }
    }
}

/// Reads a type that needs no pool: a scalar, or a vector of integers, floats, pointers or bytes.
///
/// ```
/// use castopt_ir::Type;
///
/// assert_eq!("<4 x i8>".parse::<Type>()?, Type::I8.vector(4));
/// assert!("f32".parse::<Type>().unwrap_err().to_string().contains("did you mean `float`?"));
/// # Ok::<(), castopt_ir::ParseError>(())
/// ```
impl FromStr for Type {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let source = Source::new(text.to_owned());
        let (outline, mut function) = (Outline::empty(&source), Function::new("", Type::VOID));
        let mut locals = Locals::default();
        let mut parser = Parser::new(&outline, 0, &mut function, &mut locals);
        let ty = parser.ty().and_then(|ty| match ty {
            _ if parser.lex.pos < text.len() => Err(parser.lex.expected("the end of the type")),
            _ if ty.is_pooled() => Err(parser.invalid(0, "expected a scalar or vector type")),
            _ => Ok(ty),
        });
        ty.map_err(|mistake| mistake.locate(&source))
    }
}

impl Parser<'_, '_> {
    /// Parses a type.
    #[inline(always)]
    pub(super) fn ty(&mut self) -> Parsed<Type> {
        let ty = if self.lex.peek() == b'i' {
            Type::int(self.width()?)
        } else if self.lex.eat_word("ptr") {
            Type::PTR
        } else {
            self.other_type()?
        };
        match self.lex.peek() {
            b'*' | b'(' => self.suffixes(ty),
            b'a' if self.lex.at("addrspace") && !self.lex.at_label() => self.suffixes(ty),
            _ => Ok(ty),
        }
    }

    /// Parses `iN` or `bN`.
    #[inline(always)]
    fn width(&mut self) -> Parsed<u32> {
        let (width, end) = self.lex.digits(self.lex.pos + 1);
        if end == self.lex.pos + 1 {
            return Err(self.not_a_type());
        } else if width.wrapping_sub(1) >= Type::MAX_WIDTH.into() {
            return Err(mistake(self.lex.token_span(), Problem::Width));
        }
        self.lex.jump(end);
        Ok(width as u32)
    }

    #[inline(never)]
    fn other_type(&mut self) -> Parsed<Type> {
        match self.lex.peek() {
            b'%' => return self.named_type(),
            b'[' => return self.nested(Self::array_type),
            b'<' | b'{' => return self.nested(Self::vector_or_struct_type),
            _ => {}
        }
        let (keyword, len) = self.lex.keyword();
        let ty = match keyword {
            Keyword::Float(format) => Type::float(format),
            Keyword::Byte => return self.width().map(Type::byte),
            Keyword::Void => Type::VOID,
            Keyword::Label => Type::LABEL,
            Keyword::Token => Type::TOKEN,
            Keyword::Metadata => Type::METADATA,
            Keyword::Register => {
                self.function.types.intern(Compound::Target { spelling: self.lex.word().into() })
            }
            Keyword::Target => return self.nested(Self::target_type),
            _ => return Err(self.not_a_type()),
        };
        self.lex.advance(len);
        Ok(ty)
    }

    /// The mistake that no type is next. A mistyped one may just have been taken for an attribute.
    #[cold]
    fn not_a_type(&self) -> Box<Mistake> {
        let passed = &self.lex.text[..self.lex.end];
        let start = passed.iter().rposition(|&byte| !is_name_byte(byte)).map_or(0, |gap| gap + 1);
        let last = Lexer::new(self.lex.text, start);
        let is_last = self.lex.word().is_empty()
            && passed[..start].last().is_some_and(u8::is_ascii_whitespace)
            && last.keyword().0 == Keyword::Unknown
            && str::from_utf8(last.word()).ok().and_then(nearest_type).is_some();
        let flag = |word: &str| nearest(word, Flags::KEYWORDS.map(|(keyword, _)| keyword));
        let lexer = if is_last { &last } else { &self.lex };
        lexer.mistyped("a type", &|word| nearest_type(word).or_else(|| flag(word)))
    }

    fn named_type(&mut self) -> Parsed<Type> {
        let name = self.lex.name()?;
        let Some(named) = self.outline.named_types.get(self.lex.text, name) else {
            let span = name.with_sigil();
            return Err(mistake(span, Problem::UndefinedType(self.lex.excerpt(span))));
        };
        self.expansion = self.expansion.saturating_add(named.expansion);
        Ok(named.ty)
    }

    /// Passes `label` or an alias for it, if that is next.
    #[inline(always)]
    pub(super) fn eat_label_type(&mut self) -> bool {
        self.lex.eat_word("label") || self.lex.peek() == b'%' && self.eat_label_alias()
    }

    #[cold]
    fn eat_label_alias(&mut self) -> bool {
        let start = self.lex;
        let is_label = matches!(self.named_type(), Ok(Type::LABEL));
        if !is_label {
            self.lex = start;
        }
        is_label
    }

    fn array_type(&mut self) -> Parsed<Type> {
        self.lex.advance(1);
        let len = self.lex.number()?;
        self.lex.expect_word("x")?;
        let element = self.member_type()?;
        self.lex.expect(b']')?;
        Ok(self.function.types.intern(Compound::Array { len, element }))
    }

    fn member_type(&mut self) -> Parsed<Type> {
        let (start, ty) = (self.lex.pos, self.ty()?);
        if matches!(ty, Type::VOID | Type::LABEL | Type::METADATA) {
            return Err(self.invalid(start, "an array or struct cannot hold this type"));
        }
        Ok(ty)
    }

    fn vector_or_struct_type(&mut self) -> Parsed<Type> {
        let start = self.lex.pos;
        if let Some(body) = self.struct_body()? {
            return Ok(self.function.types.intern(body));
        }
        self.lex.advance(1);
        let scalable = self.lex.eat_word("vscale");
        if scalable {
            self.lex.expect_word("x")?;
        }
        let lanes = self.lex.number()?;
        self.lex.expect_word("x")?;
        let element = self.ty()?;
        self.lex.expect(b'>')?;
        let is_target = matches!(self.function.types.get(element), Some(Compound::Target { .. }));
        match u32::try_from(lanes) {
            _ if element.is_vector() || !(element.is_primitive() || is_target) => {
                Err(self.invalid(start, "a vector holds integers, floats, pointers or bytes"))
            }
            Ok(lanes) if is_target && lanes > Type::MAX_POOLED_LANES => {
                Err(self.invalid(start, "a vector of a target type has at most 1023 lanes"))
            }
            Ok(lanes @ 1..) if scalable => Ok(element.scalable_vector(lanes)),
            Ok(lanes @ 1..) => Ok(element.vector(lanes)),
            _ => Err(self.invalid(start, "a vector has 1 to 4294967295 lanes")),
        }
    }

    /// Parses `{ ... }` or `<{ ... }>`, if one is next.
    fn struct_body(&mut self) -> Parsed<Option<Compound>> {
        let mut inside = self.lex;
        let packed = inside.eat(b'<');
        if !inside.eat(b'{') {
            return Ok(None);
        }
        self.lex = inside;
        let mut fields = SmallVec::new();
        self.list(b'}', |parser| parser.member_type().map(|field| fields.push(field)))?;
        if packed {
            self.lex.expect(b'>')?;
        }
        Ok(Some(Compound::Struct { fields, packed }))
    }

    fn target_type(&mut self) -> Parsed<Type> {
        self.lex.expect_word("target")?;
        self.lex.expect(b'(')?;
        let mut spelling = b"target(".to_vec();
        crate::text::print::write_string(&mut spelling, &unescape(self.lex.string()?));
        while self.lex.eat(b',') {
            let parameter = if self.lex.peek().is_ascii_digit() {
                self.lex.number()?.to_string()
            } else {
                let ty = self.ty()?;
                self.function.types.spell(ty)
            };
            spelling.extend(b", ".iter().chain(parameter.as_bytes()));
        }
        self.lex.expect(b')')?;
        spelling.push(b')');
        Ok(self.function.types.intern(Compound::Target { spelling: spelling.into() }))
    }

    /// Parses what makes a pointer or function type of `ty`. Each is one level deeper.
    #[inline(never)]
    fn suffixes(&mut self, mut ty: Type) -> Parsed<Type> {
        let depth = self.depth;
        loop {
            let space = self.address_space()?;
            ty = if self.lex.peek() == b'*' {
                self.deepen()?;
                self.lex.advance(1);
                self.pointer_to(ty, space.unwrap_or(0))
            } else if let Some(space) = space {
                if ty != Type::PTR {
                    return Err(self.lex.expected("`*`"));
                }
                Type::ptr(space)
            } else if self.lex.eat(b'(') {
                self.deepen()?;
                self.function_type(ty)?
            } else {
                self.depth = depth;
                return Ok(ty);
            };
        }
    }

    fn function_type(&mut self, result: Type) -> Parsed<Type> {
        let (mut params, mut variadic) = (SmallVec::new(), false);
        self.list(b')', |parser| {
            variadic = parser.lex.eat_ellipsis();
            if !variadic {
                params.push(parser.ty()?);
                // LLVM lets a parameter keep its number, though not a name.
                if parser.lex.peek() == b'%' && parser.lex.second().is_ascii_digit() {
                    parser.lex.name()?;
                }
            }
            Ok(())
        })?;
        Ok(self.function.types.intern(Compound::Function { result, params, variadic }))
    }

    /// The type of a pointer to `pointee`, as the module has its pointers.
    #[inline]
    pub(super) fn pointer_to(&mut self, pointee: Type, space: u32) -> Type {
        if self.outline.opaque_pointers {
            Type::ptr(space)
        } else {
            self.function.types.typed_ptr(pointee, space)
        }
    }

    /// Parses `addrspace(N)`, if it is next.
    pub(super) fn address_space(&mut self) -> Parsed<Option<u32>> {
        let start = self.lex.pos;
        if !self.lex.eat_word("addrspace") {
            return Ok(None);
        }
        self.lex.expect(b'(')?;
        let space = if self.lex.peek() == b'"' {
            self.outline.layout.named_address_space(&unescape(self.lex.string()?))
        } else {
            u32::try_from(self.lex.number()?).ok().filter(|&space| space <= Type::MAX_ADDRESS_SPACE)
        };
        self.lex.expect(b')')?;
        space.map(Some).ok_or_else(|| self.invalid(start, "there is no such address space"))
    }

    /// Parses what follows `%name = type`. It becomes the body of `named` if the name is a
    /// struct's; otherwise the name is another for the type that this gives.
    pub fn type_definition(
        &mut self,
        named: Option<Type>,
        name: &[u8],
    ) -> Parsed<Option<NamedType>> {
        let Some(named) = named else {
            let (start, ty) = (self.lex.pos, self.ty()?);
            let expansion = self.expansion.saturating_add((self.lex.end - start) as u32);
            if self.expansion > 0 && expansion > LONGEST_WRITTEN_OUT && ty.is_pooled() {
                self.function.types.aliases.entry(ty).or_insert_with(|| name.into());
            }
            return Ok(Some(NamedType { ty, expansion }));
        };
        match self.struct_body()? {
            Some(body) => self.function.types.set_body(named, body),
            None => self.lex.expect_word("opaque")?,
        }
        Ok(None)
    }
}
