//! Bitwise logic over a few values, by its truth table.

use castopt_ir::{Class, Op, Value};
use smallvec::SmallVec;

use crate::analysis::Matcher;
use crate::analysis::mask;
use crate::engine::Builder;
use crate::guard::{require, worth};

/// How deep below the root logic is looked through.
const DEPTH: u32 = 4;
/// The truth table of each input.
const INPUTS: [u8; 3] = [0b1010_1010, 0b1100_1100, 0b1111_0000];

/// `or(and(zext a, x), and(not(zext a), x)) -> x`: logic in which an input makes no difference.
pub fn unneeded_input(cx: &mut Builder, logic: Value) -> Option<Value> {
    worth(cx.sources(logic).casts >= 2 || cx.ty(logic).is_bool())?;
    let mut inputs = SmallVec::new();
    let table = truth_table(cx, logic, DEPTH, &mut inputs)?;
    let matters = |index: usize| (table ^ table >> (1 << index)) & !INPUTS[index] != 0;
    let needed: SmallVec<[_; 3]> = (0..inputs.len()).filter(|&index| matters(index)).collect();
    worth(needed.len() < inputs.len())?;
    let literals = |index: usize| {
        [false, true].map(|flip| (inputs[index], flip, flipped(INPUTS[index], flip)))
    };
    match needed[..] {
        [] => Some(cx.new_signed(cx.ty(logic), -i128::from(table & 1))),
        [only] => Some(if table == INPUTS[only] { inputs[only] } else { cx.not(inputs[only]) }),
        _ => {
            let pairs =
                literals(needed[0]).into_iter().flat_map(|a| literals(needed[1]).map(|b| [a, b]));
            let forms = pairs.flat_map(|pair| [Op::And, Op::Or, Op::Xor].map(|op| (op, pair)));
            let (op, pair) =
                forms.into_iter().find(|&(op, [a, b])| apply(op, a.2, b.2) == table)?;
            let [a, b] = pair.map(|(x, flip, _)| if flip { cx.not(x) } else { x });
            Some(cx.binary(op, a, b))
        }
    }
}

/// `or(shl(zext a, n), shl(zext b, n)) -> shl(or(zext a, zext b), n)`, so that one cast will do.
pub fn logic_of_shifts(cx: &mut Builder, logic: Value) -> Option<Value> {
    let [left, right] = cx.args(logic);
    let op = Some(cx.op(left)).filter(|op| op.is(Class::SHIFT))?;
    let ([a, by], [b, other]) = (cx.args(left), cx.matches(right, op)?);
    worth(cx.op(a).is_cast())?;
    worth(cx.op(a) == cx.op(b))?;
    require(cx.same(by, other))?;
    let unshifted = cx.binary(cx.op(logic), a, b);
    Some(cx.binary(op, unshifted, by))
}

fn flipped(table: u8, flip: bool) -> u8 {
    if flip { !table } else { table }
}

fn apply(op: Op, a: u8, b: u8) -> u8 {
    match op {
        Op::And => a & b,
        Op::Or => a | b,
        _ => a ^ b,
    }
}

fn truth_table(
    cx: &Matcher,
    value: Value,
    depth: u32,
    inputs: &mut SmallVec<[Value; 3]>,
) -> Option<u8> {
    if depth > 0 && cx.op(value).is(Class::LOGIC) {
        let [a, b] = cx.args(value);
        let a = truth_table(cx, a, depth - 1, inputs)?;
        return Some(apply(cx.op(value), a, truth_table(cx, b, depth - 1, inputs)?));
    }
    if cx.as_int(value) == Some(mask(cx.width(value))) {
        return Some(u8::MAX);
    }
    let index = inputs.iter().position(|&input| input == value).unwrap_or(inputs.len());
    let table = *INPUTS.get(index)?;
    inputs.extend((index == inputs.len()).then_some(value));
    Some(table)
}
