//! Reads types, casts, rules, groups and times from arguments, and offers the nearest name for a typo.

use std::ffi::OsStr;
use std::time::Duration;

use castopt_ir::text::nearest;
use castopt_ir::{ParseError, Type};
use clap::builder::{PossibleValue, TypedValueParser};

/// The message for a `word` that is none of `names`.
pub fn unknown<'a>(kind: &str, word: &str, names: impl IntoIterator<Item = &'a str>) -> String {
    match nearest(word, names) {
        Some(name) => format!("there is no {kind} `{word}`; did you mean `{name}`?"),
        None => format!("there is no {kind} `{word}`"),
    }
}

/// Accepts one of a list of names, which shell completions offer too.
#[derive(Clone)]
pub struct OneOf {
    kind: &'static str,
    names: fn() -> Vec<&'static str>,
}

/// The name of a rule or of a group of rules.
pub const RULE_OR_GROUP: OneOf = OneOf { kind: "rule or group", names: rules_and_groups };

pub fn rules_and_groups() -> Vec<&'static str> {
    let rules = castopt_passes::RULES.iter().map(|rule| rule.name);
    castopt_passes::Rule::groups().chain(rules).collect()
}

/// The name of a group of rules or of a rule, or `none`.
pub const PASS: OneOf = OneOf {
    kind: "group of rules",
    names: || ["none"].into_iter().chain(rules_and_groups()).collect(),
};

impl TypedValueParser for OneOf {
    type Value = &'static str;

    fn parse_ref(
        &self,
        command: &clap::Command,
        arg: Option<&clap::Arg>,
        value: &OsStr,
    ) -> Result<&'static str, clap::Error> {
        let Self { kind, names } = *self;
        let find = move |word: &str| {
            let found = names().into_iter().find(|&name| name == word);
            found.ok_or_else(|| unknown(kind, word, names()) + "\n\n  tip: see `castopt rules`")
        };
        find.parse_ref(command, arg, value)
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        Some(Box::new((self.names)().into_iter().map(PossibleValue::new)))
    }
}

/// A type that casts work on: an integer, float or pointer, or a vector of them.
pub fn cast_type(text: &str) -> Result<Type, String> {
    let unread = |error: ParseError| format!("cannot read the type `{text}`: {}", error.problem);
    let ty: Type = text.parse().map_err(unread)?;
    let is_castable = ty.is_int() || ty.is_float() || ty.is_ptr();
    is_castable
        .then_some(ty)
        .ok_or_else(|| format!("there is no integer, float or pointer type `{text}`"))
}

/// A time limit.
pub fn seconds(text: &str) -> Result<Duration, &'static str> {
    let time = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    time.filter(|time| !time.is_zero()).ok_or("expected a positive number")
}
