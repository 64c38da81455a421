//! What cannot be compiled or called is an error that names it.

use castopt_ir::{Function, Module, Type};
use castopt_jit::{Jit, JitError, Level, Unsupported};

fn add(jit: &mut Jit, text: &str) -> Result<(), JitError> {
    jit.add(Module::parse(text).unwrap().functions())
}

#[test]
fn an_unsupported_instruction_is_named() {
    let mut jit = Jit::new(Level::Speed).unwrap();
    jit.register_address("windows", std::ptr::dangling::<u8>());
    for (inst, cause) in [
        ("%x = zext i32 %n to i129", "`i129` is not made of"),
        ("%x = sitofp i32 %n to half", "`half` is not made of"),
        ("store x86_fp80 undef, ptr %p", "`x86_fp80` is not made of"),
        ("%x = load <vscale x 2 x i32>, ptr %p", "`<vscale x 2 x i32>` is not made of"),
        ("%x = addrspacecast ptr %p to ptr addrspace(1)", "`ptr addrspace(1)` is not made of"),
        ("%x = load [100000000 x i8], ptr %p", "more than 256 scalars"),
        ("%x = load <200 x i1>, ptr %p", "must fit in 128 bits"),
        ("%x = getelementptr <4 x i4>, ptr %p, i32 0, i32 %n", "size of a type is not fixed"),
        ("%x = alloca [1000000000 x i64]", "under 256 MiB"),
        ("%x = load atomic i32, ptr %p acquire, align 1", "aligned to its size"),
        ("%x = atomicrmw add ptr %p, i32 1 seq_cst, align 2", "aligned to its size"),
        ("%x = cmpxchg ptr %p, i128 0, i128 1 seq_cst seq_cst", "1, 2, 4 or 8 bytes"),
        ("%x = call i32 @llvm.sin.i32(i32 %n)", "`@llvm.sin.i32` is not supported"),
        ("%x = call i64 asm \"rdtsc\", \"=A\"()", "inline assembly"),
        ("%x = call i64 asm \"\", \"={rsp}\"()", "inline assembly"),
        ("call void @missing()", "`@missing` has been neither compiled nor registered"),
        ("store i8 0, ptr @variable", "register it, or use `Jit::load`"),
        ("store i8 0, ptr @local", "`@local` is thread-local"),
        ("call void @f(i32 %n)", "the callee is `void (i32, ptr)`"),
        ("call void @f(i32 %n, ptr byval(i64) %p)", "the callee is `void (i32, ptr)`"),
        ("call void @windows()", "`win64cc` is not supported"),
        ("call win64cc void %p()", "`win64cc` is not supported"),
        ("call cc 10 void %p()", "`cc` is not supported"),
        ("call preserve_mostcc void %p()", "`preserve_mostcc` is not supported"),
        ("call futurecc void %p()", "`futurecc` is not supported"),
        ("call coldcc void %p()", "only a direct call"),
        ("call void %p(i32 inreg %n)", "`inreg` is not supported"),
        ("call void %p(ptr nest %p)", "`nest` is not supported"),
        ("call void %p(ptr swiftself %p)", "`swiftself` is not supported"),
        ("call void %p(ptr inalloca(i8) %p)", "`inalloca` is not supported"),
        ("call void %p(i32 future %n)", "`future` is not supported"),
        ("call void %p() #0", "`future` is not supported"),
        ("call void %p() [ \"deopt\"() ]", "operand bundles"),
        ("musttail call void %p(i32 %n, ptr %p)", "`musttail` is not supported"),
        ("call void %p(ptr byval(i8) align 64 %p)", "cannot be passed"),
        ("call void %p(<4 x float> zeroinitializer)", "only a direct call"),
        ("%x = call { i64, i64, i64 } %p()", "only a direct call"),
    ] {
        let text = format!(
            "@variable = global i8 0
             @local = thread_local global i8 0
             declare void @missing()
             declare win64cc void @windows()
             attributes #0 = {{ nounwind future }}
             define void @f(i32 %n, ptr %p) {{\n{inst}\nret void\n}}"
        );
        let error = add(&mut jit, &text).unwrap_err();
        let message = error.to_string();
        assert!(matches!(error, JitError::Instruction { .. }), "{message}");
        assert!(message.starts_with(&format!("cannot compile `{inst}` in `@f`: ")), "{message}");
        assert!(message.contains(cause), "{message}");
    }
    assert!(matches!(jit.get::<fn(i32, *mut u8)>("f"), Err(JitError::NoSuchFunction(_))));
    add(&mut jit, "define void @f() { ret void }").expect("failures leave the compiler usable");
}

#[test]
fn an_unsupported_function_is_named() {
    let mut jit = Jit::new(Level::None).unwrap();
    let attribute = |word: &str| Unsupported::Attribute(word.into());
    for (text, expected) in [
        ("define void @f(half %x) { ret void }", Unsupported::Type(Type::HALF)),
        ("define win64cc void @f() { ret void }", attribute("win64cc")),
        ("define void @f(i8 inreg %x) { ret void }", attribute("inreg")),
        ("define void @f() naked { ret void }", attribute("naked")),
        ("define void @f() alignstack(64) { ret void }", attribute("alignstack")),
        ("define void @f() prologue i8 144 { ret void }", attribute("prologue")),
        ("target triple = \"arm64\" define void @f(...) { ret void }", Unsupported::Variadic),
        ("target datalayout = \"p:32:32\" define void @f() { ret void }", Unsupported::Layout),
    ] {
        let Err(JitError::Function { function, cause }) = add(&mut jit, text) else {
            panic!("{text}")
        };
        assert_eq!((&function[..], cause), ("f", expected));
    }
    let invalid = jit.compile::<fn()>(&Function::new("f", Type::VOID));
    assert!(matches!(invalid, Err(JitError::Invalid { .. })));
}

#[test]
fn the_rust_type_must_match() {
    let mut jit = Jit::new(Level::None).unwrap();
    add(&mut jit, "define i32 @f(ptr %p) { ret i32 0 }").unwrap();
    assert_eq!(
        jit.get::<fn(usize) -> i32>("f").unwrap_err().to_string(),
        "`@f` is `i32 (ptr)`, but was asked for as `i32 (i64)`",
    );
    assert!(jit.get::<fn(*mut u8) -> f32>("f").is_err());
    assert!(jit.get::<fn(*mut u8, u8) -> u32>("f").is_err());
    assert!(jit.get::<fn(*mut u8) -> u32>("f").is_ok());
}
