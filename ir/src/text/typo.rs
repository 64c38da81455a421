//! The right name for a mistyped one.

/// The name that `word` is most likely a typo of, if any is close.
///
/// ```
/// use castopt_ir::text::nearest;
///
/// assert_eq!(nearest("zxet", ["zext", "sext"]), Some("zext"));
/// assert_eq!(nearest("widen", ["zext", "sext"]), None);
/// ```
pub fn nearest<'a>(word: &str, names: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.to_ascii_lowercase();
    let distances = names.into_iter().map(|name| (strsim::osa_distance(&word, name), name));
    let (distance, name) = distances.min_by_key(|&(distance, _)| distance)?;
    (distance <= word.len().div_ceil(3) && distance < word.len()).then_some(name)
}

/// The name of an integer, float or pointer type that `word` is most likely meant to be.
pub fn nearest_type(word: &str) -> Option<&'static str> {
    let foreign = FOREIGN_TYPES.iter().find(|(_, others)| others.contains(&word));
    let floats = crate::FloatFormat::ALL.map(crate::FloatFormat::name);
    let usual = ["i1", "i8", "i16", "i32", "i64", "i128", "ptr"];
    foreign.map(|&(name, _)| name).or_else(|| nearest(word, usual.into_iter().chain(floats)))
}

/// What other languages call LLVM's types, where spelling alone would suggest the wrong one.
const FOREIGN_TYPES: [(&str, &[&str]); 7] = [
    ("half", &["f16", "fp16"]),
    ("bfloat", &["bf16"]),
    ("float", &["f32", "fp32"]),
    ("double", &["f64", "fp64"]),
    ("fp128", &["f128"]),
    ("i1", &["bool"]),
    ("i32", &["int"]),
];
