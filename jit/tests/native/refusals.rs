//! What cannot be compiled or called is an error that names it.

use castopt_ir::{Function, Module, Type};
use castopt_jit::{Jit, JitError, Level, Unsupported};

fn add(jit: &mut Jit, text: &str) -> Result<(), JitError> {
    jit.add(Module::parse(text).unwrap().functions())
}

#[test]
fn an_unsupported_instruction_is_named() {
    let mut jit = Jit::new(Level::Speed).unwrap();
    for (inst, cause) in [
        ("%x = zext i32 %n to i48", "`i48` is not one of"),
        ("%x = sitofp i32 %n to half", "`half` is not one of"),
        ("%x = load <2 x i32>, ptr %p", "`<2 x i32>` is not one of"),
        ("%x = extractelement <2 x i8> zeroinitializer, i32 %n", "`<2 x i8>` is not one of"),
        ("store i128 0, ptr %p", "`i128` is not one of"),
        ("%x = addrspacecast ptr %p to ptr addrspace(1)", "`ptr addrspace(1)` is not one of"),
        ("%x = atomicrmw add ptr %p, i32 1 seq_cst", "`atomicrmw` is not supported"),
        ("%x = alloca i8, i32 %n", "constant size"),
        ("%x = alloca [1000000000 x i64]", "under 256 MiB"),
        ("%x = load atomic i32, ptr %p acquire, align 1", "aligned to its size"),
        ("call void %p(ptr byval(i8) %p)", "`byval`"),
        ("call void %p(i8 signext 1, i8 2)", "`signext`"),
        ("call void @missing()", "`@missing` has been neither compiled nor registered"),
        ("call void @f(i32 %n)", "the callee is `void (i32, ptr)`"),
    ] {
        let text = format!(
            "declare void @missing()\ndefine void @f(i32 %n, ptr %p) {{\n{inst}\nret void\n}}"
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
    for (text, expected) in [
        ("define void @f(i7 %x) { ret void }", Unsupported::Type(Type::int(7))),
        ("define void @f(ptr byval(i8) %p) { ret void }", Unsupported::Convention),
        ("define void @f(...) { ret void }", Unsupported::Variadic),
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
