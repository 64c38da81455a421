//! Right and wrong rewrites, one for each part of the meaning, with and without the solver.

use castopt_ir::Module;
use castopt_verify::{Options, Solver, Verdict, check};

const DECLARATIONS: &str = "declare void @use(i32) declare i32 @get()
    declare i32 @pure(i32) nounwind willreturn memory(none) declare void @llvm.assume(i1)
    declare half @llvm.fabs.f16(half) @table = constant [4 x i8] [i8 0, i8 2, i8 4, i8 6]";

/// What is known of a rewrite.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Truth {
    /// The solver proves it.
    Right,
    /// Running refutes it.
    Wrong,
    /// It must be neither proved nor refuted.
    Open,
}

use Truth::{Open, Right, Wrong};

/// The truth, the signature, and the two bodies.
#[rustfmt::skip]
const CASES: &[(Truth, &str, &str, &str)] = &[
    // Freeze and undef.
    (Right, "i32 (i32 %x)", "%r = freeze i32 poison ret i32 %r", "ret i32 77"),
    (Right, "i32 (i32 %x)", "ret i32 %x", "%r = freeze i32 %x ret i32 %r"),
    (Wrong, "i8 (i8 %x)", "%r = freeze i8 %x ret i8 %r", "ret i8 %x"),
    (Right, "i32 (i8 %x)", "%w = zext i8 %x to i32 %r = freeze i32 %w ret i32 %r", "%f = freeze i8 %x %r = zext i8 %f to i32 ret i32 %r"),
    (Wrong, "i8 (i8 %x)", "%r = mul i8 %x, 2 ret i8 %r", "%r = add i8 %x, %x ret i8 %r"),
    (Right, "i8 (i8 %x)", "%a = xor i8 %x, 0 %r = add i8 %a, %a ret i8 %r", "%r = add i8 %x, %x ret i8 %r"),
    (Wrong, "i8 ()", "ret i8 0", "%a = and i8 undef, 1 %r = sub i8 %a, %a ret i8 %r"),
    (Wrong, "i8 (i1 %c)", "%f = and i1 %c, false br i1 %f, label %t, label %t t: ret i8 0", "br i1 %c, label %t, label %t t: ret i8 0"),
    (Open, "i8 (i64 %x)", "%z = and i64 %x, 0 switch i64 %z, label %t [] t: ret i8 0", "switch i64 %x, label %t [] t: ret i8 0"),
    (Open, "i64 (i64 %x)", "%r = shl i64 %x, 1 ret i64 %r", "%r = add i64 %x, %x ret i64 %r"),
    (Right, "i64 (i64 noundef %x)", "%r = shl i64 %x, 1 ret i64 %r", "%r = add i64 %x, %x ret i64 %r"),
    // The second double of a `ppc_fp128`.
    (Right, "ppc_fp128 ()", "ret ppc_fp128 0xMBFF00000000000000000000000000000", "ret ppc_fp128 0xMBFF00000000000008000000000000000"),
    (Wrong, "ppc_fp128 ()", "ret ppc_fp128 0xMBFF00000000000000000000000000000", "ret ppc_fp128 0xM3FF00000000000000000000000000000"),
    // NaNs and fast-math flags.
    (Right, "float (float %x)", "%w = fpext float %x to double %r = fptrunc double %w to float ret float %r", "ret float %x"),
    (Wrong, "float (float %x)", "ret float %x", "%r = fmul float %x, 1.0 ret float %r"),
    (Right, "i32 (float %x)", "%m = fmul float %x, 1.0 %r = bitcast float %m to i32 ret i32 %r", "%r = bitcast float %x to i32 ret i32 %r"),
    (Wrong, "half ()", "%n = fdiv half 0.0, 0.0 %r = call half @llvm.fabs.f16(half %n) ret half %r", "ret half 0xHFE00"),
    (Right, "float (float %x)", "%r = fadd nsz float %x, 0.0 ret float %r", "ret float %x"),
    (Wrong, "float (float %x)", "%r = fadd float %x, 0.0 ret float %r", "ret float %x"),
    (Open, "float (float %x)", "%r = fdiv arcp float %x, 4.5 ret float %r", "%r = fmul float %x, 0x3FCC71C720000000 ret float %r"),
    (Open, "half (half %x)", "%r = fdiv half %x, 3.0 ret half %r", "%r = fdiv arcp half %x, 3.0 ret half %r"),
    // Promises and branches.
    (Right, "i32 (i32 range(i32 0, 9) %x)", "%r = and i32 %x, 15 ret i32 %r", "ret i32 %x"),
    (Right, "i32 (i32 %x)", "%c = icmp eq i32 %x, 5 call void @llvm.assume(i1 %c) ret i32 %x", "ret i32 5"),
    (Right, "i32 (i32 %x)", "switch i32 %x, label %d [i32 3, label %t] t: ret i32 3 d: ret i32 %x", "ret i32 %x"),
    (Wrong, "i32 (i1 %c)", "%r = select i1 %c, i32 1, i32 2 ret i32 %r", "br i1 %c, label %t, label %f t: ret i32 1 f: ret i32 2"),
    // Calls.
    (Right, "void ()", "%x = call i32 @get() %y = mul i32 %x, 4 call void @use(i32 %y) ret void", "%x = call i32 @get() %y = shl i32 %x, 2 call void @use(i32 %y) ret void"),
    (Wrong, "void (i32 %x)", "call void @use(i32 %x) ret void", "ret void"),
    (Wrong, "void (i32 %x)", "call void @use(i32 1) unreachable", "call void @use(i32 2) unreachable"),
    (Wrong, "i32 (i32 %x)", "call void @use(i32 1) %r = udiv i32 1, %x ret i32 %r", "%r = udiv i32 1, %x call void @use(i32 1) ret i32 %r"),
    (Right, "i32 (i32 %x)", "%a = call i32 @pure(i32 1) %r = call i32 @pure(i32 %x) ret i32 %r", "%r = call i32 @pure(i32 %x) ret i32 %r"),
    // Memory and pointers.
    (Right, "float (ptr %p)", "%i = load i32, ptr %p %r = bitcast i32 %i to float ret float %r", "%r = load float, ptr %p ret float %r"),
    (Right, "i8 (ptr %p, i32 %x)", "store i32 %x, ptr %p %r = load i8, ptr %p ret i8 %r", "store i32 %x, ptr %p %r = trunc i32 %x to i8 ret i8 %r"),
    (Wrong, "i8 (ptr %p, ptr %q)", "store i8 1, ptr %p store i8 2, ptr %q %r = load i8, ptr %p ret i8 %r", "store i8 1, ptr %p store i8 2, ptr %q ret i8 1"),
    (Right, "i8 (ptr %p)", "%w = load i16, ptr %p %h = lshr i16 %w, 8 %r = trunc i16 %h to i8 ret i8 %r", "%q = getelementptr i8, ptr %p, i64 1 %r = load i8, ptr %q ret i8 %r"),
    (Right, "void (ptr %p)", "call void @llvm.memset.p0.i64(ptr %p, i8 1, i64 2, i1 false) ret void", "store i16 257, ptr %p, align 1 ret void"),
    (Wrong, "void (ptr %p)", "call void @llvm.memset.p0.i64(ptr %p, i8 1, i64 2, i1 false) ret void", "store i16 1, ptr %p, align 1 ret void"),
    (Right, "i8 (ptr %p, ptr %q)", "call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr %q, i64 4, i1 false) %r = load i8, ptr %p, !noundef !{} ret i8 %r", "call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr %q, i64 4, i1 false) %r = load i8, ptr %q, !noundef !{} ret i8 %r"),
    (Right, "i8 (i2 %i)", "%w = zext i2 %i to i64 %p = getelementptr i8, ptr @table, i64 %w %r = load i8, ptr %p ret i8 %r", "%w = zext i2 %i to i8 %r = shl i8 %w, 1 ret i8 %r"),
    (Wrong, "i8 (i2 %i)", "%w = zext i2 %i to i64 %p = getelementptr i8, ptr @table, i64 %w %r = load i8, ptr %p ret i8 %r", "%r = zext i2 %i to i8 ret i8 %r"),
    // What LLVM does although memory may hold poison, and the same done wrong.
    (Open, "void (ptr %p, ptr %q)", "call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr %q, i64 8, i1 false) ret void", "%x = load i64, ptr %q, align 1 store i64 %x, ptr %p, align 1 ret void"),
    (Wrong, "void (ptr %p, ptr %q)", "call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr %q, i64 8, i1 false) ret void", "%x = load i32, ptr %q, align 1 store i32 %x, ptr %p, align 1 ret void"),
    (Open, "void (ptr %p)", "store i64 undef, ptr %p ret void", "ret void"),
    (Wrong, "void (ptr %p)", "store i64 undef, ptr %p ret void", "store i64 poison, ptr %p ret void"),
    (Wrong, "void (ptr %p)", "store i16 1, ptr %p ret void", "store i8 1, ptr %p ret void"),
    (Wrong, "i8 (ptr %p)", "ret i8 0", "%x = load i8, ptr %p ret i8 0"),
    (Wrong, "ptr (ptr %p, i64 %i)", "%r = getelementptr i8, ptr %p, i64 %i ret ptr %r", "%r = getelementptr inbounds i8, ptr %p, i64 %i ret ptr %r"),
    (Open, "ptr (ptr %p)", "%i = ptrtoint ptr %p to i64 %r = inttoptr i64 %i to ptr ret ptr %r", "ret ptr %p"),
    (Right, "i1 (ptr nonnull %p)", "%r = icmp eq ptr %p, null ret i1 %r", "ret i1 false"),
];

