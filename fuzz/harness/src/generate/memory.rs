//! Recipes for addresses, and for values that pass through memory while other things touch it.

use castopt_ir::{Compound, Detail, Effects, Inst, Op, Type, Value};

use super::constants::{self, number};
use super::{Generator, casts, control};

/// The bytes that can be reached from each place.
const PLACE_SIZE: u64 = 48;

/// Makes the stack slots and pointer parameters that the function will read and write.
pub(super) fn add_places(g: &mut Generator) {
    for _ in 0..if g.style.memory { g.dice.below(3) } else { 0 } {
        // Front ends keep a boolean in a byte.
        let is_flag = g.dice.one_in(5);
        let ty = if is_flag { Type::I1 } else { g.any_type(g.style.shape) };
        let Ok(slot) = g.b.alloca(if is_flag { Type::I8 } else { ty }, None) else { continue };
        g.variables.push((slot, ty));
        if g.config.native || !g.dice.one_in(4) {
            let first = g.param(ty);
            assign(g, slot, first).expect("the type has a size");
        }
    }
    for _ in 0..if g.style.memory { 1 + g.dice.below(3) } else { 0 } {
        if !g.config.native && g.dice.one_in(3) {
            let ty = g.style.pointer(&mut g.dice, Type::I1);
            g.places.push(g.b.param(ty));
            continue;
        }
        let bytes = g.b.types().intern(Compound::Array { len: PLACE_SIZE, element: Type::I8 });
        let slot = g.b.align(16).alloca(bytes, None).expect("an array has a size");
        g.places.push(slot);
        if g.config.native || g.dice.one_in(3) {
            // Spares later loads from reading undef.
            for offset in [0, 8, 16] {
                let (filling, at) =
                    (number(g, Type::I64, 0x0807_0605_8403_0201_i64), offset_by(g, slot, offset));
                at.and_then(|at| g.b.store(filling, at).ok());
            }
        }
    }
}

/// Stores to a variable, and extends a boolean that is kept in a byte.
fn assign(g: &mut Generator, slot: Value, value: Value) -> Option<Value> {
    let is_flag = g.ty(value) == Type::I1 && g.b.function().element_type(slot) == Some(Type::I8);
    let value = if is_flag { g.b.zext(value, Type::I8).ok()? } else { value };
    g.b.store(value, slot).ok()
}

/// What a variable holds by now, converted.
pub(super) fn variable(g: &mut Generator, ty: Type) -> Option<Value> {
    let (slot, _) = g.dice.any(g.variables.iter().copied())?;
    let held = g.b.function().element_type(slot)?;
    g.statements();
    let value = g.b.load(held, slot).ok()?;
    g.scope.push(value);
    casts::convert(g, value, ty)
}

/// A `getelementptr` that is only computed with.
pub(super) fn address(g: &mut Generator, ty: Type) -> Option<Value> {
    let base = if g.dice.one_in(10) { constants::constant(g, ty) } else { g.value(ty) };
    let index_type = if g.dice.one_in(2) { ty.with_element(Type::I64) } else { g.int_type(ty) };
    let index =
        if g.dice.one_in(3) { constants::constant(g, index_type) } else { g.value(index_type) };
    let element = g.dice.pick(&[Type::I8, Type::I8, Type::I32, Type::I64]);
    let flags = g.flags(Inst::new(Op::GetElementPtr, ty));
    let address = g.b.flags(flags).gep(element, base, &[index]).ok()?;
    g.scope.push(address);
    Some(address)
}

/// A store, other statements, and a load of the same place: as the same type, a pun or a part.
pub(super) fn stored_and_loaded(g: &mut Generator, ty: Type) -> Option<Value> {
    let stored = match g.dice.below(8) {
        0..4 => ty,
        4..7 => casts::pun(g, ty),
        _ => g.any_type(ty),
    };
    let (value, pointer) = (g.value(stored), pointer(g)?);
    store_to(g, value, pointer)?;
    g.statements();
    let pointer = if g.dice.one_in(4) { disguised(g, pointer)? } else { pointer };
    load_from(g, ty, pointer)
}

/// A load, often of a place that has been used before.
pub(super) fn load(g: &mut Generator, ty: Type) -> Option<Value> {
    let earlier = g.in_scope(|function, value| function.op(value) == Op::Load);
    let pointer = match earlier {
        Some(load) => g.b.function().operands(load)[0],
        None => pointer(g)?,
    };
    g.statements();
    load_from(g, ty, pointer)
}

/// Something that may read or change memory, or let a slot escape.
pub(super) fn disturb(g: &mut Generator) -> Option<Value> {
    if g.dice.one_in(3)
        && let Some((slot, ty)) = g.dice.any(g.variables.iter().copied())
    {
        let value = g.value(ty);
        return assign(g, slot, value);
    }
    let pointer = pointer(g)?;
    match g.dice.below(if g.config.native { 4 } else { 11 }) {
        0..3 => {
            let ty = g.any_type(g.style.shape);
            let value = if g.dice.one_in(3) { constants::constant(g, ty) } else { g.value(ty) };
            store_to(g, value, pointer)
        }
        3 => control::assume(g),
        4 | 5 => call(g, "touch", Effects::UNKNOWN, Type::VOID, &[pointer]),
        6 => call(g, "read", Effects::READS | Effects::OTHER, Type::VOID, &[pointer]),
        7 => call(g, "unknown", Effects::UNKNOWN, Type::VOID, &[]),
        8 | 9 => bulk(g, pointer),
        _ => {
            let ty = g.any_type(g.style.shape);
            let loaded = load_from(g, ty, pointer)?;
            observe(g, loaded)
        }
    }
}

