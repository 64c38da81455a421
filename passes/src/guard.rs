//! The two kinds of condition on a fold: those that make it right, and those that make it pay.

use std::cell::Cell;
use std::panic::Location;

/// A condition in castopt's source that did not hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Guard {
    /// Where it is written.
    pub place: &'static Location<'static>,
    /// Whether the fold would be wrong without it, and not just slow or useless.
    pub is_for_soundness: bool,
}

thread_local!(static LAST_FAILED: Cell<Option<Guard>> = const { Cell::new(None) });

/// A soundness condition, for use with `?`. Give each its own call: the tests drop them one by one,
/// and fail unless a near miss in `testdata/` notices.
#[inline]
#[track_caller]
pub(crate) fn require(condition: bool) -> Option<()> {
    #[cfg(test)]
    let condition = condition || crate::guard_tests::is_dropped(Location::caller());
    check(condition, true)
}

/// A filter, for use with `?`. The fold would be right without it, but slower or of no use.
#[inline]
#[track_caller]
pub(crate) fn worth(condition: bool) -> Option<()> {
    check(condition, false)
}

#[inline]
#[track_caller]
fn check(condition: bool, is_for_soundness: bool) -> Option<()> {
    if !condition {
        LAST_FAILED.set(Some(Guard { place: Location::caller(), is_for_soundness }));
    }
    condition.then_some(())
}

/// The last condition that has failed on this thread since the previous call.
pub(crate) fn take_last_failed() -> Option<Guard> {
    LAST_FAILED.take()
}
