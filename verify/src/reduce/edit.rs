//! The small changes that the reducer tries.

use std::sync::Arc;

use castopt_ir::{
    Block, Constant, Detail, Dialect, Flags, Function, Inst, Marks, Op, Range, Scalar, Type, Value,
};

use super::copy::{Changes, Parameters, copy};
use super::cut::{CONDITION, user_name};

/// The types that others are changed to.
pub(super) const USUAL_TYPES: [Type; 7] =
    [Type::I8, Type::I16, Type::I32, Type::I64, Type::FLOAT, Type::DOUBLE, Type::PTR];

/// The marks that a copy keeps.
pub(super) const MARKS: Marks = Marks::NOUNDEF.union(Marks::RANGED).union(Marks::VOLATILE);

#[derive(Clone, Debug)]
pub(super) enum Edit {
    DropLayout,
    DropAttributes,
    /// Lets the text pass for that of an older LLVM.
    DropDialect,
    /// Returns the value as soon as it is computed. Other paths return zero.
    Return(Value),
    /// Ends a block with a jump to this one of its successors.
    Jump(Block, Block),
    /// Removes an instruction. Its users get a new parameter.
    Remove(Value),
    /// The same, with a parameter that has what is known of the value.
    Abstract(Value, Option<Range>),
    /// Has a call give the condition that this instruction does.
    Ask(Value),
    /// Moves a call to the end of its block.
    Delay(Value),
    /// Has a call or a `ret` take this other value.
    Pass(Value, Value),
    /// Returns what this call or store has been passed, in its place. Other paths return zero.
    Yield(Value),
    /// Ends a block with a jump to this one of its two successors, assuming that it goes there.
    Assume(Block, Block),
    /// Gives the users of an instruction this other value.
    Bypass(Value, Value),
    /// Gives the users of an instruction a zero.
    Zero(Value),
    /// Removes the case of a `switch` whose constant is this operand.
    DropCase(Value, usize),
    /// Makes one operand a new parameter.
    Generalize(Value, usize),
    DropFlags(Value, Flags),
    DropMarks(Value, Marks),
    Scalarize,
    Retype(Type, Type),
}

impl Edit {
    /// Every edit of `function`, the boldest first.
    pub fn all(function: &Function) -> Vec<Self> {
        let insts = || function.all_insts().filter(|&inst| !function.op(inst).is_terminator());
        let values = || insts().filter(|&inst| function.ty(inst) != Type::VOID);
        let mut edits = vec![Self::DropLayout, Self::Scalarize];
        edits.extend(values().map(Self::Return));
        for block in function.blocks() {
            edits.extend(function.successors(block).map(|target| Self::Jump(block, target)));
        }
        edits.extend(insts().collect::<Vec<_>>().into_iter().rev().map(Self::Remove));
        for value in values() {
            let operands = |value| function.operands(value).iter().copied();
            let near = operands(value).chain(operands(value).flat_map(operands));
            let fitting =
                near.filter(|&other| other != value && function.ty(other) == function.ty(value));
            edits
                .extend(fitting.map(|other| Self::Bypass(value, other)).chain([Self::Zero(value)]));
        }
        edits.extend(Self::of_details(function, true));
        let typed = || insts().chain(function.params().iter().copied());
        edits.extend([Self::DropAttributes, Self::DropDialect]);
        let mut seen = Vec::from(USUAL_TYPES);
        for from in typed().map(|value| function.ty(value).element()) {
            if !seen.contains(&from) && !from.is_bool() {
                seen.push(from);
                let kind = |ty: Type| std::mem::discriminant(&ty.kind());
                let alike = USUAL_TYPES.into_iter().filter(|&to| kind(to) == kind(from));
                edits.extend(alike.map(|to| Self::Retype(from, to)));
            }
        }
        edits
    }

    /// The edits of operands, flags and marks; of constant operands only if `of_constants`.
    pub fn of_details(function: &Function, of_constants: bool) -> impl Iterator<Item = Self> {
        let is_plain =
            |&inst: &Value| !function.op(inst).is_terminator() && function.op(inst) != Op::Call;
        let operands = function.all_insts().filter(is_plain).flat_map(move |inst| {
            let operands = function.operands(inst).iter().enumerate();
            let operands =
                operands.filter(move |&(_, &it)| of_constants || function.op(it) != Op::Const);
            let flags = function.flags(inst).iter().map(move |flag| Self::DropFlags(inst, flag));
            operands.map(move |(at, _)| Self::Generalize(inst, at)).chain(flags)
        });
        let values = function.all_insts().chain(function.params().iter().copied());
        operands.chain(values.flat_map(|value| {
            (function.marks(value) & MARKS).iter().map(move |mark| Self::DropMarks(value, mark))
        }))
    }

