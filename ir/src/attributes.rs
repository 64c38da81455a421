//! What attributes say of a function and its values, as far as folds and proofs need it.

use crate::{FloatFormat, Int, Marks, Target};

/// The integers from `low` up to but not including `high`, wrapping; any other value is poison.
///
/// Of several ranges in one `!range` node, this is one that covers them all.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Range {
    /// The first value in the range.
    pub low: Int,
    /// The first value after it.
    pub high: Int,
}

/// Where a function may flush denormal floats to zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Denormals {
    /// In `float`.
    pub flushes_float: bool,
    /// In every other format.
    pub flushes_others: bool,
}

impl Denormals {
    /// Whether denormal inputs or results of this format may count as zero.
    pub fn flushes(self, format: FloatFormat) -> bool {
        if format == FloatFormat::Float { self.flushes_float } else { self.flushes_others }
    }
}

/// The function attributes that folds and proofs need.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Attributes {
    /// The function asks not to be optimized.
    pub optnone: bool,
    /// The float environment is visible, so float instructions must stay as they are.
    pub strictfp: bool,
    /// A sanitizer will check the function, and must see the program's own accesses.
    pub sanitized: bool,
    /// `null_pointer_is_valid`: an access at address zero may be defined.
    pub null_is_valid: bool,
    /// A keyword is unknown to us, and may change what floats or memory mean.
    pub has_unknown_keyword: bool,
    /// The function calls something like `setjmp`, so it has edges that its graph does not show.
    pub calls_returns_twice: bool,
    /// The machine that the function is for.
    pub target: Target,
    /// The denormal modes.
    pub denormals: Denormals,
    /// The function takes further arguments after its parameters.
    pub variadic: bool,
    /// `NOUNDEF` and `ANNOTATED`, as they apply to the returned value.
    pub result_marks: Marks,
    /// The `range` of the returned value.
    pub result_range: Option<Range>,
}
