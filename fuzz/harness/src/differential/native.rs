//! A second opinion from `lli`, since the interpreter shares its arithmetic with constant folding.

use anyhow::Result;
use castopt_ir::{Function, Module, Op, Scalar, Type};
use castopt_verify::Interpreter;

use super::tool::{Exit, Tool};

/// What `lli` makes of the interpreter's claim that opt changed a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Opinion {
    /// The two functions give different results natively too.
    Confirms,
    /// They give the same result, so the interpreter is in doubt.
    SidesWithOpt,
    /// The claim is not one that a native run can test, for this reason.
    Abstains(&'static str),
}

/// Runs the first function of each module on `arguments`.
pub(super) fn opinion(lli: &Tool, modules: [&Module; 2], arguments: &[Scalar]) -> Result<Opinion> {
    let [before, after] = modules.map(|module| &module.functions()[0]);
    if !is_portable(before) || !is_portable(after) {
        return Ok(Opinion::Abstains("it needs pointers, calls or another target"));
    }
    let result = |function| {
        let result = Interpreter::new(function).with_step_limit(10_000).run_determined(arguments);
        result.filter(|lanes| lanes.iter().chain(arguments).all(is_definite))
    };
    if result(before).zip(result(after)).is_none_or(|(before, after)| before == after) {
        return Ok(Opinion::Abstains(
            "a native run cannot show poison, undef, undefined behaviour or which NaN",
        ));
    }
    let run =
        |module: &Module| lli.run(&["-O0"], format!("{module}\n{}", driver(before, arguments)));
    Ok(match (run(modules[0])?, run(modules[1])?) {
        (Exit::Success(before), Exit::Success(after)) if before == after => Opinion::SidesWithOpt,
        (Exit::Success(_), Exit::Success(_)) => Opinion::Confirms,
        _ => Opinion::Abstains("lli cannot run it"),
    })
}

fn is_definite(lane: &Scalar) -> bool {
    lane.int().is_some() || lane.float().is_some_and(|x| !x.is_nan())
}

fn is_portable(function: &Function) -> bool {
    let is_plain = |&value| !function.ty(value).is_ptr() || function.op(value) == Op::Alloca;
    function
        .layout
        .as_ref()
        .is_some_and(|layout| layout.is_big_endian() == cfg!(target_endian = "big"))
        && function.attributes.denormals == Default::default()
        && function.params().iter().all(is_plain)
        && function.all_insts().all(|inst| function.operands(inst).iter().all(is_plain))
}

/// A `main` that calls `@f` and writes the bits of its result.
fn driver(function: &Function, mut lanes: &[Scalar]) -> String {
    let argument = |ty: Type| {
        let own = lanes.split_off(..ty.lanes().unwrap_or(1) as usize).unwrap_or_default();
        let own: Vec<_> = own.iter().map(|lane| format!("{} {lane}", ty.element())).collect();
        if ty.is_vector() { format!("{ty} <{}>", own.join(", ")) } else { own.concat() }
    };
    let arguments: Vec<_> =
        function.params().iter().map(|&param| function.ty(param)).map(argument).collect();
    let (ty, arguments) = (function.result_type(), arguments.join(", "));
    let (bits, bytes) = (ty.total_bits(), ty.total_bits() / 8 + 1);
    let padded = Type::int(8 * bytes as u32);
    format!(
        "declare i64 @write(i32, ptr, i64)
        define i32 @main() {{
          %result = call {ty} @f({arguments})
          %bits = bitcast {ty} %result to i{bits}
          %padded = zext i{bits} %bits to {padded}
          %buffer = alloca {padded}
          store {padded} %padded, ptr %buffer
          call i64 @write(i32 1, ptr %buffer, i64 {bytes})
          ret i32 0
        }}"
    )
}
