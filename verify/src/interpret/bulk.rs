//! `llvm.memcpy`, `llvm.memmove` and `llvm.memset`.

use castopt_ir::eval::Stop;
use castopt_ir::{Function, Int, Type};

use super::bytes::{Byte, to_bytes};
use super::memory::{Reach, Region};
use super::{BAD_POINTER, Cause, State};
use crate::lane::Lane;
use crate::shape;

/// The most bytes that one call may write.
const MAX_LENGTH: u64 = 1 << 24;

/// Where the bytes come from.
#[derive(Clone, Copy, Debug)]
pub(super) enum Bulk {
    Copy { source: Reach, may_overlap: bool },
    Fill,
}

impl State<'_> {
    /// Writes the bytes that `operands` name, and counts a step for each eight.
    pub(super) fn bulk(
        &mut self,
        function: &Function,
        (bulk, target): (Bulk, Reach),
        operands: &[&[Lane]],
        halt: impl Fn(Stop) -> Cause,
    ) -> Result<(), Cause> {
        let length = self.require_defined(function, operands[2], "the length is poison or undef");
        let length = length.map_err(&halt)?[0].scalar.int().and_then(Int::to_u64);
        let length = length.unwrap_or(u64::MAX);
        if length == 0 {
            return Ok(());
        }
        let to = self.region(function, operands[0], target, length).map_err(&halt)?;
        let from = match bulk {
            Bulk::Copy { source, may_overlap } => {
                let from = self.region(function, operands[1], source, length).map_err(&halt)?;
                if !may_overlap && (1..length).contains(&from.start.abs_diff(to.start)) {
                    return Err(Cause::Undefined("the two runs of a `memcpy` overlap"));
                }
                Some(from)
            }
            Bulk::Fill => None,
        };
        self.fuel = self.fuel.checked_sub(length / 8).ok_or(Cause::Limit("steps"))?;
        if length > MAX_LENGTH {
            return Err(Cause::Limit("memory"));
        }
        let bytes: Vec<Byte> = match from {
            Some(from) => (0..length).map(|offset| self.memory.read(from, offset)).collect(),
            None => vec![self.filling(function, operands[1]).map_err(&halt)?; length as usize],
        };
        let poison = bytes.iter().filter(|&&byte| byte == Byte::Poison).count();
        let is_mixed = matches!(length, 2 | 4 | 8) && (1..bytes.len()).contains(&poison);
        self.memory.poison.mixed_copies += u64::from(is_mixed);
        self.memory.write(to, 0, bytes).map_err(halt)
    }

    fn region(
        &mut self,
        function: &Function,
        pointer: &[Lane],
        reach: Reach,
        length: u64,
    ) -> Result<Region, Stop> {
        let pointer = self.require_defined(function, pointer, BAD_POINTER)?;
        self.memory.locate(shape::layout(function), &pointer[0], reach, length, 1)
    }

    fn filling(&mut self, function: &Function, value: &[Lane]) -> Result<Byte, Stop> {
        // Memory holds one value, where each load might have seen another.
        self.choices.incomplete |= value[0].is_deferred();
        let value = self.recompute(function, value)?;
        to_bytes(shape::layout(function), Type::I8, &value)?.next().ok_or(Stop::Unknown)
    }
}
