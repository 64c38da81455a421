//! Reads types, casts, rules, groups and times from arguments, and offers the nearest name for a typo.

use std::ffi::OsStr;
use std::time::Duration;

use castopt_ir::text::{nearest, nearest_type};
use castopt_ir::{FloatFormat, Type};
use clap::builder::{PossibleValue, TypedValueParser};

/// The message for a `word` that is none of `names`.
pub fn unknown<'a>(kind: &str, word: &str, names: impl IntoIterator<Item = &'a str>) -> String {
    suggest(kind, word, nearest(word, names))
}

fn suggest(kind: &str, word: &str, meant: Option<&str>) -> String {
    match meant {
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
pub const RULE_OR_GROUP: OneOf = OneOf {
    kind: "rule or group",
    names: || {
        let rules = castopt_passes::RULES.iter().map(|rule| rule.name);
        castopt_passes::Rule::groups().chain(rules).collect()
    },
};

/// The name of a group of rules or of a rule, or `none`.
pub const PASS: OneOf = OneOf {
    kind: "group of rules",
    names: || ["none"].into_iter().chain((RULE_OR_GROUP.names)()).collect(),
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
    let Some(vector) = text.trim().strip_prefix('<') else { return scalar_type(text.trim()) };
    let words: Vec<_> = vector.strip_suffix('>').unwrap_or_default().split_whitespace().collect();
    let (make, lanes, element): (fn(Type, u32) -> Type, _, _) = match &words[..] {
        ["vscale", "x", lanes, "x", element @ ..] => (Type::scalable_vector, lanes, element),
        [lanes, "x", element @ ..] => (Type::vector, lanes, element),
        _ => return Err(format!("`{text}` is no vector type, such as `<4 x i32>`")),
    };
    Ok(make(scalar_type(&element.join(" "))?, number(lanes, "lanes", 1, u32::MAX)?))
}

fn scalar_type(text: &str) -> Result<Type, String> {
    let width = text.strip_prefix('i').filter(|rest| rest.parse::<u128>().is_ok());
    let space = || text.strip_prefix("ptr")?.trim().strip_prefix("addrspace(")?.strip_suffix(')');
    if let Some(width) = width {
        number(width, "bits", 1, Type::MAX_WIDTH).map(Type::int)
    } else if let Some(space) = space() {
        number(space, "an address space", 0, Type::MAX_ADDRESS_SPACE).map(Type::ptr)
    } else if let Some(format) = FloatFormat::ALL.into_iter().find(|format| format.name() == text) {
        Ok(Type::float(format))
    } else if text == "ptr" {
        Ok(Type::PTR)
    } else {
        Err(suggest("integer, float or pointer type", text, nearest_type(text)))
    }
}

fn number(text: &str, what: &str, low: u32, high: u32) -> Result<u32, String> {
    let number = text.parse().ok().filter(|number| (low..=high).contains(number));
    number.ok_or_else(|| format!("expected {what} from {low} to {high}, not `{text}`"))
}

/// A time limit.
pub fn seconds(text: &str) -> Result<Duration, &'static str> {
    let time = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    time.filter(|time| !time.is_zero()).ok_or("expected a positive number")
}
