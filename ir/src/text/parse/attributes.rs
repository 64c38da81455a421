//! Attributes, of which only a few facts are read; a word that we do not know may say anything.

use super::Parser;
use crate::target::Features;
use crate::text::error::Parsed;
use crate::text::keyword::{Facts, Keyword, meanings};
use crate::text::lexer::Lexer;
use crate::text::literal;
use crate::text::name::unescape;
use crate::{Denormals, Effects, Marks, Range, Type, Value};

/// What a run of attributes or attachments says.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Said {
    pub facts: Facts,
    /// Where the bounds of a `range` or `!range` start; zero if there is none.
    pub range: u32,
    pub address_space: Option<u32>,
}

impl Facts {
    #[inline]
    pub(super) fn marks(self) -> Marks {
        let mut marks = Marks::empty();
        marks.set(Marks::NOUNDEF, self.contains(Self::NOUNDEF));
        marks.set(Marks::ANNOTATED, self.intersects(Self::ANNOTATED | Self::UNKNOWN));
        marks.set(Marks::PINNED, self.intersects(Self::PINNED | Self::UNKNOWN));
        marks
    }

    /// What a call with these function attributes may do.
    #[inline]
    pub(super) fn effects(self) -> Effects {
        if self.contains(Self::UNKNOWN) {
            return Effects::UNKNOWN;
        }
        let mut effects = Effects::TRAPS;
        effects
            .set(Effects::READS, !self.contains(Self::NO_READS) || self.contains(Self::OBSERVES));
        effects.set(Effects::WRITES, !self.contains(Self::NO_WRITES));
        effects.set(Effects::OTHER, !self.contains(Self::NOUNWIND | Self::WILLRETURN));
        effects
    }

    pub(super) fn features(self) -> Features {
        Features {
            lacks_sse: self.contains(Self::LACKS_SSE),
            strict_align: self.contains(Self::STRICT_ALIGN),
            fast_unaligned: self.contains(Self::FAST_UNALIGNED),
        }
    }

    pub(super) fn denormals(self) -> Denormals {
        let float =
            if self.contains(Self::FLOAT_HAS_MODE) { Self::FLOAT_FLUSHES } else { Self::FLUSHES };
        Denormals {
            flushes_float: self.contains(float),
            flushes_others: self.contains(Self::FLUSHES),
        }
    }
}

impl Parser<'_, '_> {
    /// Parses any attributes. Linkages, calling conventions, sections and the like count as such.
    #[inline(always)]
    pub(super) fn attributes(&mut self) -> Parsed<Said> {
        let mut said = Said::default();
        if self.may_be_attribute() {
            self.attribute_run(&mut said)?;
        }
        Ok(said)
    }

    /// The address space that a function's attributes give it, if any.
    pub fn function_space(mut self) -> Option<u32> {
        self.attributes().ok()?.address_space
    }

    #[inline(always)]
    pub(super) fn may_be_attribute(&self) -> bool {
        match self.lex.peek() {
            b'i' => !self.lex.second().is_ascii_digit(),
            b'p' if self.lex.at("ptr") => false,
            first => matches!(first, b'a'..=b'z' | b'"' | b'#'),
        }
    }

    #[inline(never)]
    fn attribute_run(&mut self, said: &mut Said) -> Parsed {
        while self.attribute(said)? && self.may_be_attribute() {}
        Ok(())
    }

    /// Parses an attribute, if one is next.
    #[inline(always)]
    pub(super) fn attribute(&mut self, said: &mut Said) -> Parsed<bool> {
        let (keyword, len) =
            self.lex.keyword_likely(&const { meanings(["noundef", "align", "void"]) });
        match keyword {
            Keyword::None => return self.group_or_string(said),
            Keyword::AddrSpace => {
                said.address_space = self.address_space()?;
                return Ok(true);
            }
            Keyword::States(facts) | Keyword::Counted(facts) => said.facts |= facts,
            Keyword::Unknown => {
                said.facts |= match self.lex.word() {
                    word if word.starts_with(b"sanitize_") => Facts::SANITIZED,
                    word if word.ends_with(b"cc") => Facts::empty(),
                    [b'c', b'c', b'0'..=b'9', ..] => Facts::empty(),
                    _ => Facts::UNKNOWN,
                }
            }
            Keyword::Plain
            | Keyword::Titled
            | Keyword::Memory
            | Keyword::DenormalFpEnv
            | Keyword::Range => {}
            _ => return Ok(false),
        }
        self.lex.advance(len);
        if self.lex.peek() == b'(' {
            let inside = Lexer::new(self.lex.text, self.lex.pos + 1);
            self.lex.skip_group()?;
            match keyword {
                Keyword::Memory => said.facts |= memory_facts(inside),
                Keyword::DenormalFpEnv => said.facts |= denormal_facts(inside),
                Keyword::Range => {
                    (said.range, said.facts) = (inside.pos as u32, said.facts | Facts::ANNOTATED)
                }
                _ => {}
            }
        } else if self.lex.eat(b'=') || matches!(keyword, Keyword::Counted(_)) {
            self.lex.number()?;
        } else if keyword == Keyword::Titled {
            self.lex.string()?;
        }
        Ok(true)
    }

