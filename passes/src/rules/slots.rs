//! Stack slots that need not be in memory.

use crate::engine::Editor;

/// A slot whose address is kept in another is private once that one is gone. Each round takes one
/// such step and is a walk over the function, so their number is bounded.
const ROUNDS: usize = 8;

/// Turns the private slots that are only loaded and stored whole into SSA values.
pub fn promote_slots(editor: &mut Editor) {
    // A sanitizer checks the accesses, and after `longjmp` a slot has its latest value.
    let attributes = &editor.function.attributes;
    if attributes.sanitized || attributes.calls_returns_twice || attributes.has_unknown_keyword {
        return;
    }
    for _ in 0..ROUNDS {
        let (most, tell) = (editor.room(), |slot| editor.edits.push((slot, None)));
        if !editor.promotion.promote(editor.function, editor.cfg, most, tell) {
            break;
        }
    }
}
