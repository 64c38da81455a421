//! Numeric blocks, such as `[[#%x, END: START + 8]]`.

use bstr::ByteSlice;
use num_bigint::BigInt;

use crate::MAX_DEPTH;
use crate::bytes::{Cursor, is_blank, trim_blanks};
use crate::diagnostic::{Parsed, malformed};
use crate::format::{Format, Specifier};
use crate::variables::{Declarations, Value, Variables, parse_name, undefined};

/// An operation on two numbers; only a division by zero has no result.
type Operation = fn(BigInt, BigInt) -> Option<BigInt>;

fn operation(name: &[u8]) -> Option<Operation> {
    Some(match name {
        b"add" | b"+" => |a, b| Some(a + b),
        b"sub" | b"-" => |a, b| Some(a - b),
        b"mul" => |a, b| Some(a * b),
        b"div" => |a, b| a.checked_div(&b),
        b"max" => |a, b| Some(a.max(b)),
        b"min" => |a, b| Some(a.min(b)),
        _ => return None,
    })
}

enum Term<'a> {
    Literal(BigInt),
    Variable(&'a [u8]),
    Apply(Operation),
}

/// An expression over integers of any size.
pub struct Expression<'a> {
    pub text: &'a [u8],
    /// In postfix order.
    terms: Vec<Term<'a>>,
}

impl<'a> Expression<'a> {
    pub fn evaluate(&self, variables: &Variables) -> Parsed<'a, BigInt> {
        let mut stack = Vec::new();
        let pop = |stack: &mut Vec<BigInt>| stack.pop().expect("the parser counted the operands");
        for term in &self.terms {
            let value = match term {
                Term::Literal(value) => value.clone(),
                Term::Variable(name) => match variables.get(name) {
                    Some(Value::Number(value)) => value.clone(),
                    _ => return undefined(name, "numeric"),
                },
                Term::Apply(operation) => {
                    let right = pop(&mut stack);
                    let result = operation(pop(&mut stack), right);
                    result.map_or_else(|| malformed(self.text, "division by zero"), Ok)?
                }
            };
            stack.push(value);
        }
        Ok(pop(&mut stack))
    }
}

/// What stands between `[[#` and `]]`.
pub struct Block<'a> {
    pub format: Format,
    pub defines: Option<&'a [u8]>,
    /// Without one, the block matches any number.
    pub expression: Option<Expression<'a>>,
}

impl<'a> Block<'a> {
    /// Parses a block on `line`, in which `separator` follows the name being defined.
    pub fn parse(
        mut text: &'a [u8],
        separator: &str,
        line: Option<usize>,
        declarations: &mut Declarations<'a>,
    ) -> Parsed<'a, Self> {
        let mut specifier = Specifier::Fallback(Format::UNSIGNED);
        if let Some((format, rest)) = text.split_once_str(",").filter(|(f, _)| !f.contains(&b'(')) {
            (specifier, text) = (Format::parse(format)?, rest);
        }
        let (defines, text) = match text.split_once_str(separator) {
            Some((name, rest)) => (Some(trim_blanks(name)), trim_blanks(rest)),
            None => (None, trim_blanks(text)),
        };
        let mut parser = Parser { rest: text, line, declarations, terms: vec![], formats: vec![] };
        if parser.rest.eat("==") || !text.is_empty() {
            parser.whole_expression()?;
        }
        let format = match (specifier, &parser.formats[..]) {
            (Specifier::Whole(format), _) | (Specifier::Fallback(format), []) => format,
            (_, &[format]) => format,
            (_, [one, other, ..]) => {
                let message = format!("the variables have the formats {one} and {other}: give one");
                return malformed(text, message);
            }
        };
        let expression = (!text.is_empty()).then_some(Expression { text, terms: parser.terms });
        if let Some(name) = defines {
            declarations.define_number(name, format, line)?;
        }
        Ok(Self { format, defines, expression })
    }

    /// Parses the older `[[@LINE]]`, `[[@LINE+n]]` and `[[@LINE-n]]`.
    pub fn parse_line_offset(text: &'a [u8], line: Option<usize>) -> Parsed<'a, Self> {
        let offset = match text.strip_prefix(b"@LINE") {
            Some([]) => Some(BigInt::ZERO),
            Some([b'+', offset @ ..]) => parse_decimal(offset),
            Some([b'-', offset @ ..]) => parse_decimal(offset).map(|offset| -offset),
            _ => None,
        };
        let (Some(offset), Some(line)) = (offset, line) else {
            return malformed(text, "expected `@LINE`, `@LINE+n` or `@LINE-n`, in a check file");
        };
        let expression = Some(Expression { text, terms: vec![Term::Literal(offset + line)] });
        Ok(Self { format: Format::UNSIGNED, defines: None, expression })
    }
}

