//! Writes a variable's location over the values that are left.

use smallvec::SmallVec;

use super::Planner;
use super::record::{ARGUMENT, Expression, Form, Location, Operand, Record};
use crate::Value;
use crate::debug::salvage::Step;

/// Longer expressions and lists cost more than a variable is worth.
const OPERATIONS: usize = 128;
const ARGUMENTS: usize = 16;

/// The new text of a location.
#[derive(Clone, Default)]
pub(super) struct Rewritten {
    pub operands: Vec<u8>,
    /// `None` if it stays.
    pub expression: Option<Vec<u8>>,
    pub reads: SmallVec<[Value; 2]>,
}

impl Planner<'_> {
    /// A location that says that the variable is not known.
    pub(super) fn poisoned(&self, record: &Record, location: &Location) -> Rewritten {
        self.list(&location.operands, location.is_list, |operand, out| match operand.value {
            Some(value) => {
                self.writer(out).ty(self.function.ty(value));
                out.extend_from_slice(b" poison");
            }
            None => self.writer(out).copy(record.index, operand.span),
        })
    }

    /// The same location over what is left, if there is one.
    pub(super) fn rewrite(
        &self,
        record: &Record,
        location: &Location,
        form: Form,
    ) -> Option<Rewritten> {
        self.renamed(record, location).or_else(|| self.computed(record, location, form))
    }

    /// The location of a variable that has just been stored. A register that holds an `i1` may
    /// have anything in the rest of its byte.
    pub(super) fn rewrite_stored(&self, record: &Record, stored: Value) -> Option<Rewritten> {
        let operand = Operand { span: record.location.span, value: Some(stored) };
        let location = &Location { operands: [operand].into_iter().collect(), ..record.location };
        let function = self.function;
        if function.ty(stored).width().is_multiple_of(8) || function.constant(stored).is_some() {
            return self.rewrite(record, location, Form::Value);
        }
        self.computed(record, location, Form::Value)
    }

    /// The location with the same expression, over values that have the same bits.
    fn renamed(&self, record: &Record, location: &Location) -> Option<Rewritten> {
        let (function, mut operands) = (self.function, location.operands.clone());
        let is_plain =
            || Expression::read(self.text(), location.expression).is_some_and(|it| it.is_plain());
        for value in operands.iter_mut().filter_map(|operand| operand.value.as_mut()) {
            let old = function.ty(*value);
            *value = function.same_bits(*value)?;
            // An expression cannot compute with a float or vector register.
            let new = function.ty(*value);
            (new == old || !new.is_float() && !new.is_vector() || is_plain()).then_some(())?;
        }
        Some(self.operands(record, &operands, location.is_list))
    }

    /// The location with steps that compute its values.
    fn computed(&self, record: &Record, location: &Location, form: Form) -> Option<Rewritten> {
        let old = Expression::read(self.text(), location.expression)?;
        let (mut operands, mut operations) = (SmallVec::<[Operand; 4]>::new(), Vec::new());
        let mut argument = |operand: Operand| {
            let is_same = |other: &Operand| match operand.value {
                Some(value) => other.value == Some(value),
                None => other.value.is_none() && other.span == operand.span,
            };
            let index = operands.iter().position(is_same).unwrap_or_else(|| {
                operands.push(operand);
                operands.len() - 1
            });
            format!("DW_OP_LLVM_arg, {index}").into_bytes()
        };
        let mut all_steps = Vec::new();
        for operation in &old.body {
            if operations.len() > OPERATIONS {
                return None;
            } else if operation[0] != ARGUMENT {
                operations.push(operation.join(&b", "[..]));
                continue;
            }
            let index: usize = str::from_utf8(operation.get(1)?).ok()?.parse().ok()?;
            let operand = *location.operands.get(index)?;
            let Some(value) = operand.value else {
                operations.push(argument(operand));
                continue;
            };
            let steps = self.function.salvage(value, old.is_plain() && form != Form::Declare)?;
            all_steps.extend_from_slice(&steps);
            operations.extend(steps.into_iter().map(|step| match step {
                Step::Push(value) => argument(Operand { value: Some(value), ..operand }),
                Step::Constant(constant) => format!("DW_OP_constu, {constant}").into_bytes(),
                Step::Convert(bits) => {
                    format!("DW_OP_LLVM_convert, {bits}, DW_ATE_signed").into_bytes()
                }
                Step::Op(name) => format!("DW_OP_{name}").into_bytes(),
            }));
        }
        // A sole value that is pushed first goes without saying.
        let is_list = operations[1..].iter().any(|operation| operation.starts_with(ARGUMENT))
            || !operations[0].starts_with(ARGUMENT);
        if !is_list {
            operations.remove(0);
        }
        // Without `stack_value`, an expression gives an address.
        let is_value = form != Form::Declare && (old.is_stack_value || old.is_plain());
        let is_address = form == Form::Declare || old.body.last()?[0] == b"DW_OP_deref";
        let is_allowed =
            if is_list { is_value && form == Form::Value } else { is_value || is_address };
        let is_short = operations.len() <= OPERATIONS && operands.len() <= ARGUMENTS;
        if !is_allowed || !is_short || !self.function.can_be_lowered(&all_steps) {
            return None;
        }
        operations.extend((is_value || old.is_stack_value).then(|| b"DW_OP_stack_value".to_vec()));
        operations.extend(old.fragment.map(|fragment| fragment.join(&b", "[..])));
        let expression = [b"!DIExpression(", &operations.join(&b", "[..])[..], b")"].concat();
        Some(Rewritten {
            expression: Some(expression),
            ..self.operands(record, &operands, is_list)
        })
    }

    fn operands(&self, record: &Record, operands: &[Operand], is_list: bool) -> Rewritten {
        let list = self.list(operands, is_list, |operand, out| match operand.value {
            Some(value) => self.writer(out).typed(value),
            None => self.writer(out).copy(record.index, operand.span),
        });
        Rewritten { reads: operands.iter().filter_map(|operand| operand.value).collect(), ..list }
    }

    fn list(
        &self,
        operands: &[Operand],
        is_list: bool,
        write: impl Fn(&Operand, &mut Vec<u8>),
    ) -> Rewritten {
        let mut out = if is_list { b"!DIArgList(".to_vec() } else { Vec::new() };
        for (index, operand) in operands.iter().enumerate() {
            out.extend_from_slice(if index > 0 { b", " } else { b"" });
            write(operand, &mut out);
        }
        out.extend(is_list.then_some(b')'));
        Rewritten { operands: out, ..Rewritten::default() }
    }
}
