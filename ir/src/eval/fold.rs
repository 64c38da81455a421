//! Constant folding: evaluation, declined wherever its answer might not be the target's.

use std::sync::LazyLock;

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::{Float, Scalar, evaluate, is_float_math, only_moves};
use crate::{Class, Constant, DataLayout, Denormals, Function, Inst, Op, Type, Value};

/// Folding leaves integers wider than this alone.
pub const MAX_BITS: u32 = 4096;
/// Folding does not spell out a vector with more lanes than this.
pub const MAX_LANES: u32 = 4096;

type Lanes = SmallVec<[Scalar; 1]>;

/// What folding needs to know about the code around an instruction.
#[derive(Clone, Copy, Debug, Default)]
pub struct Environment<'a> {
    /// The target's layout. With `None`, only what holds on every target is folded.
    pub layout: Option<&'a DataLayout>,
    /// Where denormal floats may be flushed.
    pub denormals: Denormals,
    /// Whether float exceptions and the rounding mode are visible.
    pub strictfp: bool,
}

impl<'a> Environment<'a> {
    /// The environment inside `function`.
    pub fn of(function: &'a Function) -> Self {
        let attributes = &function.attributes;
        Self {
            layout: function.layout.as_deref(),
            denormals: attributes.denormals,
            strictfp: attributes.strictfp,
        }
    }
}

/// The constant that can replace `inst` with these operands, if they are all plain constants.
///
/// The instruction need not be in `function`. See [`fold_constants`] for what is declined.
#[inline]
pub fn fold(function: &Function, inst: Inst, operands: &[Value]) -> Option<Constant> {
    if operands.iter().any(|&operand| function.op(operand) != Op::Const) {
        return None;
    }
    let typed = operands.iter().map(|&value| Some((function.ty(value), function.constant(value)?)));
    let typed: SmallVec<[_; 3]> = typed.collect::<Option<_>>()?;
    fold_constants(Environment::of(function), inst, &typed)
}

/// The constant that can replace the well-typed `inst` with these operands.
///
/// The result refines the instruction, and keeps the defined bits of lanes that a `bitcast` joins
/// with poison. There is none for undefined behaviour, for a result that
/// depends on the target or on the float environment, or past [`MAX_BITS`] or [`MAX_LANES`].
///
/// ```
/// use castopt_ir::eval::{Environment, fold_constants};
/// use castopt_ir::{Constant, Inst, Int, Op, Type};
///
/// let minus_one = Constant::from(Int::signed(8, -1));
/// let zext = Inst::new(Op::ZExt, Type::I32);
/// let folded = fold_constants(Environment::default(), zext, &[(Type::I8, &minus_one)]);
/// assert_eq!(folded, Some(Int::new(32, 255).into()));
/// ```
pub fn fold_constants(
    environment: Environment<'_>,
    inst: Inst,
    operands: &[(Type, &Constant)],
) -> Option<Constant> {
    let &(from, first) = operands.first()?;
    if inst.op == Op::ExtractValue {
        return member(inst.ty, first);
    }
    let declined = !inst.op.is(Class::PURE)
        || environment.strictfp && is_float_math(inst.op)
        || !is_within_limits(inst.ty)
        || operands.iter().any(|&(ty, _)| !is_within_limits(ty));
    if declined {
        return None;
    }
    let scalars = operands.iter().map(|(_, constant)| constant.scalars());
    let scalars: SmallVec<[&[Scalar]; 3]> = scalars.collect::<Option<_>>()?;
    if let [[whole @ (Scalar::Poison | Scalar::Undef)]] = scalars[..]
        && (inst.op.is_cast() && *whole == Scalar::Poison || keeps_undef(inst.op))
    {
        return Some(whole.clone().into());
    }
    let defined = scalars.iter().zip(operands).enumerate();
    let defined: SmallVec<[Lanes; 3]> =
        defined.map(|(index, (lanes, &(ty, _)))| pick_undef(inst.op, index, ty, lanes)).collect();
    let defined: SmallVec<[&[Scalar]; 3]> = defined.iter().map(|lanes| &lanes[..]).collect();
    let mut lanes = match inst.op {
        Op::Freeze => defined[0].into(),
        _ => on_target(environment.layout, inst, from, &defined)?,
    };
    if inst.op == Op::BitCast && from.width() != inst.ty.width() && lanes.contains(&Scalar::Poison)
    {
        // Front ends pad vectors with poison and count on the bits beside it, as back ends let them.
        let padded = replaced(defined[0], &Scalar::Poison, &Scalar::Undef);
        let kept = on_target(environment.layout, inst, from, &[&padded])?;
        lanes = replaced(&kept, &Scalar::Undef, &Scalar::Poison);
    }
    if inst.op == Op::ShuffleVector && lanes.len() == scalars[2].len() {
        // Up to LLVM 16, an undef lane of the mask gives undef.
        let padding = lanes.iter_mut().zip(scalars[2]).filter(|(_, pick)| **pick == Scalar::Undef);
        padding.for_each(|(lane, _)| *lane = Scalar::Undef);
    }
    if keeps_undef(inst.op) && from.same_shape(inst.ty) {
        let undefined = lanes.iter_mut().zip(scalars[0]).filter(|(_, old)| **old == Scalar::Undef);
        undefined.for_each(|(lane, _)| *lane = Scalar::Undef);
    }
    if inst.op == Op::ShuffleVector
        && lanes.contains(&Scalar::Undef)
        && repeats(inst.ty, scalars[2])
    {
        // Copies of one undef lane agree with each other, which separate undefs need not.
        lanes = replaced(&lanes, &Scalar::Undef, &Scalar::zero(inst.ty));
    }
    let flushes = |x: Float| environment.denormals.flushes(x.format()) && x.is_denormal();
    let all = || defined.iter().copied().flatten().chain(&lanes).filter_map(Scalar::float);
    let fused = || on_target(environment.layout, Inst { op: Op::Fma, ..inst }, from, &defined);
    let declined = is_float_math(inst.op) && all().any(flushes)
        // Targets differ on what these make of a signalling NaN.
        || matches!(inst.op, Op::MinNum | Op::MaxNum) && all().any(Float::is_signalling)
        // Targets differ on whether the product is rounded, and on whether a denormal one is kept.
        || inst.op == Op::FMulAdd
            && (environment.denormals != Denormals::default() || fused().as_ref() != Some(&lanes))
        // No constant spells these: LLVM would read other bits back.
        || lanes.iter().filter_map(Scalar::float).any(|x| x.format().is_ieee() && !x.is_ordinary())
        || inst.ty.is_ptr() && lanes.iter().any(|lane| lane.int().is_some());
    (!declined).then(|| Constant::from_lanes(&lanes))
}

