//! Building tentative instructions, each simplified as it is made.

use castopt_ir::{Constant, Flags, Inst, Int, Op, Predicate, Type, Value, eval};

use super::Builder;
use crate::analysis::{ConstantRange, MaskTest};

/// How deep one simplification may lead to another, down a chain that may be of any length.
const NESTING: u32 = 8;

impl Builder {
    /// Any instruction, or what the enabled rules make of it on the spot.
    pub fn build(&mut self, inst: Inst, operands: &[Value]) -> Value {
        match *operands {
            [x] if inst.op == Op::BitCast && self.ty(x) == inst.ty => return x,
            [a, b] if self.is_constant(a) && !self.is_constant(b) && inst.op.is_associative() => {
                return self.build(inst, &[b, a]);
            }
            _ => {}
        }
        let count =
            if self.nesting < NESTING { self.simplifiers[inst.op as usize].len() } else { 0 };
        self.nesting += 1;
        let simpler =
            (0..count).find_map(|it| self.simplifiers[inst.op as usize][it](self, inst, operands));
        self.nesting -= 1;
        simpler.unwrap_or_else(|| self.build_exactly(inst, operands))
    }

    /// The constant that `inst` gives, if its operands are constants and it can be evaluated.
    #[inline]
    pub fn evaluate(&mut self, inst: Inst, operands: &[Value]) -> Option<Value> {
        if !operands.iter().all(|&operand| self.is_constant(operand)) {
            return None;
        }
        let constant = eval::fold(self.function(), inst, operands)?;
        Some(self.new_constant(inst.ty, constant))
    }

    /// An instruction just as it is given, but for flags that the dialect cannot write.
    pub fn build_exactly(&mut self, inst: Inst, operands: &[Value]) -> Value {
        let inst = self.in_dialect(inst);
        self.propose(inst.op, |function| function.add_inst(inst, operands))
    }

    /// An `alloca` of, or a `getelementptr` over, `element`.
    pub fn build_over(&mut self, element: Type, inst: Inst, operands: &[Value]) -> Value {
        let inst = self.in_dialect(inst);
        self.propose(inst.op, |function| function.add_inst_over(element, inst, operands))
    }

    fn in_dialect(&self, inst: Inst) -> Inst {
        inst.with_flags(inst.flags & self.function().dialect.flags(inst.op))
    }

    pub fn cast(&mut self, op: Op, x: Value, ty: Type) -> Value {
        self.build(Inst::new(op, ty), &[x])
    }

    /// The integer `x` truncated or extended to `width` bits.
    pub fn resize(&mut self, x: Value, width: u32, signed: bool) -> Value {
        let op = match width.cmp(&self.width(x)) {
            std::cmp::Ordering::Equal => return x,
            std::cmp::Ordering::Less => Op::Trunc,
            std::cmp::Ordering::Greater if signed => Op::SExt,
            std::cmp::Ordering::Greater => Op::ZExt,
        };
        self.cast(op, x, self.ty(x).with_width(width))
    }

    /// An operation whose result has the type of its first operand.
    pub fn binary(&mut self, op: Op, a: Value, b: Value) -> Value {
        self.binary_with(op, Flags::NONE, a, b)
    }

    pub fn binary_with(&mut self, op: Op, flags: Flags, a: Value, b: Value) -> Value {
        self.build(Inst::new(op, self.ty(a)).with_flags(flags), &[a, b])
    }

    /// `op x, constant`.
    pub fn binary_int(&mut self, op: Op, x: Value, constant: u128) -> Value {
        let constant = self.new_int(self.ty(x), constant);
        self.binary(op, x, constant)
    }

    pub fn not(&mut self, x: Value) -> Value {
        let ones = self.new_signed(self.ty(x), -1);
        self.binary(Op::Xor, x, ones)
    }

    /// An `icmp` or `fcmp`.
    pub fn compare(&mut self, predicate: Predicate, a: Value, b: Value) -> Value {
        self.build(Inst::compare(predicate, self.ty(a)), &[a, b])
    }

    /// `icmp predicate x, constant`.
    pub fn compare_int(&mut self, predicate: Predicate, x: Value, constant: u128) -> Value {
        let constant = self.new_int(self.ty(x), constant);
        self.compare(predicate, x, constant)
    }

    /// The test of whether `x` is in `range`.
    pub fn test_range(&mut self, x: Value, range: ConstantRange) -> Value {
        if let Some(answer) = range.as_bool() {
            return self.new_bool(self.ty(x), answer);
        }
        if let Some((predicate, constant)) = range.as_compare() {
            return self.compare_int(predicate, x, constant as u128);
        }
        let (start, count) = range.run();
        let offset = self.binary_int(Op::Add, x, start.wrapping_neg());
        self.compare_int(Predicate::ULT, offset, count)
    }

    pub fn test_mask(&mut self, test: MaskTest) -> Value {
        let test = test.in_form(!test.equal).filter(|other| other.bits == 0).unwrap_or(test);
        if test.mask == 1 << (self.width(test.x) - 1) {
            let predicate = if test.equal { Predicate::SGE } else { Predicate::SLT };
            return self.compare_int(predicate, test.x, 0);
        }
        let masked = self.binary_int(Op::And, test.x, test.mask);
        self.compare_int(if test.equal { Predicate::EQ } else { Predicate::NE }, masked, test.bits)
    }

    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.build(Inst::new(Op::Select, self.ty(if_true)), &[condition, if_true, if_false])
    }

    pub fn new_constant(&mut self, ty: Type, constant: impl Into<Constant>) -> Value {
        self.matcher.graph_mut().add_value(0, |function| function.add_constant(ty, constant))
    }

    /// `value`, wrapped to the width of `ty`, in every lane.
    pub fn new_int(&mut self, ty: Type, value: u128) -> Value {
        self.new_constant(ty, Int::new(ty.width(), value))
    }

    /// `value`, wrapped or sign-extended to the width of `ty`, in every lane.
    pub fn new_signed(&mut self, ty: Type, value: i128) -> Value {
        self.new_constant(ty, Int::signed(ty.width(), value))
    }

    /// `true` or `false` in the shape of `ty`.
    pub fn new_bool(&mut self, ty: Type, value: bool) -> Value {
        self.new_int(ty.with_element(Type::I1), value.into())
    }

    /// What a rule returns to remove a root that has no value.
    pub fn nothing(&mut self) -> Value {
        self.new_constant(Type::VOID, Constant::POISON)
    }
}