fn parse_decimal(text: &[u8]) -> Option<BigInt> {
    let digits = text.strip_prefix(b"-").unwrap_or(text);
    digits.iter().all(u8::is_ascii_digit).then(|| BigInt::parse_bytes(text, 10))?
}

struct Parser<'a, 'd> {
    rest: &'a [u8],
    line: Option<usize>,
    declarations: &'d mut Declarations<'a>,
    terms: Vec<Term<'a>>,
    /// The different formats of the variables met.
    formats: Vec<Format>,
}

impl<'a> Parser<'a, '_> {
    fn whole_expression(&mut self) -> Parsed<'a, ()> {
        self.expression(0)?;
        match self.rest {
            [] => Ok(()),
            rest => malformed(rest, "expected `+`, `-` or the end of the expression"),
        }
    }

    fn expression(&mut self, depth: usize) -> Parsed<'a, ()> {
        if depth > MAX_DEPTH {
            return malformed(self.rest, format!("parentheses nest more than {MAX_DEPTH} deep"));
        }
        self.operand(depth)?;
        loop {
            self.rest.eat_while(is_blank);
            let Some(operator) = self.rest.get(..1).and_then(operation) else { return Ok(()) };
            self.rest.advance(1);
            self.operand(depth)?;
            self.terms.push(Term::Apply(operator));
        }
    }

    fn operand(&mut self, depth: usize) -> Parsed<'a, ()> {
        if self.eat("(") {
            self.expression(depth + 1)?;
            return self.expect(")");
        }
        let term = match parse_name(&mut self.rest) {
            Ok(name) if self.eat("(") => self.call(name, depth)?,
            Ok(name) => self.variable(name)?,
            Err(_) => Term::Literal(self.literal()?),
        };
        self.terms.push(term);
        Ok(())
    }

    fn call(&mut self, name: &'a [u8], depth: usize) -> Parsed<'a, Term<'a>> {
        let Some(function) = operation(name) else {
            return malformed(name, "the functions are add, sub, mul, div, min and max");
        };
        self.expression(depth + 1)?;
        self.expect(",")?;
        self.expression(depth + 1)?;
        self.expect(")")?;
        Ok(Term::Apply(function))
    }

    fn variable(&mut self, name: &'a [u8]) -> Parsed<'a, Term<'a>> {
        let (term, format) = match (name, self.line) {
            (b"@LINE", Some(line)) => (Term::Literal(line.into()), Format::UNSIGNED),
            ([b'@', ..], _) => {
                return malformed(name, "only `@LINE` starts with `@`, and only in a check file");
            }
            _ => (Term::Variable(name), self.declarations.use_number(name, self.line)?),
        };
        if !self.formats.contains(&format) {
            self.formats.push(format);
        }
        Ok(term)
    }

    fn literal(&mut self) -> Parsed<'a, BigInt> {
        let start = self.rest;
        let negative = self.rest.eat("-");
        let (radix, prefix_length) = match self.rest {
            [b'0', b'x' | b'X', ..] => (16, 2),
            [b'0', b'b' | b'B', ..] => (2, 2),
            [b'0', b'o', ..] => (8, 2),
            [b'0', b'0'..=b'9', ..] => (8, 1),
            _ => (10, 0),
        };
        self.rest.advance(prefix_length);
        let digits = self.rest.eat_while(|byte| char::from(byte).is_digit(radix));
        match BigInt::parse_bytes(digits, radix) {
            Some(value) => Ok(if negative { -value } else { value }),
            None => malformed(start, "expected a number, a variable or a call"),
        }
    }

    fn eat(&mut self, token: &str) -> bool {
        self.rest.eat_while(is_blank);
        self.rest.eat(token)
    }

    fn expect(&mut self, token: &str) -> Parsed<'a, ()> {
        if self.eat(token) { Ok(()) } else { malformed(self.rest, format!("expected `{token}`")) }
    }
}
