//! The verifier accepts what LLVM's does, and names the rule that anything else breaks.

use castopt_ir::{Fault, Function, Inst, Module, Op, Type};

/// The error for a function with this body, if any. LLVM 22 agrees on each verdict below.
fn error(body: &str) -> Option<String> {
    Module::parse(module(body)).err().map(|error| error.to_string())
}

fn module(body: &str) -> String {
    format!(
        "declare i32 @get()\n@g = global i8 0\n\
         define void @f(i1 %c, i32 %n, ptr %p) personality ptr @get {{\nentry:\n{body}\n}}\n"
    )
}

const PAD: &str = "pad: %lp = landingpad i32 cleanup";

fn valid() -> Vec<String> {
    vec![
        "ret void dead: %a = add i32 %a, %b  %b = add i32 %a, 1  ret void".into(),
        "ret void dead: %a = phi i32  ret void".into(),
        "br label %j dead: %a = add i32 %n, 1  br label %j
         j: %v = phi i32 [0, %entry], [%a, %dead]  ret void".into(),
        "br i1 %c, label %j, label %j  j: %v = phi i8 [255, %entry], [-1, %entry]  ret void".into(),
        "br label %l  l: %a = phi i32 [0, %entry], [%a, %l]  br label %l".into(),
        format!(
            "%r = invoke i32 @get() to label %l unwind label %pad
             l: %v = phi i32 [%r, %entry], [%r, %l]  %w = add i32 %r, 1  br label %l  {PAD} ret void"
        ),
        "%r = callbr i32 asm \"\", \"=r,!i\"() to label %a [label %b]
         a: ret void  b: %w = add i32 %r, 1  ret void".into(),
        "%a = bitcast ptr %p to <1 x ptr>  %b = bitcast i1 %c to <1 x i1>  ret void".into(),
        "%a = getelementptr {i8, [2 x i8]}, ptr %p, <2 x i64> zeroinitializer, i32 1, i1 %c
         %b = extractelement <2 x ptr> %a, i1 %c  ret void".into(),
        "%a = select nnan i1 %c, [2 x float] poison, [2 x float] poison  ret void".into(),
        "%a = insertvalue {i8*} poison, i32* null, 0  %b = freeze {i16*} %a  ret void".into(),
    ]
}

fn invalid() -> Vec<(String, &'static str)> {
    let invoke = "%r = invoke i32 @get() to label %ok unwind label %pad";
    vec![
        ("%a = add i32 %a, 1  ret void".into(), "its own result"),
        ("%a = add i32 %b, 1  %b = add i32 1, 1  ret void".into(), "before it is defined"),
        ("%b = add i32 %a, 1  ret void  dead: %a = add i32 1, 1  ret void".into(), "every path"),
        ("br label %entry".into(), "entry block"),
        ("br label %j  j: %v = phi i32 [0, %entry], [0, %j]  ret void".into(), "does not lead"),
        ("br i1 %c, label %j, label %j  j: %v = phi i8 [0, %entry]  ret void".into(), "lacks one"),
        (
            "br i1 %c, label %j, label %j  j: %v = phi i8 [0, %entry], [1, %entry]  ret void"
                .into(),
            "same value",
        ),
        (
            "br label %j  j: %v = phi i32 [%w, %entry]  %w = add i32 1, 1  ret void".into(),
            "every path",
        ),
        ("switch i8 0, label %j [i8 255, label %j i8 -1, label %j]  j: ret void".into(), "twice"),
        (format!("{invoke} ok: ret void {PAD} %w = add i32 %r, 1  ret void"), "every path"),
        (format!("{invoke} ok: %w = add i32 %r, 1  ret void {PAD} br label %ok"), "every path"),
        (
            format!(
                "{invoke} ok: ret void pad: %v = phi i32 [%r, %entry] %l = landingpad i32 cleanup ret void"
            ),
            "every path",
        ),
        (
            format!(
                "{invoke} ok: ret void pad: %w = add i32 1, 1 %l = landingpad i32 cleanup ret void"
            ),
            "pad must",
        ),
        ("%a = ptrtoaddr ptr %p to i32  ret void".into(), "64 address bits"),
        ("store i64 bitcast (ptr @g to i64), ptr %p  ret void".into(), "use `ptrtoint`"),
        ("%a = fpext half 0.0 to bfloat  ret void".into(), "use `bitcast`"),
        ("%a = bitcast <vscale x 1 x i8> poison to i8  ret void".into(), "keep the size"),
        ("%a = getelementptr {i8}, ptr %p, i32 0, i32 %n  ret void".into(), "an integer constant"),
        ("%a = getelementptr {i8}, ptr %p, i32 0, i64 0  ret void".into(), "must be `i32`"),
    ]
}

#[test]
fn accepts_odd_but_valid_functions() {
    for body in valid() {
        assert_eq!(error(&body), None, "{body}");
    }
}

#[test]
fn names_the_broken_rule() {
    for (body, expected) in invalid() {
        let error = error(&body).unwrap_or_default();
        assert!(error.contains(expected), "{body}: {error:?} lacks {expected:?}");
    }
}

#[test]
#[ignore = "needs llvm-as-22"]
fn llvm_gives_the_same_verdicts() {
    use std::io::Write;
    use std::process::{Command, Stdio};

    for body in valid().into_iter().chain(invalid().into_iter().map(|(body, _)| body)) {
        let mut llvm = Command::new("llvm-as-22");
        llvm.arg("--disable-output").stdin(Stdio::piped()).stderr(Stdio::null());
        let mut llvm = llvm.spawn().unwrap();
        llvm.stdin.take().unwrap().write_all(module(&body).as_bytes()).unwrap();
        assert_eq!(llvm.wait().unwrap().success(), error(&body).is_none(), "{body}");
    }
}

/// Unchecked edits can make what no text can say; the verifier must answer, never panic.
#[test]
fn judges_any_opcode_with_any_operands() {
    let types = [Type::VOID, Type::I1, Type::I32.vector(2), Type::FLOAT, Type::PTR, Type::LABEL];
    let mut base = Function::new("f", Type::VOID);
    assert_eq!(base.verify().unwrap_err().cause, Fault::NoBlocks);
    let (entry, exit) = (base.add_block(), base.add_block());
    let ret = base.add_inst(Inst::new(Op::Ret, Type::VOID), &[]);
    base.append(exit, ret);
    let mut values = types.map(|ty| base.add_param(ty)).to_vec();
    values.extend([base.label(exit), ret]);

    let mut verdicts = [0; 2];
    for (&op, ty) in
        Op::ALL.iter().filter(|op| op.is_inst()).flat_map(|op| types.map(|ty| (op, ty)))
    {
        for seed in 0..100usize {
            let picks = (0..seed % 5).map(|place| values[((seed * 7919) >> (3 * place)) % 8]);
            let mut function = base.clone();
            let inst = function.add_inst_over(ty, Inst::new(op, ty), &picks.collect::<Vec<_>>());
            function.append(entry, inst);
            if !op.is_terminator() {
                let jump = function.add_inst(Inst::new(Op::Br, Type::VOID), &[base.label(exit)]);
                function.append(entry, jump);
            }
            verdicts[usize::from(function.verify().is_ok())] += 1;
        }
    }
    assert!(verdicts[0] > verdicts[1] && verdicts[1] > 0, "{verdicts:?}");
}
