//! Functions to compare on, and arguments for them.

use castopt_ir::{Builder, Class, Compound, Constant, Family, Flags, Float, FloatFormat, Format};
use castopt_ir::{Function, Inst, Int, Op, Predicate, Scalar, Slot, Type};
use castopt_verify::lane_types;
use fastrand::Rng;

/// One instruction on numbers, with all its variable operands of one type.
#[derive(Clone, Copy, Debug)]
pub struct Single {
    /// Where the result is a struct, its type here is that of the member that is returned.
    pub inst: Inst,
    pub operand: Type,
    /// The value of a constant operand, or the member of a struct that is returned.
    pub variant: u32,
}

impl Single {
    /// The function of just this instruction, on `lanes` lanes at once, or on scalars for zero;
    /// `None` if ill-typed.
    pub fn function(self, lanes: u32) -> Option<Function> {
        let widen = |ty: Type| if lanes == 0 { ty } else { ty.vector(lanes) };
        let (mut inst, from) = (Inst { ty: widen(self.inst.ty), ..self.inst }, widen(self.operand));
        let mut b = Builder::new("f", inst.ty);
        let slots = inst.op.signature().map_or(&[Slot::Same][..], |signature| signature.params);
        let operand = |slot: &Slot| match slot {
            Slot::Flag => Some(b.bool(self.variant == 1)),
            Slot::Mask => b.int(Type::I32, self.variant.into()).ok(),
            _ => Some(b.param(from)),
        };
        let operands: Vec<_> = slots.iter().map(operand).collect::<Option<_>>()?;
        let gives_struct = inst.op.is(Class::OVERFLOW);
        if gives_struct {
            let fields = [from, from.with_element(Type::I1)].into_iter().collect();
            inst.ty = b.types().intern(Compound::Struct { fields, packed: false });
        }
        let mut result = b.inst(inst, &operands).ok()?;
        if gives_struct {
            result = b.extractvalue(result, &[self.variant]).ok()?;
        }
        b.ret(result).ok()?;
        b.finish().ok()
    }
}

/// Whether [`singles`] has an opcode. The others are tried in whole functions.
pub fn is_single(op: Op) -> bool {
    match op.family() {
        Family::Cast(_) => {
            !op.is(Class::ADDRESS) && !matches!(op, Op::IntToPtr | Op::AddrSpaceCast)
        }
        Family::Int(_) | Family::Float(_) | Family::Overflow(_) | Family::Reduce(_) => true,
        Family::Move(_) | Family::Control(_) => matches!(op, Op::Freeze | Op::Expect),
        Family::Memory(_) | Family::Carried(_) | Family::Leaf(_) => false,
    }
}

/// Every cast, operator, compare and intrinsic on numbers: on integers of odd and even widths and
/// on these formats, with no flag and with each that can give poison.
pub fn singles(formats: &[FloatFormat]) -> Vec<Single> {
    let ints = [1, 5, 16, 64, 77, 128].map(Type::int);
    let types = Vec::from_iter(ints.into_iter().chain(formats.iter().copied().map(Type::float)));
    let mut singles = Vec::new();
    for &op in Op::ALL.iter().filter(|&&op| is_single(op)) {
        let takes = |slot| op.signature().is_some_and(|it| it.params.contains(&slot));
        let variants = match op {
            _ if takes(Slot::Mask) => &[0x155, 0x333, 0x0f0, 0x2aa][..],
            _ if takes(Slot::Flag) || op.is(Class::OVERFLOW) => &[0, 1],
            _ => &[0],
        };
        let first = singles.len();
        for (&from, &to) in types.iter().flat_map(|from| types.iter().map(move |to| (from, to))) {
            let operand = if takes(Slot::IntVector) { from.vector(3) } else { from };
            let insts = match op.format() {
                Format::Compare if from != to => Vec::new(),
                Format::Compare => Predicate::ALL.map(|test| Inst::compare(test, from)).to_vec(),
                _ => vec![Inst::new(op, to)],
            };
            for inst in insts.into_iter().filter(|inst| inst.op == op) {
                let is_plain = inst
                    .predicate()
                    .is_some_and(|test| ![Predicate::ULT, Predicate::F_ULT].contains(&test));
                let flags = op.allowed_flags() - (Flags::FAST - Flags::NNAN - Flags::NINF);
                for flag in flags.iter().filter(|_| !is_plain).chain([Flags::NONE]) {
                    let single =
                        |&variant| Single { inst: inst.with_flags(flag), operand, variant };
                    singles
                        .extend(variants.iter().map(single).filter(|it| it.function(0).is_some()));
                }
            }
        }
        assert!(singles.len() > first, "`{op}` has no case");
    }
    singles
}

