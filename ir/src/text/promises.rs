//! What attributes and attachments promise of values, in full, for those who check a function.

use super::Data;
use crate::{Constant, Format, Function, Int, Marks, Op, Range, Type, Value};

/// What is promised of a value, or of each of its lanes.
///
/// Breaking `ranges`, `nonnull`, `align` or `nofpclass` gives poison. Breaking any other is
/// undefined behaviour.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Promise {
    /// It is neither poison nor undef. Being dereferenceable, even "or null", implies this.
    pub noundef: bool,
    /// It lies in some range of each list. A range from a number to itself is empty.
    pub ranges: Vec<Vec<Range>>,
    /// It is not null.
    pub nonnull: bool,
    /// Its address is a multiple of this, unless this is zero.
    pub align: u64,
    /// This many bytes can be read through it.
    pub dereferenceable: u64,
    /// As many, unless it is null.
    pub dereferenceable_or_null: u64,
    /// The [classes](crate::Float::class) that it is not in, one in each bit.
    pub nofpclass: u32,
}

impl Promise {
    /// Whether nothing is promised.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Whether an integer keeps to the ranges.
    pub fn admits(&self, x: &Int) -> bool {
        let holds = |Range { low, high }: &Range| {
            low.width() != x.width() || (x - low).compare(&(high - low), false).is_lt()
        };
        self.ranges.iter().all(|ranges| ranges.iter().any(holds))
    }

    /// Adds what `other` promises.
    fn join(&mut self, other: &Self) {
        self.noundef |= other.noundef;
        self.ranges.extend_from_slice(&other.ranges);
        self.nonnull |= other.nonnull;
        self.align = self.align.max(other.align);
        self.dereferenceable = self.dereferenceable.max(other.dereferenceable);
        self.dereferenceable_or_null =
            self.dereferenceable_or_null.max(other.dereferenceable_or_null);
        self.nofpclass |= other.nofpclass;
    }

    /// Adds what the IR itself has noted, which is all there is for what was never text.
    fn note(&mut self, marks: Marks, range: Option<&Range>) {
        self.noundef |= marks.contains(Marks::NOUNDEF);
        if self.ranges.is_empty() {
            self.ranges.extend(range.map(|range| vec![range.clone()]));
        }
    }
}

/// What is promised of a function, or of one call.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Contract {
    /// Of the result.
    pub result: Promise,
    /// Of each parameter or argument.
    pub params: Vec<Promise>,
    /// To return is undefined behaviour.
    pub noreturn: bool,
}

/// A function's header: its contract, and the types of its result and then of its parameters.
pub(crate) type Header = (Contract, Vec<Type>);

impl Function {
    /// What the function's own header promises; `None` if that cannot be read.
    pub fn contract(&self) -> Option<Contract> {
        let mut contract = match Data::of(self) {
            Some(data) => data.header(self.name())?.0.clone(),
            None => Contract::default(),
        };
        contract.params.resize(self.params().len(), Promise::default());
        for (promise, &param) in contract.params.iter_mut().zip(self.params()) {
            promise.note(self.marks(param), self.range(param));
        }
        contract.result.note(self.attributes.result_marks, self.attributes.result_range.as_ref());
        Some(contract)
    }

    /// What is promised of the result and the arguments of an instruction: by its attachments, and
    /// for a call or intrinsic by its attributes and its callee's. `None` if that cannot be read.
    pub fn contract_of(&self, inst: Value) -> Option<Contract> {
        let mut contract = Contract::default();
        let format = self.op(inst).format();
        let is_call = matches!(format, Format::Call | Format::Intrinsic);
        if let Some(data) = Data::of(self).filter(|_| is_call || format == Format::Load) {
            if let Some(own) = self.definition(inst).filter(|_| is_call) {
                contract = data.parse_at(Some(self), own.span.start as usize, |parser| {
                    parser.call_contract(data.heads())
                })?;
            }
            for attachment in self.attachments(inst) {
                data.add_attachment(self, attachment, &mut contract.result)?;
            }
            if let Some(declared) = self.declared_contract(data, inst) {
                contract.params.resize(self.call_args(inst).len(), Promise::default());
                contract
                    .params
                    .iter_mut()
                    .zip(&declared.params)
                    .for_each(|(own, its)| own.join(its));
                contract.result.join(&declared.result);
                contract.noreturn |= declared.noreturn;
            }
        }
        contract.result.note(self.marks(inst), self.range(inst));
        Some(contract)
    }

    /// The contract of the function that `call` names, if the call fits its type.
    fn declared_contract<'a>(&self, data: Data<'a>, call: Value) -> Option<&'a Contract> {
        let is_plain = matches!(self.op(call), Op::Call | Op::Invoke);
        let callee = self.operands(call).first().filter(|_| is_plain)?;
        let &Constant::Symbol(name) = self.constant(*callee)? else { return None };
        let (contract, declared) = data.header(self.text(name))?;
        let mut own =
            [call].into_iter().chain(self.call_args(call).iter().copied()).map(|x| self.ty(x));
        // Compound types are numbered apart in each function.
        let fits = |its: &Type| {
            own.next().is_some_and(|own| {
                own.matches(*its) || own.compound_id().and(its.compound_id()).is_some()
            })
        };
        declared.iter().all(fits).then_some(contract)
    }
}
