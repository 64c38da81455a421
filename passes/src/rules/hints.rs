//! Casts on the way to `llvm.expect`.

use castopt_ir::{Inst, Op, Predicate, Type, Value};

use crate::engine::Builder;
use crate::guard::require;

/// `icmp ne (expect(zext c, 0)), 0 -> expect(c, false)`. A branch on either has the same weights.
pub fn test_of_expect(cx: &mut Builder, test: Value) -> Option<Value> {
    let (predicate, hinted, constant) = cx.comparison(test)?;
    let [wide, hint] = cx.matches(hinted, Op::Expect)?;
    let (x, _) = cx.extension(wide)?;
    require(predicate == Predicate::NE)?;
    require(cx.as_int(constant)? == 0)?;
    let condition = if cx.ty(x).is_bool() { x } else { cx.compare_int(Predicate::NE, x, 0) };
    let hint = cx.new_bool(Type::I1, cx.as_int(hint)? != 0);
    Some(cx.build(Inst::new(Op::Expect, Type::I1), &[condition, hint]))
}
