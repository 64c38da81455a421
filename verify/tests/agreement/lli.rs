//! The interpreter gives the results that LLVM's code generator gives.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::process::Command;

use castopt_fuzz::generate::{Config, seeded};
use castopt_ir::{
    Constant, Family, FloatFormat, Format, Function, Module, Op, Scalar, Type, Value,
};
use castopt_verify::Interpreter;
use fastrand::Rng;

use crate::cases::{arguments, singles};

/// A module whose `@main` calls functions and prints the number of each call that goes wrong.
#[derive(Default)]
struct Program {
    definitions: String,
    declarations: BTreeSet<String>,
    checks: String,
    calls: String,
    /// What each call is, for reporting it.
    cases: Vec<String>,
    opcodes: BTreeSet<Op>,
}

fn literal(ty: Type, lanes: &[Scalar]) -> String {
    let each = Vec::from_iter(lanes.iter().map(|lane| format!("{} {lane}", ty.element())));
    if ty.is_vector() { format!("{ty} <{}>", each.join(", ")) } else { each.join("") }
}

/// Whether lli cannot run an instruction: it has no code for it, no library function, or wrong code.
fn defeats_lli(function: &Function, inst: Value) -> bool {
    let (to, from) = (function.ty(inst), function.operands(inst).first().map(|&x| function.ty(x)));
    match function.op(inst) {
        Op::Minimum | Op::Maximum => to.width() > 64,
        // `sdiv <1 x i31> %x, splat (i31 -1)` gives 0 under `lli -O0`, but not in its interpreter.
        Op::SDiv => to.lanes() == Some(1),
        Op::FPTrunc => to == Type::BFLOAT && from != Some(Type::FLOAT),
        // It rounds to `float` first.
        Op::Fma => to == Type::BFLOAT,
        _ => false,
    }
}

impl Program {
    /// Adds `function`, and a check of each of `count` inputs on which it has a result.
    fn add(&mut self, rng: &mut Rng, function: &Function, count: usize) {
        let name = format!("@f{}(", self.cases.len());
        let (mut interpreter, first) = (Interpreter::new(function), self.cases.len());
        if function.all_insts().any(|inst| defeats_lli(function, inst)) {
            return;
        }
        let is_single = function.all_insts().count() == 2
            && function.all_insts().all(|inst| function.op(inst) != Op::FMulAdd);
        for _ in 0..count {
            let lanes = arguments(rng, function);
            // One instruction leaves open only which NaN it gives.
            let result = if is_single {
                interpreter.run(&lanes).ok()
            } else {
                interpreter.run_determined(&lanes)
            };
            // Some processors flush a denormal when they round to `bfloat`.
            let is_known = |lane: &Scalar| match lane {
                Scalar::Float(x) => x.format() != FloatFormat::BFloat || !x.is_denormal(),
                _ => lane.int().is_some(),
            };
            if let Some(result) = result.filter(|result| result.iter().any(is_known)) {
                self.add_call(function, &name, &lanes, &result);
            }
        }
        if self.cases.len() > first {
            self.opcodes.extend(function.all_insts().map(|inst| function.op(inst)));
            let text = castopt_ir::text::module_text(&[function]);
            self.declarations
                .extend(text.lines().filter(|line| line.starts_with("declare")).map(str::to_owned));
            self.definitions += &function.to_string().replacen("@f(", &name, 1);
        }
    }

