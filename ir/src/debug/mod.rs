//! What a pass can say about removed values, so that a debugger still shows the variables.
//!
//! Debug uses are no operands, and a pass never sees them. The printer describes a value that is
//! gone by the removed instructions that computed it; these notes cover what that cannot.

pub(crate) mod salvage;

use rustc_hash::FxHashMap;

use crate::{Block, Function, Op, Value};

/// What is known of a value besides its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Note {
    /// It is this cast of another value.
    Cast(Op, Value),
    /// It is no longer what its debug uses meant.
    Spoiled,
}

/// The notes on one function.
#[derive(Clone, Debug, Default)]
pub(crate) struct DebugNotes {
    /// Whether the function may have debug uses. If not, no notes are kept.
    pub is_wanted: bool,
    /// Whether stack slots have been promoted to values.
    pub has_promoted: bool,
    values: FxHashMap<Value, Note>,
    /// A stack slot, a block, and what the slot holds at the start of that block.
    pub slots: Vec<(Value, Block, Value)>,
}

impl DebugNotes {
    pub fn make_room(&mut self, values: usize) {
        self.values.reserve(if self.is_wanted { values } else { 0 });
    }
}

impl Function {
    /// Says that `old` equals the `cast` of `new` to its type, wherever `old` is defined. Debug
    /// uses need this only if `old` is removed, is not replaced, and is a phi, a load or a call.
    pub fn describe(&mut self, old: Value, cast: Op, new: Value) {
        if self.debug.is_wanted {
            self.debug.values.entry(old).or_insert(Note::Cast(cast, new));
        }
    }

    /// Says that an edit or a replacement has changed bits of a value that no user reads. Its
    /// debug uses become poison, and so do those that would be described by it.
    pub fn spoil(&mut self, value: Value) {
        if self.debug.is_wanted {
            self.debug.values.insert(value, Note::Spoiled);
        }
    }

    /// Says that a stack slot whose stores are removed holds `value` from the start of `block`.
    /// The variable that is declared in the slot follows the stores by itself.
    pub fn describe_slot(&mut self, alloca: Value, block: Block, value: Value) {
        if self.debug.is_wanted {
            self.debug.has_promoted = true;
            self.debug.slots.push((alloca, block, value));
        }
    }

    /// What a debug use of `value` can name as it is, unless that is gone or spoiled.
    pub(crate) fn survivor(&self, mut value: Value) -> Option<Value> {
        while self.debug.values.get(&value) != Some(&Note::Spoiled) {
            match self.nodes[value].alias.expand() {
                Some(next) => value = next,
                None => return (!self.is_gone(value)).then_some(value),
            }
        }
        None
    }
}
