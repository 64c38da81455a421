//! A chain of casts, such as `i32 sitofp float fptosi i32`.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use castopt_ir::text::{nearest, nearest_type};
use castopt_ir::{DataLayout, Dialect, Flags, Function, Inst, Module, Op, ParseError, Type};

use crate::names;

/// Casts, each of the one before.
#[derive(Clone)]
pub struct Chain {
    pub source: Type,
    pub casts: Vec<Inst>,
}

impl Chain {
    /// The type after the last cast.
    pub fn result(&self) -> Type {
        self.casts.last().map_or(self.source, |cast| cast.ty)
    }

    /// A function that puts a constant, or else its parameter `%x`, through the chain.
    pub fn function(
        &self,
        constant: Option<&str>,
        layout: &DataLayout,
    ) -> Result<Function, ParseError> {
        let param = if constant.is_some() { String::new() } else { format!("{} %x", self.source) };
        let mut text = format!("define {} @chain({param}) {{\n", self.result());
        let mut operand = format!("{} {}", self.source, constant.unwrap_or("%x"));
        for (number, &cast) in (1..).zip(&self.casts) {
            text += &format!("  %{number} = {} {operand} to {}\n", keywords(cast), cast.ty);
            operand = format!("{} %{number}", cast.ty);
        }
        let mut function =
            Module::parse(format!("{text}  ret {operand}\n}}"))?.functions()[0].clone();
        (function.layout, function.dialect) = (Some(Arc::new(layout.clone())), Dialect::LATEST);
        Ok(function)
    }

    /// Each two casts in a row, as a chain of their own.
    pub fn pairs(&self) -> impl Iterator<Item = Self> {
        let sources = [self.source].into_iter().chain(self.casts.iter().map(|cast| cast.ty));
        sources.zip(self.casts.windows(2)).map(|(source, pair)| Self { source, casts: pair.into() })
    }

    /// The chains of at most one cast that someone might put in the place of this one.
    pub fn shortcuts(&self) -> Vec<Self> {
        let (source, result) = (self.source, self.result());
        if source == result {
            return vec![Self { source, casts: Vec::new() }];
        }
        let mut ops: Vec<_> = crate::table::casts(source, result).collect();
        let is_in_chain = |op: &Op| self.casts.iter().any(|cast| cast.op == *op);
        if ops.iter().any(is_in_chain) {
            ops.retain(is_in_chain);
        } else if ops.len() > 1 {
            ops.retain(|&op| op != Op::BitCast);
        }
        ops.into_iter().map(|op| Self { source, casts: vec![Inst::new(op, result)] }).collect()
    }
}

impl FromStr for Chain {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let words: Vec<_> = text.split_whitespace().collect();
        let mut rest = &words[..];
        let mut chain = Self { source: take_type(&mut rest)?, casts: Vec::new() };
        while let Some(&word) = rest.split_off_first() {
            let (op, flags) = (cast_named(word)?, take_flags(&mut rest)?);
            // As in an instruction.
            rest = rest.strip_prefix(&["to"]).unwrap_or(rest);
            chain.casts.push(Inst::new(op, take_type(&mut rest)?).with_flags(flags));
        }
        if chain.casts.is_empty() {
            return Err(format!("expected a cast after `{text}`"));
        }
        Ok(chain)
    }
}

fn cast_named(word: &str) -> Result<Op, String> {
    let found = Op::CASTS.iter().copied().find(|op| op.mnemonic() == word);
    found.ok_or_else(|| names::unknown("cast", word, Op::CASTS.iter().map(|op| op.mnemonic())))
}

fn take_flags(words: &mut &[&str]) -> Result<Flags, String> {
    let keywords = Flags::KEYWORDS.map(|(keyword, _)| keyword);
    let mut flags = Flags::NONE;
    while let [word, rest @ ..] = *words {
        match Flags::KEYWORDS.iter().find(|(keyword, _)| keyword == word) {
            Some(&(_, flag)) => (flags, *words) = (flags | flag, rest),
            None if nearest(word, keywords).is_some() && nearest_type(word).is_none() => {
                return Err(names::unknown("flag", word, keywords));
            }
            None => break,
        }
    }
    Ok(flags)
}

fn take_type(words: &mut &[&str]) -> Result<Type, String> {
    let length = match *words {
        [] => return Err("a chain starts and ends with a type".to_owned()),
        [first, ..] if first.starts_with('<') => {
            words.iter().position(|word| word.ends_with('>')).map_or(words.len(), |last| last + 1)
        }
        ["ptr", space, ..] if space.starts_with("addrspace(") => 2,
        _ => 1,
    };
    let (ty, rest) = words.split_at(length);
    *words = rest;
    names::cast_type(&ty.join(" "))
}

/// The form that it is read from.
impl fmt::Display for Chain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.source)?;
        self.casts.iter().try_for_each(|&cast| write!(f, " {} {}", keywords(cast), cast.ty))
    }
}

/// A cast's mnemonic and flags.
fn keywords(cast: Inst) -> String {
    let flags = Flags::KEYWORDS.into_iter().filter(|&(_, flag)| cast.flags.contains(flag));
    flags.fold(cast.op.to_string(), |text, (keyword, _)| format!("{text} {keyword}"))
}
