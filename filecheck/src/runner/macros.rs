//! The substitutions that may stand for several words: `DEFINE`d names, `%if` and `%(line)`.

use super::features;
use crate::MAX_DEPTH;

/// How long a command may grow, since definitions can double it again and again.
const MAX_LEN: usize = 1 << 20;

/// Names, each with its text. The last is replaced first, so it may use those before it.
pub struct Macros<'a> {
    pub definitions: Vec<(String, String)>,
    pub features: &'a [String],
}

impl Macros<'_> {
    /// Carries out `%{name} = text`, after `DEFINE:` if `is_new` and else after `REDEFINE:`.
    pub fn define(&mut self, line: &str, is_new: bool) -> Result<(), String> {
        let halves = line.split_once('=').map(|(name, text)| (name.trim(), text.trim()));
        let halves = halves.filter(|(name, _)| name.starts_with("%{") && name.ends_with('}'));
        let (name, text) = halves.ok_or("expected `%{name} = text`")?;
        match (self.definitions.iter_mut().find(|(old, _)| old == name), is_new) {
            (None, true) => self.definitions.push((name.to_owned(), text.to_owned())),
            (Some((_, old)), false) => text.clone_into(old),
            (None, false) => return Err(format!("`{name}` needs a `DEFINE:` first")),
            (Some(_), true) => return Err(format!("`{name}` is defined; `REDEFINE:` changes it")),
        }
        Ok(())
    }

    /// `command` with its conditions decided and its names replaced.
    pub fn expand(&self, command: &str) -> Result<String, String> {
        let mut command = self.decide(&mut &*command, 0)?;
        for (name, text) in self.definitions.iter().rev() {
            if command.len() + command.matches(name).count() * text.len() > MAX_LEN {
                return Err(format!("the command grows past {MAX_LEN} bytes"));
            }
            let parts: Vec<_> = command.split("%%").map(|part| part.replace(name, text)).collect();
            command = parts.join("%%");
        }
        self.decide(&mut &*command, 0)
    }

    /// Takes text up to the `%}` that ends this depth, choosing the branch of each
    /// `%if CONDITION %{ ... %} %else %{ ... %}`.
    fn decide(&self, rest: &mut &str, depth: usize) -> Result<String, String> {
        if depth > MAX_DEPTH {
            return Err(format!("`%if` nests at most {MAX_DEPTH} deep"));
        }
        let mut text = String::new();
        while let Some((before, after)) = rest.split_once('%') {
            text += before;
            if let Some(after) = after.strip_prefix('}').filter(|_| depth > 0) {
                *rest = after;
                return Ok(text);
            } else if let Some(after) = after.strip_prefix("if ") {
                let condition;
                (condition, *rest) = after.split_once("%{").ok_or("`%if` needs a `%{`")?;
                let (first, mut second) = (self.decide(rest, depth + 1)?, String::new());
                if let Some(after) = rest.trim_start().strip_prefix("%else") {
                    *rest = after.trim_start().strip_prefix("%{").ok_or("`%else` needs a `%{`")?;
                    second = self.decide(rest, depth + 1)?;
                }
                let holds = features::holds(condition.as_bytes(), self.features)?;
                text += if holds { &first } else { &second };
            } else {
                text += if after.starts_with('%') { "%%" } else { "%" };
                *rest = after.strip_prefix('%').unwrap_or(after);
            }
        }
        if depth == 0 { Ok(text + rest) } else { Err("a `%{` has no `%}`".to_owned()) }
    }
}

/// `text`, from the line `number`, with the value of each `%(line)`, `%(line+1)` and `%(line-1)`.
pub fn number_lines(text: &str, number: usize) -> String {
    let mut parts = text.split("%(line");
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |text, part| {
        let offset = |digits: &str| match digits.replace(' ', "") {
            digits if digits.is_empty() => Some(0),
            digits => digits.parse::<i32>().ok(),
        };
        match part.split_once(')').and_then(|(digits, rest)| Some((offset(digits)?, rest))) {
            Some((offset, rest)) => format!("{text}{}{rest}", number as i64 + i64::from(offset)),
            None => format!("{text}%(line{part}"),
        }
    })
}
