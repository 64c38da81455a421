//! The small changes that the reducer tries.

use std::sync::Arc;

use castopt_ir::{Block, Constant, Dialect, Flags, Function, Inst, Op, Scalar, Type, Value};

use super::copy::{Changes, copy};

/// The types that others are changed to.
pub(super) const USUAL_TYPES: [Type; 7] =
    [Type::I8, Type::I16, Type::I32, Type::I64, Type::FLOAT, Type::DOUBLE, Type::PTR];

#[derive(Clone, Copy, Debug)]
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
    /// Gives the users of an instruction this other value.
    Bypass(Value, Value),
    /// Gives the users of an instruction a zero.
    Zero(Value),
    /// Makes one operand a new parameter.
    Generalize(Value, usize),
    DropFlags(Value, Flags),
    DropMarks(Value),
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
        for inst in insts().filter(|&inst| function.op(inst) != Op::Call) {
            edits.extend((0..function.operands(inst).len()).map(|at| Self::Generalize(inst, at)));
            edits.extend(function.flags(inst).iter().map(|flag| Self::DropFlags(inst, flag)));
        }
        let typed = || insts().chain(function.params().iter().copied());
        edits.extend(
            typed().filter(|&value| !function.marks(value).is_empty()).map(Self::DropMarks),
        );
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

    /// The edited function, if it is valid.
    pub fn apply(self, function: &Function) -> Option<Function> {
        let (mut f, mut changes) = (function.clone(), Changes::default());
        match self {
            Self::DropLayout => f.layout = Some(Arc::default()),
            Self::DropAttributes => f.attributes = Default::default(),
            Self::DropDialect => f.dialect = Dialect::OLDEST,
            Self::Return(value) => {
                changes.result = Some(f.ty(value));
                for other in function.all_insts().filter(|&inst| function.op(inst) == Op::Ret) {
                    let zero = zero(&mut f, function.ty(value));
                    f.set_operands(other, &[zero]);
                }
                let block = f.block_of(value)?;
                while let Some(last) =
                    f.last_inst(block).filter(|&last| last != value && f.op(last) != Op::Phi)
                {
                    f.remove(last);
                }
                end(&mut f, block, Op::Ret, value);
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
            Self::DropMarks(value) => changes.unmarked = Some(value),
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

fn substitute(function: &mut Function, old: Value, new: Value) {
    function.replace(old, new);
    function.remove(old);
}

fn end(function: &mut Function, block: Block, op: Op, operand: Value) {
    let last = function.add_inst(Inst::new(op, Type::VOID), &[operand]);
    function.append(block, last);
}