    /// The edited function, if it is valid.
    pub fn apply(self, function: &Function, parameters: Parameters) -> Option<Function> {
        let (mut f, mut changes) = (function.clone(), Changes { parameters, ..Changes::default() });
        match self {
            Self::DropLayout => f.layout = Some(Arc::default()),
            Self::DropAttributes => f.attributes = Default::default(),
            Self::DropDialect => f.dialect = Dialect::OLDEST,
            Self::Return(value) => {
                changes.result = Some(f.ty(value));
                return_zeros(&mut f, function.ty(value));
                let block = f.block_of(value)?;
                while let Some(last) =
                    f.last_inst(block).filter(|&last| last != value && f.op(last) != Op::Phi)
                {
                    f.remove(last);
                }
                end(&mut f, block, Op::Ret, value);
            }
            Self::Pass(ret, value) if f.op(ret) == Op::Ret => {
                changes.result = Some(f.ty(value));
                return_zeros(&mut f, function.ty(value));
                f.set_operands(ret, &[value]);
            }
            Self::Pass(call, value) => {
                call_before(&mut f, call, &user_name(function, value), Type::VOID, &[value]);
                f.remove(call);
            }
            Self::Delay(call) => {
                let copy = f.add_inst(f.inst(call), function.operands(call));
                f.insert_before(f.last_inst(f.block_of(call)?)?, copy);
                f.remove(call);
            }
            Self::Ask(inst) => {
                let answer = call_before(&mut f, inst, CONDITION, Type::I1, &[]);
                substitute(&mut f, inst, answer);
            }
            Self::Yield(call) => {
                let (value, last) = (f.call_args(call)[0], f.last_inst(f.block_of(call)?)?);
                changes.result = Some(f.ty(value)).filter(|_| f.op(last) == Op::Ret);
                return_zeros(&mut f, changes.result?);
                f.set_operands(last, &[value]);
                f.remove(call);
            }
            Self::Assume(block, target) => {
                let branch = f.last_inst(block).filter(|&last| f.op(last) == Op::Br)?;
                let mut condition = f.operands(branch)[0];
                if f.operands(branch)[1] != f.label(target) {
                    let (compare, operands) = (f.inst(condition), function.operands(condition));
                    let detail = Detail::Predicate(compare.predicate()?.inverse());
                    condition = f.add_inst(Inst { detail, ..compare }, operands);
                    f.insert_before(branch, condition);
                }
                f.remove(branch);
                end(&mut f, block, Op::Assume, condition);
                end(&mut f, block, Op::Br, function.label(target));
            }
            Self::DropCase(switch, at) => {
                let operands = function.operands(switch);
                f.set_operands(switch, &[&operands[..at], &operands[at + 2..]].concat());
            }
            Self::Abstract(inst, range) => {
                let param = f.add_param(f.ty(inst));
                let is_defined = f.op(inst) == Op::Freeze || f.marks(inst).contains(Marks::NOUNDEF);
                f.add_marks(param, if is_defined { Marks::NOUNDEF } else { Marks::empty() });
                range.into_iter().for_each(|range| f.set_range(param, range));
                substitute(&mut f, inst, param);
            }
            Self::Jump(block, target) => {
                f.remove(f.last_inst(block)?);
                end(&mut f, block, Op::Br, function.label(target));
            }
            Self::Remove(inst) if f.ty(inst) == Type::VOID => f.remove(inst),
            Self::Remove(inst) => {
                let param = f.add_param(f.ty(inst));
                substitute(&mut f, inst, param);
            }
            Self::Bypass(inst, other) => substitute(&mut f, inst, other),
            Self::Zero(inst) => {
                let zero = zero(&mut f, function.ty(inst));
                substitute(&mut f, inst, zero);
            }
            Self::Generalize(inst, index) => {
                let ty = Some(f.ty(f.operands(inst)[index])).filter(|&ty| ty != Type::LABEL)?;
                let param = f.add_param(ty);
                f.set_operand(inst, index, param);
            }
            Self::DropFlags(inst, flags) => f.set_flags(inst, f.flags(inst) - flags),
            Self::DropMarks(value, marks) => changes.unmarked = Some((value, marks)),
            Self::Scalarize => changes.shape = Some(Type::I1),
            Self::Retype(from, to) => changes.retype = Some((from, to)),
        }
        copy(&f, "f", changes)
    }
}

fn zero(function: &mut Function, ty: Type) -> Value {
    let is_compound = function.types.get(ty).is_some();
    function.add_constant(ty, if is_compound { Constant::Zero } else { Scalar::zero(ty).into() })
}

fn return_zeros(function: &mut Function, ty: Type) {
    for ret in Vec::from_iter(function.all_insts().filter(|&inst| function.op(inst) == Op::Ret)) {
        let zero = zero(function, ty);
        function.set_operands(ret, &[zero]);
    }
}

fn call_before(
    function: &mut Function,
    inst: Value,
    name: &str,
    ty: Type,
    args: &[Value],
) -> Value {
    let name = function.add_text(name.as_bytes());
    let callee = function.add_constant(Type::PTR, Constant::Symbol(name));
    let call = function.add_inst(Inst::new(Op::Call, ty), &[&[callee], args].concat());
    function.insert_before(inst, call);
    call
}

fn substitute(function: &mut Function, old: Value, new: Value) {
    function.replace(old, new);
    function.remove(old);
}

fn end(function: &mut Function, block: Block, op: Op, operand: Value) {
    let last = function.add_inst(Inst::new(op, Type::VOID), &[operand]);
    function.append(block, last);
}
