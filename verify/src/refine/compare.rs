//! Whether one run of the second function is allowed by one run of the first.

use castopt_ir::{Float, FloatFormat, Function, Scalar, Type};

use super::Outcome;
use crate::interpret::{Behaviour, Byte, Call, Cause, Outside};
use crate::lane::{self, Lane, Tag};
use crate::shape;

/// The first point at which two runs part.
#[derive(Clone, Copy, Debug)]
pub(super) enum Difference {
    /// At the call with this index, which one of them may not make.
    Call(usize),
    /// In the memory that this call can read.
    MemoryAtCall(usize),
    End,
    /// In the byte left at this address.
    Memory(u64),
}

/// How strictly runs are compared.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Comparison {
    /// Whether each NaN has the bits that were chosen for it, and does not stand for all.
    pub exact_nans: bool,
    /// Whether a pointer must reach all that the first function's does.
    pub provenance: bool,
}

impl Comparison {
    /// Both runs have ended with a result or with undefined behaviour.
    pub fn difference(self, before: &Behaviour, after: &Behaviour) -> Option<Difference> {
        // A call may never return, so those before undefined behaviour must still be made.
        for (index, call) in before.calls.iter().enumerate() {
            let Some(other) = after.calls.get(index).filter(|other| self.same_call(call, other))
            else {
                return Some(Difference::Call(index));
            };
            if let (Some((outside, locals)), Some((other_outside, other_locals))) =
                (&call.memory, &other.memory)
            {
                let mut locals = locals.iter().zip(other_locals);
                if self.memory(outside, other_outside).is_some()
                    || !locals.all(|(&a, &b)| self.byte(a, b))
                {
                    return Some(Difference::MemoryAtCall(index));
                }
            }
        }
        let result = before.end.as_ref().ok()?;
        match &after.end {
            _ if after.calls.len() > before.calls.len() => {
                Some(Difference::Call(before.calls.len()))
            }
            Ok(other) if self.lanes(result, other) => {
                self.memory(&before.memory, &after.memory).map(Difference::Memory)
            }
            _ => Some(Difference::End),
        }
    }

    fn same_call(self, before: &Call, after: &Call) -> bool {
        let same_types = |a: &[Type], b: &[Type]| {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a.matches(*b))
        };
        let mut operands = before.operands.iter().zip(&after.operands);
        before.operands.len() == after.operands.len()
            && operands.all(|(a, b)| same_types(&a.0, &b.0) && self.lanes(&a.1, &b.1))
    }

    fn memory(self, before: &Outside, after: &Outside) -> Option<u64> {
        // Mostly so, and far quicker to see than byte by byte.
        if before.written == after.written {
            return None;
        }
        let mut written = before.written.keys().chain(after.written.keys()).copied();
        written.find(|&address| !self.byte(before.byte(address), after.byte(address)))
    }

    fn byte(self, before: Byte, after: Byte) -> bool {
        self.lane(&before.lane(), &after.lane())
    }

    fn lanes(self, before: &[Lane], after: &[Lane]) -> bool {
        before.iter().zip(after).all(|(before, after)| self.lane(before, after))
    }

    fn lane(self, before: &Lane, after: &Lane) -> bool {
        match (&before.scalar, &after.scalar) {
            (Scalar::Poison, _) => true,
            (Scalar::Undef, other) => *other != Scalar::Poison,
            (Scalar::Float(a), Scalar::Float(b)) if are_one_double(*a, *b) => true,
            (Scalar::Float(a), Scalar::Float(b)) if a.is_nan() && b.is_nan() => {
                let freedom = if self.exact_nans { Tag::None } else { after.tag };
                match before.tag {
                    _ if b.is_signalling() && !a.is_signalling() => false,
                    Tag::AnyNan => true,
                    Tag::AnyPayload => freedom != Tag::AnyNan && a.is_negative() == b.is_negative(),
                    _ => freedom == Tag::None && a == b,
                }
            }
            (Scalar::Float(_), Scalar::Float(b)) if before.tag == Tag::AnyZero => b.is_zero(),
            (Scalar::Int(a), Scalar::Int(b)) => {
                let is_bound = matches!(after.tag, Tag::Argument(_) | Tag::Local(_) | Tag::Lost);
                let same_object = before.tag == after.tag
                    || matches!(
                        (before.tag, after.tag),
                        (Tag::Lost, _) | (Tag::Local(_), Tag::Local(_))
                    );
                a == b && (same_object || !is_bound || !self.provenance)
            }
            (a, b) => a == b,
        }
    }
}

/// What a run of `function` does at the point of difference.
pub(super) fn describe(function: &Function, run: &Behaviour, difference: Difference) -> Outcome {
    let byte = |byte: Byte| match byte {
        Byte::Defined(bits, _) => format!("{bits:#04x}"),
        _ => byte.lane().scalar.to_string(),
    };
    let (text, at) = match (difference, &run.end) {
        (Difference::Call(index) | Difference::MemoryAtCall(index), _)
            if index < run.calls.len() =>
        {
            let call = &run.calls[index];
            let arguments =
                call.operands[1..].iter().map(|(types, lanes)| lane::show(types, lanes));
            let (callee, arguments) = (&call.callee, arguments.collect::<Vec<_>>().join(", "));
            let memory = matches!(difference, Difference::MemoryAtCall(_));
            let memory =
                if memory { " with memory that the other's call does not see" } else { "" };
            (format!("calls {callee}({arguments}) as call {}{memory}", index + 1), None)
        }
        (Difference::Memory(address), _) => {
            (format!("leaves {} at address {address:#x}", byte(run.memory.byte(address))), None)
        }
        (_, Ok(lanes)) if lanes.is_empty() => ("returns".to_owned(), None),
        (_, Ok(lanes)) => {
            let types = shape::lane_types(function, function.result_type()).unwrap_or_default();
            (format!("returns {}", lane::show(&types, lanes)), None)
        }
        (_, Err(halt)) => {
            let verb = if matches!(halt.cause, Cause::Undefined(_)) { "has" } else { "is" };
            (format!("{verb} {halt}"), (halt.function == 0).then_some(halt.at))
        }
    };
    Outcome { text, at }
}

/// Whether two `ppc_fp128` differ only in the sign of a second double that is zero. LLVM's constant
/// folder and its generated code disagree on that sign.
fn are_one_double(a: Float, b: Float) -> bool {
    let unsigned = |x: Float| x.bits() & u128::MAX >> 1;
    a.format() == FloatFormat::PpcFp128 && unsigned(a) == unsigned(b) && unsigned(a) >> 64 == 0
}