fn verdicts(solver: Option<&Solver>) -> impl Iterator<Item = (Truth, String, Verdict)> {
    CASES.iter().map(move |&(truth, signature, before, after)| {
        let (result, params) = signature.split_once(' ').unwrap();
        let text = format!("define {result} @src{params} {{ {before} }}\ndefine {result} @tgt{params} {{ {after} }}\n");
        let module = Module::parse(text.clone() + DECLARATIONS).unwrap();
        let [before, after] = module.functions() else { unreachable!("two are defined") };
        (truth, text, check(before, after, &Options { solver, exhaustive: 1000, ..Options::default() }))
    })
}

#[test]
fn running_refutes_just_the_wrong_rewrites() {
    for (truth, text, verdict) in verdicts(None) {
        assert_eq!(verdict.is_refuted(), truth == Wrong, "{text}{verdict}");
        assert!(truth == Right || !verdict.is_proved(), "{text}{verdict}");
    }
}

#[test]
fn a_pass_is_held_to_every_byte_and_every_exception() {
    let invoke = |pad: &str| {
        format!(
            "invoke void @use(i32 1) to label %r unwind label %c r: ret void
             c: %x = landingpad {{ptr, i32}} cleanup {pad} resume {{ptr, i32}} %x"
        )
    };
    let copy = "call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr %q, i64 8, i1 false) ret void";
    let as_integer = "%x = load i64, ptr %q, align 1 store i64 %x, ptr %p, align 1 ret void";
    let [two, three] = [2, 3].map(|it| invoke(&format!("call void @use(i32 {it})")));
    let pairs =
        [(copy, as_integer), ("store i64 undef, ptr %p ret void", "ret void"), (&two, &three)];
    for (before, after) in pairs {
        let define = |name, body| {
            format!("define void @{name}(ptr %p, ptr %q) personality ptr @get {{ {body} }}\n")
        };
        let text = define("src", before) + &define("tgt", after) + DECLARATIONS;
        let module = Module::parse(text).unwrap();
        let [before, after] = module.functions() else { unreachable!("two are defined") };
        let verdict = |derived| check(before, after, &Options { derived, ..Options::default() });
        assert!(verdict(true).is_refuted(), "{after}");
        assert!(!verdict(false).is_refuted() && !verdict(false).is_proved(), "{after}");
    }
}

