//! What stands at the top level: functions with their blocks, globals and directives.

use super::Parser;
use super::attributes::Said;
use crate::function::Node;
use crate::text::error::{Parsed, Problem, mistake};
use crate::text::items::{Item, ItemKind, TOP_LEVEL, nearest_item};
use crate::text::keyword::{Facts, Keyword};
use crate::text::name::Name;
use crate::text::source_map::Role;
use crate::text::{SourceMap, Span};
use crate::{Attributes, Inst, Op, Target, Type};

impl Parser<'_, '_> {
    /// Parses an item into the function, which is cleared first, and gives its span.
    pub fn item(mut self, item: Item) -> Parsed<Span> {
        let map = self.function.source_map.take();
        let mut map = map.unwrap_or_else(|| SourceMap {
            source: self.outline.source.clone(),
            span: item.span,
            mentions: Vec::new(),
            uses: Vec::new(),
            odd_intrinsics: self.outline.odd_intrinsics.clone(),
        });
        self.locals.mentions = std::mem::take(&mut map.mentions);
        self.locals.uses = std::mem::take(&mut map.uses);
        self.locals.clear(item.span.end - item.span.start);
        self.function.clear();
        self.function.dialect = self.outline.dialect;
        match item.kind {
            ItemKind::Define => self.definition()?,
            ItemKind::Declare => self.declaration()?,
            ItemKind::Global => self.global()?,
            ItemKind::UseListOrder => self.use_list_order()?,
            ItemKind::Other => self.other_item()?,
            // The outline has read these.
            ItemKind::Type | ItemKind::Attributes | ItemKind::Target => {
                self.lex.jump(item.span.end as usize)
            }
        }
        item.check_end(&self.lex)?;
        self.check_defined()?;
        self.locals.names.clear(0);
        if let Some(span) = self.undefined_global {
            return Err(mistake(span, Problem::UndefinedGlobal(self.lex.excerpt(span))));
        }
        let span = self.lex.since(item.span.start as usize);
        let mentions = std::mem::take(&mut self.locals.mentions);
        let uses = std::mem::take(&mut self.locals.uses);
        self.function.source_map = Some(SourceMap { span, mentions, uses, ..map });
        Ok(span)
    }

    fn declaration(&mut self) -> Parsed {
        self.lex.expect_word("declare")?;
        self.header_attachments()?;
        self.header()
    }

    fn definition(&mut self) -> Parsed {
        self.lex.expect_word("define")?;
        self.header()?;
        self.has_debug_info = self.header_attachments()?.contains(Facts::LOCATED);
        self.lex.expect(b'{')?;
        self.blocks()?;
        while self.lex.at("uselistorder") {
            let mention = self.open_mention(self.lex.pos, Role::Directive);
            self.use_list_order()?;
            self.close_mention(mention);
        }
        self.lex.expect(b'}')
    }

    fn header_attachments(&mut self) -> Parsed<Facts> {
        let mut said = Said::default();
        while self.lex.peek() == b'!' {
            self.attachment(&mut said)?;
        }
        Ok(said.facts)
    }

    /// Parses the name that an item defines.
    fn own_name(&mut self) -> Parsed {
        if self.lex.peek() != b'@' {
            return Err(self.lex.expected("a function's name"));
        }
        let name = self.outline.symbols.known_as(self.lex.name()?);
        self.function.name = self.function.add_text(&name.symbol(self.lex.text));
        Ok(())
    }

    /// Parses a function from its linkage to its personality.
    fn header(&mut self) -> Parsed {
        let result = self.attributes()?;
        self.function.result = self.ty()?;
        self.own_name()?;
        self.lex.expect(b'(')?;
        let mut variadic = false;
        self.list(b')', |parser| {
            variadic = parser.lex.eat_ellipsis();
            if variadic { Ok(()) } else { parser.parameter() }
        })?;
        let facts = self.attributes()?.facts | result.facts & Facts::UNKNOWN;
        while let (Keyword::Data, len) = self.lex.keyword() {
            self.lex.advance(len);
            self.skip_typed_constant()?;
        }
        self.function.attributes = Attributes {
            optnone: facts.contains(Facts::OPTNONE),
            strictfp: facts.contains(Facts::STRICTFP),
            sanitized: facts.contains(Facts::SANITIZED),
            null_is_valid: facts.contains(Facts::NULL_IS_VALID),
            has_unknown_keyword: facts.contains(Facts::UNKNOWN),
            calls_returns_twice: false,
            target: Target::new(&self.outline.triple, facts.features()),
            denormals: facts.denormals(),
            variadic,
            result_marks: result.facts.marks(),
            result_range: self.range(result, self.function.result),
        };
        Ok(())
    }

