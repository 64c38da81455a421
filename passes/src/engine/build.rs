//! Building tentative instructions, each simplified as it is made.

use castopt_ir::{Constant, Flags, Inst, Int, Op, Predicate, Type, Value, eval};

use super::Cx;
use crate::rules::{identities, pairs};

/// How deep one simplification may lead to another, down a chain that may be of any length.
const NESTING: u32 = 8;

impl Cx {
    /// Any instruction, or a constant or existing value that is sure to equal it.
    pub fn build(&mut self, inst: Inst, operands: &[Value]) -> Value {
        if let Some(constant) = self.evaluate(inst, operands) {
            return constant;
        }
        if let &[a, b] = operands
            && self.is_constant(a)
            && !self.is_constant(b)
            && inst.op.is_associative()
        {
            return self.build(inst, &[b, a]);
        }
        self.simplifications += 1;
        let simpler = match *operands {
            _ if self.simplifications > NESTING => None,
            [x] if inst.op.is_cast() => self.simplify_cast(inst, x),
            _ => identities::simplify(self, inst, operands),
        };
        self.simplifications -= 1;
        simpler.unwrap_or_else(|| self.build_exactly(inst, operands))
    }

    /// The constant that `inst` gives, if its operands are constants and it can be evaluated.
    #[inline]
    pub fn evaluate(&mut self, inst: Inst, operands: &[Value]) -> Option<Value> {
        if !operands.iter().all(|&operand| self.is_constant(operand)) {
            return None;
        }
        let constant = eval::fold(&self.function, inst, operands)?;
        Some(self.new_constant(inst.ty, constant))
    }

    fn simplify_cast(&mut self, cast: Inst, x: Value) -> Option<Value> {
        if cast.op == Op::BitCast && self.ty(x) == cast.ty {
            return Some(x);
        }
        match pairs::merge(self, cast, x) {
            Ok((merged, source)) => Some(self.build(merged, &[source])),
            Err(_) => self.available_cast(cast, x),
        }
    }

    /// A cast of `x` that has run by the anchor, and promises no more than `cast` does.
    fn available_cast(&self, cast: Inst, x: Value) -> Option<Value> {
        const LOOKS: usize = 12;
        self.past_users(x).take(LOOKS).find(|&user| {
            let same = self.op(user) == cast.op && self.ty(user) == cast.ty;
            same && cast.flags.contains(self.flags(user)) && self.precedes(user, self.anchor)
        })
    }

    /// An instruction just as it is given, but for flags that the dialect cannot write.
    pub fn build_exactly(&mut self, inst: Inst, operands: &[Value]) -> Value {
        let value = self.function.add_inst(self.in_dialect(inst), operands);
        self.propose(value)
    }

    /// A `getelementptr` over `element`.
    pub fn build_over(&mut self, element: Type, inst: Inst, operands: &[Value]) -> Value {
        let value = self.function.add_inst_over(element, self.in_dialect(inst), operands);
        self.propose(value)
    }

    fn in_dialect(&self, inst: Inst) -> Inst {
        inst.with_flags(inst.flags & self.dialect.flags(inst.op))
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

    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.build(Inst::new(Op::Select, self.ty(if_true)), &[condition, if_true, if_false])
    }

    pub fn new_constant(&mut self, ty: Type, constant: impl Into<Constant>) -> Value {
        let value = self.function.add_constant(ty, constant);
        self.propose(value)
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
