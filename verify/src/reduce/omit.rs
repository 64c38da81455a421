//! The edits that leave out a part of a cut, and change nothing in the rest.

use castopt_ir::{Block, Function, Op, Range, Type, Value};

use super::Uses;
use super::cut::reaches;
use super::edit::Edit;

/// What is known of each of some values of a function.
pub(super) type Ranges<'a> = dyn FnMut(&Function, &[Value]) -> Vec<Option<Range>> + 'a;

/// Every such edit of `function`, the boldest first.
pub(super) fn omissions(function: &Function, uses: Uses, ranges: &mut Ranges) -> Vec<Edit> {
    let mut insts = Vec::from_iter(function.all_insts());
    insts.reverse();
    let having =
        |ops: &'static [Op]| insts.iter().copied().filter(|&it| ops.contains(&function.op(it)));
    let passed = |user: Value| function.call_args(user).first().copied();
    // A call with a constant marks a case of a `switch`, and goes with that.
    let calls = || {
        having(&[Op::Call]).filter(|&it| passed(it).is_none_or(|it| function.op(it) != Op::Const))
    };
    let users = || calls().filter(|&call| passed(call).is_some());
    let (voids, values): (Vec<_>, Vec<_>) = (insts.iter().copied())
        .filter(|&it| !function.op(it).is_terminator() && function.op(it) != Op::Call)
        .partition(|&it| function.ty(it) == Type::VOID);

    let is_spare = |&call: &Value| match passed(call) {
        Some(value) => uses == Uses::Drop || !function.op(value).is_inst(),
        None => insts.iter().all(|&inst| !function.operands(inst).contains(&call)),
    };
    let mut edits: Vec<_> = calls().filter(is_spare).chain(voids).map(Edit::Remove).collect();

    // With a parameter for its test, a loop would run only once or for ever.
    let in_loop = |&block: &Block| reaches(function, block, |other| other == block);
    let branches =
        having(&[Op::Br]).filter(|&it| function.block_of(it).as_ref().is_some_and(in_loop));
    let tests: Vec<_> = branches.map(|branch| function.operands(branch)[0]).collect();
    edits.extend(values.iter().zip(ranges(function, &values)).map(|(&value, range)| {
        if tests.contains(&value) { Edit::Ask(value) } else { Edit::Abstract(value, range) }
    }));

    for block in function.blocks().filter(|&block| function.successors(block).count() > 1) {
        edits.extend(function.successors(block).map(|target| Edit::Jump(block, target)));
        edits.extend(function.successors(block).map(|target| Edit::Assume(block, target)));
    }
    for switch in having(&[Op::Switch]) {
        let cases = (2..function.operands(switch).len()).step_by(2);
        edits.extend(cases.map(|at| Edit::DropCase(switch, at)));
    }
    for user in users().chain(having(&[Op::Ret, Op::Assume, Op::Store])) {
        let operands = passed(user).into_iter().flat_map(|value| function.operands(value));
        let operands = operands.filter(|&&operand| function.op(operand).is_inst());
        edits.extend(operands.map(|&operand| Edit::Pass(user, operand)));
    }
    if function.result_type() == Type::VOID {
        edits.extend(users().chain(having(&[Op::Assume, Op::Store])).map(Edit::Yield));
    }
    edits.extend(Edit::of_details(function, false).chain([Edit::DropAttributes]));
    edits.extend(users().map(Edit::Delay));
    edits
}
