//! Catches misspelled directives, which FileCheck passes over in silence.

use bstr::ByteSlice;

use super::command::Program;
use super::script::Script;
use crate::bytes::{Cursor, is_blank, split_comment};
use crate::diagnostic::{Parsed, malformed};
use crate::directive::{self, SUFFIXES, is_prefix_byte};

/// Fails at the first comment that starts like a directive of `script`, but is none.
pub fn find_misspelling<'a>(text: &'a [u8], script: &Script) -> Parsed<'a, ()> {
    let options: Vec<_> = script
        .programs()
        .filter_map(|program| match program {
            Program::FileCheck(call) => Some(&call.options),
            _ => None,
        })
        .collect();
    // Tests written for lit often keep the checks of a RUN line that has gone.
    let is_strict = script.programs().any(|program| matches!(program, Program::Castopt(_)));
    let prefixes: Vec<_> = options.iter().flat_map(|options| options.prefixes()).collect();
    let comments: Vec<_> = options.iter().flat_map(|options| options.comments()).collect();
    for line in text.lines() {
        let mut start = split_comment(line).1;
        start.eat_while(|byte| byte == b';' || is_blank(byte));
        let mut after = start;
        let word = after.eat_while(is_prefix_byte);
        let is_directive = |prefix: &&str| {
            start.starts_with(prefix.as_bytes())
                && !matches!(directive::parse(start, prefix.len()), Ok(None))
        };
        if prefixes.iter().any(is_directive) || comments.iter().any(|name| name.as_bytes() == word)
        {
            continue;
        }
        if let Some(meant) = intended(&word.to_str_lossy(), after, &prefixes, is_strict) {
            let written = &start[..word.len() + usize::from(after.starts_with(b":"))];
            let shown = written.as_bstr();
            let message =
                format!("no RUN line reads `{shown}` as a directive; did you mean `{meant}:`?");
            return malformed(written, message);
        }
    }
    Ok(())
}

/// The directive that `word`, followed by `after`, was probably meant to be. If `is_strict`,
/// that takes in any word that starts with a prefix and a hyphen.
fn intended(word: &str, after: &[u8], prefixes: &[&str], is_strict: bool) -> Option<String> {
    if !word.starts_with(|c: char| c.is_ascii_alphabetic()) {
        return None;
    }
    let has_colon = after.trim_ascii_start().starts_with(b":") || after.starts_with(b"{");
    let is_prose = !word.contains(['-', '_']) && word.contains(|c: char| c.is_ascii_lowercase());
    let capitals = word.to_ascii_uppercase();
    let mut candidates = Vec::new();
    for &prefix in prefixes {
        let stem = prefix.to_ascii_uppercase();
        let suffixed = SUFFIXES.iter().map(|(suffix, _)| format!("{prefix}-{suffix}"));
        for name in suffixed.chain([prefix.to_owned()]) {
            let distance = strsim::damerau_levenshtein(&capitals, &name.to_ascii_uppercase());
            let is_suspect = if has_colon {
                // A slip in the suffix, or one in a prefix too long to be like another by chance.
                let is_slip = distance <= 1 && prefix.len() > 3 && !is_sibling(word, prefix);
                let is_unread =
                    capitals.starts_with(&format!("{stem}-")) && (is_strict || distance <= 1);
                word == name || is_unread || is_slip && !is_prose
            } else {
                word == name && name.len() > 4
            };
            candidates.extend(is_suspect.then_some((distance, name)));
        }
    }
    candidates.into_iter().min().map(|(_, name)| name)
}

/// Whether `word` differs from `prefix` by a number, as `CHECK1` does from `CHECK2`.
fn is_sibling(word: &str, prefix: &str) -> bool {
    let digits = |text: &str| text.matches(char::is_numeric).collect::<String>();
    digits(word) != digits(prefix)
}