/// A copy or a fill, of a constant length or of one of a few.
fn bulk(g: &mut Generator, target: Value) -> Option<Value> {
    let op = g.dice.pick(Op::BULK);
    let source = if op == Op::MemSet { g.value(Type::I8) } else { pointer(g)? };
    let length = if g.dice.one_in(6) {
        let few = g.param(Type::int(2));
        g.b.zext(few, Type::I64).ok()?
    } else {
        let length = g.dice.pick(&[1, 2, 4, 4, 8, 8, 3, 16, 0]);
        number(g, Type::I64, length)
    };
    let is_volatile = g.dice.one_in(12);
    let operands = [target, source, length, g.b.bool(is_volatile)];
    g.b.intrinsic(op, Type::VOID, &operands).ok()
}

/// Gives `value` a user that stays.
pub(super) fn observe(g: &mut Generator, value: Value) -> Option<Value> {
    if g.config.native {
        let pointer = pointer(g)?;
        return store_to(g, value, pointer);
    }
    // The judge compares the bits of NaNs only where some instruction shows them.
    if g.ty(value).is_float() && g.dice.one_in(2) {
        let place = g.param(Type::PTR);
        return store_to(g, value, place);
    }
    call(g, "use", Effects::UNKNOWN, Type::VOID, &[value])
}

/// The name of an outside function, which tells its role and its arguments' types.
pub(super) fn callee_name(role: &str, types: &[Type]) -> String {
    let word = |ty: &Type| ty.to_string().replace(|c: char| !c.is_ascii_alphanumeric(), "");
    types.iter().fold(role.to_owned(), |name, ty| name + "." + &word(ty))
}

fn call(
    g: &mut Generator,
    role: &str,
    effects: Effects,
    ty: Type,
    args: &[Value],
) -> Option<Value> {
    let name = callee_name(role, &args.iter().map(|&arg| g.ty(arg)).collect::<Vec<_>>());
    let operands = [&[g.b.symbol(&name)], args].concat();
    g.b.inst(Inst { detail: Detail::Effects(effects), ..Inst::new(Op::Call, ty) }, &operands).ok()
}

/// A pointer to the start of a place, or a little way in.
fn pointer(g: &mut Generator) -> Option<Value> {
    let place = g.dice.any(g.places.iter().copied())?;
    let offset = g.dice.pick(&[0, 0, 0, 0, 0, 0, 1, 2, 4, 8]);
    let pointer = offset_by(g, place, offset)?;
    if g.dice.one_in(8) { disguised(g, pointer) } else { Some(pointer) }
}

fn offset_by(g: &mut Generator, pointer: Value, offset: u32) -> Option<Value> {
    if offset == 0 {
        return Some(pointer);
    }
    let offset = number(g, Type::I64, offset);
    g.b.gep(Type::I8, pointer, &[offset]).ok()
}

/// The same pointer, or a neighbour, under another name. Its bits stay out of the scope, since a
/// slot's address may change.
fn disguised(g: &mut Generator, pointer: Value) -> Option<Value> {
    let ty = g.ty(pointer);
    let (there, middle, back) = match g.dice.below(5) {
        0 => (Op::BitCast, ty, Op::BitCast),
        1 => {
            let bits = g.style.layout.pointer(ty.address_space()?).bits;
            (Op::PtrToInt, Type::int(bits), Op::IntToPtr)
        }
        2 if g.style.address_spaces > 1 => {
            let space = (ty.address_space()? + 1) % g.style.address_spaces;
            (Op::AddrSpaceCast, Type::ptr(space), Op::AddrSpaceCast)
        }
        3 => {
            let other = g.dice.any(g.places.iter().copied())?;
            let condition = g.param(Type::I1);
            return Some(g.b.select(condition, pointer, other).unwrap_or(pointer));
        }
        _ => {
            let bit = g.param(Type::I1);
            let index = g.b.zext(bit, Type::I64).ok()?;
            return g.b.gep(Type::I8, pointer, &[index]).ok();
        }
    };
    let hidden = g.b.cast(there, pointer, middle).ok()?;
    g.b.cast(back, hidden, ty).ok()
}

fn store_to(g: &mut Generator, value: Value, pointer: Value) -> Option<Value> {
    prefix_access(g, g.ty(value))?;
    g.b.store(value, pointer).ok()
}

fn load_from(g: &mut Generator, ty: Type, pointer: Value) -> Option<Value> {
    prefix_access(g, ty)?;
    let load = g.b.load(ty, pointer).ok()?;
    g.scope.push(load);
    g.maybe_range(load, 8);
    Some(load)
}

/// Readies the builder for a load or store of `ty`, if that fits in a place.
fn prefix_access(g: &mut Generator, ty: Type) -> Option<()> {
    g.style.layout.bits(ty).filter(|&bits| bits <= 8 * (PLACE_SIZE - 16))?;
    if g.dice.one_in(16) {
        g.b.volatile();
    }
    g.b.align(1);
    Some(())
}
