//! Functions to compare on, and arguments for them.

use castopt_ir::{Builder, Constant, Flags, Float, FloatFormat, Format, Function, Inst, Int, Op};
use castopt_ir::{Predicate, Scalar, Type};
use castopt_verify::lane_types;
use fastrand::Rng;

/// One lane-wise instruction, with all its operands of one type.
#[derive(Clone, Copy, Debug)]
pub struct Single {
    pub inst: Inst,
    pub operand: Type,
}

impl Single {
    /// The function of just this instruction, on scalars if `lanes` is zero; `None` if ill-typed.
    pub fn function(self, lanes: u32) -> Option<Function> {
        let inst = Inst { ty: self.inst.ty.vector(lanes), ..self.inst };
        let mut b = Builder::new("f", inst.ty);
        let has_switch = matches!(inst.op, Op::Abs | Op::Ctlz | Op::Cttz);
        let arity = match inst.op.format() {
            Format::Cast | Format::Unary => 1,
            Format::Binary | Format::Compare => 2,
            _ => inst.op.intrinsic_arity()? - usize::from(has_switch),
        };
        let mut operands = Vec::from_iter((0..arity).map(|_| b.param(self.operand.vector(lanes))));
        operands.extend(has_switch.then(|| b.bool(self.operand.width() % 2 == 1)));
        let result = b.inst(inst, &operands).ok()?;
        b.ret(result).ok()?;
        b.finish().ok()
    }
}

/// Every cast, operator, compare and intrinsic, on integers of odd and even widths and on these
/// formats, with no flag and with each that can give poison.
pub fn singles(formats: &[FloatFormat]) -> Vec<Single> {
    let ints = [1, 5, 16, 64, 77, 128].map(Type::int);
    let types = Vec::from_iter(ints.into_iter().chain(formats.iter().copied().map(Type::float)));
    let mut singles = Vec::new();
    for (&op, &operand) in Op::ALL.iter().flat_map(|op| types.iter().map(move |ty| (op, ty))) {
        let changes_type =
            op.is_cast() || matches!(op, Op::FPToUISat | Op::FPToSISat | Op::UCmp | Op::SCmp);
        let insts = match op.format() {
            Format::Compare => Predicate::ALL.map(|test| Inst::compare(test, operand)).to_vec(),
            _ if changes_type => types.iter().map(|&to| Inst::new(op, to)).collect(),
            Format::Unary | Format::Binary | Format::Intrinsic => vec![Inst::new(op, operand)],
            _ => Vec::new(),
        };
        let flags = op.allowed_flags() - (Flags::FAST - Flags::NNAN - Flags::NINF);
        for inst in insts.into_iter().filter(|inst| inst.op == op) {
            let is_plain = inst
                .predicate()
                .is_some_and(|test| ![Predicate::ULT, Predicate::F_ULT].contains(&test));
            let flags = if is_plain { Flags::NONE } else { flags };
            let flagged = flags.iter().chain([Flags::NONE]).map(|flag| inst.with_flags(flag));
            singles.extend(flagged.map(|inst| Single { inst, operand }));
        }
    }
    singles.retain(|single| single.function(0).is_some());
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