fn int(rng: &mut Rng, width: u32) -> Int {
    let nudge = Int::signed(width, rng.i128(-1..=1));
    match rng.u8(..6) {
        0 => nudge,
        1 => Int::signed_min(width) + nudge,
        2 => Int::one_bit(width, rng.u32(..width)) + nudge,
        3 => Int::new(width, rng.u128(..=u128::from(width))),
        4 => Int::signed(width, rng.i128(..) >> rng.u32(..128)),
        _ => Int::signed(width, rng.i128(..)),
    }
}

fn float(rng: &mut Rng, format: FloatFormat) -> Float {
    let whole = |int: Int| Float::from_int(format, &int, true).0;
    let edges = [Float::zero, Float::infinity, Float::nan, Float::largest].map(|edge| edge(format));
    let x = match rng.u8(..6) {
        0 | 1 => edges[rng.usize(..edges.len())],
        2 => whole(Int::one_bit(
            130,
            [0, 1, 4, 5, 15, 16, 63, 64, 76, 77, 127, 128][rng.usize(..12)],
        )),
        3 => whole(int(rng, 8)) / whole(Int::new(8, 4)),
        4 => whole(int(rng, 70)),
        _ => Float::from_bits(format, rng.u128(..) >> (128 - format.bits())),
    };
    let x = [x, x, x.next_up(), x.next_down()][rng.usize(..4)].with_sign(rng.bool());
    if x.is_ordinary() && !x.is_signalling() { x } else { whole(int(rng, 16)) }
}

/// Values for the lanes of the parameters; pointers are null.
pub fn arguments(rng: &mut Rng, function: &Function) -> Vec<Scalar> {
    let lanes = function
        .params()
        .iter()
        .flat_map(|&param| lane_types(function, function.ty(param)).unwrap());
    let value = |ty: Type| match ty.float_format() {
        Some(format) => float(rng, format).into(),
        None if ty.is_ptr() => Scalar::Null,
        None => int(rng, ty.width()).into(),
    };
    lanes.map(value).collect()
}

/// `function` with constants in place of its scalar and vector parameters.
pub fn pinned(function: &Function, mut arguments: &[Scalar]) -> Function {
    let mut pinned = function.clone();
    for &param in function.params() {
        let ty = function.ty(param);
        let lanes = arguments.split_off(..lane_types(function, ty).unwrap().len()).unwrap();
        let constant = pinned.add_constant(ty, Constant::from_lanes(lanes));
        pinned.replace(param, constant);
    }
    function.all_insts().for_each(|inst| pinned.resolve_operands(inst));
    pinned
}

/// A function of the type of `function` that just returns `result`.
pub fn returning(function: &Function, result: &[Scalar]) -> Function {
    let mut b = Builder::new("f", function.result_type());
    function.layout.iter().for_each(|layout| b.set_layout(layout.clone()));
    let params = Vec::from_iter(function.params().iter().map(|&param| b.param(function.ty(param))));
    let constant = b.constant(function.result_type(), Constant::from_lanes(result)).unwrap();
    b.ret(constant).unwrap();
    let mut returning = b.finish().unwrap();
    for (&param, &twin) in params.iter().zip(function.params()) {
        returning.add_marks(param, function.marks(twin));
        function.range(twin).inspect(|&range| returning.set_range(param, range.clone()));
    }
    returning
}