    fn add_call(
        &mut self,
        function: &Function,
        name: &str,
        mut lanes: &[Scalar],
        result: &[Scalar],
    ) {
        let (n, ty) = (self.cases.len(), function.result_type());
        let arguments = function.params().iter().map(|&param| {
            let ty = function.ty(param);
            literal(ty, lanes.split_off(..ty.lanes().unwrap_or(1) as usize).unwrap())
        });
        let call = format!("call {ty} {name}{})", Vec::from_iter(arguments).join(", "));
        let (element, bits) = (ty.element(), Type::int(ty.width()));
        writeln!(self.calls, "call void @check{n}()").unwrap();
        writeln!(self.checks, "define void @check{n}() {{\n%r{n} = {call}").unwrap();
        for (i, lane) in result.iter().enumerate() {
            let Some(expected) = lane.to_bits(ty.width()) else { continue };
            let value = match ty.is_vector() {
                true => format!("extractelement {ty} %r{n}, i32 {i}"),
                false => format!("bitcast {ty} %r{n} to {ty}"),
            };
            let wrong = match lane.float().is_some_and(|x| x.is_nan()) {
                true => format!("fcmp ord {element} %v{n}.{i}, %v{n}.{i}"),
                false => format!("icmp ne {bits} %b{n}.{i}, {expected}"),
            };
            writeln!(
                self.checks,
                "%v{n}.{i} = {value}\n%b{n}.{i} = bitcast {element} %v{n}.{i} to {bits}"
            )
            .unwrap();
            writeln!(self.checks, "%w{n}.{i} = {wrong}\ncall void @report(i1 %w{n}.{i}, i32 {n})")
                .unwrap();
        }
        self.checks += "ret void\n}\n";
        self.cases.push(format!("{call} should give {}\n{function}", literal(ty, result)));
    }

    /// Runs every call under lli.
    fn assert_agrees(&self) {
        let Self { definitions, checks, calls, .. } = self;
        let declarations = Vec::from_iter(self.declarations.iter().cloned()).join("\n");
        let module = format!(
            "{REPORT}{declarations}\n{definitions}{checks}\ndefine i32 @main() {{\n{calls}ret i32 0\n}}\n"
        );
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, module).unwrap();
        let output = Command::new("lli-22")
            .arg("-O0")
            .arg(file.path())
            .output()
            .expect("lli-22 is installed");
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let wrong = String::from_utf8(output.stdout).unwrap();
        let wrong =
            Vec::from_iter(wrong.lines().map(|n| &*self.cases[n.parse::<usize>().unwrap()]));
        assert!(
            wrong.is_empty(),
            "{} of {} differ:\n{}",
            wrong.len(),
            self.cases.len(),
            wrong.join("\n")
        );
    }
}

const REPORT: &str = r#"
@format = constant [4 x i8] c"%d\0A\00"
declare i32 @printf(ptr, ...)
define void @report(i1 %wrong, i32 %case) {
  br i1 %wrong, label %say, label %end
say:
  call i32 (ptr, ...) @printf(ptr @format, i32 %case)
  br label %end
end:
  ret void
}
; Where no instruction rounds to `bfloat`, LLVM calls this, which older runtime libraries lack.
define bfloat @__truncsfbf2(float %x) {
  %bits = bitcast float %x to i32
  %high = lshr i32 %bits, 16
  %odd = and i32 %high, 1
  %bias = add i32 %odd, 32767
  %sum = add i32 %bits, %bias
  %rounded = lshr i32 %sum, 16
  %short = trunc i32 %rounded to i16
  %nan = fcmp uno float %x, %x
  %either = select i1 %nan, i16 32704, i16 %short
  %result = bitcast i16 %either to bfloat
  ret bfloat %result
}
"#;

