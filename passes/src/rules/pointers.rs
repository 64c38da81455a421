//! Pointers that are cast only to be compared, measured or dereferenced.

use castopt_ir::{Flags, Int, Op, Predicate, Scalar, Value};

use super::pairs;
use crate::Reason;
use crate::analysis::Matcher;
use crate::analysis::mask;
use crate::engine::Builder;
use crate::guard::{require, worth};

/// How many instructions a pointer is followed through to its last users.
const USE_DEPTH: u32 = 2;

/// `icmp (ptrtoint p), (ptrtoint q) -> icmp p, q`, if the integers hold just the whole address.
pub fn icmp_of_ptrtoint(cx: &mut Builder, icmp: Value) -> Option<Value> {
    let (predicate, a, b) = cx.comparison(icmp)?;
    let (op, p) = cx.address_of(a)?;
    let (ty, pointer) = (cx.ty(p), cx.integral_pointer(cx.ty(p))?);
    require(cx.width(a) >= pointer.index_bits)?;
    require(op == Op::PtrToAddr || pointer.bits == pointer.index_bits)?;
    let (predicate, q) = match cx.address_of(b) {
        Some((_, q)) if cx.ty(q).matches(ty) => (predicate, cx.cast(Op::BitCast, q, ty)),
        _ => (against_zero(predicate, cx.int(b)?)?, cx.new_constant(ty, Scalar::zero(ty))),
    };
    Some(cx.compare(unsigned_if(cx.width(a) > pointer.index_bits, predicate)?, p, q))
}

/// The predicate that tests against zero what `predicate` tests against `constant`.
fn against_zero(predicate: Predicate, constant: &Int) -> Option<Predicate> {
    match predicate {
        _ if constant.is_zero() => Some(predicate),
        Predicate::ULT if constant.is_one() => Some(Predicate::EQ),
        Predicate::SGT if constant.is_all_ones() => Some(Predicate::SGE),
        _ => None,
    }
}

/// `zext(ptrtoint p) -> ptrtoint p`, masked if the first integer was narrower than the pointer.
pub fn ext_of_ptrtoint(cx: &mut Builder, ext: Value) -> Option<Value> {
    let (int, signed) = cx.extension(ext)?;
    let [p] = cx.matches(int, Op::PtrToInt)?;
    let (bits, width) = (cx.integral_pointer(cx.ty(p))?.bits, cx.width(int));
    require(!signed || width > bits)?;
    let wide = cx.cast(Op::PtrToInt, p, cx.ty(ext));
    if width < bits { low_bits(cx, wide, width) } else { Some(wide) }
}

/// `inttoptr(trunc x) -> inttoptr x`, masked if the pointer is wider than the `trunc`; or `sext`.
pub fn inttoptr_of_resize(cx: &mut Builder, cast: Value) -> Option<Value> {
    let int = Some(cx.arg(cast, 0)).filter(|&int| matches!(cx.op(int), Op::Trunc | Op::SExt))?;
    let (x, bits) = (cx.arg(int, 0), cx.integral_pointer(cx.ty(cast))?.bits);
    let x = match cx.width(x).min(cx.width(int)) {
        kept if kept >= bits => x,
        kept if cx.op(int) == Op::Trunc => low_bits(cx, x, kept)?,
        _ => return None,
    };
    Some(cx.cast(Op::IntToPtr, x, cx.ty(cast)))
}

/// `ptrtoint(inttoptr x) -> and x, mask`, resized, when the pointer is narrower than both.
pub fn ptrtoint_of_inttoptr(cx: &mut Builder, cast: Value) -> Option<Value> {
    let p = cx.arg(cast, 0);
    let ([x], pointer) = (cx.matches(p, Op::IntToPtr)?, cx.integral_pointer(cx.ty(p))?);
    worth(pointer.bits < cx.width(x).min(cx.width(cast)))?;
    let low = low_bits(cx, x, pointer.bits)?;
    Some(cx.resize(low, cx.width(cast), false))
}

fn low_bits(cx: &mut Builder, x: Value, count: u32) -> Option<Value> {
    (cx.width(x) <= 128).then(|| cx.binary_int(Op::And, x, mask(count)))
}