    /// Parses `#N`, `"key"` or `"key"="value"`, if one is next.
    #[inline(never)]
    fn group_or_string(&mut self, said: &mut Said) -> Parsed<bool> {
        if self.lex.peek() == b'"' {
            let key = unescape(self.lex.string()?);
            let value = if self.lex.eat(b'=') { self.lex.string()? } else { &[] };
            let is_ieee = |mode: &[u8]| matches!(mode, b"ieee" | b"");
            let flushes = || !unescape(value).split(|&byte| byte == b',').all(is_ieee);
            said.facts |= match &key[..] {
                b"denormal-fp-math" if flushes() => Facts::FLUSHES,
                b"denormal-fp-math-f32" if flushes() => {
                    Facts::FLOAT_HAS_MODE | Facts::FLOAT_FLUSHES
                }
                b"denormal-fp-math-f32" => Facts::FLOAT_HAS_MODE,
                b"target-features" => feature_facts(&unescape(value)),
                _ => Facts::empty(),
            };
            return Ok(true);
        }
        let is_group = self.lex.peek() == b'#' && self.lex.second().is_ascii_digit();
        if is_group {
            let (number, end) = self.lex.digits(self.lex.pos + 1);
            self.lex.jump(end);
            said.facts |= self.outline.attribute_groups.get(&number).copied().unwrap_or_default();
        }
        Ok(is_group)
    }

    /// Parses `attributes #N = { ... }`.
    pub fn attribute_group(&mut self) -> Parsed<(u64, Facts)> {
        self.lex.expect_word("attributes")?;
        self.lex.expect(b'#')?;
        let number = self.lex.number()?;
        self.lex.expect(b'=')?;
        self.lex.expect(b'{')?;
        let facts = self.attributes()?.facts;
        self.lex.expect(b'}')?;
        Ok((number, facts))
    }

    /// Gives a value the range that was said of it, if any.
    #[inline(always)]
    pub(super) fn apply_range(&mut self, value: Value, said: Said) {
        if said.range != 0
            && let Some(range) = self.range(said, self.function.ty(value))
        {
            self.function.set_range(value, range);
        }
    }

    /// Reads `iN low, high` or `iN low, iN high, ...` as one range that covers all. LLVM wants
    /// several in order, so it runs from the first bound to the last.
    pub(super) fn range(&self, said: Said, ty: Type) -> Option<Range> {
        let mut lexer = Lexer::new(self.lex.text, Some(said.range as usize).filter(|&at| at > 0)?);
        let mut bound = || {
            if lexer.peek() == b'i' {
                let (width, end) = lexer.digits(lexer.pos + 1);
                (ty.is_int() && width == u64::from(ty.width())).then(|| lexer.jump(end))?;
            }
            let width = Some(ty.width()).filter(|_| ty.is_int())?;
            let bound = lexer.short_int(width).or_else(|| {
                let text = if lexer.peek() == b'-' { lexer.literal() } else { lexer.word() };
                lexer.advance(text.len());
                match text {
                    b"true" | b"false" => Some(crate::Int::new(width, (text == b"true").into())),
                    _ => literal::integer(text, width),
                }
            })?;
            Some((bound, lexer.eat(b',')))
        };
        let (low, mut more) = bound()?;
        let mut high = low.clone();
        while more {
            (high, more) = bound()?;
        }
        (low != high).then_some(Range { low, high })
    }
}

/// What the inside of `memory(...)` rules out.
fn memory_facts(mut lexer: Lexer) -> Facts {
    let mut facts = Facts::NO_READS | Facts::NO_WRITES;
    while lexer.peek() != b')' {
        let word = lexer.word();
        if lexer.skip_token().is_err() {
            return Facts::empty();
        }
        facts -= match word {
            _ if lexer.eat(b':') => Facts::empty(),
            b"none" | b"" => Facts::empty(),
            b"read" => Facts::NO_READS,
            b"write" => Facts::NO_WRITES,
            _ => facts,
        };
    }
    facts
}

/// What the inside of `denormal_fpenv(...)` says: modes for every format, then any for `float`.
fn denormal_facts(mut lexer: Lexer) -> Facts {
    let (mut facts, mut flushes) = (Facts::empty(), Facts::FLUSHES);
    while lexer.peek() != b')' {
        match lexer.word() {
            b"ieee" | b"" => {}
            b"preservesign" | b"positivezero" | b"dynamic" => facts |= flushes,
            b"float" => (facts, flushes) = (facts | Facts::FLOAT_HAS_MODE, Facts::FLOAT_FLUSHES),
            _ => facts |= Facts::UNKNOWN | Facts::FLUSHES | Facts::FLOAT_FLUSHES,
        }
        if lexer.skip_token().is_err() {
            return Facts::UNKNOWN;
        }
    }
    // The modes for every format outrank a `"denormal-fp-math-f32"` beside them.
    if flushes == Facts::FLUSHES && facts.contains(flushes) {
        facts |= Facts::FLOAT_FLUSHES;
    }
    facts
}

/// What the value of `"target-features"` says.
fn feature_facts(list: &[u8]) -> Facts {
    let facts = |feature: &[u8]| match feature {
        b"-sse" | b"-sse2" => Facts::LACKS_SSE,
        b"+strict-align" => Facts::STRICT_ALIGN,
        b"+unaligned-scalar-mem" | b"+fast-unaligned-access" => Facts::FAST_UNALIGNED,
        _ => Facts::empty(),
    };
    list.split(|&byte| byte == b',').map(facts).collect()
}
