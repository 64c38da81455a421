//! The fine print of two functions whose instructions have not been paired.

use castopt_ir::{Constant, Format, Function, Op, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Clause, Force, Reader, excess};
use crate::shape;

/// A difference in the headers, or in the global variables that the second function names. With
/// `all`, what the interpreter and the solver model counts too.
pub(crate) fn unmatched(
    [first, second]: &mut [Reader; 2],
    all: bool,
    derived: bool,
) -> Option<String> {
    let [ours, theirs] = [&mut *first, &mut *second].map(|reader| {
        let clauses = reader.header(reader.function.name()).iter();
        Vec::from_iter(clauses.filter(|clause| all || !clause.is_modelled()).cloned())
    });
    let function = second.function;
    let texts = [first.function, function].map(|it| it.source().map(|it| it.bytes().as_ptr()));
    // A pass leaves variables as they are, or is trusted with the constants in them.
    if derived || texts[0] == texts[1] || texts.contains(&None) {
        return excess(&ours, &theirs);
    }
    let mut names = FxHashSet::default();
    for &operand in function
        .all_insts()
        .flat_map(|inst| function.operands(inst))
        .chain(function.constant_casts().iter())
    {
        let operand = match function.constant(operand) {
            Some(&Constant::Cast(_, inner)) => inner,
            _ => operand,
        };
        match function.constant(operand) {
            Some(&Constant::Symbol(name)) => names.extend([function.text(name)]),
            Some(&Constant::Carried(text)) => {
                if first.content_of(function.text(text)) != second.content_of(function.text(text)) {
                    return Some("a change to a type in a constant".to_owned());
                }
                let tokens = castopt_ir::text::tokens(function.text(text));
                names.extend(tokens.filter_map(|token| token.strip_prefix(b"@")));
            }
            _ => {}
        }
    }
    let changed = names.into_iter().filter(|name| !first.has_same_global(second, name)).min();
    let changed =
        changed.map(|name| format!("a change to the definition of `@{}`", name.escape_ascii()));
    excess(&ours, &theirs).or(changed)
}

/// A difference that running or solving the two as wholes would not see. Nothing tells which
/// instruction stands for which, so each must be fit to stand for any other of its sort.
/// Each function is followed by the callees whose bodies have been run.
pub(crate) fn unmatched_anywhere(programs: [&[&Function]; 2], derived: bool) -> Option<String> {
    let callee = |callee: &&Function| {
        let twin = programs[0][1..].iter().find(|twin| twin.name() == callee.name());
        let blank = Function::new("", callee.result_type());
        unmatched_in([twin.unwrap_or(&&blank), callee], derived)
    };
    unmatched_in(programs.map(|program| program[0]), derived)
        .or_else(|| programs[1][1..].iter().find_map(callee))
}

fn unmatched_in(functions: [&Function; 2], derived: bool) -> Option<String> {
    let mut readers = functions.map(Reader::new);
    if let Some(difference) = unmatched(&mut readers, false, derived) {
        return Some(difference);
    }
    let [first, second] = readers.map(|mut reader| {
        let function = reader.function;
        let mut sorts = FxHashMap::<_, Vec<Vec<Clause>>>::default();
        for inst in function.all_insts().filter(|&inst| !shape::is_debug_call(function, inst)) {
            let mut clauses = reader.inst(inst);
            clauses.retain(|clause| !clause.is_modelled());
            let variants = sorts.entry(sort(function, inst)).or_default();
            if !variants.contains(&clauses) {
                variants.push(clauses);
            }
        }
        sorts
    });
    let none = vec![Vec::new()];
    let mut differences = Vec::new();
    for (sort, variants) in &second {
        // What is promised of one load or operation says nothing of another.
        let is_call = sort.0.format() == Format::Call;
        let promises =
            variants.iter().flatten().filter(|it| it.force == Force::Promise && !is_call);
        differences.extend(excess(&[], &Vec::from_iter(promises.cloned())));
        let others = first.get(sort).unwrap_or(&none);
        differences.extend(
            others.iter().flat_map(|other| variants.iter().filter_map(|it| excess(other, it))),
        );
    }
    // A callee that is named on one side may be reached through a pointer on the other.
    let indirect = |sorts: &FxHashMap<(Op, Option<&[u8]>), _>| {
        sorts.keys().any(|sort| sort.0.format() == Format::Call && sort.1.is_none())
    };
    if indirect(&first) || indirect(&second) {
        let pairs = first.iter().flat_map(|ours| second.iter().map(move |theirs| (ours, theirs)));
        for ((a, ours), (b, theirs)) in pairs {
            if a.0 == b.0 && a.1.is_none() != b.1.is_none() {
                differences.extend(
                    ours.iter().flat_map(|ours| theirs.iter().filter_map(|it| excess(ours, it))),
                );
            }
        }
    }
    differences.into_iter().min()
}

/// The opcode, and for a direct call the callee.
fn sort(function: &Function, inst: Value) -> (Op, Option<&[u8]>) {
    let op = function.op(inst);
    let callee = function.operands(inst).first().filter(|_| op.format() == Format::Call);
    (op, callee.and_then(|&callee| shape::symbol(function, callee)))
}
