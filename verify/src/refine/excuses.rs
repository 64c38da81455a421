//! What the first function says that runs ignore, and that a right rewrite may rest on.

use castopt_ir::{Class, Effects, Format, Function, Op, Value};

use crate::fine_print::{Clause, Force, Place, Reader};
use crate::interpret::PoisonWrites;
use crate::shape;

/// The C library's functions whose meaning optimizers know.
const LIBRARY: &str = "abs labs llabs fabs fabsf sqrt sqrtf pow powf exp expf exp2 exp2f exp10 log \
    logf log2 log2f log10 log10f sin sinf cos cosf tan tanf floor floorf ceil ceilf round roundf \
    trunc truncf rint rintf nearbyint fmin fminf fmax fmaxf fmod fmodf copysign ldexp ldexpf ffs \
    isdigit isascii toascii atoi atol strtol strtoul strtod malloc calloc realloc free memchr \
    memrchr memcmp bcmp memcpy mempcpy memmove memset bzero strlen strnlen strcat strncat strchr \
    strrchr strcmp strncmp strcpy stpcpy strncpy strdup strpbrk strspn strcspn strstr printf \
    fprintf sprintf snprintf puts fputs putchar fputc fwrite exit _Znwm _Znam _ZdlPv _ZdaPv";

/// Why a difference between two runs may be no fault.
pub(super) enum Excuse {
    /// If two of the arguments point into one object.
    Aliasing,
    /// On any input, because of this.
    Always(String),
}

/// The excuses that `function` has against `others`: the second function and its callees.
pub(super) fn excuses(function: &Function, others: &[&Function]) -> Vec<Excuse> {
    let mut reader = Reader::new(function);
    let header = reader.header(function.name()).to_vec();
    let mut all = Vec::from_iter(header.iter().filter_map(|clause| excuse(function, None, clause)));
    for inst in function.all_insts().filter(|&inst| !shape::is_debug_call(function, inst)) {
        all.extend(
            reader.inst(inst).iter().filter_map(|clause| excuse(function, Some(inst), clause)),
        );
    }
    // A call of the library may have been worked out, swapped for another, or given the attributes
    // that its meaning implies.
    let [ours, theirs] = [function, others[0]].map(library_calls);
    let changed =
        ours.iter().find(|call| !theirs.contains(call)).or(ours.first().filter(|_| ours != theirs));
    all.extend(
        changed.map(|call| Excuse::Always(format!("what `{}` does", call.0.escape_ascii()))),
    );
    all
}

/// The rewrite that may explain why two runs with these writes differ, of those that LLVM makes
/// although LangRef does not allow them. They go wrong only where memory holds poison.
pub(super) fn liberty(before: PoisonWrites, after: PoisonWrites) -> Option<&'static str> {
    if after.mixed_copies < before.mixed_copies {
        Some("poison that spreads where a `memcpy` has become an integer load and store")
    } else if after.undef_over_poison < before.undef_over_poison {
        Some("poison that stays where a write of undef has gone")
    } else {
        None
    }
}

/// The callee and the clauses of each call of the C library.
fn library_calls(function: &Function) -> Vec<(&[u8], Vec<Clause>)> {
    let mut reader = Reader::new(function);
    let calls = function.all_insts().filter(|&inst| function.op(inst).format() == Format::Call);
    let known = calls.filter_map(|call| {
        let name = shape::symbol(function, function.operands(call)[0])?;
        LIBRARY.split(' ').any(|known| known.as_bytes() == name).then(|| (name, reader.inst(call)))
    });
    known.collect()
}

/// Whether the function may itself read or write through a pointer that `is_from` accepts.
fn touches(function: &Function, effect: Effects, is_from: impl Fn(Value) -> bool) -> bool {
    let is_derived = |&(mut pointer): &Value| {
        while function.op(pointer) == Op::GetElementPtr && function.operands(pointer)[0] < pointer {
            pointer = function.operands(pointer)[0];
        }
        function.ty(pointer).is_ptr() && is_from(pointer)
    };
    function.all_insts().any(|inst| match (function.op(inst), function.operands(inst)) {
        (Op::Load, [pointer]) => effect.contains(Effects::READS) && is_derived(pointer),
        (Op::Store, [_, pointer]) => effect.contains(Effects::WRITES) && is_derived(pointer),
        (op, [to, from, ..]) if op.is(Class::BULK) => {
            effect.contains(Effects::WRITES) && is_derived(to)
                || effect.contains(Effects::READS) && is_derived(from)
        }
        _ => false,
    })
}

/// The excuse that a clause of an instruction, or of the header, makes.
fn excuse(function: &Function, inst: Option<Value>, clause: &Clause) -> Option<Excuse> {
    let always = || Some(Excuse::Always(format!("`{}`, which is not modelled", clause.name)));
    let forbidden = match &*clause.name {
        "memory" => {
            let lacks = |word| !clause.content.contains(word);
            let effects = [("read", Effects::READS), ("write", Effects::WRITES)];
            effects.into_iter().filter(|it| lacks(it.0)).map(|it| it.1).collect()
        }
        "readonly" => Effects::WRITES,
        "writeonly" => Effects::READS,
        "readnone" => Effects::READS | Effects::WRITES,
        _ => Effects::empty(),
    };
    let is_from = |pointer: Value| match clause.place {
        Place::Argument(index) => function.params().get(index) == Some(&pointer),
        _ => function.op(pointer) != Op::Alloca,
    };
    let writes =
        || function.all_insts().any(|inst| function.effects(inst).contains(Effects::WRITES));
    match &*clause.name {
        _ if clause.is_modelled() => None,
        _ if inst.is_none() && !forbidden.is_empty() && touches(function, forbidden, is_from) => {
            always()
        }
        "noalias" if inst.is_some() && clause.place == Place::Result => always(),
        "noalias" | "readonly" | "writeonly" | "readnone" | "!tbaa" | "!alias.scope"
        | "!noalias" | "sret" => Some(Excuse::Aliasing),
        "!invariant.load" | "!invariant.group" if writes() => always(),
        "byval" | "dead_on_return" | "writable" | "initializes" if inst.is_none() && writes() => {
            always()
        }
        "returned" | "allockind" | "allocsize" | "speculatable"
            if inst.is_some_and(|it| function.op(it).format() == Format::Call) =>
        {
            always()
        }
        "!fpmath" | "!callees" => always(),
        // An attachment that is not known may say anything.
        name if clause.force == Force::Term && name.starts_with('!') => always(),
        _ => None,
    }
}
