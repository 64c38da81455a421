//! The builder's method for each modelled instruction.

use smallvec::SmallVec;

use super::{BuildError, Builder, Built, Operand};
use crate::typing::Typing;
use crate::{Block, Class, Compound, Effects, Format, Inst, Int, Op, Predicate, Type, Value};

type Operands = SmallVec<[Value; 8]>;

macro_rules! casts {
    ($($name:ident $op:ident),*) => {$(
        #[doc = concat!("`", stringify!($name), " x to ty`.")]
        pub fn $name(&mut self, x: Value, ty: Type) -> Built {
            self.cast(Op::$op, x, ty)
        }
    )*};
}

macro_rules! binaries {
    ($($name:ident $op:ident),*) => {$(
        #[doc = concat!("`", stringify!($name), " a, b`.")]
        pub fn $name(&mut self, a: Value, b: impl Operand) -> Built {
            self.binary(Op::$op, a, b)
        }
    )*};
}

impl Builder {
    casts! {
        trunc Trunc, zext ZExt, sext SExt, fptoui FPToUI, fptosi FPToSI, uitofp UIToFP,
        sitofp SIToFP, fptrunc FPTrunc, fpext FPExt, ptrtoint PtrToInt, ptrtoaddr PtrToAddr,
        inttoptr IntToPtr, bitcast BitCast, addrspacecast AddrSpaceCast
    }

    binaries! {
        add Add, sub Sub, mul Mul, udiv UDiv, sdiv SDiv, urem URem, srem SRem, shl Shl, lshr LShr,
        ashr AShr, and And, or Or, xor Xor, fadd FAdd, fsub FSub, fmul FMul, fdiv FDiv, frem FRem
    }

    /// Any modelled instruction but `alloca` and `getelementptr`, with operands laid out as its
    /// [`Format`] says. The type in `inst` counts only where the operands leave it open.
    pub fn inst(&mut self, inst: Inst, operands: &[Value]) -> Built {
        self.step(|b| match inst.op.format() {
            Format::Carried | Format::Alloca | Format::Address => Err(BuildError::Opcode(inst.op)),
            Format::Call if inst.op.effects().contains(Effects::ENDS) => {
                Err(BuildError::Opcode(inst.op))
            }
            _ => b.emit(inst, None, operands),
        })
    }

    /// An instruction whose operands decide its type.
    fn plain(&mut self, op: Op, operands: &[Value]) -> Built {
        self.emit(Inst::new(op, Type::VOID), None, operands)
    }

    /// Any of the 14 casts, or `llvm.fptoui.sat` or `llvm.fptosi.sat`.
    pub fn cast(&mut self, op: Op, x: Value, ty: Type) -> Built {
        self.step(|b| match op {
            _ if op.is_cast() => b.emit(Inst::new(op, ty), None, &[x]),
            Op::FPToUISat | Op::FPToSISat => b.intrinsic(op, ty, &[x]),
            _ => Err(BuildError::Opcode(op)),
        })
    }

    /// An instruction or intrinsic on one operand of the result's type, such as `fneg` or `sqrt`.
    pub fn unary(&mut self, op: Op, x: Value) -> Built {
        self.step(|b| match op.format() {
            Format::Unary | Format::Intrinsic => b.plain(op, &[x]),
            _ => Err(BuildError::Opcode(op)),
        })
    }

    /// An instruction or intrinsic on two operands of the result's type, such as `add` or `umin`.
    pub fn binary(&mut self, op: Op, a: Value, b: impl Operand) -> Built {
        self.step(|builder| {
            let b = builder.operand(b, builder.type_of(a)?)?;
            match op.format() {
                Format::Binary | Format::Intrinsic => builder.plain(op, &[a, b]),
                _ => Err(BuildError::Opcode(op)),
            }
        })
    }

    /// Checked arithmetic, such as [`Op::SAddOverflow`]: the wrapped result, and whether it overflowed.
    pub fn overflowing(&mut self, op: Op, a: Value, b: impl Operand) -> Built<(Value, Value)> {
        self.step(|builder| {
            if !op.is(Class::OVERFLOW) {
                return Err(BuildError::Opcode(op));
            }
            let ty = builder.type_of(a)?;
            let b = builder.operand(b, ty)?;
            let flag = if ty.is_int() { ty.with_element(Type::I1) } else { Type::I1 };
            let fields = [ty, flag].into_iter().collect();
            let pair = builder.types().intern(Compound::Struct { fields, packed: false });
            let pair = builder.intrinsic(op, pair, &[a, b])?;
            Ok((builder.extractvalue(pair, &[0])?, builder.extractvalue(pair, &[1])?))
        })
    }

    /// A call of an intrinsic that has an opcode, such as [`Op::FShl`], which returns `result`.
    pub fn intrinsic(&mut self, op: Op, result: Type, args: &[Value]) -> Built {
        self.step(|b| {
            let inst = Inst::new(op, result);
            if op.format() != Format::Intrinsic {
                return Err(BuildError::Opcode(op));
            }
            b.check_operands(op, args)?;
            b.check_pool(result)?;
            Typing { function: &b.function, inst: &inst, operands: args, element: None }.check()?;
            b.emit(inst, None, args)
        })
    }

    /// `fneg x`.
    pub fn fneg(&mut self, x: Value) -> Built {
        self.unary(Op::FNeg, x)
    }

    /// `freeze x`.
    pub fn freeze(&mut self, x: Value) -> Built {
        self.unary(Op::Freeze, x)
    }

    /// `icmp` or `fcmp`, as the predicate says.
    pub fn compare(&mut self, predicate: Predicate, a: Value, b: impl Operand) -> Built {
        self.step(|builder| {
            let ty = builder.type_of(a)?;
            let b = builder.operand(b, ty)?;
            builder.emit(Inst::compare(predicate, ty), None, &[a, b])
        })
    }

