//! What the interpreter makes of attributes, globals and the intrinsics on memory.

use castopt_ir::Module;
use castopt_verify::{Interpreter, Options, check};

const AROUND: &str = r#"
@table = constant [3 x i16] [i16 10, i16 20, i16 30]
@links = constant [2 x ptr] [ptr getelementptr (i16, ptr @table, i64 2), ptr @seven]
@counter = global i16 5
@elsewhere = external global i16
declare void @use(i16)
declare void @die() #0
declare range(i16 0, 2) i16 @bit()
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare void @llvm.memmove.p0.p0.i64(ptr, ptr, i64, i1)
declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)
define i16 @seven() { ret i16 7 }
define i16 @same(i16 %x) { ret i16 %x }
define i16 @small(i16 range(i16 0, 9) %x) { ret i16 %x }
define i16 @size(ptr %p) { ret i16 2 }
define i16 @stays() noreturn { ret i16 0 }
define nofpclass(nzero inf) float @plain(float %x) { ret float %x }
attributes #0 = { nounwind noreturn }
!0 = !{i16 0, i16 11, i16 30, i16 40}
!1 = !{i64 4}
"#;

/// Bodies that give `%r`, with `%s` a slot of four bytes, and what running each shows.
#[rustfmt::skip]
const RUNS: &[(&str, &str)] = &[
    // Globals.
    ("%r = load i16, ptr getelementptr ([3 x i16], ptr @table, i64 0, i64 1)", "20"),
    ("%r = load i16, ptr getelementptr (i16, ptr @table, i64 3)", "outside its pointer's object"),
    ("%p = load ptr, ptr @links %r = load i16, ptr %p", "30"),
    ("%f = load ptr, ptr getelementptr (ptr, ptr @links, i64 1) %r = call i16 %f()", "7"),
    ("%c = load i16, ptr @counter %d = add i16 %c, 1 store i16 %d, ptr @counter %r = load i16, ptr @counter", "6"),
    ("store i16 1, ptr @table %r = add i16 0, 0", "the global is constant"),
    ("%r = load i16, ptr @elsewhere", "not supported"),
    ("%r = extractvalue { i8, i16 } { i8 1, i16 2 }, 1", "2"),
    // Copies and fills.
    ("call void @llvm.memcpy.p0.p0.i64(ptr %s, ptr @table, i64 4, i1 false) %p = getelementptr i8, ptr %s, i64 2 %r = load i16, ptr %p", "20"),
    ("call void @llvm.memcpy.p0.p0.i64(ptr %s, ptr @table, i64 5, i1 false) %r = load i16, ptr %s", "outside its pointer's object"),
    ("%p = getelementptr i8, ptr %s, i64 1 call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr %s, i64 2, i1 false) %r = load i16, ptr %s", "overlap"),
    ("store i32 513, ptr %s %p = getelementptr i8, ptr %s, i64 1 call void @llvm.memmove.p0.p0.i64(ptr %p, ptr %s, i64 2, i1 false) %r = load i16, ptr %p, align 1", "513"),
    ("call void @llvm.memset.p0.i64(ptr %s, i8 1, i64 2, i1 false) %r = load i16, ptr %s", "257"),
    ("call void @llvm.memset.p0.i64(ptr null, i8 1, i64 0, i1 false) %r = add i16 1, 0", "1"),
    ("%p = getelementptr i8, ptr %s, i64 1 call void @llvm.memset.p0.i64(ptr align 2 %p, i8 1, i64 2, i1 false) %r = add i16 1, 0", "poison or undef"),
    // Promises.
    ("%r = call i16 @same(i16 noundef poison)", "`noundef`"),
    ("%r = call i16 @same(i16 range(i16 1, 3) 3)", "poison"),
    ("%r = call i16 @small(i16 9)", "poison"),
    ("%r = load i16, ptr @table, !range !0", "10"),
    ("%r = load i16, ptr getelementptr (i16, ptr @table, i64 1), !range !0", "poison"),
    ("%r = call i16 @size(ptr dereferenceable(4) %s)", "2"),
    ("%r = call i16 @size(ptr dereferenceable(5) %s)", "`dereferenceable`"),
    ("%r = call i16 @size(ptr dereferenceable_or_null(5) null)", "2"),
    ("%r = call i16 @size(ptr noundef nonnull null)", "`noundef`"),
    ("%p = load ptr, ptr @links, !dereferenceable !1 %r = add i16 1, 0", "`dereferenceable`"),
    ("%r = call i16 @stays()", "`noreturn`"),
    ("%x = call float @plain(float 0.0) %r = fptoui float %x to i16", "0"),
    ("%x = call float @plain(float -0.0) %r = fptoui float %x to i16", "poison"),
    // Null.
    ("%r = load i16, ptr null", "the pointer is null"),
    ("%r = load i16, ptr addrspace(1) null", "not supported"),
];