fn replaced(lanes: &[Scalar], old: &Scalar, new: &Scalar) -> Lanes {
    lanes.iter().map(|lane| if lane == old { new } else { lane }.clone()).collect()
}

/// Whether the mask of a shuffle to type `ty` names some lane twice.
fn repeats(ty: Type, mask: &[Scalar]) -> bool {
    let mut seen = FxHashSet::default();
    let is_splat = mask.len() == 1 && (ty.is_scalable() || ty.lanes() > Some(1));
    is_splat || mask.iter().filter_map(Scalar::int).any(|index| !seen.insert(index))
}

fn is_within_limits(ty: Type) -> bool {
    ty.is_ptr() || (1..=MAX_BITS).contains(&ty.width())
}

/// Whether an undef operand lets the result be every value of its type, or poison.
fn keeps_undef(op: Op) -> bool {
    matches!(op, Op::Trunc | Op::BitCast | Op::FPToUI | Op::FPToSI | Op::FNeg)
}

/// Operand `index`, with zero for each undef lane that `op` computes with and does not just move.
fn pick_undef(op: Op, index: usize, ty: Type, lanes: &[Scalar]) -> Lanes {
    let pick = |lane: &Scalar| match lane {
        Scalar::Undef if !only_moves(op, index) => Scalar::zero(ty),
        Scalar::Poison if op == Op::Freeze => Scalar::zero(ty),
        _ => lane.clone(),
    };
    lanes.iter().map(pick).collect()
}

/// `extractvalue` of an aggregate whose members are all alike.
fn member(ty: Type, aggregate: &Constant) -> Option<Constant> {
    match aggregate {
        Constant::Zero if ty.is_ptr() || ty.width() > 0 => Some(Scalar::zero(ty).into()),
        Constant::Splat(_) => Some(aggregate.clone()),
        _ => None,
    }
}

/// Evaluates for `layout`; or, if it is not known, for layouts that differ in every way that could
/// matter, which must then agree.
fn on_target(
    layout: Option<&DataLayout>,
    inst: Inst,
    from: Type,
    operands: &[&[Scalar]],
) -> Option<Lanes> {
    static EXTREMES: LazyLock<[DataLayout; 2]> = LazyLock::new(|| {
        ["e-p:8:8", "E-p:4096:8"].map(|spelling| spelling.parse().expect("the layout is valid"))
    });
    if let Some(layout) = layout {
        return with_layout(layout, inst, from, operands);
    }
    // Any address space but the first could be non-integral.
    let space = from.address_space().or(inst.ty.address_space());
    if inst.op.is_cast() && inst.op != Op::BitCast && space.is_some_and(|space| space != 0) {
        return None;
    }
    let [one, other] = EXTREMES.each_ref().map(|layout| with_layout(layout, inst, from, operands));
    one.filter(|one| Some(one) == other.as_ref())
}

fn with_layout(
    layout: &DataLayout,
    inst: Inst,
    from: Type,
    operands: &[&[Scalar]],
) -> Option<Lanes> {
    let is_long = |ty: Type| ty.is_scalable() || ty.lanes().is_some_and(|lanes| lanes > MAX_LANES);
    let regroups = inst.op == Op::BitCast && from.width() != inst.ty.width();
    let spells_out = regroups || inst.op == Op::InsertElement || inst.op.is(Class::REDUCTION);
    if (is_long(from) || is_long(inst.ty)) && spells_out {
        return regroups.then(|| regroup_splat(layout, inst, from, operands[0]))?;
    }
    let mut lanes = Lanes::new();
    evaluate(layout, inst, from, operands, &mut lanes).ok()?;
    Some(lanes)
}

/// A `bitcast` of a splat that is too long to spell out, if one period of it gives a splat.
fn regroup_splat(layout: &DataLayout, inst: Inst, from: Type, lanes: &[Scalar]) -> Option<Lanes> {
    let (old, new) = (from.width(), inst.ty.width());
    let count = (1..=new).find(|count| count * old % new == 0).filter(|_| lanes.len() == 1)?;
    let period = Inst { ty: inst.ty.vector(count * old / new), ..inst };
    let lanes = with_layout(layout, period, from.vector(count), &[lanes])?;
    lanes.iter().all(|lane| *lane == lanes[0]).then(|| lanes[..1].into())
}
