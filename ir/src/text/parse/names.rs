//! The table from a function's local names and numbers to its values.

use cranelift_entity::packed_option::PackedOption;

use crate::Value;
use crate::text::Span;
use crate::text::name::{Form, Name};
use crate::text::name_table::NameTable;

/// What each name and number means.
#[derive(Debug, Default)]
pub(super) struct Names {
    dense: Vec<PackedOption<Value>>,
    /// Numbers from here on are among the `others`, so that a gap costs nothing.
    dense_limit: u32,
    others: NameTable<Value>,
}

impl Names {
    /// Empties the table, for an item of `len` bytes.
    pub fn clear(&mut self, len: u32) {
        self.others.clear();
        self.dense.clear();
        self.dense.shrink_to(1 << 19);
        self.dense_limit = len / 4 + 16;
    }

    /// The value of a name that is written in `text`, which becomes `fresh` if it had none.
    #[inline(always)]
    pub fn get_or(&mut self, text: &[u8], name: Name, fresh: Value) -> Value {
        if let Form::Number(number) = name.form
            && let Some(slot) = self.dense.get_mut(number as usize)
        {
            let value = slot.expand().unwrap_or(fresh);
            *slot = value.into();
            return value;
        }
        self.other_or(text, name.span, name.form, fresh)
    }

    /// The name comes in parts, which travel in registers.
    #[inline(never)]
    fn other_or(&mut self, text: &[u8], span: Span, form: Form, fresh: Value) -> Value {
        match form {
            Form::Number(number) if number < self.dense_limit => {
                self.dense.resize((number + 64).min(self.dense_limit) as usize, None.into());
                self.dense[number as usize] = fresh.into();
                fresh
            }
            _ => self.others.get_or(text, Name { span, form }, fresh),
        }
    }
}