/// `icmp (inttoptr x), (inttoptr y) -> icmp x, y`, in no more bits than an address has.
pub fn icmp_of_inttoptr(cx: &mut Builder, icmp: Value) -> Option<Value> {
    let (predicate, p, q) = cx.comparison(icmp)?;
    let x = cx.cast_source(p, Op::IntToPtr)?;
    let pointer = cx.integral_pointer(cx.ty(p)).filter(|it| it.bits == it.index_bits)?;
    let y = match cx.cast_source(q, Op::IntToPtr) {
        None if cx.is_null(q) => cx.new_int(cx.ty(x), 0),
        y => y?,
    };
    let width = cx.width(x).max(cx.width(y)).min(pointer.bits);
    let [x, y] = [x, y].map(|int| cx.resize(int, width, false));
    Some(cx.compare(unsigned_if(width < pointer.bits, predicate)?, x, y))
}

/// Zero-extended values compare as unsigned, whatever the predicate says.
fn unsigned_if(is_extended: bool, predicate: Predicate) -> Option<Predicate> {
    predicate.to_int(predicate.is_signed() && !is_extended)
}

/// `icmp (bitcast p), null -> icmp p, null`, or against another pointer of p's type.
pub fn icmp_of_pointer_bitcast(cx: &mut Builder, icmp: Value) -> Option<Value> {
    let (predicate, a, b) = cx.comparison(icmp)?;
    let [p] = cx.matches(a, Op::BitCast).filter(|&[p]| cx.ty(p).is_ptr())?;
    require(cx.ty(p).same_shape(cx.ty(a)))?;
    let q = cx.cast(Op::BitCast, b, cx.ty(p));
    Some(cx.compare(predicate, p, q))
}

/// `bitcast(getelementptr p, 0, 0) -> bitcast p`: with typed pointers, each only changes the type.
pub fn bitcast_of_first_member(cx: &mut Builder, cast: Value) -> Option<Value> {
    let gep = cx.arg(cast, 0);
    let [p] = cx.matches(gep, Op::GetElementPtr)?;
    require(cx.ty(p).same_shape(cx.ty(gep)))?;
    require((1..cx.operands(gep).len()).all(|index| cx.as_int(cx.arg(gep, index)) == Some(0)))?;
    Some(cx.cast(Op::BitCast, p, cx.ty(cast)))
}

/// `inttoptr(add (ptrtoint p), n) -> getelementptr i8, p, n`, or `p`, if no user needs provenance.
pub fn inttoptr_for_address(cx: &mut Builder, cast: Value) -> Option<Value> {
    let (sum, ty) = (cx.arg(cast, 0), cx.ty(cast));
    worth(cx.sources(sum).follows_a_cast())?;
    require(is_only_an_address(cx, cast))?;
    if cx.op(sum) != Op::Add {
        return pairs::merge_despite(cx, cx.inst(cast), sum, Reason::Provenance);
    }
    let (p, bytes) = cx.orders(sum).find_map(|[x, n]| Some((cx.whole_address_of(x)?, n)))?;
    require(cx.ty(p).matches(ty))?;
    let moved = cx.offset_pointer(p, bytes, Flags::NONE);
    Some(cx.cast(Op::BitCast, moved, ty))
}

/// `addrspacecast(addrspacecast p) -> p` or one cast, if it is only dereferenced: both name one place.
pub fn addrspacecast_for_access(cx: &mut Builder, cast: Value) -> Option<Value> {
    let inner = cx.arg(cast, 0);
    worth(cx.op(inner) == Op::AddrSpaceCast)?;
    require(is_only_dereferenced(cx, cast, USE_DEPTH))?;
    pairs::merge_despite(cx, cx.inst(cast), inner, Reason::LossyAddressSpace)
}

fn is_only_dereferenced(cx: &Matcher, pointer: Value, depth: u32) -> bool {
    cx.all_users(pointer, |user| match cx.op(user) {
        Op::Load => cx.is_plain_access(user),
        Op::Store => cx.is_plain_access(user) && cx.arg(user, 0) != pointer,
        Op::GetElementPtr if cx.has(user, Flags::INBOUNDS) => {
            depth > 0 && is_only_dereferenced(cx, user, depth - 1)
        }
        _ => false,
    })
}

/// Whether every user of a pointer reads its address alone, so that provenance has no say.
pub fn is_only_an_address(cx: &Matcher, pointer: Value) -> bool {
    has_address_users(cx, pointer, USE_DEPTH)
}

fn has_address_users(cx: &Matcher, pointer: Value, depth: u32) -> bool {
    cx.all_users(pointer, |user| match cx.op(user) {
        Op::ICmp | Op::PtrToInt | Op::PtrToAddr => true,
        // `inbounds` speaks of the object.
        Op::Select | Op::Phi | Op::BitCast | Op::GetElementPtr => {
            depth > 0 && !cx.has(user, Flags::INBOUNDS) && has_address_users(cx, user, depth - 1)
        }
        _ => false,
    })
}