#[test]
fn runs_end_as_langref_says() {
    for (body, expected) in RUNS {
        let text = format!("define i16 @f() {{ %s = alloca i32 {body} ret i16 %r }}{AROUND}");
        let module = Module::parse(&text).unwrap();
        let mut interpreter = Interpreter::with_callees(&module.functions()[0], module.functions());
        // The second run finds the globals as the first did.
        for _ in 0..2 {
            match interpreter.run(&[]) {
                Ok(result) => assert_eq!(interpreter.show(&result), *expected, "{body}"),
                Err(halt) => assert!(
                    halt.to_string().contains(expected) && expected.len() > 6,
                    "{body}: {halt}"
                ),
            }
        }
    }
}

/// Whether running tells them apart, the signature, and the two bodies.
#[rustfmt::skip]
const REWRITES: &[(bool, &str, &str, &str)] = &[
    (false, "i16 (i16 %x)", "call void @use(i16 noundef %x) %f = freeze i16 %x ret i16 %f", "call void @use(i16 noundef %x) ret i16 %x"),
    (true, "void (i16 %x)", "call void @use(i16 %x) ret void", "call void @use(i16 noundef %x) ret void"),
    (false, "i16 (i16 %x)", "call void @die() ret i16 %x", "call void @die() unreachable"),
    (false, "i16 ()", "%v = call i16 @bit() %r = and i16 %v, 1 ret i16 %r", "%v = call i16 @bit() ret i16 %v"),
    (false, "i16 (ptr dereferenceable(2) %p)", "ret i16 0", "%v = load i16, ptr %p, align 1 ret i16 0"),
    (true, "i16 (ptr %p)", "ret i16 0", "%v = load i16, ptr %p, align 1 ret i16 0"),
    (false, "i16 ()", "%v = load i16, ptr @table ret i16 %v", "ret i16 10"),
    (true, "i16 () null_pointer_is_valid", "%v = load i16, ptr null ret i16 %v", "ret i16 7"),
    (true, "void (i16 %x)", "store i16 %x, ptr addrspace(1) null ret void", "ret void"),
    (true, "void (i16 %x)", "%a = alloca i16 store volatile i16 %x, ptr %a ret void", "ret void"),
    (true, "void (ptr %p)", "%a = load volatile i16, ptr %p ret void", "%a = load volatile i8, ptr %p ret void"),
    (false, "void (ptr %p)", "call void @llvm.memset.p0.i64(ptr %p, i8 1, i64 2, i1 false) ret void", "store i16 257, ptr %p, align 1 ret void"),
    (true, "void (ptr %p)", "call void @llvm.memset.p0.i64(ptr %p, i8 1, i64 2, i1 true) ret void", "store i16 257, ptr %p, align 1 ret void"),
    (true, "void ()", "store i16 1, ptr inttoptr (i64 -3 to ptr), align 1 ret void", "ret void"),
    (true, "float ()", "%r = fdiv float 0.0, 0.0 ret float %r", "ret float 0x7FF0000020000000"),
    (false, "float (float %x)", "%r = fmul float %x, 1.0 ret float %r", "ret float %x"),
];

#[test]
fn running_tells_apart_just_what_differs() {
    for &(differs, signature, before, after) in REWRITES {
        let (result, params) = signature.split_once(' ').unwrap();
        let define = |name, body| format!("define {result} @{name}{params} {{ {body} }}\n");
        let module = Module::parse(define("src", before) + &define("tgt", after) + AROUND).unwrap();
        let options = Options { samples: 200, ..Options::quick(0) };
        let verdict = check(&module.functions()[0], &module.functions()[1], &options);
        assert_eq!(verdict.is_refuted(), differs, "{before}\n{after}\n{verdict}");
    }
}
