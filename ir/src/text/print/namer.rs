//! Single values and instructions as text, for messages.

use super::numbering::Numbering;
use super::writer::Writer;
use crate::{Function, Type, Value};

/// Spells the values of one function, removed and new ones included.
///
/// A value keeps the name or number that it has in the text. New ones are named as in the output
/// if that keeps the numbers, as it does from LLVM 19 on, and otherwise get higher numbers.
#[derive(Debug)]
pub struct Namer<'f> {
    function: &'f Function,
    numbering: Numbering,
}

impl Function {
    /// Names the values, which takes one pass over them.
    pub fn namer(&self) -> Namer<'_> {
        Namer { function: self, numbering: Numbering::for_messages(self) }
    }
}

impl Namer<'_> {
    fn text(&self, write: impl FnOnce(&mut Writer)) -> String {
        let mut out = Vec::new();
        write(&mut Writer { out: &mut out, function: self.function, numbering: &self.numbering });
        String::from_utf8_lossy(&out).into_owned()
    }

    /// An instruction on one line, such as `%b = zext i8 %a to i32`. A removed one keeps the
    /// operands that it last had, though they may have been replaced since.
    pub fn inst(&self, inst: Value) -> String {
        self.text(|writer| writer.inst(inst, b" "))
    }

    /// A value as an operand, such as `%a` or `255`.
    pub fn value(&self, value: Value) -> String {
        let is_constant = self.function.constant(value).is_some();
        self.text(|writer| if is_constant { writer.value(value) } else { writer.name(value) })
    }

    /// A type.
    pub fn ty(&self, ty: Type) -> String {
        self.function.types.spell(ty)
    }
}
