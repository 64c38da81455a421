//! Describes a value that is gone as a DWARF expression over those that are left.
//!
//! DWARF computes in one *generic type*, which is as wide as an address, and a register may hold
//! anything above the bits of a narrower value. So each step says what it needs of the high bits.

use smallvec::SmallVec;

use super::Note;
use crate::{Constant, Dialect, Function, Op, Scalar, Stride, Type, Value};

/// How many values one description may look at.
const STEPS: u32 = 96;

/// The first LLVM that has compares in a `DIExpression`.
const COMPARES: Dialect = Dialect(17);

/// An operation of DWARF's stack machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Step {
    /// Pushes a value that is still computed.
    Push(Value),
    Constant(u64),
    /// An operation without operands, by its name after `DW_OP_`.
    Op(&'static str),
    /// Converts to the signed type of this many bits.
    Convert(u32),
}

/// What stands above the bits of a value, in the generic type.
#[derive(Clone, Copy, PartialEq, Eq)]
enum High {
    Any,
    Zeros,
    Signs,
}

impl Function {
    /// A value that is left and has just the bits of `value`, though perhaps in another type.
    pub(crate) fn same_bits(&self, mut value: Value) -> Option<Value> {
        for _ in 0..STEPS {
            if let Some(survivor) = self.survivor(value) {
                return Some(survivor);
            }
            value = match (self.debug.values.get(&value), self.nodes[value].alias.expand()) {
                (Some(Note::Spoiled), _) => return None,
                (Some(&Note::Cast(op, source)), _) => self.keeps_bits(op, source, value)?,
                (None, Some(alias)) => alias,
                (None, None) => {
                    self.keeps_bits(self.op(value), *self.operands(value).first()?, value)?
                }
            };
        }
        None
    }

    /// `source`, if `op` makes `result` of it without changing a bit.
    fn keeps_bits(&self, op: Op, source: Value, result: Value) -> Option<Value> {
        let (from, to, layout) = (self.ty(source), self.ty(result), self.layout.as_ref());
        let keeps = match op {
            Op::Freeze => true,
            // A big-endian register need not hold lanes in the order of memory.
            Op::BitCast => from.same_shape(to) || layout.is_some_and(|it| !it.is_big_endian()),
            Op::PtrToInt | Op::IntToPtr => layout?.bits(from)? == layout?.bits(to)?,
            _ => false,
        };
        keeps.then_some(source)
    }

    /// The steps that compute an integer or a pointer, with zeros above it. At least one of them
    /// pushes a value, since LLVM wants a location. Unless `is_last`, other operations follow, so
    /// the result is of the generic type.
    pub(crate) fn salvage(&self, value: Value, is_last: bool) -> Option<SmallVec<[Step; 32]>> {
        let (generic, steps) = (self.generic_bits(), SmallVec::new());
        let mut salvage = Salvage { function: self, generic, steps, budget: STEPS, inlines: true };
        salvage.push(value, High::Zeros)?;
        if !salvage.steps.iter().any(|step| matches!(step, Step::Push(_))) {
            salvage = Salvage { steps: SmallVec::new(), budget: STEPS, inlines: false, ..salvage };
            salvage.push(value, High::Zeros)?;
        }
        Some(if is_last && salvage.may_meet_types() { salvage.typed() } else { salvage.steps })
    }

    /// Whether LLVM turns these steps into the right DWARF. Once it has met a value that is in a
    /// part of a register, it masks every later whole register to that part too.
    pub(crate) fn can_be_lowered(&self, steps: &[Step]) -> bool {
        self.whole_registers(steps).is_sorted_by(|earlier, later| earlier >= later)
    }

    /// For each value that is pushed, whether it fills the generic type.
    fn whole_registers(&self, steps: &[Step]) -> impl Iterator<Item = bool> {
        steps.iter().filter_map(|step| {
            let Step::Push(value) = *step else { return None };
            Some(self.ty(value).is_ptr() || self.ty(value).width() >= self.generic_bits())
        })
    }

    /// The bits in the generic type; the least that is likely, if the target is not known.
    fn generic_bits(&self) -> u32 {
        self.layout.as_ref().map_or(32, |layout| layout.pointer(0).bits.min(64))
    }
}

struct Salvage<'f> {
    function: &'f Function,
    /// The generic type has at least this many bits.
    generic: u32,
    steps: SmallVec<[Step; 32]>,
    budget: u32,
    /// Whether constants are written into the expression.
    inlines: bool,
}

fn low_mask(width: u32) -> u64 {
    u64::MAX >> (64 - width)
}