/// The opcodes that no generated function has.
const THE_REST: &str = "target datalayout = \"e-i64:64\"
define i64 @f(i64 %x, i8 %y) {
  %slot = alloca { i8, i64 }
  call void @llvm.lifetime.start.p0(ptr %slot)
  %half = insertvalue { i8, i64 } zeroinitializer, i64 %x, 1
  %both = insertvalue { i8, i64 } %half, i8 %y, 0
  store { i8, i64 } %both, ptr %slot
  %again = load { i8, i64 }, ptr %slot
  call void @llvm.memset.p0.i64(ptr %slot, i8 %y, i64 3, i1 false)
  %ninth = getelementptr i8, ptr %slot, i64 8
  call void @llvm.memcpy.p0.p0.i64(ptr %ninth, ptr %slot, i64 2, i1 false)
  %tenth = getelementptr i8, ptr %slot, i64 9
  call void @llvm.memmove.p0.p0.i64(ptr %tenth, ptr %ninth, i64 5, i1 false)
  %copied = load i64, ptr %ninth
  call void @llvm.lifetime.end.p0(ptr %slot)
  %field = extractvalue { i8, i64 } %again, 1
  %near = inttoptr i64 %field to ptr
  %far = addrspacecast ptr %near to ptr addrspace(1)
  %address = ptrtoaddr ptr addrspace(1) %far to i64
  %same = icmp eq i64 %address, %x
  br i1 %same, label %right, label %wrong
right:
  %result = xor i64 %address, %copied
  ret i64 %result
wrong:
  unreachable
}
declare void @llvm.lifetime.start.p0(ptr)
declare void @llvm.lifetime.end.p0(ptr)";

/// It runs only where there is AVX.
const BLEND: &str = "define <8 x float> @f(<8 x float> %a, <8 x float> %b, <8 x float> %m) {
  %r = call <8 x float> @llvm.x86.avx.blendv.ps.256(<8 x float> %a, <8 x float> %b, <8 x float> %m)
  ret <8 x float> %r
}";

/// Whether a function's result can be known without knowing the target or any address.
fn is_self_contained(function: &Function) -> bool {
    let is_plain =
        |value| !matches!(function.constant(value), Some(Constant::Symbol(_) | Constant::Cast(..)));
    let sees_address = |inst| {
        let takes_pointer =
            function.operands(inst).first().is_some_and(|&x| function.ty(x).is_ptr());
        takes_pointer
            && matches!(
                function.op(inst),
                Op::PtrToInt | Op::PtrToAddr | Op::ICmp | Op::AddrSpaceCast
            )
    };
    let has_allocas = function.all_insts().any(|inst| function.op(inst) == Op::Alloca);
    let mut signature =
        function.params().iter().map(|&param| function.ty(param)).chain([function.result_type()]);
    signature.all(|ty| ty.width() > 0 && !ty.is_scalable())
        && function.all_insts().all(|inst| function.operands(inst).iter().copied().all(is_plain))
        && !(has_allocas && function.all_insts().any(sees_address))
}

#[test]
#[ignore = "needs lli-22"]
fn every_opcode_runs_as_under_lli() {
    let (mut program, mut rng) = (Program::default(), Rng::with_seed(4));
    for single in singles(&FloatFormat::ALL[..6]) {
        program.add(&mut rng, &single.function(0).unwrap(), 8);
    }
    for seed in 0..1500 {
        let mut function = seeded(seed, Config { native: seed % 3 == 0, ..Config::default() });
        function.layout = Some(std::sync::Arc::new("e-i64:64-i128:128-f80:128".parse().unwrap()));
        function.attributes.denormals = Default::default();
        // LLVM's code generator fails on some mixtures of the rarer formats.
        let is_rare = |inst| {
            function.ty(inst).is_float()
                && !matches!(function.ty(inst).element(), Type::FLOAT | Type::DOUBLE)
        };
        let has_rare = function.params().iter().copied().chain(function.all_insts()).any(is_rare);
        if !has_rare && is_self_contained(&function) && function.verify().is_ok() {
            program.add(&mut rng, &function, 4);
        }
    }
    for text in [THE_REST, BLEND] {
        program.add(&mut rng, &Module::parse(text).unwrap().functions()[0], 12);
    }
    program.assert_agrees();
    let is_modelled = |op: &Op| {
        op.is_inst() && !matches!(op.family(), Family::Carried(_)) && op.format() != Format::Call
    };
    let untried = Vec::from_iter(
        Op::ALL.iter().copied().filter(is_modelled).filter(|op| !program.opcodes.contains(op)),
    );
    assert_eq!(untried, []);
}
