//! Functions with the same text, which their modules may still give different meanings.

use castopt_ir::{Function, Op, Type, Value};

use crate::fine_print::{Reader, unmatched};
use crate::shape;

/// Whether two functions with the same text also mean the same, that is, whether their
/// modules agree on the layout, and on each type, attribute group, node and symbol that they name.
pub fn read_alike(a: &Function, b: &Function) -> bool {
    let values = |function| {
        Vec::from_iter(Function::params(function).iter().copied().chain(function.all_insts()))
    };
    let (ours, theirs) = (values(a), values(b));
    let facts = |function: &Function, value: Value| {
        let inst = function.inst(value);
        let extent = |ty: Type| (shape::size(function, ty), shape::alignment(function, value, ty));
        let pooled = [Some(inst.ty), function.element_type(value)]
            .map(|ty| ty.filter(|&ty| function.types.get(ty).is_some()).map(extent));
        let strides = (inst.op == Op::GetElementPtr).then(|| shape::strides(function, value));
        (inst.op, inst.marks, inst.detail, function.range(value).cloned(), pooled, strides)
    };
    let same_type = |x: Type, y: Type| {
        shape::alike((a, x), (b, y))
            || shape::leaves(a, x).is_none() && shape::leaves(b, y).is_none()
    };
    let mut readers = [a, b].map(Reader::new);
    a.layout == b.layout
        && a.attributes == b.attributes
        && ours.len() == theirs.len()
        && unmatched(&mut readers, true, false).is_none()
        && ours.iter().zip(theirs).all(|(&x, y)| {
            let is_plain = !a.op(x).is_inst() || shape::is_debug_call(a, x);
            same_type(a.ty(x), b.ty(y))
                && facts(a, x) == facts(b, y)
                && (is_plain || readers[0].inst(x) == readers[1].inst(y))
        })
}