impl Salvage<'_> {
    /// The width of a scalar integer or pointer that the generic type can hold.
    fn width(&self, value: Value) -> Option<u32> {
        let ty: Type = self.function.ty(value);
        let width = match (ty.address_space(), &self.function.layout) {
            (Some(space), Some(layout)) => layout.pointer(space).bits,
            _ => ty.is_int().then(|| ty.width())?,
        };
        (!ty.is_vector() && width <= self.generic).then_some(width)
    }

    /// Whether the back end may describe a pushed value by a conversion of a wider one, as it does
    /// for what is truncated or held in a wider register. The result has a type, which a debugger
    /// refuses to combine with the generic one.
    fn may_meet_types(&self) -> bool {
        let function = self.function;
        let is_narrowed = |value| match function.op(value) {
            Op::Param => self.width(value).is_some_and(|width| width < 32),
            op => op == Op::Trunc || function.ty(value).is_bool(),
        };
        self.steps.iter().any(|step| matches!(*step, Step::Push(value) if is_narrowed(value)))
    }

    /// The same steps in a signed type as wide as the generic one.
    fn typed(&self) -> SmallVec<[Step; 32]> {
        let steps = self.steps.iter().flat_map(|&step| {
            let is_generic = match step {
                Step::Op(name) => matches!(name, "eq" | "ne" | "lt" | "le" | "gt" | "ge"),
                _ => true,
            };
            std::iter::once(step).chain(is_generic.then_some(Step::Convert(self.generic)))
        });
        steps.collect()
    }

    fn op(&mut self, name: &'static str) {
        self.steps.push(Step::Op(name));
    }

    fn op_with(&mut self, name: &'static str, constant: u64) {
        self.steps.extend([Step::Constant(constant), Step::Op(name)]);
    }

    /// Changes what stands above the low `width` bits of the top of the stack.
    fn extend(&mut self, width: u32, has: High, wanted: High) {
        if wanted == High::Any || wanted == has || width == 64 {
            return;
        }
        if has != High::Zeros {
            self.op_with("and", low_mask(width));
        }
        // Unlike two shifts, this is right in a generic type of any width.
        if wanted == High::Signs {
            self.op_with("xor", 1 << (width - 1));
            self.op_with("minus", 1 << (width - 1));
        }
    }

    fn push(&mut self, value: Value, wanted: High) -> Option<()> {
        self.budget = self.budget.checked_sub(1)?;
        let (function, width) = (self.function, self.width(value)?);
        let has = match function.survivor(value) {
            Some(survivor) => self.leaf(survivor, wanted)?,
            None => self.rebuild(value, wanted)?,
        };
        self.extend(width, has, wanted);
        Some(())
    }

    fn leaf(&mut self, value: Value, wanted: High) -> Option<High> {
        let is_signed = wanted == High::Signs;
        match self.function.constant(value) {
            Some(Constant::Splat(Scalar::Poison | Scalar::Undef)) => return None,
            Some(Constant::Splat(Scalar::Int(int))) if self.inlines => {
                self.steps.push(Step::Constant(int.resize(64, is_signed).to_u64()?));
                return Some(wanted);
            }
            _ => self.steps.push(Step::Push(value)),
        }
        Some(High::Any)
    }

    /// Computes a value that is gone: as a note says, or as its replacement, or as it was.
    fn rebuild(&mut self, value: Value, wanted: High) -> Option<High> {
        let (function, start) = (self.function, self.steps.len());
        let other_way =
            match (function.debug.values.get(&value), function.nodes[value].alias.expand()) {
                (Some(Note::Spoiled), _) => return None,
                (Some(&Note::Cast(op, source)), _) => self.cast(op, source, value),
                (None, Some(alias)) => self.push(alias, wanted).map(|()| wanted),
                (None, None) => None,
            };
        other_way.or_else(|| {
            self.steps.truncate(start);
            self.inst(value, wanted)
        })
    }

    fn cast(&mut self, op: Op, source: Value, result: Value) -> Option<High> {
        let high = match op {
            Op::SExt => High::Signs,
            Op::ZExt | Op::PtrToInt | Op::IntToPtr
                if self.width(source)? < self.width(result)? =>
            {
                High::Zeros
            }
            Op::Trunc | Op::PtrToInt | Op::IntToPtr | Op::BitCast | Op::Freeze => High::Any,
            _ => return None,
        };
        self.push(source, high).map(|()| high)
    }

    fn inst(&mut self, inst: Value, wanted: High) -> Option<High> {
        use High::{Any, Signs, Zeros};
        let (op, operands) = (self.function.op(inst), self.function.operands(inst));
        // DWARF's division is signed.
        let is_narrow = self.width(inst)? < self.generic;
        let (name, left, right) = match (op, operands) {
            (Op::GetElementPtr, _) => return self.address(inst),
            (Op::Select, &[condition, a, b]) => return self.select(condition, a, b),
            (Op::ICmp, &[a, b]) => return self.compare(inst, a, b),
            (Op::SRem, &[a, b]) => return self.remainder(a, b),
            (_, &[source]) => return self.cast(op, source, inst),
            (Op::Add, _) => ("plus", Any, Any),
            (Op::Sub, _) => ("minus", Any, Any),
            (Op::Mul, _) => ("mul", Any, Any),
            (Op::And, _) => ("and", wanted, wanted),
            (Op::Or, _) => ("or", wanted, wanted),
            (Op::Xor, _) => ("xor", wanted, wanted),
            (Op::Shl, _) => ("shl", Any, Zeros),
            (Op::LShr, _) => ("shr", Zeros, Zeros),
            (Op::AShr, _) => ("shra", Signs, Zeros),
            (Op::SDiv, _) => ("div", Signs, Signs),
            (Op::UDiv, _) if is_narrow => ("div", Zeros, Zeros),
            (Op::URem, _) if is_narrow => ("mod", Zeros, Zeros),
            _ => return None,
        };
        let start = self.steps.len();
        self.push(operands[0], if op == Op::And && wanted == Zeros { Any } else { left })?;
        let middle = self.steps.len();
        self.push(operands[1], right)?;
        self.put_widest_first(start, middle, op.is_commutative());
        self.op(name);
        Some(left)
    }

    /// Computes the two operands that start at these steps in the other order, if the second
    /// starts with a whole register or the first has no value. See [`Function::can_be_lowered`].
    fn put_widest_first(&mut self, first: usize, second: usize, commutes: bool) {
        let [a, b] = [&self.steps[first..second], &self.steps[second..]]
            .map(|steps| self.function.whole_registers(steps).next());
        if a < b && (commutes || a.is_some()) {
            self.steps[first..].rotate_left(second - first);
            self.steps.extend((!commutes).then_some(Step::Op("swap")));
        }
    }

    /// `a - a / b * b`, since debuggers disagree on `mod` of a negative number.
    fn remainder(&mut self, a: Value, b: Value) -> Option<High> {
        self.push(a, High::Signs)?;
        self.op("dup");
        for name in ["div", "mul"] {
            self.push(b, High::Signs)?;
            self.op(name);
        }
        self.op("minus");
        Some(High::Signs)
    }

    /// `b + (a - b) * condition`.
    fn select(&mut self, condition: Value, a: Value, b: Value) -> Option<High> {
        self.push(b, High::Any)?;
        self.push(a, High::Any)?;
        self.op("over");
        self.op("minus");
        self.push(condition, High::Zeros)?;
        self.op("mul");
        self.op("plus");
        Some(High::Any)
    }

    fn compare(&mut self, inst: Value, a: Value, b: Value) -> Option<High> {
        let predicate = self.function.inst(inst).predicate()?.keyword();
        let (sign, name) = predicate.split_at(predicate.len() - 2);
        let width = self.width(a).filter(|_| self.function.dialect >= COMPARES)?;
        let mut starts = [0; 2];
        for (operand, start) in [a, b].into_iter().zip(&mut starts) {
            *start = self.steps.len();
            self.push(operand, if sign == "s" { High::Signs } else { High::Zeros })?;
            // DWARF's compares are signed.
            if sign == "u" && width == self.generic {
                self.op_with("minus", 1 << (width - 1));
            }
        }
        self.put_widest_first(starts[0], starts[1], sign.is_empty());
        self.op(name);
        Some(High::Zeros)
    }

    fn address(&mut self, gep: Value) -> Option<High> {
        let function = self.function;
        let (layout, types) = (function.layout.as_ref()?, &function.types);
        let pointer = layout.pointer(function.ty(gep).address_space()?);
        self.push(function.operands(gep)[0], High::Any)
            .filter(|()| pointer.bits == pointer.index_bits)?;
        let mut offset = 0u64;
        for step in function.strides(gep) {
            let bytes = match step? {
                (_, Stride::Field(ty, field)) => layout.field_offset(ty, field, types)?,
                (index, Stride::Elements(ty)) => {
                    match (function.int(index), layout.size(ty, types)?) {
                        (Some(count), size) => count.resize(64, true).to_u64()?.wrapping_mul(size),
                        (None, size) => {
                            self.push(index, High::Signs)?;
                            if size != 1 {
                                self.op_with("mul", size);
                            }
                            self.op("plus");
                            0
                        }
                    }
                }
                (_, Stride::Lanes(_)) => return None,
            };
            offset = offset.wrapping_add(bytes);
        }
        match offset.cast_signed() {
            0 => {}
            1.. => self.op_with("plus", offset),
            _ => self.op_with("minus", offset.wrapping_neg()),
        }
        Some(High::Any)
    }
}