    /// `select condition, a, b`.
    pub fn select(&mut self, condition: Value, a: Value, b: impl Operand) -> Built {
        self.step(|builder| {
            let b = builder.operand(b, builder.type_of(a)?)?;
            builder.plain(Op::Select, &[condition, a, b])
        })
    }

    /// A `phi` with no entries yet; add them with [`Builder::incoming`].
    pub fn phi(&mut self, ty: Type) -> Built {
        self.emit(Inst::new(Op::Phi, ty), None, &[])
    }

    /// `extractelement vector, lane`.
    pub fn extractelement(&mut self, vector: Value, lane: impl Operand) -> Built {
        self.step(|b| {
            let lane = b.operand(lane, Type::I64)?;
            b.plain(Op::ExtractElement, &[vector, lane])
        })
    }

    /// `insertelement vector, element, lane`.
    pub fn insertelement(&mut self, vector: Value, element: Value, lane: impl Operand) -> Built {
        self.step(|b| {
            let lane = b.operand(lane, Type::I64)?;
            b.plain(Op::InsertElement, &[vector, element, lane])
        })
    }

    /// `shufflevector a, b, mask`, where the mask is a constant vector of `i32`.
    pub fn shufflevector(&mut self, a: Value, b: Value, mask: Value) -> Built {
        self.plain(Op::ShuffleVector, &[a, b, mask])
    }

    /// `extractvalue aggregate, path...`.
    pub fn extractvalue(&mut self, aggregate: Value, path: &[u32]) -> Built {
        self.member(Op::ExtractValue, &[aggregate], path)
    }

    /// `insertvalue aggregate, member, path...`.
    pub fn insertvalue(&mut self, aggregate: Value, member: Value, path: &[u32]) -> Built {
        self.member(Op::InsertValue, &[aggregate, member], path)
    }

    fn member(&mut self, op: Op, values: &[Value], path: &[u32]) -> Built {
        let mut operands = Operands::from_slice(values);
        let function = &mut self.function;
        operands
            .extend(path.iter().map(|&n| function.add_constant(Type::I32, Int::new(32, n.into()))));
        self.plain(op, &operands)
    }

    /// `alloca ty`: a stack slot, or with a `count` that many in a row.
    pub fn alloca(&mut self, ty: Type, count: Option<Value>) -> Built {
        let layout = self.function.layout.as_ref();
        let space = layout.and_then(|layout| layout.named_address_space(b"A")).unwrap_or(0);
        self.emit(Inst::new(Op::Alloca, Type::ptr(space)), Some(ty), count.as_slice())
    }

    /// `load ty, pointer`.
    pub fn load(&mut self, ty: Type, pointer: Value) -> Built {
        self.emit(Inst::new(Op::Load, ty), None, &[pointer])
    }

    /// `store value, pointer`.
    pub fn store(&mut self, value: Value, pointer: Value) -> Built {
        self.plain(Op::Store, &[value, pointer])
    }

    /// `getelementptr element, pointer, indices...`.
    pub fn gep(&mut self, element: Type, pointer: Value, indices: &[Value]) -> Built {
        let inst = Inst::new(Op::GetElementPtr, Type::PTR);
        self.emit(inst, Some(element), &with_first(pointer, indices))
    }

    /// A call of the function named `callee`, which returns `result` and may do anything.
    pub fn call(&mut self, callee: &str, result: Type, args: &[Value]) -> Built {
        // A built function has no declarations to say `returns_twice`.
        self.function.attributes.calls_returns_twice |= matches!(
            callee.trim_start_matches('_'),
            "setjmp" | "sigsetjmp" | "savectx" | "vfork" | "getcontext"
        );
        let callee = self.symbol(callee);
        self.call_pointer(callee, result, args)
    }

    /// A call of the function that `callee` points to.
    pub fn call_pointer(&mut self, callee: Value, result: Type, args: &[Value]) -> Built {
        self.emit(Inst::new(Op::Call, result), None, &with_first(callee, args))
    }

    /// `br target`.
    pub fn br(&mut self, target: Block) -> Built {
        self.step(|b| b.plain(Op::Br, &[b.label(target)?]))
    }

    /// `br condition, then, otherwise`.
    pub fn br_if(&mut self, condition: Value, then: Block, otherwise: Block) -> Built {
        self.step(|b| b.plain(Op::Br, &[condition, b.label(then)?, b.label(otherwise)?]))
    }

    /// `switch value, default, [case, target]...`.
    pub fn switch<C>(&mut self, value: Value, default: Block, cases: &[(C, Block)]) -> Built
    where
        C: Operand + Copy,
    {
        self.step(|b| {
            let ty = b.type_of(value)?;
            let mut operands = Operands::from_slice(&[value, b.label(default)?]);
            for &(case, target) in cases {
                operands.extend([b.operand(case, ty)?, b.label(target)?]);
            }
            b.plain(Op::Switch, &operands)
        })
    }

    /// `ret value`.
    pub fn ret(&mut self, value: impl Operand) -> Built {
        self.step(|b| {
            let value = b.operand(value, b.function.result_type())?;
            b.plain(Op::Ret, &[value])
        })
    }

    /// `ret void`.
    pub fn ret_void(&mut self) -> Built {
        self.plain(Op::Ret, &[])
    }

    /// `unreachable`.
    pub fn unreachable(&mut self) -> Built {
        self.plain(Op::Unreachable, &[])
    }
}

fn with_first(first: Value, rest: &[Value]) -> Operands {
    std::iter::once(first).chain(rest.iter().copied()).collect()
}