#[test]
fn a_callee_writes_through_a_pointer_that_was_computed_beside_an_undef() {
    let module = Module::parse(
        "define void @src(i8 %x) {
           %v = insertelement <2 x i8> <i8 0, i8 undef>, i8 %x, i32 0
           %w = shufflevector <2 x i8> %v, <2 x i8> poison, <1 x i32> <i32 0>
           %p = inttoptr <1 x i8> %w to <1 x ptr>
           call void @fill(<1 x ptr> %p)
           ret void
         }
         define void @tgt(i8 %x) {
           %v = insertelement <2 x i8> <i8 0, i8 undef>, i8 %x, i32 0
           %w = inttoptr <2 x i8> %v to <2 x ptr>
           %p = shufflevector <2 x ptr> %w, <2 x ptr> poison, <1 x i32> <i32 0>
           call void @fill(<1 x ptr> %p)
           ret void
         }
         declare void @fill(<1 x ptr>)",
    )
    .unwrap();
    let [before, after] = module.functions() else { unreachable!("two are defined") };
    let verdict = check(before, after, &Options { derived: true, ..Options::quick(0) });
    assert!(!verdict.is_refuted(), "{verdict}");
}

#[test]
#[ignore = "needs z3"]
fn the_solver_proves_just_the_right_rewrites() {
    for (truth, text, verdict) in verdicts(Some(&Solver::default())) {
        assert_eq!(
            (verdict.is_proved(), verdict.is_refuted()),
            (truth == Right, truth == Wrong),
            "{text}{verdict}"
        );
    }
}
