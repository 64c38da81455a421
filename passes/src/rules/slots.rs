//! Stack slots that need not be in memory.

use crate::engine::Editor;

/// Turns the private slots that are only loaded and stored whole into SSA values.
pub fn promote_slots(editor: &mut Editor) {
    // A sanitizer checks the accesses, and after `longjmp` a slot has its latest value.
    let attributes = &editor.function.attributes;
    if attributes.sanitized || attributes.calls_returns_twice || attributes.has_unknown_keyword {
        return;
    }
    let (most, tell) = (editor.room(), |slot| editor.edits.push((slot, None)));
    editor.promotion.promote(editor.function, editor.cfg, most, tell);
}