    fn parameter(&mut self) -> Parsed {
        let (start, ty) = (self.lex.pos, self.ty()?);
        if ty == Type::VOID {
            return Err(self.invalid(start, "a parameter cannot be `void`"));
        }
        let said = self.attributes()?;
        let mention = self.open_mention(self.lex.pos, Role::Name);
        let name = if self.lex.peek() == b'%' { self.lex.name()? } else { Name::NONE };
        let inst = Inst { marks: said.facts.marks(), ..Inst::new(Op::Param, ty) };
        let param =
            self.define(name, mention, Node::new(inst, 0, 0, self.function.params.len() as u32))?;
        self.function.params.push(param);
        self.apply_range(param, said);
        Ok(())
    }

    /// Parses a variable, an alias or an ifunc.
    fn global(&mut self) -> Parsed {
        self.own_name()?;
        self.lex.expect(b'=')?;
        let is_external = self.lex.at("external") || self.lex.at("extern_weak");
        let kind = loop {
            match (self.lex.word(), self.lex.keyword().0) {
                (kind @ (b"global" | b"constant" | b"alias" | b"ifunc"), _) => break kind,
                (_, Keyword::Plain | Keyword::Unknown | Keyword::AddrSpace) => {
                    self.word_with_group()?
                }
                _ => return Err(self.lex.expected("`global`, `constant`, `alias` or `ifunc`")),
            }
        };
        self.lex.advance(kind.len());
        let ty = self.ty()?;
        if matches!(kind, b"alias" | b"ifunc") {
            self.lex.expect(b',')?;
            self.aliasee()?;
        } else if !is_external {
            self.skip_constant(ty)?;
        }
        loop {
            self.attributes()?;
            if !self.lex.eat(b',') {
                return Ok(());
            } else if self.lex.peek() == b'!' {
                self.attachment(&mut Said::default())?;
            }
        }
    }

    fn word_with_group(&mut self) -> Parsed {
        self.lex.skip_token()?;
        if self.lex.peek() == b'(' { self.lex.skip_group() } else { Ok(()) }
    }

    /// Parses `uselistorder` or `uselistorder_bb`.
    fn use_list_order(&mut self) -> Parsed {
        if self.lex.eat_word("uselistorder_bb") {
            self.lex.skip_token()?;
            self.lex.expect(b',')?;
            self.lex.skip_token()?;
        } else {
            self.lex.expect_word("uselistorder")?;
            let ty = self.ty()?;
            self.value(ty)?;
        }
        self.lex.expect(b',')?;
        self.lex.expect(b'{')?;
        self.list(b'}', |parser| parser.lex.number().map(drop))
    }

    /// Parses an item that folds know nothing of.
    fn other_item(&mut self) -> Parsed {
        let (first, lexer) = (self.lex.peek(), &mut self.lex);
        if lexer.eat_word("module") {
            lexer.expect_word("asm")?;
            if lexer.peek() == b'(' {
                lexer.skip_group()?;
            }
            lexer.string()?;
            while lexer.peek() == b'"' {
                lexer.string()?;
            }
            return Ok(());
        }
        if !matches!(first, b'!' | b'$' | b'^') && lexer.keyword().0 != Keyword::Preamble {
            return Err(lexer.mistyped(TOP_LEVEL, &nearest_item));
        }
        lexer.skip_token()?;
        lexer.expect(b'=')?;
        match first {
            b'!' => {
                lexer.eat_word("distinct");
                return lexer.skip_metadata();
            }
            b'$' => lexer.expect_word("comdat")?,
            b'^' => {
                lexer.skip_token()?;
                lexer.expect(b':')?;
            }
            _ => {}
        }
        lexer.skip_tree()
    }
}
